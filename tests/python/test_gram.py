"""Cross products and published statistics, against the rows that they came from."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import load_diabetes

import bayesleaps as bl
from test_storage import SEARCHES, assert_alike

X, Y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)


def products(X, y):
    X, y = X - X.mean(axis=0), y - y.mean()
    return X.T @ X, X.T @ y, y @ y, len(y)


def statistics(X, y):
    fits = [stats.linregress(column, y) for column in np.asarray(X).T]
    return pd.DataFrame(X).corr(), np.array([fit.slope / fit.stderr for fit in fits]), len(y)


@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
@pytest.mark.parametrize(
    "options",
    [{}, {"always": "age", "groups": {"fats": ["s1", "s2"]}}, {"exclusive": [["s3", "s4"]]}],
)
@pytest.mark.parametrize("evidence", [bl.BIC(), bl.HyperG(), bl.GaussianPrior(1.0)])
def test_products_give_the_answer_of_the_rows(search, options, evidence):
    reduced = bl.reduce_gram(*products(X, Y), **options)
    centred = X - X.mean()
    expected = search(centred, Y - Y.mean(), evidence=evidence, **options)
    for each in reduced, pickle.loads(pickle.dumps(reduced)):
        post = search(each, evidence=evidence)
        assert_alike(post, expected, 1e-6)
        assert_allclose(post.predict(centred[:4]).sd, expected.predict(centred[:4]).sd)


def test_statistics_give_the_standardised_answer():
    post = bl.average(bl.reduce_summary(*statistics(X, Y)))
    assert_alike(post, bl.average((X - X.mean()) / X.std(), (Y - Y.mean()) / Y.std()))
    assert "from standardised statistics" in " ".join(str(post.summary()).split())


@pytest.mark.parametrize("shape", [(60, 9), (12, 14), (40, 150)])
def test_a_singular_matrix_is_fine(shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape)
    X[:, 2], X[:, 3], X[:, 4] = X[:, 0], X[:, 1] - 2 * X[:, 5], 0
    y = X[:, 0] + X[:, 3] + rng.standard_normal(len(X))
    reduced = bl.reduce_gram(*products(X, y))
    expected = bl.occam_window(X, y, max_size=3)
    for each in reduced, pickle.loads(pickle.dumps(reduced)):
        assert_alike(bl.occam_window(each, max_size=3), expected, 1e-6)
        assert_allclose(bl.average(each).inclusion, bl.average(X, y).inclusion, atol=0.05)


def test_rounded_correlations_are_accepted_with_a_warning():
    more = X.assign(total=X.s1 + X.s5 * 40, gap=X.s2 - X.s3, load=X.bp + X.age)
    correlation, z, n = statistics(more, Y)
    exact = bl.average(bl.reduce_summary(correlation, z, n))
    with pytest.warns(UserWarning, match="slightly indefinite"):
        rounded = bl.average(bl.reduce_summary(correlation.round(4), z, n))
    rows = stats.zscore(more)
    assert_allclose(rounded.predict(rows).mean, exact.predict(rows).mean, atol=0.03)


def test_rounded_statistics_of_nearly_dependent_columns_are_accepted():
    near = X.s1 + X.s5 * 40 + 1e-3 * np.random.default_rng(0).standard_normal(len(X))
    correlation, z, n = statistics(X.assign(near=near), Y)
    exact, rounded = (bl.average(bl.reduce_summary(correlation, t, n)) for t in (z, z.round(2)))
    assert_allclose(rounded.inclusion, exact.inclusion, atol=0.03)


def test_a_constant_that_centring_left_as_rounding_is_constant():
    more = X.assign(tenth=0.1, third=1 / 3, small=X.bmi**2 * 1e-14).to_numpy().copy(order="C")
    assert products(more, Y.to_numpy())[0][10, 10] > 0
    post = bl.average(bl.reduce_gram(*products(more, Y.to_numpy())))
    assert_allclose(post.inclusion, bl.average(more, Y).inclusion, atol=1e-6)


def test_a_wide_matrix_may_be_shrunk_as_the_manual_says():
    wide = np.random.default_rng(0).standard_normal((50, 201))
    correlation, z, n = statistics(wide[:, :-1], 2 * wide[:, 0] + wide[:, -1])
    shrunk = 0.9 * correlation + 0.1 * np.eye(200)
    assert bl.average(bl.reduce_summary(shrunk, 0.9 * z, n)).inclusion[0] > 0.99
    with pytest.raises(ValueError, match="more than all of y"):
        bl.reduce_gram(np.eye(10), np.full(10, 0.5), 1.0, 11)


@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [
        ([("bmi", "bp")], 0.9, "not symmetric.*'bmi', 'bp'"),
        ([("bmi", "bp"), ("bp", "bmi")], 1.2, "'bmi', 'bp' by more than 1"),
        ([("s1", "s2"), ("s2", "s1")], -0.9, "not positive semidefinite.*'s1', 's2'"),
        ([("s1", "s2")], np.nan, "NaN.*'s1', 's2'"),
        ([("bp", "bp")], 2.0, "'bp' has no 1"),
    ],
)
def test_a_bad_matrix_is_refused_by_its_columns(cells, value, message):
    correlation, z, n = statistics(X, Y)
    for cell in cells:
        correlation.loc[cell] = value
    with pytest.raises(ValueError, match=message):
        bl.reduce_summary(correlation, z, n)


def test_statistics_that_go_against_the_matrix_are_named():
    def pair(r, z, n):
        return bl.reduce_summary([[1, r, 0], [r, 1, 0], [0, 0, 1]], [*z, 0.3], n, names="abc")

    with pytest.raises(ValueError, match=r"more than all of y.*'a', 'b'"):
        pair(0.99, [8, -8], 500)
    with pytest.raises(ValueError, match="'a', 'b' are dependent"):
        pair(1, [8, 3], 500)
    with pytest.warns(UserWarning, match="signs of z for 'a', 'b'"):
        pair(0.95, [6, -6], 100_000)


def test_labels_and_shapes_must_agree():
    xtx, xty, yty, n = products(X, Y)
    for arguments, options, message in [
        ((xtx, xty[::-1], yty, n), {}, "labels of xty"),
        ((xtx[::-1], xty, yty, n), {}, "labels of the rows of xtx"),
        ((xtx[1:], xty, yty, n), {}, "square"),
        ((xtx, xty[1:], yty, n), {}, "xty has 9 values"),
        ((xtx, xty, yty, n), {"names": "ab"}, "names has 2"),
        ((xtx, xty, yty, n), {"names": "a" * 10}, "repeated"),
        ((xtx, xty, -1, n), {}, "yty"),
        ((xtx, xty, yty / 10, n), {}, "more than all of y"),
    ]:
        with pytest.raises(ValueError, match=message):
            bl.reduce_gram(*arguments, **options)
