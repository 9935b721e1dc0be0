"""Correct tables that resemble misread ones. Each must be taken as it stands."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayesleaps._design import build_design

ROWS = 120
RNG = np.random.default_rng(4)
Y = RNG.normal(size=ROWS)
X = RNG.normal(size=(ROWS, 3))

LEVELS = {
    "capped counts": ["1", "2", "3+"],
    "floored counts": ["<1", "1", "2", "3"],
    "elements": ["Na", "K", "Ca"],
    "continents": ["NA", "EU", "AS"],
    "chromosomes": [*map(str, range(1, 23)), "X", "Y"],
    "seasons": ["2009-10", "2010-11", "2011-12"],
    "seasons with a slash": ["2009/10", "2010/11"],
    "months of years": ["Jan 2020", "Feb 2020"],
    "quarters": ["2020Q1", "2020Q2"],
    "months": ["Jan", "Feb", "May"],
    "shifts": ["06:00", "14:00", "22:00"],
    "dilutions": ["1:10", "1:100"],
    "age bands": ["18-25", "26-35", "36-45"],
    "formations": ["4-4-2", "4-3-3", "3-5-2"],
    "versions": ["1.2.3", "1.2.4", "2.0.0"],
    "fractions": ["1/2", "1/4", "3/4"],
    "school grades": ["K", *map(str, range(1, 13))],
    "stages": ["1", "2", "3a", "3b", "4"],
    "floors": ["G", "1", "2", "3"],
    "cylinders": ["4", "6", "8", "rotary"],
    "doses": [f"{5 * k} mg" for k in range(1, 13)],
    "time points": [f"{k}h" for k in range(24)],
    "classes": [f"{k}A" for k in range(1, 13)],
    "scores": ["-", "+/-", "++"],
    "strands": ["+", "-", "."],
    "an answer of n/a": ["yes", "no", "n/a"],
    "an answer of ?": ["y", "n", "?"],
    "null hypothesis": ["null", "alternative"],
    "no treatment": ["none", "low", "high"],
    "dashes": ["-", "--", "---"],
    "one total knee": ["Total", *["Partial", "Revision"] * 60][:ROWS],
    "one sum": ["sum", *["mean", "max"] * 60][:ROWS],
    "wells": ["1D1", "1D2", "2D1"],
    "plots": ["1_1", "1_2", "2_1"],
    "lists of codes": ["1, 2", "1, 3", "2, 3"],
    "powers": ["m2", "m\u00b2"],
    "pairs less one row": [f"P{k}" for k in (*range(61), *range(59))],
}

INDEXES = {
    "shuffled fractions": RNG.random(ROWS),
    "fractions with gaps": np.where(Y > 1, np.nan, Y),
    "shuffled integers": RNG.permutation(ROWS),
    "repeated integers": RNG.integers(5, size=ROWS),
    "text": [f"r{k}" for k in range(ROWS)],
    "dates": RNG.permutation(pd.date_range("2020", periods=ROWS)),
    "intervals": pd.interval_range(0, ROWS),
    "categories": pd.CategoricalIndex(RNG.choice([0.5, 1.5], ROWS)),
    "coordinates": pd.MultiIndex.from_arrays(RNG.random((2, ROWS))),
    "shuffled panel": pd.MultiIndex.from_product([range(12), range(10)])[RNG.permutation(ROWS)],
    "panel by time": pd.MultiIndex.from_product([range(12), range(10)]).swaplevel(),
}

NAMES = {
    "thresholds": [0.5, 0.1, 0.9],
    "lags": ["-1.5", "1.5", "0.5"],
    "integers": [2, 0, 1],
    "a bar": ["P(a|b)"],
    "a semicolon": ["Bacteria;Firmicutes"],
    "a tab": ["net\tpay"],
    "pairs": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    "totals": ["Total", "sum", "n/a"],
    "truths": ["True", "0.5", "0.1"],
    "unnamed things": ["Unnamed", "Unnamed: road", "..."],
}


def assert_read_as(X, expected):
    y = pd.Series(Y, X.index)
    data = X.set_axis(list(map(str, X.columns)), axis=1).assign(y=Y)
    for design in build_design(X, y), build_design("y ~ .", data):
        assert_array_equal(design.x, expected)
        assert_array_equal(design.encoder.transform(X.iloc[:2]), expected[:2])


@pytest.mark.parametrize("kind", LEVELS)
def test_repeated_text_is_a_factor(kind):
    values = np.resize(LEVELS[kind], ROWS)
    assert_read_as(pd.DataFrame({"f": values}), values[:, None] == np.unique(values)[1:])


@pytest.mark.parametrize("kind", INDEXES)
def test_an_index_is_row_labels(kind):
    assert_read_as(pd.DataFrame(X, INDEXES[kind], ["a", "b", "c"]), X)


@pytest.mark.parametrize("kind", NAMES)
def test_any_name_is_a_name(kind):
    x = X[:, : len(NAMES[kind])]
    assert_read_as(pd.DataFrame(x, columns=NAMES[kind]), x)


@pytest.mark.parametrize("name", ["index", "level_0"])
def test_distinct_integers_are_trusted(name):
    x = np.arange(ROWS)[:, None]
    assert_read_as(pd.DataFrame(x, columns=[name]), x)


def test_an_empty_last_column_matters_only_when_used():
    data = pd.DataFrame({"y": Y, "x": X[:, 0], "notes": np.nan}, INDEXES["text"])
    assert_array_equal(build_design("y ~ x", data).x, X[:, :1])
