"""Array-like input as float64, with NaN for every kind of missing value. Needs no pandas."""

from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Floats, Mask
lazy from .arrow import column_to_numpy, table_to_numpy

# Known by name, so that recognising them imports nothing.
_MISSING_TYPES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})
_OTHER_NUMBER_TYPES = frozenset({"Decimal", "bool"})


# Wide data has many names to make, and a program fits data of only a few widths.
@lru_cache(maxsize=4)
def default_names(count: int) -> tuple[str, ...]:
    return tuple([f"x{j}" for j in range(count)])


def is_table(data: object) -> bool:
    """Whether the data has named columns."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    if isinstance(data, dict):
        # scipy's DOK matrices are dicts too.
        return not hasattr(data, "toarray")
    return hasattr(type(data), "columns")


def is_series(data: object) -> bool:
    """Whether the data is one named column, of pandas or polars."""
    return hasattr(type(data), "to_frame") and hasattr(type(data), "name")


def is_arrow_column(data: object) -> bool:
    """Whether the data is an Arrow Array or ChunkedArray."""
    return hasattr(type(data), "null_count") and hasattr(type(data), "type")


def is_arrow_table(data: object) -> bool:
    """Whether the data is an Arrow Table or RecordBatch."""
    return hasattr(type(data), "itercolumns")


def as_floats(values: Any, label: str) -> Floats:
    """Convert to aligned, native float64, without a copy where the values already are."""
    array = values if type(values) is np.ndarray else _as_array(values, label)
    kind = array.dtype.kind
    if kind in "fiub":
        floats = array.astype(np.float64, copy=False)
        return floats if floats.flags.aligned else floats.copy()
    if kind == "c":
        raise TypeError(
            f"{label} holds complex numbers. Pass the real and imaginary parts separately."
        )
    if kind in "mM":
        raise TypeError(
            f"{label} holds dates or durations, such as {array.ravel()[:1]}. Convert them to "
            "numbers, such as days since a start, or to a categorical type."
        )
    if kind == "O":
        return _objects_as_floats(array, label)
    raise _not_numbers(array, np.ones(array.shape, dtype=bool), label)


def as_matrix(values: Any, label: str) -> Floats:
    """A 2-D array; a vector is taken as one column."""
    array = as_floats(values, label)
    if array.ndim == 2:
        return array
    if array.ndim == 1:
        return array[:, None]
    raise ValueError(f"{label} must have rows and columns, but its shape is {array.shape}.")


def as_vector(values: Any, label: str, rows: int) -> Floats:
    """One contiguous number for each of so many rows; a single column will do."""
    array = as_floats(values, label)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{label} must be one column of numbers, but its shape is {array.shape}.")
    if len(array) != rows:
        raise ValueError(
            f"{label} has {len(array)} values, but X has {rows} rows. Pass one value for each row."
        )
    return np.ascontiguousarray(array)


def _as_array(values: Any, label: str) -> NDArray[Any]:
    if values is None or isinstance(values, str):
        raise TypeError(f"{label} must be an array of numbers, not {values!r}.")
    if hasattr(type(values), "toarray"):
        raise TypeError(f"{label} is a sparse matrix. Pass {label}.toarray().")
    if hasattr(type(values), "filled"):
        hidden = np.ma.getmaskarray(values)
        return np.where(hidden, np.nan, as_floats(np.asarray(values.filled(0)), label))
    if is_arrow_column(values) or is_arrow_table(values):
        # Arrow's own conversion to numpy turns a null of a chunked dictionary into some level.
        convert = table_to_numpy if is_arrow_table(values) else column_to_numpy
        return convert(values, label)
    if isinstance(values, list | tuple) and any(
        hasattr(kind, "filled") or hasattr(kind, "null_count") for kind in set(map(type, values))
    ):
        # numpy would discard the masks of the items.
        values = [as_floats(item, label) for item in values]
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(
            f"{label} has rows of different lengths. Give every row the same number of values."
        ) from error
    if array.ndim == 0 and array.dtype.kind == "O" and not isinstance(values, Real):
        raise TypeError(f"{label} must be an array or a table, not a {type(values).__name__}.")
    return array


def _objects_as_floats(array: NDArray[Any], label: str) -> Floats:
    kinds = set(map(type, array.flat))
    absent = {kind for kind in kinds if kind.__name__ in _MISSING_TYPES}
    foreign = {
        kind
        for kind in kinds - absent
        if not (issubclass(kind, Real) or kind.__name__ in _OTHER_NUMBER_TYPES)
    }
    if foreign:
        raise _not_numbers(array, _has_type(array, foreign), label)
    if absent:
        array = np.where(_has_type(array, absent), np.nan, array)
    return array.astype(np.float64)


def _has_type(array: NDArray[Any], kinds: set[type]) -> Mask:
    return np.array([type(item) in kinds for item in array.flat]).reshape(array.shape)


def _not_numbers(array: NDArray[Any], suspect: Mask, label: str) -> Exception:
    places = np.flatnonzero(suspect)
    if not len(places):
        return ValueError(f"{label} is empty.")
    # Among "1.5", "2.5" and "n/a", the last is the one worth showing.
    place = next((i for i in places if not _reads_as_number(array.flat[i])), places[0])
    if array.ndim == 2 and array.shape[1] > 1:
        label = f"{label} column 'x{place % array.shape[1]}'"
    sample = array.item(place)
    advice = "Convert the values to numbers."
    if isinstance(sample, str) and label.partition(" ")[0] == "X":
        advice += " Predictors that are categories need a table, such as a DataFrame."
    elif isinstance(sample, str):
        advice += " A file may need decimal=, thousands= or na_values= to be read."
    return TypeError(
        f"{label} must hold real numbers, but has the {type(sample).__name__} {sample!r}. {advice}"
    )


def _reads_as_number(value: object) -> bool:
    try:
        float(str(value))
    except ValueError:
        return False
    return True
