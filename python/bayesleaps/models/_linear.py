"""Bayesian linear regression on given features, with a conjugate prior."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.special import betaln

from .. import _options
from .._design import Encoder
from .._design.arrays import as_floats, as_matrix, as_vector, default_names, is_series, is_table
from .._design.rows import NEW_ROW_ADVICE, check_indexes, require_finite
from .._messages import quoted
from .._posterior import Predictive
from .._posterior.calls import require_memory
from .._posterior.frozen import Frozen, read_only
from .._types import Floats
from ._weights import Spread, covariance_root, finite, update
lazy from .._design.ambiguity import read_predictor_table


@dataclass(frozen=True)
class InverseGamma:
    """A variance v with density proportional to v^-(shape + 1) exp(-scale / v)."""

    shape: float
    scale: float

    def __post_init__(self) -> None:
        _options.number("shape", self.shape)
        _options.number("scale", self.scale)


@dataclass(frozen=True, eq=False)
class GaussianLinear:
    """y = features @ weights + noise, with normal weights and noise. No intercept is added.

    Args:
        prior_mean: Of the weights: one number, or one for each feature.
        prior_cov: One variance, one for each feature, or a matrix, which may be singular.
        noise_var: A number if known. Given an `InverseGamma`, the covariance of the weights is
            `prior_cov` times the unknown noise variance.
        expand: A function from the inputs of `fit` and `predict` to the features.
    """

    prior_mean: Any = 0.0
    prior_cov: Any = 1.0
    noise_var: float | InverseGamma = 1.0
    expand: Callable[[Any], Any] | None = None
    _root: Floats = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.noise_var, InverseGamma):
            _options.number("noise_var", self.noise_var)
        if not (self.expand is None or callable(self.expand)):
            raise TypeError(f"expand must be a function, not a {type(self.expand).__name__}.")
        mean, cov = finite("prior_mean", self.prior_mean, 1), finite("prior_cov", self.prior_cov, 2)
        vars(self).update(
            prior_mean=read_only(mean) if mean.ndim else float(mean),
            prior_cov=read_only(cov) if cov.ndim else float(cov),
            _root=covariance_root(cov),
        )

    def log_evidence(self, features: Any, y: Any) -> float:
        """The log density of y, with the weights and any unknown noise integrated out."""
        return self.fit(features, y).log_evidence

    def fit(self, features: Any, y: Any) -> LinearFit:
        """The posterior of the weights, in time linear in the number of rows."""
        x, response, encoder = _read(self._expanded(features), y)
        check_indexes(features=features, y=y)
        for name in "prior_mean", "prior_cov":
            if (shape := np.shape(getattr(self, name))) and shape[0] != x.shape[1]:
                raise ValueError(
                    f"{name} has shape {shape}, but there are {x.shape[1]} features. Give one "
                    "number, or an entry for each."
                )
        return LinearFit(self, x, response, encoder)

    def _expanded(self, inputs: Any) -> Any:
        return inputs if self.expand is None else self.expand(inputs)


class LinearFit(Frozen):
    """The result of `GaussianLinear.fit`.

    The weights are multivariate Student t with `df` degrees of freedom, or normal where that is
    inf. `noise_var` is the known variance, or its `InverseGamma` posterior.
    """

    model: GaussianLinear
    columns: tuple[str, ...]
    log_evidence: float
    coef: Floats
    noise_var: float | InverseGamma
    df: float
    _noise_scale: float
    _spread: Spread
    _encoder: Encoder
    _data: bytes
    """A digest of y in any order, by which `compare` knows that fits are of the same data."""

    def __init__(self, model: GaussianLinear, x: Floats, y: Floats, encoder: Encoder) -> None:
        half_rows, noise = len(y) / 2, model.noise_var
        mean = np.broadcast_to(model.prior_mean, x.shape[1])
        noise_scale = 1.0 if isinstance(noise, InverseGamma) else math.sqrt(noise)
        found = update(x, y - x @ mean, model._root / noise_scale)
        half_square = (found.distance / noise_scale) ** 2 / 2
        if isinstance(noise, InverseGamma):
            after = InverseGamma(noise.shape + half_rows, noise.scale + half_square)
            log_kernel = (
                math.lgamma(half_rows)
                - float(betaln(noise.shape, half_rows))
                - noise.shape * math.log1p(half_square / noise.scale)
                - half_rows * math.log(after.scale)
            )
            noise, df, noise_scale = after, 2 * after.shape, math.sqrt(after.scale / after.shape)
        else:
            log_kernel, df = -half_rows * math.log(noise) - half_square, math.inf
        vars(self).update(
            model=model,
            columns=encoder.columns,
            log_evidence=float(log_kernel - half_rows * math.log(2 * math.pi) - found.log_det / 2),
            coef=read_only(mean + found.shift),
            noise_var=noise,
            df=df,
            _noise_scale=noise_scale,
            _spread=found.spread,
            _encoder=encoder,
            # Adding 0 turns -0.0 into 0.0.
            _data=hashlib.sha256((np.sort(y) + 0.0).tobytes()).digest(),
        )

    def __repr__(self) -> str:
        return f"<LinearFit: {len(self.coef):,} weights, log evidence {self.log_evidence:.6g}>"

    @cached_property
    def covariance(self) -> Floats:
        """Of the weights. Infinite where `df` is 2 or less."""
        count = len(self.coef)
        require_memory(
            "The covariance", (count, count), "Use predict with mean_response=True.", bytes_each=32
        )
        root = self._spread.of(np.eye(count)) * self._noise_scale
        cov: Floats = root @ root.T
        if self.df <= 2:
            cov[cov != 0] *= np.inf
        else:
            cov /= 1 - 2 / self.df
        return read_only(cov)

    @property
    def coef_sd(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    def predict(self, features: Any, *, mean_response: bool = False) -> Predictive:
        """The distribution of the response at new rows, or with `mean_response`, of its mean."""
        df, loc, scale = self._student(features, mean_response)
        return Predictive.from_components(1, df, loc[:, None], scale[:, None])

    def _student(self, features: Any, mean_response: bool) -> tuple[float, Floats, Floats]:
        """Degrees of freedom, and each row's location and scale."""
        noise = 0 if _options.switch("mean_response", mean_response) else 1
        x = as_floats(self._encoder.transform(self.model._expanded(features)), "features")
        of_mean = np.linalg.norm(self._spread.of(x), axis=1)
        return self.df, x @ self.coef, self._noise_scale * np.hypot(of_mean, noise)


def _read(features: Any, y: Any) -> tuple[Floats, Floats, Encoder]:
    """Numbers only: under a prior on the weights, the evidence depends on a factor's coding."""
    if is_table(features) or is_series(features):
        table = read_predictor_table(features, "features")
        if factors := table.factors():
            raise TypeError(
                f"features has the factors {quoted(factors)}. Make indicator columns, since the "
                "evidence depends on how they are coded."
            )
        x, names, source = table.to_matrix(), table.names, "table"
    else:
        x = as_matrix(features, "features")
        names, source = default_names(x.shape[1]), "array"
    response = as_vector(y, "y", len(x))
    if not len(x):
        raise ValueError("features has no rows to fit.")
    require_finite(x, names, {"y": response}, NEW_ROW_ADVICE)
    return x, response, Encoder(names, names, "y", names, source)
