import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import bayesleaps as bl
from bayesleaps.sklearn import BMAClassifier, BMARegressor

EXACT = "Its y is an exact combination of columns, so the evidence is unbounded."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "Weights are precisions, not repeated rows.",
    "check_sample_weight_equivalence_on_sparse_data": "The same.",
    "check_sample_weights_shape": EXACT,
    "check_sample_weights_not_overwritten": EXACT,
    "check_regressors_no_decision_function": EXACT,
}
SEARCHES = ["average", "occam_window"]


class NoisyRegressor(BMARegressor):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y + np.random.default_rng(0).normal(size=len(y)), sample_weight)


@pytest.fixture(scope="module")
def crime():
    return bl.datasets.uscrime()


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.parametrize("search", SEARCHES)
def test_estimator_checks(search):
    results = estimator_checks.check_estimator(
        BMARegressor(search), expected_failed_checks=EXPECTED_FAILURES, on_skip=None
    )
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "xfail"}
    assert failed.keys() == EXPECTED_FAILURES.keys()
    for name, error in failed.items():
        if EXPECTED_FAILURES[name] == EXACT:
            assert "exact combination" in str(error)
            getattr(estimator_checks, name)("NoisyRegressor", NoisyRegressor(search))


@pytest.mark.parametrize("search", SEARCHES)
def test_equals_the_function(crime, search):
    X, y = crime
    weights = np.arange(len(y)) % 3
    options = {"evidence": bl.GPrior("n"), "always": ["So"], "max_size": 6}
    model = BMARegressor(search, **options).fit(X, y, sample_weight=weights)
    post = getattr(bl, search)(X, y, weights=weights, **options)
    mean, sd = model.predict(X, return_std=True)
    assert_allclose(mean, post.predict(X).mean)
    assert_allclose(sd, post.predict(X).sd)
    assert_allclose(mean, X @ model.coef_ + model.intercept_)
    assert_allclose(model.inclusion_, post.inclusion)
    assert mean.flags.writeable


def test_grid_search_over_a_pipeline(crime):
    grid = {"bmaregressor__search": SEARCHES, "bmaregressor__max_size": [0, 5]}
    pipeline = make_pipeline(StandardScaler(), BMARegressor())
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(*crime)
    assert search.best_params_["bmaregressor__max_size"] == 5
    assert (search.best_estimator_.predict(crime[0], return_std=True)[1] > 0).all()


def test_selects_features(crime):
    X, y = crime
    pipeline = make_pipeline(BMARegressor("occam_window", threshold=0.9), LinearRegression())
    pipeline.fit(X, y)
    # Po1 leads a credible set with Po2.
    kept = ["M", "Ed", "Po1", "Ineq", "Prob"]
    assert list(pipeline[0].get_feature_names_out()) == kept
    assert_array_equal(pipeline[0].transform(X), X[kept])


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_factors_and_groups_are_selected_whole(table):
    rng = np.random.default_rng(1)
    a, noise, b = rng.normal(size=(3, 90))
    X = table({"a": a, "site": list("uvw") * 30, "noise": noise, "b": b})
    y = a + np.tile([0, 2, -2], 30) + rng.normal(size=90) / 2
    model = BMARegressor(groups={"pair": ["a", "b"]}).fit(X, y)
    assert model.get_support().tolist() == [True, True, False, True]
    assert len(model.coef_) == 5
    assert model.score(X, y) > 0.9


def test_random_state_is_the_seed(crime):
    def inclusion(state):
        return BMARegressor(method="sample", tol=0.05, random_state=state).fit(*crime).inclusion_

    assert_array_equal(
        inclusion(3), bl.average(*crime, method="sample", tol=0.05, seed=3).inclusion
    )
    assert_array_equal(inclusion(np.random.RandomState(1)), inclusion(np.random.RandomState(1)))


def test_bad_input(crime):
    X, y = crime
    model = BMARegressor().fit(X, y)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(X.iloc[:, ::-1])
    with pytest.raises(ValueError, match="masked"):
        model.fit(np.ma.masked_greater(X.to_numpy(), 6), y)
    with pytest.raises(ValueError, match="indexes of X and y"):
        model.fit(X, y[::-1])
    with pytest.raises(NotFittedError):
        model.predict(X)
    for name, value in ("search", "window"), ("threshold", 50), ("random_state", -1):
        with pytest.raises(ValueError, match=name):
            BMARegressor(**{name: value}).fit(X, y)


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.filterwarnings("ignore:With 30 features for 27 cases")
@pytest.mark.filterwarnings("ignore::bayesleaps.SeparationWarning")
@pytest.mark.parametrize("search", SEARCHES)
def test_classifier_checks(search):
    estimator_checks.check_estimator(BMAClassifier(search), on_skip=None)


