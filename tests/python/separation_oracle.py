"""Awkward GLM problems, and limiting deviances by linear programming and a dense fit."""

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.optimize import linprog
from scipy.special import expit, logsumexp

FORMULAS = [
    "rare * year + u",
    "f * year + u + v",
    "rare * u + f + v",
    "(rare + u + year) ** 2",
    "f * rare + u * v",
    "u + v + count * rare + year",
]


def awkward_problem(seed):
    """A formula, a table and options that mix separation, rare levels and uncentred columns."""
    rng = np.random.default_rng(seed)
    family, n = ("binomial", "poisson", "cox")[seed % 3], rng.choice([25, 60, 200])
    data = pd.DataFrame(
        {
            "u": rng.normal(size=n).round(rng.choice([0, 2, 9])),
            "v": np.exp(rng.choice([0.3, 1.5]) * rng.normal(size=n)).round(3),
            "year": rng.integers(2000, 2021, n).astype(float),
            "rare": 1.0 * (rng.permutation(n) < rng.integers(1, 7)),
            "count": 1.0 * rng.poisson(0.4, n),
            "f": pd.Categorical(rng.choice(list("abcd"), n, p=rng.dirichlet([1, 1, 3, 6]))),
        }
    )
    signals = np.column_stack([data.u, np.log(data.v), (data.year - 2010) / 6])
    eta = signals @ rng.normal(0, rng.choice([0.3, 1, 8 if family != "poisson" else 1.3]), 3)
    options = {"family": family, "max_size": 12}
    if rng.random() < 0.4:
        options["offset"] = rng.normal(size=n)
        eta += options["offset"]
    if rng.random() < 0.4:
        options["weights"] = rng.choice([1, 2, 5, rng.choice([0.5, 30, 1000])], n)
    if family == "binomial":
        y = 1.0 * (rng.logistic(size=n) < eta - rng.choice([0, 2]))
    elif family == "poisson":
        y = 1.0 * rng.poisson(rng.choice([0.1, 2, 500]) * np.exp(eta + rng.normal(size=n) / 2))
    else:
        y = 1.0 * (rng.random(n) < rng.choice([0.3, 0.9]))
        time = rng.exponential(np.exp(-eta))
        data["time"] = np.ceil(time.argsort().argsort() / rng.choice([1, 5]))
        options["ties"] = "breslow"
    for quiet in data.rare == 1, data.f == rng.choice(list("ab")):
        y[quiet & (rng.random() < 0.6)] = 0
    common = np.flatnonzero(data.rare == 0)
    y[common[:2]] = [max(1, y[common[0]]), 0]
    left = "Surv(time, y)" if family == "cox" else "y"
    return f"{left} ~ {FORMULAS[seed // 3 % len(FORMULAS)]}", data.assign(y=y), options


def moved(data, seed):
    """The same table with other origins and units."""
    rng = np.random.default_rng(seed)
    names = ["u", "v", "year", "rare", "count"]
    shifts, scales = rng.choice([0, -2010, 100, 7.3], 5), 10 ** rng.uniform(-6, 6, 5)
    return data.assign(**((data[names] + shifts * [1, 1, 1, 0.01, 1]) * scales))


def separated(rising, pinned):
    """Which rows of `rising` some direction makes positive, with none negative and `pinned` 0."""
    rows, columns = rising.shape
    if not rows or not columns:
        return np.zeros(rows, bool)
    found = linprog(
        np.r_[np.zeros(columns), -np.ones(rows)],
        A_ub=np.hstack([-rising, np.eye(rows)]),
        b_ub=np.zeros(rows),
        A_eq=np.hstack([pinned, np.zeros((len(pinned), rows))]),
        b_eq=np.zeros(len(pinned)),
        bounds=[(None, None)] * columns + [(0, 1)] * rows,
        options={"presolve": False},
    )
    return found.x[columns:] > 0.5


def minimum(expand, size):
    """Newton's method with halved steps. `expand` gives the loss, its gradient and its Hessian."""
    b = np.zeros(size)
    for _ in range(300):
        loss, gradient, hessian = expand(b)
        step = -np.linalg.lstsq(hessian, gradient, rcond=1e-15)[0]
        if -step @ gradient < 1e-11:
            break
        with np.errstate(all="ignore"):
            while not expand(b + step)[0] <= loss:
                step /= 2
        b += step
    return expand(b)[0]


def least_loss(family, X, y, weights, offset, time=None):
    """Minus the highest log likelihood, or its limit, up to a constant of the data."""
    X = orth(np.column_stack([np.ones(len(y)), X - X.mean(axis=0)]), 1e-11) * np.sqrt(len(y))
    if family == "cox":
        return _least_cox_loss(X, y, weights, offset, time)
    one_sided = (y == 0) | (family == "binomial")
    kept = ~one_sided
    kept[one_sided] = ~separated((np.where(y, 1, -1)[:, None] * X)[one_sided], X[kept])
    if not kept.any():
        return 0
    X, y, weights, offset = orth(X[kept], 1e-8), y[kept], weights[kept], offset[kept]

    def expand(b):
        eta = offset + X @ b
        mean = expit(eta) if family == "binomial" else np.exp(eta)
        partition = np.logaddexp(0, eta) if family == "binomial" else mean
        curvature = weights * mean * (expit(-eta) if family == "binomial" else 1)
        return weights @ (partition - y * eta), X.T @ (weights * (mean - y)), X.T * curvature @ X

    return minimum(expand, X.shape[1])


def _least_cox_loss(X, event, weights, offset, time):
    """Breslow's, over every pair of an event and a row at risk."""
    events = np.flatnonzero(event)
    at_risk = time >= time[events, None]
    gaps = X[events, None] - X
    at_risk[at_risk.copy()] = ~separated(gaps[at_risk], X[:0])
    _, sizes, axes = np.linalg.svd(gaps[at_risk], full_matrices=False)
    gaps = gaps @ axes[sizes > 1e-9].T
    known = np.where(at_risk, np.log(weights) + offset - offset[events, None], -np.inf)

    def expand(b):
        logs = known - gaps @ b
        totals = logsumexp(logs, axis=1)
        shares = np.exp(logs - totals[:, None])
        means = np.einsum("er,erk->ek", shares, gaps)
        spread = (gaps - means[:, None]) * np.sqrt(shares * weights[events, None])[..., None]
        hessian = np.einsum("erk,erl->kl", spread, spread)
        return weights[events] @ totals, -weights[events] @ means, hessian

    return minimum(expand, gaps.shape[2])
