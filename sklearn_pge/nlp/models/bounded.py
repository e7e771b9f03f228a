"""A limit on what a slow classifier is trained on."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import Tags, check_random_state, check_scalar, get_tags
from sklearn.utils.validation import check_is_fitted

from sklearn_pge.nlp.features.ids import Array, commonest_columns
from sklearn_pge.nlp.models.learning import class_probabilities


class BoundedClassifier(ClassifierMixin, BaseEstimator):
    """Train a classifier on a subsample of the rows and on the most frequent features.

    Text gives so many of both that kernel SVMs, trees and dense networks would take hours.

    Parameters
    ----------
    estimator : classifier
        One that takes sparse input.
    max_rows : int, default=30_000
        Train on a random sample of at most this many rows.
    max_features : int or None, default=None
        Keep this many of the columns with the most entries. None keeps all.
    max_comparisons : float or None, default=None
        A limit on the rows kept times the rows given, which is what a kernel method pays
        to score them all.
    random_state : int, RandomState or None, default=0
        Seeds the sample.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from sklearn_pge.nlp import BoundedClassifier
    >>> model = BoundedClassifier(SVC(), max_rows=8).fit([[0], [1], [9], [8]] * 5, list("aabb") * 5)
    >>> model.estimator_.shape_fit_, model.predict([[1], [9]]).tolist()
    ((8, 1), ['a', 'b'])
    """

    def __init__(
        self,
        estimator: Any,
        *,
        max_rows: int = 30_000,
        max_features: int | None = None,
        max_comparisons: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.max_rows = max_rows
        self.max_features = max_features
        self.max_comparisons = max_comparisons
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = get_tags(self.estimator).input_tags.positive_only
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the estimator on the sample."""
        X, y = sparse.csr_array(X), np.asarray(y)
        size = check_scalar(self.max_rows, "max_rows", Integral, min_val=1)
        if self.max_features is not None:
            check_scalar(self.max_features, "max_features", Integral, min_val=1)
        if self.max_comparisons is not None:
            check_scalar(self.max_comparisons, "max_comparisons", Real, min_val=1)
            size = min(size, int(np.ceil(self.max_comparisons / len(y))))
        rows = np.sort(check_random_state(self.random_state).permutation(len(y))[:size])
        self.columns_ = commonest_columns(X, self.max_features or X.shape[1])
        self.classes_ = np.unique(y)
        estimator = self.estimator if len(np.unique(y[rows])) > 1 else DummyClassifier()
        self.estimator_ = clone(estimator).fit(X[rows][:, self.columns_], y[rows])
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the estimator's probabilities, or else a softmax of its margins."""
        check_is_fitted(self)
        known = class_probabilities(self.estimator_, sparse.csr_array(X)[:, self.columns_])
        probabilities = np.zeros((len(known), len(self.classes_)))
        probabilities[:, np.searchsorted(self.classes_, self.estimator_.classes_)] = known
        return probabilities

    def predict(self, X: Any) -> Array:
        """Return the likeliest class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
