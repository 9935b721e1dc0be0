"""Logistic regression as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from .._design.rows import read_weights
from .._types import Floats
from ..evidence import GaussianPrior, GPrior
from ._base import BMAEstimator

# The rule of thumb for how many columns a logistic regression can bear.
_CASES_FOR_EACH_COLUMN = 10


class BMAClassifier(ClassifierMixin, BMAEstimator):  # type: ignore[misc]
    """Two-class logistic regression averaged over subsets of the features, and their selector.

    The arguments and attributes are those of `BMARegressor`. The default evidence is
    `GaussianPrior(2.0)`, or `BIC()` for a window. The coefficients are those of the log odds of
    `classes_[1]`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` holds frequencies: a weight of 2 is a repeated row."""
        X, y = self._read_training(X, y, sample_weight)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(classes)} classes, so wrap "
                "the estimator in OneVsRestClassifier."
            )
        weights = np.ones(len(y)) if sample_weight is None else read_weights(sample_weight, len(y))
        if len(np.unique(codes[weights != 0])) == 1:
            raise ValueError("The rows that count have one class, so there is nothing to explain.")
        is_usual = self.evidence is None and self.search == "average"
        evidence = GaussianPrior(2.0) if is_usual else self.evidence
        is_proper = isinstance(evidence, GaussianPrior | GPrior)
        max_size = self.max_size if is_proper else self._size_cap(weights.sum())
        self._search(X, codes, sample_weight, "binomial", evidence=evidence, max_size=max_size)
        self.classes_ = classes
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
        second = self.posterior_.predict(X, threads=self.threads).mean
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> NDArray[Any]:
        """The more probable class."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])
