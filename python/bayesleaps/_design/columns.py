"""One column of any library as a pandas column of numbers, truth values, text or categories."""

from typing import Any

import numpy as np
import pandas as pd
lazy import narwhals as nw

from .._types import Floats, Mask
from .arrays import as_floats, is_arrow_column, is_series
from .arrow import from_arrow

type Column = pd.Series[Any]

_TRUE, _FALSE = ("True", "TRUE", "true"), ("False", "FALSE", "false")
_NUMBER_OBJECTS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}


def gaps_in(values: Column | Floats) -> Mask:
    """Where values are missing. A Series for the answer would cost more than the test."""
    return np.asarray(pd.isna(values if isinstance(values, np.ndarray) else values.array))


def is_categorical(values: Column) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def is_text(values: Column) -> bool:
    return isinstance(values.dtype, pd.StringDtype)


def needs_unwrapping(dtype: Any) -> bool:
    """Whether pandas only wraps an Arrow type, as for text, where it may lack even `take`."""
    return isinstance(dtype, pd.ArrowDtype) and dtype.kind not in "fiub"


def unwrapped(values: Column, label: str) -> Any:
    wrapper: Any = values.array
    return from_arrow(wrapper.__arrow_array__(), label)


def tidy(values: Column, label: str) -> Column:
    """Numbers held as objects become floats; text is trimmed, and blank text is missing."""
    if values.dtype.kind == "f" and not isinstance(values.dtype, np.dtype):
        # Arrow and nullable floats can hold a NaN that pandas does not count as missing.
        return pd.Series(column_floats(values, label))
    if needs_unwrapping(values.dtype):
        values = pd.Series(unwrapped(values, label))
    if values.dtype == object:
        content = pd.api.types.infer_dtype(values.dropna())
        if content == "boolean":
            return values.astype("boolean")
        if content in _NUMBER_OBJECTS or not any(isinstance(item, str) for item in values):
            if content.startswith(("date", "time")):
                return values
            return pd.Series(as_floats(values.to_numpy(), label))
        values = values.astype("string")
    if is_text(values):
        values = values.str.strip()
        values = values.mask(values.isin([""]))
    return values


def read_truths(values: Column) -> Column:
    """Padding keeps a CSV reader from recognising truth values."""
    if is_text(values) and (values.isin([*_TRUE, *_FALSE]) | values.isna()).all():
        return values.isin(_TRUE).astype("boolean").mask(values.isna())
    return values


def column_floats(values: Column, label: str) -> Floats:
    if values.dtype.kind in "fiub":
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    return as_floats(values.to_numpy(), label)


def for_pandas(values: Any, label: str) -> Any:
    """A column as a DataFrame can take it without losing its type or the order of its levels."""
    if is_arrow_column(values):
        return from_arrow(values, label)
    if isinstance(values, np.ndarray) and values.ndim > 1:
        return _nested(list(values))
    if isinstance(values, pd.Series) or not is_series(values):
        return values

    # polars' own conversion needs pyarrow.
    series = values if isinstance(values, nw.Series) else nw.from_native(values, series_only=True)
    if not series.implementation.is_polars() and series.to_native() is not values:
        return for_pandas(series.to_native(), label)
    dtype = series.dtype
    if isinstance(dtype, nw.Enum):
        return pd.Categorical(series.to_list(), categories=list(dtype.categories), ordered=True)
    if dtype == nw.Categorical:
        return pd.Categorical(series.to_list())
    if dtype in (nw.Struct, nw.Array):
        return _nested(series.to_list())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return pd.DatetimeIndex(series.to_numpy(), tz="UTC").tz_convert(dtype.time_zone).array
    return series.to_numpy()


def _nested(rows: list[Any]) -> Any:
    """numpy would spread each row's values over a second axis."""
    return pd.Series(rows, dtype=object).to_numpy()
