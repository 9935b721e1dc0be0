"""What only the posteriors of generalised linear and survival models have."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np
lazy import pandas as pd

from .. import _core
from .._design import new_row_values
from .._design.arrays import as_floats
from .._family import OF_LOG_ODDS, inverse_link, link, slope, traits_named
from .._messages import quoted
from .._positions import checked_index
from .._types import Floats, Indices
from .calls import require_memory
from .distributions import Components, Distributions, Predictive, interval_ends
from .frozen import read_only
from .stored import Builder, Stored
lazy from .._design.labels import class_codes

_NO_CRPS = "crps scores a linear model's continuous response. For this family, use log_score."


class SeparationWarning(UserWarning):
    """Some model has no finite maximum-likelihood coefficients."""


class _Curves(NamedTuple):
    times: Floats
    prob: Floats


class Survival(_Curves):
    """Averaged survival curves. `prob` is rows by times."""

    _evaluate: Callable[[list[float]], Floats]
    _index: pd.Index[Any] | None = None
    _are_event_times = False
    _has_intervals = True

    def interval(self, level: float = 0.95) -> Floats:
        """Rows by times by 2, with the uncertainty of the baseline, coefficients and models."""
        require_memory("The intervals", (*self.prob.shape, 2), "Pass fewer rows or times.")
        return self._evaluate(interval_ends(level)).reshape(*self.prob.shape, 2)


class Outcomes(Predictive):
    """The distribution of each new row's count or amount."""

    def components(self, row: int) -> Components:
        raise TypeError("Outcomes are no mixture of Student t. Use the prediction's components.")

    def crps(self, y: Any) -> Floats:
        raise TypeError(_NO_CRPS)


class ResponsePredictive(Predictive):
    """The posterior of each new row's probability, expected count or amount, or relative hazard.

    Only `outcome` and `log_score` are about outcomes. `components` are on the scale of the linear
    predictor.
    """

    _family: str

    def __init__(
        self, linear: Builder, family: str, threads: int | None, columns: tuple[str, ...]
    ) -> None:
        super().__init__(linear, threads, columns=columns)
        vars(self)["_family"] = family

    @cached_property
    def linear(self) -> Distributions:
        """The posterior of the linear predictor."""
        return Distributions(self._build, self._threads, self._mixtures, self._columns)

    @cached_property
    def outcome(self) -> Predictive:
        """The mixture of the models' distributions of a new count or amount."""
        if not traits_named(self._family).outcomes:
            raise AttributeError("outcome is for counts and amounts. A chance is in mean.")
        built = _outcomes_of(lambda: self._mixtures, self._family)
        build = partial(_outcomes_of, self._build, self._family)
        outcomes = Outcomes(build, self._threads, built, self._columns)
        vars(outcomes)["_index"] = self._index
        return outcomes

    @cached_property
    def mean(self) -> Floats:
        """The average of the models' fitted values."""
        return read_only(self._call(self._mixtures.response_mean, self._family))

    @cached_property
    def sd(self) -> Floats:
        """By the delta method within each model, with the spread between models."""
        return read_only(self._call(self._mixtures.response_sd, self._family))

    def quantile(self, q: Any) -> Floats:
        return inverse_link(self._family, self.linear.quantile(q))

    def sample(self, size: int = 1, seed: int = 0) -> Floats:
        return inverse_link(self._family, self.linear.sample(size, seed))

    def cdf(self, y: Any) -> Floats:
        return self.linear.cdf(self._to_linear(y))

    def sf(self, y: Any) -> Floats:
        return self.linear.sf(self._to_linear(y))

    def logpdf(self, y: Any) -> Floats:
        means = as_floats(y, "y")
        eta = link(self._family, means)
        if not np.isfinite(eta).all():
            raise ValueError(
                "y has values that the mean response cannot take. This is its density; for the "
                "probability of outcomes, use log_score."
            )
        density = self.linear.logpdf(eta)
        log_slope = np.log(slope(self._family, means))
        return np.asarray(density - (log_slope if density.ndim == 2 else log_slope.ravel()))

    def log_score(self, y: Any) -> Floats:
        """Minus the log probability of each outcome, or an amount's density. Smaller is better."""
        return -self._evaluate(partial(self._mixtures.log_probability, self._family), y)

    def crps(self, y: Any) -> Floats:
        raise TypeError(_NO_CRPS)

    def _to_linear(self, y: Any) -> Floats:
        return link(self._family, as_floats(y, "y"))


