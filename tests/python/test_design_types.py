"""A column's type changes no answer in silence."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesleaps as bl
from bayesleaps._design import build_design

RNG = np.random.default_rng(8)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=36),
        "a": RNG.random(36) < 0.5,
        "b": RNG.random(36) < 0.5,
        "k": [0, 1, 2] * 12,
        "answer": ["true", "false", "unsure"] * 12,
    }
)
A, B = DATA.a.astype(int), DATA.b.astype(int)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(a + b)", A + B),
        ("I(a - b)", A - B),
        ("I(a / (k >= 0))", A),
        ("I(-a)", -A),
        ("I((k > 0) + (k > 1))", DATA.k),
        ("center(a + b)", A + B - (A + B).mean()),
        ("I(a & ~b)", A * (1 - B)),
        ("I(a ^ b)", A ^ B),
    ],
)
def test_booleans_add_as_numbers(term, expected):
    design = build_design(f"y ~ {term}", DATA)
    assert design.encoder.columns == (term,)
    assert_allclose(design.x[:, 0], expected)
    assert_array_equal(design.encoder.transform(DATA[:2]), design.x[:2])


@pytest.mark.parametrize(
    "term", ["answer", "C(answer)", "I(answer == 'true')", "np.where(k == 0, 'true', 'other')"]
)
@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_few_new_rows_are_read_as_the_fit_read_them(term, dtype):
    design = build_design(f"y ~ {term}", DATA.astype({"answer": dtype}))
    for rows in 1, 2:
        assert_array_equal(design.encoder.transform(DATA[:rows]), design.x[:rows])


def test_levels_that_a_reader_took_for_booleans_are_matched():
    design = build_design("y ~ answer", DATA)
    assert_array_equal(design.encoder.transform({"answer": [True, False]}), design.x[:2])


@pytest.mark.parametrize(
    ("term", "new"), [("I(k == 1)", {"k": "1"}), ("I(answer == 'true')", {"answer": True})]
)
def test_a_comparison_refuses_a_column_of_another_type(term, new):
    with pytest.raises(TypeError, match="the type that it had"):
        bl.average(f"y ~ {term}", DATA).predict(new)


def test_nested_columns_matter_only_when_used():
    pl = pytest.importorskip("polars")
    data = pl.DataFrame(DATA.to_dict("list")).with_columns(nested=pl.struct("y", "k"))
    assert_array_equal(bl.average("y ~ k", data).coef, bl.average("y ~ k", DATA).coef)
    with pytest.raises(TypeError, match="column 'nested'"):
        bl.average("y ~ .", data)


@pytest.mark.parametrize(
    ("arguments", "family", "message"),
    [
        (("y ~ I(k ^ 2)", DATA), "gaussian", r"write \*\*"),
        ((DATA, "y ~ k"), "gaussian", "formula comes first"),
        (("Surv(time=k, event=a) ~ y", DATA), "binomial", 'family="cox"'),
        ((DATA[["y"]], (DATA.k, DATA.a[::-1])), "cox", r"indexes of X and y\[1\]"),
    ],
)
def test_slips_name_their_cause(arguments, family, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bl.occam_window(*arguments, family=family)
