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
    "cell of spaces": (with_value("age", " "), "'age'.*skipinitialspace"),
    "unit": (with_column([f"{60 + i}.5 kg" for i in range(12)]), "'extra'.*'60.5 kg'"),
    "no header": ("\n".join(ROWS), "header=None"),
    "unquoted thousands": ("\n".join([HEADER, *(row + ",000" for row in ROWS)]), "columns shift"),
    "unquoted decimal commas": (CSV.replace(".", ","), "columns shift"),
    "totals": (CSV + "1.5,120.3,Total,1200", "'arm'.*row of totals"),
    "units": (CSV.replace("\n", "\n,mg,,\n", 1), "'dose'.*'mg'"),
    "invisible": (with_value("arm", "low\u200b"), "'arm' has both"),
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


@pytest.mark.parametrize(("sep", "name"), [(" ", "age"), (";", "age, years")])
def test_a_formula_names_the_separator_that_hides_its_column(sep, name, fit):
    text = DATA.rename(columns={"age": name}).to_csv(index=False, sep=sep)
    with pytest.raises(ValueError, match=f"sep='{sep}'"):
        fit("y ~ dose", pd.read_csv(io.StringIO(text)))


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
