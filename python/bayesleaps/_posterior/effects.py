"""Makes the `Effects` of coefficients, and of contrasts between rows."""

from functools import partial
from typing import Any

import numpy as np
lazy import pandas as pd

from .. import _core
from .._design.rows import check_indexes
from .._types import Floats
from .distributions import Effects, row_labels
from .stored import Stored


def effects_at(stored: Stored, positions: list[int], *, given_inclusion: bool) -> Effects:
    return Effects(
        stored,
        partial(stored.effects, positions),
        given_inclusion,
        stored.column_names(positions),
        stored.by_column("inclusion", positions, stored["basis.has_intercept"]),
    )


def contrast_rows(
    stored: Stored, X: Any, reference: Any, given_inclusion: bool, threads: int | None
) -> Effects:
    rows = [_encoded_pair(part, X, reference) for part in stored.parts]
    found = stored.contrast(rows, given_inclusion, threads)
    index = row_labels(X)
    names: Any = pd.RangeIndex(rows[0][0].shape[0]) if index is None else index
    if stored.blocks > 1:
        names = tuple(f"{row} ({own})" for row in names for own in stored.classes[1:])
    build = partial(_contrasts_of, stored, rows, threads)
    effects = Effects(
        stored, build, given_inclusion, names, found.inclusion, threads, found.effects
    )
    vars(effects)["_spans_offsets"] = any(gaps is not None and gaps.any() for *_, gaps in rows)
    return effects


def _encoded_pair(part: Stored, X: Any, reference: Any) -> tuple[Any, Any, Floats | None]:
    """Copies, since ratios may be asked for after the caller has changed the arrays."""
    encoder = part.encoder
    x, offset = encoder.transform(X), encoder.read_offset(X)
    try:
        other = encoder.transform(reference)
        baselines, other_offset = encoder.read_baselines(reference), encoder.read_offset(reference)
    except (TypeError, ValueError) as error:
        raise type(error)(f"In reference, which is read as X is: {error}") from error
    if other.shape[0] not in (1, x.shape[0]):
        raise ValueError(
            f"reference has {other.shape[0]:,} rows. Give one, or one for each of the "
            f"{x.shape[0]:,} rows of X."
        )
    if other.shape[0] > 1:
        check_indexes(X=X, reference=reference)
    for name, own in encoder.read_baselines(X).items():
        if np.any(np.asarray(own) != baselines.get(name, own)):
            raise ValueError(
                f"X and reference differ in {name!r}, whose levels have no coefficients. "
                "Give them the same level, or fit with that factor in always."
            )
    gaps = None if offset is None or other_offset is None else offset - other_offset
    return x.copy(), other.copy(), gaps


def _contrasts_of(
    stored: Stored, rows: list[Any], threads: int | None, given_inclusion: bool
) -> _core.Distributions:
    return stored.contrast(rows, given_inclusion, threads).effects
