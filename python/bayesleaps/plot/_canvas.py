"""What the plots share: colours, axes, legends and the handling of users' text."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from .._messages import printable
from .._posterior import Posterior
from .._posterior.status import FINISHED
from .._types import Floats

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, SKY, VERMILLION = "#0072B2", "#56B4E9", "#D55E00"
PALETTE = (BLUE, VERMILLION, "#009E73", "#000000", "#E69F00", SKY, "#CC79A7")
MARKERS = "os^Dv<>PX*"
GREY, PALE = "#666666", "#EEEEEE"

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keeps matplotlib from reading users' text as a formula."""

# Sizes in this package are in inches or characters, and are judged by eye at the default font.
_NOTE_WIDTH = 72
_INCHES_PER_CHARACTER = 0.085
LONGEST_LABEL = 40
NOTE_HEIGHT = 0.2


def require_type(name: str, value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}.")


def colour(place: int) -> str:
    return PALETTE[place % len(PALETTE)]


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    """The user's axes, or those of a new figure."""
    if ax is None:
        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    require_type("ax", ax, Axes)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def row_axes(ax: Axes | None, names: Sequence[str], pitch: float = 0.22, extra: float = 0) -> Axes:
    """Axes with a named row at 0, 1, ... from the top, each `pitch` inches high."""
    labels = short_names(names, LONGEST_LABEL)
    margin = _INCHES_PER_CHARACTER * max(map(len, labels), default=0)
    ax = axes(ax, 6 + margin, 1.5 + extra + pitch * max(len(names), 3))
    ax.set_yticks(range(len(names)), labels, **PLAIN)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    return ax


def label_rows(ax: Axes, label: str, probabilities: Floats) -> None:
    """A probability to the right of each row."""
    right = ax.secondary_yaxis("right")
    right.set_ticks(range(len(probabilities)), [f"{value:.2f}" for value in probabilities])
    right.set_ylabel(label)
    right.tick_params(length=0)


def label_x(ax: Axes, label: str, notes: Sequence[str] = ()) -> None:
    """Notes go under the label, where the layout makes room for them."""
    ax.set_xlabel("\n".join([label, *wrapped(notes)]), **PLAIN)


def wrapped(notes: Sequence[str]) -> list[str]:
    return [line for note in notes for line in textwrap.wrap(note, _NOTE_WIDTH)]


def legend(ax: Axes, entries: Mapping[str, Any], columns: int | None = None) -> None:
    """Above the axes, where it hides nothing."""
    drawn = ax.legend(
        list(entries.values()),
        list(entries),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns or len(entries),
        frameon=False,
        borderaxespad=0.1,
        columnspacing=1.2,
        handlelength=1.4,
    )
    for text in drawn.get_texts():
        text.set(**PLAIN)


def caveats(*posteriors: Posterior) -> list[str]:
    """A picture travels without its summary, so it must own up to a stopped search itself."""
    finished = all(post.search.stop_reason in FINISHED for post in posteriors)
    return [] if finished else ["The search stopped early, so these figures are provisional."]


def short_names(names: Sequence[str], width: int) -> list[str]:
    """Cut in the middle to about `width` characters, and still all different."""
    whole = [printable(name) for name in names]
    alike = defaultdict(list)
    for j, name in enumerate(whole):
        alike[_cut(name, width)].append(j)
    labels = {}
    for label, members in alike.items():
        letters = zip(*(whole[j] for j in members), strict=False)
        shared = len(list(takewhile(lambda column: len(set(column)) == 1, letters)))
        for j in members:
            if len(members) == 1 or len(whole[j]) <= width:
                labels[j] = label
            else:
                # Show the place where they part.
                head, rest = label[: width // 3], whole[j][max(shared - 4, width // 3) :]
                labels[j] = f"{head}…{_cut(rest, width - len(head) - 1)}"
    counts = Counter(labels.values())
    return [
        label if counts[label] == 1 else f"{label} ({j + 1})" for j, label in sorted(labels.items())
    ]


def _cut(name: str, width: int) -> str:
    half = (width - 1) // 2
    return name if len(name) <= width else f"{name[:half]}…{name[-half:]}"
