import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit

import bayesleaps as bl
from glm_oracle import FAMILIES, fit, model_sets, simulate

families = pytest.mark.parametrize("family", FAMILIES)
X, Y = simulate("binomial", 90, 4, 0)
COUNTS = simulate("poisson", 90, 4, 0)[1]
TIMES = simulate("cox", 90, 4, 0)[1]
RESPONSES = {"binomial": Y, "poisson": COUNTS, "cox": TIMES}
DATA = pd.DataFrame(X, columns=list("abcd"))


def mixture(post, family, rows, centre):
    """Rows by models: the mean and SD of the linear predictor, from statsmodels."""
    means, sds = [], []
    for terms in map(list, model_sets(post)):
        own = fit(family, X[:, terms], RESPONSES[family])
        x = rows[:, terms] - X[:, terms].mean(axis=0) * (family == "cox" and centre)
        x = x if family == "cox" else np.column_stack([np.full(len(x), centre), x])
        means.append(x @ own.coef)
        sds.append(np.sqrt(np.sum(x @ own.cov * x, axis=1)))
    return np.transpose(means), np.transpose(sds)


@families
def test_predictions(family):
    post = bl.occam_window(X, RESPONSES[family], family=family)
    weights, new = post.models.prob, post.predict(X[:6])
    eta, sd = mixture(post, family, X[:6], True)
    mean = expit(eta) if family == "binomial" else np.exp(eta)
    slope = mean * (1 - mean) if family == "binomial" else mean
    assert_allclose(new.mean, mean @ weights, rtol=1e-7)
    assert_allclose(new.sd**2, (mean**2 + (slope * sd) ** 2) @ weights - new.mean**2, rtol=1e-6)
    assert_allclose(new.linear.mean, eta @ weights, atol=1e-7)
    assert_allclose(new.linear.sd**2, (eta**2 + sd**2) @ weights - (eta @ weights) ** 2, rtol=1e-6)
    upper = new.interval(0.9)[:, 1]
    link = np.log(upper / (1 - upper) if family == "binomial" else upper)
    assert_allclose(stats.norm.cdf(link[:, None], eta, sd) @ weights, 0.95, atol=1e-6)
    assert_allclose(new.cdf(upper), 0.95, atol=1e-6)
    assert_allclose(new.pdf(upper), (new.sf(upper - 1e-4) - new.sf(upper + 1e-4)) / 2e-4, rtol=1e-3)
    assert_allclose((new.sample(20_000) < upper[:, None]).mean(axis=1), 0.95, atol=0.01)
    if family != "cox":
        law = stats.bernoulli if family == "binomial" else stats.poisson
        y = RESPONSES[family][:6]
        assert_allclose(new.log_score(y), -np.log(law.pmf(y[:, None], mean) @ weights), rtol=1e-6)


@families
def test_ratios_and_draws(family):
    post = bl.occam_window(X, RESPONSES[family], family=family, ratio=100)
    coef, se = mixture(post, family, np.eye(4), False)
    table = post.ratios(given_inclusion=True)
    weights = post.models.prob * (se > 0) / post.inclusion[:, None]
    assert (
        table.columns[1] == {"binomial": "odds", "poisson": "rate"}.get(family, "hazard") + "_ratio"
    )
    assert_allclose(table.iloc[:, 1], np.exp((weights * coef).sum(axis=1)), rtol=1e-6)
    below = stats.norm.cdf(np.log(table[["lower"]]), coef, se + (se == 0))
    assert_allclose((weights * below).sum(axis=1), 0.025, atol=1e-6)
    assert_allclose(post.ratios().iloc[:, 1], np.exp(post.coef))
    draws = post.sample(40_000)
    covariance = np.cov(np.column_stack([draws.intercept, draws.coef]).T)
    assert_allclose(covariance, post.covariance(intercept=True), atol=3e-3)


def test_survival_curves_average_each_models_breslow_estimate():
    post = bl.occam_window(X, TIMES, family="cox", ties="breslow")
    curves = post.survival(X[:3])
    time, event = TIMES.T
    assert_array_equal(curves.times, np.unique(time[event == 1]))
    expected = 0
    for weight, terms in zip(post.models.prob, map(list, model_sets(post)), strict=True):
        risk = np.exp(X[:, terms] @ fit("cox", X[:, terms], TIMES, ties="breslow").coef)
        steps = [event[time == t].sum() / risk[time >= t].sum() for t in curves.times]
        expected += weight * np.exp(-np.outer(risk[:3], np.cumsum(steps)))
    assert_allclose(curves.prob, expected, atol=1e-8)
    between = post.survival(X[:3], [0, 1.5, np.inf]).prob
    assert_allclose(between, np.column_stack([np.ones(3), expected[:, [0, -1]]]), atol=1e-8)


@families
def test_single_models_summaries_and_pickles(family):
    y = RESPONSES[family]
    post = bl.occam_window(DATA, y, family=family, always="b", share=True)
    median = post.median_model()
    held = post.inclusion >= 0.5
    assert_allclose(median.coef[held], fit(family, X[:, held], y).coef[-held.sum() :], atol=1e-7)
    assert_allclose(post.model(1).models.log_evidence, post.models.log_evidence[1])
    assert 0.5 < post.window_share <= 1
    assert family in str(post.summary())
    assert ("Intercept" in post.to_frame().index) == (family != "cox")
    copy = pickle.loads(pickle.dumps(post))
    assert_array_equal(copy.predict(DATA).interval(), post.predict(DATA).interval())
    again = bl.occam_window(bl.reduce(DATA, y, family=family, always="b"))
    assert_array_equal(again.models.prob, post.models.prob)


