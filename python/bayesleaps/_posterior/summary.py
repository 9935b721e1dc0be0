"""What a summary says."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, Any

import numpy as np

from .._design.messages import listing, quoted
from .glm import separation_note
from .models import Models
from .stored import Stored
from .tables import Row, Summary

if TYPE_CHECKING:
    from .posterior import Posterior

_METHODS = {"window": "Occam's window", "enumerate": "Enumeration", "sample": "Sampling"}
_OPTIONS = ("ratio", "strict", "nbest", "tol", "seed", "max_size")
_STOPS = {
    "time_limit": "the time limit stopped the search",
    "cancelled": "the search was interrupted",
    "out_of_reach": "no proof can finish at this size",
}
_LONGEST_PRIOR = 200


def headline(stored: Stored) -> str:
    method = stored["search.method"]
    stop = _STOPS.get(stored["search.stop_reason"])
    if label := stored.settings.get("single_model"):
        return f"{label}, alone"
    if method == "window":
        what = f"Occam's window of {_count(stored['models.listed'], 'model')}"
        if stored["exact"]:
            return f"{what}, proven complete"
        return f"{what}, NOT proven complete" + (f": {stop}" if stop else "")
    error = float(np.max(stored["inclusion_error"], initial=0))
    if math.isnan(error):
        accuracy = "error in inclusion unknown"
    elif method == "sample":
        accuracy = f"standard errors of inclusion up to {rounded_up(error)}"
    else:
        accuracy = f"inclusion proven to within {rounded_up(error)}" if error else "exact"
    what = f"All models, by {_METHODS[method].lower()}: {accuracy}"
    if stop and sampled_instead(method, stored.settings):
        return f"{what}; enumeration NOT finished: {stop}"
    if stop:
        return f"{what}; tol NOT met: {stop}"
    return f"{what} (an estimate, not a proof)" if method == "sample" else what


def sampled_instead(method: str, settings: Mapping[str, Any]) -> bool:
    """Whether a sample stands in for the enumeration that was asked for."""
    return method == "sample" and (
        settings.get("method") == "enumerate" or settings.get("tol") == 0
    )


def rounded_up(error: float) -> str:
    """Two digits. Rounded down, an error just above tol would seem to meet it."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(str(error))):.2g}"


def left_out_note(names: Sequence[str]) -> str:
    return (
        f"The median-probability model leaves out {quoted(names)}. With the more probable terms "
        "it would have dependent columns, lack a term that an interaction needs, or be too large."
    )


def summarise(posterior: "Posterior", stored: Stored, rows: int, models: int) -> Summary:
    shown = _shown_columns(stored, rows)
    intercept = stored["basis.has_intercept"]
    effects = posterior.effects(shown, intercept=intercept)
    positions = stored.column_positions(shown, intercept=intercept)
    best = posterior.models.head(models)

    table = {"Incl.": [f"{value:.3f}" for value in effects.inclusion]}
    if stored["search.method"] == "sample" and not stored.settings.get("single_model"):
        errors = stored.by_column("inclusion_error", positions, 0)
        table["Error"] = [f"{error:.3f}" for error in errors]
    table["Mean"] = [_number(value) for value in effects.mean]
    table["SD"] = [_number(value) for value in effects.sd]
    blank = ("",) * len(table)
    coef = best.estimates(shown, intercept=intercept).coef
    terms = np.append(stored["basis.term_of_column"], -1)[positions]
    for rank, which in enumerate(best.which):
        held = np.append(which, True)[terms]
        table[f"Model {rank + 1}"] = [
            _number(value) if is_in else "." for value, is_in in zip(coef[rank], held, strict=True)
        ]
    return Summary(
        title=headline(stored),
        facts=tuple(_facts(posterior, stored)),
        header=("", *table),
        body=tuple(zip(effects.names, *table.values(), strict=True)),
        footer=tuple((row[0], *blank, *row[1:]) for row in _model_rows(best, stored.family)),
        notes=(*_scope_notes(posterior, stored, best), *_column_notes(stored, shown)),
    )


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _number(value: float) -> str:
    size = abs(value)
    if 0.01 <= size < 1e6:
        return f"{value:.{min(4, 5 - math.floor(math.log10(size)))}f}"
    return f"{value + 0.0:.3g}"


