"""Predictions, outcomes and pickles in the families beyond logistic, Poisson and plain Cox."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import bayesleaps as bl
from family_oracle import NAMES, class_chances, options_of, simulate

OF_CLASSES = ["ordinal", "multinomial"]


def fitted(name, n=120, p=5, **options):
    X, y = simulate(name, n, p, 11)
    return X, y, bl.occam_window(X, y, **options_of(name), **options)


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_a_link_predicts_by_its_own_inverse(link):
    X, y, post = fitted(link)
    law = stats.norm if link == "probit" else stats.gumbel_l
    X = X * np.geomspace(0.1, 12, len(X))[:, None]
    etas, predicted = post.models.intercept + X @ post.models.coef.T, post.predict(X)
    assert (post.family, post.link) == ("binomial", link)
    assert f"{link} link" in str(post.summary())
    assert_allclose(predicted.mean, law.cdf(etas) @ post.models.prob, rtol=1e-9, atol=1e-100)
    logs = np.where(y[:, None] == 1, law.logcdf(etas), law.logsf(etas))
    assert_allclose(
        predicted.log_score(y), -special.logsumexp(logs, 1, post.models.prob), 1e-7, 1e-12
    )
    near = post.predict(X[:40])
    assert_allclose(near.interval(), law.cdf(near.linear.interval()))
    assert_allclose(near.cdf(near.quantile(0.3)), 0.3)
    assert_allclose(near.pdf(0.4), near.linear.pdf(law.ppf(0.4)) / law.pdf(law.ppf(0.4)))


@pytest.mark.parametrize(
    ("name", "label"),
    [("cloglog", "hazard"), ("negative_binomial", "rate"), ("gamma", "mean"), ("ordinal", "odds")],
)
def test_ratios_are_named_for_the_family(name, label):
    post = fitted(name)[2]
    assert_allclose(post.ratios()[f"{label}_ratio"], np.exp(post.coef))


def test_what_a_family_lacks_is_an_error():
    X, _, post = fitted("probit")
    with pytest.raises(ValueError, match="probit coefficient"):
        post.ratios()
    with pytest.raises(AttributeError, match="counts and amounts"):
        _ = post.predict(X).outcome
    assert post.classes is None
    assert post.models.shape is None
    with pytest.raises(ValueError, match="takes no offset"):
        fitted("multinomial")[2].predict(X, offset=1)


def test_huge_counts_have_the_quantiles_of_a_gamma():
    X, _, post = fitted("negative_binomial", always=range(5))
    outcome, shape = post.predict(X[:3], offset=40).outcome, post.models.shape
    assert_allclose(outcome.quantile(0.975), stats.gamma.ppf(0.975, shape) * outcome.mean / shape)


def test_a_density_shows_the_spike_of_a_model_with_no_column():
    X, y = simulate("late_cox", 100, 2, 16, signal=0)
    post = bl.average(X, y, family="cox")
    labels = [text.get_text() for text in bl.plot.density(post.predict(X)).get_legend().get_texts()]
    assert labels[-1] == f"Probability {post.size_prob[0]:.2g}"
    plt.close("all")


def laws_of(post, X):
    means = np.exp(post.models.intercept + X @ post.models.coef.T)
    shape = post.models.shape
    if post.family == "gamma":
        return stats.gamma(shape, scale=means / shape)
    if shape is None and post.dispersion == 1:
        return stats.poisson(means)
    shape = means / (post.dispersion - 1) if shape is None else shape
    return stats.nbinom(shape, shape / (shape + means))


@pytest.mark.parametrize("scale", [1, 3000])
@pytest.mark.parametrize(
    "options",
    [
        {"family": "gamma"},
        {"family": "negative_binomial"},
        {"family": "poisson"},
        {"family": "poisson", "dispersion": 1},
    ],
    ids=str,
)
def test_outcomes_are_the_mixture_of_the_models(options, scale):
    X, y = simulate("gamma" if options["family"] == "gamma" else "negative_binomial", 80, 4, 12)
    y = y * scale
    post = bl.occam_window(X, y, **options)
    outcome, laws, weights = post.predict(X).outcome, laws_of(post, X), post.models.prob
    is_amount = post.family == "gamma"
    assert_allclose(outcome.cdf(y), laws.cdf(y[:, None]) @ weights, rtol=1e-7, atol=1e-200)
    assert_allclose(outcome.sf(3 * y), laws.sf(3 * y[:, None]) @ weights, rtol=1e-7, atol=1e-200)
    logs = (laws.logpdf if is_amount else laws.logpmf)(y[:, None])
    assert_allclose(outcome.log_score(y), -special.logsumexp(logs, 1, weights), rtol=1e-7)
    assert_allclose(outcome.mean, laws.mean() @ weights)
    assert_allclose(
        outcome.sd**2, (laws.var() + (laws.mean() - outcome.mean[:, None]) ** 2) @ weights
    )
    levels = np.array([1e-6, 0.05, 0.5, 0.95, 1 - 1e-6])
    quantiles = outcome.quantile(levels)
    if is_amount:
        assert_allclose(outcome.cdf(quantiles) / levels, 1, rtol=1e-8)
    else:
        assert_array_equal(quantiles, quantiles.round())
        assert (outcome.cdf(quantiles) >= levels).all()
        assert (outcome.cdf(quantiles - 1) < levels).all()
    assert_array_equal(outcome.quantile([0, 1])[0], [0, np.inf])
    draws = outcome.sample(200, seed=1)
    assert_allclose(
        (draws <= quantiles[:, [2]]).mean(), outcome.cdf(quantiles[:, 2]).mean(), atol=0.015
    )
    assert_allclose(pickle.loads(pickle.dumps(outcome)).interval(), outcome.interval())


def test_quantiles_of_very_many_models_are_nearly_exact():
    X, y = simulate("gamma", 60, 10, 13, signal=0.3)
    post = bl.occam_window(X, y, family="gamma", evidence=bl.AIC(), ratio=np.inf)
    outcome = post.predict(X).outcome
    assert_allclose(
        outcome.cdf(outcome.quantile([0.05, 0.5, 0.95])) - [0.05, 0.5, 0.95], 0, atol=5e-5
    )


@pytest.mark.parametrize("name", OF_CLASSES)
def test_classes_have_the_average_of_the_models_chances(name):
    X, y, post = fitted(name)
    models, predicted = post.models, post.predict(X)
    chances = [
        class_chances(name, intercepts + X @ coef.reshape(X.shape[1], -1))
        for intercepts, coef in zip(models.intercept, models.coef, strict=True)
    ]
    wanted = np.tensordot(models.prob, chances, 1)
    assert post.classes == predicted.classes == (0, 1, 2)
    assert_allclose(predicted.mean, wanted)
    assert_allclose(predicted.log_score(y), -np.log(wanted[np.arange(len(y)), y.astype(int)]))
    assert_allclose(predicted.to_frame()["mean"], wanted)
    assert_allclose(post.intercept, models.prob @ models.intercept)
    with pytest.raises(ValueError, match="did not see: '3'"):
        predicted.log_score(y + 1)


@pytest.mark.parametrize("name", OF_CLASSES)
def test_intervals_of_classes_agree_with_joint_draws(name):
    X, _, post = fitted(name, n=1500)
    draws = post.sample(20_000)
    slopes = draws.coef.reshape(20_000, X.shape[1], -1)
    chances = class_chances(name, draws.intercept + np.einsum("j,djc->dc", X[3], slopes))
    predicted = post.predict(X[:4])
    assert_allclose(predicted.interval(0.9)[3], np.quantile(chances, [0.05, 0.95], 0).T, atol=2e-3)
    assert_allclose(predicted.sd[3], chances.std(0), rtol=0.04)


def test_classes_keep_their_names_and_order():
    X, y, plain = fitted("ordinal")
    names = ["low", "unused", "middle", "high"]
    data = pd.DataFrame(X, columns=list("abcde"))
    data["grade"] = pd.Categorical.from_codes(np.where(y > 0, y + 1, 0).astype(int), names, True)
    text = data.astype({"grade": str})
    for post in (
        bl.occam_window("grade ~ .", data, family="ordinal"),
        bl.occam_window(f"C(grade, levels={names}) ~ .", text, family="ordinal"),
    ):
        assert post.classes == ("low", "middle", "high")
        assert_allclose(post.coef, plain.coef)
        assert list(post.to_frame().index[:3]) == ["Intercept (> low)", "Intercept (> middle)", "a"]
        assert_allclose(post.predict(data).log_score(text.grade), plain.predict(X).log_score(y))
    post = bl.occam_window("grade ~ .", text, family="multinomial")
    assert post.effects("b").names == ("b (low)", "b (middle)") == post.columns[2:4]
    assert_array_equal(post.term_of_column, np.arange(10) // 2)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("search", [bl.occam_window, bl.average])
def test_a_pickle_does_all_that_the_posterior_did_without_its_rows(name, search):
    X, y = simulate(name, 150, 6, 14)
    post = search(X, y, always=[2], **options_of(name))
    stored = pickle.dumps(post)
    again = pickle.loads(stored)
    assert not len(again._stored["glm.x"])
    assert str(again.summary()) == str(post.summary())
    for ours, theirs in (
        (again, post),
        (again.median_model(), post.median_model()),
        (again.model(1), post.model(1)),
    ):
        assert_allclose(
            ours.covariance(intercept=True), theirs.covariance(intercept=True), atol=1e-8
        )
        one, other = (
            getattr(p, "outcome", p) for p in (ours.predict(X[:9]), theirs.predict(X[:9]))
        )
        assert_allclose(one.interval(), other.interval(), rtol=1e-5)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "late_cox"])
def test_plots_take_every_family(name):
    X, y, post = fitted(name)
    predicted = post.predict(X)
    assert len(bl.plot.forest(post).get_yticks()) == len(post.columns)
    curves = 3 if name in OF_CLASSES else 1
    assert len(bl.plot.calibration(predicted, y).lines) == 1 + curves
    assert len(bl.plot.density(predicted).lines) == max(2, curves)
    assert len(bl.plot.bands(predicted, X[:, 0], y).collections) == max(2, curves)
    plt.close("all")


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_bands_beside_outcomes_are_those_of_outcomes(family):
    X, y = simulate("negative_binomial", 150, 4, 15)
    predicted = bl.average(X, y, family=family).predict(X)
    for given, wanted in (y, predicted.outcome), (None, predicted):
        (band,) = bl.plot.bands(predicted, y=given, levels=0.95).collections
        assert band.get_paths()[0].vertices[:, 1].max() == wanted.interval().max()
    plt.close("all")


@pytest.mark.parametrize("seed", range(12))
def test_quantiles_of_one_model_against_scipy(seed):
    rng = np.random.default_rng(seed)
    shape, levels = 10 ** rng.uniform(-1, 3), np.array([1e-12, 0.025, 0.5, 0.9, 1 - 1e-5, 1 - 1e-9])
    amounts = rng.gamma(shape, 5 / shape, 300)
    offsets = np.linspace(-6, 9, 40)
    for family, y in ("gamma", amounts), ("negative_binomial", rng.poisson(amounts)):
        post = bl.average(np.empty((300, 0)), y, family=family)
        outcome, (own,) = post.predict(np.empty((40, 0)), offset=offsets).outcome, post.models.shape
        mean = outcome.mean[:, None]
        if family == "gamma":
            wanted = stats.gamma.ppf(levels, own) * mean / own
        else:
            wanted = stats.nbinom.ppf(levels, own, own / (own + mean))
        assert_allclose(outcome.quantile(levels), wanted, rtol=1e-8)
