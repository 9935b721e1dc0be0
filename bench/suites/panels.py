"""Dependent rows: false claims and coverage in simulations, and the cost of a large panel."""

import importlib.util
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import bayesleaps as bl
from measure import Result, isolated, timed
from report import Target, largest, note, skipped, table, targets
from settings import Settings

COLUMNS, ROWS_IN_CLUSTER, DATA_SETS = 10, 20, 1000
# Under "unequal" the noise's SD differs by cluster and grows with the signal. Under "dominant" a
# cluster's columns and noise grow together, so that a few clusters carry most of the error.
KINDS = {
    "gaussian": ("shared", "walks", "unequal", "dominant"),
    "binomial": ("shared", "walks"),
    "poisson": ("shared", "walks", "unequal", "dominant"),
}
DESIGNS = [
    (family, kind, clusters)
    for family, kinds in KINDS.items()
    for kind in kinds
    for clusters in ((25, 50, 200) if family == "gaussian" else (50, 200))
]
SLOPES = {"gaussian": 2.0, "binomial": 1.5, "poisson": 0.7}
FIRMS, YEARS, CANDIDATES = 50_000, 10, 20
LARGE = {
    "plain": {},
    "cluster": {"cluster": "firm"},
    "own_clusters": {"equal_variance": False},
    "absorb": {"absorb": ["firm", "year"], "cluster": False},
    "absorb_cluster": {"absorb": ["firm", "year"]},
}


def run(settings: Settings) -> None:
    if designs := [each for each in DESIGNS if settings.wants("_".join(map(str, each)))]:
        _report_honesty(designs, settings.effort)
    for order in "sorted", "shuffled":
        if settings.wants(f"large_{order}"):
            _report_cost(order, settings)


def _report_honesty(designs: list[tuple[str, str, int]], effort: float) -> None:
    results = []

    def rows() -> Iterator[list[object]]:
        for design in designs:
            results.append(result := isolated(simulate, *design, effort, timeout=3600))
            figures = ("plain_false", "false", "plain_covered", "covered", "refused")
            yield ["_".join(map(str, design)), *(result[key] for key in figures)]

    note(
        f"Cases are family_dependence_clusters, with {ROWS_IN_CLUSTER} rows in a cluster, one"
        f" strong slope and {COLUMNS - 1} columns of noise, by the default `average`. Figures"
        f" are in percent, over {round(DATA_SETS * effort):,} data sets, or a fifth if plain."
    )
    header = ["noise above 0.95, plain", "clustered", "95% interval covers, plain", "clustered"]
    table(["case", *header, "refused"], rows())
    covered = [result["covered"] for result in results]
    targets(
        [
            Target("noise above 0.95, %", largest(r["false"] for r in results), "at most", 1),
            Target("least coverage, %", -largest(-each for each in covered), "at least", 92),
            Target("most coverage, %", largest(covered), "at most", 98),
        ]
    )


def dependent_values(rng: np.random.Generator, kind: str, clusters: int) -> np.ndarray:
    """Clusters by rows by the columns and then the noise. Each value is standard normal."""
    values = rng.standard_normal((clusters, ROWS_IN_CLUSTER, COLUMNS + 1))
    if kind == "shared":
        return (values + rng.standard_normal((clusters, 1, COLUMNS + 1))) / np.sqrt(2)
    if kind == "walks":
        return values.cumsum(axis=1) / np.sqrt(np.arange(1, ROWS_IN_CLUSTER + 1))[:, None]
    return values


def draw(rng: np.random.Generator, family: str, kind: str, clusters: int) -> pd.DataFrame:
    """Over all clusters, the mean follows the family's link with the slope of SLOPES."""
    values = dependent_values(rng, kind, clusters)
    X, noise = values[..., :-1].reshape(-1, COLUMNS), values[..., -1].ravel()
    size = np.exp(0.4 * rng.standard_normal(clusters) - 0.16).repeat(ROWS_IN_CLUSTER)
    spread = {"unequal": size * (0.4 + 0.7 * abs(X[:, 0])), "dominant": size**2}.get(kind, 1)
    if kind == "dominant":
        X = X * size[:, None]
    eta = SLOPES[family] * X[:, 0]
    if family == "gaussian":
        y = eta + noise * spread
    elif family == "binomial":
        y = special.ndtr(noise) < special.expit(eta)
    else:
        scale = 0.5 * np.sqrt(spread)
        y = rng.poisson(np.exp(eta + 0.5 + scale * noise - scale**2 / 2))
    return pd.DataFrame(X).assign(y=y)


