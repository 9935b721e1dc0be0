"""Data reduced once, for any number of searches."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Unpack

from . import _core
from ._data_options import DEFAULTS, ChunkOptions, DataOptions, require_known, spelt_out
from ._design import Design, build_chunk_designs, build_design
from ._design.grouping import has_clusters
from ._family import traits_of
from ._reduced import Borrowed, Reduced
from ._watch import Watch


def is_searched_as_linear(X: Any, options: Mapping[str, Any]) -> bool:
    """With clusters every family is, which decides the priors that suit it."""
    if isinstance(X, Reduced):
        return X._is_linear
    family = options.get("family", DEFAULTS["family"])
    return traits_of(family, options.get("link")).is_linear or has_clusters(options)


def as_reduced(X: Any, y: Any, options: DataOptions, watch: Watch, *, symmetric: bool) -> Reduced:
    """What a search works on, whether or not X is reduced already."""
    if not isinstance(X, Reduced):
        return _reduce_design(build_design(X, y, symmetric=symmetric, **options), watch)
    for name, value in {"y": y, **options}.items():
        default = DEFAULTS.get(name)
        # The type comes first, since an array compares by its elements.
        if not (isinstance(value, type(default)) and value == default):
            raise TypeError(f"{name} cannot change once the data is reduced. Give it to reduce.")
    if symmetric:
        X._encoder.require_symmetric()
    X._require_unchanged()
    watch.columns = X._encoder.columns
    return X


def _reduce_design(design: Design, watch: Watch) -> Reduced:
    watch.design, watch.columns = design, design.encoder.columns
    return _described(_core.Problem(design, watch.options()), design, design.dropped_rows)


def _described(problem: _core.Problem, design: Design, dropped_rows: int) -> Reduced:
    return Reduced(
        _problem=problem,
        _encoder=design.encoder,
        _structure=design.structure,
        _dropped_rows=dropped_rows,
        _is_linear=design.response.traits.is_linear or design.has_clusters,
        _labels=design.response.labels,
        _borrowed=Borrowed.of(design) if problem.borrows_data else None,
    )


@spelt_out
def reduce(
    X: Any,
    y: Any,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Reduced:
    """Make the one pass over a regression's rows, to search it under several priors.

    The options are those of `occam_window`. With as many columns as rows, or more than 2,000, X
    is read in place by each search, which raises an error if X has changed.
    """
    require_known(reduce, options)
    with Watch(threads, None, progress) as watch:
        reduced = _reduce_design(build_design(X, y, **options), watch)
    if reduced._borrowed is None:
        return reduced
    return replace(reduced, _borrowed=reduced._borrowed.guarded())


@spelt_out
def reduce_chunks(
    chunks: Iterable[Any], *, threads: int | None = None, **options: Unpack[ChunkOptions]
) -> Reduced:
    """As `reduce`, for linear data larger than memory: each chunk is (X, y) or (X, y, weights).

    The columns must be numeric. Only one chunk is held at a time.
    """
    require_known(reduce_chunks, options)
    builder = None
    dropped_rows = 0
    with Watch(threads, None, False) as watch:
        for design in build_chunk_designs(chunks, **options):
            watch.design, watch.columns = design, design.encoder.columns
            builder = builder or _core.ProblemBuilder(design)
            builder.add(design, watch.options())
            dropped_rows += design.dropped_rows
        assert builder is not None
        return _described(builder.build(watch.options()), design, dropped_rows)
