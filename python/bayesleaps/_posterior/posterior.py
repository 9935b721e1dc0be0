"""The posterior over models."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._design import Encoder
from .._design.arrays import Floats
from .frozen import Frozen
from .models import Models


@dataclass(frozen=True)
class Search:
    """How the posterior was found."""

    method: str
    stop_reason: str
    nodes: int
    models_scored: int
    seconds: float
    log_total: float


class Posterior(Frozen):
    """The result of `occam_window` or `average`."""

    _plain: _core.Posterior
    _encoder: Encoder
    _settings: dict[str, Any]

    def __init__(self, core: _core.Posterior, encoder: Encoder, settings: dict[str, Any]) -> None:
        vars(self).update(_plain=core, _encoder=encoder, _settings=settings)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self._plain.fields()

    @property
    def terms(self) -> tuple[str, ...]:
        return self._encoder.terms

    @property
    def columns(self) -> tuple[str, ...]:
        return self._encoder.columns

    @property
    def inclusion(self) -> Floats:
        return np.asarray(self._fields["inclusion"])

    @property
    def prior_inclusion(self) -> Floats:
        return np.asarray(self._fields["prior_inclusion"])

    @property
    def inclusion_error(self) -> Floats:
        return np.asarray(self._fields["inclusion_error"])

    @property
    def exact(self) -> bool:
        return bool(self._fields["exact"])

    @cached_property
    def search(self) -> Search:
        return Search(*(self._fields[f"search.{field.name}"] for field in fields(Search)))

    @cached_property
    def models(self) -> Models:
        return Models(self._fields)
