"""Logistic, Poisson and Cox windows."""

import math
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np

import library
from cases import Array, autoregressive_columns
from measure import Result, isolated, timed
from peers import r
from report import Target, largest, note, table, targets
from settings import Settings

FAMILIES = ("binomial", "poisson", "cox")
BESIDE_R = ((500, 15), (500, 20))
ALONE = ((1000, 30), (1000, 50), (100_000, 30))
BESIDE_EXACT = ((500, 30), (1000, 35), (2000, 40), (1000, 45), (1000, 50))
LINKS = {"binomial": "logit", "poisson": "log"}
SLOPES = (0.6, -0.5, 0.4, -0.25, 0.15)
# From R's MASS and survival: the family, the table with its response first, and its factors.
PUBLISHED = {
    "birthwt": ("binomial", "transform(MASS::birthwt[1:9], ftv = pmin(ftv, 2))", (2, 7)),
    "Pima": ("binomial", "transform(MASS::Pima.tr[c(8, 1:7)], type = type == 'Yes')", ()),
    "pbc": ("cox", "transform(na.omit(survival::pbc)[-1], status = status == 2)", (6, 16)),
}


def run(settings: Settings) -> None:
    has_r = r.available("BMA", settings)
    note(
        "One thread, BIC, ratio 20, and Breslow's ties as in bic.surv. Our times include the"
        " averaged coefficients. Simulated columns are correlated 0.5 ** distance, with five"
        " signals."
    )
    missed: list[float] = []
    speedups: list[float] = []
    unproven: list[float] = []

    def beside_r(name: str, family: str, X: Array, y: Array, factors: Any = ()) -> list[object]:
        ours = isolated(window, family, X, y, factors)
        theirs = _peer(family, X, y, factors, settings.peer_timeout)
        counts = _compare(ours, theirs, X.shape[1])
        missed.append(counts[-1])
        speedup = theirs["seconds"] / ours["seconds"]
        if name not in PUBLISHED:
            speedups.append(speedup)
        return [name, ours.time, theirs.time, speedup, ours["models"], *counts]

    def compared() -> Iterator[list[object]]:
        for name in filter(settings.wants, PUBLISHED):
            family, code, factors = PUBLISHED[name]
            yield beside_r(name, family, *_published(family, code), factors)
        for name, family, n, p in _simulations(BESIDE_R, settings):
            yield beside_r(name, family, *simulate(family, n, p))

    def alone() -> Iterator[list[object]]:
        for name, family, n, p in _simulations(ALONE, settings):
            ours = isolated(simulated_window, family, n, p)
            if (n, p) == ALONE[0]:
                unproven.append(float(ours["exact"] is not True))
            yield [name, ours.time, ours["exact"], ours["models"], ours["megabytes"]]

    if has_r:
        header = ["case", "bayesleaps, s", "R, s", "times as fast", "models", "R's models"]
        table([*header, "of those, ruled out by a better best", "missing"], compared())
    table(["case", "bayesleaps, s", "exact", "models", "MB"], alone())
    targets(
        [
            *_beside_exact_peer(settings),
            Target("R's models that are missing", largest(missed), "at most", 0),
            Target("least speed-up at n = 500", -largest(-s for s in speedups), "at least", 10),
            Target("unproven windows at n = 1,000, p = 30", largest(unproven), "at most", 0),
        ]
    )


def _beside_exact_peer(settings: Settings) -> Iterator[Target]:
    """A peer that runs out of time counts as if it had just finished."""
    speedups: list[float] = []

    def rows() -> Iterator[list[object]]:
        for name, family, n, p in _simulations(BESIDE_EXACT, settings):
            if family not in LINKS:
                continue
            X, y = simulate(family, n, p, seed=n + p)
            ours = isolated(window, family, X, y, ())
            theirs = r.branch_glm(X, y, settings.exact_timeout, family=family, link=LINKS[family])
            speedups.append(theirs.get("at_least", theirs["seconds"]) / ours["seconds"])
            is_same = "-" if theirs.failure else theirs["models"] == set(map(bytes, ours["window"]))
            yield [name, ours.time, theirs.time, speedups[-1], ours["models"], is_same]

    if r.available("BranchGLM", settings):
        table(["case", "bayesleaps, s", "BranchGLM, s", "times as fast", "models", "same"], rows())
    if speedups:
        yield Target(
            "times BranchGLM, geometric mean", statistics.geometric_mean(speedups), "at least", 500
        )


