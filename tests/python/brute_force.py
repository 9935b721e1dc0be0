"""The posterior by its definition: every subset fitted on its own, with nothing from the core."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy.special import betaln, logsumexp

import bayesleaps as bl

LOG_G = np.arange(-40, 110, 0.1)


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    evidence: object = field(default_factory=bl.BIC)
    model_prior: object = field(default_factory=bl.Uniform)
    weights: np.ndarray | None = None
    always: tuple = ()
    groups: dict | None = None
    max_size: int | None = None
    fit_intercept: bool = True

    def options(self):
        names = [
            "evidence",
            "model_prior",
            "weights",
            "always",
            "groups",
            "max_size",
            "fit_intercept",
        ]
        return {name: getattr(self, name) for name in names} | {"time_limit": None}

    def terms(self):
        """The optional terms as lists of columns, in the order of their first columns."""
        grouped = [list(columns) for columns in (self.groups or {}).values()]
        taken = {*self.always, *itertools.chain(*grouped)}
        return sorted(grouped + [[j] for j in range(self.X.shape[1]) if j not in taken])


@dataclass
class Truth:
    which: np.ndarray  # Models by optional terms.
    log_evidence: np.ndarray
    log_prior: np.ndarray
    mean: np.ndarray  # Models by the intercept and columns.
    variance: np.ndarray

    @property
    def score(self):
        return self.log_evidence + self.log_prior

    @property
    def prob(self):
        return np.exp(self.score - logsumexp(self.score))

    @property
    def inclusion(self):
        return self.prob @ self.which

    @property
    def prior_inclusion(self):
        return np.exp(self.log_prior - logsumexp(self.log_prior)) @ self.which

    def moments(self):
        mean = self.prob @ self.mean
        return mean, np.sqrt(self.prob @ (self.variance + (self.mean - mean) ** 2))

    def window(self, ratio, margin=0.0):
        inside = self.score > self.score.max() - np.log(ratio) + margin
        return {tuple(row) for row in self.which[inside]}


def optional_part(posterior, case, values):
    forced = [f"x{j}" for j in case.always]
    return values[..., [term not in forced for term in posterior.terms]]


def assert_same_window(posterior, case, truth, ratio, margin=1e-9):
    """Models within `margin` of the edge may fall on either side."""
    found = [tuple(row) for row in optional_part(posterior, case, posterior.models.which)]
    assert posterior.exact
    assert len(set(found)) == len(found)
    assert truth.window(ratio, margin) <= set(found) <= truth.window(ratio, -margin)


def assert_enumerated(case, truth, tolerance=1e-6):
    posterior = bl.average(case.X, case.y, method="enumerate", tol=0, **case.options())
    assert posterior.exact
    assert not posterior.inclusion_error.any()
    inclusion = optional_part(posterior, case, posterior.inclusion)
    np.testing.assert_allclose(inclusion, truth.inclusion, atol=tolerance)
    mean, sd = truth.moments()
    scale = np.where(sd > 0, sd, 1)
    found_mean = np.r_[posterior.intercept, posterior.coef]
    np.testing.assert_allclose((found_mean - mean) / scale, 0, atol=10 * tolerance)
    found_sd = np.r_[posterior.intercept_sd, posterior.coef_sd]
    np.testing.assert_allclose(found_sd, sd, rtol=10 * tolerance, atol=1e-60)
    best = np.sort(truth.prob)[::-1][: min(5, len(posterior.models))]
    np.testing.assert_allclose(posterior.models.prob[:5], best, atol=tolerance)


def assert_sampled(case, truth, seed=0):
    posterior = bl.average(case.X, case.y, method="sample", seed=seed, **case.options())
    assert posterior.search.stop_reason == "converged"
    assert not posterior.exact
    error = optional_part(posterior, case, posterior.inclusion_error)
    assert error.max() <= 0.005
    miss = np.abs(optional_part(posterior, case, posterior.inclusion) - truth.inclusion)
    assert np.all(miss <= 5 * error + 1e-3)
    assert posterior.models.prob[0] == pytest.approx(truth.prob.max(), rel=0.1)


def log_model_prior(prior, which, columns, n):
    p, size = which.shape[1], which.sum(axis=1)
    with np.errstate(divide="ignore"):
        if isinstance(prior, bl.Bernoulli):
            prob = np.asarray(prior.prob)
            return np.log(np.where(which, prob, 1 - prob)).sum(axis=1)
        if isinstance(prior, bl.SizePrior):
            mass = np.pad(prior.mass, (0, p + 1))
            return np.log(mass[size] / [math.comb(p, t) for t in size])
    if isinstance(prior, bl.BetaBinomial):
        b = prior.b or p ** np.clip(2 * columns / n - 1, 0, 1)
        if prior.expected_size:
            b = prior.a * (p / prior.expected_size - 1)
        return betaln(prior.a + size, b + p - size)
    return np.zeros(len(which))


def prior_on_g(evidence, n, k, k0, p, r):
    """Values of g and their log prior weights."""
    if isinstance(evidence, bl.GPrior):
        rules = {"n": n, "sqrt_n": n**0.5, "ric": p**2, "bric": max(n, p**2)}
        return np.array([rules.get(evidence.g, evidence.g)], float), np.zeros(1)
    if isinstance(evidence, bl.EmpiricalBayes):
        return np.array([max((1 - r) / r * (n - k0 - k) / max(k, 1) - 1, 0)]), np.zeros(1)
    g = np.exp(LOG_G)
    if isinstance(evidence, bl.ZellnerSiow):
        density = 0.5 * np.log(n / 2 / np.pi) - 1.5 * LOG_G - n / 2 / g
    elif isinstance(evidence, bl.Robust):
        least = (n + 1) / max(k + k0, 1)
        g = g + least - 1
        density = np.log(0.5 * least**0.5) - 1.5 * np.log1p(g)
    else:
        unit = n if isinstance(evidence, bl.HyperGN) else 1
        density = np.log((evidence.a - 2) / 2 / unit) - evidence.a / 2 * np.log1p(g / unit)
    return g, density + LOG_G + np.log(0.1)


def shrunk(evidence, n, k, k0, p, r):
    """The log Bayes factor; the mean and variance of the shrinkage; two scales of variances."""
    nu = n - k0
    if isinstance(evidence, bl.BIC | bl.AIC):
        penalty = np.log(n) if isinstance(evidence, bl.BIC) else 2
        return -(n * np.log(r) + k * penalty) / 2, 1, 0, r / (nu - k), r / (nu - k)
    g, log_weight = prior_on_g(evidence, n, k, k0, p, r)
    terms = log_weight + ((nu - k) * np.log1p(g) - nu * np.log1p(g * r)) / 2
    total = terms.max() + np.log(np.exp(terms - terms.max()).sum())
    weight, loss = np.exp(terms - total), 1 / (1 + g)
    noise = (r + (1 - r) * loss) / max(nu - 2, 1e-300)
    spread = weight @ (loss - weight @ loss) ** 2
    return total, 1 - weight @ loss, spread, weight @ ((1 - loss) * noise), weight @ noise


class Fitter:
    def __init__(self, case):
        self.case = case
        weights = np.ones(len(case.y)) if case.weights is None else case.weights
        kept = weights > 0
        root = np.sqrt(weights[kept] / weights[kept].mean())
        self.n = int(kept.sum())
        self.Z = np.column_stack([np.ones(self.n), case.X[kept]]) * root[:, None]
        self.y = case.y[kept] * root
        self.forced = [0] * case.fit_intercept + [j + 1 for j in case.always]
        self.p = case.X.shape[1] - len(case.always)
        self.base = self.Z[:, self.forced]
        self.rss0 = np.sum(residual(self.base, self.y) ** 2)
        self.forced_variance = np.diag(np.linalg.inv(self.base.T @ self.base))

    def fit(self, terms):
        columns = self.forced + [j + 1 for term in terms for j in term]
        design, k0 = self.Z[:, columns], len(self.forced)
        unit = design / np.maximum(np.linalg.norm(design, axis=0), 1e-300)
        if columns and np.linalg.matrix_rank(unit, tol=1e-11) < len(columns):
            return None
        mean, variance = np.zeros((2, self.Z.shape[1]))
        if isinstance(self.case.evidence, bl.GaussianPrior):
            log_evidence, mean[columns], variance[columns] = self.gaussian(design, terms)
            return log_evidence, mean, variance
        pseudo = np.linalg.pinv(design)
        least_squares = pseudo @ self.y
        r = min(np.sum((self.y - design @ least_squares) ** 2) / self.rss0, 1)
        k = len(columns) - k0
        log_evidence, keep, spread, scale, noise = shrunk(
            self.case.evidence, self.n, k, k0, self.p, r
        )
        base = np.pad(np.linalg.pinv(self.base) @ self.y, (0, k))
        base_variance = np.pad(self.forced_variance, (0, k))
        mean[columns] = base + keep * (least_squares - base)
        variance[columns] = spread * (least_squares - base) ** 2 + self.rss0 * (
            scale * (np.sum(pseudo**2, axis=1) - base_variance) + noise * base_variance
        )
        return log_evidence, mean, variance

    def gaussian(self, design, terms):
        prior, k0 = self.case.evidence, len(self.forced)
        precision = np.zeros((design.shape[1],) * 2)
        first = k0
        for term in terms:
            span = slice(first, first := first + len(term))
            centred = residual(self.Z[:, : int(self.case.fit_intercept)], design[:, span])
            precision[span, span] = centred.T @ centred / self.n
        precision *= ((prior.noise or 1) / prior.scale) ** 2
        whole = design.T @ design + precision
        mean = np.linalg.solve(whole, design.T @ self.y)
        rss = np.sum((self.y - design @ mean) ** 2) + mean @ precision @ mean
        blocks = whole, whole[:k0, :k0], precision[k0:, k0:]
        log_determinant = np.array([np.linalg.slogdet(block)[1] for block in blocks]) @ [1, -1, -1]
        nu = self.n - k0
        fit = (rss - self.rss0) / prior.noise**2 if prior.noise else nu * np.log(rss / self.rss0)
        noise = prior.noise**2 if prior.noise else rss / (nu - 2)
        return -(log_determinant + fit) / 2, mean, noise * np.diag(np.linalg.inv(whole))


def residual(basis, values):
    return values - basis @ (np.linalg.pinv(basis) @ values)


def subsets(case, n, allowed=None):
    terms = case.terms()
    room = n - case.fit_intercept - len(case.always) - 1
    room = room if case.max_size is None else min(room, case.max_size)
    for size in range(min(room, len(terms)) + 1):
        for chosen in itertools.combinations(range(len(terms)), size):
            if sum(len(terms[t]) for t in chosen) <= room and (not allowed or allowed(set(chosen))):
                yield np.isin(range(len(terms)), chosen), [terms[t] for t in chosen]


def brute_force(case, allowed=None):
    fitter = Fitter(case)
    rows = [
        (which, *fit)
        for which, terms in subsets(case, fitter.n, allowed)
        if (fit := fitter.fit(terms)) is not None
    ]
    which, log_evidence, mean, variance = map(np.array, zip(*rows, strict=True))
    log_prior = log_model_prior(case.model_prior, which, fitter.p, fitter.n)
    return Truth(which, log_evidence, log_prior, mean, variance)


def all_bic_scores(case):
    """Only the BIC evidence, of single-column terms, fast enough for 65,536 subsets."""
    fitter = Fitter(case)
    columns = [term[0] + 1 for term in case.terms()]
    reduced = residual(fitter.base, np.column_stack([fitter.Z[:, columns], fitter.y]))
    stack = np.linalg.qr(reduced, mode="r")[None]
    which = np.zeros((1, 0), bool)
    for _ in columns:
        unit = stack[:, :, :1] / np.linalg.norm(stack[:, :, :1], axis=1, keepdims=True)
        rest = stack[:, :, 1:]
        stack = np.concatenate([rest, rest - unit * np.sum(unit * rest, axis=1, keepdims=True)])
        which = np.column_stack([np.tile(which, (2, 1)), np.repeat([False, True], len(which))])
    r = np.sum(stack**2, axis=(1, 2)) / fitter.rss0
    log_evidence = -(fitter.n * np.log(r) + which.sum(axis=1) * np.log(fitter.n)) / 2
    return Truth(which, log_evidence, np.zeros(len(r)), None, None)


EVIDENCES = [
    bl.BIC(),
    bl.AIC(),
    bl.GPrior("n"),
    bl.GPrior("bric"),
    bl.GPrior(3.5),
    bl.HyperG(),
    bl.HyperGN(4),
    bl.ZellnerSiow(),
    bl.Robust(),
    bl.EmpiricalBayes(),
    bl.GaussianPrior(0.7),
    bl.GaussianPrior(0.5, noise=1.2),
]


def model_priors(terms, rng):
    sure = rng.uniform(0.05, 0.95, terms)
    sure[rng.choice(terms, 2, replace=False)] = 0, 1
    return [
        bl.Uniform(),
        bl.Bernoulli(0.2),
        bl.Bernoulli(rng.uniform(0.02, 0.98, terms)),
        bl.Bernoulli(sure),
        bl.BetaBinomial(),
        bl.BetaBinomial(2, expected_size=1.5),
        bl.SizePrior([0, 1, 0, 5, 2]),
    ]


def random_data(rng, n, p):
    """Correlated columns on assorted scales, with a sparse or a dense signal."""
    mixing = np.eye(p) + rng.choice([0, 0.3, 1]) * rng.standard_normal((p, p))
    X = rng.standard_normal((n, p)) @ mixing + rng.choice([0, 1]) * rng.standard_normal((n, 1))
    slopes = rng.standard_normal(p) * (rng.random(p) < rng.choice([0.1, 0.3, 1])) / X.std(axis=0)
    y = X @ slopes * rng.choice([0.2, 0.5, 2]) + rng.standard_normal(n)
    return (X + rng.standard_normal(p)) * 10 ** rng.uniform(-1, 1, p), y + 3


def random_case(rng, p, **options):
    n = int(rng.integers(2 * p + 8, 6 * p + 40))
    X, y = random_data(rng, n, p)
    if rng.random() < 0.4:
        options.setdefault("weights", rng.exponential(size=n) * (rng.random(n) > 0.03))
    if rng.random() < 0.4 and p > 3:
        options.setdefault(
            "always", tuple(rng.choice(p, rng.integers(1, 3), replace=False).tolist())
        )
    options.setdefault("fit_intercept", bool(rng.random() < 0.85))
    return Case(X, y, **options)
