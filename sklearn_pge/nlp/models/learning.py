"""Fit any scikit-learn classifier on named feature columns, and score texts out of fold."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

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
from sklearn_pge.nlp.features.ids import ABSENT, Array, commonest_columns
from sklearn_pge.nlp.models.batches import Context
from sklearn_pge.nlp.models.networks import NeuralNetwork
from sklearn_pge.nlp.models.sequences import SequenceModel
from sklearn_pge.nlp.tokens import Tokens

# A margin of 1, where a support vector lies, reads as a probability of about 0.9.
_MARGIN_SCALE = 2.5
# A classifier that takes no sparse input gets the most frequent features, within this many cells.
_DENSE_CELLS = 20_000_000
_BATCH = 20_000
# What a network reads of each token, as far as the steps before it provide it.
_READ = (
    *("word", "stem", "suffix2", "suffix3", "shape", "outline", "class", "pos", "morphology"),
    *("dependency", "known-word", "known-stem", "collocation", "noun-phrase", "term", "phrase"),
    "attached",
)


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows for a classifier. A column holds one id for each row, or a bag of them."""

    columns: dict[str, Array]
    sentence: Array
    vectors: Array | None = None
    # For networks, which read whole sentences: their tokens, and those that each row stands on.
    tokens: Tokens | None = None
    anchors: Array | None = None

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
Vocabulary = dict[str, Array]


