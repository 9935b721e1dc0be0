"""What each evidence costs in the window search, relative to BIC."""

from collections.abc import Iterator

import numpy as np

import library
from cases import YARDSTICKS, Case
from library import Spec
from measure import Result, isolated
from report import Target, largest, note, table, targets
from settings import Settings

BIC = Spec("BIC")
# Its ridge residual and determinant make a node dearer by design, so no target covers it.
GAUSSIAN = Spec("GaussianPrior", 1.0)
EVIDENCES = (
    BIC,
    Spec("AIC"),
    Spec("GPrior", "n"),
    Spec("HyperG"),
    Spec("HyperGN"),
    Spec("ZellnerSiow"),
    Spec("Robust"),
    Spec("EmpiricalBayes"),
    GAUSSIAN,
)
TIME_LIMIT = 2


def run(settings: Settings) -> None:
    cases = settings.select(YARDSTICKS)
    if not cases:
        return
    limit = TIME_LIMIT * settings.effort
    per_node: list[float] = []
    setup: list[float] = []

    def rows() -> Iterator[list[object]]:
        for case in cases:
            for evidence in EVIDENCES:
                fit = isolated(search, case, evidence, limit)
                trivial = isolated(trivial_search, case, evidence, limit)
                if evidence is BIC:
                    bic, bic_trivial = fit, trivial
                relative = _seconds_per_node(fit) / _seconds_per_node(bic)
                added = 1e3 * (trivial["seconds"] - bic_trivial["seconds"])
                if evidence not in (BIC, GAUSSIAN):
                    per_node.append(relative)
                    setup.append(added)
                counts = [fit["exact"], fit["models"], fit["nodes"]]
                yield [case.name, evidence, fit.time, *counts, relative, added]

    note(
        f"One thread, a uniform prior, and a time limit of {limit:g} s. Set-up is the time added"
        " to BIC's on a problem of the same shape in which every column is a strong signal, so"
        " that there is almost nothing to search."
    )
    header = ["case", "evidence", "whole call, s", "exact", "models", "nodes"]
    table([*header, "time per node / BIC's", "set-up, ms"], rows())
    targets(
        [
            Target("largest time per node over BIC's", largest(per_node), "at most", 1.5),
            Target("largest added set-up, ms", largest(setup), "at most", 5),
        ]
    )


def _seconds_per_node(fit: Result) -> float:
    return float(fit["search_seconds"] / max(fit["nodes"], 1))


def search(case: Case, evidence: Spec, limit: float) -> Result:
    return library.window(case, keep_models=False, evidence=evidence, time_limit=limit)


def trivial_search(case: Case, evidence: Spec, limit: float) -> Result:
    rng = np.random.default_rng(1)
    X = rng.standard_normal(case.load()[0].shape)
    y = X.sum(axis=1) + 0.3 * rng.standard_normal(len(X))
    return library.window_of(
        X, y, keep_models=False, repeat_for=0.1, evidence=evidence, time_limit=limit
    )
