import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesleaps as bl
from brute_force import (
    EVIDENCES,
    Case,
    all_bic_scores,
    assert_enumerated,
    assert_sampled,
    brute_force,
    model_priors,
    random_case,
    random_data,
)


@pytest.mark.parametrize("evidence", EVIDENCES, ids=repr)
def test_every_evidence_with_every_model_prior(evidence):
    rng = np.random.default_rng(100 + EVIDENCES.index(evidence))
    tolerance = 1e-5 if evidence == bl.EmpiricalBayes() else 1e-6
    for groups in None, {"a": [1, 4], "b": [5, 6, 8]}:
        base = random_case(rng, 9, evidence=evidence, groups=groups, always=(0,))
        for prior in model_priors(len(base.terms()), rng):
            case = replace(base, model_prior=prior, max_size=rng.choice([None, None, 5]))
            truth = brute_force(case)
            assert_enumerated(case, truth, tolerance)
            assert_sampled(case, truth)


@pytest.mark.parametrize("seed", range(9))
def test_more_columns_than_rows_with_a_duplicate(seed):
    rng = np.random.default_rng(seed)
    n, p, max_size = [(8, 10, None), (12, 16, 3), (20, 70, 2)][seed % 3]
    X, y = random_data(rng, n, p)
    X[:, 3] = X[:, 5]
    evidence = [bl.ZellnerSiow(), bl.GPrior("n"), bl.GaussianPrior(1)][seed // 3]
    case = Case(X, y, evidence, bl.BetaBinomial(), max_size=max_size)
    truth = brute_force(case)
    assert_enumerated(case, truth)
    assert_sampled(case, truth)


@pytest.mark.parametrize("evidence", EVIDENCES, ids=repr)
def test_the_bound_covers_what_is_skipped(evidence):
    rng = np.random.default_rng(EVIDENCES.index(evidence))
    X = rng.standard_normal((200, 28)) + rng.standard_normal((200, 1))
    y = X[:, :9] @ np.linspace(0.1, 0.8, 9) + rng.standard_normal(200)
    groups = {"a": [2, 11], "b": [20, 21, 22]} if rng.random() < 0.5 else None
    priors = model_priors(28 if groups is None else 25, rng)
    prior = priors[rng.choice([0, 1, 2, 4])]
    options = {"evidence": evidence, "model_prior": prior, "groups": groups, "time_limit": None}
    whole = bl.average(X, y, method="enumerate", tol=0, **options)
    for tol in 0.05, 1e-5:
        part = bl.average(X, y, method="enumerate", tol=tol, **options)
        bound = part.inclusion_error.max()
        assert part.exact
        assert bound <= tol
        assert part.search.models_scored < whole.search.models_scored or tol < 0.05
        assert -np.expm1(part.search.log_total - whole.search.log_total) <= bound + 1e-12
        assert np.abs(part.inclusion - whole.inclusion).max() <= bound + 1e-12


def test_the_sample_stands_for_the_models_not_listed():
    rng = np.random.default_rng(3)
    X = rng.standard_normal((60, 16))
    case = Case(X, X @ np.full(16, 0.17) + rng.standard_normal(60), max_size=16)
    truth = all_bic_scores(case)
    pairs = truth.which.T @ (truth.prob[:, None] * truth.which)
    for method in "enumerate", "sample":
        posterior = bl.average(case.X, case.y, method=method, **case.options())
        assert posterior.models.prob.sum() < 0.9
        np.testing.assert_allclose(posterior.pairwise_inclusion(), pairs, atol=0.03)


@pytest.mark.parametrize(
    ("method", "p", "tol"), [("enumerate", 26, 1e-4), ("sample", 30, 0.01), ("sample", 600, 0.01)]
)
def test_one_answer_on_any_number_of_threads(method, p, tol):
    rng = np.random.default_rng(p)
    X = rng.standard_normal((80, p))
    y = X[:, :5] @ np.linspace(0.3, 1, 5) + rng.standard_normal(80)
    options = {"method": method, "tol": tol, "time_limit": None}
    first, other = (bl.average(X, y, threads=threads, **options) for threads in (1, 3))
    for name in "inclusion", "inclusion_error", "coef", "coef_sd":
        np.testing.assert_array_equal(getattr(first, name), getattr(other, name))
    np.testing.assert_array_equal(
        first.predict(X[:2]).quantile([0.3]), other.predict(X[:2]).quantile([0.3])
    )


def twins(rng):
    X = rng.standard_normal((100, 14))
    X[:, 1] = 0.999 * X[:, 0] + np.sqrt(1 - 0.999**2) * X[:, 1]
    return X, X[:, 0] + 0.2 * X[:, 2:6].sum(axis=1) + rng.standard_normal(100)


def two_modes(rng):
    """Either of two pairs explains y, and no single flip or swap leads from one to the other."""
    X = rng.standard_normal((150, 14))
    signal = rng.standard_normal(150)
    X[:, 1] = signal - X[:, 0]
    X[:, 3] = signal - X[:, 2] + 0.02 * X[:, 3]
    return X, signal + 0.03 * X[:, 4:8].sum(axis=1) + 0.3 * rng.standard_normal(150)


def diluted(rng):
    """So many columns that chains see them through working sets."""
    X = rng.standard_normal((60, 300))
    X[:, 200] = X[:, 0] + 0.05 * X[:, 200]
    return X, X[:, 0] + 0.5 * X[:, 1] + 0.4 * X[:, 2] + rng.standard_normal(60)


@pytest.mark.parametrize(("make", "seeds"), [(twins, 60), (two_modes, 60), (diluted, 40)])
def test_standard_errors_are_honest(make, seeds):
    data = bl.reduce(*make(np.random.default_rng(2)))
    options = {"evidence": bl.GPrior("n"), "time_limit": None}
    options |= {"max_size": 3, "model_prior": bl.Uniform()} if make is diluted else {}
    truth = bl.average(data, method="enumerate", tol=0, **options).inclusion
    open_question = (truth > 0.02) & (truth < 0.98)
    assert open_question[0]
    runs = [
        bl.average(data, method="sample", tol=0.01, seed=seed, **options) for seed in range(seeds)
    ]
    misses = np.array(
        [np.abs(run.inclusion - truth) / (run.inclusion_error + 1e-300) for run in runs]
    )
    assert np.mean(misses[:, open_question] <= 2) >= 0.9
    assert np.mean(misses[:, open_question] <= 1) <= 0.85


@pytest.mark.parametrize(("n", "p"), [(40, 40), (40, 120), (50, 3000)])
def test_pure_noise_gives_small_models(n, p):
    rng = np.random.default_rng(p)
    posterior = bl.average(rng.standard_normal((n, p)), rng.standard_normal(n), time_limit=None)
    assert posterior.inclusion.sum() < 1


def test_auto_enumerates_only_what_is_quick():
    X, y = random_data(np.random.default_rng(0), 300, 90)
    assert bl.average(X[:, :20], y, time_limit=None).search.method == "enumerate"
    assert bl.average(X, y, time_limit=None).search.method == "sample"


def test_results_of_a_wide_sample_match_all_models():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((70, 300))
    y = X[:60, :2] @ [0.55, 0.45] + rng.standard_normal(60)
    priors = {"evidence": bl.GPrior("n"), "model_prior": bl.Uniform(), "max_size": 2}
    whole = bl.occam_window(X[:60], y, ratio=np.inf, **priors)
    post = pickle.loads(pickle.dumps(bl.average(X[:60], y, method="sample", tol=0.002, **priors)))
    assert post.models.prob.sum() < 0.95

    top = np.argsort(-whole.inclusion)[:3]
    pairs = (post.effects(top), whole.effects(top)), (post.predict(X[60:]), whole.predict(X[60:]))
    for found, true in pairs:
        assert_allclose((found.mean - true.mean) / true.sd, 0, atol=0.05)
        assert_allclose(found.sd, true.sd, rtol=0.05)
        assert_allclose(found.cdf(true.mean), true.cdf(true.mean), atol=0.02)
    assert_allclose(post.pairwise_inclusion(top), whole.pairwise_inclusion(top), atol=0.02)
    assert_allclose(post.size_prob, whole.size_prob, atol=0.02)
    assert_allclose(post.inclusion.sum(), whole.inclusion.sum(), atol=0.05)


def test_every_one_of_many_twins_is_seen():
    rng = np.random.default_rng(1)
    X = 0.1 * rng.standard_normal((300, 1000))
    X += np.sqrt(0.99) * np.repeat(rng.standard_normal((300, 200)), 5, axis=1)
    y = X[:, 0:30:5].sum(axis=1) + 1.5 * rng.standard_normal(300)
    priors = {"model_prior": bl.Bernoulli(0.001), "time_limit": None}
    # The other columns are noise, and all but ruled out by the prior.
    truth = bl.average(X[:, :30], y, method="enumerate", **priors).inclusion
    for seed in range(6):
        assert_allclose(bl.average(X, y, seed=seed, **priors).inclusion[:30], truth, atol=0.02)


@pytest.mark.parametrize("seed", [19, 50, 110, 116])
def test_a_pair_that_can_replace_one_column_is_seen(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((400, 1500))
    signal, apart = rng.standard_normal((2, 400))
    X[:, :4] = 0.3 * X[:, :4] + signal[:, None] + np.outer(apart, [0, 0, 1, -1])
    y = 0.6 * signal + X[:, 9] + rng.standard_normal(400)
    prob = np.r_[np.full(10, 0.002), np.full(1490, 1e-9)]
    truth = bl.average(X[:, :10], y, model_prior=bl.Bernoulli(0.002)).inclusion
    found = bl.average(X, y, model_prior=bl.Bernoulli(prob), time_limit=None)
    assert np.all(np.abs(found.inclusion[:10] - truth) < 5 * found.inclusion_error[:10] + 1e-3)
