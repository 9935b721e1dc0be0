"""millipede's weighted tempered Gibbs sampler, in an interpreter that may not be ours."""

import subprocess
import time
from functools import cache
from typing import Any

import numpy as np

from cases import Array, Case
from measure import Result, timed


@cache
def versions(python: str) -> dict[str, str]:
    """The versions of millipede and torch in that interpreter; empty if it lacks either."""
    names = ("millipede", "torch")
    script = f"from importlib.metadata import version; print(*map(version, {names}))"
    probe = subprocess.run([python, "-c", script], capture_output=True, text=True)
    return dict(zip(names, probe.stdout.split(), strict=False))


def sample(
    case: Case,
    g: float,
    expected_size: float,
    seeds: int,
    seconds: float,
    burn_in: int,
    precision: str,
    **options: Any,
) -> Result:
    """One chain per seed, under a g-prior and a Bernoulli prior on models.

    `cpu` is per chain and leaves out set-up and burn-in, which a long run would amortise.
    """
    import torch
    from millipede import NormalLikelihoodSampler

    torch.set_num_threads(1)
    # Each step gathers columns of X, so they are stored contiguously.
    X, y = (
        torch.from_numpy(np.asfortranarray(_without_intercept(values), dtype=precision))
        for values in case.load()
    )
    sampler, _ = timed(
        lambda: NormalLikelihoodSampler(
            X,
            y,
            S=float(expected_size),
            prior="gprior",
            c=float(g),
            include_intercept=False,
            verbose_constructor=False,
            **options,
        ),
        repeat_for=0,
    )
    with torch.inference_mode():
        chains = [_chain(sampler, seed, seconds, burn_in) for seed in range(seeds)]
    inclusion, cpu, steps = map(np.array, zip(*chains, strict=True))
    return Result(inclusion=inclusion, cpu=cpu.mean(), steps=steps.mean())


def _chain(sampler: Any, seed: int, seconds: float, burn_in: int) -> tuple[Array, float, int]:
    states = sampler.mcmc_chain(T_burnin=burn_in, T=10**9, seed=seed)
    for _ in range(burn_in):
        next(states)
    weighted, total, steps = np.zeros(sampler.P), 0.0, 0
    start = time.process_time()
    while (spent := time.process_time() - start) < seconds:
        _, state = next(states)
        weight = state.weight.item()
        weighted += weight * state.pip.numpy()
        total += weight
        steps += 1
    return weighted / total, spent, steps


def _without_intercept(values: Array) -> Array:
    """The n - 1 coordinates orthogonal to a constant, by a Householder reflection.

    millipede's g-prior would shrink an intercept. With none, on these coordinates, its posterior
    is exactly the one with a flat prior on the intercept.
    """
    centred = values - values.mean(axis=0)
    reflected: Array = centred[1:] - centred[0] / (1 + np.sqrt(len(values)))
    return reflected
