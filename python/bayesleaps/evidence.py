"""Priors on coefficients. Each names a Bayes factor that the core computes."""

from dataclasses import astuple, dataclass
from typing import ClassVar

from . import _options

__all__ = [
    "AIC",
    "BIC",
    "AICc",
    "EmpiricalBayes",
    "Evidence",
    "GPrior",
    "GaussianPrior",
    "HyperG",
    "HyperGN",
    "Robust",
    "ZellnerSiow",
]


@dataclass(frozen=True)
class Evidence:
    """The base of every evidence."""

    _name: ClassVar[str]

    def _for_core(self) -> tuple[str, list[float]]:
        return self._name, [value for value in astuple(self) if value is not None]


@dataclass(frozen=True)
class BIC(Evidence):
    """The Bayesian information criterion, as in R's `bicreg`."""

    _name = "bic"


@dataclass(frozen=True)
class AIC(Evidence):
    """Akaike's information criterion."""

    _name = "aic"


@dataclass(frozen=True)
class AICc(Evidence):
    """AIC with its small-sample term, which counts every parameter, as R's MuMIn does."""

    _name = "aicc"


@dataclass(frozen=True)
class GPrior(Evidence):
    """Zellner's g-prior. `g` is a number, "n", "sqrt_n", "ric" (p^2) or "bric" (max(n, p^2))."""

    g: float | str

    def __post_init__(self) -> None:
        if isinstance(self.g, str):
            _options.choice("g", self.g, ("n", "sqrt_n", "ric", "bric"))
        else:
            _options.number("g", self.g)

    def _for_core(self) -> tuple[str, list[float]]:
        return (f"g_{self.g}", []) if isinstance(self.g, str) else ("g", [self.g])


@dataclass(frozen=True)
class _HyperPrior(Evidence):
    a: float = 3

    def __post_init__(self) -> None:
        _options.number("a", self.a, above=2)


@dataclass(frozen=True)
class HyperG(_HyperPrior):
    """The g-prior, with density proportional to (1 + g)^(-a/2) on g."""

    _name = "hyper_g"


@dataclass(frozen=True)
class HyperGN(_HyperPrior):
    """The g-prior, with density proportional to (1 + g/n)^(-a/2) on g."""

    _name = "hyper_g_n"


@dataclass(frozen=True)
class ZellnerSiow(Evidence):
    """Cauchy slopes: the g-prior with g ~ InvGamma(1/2, n/2)."""

    _name = "zellner_siow"


@dataclass(frozen=True)
class Robust(Evidence):
    """The robust prior of Bayarri, Berger, Forte and Garcia-Donato (2012)."""

    _name = "robust"


@dataclass(frozen=True)
class EmpiricalBayes(Evidence):
    """The g-prior at the g that suits each model best."""

    _name = "empirical_bayes"


@dataclass(frozen=True)
class GaussianPrior(Evidence):
    """Independent normal slopes on the standardised columns.

    Given `noise`, the noise SD, the slopes have SD `scale`. Without it they have SD `scale` times
    the unknown noise SD. Outside "gaussian" there is no noise, and they have SD `scale`.
    """

    _name = "gaussian"
    scale: float
    noise: float | None = None

    def __post_init__(self) -> None:
        _options.number("scale", self.scale)
        if self.noise is not None:
            _options.number("noise", self.noise)
