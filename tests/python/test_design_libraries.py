"""Arrow, polars and pandas' other types give what plain pandas columns give."""

import datetime as dt
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesleaps as bl
from bayesleaps._design import build_design

ROWS = 60
RNG = np.random.default_rng(6)
X = RNG.normal(size=ROWS)
CASE = X + RNG.logistic(size=ROWS) > 0
DATA = pd.DataFrame(
    {
        "x": X,
        "dose": pd.Categorical(["high", "low", "mid"] * 20, ["low", "unused", "mid", "high"]),
        "status": pd.Categorical(np.where(CASE, "case", "control"), ["control", "case"]),
    }
)


def enums(data):
    columns = {name: values.tolist() for name, values in data.items()}
    factors = data.select_dtypes("category")
    return pl.DataFrame(columns).cast({n: pl.Enum(list(data[n].cat.categories)) for n in factors})


def chunked(data):
    return pa.concat_tables([pa.table(data[:1]), pa.table(data[1:1]), pa.table(data[1:])])


LIBRARIES = {
    "Table": pa.table,
    "RecordBatch": pa.RecordBatch.from_pandas,
    "chunks": chunked,
    "ArrowDtype": lambda d: chunked(d).to_pandas(types_mapper=pd.ArrowDtype),
    "Enum": enums,
    "Table in narwhals": lambda d: nw.from_native(pa.table(d)),
    "dict of Arrow": lambda d: dict(zip(d, pa.table(d).columns, strict=True)),
    "dict of polars": lambda d: enums(d).to_dict(),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_levels_keep_their_order(library):
    convert = LIBRARIES[library]
    data, predictors = convert(DATA), convert(DATA[["x", "dose"]])
    expected = np.c_[X, DATA.dose == "mid", DATA.dose == "high"]
    options = {"family": "binomial"}
    for design in [
        build_design("status ~ x + dose", data, **options),
        build_design(predictors, data["status"], **options),
        build_design(predictors, convert(DATA[["status"]]), **options),
    ]:
        assert design.encoder.columns == ("x", "dose[T.mid]", "dose[T.high]")
        assert_array_equal(design.x, expected)
        assert_array_equal(design.y, CASE)
        reordered = DATA.assign(dose=DATA.dose.cat.set_categories(["mid", "high", "low"]))
        assert_array_equal(design.encoder.transform(convert(reordered)), expected)
    assert_array_equal(build_design(data["dose"], X).x, expected[:, 1:])
    weighted = build_design("x ~ dose", data, weights=np.arange(ROWS))
    assert_array_equal(weighted.x, expected[1:, 1:])


def dictionary(codes, levels):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.uint8()), levels)


@pytest.mark.parametrize(("z", "m", "a"), ["zma", (9, 5, 1), (9.5, 5.5, 1.5)])
def test_chunks_with_their_own_dictionaries_and_gaps(z, m, a):
    f = pa.chunked_array(
        [dictionary([1, 0, None], [z, m]), dictionary([0, 1, 2, 3], [a, None, z, a])]
    )
    table = pa.table({"f": f})
    for X in table, table.to_pandas(types_mapper=pd.ArrowDtype):
        design = build_design(X, np.arange(7), missing="drop")
        assert design.encoder.columns == (f"f[T.{m}]", f"f[T.{a}]")
        assert design.y.tolist() == [0, 1, 3, 5, 6]
        assert design.x.tolist() == [[1, 0], [0, 0], [0, 1], [0, 0], [0, 1]]


def test_a_null_in_a_dictionary_of_numbers_is_missing():
    v = pa.chunked_array([dictionary([0, None, 1], [1.0, 3.0])])
    x, table = np.arange(3), pa.table({"v": v})
    for given in v, v.chunk(0), table, table.to_pandas(types_mapper=pd.ArrowDtype).v:
        assert build_design(x, given, missing="drop").y.tolist() == [1, 3]
        assert build_design(x, x, weights=given, missing="drop").y.tolist() == [0, 2]
    assert build_design(x, (v, [1, 1, 0]), family="cox", missing="drop").y.tolist() == [1, 3]


@pytest.mark.parametrize(
    "holder",
    [
        lambda v: pd.arrays.ArrowExtensionArray(pa.array(v)),
        lambda v: pd.arrays.ArrowExtensionArray(pa.array(v.astype(np.float32))),
        lambda v: pd.arrays.FloatingArray(v, np.zeros(len(v), dtype=bool)),
        lambda v: pd.arrays.SparseArray(v, fill_value=0.0),
    ],
)
def test_a_nan_that_is_not_a_null_is_missing(holder):
    values = np.r_[np.nan, 1:ROWS]
    data = DATA.assign(v=holder(values))
    for formula in "x ~ v + dose", "v ~ x", "x ~ scale(v)", "x ~ C(v)":
        design = build_design(formula, data, missing="drop")
        assert design.dropped_rows == 1
        assert_array_equal(design.x, build_design(formula, DATA.assign(v=values)[1:]).x)
        with pytest.raises(ValueError, match="1 in data column 'v'"):
            build_design(formula, data)
    with pytest.raises(ValueError, match="1 in X column 'v'"):
        build_design("x ~ I(v > 3)", data[1:]).encoder.transform(data)


