"""One case for each kernel. The suite runs this file again under every instruction set."""

import numpy as np
import pytest

import bayesleaps as bl
from brute_force import Case, assert_same_window, brute_force, random_case, random_data
from glm_oracle import FAMILIES, all_fits, simulate
from test_average import assert_enumerated, assert_sampled
from test_glm_search import assert_is_window


@pytest.mark.parametrize("evidence", [bl.BIC(), bl.HyperG(), bl.GaussianPrior(1)], ids=repr)
@pytest.mark.parametrize("p", [1, 2, 7, 11])
def test_leaves_and_steps(evidence, p):
    case = random_case(np.random.default_rng(p), p, evidence=evidence, always=())
    truth = brute_force(case)
    assert_enumerated(case, truth)
    assert_sampled(case, truth)


def test_the_forward_tree():
    case = Case(*random_data(np.random.default_rng(0), 12, 20), max_size=3)
    posterior = bl.occam_window(case.X, case.y, **case.options())
    assert_same_window(posterior, case, brute_force(case), 20)


@pytest.mark.parametrize("seed", range(6))
def test_the_diagonal_bound_loses_no_model(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 28)) + seed % 3 * 0.5 * rng.standard_normal((300, 1))
    y = X[:, :8] @ np.linspace(0.05, 0.3, 8) + rng.standard_normal(300)
    prior = [bl.Uniform(), bl.BetaBinomial(), bl.Bernoulli(rng.uniform(0.1, 0.9, 28))][seed // 2]
    options = {"evidence": bl.BIC(), "model_prior": prior, "time_limit": None}
    everything = bl.average(X, y, method="enumerate", tol=1e-9, **options).models
    inside = everything.prob > everything.prob[0] / 20
    assert not inside[-1]
    np.testing.assert_array_equal(
        bl.occam_window(X, y, **options).models.which, everything.which[inside]
    )


def test_predictive_quantiles_invert_the_distribution():
    X, y = bl.datasets.uscrime()
    predictive = bl.occam_window(X, y).predict(X)
    np.testing.assert_allclose(predictive.cdf(predictive.quantile([0.2])[:, 0]), 0.2, atol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
def test_glm_passes(family):
    X, y = simulate(family, 75, 6, 0)
    groups = {"pair": [2, 3], "other": [4, 5]}
    post = bl.occam_window(X, y, family=family, groups=groups)
    assert_is_window(post, all_fits(family, X, y, [[0], [1], [2, 3], [4, 5]]))


@pytest.mark.parametrize("prior", [bl.Uniform(), bl.BetaBinomial()], ids=repr)
def test_wide_nodes_lose_no_model(prior):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 56)) + 0.5 * rng.standard_normal((400, 1))
    y = X[:, :3] @ [0.1, 0.15, 0.3] + rng.standard_normal(400)
    options = {"evidence": bl.BIC(), "model_prior": prior, "max_size": 5, "time_limit": None}
    everything = bl.average(X, y, method="enumerate", tol=0, **options).models
    inside = everything.prob > everything.prob[0] / 100
    assert not inside[-1]
    window = bl.occam_window(X, y, ratio=100, **options)
    np.testing.assert_array_equal(window.models.which, everything.which[inside])
