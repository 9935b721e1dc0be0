import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax

import bayesleaps as bl
from glm_oracle import FAMILIES, all_fits, fit, model_sets, respond, simulate

families = pytest.mark.parametrize("family", FAMILIES)


def assert_is_window(post, fits, ratio=20):
    best = max(score for _, score, _ in fits.values())
    expected = {terms for terms, (_, score, _) in fits.items() if score > best - np.log(ratio)}
    assert post.exact
    assert set(model_sets(post)) == expected
    first = 0 if post.family == "cox" else 1
    for i, terms in enumerate(model_sets(post)):
        columns, score, own = fits[terms]
        assert_allclose(post.models.log_evidence[i], score, atol=1e-8)
        assert_allclose(post.models.bic[i], -2 * score, atol=1e-7)
        assert_allclose(post.models.coef[i, columns], own.coef[first:], atol=1e-7)
        assert_allclose(post.models.se[i, columns], np.sqrt(np.diag(own.cov))[first:], rtol=1e-6)
        assert_allclose(post.models.intercept[i], own.coef[0] if first else 0, atol=1e-7)


@pytest.mark.parametrize(
    ("family", "ties"), [*((family, "efron") for family in FAMILIES), ("cox", "breslow")]
)
def test_window_equals_brute_force_with_a_factor_weights_and_an_offset(family, ties):
    rng = np.random.default_rng(1)
    X, y = simulate(family, 70, 4, 1)
    level, weights, offset = rng.integers(3, size=70), rng.integers(4, size=70), rng.random(70)
    table = pd.DataFrame(X).assign(level=pd.Categorical(level))
    post = bl.occam_window(
        table, y, family=family, ties=ties, weights=weights, offset=offset, ratio=300
    )
    rows = np.repeat(np.arange(70), weights)
    design = np.column_stack([X, level == 1, level == 2])[rows]
    terms = [[0], [1], [2], [3], [4, 5]]
    fits = all_fits(family, design, y[rows], terms, offset=offset[rows], ties=ties)
    assert 2 < len(post.models) < 32
    assert_is_window(post, fits, 300)


def test_binomial_counts_equal_brute_force_and_shares():
    rng = np.random.default_rng(2)
    X, trials = rng.standard_normal((12, 4)), rng.integers(5, 40, 12)
    wins = rng.binomial(trials, 1 / (1 + np.exp(-0.5 * X[:, 0])))
    counts = np.column_stack([wins, trials - wins])
    post = bl.occam_window(X, counts, family="binomial")
    assert_is_window(post, all_fits("binomial", X, counts, [[0], [1], [2], [3]]))
    shares = bl.occam_window(X, wins / trials, weights=trials, family="binomial")
    assert_allclose(shares.models.prob, post.models.prob)


def test_huge_frequencies_equal_repeated_rows_under_efron():
    X, y = simulate("cox", 20, 2, 3)
    weights = np.random.default_rng(3).integers(200, 900, 20)
    post = bl.occam_window(X, y, family="cox", weights=weights, always=[0])
    rows = np.repeat(np.arange(20), weights)
    expected = fit("cox", X[rows], y[rows])
    assert_allclose(post.model([1]).coef, expected.coef, atol=1e-7)
    assert bl.occam_window(X, y, family="cox", weights=1e9 * weights).exact


