"""What each evidence costs in the window search, relative to BIC."""

import math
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
    judged: list[list[float]] = []

    def rows() -> Iterator[list[object]]:
        for case in cases:
            for evidence in EVIDENCES:
                fit, best = (isolated(search, case, evidence, limit, ratio) for ratio in (20, 1))
                trivial = isolated(trivial_search, case, evidence, limit)
                if evidence is BIC:
                    bic, bic_best, bic_trivial = fit, best, trivial
                figures = [
                    _seconds_per_node(fit) / _seconds_per_node(bic),
                    _seconds_per_node(best, trivial["search_seconds"])
                    / _seconds_per_node(bic_best, bic_trivial["search_seconds"]),
                    1e3 * (trivial["seconds"] - bic_trivial["seconds"]),
                ]
                if evidence not in (BIC, GAUSSIAN):
                    judged.append(figures)
                yield [case.name, evidence, fit.time, fit["exact"], fit["models"], *figures]

    note(
        f"One thread, a uniform prior, and a time limit of {limit:g} s. Set-up is the time added"
        " to BIC's on a problem of the same shape in which every column is a strong signal, so"
        " that there is almost nothing to search. A window's time per node includes scoring and"
        " sorting its models. That of the search for the best model alone leaves out the set-up."
    )
    figures = ["per node over BIC's", "the same for the best model alone", "set-up, ms"]
    table(["case", "evidence", "whole call, s", "exact", "models", *figures], rows())
    whole, alone, set_up = np.transpose(judged)
    told = alone[~np.isnan(alone)]
    targets(
        [
            Target("largest time per node over BIC's", largest(whole), "at most", 1.5),
            Target("the same for the best model alone", largest(told), "at most", 1.5),
            Target("largest added set-up, ms", largest(set_up), "at most", 5),
        ]
    )


def _seconds_per_node(fit: Result, set_up: float = 0) -> float:
    """NaN where the search is too short to tell from its set-up."""
    seconds = fit["search_seconds"] - set_up
    return float(seconds / max(fit["nodes"], 1)) if seconds > set_up else math.nan


def search(case: Case, evidence: Spec, limit: float, ratio: float) -> Result:
    options = {"evidence": evidence, "time_limit": limit, "ratio": ratio, "max_models": 10**8}
    return library.window(case, keep_models=False, repeat_for=0.2, **options)


def trivial_search(case: Case, evidence: Spec, limit: float) -> Result:
    rng = np.random.default_rng(1)
    X = rng.standard_normal(case.load()[0].shape)
    y = X.sum(axis=1) + 0.3 * rng.standard_normal(len(X))
    return library.window_of(
        X,
        y,
        keep_models=False,
        repeat_for=0.1,
        evidence=evidence,
        time_limit=limit,
        max_size=X.shape[1],
    )
