"""Models with a closed-form evidence, for `compare`."""

from ._counts import BetaBinomial, Binomial
from ._linear import GaussianLinear, InverseGamma, LinearFit

__all__ = ["BetaBinomial", "Binomial", "GaussianLinear", "InverseGamma", "LinearFit"]
