"""Plots of inclusion probabilities."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .._design.arrays import as_floats
from .._messages import counted, quoted
from .._positions import by_name, is_named
from .._posterior import Posterior
from .._posterior.stored import SET_CORRELATION, SET_LEVEL
from .._sensitivity import Sensitivity
from .._types import Floats, Indices
from . import _canvas
from ._canvas import BLUE, GREY, MARKERS, PALE, PALETTE, SKY, VERMILLION
from ._rows import Rows, term_rows

# Past so many dots, a vector file is slow to open.
_CROWD = 5000
# Three lines of a legend.
_MOST_NAMED = 12


def inclusion(
    post: Posterior,
    terms: Any = None,
    *,
    top: int = 30,
    order: str = "inclusion",
    ax: Axes | None = None,
) -> Axes:
    """Each term's inclusion probability, with its error and its prior.

    Args:
        terms: Names or positions. By default the `top` most probable.
        order: "inclusion", or "data" for the order of the data or of `terms`.
    """
    rows = term_rows(post, terms, top, order)
    values, errors = post.inclusion[rows.positions], post.inclusion_error[rows.positions]
    ax = _probability_axes(ax, rows, _canvas.caveats(post))
    at = np.arange(len(values))
    entries: dict[str, Any] = {"Posterior": ax.barh(at, values, height=0.7, color=SKY)}
    prior = post.prior_inclusion[rows.positions]
    (entries["Prior"],) = ax.plot(prior, at, "D", color=VERMILLION, ms=4, clip_on=False)
    if (errors > 0).any():
        sampled = post.search.method == "sample"
        reach = 2 * errors if sampled else errors
        arms = np.clip([values, 1 - values], 0, reach)
        entries["2 standard errors" if sampled else "Error bound"] = ax.errorbar(
            values, at, xerr=arms, fmt="none", color="black", capsize=2, linewidth=1
        )
    _canvas.legend(ax, entries)
    return ax


def manhattan(
    post: Posterior,
    positions: Any = None,
    *,
    level: float = SET_LEVEL,
    min_correlation: float = SET_CORRELATION,
    ax: Axes | None = None,
) -> Axes:
    """Inclusion along any number of terms. Each credible set has a colour, and its lead a name.

    Args:
        positions: A number for each term, such as its place on a chromosome: in order, or by
            name in a mapping or a Series. Terms that are always in are not drawn, and need none.

    The other arguments are those of `credible_sets`.
    """
    _canvas.require_type("post", post, Posterior)
    terms = np.delete(np.arange(len(post.terms)), post._stored["always"])
    along = np.arange(len(post.terms), dtype=np.float64)
    if positions is not None:
        along[terms] = _positions_of(post, terms, positions)
    sets = post.credible_sets(level, min_correlation)
    ax = _canvas.axes(ax, 8, 3.6)
    dots: dict[str, Any] = {"linestyle": "", "clip_on": False}
    ax.plot(
        along[terms],
        post.inclusion[terms],
        ".",
        color=GREY,
        ms=4,
        rasterized=len(terms) > _CROWD,
        **dots,
    )
    place = by_name(post.terms)
    entries = {}
    names = _canvas.short_names([own.terms[0] for own in sets[:_MOST_NAMED]], 20)
    for j, own in enumerate(sets):
        members = [place[term] for term in own.terms]
        style: dict[str, Any] = dots | {
            "color": _canvas.colour(j),
            "marker": MARKERS[j // len(PALETTE) % len(MARKERS)],
        }
        (marks,) = ax.plot(along[members], post.inclusion[members], ms=6, **style)
        if j < len(names):
            entries[names[j] + (f" and {len(members) - 1:,} more" if members[1:] else "")] = marks
    notes = [f"Larger marks: {counted(len(sets), 'credible set')}, at a level of {level:g}."]
    if len(sets) > len(names):
        notes.append(f"The first {len(names)} are named.")
    ax.set(ylim=(0, 1.03), ylabel="Inclusion probability")
    label = "Terms, in the order of the data" if positions is None else "Position"
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=positions is None))
    _canvas.label_x(ax, label, [" ".join(notes), *_canvas.caveats(post)])
    if entries:
        _canvas.legend(ax, entries, min(len(entries), 4))
    return ax


def _positions_of(post: Posterior, terms: Indices, positions: Any) -> Floats:
    if is_named(positions):
        named = {str(name).strip(): value for name, value in positions.items()}
        if absent := [post.terms[term] for term in terms if post.terms[term] not in named]:
            raise ValueError(f"positions is by name, and lacks {quoted(absent)}.")
        positions = [named[post.terms[term]] for term in terms]
    given = as_floats(positions, "positions")
    if given.shape not in ((len(post.terms),), terms.shape):
        raise ValueError(
            f"positions has shape {given.shape}. Give a number for each of the {len(terms):,} "
            "optional terms."
        )
    given = given if given.shape == terms.shape else given[terms]
    if not np.isfinite(given).all():
        raise ValueError("positions has missing or infinite values.")
    return given


def chains(post: Posterior, terms: Any = None, *, top: int = 30, ax: Axes | None = None) -> Axes:
    """How far each chain's inclusion is from the pooled one, for the terms that differ most."""
    _canvas.require_type("post", post, Posterior)
    if post.chain_inclusion is None:
        raise ValueError('post has no chains. Fit it with average(..., method="sample").')
    gaps = post.chain_inclusion - post.inclusion
    widest = abs(gaps).max(axis=0)
    rows = term_rows(post, terms, top, "inclusion", widest)
    notes = _canvas.caveats(post)
    if rows.notes:
        others = np.delete(widest, rows.positions)
        notes.append(f"Terms not shown: {len(others):,} with gaps up to {others.max():.2g}.")
    ax = _canvas.row_axes(ax, rows.names, extra=_canvas.NOTE_HEIGHT * len(notes))
    at = np.arange(len(rows.names))
    reach = 2 * np.sqrt(len(gaps)) * post.inclusion_error[rows.positions]
    ax.use_sticky_edges = False
    band = ax.barh(at, 2 * reach, left=-reach, height=0.7, color="#CCCCCC")
    shown = gaps[:, rows.positions]
    (dots,) = ax.plot(shown.ravel(), np.tile(at, len(shown)), "o", color=BLUE, ms=4, alpha=0.7)
    ax.axvline(0, color=GREY, linewidth=0.8)
    _canvas.label_x(ax, "A chain's inclusion probability less the pooled one", notes)
    _canvas.legend(
        ax, {f"Each of {len(gaps)} chains": dots, "2 standard errors of one chain": band}
    )
    return ax


