"""A regression that is ready to search, and its stored format."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from types import SimpleNamespace
from typing import Any, Self

from . import _core
from ._design import Design, Encoder, Structure
from ._design.matrices import Matrix, checksum_of, from_plain, to_plain
from ._posterior.stored import FORMAT, require_readable
from ._watch import Watch

# All that the core reads of a design, beside x, its structure and its response.
_BY_ROW = ("y", "second", "entry", "strata", "weights", "offset", "cluster", "absorbed")
_OF_RESPONSE = ("family", "ties", "dispersion")


@dataclass(frozen=True, eq=False)
class Borrowed:
    """X where each search reads it in place, and the rest of what would reduce it again."""

    x: Matrix
    rest: dict[str, Any]
    checksum: int | None = None
    """Of x, where the caller has had the chance to change it."""

    @classmethod
    def of(cls, design: Design) -> Self:
        rest = {name: getattr(design, name) for name in (*_BY_ROW, "equal_variance")}
        rest["response"] = {name: getattr(design.response, name) for name in _OF_RESPONSE}
        return cls(design.x, rest)

    def guarded(self) -> Self:
        return replace(self, rest=deepcopy(self.rest), checksum=checksum_of(self.x))

    def problem(self, structure: Structure, watch: Watch) -> _core.Problem:
        response = SimpleNamespace(**self.rest["response"])
        design = self.rest | {"x": self.x, "structure": structure, "response": response}
        return _core.Problem(SimpleNamespace(**design), watch.options())


@dataclass(frozen=True, eq=False, repr=False)
class Reduced:
    """A regression that `occam_window` and `average` take in place of X and y. It pickles."""

    # Pickles name the class, so they must not depend on where its source is.
    __module__ = "bayesleaps"

    _problem: _core.Problem
    _encoder: Encoder
    _structure: Structure
    _dropped_rows: int
    _is_linear: bool
    _labels: Mapping[str, Any]
    """As `Response.labels`."""
    _borrowed: Borrowed | None = None

    def __repr__(self) -> str:
        return f"<Reduced: {len(self._encoder.terms)} terms>"

    def _require_unchanged(self) -> None:
        held = self._borrowed
        if held and held.checksum is not None and held.checksum != checksum_of(held.x):
            raise ValueError(
                "X has changed since it was given to reduce, which reads wide data in place. "
                "Reduce it again, or give reduce a copy."
            )

    def __getstate__(self) -> dict[str, Any]:
        """Dicts, lists, tuples, text, numbers, None and numpy arrays only."""
        self._require_unchanged()
        state = {
            "format": FORMAT,
            "encoder": self._encoder.to_state(),
            "structure": asdict(self._structure),
            "dropped_rows": self._dropped_rows,
            "is_linear": self._is_linear,
            "labels": dict(self._labels),
        }
        if self._borrowed:
            return state | {"x": to_plain(self._borrowed.x), "rest": self._borrowed.rest}
        core, rest = self._problem.stored()
        return state | {"core": core.fields(), "rest": rest}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        require_readable(state, "reduced data")
        structure = Structure(**state["structure"])
        borrowed = Borrowed(from_plain(state["x"]), state["rest"]) if "x" in state else None
        with Watch(None, None, False) as watch:
            if borrowed:
                problem = borrowed.problem(structure, watch)
            else:
                core = _core.Posterior(state["core"])
                problem = _core.Problem.restored(core, state["rest"], structure, watch.options())
        vars(self).update(
            _problem=problem,
            _encoder=Encoder.from_state(state["encoder"]),
            _structure=structure,
            _borrowed=borrowed,
            **{f"_{name}": state[name] for name in ("dropped_rows", "is_linear", "labels")},
        )
