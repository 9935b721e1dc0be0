"""Modes that single flips do not lead to, copies, and results that agree with the estimates."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesleaps as bl
from hard_posteriors import problem

pytestmark = pytest.mark.filterwarnings("ignore::bayesleaps.SeparationWarning")


def sample(X, y, **options):
    post = bl.average(X, y, method="sample", time_limit=None, **options)
    assert post.search.stop_reason == "converged"
    return post


def assert_within_errors(post, truth):
    assert np.all(np.abs(post.inclusion - truth) < 5 * post.inclusion_error + 2e-3)


# Each structure once in each setting. The last has a large mode that only the tree finds.
@pytest.mark.parametrize("seed", [*range(42), 690])
def test_hard_posteriors(seed):
    hard = problem(seed)
    assert_within_errors(sample(hard.X, hard.y, **hard.options), hard.truth())


def hidden(rng, n, p, parts):
    X, remainder = rng.normal(size=(n, p)), rng.normal(size=n)
    members = rng.choice(p, parts + 1, replace=False)
    X[:, members[0]] = X[:, members[1:]].sum(axis=1) + 0.1 * remainder
    return X, remainder, members


@pytest.mark.parametrize(
    ("n", "p", "parts"), [(400, 1000, 3), (400, 3000, 1), (400, 5000, 5), (1200, 1100, 4)]
)
def test_a_hidden_set_among_noise(n, p, parts):
    rng = np.random.default_rng(p)
    X, signal, members = hidden(rng, n, p, parts)
    y = (
        1.5 * signal
        + 3 * X[:, np.setdiff1d(range(9), members)[:2]].sum(axis=1)
        + rng.normal(size=n)
    )
    assert_allclose(sample(X, y).inclusion[members], 1, atol=0.01)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_a_hidden_set_in_each_family(family):
    rng = np.random.default_rng(0)
    X, signal, members = hidden(rng, 400, 25, 4)
    y = {
        "binomial": rng.logistic(size=400) < 1.5 * signal,
        "poisson": rng.poisson(np.exp(0.7 * signal)),
        "cox": np.c_[rng.exponential(np.exp(-0.7 * signal)), np.ones(400)],
    }[family]
    assert_allclose(sample(X, y, family=family).inclusion[members], 1, atol=0.01)


@pytest.mark.parametrize("digits", [16, 4])
def test_either_half_of_thirty_shares(digits):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(600, 3000))
    X[:, :30] = rng.dirichlet(np.ones(30), 600).round(digits)
    y = 30 * X[:, :15].sum(axis=1) + rng.normal(size=600)
    assert sample(X, y).inclusion[0] > 0.9
    flipped = sample(np.roll(X, 15, axis=1)[:, ::-1], y)
    assert flipped.inclusion[::-1][15] > 0.9


@pytest.mark.parametrize("count", [3, 60, 400])
def test_copies_share_their_probability_and_their_coefficient(count):
    rng = np.random.default_rng(0)
    gene = rng.binomial(2, 0.3, 300)
    units = rng.choice([1, -1, 3], count)
    X = np.column_stack([np.outer(gene, units) + 2, rng.binomial(2, 0.3, (300, 100))])
    y = 0.8 * gene + rng.normal(size=300)
    post = sample(X, y)
    assert np.ptp(post.inclusion[:count]) == 0
    assert_allclose(post.inclusion[:count].sum(), 1, atol=1e-3)
    assert_allclose(count * units * post.coef[:count], np.polyfit(gene, y, 1)[0], rtol=0.2)
    assert post.models.which[:, :count].sum(axis=1).max() == 1


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_copies_with_unequal_priors(family):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(120, 9))
    X[:, [3, 7]] = X[:, [0, 0]]
    X[:, 5] = -X[:, 1]
    y = 0.3 * X[:, 0] + 0.3 * X[:, 1] + rng.normal(size=120)
    y = y if family == "gaussian" else y > 0
    options = {"family": family, "model_prior": bl.Bernoulli(rng.uniform(0.02, 0.6, 9))}
    post, truth = sample(X, y, **options), bl.average(X, y, method="enumerate", **options)
    assert_within_errors(post, truth.inclusion)
    assert_allclose(post.models.prob[:5], truth.models.prob[:5], rtol=0.1)


@pytest.mark.parametrize("mass", [[1, 1, 0, 0, 3, 3], [0, 1, 1e-12, 1e-12, 1e-12, 1, 0, 3]])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_sizes_beyond_a_gap_in_the_prior(family, mass):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(60, 11))
    y = rng.poisson(np.exp(X[:, :3] @ [0.4, 0.2, 0.1]))
    options = {"family": family, "evidence": bl.AIC(), "model_prior": bl.SizePrior(mass)}
    truth = bl.average(X, y, method="enumerate", **options)
    assert 0.01 < truth.size_prob[:2].sum() < 0.99
    assert_within_errors(sample(X, y, **options), truth.inclusion)


def test_certain_terms_beside_doubtful_ones():
    """The certain ones are frozen, and a factor takes the general path through the swaps."""
    rng = np.random.default_rng(4)
    X = rng.normal(size=(150, 22)) + 0.7 * rng.normal(size=(150, 1))
    y = X[:, :14] @ np.r_[np.ones(8), np.full(6, 0.15)] + rng.normal(size=150)
    for options in {}, {"groups": {"a": [0, 1], "b": [9, 20]}}, {"evidence": bl.GaussianPrior(1)}:
        truth = bl.average(X, y, method="enumerate", **options)
        assert_within_errors(sample(X, y, **options), truth.inclusion)


def test_only_a_term_that_cannot_change_has_no_error():
    rng = np.random.default_rng(5)
    X = rng.normal(size=(200, 3000))
    X[:, 2] = 1
    prob = np.r_[1, 0, np.full(2998, 1e-7)]
    post = sample(X, 5 * X[:, 3] + rng.normal(size=200), model_prior=bl.Bernoulli(prob))
    assert list(post.inclusion_error[:3]) == [0, 0, 0]
    assert post.inclusion_error[3:].min() > 1e-4


@pytest.mark.parametrize("p", [40, 1500])
def test_coefficients_agree_with_inclusion(p):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(150, p)) + 2 * np.repeat(rng.normal(size=(150, p // 10)), 10, axis=1)
    post = sample(X, 0.3 * X[:, [0, 15, 30]].sum(axis=1) + rng.normal(size=150))
    seen = np.flatnonzero(post.inclusion > 1e-3)
    assert post.inclusion[seen].min() < 0.02
    assert np.all(post.coef_sd[seen] > 0)
    of_models = np.diag(post.pairwise_inclusion(seen))
    assert_allclose(of_models, post.inclusion[seen], rtol=1e-9)


def test_more_rare_terms_than_the_result_can_factor():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(1900, 2100))
    y = X[:, :5].sum(axis=1) + rng.normal(size=1900)
    post = sample(X, y, evidence=bl.GPrior(50), model_prior=bl.Bernoulli(0.006), tol=0.02)
    post = pickle.loads(pickle.dumps(post))
    has_slope = post.coef_sd > 0
    assert 900 < has_slope.sum() < 1400
    assert post.inclusion[~has_slope].max() < 0.01
    assert np.isfinite(post.models.log_evidence).all()
    assert_allclose(post.coef[:5], 50 / 51, atol=0.08)
    assert_allclose(post.predict(X[:9]).mean, post.intercept + X[:9] @ post.coef)
