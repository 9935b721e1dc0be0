"""All three searches against high precision, on data that breaks Gram matrices."""

from dataclasses import replace

import numpy as np
import pytest

import bayesleaps as bl
from brute_force import EVIDENCES, Case, random_data
from high_precision import assert_all_searches


def spectrum(rng, n, p):
    """Singular values spread evenly, in logs, over up to ten orders of magnitude."""
    left, right = (np.linalg.qr(rng.standard_normal((rows, rows)))[0] for rows in (n, p))
    rank = min(n, p)
    return left[:, :rank] * np.logspace(0, -rng.choice([4, 7, 10]), rank) @ right[:rank]


def near_copies(rng, n, p):
    X = rng.standard_normal((n, p))
    for j in rng.choice(p, 3, replace=False):
        sources = rng.choice(np.delete(np.arange(p), j), rng.integers(1, 3), replace=False)
        X[:, j] = X[:, sources].sum(axis=1) + 10 ** rng.uniform(-10, -3) * rng.standard_normal(n)
    return X


def powers(rng, n, p):
    X = rng.standard_normal((n, p))
    X[:, :7] = (rng.uniform(0, 1, (n, 1)) + rng.choice([0, 0.5, 1])) ** np.arange(1, 8)
    return X


def dependent(rng, n, p):
    X = random_data(rng, n, p)[0]
    a, b, c, d, e, f = rng.choice(p, 6, replace=False)
    if rng.random() < 0.5:
        X[:, [a, b, c]] = rng.permutation(n)[:, None] % 3 == np.arange(3)
    else:
        X[:, a] = X[:, b] + 0.3 * X[:, c] + 7
    X[:, d] = X[:, rng.choice([a, e])] * rng.choice([1, -0.1])
    X[:, f] = rng.choice([X[:, f], np.full(n, 0.1), X[:, d]])
    return X


def ordinary(rng, n, p):
    return random_data(rng, n, p)[0]


DESIGNS = [spectrum, near_copies, powers, dependent, ordinary]


def hard_case(design, seed, p=8, wide=False):
    rng = np.random.default_rng([seed, DESIGNS.index(design)])
    n = int(rng.integers(12, 40) if wide else rng.integers(2 * p + 6, 8 * p))
    X = design(rng, n, p)
    # A signal in a few columns, or in the direction that the columns all but lack.
    noise = rng.choice([1, 0.1, 1e-3, 1e-6, 1e-9])
    # The second has slopes of up to 1e10, whose rounding would hide a smaller noise.
    if rng.random() < 0.6 or design is dependent or noise < 1e-3:
        signal = X[:, rng.choice(min(p, 8), rng.integers(1, 4), replace=False)].sum(axis=1)
    else:
        signal = np.linalg.svd(X[:, :5], full_matrices=False)[0][:, -1]
    noise *= np.sqrt(np.mean(signal**2))
    case = Case(X, signal + noise * rng.standard_normal(n), max_size=2 if wide else None)
    case.evidence = EVIDENCES[rng.choice([0, 0, 0, 1, 2, 5, 6, 7, 7, 8, 9])]
    case.model_prior = [bl.Uniform(), bl.BetaBinomial()][rng.integers(2)]
    case.fit_intercept = bool(rng.random() < 0.85)
    if rng.random() < 0.3:
        case.weights = 10 ** rng.uniform(-2, 2, n)
    if rng.random() < 0.3 and design is not dependent:
        case = replace(case, **[{"always": (2,)}, {"groups": {"g": [1, 4]}}][rng.integers(2)])
    return case


@pytest.mark.parametrize("design", DESIGNS)
def test_tall(design):
    for seed in range(10):
        assert_all_searches(hard_case(design, seed), ratio=[20, 1e4][seed % 2])


@pytest.mark.parametrize(("design", "seed"), [*((design, 0) for design in DESIGNS), (spectrum, 10)])
def test_wide(design, seed):
    assert_all_searches(hard_case(design, seed, p=66, wide=True))


@pytest.mark.parametrize(("n", "p", "count"), [(400, 300, 4), (100, 1500, 2)])
def test_the_sampler_finds_terms_that_pay_only_together(n, p, count):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((n, p))
        y = X[:, 0] + X[:, 9] + 0.3 * rng.standard_normal(n)
        X[:, 0] = 0.03 * X[:, 0] + X[:, 1:count].sum(axis=1)
        posterior = bl.average(X, y, method="sample", tol=0.02, time_limit=None)
        assert posterior.inclusion[:count].min() > 0.99


@pytest.mark.parametrize("seed", [119, 124])
@pytest.mark.parametrize("always", [(), tuple(range(7))])
def test_the_intercept_s_sd_beside_near_copies_of_near_copies(seed, always):
    assert_all_searches(replace(hard_case(near_copies, seed), always=always))
