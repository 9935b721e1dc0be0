"""What only the posteriors of generalised linear and survival models have."""

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .._design import new_row_values
from .._design.arrays import as_floats
from .._family import SURVIVAL_FAMILIES, inverse_link, link, slope
from .._messages import quoted
from .._types import Floats
from .calls import require_memory
from .distributions import Builder, Distributions, Predictive
from .frozen import read_only
from .stored import Stored


class SeparationWarning(UserWarning):
    """Some model has no finite maximum-likelihood coefficients."""


class Survival(NamedTuple):
    """Averaged survival curves. `prob` is rows by times."""

    times: Floats
    prob: Floats


class ResponsePredictive(Predictive):
    """The posterior of each new row's probability, expected count or relative hazard.

    Only `log_score` is about outcomes. `components` are on the scale of the linear predictor.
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
        """Minus the log probability of each outcome: 0 or 1, or a count. Smaller is better."""
        return -self._evaluate(partial(self._mixtures.log_probability, self._family), y)

    def crps(self, y: Any) -> Floats:
        raise TypeError("crps scores a continuous response. For this family, use log_score.")

    def _to_linear(self, y: Any) -> Floats:
        return link(self._family, as_floats(y, "y"))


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


def survival_curves(
    stored: Stored, X: Any, times: Any, offset: Any, threads: int | None
) -> Survival:
    if not stored.traits.has_baseline:
        raise ValueError(
            f"Survival curves need {SURVIVAL_FAMILIES}, but this fit is {stored.traits.name}."
        )
    if times is None:
        times = stored["glm.event_times"]
    at = np.array(as_floats(times, "times"), ndmin=1)
    if at.ndim != 1:
        raise ValueError(f"times must be a number or a list of them, not of shape {at.shape}.")
    x = stored.encoder.transform(X)
    require_memory("The curves", (len(x), len(at)), "Pass fewer rows or times.")
    offsets = new_row_offset(stored, X, offset, len(x))
    values = stored.call(stored.results.survival, x, at, offsets, threads=threads)
    return Survival(at, values.reshape(len(x), len(at)))


def separation_note(names: tuple[str, ...]) -> str:
    return (
        f"Separation: in some models the likelihood keeps rising as the coefficients of "
        f"{quoted(names)} grow without bound. Those models are scored by their limiting deviance, "
        "and their coefficients come from Firth's fit."
    )
