"""Enumerating all models: the cost of one model beside BAS, and two large posteriors."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import library
from cases import Case
from expected import FLS, OZONE35, KnownPosterior
from library import Spec
from measure import Result, isolated
from peers import r
from report import Target, note, table, targets
from settings import Settings

# BAS stores every model, so it gets fewer columns. That favours it: its models are smaller.
OUR_COLUMNS, BAS_COLUMNS = 30, 18
OUR_CASE, BAS_CASE = (f"ar_200_{p}_0.5" for p in (OUR_COLUMNS, BAS_COLUMNS))
G = 200


def run(settings: Settings) -> None:
    goals: list[Target] = []
    if settings.wants(OUR_CASE):
        goals += _cost_per_model(settings)
    for case in settings.select(["ozone35", "fls"]):
        goals += _ozone35(case) if case.name == "ozone35" else _fls(case)
    targets(goals)


def _enumerate(case: Case, evidence: Spec, **options: Any) -> Result:
    uniform = Spec("Uniform")
    return isolated(
        library.average, case, method="enumerate", evidence=evidence, model_prior=uniform, **options
    )


def _cost_per_model(settings: Settings) -> Iterator[Target]:
    g_prior = Spec("GPrior", G)
    fixed, mixed = (
        _enumerate(Case(OUR_CASE), evidence, tol=0, time_limit=None)
        for evidence in (g_prior, Spec("ZellnerSiow"))
    )
    bas, bas_default = Result(), Result()
    if r.available("BAS", settings):
        bas = r.run("bas_enumerate", Case(BAS_CASE), 120, g=G, method="deterministic")
        bas_default = r.run("bas_enumerate", Case(BAS_CASE), 120, g=G, method="BAS", pivot="TRUE")
    runs = [
        ("bayesleaps, fixed g", OUR_COLUMNS, fixed),
        ("bayesleaps, Zellner-Siow", OUR_COLUMNS, mixed),
        ("BAS at its best settings, fixed g", BAS_COLUMNS, bas),
        ("BAS at its defaults, fixed g", BAS_COLUMNS, bas_default),
    ]
    nanoseconds = [1e9 * result["seconds"] / 2**p for _, p, result in runs]
    note("One thread, no model skipped, coefficients included; n = 200.")
    table(
        ["program", "p", "seconds", "ns per model", "MB"],
        (
            [name, p, result.time, cost, result["megabytes"]]
            for (name, p, result), cost in zip(runs, nanoseconds, strict=True)
        ),
    )
    fixed_ns, mixed_ns, bas_ns, bas_default_ns = nanoseconds
    yield Target("times BAS at its best, per model", bas_ns / fixed_ns, "at least", 3000)
    yield Target(
        "times BAS at its defaults, per model", bas_default_ns / fixed_ns, "at least", 3000
    )
    yield Target("Zellner-Siow's cost over fixed g's", mixed_ns / fixed_ns, "at most", 2)
    same_case = _enumerate(Case(BAS_CASE), g_prior, tol=0)
    distance = np.max(np.abs(same_case["inclusion"] - bas["values"]))
    yield Target(f"distance from BAS's inclusion at p = {BAS_COLUMNS}", distance, "at most", 1e-6)


def _against_known(case: Case, known: KnownPosterior, **options: Any) -> Result:
    result = _enumerate(case, Spec("GPrior", known.g), threads=2, **options)
    result["distance"] = np.abs(result["inclusion"] - np.array(known.inclusion))
    result["log_sum_distance"] = abs(result["log_total"] - known.log_sum_of_bayes_factors)
    figures = {
        "case": f"{case.name}, tol={options['tol']}",
        "seconds on 2 threads": result.time,
        "exact": result["exact"],
        "largest bound": np.max(result["error"]),
        "distance from known inclusion": np.max(result["distance"]),
        "from known log total": result["log_sum_distance"],
        "MB": result["megabytes"],
    }
    table(list(figures), [list(figures.values())])
    return result


def _ozone35(case: Case) -> Iterator[Target]:
    result = _against_known(case, OZONE35, tol=0, time_limit=None)
    yield Target("ozone35, error of inclusion", result["distance"].max(), "at most", 1e-6)
    yield Target("ozone35, error of log total", result["log_sum_distance"], "at most", 1e-6)


def _fls(case: Case) -> Iterator[Target]:
    result = _against_known(case, FLS, tol=0.01)
    # A stopped enumeration reports standard errors, which prove nothing.
    bound = np.max(result["error"]) if result["exact"] else math.inf
    uncovered = np.max(result["distance"] - result["error"] - FLS.error)
    yield Target("fls, bound proven within the default time limit", bound, "at most", 0.01)
    yield Target("fls, distance from known inclusion less the bound", uncovered, "at most", 0)
