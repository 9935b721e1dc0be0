"""`pool`, against mixtures of the parts' own figures and of brute force."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import bayesleaps as bl
from brute_force import Case, brute_force, random_data
from cluster_oracle import panel
from family_oracle import NAMES, options_of, simulate


def imputed(X, count=3, seed=0):
    """The same cells are drawn anew in each table."""
    rng = np.random.default_rng(seed)
    gaps = rng.random(X.shape) < 0.2
    return [np.where(gaps, rng.permuted(X, axis=0), X) for _ in range(count)]


def again(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("seed", range(6))
def test_the_pool_is_the_mixture_of_brute_force(seed):
    X, y = random_data(np.random.default_rng(seed), 50, 6)
    priors = {"evidence": [bl.BIC(), bl.HyperG()][seed % 2], "model_prior": bl.BetaBinomial(1, 3)}
    tables = imputed(X, seed=seed)
    truths = [brute_force(Case(table, y, **priors)) for table in tables]
    post = again(bl.pool(bl.average(table, y, tol=0, **priors) for table in tables))
    which, prob = truths[0].which, np.array([truth.prob for truth in truths]) / 3
    means = np.array([truth.mean for truth in truths])
    squares = np.array([truth.variance for truth in truths]) + means**2

    def moments(weights):
        mean, square = (
            np.einsum("tm,tmc->c", weights / weights.sum(), v) for v in (means, squares)
        )
        return mean, np.sqrt(square - mean**2)

    np.testing.assert_allclose(post.inclusion, prob.sum(axis=0) @ which, atol=1e-7)
    effects = post.effects(intercept=True)
    np.testing.assert_allclose([effects.mean, effects.sd], moments(prob), rtol=1e-5, atol=1e-9)
    np.testing.assert_allclose(post.covariance().diagonal(), post.coef_sd**2)
    given = post.effects(given_inclusion=True)
    for j in range(6):
        expected = [each[j + 1] for each in moments(prob * which[:, j])]
        np.testing.assert_allclose([given.mean[j], given.sd[j]], expected, rtol=1e-4)
    np.testing.assert_allclose(
        post.pairwise_inclusion(), which.T * prob.sum(axis=0) @ which, atol=1e-7
    )

    log_odds = logsumexp([np.log(truth.prob) for truth in truths], axis=0) - truths[0].log_prior
    order = np.argsort(-prob.sum(axis=0))[:5]
    np.testing.assert_array_equal(post.models.which[:5], which[order])
    np.testing.assert_allclose(post.models.prob[:5], prob.sum(axis=0)[order], rtol=1e-6)
    np.testing.assert_allclose(
        post.models.log_evidence[:5], (log_odds - log_odds[0])[order], atol=1e-6
    )
    for rank, model in enumerate(order[:2]):
        mean, sd = moments(prob * (np.arange(len(which)) == model))
        single = post.model(rank)
        np.testing.assert_allclose([single.coef, post.models.coef[rank]], [mean[1:]] * 2, rtol=1e-5)
        np.testing.assert_allclose([single.coef_sd, post.models.se[rank]], [sd[1:]] * 2, rtol=1e-5)
        assert single.models.log_evidence[0] == pytest.approx(post.models.log_evidence[rank])
    np.testing.assert_array_equal(post.median_model().inclusion, post.inclusion >= 0.5)


def test_distributions_and_draws_are_mixtures():
    X, y = bl.datasets.uscrime()
    parts = [
        bl.average(table, y, method=how)
        for table, how in zip(imputed(X.to_numpy()), ["auto", "sample", "auto"], strict=True)
    ]
    post = bl.pool(parts)
    assert (post.exact, post.search.method, post.search.stop_reason) == (
        False,
        "sample",
        "converged",
    )
    assert "pooled over 3 imputed tables" in " ".join(str(post.summary()).split())
    new = X.to_numpy()
    mixture, each = again(post.predict(new)), [part.predict(new) for part in parts]
    np.testing.assert_allclose(mixture.pdf(y), np.mean([own.pdf(y) for own in each], axis=0), 1e-6)
    upper = mixture.quantile(0.9)
    np.testing.assert_allclose(np.mean([own.cdf(upper) for own in each], axis=0), 0.9, atol=1e-7)
    effects = post.effects()
    signs = np.mean([part.effects().prob_positive for part in parts], axis=0)
    np.testing.assert_allclose(effects.prob_positive, signs, atol=1e-7)
    draws = post.sample(40_000, seed=1)
    np.testing.assert_allclose((draws.coef.mean(axis=0) - post.coef) / post.coef_sd, 0, atol=0.04)
    scales = np.outer(post.coef_sd, post.coef_sd)
    np.testing.assert_allclose(np.cov(draws.coef.T) / scales, post.covariance() / scales, atol=0.1)
    listed = draws.model < len(post.models)
    np.testing.assert_array_equal(draws.coef[listed] != 0, post.models.which[draws.model[listed]])


@pytest.mark.parametrize("name", [*NAMES, "poisson"])
def test_every_family_pools_and_is_stored_without_rows(name):
    X, y = simulate("negative_binomial" if name == "poisson" else name, 200, 5, 2)
    parts = [bl.occam_window(table, y, **options_of(name)) for table in imputed(X)]
    live = bl.pool(parts)
    assert not any(len(part["core"]["glm.x"]) for part in live.__getstate__()["parts"])
    for post in live, again(live), bl.pool(map(again, parts)):
        each = [part.predict(X[:20]) for part in parts]
        mixture = post.predict(X[:20])
        np.testing.assert_allclose(mixture.mean, np.mean([own.mean for own in each], axis=0))
        np.testing.assert_allclose(post.coef, np.mean([part.coef for part in parts], axis=0))
        np.testing.assert_allclose(post.median_model().coef, live.median_model().coef)
        ends = np.array([own.interval() for own in each])
        assert np.all(
            (ends.min(axis=0) - 1e-9 <= mixture.interval())
            & (mixture.interval() <= ends.max(axis=0) + 1e-9)
        )
        assert len(str(post.summary())) > 0
        if name != "late_cox":
            chances = np.mean([np.exp(-own.log_score(y[:20])) for own in each], axis=0)
            np.testing.assert_allclose(mixture.log_score(y[:20]), -np.log(chances))
        if name in ("poisson", "gamma"):
            expected = np.mean([own.outcome.cdf(3) for own in each], axis=0)
            np.testing.assert_allclose(mixture.outcome.cdf(3), expected, rtol=1e-6)


def test_survival_curves_are_mixtures():
    X, y = simulate("late_cox", 150, 4, 3)
    parts = [bl.occam_window(table, y, family="cox") for table in imputed(X)]
    post, times = bl.pool(parts), np.linspace(0, 12, 25)
    curves, each = post.survival(X[:9], times), [part.survival(X[:9], times) for part in parts]
    np.testing.assert_allclose(curves.prob, np.mean([own.prob for own in each], axis=0))
    ends = np.array([own.interval() for own in each])
    assert np.all(
        (ends.min(axis=0) - 1e-9 <= curves.interval())
        & (curves.interval() <= ends.max(axis=0) + 1e-9)
    )
    same = bl.pool([parts[0]] * 2)
    np.testing.assert_allclose(same.survival(X[:9], times).interval(), ends[0], atol=1e-7)
    assert same.log_partial_likelihood(X, y) == pytest.approx(parts[0].log_partial_likelihood(X, y))


def test_a_median_model_that_no_table_lists_is_fitted_and_stored():
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.5
    X = rng.standard_normal((400, 3)) + np.outer(y, [1, 1, 0])
    options = {"family": "binomial", "model_prior": bl.SizePrior([0, 0, 1]), "ratio": np.inf}
    parts = [bl.occam_window(np.roll(X, j, axis=1), y, **options) for j in range(3)]
    post = bl.pool(parts)
    assert post.inclusion == pytest.approx([2 / 3] * 3)
    for each in post, again(post):
        assert each.median_model().models.terms == (("x0", "x1", "x2"),)
    with pytest.raises(ValueError, match="Pool them before storing"):
        bl.pool(map(again, parts)).median_model()
    narrow = [
        bl.occam_window(np.roll(X, j, axis=1), y, family="binomial", ratio=2) for j in range(3)
    ]
    with pytest.warns(UserWarning, match="no table's result has the data of them all"):
        assert bl.pool(narrow).median_model().inclusion.sum() == 2


def test_each_table_predicts_through_its_own_basis():
    data = panel(np.random.default_rng(1))
    tables = [
        data.assign(x0=table[:, 0], x3=table[:, 1])
        for table in imputed(data[["x0", "x3"]].to_numpy())
    ]
    formula = "y ~ bs(x0, df=4, extrapolation='extend') + center(x3) * x4 + x2 + scale(x1)"
    parts = [bl.average(formula, table, absorb=["firm", "year"]) for table in tables]
    post = again(bl.pool(parts))
    expected = np.mean([part.predict(data).mean for part in parts], axis=0)
    np.testing.assert_allclose(post.predict(data).mean, expected)
    alike = ["x2", "scale(x1)"]
    expected = np.mean([part.effects(alike).mean for part in parts], axis=0)
    np.testing.assert_allclose(post.effects(alike).mean, expected)
    assert post.to_frame()["mean"].dropna().index.tolist() == alike
    assert "* Not pooled" in str(post.summary())
    for ask in (
        lambda: post.coef,
        lambda: post.effects("x4"),
        post.sample,
        post.covariance,
        lambda: post.models.coef,
    ):
        with pytest.raises(ValueError, match="cannot be pooled, since their knots"):
            ask()


def test_a_pool_of_one_table_is_that_table():
    X, y = bl.datasets.uscrime()
    part = bl.occam_window(X, y, share=True)
    post = copy.deepcopy(bl.pool([part]))
    pd.testing.assert_frame_equal(post.to_frame(), part.to_frame())
    pd.testing.assert_frame_equal(post.models.to_frame(), part.models.to_frame())
    assert (post.exact, post.window_share) == (True, part.window_share)


def test_mismatched_posteriors_are_named():
    X, y = bl.datasets.uscrime()
    first = bl.occam_window(X, y)
    for other, message in [
        (bl.occam_window(X.drop(columns="Ed"), y), "terms: only one has 'Ed'"),
        (bl.occam_window(X.iloc[:, ::-1], y), "their order differs"),
        (bl.occam_window(X[1:], y[1:]), "number of rows: 47 against 46"),
        (bl.occam_window(X, y, evidence=bl.AIC()), r"evidence: BIC\(\) against AIC"),
        (bl.occam_window(X, y, ratio=5), "ratio"),
        (bl.occam_window(X, y, always="M"), "always"),
        (bl.occam_window(X, y, family="gamma"), "family"),
        (bl.occam_window(X, y, fit_intercept=False), "intercepts"),
        (bl.occam_window(X, y, exclusive=["Po1", "Po2"]), "rules"),
        (bl.occam_window(X, y, weights=X.Pop), "weights"),
        (bl.occam_window(X, y, equal_variance=False), "clusters"),
        (bl.average(X, y), "search"),
        (first.best_model(), "one chosen model"),
        (bl.pool([first]), "pooled already"),
        (X, "item 1 is a DataFrame"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            bl.pool([first, other])
    with pytest.raises(ValueError, match="empty"):
        bl.pool([])
