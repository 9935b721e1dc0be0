"""Plots of the coefficients' posteriors."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from .. import _options
from .._posterior import Posterior
from .._posterior.distributions import Distributions
from .._types import Floats
from . import _canvas
from ._canvas import BLUE, GREY, PLAIN, VERMILLION
from ._rows import column_rows

# Too low to see: a density as a share of its peak, and a spike as a probability.
_LEAST_HEIGHT = 0.005
_LEAST_SPIKE = 0.001
# The central probability that is drawn however low its density, as beside a narrow mode.
_ALWAYS_DRAWN = 0.82
_TITLE_WIDTH = 20
# Of a ratio that is drawn. Past it, the margins of a log axis overflow.
_LARGEST_LOG = 200
# An interval is cut this far past all the estimates, or one that says nothing would hide the rest.
_WIDEST_RATIO = 30


def density_curves(distributions: Distributions) -> tuple[Floats, Floats]:
    """Points and the density at them, a row for each distribution; NaN where there is none."""
    levels = np.r_[1e-3, 3e-3, 0.01, np.linspace(0.025, 0.975, 39), 0.99, 0.997, 0.999]
    quantiles = distributions.quantile(levels)
    heights = distributions.pdf(np.nan_to_num(quantiles))
    # Tails too low to see are cut, or they would squeeze the modes into a line.
    visible = heights >= _LEAST_HEIGHT * heights.max(axis=1, keepdims=True)
    kept = visible | (abs(levels - 0.5) < _ALWAYS_DRAWN / 2)
    low = np.where(kept, quantiles, np.inf).min(axis=1, keepdims=True)
    high = np.where(kept, quantiles, -np.inf).max(axis=1, keepdims=True)
    # Even steps draw the tails, and steps in probability find a narrow mode.
    even = low + (high - low) * np.linspace(-0.03, 1.03, 201)
    points = np.sort(np.hstack([np.clip(quantiles, low, high), even]))
    return points, distributions.pdf(np.nan_to_num(points))


def coefficients(
    post: Posterior, columns: Any = None, *, top: int = 20, order: str = "data"
) -> Figure:
    """A panel for each coefficient's posterior.

    The spike at 0 is as high as the probability of exclusion, and the density peaks at the rest.

    Args:
        columns: Names or positions. By default the `top` most probable.
        order: "data" for the order of the data or of `columns`, or "inclusion".
    """
    rows = column_rows(post, columns, top, order)
    if not rows.positions:
        raise ValueError("There are no columns to plot.")
    effects = post.effects(rows.positions, given_inclusion=True)
    points, heights = density_curves(effects)
    count = len(rows.names)
    across = _panels_across(count)
    down = math.ceil(count / across)
    notes = _canvas.wrapped(rows.notes + _canvas.caveats(post))
    size = (max(0.5 + 2 * across, 6), 0.5 + 1.6 * down + _canvas.NOTE_HEIGHT * len(notes))
    figure = plt.figure(figsize=size, layout="constrained")
    for j, name in enumerate(_canvas.short_names(rows.names, 36)):
        ax = _canvas.axes(figure.add_subplot(down, across, j + 1))
        included = effects.inclusion[j]
        if np.isfinite(points[j]).all() and heights[j].max() > 0:
            curve = heights[j] / heights[j].max() * included
            ax.plot(points[j], curve, color=BLUE)
            ax.fill_between(points[j], curve, color=BLUE, alpha=0.2, linewidth=0)
        # A spike too low to see would only squeeze a distant density into a line.
        if 1 - included >= _LEAST_SPIKE:
            ax.vlines(0, 0, 1 - included, color=VERMILLION, linewidth=2.5, zorder=3)
        ax.set_title(_two_lines(name), fontsize="medium" if len(name) < 16 else "small", **PLAIN)
        ax.set(ylim=(0, 1.04), yticks=[0, 0.5, 1])
        ax.locator_params(axis="x", nbins=3)
        ax.ticklabel_format(axis="x", scilimits=(-3, 4))
        ax.tick_params(labelsize="small", labelleft=j % across == 0)
    key = "Spike: probability of exclusion. Curve: density, peaking at that of inclusion."
    figure.supxlabel("\n".join([key, *notes]), fontsize="medium", **PLAIN)
    return figure


def forest(
    post: Posterior,
    columns: Any = None,
    *,
    level: float = 0.95,
    standardised: bool = False,
    ratios: bool = False,
    top: int = 30,
    order: str = "inclusion",
    ax: Axes | None = None,
) -> Axes:
    """Means and credible intervals, averaged and given inclusion.

    Args:
        standardised: For one SD of each column, and in a linear model in SDs of the response.
        ratios: Odds, rate, mean or hazard ratios, on a log axis.

    The other arguments are those of `coefficients`.
    """
    rows = column_rows(post, columns, top, order)
    stored = post._stored
    units = np.ones(len(rows.positions))
    if standardised := _options.switch("standardised", standardised):
        sds = stored.column_sds
        units = np.nan_to_num(sds[np.array(rows.positions, np.intp) // stored.blocks] / sds[-1])
    what = stored.traits.require_ratio() if _options.switch("ratios", ratios) else "coefficient"
    if stored.traits.ratio and not ratios:
        what = f"log {stored.traits.ratio}"
    if standardised:
        what = "standardised coefficient" if stored.traits.is_linear else f"{what} for one SD"

    def scaled(values: Floats) -> Floats:
        values = values.T * units
        return np.exp(values.clip(-_LARGEST_LOG, _LARGEST_LOG)) if ratios else values

    both = [post.effects(rows.positions, given_inclusion=given) for given in (False, True)]
    intervals = [effects.interval(level) for effects in both]
    notes = rows.notes + _canvas.caveats(post)
    ax = _canvas.row_axes(ax, rows.names, 0.27, _canvas.NOTE_HEIGHT * len(notes))
    at = np.arange(len(rows.names))
    ax.axvline(1 if ratios else 0, color=GREY, linewidth=0.8)
    styles = ("Averaged", BLUE, "o", -0.17), ("Given inclusion", VERMILLION, "s", 0.17)
    entries = {}
    for effects, ends, (label, colour, marker, shift) in zip(both, intervals, styles, strict=True):
        lower, upper = scaled(ends)
        ax.hlines(at + shift, lower, upper, colour)
        (entries[label],) = ax.plot(scaled(effects.mean), at + shift, marker, color=colour, ms=4)
    _canvas.label_rows(ax, "Inclusion probability", both[0].inclusion)
    if ratios:
        notes += _use_ratio_axis(ax, scaled(both[1].mean))
    what = what.replace("_", " ")
    _canvas.label_x(ax, f"{what[0].upper()}{what[1:]}, with its {100 * level:g}% interval", notes)
    _canvas.legend(ax, entries)
    return ax


def _use_ratio_axis(ax: Axes, ratios: Floats) -> list[str]:
    """Plain numbers, as many as have room. It returns a note of any interval that it cuts."""
    ax.set_xscale("log")
    least = np.nanmin(ratios, initial=1) / _WIDEST_RATIO
    most = np.nanmax(ratios, initial=1) * _WIDEST_RATIO
    low, high = ax.dataLim.intervalx
    is_cut = low < least or high > most
    if is_cut:
        ax.set_xlim(max(ax.get_xlim()[0], least), min(ax.get_xlim()[1], most))
    decades = np.ptp(np.log10(ax.get_xlim()))
    if decades < 1:
        ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 2.5, 5, 10]))
    else:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 3 else (1,), numticks=8))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_locator(NullLocator())
    return ["Some intervals run off the plot."] if is_cut else []


def _panels_across(count: int) -> int:
    """A grid a little wider than it is high, up to the five panels that a page can hold."""
    if count > 12:
        return 5
    return 4 if count > 6 else min(count, 3)


def _two_lines(name: str) -> str:
    """Broken between words where that leaves the halves about even."""
    if len(name) <= _TITLE_WIDTH:
        return name
    middle = len(name) // 2
    breaks = [j for j in range(middle - 4, middle + 5) if not name[j - 1].isalnum()]
    place = min(breaks, key=lambda j: abs(j - middle), default=middle)
    return f"{name[:place]}\n{name[place:]}"
