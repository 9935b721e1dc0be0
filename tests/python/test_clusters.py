"""`cluster` and `equal_variance=False`, against one fit for each cluster that is left out."""

import pickle
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

import bayesleaps as bl
from brute_force import EVIDENCES, Case, assert_same_window, brute_force, model_priors, random_case
from cluster_oracle import indicators, jackknife, least_squares, panel, wald_rows
from family_oracle import NAMES, options_of, simulate

FAMILIES = ["binomial", "poisson", "cox", *NAMES]


def forced(X, y, **options):
    return bl.occam_window(X, y, always=range(X.shape[1]), **options)


def clustered_case(seed):
    rng = np.random.default_rng(seed)
    case = random_case(rng, 6, evidence=EVIDENCES[seed % 11])
    copies = int(rng.choice([2, 4, 60]))
    X, y = np.tile(case.X, (copies, 1)), np.tile(case.y, copies)
    case.X = X + 0.3 * X.std(axis=0) * rng.standard_normal(X.shape)
    case.y = y + rng.standard_normal(len(y))
    if case.weights is not None:
        case.weights = np.tile(case.weights, copies)
    if seed % 3 == 0:
        case.groups = {"pair": [j for j in range(6) if j not in case.always][:2]}
    case.model_prior = model_priors(len(case.terms()) + 2, rng)[[0, 1, 4][seed % 3]]
    by_rows = seed % 4 == 0 and copies < 60
    return case, np.arange(len(y)) if by_rows else rng.zipf(1.3, len(y)) % 40, by_rows


@pytest.mark.parametrize("seed", range(24))
def test_linear_posteriors_equal_brute_force_on_the_jackknife(seed):
    case, labels, by_rows = clustered_case(seed)
    options = case.options() | ({"equal_variance": False} if by_rows else {"cluster": labels})
    kept = np.ones(len(labels), bool) if case.weights is None else case.weights > 0
    ones = int(case.fit_intercept)
    design = np.column_stack([np.ones(len(labels)), case.X])[kept, 1 - ones :]
    weights = None if case.weights is None else case.weights[kept]
    b, V = jackknife(least_squares(design, case.y[kept], weights), labels[kept])
    free = [j for j in range(6) if j not in case.always]
    own = np.add(free, ones)
    rows = wald_rows(b[own], V[np.ix_(own, own)], len(np.unique(labels[kept])))
    wald = Case(*rows, case.evidence, case.model_prior, groups=case.groups and {"pair": [0, 1]})
    truth = brute_force(wald)

    if not isinstance(case.evidence, bl.BIC | bl.AIC) or len(rows[1]) > 13:
        assert_same_window(bl.occam_window(case.X, case.y, ratio=99, **options), case, truth, 99)
    post = bl.average(case.X, case.y, tol=0, **options)
    mean, sd = (each[1:] for each in truth.moments())
    np.testing.assert_allclose(post.coef[free], mean, atol=1e-6 * sd.max(), rtol=1e-6)
    np.testing.assert_allclose(post.coef_sd[free], sd, rtol=1e-5)
    rest = np.setdiff1d(np.arange(len(b)), own)
    loadings = np.linalg.solve(V[np.ix_(own, own)], V[np.ix_(own, rest)]).T
    found = np.r_[post.intercept, post.coef][1 - ones :]
    np.testing.assert_allclose(found[rest], b[rest] + loadings @ (mean - b[own]), rtol=1e-5)
    sampled = bl.average(case.X, case.y, method="sample", **options)
    assert np.all(np.abs(sampled.inclusion - post.inclusion) <= 5 * sampled.inclusion_error + 1e-3)


def test_with_every_term_forced_rows_of_their_own_give_hc3():
    X, y = bl.datasets.uscrime()
    post = forced(X, y, equal_variance=False)
    fit = sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC3")
    np.testing.assert_allclose(post.coef, fit.params[1:], rtol=1e-9)
    np.testing.assert_allclose(post.covariance(intercept=True), fit.cov_params() * 46 / 47, 1e-7)
    assert "47, one for each row" in str(post.summary())


