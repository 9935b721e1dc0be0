"""The functions that a formula may call: formulaic's, mended where they give wrong columns.

A stored formula calls these by name, so a change to what one computes needs a migration.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import Contrasts
lazy from scipy.interpolate import BSpline

from .. import _options
from .._types import Floats
from .arrays import as_floats
from .columns import Column, tidy
from .labels import crossed

State = dict[str, Any]
"""What one call has learnt. It is empty in the fit, and must not grow on new rows."""

# Short of float64's 308, to leave room for sums over rows.
_LARGEST_EXPONENT = 280


class Evaluated(NamedTuple):
    values: Column | Floats
    """One column of any type, or a matrix of numbers."""
    fields: list[str] | None = None
    """What tells a matrix's columns apart."""
    contrasts: Any = None


def _categorical(data: Any, contrasts: Any = None, *, levels: Any = None) -> Evaluated:
    """`C()`. It only marks a factor: the coding depends on the other terms."""
    if isinstance(contrasts, type):
        contrasts = contrasts()
    if contrasts is not None and not isinstance(contrasts, Contrasts):
        raise TypeError("the contrasts must be one of contr.treatment(), contr.sum() and the like")
    values = tidy(pd.Series(data), "its argument").astype("category")
    if levels is not None:
        if unlisted := [level for level in values.dropna().unique() if level not in levels]:
            raise ValueError(f"levels= does not list {unlisted[0]!r}")
        values = values.cat.set_categories(levels)
    return Evaluated(values, contrasts=contrasts)


def _survival(*columns: Any, **named: Any) -> Floats:
    """`Surv(time, event)` or `Surv(start, stop, event)`."""
    is_late = len(columns) + len(named) > 2
    names = ("start", "stop", "event") if is_late else ("time", "event")
    if len(columns) > len(names) or named.keys() != set(names[len(columns) :]):
        raise TypeError("it takes a time and an event, or a start, a stop and an event")
    given = dict(zip(names, columns, strict=False)) | named
    return np.column_stack([as_floats(given[name], f"the {name}") for name in names])


def _strata(*columns: Any) -> Evaluated:
    return Evaluated(crossed(*(c.values if isinstance(c, Evaluated) else c for c in columns)))


def _trials(successes: Any, failures: Any) -> Floats:
    return np.column_stack([as_floats(successes, "successes"), as_floats(failures, "failures")])


def _polynomial(x: Any, degree: int = 1, raw: bool = False, _state: State | None = None) -> Any:
    if not (_state or raw):
        _require_room_for_power(x, 2 * degree)
        # Beyond that degree a column is zero, and formulaic would normalise its rounding errors.
        if not 0 < degree < (distinct := len(np.unique(x))):
            raise ValueError(
                f"the degree must be at least 1, and less than the {distinct} distinct values"
            )
    return TRANSFORMS["poly"](x, degree, raw, _state=_state)


def _b_spline(
    x: Any, df: Any = None, knots: Any = None, *more: Any, _state: State | None = None, **named: Any
) -> Any:
    """formulaic's recurrence needs the knots in order, and neither sorts nor checks them."""
    state = {} if _state is None else _state
    learning = not state
    knots = None if knots is None else sorted(knots)
    basis = TRANSFORMS["bs"](x, df, knots, *more, _state=state, **named)
    if learning and (np.diff(state["knots"]) < 0).any():
        raise ValueError(
            f"its knots must lie between the bounds, {state['lower_bound']:g} and "
            f"{state['upper_bound']:g}. Move them, or set lower_bound and upper_bound"
        )
    return basis


def _natural_spline(
    x: Any,
    df: Any = None,
    knots: Any = None,
    lower_bound: Any = None,
    upper_bound: Any = None,
    constraints: Any = None,
    *more: Any,
    _state: State | None = None,
    **named: Any,
) -> Any:
    """formulaic cannot do without an inner knot, and does not check for one."""
    if not _state:
        _require_room_for_power(x, 3)
        # Each constraint takes one column from the basis, which has one for each knot.
        lost = 0 if constraints is None else len(np.atleast_2d(constraints))
        only_bounds = np.size(knots) == 0 if df is None else df + lost <= 2
        if only_bounds:
            raise ValueError(
                "a natural spline with no inner knot is a straight line. Raise df, add knots, or "
                "use the variable as it is"
            )
    given = (df, knots, lower_bound, upper_bound, constraints, *more)
    return TRANSFORMS["cr"](x, *given, _state=_state, **named)


