"""A variable is a column or an expression, learnt once and then replayed on new rows."""

import re
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from .._types import Floats, Indices, Mask
from .ambiguity import check_categories
from .columns import Column, column_floats, gaps_in, is_categorical, is_text
from .labels import level_codes, level_name
from .rows import raise_infinite, raise_missing
lazy from .expressions import evaluate, stateful_arguments
lazy from .transforms import Evaluated

type Columns = Mapping[str, Column]
type Values = Floats | Indices
"""A matrix of numbers, or each row's level of a factor."""

# A row alone may round differently from a row among many. As a share of the largest value, this is
# far above that rounding, and far below any real dependence on the other rows.
_REPLAY_TOLERANCE = 1e-9
# Above the rounding of a spline's sum, even with very uneven knots.
_SUM_TOLERANCE = 1e-9


class Variable(TypedDict):
    """Plain values only, since this is part of the stored format."""

    name: str
    code: str | None
    """The expression, over the keys of `inputs`; None for a column taken as it is."""
    inputs: dict[str, str]
    state: dict[str, Any]
    """What each transform learnt from the training rows, under the text of its call."""
    replayable: bool
    """Whether a row's value depends on that row and `state` alone."""
    levels: list[str] | None
    """None for numbers."""
    contrast: Floats | None
    """The coding asked for in `C()`, levels by columns."""
    suffixes: list[str]
    """Added to the name, for each column of numbers or of `contrast`."""
    text_inputs: list[str]
    """The columns that held text in the fit. A few new rows may not show a column's type."""


def expression_variable(name: str, code: str | None, inputs: dict[str, str]) -> Variable:
    return Variable(
        name=name,
        code=code,
        inputs=inputs,
        state={},
        replayable=True,
        levels=None,
        contrast=None,
        suffixes=[""],
        text_inputs=[],
    )


def column_variable(name: str) -> Variable:
    return expression_variable(name, None, {name: name})


def describe(variable: Variable, argument: str) -> str:
    where = f"{argument} column" if variable["code"] is None else "the formula's term"
    return f"{where} {variable['name']!r}"


def undefined_rows(variable: Variable, columns: Columns, label: str) -> Mask:
    """The rows where an expression has no value, as for the log of a negative number.

    One NaN spoils all that a transform such as `scale` returns, so its argument is looked at first.
    """
    assert variable["code"] is not None
    inputs = {name: columns[name] for name in variable["inputs"].values()}
    if not inputs:
        # A misspelt name is the likely cause, and evaluating reports it.
        evaluate(variable["code"], {}, {}, 0, label)
        raise ValueError(f"{label} uses no column of the data. Remove it.")
    defined = np.ones(len(next(iter(inputs.values()))), dtype=bool)
    for code in [*stateful_arguments(variable["code"]), variable["code"]]:
        rows = np.flatnonzero(defined)
        if not len(rows):
            break
        result = _evaluate(variable, code, take_rows(inputs, rows), {}, label).values
        defined[rows] = ~gaps_in(result).reshape(len(rows), -1).any(axis=1)
        if result.dtype.kind == "f":
            raise_infinite({label: int(np.isinf(np.asarray(result)).sum())})
    return ~defined


def take_rows(columns: Columns, rows: Indices) -> dict[str, Column]:
    return {name: values.iloc[rows].reset_index(drop=True) for name, values in columns.items()}


def learn(variable: Variable, columns: Columns, label: str) -> Values:
    """Complete the variable from the training rows, and return its values there."""
    variable["text_inputs"] = [n for n in variable["inputs"].values() if _holds_text(columns[n])]
    contrasts = None
    values: Column | Floats
    if variable["code"] is None:
        values = columns[variable["name"]]
    else:
        state: dict[str, Any] = {}
        values, fields, contrasts = _evaluate(variable, variable["code"], columns, state, label)
        variable["state"] = _plain(state)
        variable["replayable"] = _is_replayable(variable, columns, values)
        if fields is not None:
            variable["suffixes"] = [f"[{field}]" for field in fields]
    _require_present(values, label)
    if isinstance(values, np.ndarray) or not (is_text(values) or is_categorical(values)):
        return _numbers(values, label)
    if is_text(values):
        check_categories(values, label)
    factor = values.astype("category").cat.remove_unused_categories()
    categories = factor.cat.categories.tolist()
    variable["levels"] = levels = list(dict.fromkeys(map(level_name, categories)))
    if contrasts is not None and len(levels) > 1:
        try:
            coding = contrasts.get_coding_matrix(categories, reduced_rank=True)
        except ValueError as error:
            raise ValueError(f"{label} has contrasts that do not fit it: {error}") from error
        if coding.shape != (len(levels), len(categories) - 1):
            raise ValueError(f"{label} needs one contrast fewer than it has levels.")
        variable["contrast"] = coding.to_numpy(dtype=np.float64)
        pattern = contrasts.get_factor_format(categories, reduced_rank=True)
        variable["suffixes"] = [pattern.format(name="", field=level_name(f)) for f in coding]
    return level_codes(factor, levels, label)