def test_one_model_has_the_conditional_covariance_and_new_rows_their_own_noise():
    data = panel(np.random.default_rng(0))
    X, y, firm = data.filter(like="x").to_numpy(), data.y.to_numpy(), data.firm.to_numpy()
    design = sm.add_constant(X)
    b, V = jackknife(least_squares(design, y), firm)
    post = bl.occam_window(X, y, cluster=firm, always=[3], ratio=np.inf).model(["x0", "x2"])
    held, lacking = [0, 1, 3, 4], [2, 5]
    loadings = np.linalg.solve(V[np.ix_(lacking, lacking)], V[np.ix_(lacking, held)]).T
    wald = b[lacking] @ np.linalg.solve(V[np.ix_(lacking, lacking)], b[lacking])
    mean = b[held] - loadings @ b[lacking]
    cov = (V[np.ix_(held, held)] - loadings @ V[np.ix_(lacking, held)]) * (29 + wald) / 27
    np.testing.assert_allclose(post.covariance([0, 2, 3], intercept=True), cov, rtol=1e-7)
    new, plain = design[:5, held], sm.OLS(y, design[:, held]).fit()
    assert post.models.r2[0] == pytest.approx(plain.rsquared)
    for noise, how in (0, {"mean_response": True}), (plain.scale / 2, {"weights": 2}):
        expected = stats.t(27, new @ mean, np.sqrt(np.sum(new @ cov * new, axis=1) + noise))
        predictive = post.predict(X[:5], **how)
        np.testing.assert_allclose(predictive.interval().T, expected.interval(0.95), rtol=1e-6)
        np.testing.assert_allclose(predictive.sd, expected.std(), rtol=1e-7)
    draws = post.sample(20_000)
    assert draws.intercept.std() == pytest.approx(np.sqrt(cov[0, 0] * 27 / 25), rel=0.03)
    assert np.median(draws.noise_sd) == pytest.approx(np.sqrt(plain.scale), rel=0.05)


def test_the_sd_of_predictions_is_that_of_their_mixtures():
    data = panel(np.random.default_rng(1))
    predictive = bl.average("y ~ . - year", data, cluster="firm").predict(data)
    weights, df, loc, scale = predictive.components(3)
    variance = weights @ (scale**2 * df / (df - 2) + (loc - weights @ loc) ** 2)
    assert predictive.sd[3] == pytest.approx(np.sqrt(variance), rel=1e-6)


def family_data(name, n, seed):
    if name in NAMES:
        return *simulate(name, n, 4, seed), options_of(name)
    X, y = simulate(
        {"binomial": "probit", "poisson": "negative_binomial"}.get(name, "late_cox"), n, 4, seed
    )
    if name == "cox":
        return X, y[:, 1:], {"family": name, "strata": np.arange(n) % 2}
    return X, y, {"family": name}


def coefficients(post):
    ones = [] if post.family == "cox" else np.atleast_1d(post.intercept)
    return np.r_[ones, post.coef]


def refitted(X, y, options):
    """The plain fits are held to independent fitters in the families' own tests."""

    def fit(rows):
        own = options | {"strata": options["strata"][rows]} if "strata" in options else options
        return coefficients(forced(X[rows], y[rows], **own))

    return fit


@pytest.mark.parametrize("clusters", [12, 60, 400])
@pytest.mark.parametrize("name", FAMILIES)
def test_one_newton_step_or_a_refit_matches_the_direct_jackknife(name, clusters):
    X, y, options = family_data(name, 400, clusters)
    labels = np.arange(400) * 7 % clusters
    b, V = jackknife(refitted(X, y, options), labels)
    how = {"cluster": labels} if clusters < 400 else {"equal_variance": False}
    post = forced(X, y, **how, **options)
    np.testing.assert_allclose(coefficients(post), b, rtol=1e-6, atol=1e-8)
    found = post.covariance(intercept=post.family != "cox")
    sd = np.sqrt(V.diagonal())
    np.testing.assert_allclose(found / np.outer(sd, sd), V / np.outer(sd, sd), atol=0.05)


