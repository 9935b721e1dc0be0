"""Linear regression as a scikit-learn estimator."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from .._types import Floats
from ._base import BMAEstimator


class BMARegressor(RegressorMixin, BMAEstimator):  # type: ignore[misc]
    """Linear regression averaged over subsets of the features, and a selector of those features.

    Args:
        search: "average", with the options `method`, `tol` and `random_state` (its seed); or
            "occam_window", with `ratio`, `strict`, `nbest` and `max_models`.
        threshold: `transform` keeps the features whose inclusion is at least this.

    The other arguments are those of the two functions.

    Attributes:
        posterior_: The `Posterior`.
        coef_, intercept_: Averaged over models. A factor has a coefficient for each of its columns.
        inclusion_: The inclusion probability of each feature.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` holds precisions, not counts of repeated rows."""
        X, y = self._read_training(X, y, sample_weight)
        self._search(X, y, sample_weight, "gaussian")
        return self

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predictive mean; with `return_std`, also the predictive SD, noise included."""
        X = self._read_new(X)
        predictive = self.posterior_.predict(X, threads=self.threads)
        # Results are read-only, and scikit-learn's users may write to predictions.
        mean = predictive.mean.copy()
        return (mean, predictive.sd.copy()) if return_std else mean
