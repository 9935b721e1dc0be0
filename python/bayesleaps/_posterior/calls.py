"""Calls into the core, and the checks that come before them."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from .. import _options
from .._watch import Watch

Result = TypeVar("Result")

_MOST_BYTES = 1 << 32


def call(
    function: Callable[..., Result],
    *arguments: Any,
    threads: int | None = None,
    columns: tuple[str, ...] = (),
) -> Result:
    """The core's function takes its options last. Ctrl-C stops it, and errors name `columns`."""
    with Watch(threads, None, False) as watch:
        watch.columns = columns
        return function(*arguments, watch.options())


def require_room(what: str, shape: tuple[int, ...], advice: str, item_bytes: int = 8) -> None:
    size = math.prod(shape) * item_bytes
    if size > _MOST_BYTES:
        raise ValueError(
            f"{what} would be {' by '.join(f'{n:,}' for n in shape)} and take "
            f"{size / 2**30:,.1f} GiB, where the limit is {_MOST_BYTES >> 30}. {advice}"
        )


def checked_index(name: str, index: Any, count: int, things: str) -> int:
    """Counted from 0, or from the end if negative."""
    position = _options.integer(name, index, least=-(2**63))
    if not -count <= position < count:
        raise ValueError(f"{name} is {position}, but there are {count} {things}, counted from 0.")
    return position % count
