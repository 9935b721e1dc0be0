"""Occam's window beside numpy, lmSelect, regsubsets and bicreg."""

import math
import statistics
from collections.abc import Iterator

import numpy as np

import library
import numpy_window
from cases import YARDSTICKS, Case
from expected import WINDOWS
from measure import Result, isolated, timed
from peers import r
from report import Target, largest, note, table, targets
from settings import Settings

RATIO = 20
P25 = "ar_200_25_0.5"
NUMPY_MAX_COLUMNS = 30
OURS = "bayesleaps"
R_PACKAGES = {"lmSelect": "lmSubsets", "regsubsets": "leaps", "bicreg": "BMA"}
# The fastest preordering radius found, where it is not lmSelect's default of p // 3.
LMSELECT_RADIUS = {
    "fls": 15,
    "ozone35": 13,
    "ar_200_50_0.8": 12,
    "ar_500_60_0.9": 16,
    "ar_1000_80_0.5": 22,
    "ar_1000_100_0.5": 20,
}

Results = dict[str, Result]  # by program


def run(settings: Settings) -> None:
    cases = settings.select(["uscrime", P25, *YARDSTICKS, "diabetes64"])
    if not cases:
        return
    peers = ["numpy", *(name for name, pkg in R_PACKAGES.items() if r.available(pkg, settings))]
    results: dict[Case, Results] = {}

    def timing_rows() -> Iterator[list[object]]:
        for case in cases:
            found = results[case] = _measure(case, peers, settings)
            times = [_time_and_ratio(found[peer], found[OURS]) for peer in peers]
            yield [case.name, found[OURS]["models"], found[OURS].time, *times]

    note(
        "Seconds on one thread (BIC, ratio 20), and in brackets the multiple of bayesleaps' time."
        " lmSelect is told the window's size, and regsubsets its largest model and most models of"
        " one size, which a user cannot know. bicreg first discards all but 30 columns."
    )
    table(["case", "models", OURS, *peers], timing_rows())
    note("Peak memory above the loaded data, in MB.")
    table(
        ["case", OURS, *peers],
        ([c.name, *(one["megabytes"] for one in found.values())] for c, found in results.items()),
    )
    note("Each program's set of models against bayesleaps'.")
    table(
        ["case", "known count and best BIC", *peers],
        (
            [
                case.name,
                library.is_known_window(case, found[OURS]) if case.name in WINDOWS else "-",
                *(_agreement(found[peer], found[OURS]) for peer in peers),
            ]
            for case, found in results.items()
        ),
    )
    targets(_targets(results))


def _measure(case: Case, peers: list[str], settings: Settings) -> Results:
    ours = isolated(library.window, case)
    if ours.failure:
        return {OURS: ours} | {peer: Result() for peer in peers}
    return {OURS: ours} | {peer: _measure_peer(peer, case, ours, settings) for peer in peers}


def _measure_peer(peer: str, case: Case, ours: Result, settings: Settings) -> Result:
    p = ours["which"].shape[1]
    sizes = ours["which"].sum(axis=1)
    timeout = settings.peer_timeout
    match peer:
        case "numpy":
            return isolated(numpy_version, case) if p <= NUMPY_MAX_COLUMNS else Result()
        case "lmSelect":
            timeout = settings.exact_timeout if case.name in YARDSTICKS else timeout
            radius = LMSELECT_RADIUS.get(case.name, p // 3)
            result = r.run("lmselect", case, timeout, nbest=len(sizes), pradius=radius)
        case "regsubsets":
            nbest = np.bincount(sizes).max()
            result = r.run("regsubsets", case, timeout, nbest=nbest, nvmax=sizes.max(), ratio=RATIO)
        case _:
            result = r.run("bicreg", case, timeout, ratio=RATIO)
    if not result.failure:
        result["which"] = result["values"].reshape(-1, p)
    return result


def numpy_version(case: Case) -> Result:
    X, y = case.load()
    window, cost = timed(lambda: numpy_window.occam_window(X, y, RATIO), repeat_for=2)
    return Result(cost, which=window.which)


def least_squares(case: Case) -> Result:
    X, y = case.load()
    design = np.column_stack([np.ones(len(y)), X])
    return timed(lambda: np.linalg.lstsq(design, y))[1]


def _ratio(peer: Result, ours: Result) -> float:
    """How many times longer the peer took: a lower bound if it timed out."""
    return float(peer.get("at_least", peer["seconds"]) / ours["seconds"])


def _time_and_ratio(peer: Result, ours: Result) -> object:
    if math.isnan(ratio := _ratio(peer, ours)):
        return peer.time
    if peer.failure:
        return f"{peer.failure} (over {ratio:,.0f}x)"
    return f"{peer['seconds']:.3g} ({ratio:,.1f}x)"


def _agreement(peer: Result, ours: Result) -> str:
    if "which" not in peer:
        return "-"
    theirs, true = set(library.model_keys(peer["which"])), library.model_keys(ours["which"])
    if theirs == set(true):
        return "same"
    shared = np.array([key in theirs for key in true])
    return (
        f"lacks {(~shared).sum()} ({ours['prob'][~shared].sum():.0%} of the probability),"
        f" adds {len(theirs) - shared.sum()}"
    )


def _targets(results: dict[Case, Results]) -> Iterator[Target]:
    by_name = {case.name: found for case, found in results.items()}

    def speedup(name: str, peer: str) -> float:
        found = by_name.get(name, {})
        return _ratio(found[peer], found[OURS]) if peer in found else math.nan

    ratios = [speedup(name, "lmSelect") for name in YARDSTICKS]
    yield Target("times lmSelect, least of the seven", float(np.min(ratios)), "at least", 30)
    yield Target(
        "times lmSelect, geometric mean of the seven",
        math.exp(statistics.fmean(map(math.log, ratios))),
        "at least",
        300,
    )
    yield Target("times the numpy version at p = 25", speedup(P25, "numpy"), "at least", 100)
    calls = largest(
        found[OURS]["seconds"] / isolated(least_squares, case)["seconds"]
        for case, found in results.items()
        if case.name == "uscrime"
    )
    yield Target("uscrime, in calls of numpy.linalg.lstsq", calls, "under", 20)
