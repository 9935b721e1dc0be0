"""How often the default `average`'s predictive intervals cover new rows."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import library
from cases import autoregressive_columns, unit_slopes
from measure import Result, isolated, timed
from report import Target, largest, note, table, targets
from settings import Settings

SHAPES = ((47, 15), (30, 20), (40, 40), (100, 1000))
SIGNALS = (0, 3, 12)
LEVELS = np.array([0.8, 0.95])
CORRELATION = 0.3
R_SQUARED = 0.7
NEW_ROWS = 200
SECONDS_PER_DESIGN = 12
FEWEST_DATA_SETS, MOST_DATA_SETS = 5, 400


def run(settings: Settings) -> None:
    designs = [(n, p, k) for n, p in SHAPES for k in SIGNALS if settings.wants(f"sim_{n}_{p}_{k}")]
    if not designs:
        return
    gaps = []

    def rows() -> Iterator[list[object]]:
        for n, p, signals in designs:
            result = isolated(simulate, n, p, signals, settings.effort, timeout=3600)
            percent, errors = (result[key] + np.zeros(len(LEVELS)) for key in ("percent", "error"))
            gaps.append(percent - 100 * LEVELS)
            cells = [f"{c:.1f} ± {e:.1f}" for c, e in zip(percent, errors, strict=True)]
            counts = [result["data_sets"], result["stopped"]]
            yield [f"sim_{n}_{p}_{signals}", *counts, *cells, result["mse"], result.time]

    note(
        f"Cases are sim_n_p_signals, with AR({CORRELATION}) columns, noise variance 1 and, given"
        f" signals, R² = {R_SQUARED}. Each data set is fitted on two threads and scored on"
        f" {NEW_ROWS} new rows. Coverage is in percent, ± its standard error over data sets,"
        " which a larger --effort reduces."
    )
    levels = [f"{level:.0%} interval" for level in LEVELS]
    table(["case", "data sets", "not at tol", *levels, "squared error", "s per fit"], rows())
    targets(
        target
        for level, gap in zip(levels, np.transpose(gaps), strict=True)
        for target in (
            Target(f"{level}, largest gap in points", largest(abs(gap)), "at most", 5),
            Target(f"{level}, mean absolute gap in points", abs(gap).mean(), "at most", 2),
        )
    )


def simulate(n: int, p: int, signals: int, effort: float) -> Result:
    """Fit seeded data sets until the design's time or its number of data sets is used up."""
    fit = library.prepared("average", threads=2)
    deadline = time.perf_counter() + SECONDS_PER_DESIGN * effort
    covered, squared_errors, seconds, stopped = [], [], [], 0
    for seed in range(max(round(MOST_DATA_SETS * effort), FEWEST_DATA_SETS)):
        if seed >= FEWEST_DATA_SETS and time.perf_counter() > deadline:
            break
        rng = np.random.default_rng([n, p, signals, seed])
        X = autoregressive_columns(rng, n + NEW_ROWS, p, CORRELATION)
        y = rng.standard_normal(len(X))
        if signals:
            signal = X @ unit_slopes(rng, p, signals)
            y += signal * np.sqrt(R_SQUARED / (1 - R_SQUARED)) / signal.std()

        post, cost = timed(partial(fit, X[:n], y[:n]), repeat_for=0)
        predictive = post.predict(X[n:])
        # A value is inside a central interval exactly when its cdf is, and that needs no roots.
        from_median = np.abs(predictive.cdf(y[n:]) - 0.5)
        covered.append(100 * np.mean(from_median[:, np.newaxis] <= LEVELS / 2, axis=0))
        squared_errors.append(np.mean((y[n:] - predictive.mean) ** 2))
        seconds.append(cost["seconds"])
        stopped += bool(np.any(~(post.inclusion_error <= library.SAMPLING_TOL)))
    return Result(
        data_sets=len(covered),
        stopped=stopped,
        percent=np.mean(covered, axis=0),
        error=np.std(covered, axis=0, ddof=1) / np.sqrt(len(covered)),
        mse=np.mean(squared_errors),
        seconds=np.mean(seconds),
    )
