"""Tells a text column of categories from one that holds misread numbers, dates or identifiers."""

import re
import unicodedata
from collections import Counter

import numpy as np

from .tables import Column

_DIGITS = r"(\d[\d\s.,'\u2019_]*|[.,]\d+)([eEdD][-+]?\d+)?"
_SIGN = r"[-+\u2212\u2013]"
_CURRENCY = r"([$€£¥₹]|R\$|USD|EUR|GBP|CHF)"
_NUMBER = re.compile(
    rf"['=\"(]*{_SIGN}?\s*{_CURRENCY}?\s*{_SIGN}?{_DIGITS}\s*(%|{_CURRENCY})?-?[)\"]?"
)
_WITH_UNIT = re.compile(rf"{_SIGN}?\d+([.,]\d+)*\s*(?P<unit>(?!th$)[^\d\s.,]\S{{0,9}})")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|(19|20)\d\d[-/](0\d|1[0-2])|\d{1,2}:\d\d(:\d\d)?"
    rf"|\d{{1,2}}[-. ]*{_MONTH}[-, ]*\d{{2,4}}|{_MONTH}[- ](\d{{1,2}},? )?\d{{2,4}})([T ].*)?",
    re.IGNORECASE,
)
_MISSING_MARK = re.compile(r"#?n/?a|n\.a\.|nan|null|<na>|#[a-z/0]+[!?]|[-\u2013\u2014?.]+", re.I)
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_AS_FACTOR = 'If its values are categories, use .astype("category"), or C() in a formula.'
# So few levels are plausible as categories even where most of them occur once.
_FEW_LEVELS = 10
_LEVELS_EXAMINED = 1000


def check_not_misread(values: Column, label: str) -> None:
    """Refuse text that is mostly dates or numbers."""
    counts = values.value_counts().iloc[:_LEVELS_EXAMINED]
    levels: list[str] = counts.index.tolist()
    rows = counts.to_numpy(dtype=np.int64)

    def most(pattern: re.Pattern[str]) -> list[str]:
        found = np.array([bool(pattern.fullmatch(level)) for level in levels], dtype=bool)
        mostly = 2 * rows[found].sum() > rows.sum() or 2 * found.sum() > len(levels)
        return [levels[i] for i in np.flatnonzero(found)] if mostly else []

    if dates := most(_DATE):
        raise ValueError(
            f"{label} is text that holds dates or times, such as {dates[0]!r}. Convert them to "
            f"numbers, such as days since a start. {_AS_FACTOR}"
        )
    if numbers := most(_NUMBER):
        odd = (level for level in levels if not re.fullmatch(r"-?\d*\.?\d+(e[-+]?\d+)?", level))
        sample = next(odd, None)
        advice = (
            "Convert it with pandas.to_numeric. A cell of spaces does this to a file, unless it "
            "is read with skipinitialspace=True."
            if sample is None
            else "Correct them, or read the file with decimal=, thousands= or na_values=."
        )
        raise ValueError(
            f"{label} is mostly numbers but is stored as text, with values such as "
            f"{sample or numbers[0]!r}. {advice} {_AS_FACTOR}"
        )


def check_categories(values: Column, label: str) -> None:
    """Refuse text that cannot be taken for a factor without guessing."""
    check_not_misread(values, label)
    levels: list[str] = values.unique().tolist()
    if 2 * len(levels) > len(values) and len(levels) >= min(_FEW_LEVELS, max(3, len(values))):
        raise ValueError(
            f"{label} is text with {len(levels)} distinct values in {len(values)} rows, such as "
            f"{levels[0]!r}, so it looks like an identifier. Remove it. {_AS_FACTOR}"
        )
    _check_no_unit(levels, label)
    spellings: dict[str, str] = {}
    for level in levels:
        if _MISSING_MARK.fullmatch(level) and not (level == "-" and "+" in levels):
            raise ValueError(
                f"{label} has the value {level!r}, which looks like a mark for a missing value. "
                f"Read the file with na_values=[{level!r}]. {_AS_FACTOR}"
            )
        if _TOTAL.fullmatch(level) and values.isin([level]).sum() == 1:
            raise ValueError(
                f"{label} has {level!r} in one row, which looks like a row of totals. Remove that "
                f"row. {_AS_FACTOR}"
            )
        other = spellings.setdefault(_appearance(level), level)
        if other != level:
            raise ValueError(
                f"{label} has both {other!r} and {level!r}, which differ only in case, spacing or "
                f"encoding. Spell them alike. {_AS_FACTOR}"
            )


def _check_no_unit(levels: list[str], label: str) -> None:
    """A few doses such as "5 mg" pass for categories, but many values are a measurement."""
    found = [match for match in map(_WITH_UNIT.fullmatch, levels[:_LEVELS_EXAMINED]) if match]
    for unit, count in Counter(match["unit"] for match in found).most_common(1):
        if count >= _FEW_LEVELS and 2 * count > min(len(levels), _LEVELS_EXAMINED):
            sample = next(match[0] for match in found if match["unit"] == unit)
            raise ValueError(
                f"{label} is text that holds numbers with a unit, such as {sample!r}. Remove "
                f"{unit!r} and convert them to numbers. {_AS_FACTOR}"
            )


def _appearance(level: str) -> str:
    words = unicodedata.normalize("NFKC", level).casefold().split()
    return "".join(filter(str.isprintable, " ".join(words)))
