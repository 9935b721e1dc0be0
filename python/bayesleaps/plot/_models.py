"""Plots of whole models: what they hold, their size, and their evidence."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from .. import _options
from .._compare import Comparison
from .._posterior import Posterior
from .._types import Floats
from . import _canvas
from ._canvas import BLUE, PALE, SKY, VERMILLION
from ._rows import column_rows, require_few

_SIGNS = {"Negative": BLUE, "Absent": PALE, "Positive": VERMILLION}
# Far more than an axis has pixels.
_MOST_MODELS = 10_000
# Shares of the axis: the room for one digit of a label, and the narrowest model with a border.
_LABEL_SHARE = 0.03
_DIVIDER_SHARE = 0.008
# A bar below this share of the highest is under a pixel.
_VISIBLE_SIZE = 1e-3
# From so many bars on, gaps and markers would blur.
_CROWDED_SIZES = 80
# In log evidence. A model this far behind the best has a Bayes factor near 1e-11.
_EVIDENCE_RANGE = 25


def models(
    post: Posterior,
    columns: Any = None,
    *,
    count: int = 500,
    top: int = 30,
    order: str = "data",
    ax: Axes | None = None,
) -> Axes:
    """The best `count` models side by side, as wide as they are probable and coloured by sign.

    The other arguments are those of `coefficients`.
    """
    rows = column_rows(post, columns, top, order)
    best = post.models.head(_options.count("count", count, least=1))
    if len(best) > _MOST_MODELS:
        raise ValueError(f"A plot has room for {_MOST_MODELS:,} models. Lower count.")
    share = best.prob.sum()
    if not share > 0:
        raise ValueError("The listed models hold no probability to draw. Use plot.inclusion.")
    notes = rows.notes + _canvas.caveats(post)
    if share < 1 - 1e-9:
        whole = "window" if post.search.method == "window" else "posterior"
        notes.insert(0, f"These {len(best):,} hold {100 * share:.3g}% of the {whole}.")
    ax = _canvas.row_axes(ax, rows.names, extra=_canvas.NOTE_HEIGHT * len(notes))
    widths = best.prob / share
    edges = np.cumulative_sum(widths, include_initial=True)
    lines = np.arange(len(rows.names) + 1) - 0.5
    if rows.positions:
        signs = np.sign(best.estimates(rows.positions).coef.T)
        colours = ListedColormap(list(_SIGNS.values()))
        ax.pcolormesh(edges, lines, signs, cmap=colours, vmin=-1, vmax=1)
    ax.hlines(lines[1:-1], 0, 1, "white", linewidth=1.5)
    ax.vlines(edges[1:][widths > _DIVIDER_SHARE], lines[0], lines[-1], "white", linewidth=0.5)
    centres = edges[1:] - widths / 2
    ranks = _spaced(centres)
    ax.set_xticks(centres[ranks], [str(rank + 1) for rank in ranks], fontsize="small")
    ax.set_xlim(0, 1)
    ax.spines[["left", "bottom"]].set_visible(False)
    _canvas.label_x(ax, "Models by rank, as wide as they are probable", notes)
    _canvas.legend(ax, {k: Patch(color=_SIGNS[k]) for k in ("Positive", "Negative", "Absent")})
    return ax


def size(post: Posterior, *, ax: Axes | None = None) -> Axes:
    """The posterior and the prior of the number of optional terms."""
    _canvas.require_type("post", post, Posterior)
    after, before = post.size_prob, post.prior_size_prob
    # The prior may reach a thousand terms, so the posterior sets the range.
    visible = np.flatnonzero(after >= _VISIBLE_SIZE * after.max())
    margin = max(10, len(visible) // 2)
    sizes = np.arange(len(after))[max(int(visible[0]) - margin, 0) : visible[-1] + margin + 1]
    notes = _canvas.caveats(post)
    if (beyond := np.delete(before, sizes).sum()) > _VISIBLE_SIZE:
        mean = before @ np.arange(len(before))
        notes.append(
            f"The prior has mean {mean:.3g}, and {100 * beyond:.3g}% of it is off the plot."
        )
    ax = _canvas.axes(ax)
    roomy = len(sizes) < _CROWDED_SIZES
    bars = ax.bar(sizes, after[sizes], color=SKY, width=0.8 if roomy else 1)
    (line,) = ax.plot(sizes, before[sizes], "D-", color=VERMILLION, ms=4 if roomy else 0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_ylabel("Probability")
    _canvas.label_x(ax, "Number of optional terms", notes)
    _canvas.legend(ax, {"Posterior": bars, "Prior": line})
    return ax


def evidence(result: Comparison, *, top: int = 30, ax: Axes | None = None) -> Axes:
    """The log evidence of the `top` most probable models of a comparison, in the order given."""
    _canvas.require_type("result", result, Comparison)
    ranked = np.argsort(-result.log_prob, kind="stable")
    shown, hidden = np.split(ranked, [_options.count("top", top, least=1)])
    require_few(len(shown), "models", "Lower top.")
    shown.sort()
    notes = []
    if len(hidden):
        mass = result.prob[hidden].sum()
        notes.append(f"Models not shown: {len(hidden):,} with probability {mass:.2g} in all.")
    ax = _canvas.row_axes(ax, [str(result.names[j]) for j in shown], 0.27)
    at = np.arange(len(shown))
    # One hopeless model would flatten the differences among the rest.
    values = result.log_evidence[shown]
    floor = values.max() - _EVIDENCE_RANGE
    off = values < floor
    ax.plot(np.where(off, np.nan, values), at, "o-", color=BLUE)
    for row in at[off]:
        ax.plot(floor, row, "<", color=VERMILLION)
        ax.annotate(
            f"{values[row]:.6g}", (floor, row), (7, 0), textcoords="offset points", va="center"
        )
    ax.grid(axis="y", color=PALE)
    _canvas.label_rows(ax, "Posterior probability", result.prob[shown])
    _canvas.label_x(ax, "Log evidence", notes)
    return ax


def _spaced(centres: Floats) -> list[int]:
    """Ranks whose labels leave each other room."""
    ranks = [0]
    for rank, centre in enumerate(centres):
        if centre - centres[ranks[-1]] >= _LABEL_SHARE * len(str(rank + 1)):
            ranks.append(rank)
    return ranks
