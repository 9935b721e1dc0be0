"""Each model's posterior from the textbook formulas, in plain numpy, for the models given."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import integrate, stats


class Within(NamedTuple):
    """Over the intercept and every column. `shape` is the scale matrix of a t."""

    mean: np.ndarray
    shape: np.ndarray
    noise: float
    df: float
    inflation: float
    rss: float


def problem(seed, n=30, p=6):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(n, p)) + 0.7 * rng.normal(size=(n, 1))) * rng.uniform(0.5, 3, p)
    x += rng.normal(size=p)
    y = 2 + x[:, :3] @ [1, -0.4, 0.2][: min(p, 3)] + rng.normal(size=n)
    return x, y, rng.uniform(0.3, 3, n)


def edited(post, core=(), **settings):
    """A copy with some of its stored values replaced."""
    state = post.__getstate__()
    state["core"].update(core)
    state["settings"].update(settings)
    out = object.__new__(type(post))
    out.__setstate__(state)
    return out


def _shrinkage(kind, n, nu, k, r):
    """The means of s, s^2 and s (1 - s (1 - r)), where s = g / (1 + g)."""
    if kind == "zellner_siow" and k:
        t = np.linspace(-12, 45, 6001)
        g = np.exp(t)
        log = (nu - k) / 2 * np.log1p(g) - nu / 2 * np.log1p(g * r) - t / 2 - n / (2 * g)
        mass = np.exp(log - log.max())
    else:
        best = max((1 - r) / r * (nu - k) / k - 1, 0) if k else 0
        g, mass = np.array([best if kind == "empirical_bayes" else n]), np.ones(1)
    s = g / (1 + g)
    return [np.average(v, weights=mass) for v in (s, s * s, s * (1 - s * (1 - r)))]


def within(kind, x, y, w, held, always=(), intercept=True):
    """`held` marks the model's columns. The Gaussian priors have scale 0.7 and noise 1.3."""
    n, p = x.shape
    w = w / w.mean()
    z = np.sqrt(w)[:, None] * np.c_[np.ones(n), x]
    y = np.sqrt(w) * y
    forced = [0] * intercept + [j + 1 for j in always]
    free = [j + 1 for j in np.flatnonzero(held) if j not in always]
    inverse = np.linalg.pinv(z[:, forced])
    along = inverse @ z[:, free]
    a, v = z[:, free] - z[:, forced] @ along, y - z[:, forced] @ (inverse @ y)
    nu, k = n - len(forced), len(free)
    gram = np.linalg.inv(a.T @ a)
    b = gram @ a.T @ v
    rss = np.sum((v - a @ b) ** 2)
    df, inflation = nu, nu / (nu - 2)
    if kind == "bic":
        df, inflation, noise = nu - k, 1, rss / (nu - k)
        shape = noise * gram
    elif kind.startswith("gaussian"):
        centred = x - intercept * np.average(x, axis=0, weights=w)
        variances = np.average(centred**2, axis=0, weights=w)[[j - 1 for j in free]]
        ridge = (1.3 if kind == "gaussian_known" else 1) / 0.7
        gram = np.linalg.inv(a.T @ a + np.diag(variances) * ridge**2)
        b = gram @ a.T @ v
        noise = (v @ v - v @ a @ b) / nu
        if kind == "gaussian_known":
            df, inflation, noise = np.inf, 1, 1.3**2
        shape = noise * gram
    else:
        r = rss / (v @ v)
        s, s2, scaled = _shrinkage(kind, n, nu, k, r)
        noise = v @ v * (1 - s * (1 - r)) / nu
        shape = v @ v * scaled / nu * gram + (s2 - s * s) * np.outer(b, b) / inflation
        b = s * b
    spread = np.zeros((p + 1, k))
    spread[free], spread[forced] = np.eye(k), -along
    mean, full = spread @ b, spread @ shape @ spread.T
    mean[forced] += inverse @ y
    full[np.ix_(forced, forced)] += noise * inverse @ inverse.T
    return Within(mean, full, noise, df, inflation, rss)


def averaged(fits, prob):
    mean = prob @ np.array([fit.mean for fit in fits])
    parts = [f.inflation * f.shape + np.outer(f.mean - mean, f.mean - mean) for f in fits]
    return mean, np.tensordot(prob, parts, 1)


def predictive(fits, x, noise_share=1.0):
    """Degrees of freedom, and locations and scales as rows by models."""
    z = np.c_[np.ones(len(x)), x]
    loc = np.array([z @ fit.mean for fit in fits]).T
    squares = [np.sum(z @ fit.shape * z, axis=1) + fit.noise * noise_share for fit in fits]
    return np.array([fit.df for fit in fits], float), loc, np.sqrt(squares).T


def cdf(prob, df, loc, scale, y):
    return stats.t.cdf(np.asarray(y)[..., None], df, loc, scale) @ prob


def crps(prob, df, loc, scale, y):
    """For one row."""
    marks = np.outer([-1e3, -30, -6, -2, 0, 2, 6, 30, 1e3], scale) + loc
    edges = np.unique([-np.inf, y, np.inf, *marks.ravel()])

    def gap(t):
        tail = stats.t.cdf if t < y else stats.t.sf
        return (tail(t, df, loc, scale) @ prob) ** 2

    return sum(integrate.quad(gap, a, b)[0] for a, b in pairwise(edges))
