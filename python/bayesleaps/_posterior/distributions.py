"""Mixtures of Student t distributions, one for each new row or each coefficient."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
lazy import pandas as pd

from .. import _core, _options
from .._design.arrays import as_floats
from .._family import traits_named
from .._positions import checked_index
from .._types import Floats
from .._watch import Watch
from .calls import call, require_memory
from .frozen import Frozen, read_only
from .stored import Builder, Stored

_FEWER = "Ask for fewer at a time."


class Components(NamedTuple):
    """One row's mixture. A scale of 0 is a spike."""

    weights: Floats
    df: Floats
    loc: Floats
    scale: Floats


class Distributions(Frozen):
    """One distribution for each row.

    Functions of `y` take one number for all rows, one for each row, or a table with a row of
    points for each row (or one such row for all). A single distribution takes any list of points.
    """

    _build: Builder
    _mixtures: _core.Distributions
    _threads: int | None
    _columns: tuple[str, ...] = ()
    """The names of the fit's columns, for error messages."""
    _index: pd.Index[Any] | None = None
    """The labels of the rows, so that `to_frame` lines up with the table that they came from."""

    def __init__(
        self,
        build: Builder,
        threads: int | None = None,
        built: _core.Distributions | None = None,
        columns: tuple[str, ...] = (),
    ) -> None:
        mixtures = build() if built is None else built
        vars(self).update(_build=build, _mixtures=mixtures, _threads=threads, _columns=columns)

    def __getstate__(self) -> dict[str, Any]:
        # The builder may hold the caller's own arrays, since a copy would double the memory.
        again, first = (
            [self._call(moment) for moment in (mixtures.mean, mixtures.sd)]
            for mixtures in (self._build(), self._mixtures)
        )
        if not np.array_equal(again, first, equal_nan=True):
            raise ValueError(
                "The rows given to predict have changed since, so this prediction cannot be "
                "pickled or copied. Predict from a copy of them."
            )
        return {name: value for name, value in vars(self).items() if name != "_mixtures"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _mixtures=state["_build"]())
        for value in state.values():
            if isinstance(value, np.ndarray):
                read_only(value)

    def __len__(self) -> int:
        return len(self._mixtures)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} row{'' if len(self) == 1 else 's'}>"

    @cached_property
    def mean(self) -> Floats:
        return read_only(self._call(self._mixtures.mean))

    @cached_property
    def sd(self) -> Floats:
        """Infinite where there is no variance."""
        return read_only(self._call(self._mixtures.sd))

    def quantile(self, q: Any) -> Floats:
        """Rows by len(q), or one value for each row if q is a number."""
        levels = as_floats(q, "q")
        if levels.ndim > 1:
            raise ValueError(f"q must be a number or a list of them, not of shape {levels.shape}.")
        if len(wrong := levels[~((levels >= 0) & (levels <= 1))]):
            raise ValueError(f"q must hold probabilities from 0 to 1, not {wrong[0]:g}.")
        require_memory("The quantiles", (len(self._mixtures), levels.size), _FEWER)
        values = self._call(self._mixtures.quantile, levels.ravel())
        return values.reshape(len(self._mixtures), *levels.shape)

    def interval(self, level: float = 0.95) -> Floats:
        """Rows by 2: the ends of the central interval that holds `level` of the probability."""
        return self.quantile(interval_ends(level))

    def cdf(self, y: Any) -> Floats:
        """The probability of a value up to y."""
        return self._evaluate(self._mixtures.cdf, y)

    def sf(self, y: Any) -> Floats:
        """The probability of a value above y. It keeps its digits where 1 - cdf would not."""
        return self._evaluate(self._mixtures.sf, y)

    def logpdf(self, y: Any) -> Floats:
        """The log density of the part beside any spike."""
        return self._evaluate(self._mixtures.logpdf, y)

    def pdf(self, y: Any) -> Floats:
        """The density of the part beside any spike."""
        with np.errstate(under="ignore"):
            return np.exp(self.logpdf(y))

    def sample(self, size: int = 1, seed: int = 0) -> Floats:
        """Rows by `size`. Each row is drawn independently of the others."""
        size = _options.count("size", size, least=0)
        require_memory("The sample", (len(self), size), _FEWER)
        values = self._call(self._mixtures.sample, size, _options.seed(seed))
        return values.reshape(len(self), size)

    def components(self, row: int) -> Components:
        """The weights, degrees of freedom, locations and scales of one row's mixture."""
        return Components(
            *self._call(self._mixtures.components, checked_index("row", row, len(self), "rows"))
        )

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The mean, the SD and an interval of each row."""
        lower, upper = self.interval(level).T
        table = {"mean": self.mean, "sd": self.sd, "lower": lower, "upper": upper}
        return pd.DataFrame(table, index=self._index)

    def _call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        return call(function, *arguments, threads=self._threads, columns=self._columns)

    def _evaluate(self, function: Callable[..., Floats], y: Any) -> Floats:
        points = as_floats(y, "y")
        rows = len(self)
        is_table = points.ndim == 2 and points.shape[1] != 1
        if is_table:
            table = points
        elif rows == 1:
            table = points.reshape(1, -1)
        else:
            table = points.reshape(-1, 1)
        # A list of one value is more likely a slip than a value meant for all rows.
        shared_by_all = len(table) == 1 and points.ndim != 1
        if points.ndim > 2 or not (len(table) == rows or shared_by_all):
            raise ValueError(
                f"y has shape {points.shape}, but there are {rows} rows. Pass a value for each "
                "row, or a table with a row of points for each."
            )
        if missing := np.count_nonzero(np.isnan(points)):
            raise ValueError(f"y has {missing} missing values. Leave out those rows.")
        shape = (rows, table.shape[1])
        require_memory("The result", shape, _FEWER)
        values = self._call(function, np.broadcast_to(table, shape))
        return values.reshape(shape) if is_table else values


class Predictive(Distributions):
    """The distribution of the response, or of its mean, at each new row."""

    @classmethod
    def from_components(cls, weights: Any, df: Any, loc: Any, scale: Any) -> Self:
        """A mixture of Student t distributions for each row.

        Args:
            weights: One for each component. They are scaled to sum to 1.
            df: Degrees of freedom, one for each component or one for all. `inf` is a normal.
            loc: Rows by components.
            scale: The same shape, or one that broadcasts to it.
        """
        shares = np.atleast_1d(as_floats(weights, "weights"))
        centres = np.atleast_2d(as_floats(loc, "loc"))
        freedom, scales = as_floats(df, "df"), as_floats(scale, "scale")
        if shares.ndim != 1 or centres.shape[1:] != shares.shape:
            raise ValueError(
                f"loc must be rows by components, with one of weights for each component, but "
                f"their shapes are {centres.shape} and {shares.shape}."
            )
        freedom = _broadcast("df", freedom, shares.shape)
        scales = _broadcast("scale", scales, centres.shape)
        return cls(partial(_mixtures_of, *map(np.array, (shares, freedom, centres, scales))))

    def log_score(self, y: Any) -> Floats:
        """Minus the log density at each outcome. Smaller is better."""
        return -self.logpdf(y)

    def crps(self, y: Any) -> Floats:
        """The continuous ranked probability score of each outcome, in its units.

        Smaller is better.
        """
        return self._evaluate(self._mixtures.crps, y)


class Effects(Distributions):
    """The posterior of each of some coefficients or contrasts.

    Figures are NaN where no stored model tells.
    """

    inclusion: Floats
    """Of each coefficient's term, or of any term in which a contrast's rows differ."""
    _family: str
    _build_given: Callable[[], _core.Distributions] | None
    """None where these are given inclusion already."""
    _spans_offsets = False

    def __init__(
        self,
        stored: Stored,
        build: Callable[[bool], _core.Distributions],
        given_inclusion: bool,
        labels: tuple[str, ...] | pd.Index[Any],
        inclusion: Floats,
        threads: int | None = None,
        built: _core.Distributions | None = None,
    ) -> None:
        super().__init__(partial(build, given_inclusion), threads, built, stored.encoder.columns)
        vars(self).update(
            {"names" if isinstance(labels, tuple) else "_index": labels},
            inclusion=read_only(inclusion),
            _family=stored.traits.name,
            _build_given=None if given_inclusion else partial(build, True),
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self._labels()))

    @cached_property
    def prob_positive(self) -> Floats:
        return read_only(self.sf(0.0))

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Inclusion, mean, SD, a credible interval and the probability of a positive sign."""
        frame = super().to_frame(level).assign(prob_positive=self.prob_positive)
        frame.insert(0, "inclusion", self.inclusion)
        return frame.set_axis(self._labels())

    def ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Odds, rate, mean or hazard ratios: exp of each mean, and of its interval.

        The models that lack an effect count as a ratio of 1, so an improbable one's interval may be
        1 to 1. The `given_` columns leave those models out.
        """
        if self._spans_offsets:
            raise ValueError(
                "X and reference differ in their offset, which is no part of a ratio of rates or "
                "odds. Give them the same exposure."
            )
        table = {"inclusion": self.inclusion}
        names = traits_named(self._family).require_ratio(), "lower", "upper"
        table |= zip(names, _exponentiated(self, level), strict=True)
        if self._build_given is not None:
            given = Distributions(self._build_given, self._threads, columns=self._columns)
            names = "given_ratio", "given_lower", "given_upper"
            table |= zip(names, _exponentiated(given, level), strict=True)
        return pd.DataFrame(table, index=self._labels())

    def _labels(self) -> Any:
        return list(self.names) if self._index is None else self._index


def interval_ends(level: float) -> list[float]:
    if _options.number("level", level) > 1:
        raise ValueError(f"level must be a share such as 0.95, not {level!r}.")
    return [(1 - level) / 2, (1 + level) / 2]


def row_labels(X: Any) -> pd.Index[Any] | None:
    """A Series may be one row, whose labels are then those of columns."""
    return X.index if hasattr(type(X), "iloc") and X.ndim == 2 else None


def _exponentiated(distributions: Distributions, level: float) -> Floats:
    with np.errstate(over="ignore", under="ignore"):
        return np.exp(np.vstack([distributions.mean, distributions.interval(level).T]))


def _mixtures_of(*components: Floats) -> _core.Distributions:
    with Watch(None, None, False):
        return _core.Distributions(*components)


def _broadcast(name: str, values: Floats, shape: tuple[int, ...]) -> Floats:
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {values.shape}, where {shape} is needed.") from None
