"""Sparse and small-type X give the answers of float64, and reduced data survives a pickle."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

import bayesleaps as bl

FAMILIES = (
    "gaussian",
    "binomial",
    "poisson",
    "cox",
    "negative_binomial",
    "gamma",
    "ordinal",
    "multinomial",
)
FORMS = {
    "csc": sparse.csc_array,
    "csr_matrix": sparse.csr_matrix,
    "coo_of_integers": lambda X: sparse.coo_array(X.astype(np.int64)),
    "dok": sparse.dok_array,
    "int8": lambda X: X.astype(np.int8),
    "uint8_by_column": lambda X: X.astype(np.uint8, order="F"),
    "int16_reversed": lambda X: X[::-1, ::-1].astype(np.int16)[::-1, ::-1],
    "float32": lambda X: X.astype(np.float32),
    "table_of_int8": lambda X: pd.DataFrame(X.astype(np.int8)).add_prefix("x"),
    "sparse_table": lambda X: pd.DataFrame(X).add_prefix("x").astype(pd.SparseDtype(float, 0)),
}
SEARCHES = {
    "window": bl.occam_window,
    "enumerate": lambda *data, **options: bl.average(*data, method="enumerate", **options),
    "sample": lambda *data, **options: bl.average(*data, method="sample", tol=0.02, **options),
}


def genotypes(rng, rows, columns):
    return rng.binomial(2, rng.uniform(0.05, 0.4, columns), (rows, columns)).astype(float)


def response(rng, X, family):
    eta = (X[:, 1] - X[:, 1].mean()) - 0.8 * (X[:, 4] - X[:, 4].mean())
    if family == "cox":
        return np.c_[rng.exponential(np.exp(-eta)), rng.random(len(X)) < 0.8]
    if family in ("ordinal", "multinomial"):
        return np.digitize(2 * eta + rng.logistic(size=len(X)), [-0.7, 0.7])
    return {
        "gaussian": eta + rng.standard_normal(len(X)),
        "binomial": rng.random(len(X)) < special.expit(2 * eta),
        "poisson": rng.poisson(np.exp(eta)),
        "negative_binomial": rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
        "gamma": rng.gamma(3, np.exp(eta)),
    }[family]


def random_options(rng, rows, family):
    options = {"family": family}
    if rng.random() < 0.4:
        options["weights"] = rng.integers(0, 4, rows)
    if rng.random() < 0.4:
        options["always"] = [0, 3]
    if rng.random() < 0.4:
        options["groups"] = {"pair": [5, 6]}
    if rng.random() < 0.3:
        options["requires"] = {4: 2}
    if rng.random() < 0.3 and family in ("gaussian", "binomial", "poisson"):
        options["fit_intercept"] = False
    return options


def assert_alike(post, expected, tol=1e-7):
    assert post.terms == expected.terms
    assert_allclose(post.inclusion, expected.inclusion, atol=tol)
    assert_allclose([post.coef, post.coef_sd], [expected.coef, expected.coef_sd], atol=tol)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("number", range(16))
def test_every_form_gives_the_dense_answer(search, number):
    rng = np.random.default_rng([number, len(search)])
    family, form = FAMILIES[number % 8], FORMS[list(FORMS)[(number + len(search)) % len(FORMS)]]
    X = genotypes(rng, 200, 8)
    y, options = response(rng, X, family), random_options(rng, 200, family)
    if number % 3 == 0:
        options["cluster"] = np.arange(200) // 4
    expected, post = (SEARCHES[search](each, y, **options) for each in (X, form(X)))
    assert_alike(post, expected)
    assert_allclose(post.predict(form(X[:9])).interval(), expected.predict(X[:9]).interval(), 1e-6)
    if family == "cox":
        assert_allclose(post.survival(form(X[:3])).prob, expected.survival(X[:3]).prob, atol=1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_wide_data_is_read_in_place_with_the_same_answer(seed):
    rng = np.random.default_rng(seed)
    family = ("gaussian", "gaussian", "binomial", "gaussian", "cox")[seed % 5]
    X = genotypes(rng, 120, 130)
    X[:, 7], X[:, 8], X[:, 9], X[:, 10] = 0, 1, X[:, 1], 100 + X[:, 10]
    y, options = response(rng, X, family), random_options(rng, 120, family)
    if family != "gaussian":
        # As frequencies they would make hundreds of columns of noise look like signals.
        options.pop("weights", None)
    window = bl.occam_window(X, y, max_size=2, **options)
    whole = bl.average(X, y, **options)
    for form in sparse.csr_array, FORMS["int8"]:
        assert_alike(bl.occam_window(form(X), y, max_size=2, **options), window)
        assert_allclose(bl.average(form(X), y, **options).inclusion, whole.inclusion, atol=0.06)


def test_repeated_and_unsorted_entries_are_summed_and_the_caller_keeps_them():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 60, 240)
    X = sparse.csc_array((rng.standard_normal(240), rows, np.arange(7) * 40), (60, 6))
    y = response(rng, X.toarray(), "gaussian")
    assert_alike(bl.average(X, y), bl.average(X.toarray(), y))
    assert_array_equal(X.indices, rows)


@pytest.mark.parametrize("form", [sparse.csr_array, FORMS["float32"]])
def test_missing_values_are_named_or_dropped(form):
    rng = np.random.default_rng(0)
    X = genotypes(rng, 80, 6)
    y = response(rng, X, "gaussian")
    X[[3, 9], 2] = np.nan
    with pytest.raises(ValueError, match="2 in X column 'x2'"):
        bl.average(form(X), y)
    expected = bl.average(X, y, missing="drop")
    assert_alike(bl.average(form(X), y, missing="drop"), expected)
    assert_alike(bl.average(form(X), y, weights=np.isfinite(X[:, 2])), expected)
    with pytest.raises(ValueError, match="2 in X column 'x2'"):
        expected.predict(form(X))
    chunks = [(form(X[:50]), y[:50]), (form(X[50:]), y[50:])]
    assert_alike(bl.average(bl.reduce_chunks(chunks, missing="drop")), expected)


def test_a_fit_with_no_columns_predicts_one_empty_row():
    post = bl.average(np.empty((5, 0)), np.arange(5))
    assert_allclose(post.predict([]).mean, [2])


def test_a_memory_map_is_not_copied(tmp_path):
    rng = np.random.default_rng(0)
    X = genotypes(rng, 20_000, 40)
    y = response(rng, X, "gaussian")
    np.save(tmp_path / "x.npy", X.astype(np.int8))
    expected, mapped = bl.occam_window(X, y), np.load(tmp_path / "x.npy", mmap_mode="r")
    tracemalloc.start()
    post = bl.occam_window(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2
    assert_alike(post, expected)


def test_a_factor_of_many_levels_has_no_dense_columns():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(genotypes(rng, 30_000, 5)).add_prefix("x")
    data["site"] = pd.Categorical(rng.integers(0, 150, len(data)))
    y = response(rng, data.to_numpy(float), "gaussian") + 0.3 * (data.site.cat.codes % 2)
    dense = pd.get_dummies(data, drop_first=True).to_numpy(float)
    expected = bl.occam_window(dense, y, groups={"site": range(5, 154)})
    tracemalloc.start()
    post = bl.occam_window(data, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < dense.nbytes / 4
    assert_alike(post, expected)
    assert_allclose(post.predict(data).mean, expected.predict(dense).mean, atol=1e-8)


@pytest.mark.parametrize("seed", range(32))
def test_reduced_data_pickles(seed):
    rng = np.random.default_rng(seed)
    family = FAMILIES[seed % 8] if seed < 24 else "gaussian"
    X = genotypes(rng, 200, 10)
    X[:, 7], X[:, 8] = 1, X[:, 2]
    y, options = response(rng, X, family), random_options(rng, 200, family)
    if seed % 3 == 0:
        options["cluster"] = np.arange(200) // 4
    if seed >= 28:
        X = (
            pd.DataFrame(X)
            .add_prefix("x")
            .assign(firm=np.arange(200) // 4, year=np.arange(200) % 4)
        )
        options |= {"absorb": ["firm", "year"], "fit_intercept": True}
    reduced = bl.reduce(X, y, **options)
    opened = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(reduced))))
    rows = np.flatnonzero(options.get("weights", np.ones(200)))[:5]
    for search in SEARCHES.values():
        post, expected = search(opened), search(reduced)
        assert_alike(post, expected)
        new = X.take(rows, axis=0)
        assert_allclose(post.predict(new).interval(), expected.predict(new).interval(), 1e-6)
        assert post.summary().notes == expected.summary().notes


def test_a_linear_pickle_does_not_grow_with_the_rows():
    rng = np.random.default_rng(0)
    X = genotypes(rng, 50_000, 6)
    assert len(pickle.dumps(bl.reduce(X, response(rng, X, "gaussian")))) < 5000


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("form", [sparse.csc_array, FORMS["int8"]])
def test_a_pickle_of_wide_data_takes_it_along(family, form):
    rng = np.random.default_rng(0)
    dense = genotypes(rng, 60, 90)
    X, y = form(dense), response(rng, dense, family).astype(float)
    expected = bl.occam_window(dense, y, family=family, max_size=2)
    reduced = bl.reduce(X, y, family=family)
    y[:] = 0
    stored = pickle.dumps(reduced)
    X *= 2
    assert_alike(bl.occam_window(pickle.loads(stored), max_size=2), expected)
    for use in bl.average, pickle.dumps:
        with pytest.raises(ValueError, match="X has changed"):
            use(reduced)
