"""A design for each chunk of rows, all with the columns of the first."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from .._data_options import ChunkOptions, completed
from .._messages import quoted
from .build import name_numbers, numeric_design, read_predictors, read_vectors
from .design import Design
from .encoder import Encoder
from .matrices import Matrix
from .response import Response
from .rows import raise_no_rows
lazy from .tables import Table


def build_chunk_designs(chunks: Iterable[Any], **given: Unpack[ChunkOptions]) -> Iterator[Design]:
    """Each chunk is (X, y) or (X, y, weights), of numbers.

    A design may have no rows, but it is an error if none has any.
    """
    options = completed(given)
    response = Response(options)
    encoder = None
    any_rows = False
    for number, chunk in enumerate(chunks):
        try:
            X, y, weights = _unpack(chunk)
            x, table = _read_chunk(X, encoder)
            if encoder is None:
                terms, encoder = name_numbers(x, table, y, options)
                weighted = weights is not None
            if weighted != (weights is not None):
                raise ValueError("Some chunks have weights and some do not. Give them to all.")
            vectors = read_vectors(X, y, options | {"weights": weights}, response, x.shape[0])
            design = numeric_design(
                x, vectors, response, terms, encoder, options, may_be_empty=True
            )
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"In chunk {number} (counted from 0): {error}") from error
        any_rows |= bool(len(design.y) if design.weights is None else design.weights.any())
        yield design
    if not any_rows:
        raise_no_rows({})


def _unpack(chunk: Any) -> tuple[Any, Any, Any]:
    if not isinstance(chunk, tuple | list) or len(chunk) not in (2, 3):
        raise TypeError("Each chunk must be a tuple (X, y) or (X, y, weights).")
    return chunk[0], chunk[1], chunk[2] if len(chunk) == 3 else None


def _read_chunk(X: Any, encoder: Encoder | None) -> tuple[Matrix, Table | None]:
    x, table = read_predictors(X)
    if x is None:
        assert table is not None
        if factors := table.factors():
            raise TypeError(
                f"X has the factors {quoted(factors)}, but chunks must be numeric. Make "
                "indicator columns, and list them in groups."
            )
        x = table.to_matrix()
    if encoder is None:
        return x, table
    if table is None or table.names == encoder.inputs:
        return encoder.read_numbers(x), table
    if len(table.names) > len(encoder.inputs):
        extra = sorted(set(table.names).difference(encoder.inputs))
        raise ValueError(f"X has columns that the first chunk lacks: {quoted(extra)}.")
    return encoder.read_numbers(table.frame), table
