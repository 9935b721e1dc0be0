"""Hard proofs: a pool of windows beside an earlier version, and the largest within reach."""

import math
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np

import library
from cases import YARDSTICKS, Case
from library import Spec
from measure import Result, isolated
from report import Target, largest, note, skipped, table, targets
from settings import Settings

# The search's constants were chosen on the first half. Keep the second out of any tuning.
TUNED = (
    *("sdm_some_52_1", "sdm_squared_50_1", "ibk_squared_60_1", "cancer_squared_56_2"),
    *("wine_squared_54_1", "diabetes64_squared_62_1", "ozone35_squared_54_1"),
    *("ar_100_62_0.5", "ar_200_90_0.5", "ar_300_100_0.8", "ar_400_125_0.3", "ar_500_90_0.9"),
    *("ar_1000_200_0.5", "ar_1000_240_0.5", "ar_1000_260_0", "ar_2000_300_0.6"),
    *("factors_100_60_3", "factors_100_65_3", "factors_500_130_10", "blocks_300_90_4"),
)
UNTUNED = (
    *("sdm_some_56_4", "sdm_some_57_5", "sdm_squared_56_3", "ibk_squared_62_4", "ibk_squared_64_5"),
    *("cancer_squared_60_3", "wine_squared_58_3", "diabetes64_squared_68_3", "fls_squared_46_3"),
    *("ozone35_squared_60_2", "ar_120_72_0.3", "ar_250_95_0.7", "ar_600_160_0.4"),
    *("ar_3000_380_0.5", "factors_150_85_4", "factors_400_170_6", "blocks_150_85_5"),
    *("blocks_400_130_8", "dense_500_120_30", "spectra_80_50_10"),
)
LEAST_SECONDS = 0.5
# In the pool. A baseline that is stopped counts as if it had just finished.
TIME_LIMIT = 20
SPARSE = {"model_prior": Spec("BetaBinomial")}
# The case, the call, its options, and whether it has a target.
FRONTIER: dict[str, tuple[str, str, dict[str, Any], bool]] = {
    "window_240": ("ar_1000_240_0.5", "window", {}, False),
    "window_300": ("ar_1000_300_0.5", "window", {}, True),
    "logistic_100": ("ar_5000_100_0.5", "logistic", {}, True),
    "enumerate_100": ("ar_1000_100_0.5", "average", {"method": "enumerate", "tol": 0.01}, True),
    "sparse_500": ("ar_1000_500_0.5", "window", SPARSE, False),
    "sparse_1500": ("ar_5000_1500_0.3", "window", SPARSE, False),
}


def run(settings: Settings) -> None:
    goals = [*_frontier(settings), *_million_models(settings)]
    if settings.baseline_python:
        goals += _beside_baseline(settings, settings.baseline_python)
    else:
        skipped("the pool", "it needs --baseline-python")
    targets(goals)


def _beside_baseline(settings: Settings, baseline: str) -> Iterator[Target]:
    times: dict[str, tuple[float, float]] = {}

    def rows(
        names: tuple[str, ...], turns: int, limit: float | None = None
    ) -> Iterator[list[object]]:
        for case in settings.select(names):
            options = {"keep_models": False, "time_limit": limit, "repeat_for": 0.2}
            runs = [
                (
                    isolated(library.window, case, **options),
                    isolated(library.window, case, python=baseline, **options),
                )
                for _ in range(turns)
            ]
            ours, old = (
                min(own, key=lambda run: run["seconds"]) for own in zip(*runs, strict=True)
            )
            if ours["exact"] or old["exact"]:
                times[case.name] = ours["seconds"], old["seconds"]
            agree = ours["models"] == old["models"] and ours["exact"] and old["exact"]
            yield [case.name, ours["models"], agree, ours.time, old.time, gain(case.name)]

    def gain(name: str) -> float:
        ours, old = times.get(name, (math.nan, math.nan))
        return old / ours

    header = ["case", "models", "both proven and as many", "s", "baseline, s", "times as fast"]
    for title, names in ("tuned", TUNED), ("untuned", UNTUNED):
        note(f"The {title} half of the pool, on one thread.")
        table(header, rows(names, 1, TIME_LIMIT * settings.effort))
        slow = [gain(name) for name in names if times.get(name, (0, 0))[1] >= LEAST_SECONDS]
        if slow:
            what = f"{title} half, geometric mean of the {len(slow)} that took {LEAST_SECONDS} s"
            yield Target(what, statistics.geometric_mean(slow), "at least", 4)
    table(header, [*rows(("sdm",), 1), *rows(YARDSTICKS, 5)])
    yield Target("sdm, times as fast", gain("sdm"), "at least", 4)
    slowest = largest(1 / gain(name) for name in YARDSTICKS)
    yield Target("yardsticks, most time over the baseline's", slowest, "at most", 1.1)


def prove(case: Case, call: str, **options: Any) -> Result:
    X, y = case.load()
    if call == "average":
        return library.average_of(X, y, **options)
    if call == "logistic":
        y, options["family"] = np.asarray(y > 0, dtype=float), "binomial"
    return library.window_of(X, y, keep_models=False, **options)


def _frontier(settings: Settings) -> Iterator[Target]:
    limit = 30 * settings.effort
    rows, goals = [], []
    for name in filter(settings.wants, FRONTIER):
        case, call, options, has_target = FRONTIER[name]
        fit = isolated(prove, Case(case), call, threads=2, time_limit=limit, **options)
        described = ", ".join([call, *(f"{key}={value}" for key, value in options.items())])
        rows.append([case, described, fit["exact"], fit["models"], fit.time])
        if has_target:
            seconds = fit["seconds"] if fit["exact"] else math.inf
            goals.append(Target(f"{name}, seconds to a proof", seconds, "at most", 15))
    if rows:
        note(f"On two threads, for up to {limit:g} s.")
        table(["case", "call", "proven", "models", "s"], rows)
    yield from goals


def _million_models(settings: Settings) -> Iterator[Target]:
    if not (settings.wants("million") and settings.data):
        return
    options = {"evidence": Spec("AIC"), "ratio": 50, "max_models": 10**7, "keep_models": False}
    case = Case("ibk", settings.data)
    runs = [
        [isolated(library.window, case, threads=n, **options) for n in (1, 2)] for _ in range(3)
    ]
    one, two = (min(run["seconds"] for run in own) for own in zip(*runs, strict=True))
    table(
        ["case", "models", "1 thread, s", "2 threads, s"],
        [[case.name, runs[0][0]["models"], one, two]],
    )
    yield Target("a million models, gain from a second thread", one / two, "at least", 1.8)
