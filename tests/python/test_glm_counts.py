"""Dispersion, saturated tables and tied times."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import bayesleaps as bl
from glm_oracle import all_fits, fit, simulate

searches = pytest.mark.parametrize("search", [bl.occam_window, bl.average])
count_families = pytest.mark.parametrize("family", ["poisson", "binomial"])


def counts(family, eta, rng, spread):
    """Negative binomial or beta-binomial, with no extra variance at a spread of 0."""
    if family == "poisson":
        extra = rng.gamma(1 / spread, spread, len(eta)) if spread else 1
        return rng.poisson(8 * np.exp(eta) * extra)
    chance, trials = expit(eta), rng.integers(1, 40, len(eta))
    wins = rng.binomial(
        trials, rng.beta(chance / spread, (1 - chance) / spread) if spread else chance
    )
    return np.column_stack([wins, trials - wins])


def expected_dispersion(family, X, y):
    """The documented rule, from statsmodels' fit."""
    kind = sm.families.Poisson() if family == "poisson" else sm.families.Binomial()
    result = sm.GLM(y, sm.add_constant(X), kind).fit(tol=1e-13)
    design = sm.add_constant(X)
    if family == "poisson":
        error, variance, skew, pairs = y - result.mu, result.mu, 1, 1
    else:
        trials = y.sum(axis=1)
        error, variance = y[:, 0] - trials * result.mu, trials * result.mu * (1 - result.mu)
        skew, pairs = 1 - 2 * result.mu, 1 - 1 / trials
    leverage = variance * np.sum(design @ np.linalg.inv(design.T * variance @ design) * design, 1)
    pearson = np.sum(error**2 / variance)
    score = np.sum(error**2 - skew * error - variance + leverage * variance * pairs)
    rejected = score / np.sqrt(2 * np.sum(pairs * variance**2)) > 2.33
    rejected &= stats.chi2.sf(pearson, result.df_resid) < 0.01
    return pearson / result.df_resid if rejected else 1


@count_families
def test_the_rule_at_the_edge_of_its_tests(family):
    found = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(60, 5))
        y = counts(family, X[:, 0], rng, 0.04)
        found.append(bl.occam_window(X, y, family=family).dispersion)
        assert_allclose(found[-1], expected_dispersion(family, X, y), rtol=1e-6)
    assert 10 < found.count(1) < 50


@count_families
@pytest.mark.parametrize("given", [None, 2.5, 1])
def test_it_divides_log_likelihoods_and_multiplies_covariances(family, given):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 3))
    y = counts(family, 0.4 * X[:, 0], rng, 0.5)
    post = bl.occam_window(X, y, family=family, dispersion=given, ratio=np.inf)
    phi = given or expected_dispersion(family, X, y)
    post = pickle.loads(pickle.dumps(post))
    assert_allclose([post.dispersion, post.best_model().dispersion], phi, rtol=1e-6)
    assert f"dispersion {phi:.4g}" in " ".join(str(post.summary()).split())
    fits = all_fits(family, X, y, [[0], [1], [2]])
    penalty = np.log(y.sum() if family == "binomial" else 80) / 2
    for terms, (columns, score, own) in fits.items():
        model = post.model(terms)
        expected = (score + len(terms) * penalty) / phi - len(terms) * penalty
        assert_allclose(post.models.log_evidence[post.models.index(terms)], expected, atol=1e-6)
        assert_allclose(model.models.log_evidence, expected, atol=1e-6)
        assert_allclose(model.covariance(columns, intercept=True), phi * own.cov, atol=1e-8)
    reduced = bl.reduce(X, y, family=family, dispersion=given)
    assert bl.average(reduced, model_prior=bl.Uniform(), evidence=bl.BIC()).inclusion == (
        pytest.approx(post.inclusion, abs=1e-6)
    )


@pytest.mark.parametrize("phi", [1 + 1e-9, 1.5, 40])
def test_a_new_count_has_that_many_times_its_mean_in_variance(phi):
    X, y = simulate("poisson", 60, 2, 0)
    new = bl.occam_window(X, y, family="poisson", always=[0, 1], dispersion=phi).predict(X[:3])
    outcomes = np.arange(3000)
    chances = np.exp(-new.log_score(outcomes[None]))
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(chances @ outcomes, new.mean)
    assert_allclose(chances @ outcomes**2 - new.mean**2, phi * new.mean)


@count_families
def test_frequencies_are_repeated_rows_and_trials_are_not(family):
    rng = np.random.default_rng(1)
    X, repeats = rng.normal(size=(50, 3)), rng.integers(4, size=50)
    y, rows = counts(family, X[:, 0], rng, 0.3), np.repeat(np.arange(50), repeats)
    post = bl.occam_window(X, y, weights=repeats, family=family)
    assert_allclose(post.dispersion, expected_dispersion(family, X[rows], y[rows]), rtol=1e-6)
    if family == "binomial":
        shares = bl.occam_window(X, y[:, 0] / y.sum(axis=1), weights=y.sum(axis=1), family=family)
        assert_allclose(shares.dispersion, expected_dispersion(family, X, y), rtol=1e-6)
        assert bl.occam_window(X, y[:, 0] > 5, weights=50 * repeats, family=family).dispersion == 1


@count_families
@searches
def test_overdispersed_noise_is_not_selected(search, family):
    high = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(200, 10)), counts(family, np.zeros(200), rng, 1)
        high += np.count_nonzero(search(X, y, family=family).inclusion > 0.95)
    assert high <= 2


