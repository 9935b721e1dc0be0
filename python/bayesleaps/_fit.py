"""The two questions: Occam's window, and the whole posterior."""

import warnings
from collections.abc import Callable
from typing import Any, Unpack
lazy from concurrent.futures import Executor

from . import _core, _options
from ._data_options import DataOptions, require_known, spelt_out
from ._posterior import Posterior
from ._posterior.glm import SeparationWarning, separation_note
from ._posterior.status import FINISHED, why_not_proven
from ._posterior.stored import Stored
from ._reduce import as_reduced, is_searched_as_linear
from ._watch import Watch
from .evidence import BIC, Evidence, GaussianPrior, GPrior, ZellnerSiow
from .priors import BetaBinomial, ModelPrior, Uniform

# Signatures are read on import, and an alias keeps that from loading concurrent.futures.
type ExecutorOrNone = Executor | None

# For the average that a window's share is taken of. A share sums many models' errors, so the
# tolerance is below a sample's default.
_FOR_SHARE = {"method": "auto", "tol": 0.002}


class NotProvenWarning(UserWarning):
    """A search stopped before it had proved its answer, or met its tolerance."""


@spelt_out
def occam_window(
    X: Any,
    y: Any = None,
    *,
    evidence: Evidence | None = None,
    model_prior: ModelPrior | None = None,
    ratio: float = 20,
    strict: bool = False,
    nbest: int | None = None,
    max_models: int = 1_000_000,
    share: bool = False,
    max_size: int | None = None,
    threads: int | None = None,
    time_limit: float | None = 60,
    progress: bool | None = None,
    executor: ExecutorOrNone = None,
    **options: Unpack[DataOptions],
) -> Posterior:
    """Average over every model whose probability exceeds 1/`ratio` of the best one's.

    Args:
        X: An array or a pandas, polars or Arrow table; a formula; or the result of `reduce`.
        y: The response; the table, after a formula; nothing, after the result of `reduce`.
        evidence: The prior on coefficients. `BIC()` by default.
        model_prior: The prior over models. `Uniform()` by default.
        ratio: The width of the window. `inf` keeps every model.
        strict: Drop a model when a submodel of it is more probable.
        nbest: Keep at most so many models of each number of terms.
        max_models: A larger window, counted before `strict` applies, is an error.
        share: Also find `window_share`, the part of the whole posterior that the window holds.
        weights: Precisions, or outside "gaussian" frequencies. A zero weight deletes the row.
        cluster: A column's name, or a label for each row. Rows of one cluster may depend on each
            other in any way. Otherwise rows are taken as independent.
        equal_variance: With no clusters, False makes each row its own.
        absorb: Names of factors whose levels are in every linear model, and are not reported. The
            first is `cluster` too, unless that is given or False.
        always: Terms in every model, by name or position.
        groups: `{"name": [columns]}` that enter and leave together.
        requires: `{"b": ["a"]}`: the term b enters only with a.
        exclusive: `[["a", "b", "c"]]`: no model holds two terms of one list.
        heredity: A formula's interaction enters only with its main effects.
        max_size: The most columns in a model, besides the intercept and `always`.
        fit_intercept: Put an intercept in every model.
        family: "gaussian"; "binomial", where y has two values, or two columns that count successes
            and failures; "poisson" or "negative_binomial", for counts; "gamma", for positive
            amounts; "ordinal" or "multinomial", for classes; or "cox", where y has the columns time
            and event, or start, stop and event.
        link: For "binomial": "logit", which is the default, "probit" or "cloglog".
        strata: For "cox": a label for each row. Each stratum has its own baseline hazard.
        offset: Outside "gaussian", a known part of the linear predictor, such as log exposure.
        ties: "efron" or "breslow": how a Cox model treats tied times.
        dispersion: The variance of a Poisson or binomial count over the likelihood's. By default
            it is estimated where the data clearly show it to be above 1.
        missing: "raise", or "drop" to leave out incomplete rows.
        threads: By default, all that the affinity mask, a cgroup and OMP_NUM_THREADS allow.
        time_limit: Seconds, after which the best window found comes back with `exact=False`.
        progress: Whether long work shows a bar. By default it does on a terminal or in a notebook.
        executor: A `concurrent.futures.Executor` that does the search in place of threads.

    Ctrl-C raises KeyboardInterrupt, with the best window found as its `posterior`.
    """
    require_known(occam_window, options)
    settings = {
        "ratio": _options.number("ratio", ratio, above=1, or_equal=True, infinite=True),
        "strict": _options.switch("strict", strict),
        "nbest": _options.optional_count("nbest", nbest, least=1),
        "max_models": _options.count("max_models", max_models, least=1),
        "share": _options.switch("share", share),
        "max_size": _options.optional_count("max_size", max_size, least=0),
    }
    evidence = _instance("evidence", evidence, Evidence, BIC())
    model_prior = _instance("model_prior", model_prior, ModelPrior, Uniform())
    watch = Watch(threads, time_limit, progress, executor)
    return _search(_core.occam_window, X, y, options, evidence, model_prior, settings, watch)


