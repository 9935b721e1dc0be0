"""Tables of any library as pandas columns under clean, unique names."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
lazy import narwhals as nw

from .._messages import quoted, suggestion
from .._positions import by_name
from .._types import Floats, Indices
from .arrays import as_floats, is_arrow_column, is_arrow_table, is_series
from .arrow import named_columns, without_index
from .columns import (
    Column,
    column_floats,
    for_pandas,
    is_categorical,
    needs_unwrapping,
    read_truths,
    tidy,
    unwrapped,
)
from .matrices import IN_PLACE, Matrix, in_place


@dataclass(frozen=True)
class Table:
    content: pd.DataFrame | list[tuple[Any, Any]]
    """Another library's columns wait with their labels, so that unselected ones are never read."""
    names: tuple[str, ...]
    label: str
    """The argument that the table came from."""

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def frame(self) -> pd.DataFrame:
        if isinstance(self.content, pd.DataFrame):
            return self.content
        columns = {name: for_pandas(values, self.describe(name)) for name, values in self.content}
        one_row = columns and all(map(pd.api.types.is_scalar, columns.values()))
        try:
            return pd.DataFrame([columns]) if one_row else pd.DataFrame(columns, copy=False)
        except ValueError as error:
            raise ValueError(
                f"{self.label} is not a table of equally long columns: {error}."
            ) from error

    @cached_property
    def positions(self) -> dict[str, int]:
        return by_name(self.names)

    def describe(self, name: str) -> str:
        return f"{self.label} column {name!r}"

    def raw(self, name: str) -> Column:
        return self.frame.iloc[:, self.positions[name]].reset_index(drop=True)

    def column(self, name: str) -> Column:
        return read_truths(tidy(self.raw(name), self.describe(name)))

    def columns(self, names: Sequence[str], as_text: Container[str] = ()) -> dict[str, Column]:
        """As `column`, in a fraction of the time that one call for each would take.

        Text stays text in the columns `as_text`, even where these rows are all "true" or "false".
        """
        frame = self.select(names).frame.reset_index(drop=True)
        pairs = zip(names, frame.items(), strict=True)
        tidied = {name: tidy(values, self.describe(name)) for name, (_, values) in pairs}
        return {name: v if name in as_text else read_truths(v) for name, v in tidied.items()}

    def take(self, rows: Indices) -> Table:
        frame = self.frame.copy(deep=False)
        for j, dtype in enumerate(frame.dtypes):
            if needs_unwrapping(dtype):
                frame.isetitem(j, unwrapped(frame.iloc[:, j], self.describe(self.names[j])))
        return Table(frame.take(rows), self.names, self.label)

    def select(self, names: Sequence[str]) -> Table:
        """These columns, in this order."""
        if tuple(names) == self.names:
            return self
        if absent := [name for name in names if name not in self.positions]:
            raise ValueError(
                f"{self.label} lacks the columns {quoted(absent)}, which the fit uses. Add them; "
                f"it has {quoted(self.names)}."
            )
        chosen = [self.positions[name] for name in names]
        if isinstance(self.content, pd.DataFrame):
            return Table(self.content.iloc[:, chosen], tuple(names), self.label)
        if not chosen:
            rows = len(self.select(self.names[:1]))
            return Table(pd.DataFrame(index=range(rows)), (), self.label)
        return Table([self.content[j] for j in chosen], tuple(names), self.label)

    def require(self, name: str, user: str) -> None:
        if name not in self.positions:
            raise ValueError(
                f"{user} names {name!r}, which is not a column of {self.label}. "
                + suggestion(name, self.names)
            )

    def factors(self) -> list[str]:
        return [name for name in self.names if is_categorical(self.column(name))]

    def numbers(self) -> Floats | None:
        """The table as a matrix if all its types are numeric, with at most one copy."""
        dtypes = set(self.frame.dtypes.tolist())
        if not all(dtype.kind in "fiub" for dtype in dtypes):
            return None
        if all(isinstance(dtype, np.dtype) for dtype in dtypes):
            return as_floats(self.frame.to_numpy(dtype=np.float64), self.label)
        return self.frame.to_numpy(dtype=np.float64, na_value=np.nan)

    def in_place(self) -> Matrix | None:
        """As `numbers`, but columns that are all sparse, or all of one small type, stay so."""
        dtypes = set(self.frame.dtypes.tolist())
        if len(dtypes) == 1 and dtypes <= IN_PLACE:
            return in_place(self.frame.to_numpy(), self.label)
        if dtypes and all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in dtypes):
            return in_place(cast(Any, self.frame.sparse).to_coo(), self.label)
        return self.numbers()

    def to_matrix(self) -> Floats:
        """The table as a matrix; a column that is not numeric is an error."""
        if (matrix := self.numbers()) is not None:
            return matrix
        matrix = np.empty(self.frame.shape, order="F")
        for j, name in enumerate(self.names):
            matrix[:, j] = column_floats(self.column(name), self.describe(name))
        return matrix


def read_table(data: Any, label: str) -> Table:
    content = data if isinstance(data, pd.DataFrame) else _labelled_columns(data, label)
    labels = (
        [name for name, _ in content] if isinstance(content, list) else content.columns.tolist()
    )
    names = tuple([str(name).strip() for name in labels])
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(
            f"{label} has repeated column names: {quoted(repeated)}. Rename or remove the repeats."
        )
    return Table(content, names, label)


def _labelled_columns(data: Any, label: str) -> list[tuple[Any, Any]]:
    if is_series(data) or is_arrow_column(data):
        name = getattr(data, "name", None)
        return [("x0" if name is None or name == "" else name, data)]
    if isinstance(data, np.ndarray):
        return [(name, data[name]) for name in data.dtype.names or ()]
    if isinstance(data, dict):
        return list(data.items())
    if is_arrow_table(data):
        # narwhals does not take a RecordBatch.
        return named_columns(data)

    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(
            f"{label} is a {type(data).__name__}. Pass a pandas or polars DataFrame, or an "
            "Arrow Table or RecordBatch; a lazy table must be collected first."
        )
    return without_index((series.name, series) for series in frame.iter_columns())
