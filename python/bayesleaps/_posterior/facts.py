"""What was fitted, and how: the lines above a summary's table."""

import textwrap
from collections.abc import Iterator

import numpy as np

from .._messages import counted, quoted
from .status import METHOD_NAMES
from .stored import Stored

_OPTIONS = ("ratio", "strict", "nbest", "tol", "seed", "max_size")
# In characters: three lines of a summary.
_LONGEST_PRIOR = 200


def model_facts(stored: Stored) -> Iterator[tuple[str, str]]:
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
    for label, text in ("Evidence", settings["evidence"]), ("Model prior", stored.model_prior):
        yield label, textwrap.shorten(text, _LONGEST_PRIOR, placeholder=" ...)")


def search_facts(stored: Stored) -> Iterator[tuple[str, str]]:
    yield "Search", _method_and_work(stored)
    if not stored.settings.get("single_model"):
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


def _method_and_work(stored: Stored) -> str:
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
