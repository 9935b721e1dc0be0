"""Numeric input: types, missing values, weights, always, groups and chunks."""

import subprocess
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from bayesleaps._design import build_chunk_designs, build_design, new_row_values, new_row_weights
from bayesleaps._design.matrices import IN_PLACE

X = np.random.default_rng(0).integers(0, 50, (12, 4)).astype(float)
Y = np.arange(12.0)
X.flags.writeable = Y.flags.writeable = False
FRAME = pd.DataFrame(X, columns=list("abcd"))
COLUMNS = {name: FRAME[name].to_numpy() for name in FRAME}


def changed(values, place, value, dtype=float):
    values = np.array(values, dtype=dtype)
    values[place] = value
    return values


def checked(*args, **options):
    design = build_design(*args, **options)
    design.raise_if_not_finite()
    return design


FORMS = {
    "float32": X.astype(np.float32),
    "uint8": X.astype(np.uint8),
    "big-endian": X.astype(">f8"),
    "unaligned": np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "objects": X.astype(object),
    "lists": X.tolist(),
    "masked": np.ma.array(X),
    "records": FRAME.to_records(index=False),
    "dict": COLUMNS,
    "nullable": FRAME.astype({"a": "Int64", "b": "Float32", "c": "int64[pyarrow]"}),
    "sparse columns": FRAME.astype(pd.SparseDtype(float, 0)),
    "object columns": FRAME.astype(object),
    "decimals": FRAME.map(Decimal),
    "polars": pl.DataFrame(COLUMNS).cast({"a": pl.Int8, "b": pl.Decimal(10, 2)}),
    "arrow": pa.table(COLUMNS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_x_gives_the_same_numbers(form):
    design = checked(FORMS[form], Y)
    for x in design.x, design.encoder.transform(FORMS[form]):
        values = x.toarray() if sparse.issparse(x) else x
        assert values.dtype in IN_PLACE
        assert values.flags.aligned
        assert_array_equal(values, X)


@pytest.mark.parametrize(
    "y",
    [
        Y.tolist(),
        Y[:, None],
        np.repeat(Y, 2)[::2],
        pd.Series(Y, dtype="Int64"),
        pd.DataFrame({"y": Y}),
        pl.Series(Y),
        pl.DataFrame({"y": Y}),
        pa.chunked_array([Y]),
    ],
)
def test_every_form_of_y_gives_the_same_numbers(y):
    design = checked(X, y)
    assert design.y.flags.c_contiguous
    assert design.encoder.response == "y"
    assert_array_equal(design.y, Y, strict=True)


@pytest.mark.parametrize("x", [X, np.asfortranarray(X), X[::-1, ::2], FRAME])
@pytest.mark.parametrize("missing", ["raise", "drop"])
def test_float64_is_not_copied(x, missing):
    design = build_design(x, Y, weights=Y, missing=missing)
    assert np.shares_memory(design.x, np.asarray(x))


def test_scanning_for_missing_values_takes_little_memory():
    x = np.ones((40_000, 100))
    tracemalloc.start()
    checked(x, x[:, 0], weights=np.arange(len(x)) % 2, missing="drop")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


def test_heavy_libraries_load_only_when_needed():
    script = """
import sys
from bayesleaps._design import build_design
build_design([[1, None], [2, 3]], [1, 2], missing="drop").encoder.transform([1, 2])
assert not {"pandas", "scipy", "formulaic"} & set(sys.modules)
import pandas
build_design(pandas.DataFrame({"a": [1, 2], "f": ["u", "v"]}), [1, 2])
assert "formulaic" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


HOLE = changed(np.zeros(X.shape), (3, 1), 1, bool)
WITH_NAN = changed(X, HOLE, np.nan)


@pytest.mark.parametrize(
    "x",
    [
        WITH_NAN,
        changed(X, HOLE, None, object).tolist(),
        changed(X, HOLE, pd.NA, object),
        np.ma.array(X.astype(int), mask=HOLE),
        list(np.ma.array(X, mask=HOLE)),
        pd.DataFrame(WITH_NAN).add_prefix("x").astype("Int64"),
        pd.DataFrame(changed(X, HOLE, pd.NA, object)).add_prefix("x"),
        pl.DataFrame(WITH_NAN, schema=["x0", "x1", "x2", "x3"]).fill_nan(None),
    ],
)
def test_every_kind_of_missing_value_is_named_or_dropped(x):
    with pytest.raises(ValueError, match=r"1 in X column 'x1'.*missing=\"drop\""):
        checked(x, Y)
    y, weights = changed(Y, 5, None, object), np.ma.array(Y + 1, mask=Y == 7)
    with pytest.raises(ValueError, match=r"1 in y, 1 in weights, 1 in X column 'x1'"):
        checked(x, y, weights=weights)
    design = checked(x, y, weights=weights, missing="drop")
    kept = np.delete(np.arange(12), [3, 5, 7])
    assert design.dropped_rows == 3
    assert_array_equal(np.c_[design.x, design.y, design.weights], np.c_[X, Y, Y + 1][kept])


@pytest.mark.parametrize("missing", ["raise", "drop"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_row_of_zero_weight_may_hold_anything(missing, value):
    for x, y in [(changed(X, 0, value), Y), (X, changed(Y, 0, value))]:
        design = checked(x, y, weights=Y, missing=missing)
        assert design.dropped_rows == 0
        assert_array_equal(design.x, X[1:])


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (changed(X, HOLE, np.inf), Y, {"missing": "drop"}, "infinite values: 1 in X column 'x1'"),
        (X, changed(Y, 0, -np.inf), {}, "infinite values: 1 in y"),
        (X, Y, {"weights": changed(Y, 0, np.inf)}, "infinite values: 1 in weights"),
        (X, Y, {"weights": Y - 2}, "weights has 2 negative"),
        (X, Y, {"weights": 0 * Y}, "no rows"),
        (X[:0], Y[:0], {}, "no rows"),
        (FRAME.assign(e=np.nan), Y, {"missing": "drop"}, "12 in X column 'e'"),
        (X + 0j, Y, {}, "X holds complex"),
        (FRAME.assign(b=1j), Y, {}, "column 'b' holds complex"),
        (X, Y[1:], {}, "y has 11 values, but X has 12 rows"),
        (X, X, {}, "y must be one column"),
        (X, None, {}, "y is missing"),
        (FRAME, "a", {}, "formula"),
        (X[None], Y, {}, "rows and columns"),
        ([[1, 2], [3]], [1, 2], {}, "different lengths"),
        ([[1, 2], [3, "n/a"]], [1, 2], {}, "column 'x1'.*'n/a'"),
        (sparse.csr_array(X + 1j), Y, {}, "X holds complex"),
        (sparse.csr_array(X), Y, {"absorb": 0}, "sparse X holds no labels"),
        (pl.DataFrame(COLUMNS).lazy(), Y, {}, "collected"),
        (FRAME.set_axis(["a", "b", "a ", "d"], axis=1), Y, {}, "repeated column names: 'a'"),
        (pa.table([Y, Y], names=["a", "a"]), Y, {}, "'a'"),
        (FRAME, pd.Series(Y)[::-1], {}, "indexes of X and y disagree"),
        (X, pd.Series(Y), {"weights": pd.Series(Y)[::-1]}, "indexes of y and weights"),
        (X, Y, {"missing": "omit"}, "missing must be"),
        (X, Y, {"family": "normal"}, "family must be"),
        (X, Y, {"fit_intercept": "no"}, "fit_intercept must be"),
        (FRAME, Y, {"always": "aa"}, "always names 'aa'.*Did you mean 'a'"),
        (X, Y, {"always": [4]}, "position 4"),
        (X, Y, {"always": [True, False]}, "mask"),
        (X, Y, {"always": [1.0]}, "integer positions"),
        (FRAME.set_axis([1, 2, 3, 4], axis=1), Y, {"always": 1}, "name of one column"),
        (X, Y, {"groups": [[0, 1]]}, "must be a dict"),
        (X, Y, {"groups": {"g": []}}, "is empty"),
        (X, Y, {"groups": {"g": [0, 1], "h": ["x1"]}}, "'x1' in both 'g' and 'h'"),
        (X, Y, {"groups": {"x3": [0, 1]}}, "Rename the group"),
        (X, Y, {"groups": {"g": [0, 1]}, "always": 0}, "part of the group 'g'"),
    ],
)
def test_bad_input_names_its_cause(x, y, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        checked(x, y, **options)


@pytest.mark.parametrize("always", ["d", 3, -1, [3, "d"], {"d"}, np.array([3]), pd.Index(["d"])])
def test_always_by_name_or_position(always):
    assert build_design(FRAME, Y, always=always).structure.always.tolist() == [3]


def test_integer_names_are_text():
    design = build_design(FRAME.set_axis([1990, 2000, 0, 3], axis=1), Y, always=[2000, "0", 3])
    assert design.encoder.terms == ("1990", "2000", "0", "3")
    assert design.structure.always.tolist() == [1, 2, 3]


def test_a_group_keeps_its_columns_in_place():
    design = build_design(FRAME, Y, groups={"g": ["c", 0]}, always=["g", 3])
    assert design.encoder.terms == ("g", "b", "d")
    assert design.encoder.columns == ("a", "b", "c", "d")
    assert_array_equal(design.structure.term_of_column, np.int32([0, 1, 0, 2]), strict=True)
    assert_array_equal(design.structure.always, np.int32([0, 2]), strict=True)


def test_no_predictors_and_one_predictor():
    for x in [X[:, :0], FRAME[[]]]:
        assert checked(x, Y, missing="drop").encoder.transform(x).shape == (12, 0)
    for x in [X[:, 0], FRAME["a"], pd.Series(X[:, 0]), pl.Series("a", X[:, 0])]:
        assert_array_equal(checked(x, Y).encoder.transform(x), X[:, :1])


def test_new_rows_are_matched_by_name_or_else_by_position():
    encoder = build_design(FRAME, Y).encoder
    assert_array_equal(encoder.transform(FRAME[list("dcba")].assign(note="text")), X)
    for row in [X[0], X[:1], FRAME.iloc[0][::-1], FRAME.iloc[0].to_dict()]:
        assert_array_equal(encoder.transform(row), X[:1])
    assert_array_equal(build_design(X, Y).encoder.transform(FRAME), X)
    for bad, message in [
        (FRAME[["a", "b", "d"]], "lacks the columns 'c'"),
        (X[:, :3], "4 predictors"),
        (WITH_NAN, "1 in X column 'b'"),
        (FRAME.assign(b="3,5"), "column 'b'.*'3,5'"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            encoder.transform(bad)


def test_values_for_new_rows():
    assert new_row_values(2, "y", 3).tolist() == [2, 2, 2]
    assert new_row_weights(pd.Series([1, 2]), 2).tolist() == [1, 2]
    for bad, message in [([1, 0], "positive"), ([1, None], "missing"), ([1, 2, 3], "3 values")]:
        with pytest.raises(ValueError, match=message):
            new_row_weights(bad, 2)


def test_chunks_share_the_first_one_s_names():
    chunks = [
        (FRAME[:4], Y[:4]),
        (FRAME[4:6], [None, None]),
        (FRAME[6:9][list("dcba")], Y[6:9]),
        (X[9:], Y[9:]),
    ]
    designs = list(build_chunk_designs(iter(chunks), always="b", missing="drop"))
    assert_array_equal(np.vstack([d.x for d in designs]), np.delete(X, [4, 5], axis=0))
    assert [d.dropped_rows for d in designs] == [0, 2, 0, 0]
    assert all(
        d.encoder is designs[0].encoder and d.structure.always.tolist() == [1] for d in designs
    )


def test_chunks_after_an_array_are_matched_as_new_rows_are():
    named = pd.DataFrame(X).add_prefix("x")
    _, second = build_chunk_designs([(X, Y), (named[named.columns[::-1]], Y)])
    assert_array_equal(second.x, X)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ((FRAME.assign(e=1), Y), "first chunk lacks: 'e'"),
        ((FRAME[["a", "b"]], Y), "lacks the columns 'c', 'd'"),
        ((X[:, :2], Y), "4 predictors"),
        ((FRAME.astype({"a": "category"}), Y), "must be numeric"),
        ((FRAME, Y, Y), "weights"),
        (FRAME, "must be a tuple"),
    ],
)
def test_a_bad_chunk_is_named(second, message):
    with pytest.raises((TypeError, ValueError), match=f"chunk 1.*{message}"):
        list(build_chunk_designs([(FRAME, Y), second]))


def test_chunks_must_hold_a_row():
    with pytest.raises(ValueError, match="no rows"):
        list(build_chunk_designs([(X[:0], Y[:0])]))
