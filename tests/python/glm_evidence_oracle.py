"""Each evidence of a GLM, from statsmodels' likelihoods and scipy's quadrature."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import statsmodels.api as sm
from scipy import integrate, linalg

import bayesleaps as bl


class Model(NamedTuple):
    log_evidence: float
    columns: list
    mean: np.ndarray
    """After the intercept, if the family has one."""
    cov: np.ndarray


class Likelihood:
    """Of [intercept | X]. A Cox model has no intercept."""

    def __init__(self, family, X, y, offset=None, ties="efron"):
        self.size = X.shape[1] + (family != "cox")
        if family == "cox":
            X = X if self.size else np.zeros((len(X), 1))
            self.model = sm.PHReg(y[:, 0], X, status=y[:, 1], ties=ties, offset=offset)
        else:
            kind = sm.families.Binomial() if family == "binomial" else sm.families.Poisson()
            self.model = sm.GLM(y, np.column_stack([np.ones(len(X)), X]), kind, offset=offset)

    def value(self, b):
        return self.model.loglike(b if self.size else np.zeros(1))

    def information(self, b):
        return -self.model.hessian(b) if self.size else np.zeros((0, 0))

    def mode(self, precision):
        b = np.zeros(self.size)

        def height(b):
            return self.value(b) - b @ precision @ b / 2

        for _ in range(200 if self.size else 0):
            step = np.linalg.solve(
                self.information(b) + precision, self.model.score(b) - precision @ b
            )
            while not height(b + step) >= height(b) - 1e-10:
                step /= 2
            b = b + step
            if np.abs(step).max() < 1e-11:
                break
        return b, height(b), self.information(b) + precision


def density_of_g(evidence, n, k, forced):
    """The log density, and its least g."""
    match evidence:
        case bl.ZellnerSiow():
            return lambda g: np.log(n / 2 / np.pi) / 2 - 1.5 * np.log(g) - n / 2 / g, 0
        case bl.HyperG(a):
            return lambda g: np.log(a / 2 - 1) - a / 2 * np.log1p(g), 0
        case bl.HyperGN(a):
            return lambda g: np.log((a / 2 - 1) / n) - a / 2 * np.log1p(g / n), 0
    bound = (n + 1) / (k + forced)
    return lambda g: np.log(np.sqrt(bound) / 2) - 1.5 * np.log1p(g), bound - 1


def over_g(evidence, z, n, k, forced):
    """The test-based log Bayes factor, and the mean and variance of g / (1 + g)."""

    def log_factor(g):
        return (z * g / (1 + g) - k * np.log1p(g)) / 2

    if isinstance(evidence, bl.EmpiricalBayes):
        g = max(z / k - 1, 0)
        return log_factor(g), g / (1 + g), 0
    density, least = density_of_g(evidence, n, k, forced)
    t = np.linspace(-30, 45, 3001)
    g = least + np.exp(t)
    logs = log_factor(g) + density(g) + t
    height = np.exp(logs - logs.max())
    total, first, second = (integrate.trapezoid(height * (g / (1 + g)) ** m, t) for m in range(3))
    return logs.max() + np.log(total), first / total, max(second / total - (first / total) ** 2, 0)


class Oracle:
    def __init__(self, family, X, y, terms=None, always=(), **options):
        self.family, self.X, self.y, self.options = family, X, y, options
        self.always = list(always)
        self.terms = terms or [[j] for j in range(X.shape[1]) if j not in always]
        self.n = y[:, 1].sum() if family == "cox" else y.sum() if y.ndim == 2 else len(y)
        null = self.likelihood([])
        self.forced = null.size
        self.null, self.null_height, self.null_information = null.mode(np.zeros((null.size,) * 2))

    def likelihood(self, columns):
        return Likelihood(self.family, self.X[:, self.always + columns], self.y, **self.options)

    def precision(self, evidence, chosen, likelihood):
        """Of the slopes."""
        f = self.forced
        if isinstance(evidence, bl.GaussianPrior):
            trials = self.y.sum(1) if self.family == "binomial" and self.y.ndim == 2 else None
            blocks = [np.cov(self.X[:, self.terms[t]].T, ddof=0, aweights=trials) for t in chosen]
            return linalg.block_diag(*blocks) / evidence.scale**2
        squared = sum(map(len, self.terms)) ** 2
        rules = {"n": self.n, "sqrt_n": self.n**0.5, "ric": squared, "bric": max(self.n, squared)}
        J = likelihood.information(np.pad(self.null, (0, likelihood.size - f)))
        J = J[f:, f:] - J[f:, :f] @ np.linalg.solve(J[:f, :f], J[:f, f:])
        return J / rules.get(evidence.g, evidence.g)

    def model(self, evidence, chosen):
        columns = [j for term in chosen for j in self.terms[term]]
        k, f, n = len(columns), self.forced, self.n
        if not k:
            return Model(0, self.always, self.null, np.linalg.inv(self.null_information))
        likelihood = self.likelihood(columns)
        precision = np.zeros((f + k, f + k))
        is_proper = isinstance(evidence, bl.GPrior | bl.GaussianPrior)
        if is_proper:
            precision[f:, f:] = self.precision(evidence, chosen, likelihood)
        mean, height, information = likelihood.mode(precision)
        gain, cov = height - self.null_height, np.linalg.inv(information)
        if is_proper:
            parts = precision[f:, f:], self.null_information, cov
            value = gain + sum(np.linalg.slogdet(part)[1] for part in parts) / 2
        elif isinstance(evidence, bl.BIC):
            value = gain - k * np.log(n) / 2
        elif isinstance(evidence, bl.AIC):
            value = gain - k
        elif isinstance(evidence, bl.AICc):
            value = gain - (f + k) * n / (n - f - k - 1) + f * n / (n - f - 1)
        else:
            value, shrinkage, variance = over_g(evidence, 2 * gain, n, k, f)
            # The fixed coefficients follow the slopes by their regression on them.
            follow = cov[:, f:] @ np.linalg.inv(cov[f:, f:])
            along = follow @ mean[f:]
            mean = mean - (1 - shrinkage) * along
            cov = cov - (1 - shrinkage) * follow @ cov[f:] + variance * np.outer(along, along)
        return Model(value, self.always + columns, mean, cov)

    def all_models(self, evidence):
        count = len(self.terms)
        sets = (c for size in range(count + 1) for c in combinations(range(count), size))
        return {chosen: self.model(evidence, chosen) for chosen in sets}