@pytest.mark.parametrize("family", [None, "ordinal"])
def test_classifier_takes_any_number_of_classes(family):
    X, y = load_iris(return_X_y=True)
    model = BMAClassifier(family=family).fit(X, 10 * y)
    post = bl.average(X, y, family=family or "multinomial", evidence=bl.GaussianPrior(2.0))
    assert_allclose(model.predict_proba(X), post.predict(X).mean)
    assert model.score(X, 10 * y) > 0.95
    assert model.coef_.shape == ((4,) if family else (3, 4))
    without = BMAClassifier(family=family).fit(X, y, sample_weight=y != 1)
    assert_array_equal(without.predict_proba(X)[:, 1], 0)


def test_classifier_keeps_the_names_and_the_order_of_classes():
    X, y = load_iris(return_X_y=True)
    named = pd.Series(pd.Categorical.from_codes(y, ["small", "medium", "large"], ordered=True))
    model = BMAClassifier(family="ordinal").fit(X, named)
    assert model.posterior_.classes == ("small", "medium", "large")
    assert_allclose(
        model.predict_proba(X)[:, ::-1], BMAClassifier(family="ordinal").fit(X, y).predict_proba(X)
    )
    assert BMAClassifier().fit(X, named).posterior_.classes == ("large", "medium", "small")
    with pytest.raises(ValueError, match="their order"):
        BMAClassifier(family="ordinal").fit(X, named.astype(str))


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "gamma"])
def test_regressor_takes_a_family(family):
    X, y = load_diabetes(return_X_y=True)
    mean, sd = BMARegressor(family=family).fit(X, y).predict(X, return_std=True)
    wanted = bl.average(X, y, family=family).predict(X)
    assert_allclose(mean, wanted.mean)
    assert_allclose(sd, wanted.outcome.sd)
    with pytest.raises(ValueError, match="family"):
        BMARegressor(family="cox").fit(X, y)


def test_classifier_predicts_the_posteriors_probabilities(crime):
    X, y = crime
    X, high = X[["Ed", "Po1", "Ineq", "M"]], y > y.median()
    model = BMAClassifier().fit(X, np.where(high, "high", "low"))
    expected = (
        bl.average(X, high, family="binomial", evidence=bl.GaussianPrior(2.0)).predict(X).mean
    )
    assert_allclose(model.predict_proba(X)[:, 0], expected)
    assert_array_equal(model.predict(X) == "high", expected > 0.5)


def test_classifier_takes_wide_and_separable_data_with_no_warning():
    X = np.random.default_rng(0).normal(size=(80, 300))
    y = X[:, 0] + X[:, 1] > 0
    model = BMAClassifier(tol=0.02).fit(X[:60], y[:60])
    assert model.get_support(indices=True).tolist() == [0, 1]
    assert model.score(X[60:], y[60:]) > 0.85


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", ["BMARegressor", "BMAClassifier"])
@pytest.mark.parametrize(
    ("fitted", "new"),
    [
        ([0, 1, 2], [2, 1, 0]),
        ([0, 1, 2], [7, 8, 9]),
        ([0, 1, 2], ["2", "1", "0"]),
        (["2", "1", "0"], [0, 1, 2]),
        (None, ["x2", "x1", "x0"]),
    ],
)
def test_columns_go_by_position_unless_all_names_are_text(estimator, fitted, new):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 3))
    y = 1 * (2 * x[:, 0] + rng.logistic(size=80) > 0)
    model = getattr(bl.sklearn, estimator)()
    expected = model.fit(x, y).predict(x)
    model.fit(x if fitted is None else pd.DataFrame(x, columns=fitted), y)
    assert_allclose(model.predict(pd.DataFrame(x, columns=new)), expected)


@pytest.mark.parametrize("convert", [pa.table, pa.RecordBatch.from_pandas, pl.from_pandas])
def test_tables_of_other_libraries_keep_their_names(convert):
    X, y = bl.datasets.uscrime()
    X = X[["Ed", "Po1", "Ineq"]]
    model = bl.sklearn.BMARegressor().fit(convert(X), y)
    assert model.feature_names_in_.tolist() == ["Ed", "Po1", "Ineq"]
    assert_allclose(model.predict(convert(X)), bl.average(X, y).predict(X).mean)
    with pytest.raises(ValueError, match="same order"):
        model.predict(convert(X.iloc[:, ::-1]))
