"""Designs that need encoding: formulas, and tables with factors."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from .._data_options import DataOptions
from .._family import SURVIVAL_FAMILIES
from .._messages import quoted
from .._types import Floats, Int32s, Mask
from .ambiguity import check_no_saved_index, check_not_misread
from .arrays import as_vector
from .coding import Block, beside_their_margins, fill_blocks, margins, plan_blocks, term_name
from .columns import gaps_in, is_categorical, is_text
from .matrices import Matrix
from .response import Response
from .rows import DROP_ADVICE, NEW_ROW_ADVICE, raise_missing, raise_no_rows, require_finite
from .tables import Table
from .terms import Terms, resolve_terms
from .variables import (
    Variable,
    describe,
    learn,
    replay,
    take_rows,
    undefined_rows,
    without_constant,
)

_DECLARES = re.compile(r"C\(|^strata\(")


class Recipe(TypedDict):
    """How a table becomes the design's columns, in plain values."""

    variables: list[Variable]
    blocks: list[Block]
    offset: NotRequired[Variable]
    strata: NotRequired[Variable]
    response: NotRequired[Variable]
    """A Cox model's."""


class KeptRows(NamedTuple):
    """The complete rows of positive weight."""

    columns: dict[str, Any]
    vectors: dict[str, Floats]
    dropped: int
    argument: str
    """What the caller knows the table as."""


class Encoded(NamedTuple):
    x: Matrix
    recipe: Recipe
    columns: tuple[str, ...]
    terms: Terms
    term_of_column: Int32s


def input_names(variables: Sequence[Variable]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for v in variables for name in v["inputs"].values()))


def keep_rows(
    table: Table, variables: Sequence[Variable], vectors: dict[str, Floats], *, drop: bool
) -> KeptRows:
    """Settle the rows before anything is learnt, so that a row left out leaves no trace."""
    names = input_names(variables)
    # C() and strata() declare a factor, which settles what its column means.
    undeclared = input_names([v for v in variables if not _DECLARES.search(v["code"] or "")])
    check_no_saved_index(table, undeclared)
    total = len(table)
    rows = np.flatnonzero(vectors["weights"] != 0) if "weights" in vectors else np.arange(total)
    counted = len(rows)
    if not counted:
        raise_no_rows({})
    if counted < total:
        table = table.select(names).take(rows)
    columns = table.columns(names)
    # Before incomplete rows go, since the value that explains the trouble may be in one of them.
    for name in undeclared:
        if is_text(columns[name]):
            check_not_misread(columns[name], table.describe(name))

    def remove(gaps: dict[str, Mask], advice: str) -> None:
        nonlocal rows, columns
        counts = {label: int(gap.sum()) for label, gap in gaps.items()}
        if not any(counts.values()):
            return
        if not drop:
            raise_missing(counts, advice)
        keep = np.flatnonzero(~np.logical_or.reduce(list(gaps.values())))
        if not len(keep):
            raise_no_rows(counts)
        rows, columns = rows[keep], take_rows(columns, keep)

    remove(
        {label: np.isnan(values[rows]) for label, values in vectors.items()}
        | {table.describe(name): gaps_in(values) for name, values in columns.items()},
        DROP_ADVICE,
    )
    expressions = {describe(v, table.label): v for v in variables if v["code"] is not None}
    remove(
        {label: undefined_rows(v, columns, label) for label, v in expressions.items()},
        'The formula is undefined there. Change it, or pass missing="drop" to leave out the rows.',
    )
    vectors = {label: values[rows] for label, values in vectors.items()}
    return KeptRows(columns, vectors, counted - len(rows), table.label)


def formula_response(variable: Variable, kept: KeptRows, response: Response) -> dict[str, Floats]:
    label = f"the response {variable['name']!r}"
    if (variable["code"] or "").startswith("Surv(") and not response.traits.has_baseline:
        raise ValueError(f"{label} holds survival times. Pass {SURVIVAL_FAMILIES}.")
    if variable["code"] is None:
        values = kept.columns[variable["name"]]
        return response.read(values, len(values), label)
    computed = learn(variable, kept.columns, describe(variable, kept.argument))
    if variable["levels"] is not None and not response.traits.takes_levels:
        raise TypeError(f"{label} gives categories. Make it give numbers.")
    response.levels = variable["levels"]
    inputs = [kept.columns[name] for name in variable["inputs"].values()]
    is_ordered = all(is_categorical(values) and values.cat.ordered for values in inputs)
    response.has_order = variable["code"].startswith("C(") and (
        "levels=" in variable["code"] or is_ordered
    )
    return response.read(computed, len(computed), label)