def stack(top: Examples, bottom: Examples) -> Examples:
    """Join rows of spans and of pairs; a column that one kind lacks is absent from its rows."""
    columns = {
        name: np.concatenate(
            [
                part.columns.get(name, np.zeros((len(part), *column.shape[1:]), np.uint64))
                for part in (top, bottom)
            ]
        )
        for name, column in (top.columns | bottom.columns).items()
    }
    parts = top, bottom
    vectors = None
    if any(part.vectors is not None for part in parts):
        vectors = block_diag(
            *(np.zeros((len(p), 0), np.float32) if p.vectors is None else p.vectors for p in parts)
        )
    # A span stands where a pair of it with itself would.
    anchors = [np.tile(p.anchors, 4 // p.anchors.shape[1]) for p in parts if p.anchors is not None]
    return Examples(
        columns,
        np.concatenate([top.sentence, bottom.sentence]),
        vectors,
        bottom.tokens if top.tokens is None else top.tokens,
        np.concatenate(anchors),
    )


def logistic_regression(C: float) -> OneVsRestClassifier:
    """Return the default classifier. The dual solver is the fastest on wide, sparse rows."""
    return OneVsRestClassifier(
        LogisticRegression(C=C, solver="liblinear", dual=True, tol=0.1, random_state=0)
    )


class Model:
    """A classifier with its vocabulary of features and its classes, which may be any objects."""

    token_vocabulary: Vocabulary | None = None

    def fit(
        self, estimator: Any, examples: Examples, targets: Iterable[Any], folds: Array | None
    ) -> Predictor:
        """Fit on all rows, and return the function that scores rows from the training texts.

        With `folds`, the fold of each sentence, it uses fits that did not see a row's fold.
        """
        self.vocabulary = _vocabulary(examples.columns)
        if isinstance(estimator, NeuralNetwork) and (tokens := examples.tokens) is not None:
            self.token_vocabulary = _vocabulary({n: tokens[n] for n in _READ if n in tokens})
        codes: dict[Any, int] = {}
        y = np.fromiter((codes.setdefault(target, len(codes)) for target in targets), int)
        self.classes = objects(codes)
        rows = self._encode(examples)
        self.fitted = _Fitted(estimator, rows, y, len(codes))
        if folds is None:
            return self.predict

        @cache
        def fitted_without(fold: int) -> _Fitted:
            train = folds[examples.sentence] != fold
            return _Fitted(estimator, rows.take(train), y[train], len(codes))

        def predict_out_of_fold(queries: Examples) -> Prediction:
            asked = rows if queries is examples else self._encode(queries)
            probabilities = np.zeros((len(queries), len(codes)))
            for fold in np.unique(folds[queries.sentence]):
                test = folds[queries.sentence] == fold
                probabilities[test] = fitted_without(fold).predict(asked.take(test))
            return Prediction(self.classes, probabilities)

        return predict_out_of_fold

    def predict(self, examples: Examples) -> Prediction:
        return Prediction(self.classes, self.fitted.predict(self._encode(examples)))

    def _encode(self, examples: Examples) -> "_Rows":
        X = _one_hot(self.vocabulary, examples.columns, len(examples))
        if examples.vectors is not None:
            X = sparse.hstack([X, sparse.csr_array(examples.vectors)], format="csr")
        tokens, anchors = examples.tokens, examples.anchors
        if self.token_vocabulary is None or tokens is None or anchors is None:
            return _Rows(X, examples.sentence, None)
        features = _one_hot(self.token_vocabulary, tokens, len(tokens))
        context = Context(features, tokens.all_vectors(), tokens.sentence, anchors)
        return _Rows(X, examples.sentence, context)


class _Rows(NamedTuple):
    X: sparse.csr_array
    sentence: Array
    context: Context | None

    def take(self, rows: Array) -> "_Rows":
        return _Rows(self.X[rows], self.sentence[rows], self.context and self.context.take(rows))


def _vocabulary(columns: dict[str, Array]) -> Vocabulary:
    vocabulary = {}
    for name, ids in columns.items():
        values, counts = np.unique(ids, return_counts=True)
        vocabulary[name] = values[(counts > 1) & (values != ABSENT)]
    return vocabulary


def _one_hot(
    vocabulary: Vocabulary, columns: dict[str, Array] | Tokens, n_rows: int
) -> sparse.csr_array:
    blocks, width = [np.zeros((1, n_rows), np.int32)], 1
    for name, values in vocabulary.items():
        if (ids := columns[name]).any():
            blocks.append(_positions(ids, values, width))
        width += len(values)
    # Column 0 stays empty: it marks unknown ids, and gives a tiny corpus one column at least.
    indices = np.ascontiguousarray(np.concatenate(blocks).T)
    known = indices > 0
    pointers = np.append(0, np.cumsum(known.sum(axis=1))).astype(np.int32)
    return sparse.csr_array(
        (np.ones(pointers[-1], np.float32), indices[known], pointers), shape=(n_rows, width)
    )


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

    def __init__(self, estimator: Any, rows: _Rows, y: Array, n_classes: int) -> None:
        X, sentence, context = rows
        self.n_classes = n_classes
        self.present = np.unique(y)
        self.estimator = self.dense_columns = None
        if len(self.present) < 2:
            return
        self.estimator = clone(estimator)
        if isinstance(estimator, SequenceModel):
            self.estimator.fit(X, y, _lengths(sentence))
            return
        if context is not None:
            self.estimator.fit(X, y, context)
            return
        if not get_tags(estimator).input_tags.sparse:
            self.dense_columns = commonest_columns(X, min(max(_DENSE_CELLS // len(y), 50), 500))
        self.estimator.fit(self._acceptable(X), y)

    def _acceptable(self, X: sparse.csr_array) -> Any:
        if get_tags(self.estimator).input_tags.positive_only:
            X = X.maximum(0)
        return X if self.dense_columns is None else X[:, self.dense_columns].toarray()

    def predict(self, rows: _Rows) -> Array:
        X, sentence, context = rows
        probabilities = np.zeros((X.shape[0], self.n_classes))
        if self.estimator is None or not X.shape[0]:
            probabilities[:, self.present] = 1
        elif isinstance(self.estimator, SequenceModel):
            probabilities[:, self.present] = self.estimator.predict_proba(X, _lengths(sentence))
        elif context is not None:
            probabilities[:, self.present] = self.estimator.predict_proba(X, context)
        else:
            for batch in gen_batches(X.shape[0], _BATCH):
                part = self._acceptable(X[batch])
                probabilities[batch, self.present] = class_probabilities(self.estimator, part)
        return probabilities


def _lengths(sentence: Array) -> Array:
    return np.unique(sentence, return_counts=True)[1]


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
