"""Every public Python call, on one simulated data set. Import it only in a measuring process."""

import io
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import sparse

import bayesleaps as bl
from bayesleaps._posterior.stored import Stored
from cases import Study

# A name, and a function that prepares the call that is timed, so that no call finds another's work.
Calls = Iterator[tuple[str, Callable[[], Callable[[], Any]]]]


def all_calls(study: Study) -> Calls:
    plt.switch_backend("agg")
    for group in _fits, _storages, _rows, _results, _plots, _families, _comparisons:
        yield from group(study)


def _plain(calls: dict[str, Callable[[], Any]]) -> Calls:
    for name, call in calls.items():
        yield name, partial(lambda call: call, call)


def _fresh(stored: Stored) -> bl.Posterior:
    """A copy would go through the stored format, for which a GLM fits all its models."""
    parts = [Stored(part.core, part.encoder, part.settings) for part in stored.parts]
    return bl.pool(map(bl.Posterior, parts)) if parts[1:] else bl.Posterior(parts[0])


def _on_fresh(
    post: bl.Posterior, calls: dict[str, Callable[[Any], Any]], suffix: str = ""
) -> Calls:
    for name, call in calls.items():
        yield name + suffix, partial(lambda call: partial(call, _fresh(post._stored)), call)


def _fits(study: Study) -> Calls:
    X, y = study.X, study.y
    frame = pd.DataFrame(X).add_prefix("x")
    table = frame.assign(y=y, region=np.array(list("abcd"))[np.arange(len(y)) % 4])
    chunks = list(zip(np.array_split(X, 10), np.array_split(y, 10), strict=True))
    regressor = bl.sklearn.BMARegressor().fit(X, y)
    yield from _plain(
        {
            "occam_window, array": lambda: bl.occam_window(X, y),
            "occam_window, DataFrame": lambda: bl.occam_window(frame, y),
            "occam_window, formula with a factor": lambda: bl.occam_window("y ~ .", table),
            "occam_window, formula with ns": lambda: bl.occam_window(
                "y ~ . - x0 + ns(x0, 4)", table
            ),
            "occam_window, requires and exclusive": lambda: bl.occam_window(
                X, y, requires={1: [0]}, exclusive=[[2, 3, 4]]
            ),
            "occam_window, share=True": lambda: bl.occam_window(X, y, share=True),
            "average": lambda: bl.average(X, y),
            "reduce": lambda: bl.reduce(X, y),
            "reduce_chunks, 10 chunks": lambda: bl.reduce_chunks(chunks),
            "sensitivity": lambda: bl.sensitivity(X, y),
            "BMARegressor.fit": lambda: bl.sklearn.BMARegressor().fit(X, y),
            "BMARegressor.predict": lambda: regressor.predict(study.new_X, return_std=True),
            "BMARegressor.transform": lambda: regressor.transform(study.new_X),
        }
    )
    by_formula = bl.occam_window("y ~ .", table)
    yield from _on_fresh(by_formula, {"predict: mean, formula": lambda p: p.predict(table).mean})


def _storages(study: Study) -> Calls:
    X, y, n = study.X, study.y, len(study.y)
    small = np.digitize(X, [-0.5, 0.5]).astype(np.int8)
    thin = sparse.csc_array(X * (X > 1.5))
    centred = X - X.mean(axis=0)
    products = centred.T @ centred, centred.T @ y, n * y.var()
    both = np.corrcoef(X.T, y)
    z = both[-1, :-1] * np.sqrt((n - 2) / (1 - both[-1, :-1] ** 2))
    reduced = bl.reduce(X, y)
    yield from _plain(
        {
            "average, int8": lambda: bl.average(small, y),
            "average, sparse": lambda: bl.average(thin, y),
            "reduce_gram": lambda: bl.reduce_gram(*products, n),
            "reduce_summary": lambda: bl.reduce_summary(both[:-1, :-1], z, n),
            "pickle and unpickle, Reduced": lambda: pickle.loads(pickle.dumps(reduced)),
        }
    )
    yield from _on_fresh(bl.average(thin, y), {"predict: sd, sparse": lambda p: p.predict(thin).sd})


