"""Models of a number of successes."""

from dataclasses import dataclass

lazy from scipy.stats import betabinom, binom

from .. import _options


@dataclass(frozen=True)
class Binomial:
    """Each trial succeeds with the known probability `prob`."""

    prob: float = 0.5

    def __post_init__(self) -> None:
        if _options.number("prob", self.prob, or_equal=True) > 1:
            raise ValueError(f"prob must lie from 0 to 1, not {self.prob!r}.")

    def log_evidence(self, successes: int, trials: int) -> float:
        """The log probability of so many successes, in any order."""
        return float(binom.logpmf(*_counts(successes, trials), float(self.prob)))


@dataclass(frozen=True)
class BetaBinomial:
    """The trials share one unknown probability, which has a Beta(a, b) prior."""

    a: float = 1
    b: float = 1

    def __post_init__(self) -> None:
        _options.number("a", self.a)
        _options.number("b", self.b)

    def log_evidence(self, successes: int, trials: int) -> float:
        """The log probability of so many successes, in any order."""
        return float(betabinom.logpmf(*_counts(successes, trials), float(self.a), float(self.b)))


def _counts(successes: int, trials: int) -> tuple[int, int]:
    successes = _options.integer("successes", successes, least=0)
    trials = _options.integer("trials", trials, least=0)
    if successes > trials:
        raise ValueError(f"successes is {successes}, which is more than the {trials} trials.")
    return successes, trials