def test_deviance_explained_and_no_intercept():
    post = bl.occam_window(X, COUNTS, family="poisson", always=range(4))
    result = sm.GLM(COUNTS, sm.add_constant(X), sm.families.Poisson()).fit()
    assert_allclose(post.models.r2, 1 - result.deviance / result.null_deviance)
    post = bl.occam_window(X, Y, family="binomial", fit_intercept=False, ratio=np.inf)
    assert_allclose(post.model(range(4)).coef, sm.Logit(Y, X).fit(disp=0).params, atol=1e-7)
    assert_allclose(post.model([]).predict(X[:2]).interval(), 0.5)


def test_a_stored_cox_posterior_still_opens():
    stored = pickle.loads((Path(__file__).parent / "stored" / "cox_1.pickle").read_bytes())
    assert_allclose(stored["posterior"].coef, stored["coef"])
    assert_allclose(stored["posterior"].predict(stored["rows"]).interval(), stored["interval"])


@pytest.mark.parametrize(
    ("y", "event"),
    [
        (Y == 1, None),
        (Y[:, None].astype(int).tolist(), None),
        (pd.Series(Y == 1, dtype="boolean"), None),
        (Y + 1, "2"),
        (2 * Y - 1, "1"),
        (np.where(Y, "yes", "no"), "yes"),
        (np.where(Y, "yes ", " no").tolist(), "yes"),
        (pd.Categorical(np.where(Y, "ill", "well"), ["well", "unused", "ill"]), "ill"),
    ],
)
def test_two_valued_responses(y, event):
    expected = bl.occam_window(X, Y, family="binomial").coef
    column = y if isinstance(y, pd.Series | pd.Categorical) else np.ravel(y)
    for given in (X, y), ("y ~ .", DATA.assign(y=column)):
        post = bl.occam_window(*given, family="binomial")
        assert_allclose(post.coef, expected)
        assert event is None or f"y = {event}" in str(post.summary())


def test_two_column_responses_and_missing_values():
    expected = bl.occam_window(X[1:], TIMES[1:], family="cox").coef
    data = DATA.assign(time=TIMES[:, 0], status=2 * TIMES[:, 1], dead=TIMES[:, 1] == 1)
    data.loc[0, "time"] = np.nan
    for given in [
        (DATA, data[["time", "dead"]]),
        (X, (data.time, data.dead)),
        ("Surv(time, status == 2) ~ . - dead", data),
        ("Surv(time, dead) ~ 0 + a + b + c + d", data),
    ]:
        assert_allclose(bl.occam_window(*given, family="cox", missing="drop").coef, expected)
        with pytest.raises(ValueError, match="missing values"):
            bl.occam_window(*given, family="cox")
    counts = bl.occam_window("cbind(k, 1 - k) ~ .", DATA.assign(k=Y), family="binomial")
    assert_allclose(counts.coef, bl.occam_window(X, Y, family="binomial").coef)


def test_offsets_follow_into_predictions():
    years = np.linspace(1, 3, 90)
    post = bl.occam_window(DATA, COUNTS, family="poisson", offset=np.log(years))
    with pytest.raises(ValueError, match="offset"):
        post.predict(DATA)
    expected = post.predict(DATA, offset=0).mean * years
    assert_allclose(post.predict(DATA, offset=np.log(years)).mean, expected)
    data = DATA.assign(y=COUNTS, t=years)
    inline = bl.occam_window("y ~ a + b + c + d + offset(log(t))", data, family="poisson")
    assert_allclose(pickle.loads(pickle.dumps(inline)).predict(data).mean, expected)
    data["t"] = np.log(years)
    named = bl.occam_window("y ~ .", data, family="poisson", offset="t")
    assert_allclose(named.predict(data).mean, expected)


@pytest.mark.parametrize(
    ("family", "y", "options", "message"),
    [
        ("binomial", 0 * Y, {}, "no events"),
        ("binomial", 0 * Y + 1, {}, "only events"),
        ("binomial", ["yes"] * 90, {}, "always 'yes'"),
        ("binomial", COUNTS, {}, "distinct values"),
        ("binomial", np.column_stack([Y, -Y]), {}, "negative"),
        ("binomial", [None, *np.where(Y, "a", "b")[1:]], {}, "missing"),
        ("binomial", Y, {"evidence": bl.GaussianPrior(1, noise=1)}, "noise applies only"),
        ("binomial", Y, {"weights": np.full(90, 1 / 90)}, "frequencies"),
        ("binomial", Y, {"ties": "breslow"}, "only to"),
        ("poisson", 0 * Y, {}, "no events"),
        ("poisson", COUNTS - 1, {}, "negative"),
        ("poisson", COUNTS / 7, {}, "fractional"),
        ("poisson", COUNTS, {"offset": np.full(90, -np.inf)}, "infinite values: 90 in offset"),
        ("poisson", COUNTS, {"offset": np.linspace(0, 1e5, 90)}, "pass its log"),
        ("cox", TIMES * [1, 0], {}, "no events"),
        ("cox", TIMES[:, ::-1], {}, "time first"),
        ("cox", TIMES * [-1, 1], {}, "negative times"),
        ("cox", TIMES[:, 0], {}, "two columns"),
        ("gaussian", COUNTS, {"offset": Y}, "Subtract"),
    ],
)
@pytest.mark.parametrize("search", [bl.occam_window, bl.average])
def test_errors_name_the_cause(search, family, y, options, message):
    with pytest.raises(ValueError, match=message):
        search(X, y, family=family, **options)
