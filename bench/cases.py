"""The benchmark problems: generated from a seed, or read from the user's data folder."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

YARDSTICKS = (
    "fls",
    "ibk",
    "ozone35",
    "ar_200_50_0.8",
    "ar_500_60_0.9",
    "ar_1000_80_0.5",
    "ar_1000_100_0.5",
)


@dataclass(frozen=True)
class Case:
    """A problem by name, cheap to hand to another process.

    The name is `ar_<n>_<p>_<rho>`, `twins_<n>_<p>`, `dense_<n>_<p>_<signals>`,
    `spectra_<n>_<p>_<peaks>`, `factors_<n>_<p>_<factors>`, `blocks_<n>_<p>_<width>`, one of
    `SHIPPED`, or the stem of a CSV file in `folder` that has one header line and the response
    in its first column. `<name>_squared_<p>_<seed>` draws p columns from a few of that
    problem's, their squares and their products. `<name>_some_<p>_<seed>` draws from its own.
    """

    name: str
    folder: Path | None = None

    @property
    def generated(self) -> bool:
        kinds = ("ar_", "twins_", "dense_", "spectra_", "factors_", "blocks_", *SHIPPED)
        return self.name.startswith(kinds)

    @property
    def file(self) -> Path | None:
        return self.folder / f"{self.name.split('_')[0]}.csv" if self.folder else None

    def load(self) -> tuple[Array, Array]:
        match self.name.split("_"):
            case ["ar", n, p, rho]:
                rng = np.random.default_rng(1)
                X = autoregressive_columns(rng, int(n), int(p), float(rho))
                slopes = unit_slopes(rng, int(p), 20 if int(n) > 1000 else 10)
                return X, add_noise(rng, X @ slopes)
            case ["twins", n, p]:
                return _twins(int(n), int(p))
            case ["dense", n, p, signals]:
                return _dense(int(n), int(p), int(signals))
            case ["spectra", n, p, peaks]:
                return _spectra(int(n), int(p), int(peaks))
            case ["factors", n, p, factors]:
                return _factors(int(n), int(p), int(factors))
            case ["blocks", n, p, width]:
                return _blocks(int(n), int(p), int(width))
            case [source, "squared" | "some" as kind, p, seed]:
                X, y = Case(source, self.folder).load()
                rng = np.random.default_rng(int(seed))
                X = _quadratic(rng, X, int(p)) if kind == "squared" else X
                return X[:, np.sort(rng.choice(X.shape[1], int(p), replace=False))], y
            case [name] if name in SHIPPED:
                return SHIPPED[name]()
        table = np.loadtxt(str(self.file), delimiter=",", skiprows=1)
        return np.ascontiguousarray(table[:, 1:]), table[:, 0].copy()


class Study:
    """Training rows and as many new ones, with a response of each family. Signals vary in size."""

    def __init__(self, n: int, p: int, glm_columns: int) -> None:
        rng = np.random.default_rng([n, p])
        self.glm_columns = glm_columns
        self.X, self.new_X = (autoregressive_columns(rng, n, p, 0.6) for _ in range(2))
        signal = self.X[:, rng.choice(glm_columns, 5, replace=False)] @ [0.6, -0.4, 0.2, -0.1, 0.05]
        self.y = signal + rng.standard_normal(n)
        self.ill = 1.0 * (rng.logistic(size=n) < signal)
        self.visits = 1.0 * rng.poisson(np.exp(signal))
        self.time = rng.exponential(np.exp(-signal))
        self.cost = rng.gamma(2, np.exp(signal))
        self.claims = 1.0 * rng.poisson(self.cost)
        self.grade = np.digitize(signal + rng.logistic(size=n), [-1, 0, 1])

    def narrow(self) -> tuple[Array, Array]:
        """X and the new X, cut to the columns that hold the signals."""
        own, new = (np.ascontiguousarray(x[:, : self.glm_columns]) for x in (self.X, self.new_X))
        return own, new


def autoregressive_columns(rng: np.random.Generator, n: int, p: int, rho: float) -> Array:
    """Standard normal columns, correlated rho ** distance."""
    X = rng.standard_normal((n, p))
    innovation_sd = np.sqrt(1 - rho**2)
    for previous, column in itertools.pairwise(X.T):
        column *= innovation_sd
        column += rho * previous
    return X


def unit_slopes(rng: np.random.Generator, p: int, signals: int) -> Array:
    """Zeros, except for +1 or -1 in `signals` random places."""
    signs = rng.choice([-1, 1], signals)
    places = rng.choice(p, signals, replace=False)
    return np.bincount(places, weights=signs, minlength=p).astype(np.float64)


def add_noise(rng: np.random.Generator, signal: Array) -> Array:
    """A response whose noise has half the signal's variance."""
    noise: Array = rng.standard_normal(len(signal)) * signal.std() / np.sqrt(2)
    return signal + noise


