"""The sampler's efficiency beside BAS, BMS and millipede, and a run at p = 100,000."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import library
from cases import Array, Case
from expected import FLS
from library import Spec
from measure import Result, isolated
from peers import millipede_chains, r
from report import Target, note, skipped, table, targets
from settings import Settings

SEEDS = 10
# This runs for about as long as the peers do.
LONG_TOL = 0.001
LONG_RUN = f"bayesleaps with tol={LONG_TOL}"
WIDE, WIDEST = "twins_500_10000", "twins_1000_100000"
WIDE_G, WIDE_COLUMNS, WIDE_EXPECTED_SIZE = 500, 10_000, 10

# The settings with the least squared error times seconds among those tried; see README.md.
R_SAMPLERS: dict[str, tuple[str, int, dict[str, Any]]] = {
    "BAS": ("bas_sample", 300_000, {"method": "AMCMC", "burn_in": 30_000}),
    "BMS": ("bms_sample", 50_000, {"mcmc": "bd"}),
}
MILLIPEDE = {"subset_size": 512, "explore": 0.2, "precision": "float64", "precompute_XX": True}
MILLIPEDE_SECONDS, MILLIPEDE_BURN_IN = 4, 500


def run(settings: Settings) -> None:
    parts = {"fls": _fls, WIDE: _wide, WIDEST: _widest}
    targets([goal for case in settings.select(parts) for goal in parts[case.name](case, settings)])


def _over_seeds(case: Case, **options: Any) -> Result:
    """Whole calls, with coefficients: inclusion as seeds x columns, and mean CPU seconds."""
    runs = [
        isolated(library.average, case, method="sample", seed=seed, **options)
        for seed in range(SEEDS)
    ]
    if failures := [one for one in runs if one.failure]:
        return failures[0]
    return Result(
        inclusion=np.array([one["inclusion"] for one in runs]),
        cpu=np.mean([one["cpu"] for one in runs]),
    )


def _compare(samplers: dict[str, Result], truth: Array) -> dict[str, float]:
    """Print and return each sampler's mean squared error times seconds; lower is better.

    Monte Carlo variance falls as 1 / seconds, so the product does not depend on a run's length.
    """
    rows, products = [], {}
    for name, result in samplers.items():
        error = np.mean((result["inclusion"] - truth) ** 2)
        products[name] = float(error * result["cpu"])
        rows.append([name, result.failure or result["cpu"], error, products[name]])
    table(["sampler", "CPU seconds per seed", "mean squared error", "product"], rows)
    return products


def _fls(case: Case, settings: Settings) -> Iterator[Target]:
    priors = {"evidence": Spec("GPrior", FLS.g), "model_prior": Spec("Uniform")}
    samplers = {
        "bayesleaps": _over_seeds(case, **priors),
        LONG_RUN: _over_seeds(case, tol=LONG_TOL, **priors),
    }
    for package, (function, steps, options) in R_SAMPLERS.items():
        if r.available(package, settings):
            length, timeout = math.ceil(steps * settings.effort), 300 * max(settings.effort, 1)
            result = r.run(function, case, timeout, g=FLS.g, seeds=SEEDS, steps=length, **options)
            if not result.failure:
                result.update(inclusion=result["values"].reshape(SEEDS, -1))
                result["cpu"] /= SEEDS
            samplers[package] = result
    note(f"fls, g = {FLS.g}, uniform prior: inclusion against the known answer, {SEEDS} seeds.")
    products = _compare(samplers, np.array(FLS.inclusion))
    best_peer = np.min([products.get(package, math.nan) for package in R_SAMPLERS])
    for name in "bayesleaps", LONG_RUN:
        gain = best_peer / products[name]
        yield Target(f"fls, {name}: times the better of BAS and BMS", gain, "at least", 200)


def _wide(case: Case, settings: Settings) -> Iterator[Target]:
    priors: dict[str, Any] = {
        "evidence": Spec("GPrior", WIDE_G),
        "model_prior": Spec("Bernoulli", WIDE_EXPECTED_SIZE / WIDE_COLUMNS),
    }
    long_run: dict[str, Any] = {"tol": 5e-4, "time_limit": 30, "threads": 2, "seed": SEEDS}
    reference = isolated(library.average, case, method="sample", **long_run | priors)
    samplers = {"bayesleaps": _over_seeds(case, **priors)}
    if not settings.no_peers:
        if millipede_chains.versions(settings.millipede_python):
            samplers["millipede"] = _millipede(case, settings)
        else:
            skipped("millipede", "the interpreter given by --millipede-python lacks it")
    note(
        f"{case.name}, g = {WIDE_G}, {WIDE_EXPECTED_SIZE} columns expected a priori, {SEEDS} seeds."
        " The reference is a long run of bayesleaps with another seed (largest standard error"
        f" {np.max(reference['error']):.2g}). millipede's time leaves out its set-up and burn-in."
    )
    products = _compare(samplers, reference["inclusion"])
    gain = products.get("millipede", math.nan) / products["bayesleaps"]
    yield Target(f"{case.name}, times as efficient as millipede", gain, "at least", 50)
    yield Target(
        f"{case.name}, millipede's distance from the reference, in standard errors",
        _distance_in_errors(samplers.get("millipede", Result()), reference),
        "at most",
        2.5,
    )


def _millipede(case: Case, settings: Settings) -> Result:
    seconds = MILLIPEDE_SECONDS * settings.effort
    return isolated(
        millipede_chains.sample,
        case,
        g=WIDE_G,
        expected_size=WIDE_EXPECTED_SIZE,
        seeds=SEEDS,
        seconds=seconds,
        burn_in=MILLIPEDE_BURN_IN,
        python=settings.millipede_python,
        timeout=300 + 4 * SEEDS * seconds,
        **MILLIPEDE,
    )


def _distance_in_errors(peer: Result, reference: Result) -> float:
    """Root mean square, over the uncertain columns; near 1 if both have the same posterior."""
    if "inclusion" not in peer or reference.failure:
        return math.nan
    uncertain = np.abs(reference["inclusion"] - 0.5) < 0.48
    chains = peer["inclusion"][:, uncertain]
    variance = chains.var(axis=0, ddof=1) / len(chains) + reference["error"][uncertain] ** 2
    gap = chains.mean(axis=0) - reference["inclusion"][uncertain]
    return float(np.sqrt(np.mean(gap**2 / variance)))


def _widest(case: Case, settings: Settings) -> Iterator[Target]:
    fit = isolated(library.average, case, threads=2)
    uncertain = math.nan if fit.failure else np.sum(np.abs(fit["inclusion"] - 0.5) < 0.4)
    error = np.max(fit["error"])
    table(
        ["case", "seconds on 2 threads", "steps", "stopped by", "largest error", "extra MB"],
        [[case.name, fit.time, fit["steps"], fit["stop_reason"], error, fit["megabytes"]]],
    )
    memory = fit["megabytes"] / fit["data_megabytes"]
    yield Target(f"{case.name}, inclusions between 0.1 and 0.9", uncertain, "at least", 5)
    yield Target(f"{case.name}, largest standard error", error, "at most", library.SAMPLING_TOL)
    yield Target(f"{case.name}, seconds", fit["seconds"], "at most", 60)
    yield Target(f"{case.name}, extra memory over X's size", memory, "under", 0.5)
