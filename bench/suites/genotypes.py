"""Fine-mapping beside susieR, from rows and from summary statistics."""

import math
from collections.abc import Iterator

import numpy as np

import bayesleaps as bl
from cases import Array
from measure import Result, isolated, timed
from peers import r
from report import Target, note, table, targets
from settings import Settings

TRAITS = 30
EXAMPLE = (574, 1001)
SIMULATED = (1000, 600)
METHODS = ("rows", "susie", "statistics", "susie_rss")


def run(settings: Settings) -> None:
    if not r.available("susieR", settings):
        return
    nothing = np.zeros((1, 1)), np.zeros(1), 60
    example = r.run_on("genotypes", *nothing)["values"].reshape(EXAMPLE, order="F")
    goals = []
    for name, X in ("N3finemapping", example), ("simulated", _linked_genotypes()):
        if settings.wants(name):
            goals += _compare(name, np.ascontiguousarray(X), math.ceil(TRAITS * settings.effort))
    sets = _fit("rows", example, r.run_on("first_trait", *nothing)["values"])["sets"]
    note(f"The example's first trait has these sets, from 1: {[(s + 1).tolist() for s in sets]}.")
    targets(goals)


def _linked_genotypes() -> Array:
    """Each haplotype is a mosaic of a few founders, so that neighbours are inherited together."""
    rng = np.random.default_rng(0)
    rows, columns = SIMULATED
    founders = rng.random((12, columns)) < rng.uniform(0.1, 0.5, columns)
    founders[0], founders[1] = False, True
    stretch = np.cumsum(rng.random((2 * rows, columns)) < 0.005, axis=1)
    source = np.take_along_axis(rng.integers(0, 12, stretch.shape), stretch, axis=1)
    haplotypes = np.take_along_axis(founders, source, axis=0) ^ (rng.random(source.shape) < 0.005)
    return haplotypes.reshape(2, rows, columns).sum(axis=0, dtype=float)


def _trait(X: Array, seed: int) -> tuple[Array, Array]:
    """One to five causes that explain 10% to 40% of the variance, and which columns they are."""
    rng = np.random.default_rng(seed)
    causes = rng.choice(X.shape[1], 1 + seed % 5, replace=False)
    signal = X[:, causes] @ (rng.normal(size=len(causes)) / X[:, causes].std(axis=0))
    noise = signal.std() * math.sqrt(1 / rng.choice([0.1, 0.2, 0.4]) - 1)
    return signal + noise * rng.normal(size=len(X)), np.isin(np.arange(X.shape[1]), causes)


def _fit(method: str, X: Array, y: Array) -> Result:
    if method in ("rows", "statistics"):
        return isolated(time_sets, X, y, method == "statistics")
    peer = r.run_on(method, X, y, 120)
    inclusion, *masks = peer["values"].reshape(-1, X.shape[1])
    return Result(peer, inclusion=inclusion, sets=[np.flatnonzero(mask) for mask in masks])


def time_sets(X: Array, y: Array, from_statistics: bool) -> Result:
    correlation = np.corrcoef(X.T, y)
    own = correlation[-1, :-1]
    z = own * np.sqrt((len(y) - 2) / (1 - own**2))

    def fit() -> tuple[bl.Posterior, list[Array]]:
        data = X, y
        if from_statistics:
            data = (bl.reduce_summary(correlation[:-1, :-1], z, len(y), threads=1),)
        post = bl.average(*data, threads=1)
        return post, [np.array([int(t[1:]) for t in each.terms]) for each in post.credible_sets()]

    (post, sets), cost = timed(fit)
    return Result(cost, inclusion=post.inclusion, sets=sets)


def _compare(name: str, X: Array, traits: int) -> Iterator[Target]:
    data = [_trait(X, seed) for seed in range(traits)]
    figures = {}
    # Trait by trait, so that a machine's changing speed affects all methods alike.
    results = [[(_fit(method, X, y), is_cause) for method in METHODS] for y, is_cause in data]
    for method, fits in zip(METHODS, zip(*results, strict=True), strict=True):
        sets = [is_cause[each] for fit, is_cause in fits for each in fit["sets"]]
        figures[method] = [
            np.mean([fit["seconds"] for fit, _ in fits]),
            np.mean([np.sum((fit["inclusion"] - is_cause) ** 2) for fit, is_cause in fits]),
            100 * np.mean([each.any() for each in sets]),
            100 * sum(each.sum() for each in sets) / sum(is_cause.sum() for _, is_cause in fits),
            np.median([len(each) for each in sets]),
        ]
    note(f"{name}, {traits} traits, on one thread. Brier scores are sums over columns.")
    header = ["", "mean seconds", "Brier score", "% of sets with a cause", "% of causes found"]
    table([*header, "median size"], ([method, *own] for method, own in figures.items()))
    for ours, peer in METHODS[:2], METHODS[2:]:
        (seconds, brier, right, found, size), theirs = figures[ours], figures[peer]
        label = f"{name} from {ours}"
        yield Target(f"{label}, times as fast as {peer}", theirs[0] / seconds, "at least", 5)
        yield Target(f"{label}, Brier score", brier, "at most", theirs[1])
        yield Target(f"{label}, % of sets with a cause", right, "at least", 95)
        yield Target(f"{label}, % of causes found", found, "at least", theirs[3] - 3)
        yield Target(f"{label}, median size", size, "at most", theirs[4])
