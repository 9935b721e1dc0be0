"""BMAClassifier beside LogisticRegressionCV, and the calibration of a GLM's inclusion."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import library
from cases import Array, autoregressive_columns
from measure import Result, isolated
from peers import r
from report import Target, largest, note, table, targets
from settings import Settings
from suites.glm import FAMILIES, respond

# Rows, columns and signals.
SPARSE = ((200, 50, 3), (200, 500, 4), (500, 200, 8))
SPARSE_SEEDS = 3
CANCER_SEEDS = 9
NOISE_SEEDS = 10
CALIBRATION_PROBLEMS = 1200
# Narrow and wide.
CALIBRATION_SHAPES = ((100, 20), (80, 300))
CALIBRATION_SIZE = 3
BANDS = ((0.4, 0.6), (0.85, 0.95))


def run(settings: Settings) -> None:
    parts = {"real": _real, "sparse": _sparse, "noise": _noise, "calibration": _calibration}
    targets([goal for name in filter(settings.wants, parts) for goal in parts[name](settings)])


def log_losses(X: Array, y: Array, l1: bool) -> Result:
    """Over five shuffled, stratified folds."""
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from bayesleaps.sklearn import BMAClassifier

    warnings.simplefilter("ignore")
    penalty = {"l1_ratios": (1,), "solver": "liblinear"} if l1 else {"l1_ratios": (0,)}
    peer = LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000, **penalty)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    ours, theirs = (
        -cross_val_score(model, X, y, cv=folds, scoring="neg_log_loss").mean()
        for model in (BMAClassifier(), make_pipeline(StandardScaler(), peer))
    )
    return Result(ours=ours, theirs=theirs)


def _compare(cases: dict[str, tuple[Array, Array]], l1: bool) -> float:
    results = {name: isolated(log_losses, *data, l1, timeout=900) for name, data in cases.items()}
    rows = [[name, one["ours"], one["theirs"]] for name, one in results.items()]
    table(["five-fold log loss", "BMAClassifier", f"LogisticRegressionCV, L{2 - l1}"], rows)
    return math.exp(np.mean([math.log(one["ours"] / one["theirs"]) for one in results.values()]))


def _real(settings: Settings) -> Iterator[Target]:
    from sklearn.datasets import load_breast_cancer, load_digits, load_wine

    cases = {"breast cancer": (cancer := load_breast_cancer(return_X_y=True))}
    X, y = load_wine(return_X_y=True)
    cases |= {f"wine {label}": (X, y == label) for label in range(3)}
    X, y = load_digits(return_X_y=True)
    cases["digits 3 and 8"] = X[np.isin(y, (3, 8))], y[np.isin(y, (3, 8))]
    if r.available("MASS", settings):
        values = r.table("rbind(MASS::Pima.tr, MASS::Pima.te)")
        cases["Pima"] = values[:, :-1], values[:, -1]
    yield Target(
        "log loss over the peer's, geometric mean", _compare(cases, False), "at most", 1.05
    )
    options = {"family": "binomial", "evidence": library.Spec("GaussianPrior", 2.0), "threads": 2}
    seconds = [
        isolated(library.average_of, *cancer, False, seed=seed, **options)["seconds"]
        for seed in range(CANCER_SEEDS)
    ]
    note(f"Breast cancer on two threads, by seed: {', '.join(f'{s:.1f}' for s in seconds)} s.")
    yield Target("breast cancer, median seconds", float(np.median(seconds)), "at most", 3)


def _sparse(settings: Settings) -> Iterator[Target]:
    cases = {}
    for n, p, signals in SPARSE:
        for seed in range(SPARSE_SEEDS):
            rng = np.random.default_rng(seed)
            X = autoregressive_columns(rng, n, p, 0.5)
            eta = X[:, rng.choice(p, signals, replace=False)] @ rng.choice([-1.0, 1.0], signals)
            cases[f"{n} x {p}, {signals} signals, seed {seed}"] = X, respond("binomial", eta, rng)
    yield Target("the same over L1 on sparse data", _compare(cases, True), "under", 1)


def sizes_on_noise(family: str) -> Result:
    import bayesleaps as bl

    sizes = []
    for rng in map(np.random.default_rng, range(NOISE_SEEDS)):
        X, y = rng.normal(size=(60, 5000)), respond(family, np.zeros(60), rng)
        sizes.append(bl.average(X, y, family=family).inclusion.sum())
    return Result(mean=np.mean(sizes), most=np.max(sizes))


def _noise(settings: Settings) -> Iterator[Target]:
    results = {family: isolated(sizes_on_noise, family, timeout=900) for family in FAMILIES}
    rows = ([family, one["mean"], one["most"]] for family, one in results.items())
    table(["noise at 60 x 5,000", f"mean size, over {NOISE_SEEDS} data sets", "largest"], rows)
    yield Target("mean size on noise", largest(one["mean"] for one in results.values()), "under", 2)


def calibrate(family: str, count: int) -> Result:
    """Terms and their slopes are drawn from the priors that the fit then uses."""
    import bayesleaps as bl

    inclusion, truth = [], []
    for seed in range(count):
        rng = np.random.default_rng(seed)
        n, p = CALIBRATION_SHAPES[seed % 2]
        X = autoregressive_columns(rng, n, p, 0.5)
        X = (X - X.mean(0)) / X.std(0)
        is_in = rng.random(p) < CALIBRATION_SIZE / p
        options: dict[str, Any] = {"model_prior": bl.Bernoulli(CALIBRATION_SIZE / p), "tol": 0.02}
        if family == "binomial" and seed % 4 < 2:
            # The default, where half of the outcomes are events.
            covariance = n * np.linalg.inv(X[:, is_in].T @ X[:, is_in] / 4)
            slopes = np.linalg.cholesky(covariance) @ rng.normal(size=is_in.sum())
        else:
            scale = 1.0 if family == "binomial" else 0.4
            options["evidence"], slopes = bl.GaussianPrior(scale), rng.normal(0, scale, is_in.sum())
        y = respond(family, X[:, is_in] @ slopes, rng)
        inclusion += list(bl.average(X, y, family=family, method="sample", **options).inclusion)
        truth += list(is_in)
    return Result(inclusion=np.array(inclusion), truth=np.array(truth))


def _calibration(settings: Settings) -> Iterator[Target]:
    count = math.ceil(CALIBRATION_PROBLEMS * settings.effort)
    results = {family: isolated(calibrate, family, count, timeout=3600) for family in FAMILIES}
    results["all"] = Result(
        {key: np.hstack([one[key] for one in results.values()]) for key in ("inclusion", "truth")}
    )
    rows = []
    for family, one in results.items():
        for low, high in BANDS:
            chosen = (one["inclusion"] > low) & (one["inclusion"] < high)
            given, true = (one[key][chosen].mean() for key in ("inclusion", "truth"))
            rows.append([family, f"{low} to {high}", chosen.sum(), given, true])
    table(["family", "inclusion", "terms", "mean inclusion", "share that are true"], rows)
    gap = largest(abs(given - true) for *_, given, true in rows[-len(BANDS) :])
    yield Target("gap between inclusion and truth", gap, "at most", 0.05)