@pytest.mark.parametrize("name", FAMILIES)
def test_other_families_average_the_linear_problem(name):
    X, y, options = family_data(name, 300, 1)
    options |= {"cluster": np.arange(300) % 50}
    whole = forced(X, y, **options)
    b, V = coefficients(whole), whole.covariance(intercept=whole.family != "cox")
    blocks = len(whole.coef) // 4
    own, rest = np.split(np.arange(len(b))[::-1], [3 * blocks])
    own, rest = own[::-1], rest[::-1]
    groups = {f"g{j}": range(j * blocks, (j + 1) * blocks) for j in range(3)}
    rows = wald_rows(b[own], V[np.ix_(own, own)], 50)
    truth = brute_force(Case(*rows, bl.ZellnerSiow(), bl.BetaBinomial(), groups=groups))
    mean, sd = (each[1:] for each in truth.moments())
    loadings = np.linalg.solve(V[np.ix_(own, own)], V[np.ix_(own, rest)]).T

    post = bl.average(X, y, always=[0], **options)
    window = bl.occam_window(
        X,
        y,
        always=[0],
        evidence=bl.ZellnerSiow(),
        model_prior=bl.BetaBinomial(),
        ratio=np.inf,
        **options,
    )
    for each in post, window, pickle.loads(pickle.dumps(window)):
        np.testing.assert_allclose(each.inclusion[1:], truth.inclusion, atol=2e-6)
        np.testing.assert_allclose(each.coef_sd[blocks:], sd, rtol=1e-4)
        np.testing.assert_allclose(coefficients(each)[own], mean, atol=1e-5)
        expected = b[rest] + loadings @ (mean - b[own])
        np.testing.assert_allclose(coefficients(each)[rest], expected, atol=1e-5)
        np.testing.assert_allclose(
            each.covariance(intercept=True), post.covariance(intercept=True), atol=1e-6
        )
        np.testing.assert_allclose(
            each.predict(X[:3]).interval(), post.predict(X[:3]).interval(), rtol=1e-4
        )
        assert each.median_model().models.log_evidence[0] in map(pytest.approx, truth.log_evidence)
        assert np.isfinite(each.models.r2).all()
    assert bl.occam_window(X, y, max_size=1, ratio=np.inf, **options).models.size.max() == 1


def test_a_forced_level_within_one_cluster_leaves_with_it():
    data = panel(np.random.default_rng(2))
    design = np.hstack([data[["x0", "x2"]], indicators(data.firm, data.year)])
    b, V = jackknife(least_squares(design, data.y.to_numpy()), data.firm.to_numpy())
    post = bl.occam_window("y ~ x0 + x2 + C(firm) + C(year)", data, cluster="firm", always=range(4))
    np.testing.assert_allclose(post.coef[:2], b[:2], rtol=1e-9)
    np.testing.assert_allclose(post.covariance([0, 1]), V[:2, :2], rtol=1e-8)
    plain = bl.occam_window("y ~ x0 + x2 + C(firm) + C(year)", data, always=range(4))
    assert np.median(post.coef_sd[2:31] / plain.coef_sd[2:31]) == pytest.approx(1, abs=0.1)
    assert "Determined by single clusters" in str(post.summary())


@pytest.mark.parametrize("family", ["poisson", "cox"])
def test_so_does_one_in_a_glm(family):
    rng = np.random.default_rng(3)
    data = panel(rng, firms=20, years=12)
    rate = np.exp(data.y / 3)
    data = data.assign(count=rng.poisson(rate) + 1, time=rng.exponential(1 / rate), event=1)
    formula = ("count" if family == "poisson" else "Surv(time, event)") + " ~ x0 + x2 + C(firm)"

    def fit(rows, **how):
        return bl.occam_window(formula, data[rows], family=family, always=range(3), **how)

    _, V = jackknife(lambda rows: fit(rows).coef[:2], data.firm.to_numpy())
    found = fit(data.firm >= 0, cluster="firm").coef_sd[:2]
    np.testing.assert_allclose(found, np.sqrt(V.diagonal()), rtol=0.03)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "multinomial"])
