"""Plots of predictive distributions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
lazy from scipy.stats import binom

from .._design import new_row_values
from .._design.arrays import as_floats
from .._family import LINEAR, OF_LOG_ODDS, FamilyTraits, traits_named
from .._positions import checked_index
from .._posterior import Predictive
from .._posterior.glm import ClassPredictive, ResponsePredictive
from . import _canvas
from ._canvas import BLUE, GREY, PLAIN, VERMILLION
from ._coefficients import density_curves

# From so many rows on, full-sized dots would hide the bands.
_CROWD = 1000
# Deciles, as in the Hosmer-Lemeshow test.
_RISK_GROUPS = 10


def bands(
    predictive: Predictive,
    x: Any = None,
    y: Any = None,
    *,
    levels: Any = (0.5, 0.95),
    ax: Axes | None = None,
) -> Axes:
    """The predictive mean and central intervals along x, with any observed y.

    Without x, the rows are ranked by their predicted mean. For counts and amounts the intervals are
    of the outcomes if y is given, and otherwise of the mean. Each class has its probability, with
    the widest interval.
    """
    _require_rows(predictive)
    rows = len(predictive)
    widest_first = np.unique(as_floats(levels, "levels"))[::-1].tolist()
    if isinstance(predictive, ClassPredictive):
        return _class_bands(predictive, x, y, widest_first[0], ax)
    traits = _traits(predictive)
    if y is not None:
        predictive = getattr(predictive, "outcome", predictive)
    quantity = traits.mean_name if y is None or not traits.outcomes else traits.outcomes[:-1]
    of_what = " for the mean" if isinstance(predictive, ResponsePredictive) else ""
    observed = None if y is None else new_row_values(y, "y", rows)
    key = predictive.mean if x is None else new_row_values(x, "x", rows)
    order = np.argsort(key, kind="stable")
    along = np.arange(1, rows + 1) if x is None else key[order]
    intervals = [predictive.interval(level)[order] for level in widest_first]
    ax = _canvas.axes(ax)
    entries: dict[str, Any] = {}
    (entries["Mean"],) = ax.plot(along, predictive.mean[order], "-" if rows > 1 else "D", c=BLUE)
    for depth, (level, ends) in enumerate(zip(widest_first, intervals, strict=True)):
        tint = 1 - 0.5 * (depth + 1) / len(intervals) * (1 - np.array(to_rgb(BLUE)))
        entries[f"{100 * level:g}%{of_what}"] = ax.fill_between(
            along, ends[:, 0], ends[:, 1], color=tint, linewidth=0 if rows > 1 else 8
        )
    if observed is not None:
        dots: dict[str, Any] = {"ms": 3} if rows < _CROWD else {"ms": 1, "alpha": 0.3}
        (entries["Observed"],) = ax.plot(along, observed[order], "ko", zorder=1.5, **dots)
    _canvas.label_x(ax, "Rows, ranked by predicted mean" if x is None else _name(x, "x"))
    # Zeros and ones are dots about a probability, which their name would not tell.
    is_like_y = traits.is_linear or bool(traits.outcomes)
    ax.set_ylabel(_name(y if is_like_y else None, quantity.capitalize()), **PLAIN)
    _canvas.legend(ax, entries, min(len(entries), 5))
    return ax


def _class_bands(
    predictive: ClassPredictive, x: Any, y: Any, level: float, ax: Axes | None
) -> Axes:
    rows = len(predictive)
    codes = None if y is None else predictive.codes(y)
    key = -predictive.mean[:, 0] if x is None else new_row_values(x, "x", rows)
    order = np.argsort(key, kind="stable")
    along = np.arange(1, rows + 1) if x is None else key[order]
    ends = predictive.interval(level)[order]
    ax = _canvas.axes(ax)
    entries: dict[str, Any] = {}
    for j, name in enumerate(_class_names(predictive)):
        colour = _canvas.colour(j)
        (entries[name],) = ax.plot(
            along, predictive.mean[order, j], "-" if rows > 1 else "D", color=colour
        )
        ax.fill_between(along, ends[:, j, 0], ends[:, j, 1], color=colour, alpha=0.2, linewidth=0)
        if codes is not None:
            own = along[codes[order] == j]
            ax.plot(own, np.full(len(own), -0.03 * (j + 1)), "|", color=colour)
    _canvas.label_x(ax, "Rows, from the likeliest first class" if x is None else _name(x, "x"))
    ax.set_ylabel(f"Probability, with its {100 * level:g}% interval")
    _canvas.legend(ax, entries, min(len(entries), 5))
    return ax


def calibration(predictive: Predictive, y: Any, *, ax: Axes | None = None) -> Axes:
    """The share of y that central intervals cover, against their level. Use held-out rows.

    A curve under the diagonal means intervals that are too narrow. Outside linear models it shows
    the mean outcome against the mean prediction, in ten groups of rows.
    """
    _require_rows(predictive)
    if isinstance(predictive, ResponsePredictive | ClassPredictive):
        return _reliability(predictive, y, ax)
    rows = len(predictive)
    # The level of the narrowest central interval that covers each outcome.
    needed = np.sort(abs(2 * predictive.cdf(new_row_values(y, "y", rows)) - 1))
    levels = np.linspace(0, 1, 201)
    covered = np.searchsorted(needed, levels, side="right") / rows
    lower, upper = (binom.ppf(tail, rows, levels) / rows for tail in (0.025, 0.975))
    ax = _canvas.axes(ax, 4.8, 4.8)
    chance = ax.fill_between(levels, lower, upper, color="#DDDDDD", linewidth=0)
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    (curve,) = ax.plot(levels, covered, color=BLUE, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), ylabel=f"Share of the {rows:,} outcomes covered")
    _canvas.label_x(ax, "Level of the central interval")
    _canvas.legend(ax, {"Observed": curve, "95% range if calibrated": chance})
    return ax


def _reliability(predictive: Predictive, y: Any, ax: Axes | None) -> Axes:
    if isinstance(predictive, ClassPredictive):
        names = _class_names(predictive)
        outcomes = np.eye(len(names))[predictive.codes(y)]
    else:
        names, outcomes = ["Observed"], new_row_values(y, "y", len(predictive))[:, None]
        # This refuses whatever is no outcome of the family.
        predictive.log_score(outcomes)
    ax = _canvas.axes(ax, 4.8, 4.8)
    ideal = ax.axline((outcomes.mean(),) * 2, slope=1, linestyle="--", color=GREY, linewidth=1)
    entries = {}
    means = predictive.mean.reshape(outcomes.shape)
    for j, (name, mean, outcome) in enumerate(zip(names, means.T, outcomes.T, strict=True)):
        groups = np.array_split(np.argsort(mean, kind="stable"), min(_RISK_GROUPS, len(mean)))
        points = [[values[group].mean() for group in groups] for values in (mean, outcome)]
        (entries[name],) = ax.plot(*points, "o-", color=_canvas.colour(j))
    traits = _traits(predictive)
    observed = f"Mean observed {traits.outcomes[:-1]}" if traits.outcomes else "Observed share"
    ax.set_ylabel(observed)
    _canvas.label_x(ax, f"Mean {traits.mean_name}" if traits.outcomes else "Predicted probability")
    _canvas.legend(ax, entries | {"If calibrated": ideal})
    return ax


def density(predictive: Predictive, row: int = 0, *, ax: Axes | None = None) -> Axes:
    """One row's predictive density, which shows the modes that an interval hides.

    Outside linear models it is that of the linear predictor, or of each class's log odds.
    """
    _require_rows(predictive)
    row = checked_index("row", row, len(predictive), "rows")
    weights, df, loc, scale = predictive.components(row)
    # A model with no column at all leaves no doubt of the linear predictor.
    is_smooth = np.atleast_2d(scale)[0] > 0
    if not is_smooth.any():
        raise ValueError("No model leaves any doubt of this row, so it has no density to plot.")
    parts = (values[..., is_smooth] for values in (weights, df, loc, scale))
    all_points, all_heights = density_curves(Predictive.from_components(*parts))
    ax = _canvas.axes(ax)
    if isinstance(predictive, ClassPredictive):
        entries = {}
        for j, name in enumerate(_class_names(predictive)):
            (entries[name],) = ax.plot(all_points[j], all_heights[j], color=_canvas.colour(j))
        ax.set(xlabel="Log odds against the other classes", ylabel="Density", ylim=(0, None))
        _canvas.legend(ax, entries)
        return ax
    (points,), (heights,) = all_points, all_heights * weights[is_smooth].sum()
    (curve,) = ax.plot(points, heights, color=BLUE)
    ax.fill_between(points, heights, color=BLUE, alpha=0.2, linewidth=0)
    mean = ax.axvline(weights @ loc, color=VERMILLION, linestyle="--")
    ax.set(xlabel=_traits(predictive).predictor_name.capitalize(), ylabel="Density", ylim=(0, None))
    entries = {"Density": curve, "Mean": mean}
    if not is_smooth.all():
        spike = f"Probability {weights[~is_smooth].sum():.2g}"
        entries[spike] = ax.axvline(loc[~is_smooth][0], color=GREY, linewidth=2.5)
    _canvas.legend(ax, entries)
    return ax


def _require_rows(predictive: Predictive) -> None:
    if not isinstance(predictive, Predictive):
        raise TypeError(
            f"predictive must be the result of predict(X), not a {type(predictive).__name__}."
        )
    if not len(predictive):
        raise ValueError("predictive has no rows to plot.")


def _traits(predictive: Predictive) -> FamilyTraits:
    if isinstance(predictive, ClassPredictive):
        return traits_named(OF_LOG_ODDS)
    return (
        traits_named(predictive._family) if isinstance(predictive, ResponsePredictive) else LINEAR
    )


def _class_names(predictive: ClassPredictive) -> list[str]:
    return _canvas.short_names([str(each) for each in predictive.classes], _canvas.LONGEST_LABEL)


def _name(values: Any, default: str) -> str:
    name = getattr(values, "name", None)
    return (
        default
        if name in (None, "")
        else _canvas.short_names([str(name)], _canvas.LONGEST_LABEL)[0]
    )