def formula_offset(variable: Variable, kept: KeptRows) -> Floats:
    values = learn(variable, kept.columns, describe(variable, kept.argument))
    if variable["levels"] is not None:
        raise TypeError(f"The offset {variable['name']!r} holds categories. It must hold numbers.")
    return as_vector(values, "the offset", len(values))


def formula_strata(variable: Variable, kept: KeptRows) -> tuple[Floats, list[str]]:
    codes = learn(variable, kept.columns, describe(variable, kept.argument))
    return codes.astype(np.float64), variable["levels"] or []


def replay_numbers(variable: Variable, table: Table) -> Floats:
    """A matrix, for an offset or a response."""
    table = table.select(input_names([variable]))
    if not len(table):
        return np.empty((0, 1))
    inputs = _new_columns([variable], table)
    return np.asarray(replay(variable, inputs, describe(variable, table.label)), dtype=np.float64)


def replay_strata(variable: Variable, table: Table) -> Any:
    """Their names, whether the fit saw them or not."""
    table = table.select(input_names([variable]))
    if not len(table):
        return []
    own = variable.copy()
    codes = learn(own, _new_columns([variable], table), describe(variable, table.label))
    return np.array(own["levels"], dtype=object)[codes.astype(np.intp)]


def encode(
    kept: KeptRows,
    variables: list[Variable],
    predictors: Sequence[tuple[int, ...]],
    options: DataOptions,
    symmetric: bool,
) -> Encoded:
    names = _unique([term_name(predictor, variables) for predictor in predictors])
    needs = margins(predictors) if options["heredity"] else []
    terms = resolve_terms(names, options, needs)
    forced = set(np.flatnonzero(np.isin(terms.term_of_predictor, terms.always)).tolist())
    values = [learn(v, kept.columns, describe(v, kept.argument)) for v in variables]
    for v in beside_their_margins(predictors, options["fit_intercept"], forced, set(needs)):
        values[v] = without_constant(variables[v], values[v])
    blocks = plan_blocks(
        predictors,
        variables,
        values,
        intercept=options["fit_intercept"],
        forced=forced,
        needs=set(needs),
        symmetric=symmetric,
    )
    return Encoded(
        fill_blocks(blocks, variables, values, len(kept.vectors["y"])),
        Recipe(variables=variables, blocks=blocks),
        _unique([name for block in blocks for name in block["columns"]]),
        terms,
        np.repeat(terms.term_of_predictor, np.array([len(b["columns"]) for b in blocks], np.intp)),
    )


def apply_recipe(recipe: Recipe, table: Table, columns: Sequence[str]) -> Matrix:
    variables = recipe["variables"]
    table = table.select(input_names(variables))
    if not len(table):
        return np.empty((0, len(columns)))
    inputs = _new_columns(variables, table)
    gaps = {table.describe(name): int(gaps_in(values).sum()) for name, values in inputs.items()}
    raise_missing(gaps, NEW_ROW_ADVICE)
    values = [replay(v, inputs, describe(v, table.label)) for v in variables]
    x = fill_blocks(recipe["blocks"], variables, values, len(table))
    require_finite(x, columns, {}, NEW_ROW_ADVICE)
    return x


def unlike_columns(recipes: Sequence[Recipe]) -> list[int]:
    """Those whose coefficients mean different things, since the recipes learnt different bases.

    A variable's centre also moves the coefficients of the terms within its interactions.
    """
    first = recipes[0]
    variables = {
        j
        for recipe in recipes
        for j, pair in enumerate(zip(first["variables"], recipe["variables"], strict=True))
        if not _is_same(*([own["state"], own["contrast"]] for own in pair))
    }
    touched = [
        set(block["variables"])
        for j, block in enumerate(first["blocks"])
        if variables.intersection(block["variables"])
        or not all(_is_same(block, recipe["blocks"][j]) for recipe in recipes)
    ]
    is_unlike = [
        any(other.issuperset(block["variables"]) for other in touched) for block in first["blocks"]
    ]
    widths = [len(block["columns"]) for block in first["blocks"]]
    return np.flatnonzero(np.repeat(is_unlike, widths)).tolist()


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_is_same, one, other, strict=True))
    return bool(np.array_equal(one, other))


def _new_columns(variables: Sequence[Variable], table: Table) -> dict[str, Any]:
    as_text = {name for variable in variables for name in variable["text_inputs"]}
    return table.columns(table.names, as_text)


def _unique(names: list[str]) -> tuple[str, ...]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"{quoted(repeated)} names both a column of the data and one that is derived from "
            "others. Rename the data's column."
        )
    return tuple(names)