def without_constant(variable: Variable, values: Values) -> Values:
    """A spline whose columns sum to 1 loses the last, for use beside an intercept."""
    is_basis = variable["state"] and variable["levels"] is None and values.shape[1] > 1
    if not (is_basis and np.allclose(values.sum(axis=1), 1, rtol=0, atol=_SUM_TOLERANCE)):
        return values
    variable["suffixes"].pop()
    return values[:, :-1]


def replay(variable: Variable, columns: Columns, label: str) -> Values:
    """The variable's values on new rows."""
    if not variable["replayable"]:
        raise ValueError(
            f"New rows cannot be encoded, since {label} depends on the other rows. Fit with "
            "center(), scale() or poly(), which remember the training data, or compute the term "
            "beforehand as a column."
        )
    values: Column | Floats
    if variable["code"] is None:
        values = columns[variable["name"]]
    else:
        _require_same_types(variable, columns, label)
        values = _evaluate_again(variable, columns, label)
    _require_present(values, label)
    if variable["levels"] is None:
        return _numbers(values, label)[:, : len(variable["suffixes"])]
    return level_codes(pd.Series(values), variable["levels"], label)


def _holds_text(values: Column) -> bool:
    if is_categorical(values):
        return any(isinstance(level, str) for level in values.cat.categories)
    return is_text(values)


def _require_same_types(variable: Variable, columns: Columns, label: str) -> None:
    """A comparison such as `x == 1` is False for the text "1", with no error."""
    # The levels of a plain `C(x)` are matched by name, as are strata.
    if re.match(r"(C|strata)\(\w+[,)]", variable["code"] or ""):
        return
    for name in variable["inputs"].values():
        was_text = name in variable["text_inputs"]
        if _holds_text(columns[name]) != was_text:
            raise TypeError(
                f"{label} was fitted where the column {name!r} held {'' if was_text else 'no '}"
                f"text, but the new rows have {columns[name].iloc[:1].tolist()[0]!r}. Convert it "
                "to the type that it had."
            )


def _evaluate(
    variable: Variable, code: str, columns: Columns, state: dict[str, Any], label: str
) -> Evaluated:
    inputs = {key: columns[name] for key, name in variable["inputs"].items()}
    return evaluate(code, inputs, state, len(next(iter(inputs.values()))), label)


def _evaluate_again(variable: Variable, columns: Columns, label: str) -> Column | Floats:
    """A transform that misses part of its state learns it from these rows, and files it there."""
    assert variable["code"] is not None
    # A copy, since fits are shared between threads.
    state = _plain(variable["state"])
    values = _evaluate(variable, variable["code"], columns, state, label).values
    if not _has_keys(variable["state"], state):
        raise ValueError(
            f"New rows cannot be encoded, since the stored fit lacks what {label} learnt from the "
            "training rows, or this version of formulaic cannot read it. Fit it again."
        )
    return values


def _has_keys(stored: dict[Any, Any], used: dict[Any, Any]) -> bool:
    return all(
        key in stored and (not isinstance(item, dict) or _has_keys(stored[key], item))
        for key, item in used.items()
    )


def _is_replayable(variable: Variable, columns: Columns, values: Column | Floats) -> bool:
    """Whether some rows alone get the same values, which they do not in `x - x.mean()`."""
    inputs = {name: columns[name] for name in variable["inputs"].values()}
    expected = np.asarray(values)
    # The extremes expose thresholds such as x > x.median(), which most rows pass alone.
    lead = pd.factorize(expected.reshape(len(expected), -1)[:, 0], sort=True)[0]
    for row in {0, len(lead) - 1, int(lead.argmin()), int(lead.argmax())}:
        rows = np.array([row])
        try:
            found = np.asarray(_evaluate_again(variable, take_rows(inputs, rows), ""))
        except ValueError:
            return False
        if found.shape != expected[rows].shape:
            return False
        if expected.dtype.kind == found.dtype.kind == "f":
            tolerance = _REPLAY_TOLERANCE * np.abs(expected).max()
            same = np.allclose(found, expected[rows], rtol=0, atol=tolerance)
        else:
            same = np.array_equal(found, expected[rows])
        if not same:
            return False
    return True


def _require_present(values: Column | Floats, label: str) -> None:
    count = int(gaps_in(values).sum())
    raise_missing({label: count}, "It is undefined there: change it, or leave out those rows.")


def _numbers(values: Column | Floats, label: str) -> Floats:
    matrix = values if isinstance(values, np.ndarray) else column_floats(values, label)[:, None]
    raise_infinite({label: int(np.isinf(matrix).sum())})
    return matrix


def _plain(value: Any) -> Any:
    """A deep copy in built-in types and arrays."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return np.array(value) if hasattr(value, "__array__") else value
