"""What copied, dependent and ill-conditioned columns cost the window search."""

from collections.abc import Iterator

import numpy as np

import library
from measure import Result, isolated
from report import note, table
from settings import Settings

ROWS, COLUMNS, SIGNALS = 300, 40, 5
CASES = {
    "plain": {},
    "copies_1": {"copies": 1},
    "copies_8": {"copies": 8},
    "copies_20": {"copies": 20},
    "near_copies_5": {"copies": 5, "difference": 1e-6},
    "near_copies_20": {"copies": 20, "difference": 1e-6},
    "condition_1e4": {"condition": 1e4},
    "condition_1e7": {"condition": 1e7},
    "condition_1e10": {"condition": 1e10},
    "noise_1e-9": {"noise": 1e-9},
}


def run(settings: Settings) -> None:
    def rows() -> Iterator[list[object]]:
        for name in filter(settings.wants, CASES):
            result = isolated(window, **CASES[name])
            old = Result()
            if settings.baseline_python:
                old = isolated(window, python=settings.baseline_python, **CASES[name])
            gain = old["seconds"] / result["seconds"]
            yield [name, result["exact"], result["models"], result.time, old.time, gain]

    if any(map(settings.wants, CASES)):
        note(
            f"{ROWS} x {COLUMNS} with {SIGNALS} signals, on one thread. Near copies differ by 1e-6."
            " A condition number comes from singular values spread evenly in logs."
        )
    table(["case", "exact", "models", "seconds", "baseline", "times as fast"], rows())


def window(
    copies: int = 0, difference: float = 0, condition: float = 1, noise: float = 1.5
) -> Result:
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.standard_normal((n, COLUMNS)))[0] for n in (ROWS, COLUMNS))
    X = left * np.geomspace(1, 1 / condition, COLUMNS) @ right
    X /= X.std(axis=0)
    X[:, COLUMNS - copies :] = X[:, :copies] + difference * rng.standard_normal((ROWS, copies))
    y = X[:, :SIGNALS].sum(axis=1) + noise * rng.standard_normal(ROWS)
    return library.window_of(X, y, keep_models=False)
