"""Default GLM averages beside the linear one, mombf, bas.glm and varbvs."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import library
from measure import Result, isolated
from peers import r
from report import Target, largest, note, table, targets
from settings import Settings
from suites.glm import FAMILIES, simulate

BESIDE_LINEAR = ((1000, 50), (1000, 200), (20_000, 24))
WIDE, WIDEST = (500, 10_000), (1000, 100_000)
SEEDS = 10
# This gives about the variance of mombf's run.
LONG_TOL = 0.0005
# The function, its steps, and how many times as efficient the goal is.
PEERS = {"mombf": ("mombf_ala", 5000, 20), "BAS": ("bas_glm", 5000, 2000)}


def run(settings: Settings) -> None:
    note("Columns are correlated 0.5 ** distance, with five signals.")
    parts = {"linear": _beside_linear, "peers": _beside_peers, "wide": _wide}
    targets([goal for name in filter(settings.wants, parts) for goal in parts[name](settings)])


def average(family: str, n: int, p: int, **options: Any) -> Result:
    return library.average_of(*simulate(family, n, p), family=family, **options)


def _beside_linear(settings: Settings) -> Iterator[Target]:
    ratios = []
    for coefficients in False, True:
        rows = []
        for n, p in BESIDE_LINEAR:
            linear, *others = (
                isolated(average, family, n, p, threads=2, coefficients=coefficients)["seconds"]
                for family in ("gaussian", *FAMILIES)
            )
            rows.append([f"{n:,} x {p}", linear, *others, largest(others) / linear])
        note(f"Seconds on two threads, {'with' if coefficients else 'without'} the coefficients.")
        table(["n x p", "gaussian", *FAMILIES, "slowest over gaussian"], rows)
        ratios = ratios or [float(row[-1]) for row in rows]
    yield Target("the search's time over the linear one's", largest(ratios), "at most", 10)


def _beside_peers(settings: Settings) -> Iterator[Target]:
    note(
        f"Logistic: the variance of inclusion over {SEEDS} seeds, averaged over columns, times CPU"
        " seconds. Our times include the coefficients."
    )
    for n, p in BESIDE_LINEAR[:2]:
        runs = {}
        for name, tol in {"bayesleaps": None, f"with tol={LONG_TOL}": LONG_TOL}.items():
            own = [isolated(average, "binomial", n, p, seed=seed, tol=tol) for seed in range(SEEDS)]
            runs[name] = np.mean([one["cpu"] for one in own]), [one["inclusion"] for one in own]
        peers = [package for package in PEERS if r.available(package, settings)]
        for package in peers:
            function, steps, _ = PEERS[package]
            steps = math.ceil(steps * settings.effort)
            result = r.run_on(function, *simulate("binomial", n, p), 900, seeds=SEEDS, steps=steps)
            runs[package] = result["cpu"] / SEEDS, np.resize(result["values"], (SEEDS, p))
        products = {name: cpu * np.var(all, 0, ddof=1).mean() for name, (cpu, all) in runs.items()}
        rows = ([name, cpu, products[name]] for name, (cpu, _) in runs.items())
        table([f"{n:,} x {p}", "CPU seconds per seed", "variance times seconds"], rows)
        for package in peers:
            for name in list(runs)[:2]:
                what = f"{n:,} x {p}, {name}: times {package}"
                yield Target(
                    what, products[package] / products[name], "at least", PEERS[package][2]
                )


def _wide(settings: Settings) -> Iterator[Target]:
    cases = [(family, *shape) for shape in (WIDE, WIDEST) for family in ("binomial", "cox")]
    fits = [isolated(average, *case, threads=1 if case[1:] == WIDE else 2) for case in cases]
    note("One thread at 10,000 columns, as varbvs has, and two at 100,000.")
    table(
        ["family", "n", "p", "seconds", "stopped by", "largest error", "extra MB"],
        (
            [*case, fit.time, fit["stop_reason"], np.max(fit["error"]), fit["megabytes"]]
            for case, fit in zip(cases, fits, strict=True)
        ),
    )
    errors = largest(np.max(fit["error"]) for fit in fits)
    yield Target("largest standard error", errors, "at most", library.SAMPLING_TOL)
    memory = largest(fit["megabytes"] / fit["data_megabytes"] for fit in fits[2:])
    yield Target("extra memory over X's size at 100,000 columns", memory, "under", 0.5)
    if r.available("varbvs", settings):
        peer = r.run_on("varbvs_logistic", *simulate("binomial", *WIDE), 900)["seconds"]
        slower = largest(fit["seconds"] for fit in fits[:2])
        yield Target(f"times varbvs, which took {peer:.3g} s", peer / slower, "at least", 10)
