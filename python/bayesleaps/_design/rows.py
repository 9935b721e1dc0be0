"""Which rows take part: weights, row labels, and missing or infinite values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._messages import listing
from .._types import Floats, Indices, Int32s, Mask
from .arrays import as_floats, as_vector

DROP_ADVICE = 'Fill them in, or pass missing="drop" to leave out incomplete rows.'
NEW_ROW_ADVICE = "Fill them in, or leave out those rows."
# A megabyte of x at a time: small beside any data that matters, and large beside numpy's overhead.
_BLOCK_VALUES = 1 << 17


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


def all_finite(x: Floats) -> bool:
    if x.size <= _BLOCK_VALUES:
        return bool(np.isfinite(x).all())
    return all(np.isfinite(block).all() for block in _blocks(x))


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
    x: Floats | None, columns: Sequence[str], vectors: Mapping[str, Floats], advice: str
) -> None:
    """Raise an error with the columns and counts of any missing or infinite values."""
    if (x is None or all_finite(x)) and all(np.isfinite(v).all() for v in vectors.values()):
        return
    raise_missing(_counts(np.isnan, x, columns, vectors), advice)
    raise_infinite(_counts(np.isinf, x, columns, vectors))


def usable_rows(
    x: Floats,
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
        incomplete = np.concatenate([np.isnan(block).any(axis=1) for block in _blocks(x)])
        for values in vectors.values():
            incomplete |= np.isnan(values)
        counted = np.ones(len(x), dtype=bool) if weights is None else weights != 0
        if dropped := int(np.count_nonzero(incomplete & counted)):
            keep = counted & ~incomplete
            if not keep.any() and not may_be_empty:
                raise_no_rows(_counts(np.isnan, x, columns, vectors))
    if not len(x) and not may_be_empty:
        raise_no_rows({})
    return (None if keep is None else np.flatnonzero(keep)), dropped


def _finite_in_rows(rows: Indices, x: Floats, vectors: Mapping[str, Floats]) -> bool:
    if not all(np.isfinite(values[rows]).all() for values in vectors.values()):
        return False
    step = _block_rows(x)
    return all(all_finite(x[rows[start : start + step]]) for start in range(0, len(rows), step))


def _block_rows(x: Floats) -> int:
    return max(1, _BLOCK_VALUES // max(1, x.shape[1]))


def _blocks(x: Floats) -> Iterator[Floats]:
    """At least one block of rows, each small enough that a mask of it costs no memory."""
    step = _block_rows(x)
    return (x[start : start + step] for start in range(0, max(1, len(x)), step))


def _counts(
    test: Callable[[Floats], Mask],
    x: Floats | None,
    columns: Sequence[str],
    vectors: Mapping[str, Floats],
) -> dict[str, int]:
    counts = {label: int(test(values).sum()) for label, values in vectors.items()}
    if x is not None:
        totals = np.asarray(sum(test(block).sum(axis=0) for block in _blocks(x)))
        counts |= {f"X column {columns[int(j)]!r}": int(totals[j]) for j in np.flatnonzero(totals)}
    return counts


def _tally(counts: Mapping[str, int]) -> str:
    worst_first = sorted(counts.items(), key=lambda item: -item[1])
    return listing(f"{count} in {label}" for label, count in worst_first if count)
