"""Runs the Python expressions of a formula.

What a transform learns is filed under the text of its call, cut from the stored expression. So no
library's spelling of that call matters, and equal calls in one expression share what they learn.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .arrays import as_floats
from .columns import Column, tidy
from .transforms import FUNCTIONS, LEARNING, Evaluated, State

_OWN_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def _kind(value: Any) -> str:
    return str(getattr(value, "dtype", np.dtype("O")).kind)


def _counted(value: Any) -> Any:
    """numpy takes + of truth values for "or", and pandas takes - for "not"."""
    return value.astype(np.float64) if _kind(value) == "b" else value


def _real(value: Any) -> Any:
    """Products of integers overflow, and numpy takes functions of truth values in float16."""
    return value.astype(np.float64) if _kind(value) in "biu" else value


def _wrapped(function: str, node: ast.expr) -> ast.expr:
    return node if isinstance(node, ast.Constant) else ast.Call(ast.Name(function), [node], [])


class _Arithmetic(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.BitXor) and isinstance(node.right, ast.Constant):
            raise ValueError(
                "Inside a function, ^ is Python's exclusive or. For a power, write **."
            )
        if isinstance(node.op, ast.Mult | ast.Pow):
            node.left = _wrapped("_real", node.left)
        elif not isinstance(node.op, ast.BitAnd | ast.BitOr | ast.BitXor):
            node.left = _wrapped("_counted", node.left)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.USub):
            node.operand = _wrapped("_counted", node.operand)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name = ast.unparse(node.func)
        if name == "factor":
            node.func = ast.Name("C")
        function = vars(np).get(name[3:]) if name.startswith("np.") else FUNCTIONS.get(name)
        numeric = name in LEARNING
        if isinstance(function, np.ufunc):
            # numpy would take one more for the place to write the result.
            if len(node.args) > function.nin:
                raise ValueError(
                    f"In a formula, {name}() takes {function.nin} argument(s), not "
                    f"{len(node.args)}. For a logarithm to a base b, write I(log(x) / log(b))."
                )
            numeric = "d" * function.nin + "->d" in function.types
        if numeric and node.args:
            node.args[0] = _wrapped("_real", node.args[0])
        return node


def with_arithmetic(code: str) -> str:
    """Make truth values and integers compute as real numbers do, and `factor` a plain `C`."""
    return ast.unparse(_Arithmetic().visit(ast.parse(code, mode="eval")))


def evaluate(
    code: str, columns: Mapping[str, Column], states: dict[str, State], rows: int, label: str
) -> Evaluated:
    """Transforms such as splines record what they learn in `states`, or reuse what is there."""
    tree = ast.parse(code, mode="eval")
    for call in _learning_calls(tree):
        text = ast.get_source_segment(code, call)
        assert text is not None
        states.setdefault(text, {})
        lookup = ast.Subscript(ast.Name("_states", ast.Load()), ast.Constant(text), ast.Load())
        call.keywords.append(ast.keyword("_state", lookup))
    scope = FUNCTIONS | {"_counted": _counted, "_real": _real, "_states": states}
    scope |= {name: _operand(values) for name, values in columns.items()}
    try:
        with np.errstate(all="ignore"):
            result = eval(compile(ast.fix_missing_locations(tree), "<formula>", "eval"), {}, scope)
    except NameError as error:
        raise ValueError(
            f"{label} uses {error.name!r}, which is neither a column nor a known function. "
            "Correct the name, or compute the term beforehand as a column."
        ) from None
    except Exception as error:
        # The user's own code may raise anything.
        cause = re.sub(r"^_\w+\(\)", "it", str(error))
        raise ValueError(f"{label} cannot be computed: {cause}") from error
    evaluated = _normalise(result, label)
    if len(evaluated.values) != rows:
        raise ValueError(f"{label} must give one value for each row.")
    return evaluated


def stateful_arguments(code: str) -> list[str]:
    """What the expression feeds to transforms that learn from all rows, innermost first."""
    calls = _learning_calls(ast.parse(code, mode="eval"))
    return [ast.unparse(call.args[0]) for call in calls if call.args]


def _learning_calls(node: ast.AST) -> Iterator[ast.Call]:
    """Innermost first. A call in a loop or a lambda sees many arguments, so it has no one state."""
    if isinstance(node, _OWN_SCOPES):
        return
    for child in ast.iter_child_nodes(node):
        yield from _learning_calls(child)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in LEARNING:
        yield node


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
