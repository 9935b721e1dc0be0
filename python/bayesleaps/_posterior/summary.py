"""What a summary says."""

import math
import textwrap
from collections.abc import Iterator

import numpy as np

from .._family import FamilyTraits
from .._messages import counted, listing, quoted
from .._types import Floats
from .distributions import effects_at
from .glm import separation_note
from .inclusion import most_probable
from .models import Models
from .status import METHOD_NAMES, headline
from .stored import CredibleSet, Stored
from .tables import Row, Summary

_OPTIONS = ("ratio", "strict", "nbest", "tol", "seed", "max_size")
# In characters: three lines of a summary.
_LONGEST_PRIOR = 200
_MOST_SETS = 10
# Between these sizes a number is written without an exponent, in at most 6 digits and 4 decimals.
_PLAIN_SIZES = (0.01, 1e6)
_MOST_DIGITS, _MOST_DECIMALS = 6, 4


def left_out_note(stored: Stored) -> str:
    pooled = " Or no table's result has the data of them all." * ("imputations" in stored.settings)
    return (
        f"The median-probability model leaves out {quoted(stored.settings['left_out'])}. With the "
        "more probable terms it would have dependent columns, break a rule such as heredity, or be "
        f"too large.{pooled}"
    )


def missed_sets_note(sets: list[CredibleSet]) -> str:
    members = listing(f"({quoted(each.terms)})" for each in sets)
    return (
        f"The median-probability model leaves out {counted(len(sets), 'credible set')}: {members}. "
        "One term of each is almost surely in, but the data cannot tell which. See credible_sets()."
    )


def summarise(stored: Stored, rows: int, models: int) -> Summary:
    shown = _shown_columns(stored, rows)
    intercept = stored["basis.has_intercept"]
    positions = stored.column_positions(shown, intercept=intercept)
    effects = effects_at(stored, positions, given_inclusion=False)
    best = Models(stored, min(models, stored["models.listed"]))

    table = {"Incl.": [f"{value:.3f}" for value in effects.inclusion]}
    if stored["search.method"] == "sample" and not stored.settings.get("single_model"):
        errors = stored.by_column("inclusion_error", positions, 0)
        table["Error"] = [f"{error:.3f}" for error in errors]

    def numbers(values: Floats) -> list[str]:
        pairs = zip(positions, values, strict=True)
        return ["*" if j in stored.unlike else _number(value) for j, value in pairs]

    table["Mean"] = numbers(effects.mean)
    table["SD"] = numbers(effects.sd)
    blank = ("",) * len(table)
    coef = best._tabulate(positions).coef
    # The intercepts stand last, as a term that every model holds.
    terms = np.append(stored.term_of_column, [-1] * len(stored.intercepts))[positions]
    for rank, which in enumerate(best.which):
        held = np.append(which, True)[terms]
        table[f"Model {rank + 1}"] = [
            text if is_in else "." for text, is_in in zip(numbers(coef[rank]), held, strict=True)
        ]
    return Summary(
        title=headline(stored),
        facts=tuple(_facts(stored)),
        header=("", *table),
        body=tuple(zip(effects.names, *table.values(), strict=True)),
        footer=tuple((row[0], *blank, *row[1:]) for row in _model_rows(best, stored.traits)),
        notes=(*_set_notes(stored), *_scope_notes(stored, best), *_column_notes(stored, shown)),
    )


def _number(value: float) -> str:
    size = abs(value)
    if _PLAIN_SIZES[0] <= size < _PLAIN_SIZES[1]:
        whole_digits = math.floor(math.log10(size)) + 1
        return f"{value:.{min(_MOST_DECIMALS, _MOST_DIGITS - whole_digits)}f}"
    # Adding 0 turns -0.0 into 0.0.
    return f"{value + 0.0:.3g}"


