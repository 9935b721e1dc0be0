"""Every family's likelihood, written out plainly, and its fit by a general optimiser.

Parameters are the intercepts, then the coefficients in the posterior's order, then any log shape.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special, stats

import bayesleaps as bl
from glm_evidence_oracle import over_g

NAMES = ["probit", "cloglog", "negative_binomial", "gamma", "ordinal", "multinomial", "late_cox"]
CLASSES = 3


def options_of(name):
    if name in ("probit", "cloglog"):
        return {"family": "binomial", "link": name}
    return {"family": "cox" if name == "late_cox" else name}


def respond(name, eta, rng):
    n = len(eta)
    match name:
        case "probit":
            return (rng.standard_normal(n) < 0.6 * eta - 0.2).astype(float)
        case "cloglog":
            return (rng.exponential(size=n) < np.exp(0.7 * eta - 0.5)).astype(float)
        case "negative_binomial":
            return rng.poisson(np.exp(eta + 1) * rng.gamma(2, 1 / 2, n)).astype(float)
        case "gamma":
            return np.exp(eta) * rng.gamma(2, 1 / 2, n)
        case "ordinal":
            return np.searchsorted([-0.7, 0.6], eta + rng.logistic(size=n)).astype(float)
        case "multinomial":
            return np.argmax(np.outer(eta, [0, 1, -0.6]) + rng.gumbel(size=(n, 3)), 1).astype(float)
    start = rng.integers(0, 8, n)
    life, watch = rng.exponential(np.exp(-eta)), rng.exponential(2.5, n)
    return np.column_stack([start, start + np.ceil(5 * np.minimum(life, watch)), life < watch])


def simulate(name, n, p, seed, signal=0.6):
    """Columns of several kinds: correlated, skewed, and of two values."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = 0.4 * X[:, j - 1] + 0.9 * X[:, j]
    X[:, 1::4], X[:, 2::4] = X[:, 1::4] > 0.3, np.exp(X[:, 2::4] / 2)
    eta = X[:, ::3] @ (signal * (-0.7) ** np.arange(len(X[0, ::3])))
    return X, respond(name, eta, rng)


def class_chances(name, etas):
    """From rows by predictors."""
    if name == "multinomial":
        return special.softmax(np.pad(etas, ((0, 0), (1, 0))), axis=1)
    return -np.diff(special.expit(etas), prepend=1, append=0)


def partial_likelihood(eta, y, strata, ties="efron"):
    start, stop, event = y.T if y.shape[1] == 3 else (np.full(len(y), -1), *y.T)
    total = eta @ event
    for stratum, time in set(zip(strata[event == 1], stop[event == 1], strict=True)):
        at_risk = (strata == stratum) & (start < time) & (stop >= time)
        tied = at_risk & (stop == time) & (event == 1)
        gone = np.arange(tied.sum()) / tied.sum() * (ties == "efron")
        total -= np.log(np.exp(eta[at_risk]).sum() - gone * np.exp(eta[tied]).sum()).sum()
    return total


def differences(function, at, step=2e-3):
    """The gradient and the Hessian, by Richardson's extrapolation."""

    def central(h):
        moves = h * np.eye(len(at))
        gradient = [function(at + a) - function(at - a) for a in moves]
        hessian = np.zeros((len(at), len(at)))
        for i, a in enumerate(moves):
            for j, b in enumerate(moves[: i + 1]):
                same = function(at + a + b) + function(at - a - b)
                hessian[i, j] = hessian[j, i] = same - function(at + a - b) - function(at - a + b)
        return np.array(gradient) / (2 * h), hessian / (4 * h * h)

    return [(4 * a - b) / 3 for a, b in zip(central(step), central(2 * step), strict=True)]


class Model(NamedTuple):
    log_evidence: float
    height: float
    mean: np.ndarray
    cov: np.ndarray
    shape: float | None


