"""From a name or a position, as users give them, to an index."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _options
from ._messages import suggestion


def by_name(names: Sequence[str]) -> dict[str, int]:
    return {name: j for j, name in enumerate(names)}


def one_or_many(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) or not np.iterable(given) else list(given)


def position_of(argument: str, item: Any, known: Mapping[str, int], things: str) -> int:
    """`item` is a name or a position among the `known` things. Errors blame `argument`."""
    if not isinstance(item, str):
        number = _options.integer(f"a position in {argument}", item)
        return _from_start(number, len(known), things, f"{argument} has position")
    name = str(item).strip()
    if name not in known:
        raise ValueError(
            f"{argument} names {name!r}, which is not among the {things}. "
            + suggestion(name, list(known))
        )
    return known[name]


def checked_index(argument: str, index: Any, count: int, things: str) -> int:
    """For things that have no names."""
    return _from_start(_options.integer(argument, index), count, things, f"{argument} is")


def _from_start(number: int, count: int, things: str, subject: str) -> int:
    """A negative number counts from the end."""
    if not -count <= number < count:
        raise ValueError(f"{subject} {number}, but there are {count} {things}, counted from 0.")
    return number % count


def is_named(values: Any) -> bool:
    """Whether it is a mapping or a Series. One with the default index says nothing of names."""
    return hasattr(values, "keys") and type(getattr(values, "index", None)).__name__ != "RangeIndex"
