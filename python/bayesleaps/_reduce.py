"""Data reduced once, for any number of searches."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _core
from ._design import Design, Encoder, build_chunk_designs, build_design
from ._design.arrays import Floats
from ._watch import Watch

DATA_DEFAULTS = {
    "weights": None,
    "always": (),
    "groups": None,
    "heredity": True,
    "fit_intercept": True,
    "family": "gaussian",
    "offset": None,
    "ties": "efron",
    "dispersion": None,
    "missing": "raise",
}
"""The options that are settled when the data is reduced."""

_CHECKSUM_BLOCK = 1 << 15


@dataclass(frozen=True, eq=False, repr=False)
class Reduced:
    """A regression that `occam_window` and `average` take in place of X and y."""

    _problem: _core.Problem
    _encoder: Encoder
    _always: Sequence[int]
    _dropped_rows: int
    _family: str = "gaussian"
    _event: str | None = None
    _borrowed: Any = None
    """Wide data is read in place, so it must stay alive."""
    _checksum: int | None = None
    """Of the borrowed data, where the caller has had the chance to change it."""

    def __repr__(self) -> str:
        return f"<Reduced: {len(self._encoder.terms)} terms>"

    def _require_unchanged(self) -> None:
        if self._checksum is not None and self._checksum != _checksum_of(self._borrowed):
            raise ValueError(
                "X has changed since it was given to reduce, which reads wide data in place. "
                "Reduce it again, or give reduce a copy."
            )


def _checksum_of(x: Floats) -> int:
    """In memory order and in blocks, so that no layout costs a copy of the whole."""
    checksum = 0
    for block in np.nditer(
        x, ["external_loop", "buffered", "zerosize_ok"], buffersize=_CHECKSUM_BLOCK
    ):
        checksum = zlib.crc32(np.ascontiguousarray(block).data, checksum)
    return checksum


def reduce_design(design: Design, watch: Watch) -> Reduced:
    watch.design, watch.columns = design, design.encoder.columns
    problem = _core.Problem(design, watch.options())
    borrowed = design.x if problem.borrows_data else None
    about = design.dropped_rows, design.response.family, design.response.event
    return Reduced(problem, design.encoder, design.always.tolist(), *about, borrowed)


def reduce(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    always: Any = (),
    groups: Mapping[str, Any] | None = None,
    heredity: bool = True,
    fit_intercept: bool = True,
    family: str = "gaussian",
    offset: Any = None,
    ties: str = "efron",
    dispersion: float | None = None,
    missing: str = "raise",
    threads: int | None = None,
    progress: bool | None = None,
) -> Reduced:
    """Make the one pass over a regression's rows, to search it under several priors.

    The options are those of `occam_window`. With as many columns as rows, or more than 2,000, X
    is read in place by each search, which raises an error if X has changed.
    """
    given = locals()
    options = {name: given[name] for name in DATA_DEFAULTS}
    with Watch(threads, None, progress) as watch:
        reduced = reduce_design(build_design(X, y, **options), watch)
    if reduced._borrowed is None:
        return reduced
    return replace(reduced, _checksum=_checksum_of(reduced._borrowed))


def reduce_chunks(
    chunks: Iterable[Any],
    *,
    always: Any = (),
    groups: Mapping[str, Any] | None = None,
    fit_intercept: bool = True,
    missing: str = "raise",
    threads: int | None = None,
) -> Reduced:
    """As `reduce`, for linear data larger than memory: each chunk is (X, y) or (X, y, weights).

    The columns must be numeric. Only one chunk is held at a time.
    """
    builder = None
    dropped_rows = 0
    with Watch(threads, None, False) as watch:
        for design in build_chunk_designs(
            chunks, always=always, groups=groups, fit_intercept=fit_intercept, missing=missing
        ):
            watch.design, watch.columns = design, design.encoder.columns
            builder = builder or _core.ProblemBuilder(design)
            builder.add(design, watch.options())
            dropped_rows += design.dropped_rows
        assert builder is not None
        problem = builder.build(watch.options())
        return Reduced(problem, design.encoder, design.always.tolist(), dropped_rows)
