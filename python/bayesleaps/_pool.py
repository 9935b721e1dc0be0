"""One posterior from those of several imputed tables."""

from collections.abc import Callable, Iterable
from typing import Any

from ._messages import quoted
from ._posterior import Posterior
from ._posterior.pooled import Pooled
from ._posterior.stored import Stored

_SETTINGS = (
    *("evidence", "model_prior", "max_size", "ratio", "strict", "nbest", "event", "strata"),
    *("cluster", "weights", "dispersion", "requires", "exclusive"),
)
# What must agree, under its name in messages. The core checks the numbers.
_SHARED: dict[str, Callable[[Stored], Any]] = {
    "search": lambda part: "occam_window" if part["search.method"] == "window" else "average",
    "family": lambda part: part.traits.name,
    "response": lambda part: part.encoder.response,
    "classes": lambda part: part.classes,
    "terms": lambda part: part.encoder.terms,
    "columns": lambda part: part.encoder.columns,
    "always": lambda part: tuple(part.encoder.terms[term] for term in part["always"]),
    "absorb": lambda part: tuple(part.encoder.absorbed),
    "number of rows": lambda part: part["basis.rows"],
}


def pool(posteriors: Iterable[Posterior]) -> Posterior:
    """The posterior given the observed data: an equal mixture of those given each imputed table.

    The tables must be random draws, from an imputation model that holds the response. Fit each with
    the same call.
    """
    if isinstance(posteriors, Posterior) or not isinstance(posteriors, Iterable):
        raise TypeError("pool takes a list of posteriors, one for each imputed table.")
    parts = [_stored_of(each, j) for j, each in enumerate(posteriors)]
    if not parts:
        raise ValueError("pool needs at least one posterior, but the list is empty.")
    for j, part in enumerate(parts):
        for name, read in _SHARED.items():
            _require_same(name, read(parts[0]), read(part), j)
        for name in _SETTINGS:
            _require_same(name, parts[0].settings.get(name), part.settings.get(name), j)
    settings = parts[0].settings | {"imputations": len(parts)}
    shares = [part.settings.get("window_share") for part in parts]
    if "window_share" in settings:
        known = [share for share in shares if share is not None]
        settings["window_share"] = sum(known) / len(parts) if len(known) == len(parts) else None
        settings["window_share_is_bound"] = any(
            part.settings.get("window_share_is_bound") for part in parts
        )
    return Posterior(Pooled(parts, [1 / len(parts)] * len(parts), settings))


def _stored_of(posterior: Any, place: int) -> Stored:
    if not isinstance(posterior, Posterior):
        raise TypeError(f"pool takes posteriors, but item {place} is a {type(posterior).__name__}.")
    stored = posterior._stored
    if isinstance(stored, Pooled):
        raise ValueError(f"Posterior {place} is pooled already. Pass those of the tables.")
    if stored.settings.get("single_model"):
        raise ValueError(
            f"Posterior {place} is of one chosen model. Pool the whole posteriors, and then choose."
        )
    return stored


def _require_same(name: str, first: Any, other: Any, place: int) -> None:
    if first == other:
        return
    if name in ("requires", "exclusive"):
        detail = "their rules are not the same"
    elif isinstance(first, tuple | list) and isinstance(other, tuple | list):
        apart = [str(each) for each in set(first).symmetric_difference(other)]
        detail = f"only one has {quoted(sorted(apart))}" if apart else "their order differs"
    else:
        detail = f"{first} against {other}"
    raise ValueError(
        f"Posteriors 0 and {place} differ in their {name}: {detail}. Fit each imputed table with "
        "the same call, and give factors the same levels."
    )
