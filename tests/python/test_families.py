"""The searches in the families beyond logistic, Poisson and plain Cox."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import bayesleaps as bl
from family_oracle import NAMES, Oracle, options_of, respond, simulate
from glm_oracle import model_sets

EVIDENCES = [bl.BIC(), bl.AICc(), bl.GPrior("n"), bl.GaussianPrior(1.5), bl.ZellnerSiow()]
every_family = pytest.mark.parametrize("name", NAMES)


def scores(post):
    return dict(zip(model_sets(post), post.models.log_evidence, strict=True))


def assert_same_scores(found, wanted, tolerance=1e-6):
    assert found.keys() == wanted.keys()
    assert_allclose([found[key] for key in wanted], list(wanted.values()), atol=tolerance)


def window_of(all_scores, ratio=20):
    least = max(all_scores.values()) - np.log(ratio)
    return {model: score for model, score in all_scores.items() if score >= least}


@every_family
@pytest.mark.parametrize("evidence", EVIDENCES, ids=repr)
def test_every_search_equals_brute_force(name, evidence):
    X, y = simulate(name, 90, 3, 1)
    options = options_of(name) | {"evidence": evidence, "model_prior": bl.Bernoulli(0.5)}
    extra = {"strata": np.arange(90) % 2} if name == "late_cox" else {}
    if name != "multinomial":
        extra["offset"] = np.linspace(-0.3, 0.5, 90)
    wanted = Oracle(name, X, y, **extra).all_models(evidence)
    values = {chosen: model.log_evidence for chosen, model in wanted.items()}
    post = bl.occam_window(X, y, **options, **extra)
    assert post.exact
    assert_same_scores(scores(post), window_of(values), 2e-5)
    weights = np.exp(np.array(list(values.values())) - max(values.values()))
    inclusion = [weights @ [j in chosen for chosen in values] / weights.sum() for j in range(3)]
    for method, tolerance in ("enumerate", 1e-5), ("sample", 0.015):
        whole = bl.average(X, y, method=method, **options, **extra)
        assert_allclose(whole.inclusion, inclusion, atol=tolerance)
    if isinstance(evidence, bl.ZellnerSiow):
        return
    best = wanted[model_sets(post)[0]]
    held = np.flatnonzero(post.models.which[0][post.term_of_column])
    single, has_intercept = post.best_model(), name != "late_cox"
    assert_allclose(single.effects(held, intercept=has_intercept).mean, best.mean, atol=1e-6)
    assert_allclose(single.covariance(held, intercept=has_intercept), best.cov, atol=1e-6)
    if best.shape is not None:
        assert_allclose(post.models.shape[0], best.shape, rtol=1e-5)


@every_family
@pytest.mark.parametrize("seed", range(4))
def test_the_bounds_lose_no_model(name, seed):
    n, signal = [(45, 1.0), (150, 0.3), (400, 0.6), (80, 0.0)][seed]
    X, y = simulate(name, n, 11, seed, signal)
    options = options_of(name) | {"evidence": [bl.BIC(), bl.AIC(), bl.HyperG(), bl.BIC()][seed]}
    with warnings.catch_warnings(action="ignore", category=bl.SeparationWarning):
        everything = scores(bl.occam_window(X, y, ratio=np.inf, **options))
        assert len(everything) == 2**11
        for ratio in 3, 200:
            found = scores(bl.occam_window(X, y, ratio=ratio, **options))
            assert_same_scores(found, window_of(everything, ratio))


def statsmodels_fit(name, X, y):
    design = sm.add_constant(X, has_constant="add")
    match name:
        case "probit" | "cloglog":
            link = sm.families.links.Probit() if name == "probit" else sm.families.links.CLogLog()
            return sm.GLM(y, design, sm.families.Binomial(link)).fit(tol=1e-12).llf
        case "negative_binomial":
            model = sm.NegativeBinomial(y, design)
            return model.fit(method="bfgs", gtol=1e-7, maxiter=500, disp=False).llf
        case "gamma":
            mean = sm.GLM(y, design, sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-12).mu
            shape, *_ = stats.gamma.fit(y / mean, floc=0)
            return stats.gamma.logpdf(y, shape, scale=mean / shape).sum()
        case "ordinal" if X.shape[1]:
            return OrderedModel(y, X, distr="logit").fit(method="newton", disp=False).llf
    return sm.MNLogit(y, design).fit(disp=False).llf


PUBLIC = {
    "probit": ("spector", "GRADE", ["GPA", "TUCE", "PSI"]),
    "cloglog": ("spector", "GRADE", ["GPA", "TUCE", "PSI"]),
    "negative_binomial": ("randhie", "mdvis", ["lncoins", "idp", "physlm", "hlthg"]),
    "gamma": ("scotland", "YES", ["COUTAX", "UNEMPF", "MOR", "ACT"]),
    "ordinal": ("anes96", "PID", ["selfLR", "age", "TVnews"]),
    "multinomial": ("anes96", "PID", ["selfLR", "age", "educ"]),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_windows_of_public_data_equal_statsmodels(name):
    source, response, columns = PUBLIC[name]
    data = getattr(sm.datasets, source).load_pandas().data.iloc[:1000]
    post = bl.occam_window(data[columns], data[response], **options_of(name))
    X, y = stats.zscore(data[columns].to_numpy()), data[response].to_numpy()
    price = len(post.coef) / len(columns) * np.log(len(y)) / 2
    sets = [c for k in range(len(columns) + 1) for c in combinations(range(len(columns)), k)]
    with warnings.catch_warnings(action="ignore"):
        values = {c: statsmodels_fit(name, X[:, c], y) - price * len(c) for c in sets}
    wanted = {chosen: value - values[()] for chosen, value in values.items()}
    assert_same_scores(scores(post), window_of(wanted), 1e-5)


@every_family
@pytest.mark.parametrize("evidence", [bl.BIC(), bl.GaussianPrior(1.0)], ids=repr)
def test_weights_are_repeated_rows_and_units_do_not_matter(name, evidence):
    X, y = simulate(name, 70, 5, 2)
    weights = np.random.default_rng(0).integers(0, 4, 70)
    options = options_of(name) | {"evidence": evidence}
    repeated = bl.occam_window(X.repeat(weights, 0), y.repeat(weights, 0), **options)
    weighted = bl.occam_window(1e6 * X + 1e8, y, weights=weights, **options)
    assert_same_scores(scores(weighted), scores(repeated))
    assert_allclose(1e6 * weighted.coef_sd, repeated.coef_sd, rtol=1e-5)


@every_family
def test_threads_and_executors_change_no_bit(name):
    X, y = simulate(name, 120, 12, 3)
    with ThreadPoolExecutor(2) as pool:
        for search, own in (bl.occam_window, {}), (bl.average, {"method": "sample", "tol": 0.02}):
            alone, *others = (
                search(X, y, time_limit=None, **options_of(name), **own, **run)
                for run in ({"threads": 1}, {"threads": 3}, {"executor": pool})
            )
            for other in others:
                assert_array_equal(other.inclusion, alone.inclusion)
                assert_array_equal(other.coef, alone.coef)


@every_family
def test_wide_data_scores_each_column_as_on_its_own(name):
    X, y = simulate(name, 60, 80, 4)
    options = options_of(name) | ({"strata": np.arange(60) % 3} if name == "late_cox" else {})
    wide = scores(bl.occam_window(X, y, max_size=1, ratio=np.inf, **options))
    for j in 0, 33, 79:
        own = scores(bl.occam_window(X[:, [j]], y, ratio=np.inf, **options))
        assert wide[(j,)] == pytest.approx(own[(0,)], abs=1e-7)
    assert bl.average(X, y, tol=0.02, **options).search.stop_reason == "converged"


@pytest.mark.parametrize("name", [name for name in NAMES if name != "gamma"])
def test_a_level_with_one_outcome_scores_its_limit(name):
    X, y = simulate(name, 80, 1, 5)
    level = np.arange(80) < 12
    (y[:, 2] if y.ndim == 2 else y)[level] = 0
    with pytest.warns(bl.SeparationWarning, match="x1"):
        post = bl.occam_window(np.c_[X, level], y, ratio=np.inf, **options_of(name))
    rest, whole = Oracle(name, X[~level], y[~level]), Oracle(name, X, y)
    gain = rest.model(bl.BIC(), [0]).height - whole.null.height
    assert scores(post)[0, 1] == pytest.approx(gain - whole.blocks * np.log(whole.n), abs=1e-6)
    assert abs(post.models.coef).max() < 8
    assert post.models.se.max() < 3


def test_the_first_class_does_not_matter():
    X, y = simulate("multinomial", 100, 5, 6)
    for evidence in bl.GPrior("n"), bl.GaussianPrior(2.0):
        one, other = (
            bl.average(X, own, family="multinomial", evidence=evidence) for own in (y, 2 - y)
        )
        assert_allclose(one.inclusion, other.inclusion, atol=1e-8)
        assert_allclose(one.predict(X).mean, other.predict(X).mean[:, ::-1], atol=1e-8)


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_two_classes_are_logistic(family):
    X, y = simulate("probit", 100, 5, 7)
    found, wanted = (bl.average(X, y, family=each) for each in (family, "binomial"))
    assert_allclose(found.coef, wanted.coef, atol=1e-9)
    assert_allclose(found.predict(X).mean[:, 1], wanted.predict(X).mean, atol=1e-9)
    assert_allclose(found.predict(X).interval()[:, 1], wanted.predict(X).interval(), atol=1e-7)


def test_counts_with_no_extra_variance_score_as_poisson():
    X, _ = simulate("gamma", 200, 6, 8)
    y = np.random.default_rng(0).binomial(8, 1 / (1 + np.exp(2 - X[:, 0] / 4)))
    post = bl.occam_window(X, y, family="negative_binomial")
    wanted = bl.occam_window(X, y, family="poisson", dispersion=1)
    assert post.models.shape.min() > 1e6
    assert_same_scores(
        *(
            {k: v - own.models.log_evidence[0] for k, v in scores(own).items()}
            for own in (post, wanted)
        )
    )


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_a_link_estimates_the_dispersion_of_counts(link):
    rng = np.random.default_rng(9)
    X = rng.standard_normal((120, 3))
    hits = rng.binomial(20, rng.beta(3 * np.exp(X[:, 0] / 2), 4))
    y = np.column_stack([hits, 20 - hits])
    kind = sm.families.links.Probit() if link == "probit" else sm.families.links.CLogLog()
    full = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(kind)).fit(tol=1e-12)
    post = bl.occam_window(X, y, family="binomial", link=link)
    assert post.dispersion == pytest.approx(full.pearson_chi2 / full.df_resid, rel=1e-5)


@pytest.mark.parametrize("weights", [[2, 2, 0.4, 2], [1, 20, 0.5, 0.5], [1, 1, 1, 1]])
def test_firths_fit_keeps_a_light_class_open(weights):
    with pytest.warns(bl.SeparationWarning):
        post = bl.occam_window(
            [[1], [1], [1], [0]], range(4), weights=weights, family="ordinal", always=[0]
        )
    assert abs(post.coef) < 10
    assert (np.diff(post.intercept) < -0.01).all()


def test_an_ordinal_response_may_have_a_class_for_each_row():
    X, y = simulate("gamma", 60, 3, 10, signal=2)
    post = bl.average(X, y, family="ordinal")
    assert post.size_prob[3] > 0
    assert post.inclusion[0] > 0.999


def test_every_ordered_type_keeps_its_order():
    X, y = simulate("ordinal", 80, 2, 10)
    wanted = bl.occam_window(X, y, family="ordinal").coef
    named = pd.Categorical.from_codes(y.astype(int), ["low", "mid", "high"], ordered=True)
    numbered = named.rename_categories([3, 2, 1])
    enum = pl.Series(list(named), dtype=pl.Enum(list(named.categories)))
    for given in named, numbered, pd.CategoricalIndex(named), pa.array(named), enum:
        assert_allclose(bl.occam_window(X, given, family="ordinal").coef, wanted)
    assert bl.occam_window(X, numbered, family="ordinal").classes == (3, 2, 1)
    data = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": named})
    assert_allclose(bl.occam_window("C(y) ~ a + b", data, family="ordinal").coef, wanted)


def test_amounts_with_next_to_no_spread_converge():
    X, _ = simulate("gamma", 20, 4, 10)
    y = 100 * np.random.default_rng(0).gamma(1e6, 1e-6, 20)
    assert bl.occam_window(X, y, family="gamma", weights=np.full(20, 100), ratio=np.inf).exact


def test_the_sampler_doubts_estimates_that_an_outlier_makes_extreme():
    rng = np.random.default_rng(3)
    X, y = rng.standard_normal((60, 4)), rng.gamma(0.15, 1, 60)
    X[:, 3] = np.r_[40, 0.25, 1, 1, 0.5, np.zeros(55)]
    y[:3] = 1e-6
    options = {"family": "gamma", "evidence": bl.BIC(), "model_prior": bl.Uniform()}
    exact, sampled = (bl.average(X, y, method=m, **options) for m in ("enumerate", "sample"))
    assert 0.1 < exact.inclusion[3] < 0.9
    assert_allclose(sampled.inclusion, exact.inclusion, atol=0.02)


X40 = simulate("gamma", 40, 2, 0)[0]
AMOUNTS = respond("gamma", X40[:, 0], np.random.default_rng(0))
TIMES = np.column_stack([np.zeros(40), AMOUNTS, np.ones(40)])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.r_[0, AMOUNTS[1:]], {"family": "gamma"}, "1 values that are zero or negative"),
        (np.full(40, 2.5), {"family": "gamma"}, "constant"),
        (np.exp(X40[:, 0]), {"family": "gamma"}, "'x0'.* fit y to within"),
        (AMOUNTS, {"family": "negative_binomial"}, "fractional"),
        (np.zeros(40), {"family": "negative_binomial"}, "no events"),
        (AMOUNTS, {"family": "gamma", "dispersion": 2}, "dispersion applies only"),
        (["a"] * 40, {"family": "multinomial"}, "one class, 'a'"),
        (np.arange(40), {"family": "multinomial"}, "looks like an identifier"),
        (["a", "b", "B", "c"] * 10, {"family": "multinomial"}, "differ only in case"),
        (["low", "high"] * 20, {"family": "ordinal"}, "nothing says their order"),
        (1e150 * AMOUNTS, {"family": "gamma"}, "Change its unit"),
        (TIMES, {"family": "cox", "strata": ["u", "U"] * 20}, "differ only in case"),
        (np.ones(40), {"family": "ordinal"}, "one class, 1"),
        (["low", "mid", "top", "mid"] * 10, {"family": "ordinal"}, "nothing says their order"),
        (pd.Categorical(list("abcd") * 10), {"family": "ordinal"}, "nothing says their order"),
        (np.arange(40) % 3, {"family": "multinomial", "offset": AMOUNTS}, "takes no offset"),
        (np.arange(40) % 3, {"family": "binomial"}, '"ordinal" or "multinomial"'),
        (AMOUNTS > 1, {"family": "probit"}, 'family="binomial", link="probit"'),
        (AMOUNTS > 1, {"family": "binomial", "link": "log"}, "link.*cloglog"),
        (AMOUNTS, {"family": "gamma", "link": "probit"}, "link"),
        (AMOUNTS, {"family": "gamma", "strata": np.zeros(40)}, "strata applies only"),
        (TIMES[:, [1, 0, 2]], {"family": "cox"}, "40 stop times that are not after their start"),
        (TIMES, {"family": "cox", "strata": [None] + ["a"] * 39}, "missing values: 1 in strata"),
        (TIMES, {"family": "cox", "strata": ["a"] * 39}, "strata has 39"),
    ],
)
def test_bad_responses_name_their_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        bl.occam_window(X40, y, **options)
