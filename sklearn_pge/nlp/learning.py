"""Fit any scikit-learn classifier on named feature columns, and score texts out of fold."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import block_diag
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils import gen_batches, get_tags

from sklearn_pge.nlp.annotations import objects
from sklearn_pge.nlp.ids import ABSENT, Array
from sklearn_pge.nlp.sequences import SequenceModel

# A margin of 1, where a support vector lies, reads as a probability of about 0.9.
_MARGIN_SCALE = 2.5
# A classifier that takes no sparse input gets the most frequent features, within this many cells.
_DENSE_CELLS = 20_000_000
_BATCH = 20_000


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows for a classifier. A column holds one id for each row, or a bag of them."""

    columns: dict[str, Array]
    sentence: Array
    vectors: Array | None = None

    def __len__(self) -> int:
        return len(self.sentence)

    def emptied(self) -> "Examples":
        """Return the same columns without a row."""
        columns = {name: column[:0].copy() for name, column in self.columns.items()}
        vectors = None if self.vectors is None else self.vectors[:0].copy()
        return Examples(columns, self.sentence[:0].copy(), vectors)


@dataclass(frozen=True, eq=False)
class Prediction:
    """The probability of each class, for each row."""

    classes: Array
    probabilities: Array

    def summed(self, parts: Callable[[Any], Iterable[Any]]) -> "Prediction":
        """Return the probability of each part that `parts` finds in the classes."""
        found = [list(parts(name)) for name in self.classes]
        names = list(dict.fromkeys(part for members in found for part in members))
        holds = np.array([[name in members for name in names] for members in found], float)
        return Prediction(
            objects(names), self.probabilities @ holds.reshape(len(found), len(names))
        )

    def best(self) -> tuple[Array, Array]:
        """Return each row's likeliest class, and its share of the row's total."""
        if not len(self.classes):
            return np.full(len(self.probabilities), None), np.zeros(len(self.probabilities))
        total = np.maximum(self.probabilities.sum(axis=1), np.finfo(float).tiny)
        best = self.probabilities.argmax(axis=1)
        return self.classes[best], self.probabilities.max(axis=1) / total


Predictor = Callable[[Examples], Prediction]


def stack(top: Examples, bottom: Examples) -> Examples:
    """Join two kinds of row; a column that one kind lacks is absent from its rows."""
    columns = {
        name: np.concatenate(
            [
                part.columns.get(name, np.zeros((len(part), *column.shape[1:]), np.uint64))
                for part in (top, bottom)
            ]
        )
        for name, column in (top.columns | bottom.columns).items()
    }
    vectors = None
    if top.vectors is not None and bottom.vectors is not None:
        vectors = block_diag(top.vectors, bottom.vectors)
    return Examples(columns, np.concatenate([top.sentence, bottom.sentence]), vectors)


def logistic_regression(C: float) -> OneVsRestClassifier:
    """Return the default classifier. The dual solver is the fastest on wide, sparse rows."""
    return OneVsRestClassifier(
        LogisticRegression(C=C, solver="liblinear", dual=True, tol=0.1, random_state=0)
    )


