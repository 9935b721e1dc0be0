"""Tables for a paper, in LaTeX and Markdown.

tabulate lays them out. Its escaping misses `|` and `[` in LaTeX and all of Markdown, as pandas's
does, so that is done here.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

lazy from tabulate import tabulate

from .._messages import printable

type Row = tuple[str, ...]

# pdfLaTeX has accented letters, but these only as symbols.
_SYMBOLS = dict(zip("≤≥≠≈", ["leq", "geq", "neq", "approx"], strict=True)) | {
    c: (str.title if c.isupper() else str.lower)(
        unicodedata.name(c).split()[-1].replace("LAMDA", "LAMBDA")
    )
    for c in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_IN_LATEX = str.maketrans(
    {c: "\\" + c for c in "&%$#_{}"}
    | {c: rf"\ensuremath{{\{symbol}}}" for c, symbol in _SYMBOLS.items()}
    # After the end of a row, these would be read as its options.
    | {c: f"{{{c}}}" for c in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
    }
)
_IN_MARKDOWN = str.maketrans(
    {c: "\\" + c for c in "\\`*_[]|$~"} | {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
)
# Seven columns then fit the text of an article.
_LATEX_FRAME = r"""{\footnotesize\setlength{\tabcolsep}{4pt}\noindent
%s
\par\smallskip\noindent %s\par}
"""
_NUMBER = re.compile(r"(-?[\d.]+)(?:e([+-]\d+))?")


class Table(NamedTuple):
    """Plain text. The first column holds names."""

    header: Row
    body: tuple[Row, ...]
    notes: tuple[str, ...]


def latex(table: Table) -> str:
    # An opening quote is another character.
    notes = re.sub(r"(?<![^ (])'", "`", _latex_text(" ".join(table.notes)))
    tabular = _laid_out(table, "latex_raw", _latex_text, _latex_figure)
    return _LATEX_FRAME % (tabular, notes)


def markdown(table: Table) -> str:
    notes = _markdown_text(" ".join(table.notes))
    return f"{_laid_out(table, 'pipe', _markdown_text, _markdown_text)}\n\n{notes}\n"


def _laid_out(
    table: Table, style: str, text: Callable[[str], str], figure: Callable[[str], str]
) -> str:
    width = len(table.header)
    rows = [[text(name), *map(figure, cells)] for name, *cells in table.body] or [[""] * width]
    sides = ["left"] + ["right"] * (width - 1)
    return tabulate(rows, [*map(text, table.header)], style, disable_numparse=True, colalign=sides)


def _latex_text(text: str) -> str:
    # Two hyphens would make a dash.
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_IN_LATEX))


def _latex_figure(cell: str) -> str:
    if power := re.fullmatch(r"10\^(-?[\d.]+)", cell):
        return f"$10^{{{power[1]}}}$"
    if not (number := _NUMBER.fullmatch(cell)):
        return _latex_text(cell)
    times = rf"{{\times}}10^{{{int(number[2])}}}" if number[2] else ""
    return f"${number[1]}{times}$"


def _markdown_text(text: str) -> str:
    return printable(text).translate(_IN_MARKDOWN)