def _shown_columns(stored: Stored, rows: int) -> list[int]:
    """All if they fit. If not, none that is in no model."""
    terms = stored.term_of_column
    if len(terms) <= rows:
        return list(range(len(terms)))
    is_always = np.isin(terms, stored["always"])
    inclusion = stored["inclusion"][terms]
    optional = np.flatnonzero(~is_always & (inclusion > 0))
    return most_probable(inclusion, np.flatnonzero(is_always), optional, rows)


def _facts(stored: Stored) -> Iterator[tuple[str, str]]:
    settings, traits = stored.settings, stored.traits
    always = len(stored["always"])
    data = [
        counted(stored["basis.rows"], "row"),
        counted(len(stored.encoder.terms) - always, "optional term"),
        *([f"{always:,} always in"] if always else []),
    ]
    if not (stored["basis.has_intercept"] or traits.has_baseline or stored.encoder.absorbed):
        data.append("no intercept")
    if tables := settings.get("imputations"):
        data.append(f"pooled over {counted(tables, 'imputed table')}")
    if dropped := settings.get("dropped_rows"):
        data.append(f"{counted(dropped, 'incomplete row')} dropped")
    if source := settings.get("source"):
        data.append(f"from {source}")
    event = f" = {settings['event']}" if "event" in settings else ""
    yield "Response", stored.encoder.response + event
    if not traits.is_linear:
        yield "Family", ", ".join(_family_facts(stored))
    yield "Data", ", ".join(data)
    yield from _row_facts(stored)
    for label, name in ("Evidence", "evidence"), ("Model prior", "model_prior"):
        yield label, textwrap.shorten(settings[name], _LONGEST_PRIOR, placeholder=" ...)")
    yield "Search", _search_facts(stored)
    if not settings.get("single_model"):
        both = stored["size_probability"], stored["prior_size_probability"]
        after, before = (np.arange(len(prob)) @ prob for prob in both)
        yield "Mean size", f"{after:.2f} terms ({before:.2f} under the prior)"


def _row_facts(stored: Stored) -> Iterator[tuple[str, str]]:
    if absorbed := stored.encoder.absorbed:
        sizes = (f"{name!r} ({counted(len(own), 'level')})" for name, own in absorbed.items())
        yield "Absorbed", ", ".join(sizes)
    if stored.clusters:
        name = stored.settings.get("cluster")
        which = "one for each row" if stored["clusters.are_rows"] else name and f"by {name!r}"
        yield "Clusters", ", ".join(filter(None, [f"{stored.clusters:,}", which]))


def _search_facts(stored: Stored) -> str:
    sampled = stored["search.method"] == "sample"
    parts = [METHOD_NAMES[stored["search.method"]]]
    for name in _OPTIONS:
        value = stored.settings.get(name)
        if value is None or value is False or (name == "seed" and not sampled):
            continue
        parts.append(f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}")
    work = counted(stored["search.nodes"], "step" if sampled else "node")
    return f"{', '.join(parts)}; {work} in {stored['search.seconds']:.2g} s"


def _family_facts(stored: Stored) -> Iterator[str]:
    traits = stored.traits
    yield traits.kind
    if traits.name != traits.kind:
        yield f"{traits.link} link"
    events, cases = (f"{stored[f'glm.{name}']:,.10g} {name}" for name in ("events", "cases"))
    if traits.has_baseline:
        yield "Breslow's ties" if stored["glm.breslow"] else "Efron's ties"
        yield events
    elif traits.has_classes:
        yield f"{cases} in the classes {quoted(map(str, stored.classes))}"
    else:
        yield cases if traits.outcomes == "amounts" else f"{events} in {cases}"
    if (strata := len(stored.settings.get("strata", ()))) > 1:
        yield f"{strata:,} strata"
    if stored.traits.has_dispersion:
        yield f"dispersion {stored['glm.dispersion']:.4g}"
    if stored["glm.has_offset"]:
        yield "with an offset"


