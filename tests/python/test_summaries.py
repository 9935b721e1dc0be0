"""Summaries on the screen, and in a paper."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from markdown_it import MarkdownIt
from numpy.testing import assert_allclose

import bayesleaps as bl

ODD_NAMES = [
    "R&D_share",
    "50% | more",
    "[a]*b",
    "*x^2~y$",
    r"\input{x}#",
    "<b>é</b>--`β≥Δλ`",
    'a "b"\n_c_',
]


def is_one_block(text):
    return max(map(len, text.splitlines())) <= 80 and text.count(" Incl. ") == 1


@pytest.fixture(scope="module")
def odd():
    X, y = bl.datasets.uscrime()
    X = X.iloc[:, :7].set_axis(ODD_NAMES, axis=1) * [1, 1e9, 1e-9, 1, 1, 1, 1]
    return X, y.rename("y_1 & 100%")


def cells_of(markdown):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    texts = [token.children for token in page if token.type == "inline"]
    assert {part.type for parts in texts for part in parts} == {"text"}
    *cells, notes = ("".join(part.content for part in parts) for parts in texts)
    return np.reshape(cells, (-1, 7)), notes


@pytest.mark.parametrize("seed", range(20))
def test_the_default_is_one_block_whatever_the_names_and_units(seed):
    rng = np.random.default_rng(seed)
    X, y = bl.datasets.uscrime()
    X = (X * 10.0 ** rng.integers(-seed * 5, seed + 1, 15)).add_suffix("_" * seed * 3)
    post = bl.average(X, y, method=["sample", "enumerate"][seed % 2], tol=0.02)
    text = str(post.summary())
    assert is_one_block(text)
    shown = len(re.findall(r"Model \d", text))
    assert shown or seed > 10
    assert not shown or re.search(
        rf"best {shown} models?: {post.models.prob[:shown].sum():.4g}\.", text
    )
    assert "Model 9" in str(post.summary(models=9))


def test_sorted_rows():
    post = bl.occam_window(*bl.datasets.uscrime())
    plain, ranked = (post.summary(sort=sort).body for sort in (False, True))
    assert sorted(plain) == sorted(ranked)
    assert [row[0] for row in ranked[:5]] == ["Intercept", "Ed", "Ineq", "Prob", "M"]
    result = bl.sensitivity(*bl.datasets.uscrime())
    assert result.summary(sort=True).body[0][0] == "Ineq"


def test_a_forced_factor_is_one_line():
    data = sm.datasets.grunfeld.load_pandas().data
    post = bl.average("invest ~ C(year) + value + firm + capital", data, always=["C(year)"])
    summary = post.summary()
    assert [row[0] for row in summary.body[:3]] == ["Intercept", "C(year)", "value"]
    assert len(summary.body) == 14
    assert summary.body[1][1:4] == ("1.000", "", "")
    assert "'C(year)' (19 columns)" in str(summary)
    assert "Not shown" not in str(summary)
    assert "19 columns always in" in str(post.summary(rows=2))
    assert len(cells_of(summary.to_markdown())[0]) == 15


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        (None, f"BetaBinomial(a=1, b={41 ** (2 * 41 / 72 - 1):.4g})"),
        (bl.BetaBinomial(2, 3), "BetaBinomial(a=2, b=3)"),
        (bl.BetaBinomial(expected_size=7), f"so b={34 / 7:.4g}"),
    ],
)
def test_the_model_prior_gives_its_b(prior, words):
    assert words in str(bl.average(*bl.datasets.fls(), model_prior=prior, max_size=2).summary())


def test_markdown_has_the_figures_and_keeps_names_as_text(odd):
    post = bl.average(*odd)
    cells, notes = cells_of(post.summary().to_markdown())
    assert list(cells[2:, 0]) == [name.replace("\n", r"\n") for name in ODD_NAMES]
    plain, given = (post.effects(given_inclusion=own, intercept=True) for own in (False, True))
    figures = cells[1:, 1:].astype(float)
    assert_allclose(figures[:, 1:5].T, [plain.mean, plain.sd, given.mean, given.sd], rtol=5e-3)
    assert_allclose(figures[:, [0, 5]].T, [plain.inclusion, given.prob_positive], atol=5e-4)
    assert "Response: y_1 & 100%" in notes


def test_a_precise_mean_keeps_its_digits_and_a_caveat_travels():
    x = np.linspace(0, 1, 50)
    post = bl.occam_window(x, 1234.5678 * x + 0.01 * np.cos(50 * x))
    cells, notes = cells_of(post.summary().to_markdown())
    assert float(cells[2, 2]) == pytest.approx(post.coef[0], abs=post.coef_sd[0] / 10)
    assert "conditional on the window" in notes


def test_latex_escapes_names(odd):
    text = bl.average(*odd).summary().to_latex()
    for words in r"R\&D\_share", r"50\% \textbar{} more", r"\textbackslash{}input\{x\}\#", "10^{-":
        assert words in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="it needs pdflatex")
def test_latex_compiles(odd, tmp_path):
    X, y = odd
    summaries = [
        bl.average(X, y).summary(sort=True),
        bl.average(X, y, fit_intercept=False).summary(rows=0),
        bl.average(X.assign(constant=1), pd.qcut(y, 3), family="ordinal").summary(),
        bl.sensitivity(X, y).summary(),
        bl.compare(dict(zip(ODD_NAMES, range(0, 7000, 1000), strict=True))).summary(),
    ]
    tables = "\n".join(summary.to_latex() for summary in summaries)
    document = f"\\documentclass{{article}}\\begin{{document}}\n{tables}\\end{{document}}\n"
    (tmp_path / "paper.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
