"""Builds a `Design` from an array, a table or a formula.

Numbers go to the core as they stand, with no copy where that can be. Factors and formulas go
through `recipe`, which is imported on first use since it needs pandas.
"""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
lazy import pandas as pd

from .._data_options import DataOptions, completed
from .._positions import one_or_many
from .._types import Floats
from .arrays import as_matrix, as_vector, default_names, is_arrow_column, is_series, is_table
from .design import Design, assemble
from .encoder import Encoder
from .grouping import by_names
from .matrices import Matrix, in_rows, is_sparse, matrix_in_place
from .response import Response, response_name
from .rows import DROP_ADVICE, check_indexes, read_weights, require_finite, usable_rows
from .terms import Terms, resolve_terms
lazy from .ambiguity import read_predictor_table
lazy from .formula import parse_formula
lazy from .recipe import (
    KeptRows,
    encode,
    formula_offset,
    formula_response,
    formula_strata,
    input_names,
    keep_rows,
)
lazy from .tables import Table, read_table
lazy from .variables import Variable, column_variable


def build_design(
    X: Any, y: Any, *, symmetric: bool = False, **given: Unpack[DataOptions]
) -> Design:
    """X is an array or a table; or it is a formula, and y the table.

    With `symmetric`, each optional term's own span, and not just each model's, treats a factor's
    levels alike.
    """
    if y is None:
        raise TypeError("y is missing. Give the response, or the table after a formula.")
    options = completed(given)
    response = Response(options)
    if isinstance(X, str):
        return _formula_design(X, y, response, options, symmetric)
    if not response.grouping.names_columns:
        return _predictor_design(X, y, *read_predictors(X), None, response, options, symmetric)

    if is_table(X) or is_series(X):
        whole = read_predictor_table(X, "X")
    elif is_sparse(X):
        raise TypeError(
            "A sparse X holds no labels. Give cluster as an array, and in place of absorb add "
            "the levels' indicators to X and to always."
        )
    else:
        matrix = as_matrix(X, "X")
        whole = read_table(pd.DataFrame(matrix, columns=default_names(matrix.shape[1])), "X")
    options = by_names(options, whole)
    labels = set(response.grouping.find_columns(whole))
    # The clusters' own column is a predictor only where it is asked for.
    labels -= set(one_or_many(options["always"])) - set(response.grouping.absorb)
    table = whole.select([name for name in whole.names if name not in labels])
    design = _predictor_design(X, y, table.in_place(), table, whole, response, options, symmetric)
    return replace(design, encoder=replace(design.encoder, layout=whole.names))


def _predictor_design(
    X: Any,
    y: Any,
    x: Matrix | None,
    table: Table | None,
    whole: Table | None,
    response: Response,
    options: DataOptions,
    symmetric: bool,
) -> Design:
    """`x` and `table` are as from `read_predictors`. `whole` has any columns of labels too."""
    if x is None:
        assert table is not None
        vectors = read_vectors(X, y, options, response, len(table), whole)
        return _table_design(table, vectors, response, response_name(y), options, symmetric)
    terms, encoder = name_numbers(x, table, y, options)
    vectors = read_vectors(X, y, options, response, x.shape[0], whole)
    return numeric_design(x, vectors, response, terms, encoder, options, may_be_empty=False)


def read_predictors(X: Any) -> tuple[Matrix | None, Table | None]:
    """The matrix if X is all numbers, and the table if X has names."""
    if not (is_table(X) or is_series(X) or is_arrow_column(X)):
        return matrix_in_place(X, "X"), None
    table = read_predictor_table(X, "X")
    return table.in_place(), table


def read_vectors(
    X: Any, y: Any, options: DataOptions, response: Response, rows: int, whole: Table | None = None
) -> dict[str, Floats]:
    """All beside X that has a value for each row."""
    weights, offset = options["weights"], options["offset"]
    vectors = response.read(y, rows) | _read_row_options(weights, offset, rows)
    vectors |= response.read_strata(options["strata"], rows) | response.grouping.read(whole, rows)
    if isinstance(y, tuple | list) and len(y) <= response.traits.most_columns:
        check_indexes(X=X, **{f"y[{j}]": column for j, column in enumerate(y)})
    labels = {"strata": options["strata"], "cluster": options["cluster"]}
    check_indexes(X=X, y=y, weights=weights, offset=offset, **labels)
    return vectors


def _read_row_options(weights: Any, offset: Any, rows: int) -> dict[str, Floats]:
    vectors = {}
    if offset is not None:
        vectors["offset"] = as_vector(offset, "offset", rows)
    if weights is not None:
        vectors["weights"] = read_weights(weights, rows)
    return vectors


def name_numbers(
    x: Matrix, table: Table | None, y: Any, options: DataOptions
) -> tuple[Terms, Encoder]:
    names = default_names(x.shape[1]) if table is None else table.names
    source = "array" if table is None else "table"
    terms = resolve_terms(names, options)
    return terms, Encoder(terms.names, names, response_name(y), names, source)


