"""What a posterior holds when it is the mixture of those of several imputed tables."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from .. import _core
from .._messages import quoted
from .._types import Floats
from .calls import call
from .stored import FORMAT, Builder, Stored
lazy from .._design.recipe import unlike_columns


class Pooled(Stored):
    """Its fields are the mixture's. It has no basis of its own, so its parts encode new rows."""

    def __init__(
        self,
        parts: Sequence[Stored],
        weights: Sequence[float],
        settings: dict[str, Any],
        median: Stored | None = None,
    ) -> None:
        self._parts = list(parts)
        self._weights = list(weights)
        self._median = median
        self._pool = call(_core.Pool, [part.own_results for part in parts], self._weights)
        super().__init__(self._pool.posterior(), parts[0].encoder, settings)

    @property
    def parts(self) -> list[Stored]:
        return self._parts

    @property
    def results(self) -> _core.Pool:
        return self._pool

    def mixed(self, builders: list[Builder]) -> Builder:
        return partial(_mixed, builders, self._weights)

    def contrast(
        self, rows: list[Any], given_inclusion: bool, threads: int | None
    ) -> _core.Contrasts:
        pairs = zip(self._parts, rows, strict=True)
        each = [part.contrast([own], given_inclusion, threads) for part, own in pairs]
        return _core.mixed_contrasts(each, self._weights, given_inclusion)

    def survival(
        self, rows: list[Any], times: Floats, q: list[float] | None, *, threads: int | None
    ) -> Floats:
        return self.call(self._pool.survival, rows, times, q, threads=threads)

    @cached_property
    def unlike(self) -> frozenset[int]:
        recipes = [part.encoder.recipe for part in self._parts if part.encoder.recipe]
        if not (columns := unlike_columns(recipes) if recipes else []):
            return frozenset()
        own = [j * self.blocks + block for j in columns for block in range(self.blocks)]
        return frozenset(own + self.intercepts)

    @cached_property
    def column_sds(self) -> Floats:
        each = np.ma.masked_invalid([part.column_sds for part in self._parts])
        return np.asarray(each.mean(axis=0).filled(np.nan))

    def require_alike(self, positions: Iterable[int]) -> None:
        if unlike := [j for j in positions if j in self.unlike]:
            raise ValueError(
                f"The coefficients of {quoted(self.column_names(unlike))} cannot be pooled, since "
                "their knots, centres or scales differ between the tables. Fix those in the "
                "formula, choose other columns, or compare predictions."
            )

    def given_model(self, index: int, settings: dict[str, Any]) -> Stored:
        return self._given(self.call(self._pool.single_model, index), settings)

    def given_median(self, settings: dict[str, Any]) -> Stored:
        if self._median is not None:
            return self._median
        return self._given(self.call(self._pool.median_model, settings.get("max_size")), settings)

    def _given(self, given: _core.GivenModel, settings: dict[str, Any]) -> Stored:
        parts = [
            Stored(core, self._parts[j].encoder, self._parts[j].settings)
            for j, core in zip(given.parts, given.posteriors, strict=True)
        ]
        return Pooled(parts, given.weights, self.with_left_out(settings, given.left_out))

    def to_state(self) -> dict[str, Any]:
        median = self._median
        # It need be no part's own median model, and fitting it takes the rows that stay behind.
        if median is None and self._parts[0].has_rows and "single_model" not in self.settings:
            median = self.median_model()
        return {
            "format": FORMAT,
            "parts": [part.to_state() for part in self._parts],
            "weights": list(self._weights),
            "median": median and median.to_state(),
            "settings": dict(self.settings),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        parts = [Stored.from_state(part) for part in state["parts"]]
        median = state["median"] and cls.from_state(state["median"])
        return cls(parts, state["weights"], dict(state["settings"]), median)


def _mixed(builders: list[Builder], weights: list[float]) -> _core.Distributions:
    return _core.mixed([build() for build in builders], weights)
