"""Formulas, factors and the stored encoder."""

import pickle
from itertools import product

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import orth

from bayesleaps._design import Encoder, build_design

RNG = np.random.default_rng(1)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=72),
        "x": RNG.uniform(1, 5, 72),
        "z": RNG.normal(size=72),
        "f": list("abc") * 24,
        "g": list("uuuvvvwww") * 8,
        "h": RNG.permutation(list("pq") * 36),
    }
)
EMPTY_CELL = DATA[(DATA.f != "a") | (DATA.g != "u")]


def projector(columns):
    basis = orth(columns) if columns.size else columns
    return basis @ basis.T


def model_columns(design, chosen):
    columns = design.x[:, np.asarray(chosen, dtype=bool)[design.structure.term_of_column]]
    return np.c_[np.ones((len(columns), int(design.structure.fit_intercept))), columns]


def allowed_models(design):
    for chosen in product([False, True], repeat=len(design.encoder.terms)):
        if all(chosen[t] for t in design.structure.always) and all(
            chosen[parent] for term, parent in design.structure.parents if chosen[term]
        ):
            yield chosen


FACTOR_FORMULAS = ["f + g", "f * g", "f * x", "f:x + z", "f:g", "f / g", "f:g + f:h", "f * g * h"]


@pytest.mark.parametrize("data", [DATA, EMPTY_CELL], ids=["all cells", "empty cell"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("heredity", [True, False])
@pytest.mark.parametrize("terms", FACTOR_FORMULAS)
def test_no_model_depends_on_the_order_of_levels(terms, heredity, fit_intercept, data):
    relevelled = data.assign(
        f=pd.Categorical(data.f, ["c", "unused", "a", "b"]),
        g=pd.Categorical(data.g, ["v", "w", "u"]),
        h=pd.Categorical(data.h, ["q", "p"]),
    )
    options = {"heredity": heredity, "fit_intercept": fit_intercept}
    one, other = (build_design(f"y ~ {terms}", d, **options) for d in (data, relevelled))
    for chosen in allowed_models(one):
        spans = [projector(model_columns(design, chosen)) for design in (one, other)]
        assert_allclose(*spans, atol=1e-10)
    full = model_columns(one, [True] * len(one.encoder.terms))
    expected = formulaic.model_matrix(f"{int(fit_intercept)} + {terms}", data).to_numpy(float)
    assert_allclose(projector(full), projector(expected), atol=1e-10)
    assert_allclose(one.encoder.transform(data[5:7]), one.x[5:7], atol=1e-14)


def test_without_heredity_an_empty_cell_leaves_independent_columns():
    design = build_design("y ~ f * g", EMPTY_CELL, heredity=False)
    assert np.bincount(design.structure.term_of_column).tolist() == [2, 2, 3]
    assert np.linalg.matrix_rank(model_columns(design, [True] * 3)) == 8
    with pytest.raises(ValueError, match=r"\('a', 'u'\) of 'f:g'"):
        design.encoder.transform(DATA)


@pytest.mark.parametrize(
    "terms",
    [
        "f * x + log(x) + I(z ** 2)",
        "bs(x, df=5) + poly(z, 3)",
        "cr(x, df=4, constraints='center') + scale(z) + center(x):z",
        "C(f, contr.sum) + C(g, Treatment('v')) + C(h, levels=['q', 'p'])",
        "f * g",
    ],
)
def test_columns_agree_with_formulaic_in_fitting_and_prediction(terms):
    train, new = DATA[:60], DATA[60:].assign(x=lambda d: d.x.clip(2, 4))
    design = build_design(f"y ~ {terms}", train)
    expected = formulaic.model_matrix(terms, train)
    columns = list(design.encoder.columns)
    assert sorted(columns) == sorted(expected.columns[1:])
    assert_allclose(design.x, expected[columns].to_numpy(float), atol=1e-12)
    predicted = expected.model_spec.get_model_matrix(new)[columns].to_numpy(float)
    stored = Encoder.from_state(pickle.loads(pickle.dumps(design.encoder.to_state())))
    assert_allclose(stored.transform(new.drop(columns="y").iloc[:, ::-1]), predicted, atol=1e-12)
    assert_allclose(stored.transform(new.iloc[0]), predicted[:1], atol=1e-12)
    assert stored.transform(new[:0]).shape == (0, len(columns))


def test_the_state_is_plain_and_does_not_grow_with_the_rows():
    def count(value):
        if type(value) is dict:
            return count([*value, *value.values()])
        if type(value) is list:
            return sum(map(count, value))
        if type(value) is np.ndarray:
            assert value.dtype.kind in "fi"
            return value.size
        assert type(value) in (str, int, float, bool, type(None))
        return 1

    formula = "y ~ f * C(g, contr.helmert) + bs(x, df=5) + poly(z, 2) + scale(z) + cr(x, df=3)"
    counts = [
        count(build_design(formula, data, heredity=False).encoder.to_state())
        for data in (EMPTY_CELL, pd.concat([EMPTY_CELL] * 3))
    ]
    assert counts[0] == counts[1]


def test_heredity_and_always():
    design = build_design("y ~ x * z * f", DATA, always="x:f")
    terms = design.encoder.terms
    assert {terms[t] for t in design.structure.always} == {"x", "f", "x:f"}
    needed = {terms[parent] for term, parent in design.structure.parents if terms[term] == "x:z:f"}
    assert needed == set(terms) - {"x:z:f"}
    free = build_design("y ~ x * f", DATA, always="x:f", heredity=False)
    assert (free.structure.always.tolist(), free.structure.parents.shape) == ([2], (0, 2))
    grouped = build_design("y ~ x * z + f", DATA, groups={"both": ["x", "z"]})
    assert grouped.encoder.terms == ("both", "f", "x:z")
    assert grouped.structure.parents.tolist() == [[2, 0]]
    with pytest.raises(ValueError, match="need each other"):
        build_design("y ~ x*f + z*g", DATA, groups={"A": ["x", "z:g"], "B": ["z", "x:f"]})


@pytest.mark.parametrize("formula", ["y ~ g + f - 1", "y ~ 0 + g + f"])
def test_without_an_intercept_a_forced_factor_takes_its_place(formula):
    design = build_design(formula, DATA, always="f")
    assert not design.structure.fit_intercept
    assert design.encoder.columns == ("g[T.v]", "g[T.w]", "f[a]", "f[b]", "f[c]")


def test_a_factor_of_one_level_keeps_a_constant_column():
    design = build_design("y ~ x * k", DATA.assign(k="only"))
    assert design.encoder.terms == design.encoder.columns == ("x", "k", "x:k")
    assert not design.x[:, 1:].any()


def test_a_thousand_levels():
    unit = np.arange(2000) % 1000
    design = build_design("y ~ C(unit)", {"y": unit, "unit": unit}, always="C(unit)")
    assert_array_equal(design.x, unit[:, None] == np.arange(1, 1000))
    assert_array_equal(design.encoder.transform({"unit": 7.0}), design.x[7:8])
    with pytest.raises(ValueError, match="1,000,000 levels or combinations"):
        build_design("y ~ C(a):C(b)", {"y": unit, "a": unit, "b": unit})


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.astype({"f": object, "g": "category"}),
        lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
        lambda d: pa.table(d.astype({"g": "category"})),
        lambda d: pa.table(d.astype({"g": "category"})).to_pandas(types_mapper=pd.ArrowDtype),
        lambda d: pl.from_pandas(d).cast({"f": pl.Categorical, "g": pl.Enum(list("uvwx"))}),
    ],
)
def test_tables_of_every_library_agree(convert):
    data = DATA.assign(f=DATA.f.mask(DATA.index == 4), flag=DATA.z > 0)
    expected = build_design("y ~ .", data.dropna())
    X = data.drop(columns="y")
    for design in [
        build_design("y ~ .", convert(data), missing="drop"),
        build_design(convert(X), data.y.to_numpy(), missing="drop"),
    ]:
        assert design.encoder.columns == expected.encoder.columns
        assert_array_equal(design.x, expected.x)
        assert_array_equal(design.encoder.transform(convert(X[:2])), expected.x[:2])


