"""The result of a search, and everything that is worked out from it."""

from .models import Models
from .posterior import Posterior, Search

__all__ = ["Models", "Posterior", "Search"]