def _model_rows(best: Models, traits: FamilyTraits) -> list[Row]:
    if not len(best):
        return []
    return [
        ("Terms", *map(str, best.size)),
        ("R2" if traits.is_linear else "Deviance R2", *(f"{value:.3f}" for value in best.r2)),
        *([] if best.shape is None else [("Shape", *(f"{value:.4g}" for value in best.shape))]),
        ("BIC", *(f"{value:.3f}" for value in best.bic)),
        ("Probability", *(f"{p:.3f}" if p >= 0.001 else f"{p:.1e}" for p in best.prob)),
    ]


def _set_notes(stored: Stored) -> Iterator[str]:
    for terms, prob in stored.shared_sets[:_MOST_SETS]:
        yield f"At least one is in, with probability {prob:.3f}: {quoted(terms)}."
    if (more := len(stored.shared_sets) - _MOST_SETS) > 0:
        yield f"See credible_sets() for {more:,} more."


def _scope_notes(stored: Stored, best: Models) -> Iterator[str]:
    if stored.settings.get("single_model"):
        yield "All figures are conditional on this model, and ignore that it was chosen."
        if not stored["exact"]:
            yield "The search that chose it was not proven."
        if stored.settings["left_out"]:
            yield left_out_note(stored)
        return
    if len(best):
        count = counted(len(best), "model")
        yield f"Cumulative probability of the best {count}: {best.prob.sum():.4g}."
    if stored["search.method"] == "window":
        yield "All figures are conditional on the window."
    if (tables := len(stored.parts)) > 1:
        spread = np.std([part["inclusion"] for part in stored.parts], axis=0, ddof=1)
        error = spread.max(initial=0) / math.sqrt(tables)
        yield f"With so few tables, inclusion has standard errors of up to {error:.2g}."
    if (share := stored.settings.get("window_share")) is not None:
        bound = "at most " if stored.settings["window_share_is_bound"] else ""
        yield f"The window holds {bound}{100 * share:.3g}% of the whole posterior."


def _column_notes(stored: Stored, shown: list[int]) -> Iterator[str]:
    hidden = np.delete(stored.term_of_column, shown)
    if len(hidden):
        is_always = np.isin(hidden, stored["always"])
        parts = [f"{counted(int(is_always.sum()), 'column')} always in"] if is_always.any() else []
        if len(optional := hidden[~is_always]):
            largest = stored["inclusion"][optional].max()
            parts.append(f"{counted(len(optional), 'column')} with inclusion up to {largest:.3f}")
        yield f"Not shown: {' and '.join(parts)}. See to_frame()."
    names = stored.encoder.columns
    if stored.unlike.intersection(shown):
        yield "* Not pooled, since knots, centres or scales differ between the tables."
    if stored.encoder.absorbed and (singletons := stored["absorbed.singletons"]):
        rows = counted(singletons, "row")
        yield f"Singletons, which are alone in an absorbed level and so tell nothing: {rows}."
    if stored.clusters and len(lone := stored["clusters.lone"]):
        yield (
            "Determined by single clusters, so with errors that take their rows as independent: "
            f"{quoted(names[j] for j in lone)}."
        )
    if separating := stored.core.separating:
        yield separation_note(tuple(names[j] for j in separating))
    if len(constant := stored["dependencies.constant"]):
        cause = " within the strata" if "strata" in stored.settings else ""
        cause += ", or explained by the columns always in" if len(stored["always"]) else ""
        cause += ", or absorbed" if stored.encoder.absorbed else ""
        yield f"Constant{cause}, so in no model: {quoted(names[j] for j in constant)}."
    if len(redundant := stored["dependencies.redundant"]):
        cause = "Redundant or absorbed" if stored.encoder.absorbed else "Redundant"
        yield f"{cause}, so given a coefficient of 0: {quoted(names[j] for j in redundant)}."
    if sets := stored["dependencies.sets"]:
        groups = listing(f"({quoted(names[j] for j in columns)})" for columns in sets)
        yield f"Linearly dependent, so never all in one model: {groups}."
