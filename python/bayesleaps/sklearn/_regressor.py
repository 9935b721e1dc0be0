"""Regression as a scikit-learn estimator."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from .._family import FAMILIES, LINEAR, traits_of
from .._options import choice
from .._posterior.glm import ResponsePredictive
from .._types import Floats
from ._base import BMAEstimator


class BMARegressor(RegressorMixin, BMAEstimator):  # type: ignore[misc]
    """Regression averaged over subsets of the features, and a selector of those features.

    Args:
        search: "average", with the options `method`, `tol` and `random_state` (its seed); or
            "occam_window", with `ratio`, `strict`, `nbest` and `max_models`.
        family: "gaussian", which None stands for, "poisson", "negative_binomial" or "gamma".
        threshold: `transform` keeps the features whose inclusion is at least this.

    The other arguments are those of the two functions.

    Attributes:
        posterior_: The `Posterior`.
        coef_, intercept_: Averaged over models. A factor has a coefficient for each of its columns.
        inclusion_: The inclusion probability of each feature.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family not in (None, LINEAR.name)
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` holds precisions under "gaussian", and otherwise frequencies."""
        X, y = self._read_training(X, y, sample_weight)
        known = (LINEAR.name, *(name for name in FAMILIES if traits_of(name).outcomes))
        family = LINEAR.name if self.family is None else choice("family", self.family, known)
        self._search(X, y, sample_weight, family)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predictive mean; with `return_std`, also the predictive SD, noise included."""
        X = self._read_new(X)
        predictive = self.posterior_.predict(X, threads=self.threads)
        # Results are read-only, and scikit-learn's users may write to predictions.
        mean = predictive.mean.copy()
        if not return_std:
            return mean
        spread = predictive.outcome if isinstance(predictive, ResponsePredictive) else predictive
        return mean, spread.sd.copy()
