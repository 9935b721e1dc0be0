"""Builds a `Design` from an array, a table, a formula or chunks of rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _options
from .arrays import Floats, as_matrix, default_names, is_arrow_column, is_series, is_table
from .encoder import Encoder
from .messages import quoted
from .response import SECOND, Response, response_name
from .rows import (
    DROP_ADVICE,
    check_indexes,
    raise_no_rows,
    read_weights,
    require_finite,
    usable_rows,
)
from .terms import Int32s, Selection, Terms, resolve_terms

if TYPE_CHECKING:
    from .recipe import Sample
    from .tables import Table
    from .variables import Variable


@dataclass(frozen=True, eq=False)
class Design:
    """What the core takes. The arrays may be the caller's own, and must not be written to."""

    x: Floats
    """Rows by columns, with any strides and no intercept. See `raise_if_not_finite`."""
    y: Floats
    weights: Floats | None
    """Rows of zero weight may remain, but then all their values are finite."""
    term_of_column: Int32s
    always: Int32s
    """Terms, in increasing order; with their parents under heredity."""
    parents: Int32s
    """Pairs of a term and a term that it needs. There are no cycles."""
    fit_intercept: bool
    dropped_rows: int
    """How many rows were left out for being incomplete."""
    encoder: Encoder
    response: Response
    second: Floats | None
    """The failures of binomial counts, or a Cox model's events."""
    offset: Floats | None

    def raise_if_not_finite(self) -> None:
        """Name any missing or infinite values in x, which is not scanned when it is built."""
        require_finite(self.x, self.encoder.columns, {}, DROP_ADVICE)


def build_design(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    always: Any = (),
    groups: Any = None,
    heredity: bool = True,
    fit_intercept: bool = True,
    missing: str = "raise",
    family: str = "gaussian",
    offset: Any = None,
    ties: str = "efron",
    dispersion: float | None = None,
    symmetric: bool = False,
) -> Design:
    """X is an array or a table; or it is a formula, and y the table."""
    if y is None:
        raise TypeError("y is missing. Give the response, or the table after a formula.")
    response = Response(family, ties, offset, dispersion)
    drop = _drops(missing)
    heredity = _options.switch("heredity", heredity)
    fit_intercept = _options.switch("fit_intercept", fit_intercept)
    selection = Selection(always, groups, heredity, fit_intercept, symmetric)
    if isinstance(X, str):
        return _formula_design(X, y, weights, response, selection, drop=drop)
    x, table = _read_predictors(X)
    if x is None:
        assert table is not None
        vectors = _read_vectors(X, y, weights, response, len(table))
        return _table_design(table, vectors, response, response_name(y), selection, drop=drop)
    terms, encoder = _name_numbers(x, table, y, always, groups)
    vectors = _read_vectors(X, y, weights, response, len(x))
    return _numeric_design(
        x, vectors, response, terms, encoder, fit_intercept, drop=drop, allow_none=False
    )


def build_chunk_designs(
    chunks: Iterable[Any],
    *,
    always: Any = (),
    groups: Any = None,
    fit_intercept: bool = True,
    missing: str = "raise",
) -> Iterator[Design]:
    """A design for each (X, y) or (X, y, weights) of numeric rows, all with one encoder.

    A design may have no rows, but it is an error if none has any.
    """
    response = Response()
    drop = _drops(missing)
    fit_intercept = _options.switch("fit_intercept", fit_intercept)
    first: tuple[Terms, Encoder, bool] | None = None
    any_rows = False
    for number, chunk in enumerate(chunks):
        try:
            if not isinstance(chunk, tuple | list) or len(chunk) not in (2, 3):
                raise TypeError("Each chunk must be a tuple (X, y) or (X, y, weights).")
            X, y, weights = (*chunk, None)[:3]
            x, table = _read_chunk(X, None if first is None else first[1])
            if first is None:
                first = *_name_numbers(x, table, y, always, groups), weights is not None
            terms, encoder, weighted = first
            if weighted != (weights is not None):
                raise ValueError("Some chunks have weights and some do not. Give them to all.")
            vectors = _read_vectors(X, y, weights, response, len(x))
            design = _numeric_design(
                x, vectors, response, terms, encoder, fit_intercept, drop=drop, allow_none=True
            )
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"In chunk {number} (counted from 0): {error}") from error
        any_rows |= bool(len(design.y) if design.weights is None else design.weights.any())
        yield design
    if not any_rows:
        raise_no_rows({})


def _drops(missing: object) -> bool:
    return _options.choice("missing", missing, ("raise", "drop")) == "drop"


def _read_predictors(X: Any) -> "tuple[Floats | None, Table | None]":
    """The matrix if X is all numbers, and the table if X has names."""
    if not (is_table(X) or is_series(X) or is_arrow_column(X)):
        return as_matrix(X, "X"), None
    from .ambiguity import read_predictor_table

    table = read_predictor_table(X, "X")
    return table.numbers(), table


def _read_chunk(X: Any, encoder: Encoder | None) -> "tuple[Floats, Table | None]":
    x, table = _read_predictors(X)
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


