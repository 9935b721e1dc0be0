"""Simulated GLM data, and statsmodels' fits of it."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import statsmodels.api as sm

FAMILIES = ["binomial", "poisson", "cox"]


def simulate(family, n, p, seed, *, rho=0.4, signal=0.6, tied=True):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    eta = X[:, ::3] @ (signal * (-0.7) ** np.arange(len(X[0, ::3])))
    return X, respond(family, eta, rng, tied=tied)


def respond(family, eta, rng, *, tied=True):
    if family == "binomial":
        return (rng.logistic(size=len(eta)) < eta - 0.3).astype(float)
    if family == "poisson":
        return rng.poisson(np.exp(eta)).astype(float)
    life, watch = rng.exponential(np.exp(-eta)), rng.exponential(2.5, len(eta))
    time = np.minimum(life, watch)
    return np.column_stack([np.ceil(5 * time) if tied else time, life < watch])


class Fit(NamedTuple):
    loglik: float
    coef: np.ndarray
    """After the intercept, if the family has one."""
    cov: np.ndarray


def fit(family, X, y, offset=None, ties="efron"):
    if family == "cox":
        padded = X if X.shape[1] else np.zeros((len(X), 1))
        model = sm.PHReg(y[:, 0], padded, status=y[:, 1], ties=ties, offset=offset)
        if not X.shape[1]:
            return Fit(model.loglike(np.zeros(1)), np.zeros(0), np.zeros((0, 0)))
        result = model.fit()
        return Fit(result.llf, result.params, result.cov_params())
    kind = sm.families.Binomial() if family == "binomial" else sm.families.Poisson()
    design = np.column_stack([np.ones(len(X)), X])
    result = sm.GLM(y, design, kind, offset=offset).fit(tol=1e-13)
    covariance = np.linalg.inv(-result.model.hessian(result.params))
    return Fit(result.llf, result.params, covariance)


def all_fits(family, X, y, terms, **options):
    """For each set of terms (lists of columns), its columns, BIC log evidence and fit."""
    n = y[:, 1].sum() if family == "cox" else y.sum() if y.ndim == 2 else len(y)
    out = {}
    for size in range(len(terms) + 1):
        for chosen in combinations(range(len(terms)), size):
            columns = [j for term in chosen for j in terms[term]]
            own = fit(family, X[:, columns], y, **options)
            null = out[()][2] if out else own
            out[chosen] = columns, own.loglik - null.loglik - len(columns) * np.log(n) / 2, own
    return out


def model_sets(post):
    return [tuple(np.flatnonzero(row).tolist()) for row in post.models.which]
