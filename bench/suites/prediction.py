"""Predictive means, SDs and quantiles, beside a matrix product and R's predict.bicreg."""

from typing import Any

import numpy as np

import library
from cases import Array, Case, autoregressive_columns
from measure import Result, isolated, timed
from peers import r
from report import Target, note, table, targets
from settings import Settings

CASE = Case("ar_500_50_0.5")
MODELS = 1000
LEVELS = (0.1, 0.5, 0.9)
CRIME_ROWS = 2000


def run(settings: Settings) -> None:
    rows: list[list[object]] = []
    goals = []

    def measured(what: str, count: int, result: Result) -> Result:
        rows.append(
            [what, count, result.time, 1e6 * result["seconds"] / count, result["megabytes"]]
        )
        return result

    if settings.wants(CASE.name):
        note(f"{CASE.name} keeps its best {MODELS:,} models. Each call starts from a fresh fit.")
        base = measured("X @ a 50 x 50 matrix", 100_000, isolated(product, 100_000))
        own = measured("mean and SD", 100_000, isolated(moments, 100_000))
        large = measured("mean, SD and 3 quantiles", 1_000_000, isolated(everything, 1_000_000))
        goals += [
            Target("mean and SD over the product", own["seconds"] / base["seconds"], "at most", 3),
            Target("a million rows, MB beyond the input", large["megabytes"], "at most", 500),
        ]
    for case in settings.select(["uscrime"]):
        peer = Result()
        if r.available("BMA", settings):
            peer = r.run("predict_bicreg", case, 60, rows=CRIME_ROWS)
            measured("uscrime, predict.bicreg", CRIME_ROWS, peer)
        for method in "mixture", "bicreg":
            own = measured(f"uscrime, {method}", CRIME_ROWS, isolated(quantiles, case, method))
            speed = peer["seconds"] / own["seconds"]
            goals.append(Target(f"{method} quantiles, times as fast", speed, "at least", 50))
        gap = np.max(np.abs(own["values"] - peer["values"]))
        goals.append(Target("bicreg quantiles, largest distance from R's", gap, "at most", 0.005))
    table(["call", "rows", "seconds", "µs per row", "MB"], rows)
    targets(goals)


def new_rows(count: int) -> Array:
    return autoregressive_columns(np.random.default_rng(2), count, 50, 0.5)


def fresh_fits(count: int) -> list[Any]:
    X, y = CASE.load()
    fit = library.prepared("occam_window")
    prob = fit(X, y, ratio=2000).models.prob
    ratio = prob[0] / np.sqrt(prob[MODELS - 1] * prob[MODELS])
    return [fit(X, y, ratio=ratio) for _ in range(count)]


def product(count: int) -> Result:
    X, matrix = new_rows(count), new_rows(50)
    return timed(lambda: X @ matrix)[1]


def moments(count: int) -> Result:
    X, fits = new_rows(count), fresh_fits(200)

    def call() -> tuple[Array, Array]:
        predictive = fits.pop().predict(X, threads=1)
        return predictive.mean, predictive.sd

    return timed(call, repeat_for=0.25)[1]


def everything(count: int) -> Result:
    X, (post,) = new_rows(count), fresh_fits(1)

    def call() -> tuple[Array, Array, Array]:
        predictive = post.predict(X, threads=1)
        return predictive.mean, predictive.sd, predictive.quantile(LEVELS)

    return timed(call, repeat_for=0)[1]


def quantiles(case: Case, method: str) -> Result:
    """With the mean and the SD, which predict.bicreg gives too."""
    X, y = case.load()
    post = library.prepared("occam_window")(X, y)
    new = X[np.arange(CRIME_ROWS) % len(X)]

    def call() -> tuple[Array, Array, Array]:
        predictive = post.predict(new, method=method, threads=1)
        return predictive.mean, predictive.sd, predictive.quantile(LEVELS)

    (_, _, values), cost = timed(call)
    return Result(cost, values=values.ravel())