def _twins(n: int, p: int, correlation: float = 0.995) -> tuple[Array, Array]:
    """Ten signals among independent columns; five of them are the sum of two near-twins.

    Either twin explains such a signal about equally well, so the two share its inclusion
    probability, and a sampler has to cross between them to get that right. These signals are the
    weaker ones: past log odds of 37 a probability rounds to 1, and millipede then picks either twin
    equally often, which would count against it as error.
    """
    rng = np.random.default_rng(1)
    X = rng.standard_normal((n, p))
    single, first, second = rng.choice(p, (3, 5), replace=False)
    X[:, second] = correlation * X[:, first] + np.sqrt(1 - correlation**2) * X[:, second]
    signals = np.hstack([X[:, single], 0.3 * (X[:, first] + X[:, second])])
    return X, add_noise(rng, signals.sum(axis=1))


def _dense(n: int, p: int, signals: int) -> tuple[Array, Array]:
    """Independent columns and normal slopes, so that some signals are in doubt."""
    rng = np.random.default_rng(1)
    X, slopes = rng.standard_normal((n, p)), np.zeros(p)
    slopes[rng.choice(p, signals, replace=False)] = rng.standard_normal(signals)
    signal = X @ slopes
    return X, signal + rng.standard_normal(n) * signal.std() / 2


def _spectra(n: int, p: int, peaks: int) -> tuple[Array, Array]:
    """Mixtures of overlapping Gaussian peaks, with a little noise. Three of the amounts set y."""
    rng = np.random.default_rng(1)
    distances = np.linspace(0, 1, p) - rng.random((peaks, 1))
    shapes = np.exp(-0.5 * (distances / rng.uniform(0.01, 0.05, (peaks, 1))) ** 2)
    amounts = rng.lognormal(0, 0.5, (n, peaks))
    X = amounts @ shapes + 0.003 * rng.standard_normal((n, p))
    return X, amounts[:, :3] @ [1, 0.7, -0.5] + 0.1 * rng.standard_normal(n)


def _with_fading_signals(rng: np.random.Generator, X: Array) -> tuple[Array, Array]:
    """Twelve slopes, from plain to doubtful."""
    slopes = rng.choice([-1, 1], 12) * np.geomspace(1, 0.15, 12)
    return X, add_noise(rng, X[:, rng.choice(X.shape[1], 12, replace=False)] @ slopes)


def _factors(n: int, p: int, factors: int) -> tuple[Array, Array]:
    """Columns that owe about three quarters of their variance to a few common factors."""
    rng = np.random.default_rng([n, p])
    common = rng.standard_normal((n, factors)) @ rng.standard_normal((factors, p))
    return _with_fading_signals(rng, common * np.sqrt(3 / factors) + rng.standard_normal((n, p)))


def _blocks(n: int, p: int, width: int) -> tuple[Array, Array]:
    """Columns correlated 0.8 within blocks, in a random order."""
    rng = np.random.default_rng([n, p])
    shared = rng.standard_normal((n, p))[:, rng.permutation(p) // width]
    return _with_fading_signals(rng, 2 * shared + rng.standard_normal((n, p)))


def _quadratic(rng: np.random.Generator, X: Array, p: int) -> Array:
    """Enough of the columns with many values that, with squares and products, they make p."""
    varied = [j for j in range(X.shape[1]) if len(np.unique(X[:, j])) > 5]
    count = next(k for k in itertools.count() if k * (k + 3) // 2 >= p)
    inputs = X[:, rng.choice(varied, count, replace=False)]
    inputs = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)
    left, right = np.triu_indices(count)
    return np.hstack([inputs, inputs[:, left] * inputs[:, right]])


def _first_on_rest(loader: str) -> tuple[Array, Array]:
    """One of scikit-learn's tables, with its first measurement as the response."""
    from sklearn import datasets

    table = getattr(datasets, loader)().data
    return np.ascontiguousarray(table[:, 1:]), table[:, 0].copy()


def _diabetes64() -> tuple[Array, Array]:
    """The full quadratic model of the diabetes data of Efron et al. (2004)."""
    from sklearn.datasets import load_diabetes

    inputs, y = load_diabetes(return_X_y=True)
    left, right = np.triu_indices(inputs.shape[1], k=1)
    not_binary = np.delete(inputs, 1, axis=1)
    return np.hstack([inputs, not_binary**2, inputs[:, left] * inputs[:, right]]), y


SHIPPED: dict[str, Callable[[], tuple[Array, Array]]] = {
    "diabetes64": _diabetes64,
    "wine": lambda: _first_on_rest("load_wine"),
    "cancer": lambda: _first_on_rest("load_breast_cancer"),
}