def simulate(family: str, kind: str, clusters: int, effort: float) -> Result:
    labels = np.arange(clusters).repeat(ROWS_IN_CLUSTER)
    seen: dict[bool, list[list[float]]] = {False: [], True: []}
    refused = 0
    for seed in range(count := round(DATA_SETS * effort)):
        data = draw(np.random.default_rng([clusters, seed]), family, kind, clusters)
        X, y = data.drop(columns="y").to_numpy(), data["y"].to_numpy()
        for is_clustered in (True, False) if seed % 5 == 0 else (True,):
            try:
                post = bl.average(X, y, family=family, cluster=labels if is_clustered else None)
            except ValueError:
                refused += 1
                continue
            lower, upper = post.effects(0).interval()[0]
            claims = np.mean(post.inclusion[1:] > 0.95)
            seen[is_clustered].append([claims, lower <= SLOPES[family] <= upper])
    (false, covered), (plain_false, plain_covered) = (
        100 * np.mean(seen[key], axis=0) for key in (True, False)
    )
    return Result(
        false=false,
        covered=covered,
        plain_false=plain_false,
        plain_covered=plain_covered,
        refused=100 * refused / count,
    )


def _report_cost(order: str, settings: Settings) -> None:
    calls = ("average", "occam_window")
    results = {
        (name, call): isolated(time_large, order, name, call, timeout=300)
        for name in LARGE
        for call in calls
    }
    megabytes = FIRMS * YEARS * (CANDIDATES + 3) * 8 / 1e6
    note(
        f"{FIRMS:,} firms by {YEARS} years with {CANDIDATES} candidates, in a DataFrame whose rows"
        f" are {order}, on two threads. Memory is the larger call's, over that of the data."
    )
    memory = {name: max(results[name, c]["megabytes"] for c in calls) / megabytes for name in LARGE}
    table(
        ["options", *(f"{call}, s" for call in calls), "memory"],
        ([name, *(results[name, c].time for c in calls), memory[name]] for name in LARGE),
    )
    if settings.no_peers or importlib.util.find_spec("pyfixest") is None:
        skipped("pyfixest", "it is not installed, or --no-peers was given")
    else:
        peer = isolated(time_pyfixest, order, timeout=300)
        table(["peer", "s"], [["pyfixest's one model, with CRV1 errors", peer.time]])

    def cost(name: str, base: str, call: str) -> Target:
        ratio = results[name, call]["seconds"] / results[base, call]["seconds"]
        return Target(f"{call}: {name} over {base}", ratio, "at most", 3)

    targets(
        [
            Target(
                "absorb_cluster, s", results["absorb_cluster", "average"]["seconds"], "under", 3
            ),
            Target("absorb_cluster, memory", memory["absorb_cluster"], "at most", 3),
            *(cost("absorb_cluster", "absorb", call) for call in calls),
            *(cost("cluster", "plain", call) for call in calls),
        ]
    )


def large_panel(order: str) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    rows = FIRMS * YEARS
    firm, year = np.divmod(np.arange(rows) if order == "sorted" else rng.permutation(rows), YEARS)
    values = rng.standard_normal((rows, CANDIDATES + 1))
    values += rng.standard_normal((FIRMS, CANDIDATES + 1))[firm]
    data = pd.DataFrame(values[:, 1:]).add_prefix("x").assign(firm=firm, year=year)
    return data, values[:, 0] + values[:, 1:4] @ [0.1, 0.02, 0.01]


def time_large(order: str, name: str, call: str) -> Result:
    data, y = large_panel(order)
    if not name.startswith("absorb"):
        data = data.drop(columns=["year"] if name == "cluster" else ["year", "firm"])
    return timed(partial(getattr(bl, call), data, y, threads=2, **LARGE[name]), repeat_for=2)[1]


def time_pyfixest(order: str) -> Result:
    import pyfixest

    data, y = large_panel(order)
    formula = f"y ~ {' + '.join(data.columns[:CANDIDATES])} | firm + year"
    fit = partial(pyfixest.feols, formula, data.assign(y=y), vcov={"CRV1": "firm"})
    return timed(fit, repeat_for=10)[1]
