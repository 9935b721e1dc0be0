import itertools

import mpmath
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayesleaps as bl
import results_oracle as oracle

EVIDENCE = {
    "bic": bl.BIC(),
    "g": bl.GPrior("n"),
    "zellner_siow": bl.ZellnerSiow(),
    "empirical_bayes": bl.EmpiricalBayes(),
    "gaussian": bl.GaussianPrior(0.7),
    "gaussian_known": bl.GaussianPrior(0.7, noise=1.3),
}


def fitted(kind, always=(), intercept=True, seed=0):
    x, y, w = oracle.problem(seed)
    post = bl.occam_window(
        x, y, evidence=EVIDENCE[kind], ratio=np.inf, weights=w, always=always,
        fit_intercept=intercept,
    )  # fmt: skip
    fits = [oracle.within(kind, x, y, w, held, always, intercept) for held in post.models.which]
    return post, fits, oracle.problem(seed + 100, n=45)[0]


@pytest.mark.parametrize("kind", EVIDENCE)
@pytest.mark.parametrize(("always", "intercept"), [((), True), ((1, 4), True), ((2,), False)])
def test_every_figure_against_the_formulas(kind, always, intercept):
    post, fits, new = fitted(kind, always, intercept)
    models, prob = post.models, post.models.prob

    def close(found, expected):
        assert_allclose(found, expected, rtol=1e-7, atol=1e-9)

    close(np.c_[models.intercept, models.coef], [fit.mean for fit in fits])
    within_sd = [np.sqrt(fit.inflation * fit.shape.diagonal()) for fit in fits]
    close(np.c_[models.intercept_se, models.se], within_sd)
    ratios = np.array([fit.rss for fit in fits]) / fits[models.index([])].rss
    close(models.bic, 30 * np.log(ratios) + models.size * np.log(30))

    mean, covariance = oracle.averaged(fits, prob)
    close([post.intercept, *post.coef], mean)
    close([post.intercept_sd, *post.coef_sd], np.sqrt(covariance.diagonal()))
    close(post.covariance(intercept=True), covariance)
    close(post.covariance(["x5", 0, 5]), covariance[np.ix_([6, 1, 6], [6, 1, 6])])

    weights = np.linspace(0.5, 2, len(new))
    for options, share in ({"weights": weights}, 1 / weights), ({"mean_response": True}, 0):
        df, loc, scale = oracle.predictive(fits, new, share)
        found = post.predict(new, **options)
        variance = scale**2 / (1 - 2 / df) + (loc - (loc @ prob)[:, None]) ** 2
        close(found.mean, loc @ prob)
        close(found.sd, np.sqrt(variance @ prob))
        close(found.components(41), [prob, df, loc[41], scale[41]])
        close(oracle.cdf(prob, df, loc, scale, found.quantile(0.1)), 0.1)


@pytest.mark.parametrize("kind", ["bic", "zellner_siow"])
def test_effects_follow_the_mixture_with_its_spike(kind):
    post, fits, _ = fitted(kind, always=(1,))
    levels = np.array([0.001, 0.025, 0.2, 0.5, 0.8, 0.975, 0.999])
    averaged = post.effects(intercept=True)
    given = post.effects(intercept=True, given_inclusion=True)
    for j, held in enumerate(np.c_[np.ones(len(fits), bool), post.models.which].T):
        own = list(itertools.compress(fits, held))
        share = post.models.prob[held].sum()
        prob = post.models.prob[held] / share
        parts = prob, *np.array([(f.df, f.mean[j], np.sqrt(f.shape[j, j])) for f in own]).T
        mean, covariance = oracle.averaged(own, prob)
        assert_allclose([given.mean[j], given.sd[j] ** 2], [mean[j], covariance[j, j]])
        assert_allclose(oracle.cdf(*parts, given.quantile(levels)[j]), levels)
        assert_allclose(averaged.prob_positive[j], share * (1 - oracle.cdf(*parts, 0)), atol=1e-9)
        assert_allclose(averaged.pdf(0.1)[j], share * stats.t.pdf(0.1, *parts[1:]) @ prob)
        ends = averaged.quantile(levels)[j]
        smooth = share * oracle.cdf(*parts, ends)
        assert (smooth + (1 - share) * (ends > 0) <= levels + 1e-9).all()
        assert (smooth + (1 - share) * (ends >= 0) >= levels - 1e-9).all()
        assert_allclose(averaged.cdf(0)[j] + averaged.prob_positive[j], 1)
    assert (averaged.quantile(0.5) == 0).any()


