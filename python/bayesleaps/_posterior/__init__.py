"""The result of a search, and everything that is worked out from it."""

from .distributions import Effects, Predictive
from .models import Models
from .posterior import Posterior
from .stored import Search

__all__ = ["Effects", "Models", "Posterior", "Predictive", "Search"]
