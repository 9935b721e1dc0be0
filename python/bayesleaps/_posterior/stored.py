"""What a posterior holds, and its stored format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._design import Encoder
from .._family import LINEAR, FamilyTraits, traits_named
from .._positions import by_name, one_or_many, position_of
from .._types import Floats, Indices
from .calls import call
from .frozen import read_only
from .migrate import migrated

FORMAT = 2
SET_LEVEL, SET_CORRELATION = 0.95, 0.5
INTERCEPT = -1
"""Stands for the intercept among the positions of coefficients. Further ones count down from it."""

type Builder = Callable[[], _core.Distributions]
"""A picklable call that makes the core's mixtures, which do not pickle themselves."""


@dataclass(frozen=True)
class Search:
    """How the posterior was found."""

    method: str
    """"window", "enumerate" or "sample"."""
    stop_reason: str
    """"complete", "converged", "time_limit", "cancelled" or "out_of_reach"."""
    nodes: int
    """Tree nodes, or sampler steps."""
    models_scored: int
    seconds: float
    log_total: float
    """The log sum of prior times evidence, over all that is averaged."""


class CredibleSet(NamedTuple):
    """Correlated terms, the most probable first, and the probability that at least one is in."""

    terms: tuple[str, ...]
    prob: float


class Stored:
    """Shared by a posterior and its views. Indexing gives the core's fields, read-only."""

    def __init__(self, core: _core.Posterior, encoder: Encoder, settings: dict[str, Any]) -> None:
        self.core = core
        self.encoder = encoder
        self.settings = settings

    def __getitem__(self, field: str) -> Any:
        return self._fields[field]

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self.core.fields()

    @cached_property
    def traits(self) -> FamilyTraits:
        """A linear posterior has no "glm." fields."""
        return traits_named(self._fields.get("glm.family", LINEAR.name))

    @property
    def parts(self) -> list[Stored]:
        """The posteriors that it is a mixture of. Each encodes new rows in its own way."""
        return [self]

    @property
    def clusters(self) -> int:
        """How many count, or 0 if the rows are independent."""
        return int(self._fields.get("clusters.basis.rows", 0))

    @property
    def model_prior(self) -> str:
        """In words, with any b that came of the data. Format 1 did not record that."""
        return str(self.settings.get("model_prior_used", self.settings["model_prior"]))

    @property
    def has_rows(self) -> bool:
        return len(self._fields.get("glm.y", ())) > 0

    @cached_property
    def unlike(self) -> frozenset[int]:
        """The positions of the coefficients that mean different things in its parts."""
        return frozenset()

    def require_alike(self, positions: Iterable[int]) -> None:
        """Refuse those."""

    @property
    def classes(self) -> tuple[Any, ...]:
        return tuple(self.settings.get("classes", ()))

    @property
    def intercepts(self) -> list[int]:
        """Their positions. A fit with none has one of 0."""
        return [INTERCEPT - j for j in range(max(1, len(self.classes) - 1))]

    @property
    def blocks(self) -> int:
        """How many coefficients each column of the data has."""
        return 1 if self.traits.is_ordered else len(self.intercepts)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the coefficients."""
        if self.traits.is_ordered or not self.classes:
            return self.encoder.columns
        return tuple(f"{name} ({own})" for name in self.encoder.columns for own in self.classes[1:])

    @cached_property
    def term_of_column(self) -> Indices:
        """For each coefficient."""
        return read_only(np.repeat(self["basis.term_of_column"], self.blocks))

    @cached_property
    def term_of_predictor(self) -> Indices:
        firsts = [columns.start for columns in self.encoder.predictor_columns()]
        terms: Indices = self["basis.term_of_column"][firsts]
        return read_only(terms)

    @cached_property
    def forced_factors(self) -> dict[str, range]:
        """The coefficients of each factor that is always in, and has several columns."""
        always, terms = set(self["always"].tolist()), self["basis.term_of_column"]
        return {
            name: range(own.start * self.blocks, own.stop * self.blocks)
            for name, own in self.encoder.factor_columns().items()
            if len(own) > 1 and terms[own.start] in always
        }

    @cached_property
    def column_sds(self) -> Floats:
        """Of the data's columns, NaN where no model holds one, and last of the response."""
        kept: Floats | None = self.settings.get("column_sds")
        return self.core.column_sds() if kept is None else kept

    @cached_property
    def own_results(self) -> _core.Results:
        return _core.Results(self.core)

    @property
    def results(self) -> _core.Results | _core.Pool:
        return self.own_results

    def call[Result](
        self, function: Callable[..., Result], *arguments: Any, threads: int | None = None
    ) -> Result:
        return call(function, *arguments, threads=threads, columns=self.encoder.columns)

    def effects(self, positions: list[int], given_inclusion: bool) -> _core.Distributions:
        return self.results.effects(positions, given_inclusion)

    def predict(
        self, *arguments: Any, levels: Sequence[Any] = (), threads: int | None
    ) -> _core.Distributions:
        """Of one part. Unlike the core's methods, this and those around it can be pickled."""
        predict = self.own_results.predict
        return self.call(predict, *arguments, levels, bool(self.classes), threads=threads)

    def mixed(self, builders: list[Builder]) -> Builder:
        """From a prediction of each part."""
        return builders[0]

    def contrast(
        self, rows: list[Any], given_inclusion: bool, threads: int | None
    ) -> _core.Contrasts:
        """`rows` has each part's columns, those of the reference, and the offsets' differences."""
        return self.call(self.own_results.contrast, *rows[0], given_inclusion, threads=threads)

    def survival(
        self, rows: list[Any], times: Floats, q: list[float] | None, *, threads: int | None
    ) -> Floats:
        """`rows` has each part's columns, offsets and strata."""
        return self.call(self.own_results.survival, rows[0], times, q, threads=threads)

    def credible_sets(self, level: float, min_correlation: float) -> list[CredibleSet]:
        found = self.call(self.results.credible_sets, level, min_correlation)
        names = self.encoder.terms
        return [CredibleSet(tuple([names[j] for j in terms]), prob) for terms, prob in found]

    @cached_property
    def shared_sets(self) -> list[CredibleSet]:
        """The default credible sets that have several terms."""
        found = self.credible_sets(SET_LEVEL, SET_CORRELATION)
        return [each for each in found if len(each.terms) > 1]

    def model(self, index: int) -> Stored:
        label = "The best model" if index == 0 else f"The model ranked {index + 1:,}"
        return self.given_model(index, self._settings_of_single(label))

    def median_model(self) -> Stored:
        return self.given_median(self._settings_of_single("The median-probability model"))

    def given_model(self, index: int, settings: dict[str, Any]) -> Stored:
        return Stored(self.call(_core.single_model, self.core, index), self.encoder, settings)

    def given_median(self, settings: dict[str, Any]) -> Stored:
        core, left_out = self.call(_core.median_model, self.core, settings.get("max_size"))
        return Stored(core, self.encoder, self.with_left_out(settings, left_out))

    def with_left_out(self, settings: dict[str, Any], terms: list[int]) -> dict[str, Any]:
        return settings | {"left_out": [self.encoder.terms[term] for term in terms]}

    def _settings_of_single(self, label: str) -> dict[str, Any]:
        settings = self.settings | {"single_model": label, "left_out": []}
        return settings | {"window_share": None, "window_share_is_bound": None}

    def column_positions(self, columns: Any, *, intercept: bool = False) -> list[int]:
        """The name of a column of the data stands for all its coefficients."""
        if columns is not None and self.columns is not self.encoder.columns:
            first = {name: j * self.blocks for j, name in enumerate(self.encoder.columns)}
            columns = [
                each
                for item in one_or_many(columns)
                for each in (
                    range(first[item], first[item] + self.blocks)
                    if isinstance(item, str) and item in first
                    else [item]
                )
            ]
        chosen = _positions("columns", columns, self.columns, "columns in the fit")
        return self.intercepts + chosen if intercept else chosen

    def term_positions(self, terms: Any, argument: str = "terms") -> list[int]:
        return _positions(argument, terms, self.encoder.terms, "terms in the fit")

    def column_names(self, positions: Iterable[int]) -> tuple[str, ...]:
        intercept = "Intercept"
        while intercept in self.encoder.columns:
            intercept = f"({intercept})"
        if self.traits.is_ordered:
            intercepts = [f"{intercept} (> {own})" for own in self.classes[:-1]]
        else:
            intercepts = [f"{intercept} ({own})" for own in self.classes[1:]] or [intercept]
        return tuple(intercepts[INTERCEPT - j] if j < 0 else self.columns[j] for j in positions)

    def split_intercepts(self, values: Floats) -> tuple[Floats, Floats]:
        """The intercepts and the rest of the last axis. Only those of classes keep that axis."""
        count = len(self.intercepts)
        return values[..., :count] if self.classes else values[..., 0], values[..., count:]

    def by_column(self, field: str, positions: Sequence[int], intercept: float) -> Any:
        """A figure of the terms, for each of some columns."""
        values = self[field][self.term_of_column]
        return np.append(values, [intercept] * len(self.intercepts))[list(positions)]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.to_state(),)

    def to_state(self) -> dict[str, Any]:
        """Dicts, lists, tuples, text, numbers, None and numpy arrays only. No training row."""
        fields, settings = self._fields, dict(self.settings)
        if self.has_rows:
            settings["column_sds"] = self.column_sds
            max_size = self.settings.get("max_size")
            fields = self.call(self.own_results.without_rows, max_size).fields()
        return {
            "format": FORMAT,
            "core": dict(fields),
            "encoder": self.encoder.to_state(),
            "settings": settings,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        require_readable(state, "posterior")
        try:
            state = migrated(state)
            core = _core.Posterior(state["core"])
        except (KeyError, _core.InputError) as error:
            raise ValueError("This stored posterior is damaged. Fit it again.") from error
        return cls(core, Encoder.from_state(state["encoder"]), dict(state["settings"]))


def require_readable(state: Mapping[str, Any], what: str) -> None:
    if state["format"] > FORMAT:
        raise ValueError(
            f"This {what} is stored in format {state['format']}, and this release reads "
            f"up to format {FORMAT}. Upgrade bayesleaps."
        )


def _positions(argument: str, chosen: Any, names: Sequence[str], things: str) -> list[int]:
    """Names or positions, one or many. None is all."""
    if chosen is None:
        return list(range(len(names)))
    known = by_name(names)
    return [position_of(argument, item, known, things) for item in one_or_many(chosen)]
