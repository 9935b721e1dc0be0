"""What only the posterior of a Cox model has."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import _core
from .._data_options import completed
from .._design import new_row_values
from .._design.arrays import as_floats
from .._design.response import ENTRY, Response, second_column
from .._design.rows import NEW_ROW_ADVICE, check_indexes, read_weights, require_finite
from .._family import SURVIVAL_FAMILIES
from .._types import Int32s
from .._watch import Watch
from .calls import require_memory
from .distributions import row_labels
from .glm import Survival, new_row_offset
from .stored import Builder, Stored
lazy from .._design.labels import new_row_strata


def survival_curves(
    stored: Stored, X: Any, times: Any, offset: Any, strata: Any, threads: int | None
) -> Survival:
    _require_baseline(stored, "Survival curves need")
    are_event_times = times is None
    if are_event_times:
        times = np.unique(np.concatenate([part["glm.event_times"] for part in stored.parts]))
    at = np.array(as_floats(times, "times"), ndmin=1)
    if at.ndim != 1:
        raise ValueError(f"times must be a number or a list of them, not of shape {at.shape}.")
    rows = []
    for part in stored.parts:
        x = part.encoder.transform(X)
        require_memory("The curves", (x.shape[0], len(at)), "Pass fewer rows or times.")
        offsets = new_row_offset(part, X, offset, x.shape[0])
        codes = _strata(part, X, strata, part.settings.get("strata"), x.shape[0])
        # Copies, since the intervals may be asked for after the caller has changed the arrays.
        rows.append((x.copy(), None if offsets is None else offsets.copy(), codes))
    evaluate = partial(stored.survival, rows, at.copy(), threads=threads)
    curves = Survival(at, evaluate(None).reshape(x.shape[0], len(at)))
    curves._evaluate, curves._index = evaluate, row_labels(X)
    curves._are_event_times = are_event_times
    curves._has_intervals = not stored.clusters or stored["clusters.are_rows"]
    return curves


def log_partial_likelihood(
    stored: Stored, X: Any, y: Any, offset: Any, strata: Any, weights: Any
) -> float:
    _require_baseline(stored, "A partial likelihood needs")
    check_indexes(X=X, y=y, weights=weights, offset=offset)
    x = stored.encoder.transform(X)
    if not x.shape[0]:
        return 0.0
    if y is None and (y := stored.encoder.read_response(X)) is None:
        raise TypeError("y is missing. Give the new rows' times and events.")
    ties = "breslow" if stored["glm.breslow"] else "efron"
    response = Response(completed({"family": stored.traits.kind, "ties": ties}))
    vectors = response.read(y, x.shape[0])
    if weights is not None:
        vectors["weights"] = read_weights(
            new_row_values(weights, "weights", x.shape[0]), x.shape[0]
        )
    require_finite(None, (), vectors, NEW_ROW_ADVICE)

    def builder(part: Stored) -> Builder:
        own = x if part is stored else part.encoder.transform(X)
        offsets = new_row_offset(part, X, offset, x.shape[0])
        return partial(part.predict, own, None, offsets, False, False, threads=None)

    linear = stored.mixed([builder(part) for part in stored.parts])()
    outcomes = SimpleNamespace(
        response=response,
        y=vectors["y"],
        second=second_column(vectors),
        entry=vectors.get(ENTRY),
        weights=vectors.get("weights"),
        strata=_strata(stored, X, strata, None, x.shape[0]),
        offset=stored.call(linear.mean),
    )
    with Watch(None, None, False):
        return _core.log_partial_likelihood(outcomes)


def _require_baseline(stored: Stored, what: str) -> None:
    if not stored.traits.has_baseline:
        raise ValueError(f"{what} {SURVIVAL_FAMILIES}, but this fit is {stored.traits.kind}.")


def _strata(
    stored: Stored, X: Any, strata: Any, levels: list[str] | None, rows: int
) -> Int32s | None:
    if "strata" not in stored.settings:
        if strata is not None:
            raise ValueError("The fit has no strata. Leave strata out.")
        return None
    check_indexes(X=X, strata=strata)
    if strata is None and (strata := stored.encoder.read_strata(X)) is None:
        raise ValueError("The fit has strata, so new rows need them too. Pass strata=.")
    return new_row_strata(strata, levels, rows).astype(np.int32)
