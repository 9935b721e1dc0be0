import pickle
from functools import partial

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from numpy.polynomial.polynomial import polyvander
from numpy.testing import assert_allclose
from scipy import stats

import bayesleaps as bl
from bayesleaps.models import BetaBinomial, Binomial, GaussianLinear, InverseGamma


def problem(rows, count, kind):
    rng = np.random.default_rng(rows * count)
    root = rng.normal(size=(count, 2 if kind == "singular" else count)) / np.sqrt(count)
    cov = {"number": 0.7, "vector": rng.uniform(0, 2, count)}.get(kind, root @ root.T)
    dense = cov if np.ndim(cov) == 2 else cov * np.eye(count)
    mean = rng.normal(size=count)
    X = rng.normal(size=(rows, count))
    return X, X @ mean + rng.normal(size=rows), mean, cov, dense


def test_coin():
    fair = Binomial(prob=0.5).log_evidence(successes=115, trials=200)
    free = BetaBinomial(1, 1).log_evidence(successes=115, trials=200)
    assert_allclose(np.exp([fair, free]), [0.005956, 0.004975], atol=5e-7)
    result = bl.compare({"fair": fair, "free": free})
    assert result.bayes_factor("fair", "free") == pytest.approx(1.197, abs=5e-4)
    assert result.best == "fair"


def test_counts_at_the_edges():
    assert Binomial(1).log_evidence(5, 5) == 0
    assert Binomial(0).log_evidence(1, 5) == -np.inf
    assert BetaBinomial(2, 3).log_evidence(0, 0) == pytest.approx(0, abs=1e-14)
    assert BetaBinomial(2, 3).log_evidence(2, 2) == pytest.approx(np.log(2 / 5 * 3 / 6))
    assert BetaBinomial().log_evidence(3e6, 1e7) == pytest.approx(-np.log(1e7 + 1))


@pytest.mark.parametrize("kind", ["number", "vector", "matrix", "singular"])
@pytest.mark.parametrize("shape", [(30, 4), (5, 9), (1, 1), (6, 510)])
@pytest.mark.parametrize("noise", [0.25, InverseGamma(3, 2)])
def test_linear_matches_the_joint_density(kind, shape, noise):
    X, y, mean, cov, dense = problem(shape[0] + 1, shape[1], kind)
    known = noise == 0.25

    def marginal(X, y):
        gram = X @ dense @ X.T + (noise if known else 1) * np.eye(len(y))
        if known:
            return stats.multivariate_normal(X @ mean, gram).logpdf(y)
        return stats.multivariate_t(X @ mean, gram * 2 / 3, df=6).logpdf(y)

    fit = GaussianLinear(mean, cov, noise).fit(X[1:], y[1:])
    assert fit.log_evidence == pytest.approx(marginal(X[1:], y[1:]), abs=1e-9)
    predictive = marginal(X, y) - marginal(X[1:], y[1:])
    assert fit.predict(X[:1]).logpdf(y[0]) == pytest.approx(predictive, abs=1e-8)

    X, y = X[1:], y[1:]
    inverse = np.linalg.inv(X @ dense @ X.T + (noise if known else 1) * np.eye(len(y)))
    gain, residuals = dense @ X.T @ inverse, y - X @ mean
    mean_noise = 1 if known else (2 + residuals @ inverse @ residuals / 2) / (2 + len(y) / 2)
    covariance = mean_noise * (dense - gain @ X @ dense)
    assert_allclose(fit.coef, mean + gain @ residuals, atol=1e-9)
    assert_allclose(fit.covariance, covariance, atol=1e-9)
    assert_allclose(fit.predict(X, mean_response=True).sd ** 2, np.diag(X @ covariance @ X.T))


def test_raw_powers_keep_their_digits():
    x = np.linspace(0, 1000, 12)
    X, y = polyvander(x, 6), np.sin(x / 300)
    with mp.workdps(90):
        features, response = mp.matrix(X.tolist()), mp.matrix(y.tolist())
        gram = features * features.T + mp.eye(12) / 64
        square = (response.T * mp.lu_solve(gram, response))[0]
        expected = -(square + mp.log(mp.det(2 * mp.pi * gram))) / 2
    found = GaussianLinear(noise_var=1 / 64).log_evidence(X, y)
    assert found == pytest.approx(float(expected), abs=1e-9)


def test_many_rows_and_no_features():
    y = np.random.default_rng(0).normal(size=300_000)
    n, noise_only = len(y), stats.norm.logpdf(y).sum()
    with_mean = noise_only + (y.sum() ** 2 / (n + 1) - np.log(n + 1)) / 2
    assert GaussianLinear().log_evidence(np.ones(n), y) == pytest.approx(with_mean, abs=1e-7)
    empty = GaussianLinear().fit(np.empty((n, 0)), y)
    assert empty.log_evidence == pytest.approx(noise_only, abs=1e-7)
    assert_allclose(empty.predict(np.empty((2, 0))).sd, 1)


def test_tables_are_matched_by_name():
    X, y = bl.datasets.uscrime()
    fit = GaussianLinear().fit(X, y)
    assert_allclose(fit.predict(X.iloc[:, ::-1]).mean, X @ fit.coef)


