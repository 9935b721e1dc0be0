"""What a posterior holds, and its stored format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import _core
from .._design import Encoder
from .._family import LINEAR, FamilyTraits, traits_of
from .._positions import by_name, one_or_many, position_of
from .calls import call
from .migrate import migrated

FORMAT = 2
INTERCEPT = -1
"""Stands for the intercept among the positions of columns."""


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
        return traits_of(self._fields.get("glm.family", LINEAR.name))

    @cached_property
    def results(self) -> _core.Results:
        return _core.Results(self.core)

    def call[Result](
        self, function: Callable[..., Result], *arguments: Any, threads: int | None = None
    ) -> Result:
        return call(function, *arguments, threads=threads, columns=self.encoder.columns)

    def effects(self, positions: list[int], given_inclusion: bool) -> _core.Distributions:
        return self.results.effects(positions, given_inclusion)

    def predict(self, *arguments: Any, threads: int | None) -> _core.Distributions:
        """Unlike the core's own methods, this and `effects` can be pickled."""
        return self.call(self.results.predict, *arguments, threads=threads)

    def column_positions(self, columns: Any, *, intercept: bool = False) -> list[int]:
        chosen = _positions("columns", columns, self.encoder.columns, "columns in the fit")
        return [INTERCEPT, *chosen] if intercept else chosen

    def term_positions(self, terms: Any, argument: str = "terms") -> list[int]:
        return _positions(argument, terms, self.encoder.terms, "terms in the fit")

    def column_names(self, positions: Iterable[int]) -> tuple[str, ...]:
        columns = self.encoder.columns
        intercept = "Intercept"
        while intercept in columns:
            intercept = f"({intercept})"
        return tuple(intercept if j == INTERCEPT else columns[j] for j in positions)

    def by_column(self, field: str, positions: Sequence[int], intercept: float) -> Any:
        """A figure of the terms, for each of some columns."""
        values = self[field][self["basis.term_of_column"]]
        return np.concatenate([values, [intercept]])[list(positions)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored.from_state, (self.to_state(),)

    def to_state(self) -> dict[str, Any]:
        """Dicts, lists, tuples, text, numbers, None and numpy arrays only. No training row."""
        fields = self._fields
        if len(fields.get("glm.y", ())):
            fields = self.call(self.results.without_rows, self.settings.get("max_size")).fields()
        return {
            "format": FORMAT,
            "core": dict(fields),
            "encoder": self.encoder.to_state(),
            "settings": dict(self.settings),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        if state["format"] > FORMAT:
            raise ValueError(
                f"This posterior is stored in format {state['format']}, and this release reads "
                f"up to format {FORMAT}. Upgrade bayesleaps."
            )
        try:
            state = migrated(state)
            core = _core.Posterior(state["core"])
        except (KeyError, _core.InputError) as error:
            raise ValueError("This stored posterior is damaged. Fit it again.") from error
        return cls(core, Encoder.from_state(state["encoder"]), dict(state["settings"]))


def _positions(argument: str, chosen: Any, names: Sequence[str], things: str) -> list[int]:
    """Names or positions, one or many. None is all."""
    if chosen is None:
        return list(range(len(names)))
    known = by_name(names)
    return [position_of(argument, item, known, things) for item in one_or_many(chosen)]
