"""The listed models of a posterior."""

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from .. import _options
from .._messages import quoted
from .._positions import checked_index
from .._types import Floats, Indices, Mask
from .calls import require_memory
from .frozen import Frozen, read_only
from .stored import Stored


class Estimates(NamedTuple):
    """Models by columns, with 0 where a model lacks a column."""

    coef: Floats
    se: Floats


class Models(Frozen):
    """The models, best first. Dense tables are built on first use."""

    _stored: Stored
    _count: int

    def __init__(self, stored: Stored, count: int) -> None:
        vars(self).update(_stored=stored, _count=count)

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<Models: {len(self):,}, with probability {self.prob.sum():.4g} in all>"

    def head(self, count: int = 5) -> Models:
        """The best so many, with their probabilities unchanged."""
        return Models(self._stored, min(len(self), _options.count("count", count, least=0)))

    @cached_property
    def which(self) -> Mask:
        """Models by terms: whether each holds each."""
        shape = (len(self), len(self._stored.encoder.terms))
        require_memory(
            "models.which", shape, "Use models.head(count) or models.terms.", bytes_each=1
        )
        which = np.zeros(shape, dtype=bool)
        rows = np.repeat(np.arange(len(self)), self.size)
        which[rows, self._stored["models.terms"][: len(rows)]] = True
        which[:, self._stored["always"]] = True
        return read_only(which)

    @cached_property
    def terms(self) -> tuple[tuple[str, ...], ...]:
        """The names of each model's optional terms."""
        start = self._stored["models.start"][: len(self) + 1].tolist()
        names = np.array(self._stored.encoder.terms, dtype=object)
        flat = tuple(names[self._stored["models.terms"][: start[-1]]])
        return tuple(flat[first:end] for first, end in pairwise(start))

    @cached_property
    def size(self) -> Indices:
        """The number of optional terms."""
        start: Indices = self._stored["models.start"]
        return read_only(np.diff(start[: len(self) + 1]))

    @property
    def prob(self) -> Floats:
        """The share of all that is averaged: the window, or the whole posterior."""
        return np.asarray(self._stored["models.weight"][: len(self)])

    @property
    def log_evidence(self) -> Floats:
        """The log Bayes factor against the model with no optional term."""
        return np.asarray(self._stored["models.log_evidence"][: len(self)])

    @property
    def r2(self) -> Floats:
        """Of least squares. About the mean, or about 0 with no intercept.

        Outside "gaussian", the share of the deviance that is explained.
        """
        return self._criteria[0]

    @property
    def bic(self) -> Floats:
        """Of maximum likelihood, less that of the model with no optional term."""
        return self._criteria[1]

    @property
    def shape(self) -> Floats | None:
        """Each negative binomial or gamma model's own."""
        return self._criteria[2] if self._stored.traits.has_shape else None

    @property
    def coef(self) -> Floats:
        """Models by columns: the posterior mean within each model."""
        return self._all_estimates.coef

    @property
    def se(self) -> Floats:
        """Models by columns: the standard error under a criterion, or else the posterior SD."""
        return self._all_estimates.se

    @property
    def intercept(self) -> Floats:
        return self._stored.split_intercepts(self._intercepts.coef)[0]

    @property
    def intercept_se(self) -> Floats:
        return self._stored.split_intercepts(self._intercepts.se)[0]

    def estimates(self, columns: Any = None, *, intercept: bool = False) -> Estimates:
        """`coef` and `se` of some columns, by name or position, after the intercept if asked."""
        return self._estimates(self._stored.column_positions(columns, intercept=intercept))

    def index(self, model: Any) -> int:
        """The place of a model, given as its place or as a list of its terms."""
        if not (isinstance(model, str) or np.iterable(model)):
            return checked_index("model", model, len(self), "listed models")
        stored = self._stored
        terms = np.setdiff1d(stored.term_positions(model, "model"), stored["always"])
        found = np.flatnonzero(self.size == len(terms))
        for place, term in enumerate(terms):
            found = found[stored["models.terms"][stored["models.start"][found] + place] == term]
        if not len(found):
            names = quoted(stored.encoder.terms[term] for term in terms) or "no optional term"
            raise ValueError(
                f"The model with {names} is not among the {len(self):,} listed. Choose from "
                "models.terms, or widen the window."
            )
        return int(found[0])

    def to_frame(self) -> pd.DataFrame:
        """One row for each model."""
        names = ("prob", "log_evidence", "bic", "r2", "size", "terms")
        return pd.DataFrame({name: pd.Series(getattr(self, name)) for name in names})

    @cached_property
    def _criteria(self) -> list[Floats]:
        return list(map(read_only, self._stored.call(self._stored.results.criteria, len(self))))

    @cached_property
    def _all_estimates(self) -> Estimates:
        return self.estimates()

    @cached_property
    def _intercepts(self) -> Estimates:
        return self._estimates(self._stored.intercepts)

    def _estimates(self, positions: list[int]) -> Estimates:
        self._stored.require_alike(positions)
        return self._tabulate(positions)

    def _tabulate(self, positions: list[int]) -> Estimates:
        shape = (len(self), len(positions))
        advice = "Use models.head(count) or models.estimates(columns)."
        require_memory("The models' coef and se", shape, advice, bytes_each=16)
        tables = self._stored.call(self._stored.results.estimates, positions, len(self))
        return Estimates(*(read_only(table).reshape(shape) for table in tables))