def simulate(family: str, n: int, p: int, seed: int = 1) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    X = autoregressive_columns(rng, n, p, 0.5)
    eta = X[:, rng.choice(p, len(SLOPES), replace=False)] @ SLOPES
    return X, respond(family, eta, rng)


def respond(family: str, eta: Array, rng: np.random.Generator) -> Array:
    n = len(eta)
    if family == "gaussian":
        return eta + rng.logistic(size=n)
    if family == "binomial":
        return np.asarray(rng.logistic(size=n) < eta, dtype=float)
    if family == "poisson":
        return np.asarray(rng.poisson(np.exp(eta)), dtype=float)
    life, watch = rng.exponential(np.exp(-eta)), rng.exponential(2.5, n)
    return np.column_stack([np.minimum(life, watch), life < watch])


def simulated_window(family: str, n: int, p: int) -> Result:
    return window(family, *simulate(family, n, p), ())


def window(family: str, X: Any, y: Array, factors: Any) -> Result:
    if factors:
        import pandas as pd

        X = pd.DataFrame(X).astype(dict.fromkeys(factors, "category"))
    ties = "breslow" if family == "cox" else "efron"
    fit = library.prepared("occam_window", family=family, ties=ties)

    def averaged() -> Any:
        post = fit(X, y)
        return post, post.coef

    (post, _), cost = timed(averaged)
    # Far past the window, to tell R's models that are ruled out from those that were lost.
    wide = fit(X, y, ratio=1e4).models if X.shape[1] <= 20 else post.models
    cost.update(which=wide.which, bic=wide.bic)
    return Result(cost, exact=post.exact, models=len(post.models), window=post.models.which)


def _simulations(shapes: Any, settings: Settings) -> Iterator[tuple[str, str, int, int]]:
    for n, p in shapes:
        for family in FAMILIES:
            if settings.wants(name := f"{family}_{n}_{p}"):
                yield name, family, n, p


def _published(family: str, code: str) -> tuple[Array, Array]:
    values = r.table(code)
    return (values[:, 2:], values[:, :2]) if family == "cox" else (values[:, 1:], values[:, 0])


def _peer(family: str, X: Array, y: Array, factors: Any, timeout: float) -> Result:
    listed = "+".join(str(j + 1) for j in factors) or "0"
    if family == "cox":
        return r.run_on("bic_surv", np.column_stack([X, y[:, 1]]), y[:, 0], timeout, factors=listed)
    return r.run_on("bic_glm", X, y, timeout, family=family, factors=listed)


def _compare(ours: Result, theirs: Result, p: int) -> list[float]:
    """How many models R keeps, and how many of them we leave out, with and without cause."""
    if ours.failure or theirs.failure:
        return [math.nan] * 3
    rows = theirs["values"].reshape(-1, p + 1)
    bic = dict(zip(map(bytes, ours["which"]), ours["bic"], strict=True))
    inside = set(map(bytes, ours["window"]))
    models = [bytes(row[1:] == 1) for row in rows]
    # R's own BIC of each model, on our scale.
    scores = rows[:, 0] - rows[0, 0] + bic.get(models[0], math.nan)
    outside = [score for model, score in zip(models, scores, strict=True) if model not in inside]
    ruled_out = sum(bool(score >= ours["bic"][0] + 2 * math.log(20)) for score in outside)
    return [len(rows), ruled_out, len(outside) - ruled_out]