@spelt_out
def average(
    X: Any,
    y: Any = None,
    *,
    evidence: Evidence | None = None,
    model_prior: ModelPrior | None = None,
    method: str = "auto",
    tol: float | None = None,
    seed: int = 0,
    max_size: int | None = None,
    threads: int | None = None,
    time_limit: float | None = 60,
    progress: bool | None = None,
    executor: ExecutorOrNone = None,
    **options: Unpack[DataOptions],
) -> Posterior:
    """Average over all models.

    Args:
        evidence: The prior on coefficients. `ZellnerSiow()` by default, or `GPrior("n")`
            outside "gaussian" with no clusters.
        model_prior: The prior over models. `BetaBinomial()` by default.
        method: "enumerate", "sample", or "auto" for the faster. The posterior meant is the same.
        tol: The largest error wanted in an inclusion probability: a proven bound when enumerating
            (1e-6 by default; 0 skips nothing), a standard error when sampling (0.005).
        seed: The same seed gives the same answer on any number of threads.
        time_limit: Seconds, after which a sampled estimate comes back with its standard errors.

    The other arguments are those of `occam_window`.
    """
    require_known(average, options)
    settings = {
        "method": _options.choice("method", method, ("auto", "enumerate", "sample")),
        "tol": None if tol is None else _options.number("tol", tol, or_equal=True),
        "seed": _options.seed(seed),
        "max_size": _options.optional_count("max_size", max_size, least=0),
    }
    usual = ZellnerSiow() if is_searched_as_linear(X, options) else GPrior("n")
    evidence = _instance("evidence", evidence, Evidence, usual)
    model_prior = _instance("model_prior", model_prior, ModelPrior, BetaBinomial())
    watch = Watch(threads, time_limit, progress, executor)
    return _search(_core.average, X, y, options, evidence, model_prior, settings, watch)


def _search(
    run: Callable[[_core.Problem, dict[str, Any]], _core.Posterior],
    X: Any,
    y: Any,
    options: DataOptions,
    evidence: Evidence,
    model_prior: ModelPrior,
    settings: dict[str, Any],
    watch: Watch,
) -> Posterior:
    """`settings` are those of this kind of search, checked. The posterior records them."""
    with watch:
        data = as_reduced(X, y, options, watch, symmetric=isinstance(evidence, GaussianPrior))
        request = settings | {
            "evidence": evidence._for_core(),
            "model_prior": model_prior._for_core(
                data._encoder.terms, data._structure.always.tolist()
            ),
        }
        core = run(data._problem, request | watch.options())
        record = settings | {
            "evidence": repr(evidence),
            "model_prior": repr(model_prior),
            "model_prior_used": model_prior._as_used(core.prior_b),
            "dropped_rows": data._dropped_rows,
        }
        record |= data._labels
        if settings.get("share") and watch.error is None:
            record |= _share(core, data._problem, request | _FOR_SHARE, watch)
        posterior = Posterior(Stored(core, data._encoder, record))
        if watch.error is not None:
            watch.error.posterior = posterior  # type: ignore[attr-defined]
    if separating := core.separating:
        names = tuple(data._encoder.columns[j] for j in separating)
        warnings.warn(separation_note(names), SeparationWarning, stacklevel=3)
    if core.stop_reason not in FINISHED:
        warnings.warn(why_not_proven(posterior._stored), NotProvenWarning, stacklevel=3)
    return posterior


def _share(
    window: _core.Posterior, problem: _core.Problem, request: dict[str, Any], watch: Watch
) -> dict[str, Any]:
    """The settings that give the window's share. Ctrl-C leaves them out, and the window stands."""
    try:
        whole = _core.average(problem, request | watch.options())
        share, is_bound = _core.window_share(window, whole)
    except (KeyboardInterrupt, _core.Cancelled) as stop:
        watch.error = watch.error or stop
        return {}
    return {"window_share": share, "window_share_is_bound": is_bound}


def _instance(name: str, value: Any, kind: type, default: Any) -> Any:
    if value is None:
        return default
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be an instance such as bl.{default!r}, not {value!r}.")
    return value
