"""Refuses the few columns that could be meant in two ways. Numbers and categories are trusted."""

import re
from collections.abc import Iterable
from typing import Any

from .columns import Column, is_categorical
from .tables import Table, read_table

_AFFIX = r"[-+\u2212($€£¥₹\s]*"
_WHOLE = r"(\d+|\d{1,3}(,\d\d)*([\s,.'\u2019]\d{3})+)"
_NUMBER = re.compile(rf"{_AFFIX}({_WHOLE}([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?[%$€£)\s]*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# A date has a day: "2009-10" and "May 2020" name periods.
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|(\d\d?[-/.]\d\d?[-/.]|\d\d?[-. ]*{_MONTH}[-, ]*"
    rf"|{_MONTH} \d\d?,? )(\d\d){{1,2}})([T ]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_MISSING_MARK = re.compile(
    r"#?n[/.]?a\.?|nan|nat|null|none|missing|unknown|<na>|#[a-z/0]+[!?]|[-\u2013\u2014?.*]+",
    re.IGNORECASE,
)
# What pandas, readr and polars call a column that has no header.
_NAMELESS = re.compile(r"Unnamed: \d+(\.\d+)?|\.\.\.1|")
_AS_FACTOR = 'If its values are categories, use .astype("category"), or C() in a formula.'
# So few levels are plausible as categories even where most of them occur once.
_FEW_LEVELS = 10
# Above a half, so that pairs of rows still pass when a few have lost their partner.
_MOSTLY_DISTINCT = 0.6


def read_predictor_table(data: Any, label: str) -> Table:
    """A table of which every column is used."""
    table = read_table(data, label)
    check_no_saved_index(table, table.names)
    return table


def check_no_saved_index(table: Table, names: Iterable[str]) -> None:
    for name in filter(_NAMELESS.fullmatch, names):
        values = table.column(name).dropna()
        if len(values) and not is_categorical(values):
            raise ValueError(
                f"{table.describe(name)}, with values such as {values.iloc[:1].tolist()[0]!r}, "
                "looks like a saved index. Remove it, or read the file with index_col=0. If it is "
                "a predictor, rename it."
            )


def check_not_misread(values: Column, label: str) -> None:
    """Refuse text that is all dates or all numbers, but for marks of missing values."""
    levels: list[str] = values.dropna().unique().tolist()
    present = [level for level in levels if not _MISSING_MARK.fullmatch(level)]
    if present and all(map(_DATE.fullmatch, present)):
        raise ValueError(
            f"{label} is text that holds dates, such as {present[0]!r}. Convert them to numbers, "
            f"such as days since a start. {_AS_FACTOR}"
        )
    if present and all(map(_NUMBER.fullmatch, present)):
        raise ValueError(
            f"{label} is mostly numbers but is stored as text, with values such as "
            f"{_telling_sample(levels)!r}. Convert it with pandas.to_numeric, or read the file "
            f"with decimal=, thousands=, na_values= or skipinitialspace=True. {_AS_FACTOR}"
        )


def check_categories(values: Column, label: str) -> None:
    """Refuse text that cannot be taken for a factor without guessing."""
    check_not_misread(values, label)
    levels: list[str] = values.unique().tolist()
    rows = len(values)
    # With few levels, only text that never repeats is suspect, and two levels never are.
    many = len(levels) > 2 and len(levels) >= min(_FEW_LEVELS, rows)
    if many and len(levels) > _MOSTLY_DISTINCT * rows:
        raise ValueError(
            f"{label} is text with {len(levels)} distinct values in {rows} rows, such as "
            f"{_telling_sample(levels)!r}, so it looks like an identifier or a measurement. Remove "
            f"it, or convert it to numbers. {_AS_FACTOR}"
        )
    check_spellings(values, label)


def check_spellings(values: Column, label: str) -> None:
    spellings: dict[str, str] = {}
    for level in values.dropna().unique().tolist():
        if (other := spellings.setdefault(level.casefold(), level)) != level:
            raise ValueError(
                f"{label} has both {other!r} and {level!r}, which differ only in case. Spell them "
                f"alike. {_AS_FACTOR}"
            )


def _telling_sample(levels: list[str]) -> str:
    """Among "1.5", "2.5" and "n/a", the last shows why a reader kept the column as text."""
    return next((level for level in levels if not re.fullmatch(r"-?\d*\.?\d+", level)), levels[0])
