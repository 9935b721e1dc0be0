"""The GLM sampler where its estimates are poor, and on data that is read in place."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets

import bayesleaps as bl
from glm_evidence_oracle import Oracle
from glm_oracle import FAMILIES, model_sets, respond, simulate
from hard_posteriors import problem

pytestmark = pytest.mark.filterwarnings("ignore::bayesleaps.SeparationWarning")


def assert_samples(truth, X, y, **options):
    post = bl.average(X, y, method="sample", tol=0.01, time_limit=None, **options)
    misses = np.nan_to_num(np.abs(post.inclusion - truth))
    assert np.all(misses < 5 * post.inclusion_error + 3e-3)
    return post


@pytest.mark.parametrize("seed", range(60))
def test_real_columns_with_any_options_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    table = [datasets.load_breast_cancer, datasets.load_wine, datasets.load_digits][seed % 3]().data
    n, family = rng.choice([30, 150]), rng.choice(FAMILIES)
    X = table[rng.choice(len(table), n, replace=False)][:, rng.choice(table.shape[1], 7)]
    X[:, 6] = X[:, 0] + X[:, 1] if rng.random() < 0.4 else X[:, 6]
    standard = (X - X.mean(0)) / (X.std(0) + 1e-300)
    eta = standard[:, :3] @ rng.normal(0, rng.choice([0.3, 1, 4]), 3)
    y = respond(family, eta.clip(-8, 6), rng)
    evidences = [bl.GPrior("n"), bl.GPrior(1e4), bl.GaussianPrior(2.0), bl.AICc(), bl.Robust()]
    extras = {"weights": rng.integers(0, 4, n), "offset": rng.normal(0, 0.5, n), "always": [6]}
    extras |= {"groups": {"g": [1, 2]}, "model_prior": bl.SizePrior([1, 0, 0, 1])}
    options = {name: value for name, value in extras.items() if rng.random() < 0.3}
    options |= {"family": family, "evidence": evidences[seed % 5], "max_size": rng.choice([3, 7])}
    exact = bl.average(X, y, tol=0, **options)
    post = assert_samples(exact.inclusion, X, y, **options)
    places = [exact.models.index(terms) for terms in post.models.terms]
    assert_allclose(post.models.log_evidence, exact.models.log_evidence[places], atol=1e-6)


# The last four have a pair that noise crowds out, two forms of one fit, a low peak within a valley,
# and a control that follows the time in one mode.
@pytest.mark.parametrize("seed", [0, 2, 7, 8, 12, 14, 23, 45, 367, 425])
def test_hidden_modes_among_many_columns(seed):
    hard = problem(seed, FAMILIES[seed // 6 % 3])
    assert_samples(hard.truth(), hard.X, hard.y, **hard.options)


@pytest.mark.parametrize("family", ["poisson", "cox"])
def test_rivals_too_strong_for_any_quadratic(family):
    rng = np.random.default_rng(0)
    X = np.exp(rng.normal(size=(400, 1)) + 0.3 * rng.normal(size=(400, 6)))
    y = respond(family, 2 * np.log(X[:, 5]), rng, tied=False)
    options = {"family": family, "max_size": 1}
    assert_samples(bl.average(X, y, **options).inclusion, X, y, **options)


@pytest.mark.parametrize("family", ["gaussian", *FAMILIES])
def test_a_prior_can_tell_copies_apart_by_their_forced_parts(family):
    X, y = simulate("poisson" if family == "gaussian" else family, 100, 4, 0)
    X[:, 1] = X[:, 0] + 5 * X[:, 3]
    options = {"family": family, "always": [3], "evidence": bl.GaussianPrior(1.0)}
    truth = bl.average(X, y, method="enumerate", **options).inclusion
    assert abs(truth[0] - truth[1]) > 0.1
    assert_samples(truth, X, y, **options)


@pytest.mark.parametrize("evidence", [bl.GPrior("n"), bl.GaussianPrior(1.0)], ids=repr)
@pytest.mark.parametrize("family", FAMILIES)
def test_wide_data_in_either_order_equals_an_independent_fitter(family, evidence):
    X, _ = simulate(family, 70, 600, 0)
    y = respond(family, 1.2 * X[:, 5] - X[:, 400], np.random.default_rng(1), tied=False)
    X, kept = 3 * X + 10, np.arange(70) % 9 > 0
    options = {"family": family, "evidence": evidence, "weights": kept, "always": [0], "tol": 0.02}
    options |= {"dispersion": 1} if family == "poisson" else {}
    one = bl.average(X, y, threads=1, **options)
    two = bl.average(np.asfortranarray(X), y, threads=2, **options)
    assert_allclose(two.inclusion, one.inclusion, atol=1e-9)
    oracle = Oracle(family, X[kept], y[kept], always=[0])
    for place, terms in enumerate(model_sets(one)[:4]):
        own = oracle.model(evidence, [term - 1 for term in terms[1:]])
        assert_allclose(one.models.log_evidence[place], own.log_evidence, atol=1e-6)
        slopes = one.models.coef[place, own.columns]
        assert_allclose(slopes, own.mean[family != "cox" :], atol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
def test_wide_noise_gives_small_models(family):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 5000)), respond(family, np.zeros(60), rng)
    assert bl.average(X, y, family=family, tol=0.02).inclusion.sum() < 2


def test_a_missing_value_in_a_row_of_no_risk_set_is_an_error():
    X, y = simulate("cox", 40, 3, 0, tied=False)
    first = np.argmin(y[:, 0])
    X[first, 1], y[first, 1] = np.nan, 0
    with pytest.raises(ValueError, match="x1"):
        bl.average(X, y, family="cox")
