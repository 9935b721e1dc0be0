"""What factors, DataFrames and the import cost."""

import math
import subprocess
import sys

import numpy as np

import library
from cases import Array
from measure import Result, isolated, timed
from report import Target, largest, note, table, targets
from settings import Settings

TERMS = 40
SHAPES = [(47, 15), (1000, 40), (100_000, 50)]
IMPORTS = 7


def run(settings: Settings) -> None:
    rows = []
    for levels, rho in (3, 0.0), (3, 0.7), (5, 0.0), (5, 0.7):
        grouped, apart = (isolated(factor_window, levels, rho, as_terms) for as_terms in (1, 0))
        times = [grouped.time, apart.time, grouped["seconds"] / apart["seconds"]]
        rows.append([levels, rho, grouped["models"], apart["models"], apart["exact"], *times])
    note(f"A window over {TERMS} terms, every third a factor, on 500 rows and one thread.")
    counts = ["models", "models ungrouped", "ungrouped finished"]
    table(["levels", "correlation", *counts, "grouped, s", "ungrouped, s", "ratio"], rows)

    frames = []
    for shape in SHAPES:
        frame, array, copy = (
            1e3 * isolated(numeric_call, *shape, form)["seconds"]
            for form in ("frame", "array", "copy")
        )
        frames.append([*shape, frame, array, copy, frame - array - copy])
    table(["n", "p", "DataFrame, ms", "array, ms", "a copy, ms", "excess, ms"], frames)

    seconds = {"bayesleaps": math.inf, "numpy": math.inf}
    for module in [*seconds] * IMPORTS:
        seconds[module] = min(seconds[module], import_seconds(module))
    targets(
        [
            Target("grouped over ungrouped", largest(row[-1] for row in rows), "at most", 1),
            Target("DataFrame's excess, ms", largest(row[-1] for row in frames), "at most", 2),
            Target("import over numpy's", seconds["bayesleaps"] / seconds["numpy"], "at most", 1.5),
        ]
    )


def factor_window(levels: int, rho: float, as_terms: bool) -> Result:
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((500, TERMS))
    for j in range(1, TERMS):
        latent[:, j] = rho * latent[:, j - 1] + math.sqrt(1 - rho**2) * latent[:, j]
    blocks: list[Array] = []
    for j, values in enumerate(latent.T):
        level = values.argsort().argsort() * levels // len(values)
        blocks.append(
            1.0 * (level[:, None] == np.arange(1, levels)) if j % 3 == 2 else values[:, None]
        )
    y = sum(block @ rng.normal(0, 0.4, block.shape[1]) for block in blocks[::4])
    ends = np.cumsum([block.shape[1] for block in blocks])
    terms = np.split(np.arange(ends[-1]), ends[:-1])
    groups = {f"factor {j}": terms[j].tolist() for j in range(2, TERMS, 3)} if as_terms else None
    X, y = np.hstack(blocks), y + rng.standard_normal(500)
    return library.window_of(X, y, keep_models=False, groups=groups, time_limit=10)


def numeric_call(n: int, p: int, form: str) -> Result:
    import pandas as pd

    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    y = X.sum(axis=1) + 0.1 * rng.standard_normal(n)
    # One block a column, as read_csv leaves them.
    frame = pd.concat([pd.Series(X[:, j], name=f"v{j}") for j in range(p)], axis=1)
    data = (frame, pd.Series(y)) if form == "frame" else (X, y)
    fit = library.prepared("occam_window")
    return timed(X.copy if form == "copy" else lambda: fit(*data))[1]


def import_seconds(module: str) -> float:
    code = f"from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))
