"""Arrow's columns and tables in the types of pandas and numpy. Imports no pyarrow."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Arrow has no index, and keeps a pandas index that lacks a name as a column named so.
_INDEX_NAME = re.compile(r"__index_level_\d+__")


def without_index(columns: Iterable[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    return [(name, values) for name, values in columns if not _INDEX_NAME.fullmatch(str(name))]


def named_columns(table: Any) -> list[tuple[Any, Any]]:
    """Of a Table or RecordBatch."""
    return without_index(zip(table.column_names, table.itercolumns(), strict=True))


def column_to_numpy(values: Any, label: str) -> NDArray[Any]:
    return pd.DataFrame({0: from_arrow(values, label)}, copy=False).to_numpy()[:, 0]


def table_to_numpy(table: Any, label: str) -> NDArray[Any]:
    columns = [
        from_arrow(values, f"{label} column {name!r}") for name, values in named_columns(table)
    ]
    return pd.DataFrame(dict(enumerate(columns)), copy=False).to_numpy()


def from_arrow(values: Any, label: str) -> Any:
    """An Array or ChunkedArray as an array of pandas, with a dictionary's order of levels."""
    if not hasattr(values.type, "index_type"):
        try:
            return values.to_pandas(date_as_object=False).array
        except NotImplementedError as error:
            raise TypeError(
                f"{label} has the Arrow type {values.type}. Cast it to numbers or text."
            ) from error
    # Arrow's own conversion refuses a dictionary that holds a null, a NaN or a value twice.
    chunks = getattr(values, "chunks", [values])
    dictionaries = [chunk.dictionary.to_pylist() for chunk in chunks]
    levels = pd.Index([level for each in dictionaries for level in each]).dropna().unique()
    codes = [np.empty(0, dtype=np.intp)]
    for chunk, dictionary in zip(chunks, dictionaries, strict=True):
        recoded = np.concatenate([levels.get_indexer(pd.Index(dictionary)), [-1]])
        codes.append(recoded[chunk.indices.cast("int64").fill_null(-1).to_numpy()])
    return pd.Categorical.from_codes(np.concatenate(codes), levels, values.type.ordered)
