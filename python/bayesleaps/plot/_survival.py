"""Survival curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._positions import one_or_many
from .._posterior.glm import Survival
from . import _canvas
from ._canvas import PALETTE

_DASHES = ("-", "--", ":")
# Up to so many given times are marked, since the lines between them are only a guide.
_MOST_MARKED = 20


def survival(
    curves: Survival, labels: Any = None, *, level: float | None = 0.95, ax: Axes | None = None
) -> Axes:
    """Each row's averaged curve, from `post.survival(X)`, with its pointwise band.

    Args:
        labels: One for each curve. By default they are the rows' own.
        level: Of the bands, or None for none.
    """
    if not isinstance(curves, Survival):
        raise TypeError(f"curves must be the result of survival(X), not a {type(curves).__name__}.")
    names = _names(curves, labels)
    notes = []
    if level is not None and not curves._has_intervals:
        level, notes = None, ["With clusters of several rows, curves have no intervals."]
    order = np.argsort(curves.times, kind="stable")
    times = curves.times[order]
    # Rows by times by the curve and any ends of its band.
    heights = curves.prob[:, order, None]
    if level is not None:
        heights = np.concatenate([heights, curves.interval(level)[:, order]], axis=2)
    if curves._are_event_times:
        # Ages at late entry begin far from 0.
        start = 0 if 0 <= times[0] <= times[-1] / 4 else times[0]
        times, heights = np.insert(times, 0, start), np.insert(heights, 0, 1, axis=1)
    ax = _canvas.axes(ax)
    entries = {}
    for j, (name, own) in enumerate(zip(names, heights, strict=True)):
        style: dict[str, Any] = {"color": _canvas.colour(j)}
        (entries[name],) = ax.plot(
            times,
            own[:, 0],
            linestyle=_DASHES[j // len(PALETTE)],
            drawstyle="steps-post" if curves._are_event_times else "default",
            marker="" if curves._are_event_times or len(times) > _MOST_MARKED else "o",
            **style,
        )
        if level is not None:
            style["step"] = "post" if curves._are_event_times else None
            width = 8 if len(times) == 1 else 0
            ax.fill_between(times, own[:, 1], own[:, 2], alpha=0.2, linewidth=width, **style)
    band = "" if level is None else f", with its {100 * level:g}% interval"
    ax.set(ylim=(0, 1.02), ylabel=f"Probability of survival{band}")
    ax.margins(x=0 if curves._are_event_times else 0.03)
    _canvas.label_x(ax, "Time", notes)
    _canvas.legend(ax, entries, min(len(entries), 4 if max(map(len, names)) < 12 else 2))
    return ax


def _names(curves: Survival, labels: Any) -> list[str]:
    rows, most = len(curves.prob), len(PALETTE) * len(_DASHES)
    if not curves.prob.size:
        raise ValueError("curves has no rows or no times to plot.")
    if rows > most:
        raise ValueError(f"A plot can tell {most} curves apart, not {rows:,}. Pass fewer rows.")
    if labels is None:
        index = range(rows) if curves._index is None else curves._index
        labels = [own if isinstance(own, str) else f"Row {own}" for own in index]
    names = [str(own) for own in one_or_many(labels)]
    if len(names) != rows:
        raise ValueError(f"labels has {len(names):,} entries for {rows:,} curves.")
    return _canvas.short_names(names, _canvas.LONGEST_LABEL)
