"""Tables of any library as pandas columns under clean, unique names."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .arrays import Floats, Indices, Mask, as_floats, is_series
from .messages import quoted, suggestion

Column: TypeAlias = "pd.Series[Any]"

# What pandas, polars, Arrow and readr call a column that has no header.
NAMELESS = re.compile(r"Unnamed: \d+(_level_\d+)?|__index_level_\d+__|\.\.\.\d+|_duplicated_\d+|")
TRUE, FALSE = ("True", "TRUE", "true"), ("False", "FALSE", "false")
_NUMBER_OBJECTS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    names: tuple[str, ...]
    label: str
    """The argument that the table came from."""

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    def describe(self, name: str) -> str:
        return f"{self.label} column {name!r}"

    def column(self, name: str) -> Column:
        """Numbers held as objects become floats; text is trimmed, and blank text is missing."""
        values = self.frame.iloc[:, self.positions[name]].reset_index(drop=True)
        return read_truths(tidy(values, self.describe(name)))

    def columns(self, names: Sequence[str], as_text: Container[str] = ()) -> dict[str, Column]:
        """As `column`, in a fraction of the time that one call for each would take.

        Text stays text in the columns `as_text`, even where these rows are all "true" or "false".
        """
        frame = self.select(names).frame.reset_index(drop=True)
        pairs = zip(names, frame.items(), strict=True)
        tidied = {name: tidy(values, self.describe(name)) for name, (_, values) in pairs}
        return {name: v if name in as_text else read_truths(v) for name, v in tidied.items()}

    def take(self, rows: Indices) -> "Table":
        return Table(self.frame.take(rows), self.names, self.label)

    def select(self, names: Sequence[str]) -> "Table":
        """These columns, in this order."""
        if tuple(names) == self.names:
            return self
        if absent := [name for name in names if name not in self.positions]:
            raise ValueError(
                f"{self.label} lacks the columns {quoted(absent)}, which the fit uses. Add them; "
                f"it has {quoted(self.names)}."
            )
        frame = self.frame.iloc[:, [self.positions[name] for name in names]]
        return Table(frame, tuple(names), self.label)

    def require(self, name: str, user: str) -> None:
        if name in self.positions:
            return
        advice = suggestion(name, self.names)
        if mark := _separator_beside(name, self.names):
            advice += f" If the file's columns are divided by {mark!r}, read it with sep={mark!r}."
        elif any(map(NAMELESS.fullmatch, self.names[1:])) or len(self.names) == 1:
            advice += " If a title stands above the file's header, read it with skiprows."
        raise ValueError(f"{user} names {name!r}, which is not a column of {self.label}. {advice}")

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

    def to_matrix(self) -> Floats:
        """The table as a matrix; a column that is not numeric is an error."""
        if (matrix := self.numbers()) is not None:
            return matrix
        matrix = np.empty(self.frame.shape, order="F")
        for j, name in enumerate(self.names):
            matrix[:, j] = column_floats(self.column(name), self.describe(name))
        return matrix


def read_table(data: Any, label: str) -> Table:
    frame = data if isinstance(data, pd.DataFrame) else _to_pandas(data, label)
    names = tuple([str(name).strip() for name in frame.columns.tolist()])
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(
            f"{label} has repeated column names: {quoted(repeated)}. Rename or remove the repeats."
        )
    if len(names) == 1 and (separator := re.search(r"(?<=.)[;\t|](?=.)", names[0])):
        raise ValueError(
            f"{label} has the single column {names[0][:60]!r}, so its file was read with the "
            f"wrong separator. Read it with sep={separator[0]!r}, and with decimal=',' if it "
            "has decimal commas."
        )
    return Table(frame, names, label)


def _separator_beside(name: str, names: Sequence[str]) -> str | None:
    """What divides a header that was read as one name, and has this name among its parts."""
    marks = ";\t|, " if len(names) == 1 else ";\t|"
    return next((mark for mark in marks if any(name in n.split(mark) for n in names)), None)


def gaps_in(values: "Column | Floats") -> Mask:
    """Where values are missing. A Series for the answer would cost more than the test."""
    return np.asarray(pd.isna(values if isinstance(values, np.ndarray) else values.array))


def is_categorical(values: Column) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def is_text(values: Column) -> bool:
    return isinstance(values.dtype, pd.StringDtype)


def tidy(values: Column, label: str) -> Column:
    if isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind not in "fiub":
        dictionary = str(values.dtype).startswith("dictionary")
        values = values.astype(object).astype("category" if dictionary else object)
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
    if is_text(values) and (values.isin([*TRUE, *FALSE]) | values.isna()).all():
        return values.isin(TRUE).astype("boolean").mask(values.isna())
    return values


def column_floats(values: Column, label: str) -> Floats:
    if values.dtype.kind in "fiub":
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    return as_floats(values.to_numpy(), label)


def _to_pandas(data: Any, label: str) -> pd.DataFrame:
    if isinstance(data, pd.Series):
        return data.to_frame("x0" if data.name is None else data.name)
    if isinstance(data, np.ndarray):
        return pd.DataFrame({name: data[name] for name in data.dtype.names or ()})
    if isinstance(data, dict):
        one_row = all(map(pd.api.types.is_scalar, data.values()))
        try:
            return pd.DataFrame([data] if one_row else data)
        except ValueError as error:
            raise ValueError(f"{label} is not a table of equally long columns: {error}.") from error

    # Column by column, since polars' own conversion needs pyarrow.
    import narwhals as nw

    native = data.to_frame() if is_series(data) else data
    source = nw.from_native(native, eager_only=True, pass_through=True)
    if not isinstance(source, nw.DataFrame):
        raise TypeError(
            f"{label} is a {type(data).__name__}. Pass a pandas or polars DataFrame or an Arrow "
            "Table; a lazy table must be collected first."
        )
    columns: dict[str, Any] = {}
    for series in source.iter_columns():
        if series.dtype in (nw.Categorical, nw.Enum):
            levels = pd.Categorical(series.to_list())
            if isinstance(series.dtype, nw.Enum):
                levels = levels.set_categories(list(series.dtype.categories))
            columns[series.name] = levels
        elif series.dtype in (nw.Struct, nw.Array):
            # numpy would spread them over a second axis. They are an error only if they are used.
            columns[series.name] = pd.Series(series.to_list(), dtype=object)
        else:
            columns[series.name] = series.to_numpy()
    return pd.DataFrame(columns, copy=False)
