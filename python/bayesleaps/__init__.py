"""Bayesian model averaging over regression subsets."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from . import datasets
from ._cmake import cmake_dir
from ._compare import Comparison, compare
from ._core import instruction_sets
from ._fit import NotProvenWarning, average, occam_window
from ._gram import reduce_gram, reduce_summary
from ._pool import pool
from ._posterior import Effects, Posterior, Predictive
from ._posterior.glm import SeparationWarning
from ._reduce import reduce, reduce_chunks
from ._reduced import Reduced
from ._sensitivity import Sensitivity, sensitivity
from .evidence import (
    AIC,
    BIC,
    AICc,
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
    "AICc",
    "Bernoulli",
    "BetaBinomial",
    "Comparison",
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
    "Sensitivity",
    "SeparationWarning",
    "SizePrior",
    "Uniform",
    "ZellnerSiow",
    "average",
    "cmake_dir",
    "compare",
    "datasets",
    "instruction_sets",
    "occam_window",
    "pool",
    "reduce",
    "reduce_chunks",
    "reduce_gram",
    "reduce_summary",
    "sensitivity",
]

# These load on first use, and stay out of __all__ so that `import *` needs no extra.
if TYPE_CHECKING:
    from . import models as models
    from . import plot as plot
    from . import sklearn as sklearn

    __version__: str
else:
    _LAZY = ("models", "plot", "sklearn")

    def __getattr__(name: str) -> object:
        if name == "__version__":
            from importlib import metadata

            try:
                return metadata.version(__name__)
            except metadata.PackageNotFoundError:
                raise AttributeError("bayesleaps is not installed, so it has no version.") from None
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _import_module(f".{name}", __name__)
