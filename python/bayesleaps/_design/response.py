"""Reads and codes y. Which values a family allows is for the core to check."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import pandas as pd

from .._data_options import DEFAULTS, DataOptions
from .._family import SURVIVAL_FAMILIES, traits_of
from .._messages import quoted
from .._types import Floats, Int32s
from .arrays import as_floats, as_vector, is_arrow_column, is_series, is_table
from .grouping import Grouping
from .rows import renumbered
lazy from .ambiguity import check_spellings
lazy from .columns import column_floats, is_categorical, is_text, read_truths, tidy
lazy from .labels import read_strata
lazy from .tables import read_table

SECOND = "the second column of y"
"""Among a design's vectors: the failures of binomial counts, or a Cox model's events."""
ENTRY = "the first column of y"
_THIRD = "the third column of y"
_KEYS = {1: ("y",), 2: ("y", SECOND), 3: (ENTRY, "y", _THIRD)}

_VALUES_SHOWN = 4


def response_name(y: Any) -> str:
    if is_series(y):
        name = y.name
    elif is_table(y):
        name = ", ".join(read_table(y, "y").names)
    else:
        name = None
    return "y" if name is None else str(name).strip() or "y"


def second_column(vectors: dict[str, Floats]) -> Floats | None:
    return vectors.get(SECOND, vectors.get(_THIRD))


class Response:
    """Reads y as numbers, and then codes it on the rows that are kept."""

    def __init__(self, options: DataOptions) -> None:
        self.traits = traits_of(options["family"], options["link"])
        self.family = self.traits.name
        self.grouping = Grouping(options, self.traits)
        self.ties = options["ties"]
        self.dispersion = options["dispersion"]
        if self.ties != DEFAULTS["ties"]:
            self.require_baseline("ties")
        if options["strata"] is not None:
            self.require_baseline("strata")
        if self.dispersion is not None and not self.traits.has_dispersion:
            raise ValueError(
                "dispersion applies only to counts of the Poisson and binomial families, not to "
                f'family="{self.traits.kind}". Leave it out.'
            )
        self.levels: Sequence[str | float] | None = None
        """The names of the codes, where y holds categories."""
        self.has_order = False
        """Whether the order of those names was chosen."""
        self.strata: list[str] = []
        """The names of the strata's codes."""
        self.labels: dict[str, Any] = {}
        """What the posterior records, where it applies: the names of the "classes" and of the
        "strata"; the "event" whose probability is modelled, unless y is 0 or 1; and the options
        that posteriors must share to be pooled."""

    def require_baseline(self, option: str) -> None:
        if not self.traits.has_baseline:
            raise ValueError(f"{option} applies only to {SURVIVAL_FAMILIES}. Leave it out.")

    def read_strata(self, strata: Any, rows: int) -> dict[str, Floats]:
        if strata is None:
            return {}
        codes, self.strata = read_strata(strata, rows)
        return {"strata": codes}

    def read(self, y: Any, rows: int, label: str = "y") -> dict[str, Floats]:
        """Up to three numbers for each row, NaN where they are missing."""
        if isinstance(y, str) and "~" in y:
            raise TypeError(f"The formula comes first and the table second: ({y!r}, data).")
        if isinstance(y, str):
            raise TypeError(
                f"y must hold the response's values, not the text {y!r}. To name a column, pass a "
                f'formula first and the table second: ("{y} ~ .", data).'
            )
        traits = self.traits
        if traits.most_columns == 1 and not traits.takes_levels:
            # Series.to_numpy is several times faster than numpy's conversion of a Series.
            return {"y": as_vector(y.to_numpy() if hasattr(type(y), "iloc") else y, label, rows)}
        columns = _columns(y, label, rows)
        if not traits.least_columns <= len(columns) <= traits.most_columns:
            raise ValueError(f"{label} must have {traits.shape}, but it has {len(columns)}.")
        if len(columns) == 1 and traits.takes_levels:
            columns = [self._as_codes(columns[0], label)]
        keys = _KEYS[len(columns)]
        return {k: as_vector(column, label, rows) for k, column in zip(keys, columns, strict=True)}

    def coded(self, vectors: dict[str, Floats]) -> Floats:
        """y as the core takes it. The vectors are finite."""
        if self.traits.is_linear and "offset" in vectors:
            raise ValueError("A linear model takes no offset. Subtract it from y.")
        if self.traits.has_classes:
            return self._as_classes(vectors["y"], vectors.get("weights"))
        if self.traits.takes_levels and SECOND not in vectors:
            return self._as_events(vectors["y"], vectors.get("weights"))
        return vectors["y"]

    def coded_strata(self, vectors: dict[str, Floats]) -> Int32s | None:
        if "strata" not in vectors:
            return None
        present, codes = renumbered(vectors["strata"], vectors.get("weights"))
        self.labels["strata"] = [self.strata[code] for code in present]
        return codes

    def _as_classes(self, y: Floats, weights: Floats | None) -> Floats:
        present = np.unique(y if weights is None else y[weights > 0])
        classes = [
            self.levels[int(v)] if self.levels else int(v) if v.is_integer() else v
            for v in present.tolist()
        ]
        if len(classes) == 1:
            raise ValueError(f"y has one class, {classes[0]!r}, so there is nothing to explain.")
        if self.traits.is_ordered and self.levels and not self.has_order:
            raise ValueError(
                f"y has the classes {quoted(map(str, classes))}, but nothing says their order. "
                "Pass numbers, or pd.Categorical(y, categories=[...], ordered=True)."
            )
        self.labels["classes"] = classes
        return np.searchsorted(present, y).astype(np.float64)

    def _as_codes(self, values: Any, label: str) -> Any:
        if isinstance(values, np.ndarray) and values.dtype.kind in "fiubc":
            return values
        column = read_truths(tidy(pd.Series(values), label))
        if not (is_text(column) or is_categorical(column)):
            return column_floats(column, label)
        if is_text(column) and self.traits.has_classes:
            check_spellings(column, label)
        factor = column.astype("category").cat
        self.has_order = bool(factor.ordered)
        self.levels = [
            v if isinstance(v, int | float) else str(v) for v in factor.categories.tolist()
        ]
        return np.where(factor.codes < 0, np.nan, factor.codes)

    def _as_events(self, y: Floats, weights: Floats | None) -> Floats:
        """The greater of two values becomes 1, and the other 0."""
        counted = y if weights is None else y[weights > 0]
        if self.levels is None:
            if ((counted == 0) | (counted == 1)).all():
                return y
            # Shares of successes, with the trials as weights.
            if weights is not None and counted.min() >= 0 and counted.max() <= 1:
                return y
        values = np.unique(counted)
        shown = values[:_VALUES_SHOWN]
        names = [f"{v:g}" if self.levels is None else str(self.levels[int(v)]) for v in shown]
        if len(values) == 1:
            raise ValueError(f"y is always {names[0]!r}, so there is nothing to explain.")
        if len(values) > 2:
            raise ValueError(
                f"y has {len(values)} distinct values, such as {quoted(names)}, but a "
                f"{self.traits.kind} response has two. Recode it; pass two columns, of successes "
                'and failures; or use family="ordinal" or "multinomial".'
            )
        self.labels["event"] = names[1]
        return np.asarray(y == values[1], dtype=np.float64)


def _columns(y: Any, label: str, rows: int) -> list[Any]:
    if hasattr(type(y), "categories"):
        return [y]
    if is_table(y) or is_series(y) or is_arrow_column(y):
        table = read_table(y, label)
        return [table.column(name) for name in table.names]
    try:
        array = as_floats(y, label)
    except TypeError:
        if np.iscomplexobj(y) or not np.iterable(y):
            raise
        array = np.array(y.tolist() if isinstance(y, np.ndarray) else y, dtype=object)
    if array.ndim != 2:
        return [array]
    # A tuple such as (time, event) holds its columns first. A square is taken as rows.
    holds_columns = len(array) in (2, 3) and rows != len(array)
    return list(array if holds_columns else array.T)
