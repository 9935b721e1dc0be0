"""The benchmark's numpy baseline finds the same window as fitting every subset."""

import itertools
import runpy
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

BASELINE = Path(__file__).parents[2] / "bench" / "numpy_window.py"
occam_window = runpy.run_path(str(BASELINE))["occam_window"]


def problem(seed, n, p):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + rng.uniform(0, 2) * rng.standard_normal((n, 1))
    slopes = rng.standard_normal(p) * (rng.random(p) < rng.random())
    y = 3 + X @ slopes + rng.standard_normal(n)
    return (X + 5) * 10.0 ** rng.integers(-3, 4, p), y


def fit_every_subset(X, y):
    n, p = X.shape
    which = np.array(list(itertools.product([False, True], repeat=p)))
    bic = []
    for row in which:
        q, _ = np.linalg.qr(np.column_stack([np.ones(n), X[:, row]]))
        residual = y - q @ (q.T @ y)
        bic.append(n * np.log(residual @ residual / (n * y.var())) + row.sum() * np.log(n))
    order = np.argsort(bic)
    return which[order], np.array(bic)[order]


@pytest.mark.parametrize("ratio", [1.5, 20, 1e4, np.inf])
@pytest.mark.parametrize("p", range(1, 10))
def test_matches_brute_force_at_any_batch_size(p, ratio):
    X, y = problem(seed=p, n=12 + 5 * p, p=p)
    which, bic = fit_every_subset(X, y)
    weight = np.exp((bic[0] - bic) / 2)
    inside = weight > 1 / ratio
    prob = weight[inside] / weight[inside].sum()

    for batch_columns in (0, 3, 16):
        window = occam_window(X, y, ratio, batch_columns)
        np.testing.assert_array_equal(window.which, which[inside])
        np.testing.assert_allclose(window.bic, bic[inside], atol=1e-8)
        np.testing.assert_allclose(window.prob, prob, atol=1e-9)
        np.testing.assert_allclose(window.inclusion, prob @ which[inside], atol=1e-9)


def test_memory_is_far_below_one_number_per_model():
    X, y = problem(seed=0, n=100, p=22)
    tracemalloc.start()
    try:
        occam_window(X, y, batch_columns=13)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 * 2**22 / 10
