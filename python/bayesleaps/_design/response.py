"""The response of each family."""

from typing import Any

from .arrays import Floats, as_vector, is_series, is_table


def check_family(family: object) -> None:
    if family != "gaussian":
        raise ValueError(f'family must be "gaussian", not {family!r}.')


def response_name(y: Any) -> str:
    if is_series(y):
        name = y.name
    elif is_table(y):
        from .tables import read_table

        name = next(iter(read_table(y, "y").names), None)
    else:
        name = None
    return "y" if name is None else str(name).strip() or "y"


def read_response(y: Any, rows: int, label: str = "y") -> Floats:
    """A number for each row, NaN where it is missing."""
    if y is None:
        raise TypeError("y is missing. Pass X and y, or a formula and a table.")
    if isinstance(y, str):
        raise TypeError(
            f"y must hold the response's values, not the text {y!r}. To name a column, pass a "
            f'formula first and the table second: ("{y} ~ .", data).'
        )
    # Series.to_numpy is several times faster than numpy's conversion of a Series.
    return as_vector(y.to_numpy() if hasattr(type(y), "iloc") else y, label, rows)
