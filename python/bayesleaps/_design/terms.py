"""What is selected: `groups`, `always`, heredity and the other rules, resolved to indices."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._data_options import ChunkOptions
from .._messages import quoted
from .._positions import by_name, one_or_many, position_of
from .._types import Int32s


class Terms(NamedTuple):
    """A predictor is a term before grouping: a column of X, or a term of the formula."""

    names: tuple[str, ...]
    term_of_predictor: Int32s
    always: Int32s
    parents: Int32s
    exclusive: list[list[int]]


def resolve_terms(
    predictors: tuple[str, ...], options: ChunkOptions, needs: Sequence[tuple[int, int]] = ()
) -> Terms:
    """`needs` holds pairs of a predictor and another without which it may not enter."""
    wanted, groups = _items(options["always"]), options["groups"]
    requires, lists = options["requires"], _items(options["exclusive"])
    if not (wanted or needs or lists) and groups is None and requires is None:
        each_its_own = np.arange(len(predictors), dtype=np.int32)
        return Terms(
            predictors, each_its_own, np.empty(0, np.int32), np.empty((0, 2), np.int32), []
        )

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

    def term_of(item: Any, argument: str) -> int:
        if isinstance(item, str) and item in members:
            return numbers[item]
        return term_of_predictor[column_position(item, positions, argument)]

    pairs = {(term_of_predictor[a], term_of_predictor[b]) for a, b in needs}
    pairs |= _read_requires(requires, term_of)
    parents = sorted((term, parent) for term, parent in pairs if term != parent)
    forced = {term_of_predictor[j] for j in _forced_predictors(wanted, positions, members)}
    ancestors = _ancestors(parents, terms)
    forced.update(*(ancestors.get(term, ()) for term in list(forced)))
    exclusive = _read_exclusive(lists, term_of, terms)
    _check_exclusive(exclusive, forced, ancestors, terms)
    return Terms(
        terms,
        np.array(term_of_predictor, dtype=np.int32),
        np.array(sorted(forced), dtype=np.int32),
        np.array(parents, dtype=np.int32).reshape(-1, 2),
        exclusive,
    )


def _items(given: Any) -> list[Any]:
    return [] if given is None else one_or_many(given)


def column_position(
    item: Any, positions: Mapping[str, int], argument: str, things: str = "predictors"
) -> int:
    """A table's columns may have integers for names, so here an integer can mean either."""
    if isinstance(item, bool) or not isinstance(item, str | int | Integral):
        raise TypeError(
            f"{argument} takes names or integer positions, not {item!r}. "
            "For a mask, pass numpy.flatnonzero(mask)."
        )
    if isinstance(item, str) or str(item) not in positions:
        return position_of(argument, item, positions, things)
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
        columns = sorted({column_position(item, positions, argument) for item in _items(items)})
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
            forced.add(column_position(item, positions, "always"))
    for group, columns in members.items():
        if (inside := forced.intersection(columns)) and len(inside) < len(columns):
            raise ValueError(
                f"always has {list(positions)[min(inside)]!r}, which is only a part of the group "
                f"{group!r}. Force the whole group by its name, or take the column out of it."
            )
    return forced


def _read_requires(requires: Any, term_of: Callable[[Any, str], int]) -> set[tuple[int, int]]:
    if requires is None:
        return set()
    if not isinstance(requires, Mapping):
        raise TypeError(
            f'requires must be a dict such as {{"b": ["a"]}}, not a {type(requires).__name__}.'
        )
    return {
        (term_of(key, "requires"), term_of(item, f"requires[{key!r}]"))
        for key, items in requires.items()
        for item in _items(items)
    }


def _read_exclusive(
    lists: list[Any], term_of: Callable[[Any, str], int], terms: Sequence[str]
) -> list[list[int]]:
    """A bare list of terms is one list."""
    if lists and not any(np.iterable(item) and not isinstance(item, str) for item in lists):
        lists = [lists]
    exclusive = [[term_of(item, "exclusive") for item in one_or_many(items)] for items in lists]
    for members in exclusive:
        if len(members) < 2:
            raise ValueError(
                'exclusive takes lists of two terms or more, such as [["a", "b"]], but one has '
                f"{quoted(terms[term] for term in members) or 'none'}."
            )
        if repeated := [term for term, count in Counter(members).items() if count > 1]:
            raise ValueError(
                f"exclusive has the term {terms[repeated[0]]!r} twice in one list, so it would "
                "exclude itself. Name each term, or group, once."
            )
    return exclusive


def _check_exclusive(
    exclusive: list[list[int]],
    forced: set[int],
    ancestors: Mapping[int, set[int]],
    terms: Sequence[str],
) -> None:
    for members in map(set, exclusive):
        if len(both := sorted(members & forced)) > 1:
            raise ValueError(
                f"The rules contradict each other: {quoted(terms[term] for term in both)} are "
                "exclusive, but always puts them in every model. Change one of the two."
            )
        for term, needed in ancestors.items():
            if len(both := sorted(members & (needed | {term}))) > 1:
                raise ValueError(
                    f"The rules contradict each other: {quoted(terms[each] for each in both)} are "
                    f"exclusive, but under requires or heredity a model with {terms[term]!r} holds "
                    "them together. Change one of the two."
                )


def _ancestors(parents: list[tuple[int, int]], terms: Sequence[str]) -> dict[int, set[int]]:
    """What each term needs, directly or not."""
    graph: dict[int, list[int]] = {}
    for term, parent in parents:
        graph.setdefault(term, []).append(parent)
    try:
        parents_first = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = quoted(terms[term] for term in error.args[1][1:])
        raise ValueError(
            f"The terms {cycle} need each other, in a cycle of requires or of groups under "
            "heredity. Merge them into one group, drop a rule, or pass heredity=False."
        ) from None
    ancestors: dict[int, set[int]] = {}
    for term in parents_first:
        own = graph.get(term, [])
        ancestors[term] = set(own).union(*(ancestors[parent] for parent in own))
    return ancestors
