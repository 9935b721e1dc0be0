"""A posterior's tables: one for the screen, and one for a paper."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from .._family import FamilyTraits
from .._messages import counted, listing
from .._types import Floats
from .distributions import Effects
from .effects import effects_at
from .facts import model_facts, search_facts
from .inclusion import by_inclusion, most_probable
from .markup import Row, Table
from .models import Models
from .notes import column_notes, hidden_notes, scope_notes, set_notes
from .status import headline
from .stored import Stored
from .tables import Summary, columns_that_fit

_USUAL_MODELS = 5
# Between these sizes a number is written without an exponent.
_PLAIN_SIZES = (1e-4, 1e6)
_SCREEN_DIGITS, _PAPER_DIGITS = 4, 3
# On the screen, a number of under 0.1 loses a digit, to keep its column narrow.
_SMALL = 0.1
_UNLIKE, _ABSENT = "*", "."


class _Lines:
    """Which coefficients are shown, and in what order. A forced factor's first stands for all."""

    def __init__(self, stored: Stored, rows: int, sort: bool) -> None:
        self._stored = stored
        terms = stored.term_of_column
        factors = {own[0]: (name, own) for name, own in stored.forced_factors.items()}
        later = [j for _, own in factors.values() for j in own[1:]]
        open_to_show = np.delete(np.arange(len(terms)), later)
        inclusion = stored["inclusion"][terms]
        shown: list[int] = open_to_show.tolist()
        if len(shown) > rows:
            is_always = np.isin(terms[open_to_show], stored["always"])
            optional = open_to_show[~is_always & (inclusion[open_to_show] > 0)]
            shown = most_probable(inclusion, open_to_show[is_always], optional, rows)
        if sort:
            shown = by_inclusion(shown, inclusion)
        self._factors = {j: factors[j] for j in shown if j in factors}
        self.covered = shown + [j for _, own in self._factors.values() for j in own[1:]]
        self.positions = stored.column_positions(shown, intercept=stored["basis.has_intercept"])
        names = zip(self.positions, stored.column_names(self.positions), strict=True)
        self.names = [self._factors[j][0] if j in self._factors else name for j, name in names]

    def cells(self, write: Callable[..., str], *figures: Floats) -> list[str]:
        return [
            "" if j in self._factors else _UNLIKE if j in self._stored.unlike else write(*own)
            for j, *own in zip(self.positions, *figures, strict=True)
        ]

    def notes(self, advice: str = "") -> Iterator[str]:
        for note in hidden_notes(self._stored, self.covered):
            yield note + advice
        if self._factors:
            sizes = (f"{name!r} ({len(own):,} columns)" for name, own in self._factors.values())
            yield f"Factors that are always in take one line: {listing(sizes)}.{advice}"
        yield from column_notes(self._stored, self.covered)


def summarise(stored: Stored, rows: int, models: int | None, sort: bool) -> Summary:
    """With no number of models, it has as many as fit in one block."""
    lines = _Lines(stored, rows, sort)
    effects = effects_at(stored, lines.positions, given_inclusion=False)
    table = {"": lines.names, "Incl.": _probabilities(effects.inclusion)}
    if stored["search.method"] == "sample" and not stored.settings.get("single_model"):
        table["Error"] = _probabilities(stored.by_column("inclusion_error", lines.positions, 0))
    table["Mean"] = lines.cells(_for_screen, effects.mean)
    table["SD"] = lines.cells(_for_screen, effects.sd)
    fixed = len(table)
    best = Models(stored, stored["models.listed"]).head(_USUAL_MODELS if models is None else models)
    table |= _model_columns(stored, lines, best)
    body = list(zip(*table.values(), strict=True))
    blank = ("",) * (fixed - 1)
    footer = [(label, *blank, *cells) for label, *cells in _model_rows(best, stored.traits)]
    width = len(table)
    if models is None:
        width = max(fixed, columns_that_fit([tuple(table), *body, *footer]))
    best = best.head(width - fixed)
    scope = [*scope_notes(stored)]
    if len(best) and not stored.settings.get("single_model"):
        count = counted(len(best), "model")
        scope.insert(0, f"Cumulative probability of the best {count}: {best.prob.sum():.4g}.")
    return Summary(
        title=headline(stored),
        facts=(*model_facts(stored), *search_facts(stored)),
        header=tuple(table)[:width],
        body=tuple(row[:width] for row in body),
        footer=tuple(row[:width] for row in footer if len(best)),
        notes=(*set_notes(stored), *scope, *lines.notes(" See to_frame().")),
        paper=_paper_table(stored, lines, effects),
    )


