"""Which rows take part: weights, row labels, and missing or infinite values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._messages import listing
from .._types import Floats, Indices, Int32s, Mask
from .arrays import as_floats, as_vector
from .matrices import Matrix, all_finite, count_by_column, rows_with_nan

DROP_ADVICE = 'Fill them in, or pass missing="drop" to leave out incomplete rows.'
NEW_ROW_ADVICE = "Fill them in, or leave out those rows."


def check_indexes(**arguments: Any) -> None:
    """Rows are paired by position, so pandas arguments must label them alike."""
    first = None
    for label, values in arguments.items():
        if not hasattr(type(values), "iloc"):
            continue
        if first is None:
            first = label, values.index
        elif len(values) == len(first[1]) and not values.index.equals(first[1]):
            raise ValueError(
                f"The indexes of {first[0]} and {label} disagree, so their rows may not "
                f"correspond. Align them with {label}.loc[{first[0]}.index], or pass "
                f"{label}.to_numpy() to pair the rows by position."
            )


def read_weights(weights: Any, rows: int) -> Floats:
    """Weights that are not negative; some may be missing."""
    values = as_vector(weights, "weights", rows)
    if count := np.count_nonzero(values < 0):
        raise ValueError(
            f"weights has {count} negative values, such as {values[values < 0][0]:g}. "
            "Weights must be positive, or zero to leave out a row."
        )
    return values


def new_row_values(values: Any, label: str, rows: int) -> Floats:
    """A finite number for each new row; a single number stands for all of them."""
    array = as_floats(values, label)
    vector = np.full(rows, array) if array.ndim == 0 else as_vector(array, label, rows)
    require_finite(None, (), {label: vector}, NEW_ROW_ADVICE)
    return vector


def new_row_weights(weights: Any, rows: int) -> Floats:
    """A positive precision for each new row."""
    values = new_row_values(weights, "weights", rows)
    if (values <= 0).any():
        raise ValueError(f"weights of new rows must be positive, but one is {values.min():g}.")
    return values


def renumbered(codes: Floats, weights: Floats | None) -> tuple[Indices, Int32s]:
    """The codes that rows of positive weight have, and each such row's place among them."""
    whole = codes.astype(np.int32)
    is_present = np.zeros(whole.max(initial=0) + 1, dtype=bool)
    is_present[whole if weights is None else whole[weights > 0]] = True
    if not is_present.all():
        whole = (np.cumsum(is_present, dtype=np.int32) - 1)[whole]
    return np.flatnonzero(is_present), whole


def raise_missing(counts: Mapping[str, int], advice: str) -> None:
    if found := _tally(counts):
        raise ValueError(f"There are missing values: {found}. {advice}")


def raise_infinite(counts: Mapping[str, int]) -> None:
    if found := _tally(counts):
        raise ValueError(f"There are infinite values: {found}. Correct them, or remove those rows.")


def raise_no_rows(missing_counts: Mapping[str, int]) -> None:
    if found := _tally(missing_counts):
        raise ValueError(
            f"No rows are left, since each has a missing value: {found}. Remove empty columns."
        )
    raise ValueError("There are no rows to fit: the data is empty, or all weights are zero.")


def require_finite(
    x: Matrix | None, columns: Sequence[str], vectors: Mapping[str, Floats], advice: str
) -> None:
    """Raise an error with the columns and counts of any missing or infinite values."""
    if (x is None or all_finite(x)) and all(np.isfinite(v).all() for v in vectors.values()):
        return
    raise_missing(_counts(np.isnan, x, columns, vectors), advice)
    raise_infinite(_counts(np.isinf, x, columns, vectors))


def usable_rows(
    x: Matrix,
    columns: Sequence[str],
    vectors: Mapping[str, Floats],
    *,
    drop: bool,
    may_be_empty: bool,
) -> tuple[Indices | None, int]:
    """The rows to keep (None for all), and how many of the others were incomplete.

    Rows of zero weight stay, to spare a copy of x, unless they hold something that is not finite.
    Unless `drop` is set, the other rows of x are not read.
    """
    keep = None
    weights = vectors.get("weights")
    if weights is not None and not weights.all():
        if not weights.any() and not may_be_empty:
            raise_no_rows({})
        if not _finite_in_rows(np.flatnonzero(weights == 0), x, vectors):
            keep = weights != 0
    dropped = 0
    if drop:
        incomplete = rows_with_nan(x)
        for values in vectors.values():
            incomplete |= np.isnan(values)
        counted = np.ones(x.shape[0], dtype=bool) if weights is None else weights != 0
        if dropped := int(np.count_nonzero(incomplete & counted)):
            keep = counted & ~incomplete
            if not keep.any() and not may_be_empty:
                raise_no_rows(_counts(np.isnan, x, columns, vectors))
    if not x.shape[0] and not may_be_empty:
        raise_no_rows({})
    return (None if keep is None else np.flatnonzero(keep)), dropped


def _finite_in_rows(rows: Indices, x: Matrix, vectors: Mapping[str, Floats]) -> bool:
    return all(np.isfinite(each[rows]).all() for each in vectors.values()) and all_finite(x, rows)


def _counts(
    test: Callable[[Floats], Mask],
    x: Matrix | None,
    columns: Sequence[str],
    vectors: Mapping[str, Floats],
) -> dict[str, int]:
    counts = {label: int(test(values).sum()) for label, values in vectors.items()}
    if x is not None:
        totals = count_by_column(test, x)
        counts |= {f"X column {columns[int(j)]!r}": int(totals[j]) for j in np.flatnonzero(totals)}
    return counts


def _tally(counts: Mapping[str, int]) -> str:
    worst_first = sorted(counts.items(), key=lambda item: -item[1])
    return listing(f"{count} in {label}" for label, count in worst_first if count)
