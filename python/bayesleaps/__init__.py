"""Bayesian model averaging over regression subsets."""

from . import datasets
from ._core import instruction_sets
from ._fit import NotProvenWarning, average, occam_window
from ._posterior import Effects, Posterior, Predictive
from ._reduce import Reduced, reduce, reduce_chunks
from .evidence import (
    AIC,
    BIC,
    EmpiricalBayes,
    GaussianPrior,
    GPrior,
    HyperG,
    HyperGN,
    Robust,
    ZellnerSiow,
)
from .priors import Bernoulli, BetaBinomial, SizePrior, Uniform

__all__ = [
    "AIC",
    "BIC",
    "Bernoulli",
    "BetaBinomial",
    "Effects",
    "EmpiricalBayes",
    "GPrior",
    "GaussianPrior",
    "HyperG",
    "HyperGN",
    "NotProvenWarning",
    "Posterior",
    "Predictive",
    "Reduced",
    "Robust",
    "SizePrior",
    "Uniform",
    "ZellnerSiow",
    "average",
    "datasets",
    "instruction_sets",
    "occam_window",
    "reduce",
    "reduce_chunks",
]