class Model:
    """A classifier with its vocabulary of features and its classes, which may be any objects."""

    def fit(
        self, estimator: Any, examples: Examples, targets: Iterable[Any], folds: Array | None
    ) -> Predictor:
        """Fit on all rows, and return the function that scores rows from the training texts.

        With `folds`, the fold of each sentence, it uses fits that did not see a row's fold.
        """
        self.vocabulary = {}
        for name, ids in examples.columns.items():
            values, counts = np.unique(ids, return_counts=True)
            self.vocabulary[name] = values[(counts > 1) & (values != ABSENT)]
        codes: dict[Any, int] = {}
        y = np.fromiter((codes.setdefault(target, len(codes)) for target in targets), int)
        self.classes = objects(codes)
        X = self._encode(examples)
        self.fitted = _Fitted(estimator, X, y, examples.sentence, len(codes))
        if folds is None:
            return self.predict

        @cache
        def fitted_without(fold: int) -> _Fitted:
            train = folds[examples.sentence] != fold
            return _Fitted(estimator, X[train], y[train], examples.sentence[train], len(codes))

        def predict_out_of_fold(queries: Examples) -> Prediction:
            rows = X if queries is examples else self._encode(queries)
            probabilities = np.zeros((len(queries), len(codes)))
            for fold in np.unique(folds[queries.sentence]):
                test = folds[queries.sentence] == fold
                fitted = fitted_without(fold)
                probabilities[test] = fitted.predict(rows[test], queries.sentence[test])
            return Prediction(self.classes, probabilities)

        return predict_out_of_fold

    def predict(self, examples: Examples) -> Prediction:
        return Prediction(
            self.classes, self.fitted.predict(self._encode(examples), examples.sentence)
        )

    def _encode(self, examples: Examples) -> sparse.csr_array:
        blocks, width = [np.zeros((1, len(examples)), np.int32)], 1
        for name, values in self.vocabulary.items():
            if (ids := examples.columns[name]).any():
                blocks.append(_positions(ids, values, width))
            width += len(values)
        # Column 0 stays empty: it marks unknown ids, and gives a tiny corpus one column at least.
        indices = np.ascontiguousarray(np.concatenate(blocks).T)
        known = indices > 0
        pointers = np.append(0, np.cumsum(known.sum(axis=1))).astype(np.int32)
        matrix = sparse.csr_array(
            (np.ones(pointers[-1]), indices[known], pointers), shape=(len(examples), width)
        )
        if examples.vectors is None:
            return matrix
        return sparse.hstack([matrix, sparse.csr_array(examples.vectors)], format="csr")


def _positions(ids: Array, values: Array, start: int) -> Array:
    """Return each id's place in `values` plus `start`, and 0 if unknown or repeated in its bag."""
    found = pd.Index(values).get_indexer(ids.ravel()).astype(np.int32).reshape(len(ids), -1)
    found = np.where(found < 0, 0, found + start)
    if ids.ndim == 2:
        found.sort(axis=1)
        found[:, 1:][found[:, 1:] == found[:, :-1]] = 0
    return found.T


class _Fitted:
    """One fit, with probabilities for all classes whichever of them its rows held."""

    def __init__(
        self, estimator: Any, X: sparse.csr_array, y: Array, sentence: Array, n_classes: int
    ) -> None:
        self.n_classes = n_classes
        self.present = np.unique(y)
        self.estimator = self.dense_columns = None
        if len(self.present) < 2:
            return
        self.estimator = clone(estimator)
        if isinstance(estimator, SequenceModel):
            self.estimator.fit(X, y, _lengths(sentence))
            return
        if not get_tags(estimator).input_tags.sparse:
            self.dense_columns = commonest_columns(X, min(max(_DENSE_CELLS // len(y), 50), 500))
        self.estimator.fit(self._acceptable(X), y)

    def _acceptable(self, X: sparse.csr_array) -> Any:
        if get_tags(self.estimator).input_tags.positive_only:
            X = X.maximum(0)
        return X if self.dense_columns is None else X[:, self.dense_columns].toarray()

    def predict(self, X: sparse.csr_array, sentence: Array) -> Array:
        probabilities = np.zeros((X.shape[0], self.n_classes))
        if self.estimator is None or not X.shape[0]:
            probabilities[:, self.present] = 1
        elif isinstance(self.estimator, SequenceModel):
            probabilities[:, self.present] = self.estimator.predict_proba(X, _lengths(sentence))
        else:
            for batch in gen_batches(X.shape[0], _BATCH):
                rows = self._acceptable(X[batch])
                probabilities[batch, self.present] = class_probabilities(self.estimator, rows)
        return probabilities


def _lengths(sentence: Array) -> Array:
    return np.unique(sentence, return_counts=True)[1]


def commonest_columns(X: sparse.csr_array, count: int) -> Array:
    """Return the columns with the most entries, in order."""
    entries = np.bincount(X.indices, minlength=X.shape[1])
    return np.sort(np.argsort(-entries, kind="stable")[:count])


def class_probabilities(classifier: Any, X: Any) -> Array:
    """Return probabilities from a classifier that has them, or margins, or only labels."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    if hasattr(classifier, "decision_function"):
        margins = _MARGIN_SCALE * classifier.decision_function(X)
        if margins.ndim == 1:
            margins = np.column_stack([np.zeros_like(margins), margins])
        return softmax(margins, axis=1)
    return (classifier.predict(X)[:, None] == classifier.classes_).astype(float)
