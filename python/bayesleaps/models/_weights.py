"""Normal distributions of a linear model's weights, kept as square roots of their covariances."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.linalg import solve_triangular

from .._design.arrays import as_floats
from .._types import Floats

# A correlation matrix may miss symmetry or definiteness by this much, as one saved to a file does.
_ROUNDING = 1e-6
# Up to here a square factor is cheap, and it copes better with features of very different sizes.
_MOST_SQUARE = 500


def finite(name: str, values: Any, most_axes: int) -> Floats:
    """A private copy."""
    array = as_floats(values, name).copy()
    if array.ndim > most_axes:
        kinds = "a number or a vector" if most_axes == 1 else "a number, a vector or a matrix"
        raise ValueError(f"{name} must be {kinds}, but its shape is {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} has missing or infinite values. The evidence needs finite ones.")
    return array


def covariance_root(cov: Floats) -> Floats:
    """L with L L' = cov, which may be singular. Below two axes, both stand for diagonals."""
    if cov.ndim == 2 and cov.shape[0] != cov.shape[1]:
        raise ValueError(f"prior_cov must be square, but its shape is {cov.shape}.")
    variances = cov.diagonal() if cov.ndim == 2 else cov
    if (variances < 0).any():
        raise ValueError(f"prior_cov has the negative variance {variances.min():g}.")
    sd = np.sqrt(variances)
    if cov.ndim < 2:
        return sd
    # On the scale of correlations, small variances keep their digits beside large ones.
    unit = np.where(sd > 0, sd, 1)
    correlation = cov / unit / unit[:, None]
    values, vectors = np.linalg.eigh((correlation + correlation.T) / 2)
    if (abs(correlation - correlation.T) > _ROUNDING).any():
        raise ValueError("prior_cov must be symmetric. Give the covariance, not a factor of it.")
    if (values < -_ROUNDING * len(cov)).any():
        raise ValueError("prior_cov must be positive semidefinite, but has a negative eigenvalue.")
    return np.asarray(sd[:, None] * vectors * np.sqrt(np.maximum(values, 0)))


def times(rows: Floats, root: Floats) -> Floats:
    return rows @ root if root.ndim == 2 else rows * root


@dataclass(frozen=True, eq=False)
class Spread:
    """The posterior covariance of the weights, where the noise has variance 1."""

    root: Floats
    """The weights are their prior mean plus root @ z, with z standard normal beforehand."""
    seen: Floats | None
    """An orthonormal basis of the directions of z that the data bear on. None is all of them."""
    factor: Floats
    """Upper triangular. Along `seen`, z has the precision factor' factor."""

    def of(self, rows: Floats) -> Floats:
        """F such that F F' is the covariance of rows @ weights."""
        whole = times(rows, self.root)
        along = whole if self.seen is None else whole @ self.seen
        updated = solve_triangular(self.factor, along.T, trans="T").T if along.size else along
        if self.seen is None:
            return updated
        return np.hstack([updated, whole - along @ self.seen.T])


class Update(NamedTuple):
    """With C = I + features @ root @ root' @ features', the covariance of the residuals r."""

    shift: Floats
    """The posterior mean of the weights, less their prior mean."""
    spread: Spread
    log_det: float
    """Of C."""
    distance: float
    """The square root of r' C^-1 r."""


def update(features: Floats, residuals: Floats, root: Floats) -> Update:
    """Solve the ridge problem by QR, so that neither C nor features' features is ever formed."""
    data = np.asarray(np.linalg.qr(np.column_stack([features, residuals]), mode="r"))
    design, seen = times(data[:, :-1], root), None
    if design.shape[1] > max(len(design), _MOST_SQUARE):
        seen, triangle = np.linalg.qr(design.T)
        design = triangle.T
    size = design.shape[1]
    stacked = np.block([[design, data[:, -1:]], [np.eye(size), np.zeros((size, 1))]])
    solved = np.asarray(np.linalg.qr(stacked, mode="r"))
    factor = solved[:size, :size]
    z = solve_triangular(factor, solved[:size, size]) if size else np.empty(0)
    return Update(
        times(z if seen is None else seen @ z, root.T),
        Spread(root, seen, factor),
        2 * float(np.log(abs(factor.diagonal())).sum()),
        abs(float(solved[size, size])),
    )