def _r_natural_spline(
    x: Any,
    df: Any = None,
    knots: Any = None,
    boundary_knots: Any = None,
    _state: State | None = None,
) -> Floats:
    """R's `ns`: the cubic B-splines but the first, combined to be straight at the ends."""
    state = {} if _state is None else _state
    values = as_floats(x, "its argument")
    if "knots" not in state:
        _require_room_for_power(values, 3)
        state["knots"] = _quantile_knots(values, df, knots, boundary_knots)
    ends = np.asarray(state["knots"])[[0, -1]]
    count = len(state["knots"]) + 2
    splines = BSpline(np.pad(state["knots"], 3, mode="edge"), np.eye(count)[:, 1:], 3)
    straight = np.linalg.qr(splines(ends, 2).T, mode="complete").Q[:, 2:]
    inside = np.clip(values, *ends)
    slopes = splines(ends, 1)[(values > inside).astype(np.intp)]
    return np.asarray((splines(inside) + (values - inside)[:, None] * slopes) @ straight)


def _quantile_knots(values: Floats, df: Any, knots: Any, bounds: Any) -> Floats:
    """With the bounds at either end."""
    if df is not None and knots is not None:
        raise ValueError("give df or knots, not both")
    low, high = (values.min(), values.max()) if bounds is None else sorted(bounds)
    if knots is None:
        count = 1 if df is None else _options.count("df", df, least=1)
        within = values[(values >= low) & (values <= high)]
        knots = np.quantile(within, np.linspace(0, 1, count + 1)[1:-1])
    inner = np.sort(as_floats(knots, "knots").ravel())
    if not (low < high and np.all((inner > low) & (inner < high))):
        raise ValueError(
            f"its knots must lie between the bounds, {low:g} and {high:g}, and many equal values "
            "can put a quantile on one. Lower df, or give knots"
        )
    return np.concatenate([[low], inner, [high]])


def _cyclic_spline(x: Any, *more: Any, _state: State | None = None, **named: Any) -> Any:
    """With under three intervals a knot's two neighbours coincide, and formulaic counts one."""
    state = {} if _state is None else _state
    learning = not state
    if learning:
        _require_room_for_power(x, 3)
    basis = TRANSFORMS["cc"](x, *more, _state=state, **named)
    if learning and len(state["knots"][1:-1]) < 2:
        raise ValueError("a cyclic spline needs at least two inner knots. Raise df, or add knots")
    return basis


def _require_room_for_power(x: Any, power: int) -> None:
    spread = np.ptp(as_floats(x, "its argument"))
    if spread and abs(power * np.log10(spread)) > _LARGEST_EXPONENT:
        raise ValueError(
            f"its argument spans {spread:.3g}, whose powers are beyond floating point. Put it "
            "inside scale()"
        )


LEARNING = {
    **{name: TRANSFORMS[name] for name in ("center", "scale", "standardize")},
    "poly": _polynomial,
    "bs": _b_spline,
    "cr": _natural_spline,
    "cs": _natural_spline,
    "ns": _r_natural_spline,
    "cc": _cyclic_spline,
}
"""Those that learn from the training rows. Each takes its `State` as `_state`."""

# Of formulaic's others, `lag` reads neighbouring rows, which may be dropped, and `hashed` needs
# formulaic's own coding of factors.
FUNCTIONS = {
    **LEARNING,
    **{name: TRANSFORMS[name] for name in ("contr", "Treatment", "Poly", "Sum", "Helmert", "Diff")},
    **{
        name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "exp2", "sqrt")
    },
    "exp10": lambda x: np.power(10.0, x),
    "np": np,
    "I": TRANSFORMS["I"],
    "offset": TRANSFORMS["I"],
    "C": _categorical,
    "Surv": _survival,
    "strata": _strata,
    "cbind": _trials,
    "c": lambda *values: list(values),
}