@pytest.mark.parametrize("kind", ["g", "zellner_siow", "gaussian_known"])
def test_joint_draws(kind):
    post, fits, _ = fitted(kind, always=(1,))
    draws = post.sample(200_000, seed=2)
    values = np.c_[draws.intercept, draws.coef]
    mean, covariance = oracle.averaged(fits, post.models.prob)
    sd = np.sqrt(covariance.diagonal())
    assert_allclose(values.mean(axis=0) / sd, mean / sd, atol=0.01)
    assert_allclose(np.cov(values.T) / np.outer(sd, sd), covariance / np.outer(sd, sd), atol=0.03)
    noise = post.models.prob @ [fit.noise * fit.inflation for fit in fits]
    assert_allclose(np.mean(draws.noise_sd**2), noise, rtol=0.01)
    assert_array_equal(draws.coef != 0, post.models.which[draws.model])
    assert_array_equal(post.sample(9, seed=2, columns=[3, 1]).coef, draws.coef[:9, [3, 1]])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
def test_one_model_is_least_squares(weighted, intercept):
    x, y, w = oracle.problem(3)
    w = w if weighted else np.ones(len(y))
    post = bl.occam_window(x, y, weights=w, always=[4], fit_intercept=intercept).best_model()
    held = np.flatnonzero(post.inclusion)
    new = oracle.problem(4, n=7)[0]
    design = sm.add_constant if intercept else np.asarray
    reference = sm.WLS(y, design(x[:, held]), weights=w).fit()
    effects = post.effects(held, intercept=intercept)
    assert_allclose([effects.mean, effects.sd], [reference.params, reference.bse])
    assert_allclose(effects.interval(0.9), reference.conf_int(0.1))
    assert_allclose(post.covariance(held, intercept=intercept), reference.cov_params())
    assert_allclose(post.models.r2, [reference.rsquared])
    expected = reference.get_prediction(design(new[:, held]), weights=w[:7])
    found = post.predict(new, weights=w[:7] / post.mean_weight)
    assert_allclose(found.interval(), expected.conf_int(obs=True))
    assert_allclose(post.predict(new, mean_response=True).interval(), expected.conf_int())


def test_crime_figures_of_r():
    """From R's BMA 3.18.20, which rounds R^2 to five decimals."""
    X, y = bl.datasets.uscrime()
    post = bl.occam_window(X, y)
    table = post.to_frame().loc[["Intercept", "M", "So", "Po2", "Time"]]
    assert_allclose(table["mean"], [-23.45301, 1.38103, 0.01398, 0.24735, -0.12463], atol=1e-4)
    assert_allclose(table["sd"], [5.58897, 0.53531, 0.05640, 0.43829, 0.17627], atol=1e-4)
    assert_allclose(post.models.bic[:3], [-55.91243, -55.36499, -54.69225], atol=2e-3)
    assert_allclose(post.models.r2[:3], [0.84197, 0.82647, 0.85057], atol=1e-5)
    assert_allclose(post.models.intercept[:3], [-22.63715, -24.38362, -25.94554], atol=1e-5)
    found = post.predict(X.iloc[[0, 3, 6]], method="bicreg")
    assert_allclose(found.mean, [6.670113, 7.682876, 6.793854], atol=1e-5)
    assert_allclose(found.sd, [0.2073859, 0.2128672, 0.2238612], atol=1e-5)
    expected = [
        [6.401775, 6.670140, 6.938417],
        [7.400362, 7.683734, 7.964283],
        [6.484452, 6.795024, 7.101686],
    ]
    assert_allclose(found.quantile([0.1, 0.5, 0.9]), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["bic", "zellner_siow", "gaussian"])
def test_units_and_origins_change_nothing(kind):
    x, y, _ = oracle.problem(5)
    x = np.round(x * 1024) / 1024
    units, shifts = np.array([1e150, 1e-150, 1, 1, 1e-150, 1]), np.array([0, 0, 1e9, 0, 0, -1e9])
    options = {"evidence": EVIDENCE[kind], "always": [4, 5]}
    plain = bl.occam_window(x, y, **options)
    moved = bl.occam_window(x * units + shifts, y * 1e-150, **options)
    assert_allclose(moved.coef * units * 1e150, plain.coef)
    assert_allclose(moved.coef_sd * units * 1e150, plain.coef_sd)
    assert_allclose(moved.effects().interval().T * units * 1e150, plain.effects().interval().T)
    far = plain.predict(-shifts, mean_response=True)
    assert_allclose(moved.intercept * 1e150, far.mean[0])
    if kind != "bic":
        assert_allclose(moved.intercept_sd * 1e150, far.sd[0])
    found, expected = moved.predict(x * units + shifts), plain.predict(x)
    assert_allclose(found.sd * 1e150, expected.sd)
    assert_allclose(found.interval() * 1e150, expected.interval())


