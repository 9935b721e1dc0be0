"""The sampler's errors on problems that can hide a mode, against their known answers."""

import math
import time
import warnings
from typing import Any

import numpy as np

from measure import Result, isolated
from report import Target, table, targets
from settings import Settings
from suites.glm import FAMILIES

PROBLEMS = 1000
WIDE_GLMS = 300


def run(settings: Settings) -> None:
    for name, count in {"mixed": PROBLEMS, "wide_glms": WIDE_GLMS}.items():
        if settings.wants(name):
            count = math.ceil(count * settings.effort)
            _report(isolated(sample_all, count, name == "wide_glms", timeout=3600)["trials"])


def _report(trials: list[dict[str, Any]]) -> None:
    groups = {
        name: [t for t in trials if t["setting"] == name]
        for name in sorted({t["setting"] for t in trials})
    }
    figures = {name: _figures(group) for name, group in (groups | {"all": trials}).items()}
    header = ["converged", "within 2 errors", "within 1", "off by 0.05", "mean seconds"]
    table(["setting", *header], ([name, *row] for name, row in figures.items()))
    converged, in_two, in_one, wrong, _ = figures["all"]
    targets(
        [
            Target("share that converge", converged, "at least", 0.95),
            Target("share of doubtful terms within two errors", in_two, "at least", 0.9),
            Target("within one", in_one, "at most", 0.85),
            Target("converged, but with a term off by over 0.05", wrong, "at most", 2),
        ]
    )


def _figures(trials: list[dict[str, Any]]) -> list[float]:
    misses = np.concatenate([trial["in_errors"] for trial in trials])
    return [
        float(np.mean([trial["converged"] for trial in trials])),
        float(np.mean(misses <= 2)),
        float(np.mean(misses <= 1)),
        sum(trial["converged"] and trial["worst"] > 0.05 for trial in trials),
        float(np.mean([trial["seconds"] for trial in trials])),
    ]


def sample_all(count: int, wide_glms: bool) -> Result:
    import bayesleaps as bl
    from hard_posteriors import problem

    warnings.simplefilter("ignore")
    trials = []
    for seed in range(count):
        # Each family meets all six structures in turn.
        one = problem(seed, FAMILIES[seed // 6 % 3] if wide_glms else None)
        truth, start = one.truth(), time.perf_counter()
        post = bl.average(one.X, one.y, method="sample", progress=False, **one.options)
        seconds, miss = time.perf_counter() - start, np.abs(post.inclusion - truth)
        doubtful = np.abs(truth - 0.5) < 0.48
        trials.append(
            {
                "setting": one.setting,
                "seconds": seconds,
                "converged": post.search.stop_reason == "converged",
                "worst": np.nanmax(miss),
                "in_errors": miss[doubtful] / post.inclusion_error[doubtful],
            }
        )
    return Result(trials=trials)