def _model_columns(stored: Stored, lines: _Lines, best: Models) -> dict[str, list[str]]:
    # The intercepts stand last, as a term that every model holds.
    terms = np.append(stored.term_of_column, [-1] * len(stored.intercepts))[lines.positions]
    columns: dict[str, list[str]] = {}
    for which, coef in zip(best.which, best._tabulate(lines.positions).coef, strict=True):
        cells = zip(lines.cells(_for_screen, coef), np.append(which, True)[terms], strict=True)
        columns[f"Model {len(columns) + 1}"] = [text if held else _ABSENT for text, held in cells]
    return columns


def _model_rows(best: Models, traits: FamilyTraits) -> list[Row]:
    if not len(best):
        return []
    return [
        ("Terms", *map(str, best.size)),
        ("R2" if traits.is_linear else "Deviance R2", *(f"{value:.3f}" for value in best.r2)),
        *([] if best.shape is None else [("Shape", *(f"{value:.4g}" for value in best.shape))]),
        ("BIC", *(f"{value:.{3 if abs(best.bic).max() < 100 else 1}f}" for value in best.bic)),
        ("Probability", *(f"{p:.3f}" if p >= 0.001 else f"{p:.1e}" for p in best.prob)),
    ]


def _paper_table(stored: Stored, lines: _Lines, averaged: Effects) -> Table:
    given = effects_at(stored, lines.positions, given_inclusion=True)
    table = {
        "": lines.names,
        "Inclusion": _probabilities(averaged.inclusion),
        "Mean": lines.cells(_for_paper, averaged.mean, averaged.sd),
        "SD": lines.cells(_for_paper, averaged.sd),
        "Cond. mean": lines.cells(_for_paper, given.mean, given.sd),
        "Cond. SD": lines.cells(_for_paper, given.sd),
        "P(>0)": lines.cells(_probability, given.prob_positive),
    }
    notes = (
        f"{headline(stored)}.",
        *(f"{label}: {text}." for label, text in model_facts(stored)),
        "Mean and SD count an absent coefficient as 0. The last three columns are conditional on "
        "inclusion.",
        *set_notes(stored),
        *scope_notes(stored),
        *lines.notes(),
    )
    return Table(tuple(table), tuple(zip(*table.values(), strict=True)), notes)


def _probability(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}"


def _probabilities(values: Floats) -> list[str]:
    return [f"{value:.3f}" for value in values]


def _for_screen(value: float) -> str:
    is_short = not _SMALL <= abs(value) < _PLAIN_SIZES[1]
    return _number(value, _SCREEN_DIGITS - is_short)


def _for_paper(value: float, sd: float = math.inf) -> str:
    """With more digits where they are needed to reach the second of its SD."""
    if math.isnan(value):
        return ""
    needed = _exponent(value) - _exponent(sd) + 2 if value and 0 < sd < abs(value) else 0
    return _number(value, min(max(_PAPER_DIGITS, needed), np.finfo(float).precision))


def _number(value: float, digits: int) -> str:
    if value == 0 or not math.isfinite(value):
        return f"{abs(value) if value == 0 else value:g}"
    rounded = f"{value:.{digits - 1}e}"
    if not _PLAIN_SIZES[0] <= abs(float(rounded)) < _PLAIN_SIZES[1]:
        return rounded
    return f"{value:.{max(0, digits - 1 - _exponent(float(rounded)))}f}"


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))
