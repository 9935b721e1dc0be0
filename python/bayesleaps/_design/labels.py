"""Values that only name things: the classes of a response, strata, clusters and absorbed levels."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from .._messages import quoted
from .._types import Floats, Indices, Int32s
from .ambiguity import check_spellings
from .arrays import as_vector, is_arrow_column, is_series, is_table
from .columns import Column, is_text, read_truths, tidy
from .rows import NEW_ROW_ADVICE, raise_missing
from .tables import read_table

_LEAST_ROUNDED = 2.0**53


def level_name(level: object) -> str:
    """The same for 2 and 2.0, since one missing value turns a column of integers into floats."""
    if isinstance(level, float) and level.is_integer():
        return str(int(level))
    return str(level).strip()


def level_codes(values: Column, levels: Sequence[str], label: str) -> Indices:
    codes, distinct = pd.factorize(values)
    names = [level_name(level) for level in distinct.tolist()]
    positions = {level: j for j, level in enumerate(levels)}
    if values.dtype.kind == "b":
        # A CSV reader makes booleans of rows that happen to be all "true" or "false".
        positions = {level.capitalize(): j for level, j in positions.items()} | positions
    if unseen := [name for name in names if name not in positions]:
        raise ValueError(
            f"{label} has levels that the fit did not see: {quoted(unseen)}. It knows "
            f"{quoted(levels)}. Recode or leave out those rows."
        )
    return np.array([positions[name] for name in names], dtype=np.intp)[codes]


def crossed(*columns: Any) -> Column:
    """A factor with a level for each combination, and none where any column is missing."""
    if not columns:
        raise TypeError("it needs at least one column")
    return reduce(lambda a, b: a + ", " + b, map(_names, columns)).astype("category")


def _names(column: Any) -> Column:
    values = tidy(pd.Series(column), "strata").reset_index(drop=True)
    if is_text(values):
        check_spellings(values, "strata")
    return values.astype(object).map(level_name, na_action="ignore").astype("str")


def read_strata(values: Any, rows: int) -> tuple[Floats, list[str]]:
    """Each row's place among the names, NaN where it has none."""
    factor = crossed(
        *(_exact_labels(each, "strata") for each in _columns(values, "strata", rows))
    ).cat
    return np.where(factor.codes < 0, np.nan, factor.codes), list(factor.categories)


def read_labels(values: Any, label: str, rows: int) -> tuple[Floats, Any]:
    """As `read_strata`, for one column of very many labels, which come back as an array."""
    column, *others = _columns(values, label, rows)
    if others:
        raise ValueError(f"{label} must have one column of labels, not {len(others) + 1}.")
    labels = _exact_labels(column, label)
    if isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "iu" and rows:
        whole = labels.to_numpy()
        # Numbers that are about as few as the rows are codes already, at no cost in hashing.
        if whole.min() >= 0 and (most := int(whole.max())) <= 2 * rows:
            return whole.astype(np.float64), np.arange(most + 1)
    codes, distinct = pd.factorize(labels)
    if is_text(labels):
        check_spellings(pd.Series(distinct), label)
    if distinct.dtype.kind in "iu":
        return np.where(codes < 0, np.nan, codes), np.asarray(distinct, distinct.dtype.type)
    # Categories that have one name are one level, as they are in new rows.
    places, names = pd.factorize(np.array(list(map(level_name, distinct.tolist())), dtype=object))
    return np.append(places, np.nan)[codes], names.astype(str)


def _exact_labels(values: Column, label: str) -> Column:
    """An identifier may be any object, and must not be rounded into another."""
    if values.dtype == object and pd.api.types.infer_dtype(values) not in ("string", "boolean"):
        values = values.map(level_name, na_action="ignore").astype("str")
    values = read_truths(tidy(values, label))
    if values.dtype.kind == "f" and (values.abs() >= _LEAST_ROUNDED).any():
        raise ValueError(
            f"{label} has labels such as {values.abs().max():.0f}, too long to stay distinct as "
            "floats, which a missing value makes of them. Pass them as text."
        )
    return values


def new_row_levels(values: Column, levels: Any, label: str) -> Int32s:
    """Their places among those that `read_labels` gave."""
    values = _exact_labels(values, label)
    raise_missing({label: int(values.isna().sum())}, NEW_ROW_ADVICE)
    return level_codes(values, list(map(str, levels.tolist())), label).astype(np.int32)


def new_row_strata(values: Any, levels: Sequence[str] | None, rows: int) -> Indices:
    """Their places among the levels, or among their own. A single label stands for all rows."""
    codes, names = read_strata([values] * rows if np.isscalar(values) else values, rows)
    raise_missing({"strata": int(np.isnan(codes).sum())}, NEW_ROW_ADVICE)
    places = level_codes(pd.Series(names), names if levels is None else levels, "strata")
    return places[codes.astype(np.intp)]


def class_codes(y: Any, classes: Sequence[Any], rows: int) -> Indices:
    column, *others = _columns([y] * rows if np.isscalar(y) else y, "y", rows)
    if others:
        raise ValueError("y must have one column of classes.")
    values = read_truths(tidy(column, "y"))
    raise_missing({"y": int(values.isna().sum())}, NEW_ROW_ADVICE)
    if values.dtype.kind == "b" and not isinstance(classes[0], str):
        values = values.astype(int)
    return level_codes(values, [level_name(each) for each in classes], "y")


def _columns(values: Any, label: str, rows: int) -> list[Any]:
    if isinstance(values, str):
        raise TypeError(
            f"{label} must hold a label for each row, not the text {values!r}. Only beside a "
            "formula may it name a column."
        )
    is_vector = type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "fiub"
    if is_vector or isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        values = pd.Series(values, copy=False)
    if is_table(values) or is_series(values) or is_arrow_column(values):
        table = read_table(values, label)
        columns: list[Any] = [table.raw(name) for name in table.names]
    else:
        array = np.ma.filled(np.ma.array(values, dtype=object, ndmin=1), np.nan)
        columns = [pd.Series(each).infer_objects() for each in np.atleast_2d(array.T)]
    as_vector(np.zeros(len(columns[0])), label, rows)
    return columns
