"""The response of each family, and its offset."""

from typing import Any

import numpy as np

from .. import _options
from .arrays import Floats, as_floats, as_vector, is_arrow_column, is_series, is_table
from .messages import quoted

FAMILIES = ("gaussian", "binomial", "poisson", "cox")
SECOND = "the second column of y"
"""Among a design's vectors: the failures of binomial counts, or a Cox model's events."""


def response_name(y: Any) -> str:
    if is_series(y):
        name = y.name
    elif is_table(y):
        from .tables import read_table

        name = ", ".join(read_table(y, "y").names)
    else:
        name = None
    return "y" if name is None else str(name).strip() or "y"


class Response:
    """Reads y as numbers, and then checks and codes it on the rows that are kept."""

    def __init__(
        self,
        family: str = "gaussian",
        ties: str = "efron",
        offset: Any = None,
        dispersion: float | None = None,
    ) -> None:
        self.family = _options.choice("family", family, FAMILIES)
        self.ties = _options.choice("ties", ties, ("efron", "breslow"))
        if ties != "efron" and family != "cox":
            raise ValueError('ties applies only to family="cox". Leave it out.')
        self.dispersion = None if dispersion is None else _options.number("dispersion", dispersion)
        if dispersion is not None and family == "gaussian":
            raise ValueError("dispersion applies only to counts. Leave it out.")
        self.offset = offset
        self.levels: list[str] | None = None
        """The names of the codes, where y holds categories."""
        self.event: str | None = None
        """The value whose probability is modelled, unless y is 0 or 1."""

    def read(self, y: Any, rows: int, label: str = "y") -> dict[str, Floats]:
        """One or two numbers for each row, NaN where they are missing."""
        if isinstance(y, str) and "~" in y:
            raise TypeError(f"The formula comes first and the table second: ({y!r}, data).")
        if isinstance(y, str):
            raise TypeError(
                f"y must hold the response's values, not the text {y!r}. To name a column, pass a "
                f'formula first and the table second: ("{y} ~ .", data).'
            )
        if self.family in ("gaussian", "poisson"):
            # Series.to_numpy is several times faster than numpy's conversion of a Series.
            return {"y": as_vector(y.to_numpy() if hasattr(type(y), "iloc") else y, label, rows)}
        columns = _columns(y, label, rows)
        if len(columns) == 2:
            first, second = (as_vector(column, label, rows) for column in columns)
            return {"y": first, SECOND: second}
        if self.family == "cox":
            raise ValueError(
                f"{label} must have two columns for a Cox model: the time, and then 1 for an event "
                "or 0 if censored. In a formula, write Surv(time, event) ~ ..."
            )
        if len(columns) != 1:
            raise ValueError(
                f"{label} must be one column of two values, or two columns that count successes "
                f"and failures, but it has {len(columns)} columns."
            )
        return {"y": as_vector(self._as_codes(columns[0], label), label, rows)}

    def read_offset(self, rows: int) -> dict[str, Floats]:
        return {} if self.offset is None else {"offset": as_vector(self.offset, "offset", rows)}

    def finish(self, vectors: dict[str, Floats]) -> Floats:
        """y as the core takes it. The vectors are finite."""
        y, weights = vectors["y"], vectors.get("weights")
        if self.family == "gaussian":
            if "offset" in vectors:
                raise ValueError("A linear model takes no offset. Subtract it from y.")
            return y
        counted = slice(None) if weights is None else weights > 0
        if self.family == "cox":
            _check_survival(y[counted], vectors[SECOND][counted])
        elif self.family == "poisson":
            _check_counts(y[counted], "For rates, pass the counts with offset=log(exposure).")
        elif SECOND in vectors:
            both = np.append(y[counted], vectors[SECOND][counted])
            _check_counts(both, "Its two columns count the successes and the failures.")
        else:
            return self._as_events(y, y[counted], weighted=weights is not None)
        return y

    def _as_codes(self, values: Any, label: str) -> Any:
        if isinstance(values, np.ndarray) and values.dtype.kind in "fiubc":
            return values
        import pandas as pd

        from .columns import column_floats, is_categorical, is_text, read_truths, tidy

        column = read_truths(tidy(pd.Series(values), label))
        if not (is_text(column) or is_categorical(column)):
            return column_floats(column, label)
        factor = column.astype("category").cat
        self.levels = [str(level) for level in factor.categories]
        return np.where(factor.codes < 0, np.nan, factor.codes)

    def _as_events(self, y: Floats, counted: Floats, *, weighted: bool) -> Floats:
        if self.levels is None:
            if ((counted == 0) | (counted == 1)).all():
                return y
            # Shares of successes, with the trials as weights.
            if weighted and counted.min() >= 0 and counted.max() <= 1:
                return y
        values = np.unique(counted)
        names = [f"{v:g}" if self.levels is None else self.levels[int(v)] for v in values[:20]]
        if len(values) == 1:
            raise ValueError(f"y is always {names[0]!r}, so there is nothing to explain.")
        if len(values) > 2:
            raise ValueError(
                f"y has {len(values)} distinct values, such as {quoted(names[:4])}, but a binomial "
                "response has two. Recode it; or pass two columns, of successes and failures."
            )
        self.event = names[1]
        return np.asarray(y == values[1], dtype=np.float64)


def _columns(y: Any, label: str, rows: int) -> list[Any]:
    if is_table(y) or is_series(y) or is_arrow_column(y):
        from .tables import read_table

        table = read_table(y, label)
        return [table.column(name) for name in table.names]
    try:
        array = as_floats(y, label)
    except TypeError:
        if np.iscomplexobj(y) or not np.iterable(y):
            raise
        if hasattr(y, "categories"):
            return [y]
        array = np.array(y.tolist() if isinstance(y, np.ndarray) else y, dtype=object)
    if array.ndim != 2:
        return [array]
    # A pair of columns, as in (time, event).
    return list(array if len(array) == 2 != rows else array.T)


def _check_counts(values: Floats, advice: str) -> None:
    for kind, wrong in (
        ("negative", values < 0),
        ("fractional", abs(values - values.round()) > 1e-7),
    ):
        if count := np.count_nonzero(wrong):
            raise ValueError(
                f"y has {count} {kind} values, such as {values[wrong][0]:g}, but it must hold "
                f"counts. {advice}"
            )


def _check_survival(time: Floats, event: Floats) -> None:
    if len(wrong := event[(event != 0) & (event != 1)]):
        raise ValueError(
            f"The second column of y must be 1 for an event and 0 for a censored time, but it has "
            f"{wrong[0]:g}. Put the time first, and recode the event, as in status == 2."
        )
    if len(wrong := time[time < 0]):
        raise ValueError(
            f"y has {len(wrong)} negative times, such as {wrong[0]:g}. Correct them, or remove "
            "those rows."
        )
