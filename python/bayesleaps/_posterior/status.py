"""How a search ended, in words: the headline of its results, and any warning."""

import math
lazy from decimal import ROUND_CEILING, Context

import numpy as np

from .._messages import counted
from .stored import Stored

METHOD_NAMES = {"window": "Occam's window", "enumerate": "Enumeration", "sample": "Sampling"}
FINISHED = ("complete", "converged")
"""The reasons to stop that mean success."""
_STOPS = {
    "time_limit": "the time limit stopped the search",
    "cancelled": "the search was interrupted",
    "out_of_reach": "no proof can finish at this size",
}


def headline(stored: Stored) -> str:
    method = stored["search.method"]
    stop = _STOPS.get(stored["search.stop_reason"])
    if label := stored.settings.get("single_model"):
        return f"{label}, alone"
    if method == "window":
        what = f"Occam's window of {counted(stored['models.listed'], 'model')}"
        if stored["exact"]:
            return f"{what}, proven complete"
        return f"{what}, NOT proven complete" + (f": {stop}" if stop else "")
    error = float(np.max(stored["inclusion_error"], initial=0))
    if math.isnan(error):
        accuracy = "error in inclusion unknown"
    elif method == "sample":
        accuracy = f"standard errors of inclusion up to {_rounded_up(error)}"
    else:
        accuracy = f"inclusion proven to within {_rounded_up(error)}" if error else "exact"
    what = f"All models, by {METHOD_NAMES[method].lower()}: {accuracy}"
    if stop and _sampled_instead(stored):
        # The verdict comes early, so that it is on the first line.
        return f"All models, by sampling; enumeration NOT finished: {stop}; {accuracy}"
    if stop:
        return f"{what}; tol NOT met: {stop}"
    return f"{what} (an estimate, not a proof)" if method == "sample" else what


def why_not_proven(stored: Stored) -> str:
    if stored["search.method"] != "window":
        error = stored["inclusion_error"].max(initial=0)
        size = f"errors of up to {_rounded_up(error)}" if error >= 0 else "unknown errors"
        if _sampled_instead(stored):
            return (
                "The time limit came before the enumeration finished, so the inclusion "
                f"probabilities are sampled estimates, with {size}. Raise time_limit, or use "
                'method="sample".'
            )
        return (
            f"The time limit came before tol was met: inclusion probabilities have {size}. "
            "Raise time_limit or tol."
        )
    if stored["search.stop_reason"] == "out_of_reach":
        return (
            "No proof can finish with so many columns for these rows, so this window is the best "
            "that a local search found. Lower max_size, or use average."
        )
    return (
        "The time limit came before the window was proven complete, so it is the best found so "
        "far. Raise time_limit, lower ratio, or use average."
    )


def _sampled_instead(stored: Stored) -> bool:
    """Whether a sample stands in for the enumeration that was asked for."""
    wanted_all = stored.settings.get("method") == "enumerate" or stored.settings.get("tol") == 0
    return bool(wanted_all and stored["search.method"] == "sample")


def _rounded_up(error: float) -> str:
    """Two digits. Rounded down, an error just above tol would seem to meet it."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(str(error))):.2g}"
