"""Estimators for scikit-learn."""

from .._extras import require

require("sklearn", "scikit-learn", "sklearn")

from ._classifier import BMAClassifier  # noqa: E402
from ._regressor import BMARegressor  # noqa: E402

__all__ = ["BMAClassifier", "BMARegressor"]
