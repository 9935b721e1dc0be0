"""The posterior over models."""

import warnings
from dataclasses import fields
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from .. import _options
from .._design import new_row_weights
from .._strength import ratio_from_log, strength
from .._types import Floats, Indices
from .calls import require_memory
from .distributions import Effects, Predictive, row_labels
from .effects import contrast_rows, effects_at
from .frozen import Frozen, read_only
from .glm import ClassPredictive, ResponsePredictive, Survival, new_row_offset
from .inclusion import inclusion_bayes_factor, jointness, pair_cells
from .models import Models
from .notes import left_out_note, missed_sets_note
from .pooled import Pooled
from .status import headline
from .stored import SET_CORRELATION, SET_LEVEL, Builder, CredibleSet, Search, Stored
from .summary import summarise
from .survival import log_partial_likelihood, survival_curves
from .tables import Summary


class Draws(NamedTuple):
    """Joint draws from the posterior. `coef` is draws by columns."""

    coef: Floats
    intercept: Floats
    noise_sd: Floats
    model: Indices
    """A place among the listed models, or past them for one of the sample of the rest."""


class Posterior(Frozen):
    """The result of `occam_window`, `average` or `pool`: immutable, self-contained and picklable.

    Numbers are in the order and units of the data. Details are worked out on first use.
    """

    # Pickles name the class, so they must not depend on where its source is.
    __module__ = "bayesleaps"

    _stored: Stored

    def __init__(self, stored: Stored) -> None:
        vars(self)["_stored"] = stored

    def __getstate__(self) -> dict[str, Any]:
        return self._stored.to_state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self)["_stored"] = (Pooled if "parts" in state else Stored).from_state(state)

    def __repr__(self) -> str:
        return f"<Posterior: {headline(self._stored)}>"

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of what is selected, and of the terms that are always in."""
        return self._stored.encoder.terms

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the coefficients."""
        return self._stored.columns

    @property
    def family(self) -> str:
        return self._stored.traits.kind

    @property
    def link(self) -> str:
        return self._stored.traits.link

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """Those of an ordinal or multinomial response, in order."""
        return self._stored.classes or None

    @property
    def dispersion(self) -> float | None:
        """The value used for a Poisson or binomial response, or None for any other."""
        stored = self._stored
        return float(stored["glm.dispersion"]) if stored.traits.has_dispersion else None

    @property
    def term_of_column(self) -> Indices:
        return self._stored.term_of_column

    @property
    def inclusion(self) -> Floats:
        return np.asarray(self._stored["inclusion"])

    @property
    def prior_inclusion(self) -> Floats:
        return np.asarray(self._stored["prior_inclusion"])

    @property
    def inclusion_error(self) -> Floats:
        """A bound, a standard error, or zero. NaN where a stopped search cannot tell."""
        return np.asarray(self._stored["inclusion_error"])

    @cached_property
    def inclusion_bayes_factor(self) -> Floats:
        """Each term's posterior odds over its prior odds. NaN where the prior is certain."""
        return read_only(inclusion_bayes_factor(self._stored))

    @property
    def chain_inclusion(self) -> Floats | None:
        """After sampling, each chain's own estimate: chains by terms."""
        values: Floats = self._stored["chain_inclusion"]
        return values.reshape(-1, len(self.terms)) if len(values) else None

    @property
    def size_prob(self) -> Floats:
        """The probability of each number of optional terms, from 0."""
        return self._sizes[0]

    @property
    def prior_size_prob(self) -> Floats:
        """The same under the prior, and of the same length."""
        return self._sizes[1]

    @property
    def exact(self) -> bool:
        """Whether the search proved the window complete, or the error at most `tol`."""
        return bool(self._stored["exact"])

    @property
    def window_share(self) -> float | None:
        """The share of the whole posterior that a window holds, if that was asked for."""
        return self._stored.settings.get("window_share")

    @property
    def window_share_is_bound(self) -> bool | None:
        """Whether `window_share` is only an upper bound."""
        return self._stored.settings.get("window_share_is_bound")

    @property
    def mean_weight(self) -> float:
        """Of the training rows. Divide by it to bring a new row's weight to their scale."""
        return float(self._stored["basis.mean_weight"])

    @cached_property
    def search(self) -> Search:
        return Search(*(self._stored[f"search.{field.name}"] for field in fields(Search)))

    @cached_property
    def models(self) -> Models:
        return Models(self._stored, self._stored["models.listed"])

    @property
    def coef(self) -> Floats:
        """Averaged over models, an absent column counting as 0."""
        return self._stored.split_intercepts(self._effects.mean)[1]

    @property
    def coef_sd(self) -> Floats:
        return self._stored.split_intercepts(self._effects.sd)[1]

    @property
    def intercept(self) -> Any:
        """A number, or for classes an array with one for each but the first."""
        return self._intercepts(self._effects.mean)

    @property
    def intercept_sd(self) -> Any:
        return self._intercepts(self._effects.sd)

    def effects(
        self, columns: Any = None, *, given_inclusion: bool = False, intercept: bool = False
    ) -> Effects:
        """The posterior of each coefficient, with its spike at 0 unless `given_inclusion` is set.

        `columns` takes names or positions. `intercept` puts the intercept before them.
        """
        stored = self._stored
        positions = stored.column_positions(
            columns, intercept=_options.switch("intercept", intercept)
        )
        given = _options.switch("given_inclusion", given_inclusion)
        stored.require_alike(positions)
        return effects_at(stored, positions, given_inclusion=given)

    def ratios(
        self, columns: Any = None, *, given_inclusion: bool = False, level: float = 0.95
    ) -> pd.DataFrame:
        """Odds, rate, mean or hazard ratios for one unit of each column, with mixture intervals.

        A ratio is exp of the averaged coefficient, and is 1 in the models that lack the column. The
        `given_` columns leave those out. With `given_inclusion` only those figures are there.
        """
        return self.effects(columns, given_inclusion=given_inclusion).ratios(level)

    def contrast(
        self, X: Any, reference: Any, *, given_inclusion: bool = False, threads: int | None = None
    ) -> Effects:
        """The posterior of each row's linear predictor less that of `reference`.

        That is one row, or one for each row of X. A contrast has a spike for the models that hold
        no term in which its rows differ, unless `given_inclusion` is set.
        """
        given = _options.switch("given_inclusion", given_inclusion)
        return contrast_rows(self._stored, X, reference, given, threads)

    def covariance(self, columns: Any = None, *, intercept: bool = False) -> Floats:
        """Of the averaged coefficients. The arguments are those of `effects`."""
        positions = self._stored.column_positions(
            columns, intercept=_options.switch("intercept", intercept)
        )
        self._stored.require_alike(positions)
        shape = (len(positions), len(positions))
        require_memory("The covariance", shape, "Choose fewer with columns=.", bytes_each=16)
        return self._stored.call(self._stored.results.covariance, positions).reshape(shape)

    def sample(self, size: int = 1, seed: int = 0, *, columns: Any = None) -> Draws:
        """Draws of a model, and then of its coefficients and its noise."""
        size = _options.count("size", size, least=0)
        positions = self._stored.column_positions(columns, intercept=True)
        self._stored.require_alike(positions)
        require_memory("The sample", (size, len(positions)), "Lower size, or pass columns=.")
        seed = _options.seed(seed)
        model, values, noise = self._stored.call(self._stored.results.draw, positions, size, seed)
        intercept, coef = self._stored.split_intercepts(values.reshape(size, len(positions)))
        return Draws(coef, intercept, noise, model)

    def any_inclusion(self, terms: Any) -> float:
        """The probability that a model holds at least one of these terms."""
        return self._stored.core.any_inclusion(self._stored.term_positions(terms))

    def credible_sets(
        self, level: float = SET_LEVEL, min_correlation: float = SET_CORRELATION
    ) -> list[CredibleSet]:
        """Small, disjoint sets of terms, each holding a term that is in with probability `level`.

        Any two terms of a set are correlated by at least `min_correlation` in size.
        """
        least = _options.number("min_correlation", min_correlation, or_equal=True)
        return self._stored.credible_sets(_options.number("level", level), least)

    def pairwise_inclusion(self, terms: Any = None) -> Floats:
        """Terms by terms: the probability that a model holds both."""
        return pair_cells(self._stored, self._stored.term_positions(terms)).both

    def jointness(self, terms: Any = None, *, measure: str = "ley_steel") -> Floats:
        """Terms by terms: how much two go together. The diagonal is NaN.

        "ley_steel" is the odds of both against exactly one. "doppelhofer_weeks" is the log odds
        ratio, which is 0 for independent terms.
        """
        _options.choice("measure", measure, ("ley_steel", "doppelhofer_weeks"))
        return jointness(pair_cells(self._stored, self._stored.term_positions(terms)), measure)

    def bayes_factor(self, model: Any, other: Any, *, log: bool = False) -> float:
        """Of one listed model against another, each given as a place or a list of terms."""
        return self._ratio(["models.log_evidence"], model, other, log)

    def posterior_odds(self, model: Any, other: Any, *, log: bool = False) -> float:
        """The Bayes factor times the prior odds."""
        return self._ratio(["models.log_evidence", "models.log_prior"], model, other, log)

    def strength(self, model: Any, other: Any, *, scale: str = "bayes_factor") -> str:
        """A word for the Bayes factor between two listed models, as in `Comparison.strength`."""
        return strength(self.bayes_factor(model, other, log=True), scale)

    def model(self, model: Any) -> Posterior:
        """The posterior given one listed model: a place in `models`, or a list of terms."""
        return Posterior(self._stored.model(self.models.index(model)))

    def best_model(self) -> Posterior:
        """The posterior given the most probable model."""
        return self.model(0)

    def median_model(self) -> Posterior:
        """The posterior given the terms of inclusion 1/2 or more, be that a listed model or not.

        Where those terms make no model, the less probable are left out, with a warning. It
        warns too when it holds no term of some credible set.
        """
        median = self._stored.median_model()
        if median.settings["left_out"]:
            warnings.warn(left_out_note(median), stacklevel=2)
        held = {self.terms[term] for term in np.flatnonzero(median["inclusion"])}
        if missed := [each for each in self._stored.shared_sets if held.isdisjoint(each.terms)]:
            warnings.warn(missed_sets_note(missed), stacklevel=2)
        return Posterior(median)

    def predict(
        self,
        X: Any,
        *,
        weights: Any = None,
        offset: Any = None,
        mean_response: bool = False,
        method: str = "mixture",
        threads: int | None = None,
    ) -> Predictive:
        """The distribution of the response at each row of X.

        Outside "gaussian" it is that of the mean: a probability, each class's, an expected count or
        amount, or a relative hazard. For counts and amounts, its `outcome` is that of a new one.

        Args:
            X: New rows. A table's columns are matched by name.
            weights: Their precisions, on the scale where the training weights have mean 1.
            offset: Theirs, if the fit has one. By default it is found as the formula found it.
            mean_response: Leave out the noise, for the distribution of the mean.
            method: "mixture", of each model's Student t; or "bicreg", the normal approximation
                of R's `predict.bicreg`, whose intervals are too narrow away from the data.
            threads: By default, all the cores that this process may use.
        """
        bicreg = _options.choice("method", method, ("mixture", "bicreg")) == "bicreg"
        mean_response = _options.switch("mean_response", mean_response)

        def builder(part: Stored) -> Builder:
            x = part.encoder.transform(X)
            precisions = None if weights is None else new_row_weights(weights, x.shape[0])
            arguments = (
                x,
                precisions,
                new_row_offset(part, X, offset, x.shape[0]),
                mean_response,
                bicreg,
            )
            levels = part.encoder.read_levels(X)
            return partial(part.predict, *arguments, levels=levels, threads=threads)

        build = self._stored.mixed([builder(part) for part in self._stored.parts])
        columns = self._stored.encoder.columns
        if self._stored.traits.is_linear:
            predictive = Predictive(build, threads, columns=columns)
        elif self.classes:
            predictive = ClassPredictive(build, self.classes, threads, columns)
        else:
            predictive = ResponsePredictive(build, self._stored.traits.name, threads, columns)
        vars(predictive)["_index"] = row_labels(X)
        return predictive

    def survival(
        self,
        X: Any,
        times: Any = None,
        *,
        offset: Any = None,
        strata: Any = None,
        threads: int | None = None,
    ) -> Survival:
        """Each row's chance of outliving `times`, averaged over Cox models.

        By default they are the times of the training events. `strata` are the rows' own, or
        one for all: by default they are found as the formula found them. The rest is as in
        `predict`.
        """
        return survival_curves(self._stored, X, times, offset, strata, threads)

    def log_partial_likelihood(
        self, X: Any, y: Any = None, *, offset: Any = None, strata: Any = None, weights: Any = None
    ) -> float:
        """Of new rows among themselves, at a Cox fit's averaged coefficients. Larger is better.

        After a formula, y is by default found in X. `weights` are frequencies.
        """
        return log_partial_likelihood(self._stored, X, y, offset, strata, weights)

    def summary(self, *, rows: int = 30, models: int | None = None, sort: bool = False) -> Summary:
        """A table of at most `rows` columns of the data, beside the best `models`.

        By default those are as many as fit in 80 columns, up to five. `sort` orders the rows by
        inclusion. The result has `to_latex()` and `to_markdown()`.
        """
        rows = _options.count("rows", rows, least=0)
        models = _options.optional_count("models", models, least=0)
        return summarise(self._stored, rows, models, _options.switch("sort", sort))

    def to_frame(self) -> pd.DataFrame:
        """The coefficient table. `effects().to_frame()` has intervals too."""
        stored = self._stored
        positions = stored.column_positions(None, intercept=True)
        names = stored.column_names(positions)
        count = len(stored.intercepts)
        effects = effects_at(stored, positions, given_inclusion=False)
        is_unlike = np.isin(positions, list(stored.unlike))
        table = {
            "term": [*names[:count], *(self.terms[term] for term in self.term_of_column)],
            "inclusion": effects.inclusion,
            "inclusion_error": stored.by_column("inclusion_error", positions, 0),
            "mean": np.where(is_unlike, np.nan, effects.mean),
            "sd": np.where(is_unlike, np.nan, effects.sd),
        }
        frame = pd.DataFrame(table, index=list(names))
        return frame if stored["basis.has_intercept"] else frame.iloc[count:]

    @cached_property
    def _effects(self) -> Effects:
        return self.effects(intercept=True)

    @cached_property
    def _sizes(self) -> list[Floats]:
        both = [self._stored["size_probability"], self._stored["prior_size_probability"]]
        longest = max(map(len, both))
        return [read_only(np.pad(sizes, (0, longest - len(sizes)))) for sizes in both]

    def _intercepts(self, values: Floats) -> Any:
        own, _ = self._stored.split_intercepts(values)
        return own if own.ndim else float(own)

    def _ratio(self, parts: list[str], model: Any, other: Any, log: bool) -> float:
        first, second = self.models.index(model), self.models.index(other)
        difference = sum(self._stored[part][first] - self._stored[part][second] for part in parts)
        return ratio_from_log(difference, log)
