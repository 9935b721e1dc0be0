"""What is selected: `groups`, `always` and heredity, resolved to indices."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .messages import quoted, suggestion

Int32s = NDArray[np.int32]


class Selection(NamedTuple):
    """The options that shape the terms, as the user gave them."""

    always: Any
    groups: Any
    heredity: bool
    intercept: bool
    symmetric: bool
    """Whether each optional term's own span, and not just each model's, must treat levels alike."""


class Terms(NamedTuple):
    """A source is a term before grouping: a column of X, or a term of the formula."""

    names: tuple[str, ...]
    term_of_source: Int32s
    always: Int32s
    parents: Int32s


def resolve_terms(
    sources: tuple[str, ...], always: Any, groups: Any, needs: Sequence[tuple[int, int]] = ()
) -> Terms:
    """`needs` holds pairs of a source and another without which it may not enter."""
    wanted = _items(always)
    if not wanted and groups is None and not needs:
        each_its_own = np.arange(len(sources), dtype=np.int32)
        return Terms(sources, each_its_own, np.empty(0, np.int32), np.empty((0, 2), np.int32))

    positions = {name: j for j, name in enumerate(sources)}
    members = _read_groups(groups, positions)
    names = list(sources)
    for group, columns in members.items():
        for j in columns:
            names[j] = group
    # A group's name is no other term's, and its place is that of its first column.
    numbers: dict[str, int] = {}
    term_of_source = [numbers.setdefault(name, len(numbers)) for name in names]
    terms = tuple(numbers)

    pairs = {(term_of_source[a], term_of_source[b]) for a, b in needs}
    parents = sorted((term, parent) for term, parent in pairs if term != parent)
    forced = {term_of_source[j] for j in _forced_sources(wanted, positions, members)}
    if parents:
        _force_parents(forced, parents, terms)
    return Terms(
        terms,
        np.array(term_of_source, dtype=np.int32),
        np.array(sorted(forced), dtype=np.int32),
        np.array(parents, dtype=np.int32).reshape(-1, 2),
    )


def _items(value: Any) -> list[Any]:
    if value is None:
        return []
    return (
        [value]
        if isinstance(value, str) or not isinstance(value, (list, Iterable))
        else list(value)
    )


def _position(item: Any, positions: Mapping[str, int], argument: str) -> int:
    if isinstance(item, str):
        name = str(item).strip()
        if name not in positions:
            raise ValueError(
                f"{argument} names {name!r}, which is not among the predictors. "
                + suggestion(name, list(positions))
            )
        return positions[name]
    if isinstance(item, bool) or not isinstance(item, (int, Integral)):
        raise TypeError(
            f"{argument} takes names or integer positions, not {item!r}. "
            "For a mask, pass numpy.flatnonzero(mask)."
        )
    number, count = int(item), len(positions)
    named = positions.get(str(number))
    if not -count <= number < count:
        if named is None:
            raise ValueError(
                f"{argument} has position {number}, but there are {count} predictors, "
                "counted from 0."
            )
        return named
    if named is not None and named != number % count:
        raise ValueError(
            f"{argument} has {number}, which is the name of one column and the position of "
            f"another. Pass the name as text: {str(number)!r} or {list(positions)[number]!r}."
        )
    return number % count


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


def _forced_sources(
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