@pytest.mark.parametrize("twins", [False, True])
def test_tiny_noise_does_not_cancel(twins):
    """Taking the signal from y changes no variance of a prediction, or of a column always held."""
    rng = np.random.default_rng(6)
    x = rng.integers(-99, 99, (40, 5)) / 64
    noise = np.round(rng.normal(size=40) * 4096) * 2.0**-42
    post = bl.occam_window(np.c_[x, x[:, :1]] if twins else x, x[:, :2] @ [1, 2] + noise)
    plain = bl.occam_window(x, noise, always=[0, 1])
    assert_allclose(post.coef_sd[1:5], plain.coef_sd[1:], rtol=1e-5)
    assert_allclose(post.intercept_sd, plain.intercept_sd, rtol=1e-5)
    assert_allclose(post.covariance([1, 2]), plain.covariance([1, 2]), rtol=1e-4)
    assert_allclose(post.effects(0, given_inclusion=True).sd, plain.coef_sd[0], rtol=1e-5)
    found, expected = post.predict(np.c_[x, x[:, :1]] if twins else x), plain.predict(x)
    assert_allclose(found.sd, expected.sd, rtol=1e-5)
    assert_allclose(np.diff(found.interval()), np.diff(expected.interval()), rtol=1e-5)


@pytest.mark.parametrize("forced", [False, True])
def test_ill_conditioned_polynomial(forced):
    t = np.linspace(-8.8, -3.1, 60)
    x = t[:, None] ** np.arange(1, 9)
    y = np.polynomial.chebyshev.chebval((t + 6) / 3, np.ones(9)) + 1e-3 * np.cos(t * 1e3)
    post = bl.occam_window(x, y, always=range(8) if forced else ())
    assert_array_equal(post.models.which, True)
    with mpmath.workdps(80):
        z, v = mpmath.matrix(np.c_[np.ones(60), x].tolist()), mpmath.matrix(y.tolist())
        inverse = (z.T * z) ** -1
        b = inverse * (z.T * v)
        noise = mpmath.norm(v - z * b) ** 2 / 51
        se = [float(mpmath.sqrt(noise * inverse[j, j])) for j in range(9)]
        leverage = [(z[i, :] * inverse * z[i, :].T)[0] for i in range(60)]
        sd = [float(mpmath.sqrt(noise * h * 51 / 49)) for h in leverage]
    assert_allclose([post.intercept, *post.coef], [float(value) for value in b], rtol=1e-8)
    assert_allclose([post.intercept_sd, *post.coef_sd], se, rtol=1e-5)
    assert_allclose(post.predict(x, mean_response=True).sd, sd, rtol=1e-5)


def test_variances_that_do_not_exist():
    x, y = np.array([[0.0, 7], [1, 7], [3, 7]]), np.array([0.1, 0.9, 3.2])
    post = bl.occam_window(x, y, evidence=bl.GPrior(3))
    assert_array_equal([post.intercept_sd, *post.coef_sd], [np.inf, np.inf, 0])
    assert_array_equal(post.covariance(), [[np.inf, 0], [0, 0]])
    assert_array_equal(post.predict(x).sd, np.inf)
    assert np.isfinite(post.predict(x).interval()).all()
    assert "inf" in str(post.summary())


def test_no_columns_no_rows_and_no_intercept():
    x, y, _ = oracle.problem(7)
    post = bl.occam_window(x[:, :0], y)
    assert_allclose([post.intercept, post.intercept_sd], [y.mean(), stats.sem(y)])
    spread = y.std(ddof=1) * np.sqrt(1 + 1 / 30)
    assert_allclose(
        post.predict(x[:1, :0]).interval()[0], stats.t.interval(0.95, 29, y.mean(), spread)
    )
    assert post.covariance().shape == post.pairwise_inclusion().shape == (0, 0)
    assert post.predict(x[:0, :0]).interval().shape == (0, 2)
    assert post.predict(x[:0, :0]).sd.shape == (0,)
    assert post.median_model().intercept == pytest.approx(y.mean())

    post = bl.occam_window(x[:, 3:], y - y.mean(), fit_intercept=False)
    assert post.intercept == post.intercept_sd == 0
    assert_array_equal(post.predict(np.zeros(3), mean_response=True).interval(), 0)
    found = post.predict(x[0, 3:], mean_response=True)
    assert found.quantile(0.5) == 0
    draws = found.sample(200_000)[0]
    score = np.mean(abs(draws - 0.1)) - np.mean(abs(draws - np.roll(draws, 1))) / 2
    assert_allclose(found.crps(0.1), score, rtol=0.02)