def hard_case(family, seed):
    """Small samples with skewed, collinear, dependent and separating columns, under any prior."""
    rng = np.random.default_rng(seed)
    n, p = rng.choice([40, 80, 300]), 11
    X, _ = simulate(family, n, p, seed, rho=rng.choice([0, 0.6, 0.95]))
    X[:, 1] = np.exp(X[:, 1]) / 2
    X[:, 2] = rng.random(n) < 0.1
    y = respond(family, X[:, [0, 3, 6]] @ rng.normal(0, rng.choice([0.2, 0.8]), 3), rng)
    events = y[:, 1] if family == "cox" else y
    if seed % 3 == 0:
        events[X[:, 2] == 1] = 0
    if seed % 4 == 1:
        X[:, 5] = X[:, 3] + X[:, 4]
    if seed % 5 == 2:
        X[0, 6] = rng.choice([-1e6, 1e3, 1e6])
    priors = [bl.Uniform(), bl.BetaBinomial(1, 1), bl.Bernoulli(rng.uniform(0.1, 0.9, p))]
    options = {"family": family, "model_prior": priors[rng.integers(3)], "time_limit": None}
    options |= {"evidence": [bl.BIC(), bl.AIC()][rng.integers(2)], "max_size": rng.choice([4, p])}
    if seed % 2 == 0:
        options |= {"model_prior": priors[seed % 4 // 2], "groups": {"pair": [7, 8]}}
    return X, y, options


@families
@pytest.mark.parametrize("seed", range(20))
@pytest.mark.filterwarnings("ignore::bayesleaps.SeparationWarning")
def test_pruning_loses_no_model(family, seed):
    X, y, options = hard_case(family, seed)
    everything = bl.occam_window(X, y, ratio=np.inf, **options)
    inside = np.count_nonzero(everything.models.prob > everything.models.prob[0] / 20)
    post = bl.occam_window(X, y, **options)
    assert_array_equal(post.models.which, everything.models.which[:inside])
    assert_array_equal(post.models.log_evidence, everything.models.log_evidence[:inside])
    assert np.isfinite([post.coef, post.coef_sd]).all()


@families
def test_heredity_always_and_nbest(family):
    X, y = simulate(family, 200, 5, 4)
    data = pd.DataFrame(X, columns=list("abcde")).assign(y=y if y.ndim == 1 else y[:, 0])
    data["event"] = 1 if y.ndim == 1 else y[:, 1]
    formula = ("Surv(y, event)" if family == "cox" else "y") + " ~ (a + b + c + d) ** 2 + e"
    everything = bl.occam_window(formula, data, family=family, always="e", ratio=np.inf)
    # The graphs on each subset of four main effects.
    assert len(everything.models) == 1 + 4 + 6 * 2 + 4 * 8 + 64
    post = bl.occam_window(formula, data, family=family, always="e", ratio=1000, nbest=2)
    models = everything.models.to_frame()
    expected = models[models.prob > models.prob[0] / 1000].groupby("size").head(2)
    assert post.models.terms == tuple(expected.terms)


@families
def test_threads_change_no_bit(family):
    X, y = simulate(family, 300, 24, 5)
    one, many = (bl.occam_window(X, y, family=family, threads=t) for t in (1, 3))
    assert_array_equal(one.models.which, many.models.which)
    assert_array_equal(one.models.prob, many.models.prob)
    assert_array_equal(one.coef, many.coef)


@families
@pytest.mark.parametrize("evidence", [bl.BIC(), bl.GPrior("n")], ids=repr)
def test_average_enumerates_and_samples_the_same_posterior(family, evidence):
    X, y = simulate(family, 80, 13, 6, signal=0.3)
    options = {"family": family, "model_prior": bl.Uniform(), "evidence": evidence}
    everything = bl.occam_window(X, y, ratio=np.inf, **options)
    for tol in 0, None, 0.01:
        post = bl.average(X, y, tol=tol, method="enumerate", **options)
        assert post.exact
        assert (abs(post.inclusion - everything.inclusion) <= post.inclusion_error + 1e-12).all()
        assert_allclose(post.coef, everything.coef, atol=tol or 1e-6)
        assert_allclose(post.intercept_sd, everything.intercept_sd, atol=tol or 1e-6)
        assert_allclose(post.predict(X[:5]).mean, everything.predict(X[:5]).mean, rtol=2e-3)
    one, two = (bl.average(X, y, method="sample", threads=t, **options) for t in (1, 2))
    assert_allclose(one.inclusion, everything.inclusion, atol=0.02)
    assert_array_equal(one.inclusion, two.inclusion)


def test_average_equals_brute_force():
    X, y = simulate("poisson", 50, 4, 7)
    fits = all_fits("poisson", X, y, [[0], [1], [2], [3]])
    weights = softmax([score for _, score, _ in fits.values()])
    expected = weights @ [[j in terms for j in range(4)] for terms in fits]
    post = bl.average(X, y, family="poisson", model_prior=bl.Uniform(), evidence=bl.BIC())
    assert_allclose(post.inclusion, expected, atol=1e-6)


@families
def test_a_stopped_search_returns_its_best(family):
    X, y = simulate(family, 600, 150, 8)
    with pytest.warns(bl.NotProvenWarning):
        post = bl.occam_window(X, y, family=family, time_limit=0.1)
    assert not post.exact
    assert np.isfinite(post.coef).all()


@families
@pytest.mark.filterwarnings("ignore::bayesleaps.SeparationWarning")
def test_more_columns_than_rows(family):
    X, y = simulate(family, 50, 80, 9)
    with pytest.raises(ValueError, match="max_size"):
        bl.occam_window(X, y, family=family)
    post = bl.occam_window(X, y, family=family, max_size=2)
    everything = bl.occam_window(X, y, family=family, max_size=2, ratio=np.inf)
    assert len(everything.models) == 1 + 80 + 80 * 79 // 2
    assert len(post.models) == np.sum(everything.models.prob > everything.models.prob[0] / 20)
    assert np.isfinite(post.predict(X).interval()).all()


@families
def test_units_twins_and_constants(family):
    X, y = simulate(family, 150, 6, 10)
    X = np.round(X * 1024) / 1024
    plain = bl.occam_window(X, y, family=family)
    scale = np.array([1e150, 1e-150, 1, 1, 1, 1])
    moved = bl.occam_window(X * scale + [0, 0, 0, 1e9, 0, 0], y, family=family)
    assert_allclose(moved.models.prob, plain.models.prob, rtol=1e-7)
    assert_allclose(moved.coef * scale, plain.coef, rtol=1e-6)
    post = bl.occam_window(np.column_stack([X, X[:, 0], np.full(150, 3)]), y, family=family)
    assert_allclose(post.inclusion[[0, 7]], [post.inclusion[6], 0])
    assert not (post.models.which[:, 0] & post.models.which[:, 6]).any()


@families
def test_ill_conditioned_columns(family):
    X, y = simulate(family, 150, 4, 11)
    mixed = X.copy()
    mixed[:, 1] = X[:, 0] + 1e-9 * X[:, 1]
    X[:, 1] = (mixed[:, 1] - X[:, 0]) * 1e9
    post = bl.occam_window(mixed, y, family=family, ratio=np.inf).model([0, 1, 2, 3])
    expected = bl.occam_window(X, y, family=family, ratio=np.inf).model([0, 1, 2, 3])
    assert_allclose(post.models.log_evidence, expected.models.log_evidence, atol=1e-5)
    assert_allclose(post.coef[1] * 1e-9, expected.coef[1], atol=1e-5)


def test_a_level_with_no_events_gets_its_limit_and_firths_fit():
    x = np.repeat([0, 1], [30, 12])
    y = np.r_[np.ones(18), np.zeros(24)]
    with pytest.warns(bl.SeparationWarning, match="'dose'"):
        post = bl.occam_window(pd.DataFrame({"dose": x}), y, family="binomial")

    def loglik(k, n):
        return k * np.log(k / n) + (n - k) * np.log(1 - k / n)

    assert_allclose(post.models.log_evidence[0], loglik(18, 30) - loglik(18, 42) - np.log(42) / 2)
    # In a two-by-two table, Firth's fit adds a half to each cell.
    assert_allclose(post.models.coef[0], np.log(0.5 / 12.5 / (18.5 / 12.5)), atol=1e-6)
    assert "Separation" in str(post.summary())
    assert "Separation" in str(post.best_model().summary())
    with pytest.warns(bl.SeparationWarning):
        counts = bl.occam_window(x, y, family="poisson")
    assert_allclose(counts.models.coef[0], np.log(0.5 / 12 / (18.5 / 30)), atol=1e-6)


def test_complete_separation_names_only_its_cause():
    X, _ = simulate("binomial", 100, 8, 12)
    y = X[:, 2] > 0.1
    with pytest.warns(bl.SeparationWarning, match="of 'x2' grow"):
        post = bl.occam_window(X, y, family="binomial")
    null = fit("binomial", X[:, :0], y * 1.0).loglik
    assert_allclose(post.models.log_evidence, -null - post.models.size * np.log(100) / 2)
    assert len(post.models) == 8


def test_cox_with_a_monotone_likelihood():
    X, y = simulate("cox", 60, 2, 13)
    X[:, 1] = (y[:, 1] == 0) & (np.arange(60) % 2 == 0)
    with pytest.warns(bl.SeparationWarning, match="of 'x1' grow"):
        post = bl.occam_window(X, y, family="cox", always=[0, 1])
    model = sm.PHReg(y[:, 0], X, status=y[:, 1], ties="efron")

    def penalised(b):
        return -model.loglike(b) - np.linalg.slogdet(-model.hessian(b))[1] / 2

    assert_allclose(post.coef, minimize(penalised, [0, 0]).x, atol=1e-4)


def test_cox_with_times_in_the_order_of_a_column():
    X = np.random.default_rng(14).standard_normal((200, 3))
    y = np.column_stack([np.exp(X[:, 0]), np.ones(200)])
    with warnings.catch_warnings(action="ignore", category=bl.SeparationWarning):
        post = bl.occam_window(X, y, family="cox")
    limit = np.log(np.arange(1, 201)).sum()
    assert_allclose(post.models.log_evidence[0], limit - np.log(200) / 2, atol=1e-4)
    assert np.isfinite(post.coef).all()


def test_a_wild_value_is_fitted_or_refused():
    X, y = simulate("binomial", 200, 3, 1)
    expected = fit("binomial", X[1:], y[1:]).coef[1:]
    X[0, 0] = 1e9 * (2 * y[0] - 1)
    assert_allclose(
        bl.occam_window(X, y, family="binomial", always=range(3)).coef, expected, atol=1e-6
    )
    X[0, 0] *= 1e27
    for always in (), [0]:
        with pytest.raises(ValueError, match="does not converge, since column 'x0'"):
            bl.occam_window(X, y, family="binomial", always=always)