def test_dependent_and_constant_columns_are_treated_as_ever(family):
    X, y = simulate("multinomial", 600, 5, 4)
    options = {"family": family, "cluster": np.arange(600) % 60, "always": [0], "ratio": np.inf}
    options |= {"evidence": bl.GPrior(30)}
    base = bl.occam_window(X, y, **options)
    more = np.column_stack([X, 7 - 2 * X[:, 3] + X[:, 0], X[:, 1] + X[:, 2], np.full(600, 3)])
    post = bl.occam_window(more, y, **options)
    assert post.inclusion[3] == pytest.approx(post.inclusion[5])
    assert not post.models.which[:, [3, 5]].all(axis=1).any()
    assert not post.models.which[:, [1, 2, 6]].all(axis=1).any()
    assert post.inclusion[7] == 0
    same, twin = base.model(["x1", "x2", "x3"]), post.model(["x1", "x5", "x6"])
    assert twin.models.log_evidence[0] == pytest.approx(same.models.log_evidence[0])
    np.testing.assert_allclose(
        twin.predict(more[:4]).interval(), same.predict(X[:4]).interval(), 1e-6
    )


@pytest.mark.parametrize("change", [lambda x: x * 1e150, lambda x: x * 1e-150, lambda x: x + 1e9])
def test_units_and_origins_change_nothing(change):
    data = panel(np.random.default_rng(4))
    for options in {"cluster": "firm"}, {"absorb": ["firm", "year"]}:
        before = bl.average("y ~ . - year", data, **options)
        after = bl.average("y ~ . - year", data.assign(x2=change(data.x2)), **options)
        np.testing.assert_allclose(after.inclusion, before.inclusion, atol=1e-5)


def test_labels_may_be_of_any_kind_and_in_any_place():
    data = panel(np.random.default_rng(5)).drop(columns="year")
    X, y = data.filter(like="x"), data.y
    expected = bl.average(X, y, cluster=data.firm)
    text = "firm " + data.firm.astype(str)
    kinds = [text, text.astype("category"), text.tolist(), data.firm / 4, data.firm + 2**60]
    kinds += [pd.to_datetime(data.firm, unit="D"), data.firm.to_numpy(np.uint8)]
    fits = [bl.average(X, y, cluster=labels) for labels in kinds]
    table = data.drop(columns="y")
    fits += [
        bl.average(table, y, cluster="firm"),
        bl.average(table.to_numpy(), y, cluster=5),
        bl.average("y ~ .", data.assign(firm=text), cluster="firm"),
        bl.average(bl.reduce(X, y, cluster=text), threads=1),
    ]
    with ThreadPoolExecutor(2) as executor:
        fits.append(bl.average(X, y, cluster=text, executor=executor))
    for post in fits:
        np.testing.assert_allclose(post.inclusion, expected.inclusion, atol=1e-9)
    for post, rows in (fits[-5], table), (fits[-4], table.to_numpy()), (fits[-4], X.to_numpy()):
        np.testing.assert_allclose(post.predict(rows).mean, expected.predict(X).mean)
    assert "30, by 'firm'" in str(fits[-3].summary())


def test_missing_labels_are_an_error_or_dropped():
    data = panel(np.random.default_rng(6))
    gaps = data.assign(firm=data.firm.mask(data.index < 3))
    with pytest.raises(ValueError, match="missing values: 3 in cluster"):
        bl.average("y ~ .", gaps, cluster="firm")
    dropped = bl.average("y ~ .", gaps, cluster="firm", missing="drop")
    np.testing.assert_allclose(dropped.coef, bl.average("y ~ .", data[3:], cluster="firm").coef)