ODD_VALUES = {
    "date": dt.date(9999, 1, 1),
    "time": dt.time(8),
    "zoned": dt.datetime(2020, 1, 1, tzinfo=dt.UTC),
    "span": dt.timedelta(1),
    "list": [1, 2],
    "struct": {"a": 1, "b": [2]},
    "bytes": b"\xff",
    "decimal": Decimal("1.5"),
    "null": None,
}
ODD = {name: [value] * ROWS for name, value in ODD_VALUES.items()}
USED = {"y": X**2, "x": X, "w": np.arange(ROWS)}


def odd_arrow():
    ones = pa.array([1] * ROWS)
    more = {
        "map": pa.array([[("a", 1)]] * ROWS, pa.map_(pa.string(), pa.int8())),
        "vector": pa.array(ODD["list"], pa.list_(pa.int8(), 2)),
        "union": pa.UnionArray.from_sparse(pa.array([0] * ROWS, pa.int8()), [ones]),
        "runs": pa.RunEndEncodedArray.from_arrays([ROWS], [1]),
        "view": pa.array(["a"] * ROWS, pa.string_view()),
        "interval": pa.array([(1, 2, 3)] * ROWS, pa.month_day_nano_interval()),
    }
    return pa.table(USED | ODD | more)


@pytest.mark.parametrize(
    "make",
    [
        lambda: USED | ODD | {"matrix": np.ones((ROWS, 2))},
        lambda: pd.DataFrame(USED | ODD | {"complex": 1j, "period": pd.Period("2020"), "0.5": 1j}),
        lambda: pl.DataFrame(USED | ODD).with_columns(
            pl.Series("object", [object()] * ROWS, pl.Object),
            pl.Series("vector", ODD["list"], pl.Array(pl.Int8, 2)),
            pl.Series("wide", [1] * ROWS, pl.Int128),
        ),
        odd_arrow,
        lambda: odd_arrow().to_batches()[0],
        lambda: odd_arrow().to_pandas(types_mapper=pd.ArrowDtype),
        lambda: np.rec.fromarrays(
            [*USED.values(), np.ones((ROWS, 2))],
            [*((name, float) for name in USED), ("m", float, 2)],
        ),
    ],
)
def test_the_type_of_an_unused_column_is_ignored(make):
    data = make()
    for formula in "y ~ x", "y ~ 1":
        expected = bl.average(formula, USED, weights="w")
        post = bl.average(formula, data, weights="w")
        assert_array_equal(post.coef, expected.coef)
        assert_array_equal(post.predict(data).mean, expected.predict(USED).mean)
    assert len(bl.average({"x": X}, X**2).predict(data).mean) == ROWS


@pytest.mark.parametrize("name", ["date", "list", "struct", "map", "vector", "union", "interval"])
def test_a_used_column_of_an_odd_type_is_named(name):
    with pytest.raises(TypeError, match=f"column '{name}'"):
        build_design(f"y ~ {name}", odd_arrow())


def test_an_unused_list_does_not_repeat_a_single_row():
    assert build_design("y ~ x", USED).encoder.transform({"x": 2, "tags": [1, 2]}).tolist() == [[2]]


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pa.RecordBatch.from_pandas])
def test_an_index_that_arrow_kept_is_not_data(convert):
    data = convert(DATA.sample(frac=1, random_state=0))
    assert build_design("x ~ .", data).encoder.terms == ("dose", "status")


@pytest.mark.parametrize("convert", [pa.table, pl.from_pandas])
def test_times_keep_their_zone(convert):
    times = pd.date_range("2020-03-28", periods=ROWS, freq="h", tz="Europe/Paris")
    design = build_design("x ~ I(t.dt.hour)", convert(pd.DataFrame({"x": X, "t": times})))
    assert_array_equal(design.x[:, 0], times.hour)


def test_a_series_without_a_name_is_a_predictor():
    assert build_design(pl.Series(X), X).encoder.columns == ("x0",)


def test_a_record_batch_is_a_chunk():
    batches = pa.table(USED).to_batches(25)
    reduced = bl.reduce_chunks((batch.select(["x", "w"]), batch["y"]) for batch in batches)
    assert_allclose(bl.average(reduced).coef, bl.average("y ~ .", USED).coef)


def test_a_view_of_text_in_pandas_takes_zero_weights():
    text = (["u", "v", "w"] * ROWS)[:ROWS]
    view = pd.arrays.ArrowExtensionArray(pa.array(text, pa.string_view()))
    data, weights = DATA.assign(v=view), np.arange(ROWS)
    expected = build_design("x ~ v", DATA.assign(v=text), weights=weights).x
    assert_array_equal(build_design("x ~ v", data, weights=weights).x, expected)
    assert_array_equal(build_design(data[["v"]], data.x, weights=weights).x, expected)
    assert isinstance(data.v.dtype, pd.ArrowDtype)