def test_small_poisson_means_with_varied_exposures_keep_a_dispersion_of_1():
    plain = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X, offset = rng.normal(size=(300, 4)), 1.5 * rng.normal(size=300) - 3.4
        y = rng.poisson(np.exp(offset + 0.3 * X[:, 0]))
        plain += bl.occam_window(X, y, family="poisson", offset=offset).dispersion == 1
    assert plain >= 97


@pytest.mark.parametrize("columns", [70, 99, 400])
def test_with_many_columns_it_comes_from_forward_selection(columns):
    rng = np.random.default_rng(columns)
    X = rng.normal(size=(100, columns))

    def dispersion(y):
        return bl.occam_window(X, y, family="poisson", max_size=1).dispersion

    assert 7 < dispersion(rng.negative_binomial(1, 1 / 11, 100)) < 16
    assert dispersion(rng.poisson(np.exp(2 + 0.4 * X[:, :5].sum(axis=1)))) == 1


def test_copies_and_a_group_of_zeros_do_not_change_it():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(80, 2))
    y = counts("poisson", X[:, 0], rng, 0.5)
    expected = expected_dispersion("poisson", X[40:], y[40:])
    y[:40] = 0
    with pytest.warns(bl.SeparationWarning):
        post = bl.occam_window(np.c_[X, X[:, 0], np.arange(80) < 40], y, family="poisson")
    assert_allclose(post.dispersion, expected, rtol=1e-6)


@searches
def test_saturated_tables(search):
    table = pd.DataFrame({"a": list("xxyy"), "b": list("uvuv"), "k": [90, 10, 15, 85]})
    X = np.array([[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 1]])
    options = {"evidence": bl.BIC(), "family": "poisson"}
    post = search("k ~ a * b", table, **options)
    gain = stats.poisson.logpmf(table.k, table.k).sum() - fit("poisson", X[:, :0], table.k).loglik
    assert_allclose(post.models.log_evidence[0], gain - 1.5 * np.log(4))
    assert_allclose(post.predict(table).mean, table.k)
    assert post.dispersion == 1
    forced = search("k ~ a * b", table, always="a:b", **options)
    assert_allclose(forced.coef_sd[2] ** 2, (1 / table.k).sum())
    shares = search("cbind(k, 100 - k) ~ a * b", table, family="binomial", evidence=bl.BIC())
    assert_allclose(shares.predict(table).mean, table.k / 100)
    with pytest.warns(bl.SeparationWarning):
        empty = search("k ~ a * b", table.assign(k=[90, 0, 15, 85]), **options)
    assert_allclose(empty.predict(table).mean, [90.5, 0.5, 15.5, 85.5], rtol=1e-6)


@pytest.mark.parametrize(
    ("family", "dispersion", "message"),
    [
        ("gaussian", 2, "only to counts"),
        ("cox", 2, "only to counts"),
        ("poisson", 0, "above 0"),
        ("poisson", 1e300, "1e12"),
    ],
)
def test_bad_dispersions(family, dispersion, message):
    X, y = simulate("cox" if family == "cox" else "poisson", 30, 2, 0)
    with pytest.raises(ValueError, match=message):
        bl.occam_window(X, y, family=family, dispersion=dispersion)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
@pytest.mark.parametrize("total", [1, 1 + 1e-12])
@pytest.mark.parametrize("max_size", [None, 1])
def test_weights_that_sum_to_1_are_told_that_they_are_frequencies(family, total, max_size):
    X, y = simulate(family, 50, 3, 0)
    with pytest.raises(ValueError, match=r"^the weights sum to about 1.*frequencies"):
        bl.occam_window(X, y, family=family, weights=np.full(50, total / 50), max_size=max_size)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize(("origin", "unit"), [(400, 10), (730_000, 365.25), (2_400_000, 24)])
def test_times_that_differ_by_rounding_are_tied(ties, origin, unit):
    X, y = simulate("cox", 150, 3, 0)
    start = origin + np.random.default_rng(0).integers(400, size=150)
    computed = (start + y[:, 0]) / unit - start / unit
    assert len(set(computed)) > len(set(y[:, 0]))
    post, meant = (
        bl.occam_window(X, np.c_[time, y[:, 1]], family="cox", ties=ties)
        for time in (computed, y[:, 0] / unit)
    )
    assert_allclose(post.models.log_evidence, meant.models.log_evidence, atol=1e-9)
    times = meant.survival(X[:2]).times
    assert_allclose(post.survival(X[:2], times).prob, meant.survival(X[:2]).prob)


def test_timestamps_and_tiny_times_stay_distinct():
    X, y = simulate("cox", 100, 2, 1)
    expected = bl.occam_window(X, y, family="cox").models.log_evidence
    for time in 1.7e9 + y[:, 0], 1e-30 * y[:, 0], 2 ** y[:, 0] - 1:
        post = bl.occam_window(X, np.c_[time, y[:, 1]], family="cox")
        assert_allclose(post.models.log_evidence, expected)


def test_a_time_limit_during_the_estimate_leaves_the_null_models_and_no_proof():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"f": pd.Categorical(np.arange(8000) % 1500)})
    y = rng.poisson(3 * rng.exponential(size=1500)[X.f.cat.codes])
    with pytest.warns(bl.NotProvenWarning):
        post = bl.occam_window(X, y, family="poisson", max_size=0, time_limit=0.001)
    assert not post.exact
    assert_allclose(post.dispersion, y.var(ddof=1) / y.mean())
