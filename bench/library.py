"""Measurements of bayesleaps that several suites share. Call them through `isolated`.

The library is imported inside the tasks, because peers' interpreters load these modules too.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from cases import Array, Case
from expected import WINDOWS
from measure import Result, timed

SAMPLING_TOL = 0.005  # the default of `average`


class Spec:
    """An evidence or a model prior by name, such as `Spec("GPrior", 47)`, built in the child."""

    def __init__(self, name: str, *args: Any) -> None:
        self.name, self.args = name, args

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.args))})"


def prepared(function: str, **options: Any) -> Callable[..., Any]:
    """A function of the library with its options bound, on one thread unless they say otherwise.

    A first call on a toy problem takes lazy imports out of the time and the memory.
    """
    import bayesleaps as bl

    bound = {"threads": 1, "progress": False} | {
        key: getattr(bl, value.name)(*value.args) if isinstance(value, Spec) else value
        for key, value in options.items()
    }
    # The tables say which searches were stopped.
    warnings.simplefilter("ignore")
    fit = getattr(bl, function)
    toy = np.random.default_rng(0).standard_normal((20, 4))
    fit(toy[:, 1:], toy[:, 0], progress=False)
    return lambda X, y, **more: fit(X, y, **bound, **more)


def window(case: Case, **options: Any) -> Result:
    return window_of(*case.load(), **options)


def window_of(
    X: Array, y: Array, keep_models: bool = True, repeat_for: float = 0.5, **options: Any
) -> Result:
    fit = prepared("occam_window", **options)
    post, cost = timed(lambda: fit(X, y), repeat_for)
    if keep_models:
        cost.update(which=post.models.which, prob=post.models.prob, best_bic=post.models.bic[0])
    return Result(
        cost,
        exact=post.exact,
        models=len(post.models),
        nodes=post.search.nodes,
        search_seconds=post.search.seconds,
    )


def average(case: Case, **options: Any) -> Result:
    return average_of(*case.load(), **options)


def average_of(X: Array, y: Array, coefficients: bool = True, **options: Any) -> Result:
    fit = prepared("average", **options)

    def call() -> Any:
        post = fit(X, y)
        if coefficients:
            _ = post.coef, post.coef_sd  # these are worked out on first use
        return post

    post, cost = timed(call)
    return Result(
        cost,
        exact=post.exact,
        inclusion=post.inclusion,
        error=post.inclusion_error,
        log_total=post.search.log_total,
        stop_reason=str(post.search.stop_reason),
        steps=post.search.nodes,
        data_megabytes=X.nbytes / 1e6,
    )


def model_keys(which: Any) -> list[bytes]:
    """A hashable key for each row of a models x columns table of zeros and ones."""
    return [row.tobytes() for row in np.asarray(which, dtype=bool)]


def is_known_window(case: Case, result: Result) -> bool:
    known = WINDOWS[case.name]
    return bool(
        result["models"] == known.models and abs(result["best_bic"] - known.best_bic) < 1e-4
    )
