"""Calls into the core, and the checks that come before them."""

import math
from collections.abc import Callable
from typing import Any

from .._watch import Watch

# A result past 4 GiB is more likely a slip than a wish, and could get the process killed.
_MOST_BYTES = 1 << 32


def call[Result](
    function: Callable[..., Result],
    *arguments: Any,
    threads: int | None = None,
    columns: tuple[str, ...] = (),
) -> Result:
    """The core's function takes its options last. Ctrl-C stops it, and errors name `columns`."""
    with Watch(threads, None, False) as watch:
        watch.columns = columns
        return function(*arguments, watch.options())


def require_memory(what: str, shape: tuple[int, ...], advice: str, *, bytes_each: int = 8) -> None:
    """`bytes_each` allows for every table of that shape that is held at once."""
    size = math.prod(shape) * bytes_each
    if size > _MOST_BYTES:
        raise ValueError(
            f"{what} would be {' by '.join(f'{n:,}' for n in shape)} and take "
            f"{size / 2**30:,.1f} GiB, where the limit is {_MOST_BYTES >> 30}. {advice}"
        )