class ClassPredictive(Predictive):
    """The posterior of each class's probability at each new row. Tables have an axis of classes."""

    classes: tuple[Any, ...]

    def __init__(
        self, odds: Builder, classes: tuple[Any, ...], threads: int | None, columns: tuple[str, ...]
    ) -> None:
        super().__init__(odds, threads, columns=columns)
        vars(self)["classes"] = classes

    def __len__(self) -> int:
        return len(self._mixtures) // len(self.classes)

    @cached_property
    def mean(self) -> Floats:
        """Rows by classes: the average of the models' probabilities."""
        return self._by_class(self._call(self._mixtures.response_mean, OF_LOG_ODDS))

    @cached_property
    def sd(self) -> Floats:
        return self._by_class(self._call(self._mixtures.response_sd, OF_LOG_ODDS))

    def quantile(self, q: Any) -> Floats:
        return self._by_class(inverse_link(OF_LOG_ODDS, super().quantile(q)))

    def log_score(self, y: Any) -> Floats:
        """Minus the log probability of each row's class. Smaller is better."""
        return -np.log(self.mean[np.arange(len(self)), self.codes(y)])

    def codes(self, y: Any) -> Indices:
        """The place of each row's class among `classes`."""
        return class_codes(y, self.classes, len(self))

    def components(self, row: int) -> Components:
        """Of each class's log odds against the rest: `loc` and `scale` are classes by models."""
        first = checked_index("row", row, len(self), "rows") * len(self.classes)
        parts = [self._call(self._mixtures.components, first + j) for j in range(len(self.classes))]
        weights, df, loc, scale = map(np.array, zip(*parts, strict=True))
        return Components(weights[0], df[0], loc, scale)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The mean, the SD and an interval of each row, each with a column for each class."""
        lower, upper = np.moveaxis(self.interval(level), 2, 0)
        names = pd.MultiIndex.from_product([["mean", "sd", "lower", "upper"], self.classes])
        values = np.hstack([self.mean, self.sd, lower, upper])
        return pd.DataFrame(values, index=self._index, columns=names)

    def sample(self, size: int = 1, seed: int = 0) -> Floats:
        raise TypeError("A row's probabilities go together. For joint draws, use post.sample.")

    def _evaluate(self, function: Callable[..., Floats], y: Any) -> Floats:
        raise TypeError("A prediction of classes has mean, sd, quantile, interval and log_score.")

    def _by_class(self, values: Floats) -> Floats:
        return read_only(values.reshape(len(self), len(self.classes), *values.shape[1:]))


def _outcomes_of(linear: Builder, family: str) -> _core.Distributions:
    """The core's class has all the members that `Outcomes` calls."""
    return cast(_core.Distributions, _core.Outcomes(linear(), family))


def new_row_offset(stored: Stored, X: Any, offset: Any, rows: int) -> Floats | None:
    """Leaving an offset out is an error, since predictions would change their units in silence."""
    if offset is not None:
        return new_row_values(offset, "offset", rows)
    if stored.traits.is_linear or not stored["glm.has_offset"]:
        return None
    if (values := stored.encoder.read_offset(X)) is None:
        raise ValueError(
            "The fit has an offset, so new rows need one too. Pass offset=, or offset=0 for none."
        )
    return values


def separation_note(names: tuple[str, ...]) -> str:
    return (
        f"Separation: in some models the likelihood keeps rising as the coefficients of "
        f"{quoted(names)} grow without bound. Those models are scored by their limiting deviance, "
        "and their coefficients come from Firth's fit."
    )