def test_priors_in_log_space():
    evidences = {"a": -1e9, "b": -1e9 + 2, "never": -np.inf, "far": -2e9}
    result = bl.compare(evidences, {"b": 1, "a": 3, "far": 2, "never": 2})
    assert_allclose(result.prob, np.array([3, np.e**2, 0, 0]) / (3 + np.e**2), rtol=1e-14)
    assert_allclose(result.prior, [3 / 8, 1 / 8, 1 / 4, 1 / 4])
    assert result.posterior_odds("a", "b") == pytest.approx(3 / np.e**2)
    assert result.bayes_factor("a", "far", log=True) == 1e9
    assert result.bayes_factor("a", "never") == np.inf
    assert_allclose(bl.compare(pd.Series(evidences), [3, 1, 2, 2]).to_frame(), result.to_frame())
    assert max(map(len, str(result.summary()).splitlines())) <= 80


@pytest.mark.parametrize(
    ("factor", "word", "bic_word"),
    [
        (2.5, "negligible", "weak"),
        (2.9, "negligible", "positive"),
        (3.1, "some", "positive"),
        (19, "strong", "positive"),
        (21, "strong", "strong"),
        (101, "decisive", "strong"),
        (150, "decisive", "very strong"),
    ],
)
def test_strength(factor, word, bic_word):
    result = bl.compare({"<b>": 0, "$a$": np.log(factor)})
    assert result.strength("<b>", "$a$") == result.strength("$a$", "<b>") == word
    assert result.summary().body[0][-1] == word
    assert result.summary("bic").body[0][-1] == bic_word
    assert "<b>" not in result.summary()._repr_html_()


def test_a_posterior_uses_the_same_words():
    post = bl.occam_window(*bl.datasets.uscrime())
    assert post.strength(0, 1) == "negligible"
    assert post.strength(0, -1, scale="bic") == "positive"


def test_mixture():
    x, new = np.linspace(-1, 1, 20), np.array([0.3, 3])
    y = x + 0.2 * x**2 + np.random.default_rng(0).normal(size=20) / 5
    noises = {1: 0.04, 2: InverseGamma(2, 0.1)}
    fits = {
        order: GaussianLinear(noise_var=noise, expand=partial(polyvander, deg=order)).fit(x, y)
        for order, noise in noises.items()
    }
    result = pickle.loads(pickle.dumps(bl.compare(fits, [1, 4])))
    each = [fit.predict(new).cdf(0.4) for fit in fits.values()]
    assert isinstance(result.predict(new), bl.Predictive)
    assert_allclose(result.predict(new).cdf(0.4), result.prob @ each, rtol=1e-7)
    plain = {k: GaussianLinear(noise_var=v).fit(polyvander(x, k), y) for k, v in noises.items()}
    by_name = bl.compare(plain, [1, 4]).predict({k: polyvander(new, k) for k in (2, 1)})
    assert_allclose(by_name.mean, result.predict(new).mean)


LINE = GaussianLinear()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bl.compare([1, 2]), "must be a dict"),
        (lambda: bl.compare({}), "at least one"),
        (lambda: bl.compare({"a": np.nan}), "finite or -inf"),
        (lambda: bl.compare({"a": LINE}), "GaussianLinear.fit"),
        (lambda: bl.compare({"a": -np.inf, "b": 0}, [1, 0]), "Every model"),
        (lambda: bl.compare({"a": 0}, [1, 1]), "one weight"),
        (lambda: bl.compare({"a": 0}, [-1]), "from 0 up"),
        (lambda: bl.compare({"a": 0}, {"b": 1}), "prior names 'b'"),
        (lambda: bl.compare({"a": 0}).bayes_factor("a", "A"), "Did you mean 'a'"),
        (lambda: bl.compare({"a": 0}).summary("other"), "scale"),
        (lambda: bl.compare({"a": 0}).predict([1]), "cannot predict"),
        (lambda: bl.compare({"a": LINE.fit([1], [1]), "b": LINE.fit([1], [2])}), "different y"),
        (lambda: bl.compare({"a": LINE.fit([1], [1])}).predict([[1, 2]]), "For the model 'a'"),
        (lambda: Binomial(50), "from 0 to 1"),
        (lambda: Binomial().log_evidence(3, 2), "more than"),
        (lambda: BetaBinomial().log_evidence(0.5, 2), "whole number"),
        (lambda: GaussianLinear(noise_var=0), "noise_var"),
        (lambda: GaussianLinear(prior_cov=-1), "negative variance"),
        (lambda: GaussianLinear(prior_cov=np.inf), "finite"),
        (lambda: GaussianLinear(prior_cov=[[1, 0], [0.5, 1]]), "symmetric"),
        (lambda: GaussianLinear(prior_cov=[[1, 2], [2, 1]]), "semidefinite"),
        (lambda: GaussianLinear([0, 0]).fit([1], [1]), "prior_mean has shape"),
        (lambda: LINE.fit([1, np.nan], [1, 2]), "missing"),
        (lambda: LINE.fit([1, 2], [1]), "one value for each row"),
        (lambda: LINE.fit(pd.DataFrame({"f": pd.Categorical(list("ab"))}), [1, 2]), "factors 'f'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
