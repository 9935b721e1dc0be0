"""Plots in matplotlib. Each returns its Axes or Figure, and none calls `show`."""

from .._extras import require

require("matplotlib", "matplotlib", "plot")

from ._coefficients import coefficients, forest  # noqa: E402
from ._models import evidence, models, size  # noqa: E402
from ._predictions import bands, calibration, density  # noqa: E402
from ._survival import survival  # noqa: E402
from ._terms import chains, inclusion, manhattan, sensitivity  # noqa: E402

__all__ = [
    "bands",
    "calibration",
    "chains",
    "coefficients",
    "density",
    "evidence",
    "forest",
    "inclusion",
    "manhattan",
    "models",
    "sensitivity",
    "size",
    "survival",
]
