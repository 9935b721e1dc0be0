"""How inclusion probabilities move with the priors."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd

from . import _options
from ._data_options import DEFAULTS
from ._fit import average, occam_window
from ._positions import one_or_many
from ._posterior import Posterior
from ._posterior.status import headline
from ._posterior.tables import Summary
from ._reduce import is_searched_as_linear, reduce
from ._reduced import Reduced
from ._types import Floats
from .evidence import Evidence, GaussianPrior, GPrior, HyperG, Robust, ZellnerSiow
from .priors import Bernoulli, BetaBinomial, ModelPrior, Uniform

_SEARCHES: dict[str, Callable[..., Posterior]] = {"average": average, "occam_window": occam_window}
_USUAL = (ZellnerSiow(), GPrior("n"), GPrior("bric"), HyperG(), Robust())
_FIXED_G = (GPrior("n"), GPrior("sqrt_n"), GPrior("bric"))
# The number of terms that the default prior for wide data expects. A convention, not an estimate.
_SPARSE_SIZE = 5


def sensitivity(
    X: Any,
    y: Any = None,
    *,
    evidence: Evidence | Iterable[Evidence] | None = None,
    model_prior: ModelPrior | Iterable[ModelPrior] | None = None,
    search: str = "average",
    **options: Any,
) -> Sensitivity:
    """Fit under every pairing of some evidences and model priors, reducing the data once.

    Args:
        evidence: One or a list. By default `ZellnerSiow()`, `GPrior` with "n" and "bric",
            `HyperG()` and `Robust()`. Outside "gaussian" those mixtures fit noise past n/2 columns,
            so there it is `GPrior` with "n", "sqrt_n" and "bric".
        model_prior: One or a list. By default `BetaBinomial()` and `Uniform()`. From n columns on,
            or n/2 outside "gaussian", the latter fills models with noise, so a `Bernoulli` that
            expects 5 terms stands in.
        search: "average" or "occam_window".
        options: Those of that function. `time_limit` holds for each fit.
    """
    fit = _SEARCHES[_options.choice("search", search, tuple(_SEARCHES))]
    linear = is_searched_as_linear(X, options)
    evidences = _listed("evidence", _USUAL if evidence is None else evidence, Evidence)
    priors = _listed(
        "model_prior", BetaBinomial() if model_prior is None else model_prior, ModelPrior
    )
    # GaussianPrior may need its own coding of factors, so each fit then reads the data itself.
    one_coding = not any(isinstance(each, GaussianPrior) for each in evidences)
    if one_coding and y is not None and not isinstance(X, Reduced):
        of_data = {name: options.pop(name) for name in DEFAULTS if name in options}
        of_run = {name: options[name] for name in ("threads", "progress") if name in options}
        X, y = reduce(X, y, **of_data, **of_run), None
    if evidence is None and not linear:
        null = occam_window(X, y, evidence=GPrior("n"), max_size=0)
        evidences = list(_FIXED_G) if _columns_for_each_case(null) > 1 / 2 else evidences

    def fits(prior: ModelPrior) -> list[Posterior]:
        return [fit(X, y, evidence=each, model_prior=prior, **options) for each in evidences]

    posteriors = [posterior for prior in priors for posterior in fits(prior)]
    if model_prior is None:
        priors.append(_fixed_rate_prior(posteriors[0], linear))
        posteriors += fits(priors[-1])
    return Sensitivity(tuple(evidences), tuple(priors), tuple(posteriors))


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity:
    """The result of `sensitivity`. Fits go through the evidences for each model prior in turn."""

    evidences: tuple[Evidence, ...]
    model_priors: tuple[ModelPrior, ...]
    posteriors: tuple[Posterior, ...]

    def __repr__(self) -> str:
        return f"<Sensitivity: {len(self.terms):,} terms, {len(self.posteriors)} fits>"

    @property
    def terms(self) -> tuple[str, ...]:
        return self.posteriors[0].terms

    @property
    def labels(self) -> tuple[tuple[str, str], ...]:
        """The model prior and the evidence of each fit."""
        return tuple((repr(p), repr(e)) for p in self.model_priors for e in self.evidences)

    @property
    def inclusion(self) -> Floats:
        """Fits by terms."""
        return np.array([posterior.inclusion for posterior in self.posteriors])

    @property
    def spread(self) -> Floats:
        """For each term, its largest inclusion less its smallest."""
        return np.asarray(np.ptp(self.inclusion, axis=0))

    @property
    def exact(self) -> bool:
        """Whether every fit is proven."""
        return all(posterior.exact for posterior in self.posteriors)

    def to_frame(self) -> pd.DataFrame:
        """Inclusion, with a row for each term and a column for each fit."""
        columns = pd.MultiIndex.from_tuples(self.labels, names=["model_prior", "evidence"])
        return pd.DataFrame(self.inclusion.T, index=list(self.terms), columns=columns)

    def summary(self, *, rows: int = 30, sort: bool = False) -> Summary:
        """A table of at most `rows` terms: those that some fit makes most probable.

        `sort` orders them by that probability.
        """
        inclusion = self.inclusion
        largest = inclusion.max(axis=0)
        ranked = np.argsort(-largest, kind="stable")
        shown, hidden = np.split(ranked, [_options.count("rows", rows, least=0)])
        if not _options.switch("sort", sort):
            shown.sort()
        keys = [f"({number + 1})" for number in range(len(self.posteriors))]
        figures = np.column_stack([inclusion.T, self.spread])
        sizes = [fit.size_prob @ np.arange(len(fit.size_prob)) for fit in self.posteriors]
        notes = _status_notes(dict(zip(keys, self.posteriors, strict=True)))
        if len(hidden):
            notes.append(
                f"Not shown: {len(hidden):,} more, with inclusion up to "
                f"{largest[hidden].max():.3f}. See to_frame()."
            )
        if dropped := self.posteriors[0]._stored.settings.get("dropped_rows"):
            notes.append(f"Incomplete rows dropped: {dropped:,}.")
        return Summary(
            title="Inclusion probabilities under each prior",
            facts=tuple(zip(keys, map(_priors_of, self.posteriors), strict=True)),
            header=("", *keys, "Spread"),
            body=tuple((self.terms[j], *(f"{p:.2f}" for p in figures[j])) for j in shown),
            footer=(("Mean size", *(f"{size:.1f}" for size in sizes), ""),),
            notes=tuple(notes),
        )


def _priors_of(fit: Posterior) -> str:
    return f"{fit._stored.model_prior}, {fit._stored.settings['evidence']}"


def _status_notes(fits: dict[str, Posterior]) -> list[str]:
    """Averages that ended alike share the headline of the least accurate."""
    alike = defaultdict(list)
    for key, fit in fits.items():
        size = len(fit.models) if fit.search.method == "window" else 0
        alike[fit.search.method, fit.search.stop_reason, size].append(key)
    notes = []
    for keys in alike.values():
        worst = max(keys, key=lambda key: fits[key].inclusion_error.max(initial=0))
        which = f"Fits {', '.join(keys)}" if len(alike) > 1 else "Every fit"
        notes.append(f"{which}: {headline(fits[worst]._stored)}.")
    return notes


def _listed(name: str, given: Any, kind: type) -> list[Any]:
    items = one_or_many(given)
    if not items:
        raise ValueError(f"{name} is empty. List at least one, or leave it out.")
    for item in items:
        if not isinstance(item, kind):
            raise TypeError(f"{name} must hold instances of {kind.__name__}, not {item!r}.")
    return items


def _columns_for_each_case(posterior: Posterior) -> float:
    stored = posterior._stored
    n = stored["basis.rows"]
    if stored.clusters:
        n = stored.clusters
    elif not stored.traits.is_linear:
        n = stored["glm.events" if stored.traits.has_baseline else "glm.cases"]
    return float(stored["basis.optional_columns"] / n)


def _fixed_rate_prior(posterior: Posterior, linear: bool) -> ModelPrior:
    terms = len(posterior.terms) - len(posterior._stored["always"])
    # With fewer terms, the uniform prior already expects no more than the sparse size.
    many_terms = terms / 2 > _SPARSE_SIZE
    share = _columns_for_each_case(posterior)
    if not (many_terms and (share >= 1 if linear else share > 1 / 2)):
        return Uniform()
    return Bernoulli(float(f"{_SPARSE_SIZE / terms:.2g}"))
