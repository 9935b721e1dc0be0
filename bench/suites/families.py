"""The other families beside the logistic one and BranchGLM, and the coverage of their intervals."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import library
from cases import Array, autoregressive_columns
from measure import Result, isolated, timed
from peers import r
from report import Target, largest, note, table, targets
from settings import Settings
from suites.glm import SLOPES

ROWS, COLUMNS, SEEDS = 1000, 30, 6
# The options, and the number of classes.
KINDS: dict[str, tuple[dict[str, str], int]] = {
    "logistic": ({"family": "binomial"}, 2),
    "probit": ({"family": "binomial", "link": "probit"}, 2),
    "cloglog": ({"family": "binomial", "link": "cloglog"}, 2),
    "negative binomial": ({"family": "negative_binomial"}, 2),
    "gamma": ({"family": "gamma"}, 2),
    "ordinal, 3 classes": ({"family": "ordinal"}, 3),
    "ordinal, 5 classes": ({"family": "ordinal"}, 5),
    "multinomial, 3 classes": ({"family": "multinomial"}, 3),
    "multinomial, 4 classes": ({"family": "multinomial"}, 4),
    "multinomial, 5 classes": ({"family": "multinomial"}, 5),
    "Cox, late entry": ({"family": "cox"}, 2),
}
BESIDE_PEER = ("gamma", "probit", "cloglog")
COVERED = ("negative binomial", "gamma", "Cox, late entry")
# Without the two that are too weak for a few hundred rows to tell from noise.
TRUTHS = {"five signals": SLOPES, "three": (*SLOPES[:3], 0, 0)}
LEVEL = 0.9


def run(settings: Settings) -> None:
    note("Columns are correlated 0.5 ** distance, with five signals. One thread.")
    parts = {"logistic": _beside_logistic, "peer": _beside_peer, "coverage": _coverage}
    targets([goal for name in filter(settings.wants, parts) for goal in parts[name](settings)])


def simulate(
    kind: str, n: int, p: int, seed: int, slopes: Any = SLOPES
) -> tuple[Array, Array, Array]:
    """X, y and the linear predictor."""
    rng = np.random.default_rng(seed)
    X = autoregressive_columns(rng, n, p, 0.5)
    signals = X[:, rng.choice(p, len(SLOPES), replace=False)] * slopes
    eta, classes = signals.sum(1), KINDS[kind][1]
    match kind.partition(",")[0]:
        case "logistic":
            y = rng.logistic(size=n) < eta
        case "probit":
            y = rng.standard_normal(n) < 0.6 * eta
        case "cloglog":
            y = rng.exponential(size=n) < np.exp(0.7 * eta - 0.4)
        case "negative binomial":
            y = rng.poisson(np.exp(eta + 2) * rng.gamma(2, 0.5, n))
        case "gamma":
            y = np.exp(eta) * rng.gamma(2, 0.5, n)
        case "ordinal":
            y = np.searchsorted(np.linspace(-1, 1, classes - 1), eta + rng.logistic(size=n))
        case "multinomial":
            odds = signals @ rng.normal(0, math.sqrt(0.5), (len(SLOPES), classes))
            y = np.argmax(odds + rng.gumbel(size=(n, classes)), axis=1)
        case _:
            # The hazard is constant, so life from entry on is exponential.
            start = np.maximum(0, rng.uniform(-0.5, 1, n))
            life, watch = rng.exponential(np.exp(-eta)), rng.exponential(2.5, n)
            y = np.column_stack([start, start + np.minimum(life, watch), life < watch])
    return X, np.asarray(y, dtype=float), eta


def search(function: str, kind: str, seed: int) -> Result:
    X, y, _ = simulate(kind, ROWS, COLUMNS, seed)
    fit = library.prepared(function, **KINDS[kind][0])

    def averaged() -> Any:
        post = fit(X, y)
        return post, post.coef

    (post, _), cost = timed(averaged, 0.2)
    return Result(cost, which=post.models.which, stop_reason=post.search.stop_reason)


def _geometric_mean(values: Any) -> float:
    return float(np.exp(np.log(list(values)).mean()))


def _beside_logistic(settings: Settings) -> Iterator[Target]:
    note(f"{ROWS:,} x {COLUMNS}, with the coefficients: the geometric mean of {SEEDS} data sets.")
    seconds = {
        kind: np.array(
            [
                _geometric_mean(isolated(search, call, kind, s)["seconds"] for s in range(SEEDS))
                for call in ("occam_window", "average")
            ]
        )
        for kind in KINDS
    }
    ratios = {kind: own / seconds["logistic"] for kind, own in seconds.items()}
    table(
        ["family", "window, s", "average, s", "window over logistic", "average over logistic"],
        ([kind, *seconds[kind], *ratios[kind]] for kind in KINDS),
    )
    for kind, (_, classes) in list(KINDS.items())[1:]:
        goal = 5 * max(1, classes - 2)
        yield Target(f"{kind} over logistic", largest(ratios[kind]), "at most", goal)


def _beside_peer(settings: Settings) -> Iterator[Target]:
    if not r.available("BranchGLM", settings):
        return
    rows, speedups = [], {}
    for kind in BESIDE_PEER:
        options = {"family": KINDS[kind][0]["family"], "link": KINDS[kind][0].get("link", "log")}
        for seed in range(3):
            X, y, _ = simulate(kind, ROWS, COLUMNS, seed)
            ours = isolated(search, "occam_window", kind, seed)
            theirs = r.branch_glm(X, y, settings.peer_timeout, **options)
            is_same = theirs.get("models") == set(map(bytes, ours["which"]))
            speedup = theirs["seconds"] / ours["seconds"]
            speedups.setdefault(kind, []).append(speedup)
            rows.append([kind, seed, ours.time, theirs.time, speedup, len(ours["which"]), is_same])
    table(["family", "seed", "ours, s", "BranchGLM, s", "times as fast", "models", "same"], rows)
    for kind, own in speedups.items():
        yield Target(f"{kind}: times BranchGLM", _geometric_mean(own), "at least", 50)


def coverage(kind: str, n: int, slopes: Any, data_sets: int) -> Result:
    """Of 200 new outcomes, or of their true survival at three times, by the default `average`."""
    fit = library.prepared("average", **KINDS[kind][0])
    times, shares = np.array([0.3, 0.7, 1.5]), []
    for seed in range(data_sets):
        X, y, eta = simulate(kind, n + 200, 10, seed, slopes)
        post = fit(X[:n], y[:n])
        if y.ndim == 2:
            ends = post.survival(X[n:], times).interval(LEVEL)
            truth = np.exp(-np.outer(np.exp(eta[n:]), times))
        else:
            ends, truth = post.predict(X[n:]).outcome.interval(LEVEL), y[n:]
        shares.append(100 * np.mean((ends[..., 0] <= truth) & (truth <= ends[..., 1])))
    return Result(percent=np.mean(shares), error=np.std(shares) / math.sqrt(data_sets))


def _coverage(settings: Settings) -> Iterator[Target]:
    data_sets, sizes = math.ceil(150 * settings.effort), (60, 200, 1000)
    note(f"The percent that 90% intervals cover, over {data_sets} data sets of 10 columns.")
    found = {
        (kind, truth): [isolated(coverage, kind, n, slopes, data_sets) for n in sizes]
        for kind in COVERED
        for truth, slopes in TRUTHS.items()
    }
    table(
        ["family", "truth", *(f"n = {n:,}" for n in sizes)],
        (
            [*case, *(f"{own['percent']:.1f} ± {own['error']:.1f}" for own in results)]
            for case, results in found.items()
        ),
    )
    for (kind, truth), results in found.items():
        for n, own in zip(sizes, results, strict=True):
            # Intervals of counts may cover more.
            gap = 100 * LEVEL - own["percent"]
            gap = max(gap, 0) if kind == COVERED[0] else abs(gap)
            yield Target(f"{kind}, {truth}, n = {n:,}: gap in points", gap, "at most", 3)
