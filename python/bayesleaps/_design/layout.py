"""Signs that a file's header, columns or index were misread."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from .arrays import Floats
from .messages import quoted
from .tables import FALSE, NAMELESS, TRUE, Table, column_floats, read_table

_DECIMAL = re.compile(r"-?\d*\.\d+([eE][-+]?\d+)?")
_NAMES_EXAMINED = 20
_RESET_INDEX = ("index", "level_0")


def read_predictor_table(data: Any, label: str) -> Table:
    """A table of which every column is used."""
    table = read_table(data, label)
    check_no_saved_index(table, table.names)
    check_layout(table)
    return table


def check_layout(table: Table) -> None:
    """Refuse a table whose names seem not to belong to its columns."""
    if table.frame.size:
        _check_not_shifted(table)
        _check_has_header(table)


def _check_not_shifted(table: Table) -> None:
    """When rows have more fields than the header, pandas makes the first ones an unnamed index."""
    index = table.frame.index
    if any(index.names) or (index.dtype.kind in "iu" and index.is_unique):
        return
    if table.frame.iloc[:, -1].isna().all():
        raise ValueError(
            f"{table.describe(table.names[-1])} is empty and the index holds data, as when the "
            "rows of a file end in a separator and the columns shift. Read it with "
            "index_col=False, or remove the empty column."
        )
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    if not all(level.dtype.kind in "fiu" for level in levels):
        return
    # Times come in order, and the keys of `concat` in runs. Measurements do neither.
    first = levels[0].dropna().to_numpy(dtype=np.float64)
    if len(levels) == 1:
        suspect = (first != first.round()).any() and not _is_ordered(first)
    else:
        suspect = np.count_nonzero(np.diff(first)) >= max(1, len(np.unique(first)))
    if suspect:
        raise ValueError(
            f"The index of {table.label} holds data, such as {index[:1].tolist()[0]!r}, as when "
            "a file's rows have more commas than its header and the columns shift. Save it without "
            "decimal or thousands commas. If the index is meant, name it with .rename_axis()."
        )


def _check_has_header(table: Table) -> None:
    """Without a header, the first row becomes the names, and each looks like one of its values."""
    names = table.names[:_NAMES_EXAMINED]
    if not any(map(_DECIMAL.fullmatch, names)):
        return
    numbers = []
    for name, values in table.columns(names).items():
        if values.dtype.kind == "b":
            like_a_value = name in TRUE + FALSE
        elif values.dtype.kind in "fiu" and (
            _DECIMAL.fullmatch(name) or name.removeprefix("-").isdecimal()
        ):
            numbers.append(float(name))
            floats = column_floats(values, name)
            finite = floats[np.isfinite(floats)]
            low, high = (finite.min(), finite.max()) if len(finite) else (np.nan, np.nan)
            like_a_value = 2 * low - high <= numbers[-1] <= 2 * high - low
        else:
            like_a_value = bool(values.isin([name]).any())
        if not like_a_value:
            return
    # Wavelengths and quantile levels are numbers too, but come in order.
    if len(numbers) < len(names) or not _is_ordered(np.array(numbers)):
        raise ValueError(
            f"The column names of {table.label}, {quoted(names)}, look like a row of data. If the "
            "file has no header, read it with header=None. Otherwise rename them."
        )


def _is_ordered(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def check_no_saved_index(table: Table, names: Iterable[str]) -> None:
    for name in names:
        if not (NAMELESS.fullmatch(name) or name in _RESET_INDEX):
            continue
        values = table.column(name).dropna()
        if name in _RESET_INDEX and not (values.dtype.kind in "iu" and values.is_unique):
            continue
        if values.empty:
            raise ValueError(f"{table.describe(name)} has no name and no values. Remove it.")
        raise ValueError(
            f"{table.describe(name)}, with values such as {values.iloc[:1].tolist()[0]!r}, looks "
            "like a saved index or lacks its header. Remove it, or read the file with index_col=0 "
            "(with skiprows if a title stands above the header). If it is a predictor, rename it."
        )
