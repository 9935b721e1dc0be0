"""Files as people save them, read by pandas with its defaults."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayesleaps._design import build_design

RNG = np.random.default_rng(3)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=24).round(2),
        "dose": RNG.uniform(1, 9, 24).round(1),
        "arm": ["low", "mid", "high"] * 8,
        "age": RNG.integers(20, 80, 24),
    }
)
CSV = DATA.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines()


def with_value(column, value):
    return DATA.assign(**{column: [value, *DATA[column][1:]]}).to_csv(index=False)


def with_column(values):
    return DATA.assign(extra=np.resize(values, 24)).to_csv(index=False)


@pytest.mark.parametrize(
    "text",
    [
        CSV.replace(",", " , "),
        CSV.replace("\n", "\r\n\r\n"),
        CSV.replace("low", " low", 3),
        "\ufeff" + CSV,
        CSV + ",,,\n,, ,\n",
    ],
)
def test_harmless_differences_give_the_clean_design(text):
    data = pd.read_csv(io.StringIO(text))
    expected = build_design("y ~ .", DATA)
    for design in [
        build_design("y ~ .", data, missing="drop"),
        build_design(data.iloc[:, 1:], data.iloc[:, 0], missing="drop"),
    ]:
        assert design.encoder.columns == expected.encoder.columns
        assert_array_equal(np.c_[design.x, design.y], np.c_[expected.x, expected.y])


BAD_FILES = {
    "semicolons": (DATA.to_csv(index=False, sep=";"), "sep=';'"),
    "both": (DATA.to_csv(index=False, sep=";", decimal=","), "sep=';'"),
    "tabs": (DATA.to_csv(index=False, sep="\t"), "separator"),
    "decimal commas": (
        DATA.to_csv(index=False, decimal=","),
        r"'(y|dose)' is mostly numbers.*'\d,\d+'",
    ),
    "saved index": (DATA.to_csv(), "'Unnamed: 0'.*index_col=0"),
    "reset index": (DATA.reset_index().to_csv(index=False), "'index'.*saved index"),
    "empty column": (CSV.replace("\n", ",\n"), "'Unnamed: 4' has no name and no values"),
    "title": ("Trial,,,\n" + CSV, "skiprows"),
    "repeated header": (CSV + HEADER, "'(y|dose)' is mostly numbers"),
    "stray text": (with_value("age", "unknown"), "'age'.*'unknown'"),
    "thousands": (with_value("age", "1 200"), "'age'.*'1 200'"),
    "percentages": (with_column(["5%", "10%"]), "'extra'.*'5%'"),
    "money": (with_column(["$1,200.50", "($3)"]), "'extra'.*mostly numbers"),
    "dates": (with_column(["2024-01-31", "01/02/2024", "3 Feb 2024"]), "'extra'.*dates"),
    "identifiers": (with_column([f"P{i}" for i in range(24)]), "'extra'.*'P0'.*identifier"),
    "missing mark": (with_value("arm", "?"), r"'arm'.*na_values=\['\?'\]"),
    "totals": (CSV + "1.5,120.3,Total,1200", "'arm'.*row of totals"),
    "units": (CSV.replace("\n", "\n,mg,,\n", 1), "'dose'.*'mg'"),
    "invisible": (with_value("arm", "low\u200b"), "'arm' has both"),
    "case": (with_value("arm", "Low"), "'arm' has both 'Low' and 'low'"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_misread_file_names_its_cause(kind):
    text, message = BAD_FILES[kind]
    data = pd.read_csv(io.StringIO(text))
    with pytest.raises(ValueError, match=message):
        build_design("y ~ .", data, missing="drop")
    with pytest.raises(ValueError, match=message):
        build_design(data.drop(columns="y", errors="ignore"), np.arange(len(data)), missing="drop")


def test_shifted_columns_are_noticed_even_when_the_empty_one_is_unused():
    data = pd.read_csv(io.StringIO("\n".join([HEADER, *(row + "," for row in ROWS)])))
    with pytest.raises(ValueError, match="index_col=False"):
        build_design("y ~ dose", data)


@pytest.mark.parametrize(
    "levels", [["18-25", "26-35", "36+"], ["1", "2", "n/a"], ["AA", "Aa", "aa"]]
)
def test_declared_factors_are_trusted(levels):
    data = DATA.assign(k=levels * 8)
    assert len(build_design("y ~ C(k)", data).encoder.columns) == 2
    assert len(build_design(data[["k"]].astype("category"), data.y).encoder.columns) == 2


def test_padded_truth_values_are_numbers():
    data = pd.read_csv(io.StringIO("y, flag\n1, True\n2, False\n3, \n"))
    assert build_design("y ~ 0 + flag", data, missing="drop").x.tolist() == [[1], [0]]