def test_a_mixed_table_predicts_by_position_too():
    design = build_design(DATA[["x", "f"]], DATA.y)
    assert_array_equal(design.encoder.transform([[2.5, "c"]]), [[2.5, 0, 1]])
    with pytest.raises(ValueError, match=r"column 'f' has levels that the fit did not see: 'd'"):
        design.encoder.transform({"x": 1, "f": "d"})


def test_rows_left_out_leave_no_trace():
    formula = "y ~ f + bs(x, df=5) + scale(z)"
    odd = pd.DataFrame({"y": [np.nan, 1], "x": [99, -99], "z": [1e6, np.nan], "f": ["new", "?"]})
    data = pd.concat([odd, DATA], ignore_index=True)
    expected = build_design(formula, DATA).x
    weighted = build_design(formula, data, weights=np.r_[0, 0, np.ones(72)])
    dropped = build_design(formula, data, missing="drop")
    for design in (weighted, dropped):
        assert_array_equal(design.x, expected)
        assert_array_equal(design.y, DATA.y)
    assert (weighted.dropped_rows, dropped.dropped_rows) == (0, 2)


@pytest.mark.parametrize("formula", ["y ~ scale(log(z)) + bs(x, df=4)", "log(z) ~ poly(x, 2)"])
def test_rows_where_a_transform_is_undefined(formula):
    negative = (DATA.z < 0).sum()
    with pytest.raises(ValueError, match=rf"{negative} in the formula's term '\S*log\(z\)"):
        build_design(formula, DATA)
    design = build_design(formula, DATA, missing="drop")
    expected = build_design(formula, DATA[DATA.z > 0])
    assert design.dropped_rows == negative
    assert_array_equal(np.c_[design.x, design.y], np.c_[expected.x, expected.y])


