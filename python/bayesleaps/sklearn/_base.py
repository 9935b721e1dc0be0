"""What every estimator shares: options, scikit-learn's input rules, and feature selection."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .. import _options
from .._design.arrays import is_table
from .._design.rows import check_indexes
from .._design.tables import read_table
from .._fit import average, occam_window
from .._posterior import Posterior
from .._types import Mask
from ..evidence import Evidence
from ..priors import ModelPrior

_SPARSE = ("csc", "csr")
_WINDOW_OPTIONS = ("ratio", "strict", "nbest", "max_models")
_COMMON_OPTIONS = (
    "evidence",
    "model_prior",
    "always",
    "groups",
    "max_size",
    "fit_intercept",
    "threads",
    "time_limit",
    "progress",
)


class BMAEstimator(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass's `fit` calls `_read_training`, codes y as numbers, and calls `_search`."""

    posterior_: Posterior
    family: str | None = None
    credible_sets = False
    """Estimators that version 0.1.0 pickled have neither of their own."""

    def __init__(
        self,
        search: str = "average",
        *,
        family: str | None = None,
        evidence: Evidence | None = None,
        model_prior: ModelPrior | None = None,
        threshold: float = 0.5,
        credible_sets: bool = True,
        method: str = "auto",
        tol: float | None = None,
        random_state: Any = 0,
        ratio: float = 20,
        strict: bool = False,
        nbest: int | None = None,
        max_models: int = 1_000_000,
        always: Any = (),
        groups: Mapping[str, Any] | None = None,
        max_size: int | None = None,
        fit_intercept: bool = True,
        threads: int | None = None,
        time_limit: float | None = 60,
        progress: bool | None = False,
    ) -> None:
        self.search = search
        self.family = family
        self.evidence = evidence
        self.model_prior = model_prior
        self.threshold = threshold
        self.credible_sets = credible_sets
        self.method = method
        self.tol = tol
        self.random_state = random_state
        self.ratio = ratio
        self.strict = strict
        self.nbest = nbest
        self.max_models = max_models
        self.always = always
        self.groups = groups
        self.max_size = max_size
        self.fit_intercept = fit_intercept
        self.threads = threads
        self.time_limit = time_limit
        self.progress = progress

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "posterior_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags

    def _read_training(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any]:
        """X as `_search` takes it, and y as a vector of whatever it holds."""
        self.__dict__.pop("posterior_", None)
        check_indexes(X=X, y=y, sample_weight=sample_weight)
        _refuse_masked(X=X, y=y)
        X = _with_pandas_columns(X)
        X, _ = validate_data(
            self, X, y, skip_check_array=is_table(X), ensure_min_samples=2, accept_sparse=_SPARSE
        )
        return X, column_or_1d(y, warn=is_table(X))

    def _search(self, X: Any, y: Any, sample_weight: Any, family: str, **overrides: Any) -> None:
        self._checked_threshold()
        _options.switch("credible_sets", self.credible_sets)
        options = {name: getattr(self, name) for name in _COMMON_OPTIONS}
        options |= {"weights": sample_weight, "family": family} | overrides
        if _options.choice("search", self.search, ("average", "occam_window")) == "average":
            posterior = average(
                X, y, method=self.method, tol=self.tol, seed=self._seed(), **options
            )
        else:
            own = {name: getattr(self, name) for name in _WINDOW_OPTIONS}
            posterior = occam_window(X, y, **own, **options)
        self.inclusion_ = posterior.inclusion[posterior._stored.term_of_predictor]
        self.coef_ = posterior.coef
        self.intercept_ = posterior.intercept
        self.posterior_ = posterior

    def _read_new(self, X: Any) -> Any:
        """X as `posterior_.predict` takes it."""
        check_is_fitted(self)
        _refuse_masked(X=X)
        X = _with_pandas_columns(X)
        X = validate_data(self, X, reset=False, skip_check_array=is_table(X), accept_sparse=_SPARSE)
        # scikit-learn has checked any text names against the fit's. Other labels mean nothing.
        return X.set_axis(self.posterior_._stored.encoder.inputs, axis=1) if is_table(X) else X

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        threshold = self._checked_threshold()
        if not _options.switch("credible_sets", self.credible_sets):
            return self.inclusion_ >= threshold
        stored = self.posterior_._stored
        leaders = [terms[0] for terms, prob in stored.shared_sets if prob >= threshold]
        leads = np.isin(stored.term_of_predictor, stored.term_positions(leaders))
        return (self.inclusion_ >= threshold) | leads

    def _checked_threshold(self) -> float:
        if (threshold := _options.number("threshold", self.threshold, or_equal=True)) > 1:
            raise ValueError(f"threshold must be a probability from 0 to 1, not {threshold:g}.")
        return threshold

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return _options.integer("random_state", self.random_state, least=0)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


def _with_pandas_columns(X: Any) -> Any:
    """A table keeps its names and factors, in the form whose names scikit-learn always checks."""
    return read_table(X, "X").frame if is_table(X) and not isinstance(X, pd.DataFrame) else X


def _refuse_masked(**arguments: Any) -> None:
    """scikit-learn's conversion would drop a mask, and use the values under it."""
    for name, values in arguments.items():
        if isinstance(values, np.ma.MaskedArray) and (count := np.count_nonzero(values.mask)):
            raise ValueError(f"{name} has {count} masked values. Impute them, or drop those rows.")
