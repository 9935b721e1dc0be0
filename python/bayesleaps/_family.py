"""What the core says of each family. No other module tests a family's name or computes a link."""

from typing import NamedTuple

from . import _core, _options
from ._types import Floats


class FamilyTraits(NamedTuple):
    """The fields are those of the core's struct of this name."""

    name: str
    """The core's."""
    kind: str
    """What users call the family. Those of one kind differ in their link."""
    link: str
    ratio: str
    """What exp of a coefficient is called. Empty if it means nothing."""
    shape: str
    """Words that complete "y must have"."""
    least_columns: int
    most_columns: int
    takes_levels: bool
    """Whether one column of y stands for categories: two, or else any number of classes."""
    has_classes: bool
    is_ordered: bool
    outcomes: str
    """"counts" or "amounts" where a new one has a distribution, and otherwise empty."""
    has_shape: bool
    has_dispersion: bool
    has_baseline: bool
    """Whether y holds times, with a baseline hazard for an intercept and a rule for ties."""

    @property
    def is_linear(self) -> bool:
        return self is LINEAR

    @property
    def mean_name(self) -> str:
        """What a prediction is of."""
        if self.is_linear:
            return "response"
        if self.has_baseline:
            return "relative hazard"
        return f"expected {self.outcomes.removesuffix('s')}" if self.outcomes else "probability"

    @property
    def predictor_name(self) -> str:
        """What the linear predictor is."""
        named = {"identity": self.mean_name, "log": f"log {self.mean_name}", "logit": "log odds"}
        return named.get(self.link, f"{self.link} of the {self.mean_name}")

    def require_ratio(self) -> str:
        if self.is_linear:
            raise ValueError("A linear model's coefficients are differences. Use effects().")
        if not self.ratio:
            raise ValueError(f"A {self.link} coefficient is no log of a ratio. Use effects().")
        return self.ratio


LINEAR = FamilyTraits(
    name="gaussian",
    kind="gaussian",
    link="identity",
    ratio="",
    shape="one column of numbers",
    least_columns=1,
    most_columns=1,
    takes_levels=False,
    has_classes=False,
    is_ordered=False,
    outcomes="",
    has_shape=False,
    has_dispersion=False,
    has_baseline=False,
)
"""The core fits it by least squares, so it is not among the core's families."""

_TRAITS = {LINEAR.name: LINEAR} | {
    each["name"]: FamilyTraits._make(each[field] for field in FamilyTraits._fields)
    for each in _core.glm_families()
}
FAMILIES = tuple(dict.fromkeys(each.kind for each in _TRAITS.values()))
OF_LOG_ODDS = "binomial"
"""The family whose mean is the chance of given log odds."""
SURVIVAL_FAMILIES = " or ".join(f'family="{t.name}"' for t in _TRAITS.values() if t.has_baseline)
"""In words, for error messages."""


def traits_named(name: str) -> FamilyTraits:
    return _TRAITS[name]


def traits_of(family: object, link: object = None) -> FamilyTraits:
    if isinstance(family, str) and family in _TRAITS.keys() - FAMILIES:
        own = _TRAITS[family]
        raise ValueError(f'{family!r} is a link. Pass family="{own.kind}", link="{own.link}".')
    usual = _TRAITS[_options.choice("family", family, FAMILIES)]
    if link is None:
        return usual
    links = {each.link: each for each in _TRAITS.values() if each.kind == usual.kind}
    return links[_options.choice(f'link, for family="{usual.kind}",', link, tuple(links))]


def link(family: str, means: Floats) -> Floats:
    """The linear predictors. A mean out of range counts as the nearer end of the range."""
    return _core.link(family, means).reshape(means.shape)


def inverse_link(family: str, etas: Floats) -> Floats:
    return _core.mean(family, etas).reshape(etas.shape)


def slope(family: str, means: Floats) -> Floats:
    """The derivative of the mean in the linear predictor, at these means."""
    return _core.slope(family, means).reshape(means.shape)
