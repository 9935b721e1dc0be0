"""Designs like the hardest of NIST's reference regressions, against mpmath."""

import mpmath
import numpy as np
import pytest
from scipy.linalg import solve_triangular

import bayesleaps as bl
from brute_force import Case, assert_same_window
from high_precision import in_high_precision


def like_wampler(rng, noise):
    X = np.arange(21.0)[:, None] ** np.arange(1, 6)
    return X, 1 + X.sum(axis=1) + np.round(noise * rng.standard_normal(21))


def like_filip(rng):
    x = rng.uniform(-9, -3, 82)
    return x[:, None] ** np.arange(1, 11), np.tanh(x + 6.5) + 0.02 * rng.standard_normal(82)


def like_pontius(rng):
    x = np.tile(np.arange(1, 21) * 1.5e5, 2)
    return x[:, None] ** [1, 2], 7e-7 * x - 3e-15 * x**2 + 2e-4 * rng.standard_normal(40)


def like_longley(rng):
    trend = np.arange(16.0)[:, None] + rng.standard_normal((16, 6)) * [0.5, 0.3, 4, 6, 0.2, 0]
    X = trend * [2, 2e4, 150, 60, 1500, 1] + [85, 2.4e5, 2e3, 2e3, 1e5, 1947]
    return X, X @ [15, -0.04, -2, -1, -0.05, 1800] + 300 * rng.standard_normal(16)


DESIGNS = {
    "wampler": lambda rng: like_wampler(rng, 2e3),
    "noisy wampler": lambda rng: like_wampler(rng, 2e7),
    "filip": like_filip,
    "pontius": like_pontius,
    "longley": like_longley,
}


@pytest.mark.parametrize("name", DESIGNS)
def test_the_window(name):
    X, y = DESIGNS[name](np.random.default_rng(0))
    case = Case(X, y, max_size=X.shape[1])
    posterior = bl.occam_window(X, y, **case.options())
    assert_same_window(posterior, case, in_high_precision(case), 20, 1e-5)


@pytest.mark.parametrize("name", DESIGNS)
def test_forced_terms_have_the_digits_of_householder_qr(name):
    shortfalls = []
    for seed in range(5):
        X, y = DESIGNS[name](np.random.default_rng(seed))
        design = np.column_stack([np.ones(len(y)), X])
        with mpmath.workdps(80):
            matrix = mpmath.matrix(design)
            exact = mpmath.lu_solve(matrix.T * matrix, matrix.T * mpmath.matrix(y))
        q, r = np.linalg.qr(design)
        posterior = bl.occam_window(X, y, always=range(X.shape[1]))
        found = np.array([np.r_[posterior.intercept, posterior.coef], solve_triangular(r, q.T @ y)])
        own, householder = np.abs(found / np.array(exact, float).ravel() - 1).max(axis=1)
        shortfalls.append(np.log10(own / householder))
    assert np.median(shortfalls) <= 1