def _shown_columns(stored: Stored, rows: int) -> list[int]:
    """All if they fit. If not, the most probable, and a third at most of those always in."""
    terms = stored["basis.term_of_column"]
    if len(terms) <= rows:
        return list(range(len(terms)))
    is_always = np.isin(terms, stored["always"])
    inclusion = stored["inclusion"][terms]
    optional = np.flatnonzero(~is_always & (inclusion > 0))
    always = np.flatnonzero(is_always)[: max(rows // 3, rows - len(optional))]
    likeliest = optional[np.argsort(-inclusion[optional], kind="stable")[: rows - len(always)]]
    return sorted([*always.tolist(), *likeliest.tolist()])


def _facts(posterior: "Posterior", stored: Stored) -> Iterator[tuple[str, str]]:
    settings, search = stored.settings, posterior.search
    always = len(stored["always"])
    data = [
        _count(stored["basis.rows"], "row"),
        _count(len(posterior.terms) - always, "optional term"),
        *([f"{always:,} always in"] if always else []),
        *([] if stored["basis.has_intercept"] or stored.family == "cox" else ["no intercept"]),
    ]
    if dropped := settings.get("dropped_rows"):
        data.append(f"{_count(dropped, 'incomplete row')} dropped")
    event = f" = {settings['event']}" if "event" in settings else ""
    yield "Response", stored.encoder.response + event
    if stored.family != "gaussian":
        yield "Family", ", ".join(_family_facts(stored))
    yield "Data", ", ".join(data)
    for label, name in ("Evidence", "evidence"), ("Model prior", "model_prior"):
        yield label, textwrap.shorten(settings[name], _LONGEST_PRIOR, placeholder=" ...)")
    options = [
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name in _OPTIONS
        if (value := settings.get(name)) is not None and value is not False
        if name != "seed" or search.method == "sample"
    ]
    work = _count(search.nodes, "step" if search.method == "sample" else "node")
    method = ", ".join([_METHODS[search.method], *options])
    yield "Search", f"{method}; {work} in {search.seconds:.2g} s"
    if not settings.get("single_model"):
        sizes = np.arange(len(posterior.size_prob))
        yield (
            "Mean size",
            f"{sizes @ posterior.size_prob:.2f} terms "
            f"({sizes @ posterior.prior_size_prob:.2f} under the prior)",
        )


def _family_facts(stored: Stored) -> Iterator[str]:
    yield stored.family
    weight = stored["glm.weight"]
    if stored.family == "cox":
        yield "Breslow's ties" if stored["glm.breslow"] else "Efron's ties"
        yield f"{weight @ stored['glm.event']:,.10g} events"
    else:
        yield f"{weight @ stored['glm.y']:,.10g} events in {weight.sum():,.10g} cases"
        yield f"dispersion {stored['glm.dispersion']:.4g}"
    if len(stored["glm.offset"]):
        yield "with an offset"


def _model_rows(best: Models, family: str) -> list[Row]:
    if not len(best):
        return []
    return [
        ("Terms", *map(str, best.size)),
        ("R2" if family == "gaussian" else "Deviance R2", *(f"{value:.3f}" for value in best.r2)),
        ("BIC", *(f"{value:.3f}" for value in best.bic)),
        ("Probability", *(f"{p:.3f}" if p >= 0.001 else f"{p:.1e}" for p in best.prob)),
    ]


def _scope_notes(posterior: "Posterior", stored: Stored, best: Models) -> Iterator[str]:
    if stored.settings.get("single_model"):
        yield "All figures are conditional on this model, and ignore that it was chosen."
        if not posterior.exact:
            yield "The search that chose it was not proven."
        if left_out := stored.settings["left_out"]:
            yield left_out_note(left_out)
        return
    if len(best):
        count = _count(len(best), "model")
        yield f"Cumulative probability of the best {count}: {best.prob.sum():.4g}."
    if posterior.search.method == "window":
        yield "All figures are conditional on the window."
    if (share := posterior.window_share) is not None:
        bound = "at most " if posterior.window_share_is_bound else ""
        yield f"The window holds {bound}{100 * share:.3g}% of the whole posterior."


def _column_notes(stored: Stored, shown: list[int]) -> Iterator[str]:
    hidden = np.delete(stored["basis.term_of_column"], shown)
    if len(hidden):
        is_always = np.isin(hidden, stored["always"])
        parts = [f"{_count(int(is_always.sum()), 'column')} always in"] if is_always.any() else []
        if len(optional := hidden[~is_always]):
            largest = stored["inclusion"][optional].max()
            parts.append(f"{_count(len(optional), 'column')} with inclusion up to {largest:.3f}")
        yield f"Not shown: {' and '.join(parts)}. See to_frame()."
    if separating := stored.core.separating:
        yield separation_note(stored.column_names(separating))
    if len(constant := stored["dependencies.constant"]):
        cause = ", or explained by the columns always in" if len(stored["always"]) else ""
        yield f"Constant{cause}, so in no model: {quoted(stored.column_names(constant))}."
    if len(redundant := stored["dependencies.redundant"]):
        yield f"Redundant, so given a coefficient of 0: {quoted(stored.column_names(redundant))}."
    if sets := stored["dependencies.sets"]:
        names = stored.encoder.columns
        groups = listing(f"({quoted(names[j] for j in columns)})" for columns in sets)
        yield f"Linearly dependent, so never all in one model: {groups}."
