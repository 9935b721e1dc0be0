"""The default average on sparse and int8 matrices, beside float64 where that fits."""

import numpy as np
from scipy import sparse, special

import bayesleaps as bl
from measure import Result, isolated, timed
from report import Target, note, table, targets
from settings import Settings

# Names are storage_family_rows_columns.
CASES = [
    "sparse_gaussian_100000_20000",
    "sparse_binomial_100000_20000",
    "sparse_gaussian_20000_4000",
    "sparse_gaussian_200000_300",
    "int8_gaussian_5000_200000",
    "int8_binomial_5000_200000",
    "int8_gaussian_2000_40000",
    "int8_gaussian_500000_100",
]
DENSITY, SIGNALS, MOST_DENSE_VALUES = 0.002, 10, 1e8


def run(settings: Settings) -> None:
    rows, goals = [], []
    for name in filter(settings.wants, CASES):
        storage, family, *size = name.split("_")
        shape = tuple(map(int, size))
        fit = isolated(time_average, storage, family, shape, False)
        dense = Result.failed("too large")
        if np.prod(shape) <= MOST_DENSE_VALUES:
            dense = isolated(time_average, storage, family, shape, True)
            ratio = fit["seconds"] / dense["seconds"]
            goals.append(Target(f"{name}, time over float64's", ratio, "at most", 1))
        else:
            most = 1000 - fit["data"] if storage == "sparse" else fit["data"] / 2
            goals.append(Target(f"{name}, extra MB", fit["megabytes"], "under", most))
        rows.append([name, fit.time, dense.time, fit["data"], fit["megabytes"], fit["stop_reason"]])
    note(f"{SIGNALS} signals, with the coefficients, on two threads.")
    table(["case", "seconds", "as float64", "MB of X", "extra MB", "stop"], rows)
    targets(goals)


def time_average(storage: str, family: str, shape: tuple[int, int], as_float64: bool) -> Result:
    rng = np.random.default_rng(0)
    chosen = rng.choice(shape[1], SIGNALS, replace=False)
    if storage == "sparse":
        X = sparse.random_array(shape, density=DENSITY, format="csr", rng=rng)
        size, signals = X.data.nbytes + X.indices.nbytes, X[:, chosen].toarray()
    else:
        X = rng.integers(0, 3, shape, dtype=np.int8)
        size, signals = X.nbytes, X[:, chosen]
    slopes = rng.uniform(5, 12, SIGNALS) / signals.std(axis=0) / np.sqrt(shape[0])
    eta = (signals - signals.mean(axis=0)) @ slopes
    y = eta + rng.standard_normal(len(eta))
    if family == "binomial":
        y = rng.random(len(eta)) < special.expit(2 * eta)
    if as_float64:
        X = X.toarray() if storage == "sparse" else X.astype(float)

    def fit() -> bl.Posterior:
        post = bl.average(X, y, family=family, threads=2)
        _ = post.coef
        return post

    post, cost = timed(fit, repeat_for=8)
    return Result(cost, data=size / 1e6, stop_reason=post.search.stop_reason)
