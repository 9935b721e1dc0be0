"""The default average on spectra, and with hundreds of signals."""

import numpy as np

import library
from measure import isolated
from report import Target, table, targets
from settings import Settings

# On one thread, beside the baseline.
DENSE = ["dense_2000_5000_100"]
# On two. The last spectra have so many peaks that small and large models compete.
LARGE = ["dense_5000_10000_200", "spectra_80_1000_10", "spectra_80_1000_20", "spectra_80_1000_40"]


def run(settings: Settings) -> None:
    goals = []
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
