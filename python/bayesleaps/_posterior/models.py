"""The listed models of a posterior."""

from functools import cached_property
from typing import Any

import numpy as np

from .._design.arrays import Floats, Indices, Mask
from .frozen import Frozen, read_only


class Models(Frozen):
    """The models, best first."""

    _fields: dict[str, Any]

    def __init__(self, fields: dict[str, Any]) -> None:
        vars(self)["_fields"] = fields

    def __len__(self) -> int:
        return int(self._fields["models.listed"])

    @cached_property
    def which(self) -> Mask:
        """Models by terms: whether each holds each."""
        which = np.zeros((len(self), len(self._fields["inclusion"])), dtype=bool)
        rows = np.repeat(np.arange(len(self)), self.size)
        which[rows, self._fields["models.terms"][: len(rows)]] = True
        which[:, self._fields["always"]] = True
        return read_only(which)

    @cached_property
    def size(self) -> Indices:
        start: Indices = self._fields["models.start"]
        return read_only(np.diff(start[: len(self) + 1]))

    @property
    def prob(self) -> Floats:
        return np.asarray(self._fields["models.weight"][: len(self)])

    @property
    def log_evidence(self) -> Floats:
        return np.asarray(self._fields["models.log_evidence"][: len(self)])
