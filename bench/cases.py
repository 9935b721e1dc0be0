"""The benchmark problems: generated from a seed, or read from the user's data folder."""

import itertools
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
    `spectra_<n>_<p>_<peaks>`, `diabetes64`, or the stem of a CSV file in `folder`
    that has one header line and the response in its first column.
    """

    name: str
    folder: Path | None = None

    @property
    def generated(self) -> bool:
        return self.name.startswith(("ar_", "twins_", "dense_", "spectra_", "diabetes64"))

    @property
    def file(self) -> Path | None:
        return self.folder / f"{self.name}.csv" if self.folder else None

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
            case ["diabetes64"]:
                return _diabetes64()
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


def _diabetes64() -> tuple[Array, Array]:
    """The full quadratic model of the diabetes data of Efron et al. (2004)."""
    from sklearn.datasets import load_diabetes

    inputs, y = load_diabetes(return_X_y=True)
    left, right = np.triu_indices(inputs.shape[1], k=1)
    not_binary = np.delete(inputs, 1, axis=1)
    return np.hstack([inputs, not_binary**2, inputs[:, left] * inputs[:, right]]), y
