"""A Bayes factor as users are given it: as a number, and as a word for its strength."""

import math
from bisect import bisect_left

import numpy as np

from . import _options

# The log Bayes factors at which the wording changes, and the words between them.
_SCALES = {
    "bayes_factor": (
        (math.log(3), math.log(10), math.log(100)),
        ("negligible", "some", "strong", "decisive"),
    ),
    "bic": ((1, 3, 5), ("weak", "positive", "strong", "very strong")),
}


def ratio_from_log(log_ratio: float, log: bool) -> float:
    """`log` is the user's switch. Past the range of a float, the ratio is 0 or inf."""
    with np.errstate(over="ignore", under="ignore"):
        return float(log_ratio if _options.switch("log", log) else np.exp(log_ratio))


def strength(log_bayes_factor: float, scale: str) -> str:
    """Of the evidence for whichever model is favoured."""
    steps, words = _SCALES[_options.choice("scale", scale, tuple(_SCALES))]
    return words[bisect_left(steps, abs(log_bayes_factor))]
