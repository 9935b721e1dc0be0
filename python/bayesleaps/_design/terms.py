"""What is selected: `groups`, `always` and heredity, resolved to indices."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._messages import quoted
from .._positions import by_name, one_or_many, position_of
from .._types import Int32s


class Terms(NamedTuple):
    """A predictor is a term before grouping: a column of X, or a term of the formula."""

    names: tuple[str, ...]
    term_of_predictor: Int32s
    always: Int32s
    parents: Int32s


def resolve_terms(
    predictors: tuple[str, ...], always: Any, groups: Any, needs: Sequence[tuple[int, int]] = ()
) -> Terms:
    """`needs` holds pairs of a predictor and another without which it may not enter."""
    wanted = _items(always)
    if not wanted and groups is None and not needs:
        each_its_own = np.arange(len(predictors), dtype=np.int32)
        return Terms(predictors, each_its_own, np.empty(0, np.int32), np.empty((0, 2), np.int32))

    positions = by_name(predictors)
    members = _read_groups(groups, positions)
    names = list(predictors)
    for group, columns in members.items():
        for j in columns:
            names[j] = group
    # A group's name is no other term's, and its place is that of its first column.
    numbers: dict[str, int] = {}
    term_of_predictor = [numbers.setdefault(name, len(numbers)) for name in names]
    terms = tuple(numbers)

    pairs = {(term_of_predictor[a], term_of_predictor[b]) for a, b in needs}
    parents = sorted((term, parent) for term, parent in pairs if term != parent)
    forced = {term_of_predictor[j] for j in _forced_predictors(wanted, positions, members)}
    if parents:
        _force_parents(forced, parents, terms)
    return Terms(
        terms,
        np.array(term_of_predictor, dtype=np.int32),
        np.array(sorted(forced), dtype=np.int32),
        np.array(parents, dtype=np.int32).reshape(-1, 2),
    )


def _items(given: Any) -> list[Any]:
    return [] if given is None else one_or_many(given)


def _position(item: Any, positions: Mapping[str, int], argument: str) -> int:
    """A table's columns may have integers for names, so here an integer can mean either."""
    if isinstance(item, bool) or not isinstance(item, str | int | Integral):
        raise TypeError(
            f"{argument} takes names or integer positions, not {item!r}. "
            "For a mask, pass numpy.flatnonzero(mask)."
        )
    if isinstance(item, str) or str(item) not in positions:
        return position_of(argument, item, positions, "predictors")
    number, count, named = int(item), len(positions), positions[str(item)]
    if -count <= number < count and number % count != named:
        raise ValueError(
            f"{argument} has {number}, which is the name of one column and the position of "
            f"another. Pass the name as text: {str(number)!r} or {list(positions)[number]!r}."
        )
    return named


def _read_groups(groups: Any, positions: Mapping[str, int]) -> dict[str, list[int]]:
    if groups is None:
        return {}
    if not isinstance(groups, Mapping):
        raise TypeError(
            f'groups must be a dict such as {{"name": [columns]}}, not a {type(groups).__name__}.'
        )
    members: dict[str, list[int]] = {}
    group_of: dict[int, str] = {}
    for key, items in groups.items():
        group = str(key)
        if group in members:
            raise ValueError(f"groups has two groups named {group!r}. Rename one.")
        argument = f"groups[{key!r}]"
        columns = sorted({_position(item, positions, argument) for item in _items(items)})
        if not columns:
            raise ValueError(f"{argument} is empty. List its columns, or remove it.")
        for j in columns:
            if group_of.setdefault(j, group) != group:
                raise ValueError(
                    f"groups puts {list(positions)[j]!r} in both {group_of[j]!r} and {group!r}. "
                    "A column can be in one group only."
                )
        if group in positions and positions[group] not in columns:
            raise ValueError(
                f"{argument} has the name of a predictor that is not in it. Rename the group."
            )
        members[group] = columns
    return members


def _forced_predictors(
    wanted: list[Any], positions: Mapping[str, int], members: Mapping[str, list[int]]
) -> set[int]:
    forced: set[int] = set()
    for item in wanted:
        if isinstance(item, str) and item in members:
            forced.update(members[item])
        else:
            forced.add(_position(item, positions, "always"))
    for group, columns in members.items():
        if (inside := forced.intersection(columns)) and len(inside) < len(columns):
            raise ValueError(
                f"always has {list(positions)[min(inside)]!r}, which is only a part of the group "
                f"{group!r}. Force the whole group by its name, or take the column out of it."
            )
    return forced


def _force_parents(forced: set[int], parents: list[tuple[int, int]], terms: Sequence[str]) -> None:
    graph: dict[int, list[int]] = {}
    for term, parent in parents:
        graph.setdefault(term, []).append(parent)
    try:
        parents_first = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = quoted(terms[term] for term in error.args[1][1:])
        raise ValueError(
            f"groups makes the terms {cycle} need each other under heredity. Merge them into one "
            "group, or pass heredity=False."
        ) from None
    for term in reversed(parents_first):
        if term in forced:
            forced.update(graph.get(term, ()))
