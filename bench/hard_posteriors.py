"""Seeded problems that can hide a mode from a sampler, each with its inclusion probabilities."""

import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bayesleaps as bl

type Array = NDArray[np.float64]
type Generator = np.random.Generator
# Fills the first columns of X, ten at most, and returns a signal with a variance of about 1.
type Structure = Callable[[Generator, Array], Array]


def hidden_set(rng: Generator, X: Array) -> Array:
    """A column is nearly the sum of one to five others, and what is left of it is the signal."""
    parts, remainder = rng.integers(1, 6), rng.normal(size=len(X))
    X[:, parts] = X[:, :parts].sum(axis=1) + rng.choice([0.03, 0.1, 0.3]) * remainder
    return remainder


def shares(rng: Generator, X: Array) -> Array:
    """They sum to 1, so the others explain as much as those that matter."""
    count = rng.integers(4, 11)
    X[:, :count] = rng.dirichlet(np.ones(count), len(X))
    return _standard(X[:, : count // 2].sum(axis=1))


def one_hot(rng: Generator, X: Array) -> Array:
    count = rng.integers(4, 9)
    X[:, :count] = np.eye(count)[rng.permutation(len(X)) % count]
    return _standard(X[:, : count // 2].sum(axis=1))


def copies(rng: Generator, X: Array) -> Array:
    count = rng.integers(2, 6)
    X[:, 1:count] = X[:, :1] * rng.choice([1, -2, 0.5], count - 1) + rng.choice([0, 3])
    X[:, count] = X[:, 0] + 0.1 * X[:, count]
    return _standard(X[:, 0] + 0.3 * X[:, 8])


def rival_pairs(rng: Generator, X: Array) -> Array:
    """Either of two pairs explains y."""
    signal = rng.normal(size=len(X))
    X[:, 1] = signal - X[:, 0] + 0.05 * X[:, 1]
    X[:, 3] = signal - X[:, 2] + 0.05 * X[:, 3]
    return signal


def _standard(values: Array) -> Array:
    return (values - values.mean()) / values.std()


STRUCTURES: tuple[Structure, ...] = (hidden_set, shares, hidden_set, one_hot, copies, rival_pairs)
SETTINGS = ("gaussian", "binomial", "wide", "poisson", "few rows", "cox", "wide")
CORE = 10
WIDE_EXPECTED_SIZE = 2
# So low that the columns outside the core hold about 1% together, beside any model of the core.
WIDE_GLM_EXPECTED_SIZE = 0.1


@dataclass
class Problem:
    setting: str
    X: Array
    y: Array
    options: dict[str, Any]

    def truth(self) -> Array:
        if self.setting.startswith("wide "):
            return _wide_glm_truth(self.X, self.y, self.options)
        if self.X.shape[1] > 50:
            return _wide_truth(self.X, self.y)
        # A GLM's enumeration is a far wider window, which takes seconds at this size.
        if self.options["family"] != "gaussian" and self.X.shape[1] > 14:
            return bl.occam_window(self.X, self.y, ratio=1e7, **self.options).inclusion
        return bl.average(self.X, self.y, method="enumerate", **self.options).inclusion


def problem(seed: int, wide_family: str | None = None) -> Problem:
    rng = np.random.default_rng(seed)
    setting, structure = SETTINGS[seed % len(SETTINGS)], STRUCTURES[seed % len(STRUCTURES)]
    family = setting if setting in ("binomial", "poisson", "cox") else "gaussian"
    n, p = rng.choice([150, 400]), rng.integers(12, 25 if family == "gaussian" else 14)
    options: dict[str, Any] = {"family": family}
    if wide_family:
        setting, family = f"wide {wide_family}", wide_family
        n, p = 400, rng.choice([300, 1000, 2500, 5000])
        options = {"family": family, "model_prior": bl.Bernoulli(WIDE_GLM_EXPECTED_SIZE / p)}
        options |= {"dispersion": 1} if family == "poisson" else {}
    elif setting == "wide":
        n, p = 400, rng.choice([300, 1000, 2500, 5000])
        options |= {"evidence": bl.GPrior("n"), "model_prior": bl.Bernoulli(WIDE_EXPECTED_SIZE / p)}
    elif setting == "few rows":
        n = p + rng.integers(2, 12)
    elif family != "gaussian" and rng.random() < 0.3:
        p = 25
        options |= {"evidence": bl.BIC(), "model_prior": bl.Bernoulli(0.05)}
    X = rng.normal(size=(n, p))
    # From too weak to find to overwhelming, so that the hidden mode's weight takes every value.
    strength = np.sqrt(np.exp(rng.uniform(np.log(15), np.log(400))) / n)
    eta = strength * structure(rng, X) + rng.uniform(0, 6) / np.sqrt(n) * X[:, CORE - 1]
    responses: dict[str, Callable[[], Any]] = {
        "gaussian": lambda: eta + rng.normal(size=n),
        "binomial": lambda: 1.0 * (rng.logistic(size=n) < 2 * eta),
        "poisson": lambda: 1.0 * rng.poisson(np.exp(eta.clip(max=4))),
        "cox": lambda: np.c_[rng.exponential(np.exp(-eta)), rng.random(n) < 0.8],
    }
    return Problem(setting, X, responses[family](), options)


def _wide_glm_truth(X: Array, y: Array, options: dict[str, Any]) -> Array:
    """Sums over all models of the first columns and the best few others. The rest are NaN."""
    single = {"always": range(CORE), "max_size": 1, "ratio": np.inf, "evidence": bl.BIC()}
    # Past 2,000 columns this is a local search, which finds the best all the same.
    with warnings.catch_warnings(action="ignore", category=bl.NotProvenWarning):
        beside = bl.occam_window(X, y, **options | single).inclusion[CORE:]
    core = np.r_[:CORE, CORE + np.argsort(-beside)[:3]]
    inclusion = np.full(X.shape[1], np.nan)
    inclusion[core] = bl.average(X[:, core], y, method="enumerate", **options).inclusion
    return inclusion


def _wide_truth(X: Array, y: Array) -> Array:
    """Sums over all models of the first columns and the best few others.

    The remaining columns seldom enter, so beside each of those models they count as independent.
    """
    n, p = X.shape
    X, y = X - X.mean(axis=0), y - y.mean()
    X, y = X / np.linalg.norm(X, axis=0), y / np.linalg.norm(y)
    rest = y - X[:, :CORE] @ np.linalg.lstsq(X[:, :CORE], y)[0]
    best = CORE + np.argsort(-abs(rest @ X)[CORE:])[:3]
    core = np.r_[:CORE, best]
    gram, cross = X[:, core].T @ X, y @ X
    log_odds = np.log(WIDE_EXPECTED_SIZE / (p - WIDE_EXPECTED_SIZE)) - np.log1p(n) / 2

    def score(size: int, rss: Any) -> Any:
        return size * log_odds - (n - 1) / 2 * np.log1p(n * rss)

    models = []
    for size in range(len(core) + 1):
        for rows in map(list, itertools.combinations(range(len(core)), size)):
            own = gram[np.ix_(rows, core[rows])]
            if size == 0 or np.linalg.eigvalsh(own)[0] > 1e-11:
                slopes = np.linalg.solve(own, cross[core[rows]])
                models.append((rows, own, slopes, 1 - slopes @ cross[core[rows]]))
    top = max(score(len(rows), rss) for rows, _, _, rss in models)
    total, inclusion = 0.0, np.zeros(p)
    others = np.delete(np.arange(p), core)
    for rows, own, slopes, rss in models:
        if score(len(rows), rss) < top - 20:
            continue
        along = gram[np.ix_(rows, others)]
        pivots = 1 - np.sum(along * np.linalg.solve(own, along), axis=0)
        gains = (cross[others] - slopes @ along) ** 2 / pivots
        odds = np.exp(score(len(rows) + 1, rss - gains) - score(len(rows), rss))
        weight = np.exp(score(len(rows), rss) - top + np.log1p(odds).sum())
        total += weight
        inclusion[core[rows]] += weight
        inclusion[others] += weight * odds / (1 + odds)
    return inclusion / total
