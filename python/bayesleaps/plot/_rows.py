"""Which terms or columns a plot shows, and in what order."""

from typing import Any, NamedTuple

import numpy as np

from .. import _options
from .._posterior import Posterior
from .._posterior.inclusion import by_inclusion, most_probable
from .._types import Floats, Mask
from ._canvas import require_type

# At the usual pitch, a figure of so many rows is already over a metre high.
_MOST_ROWS = 200


class Rows(NamedTuple):
    positions: list[int]
    names: list[str]
    notes: list[str]
    """Tell of what was left out."""


def term_rows(
    post: Posterior, terms: Any, top: int, order: str, inclusion: Floats | None = None
) -> Rows:
    require_type("post", post, Posterior)
    chosen = None if terms is None else post._stored.term_positions(terms)
    inclusion = post.inclusion if inclusion is None else inclusion
    always = np.isin(np.arange(len(post.terms)), post._stored["always"])
    return _rows("terms", post.terms, always, [], inclusion, chosen, top, order)


def column_rows(post: Posterior, columns: Any, top: int, order: str) -> Rows:
    """Factors that are always in are left out, unless they are asked for."""
    require_type("post", post, Posterior)
    chosen = None if columns is None else post._stored.column_positions(columns)
    terms = post.term_of_column
    always = np.isin(terms, post._stored["always"])
    factors = [j for own in post._stored.forced_factors.values() for j in own]
    return _rows(
        "columns", post.columns, always, factors, post.inclusion[terms], chosen, top, order
    )


def require_few(count: int, kind: str, advice: str) -> None:
    if count > _MOST_ROWS:
        raise ValueError(f"A plot has room for {_MOST_ROWS} {kind}, not {count:,}. {advice}")


def _rows(
    kind: str,
    names: tuple[str, ...],
    always: Mask,
    unwanted: list[int],
    inclusion: Floats,
    chosen: list[int] | None,
    top: int,
    order: str,
) -> Rows:
    top = _options.count("top", top, least=1)
    is_sorted = _options.choice("order", order, ("data", "inclusion")) == "inclusion"
    notes = []
    if chosen is None:
        wanted = np.setdiff1d(np.flatnonzero(always), unwanted)
        chosen = most_probable(inclusion, wanted, np.flatnonzero(~always), top)
        left_out = np.delete(np.arange(len(names)), chosen)
        forced, hidden = left_out[always[left_out]], left_out[~always[left_out]]
        parts = [f"{len(forced):,} always in"] if len(forced) else []
        if len(hidden):
            parts.append(f"{len(hidden):,} with inclusion up to {inclusion[hidden].max():.2g}")
        if parts:
            notes.append(f"{kind.capitalize()} not shown: {' and '.join(parts)}.")
    require_few(len(chosen), kind, f"Lower top, list fewer in {kind}, or use plot.manhattan.")
    if is_sorted:
        chosen = by_inclusion(chosen, inclusion)
    return Rows(chosen, [names[j] for j in chosen], notes)