def _read_vectors(X: Any, y: Any, weights: Any, response: Response, rows: int) -> dict[str, Floats]:
    vectors = response.read(y, rows) | response.read_offset(rows)
    if weights is not None:
        vectors["weights"] = read_weights(weights, rows)
    if isinstance(y, tuple | list) and len(y) == 2:
        check_indexes(X=X, **{"y[0]": y[0], "y[1]": y[1]})
    check_indexes(X=X, y=y, weights=weights, offset=response.offset)
    return vectors


def _name_numbers(
    x: Floats, table: "Table | None", y: Any, always: Any, groups: Any
) -> tuple[Terms, Encoder]:
    names, source = (
        (default_names(x.shape[1]), "array") if table is None else (table.names, "table")
    )
    terms = resolve_terms(names, always, groups)
    return terms, Encoder(terms.names, names, response_name(y), names, source)


def _numeric_design(
    x: Floats,
    vectors: dict[str, Floats],
    response: Response,
    terms: Terms,
    encoder: Encoder,
    fit_intercept: bool,
    *,
    drop: bool,
    allow_none: bool,
) -> Design:
    rows, dropped = usable_rows(x, encoder.columns, vectors, drop=drop, allow_none=allow_none)
    if rows is not None:
        x, vectors = x[rows], {label: values[rows] for label, values in vectors.items()}
    for values in vectors.values():
        if not np.isfinite(values).all():
            require_finite(x, encoder.columns, vectors, DROP_ADVICE)
    return Design(
        x,
        response.finish(vectors),
        vectors.get("weights"),
        terms.term_of_source,
        terms.always,
        terms.parents,
        fit_intercept,
        dropped,
        encoder,
        response,
        vectors.get(SECOND),
        vectors.get("offset"),
    )


def _table_design(
    table: "Table",
    vectors: dict[str, Floats],
    response: Response,
    name: str,
    selection: Selection,
    *,
    drop: bool,
) -> Design:
    from .recipe import take_sample
    from .variables import column_variable

    variables = [column_variable(column) for column in table.names]
    sample = take_sample(table, variables, vectors, drop=drop)
    sources: list[tuple[int, ...]] = [(j,) for j in range(len(variables))]
    return _encoded_design(sample, variables, sources, selection, response, name, "table")


def _formula_design(
    formula: str, data: Any, weights: Any, response: Response, selection: Selection, *, drop: bool
) -> Design:
    if not is_table(data):
        raise TypeError(
            f"The first argument is the text {formula!r}, which is taken as a formula, so the "
            f"second must be a table with named columns, not a {type(data).__name__}."
        )
    from .formula import parse_formula
    from .recipe import formula_offset, formula_response, input_names, take_sample
    from .tables import read_table

    table = read_table(data, "data")
    weight_column = weights.strip() if isinstance(weights, str) else None
    if weight_column is not None:
        table.require(weight_column, "weights")
    offset_column = response.offset.strip() if isinstance(response.offset, str) else None
    left, variables, sources, intercept, offset = parse_formula(
        formula, table, weight_column, offset_column
    )
    used = [left, *variables, *([offset] if offset else [])]
    names = input_names(used)
    table = table.select(names if weight_column in (None, *names) else (*names, str(weight_column)))
    if weight_column is not None:
        weights = table.column(weight_column).to_numpy()
    vectors = {} if weights is None else {"weights": read_weights(weights, len(table))}
    if offset_column is None:
        vectors |= response.read_offset(len(table))
    if offset is not None and "offset" in vectors:
        raise ValueError("The formula has an offset() and offset= is given too. Keep one.")
    check_indexes(data=data, weights=weights, offset=response.offset)
    sample = take_sample(table, used, vectors, drop=drop)
    sample.vectors.update(formula_response(left, sample, response))
    if offset is not None:
        sample.vectors["offset"] = formula_offset(offset, sample)
    selection = selection._replace(intercept=selection.intercept and intercept)
    design = _encoded_design(
        sample, variables, sources, selection, response, left["name"], "formula"
    )
    if offset is not None and design.encoder.recipe is not None:
        design.encoder.recipe["offset"] = offset
    return design


def _encoded_design(
    sample: "Sample",
    variables: "list[Variable]",
    sources: list[tuple[int, ...]],
    selection: Selection,
    response: Response,
    name: str,
    source: str,
) -> Design:
    from .recipe import encode, input_names

    require_finite(None, (), sample.vectors, DROP_ADVICE)
    if response.family == "cox":
        # The baseline hazard stands in for an intercept, so factors are coded as beside one.
        selection = selection._replace(intercept=True)
    x, recipe, columns, terms, term_of_column = encode(sample, variables, sources, selection)
    return Design(
        x,
        response.finish(sample.vectors),
        sample.vectors.get("weights"),
        term_of_column,
        terms.always,
        terms.parents,
        selection.intercept,
        sample.dropped,
        Encoder(terms.names, columns, name, input_names(variables), source, recipe),
        response,
        sample.vectors.get(SECOND),
        sample.vectors.get("offset"),
    )
