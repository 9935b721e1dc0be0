"""The bounds that only larger or harder problems reach, against sums and windows with none."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes

import bayesleaps as bl
import cases
import family_oracle
import glm_oracle
from brute_force import (
    EVIDENCES,
    Case,
    all_bic_scores,
    assert_enumerated,
    assert_same_window,
    brute_force,
    model_priors,
    random_case,
)


def assert_window_of_all(X, y, ratio, **options):
    everything = bl.occam_window(X, y, ratio=np.inf, **options).models
    window = bl.occam_window(X, y, ratio=ratio, **options)
    assert window.exact
    assert_array_equal(
        window.models.which, everything.which[everything.prob * ratio > everything.prob[0]]
    )
    return window


def random_rules(rng, p):
    terms = [f"x{j}" for j in rng.permutation(p)]
    return rng.choice(
        [
            {},
            {"groups": {"a": terms[:2], "b": terms[2:5]}},
            {"requires": {terms[0]: [terms[1]]}},
            {"exclusive": [terms[:3]]},
            {"always": terms[:1], "max_size": 6},
        ]
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["binomial", "poisson", *family_oracle.NAMES[:5]])
def test_a_quadratic_floor_loses_no_model(name, seed):
    rng = np.random.default_rng([seed, *name.encode()])
    oracle = family_oracle if name in family_oracle.NAMES else glm_oracle
    X, y = oracle.simulate(name, 500, 10, seed, signal=0.25)
    rules = random_rules(rng, 10)
    priors = model_priors(7 if "groups" in rules else 10, rng)
    options = {
        "model_prior": priors[rng.choice([0, 1, 2, 4])]
        if "always" not in rules
        else bl.BetaBinomial(),
        **rules,
    }
    assert_window_of_all(X, y, 300, **family_oracle.options_of(name), **options)


def test_a_hundred_logistic_columns_take_few_fits():
    X, y = cases.Case("ar_5000_100_0.5").load()
    window = bl.occam_window(X, y > 0, family="binomial", threads=1)
    assert window.exact
    assert window.search.models_scored < 100_000


@pytest.mark.parametrize("seed", range(8))
def test_columns_that_are_weak_throughout_need_few_splits(seed):
    rng = np.random.default_rng(seed)
    n, p = 60, 16
    left, right = (np.linalg.qr(rng.standard_normal((rows, p)))[0] for rows in (n, p))
    X = left * np.logspace(0, -9, p) @ right
    y = left @ rng.normal(0, 3, p) + rng.standard_normal(n)
    if seed % 2:
        X = np.tile(left[:, :8], 2) + 3e-7 * rng.standard_normal((n, p))
    case = Case(X, y, max_size=12)
    window = bl.occam_window(X, y, ratio=100, threads=1, **case.options())
    truth = all_bic_scores(case)
    truth.log_evidence[truth.which.sum(axis=1) > 12] = -np.inf
    assert_same_window(window, case, truth, 100, margin=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_copies_are_searched_once_and_all_listed(seed):
    rng = np.random.default_rng(seed)
    X, y = load_diabetes(return_X_y=True, scaled=False)
    X = X[:, [2, 3, 8, 1, 6, 2, 2, 8, 6, 4]] * rng.choice([1, -2.54], 10) + rng.choice([0, 32], 10)
    options = {
        "model_prior": rng.choice(model_priors(10, rng)),
        "evidence": rng.choice(EVIDENCES[:10]),
    }
    case = Case(X, y, **options)
    window = bl.occam_window(X, y, ratio=1000, **case.options())
    assert_same_window(window, case, brute_force(case), 1000, margin=1e-7)


def test_thirty_copied_columns_cost_what_the_window_does():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 30))
    y = X[:, :4].sum(axis=1) + rng.standard_normal(300)
    once, twice = (bl.occam_window(np.tile(X, times), y) for times in (1, 2))
    assert len(twice.models) == np.sum(2 ** once.models.which.sum(axis=1))
    assert twice.search.models_scored < 2 * len(twice.models)
    with pytest.raises(ValueError, match="max_models"):
        bl.occam_window(np.tile(X, 2), y + X.sum(axis=1), max_models=1000)


@pytest.mark.parametrize("evidence", [bl.BIC(), bl.HyperG(), bl.GaussianPrior(1)], ids=repr)
@pytest.mark.parametrize(("p", "max_size"), [(7, 1), (18, 2), (13, 3)])
def test_pairs_sum_as_single_models_do(evidence, p, max_size):
    rng = np.random.default_rng(p)
    prior = bl.Bernoulli(rng.uniform(0.1, 0.9, p))
    case = random_case(rng, p, evidence=evidence, model_prior=prior, always=(), max_size=max_size)
    assert_enumerated(case, brute_force(case))


def skipped_and_bound(X, y, tol, **options):
    whole, part = (bl.average(X, y, method="enumerate", tol=t, **options) for t in (0, tol))
    bound = part.inclusion_error.max()
    assert part.exact
    assert part.search.models_scored < whole.search.models_scored / 20
    assert_allclose(part.inclusion, whole.inclusion, atol=bound)
    return -np.expm1(part.search.log_total - whole.search.log_total), bound


@pytest.mark.parametrize("evidence", [bl.BIC(), bl.ZellnerSiow(), bl.GaussianPrior(1)], ids=repr)
def test_products_bound_orthogonal_noise_almost_exactly(evidence):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(np.column_stack([np.ones(2000), rng.standard_normal((2000, 25))]))[0]
    X = basis[:, 2:]
    y = np.sqrt(2000) * basis[:, 1] + X @ rng.normal(0, 0.4, 24)
    skipped, bound = skipped_and_bound(X, y, 1e-3, evidence=evidence, model_prior=bl.Uniform())
    assert 0.9 * bound < skipped < bound


@pytest.mark.parametrize("seed", range(6))
def test_products_cover_what_is_skipped_under_rules(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((600, 25)) + 0.4 * rng.standard_normal((600, 1))
    y = X[:, :3] @ [0.5, 0.15, 0.1] + rng.standard_normal(600)
    rules = [{"requires": {"x1": ["x7", "x8"]}}, {"exclusive": [["x2", "x5"]]}, {"max_size": 14}]
    prior = bl.BetaBinomial() if seed < 3 else bl.Bernoulli(rng.uniform(0.02, 0.2, 25))
    skipped, bound = skipped_and_bound(X, y, 0.01, model_prior=prior, **rules[seed % 3])
    assert 0 < skipped < bound


def test_an_average_of_sixty_columns_is_proven():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 60))
    y = X[:, :5].sum(axis=1) + 2 * rng.standard_normal(1000)
    proven, sampled = bl.average(X, y, method="enumerate", tol=0.01), bl.average(X, y)
    assert proven.exact
    assert np.all(abs(proven.inclusion - sampled.inclusion) < 0.01 + 4 * sampled.inclusion_error)
    assert np.all(abs(proven.coef - sampled.coef) < 0.25 * proven.coef_sd)
