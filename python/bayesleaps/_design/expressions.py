"""Runs the Python expressions of a formula, with formulaic's transforms."""

import ast
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import Contrasts
from formulaic.utils.stateful_transforms import stateful_eval

from .arrays import Floats, as_floats
from .tables import Column, tidy


class Evaluated(NamedTuple):
    values: "Column | Floats"
    """One column of any type, or a matrix of numbers."""
    fields: list[str] | None = None
    """What tells a matrix's columns apart."""
    contrasts: Any = None


def _categorical(data: Any, contrasts: Any = None, *, levels: Any = None) -> Evaluated:
    """`C()`. It only marks a factor: the coding depends on the other terms."""
    if isinstance(contrasts, type):
        contrasts = contrasts()
    if contrasts is not None and not isinstance(contrasts, Contrasts):
        raise TypeError("the contrasts must be one of contr.treatment(), contr.sum() and the like")
    values = tidy(pd.Series(data), "its argument").astype("category")
    if levels is not None:
        if unlisted := [level for level in values.dropna().unique() if level not in levels]:
            raise ValueError(f"levels= does not list {unlisted[0]!r}")
        values = values.cat.set_categories(levels)
    return Evaluated(values, contrasts=contrasts)


def _survival(time: Any, event: Any) -> Floats:
    return np.column_stack([as_floats(time, "the time"), as_floats(event, "the event")])


def _counted(value: Any) -> Any:
    return value.astype(np.float64) if getattr(value, "dtype", np.dtype("O")).kind == "b" else value


class _Arithmetic(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.BitXor) and isinstance(node.right, ast.Constant):
            raise ValueError(
                "Inside a function, ^ is Python's exclusive or. For a power, write **."
            )
        if not isinstance(node.op, ast.BitAnd | ast.BitOr | ast.BitXor):
            node.left = self._as_number(node.left)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.USub):
            node.operand = self._as_number(node.operand)
        return node

    def _as_number(self, node: ast.expr) -> ast.expr:
        return (
            node if isinstance(node, ast.Constant) else ast.Call(ast.Name("_counted"), [node], [])
        )


def with_arithmetic(code: str) -> str:
    """Make truth values add as 0 and 1. numpy takes their + for "or", and pandas - for "not"."""
    return ast.unparse(_Arithmetic().visit(ast.parse(code, mode="eval")))


def _trials(successes: Any, failures: Any) -> Floats:
    return np.column_stack([as_floats(successes, "successes"), as_floats(failures, "failures")])


# `lag` reads neighbouring rows, which may be dropped; `hashed` needs formulaic's own factor coding.
_FUNCTIONS = {name: f for name, f in TRANSFORMS.items() if name not in ("lag", "hashed")}
_FUNCTIONS |= {"C": _categorical, "sqrt": np.sqrt, "log1p": np.log1p}
_FUNCTIONS |= {"Surv": _survival, "cbind": _trials, "offset": _FUNCTIONS["I"], "_counted": _counted}


def evaluate(
    code: str, columns: Mapping[str, Column], state: dict[str, Any], rows: int, label: str
) -> Evaluated:
    """Transforms such as splines record what they learn in `state`, or reuse what is there."""
    scope = _FUNCTIONS | {name: _operand(values) for name, values in columns.items()}
    try:
        with np.errstate(all="ignore"):
            result = stateful_eval(code, scope, None, state, None)
    except NameError as error:
        raise ValueError(
            f"{label} uses {error.name!r}, which is neither a column nor a known function. "
            "Correct the name, or compute the term beforehand as a column."
        ) from None
    except Exception as error:
        # The user's own code may raise anything.
        raise ValueError(f"{label} cannot be computed: {error}") from error
    evaluated = _normalise(result, label)
    if len(evaluated.values) != rows:
        raise ValueError(f"{label} must give one value for each row.")
    return evaluated


def stateful_arguments(code: str) -> list[str]:
    """What the expression feeds to transforms that learn from all rows, innermost first."""
    return [
        ast.unparse(node.args[0])
        for node in reversed(list(ast.walk(ast.parse(code, mode="eval"))))
        if isinstance(node, ast.Call)
        and node.args
        and hasattr(_FUNCTIONS.get(ast.unparse(node.func)), "__is_stateful_transform__")
    ]


def _operand(values: Column) -> Column:
    """Numbers as float64, so that powers neither overflow nor round as narrow types do."""
    kind = values.dtype.kind
    if kind == "b":
        return values.astype(bool)
    # Identifiers beyond 2**53 would merge as floats.
    if kind == "f" or (kind in "iu" and not values.abs().gt(2**53).any()):
        return values.astype(np.float64)
    return values


def _normalise(result: Any, label: str) -> Evaluated:
    if isinstance(result, Evaluated):
        return result
    fields = getattr(getattr(result, "__formulaic_metadata__", None), "column_names", None)
    result = getattr(result, "__wrapped__", result)
    if isinstance(result, dict):
        fields, result = list(result), np.column_stack(list(result.values()))
    if np.ndim(result) == 1:
        return Evaluated(tidy(pd.Series(result), label))
    if np.ndim(result) != 2:
        raise ValueError(f"{label} must give one value for each row.")
    matrix = as_floats(result, label)
    return Evaluated(matrix, [str(field) for field in fields or range(1, matrix.shape[1] + 1)])