def _rows(study: Study) -> Calls:
    X, new = study.narrow()
    y, units = study.y, np.arange(len(study.y)) // 5
    table = pd.DataFrame(X).add_prefix("x").assign(unit=units, wave=np.arange(len(y)) % 5)
    rng = np.random.default_rng(0)
    parts = [bl.average(X + 0.1 * rng.standard_normal(X.shape), y) for _ in range(10)]
    yield from _plain(
        {
            "average, cluster": lambda: bl.average(X, y, cluster=units),
            "average, equal_variance=False": lambda: bl.average(X, y, equal_variance=False),
            "average, absorb": lambda: bl.average(table, y, absorb=["unit", "wave"]),
            "average, binomial, cluster": lambda: bl.average(
                X, study.ill, family="binomial", cluster=units
            ),
            "pool of 10": lambda: bl.pool(parts),
        }
    )
    panel = bl.average(table, y, absorb=["unit", "wave"])
    yield from _on_fresh(panel, {"predict: sd, absorb": lambda post: post.predict(table).sd})
    calls: dict[str, Callable[[Any], Any]] = {
        "summary": lambda post: str(post.summary()),
        "predict: sd": lambda post: post.predict(new).sd,
        "predict: interval": lambda post: post.predict(new).interval(),
        "contrast: interval": lambda post: post.contrast(new, X[0]).interval(),
    }
    yield from _on_fresh(bl.pool(parts), calls, ", pool of 10")


def _results(study: Study) -> Calls:
    new, y = study.new_X, study.y
    calls: dict[str, Callable[[Any], Any]] = {
        "summary": lambda post: str(post.summary()),
        "summary: to_latex": lambda post: post.summary().to_latex(),
        "summary: to_markdown": lambda post: post.summary().to_markdown(),
        "to_frame": lambda post: post.to_frame(),
        "models.to_frame": lambda post: post.models.to_frame(),
        "models.coef": lambda post: post.models.coef,
        "effects().to_frame": lambda post: post.effects().to_frame(),
        "covariance": lambda post: post.covariance(),
        "sample(1000)": lambda post: post.sample(1000),
        "jointness": lambda post: post.jointness(),
        "credible_sets": lambda post: post.credible_sets(),
        "any_inclusion": lambda post: post.any_inclusion([0, 1, 2]),
        "median_model": lambda post: post.median_model().coef,
        "pickle and unpickle": lambda post: pickle.loads(pickle.dumps(post)),
        "predict: mean": lambda post: post.predict(new).mean,
        "predict: sd": lambda post: post.predict(new).sd,
        "predict: interval": lambda post: post.predict(new).interval(),
        "predict: log_score": lambda post: post.predict(new).log_score(y),
        "predict: crps": lambda post: post.predict(new).crps(y),
        "predict: sample(10)": lambda post: post.predict(new).sample(10),
        "contrast: sd": lambda post: post.contrast(new, new[0]).sd,
        "contrast: interval": lambda post: post.contrast(new, new[0]).interval(),
    }
    yield from _on_fresh(bl.occam_window(study.X, y), calls, ", of a window")
    yield from _on_fresh(bl.average(study.X, y), calls, ", of an average")


def _drawn(plot: Callable[[Any], Any]) -> Callable[[Any], None]:
    def draw(subject: Any) -> None:
        plot(subject).figure.savefig(io.BytesIO(), format="png")
        plt.close("all")

    return draw


