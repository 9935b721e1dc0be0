"""Logistic regression as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from .._design.rows import read_weights
from .._options import choice
from .._types import Floats
from ..evidence import GaussianPrior, GPrior
from ._base import BMAEstimator

# The rule of thumb for how many columns a logistic regression can bear.
_CASES_FOR_EACH_COLUMN = 10
_FOR_CLASSES = ("multinomial", "ordinal")


class BMAClassifier(ClassifierMixin, BMAEstimator):  # type: ignore[misc]
    """Logistic regression averaged over subsets of the features, and their selector.

    The arguments and attributes are those of `BMARegressor`. The default evidence is
    `GaussianPrior(2.0)`, or `BIC()` for a window. With two classes, the coefficients are those of
    the log odds of `classes_[1]`. With more, the family is "multinomial", and they have a row for
    each class's log odds against the first. `family="ordinal"` takes numbers or an ordered
    categorical.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` holds frequencies: a weight of 2 is a repeated row."""
        dtype = getattr(y, "dtype", None)
        X, y = self._read_training(X, y, sample_weight)
        check_classification_targets(y)
        classes = np.unique(y)
        family = "binomial" if len(classes) == 2 else "multinomial"
        if self.family is not None:
            family = choice("family", self.family, tuple(dict.fromkeys((family, *_FOR_CLASSES))))
        # The posterior's classes are in this order, and an ordinal fit's must be a chosen one.
        if not (family == "ordinal" and isinstance(dtype, pd.CategoricalDtype) and dtype.ordered):
            dtype = pd.CategoricalDtype(pd.Index(classes), ordered=classes.dtype.kind in "iufb")
        named = pd.Series(y, dtype=dtype)
        codes = named.cat.codes.to_numpy()
        weights = np.ones(len(y)) if sample_weight is None else read_weights(sample_weight, len(y))
        seen = np.unique(codes[weights != 0])
        if len(seen) == 1:
            raise ValueError("The rows that count have one class, so there is nothing to explain.")
        is_usual = self.evidence is None and self.search == "average"
        evidence = GaussianPrior(2.0) if is_usual else self.evidence
        is_proper = isinstance(evidence, GaussianPrior | GPrior)
        max_size = self.max_size if is_proper else self._size_cap(weights.sum())
        response = codes if family == "binomial" else named.array
        self._search(X, response, sample_weight, family, evidence=evidence, max_size=max_size)
        self.classes_ = classes
        self._places = np.searchsorted(classes, named.cat.categories[seen])
        if self.posterior_.classes and family != "ordinal":
            slopes, intercepts = self.coef_.reshape(-1, len(seen) - 1).T, self.intercept_
            self.coef_ = np.zeros((len(classes), slopes.shape[1]))
            self.intercept_ = np.where(np.isin(np.arange(len(classes)), seen), 0, -np.inf)
            self.coef_[seen[1:]], self.intercept_[seen[1:]] = slopes, intercepts
        return self

    def _size_cap(self, cases: float) -> int | None:
        """BIC needs a cap on wide data, and an estimator should fit whatever it is given."""
        is_wide = 1 < cases <= self.n_features_in_ + 2
        if self.max_size is not None or not is_wide:
            return self.max_size
        cap = max(1, int(cases) // _CASES_FOR_EACH_COLUMN)
        warnings.warn(
            f"With {self.n_features_in_} features for {cases:g} cases, BIC and AIC favour models "
            f"that fit pure noise, so max_size is taken as {cap}. Set it to choose another.",
            stacklevel=3,
        )
        return cap

    def predict_proba(self, X: Any) -> Floats:
        """Rows by classes: the average of the models' probabilities."""
        X = self._read_new(X)
        mean = self.posterior_.predict(X, threads=self.threads).mean
        if self.posterior_.classes is None:
            return np.column_stack([1 - mean, mean])
        # A class whose rows all had a weight of 0 is not among the posterior's.
        chances = np.zeros((len(mean), len(self.classes_)))
        chances[:, self._places] = mean
        return chances

    def predict(self, X: Any) -> NDArray[Any]:
        """The more probable class."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])