def test_more_columns_than_rows():
    x, y, w = oracle.problem(8, n=12, p=30)
    post = bl.occam_window(x, y, weights=w, evidence=bl.GPrior("n"), max_size=2, ratio=1e3)
    fits = [oracle.within("g", x, y, w, held) for held in post.models.which]
    mean, covariance = oracle.averaged(fits, post.models.prob)
    assert_allclose(post.covariance(intercept=True), covariance, atol=1e-10)
    assert_allclose(post.predict(x).mean, mean[0] + x @ mean[1:])
    with pytest.raises(ValueError, match="bicreg method needs more rows"):
        post.predict(x, method="bicreg")


def test_factors_predict_alike_under_any_coding():
    x, y, _ = oracle.problem(9, n=60)
    data = pd.DataFrame({"y": y, "a": x[:, 0], "b": x[:, 1], "f": list("uvw") * 20})
    data["y"] += (data.f == "v") * data.a * 0.4
    first = bl.occam_window("y ~ a * f + b", data, evidence=bl.ZellnerSiow(), ratio=1e4)
    recoded = data.assign(f=pd.Categorical(data.f, list("wvu")))
    second = bl.occam_window("y ~ a * f + b", recoded, evidence=bl.ZellnerSiow(), ratio=1e4)
    assert_allclose(first.predict(data).to_frame(), second.predict(data).to_frame())
    assert_array_equal(first.models.coef != 0, first.models.which[:, first.term_of_column])


def test_threads_and_batches_give_the_same_rows():
    post = bl.occam_window(*oracle.problem(1)[:2])
    x = oracle.problem(2, n=20_003)[0]
    one, many = post.predict(x, threads=1), post.predict(np.asfortranarray(x), threads=3)
    assert_array_equal(one.to_frame(), many.to_frame())
    assert_array_equal(one.sample(2), many.sample(2))
    assert_allclose(post.predict(x[-5:]).to_frame(), one.to_frame()[-5:], rtol=1e-12)


@pytest.mark.parametrize("kind", ["bic", "zellner_siow"])
def test_exact_moments_come_before_the_stored_models(kind):
    post, fits, new = fitted(kind, always=(1,))
    prob, core = post.models.prob, post.__getstate__()["core"]
    mean, covariance = oracle.averaged(fits, prob)
    slopes = core["basis.column"][2:] + 1
    units = core["basis.scale"][2:-1] / core["basis.scale"][-1]
    moments = {
        "moments.mean": mean[slopes] * units,
        "moments.covariance": covariance[np.ix_(slopes, slopes)] * np.outer(units, units),
        "moments.noise": prob
        @ [f.noise * f.inflation for f in fits]
        / core["basis.scale"][-1] ** 2,
        "models.weight": np.full(len(prob), 1 / len(prob)),
    }
    exact = oracle.edited(post, moments)
    assert_allclose(exact.to_frame()[["mean", "sd"]], post.to_frame()[["mean", "sd"]])
    assert_allclose(exact.covariance(intercept=True), covariance)
    found, expected = (p.effects(given_inclusion=True) for p in (exact, post))
    assert_allclose([found.mean, found.sd], [expected.mean, expected.sd])
    assert_allclose(exact.predict(new).mean, post.predict(new).mean)
    if kind != "bic":
        assert_allclose(exact.predict(new).sd, post.predict(new).sd)


def test_models_past_the_listed_ones_still_count():
    post, _, new = fitted("g")
    cut = oracle.edited(post, {"models.listed": 3, "search.method": "sample"})
    assert cut.models.coef.shape == cut.models.to_frame().shape == (3, 6)
    assert_array_equal(cut.predict(new).to_frame(), post.predict(new).to_frame())
    assert_array_equal(cut.effects().to_frame(), post.effects().to_frame())
    assert_array_equal(cut.pairwise_inclusion(), post.pairwise_inclusion())


def test_models_too_large_to_keep_are_fitted_again():
    """So many copies of one wide model pass the limit on what is kept of each."""
    x, y, _ = oracle.problem(10, n=150, p=100)
    post = bl.occam_window(x, x.sum(axis=1) + y, groups={"all": range(100)}, evidence=bl.HyperG())
    count = 8200
    copies = {
        "models.start": np.arange(count + 1),
        "models.terms": np.zeros(count),
        "models.log_evidence": np.zeros(count),
        "models.log_prior": np.zeros(count),
        "models.weight": np.r_[np.zeros(count - 100), np.full(100, 0.01)],
    }
    many = oracle.edited(post, copies)
    assert_allclose(many.predict(x[:9]).to_frame(), post.predict(x[:9]).to_frame())