@pytest.mark.parametrize("term", ["I(x - x.mean())", "I(x > np.median(x))", "x.rank()"])
def test_a_term_that_reads_other_rows_refuses_to_predict(term):
    encoder = build_design(f"y ~ {term}", DATA).encoder
    with pytest.raises(ValueError, match="depends on the other rows"):
        encoder.transform(DATA[:3])


def test_column_names_are_never_code():
    names = ["1", "a b", "M.F", "é", "µg", "<b>", "$", "class", "C", "log", "1/0", "a:b", "a`b", 7]
    values = np.random.default_rng(2).uniform(1, 2, (20, len(names)))
    data = pd.DataFrame(values, columns=names).assign(y=np.arange(20.0))
    design = build_design("y ~ .", data)
    assert design.encoder.terms == tuple(map(str, names))
    assert_array_equal(design.x, values)
    design = build_design("y ~ log(log) + log(M.F) + I(µg * class) + `1` + log(Q('1/0'))", data)
    assert design.encoder.terms == ("log(log)", "log(M.F)", "I(µg * class)", "1", "log(`1/0`)")
    assert_array_equal(design.x[:, :2], np.log(values[:, [9, 2]]))


def test_the_dot_leaves_out_the_response_and_named_weights():
    design = build_design("scale(y) ~ . - h - g", DATA, weights="x")
    assert (design.encoder.response, design.encoder.terms) == ("scale(y)", ("z", "f"))
    assert_array_equal(design.weights, DATA.x)
    assert build_design("y ~ 1", DATA).encoder.transform(DATA).shape == (72, 0)


def test_narrow_integers_do_not_overflow():
    design = build_design("y ~ I(k ** 2)", {"y": [1, 2], "k": np.int8([100, 3])})
    assert design.x.ravel().tolist() == [10_000, 9]


def test_dates_need_a_conversion():
    data = DATA.assign(day=pd.date_range("2020-01-01", periods=72))
    with pytest.raises(TypeError, match="column 'day' holds dates"):
        build_design("y ~ .", data)
    assert len(build_design("y ~ C(day.dt.month)", data).encoder.columns) == 2


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + z", "no response"),
        ("y + x ~ z", "one response"),
        ("y ~ xx", "names 'xx'.*Did you mean 'x'"),
        ("y ~ . - zz", "names 'zz'"),
        ("y ~ log(xx)", "'xx'"),
        ("y ~ rcs(x, 3)", "uses 'rcs'"),
        ("y ~ y + x", "both sides"),
        ("y ~ x +", "cannot be read"),
        ("y ~ log(x", "cannot be read"),
        ("y ~ x | f", "absorb"),
        ("y ~ x + (1 | f)", "cluster="),
        ("y ~ x + (1 + x || f)", "cluster="),
        ("y ~ x + x^2", r"I\(x \*\* 2\)"),
        ("Y ~ x", "Did you mean 'y'"),
        ("y ~ 2:x", "scaled"),
        ("y ~ log(f)", r"'log\(f\)' cannot be computed"),
        ("y ~ I(x.mean())", "one value for each row"),
        ("y ~ log(0 * x)", "infinite"),
        ("y ~ C(f, levels=['a', 'b'])", "does not list 'c'"),
        ("y ~ C(f, Treatment('d'))", "contrasts"),
        ("f ~ x", "response 'f' must hold real numbers"),
    ],
)
def test_a_bad_formula_names_its_cause(formula, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build_design(formula, DATA)


def test_levels_match_whatever_type_a_missing_value_gave_them():
    data = pd.DataFrame({"y": [1, 2, 3], "flag": [True, False, None], "k": [1, 2, None]})
    encoder = build_design("y ~ C(flag) + C(k)", data, missing="drop").encoder
    assert encoder.columns == ("C(flag)[T.True]", "C(k)[T.2]")
    assert_array_equal(encoder.transform({"flag": True, "k": 2}), [[1, 1]])