def sensitivity(
    result: Sensitivity,
    terms: Any = None,
    *,
    top: int = 20,
    order: str = "inclusion",
    ax: Axes | None = None,
) -> Axes:
    """Inclusion under each prior: a shape for each evidence, and a colour for each model prior.

    Terms are ranked by their largest inclusion. The arguments are those of `inclusion`.
    """
    _canvas.require_type("result", result, Sensitivity)
    rows = term_rows(result.posteriors[0], terms, top, order, result.inclusion.max(axis=0))
    priors, evidences = len(result.model_priors), len(result.evidences)
    if priors > len(PALETTE) or evidences > len(MARKERS):
        raise ValueError(
            f"A plot can tell {len(MARKERS)} evidences and {len(PALETTE)} model priors apart, but "
            f"result has {evidences} and {priors}. Use result.to_frame()."
        )
    notes = _canvas.caveats(*result.posteriors)
    legend_height = 0.22 * (priors + evidences) / 2
    ax = _probability_axes(ax, rows, notes, 0.14 + 0.1 * priors, legend_height)
    at = np.arange(len(rows.names))
    for row in at[::2]:
        ax.axhspan(row - 0.5, row + 0.5, color=PALE, linewidth=0, zorder=0)
    table = result.inclusion[:, rows.positions].reshape(priors, evidences, len(at))
    style: dict[str, Any] = {"linestyle": "", "ms": 5, "fillstyle": "none", "clip_on": False}
    handles: list[Any] = []
    for i, block in enumerate(table):
        lane, colour = at + 0.8 * ((i + 0.5) / priors - 0.5), PALETTE[i]
        handles.append(ax.hlines(lane, block.min(axis=0), block.max(axis=0), colour, linewidth=1.2))
        for marker, values in zip(MARKERS, block, strict=False):
            ax.plot(values, lane, marker=marker, color=colour, **style)
    for marker in MARKERS[:evidences]:
        handles.append(Line2D([], [], marker=marker, color="black", **style))
    labels = _canvas.short_names([*map(repr, result.model_priors + result.evidences)], 32)
    _canvas.legend(ax, dict(zip(labels, handles, strict=True)), columns=2)
    return ax


def _probability_axes(
    ax: Axes | None, rows: Rows, notes: list[str], pitch: float = 0.22, extra: float = 0
) -> Axes:
    notes = rows.notes + notes
    ax = _canvas.row_axes(ax, rows.names, pitch, extra + _canvas.NOTE_HEIGHT * len(notes))
    ax.set_xlim(0, 1)
    ax.grid(axis="x", color="#DDDDDD")
    _canvas.label_x(ax, "Inclusion probability", notes)
    return ax