def numeric_design(
    x: Matrix,
    vectors: dict[str, Floats],
    response: Response,
    terms: Terms,
    encoder: Encoder,
    options: DataOptions,
    *,
    may_be_empty: bool,
) -> Design:
    drop = options["missing"] == "drop"
    rows, dropped = usable_rows(x, encoder.columns, vectors, drop=drop, may_be_empty=may_be_empty)
    if rows is not None:
        x, vectors = in_rows(x, rows), {label: values[rows] for label, values in vectors.items()}
    for values in vectors.values():
        if not np.isfinite(values).all():
            require_finite(x, encoder.columns, vectors, DROP_ADVICE)
    return assemble(
        x,
        vectors,
        response,
        terms,
        terms.term_of_predictor,
        encoder,
        fit_intercept=options["fit_intercept"],
        dropped_rows=dropped,
    )


def _table_design(
    table: Table,
    vectors: dict[str, Floats],
    response: Response,
    y_name: str,
    options: DataOptions,
    symmetric: bool,
) -> Design:
    variables = [column_variable(column) for column in table.names]
    kept = keep_rows(table, variables, vectors, drop=options["missing"] == "drop")
    predictors: list[tuple[int, ...]] = [(j,) for j in range(len(variables))]
    return _encoded_design(
        kept, variables, predictors, response, y_name, "table", options, symmetric
    )


def _formula_design(
    formula: str, data: Any, response: Response, options: DataOptions, symmetric: bool
) -> Design:
    if not is_table(data):
        raise TypeError(
            f"The first argument is the text {formula!r}, which is taken as a formula, so the "
            f"second must be a table with named columns, not a {type(data).__name__}."
        )
    table = read_table(data, "data")
    weights, offset, strata = options["weights"], options["offset"], options["strata"]
    weight_column, offset_column = _column_name(weights), _column_name(offset)
    if weight_column is not None:
        table.require(weight_column, "weights")
    labels = response.grouping.find_columns(table)
    labelled = table.select(labels) if labels else None
    parsed = parse_formula(
        formula, table, [weight_column, *labels], offset_column, _column_name(strata)
    )
    if parsed.strata is not None:
        response.require_baseline("strata()")
    used = [parsed.response, *parsed.variables, *filter(None, [parsed.offset, parsed.strata])]
    names = input_names(used)
    if weight_column is not None and weight_column not in names:
        names = (*names, weight_column)
    table = table.select(names)

    if weight_column is not None:
        weights = table.column(weight_column).to_numpy()
    if offset_column is not None:
        # It is now the formula's own, so that new rows can supply it too.
        offset = None
    vectors = _read_row_options(weights, offset, len(table))
    vectors |= response.grouping.read(labelled, len(table))
    if parsed.offset is not None and offset is not None:
        raise ValueError("The formula has an offset() and offset= is given too. Keep one.")
    if _column_name(strata) is None:
        if parsed.strata is not None and strata is not None:
            raise ValueError("The formula has a strata() and strata= is given too. Keep one.")
        vectors |= response.read_strata(strata, len(table))
    check_indexes(
        data=data, weights=weights, offset=offset, strata=strata, cluster=options["cluster"]
    )
    kept = keep_rows(table, used, vectors, drop=options["missing"] == "drop")
    kept.vectors.update(formula_response(parsed.response, kept, response))
    if parsed.offset is not None:
        kept.vectors["offset"] = formula_offset(parsed.offset, kept)
    if parsed.strata is not None:
        kept.vectors["strata"], response.strata = formula_strata(parsed.strata, kept)

    if not parsed.intercept:
        options = options | {"fit_intercept": False}
    y_name = parsed.response["name"]
    design = _encoded_design(
        kept, parsed.variables, parsed.predictors, response, y_name, "formula", options, symmetric
    )
    recipe = design.encoder.recipe
    assert recipe is not None
    if parsed.offset is not None:
        recipe["offset"] = parsed.offset
    if parsed.strata is not None:
        recipe["strata"] = parsed.strata
    if response.traits.has_baseline:
        recipe["response"] = parsed.response
    return design


def _column_name(option: Any) -> str | None:
    """Beside a formula, an option with a value for each row may name a column instead."""
    return option.strip() if isinstance(option, str) else None


def _encoded_design(
    kept: KeptRows,
    variables: list[Variable],
    predictors: list[tuple[int, ...]],
    response: Response,
    y_name: str,
    source: str,
    options: DataOptions,
    symmetric: bool,
) -> Design:
    require_finite(None, (), kept.vectors, DROP_ADVICE)
    if response.traits.has_baseline or response.traits.is_ordered or response.grouping.absorb:
        # A baseline hazard, the classes' thresholds or absorbed levels stand in for an intercept.
        options = options | {"fit_intercept": True}
    x, recipe, columns, terms, term_of_column = encode(
        kept, variables, predictors, options, symmetric
    )
    encoder = Encoder(terms.names, columns, y_name, input_names(variables), source, recipe)
    return assemble(
        x,
        kept.vectors,
        response,
        terms,
        term_of_column,
        encoder,
        fit_intercept=options["fit_intercept"],
        dropped_rows=kept.dropped,
    )
