"""Words for the strength of a Bayes factor."""

import math
from bisect import bisect_left

from . import _options

# The log Bayes factors at which the wording changes, and the words between them.
_SCALES = {
    "bayes_factor": (
        (math.log(3), math.log(10), math.log(100)),
        ("negligible", "some", "strong", "decisive"),
    ),
    "bic": ((1, 3, 5), ("weak", "positive", "strong", "very strong")),
}


def strength(log_bayes_factor: float, scale: str) -> str:
    """Of the evidence for whichever model is favoured."""
    steps, words = _SCALES[_options.choice("scale", scale, tuple(_SCALES))]
    return words[bisect_left(steps, abs(log_bayes_factor))]
