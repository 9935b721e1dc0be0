"""What factors of many levels, and pairs of many columns, cost."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import bayesleaps as bl
from measure import Result, isolated, timed
from report import note, table
from settings import Settings

ROWS = 10_000
# The levels of each factor, and the number of plain columns.
CASES = {
    "levels_700": ([700], 2),
    "levels_2000": ([2000], 2),
    "levels_2000_plain_15": ([2000], 15),
    "levels_3_by_700": ([700] * 3, 2),
}


def run(settings: Settings) -> None:
    def rows() -> Iterator[list[object]]:
        for name in filter(settings.wants, CASES):
            levels, plain = CASES[name]
            window, whole = (
                isolated(fit, function=function, levels=levels, plain=plain)
                for function in ("occam_window", "average")
            )
            yield [name, window.time, whole.time, window["megabytes"], whole["megabytes"]]

    if any(map(settings.wants, CASES)):
        note(f"{ROWS:,} rows, on one thread. The target for `average` is twice the window's cost.")
    table(["case", "window, s", "average, s", "window, MB", "average, MB"], rows())
    if settings.wants("pairs_1001"):
        table(["case", "seconds"], [["pairs_1001", isolated(pairs).time]])


def fit(function: str, levels: list[int], plain: int) -> Result:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((ROWS, plain))).add_prefix("x")
    y = X.x0 + rng.standard_normal(ROWS)
    for i, count in enumerate(levels):
        group = rng.permutation(ROWS) % count
        X[f"f{i}"] = pd.Categorical(group)
        y += 3 * rng.standard_normal(count)[group]
    return timed(lambda: getattr(bl, function)(X, y, threads=1))[1]


def pairs() -> Result:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((574, 1001))
    y = X[:, 0] + rng.standard_normal(574)
    return timed(lambda: bl.average(X, y, method="enumerate", max_size=2, threads=1))[1]
