"""What a reader of the results must know: the lines below a summary's table, and warnings."""

import math
from collections.abc import Iterator

import numpy as np

from .._messages import counted, listing, quoted
from .glm import separation_note
from .stored import CredibleSet, Stored

_MOST_SETS = 10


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


def set_notes(stored: Stored) -> Iterator[str]:
    for terms, prob in stored.shared_sets[:_MOST_SETS]:
        yield f"At least one is in, with probability {prob:.3f}: {quoted(terms)}."
    if (more := len(stored.shared_sets) - _MOST_SETS) > 0:
        yield f"See credible_sets() for {more:,} more."


def scope_notes(stored: Stored) -> Iterator[str]:
    if stored.settings.get("single_model"):
        yield "All figures are conditional on this model, and ignore that it was chosen."
        if not stored["exact"]:
            yield "The search that chose it was not proven."
        if stored.settings["left_out"]:
            yield left_out_note(stored)
        return
    if stored["search.method"] == "window":
        yield "All figures are conditional on the window."
    if (tables := len(stored.parts)) > 1:
        spread = np.std([part["inclusion"] for part in stored.parts], axis=0, ddof=1)
        error = spread.max(initial=0) / math.sqrt(tables)
        yield f"With so few tables, inclusion has standard errors of up to {error:.2g}."
    if (share := stored.settings.get("window_share")) is not None:
        bound = "at most " if stored.settings["window_share_is_bound"] else ""
        yield f"The window holds {bound}{100 * share:.3g}% of the whole posterior."


def hidden_notes(stored: Stored, shown: list[int]) -> Iterator[str]:
    hidden = np.delete(stored.term_of_column, shown)
    if len(hidden):
        is_always = np.isin(hidden, stored["always"])
        parts = [f"{counted(int(is_always.sum()), 'column')} always in"] if is_always.any() else []
        if len(optional := hidden[~is_always]):
            largest = stored["inclusion"][optional].max()
            parts.append(f"{counted(len(optional), 'column')} with inclusion up to {largest:.3f}")
        yield f"Not shown: {' and '.join(parts)}."


def column_notes(stored: Stored, shown: list[int]) -> Iterator[str]:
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
