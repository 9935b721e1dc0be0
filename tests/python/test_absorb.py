"""`absorb`, against the same factors as indicator columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.sparse.linalg import lsmr

import bayesleaps as bl
from brute_force import EVIDENCES
from cluster_oracle import indicators, jackknife, least_squares, panel

FACTORS = [["firm"], ["firm", "year"], ["year", "firm", "shift"], ["firm", "sector", "year"]]


def richer_panel(seed, **size):
    rng = np.random.default_rng(seed)
    data = panel(rng, **size)
    return data.assign(
        sector=data.firm % 4,
        shift=rng.integers(0, 3, len(data)),
        kind=rng.choice(list("abc"), len(data)),
        w=rng.exponential(size=len(data)) * (rng.random(len(data)) > 0.04),
    )


@pytest.mark.parametrize("seed", range(24))
def test_independent_rows_give_the_posterior_of_always(seed):
    data, factors = richer_panel(seed), FACTORS[seed % 4]
    terms = "y ~ x0 * x1 + x2 + x3 + x4 + kind"
    options = {"evidence": EVIDENCES[seed // 2], "weights": "w" if seed % 3 == 0 else None}
    always = ["x3"] * (seed % 5 == 0)
    declared = [f"C({name})" for name in factors]
    seen = data[data.w > 0][:20]
    for search, how in (bl.occam_window, {"ratio": 1000}), (bl.average, {"tol": 0}):
        how |= options
        post = search(terms, data, absorb=factors, cluster=False, always=always, **how)
        dense = search(" + ".join([terms, *declared]), data, always=always + declared, **how)
        post = pickle.loads(pickle.dumps(post))
        assert post.models.terms == dense.models.terms
        for field in "log_evidence", "r2", "bic":
            found, expected = (getattr(each.models, field) for each in (post, dense))
            np.testing.assert_allclose(found, expected, atol=1e-8)
        pd.testing.assert_frame_equal(
            post.effects().to_frame(), dense.effects(post.columns).to_frame(), rtol=1e-6
        )
        for one, other in (post, dense), (post.median_model(), dense.median_model()):
            for mean in False, True:
                found, expected = (each.predict(seen, mean_response=mean) for each in (one, other))
                pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), rtol=1e-6)


@pytest.mark.parametrize("cluster", ["firm", "year", "group", "shuffled", "row"])
@pytest.mark.parametrize("factors", FACTORS)
def test_clustered_errors_match_a_direct_jackknife(factors, cluster):
    data = richer_panel(len(factors), firms=24, years=9).assign(w=lambda d: d.w + 0.1)
    data = data.assign(group=data.firm // 2, shuffled=data.index % 17, row=data.index)
    design = np.hstack([data[["x0", "x1", "x2"]], indicators(*(data[name] for name in factors))])
    fit = least_squares(design, data.y.to_numpy(), data.w.to_numpy())
    b, V = jackknife(lambda rows: fit(rows)[:3], data[cluster].to_numpy())
    how = {"cluster": False, "equal_variance": False} if cluster == "row" else {"cluster": cluster}
    post = bl.occam_window(
        "y ~ x0 + x1 + x2", data, absorb=factors, always=range(3), weights="w", **how
    )
    np.testing.assert_allclose(post.coef, b, rtol=1e-9)
    np.testing.assert_allclose(post.covariance(), V, rtol=1e-7)


def test_grunfelds_panel_has_the_slopes_of_statsmodels():
    data = sm.datasets.grunfeld.load_pandas().data
    fit = sm.OLS.from_formula("invest ~ value + capital + C(firm) + C(year)", data).fit()
    options = {"absorb": ["firm", "year"], "always": ["value", "capital"]}
    post = bl.occam_window("invest ~ .", data, cluster=False, **options)
    np.testing.assert_allclose(post.coef, fit.params[-2:], rtol=1e-10)
    np.testing.assert_allclose(post.coef_sd, fit.bse[-2:], rtol=1e-10)
    np.testing.assert_allclose(post.predict(data).mean, fit.fittedvalues, atol=1e-8)
    by_firm = bl.occam_window("invest ~ .", data, **options)
    assert np.all(by_firm.coef_sd > 2 * post.coef_sd)
    assert "11, by 'firm'" in str(by_firm.summary())


def test_absorbed_and_dependent_columns_are_reported():
    data = richer_panel(0)
    born = 1950 + data.firm * 0.37
    data = data.assign(age=data.year - born + 1e6, size=np.log1p(data.firm), sum=data.x0 + born)
    formula = "y ~ x0 + x2 + age + size + sum + I(year / 3)"
    for cluster in None, False:
        post = bl.average(formula, data, absorb=["firm", "year"], cluster=cluster, always=[5])
        text = " ".join(str(post.summary()).split())
        assert "or absorbed, so in no model: 'age', 'size'." in text
        assert "absorbed, so given a coefficient of 0: 'I(year / 3)'" in text
        assert "never all in one model: ('x0', 'sum')" in text
        assert post.inclusion[0] == pytest.approx(0.5, abs=1e-4)


def test_singletons_are_reported_and_change_nothing():
    data = panel(np.random.default_rng(1))
    more = pd.concat([data, data[:50].assign(firm=np.arange(100, 150), y=9.0)], ignore_index=True)
    before, after = (bl.average("y ~ .", each, absorb=["firm", "year"]) for each in (data, more))
    np.testing.assert_allclose(after.inclusion, before.inclusion, atol=1e-9)
    np.testing.assert_allclose(after.coef_sd, before.coef_sd, rtol=1e-8)
    assert "tell nothing: 50 rows" in " ".join(str(after.summary()).split())


def test_two_factors_with_very_many_levels_are_solved_by_iteration():
    rng = np.random.default_rng(2)
    worker = np.repeat(np.arange(2400), 5)
    # Workers move between a few nearby firms, and never between the two halves.
    firm = (worker // 2 + rng.integers(0, 6, len(worker))) % 600 + 600 * (worker >= 1200)
    effects = rng.standard_normal((2400, 3))[worker] + rng.standard_normal((1200, 3))[firm]
    values = effects + rng.standard_normal((len(worker), 3))
    data = pd.DataFrame({"a": values[:, 0], "b": values[:, 1], "y": values[:, 0] + values[:, 2]})
    data = data.assign(worker=worker, firm=firm, both=effects[:, 0])
    rows = np.tile(np.arange(len(worker)), 2)
    D = sparse.csr_array((np.ones(len(rows)), (rows, np.r_[worker, 2400 + firm])))
    left = data[["a", "b", "y"]].apply(lambda x: x - D @ lsmr(D, x, 0, 1e-14, 1e-14, 1e9, 9999)[0])
    fit = sm.OLS(left.y, left[["a", "b"]]).fit()
    freedom = len(worker) - (2400 + len(set(firm)) - 2) - 2

    options = {"absorb": ["worker", "firm"], "always": ["a", "b"]}
    post = bl.occam_window("y ~ .", data, cluster=False, **options)
    np.testing.assert_allclose(post.coef[:2], fit.params, rtol=1e-8)
    np.testing.assert_allclose(post.coef_sd[:2], fit.bse * np.sqrt(fit.df_resid / freedom), 1e-8)
    np.testing.assert_allclose(post.predict(data).mean, data.y - fit.resid, atol=1e-7)
    assert post.inclusion[2] == 0
    clustered = bl.occam_window("y ~ .", data, **options)
    np.testing.assert_allclose(clustered.coef_sd[:2], post.coef_sd[:2], rtol=0.15)
    with pytest.raises(ValueError, match="no training rows link"):
        post.predict(data[:1].assign(firm=1000))


def test_wide_data_and_arrays_take_absorbed_columns():
    rng = np.random.default_rng(3)
    site = np.arange(90) % 9
    X = rng.standard_normal((90, 300)) + rng.standard_normal((9, 300))[site]
    y = X[:, 4] + site + 0.5 * rng.standard_normal(90)
    options = {"max_size": 2, "evidence": bl.GaussianPrior(1.0), "model_prior": bl.Uniform()}
    labelled, coded = np.column_stack([site, X]), np.hstack([X, indicators(site)])
    post = bl.average(labelled, y, absorb=0, cluster=False, always=[8], **options)
    dense = bl.average(coded, y, always=[7, *range(300, 309)], **options)
    np.testing.assert_allclose(post.inclusion, dense.inclusion[:300], atol=1e-5)
    np.testing.assert_allclose(post.predict(labelled).mean, dense.predict(coded).mean, atol=1e-4)
    with pytest.raises(ValueError, match="too few clusters"):
        bl.average(labelled, y, absorb=0)


def test_bad_uses_are_named():
    data = panel(np.random.default_rng(4))
    post = bl.average("y ~ .", data, absorb=["firm", "year"])
    for rows, message in [
        (data.assign(firm=99), "'firm' has levels that the fit did not see: '99'"),
        (data.drop(columns="year"), "lacks the columns 'year'"),
        (data.assign(year=np.nan), "missing values"),
    ]:
        with pytest.raises(ValueError, match=message):
            post.predict(rows)
    for table, options, message in [
        (data, {"family": "gamma"}, "only to linear models"),
        (data, {"absorb": "frim"}, "'frim', which is not"),
        (data, {"absorb": data.firm}, "names of columns"),
        (data.assign(y=data.firm / 7), {}, "fit y exactly"),
        (data.assign(firm=data.index), {}, "no degree of freedom beside the absorbed"),
        (data.assign(firm=data.firm.mask(data.index == 0)), {}, "1 in the absorbed factor 'firm'"),
    ]:
        with pytest.raises(ValueError, match=message):
            bl.average("y ~ .", table, **{"absorb": "firm"} | options)
    with pytest.raises(ValueError, match="missing values: 1 in X column 'x0'"):
        bl.average(data.drop(columns="y").assign(x0=data.x0.shift()), data.y, absorb="firm")


def test_a_new_row_needs_each_pair_of_its_levels_linked():
    data = richer_panel(5)
    post = bl.average("y ~ x0", data, absorb=["firm", "year", "sector"])
    with pytest.raises(ValueError, match="no training rows link"):
        post.predict(data.assign(sector=(data.sector + 1) % 4))


def test_categories_of_one_name_are_one_level():
    data = panel(np.random.default_rng(6))
    padded = (data.firm // 2).astype(str) + np.where(data.firm % 2, " ", "")
    tables = data.assign(firm=padded.astype("category")), data.assign(firm=data.firm // 2)
    one, other = (bl.average("y ~ x0", each, absorb="firm").predict(each).mean for each in tables)
    np.testing.assert_allclose(one, other)


def test_a_long_panel_comes_close_to_the_direct_jackknife():
    data = panel(np.random.default_rng(7), firms=60, years=700, p=3, keep=0.3)
    data["shift"] = np.random.default_rng(7).integers(0, 200, len(data))
    X, y = data.drop(columns="y"), data.y
    options = {"absorb": ["firm", "year", "shift"], "always": ["x0", "x1", "x2"]}
    _, V = jackknife(
        lambda rows: bl.occam_window(X[rows], y[rows], cluster=False, **options).coef, data.firm
    )
    post = bl.occam_window(X, y, **options)
    np.testing.assert_allclose(post.coef_sd, np.sqrt(V.diagonal()), rtol=0.03)
