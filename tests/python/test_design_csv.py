"""Files as people save them, read by pandas with its defaults."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesleaps as bl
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


@pytest.fixture(params=[bl.occam_window, bl.average])
def fit(request):
    return partial(request.param, missing="drop")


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
def test_harmless_differences_give_the_clean_result(text, fit):
    data = pd.read_csv(io.StringIO(text))
    expected = fit("y ~ .", DATA)
    for post in fit("y ~ .", data), fit(data.iloc[:, 1:], data.iloc[:, 0]):
        assert post.columns == expected.columns
        assert_array_equal(post.inclusion, expected.inclusion)
        assert_array_equal(post.predict(data[:24]).mean, expected.predict(DATA).mean)


@pytest.mark.parametrize("words", [("TRUE", "FALSE"), (" true", " false"), ("yes", "no")])
@pytest.mark.parametrize("blank", ["", " "])
def test_two_words_with_blanks_are_an_indicator(words, blank, fit):
    data = pd.read_csv(io.StringIO(with_column([*words, words[0], blank])))
    clean = DATA.assign(extra=np.resize([1, 0, 1, np.nan], 24))
    assert_allclose(fit("y ~ .", data).coef, fit("y ~ .", clean).coef)
    assert_allclose(fit(data.iloc[:, 1:], data.y).coef, fit("y ~ .", clean).coef)
    logistic = partial(fit, "extra ~ dose", family="binomial")
    assert_allclose(logistic(data).coef, logistic(clean).coef)


BAD_FILES = {
    "decimal commas": (
        DATA.to_csv(index=False, decimal=","),
        r"'(y|dose)' is mostly numbers.*'\d,\d+'",
    ),
    "saved index": (DATA.to_csv(), "'Unnamed: 0'.*index_col=0"),
    "index saved twice": (DATA.to_csv().replace(",y", "Unnamed: 0.1,y", 1), "index_col=0"),
    "repeated header": (CSV + HEADER.replace("y", "0"), "'dose' is text with.*such as 'dose'"),
    "stray text": (with_value("age", "unknown"), "'age'.*'unknown'"),
    "thousands": (with_value("age", "1 200"), "'age'.*'1 200'"),
    "percentages": (with_column(["5%", "10%"]), "'extra'.*'5%'"),
    "money": (with_column(["$1,200.50", "($3)"]), "'extra'.*mostly numbers"),
    "dates": (with_column(["2024-01-31", "01/02/2024", "3 Feb 2024"]), "'extra'.*dates"),
    "identifiers": (with_column([f"P{i}" for i in range(24)]), "'extra'.*'P0'.*identifier"),
    "missing mark": (with_column(["1", "2", "?"]), r"'extra'.*'\?'.*na_values.*category"),
    "dates and a mark": (with_column(["2024-01-31 08:00", "-"]), "'extra'.*'2024-01-31 08:00'"),
    "grouped digits": (with_column(["1.200,5", "1'200", "1,20,000"]), "'extra'.*'1.200,5'"),
    "cell of spaces": (with_value("age", " "), "'age'.*skipinitialspace"),
    "unit": (with_column([f"{60 + i}.5 kg" for i in range(20)]), "'extra'.*'60.5 kg'"),
    "units": (CSV.replace("\n", "\n0,mg,low,0\n", 1), "'dose'.*'mg'"),
    "case": (with_value("arm", "Low"), "'arm' has both 'Low' and 'low'"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_misread_file_names_its_cause(kind, fit):
    text, message = BAD_FILES[kind]
    data = pd.read_csv(io.StringIO(text))
    with pytest.raises(ValueError, match=message):
        fit("y ~ .", data)
    with pytest.raises(ValueError, match=message):
        fit(data.drop(columns="y", errors="ignore"), np.arange(len(data)))


def test_a_formula_shows_the_names_that_a_wrong_separator_made(fit):
    with pytest.raises(ValueError, match="'y;dose;arm;age'"):
        fit("y ~ dose", pd.read_csv(io.StringIO(DATA.to_csv(index=False, sep=";"))))


@pytest.mark.parametrize(
    "data",
    [
        DATA.set_axis(np.arange(24) / 10),
        DATA.set_index(DATA.dose),
        DATA.sample(24, replace=True, random_state=0),
        pd.concat([DATA[:8], DATA[8:16], DATA[16:]], keys=[3, 1, 2]),
        DATA[["y"]].join(pd.DataFrame(RNG.random((24, 3)), columns=[0.1, 0.5, 0.9])),
        DATA[["y"]].join(pd.DataFrame(RNG.random((24, 3)), columns=[700.5, 400.5, 550.5])),
        DATA.assign(arm=["5 mg", "10 mg", "20 mg"] * 8),
    ],
)
def test_sound_tables_that_resemble_misread_ones_pass(data, fit):
    assert_allclose(fit("y ~ .", data).inclusion, fit(data.iloc[:, 1:], data.y).inclusion)


@pytest.mark.parametrize(
    "levels", [["18-25", "26-35", "36+"], ["1", "2", "n/a"], ["AA", "Aa", "aa"]]
)
def test_declared_factors_are_trusted(levels):
    data = DATA.assign(k=levels * 8)
    assert len(build_design("y ~ C(k)", data).encoder.columns) == 2
    assert len(build_design(data[["k"]].astype("category"), data.y).encoder.columns) == 2


def test_a_saved_index_may_be_left_out_or_declared_a_factor():
    data = DATA.assign(**{"Unnamed: 0": [1, 2, 3] * 8})
    assert build_design("y ~ dose", data).encoder.terms == ("dose",)
    assert len(build_design("y ~ C(`Unnamed: 0`)", data).encoder.columns) == 2
    assert len(build_design(data[["Unnamed: 0"]].astype("category"), data.y).encoder.columns) == 2


def test_padded_truth_values_are_numbers():
    data = pd.read_csv(io.StringIO("y, flag\n1, True\n2, False\n3, \n"))
    assert build_design("y ~ 0 + flag", data, missing="drop").x.tolist() == [[1], [0]]
