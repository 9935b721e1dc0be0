"""Estimators for scikit-learn."""

from .._extras import require

require("sklearn", "scikit-learn", "sklearn")

from ._regressor import BMARegressor  # noqa: E402

__all__ = ["BMARegressor"]
