"""Exact windows at large p and n, on one thread and on two."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

import library
from cases import Array, Case, add_noise, unit_slopes
from expected import WINDOWS
from measure import Result, isolated, timed
from report import Target, note, table, targets
from settings import Settings

WIDEST = "ar_20000_1000_0.3"
HARDEST = "sdm"
TALL = "tall"
TALL_SHAPE = (1_000_000, 50)

Order = Literal["C", "F"]


def run(settings: Settings) -> None:
    results: dict[Case, tuple[Result, Result]] = {}

    def rows(cases: list[Case]) -> Iterator[list[object]]:
        for case in cases:
            # One thread gets no time limit, so that the speed-up is that of a whole search.
            one = isolated(library.window, case, time_limit=None)
            two = isolated(library.window, case, threads=2)
            results[case] = one, two
            answer = [two["exact"], two["models"], f"{two['best_bic']:.4f}"]
            times = [one.time, two.time, _speedup(one, two)]
            yield [case.name, *answer, library.is_known_window(case, two), *times, two["megabytes"]]

    header = ["case", "exact", "models", "best BIC", "as known"]
    table(
        [*header, "1 thread, s", "2 threads, s", "speed-up", "MB"], rows(settings.select(WINDOWS))
    )
    goals = list(_search_targets(results))
    if settings.wants(TALL):
        goals += _tall_targets()
    targets(goals)


def _speedup(one: Result, two: Result) -> float:
    return float(one["seconds"] / two["seconds"]) if two.get("exact") else math.nan


def _search_targets(results: dict[Case, tuple[Result, Result]]) -> Iterator[Target]:
    if results:
        solved = sum(
            library.is_known_window(case, two) and two["exact"]
            for case, (_, two) in results.items()
        )
        yield Target("cases exact and as known, by default", solved, "at least", len(results))
        long = [_speedup(one, two) for one, two in results.values() if one["seconds"] > 1]
        least = float(np.min(long)) if long else math.nan
        yield Target("least speed-up of searches over a second", least, "at least", 1.8)
    for case, (one, _) in results.items():
        if case.name == WIDEST:
            ratio = one["seconds"] / isolated(gram, case)["seconds"]
            yield Target(f"{WIDEST}, in multiples of X.T @ X", ratio, "at most", 10)
        if case.name == HARDEST:
            share = _share(isolated(library.window, case, threads=2, time_limit=2), one)
            yield Target(f"{HARDEST} in 2 s, % of the window's probability", share, "at least", 99)


def _share(stopped: Result, complete: Result) -> float:
    if stopped.failure or not complete.get("exact"):
        return math.nan
    found = set(library.model_keys(stopped["which"]))
    held = [key in found for key in library.model_keys(complete["which"])]
    return float(100 * complete["prob"][held].sum())


def _tall_targets() -> list[Target]:
    megabytes = math.prod(TALL_SHAPE) * 8 / 1e6
    rows, goals = [], []
    for order in "CF":
        ours, product = isolated(tall_window, order), isolated(tall_gram, order)
        rows.append([order, ours["exact"], ours.time, product.time, ours["megabytes"]])
        ratio, memory = ours["seconds"] / product["seconds"], ours["megabytes"] / megabytes
        goals += [
            Target(f"tall, {order} order, in multiples of X.T @ X", ratio, "at most", 4),
            Target(f"tall, {order} order, extra memory over X's size", memory, "under", 0.1),
        ]
    note(f"Tall data: {TALL_SHAPE[0]:,} x {TALL_SHAPE[1]} ({megabytes:.0f} MB), one thread.")
    table(["memory order", "exact", "bayesleaps, s", "X.T @ X, s", "extra MB"], rows)
    return goals


def _tall(order: Order) -> tuple[Array, Array]:
    rng = np.random.default_rng(1)
    X = rng.standard_normal(TALL_SHAPE)
    return np.asarray(X, order=order), add_noise(rng, X @ unit_slopes(rng, X.shape[1], 20))


def _time_gram(X: Array) -> Result:
    return timed(lambda: X.T @ X, repeat_for=1)[1]


def gram(case: Case) -> Result:
    return _time_gram(case.load()[0])


def tall_gram(order: Order) -> Result:
    return _time_gram(_tall(order)[0])


def tall_window(order: Order) -> Result:
    return library.window_of(*_tall(order), repeat_for=2)
