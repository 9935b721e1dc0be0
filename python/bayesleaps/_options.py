"""Checks of scalar options. Checks of data are in `_design` and the core."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

# The core counts in a C int.
_LARGEST_COUNT = 2**31 - 1


def number(
    name: str, value: Any, *, above: float = 0, or_equal: bool = False, infinite: bool = False
) -> float:
    if isinstance(value, bool) or not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    result = float(value)
    in_range = result >= above if or_equal else result > above
    if not in_range or not (infinite or math.isfinite(result)):
        kind = "a number" if infinite else "a finite number"
        relation = "of at least" if or_equal else "above"
        raise ValueError(f"{name} must be {kind} {relation} {above:g}, not {value!r}.")
    return result


def optional_number(name: str, value: Any) -> float | None:
    return None if value is None else number(name, value)


def integer(name: str, value: Any, *, least: float = -math.inf) -> int:
    """Whole floats pass, since people write 1e6."""
    whole = isinstance(value, int | Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole:
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value!r}.")
    return int(value)


def count(name: str, value: Any, *, least: int) -> int:
    """A limit on a number of things. Past what the core can count, it limits nothing."""
    return min(integer(name, value, least=least), _LARGEST_COUNT)


def optional_count(name: str, value: Any, *, least: int) -> int | None:
    return None if value is None else count(name, value, least=least)


def seed(value: Any) -> int:
    return integer("seed", value, least=0) % 2**64


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value
