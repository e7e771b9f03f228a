"""Linear models of many sparse features and many classes, trained in a few passes."""

from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_pge.nlp.features.ids import Array

_LEARNING_RATE = 0.3
_BATCH_ROWS = 1500
# A small corpus gets smaller batches, so that it gets enough steps.
_LEAST_BATCHES = 24


def count_batches(n_rows: int, n_groups: int) -> int:
    return min(max(n_rows // _BATCH_ROWS, _LEAST_BATCHES), n_groups)


class AdaGrad:
    """Weights whose steps shrink with the gradients that each has had."""

    def __init__(self, *shape: int) -> None:
        self.weights = np.zeros(shape, np.float32)
        self._squares = np.full(shape, 0.1, np.float32)

    def step(self, gradient: Array) -> None:
        self._squares += gradient**2
        self.weights -= _LEARNING_RATE / 2 * gradient / np.sqrt(self._squares)


def _compact(X: sparse.csr_array, slots: Array) -> tuple[Array, sparse.csr_array]:
    """Return the columns that have entries, and X with only those. `slots` is scratch space."""
    entries = np.arange(X.nnz, dtype=np.int32)
    slots[X.indices] = entries
    columns = X.indices[slots[X.indices] == entries]
    slots[columns] = entries[: len(columns)]
    parts = X.data.astype(np.float32, copy=False), slots[X.indices], X.indptr
    return columns, sparse.csr_array(parts, shape=(X.shape[0], len(columns)))


def fit_weights(
    X: sparse.csr_array,
    batches: Sequence[Array],
    n_classes: int,
    gradient: Callable[[int, Array], Array],
    *,
    l2: float,
    dropout: float,
    epochs: int,
    random: np.random.RandomState,
) -> Array:
    """Minimise a loss plus ``l2 * |weights|² / 2`` by AdaGrad, and return the weights.

    `gradient` takes a batch's number and its rows' scores, and returns the loss's gradient in them.
    A step touches only its batch's features, which share out their penalty between their batches.
    """
    check_scalar(dropout, "dropout", Real, min_val=0, max_val=1, include_boundaries="left")
    check_scalar(epochs, "epochs", Integral, min_val=1)
    slots = np.zeros(X.shape[1], np.int32)
    parts = [_compact(X[rows], slots) for rows in batches]
    uses = np.bincount(np.concatenate([columns for columns, _ in parts]), minlength=X.shape[1])
    penalty = (l2 / np.maximum(uses, 1)).astype(np.float32)[:, None]
    weights = np.zeros((X.shape[1], n_classes), np.float32)
    squares = np.full(X.shape[1], 0.1, np.float32)
    largest = max(part.nnz for _, part in parts)
    masks = ((random.random_sample(2 * largest) >= dropout) / (1 - dropout)).astype(np.float32)
    for epoch in range(epochs):
        rate = _LEARNING_RATE * min(1, 2 * (epochs - epoch) / epochs)
        for number in random.permutation(len(parts)):
            columns, part = parts[number]
            if dropout:
                kept = part.data * masks[random.randint(largest + 1) :][: part.nnz]
                part = sparse.csr_array((kept, part.indices, part.indptr), shape=part.shape)
            own = weights.take(columns, axis=0)
            step = part.T @ gradient(number, part @ own)
            step += penalty[columns] * own
            squares[columns] = total = squares[columns] + np.einsum("ij,ij->i", step, step)
            step *= (rate / np.sqrt(total))[:, None]
            own -= step
            weights[columns] = own
    return weights


class SoftmaxRegression(ClassifierMixin, BaseEstimator):
    """Multinomial logistic regression for wide, sparse rows, trained by AdaGrad with dropout.

    It fits all classes in each pass over the rows, where liblinear fits one after another.

    Parameters
    ----------
    C : float, default=0.5
        Inverse strength of the L2 penalty, as in `LogisticRegression`.
    dropout : float, default=0.3
        The share of a row's features that each step leaves out.
    margin : float, default=0.0
        In training, take this off the score of the right class, which must then lead by more.
        About 2 acts like an SVM's margin, and makes the probabilities overconfident.
    epochs : int, default=6
        Passes over the training set.
    random_state : int, RandomState or None, default=0
        Seeds the batches and the dropout.

    Examples
    --------
    >>> from sklearn_pge.nlp import SoftmaxRegression
    >>> SoftmaxRegression().fit([[1, 0], [0, 1]] * 9, ["a", "b"] * 9).predict([[0, 1]]).tolist()
    ['b']
    """

    def __init__(
        self,
        *,
        C: float = 0.5,
        dropout: float = 0.3,
        margin: float = 0.0,
        epochs: int = 6,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.dropout = dropout
        self.margin = margin
        self.epochs = epochs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Learn a weight for each feature and class."""
        check_scalar(self.C, "C", Real, min_val=0, include_boundaries="neither")
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        check_classification_targets(y)
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        random = check_random_state(self.random_state)
        batches = np.array_split(random.permutation(len(y)), count_batches(len(y), len(y)))
        intercept = AdaGrad(len(counts))
        intercept.weights += np.log(counts / len(y))

        def gradient(number: int, scores: Array) -> Array:
            right = np.arange(len(scores)), codes[batches[number]]
            scores[right] -= self.margin
            errors = softmax(scores + intercept.weights, axis=1)
            errors[right] -= 1
            intercept.step(errors.sum(axis=0))
            return errors

        options: dict[str, Any] = {"l2": 1 / self.C, "dropout": self.dropout, "epochs": self.epochs}
        self.weights_ = fit_weights(
            sparse.csr_array(X), batches, len(counts), gradient, random=random, **options
        )
        self.intercept_ = intercept.weights
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, for each row."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False)
        return softmax((X @ self.weights_ + self.intercept_).astype(float), axis=1)

    def predict(self, X: Any) -> Array:
        """Return the likeliest class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