def _plots(study: Study) -> Calls:
    plots: dict[str, Callable[[Any], Any]] = {
        name: getattr(bl.plot, name)
        for name in ("coefficients", "models", "inclusion", "forest", "size", "chains", "manhattan")
    }
    plots["bands"] = lambda post: bl.plot.bands(post.predict(study.new_X))
    plots["calibration"] = lambda post: bl.plot.calibration(post.predict(study.X), study.y)
    plots["density"] = lambda post: bl.plot.density(post.predict(study.new_X))
    post = bl.average(study.X, study.y, method="sample")
    yield from _on_fresh(post, {f"plot.{name}": _drawn(plot) for name, plot in plots.items()})


def _families(study: Study) -> Calls:
    X, new = study.narrow()
    times = np.column_stack([study.time, study.ill])
    strata = np.arange(len(X)) % 3
    fits: dict[str, tuple[Any, dict[str, Any]]] = {
        "binomial": (study.ill, {}),
        "probit": (study.ill, {"family": "binomial", "link": "probit"}),
        "cloglog": (study.ill, {"family": "binomial", "link": "cloglog"}),
        "poisson": (study.visits, {}),
        "negative_binomial": (study.claims, {}),
        "gamma": (study.cost, {}),
        "ordinal": (study.grade, {}),
        "multinomial": (study.grade, {}),
        "cox": (times, {}),
        "cox, strata and late entry": (
            np.column_stack([study.time / 2, times]),
            {"family": "cox", "strata": strata},
        ),
    }
    for name, (y, options) in fits.items():
        for fit in bl.occam_window, bl.average:
            call = partial(fit, X, y, **(options or {"family": name}))
            yield from _plain({f"{fit.__name__}, {name}": call})
    of_any: dict[str, Callable[[Any], Any]] = {
        "summary": lambda post: str(post.summary()),
        "ratios": lambda post: post.ratios(),
        "predict: mean": lambda post: post.predict(new).mean,
        "predict: sd": lambda post: post.predict(new).sd,
        "predict: interval": lambda post: post.predict(new).interval(),
        "contrast: ratios": lambda post: post.contrast(new, X[0]).ratios(),
        "pickle": pickle.dumps,
    }
    for family in "binomial", "negative_binomial", "gamma", "multinomial", "cox":
        y = fits[family][0]
        post = bl.average(X, y, family=family)
        yield from _on_fresh(post, of_any | _of_family(family, new, y), f", {family}")
    classifier = bl.sklearn.BMAClassifier().fit(X, study.ill)
    yield from _plain(
        {
            "BMAClassifier.fit": lambda: bl.sklearn.BMAClassifier().fit(X, study.ill),
            "BMAClassifier.predict_proba": lambda: classifier.predict_proba(new),
        }
    )


def _of_family(family: str, new: Any, y: Any) -> dict[str, Callable[[Any], Any]]:
    if family == "cox":
        return {
            "survival, 3 times": lambda post: post.survival(new, [0.5, 1, 2]),
            "survival, 3 times: interval": lambda post: post.survival(new, [0.5, 1, 2]).interval(),
            "plot.survival, 3 rows": _drawn(lambda post: bl.plot.survival(post.survival(new[:3]))),
            "log_partial_likelihood": lambda post: post.log_partial_likelihood(new, y),
        }
    calls = {"predict: log_score": lambda post: post.predict(new).log_score(y)}
    if family in ("negative_binomial", "gamma"):
        calls["outcome: interval"] = lambda post: post.predict(new).outcome.interval()
        calls["outcome: cdf"] = lambda post: post.predict(new).outcome.cdf(y)
    return calls


def _comparisons(study: Study) -> Calls:
    line = bl.models.GaussianLinear()
    fit = line.fit(study.X, study.y)
    evidences = dict(enumerate(study.y))
    yield from _plain(
        {
            "GaussianLinear.fit": lambda: line.fit(study.X, study.y),
            "GaussianLinear: predict": lambda: fit.predict(study.new_X).interval(),
            "compare and summary, n models": lambda: str(bl.compare(evidences).summary()),
        }
    )
