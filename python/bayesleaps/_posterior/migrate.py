"""Brings a stored posterior of an earlier format up to the current one, a format at a time.

A step keeps what the posterior meant when it was stored, even where that was a mistake: its
coefficients were fitted to those columns.
"""

import ast
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

State = dict[str, Any]


def migrated(stored: Mapping[str, Any]) -> State:
    """A step may edit the three parts of the state, but not the core's arrays, which are shared."""
    state = dict(stored)
    while step := _STEPS.get(state["format"]):
        state = {
            "format": state["format"] + 1,
            "core": dict(state["core"]),
            "encoder": deepcopy(state["encoder"]),
            "settings": dict(state["settings"]),
        }
        step(state)
    return state


def _from_format_1(state: State) -> None:
    core = state["core"]
    core["basis.fixed"] = core["basis.forced"]
    core |= {"basis.rivals": [], "basis.between": [], "basis.forced_root": []}
    state["encoder"] |= {"absorbed": {}, "layout": []}
    if "glm.family" in core:
        y, event, weight = core["glm.y"], core["glm.event"], core["glm.weight"]
        core["glm.dispersion"] = 1.0
        core["glm.cases"] = weight.sum()
        core["glm.events"] = weight @ (event if len(event) else y)
        core["glm.has_offset"] = len(core["glm.offset"]) > 0
        core["glm.event_times"] = np.unique(y[np.flatnonzero(event)])
        core["glm.first_event_time"] = [0, len(core["glm.event_times"])] if len(event) else []
        core |= {"glm.classes": 0, "glm.entry": [], "glm.stratum": []}
    if recipe := state["encoder"]["recipe"]:
        for variable in [*recipe["variables"], recipe.get("offset")]:
            if variable and variable["code"]:
                variable["code"] = _with_tenth_powers(variable["code"])
                learnt = variable["state"].items()
                variable["state"] = {_with_tenth_powers(call): found for call, found in learnt}


def _with_tenth_powers(code: str) -> str:
    """In format 1, exp10(x) is x ** 10."""

    class Rewrite(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            power = ast.parse("lambda x, power=np.power: power(x, 10)", mode="eval").body
            return power if node.id == "exp10" else node

    return ast.unparse(Rewrite().visit(ast.parse(code, mode="eval")))


_STEPS: dict[int, Callable[[State], None]] = {1: _from_format_1}
