"""X as the core reads it in place: an array of one of a few types, or compressed columns."""

import zlib
from collections.abc import Callable, Iterator
from typing import Any, TypeIs

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from .._types import Indices, Mask
from .arrays import as_floats, as_matrix

type Matrix = NDArray[Any] | sparse.csc_array

IN_PLACE = frozenset(map(np.dtype, ("f8", "f4", "i1", "u1", "i2", "?")))
# A megabyte of x at a time: small beside any data that matters, and large beside numpy's overhead.
_BLOCK_VALUES = 1 << 17
_MOST_ENTRIES = np.iinfo(np.int32).max


def is_sparse(x: object) -> TypeIs[sparse.csc_array]:
    return hasattr(type(x), "tocsc")


def in_place(values: Any, label: str) -> Matrix:
    """With no copy where the core can read the values as they are. The shape is not checked."""
    if is_sparse(values):
        return _compressed(values, label)
    if (
        type(values) in (np.ndarray, np.memmap)
        and values.dtype in IN_PLACE
        and values.flags.aligned
    ):
        return np.asarray(values.view(np.uint8) if values.dtype == bool else values)
    return as_floats(values, label)


def matrix_in_place(values: Any, label: str) -> Matrix:
    """A vector is taken as one column."""
    x = in_place(values, label)
    if x.ndim == 1:
        return in_place(x.reshape(-1, 1), label)
    return x if x.ndim == 2 else as_matrix(x, label)


def _compressed(values: Any, label: str) -> Matrix:
    """float64 values, and int32 rows that ascend in each column."""
    if values.ndim != 2:
        return as_floats(values.toarray(), label)
    if max(values.nnz, *values.shape) > _MOST_ENTRIES:
        raise ValueError(f"{label} has more than {_MOST_ENTRIES:,} entries, rows or columns.")
    x = values.tocsc()
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    data = np.ascontiguousarray(as_floats(x.data, label))
    places = (np.ascontiguousarray(each, np.int32) for each in (x.indices, x.indptr))
    return sparse.csc_array((data, *places), x.shape)


def in_rows(x: Matrix, rows: Indices) -> Matrix:
    return in_place(x[rows], "X")


def all_finite(x: Matrix, rows: Indices | None = None) -> bool:
    """Of some rows, or of all."""
    if x.dtype.kind != "f":
        return True
    if is_sparse(x):
        return bool(np.isfinite((x if rows is None else x[rows]).data).all())
    # map lets go of each block before the next is copied.
    return all(mask.all() for mask in map(np.isfinite, _blocks(x, rows)))


def count_by_column(test: Callable[[Any], Mask], x: Matrix) -> Indices:
    """The test is false of 0."""
    if is_sparse(x):
        marked = sparse.csc_array((test(x.data), x.indices, x.indptr), x.shape)
        return np.asarray(marked.sum(axis=0))
    return np.asarray(sum(test(block).sum(axis=0) for block in _blocks(x)))


def rows_with_nan(x: Matrix) -> Mask:
    if is_sparse(x):
        return np.isin(np.arange(x.shape[0]), x.indices[np.isnan(x.data)])
    return np.concatenate([np.isnan(block).any(axis=1) for block in _blocks(x)])


def _blocks(x: NDArray[Any], rows: Indices | None = None) -> Iterator[NDArray[Any]]:
    """At least one block of rows, each small enough that a mask of it costs no memory."""
    step = max(1, _BLOCK_VALUES // max(1, x.shape[1]))
    for start in range(0, max(1, len(x if rows is None else rows)), step):
        yield x[start : start + step] if rows is None else x[rows[start : start + step]]


def checksum_of(x: Matrix) -> int:
    """In memory order and in blocks, so that no layout costs a copy of the whole."""
    checksum = 0
    for part in (x.data, x.indices, x.indptr) if is_sparse(x) else (x,):
        for block in np.nditer(
            part, ["external_loop", "buffered", "zerosize_ok"], buffersize=_BLOCK_VALUES // 4
        ):
            checksum = zlib.crc32(np.ascontiguousarray(block).data, checksum)
    return checksum


def to_plain(x: Matrix) -> Any:
    """In numpy's arrays alone, since scipy does not promise that its pickles last."""
    return ((x.data, x.indices, x.indptr), x.shape) if is_sparse(x) else x


def from_plain(plain: Any) -> Matrix:
    return in_place(sparse.csc_array(*plain) if isinstance(plain, tuple) else plain, "X")
