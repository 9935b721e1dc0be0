"""Priors over models. They count optional terms, never those in `always`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from . import _options
from ._messages import quoted
from ._positions import is_named

__all__ = ["Bernoulli", "BetaBinomial", "ModelPrior", "SizePrior", "Uniform"]

# A repr lists up to so many values, which fit on one line of a summary.
_SHOWN = 6


class ModelPrior:
    """The base of every model prior."""

    def _for_core(self, terms: Sequence[str], always: Sequence[int]) -> tuple[str, list[float]]:
        raise NotImplementedError

    def _as_used(self, b: float) -> str:
        """In words, given the b that the core found."""
        return repr(self)


@dataclass(frozen=True)
class Uniform(ModelPrior):
    """Every model is equally probable."""

    def _for_core(self, terms: Sequence[str], always: Sequence[int]) -> tuple[str, list[float]]:
        return "uniform", []


@dataclass(frozen=True, repr=False)
class Bernoulli(ModelPrior):
    """Terms enter independently.

    `prob` is one number, a sequence with one for each term (or each optional term), or a mapping
    or Series by term name. A term of probability 0 is in no model, and one of 1 in all.
    """

    prob: Any

    def __post_init__(self) -> None:
        named = dict(self.prob) if is_named(self.prob) else None
        values = _numbers("prob", self.prob if named is None else list(named.values()))
        if not np.all((values >= 0) & (values <= 1)):
            raise ValueError("prob must lie from 0 to 1.")
        plain: Any = values.item() if values.ndim == 0 else tuple(values.tolist())
        if named:
            plain = dict(zip(map(str, named), plain, strict=True))
        object.__setattr__(self, "prob", plain)

    def __repr__(self) -> str:
        return f"Bernoulli(prob={_brief(self.prob)})"

    def _for_core(self, terms: Sequence[str], always: Sequence[int]) -> tuple[str, list[float]]:
        if isinstance(self.prob, float):
            return "bernoulli", [self.prob]
        if not isinstance(self.prob, Mapping):
            if len(self.prob) not in (len(terms), len(terms) - len(always)):
                raise ValueError(
                    f"prob has {len(self.prob)} entries for {len(terms) - len(always)} optional "
                    "terms. Give one number, or one for each term."
                )
            return "bernoulli", list(self.prob)
        given = dict.fromkeys((terms[term] for term in always), 1.0) | dict(self.prob)
        if unknown := given.keys() - set(terms):
            raise ValueError(f"prob names {quoted(sorted(unknown))}, which are not terms.")
        if absent := [term for term in terms if term not in given]:
            raise ValueError(f"prob gives no probability for {quoted(absent)}.")
        return "bernoulli", [given[term] for term in terms]


@dataclass(frozen=True)
class BetaBinomial(ModelPrior):
    """Terms enter with one probability, which has a Beta(a, b) prior.

    Without `b`, it is 1 while there are at most n/2 columns and grows to the number of terms at n
    columns, so that noise does not fill the model. Or give `expected_size`, the prior mean number
    of terms.
    """

    a: float = 1
    b: float | None = None
    _: KW_ONLY
    expected_size: float | None = None

    def __post_init__(self) -> None:
        if self.b is not None and self.expected_size is not None:
            raise ValueError("Give b or expected_size, not both.")
        for name, value in self._given().items():
            _options.number(name, value)

    def __repr__(self) -> str:
        return f"BetaBinomial({', '.join(f'{k}={v}' for k, v in self._given().items())})"

    def _as_used(self, b: float) -> str:
        if self.expected_size is not None:
            return f"{self!r}, so b={b:.4g}"
        return repr(self) if self.b is not None else f"BetaBinomial(a={self.a}, b={b:.4g})"

    def _given(self) -> dict[str, float]:
        rest = {"b": self.b, "expected_size": self.expected_size}
        return {"a": self.a} | {name: value for name, value in rest.items() if value is not None}

    def _for_core(self, terms: Sequence[str], always: Sequence[int]) -> tuple[str, list[float]]:
        name = "beta_binomial" if self.expected_size is None else "expected_size"
        return name, list(self._given().values())


@dataclass(frozen=True, repr=False)
class SizePrior(ModelPrior):
    """`mass[t]` is shared equally by the models of t terms. Sizes past its end get none."""

    mass: Any

    def __post_init__(self) -> None:
        values = _numbers("mass", self.mass)
        if values.ndim != 1 or not (np.all((values >= 0) & np.isfinite(values)) and values.any()):
            raise ValueError("mass must be a sequence of finite numbers from 0 up, not all zero.")
        object.__setattr__(self, "mass", tuple(values.tolist()))

    def __repr__(self) -> str:
        return f"SizePrior(mass={_brief(self.mass)})"

    def _for_core(self, terms: Sequence[str], always: Sequence[int]) -> tuple[str, list[float]]:
        return "size", list(self.mass)


def _numbers(name: str, values: Any) -> np.typing.NDArray[np.float64]:
    array = np.asarray(values)
    if array.dtype.kind not in "fiu" or array.ndim > 1:
        raise TypeError(f"{name} must be a number or a flat sequence of numbers.")
    return array.astype(np.float64)


def _brief(values: Any) -> str:
    many = not isinstance(values, float) and len(values) > _SHOWN
    return f"<{len(values)} values>" if many else repr(values)