class Oracle:
    def __init__(self, name, X, y, offset=0, strata=None):
        self.name, self.X, self.y, self.offset = name, X, y, offset
        self.strata = np.zeros(len(X)) if strata is None else strata
        self.has_shape = name in ("negative_binomial", "gamma")
        classes = int(y.max()) + 1 if name in ("ordinal", "multinomial") else 2
        self.intercepts = 0 if name == "late_cox" else classes - 1
        self.blocks = classes - 1 if name == "multinomial" else 1
        self.n = y[:, -1].sum() if name == "late_cox" else len(y)
        self.null = self.fit([], np.zeros((0, 0)))

    def etas(self, b, x):
        slopes = b[self.intercepts :][: x.shape[1] * self.blocks].reshape(-1, self.blocks)
        return x @ slopes + (b[: self.intercepts] if self.intercepts else 0)

    def log_likelihood(self, b, columns):
        etas = self.etas(b, self.X[:, columns]) + np.reshape(self.offset, (-1, 1))
        eta, y = etas[:, 0], self.y
        match self.name:
            case "probit":
                return special.log_ndtr((2 * y - 1) * eta).sum()
            case "cloglog":
                return np.where(y == 1, np.log(-np.expm1(-np.exp(eta))), -np.exp(eta)).sum()
            case "negative_binomial":
                return stats.nbinom._logpmf(y, np.exp(b[-1]), special.expit(b[-1] - eta)).sum()
            case "gamma":
                scale = eta - b[-1]
                return (stats.gamma._logpdf(y / np.exp(scale), np.exp(b[-1])) - scale).sum()
            case "late_cox":
                return partial_likelihood(eta, y, self.strata)
        chances = class_chances(self.name, etas)[np.arange(len(y)), y.astype(int)]
        return np.log(np.maximum(chances, 1e-300)).sum()

    def information(self, b, columns):
        """Of the coefficients, at the shape that `b` has."""
        size = len(b) - self.has_shape
        return -differences(lambda b: self.log_likelihood(b, columns), b)[1][:size, :size]

    def fit(self, columns, precision):
        f, size = self.intercepts, self.intercepts + len(precision)

        def height(b):
            return self.log_likelihood(b, columns) - b[f:size] @ precision @ b[f:size] / 2

        b = np.zeros(size + self.has_shape)
        b[:f] = -np.arange(f) * (self.name == "ordinal")
        if size:
            with np.errstate(all="ignore"):
                b = optimize.minimize(lambda b: -height(b) / len(self.y), b).x
            for _ in range(2):
                gradient, hessian = differences(height, b)
                b = b - np.linalg.solve(hessian, gradient)
        cov = np.linalg.inv(
            self.information(b, columns) + linalg.block_diag(np.zeros((f, f)), precision)
        )
        return Model(0, height(b), b[:size], cov, np.exp(b[-1]) if self.has_shape else None)

    def precision(self, evidence, columns):
        f, k = self.intercepts, len(columns) * self.blocks
        if isinstance(evidence, bl.GaussianPrior):
            classes = np.linalg.inv((1 + np.eye(self.blocks)) / 2)
            return np.kron(np.diag(self.X[:, columns].var(0)), classes) / evidence.scale**2
        if not isinstance(evidence, bl.GPrior):
            return np.zeros((k, k))
        shape = [np.log(self.null.shape)] if self.has_shape else []
        J = self.information(np.r_[self.null.mean, np.zeros(k), shape], columns)
        return (J[f:, f:] - J[f:, :f] @ np.linalg.solve(J[:f, :f], J[:f, f:])) / self.n

    def model(self, evidence, columns):
        if not columns:
            return self.null
        precision = self.precision(evidence, columns)
        own = self.fit(columns, precision)
        gain, k, n = own.height - self.null.height, len(precision), self.n
        rest = self.intercepts + self.has_shape
        if precision.any():
            logs = [np.linalg.slogdet(part)[1] for part in (precision, own.cov, self.null.cov)]
            value = gain + (logs[0] + logs[1] - logs[2]) / 2
        elif isinstance(evidence, bl.BIC):
            value = gain - k * np.log(n) / 2
        elif isinstance(evidence, bl.AICc):
            value = gain - (rest + k) * n / (n - rest - k - 1) + rest * n / (n - rest - 1)
        else:
            value = over_g(evidence, 2 * gain, n, k, self.intercepts)[0]
        return own._replace(log_evidence=value)

    def all_models(self, evidence):
        count = self.X.shape[1]
        sets = (c for size in range(count + 1) for c in combinations(range(count), size))
        return {chosen: self.model(evidence, list(chosen)) for chosen in sets}
