"""The default average on genotypes beside susieR, on spectra, and with hundreds of signals."""

import math
from collections.abc import Iterator

import numpy as np

import library
from cases import Array
from measure import isolated
from peers import r
from report import Target, largest, note, table, targets
from settings import Settings

TRAITS = 30
GENOTYPES = (574, 1001)
# On one thread, beside the baseline.
DENSE = ["dense_2000_5000_100"]
# On two. The last spectra have so many peaks that small and large models compete.
LARGE = ["dense_5000_10000_200", "spectra_80_1000_10", "spectra_80_1000_20", "spectra_80_1000_40"]


def run(settings: Settings) -> None:
    goals = []
    if settings.wants("genotypes") and r.available("susieR", settings):
        goals += _genotypes(settings)
    rows = []
    for case in settings.select(DENSE + LARGE):
        threads = 1 if case.name in DENSE else 2
        fit = isolated(library.average, case, threads=threads, coefficients=False)
        error = float(np.max(fit["error"]))
        rows.append([case.name, threads, fit.time, np.sum(fit["inclusion"]), error])
        goals.append(Target(f"{case.name}, largest error", error, "at most", library.SAMPLING_TOL))
        if case.name in DENSE and settings.baseline_python:
            old = isolated(
                library.average, case, coefficients=False, python=settings.baseline_python
            )
            gain = old["seconds"] / fit["seconds"]
            goals.append(Target(f"{case.name}, times as fast as the baseline", gain, "at least", 5))
    table(["case", "threads", "seconds", "mean size", "largest error"], rows)
    targets(goals)


def _trait(X: Array, seed: int) -> tuple[Array, Array]:
    """One to five causes that explain 10% to 40% of the variance, and which columns they are."""
    rng = np.random.default_rng(seed)
    causes = rng.choice(X.shape[1], 1 + seed % 5, replace=False)
    signal = X[:, causes] @ (rng.normal(size=len(causes)) / X[:, causes].std(axis=0))
    noise = signal.std() * math.sqrt(1 / rng.choice([0.1, 0.2, 0.4]) - 1)
    return signal + noise * rng.normal(size=len(X)), np.bincount(causes, minlength=X.shape[1]) * 1.0


def _genotypes(settings: Settings) -> Iterator[Target]:
    values = r.run_on("genotypes", np.zeros((1, 1)), np.zeros(1), 60)["values"]
    X = np.ascontiguousarray(values.reshape(GENOTYPES, order="F"))
    seconds, scores = [], []
    for seed in range(math.ceil(TRAITS * settings.effort)):
        y, is_cause = _trait(X, seed)
        ours, peer = (
            isolated(library.average_of, X, y, coefficients=False),
            r.run_on("susie", X, y, 60),
        )
        seconds.append([ours["seconds"], peer["seconds"]])
        scores.append([np.sum((p - is_cause) ** 2) for p in (ours["inclusion"], peer["values"])])
    time, brier = np.mean(seconds, axis=0), np.mean(scores, axis=0)
    note(f"susieR's N3finemapping, {len(seconds)} traits. Brier scores are sums over columns.")
    table(
        ["", "mean seconds", "mean Brier score"],
        zip(["bayesleaps", "susie(L = 10)"], time, brier, strict=True),
    )
    note(f"The slowest of ours took {largest(own for own, _ in seconds):.3g} s.")
    yield Target("genotypes, times as fast as susie", time[1] / time[0], "at least", 5)
    yield Target("genotypes, Brier score over susie's", brier[0] / brier[1], "at most", 1)
