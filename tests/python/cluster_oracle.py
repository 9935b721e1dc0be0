"""The jackknife by one fit for each cluster, and the linear problem that it defines."""

import numpy as np
import pandas as pd


def jackknife(fit, labels):
    """`fit(rows)` gives the estimates from the rows of a mask."""
    whole = fit(np.ones(len(labels), dtype=bool))
    moves = np.array([fit(labels != label) - whole for label in np.unique(labels)])
    return whole, (len(moves) - 1) / len(moves) * moves.T @ moves


def least_squares(design, y, weights=None):
    root = np.ones(len(y)) if weights is None else np.sqrt(weights)
    norms = np.linalg.norm(design, axis=0)
    scaled = design / norms * root[:, None]
    return lambda rows: np.linalg.lstsq(scaled[rows], (y * root)[rows], rcond=1e-11)[0] / norms


def wald_rows(b, V, clusters):
    """X and y, whose models have the residual sum of squares G - 1 + W."""
    noise = np.random.default_rng(0).standard_normal((clusters, len(b) + 1))
    basis = np.linalg.qr(noise - noise.mean(axis=0))[0]
    root = np.linalg.inv(np.linalg.cholesky(V))
    return basis[:, :-1] @ root, basis @ np.r_[root @ b, np.sqrt(clusters - 1)]


def indicators(*factors):
    return np.hstack([pd.get_dummies(np.asarray(each)).to_numpy(float) for each in factors])


def panel(rng, firms=30, years=7, p=5, keep=0.85):
    """An unbalanced panel in any order, with effects of firms and of years in every column."""
    firm, year = np.divmod(rng.permutation(firms * years)[: int(keep * firms * years)], years)
    values = rng.standard_normal((len(firm), p + 1)) * rng.uniform(0.3, 2, (firms, 1))[firm]
    values += rng.standard_normal((firms, p + 1))[firm] + rng.standard_normal((years, p + 1))[year]
    X = values[:, :p] * 10 ** rng.uniform(-1, 1, p) + rng.standard_normal(p)
    X[:, 1] = X[:, 1] > np.median(X[:, 1])
    y = values[:, p] + values[:, 0] - 0.4 * values[:, 2] + 5
    return pd.DataFrame(X).add_prefix("x").assign(firm=firm, year=2000 + year, y=y)
