"""A pickled GLM posterior has its models' fits, and no training row."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesleaps as bl
from bayesleaps.sklearn import BMAClassifier, BMARegressor
from glm_oracle import FAMILIES, respond, simulate

pytestmark = pytest.mark.filterwarnings("ignore::bayesleaps.SeparationWarning")


def again(value):
    return pickle.loads(pickle.dumps(value))


def figures(post, X):
    models, predicted = post.models, post.predict(X, offset=0.1)
    out = [post.coef, post.coef_sd, post.covariance(), post.effects().interval()]
    out += [models.coef, models.se, models.r2, models.bic, models.log_evidence, models.intercept]
    out += [predicted.mean, predicted.interval(), post.sample(3).coef]
    return [*out, *post.survival(X, offset=0.1)] if post.family == "cox" else out


@pytest.mark.parametrize(
    ("search", "options"),
    [
        (bl.occam_window, {}),
        (bl.occam_window, {"evidence": bl.HyperG(), "max_size": 2}),
        (bl.average, {}),
        (bl.average, {"evidence": bl.GaussianPrior(1.0), "method": "sample", "tol": 0.02}),
    ],
)
@pytest.mark.parametrize("family", FAMILIES)
def test_everything_works_after_unpickling(family, search, options):
    X, y = simulate(family, 80, 7, 1)
    X[:, 1] = np.arange(80) < 9
    (y[:, 1] if family == "cox" else y)[:9] = 0
    options = options | {"always": [2], "groups": {"g": [4, 5]}, "offset": X[:, 6] / 9}
    post = search(X, y, family=family, weights=1 + np.arange(80) % 2, **options)
    copy = again(again(post))
    with pytest.raises(ValueError, match="offset"):
        copy.predict(X)
    for part in (
        lambda whole: whole,
        lambda whole: whole.model(len(post.models) - 1),
        lambda whole: whole.best_model().median_model(),
        lambda whole: whole.median_model(),
        lambda whole: again(whole.median_model()).best_model(),
    ):
        with warnings.catch_warnings(action="ignore"):
            first, second = part(post), part(copy)
        for expected, found in zip(figures(first, X[:4]), figures(second, X[:4]), strict=True):
            assert_allclose(found, expected, rtol=1e-6, atol=1e-7)
        assert str(second.summary()) == str(first.summary())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_median_model_that_is_not_listed_is_stored(family):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=200)
    X, y = np.column_stack([hidden] * 3 + [rng.normal(size=200)]), respond(family, hidden, rng)
    post = bl.occam_window(X, y, family=family)
    assert () not in post.models.terms
    with pytest.warns(UserWarning, match="credible set"):
        median, expected = again(post).median_model(), post.median_model()
    assert median.models.terms == ((),)
    assert_allclose(median.predict(X).interval(), expected.predict(X).interval())


@pytest.mark.parametrize("columns", [5, 400])
@pytest.mark.parametrize("family", ["gaussian", *FAMILIES, "classifier", "regressor"])
def test_no_pickle_has_a_value_for_each_row(family, columns):
    rows = 211
    X = np.random.default_rng(0).normal(size=(rows, columns))
    kind = family if family in FAMILIES else "binomial"
    y = respond(kind, X[:, 0], np.random.default_rng(1), tied=False)
    if family in ("classifier", "regressor"):
        fitted = (BMAClassifier if family == "classifier" else BMARegressor)(tol=0.05).fit(X, y)
        post = fitted.posterior_
    else:
        fitted = post = bl.average(X, y, family=family, tol=0.05)
    post.predict(X).interval()
    stored = pickle.dumps(fitted)
    assert not any(all(value.tobytes() in stored for value in row[:3]) for row in X)
    for name, values in post.__getstate__()["core"].items():
        if name.startswith("glm.") and np.size(values):
            assert np.size(values) % rows, name


def test_a_logistic_pickle_does_not_grow_with_the_rows():
    X, y = simulate("binomial", 20_000, 3, 0)
    few, many = (
        len(pickle.dumps(bl.occam_window(X[:n], y[:n], family="binomial", ratio=np.inf)))
        for n in (200, 20_000)
    )
    assert abs(many - few) < 20


def test_many_baselines_are_stored_compactly():
    X, y = simulate("cox", 3000, 8, 0, tied=False, signal=0.3)
    post = bl.occam_window(X, y, family="cox", ratio=np.inf)
    copy = again(post)
    exact, stored = post.survival(X[:5]), copy.survival(X[:5])
    assert len(pickle.dumps(post)) < len(post.models) * len(exact.times)
    assert_array_equal(stored.times, exact.times)
    assert_allclose(stored.prob, exact.prob, atol=1e-4)
    assert (np.diff(stored.prob) <= 0).all()
    for place, error in (0, 1e-7), (200, 1e-3):
        curves = [whole.model(place).survival(X[:5]).prob for whole in (post, copy)]
        assert_allclose(*curves, atol=error)


@pytest.mark.parametrize("field", ["fits.mean", "fits.r2", "fits.hazards.start", "glm.event_times"])
def test_damaged_fits_are_refused(field):
    state = bl.average(*simulate("cox", 40, 3, 0), family="cox").__getstate__()
    state["core"][field] = state["core"][field][:-1]
    with pytest.raises(ValueError, match="damaged"):
        bl.Posterior.__new__(bl.Posterior).__setstate__(state)
