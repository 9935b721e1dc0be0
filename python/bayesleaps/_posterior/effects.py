"""The posteriors of coefficients, and of contrasts between rows."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
lazy import pandas as pd

from .. import _core
from .._design.rows import check_indexes
from .._family import traits_named
from .._types import Floats
from .distributions import Distributions, row_labels
from .frozen import read_only
from .stored import Stored


class Effects(Distributions):
    """The posterior of each of some coefficients or contrasts.

    Figures are NaN where no stored model tells.
    """

    inclusion: Floats
    """Of each coefficient's term, or of any term in which a contrast's rows differ."""
    _labels: Any
    _family: str
    _build_given: Callable[[], _core.Distributions] | None
    """None where these are given inclusion already."""

    def __init__(
        self,
        stored: Stored,
        build: Callable[[bool], _core.Distributions],
        given_inclusion: bool,
        labels: Any,
        inclusion: Floats,
        threads: int | None = None,
        built: _core.Distributions | None = None,
    ) -> None:
        super().__init__(partial(build, given_inclusion), threads, built, stored.encoder.columns)
        vars(self).update(
            _labels=list(labels) if isinstance(labels, tuple) else labels,
            inclusion=read_only(inclusion),
            _family=stored.traits.name,
            _build_given=None if given_inclusion else partial(build, True),
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self._labels))

    @cached_property
    def prob_positive(self) -> Floats:
        return read_only(self.sf(0.0))

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Inclusion, mean, SD, a credible interval and the probability of a positive sign."""
        frame = super().to_frame(level).assign(prob_positive=self.prob_positive)
        frame.insert(0, "inclusion", self.inclusion)
        return frame.set_axis(self._labels)

    def ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Odds, rate, mean or hazard ratios: exp of each mean, and of its interval.

        The models that lack an effect count as a ratio of 1, so an improbable one's interval may be
        1 to 1. The `given_` columns leave those models out.
        """
        table = {"inclusion": self.inclusion}
        names = traits_named(self._family).require_ratio(), "lower", "upper"
        table |= zip(names, _exponentiated(self, level), strict=True)
        if self._build_given is not None:
            given = Distributions(self._build_given, self._threads, columns=self._columns)
            names = "given_ratio", "given_lower", "given_upper"
            table |= zip(names, _exponentiated(given, level), strict=True)
        return pd.DataFrame(table, index=self._labels)


def effects_at(stored: Stored, positions: list[int], *, given_inclusion: bool) -> Effects:
    return Effects(
        stored,
        partial(stored.effects, positions),
        given_inclusion,
        stored.column_names(positions),
        stored.by_column("inclusion", positions, stored["basis.has_intercept"]),
    )


def contrast_rows(
    stored: Stored, X: Any, reference: Any, given_inclusion: bool, threads: int | None
) -> Effects:
    rows = [_encoded_pair(part, X, reference) for part in stored.parts]
    found = stored.contrast(rows, given_inclusion, threads)
    index = row_labels(X)
    names: Any = range(rows[0][0].shape[0]) if index is None else index
    if stored.blocks > 1:
        names = [f"{row} ({own})" for row in names for own in stored.classes[1:]]
    build = partial(_contrasts_of, stored, rows, threads)
    return Effects(stored, build, given_inclusion, names, found.inclusion, threads, found.effects)


def _encoded_pair(part: Stored, X: Any, reference: Any) -> tuple[Any, Any, Floats | None]:
    """Copies, since ratios may be asked for after the caller has changed the arrays."""
    encoder = part.encoder
    x = encoder.transform(X)
    try:
        other = encoder.transform(reference)
        other_levels, other_offset = encoder.read_levels(reference), encoder.read_offset(reference)
    except (TypeError, ValueError) as error:
        raise type(error)(f"In reference, which is read as X is: {error}") from error
    if other.shape[0] not in (1, x.shape[0]):
        raise ValueError(
            f"reference has {other.shape[0]:,} rows. Give one, or one for each of the "
            f"{x.shape[0]:,} rows of X."
        )
    if other.shape[0] > 1:
        check_indexes(X=X, reference=reference)
    for name, own, others in zip(
        encoder.absorbed, encoder.read_levels(X), other_levels, strict=True
    ):
        if (own != others).any():
            raise ValueError(
                f"X and reference differ in {name!r}, which is absorbed. Give them the same level, "
                "or put that factor in always."
            )
    offset = encoder.read_offset(X)
    gaps = None if offset is None or other_offset is None else offset - other_offset
    return x.copy(), other.copy(), gaps


def _contrasts_of(
    stored: Stored, rows: list[Any], threads: int | None, given_inclusion: bool
) -> _core.Distributions:
    return stored.contrast(rows, given_inclusion, threads).effects


def _exponentiated(distributions: Distributions, level: float) -> Floats:
    with np.errstate(over="ignore", under="ignore"):
        return np.exp(np.vstack([distributions.mean, distributions.interval(level).T]))
