"""Posterior probabilities and Bayes factors for a handful of named models."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
lazy import pandas as pd

from ._design.arrays import as_floats
from ._messages import quoted, suggestion
from ._posterior import Predictive
from ._posterior.frozen import Frozen, read_only
from ._posterior.tables import Summary
from ._strength import ratio_from_log, strength
from ._types import Floats
lazy from .models import LinearFit

# exp of this, and of its negative, is still a normal float64.
_LARGEST_LOG = 700


def compare(models: Mapping[Any, Any], prior: Any = None) -> Comparison:
    """Weigh models of the same data against each other.

    Args:
        models: For each name, a log evidence, or the result of `GaussianLinear.fit`.
        prior: The models' prior weights, in order or by name. They are scaled to sum to 1, and
            are equal by default.
    """
    if not hasattr(models, "keys"):
        raise TypeError(
            f'models must be a dict such as {{"name": log_evidence}}, not a '
            f"{type(models).__name__}."
        )
    given = dict(models)
    names = tuple(given)
    if not names or len(names) != len(models):
        raise ValueError("models must hold at least one model, each under a name of its own.")
    fits = {name: model for name, model in given.items() if isinstance(model, LinearFit)}
    _require_same_data(fits)
    given |= {name: fit.log_evidence for name, fit in fits.items()}
    log_evidence = np.array([_log_evidence(name, value) for name, value in given.items()])
    return Comparison(names, log_evidence, _log_prior(prior, names), fits)


class Comparison(Frozen):
    """The result of `compare`. Arrays follow the order in which the models were given."""

    names: tuple[Any, ...]
    log_evidence: Floats
    prior: Floats
    prob: Floats
    log_prob: Floats
    _fits: dict[Any, LinearFit]

    def __init__(
        self,
        names: tuple[Any, ...],
        log_evidence: Floats,
        log_prior: Floats,
        fits: dict[Any, LinearFit],
    ) -> None:
        possible = np.isfinite(log_evidence + log_prior)
        if not possible.any():
            raise ValueError(
                "Every model has an evidence or a prior of zero. Add one that can explain the data."
            )
        # Centred first, since a huge log evidence would swallow the prior's digits.
        joint = log_evidence - log_evidence[possible].max() + log_prior
        with np.errstate(under="ignore"):
            log_prob = joint - np.logaddexp.reduce(joint)
            prior, prob = np.exp([log_prior - np.logaddexp.reduce(log_prior), log_prob])
        vars(self).update(
            names=names,
            log_evidence=read_only(log_evidence),
            prior=read_only(prior),
            prob=read_only(prob),
            log_prob=read_only(log_prob),
            _fits=fits,
        )

    def __repr__(self) -> str:
        return f"<Comparison: {self._headline()}>"

    @property
    def best(self) -> Any:
        """The name of the most probable model."""
        return self.names[self.log_prob.argmax()]

    def bayes_factor(self, model: Any, other: Any, *, log: bool = False) -> float:
        """The evidence of `model` over that of `other`."""
        return self._ratio(self.log_evidence, model, other, log)

    def posterior_odds(self, model: Any, other: Any, *, log: bool = False) -> float:
        """The Bayes factor times the prior odds."""
        return self._ratio(self.log_prob, model, other, log)

    def strength(self, model: Any, other: Any, *, scale: str = "bayes_factor") -> str:
        """A word for the evidence for whichever of the two the Bayes factor favours.

        The "bayes_factor" scale has steps at 3, 10 and 100. The "bic" scale has them at 2, 6 and
        10 in twice the log Bayes factor, which a difference in BIC approximates.
        """
        return strength(self.bayes_factor(model, other, log=True), scale)

    def predict(self, X: Any, *, mean_response: bool = False) -> Predictive:
        """The mixture of fitted `GaussianLinear` models, weighted by `prob`.

        X is the new rows for all the models, or a dict with those of each under its name.
        """
        if unfitted := [name for name in self.names if name not in self._fits]:
            raise ValueError(
                f"Only a log evidence was given for {quoted(unfitted)}, and that cannot predict. "
                "Compare the results of GaussianLinear.fit."
            )
        by_name = isinstance(X, Mapping) and not X.keys().isdisjoint(self.names)
        inputs = _in_order("X", X, self.names) if by_name else [X] * len(self.names)
        parts = []
        for (name, fit), rows in zip(self._fits.items(), inputs, strict=True):
            try:
                parts.append(fit._student(rows, mean_response))
            except ValueError as error:
                raise ValueError(f"For the model {name!r}: {error}") from error
        df, loc, scale = zip(*parts, strict=True)
        if len(counts := set(map(len, loc))) > 1:
            raise ValueError(f"X must have the same rows for each model, but has {sorted(counts)}.")
        return Predictive.from_components(self.prob, df, np.transpose(loc), np.transpose(scale))

    def summary(self, scale: str = "bayes_factor") -> Summary:
        """A table that words the evidence against each model, on a scale of `strength`."""
        leader = int(self.log_evidence.argmax())
        gaps = self.log_evidence[leader] - self.log_evidence
        words = [strength(gap, scale) for gap in gaps]
        words[leader] = "-"
        on_bic = scale == "bic"
        table = {
            "": [str(name) for name in self.names],
            "Log evidence": [f"{value:.3f}" for value in self.log_evidence],
            "Prior": [f"{value:.3g}" for value in self.prior],
            "Posterior": [_exp_text(value) for value in self.log_prob],
            "2 log BF" if on_bic else "BF": [
                f"{2 * gap:.2f}" if on_bic else _exp_text(gap) for gap in gaps
            ],
            "Against": words,
        }
        note = (
            f"BF is the Bayes factor of {self.names[leader]!r}, which has the most evidence, "
            "against each model. The last column words its strength."
        )
        body = tuple(zip(*table.values(), strict=True))
        return Summary(self._headline(), (), tuple(table), body, (), (note,))

    def to_frame(self) -> pd.DataFrame:
        """One row for each model."""
        table = {name: getattr(self, name) for name in ("log_evidence", "prior", "prob")}
        return pd.DataFrame(table, index=list(self.names))

    def _headline(self) -> str:
        return f"The most probable of {len(self.names):,}: {self.best!r}, at {self.prob.max():.3g}"

    def _position(self, name: Any) -> int:
        if name not in self.names:
            known = [str(other) for other in self.names]
            advice = suggestion(name, known) if isinstance(name, str) and name not in known else ""
            raise ValueError(
                f"No model is named {name!r}. {advice or f'Choose from {quoted(self.names)}.'}"
            )
        return self.names.index(name)

    def _ratio(self, logs: Floats, model: Any, other: Any, log: bool) -> float:
        first, second = logs[self._position(model)], logs[self._position(other)]
        if first == second == -math.inf:
            raise ValueError(f"{model!r} and {other!r} are both impossible, so they have no ratio.")
        return ratio_from_log(first - second, log)


def _log_evidence(name: Any, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(
            f"models[{name!r}] must be a log evidence or the result of GaussianLinear.fit, not a "
            f"{type(value).__name__}."
        )
    if not float(value) < math.inf:
        raise ValueError(f"models[{name!r}] is {value}, but a log evidence is finite or -inf.")
    return float(value)


def _require_same_data(fits: dict[Any, LinearFit]) -> None:
    if len(by_data := {fit._data: name for name, fit in fits.items()}) > 1:
        raise ValueError(
            f"The models {quoted(by_data.values())} were fitted to different y, so their evidences "
            "cannot be compared. Fit all to the same rows of the same response."
        )


def _in_order(argument: str, by_name: Mapping[Any, Any], names: tuple[Any, ...]) -> list[Any]:
    if set(by_name) != set(names):
        raise ValueError(
            f"{argument} names {quoted(by_name)}, but the models are {quoted(names)}. Give one "
            "entry for each."
        )
    return [by_name[name] for name in names]


def _log_prior(prior: Any, names: tuple[Any, ...]) -> Floats:
    if prior is None:
        return np.zeros(len(names))
    if hasattr(prior, "keys"):
        prior = _in_order("prior", dict(prior), names)
    weights = as_floats(prior, "prior")
    if weights.shape != (len(names),):
        raise ValueError(
            f"prior has shape {weights.shape}, but there are {len(names)} models. Give one weight "
            "for each."
        )
    if not (np.all((weights >= 0) & np.isfinite(weights)) and weights.any()):
        raise ValueError("prior must hold finite weights from 0 up, not all zero.")
    with np.errstate(divide="ignore"):
        return np.log(weights)


def _exp_text(log_value: float) -> str:
    """exp(log_value), even past the range of a float."""
    if abs(log_value) < _LARGEST_LOG or math.isinf(log_value):
        return f"{math.exp(log_value):.4g}"
    return f"10^{log_value / math.log(10):.6g}"
