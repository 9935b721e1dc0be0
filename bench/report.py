"""Markdown output: tables, notes, and targets beside what was measured."""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

_RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Target:
    """A goal and its measured figure, which is NaN when a case or a peer was missing."""

    what: str
    measured: float
    relation: Literal["at least", "at most", "under"]
    goal: float

    @property
    def verdict(self) -> str:
        if math.isnan(self.measured):
            return "not measured"
        return "met" if _RELATIONS[self.relation](self.measured, self.goal) else "**missed**"


def cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return "-"
        return f"{value:,.0f}" if abs(float(value)) >= 100 else f"{value:.3g}"
    return str(value)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as it comes, so that a generator shows progress. No rows, no table."""
    pending = [header, ["---"] * len(header)]
    for row in rows:
        for line in (*pending, row):
            print("| " + " | ".join(map(cell, line)) + " |", flush=True)
        pending = []
    if not pending:
        print()


def targets(items: Iterable[Target]) -> None:
    table(
        ["target", "goal", "measured", "verdict"],
        ([t.what, f"{t.relation} {cell(t.goal)}", t.measured, t.verdict] for t in items),
    )


def note(text: str) -> None:
    print(text, end="\n\n", flush=True)


def skipped(what: str, why: str) -> None:
    note(f"Skipped {what}: {why}.")


def largest(values: Iterable[float]) -> float:
    """NaN if there are no values or any is NaN: a failed measurement must not pass a target."""
    figures = list(values)
    return float(np.max(figures)) if figures else math.nan