def test_what_clusters_cannot_judge_is_named():
    rng = np.random.default_rng(7)
    data = panel(rng, firms=40).assign(won=lambda d: d.y > 5, event=1, time=lambda d: np.exp(d.y))
    data["rare"] = (data.firm == 3) * data.x0
    data["idle"] = (data.index % 9 == 0) & ~data.won
    data["nearly"] = data.idle | (data.won & (data.firm == 5))
    logistic = {"family": "binomial"}
    for formula, options, message in [
        ("y ~ x0 + x1 + x2 + x3", {"cluster": "year"}, "too few clusters: 4 .* 9, and there are 7"),
        ("y ~ x0 + rare", {}, "'rare' have no estimate once one"),
        ("y ~ x0 + I(2 * y)", {}, "exact combination"),
        ("won ~ x0 + idle", logistic, "all the columns separates on the columns 'idle"),
        ("won ~ x0 + nearly", logistic, "without one of them separates on the columns 'nearly"),
        ("y ~ x0", {"evidence": bl.GaussianPrior(1, noise=1)}, "noise cannot be known"),
        ("y ~ x0", {"cluster": ["firm", "year"]}, "one name"),
        ("y ~ x0", {"cluster": "frim"}, "'frim', which is not"),
        ("y ~ x0", {"cluster": data.firm[::-1]}, "indexes of data and cluster disagree"),
    ]:
        with pytest.raises(ValueError, match=message):
            bl.average(formula, data, **{"cluster": "firm"} | options)
    curves = bl.average("Surv(time, event) ~ x0", data, family="cox", cluster="firm").survival(data)
    assert np.all(np.diff(curves.prob) <= 0)
    with pytest.raises(ValueError, match="curves have no intervals"):
        curves.interval()


def test_random_walks_are_not_taken_for_signals():
    rng = np.random.default_rng(8)
    firm, year = np.divmod(np.arange(40 * 25), 25)
    claims = np.zeros(2)
    for _ in range(20):
        walks = rng.standard_normal((40, 25, 9)).cumsum(axis=1).reshape(-1, 9)
        data = pd.DataFrame(walks[:, 1:]).add_prefix("x").assign(firm=firm, year=year)
        for j, cluster in enumerate([None, False]):
            post = bl.average(data, walks[:, 0], absorb=["firm", "year"], cluster=cluster)
            claims[j] += np.mean(post.inclusion > 0.95) / 20
    assert claims[0] <= 0.01 < 0.15 < claims[1]


@pytest.mark.parametrize(("size", "in_stratum"), [(1, 2), (5, 2), (3, 5)])
def test_cox_clusters_that_share_small_strata_match_the_direct_jackknife(size, in_stratum):
    X, y, options = family_data("cox", 300, 9)
    labels = np.arange(300) // size
    options["strata"] = labels // in_stratum
    _, V = jackknife(refitted(X, y, options), labels)
    post = forced(X, y, cluster=labels, **options)
    np.testing.assert_allclose(post.coef_sd, np.sqrt(V.diagonal()), rtol=0.025)


@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize("seed", range(5))
def test_a_cox_column_within_one_cluster_is_not_judged(seed, size):
    rng = np.random.default_rng(seed)
    labels = np.arange(250) // size
    X = np.column_stack([rng.standard_normal((250, 2)), labels == 0])
    y = np.column_stack([rng.exponential(size=250), np.ones(250)])
    with pytest.raises(ValueError, match="'x2'"):
        bl.average(X, y, family="cox", cluster=labels)
    plain, post = (forced(X, y, family="cox", cluster=each) for each in (None, labels))
    assert post.coef_sd[2] == pytest.approx(plain.coef_sd[2], rel=0.25)


def test_long_identifiers_stay_distinct_or_are_refused():
    data = panel(np.random.default_rng(9))
    expected = bl.average("y ~ x0 + x1", data, absorb="firm")
    long = [10**16 + int(each) for each in data.firm]
    for labels in pd.Series(long, dtype=object), [uuid.UUID(int=each) for each in long]:
        post = bl.average("y ~ x0 + x1", table := data.assign(firm=labels), absorb="firm")
        np.testing.assert_allclose(post.predict(table).sd, expected.predict(data).sd)
    by_index = bl.average("y ~ x0 + x1", data, absorb="firm", cluster=pd.Index(long))
    np.testing.assert_allclose(by_index.coef_sd, expected.coef_sd)
    with pytest.raises(ValueError, match="too long to stay distinct"):
        bl.average("y ~ x0", data, cluster=pl.Series([None, *long[1:]]), missing="drop")
