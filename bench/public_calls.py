"""Every public Python call, on one simulated data set. Import it only in a measuring process."""

import copy
import io
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bayesleaps as bl
from cases import Study

# A name, and a function that prepares the call that is timed, so that no call finds another's work.
Calls = Iterator[tuple[str, Callable[[], Callable[[], Any]]]]


def all_calls(study: Study) -> Calls:
    plt.switch_backend("agg")
    for group in _fits, _results, _plots, _families, _comparisons:
        yield from group(study)


def _plain(calls: dict[str, Callable[[], Any]]) -> Calls:
    for name, call in calls.items():
        yield name, partial(lambda call: call, call)


def _on_fresh(
    post: bl.Posterior, calls: dict[str, Callable[[Any], Any]], suffix: str = ""
) -> Calls:
    for name, call in calls.items():
        yield name + suffix, partial(lambda call: partial(call, copy.copy(post)), call)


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
            "occam_window, share=True": lambda: bl.occam_window(X, y, share=True),
            "average": lambda: bl.average(X, y),
            "reduce": lambda: bl.reduce(X, y),
            "reduce_chunks, 10 chunks": lambda: bl.reduce_chunks(chunks),
            "sensitivity, 8 fits": lambda: bl.sensitivity(X, y),
            "BMARegressor.fit": lambda: bl.sklearn.BMARegressor().fit(X, y),
            "BMARegressor.predict": lambda: regressor.predict(study.new_X, return_std=True),
        }
    )
    by_formula = bl.occam_window("y ~ .", table)
    yield from _on_fresh(by_formula, {"predict: mean, formula": lambda p: p.predict(table).mean})


def _results(study: Study) -> Calls:
    new, y = study.new_X, study.y
    calls: dict[str, Callable[[Any], Any]] = {
        "summary": lambda post: str(post.summary()),
        "to_frame": lambda post: post.to_frame(),
        "models.to_frame": lambda post: post.models.to_frame(),
        "models.coef": lambda post: post.models.coef,
        "effects().to_frame": lambda post: post.effects().to_frame(),
        "covariance": lambda post: post.covariance(),
        "sample(1000)": lambda post: post.sample(1000),
        "jointness": lambda post: post.jointness(),
        "median_model": lambda post: post.median_model().coef,
        "pickle and unpickle": lambda post: pickle.loads(pickle.dumps(post)),
        "predict: mean": lambda post: post.predict(new).mean,
        "predict: sd": lambda post: post.predict(new).sd,
        "predict: interval": lambda post: post.predict(new).interval(),
        "predict: log_score": lambda post: post.predict(new).log_score(y),
        "predict: crps": lambda post: post.predict(new).crps(y),
        "predict: sample(10)": lambda post: post.predict(new).sample(10),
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
        for name in ("coefficients", "models", "inclusion", "forest", "size", "chains")
    }
    plots["bands"] = lambda post: bl.plot.bands(post.predict(study.new_X))
    plots["calibration"] = lambda post: bl.plot.calibration(post.predict(study.X), study.y)
    plots["density"] = lambda post: bl.plot.density(post.predict(study.new_X))
    post = bl.average(study.X, study.y, method="sample")
    yield from _on_fresh(post, {f"plot.{name}": _drawn(plot) for name, plot in plots.items()})


def _families(study: Study) -> Calls:
    X, new = (np.ascontiguousarray(x[:, : study.glm_columns]) for x in (study.X, study.new_X))
    responses = {
        "binomial": study.ill,
        "poisson": study.visits,
        "cox": np.column_stack([study.time, study.ill]),
    }
    for family, y in responses.items():
        fits = (bl.occam_window, bl.average)
        yield from _plain(
            {f"{fit.__name__}, {family}": partial(fit, X, y, family=family) for fit in fits}
        )
    logistic: dict[str, Callable[[Any], Any]] = {
        "ratios": lambda post: post.ratios(),
        "predict: mean": lambda post: post.predict(new).mean,
        "predict: interval": lambda post: post.predict(new).interval(),
    }
    yield from _on_fresh(bl.occam_window(X, study.ill, family="binomial"), logistic, ", binomial")
    cox = bl.occam_window(X, responses["cox"], family="cox")
    yield from _on_fresh(cox, {"survival, 3 times": lambda post: post.survival(new, [0.5, 1, 2])})
    classifier = bl.sklearn.BMAClassifier().fit(X, study.ill)
    yield from _plain(
        {
            "BMAClassifier.fit": lambda: bl.sklearn.BMAClassifier().fit(X, study.ill),
            "BMAClassifier.predict_proba": lambda: classifier.predict_proba(new),
        }
    )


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
