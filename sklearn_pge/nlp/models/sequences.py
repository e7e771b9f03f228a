"""Sequence models for KeyPhraseTagger: a conditional random field and a hidden Markov model."""

import tempfile
import uuid
from abc import ABC, abstractmethod
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from hmmlearn.base import BaseHMM
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils import check_scalar
from sklearn_crfsuite import CRF

from sklearn_pge.nlp.features.ids import Array
from sklearn_pge.nlp.inputs import check_option


class SequenceModel(BaseEstimator, ABC):
    """A model that tags the tokens of a sentence together.

    `X` is a sparse matrix with a row for each token, and `lengths` gives the size of each
    sentence. Probabilities have a column for each tag of `y`, in sorted order.
    """

    @abstractmethod
    def fit(self, X: sparse.csr_array, y: Array, lengths: Array) -> Self: ...

    @abstractmethod
    def predict_proba(self, X: sparse.csr_array, lengths: Array) -> Array: ...


class ConditionalRandomField(SequenceModel):
    """A linear-chain CRF, trained by CRFsuite.

    Parameters
    ----------
    c1, c2 : float, default=0.0 and 1.5
        Strength of the L1 and the L2 penalty.
    max_iter : int, default=30
        Iterations of L-BFGS.

    Examples
    --------
    >>> from sklearn_pge.nlp import ConditionalRandomField, Document, KeyPhrase, KeyPhraseTagger
    >>> texts = ["Asthma is common.", "Anemia is rare.", "Gout is painful."] * 3
    >>> gold = [Document(text, [KeyPhrase((0, text.index(" ")), "Disease")]) for text in texts]
    >>> tagger = KeyPhraseTagger(ConditionalRandomField(c2=1.0)).fit(texts, gold)
    >>> tagger.predict(["Lupus is rare."])[0].phrases
    (KeyPhrase(spans=((0, 5),), label='Disease'),)
    """

    def __init__(self, *, c1: float = 0.0, c2: float = 1.5, max_iter: int = 30) -> None:
        self.c1 = c1
        self.c2 = c2
        self.max_iter = max_iter

    def fit(self, X: sparse.csr_array, y: Array, lengths: Array) -> Self:
        """Learn the weights of features and transitions."""
        if min(self.c1, self.c2) < 0 or self.max_iter < 1:
            raise ValueError(f"c1 and c2 must be at least 0 and max_iter at least 1, got {self}.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        names = np.array([b"%d" % column for column in range(X.shape[1])], object)[X.indices]
        rows = list(pairwise(X.indptr.tolist()))
        bounds = list(pairwise([0, *np.cumsum(lengths).tolist()]))
        sentences = (
            [dict(zip(names[a:b], X.data[a:b].tolist(), strict=True)) for a, b in rows[start:stop]]
            for start, stop in bounds
        )
        tags = (list(map(str, codes[start:stop])) for start, stop in bounds)
        # CRFsuite can only hand over its weights in a file. Naming one without creating it means
        # that a process which is ended during training leaves nothing behind.
        path = Path(tempfile.gettempdir(), f"{uuid.uuid4().hex}.crfsuite")
        crf = CRF(
            c1=self.c1,
            c2=self.c2,
            max_iterations=self.max_iter,
            all_possible_transitions=True,
            model_filename=str(path),
        )
        try:
            crf.fit(sentences, tags)
            states, transitions = crf.state_features_, crf.transition_features_
        finally:
            path.unlink(missing_ok=True)
        self.coef_ = sparse.csr_array(_matrix(states, X.shape[1], len(self.classes_)))
        self.transitions_ = _matrix(transitions, len(self.classes_), len(self.classes_))
        return self

    def predict_proba(self, X: sparse.csr_array, lengths: Array) -> Array:
        """Return each token's marginals, by forward-backward on all sentences at once."""
        emissions = softmax(X @ self.coef_.toarray(), axis=1)
        transitions = np.exp(self.transitions_)
        starts = np.cumsum(lengths) - lengths
        steps = [starts[lengths > position] + position for position in range(1, lengths.max())]
        forward, backward = emissions.copy(), np.ones_like(emissions)
        for at in steps:
            forward[at] = _normalised(forward[at - 1] @ transitions * emissions[at])
        for at in reversed(steps):
            backward[at - 1] = _normalised((backward[at] * emissions[at]) @ transitions.T)
        return _normalised(forward * backward)


def _matrix(weights: dict[tuple[str, str], float], *shape: int) -> Array:
    matrix = np.zeros(shape)
    for (row, column), weight in weights.items():
        matrix[int(row), int(column)] = weight
    return matrix


def _normalised(rows: Array) -> Array:
    return rows / rows.sum(axis=1, keepdims=True)


class _GivenEmissions(BaseHMM):
    """An HMM whose observations already are the log likelihoods of its states."""

    def _compute_log_likelihood(self, X: Array) -> Array:
        return X


class HiddenMarkovModel(SequenceModel):
    """A supervised HMM whose states emit a token's features, decoded by hmmlearn.

    Parameters
    ----------
    alpha : float, default=0.1
        Added to every count of a start, a transition or an emission.
    emission_weight : float, default=0.2
        Power of the emission probabilities. Below 1, it makes up for features that repeat
        each other.
    algorithm : {"map", "viterbi"}, default="map"
        Give each token's posterior probabilities, or the single best path.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, HiddenMarkovModel, KeyPhrase, KeyPhraseTagger
    >>> texts = ["Asthma is common.", "Anemia is rare.", "Gout is painful."] * 3
    >>> gold = [Document(text, [KeyPhrase((0, text.index(" ")), "Disease")]) for text in texts]
    >>> tagger = KeyPhraseTagger(HiddenMarkovModel(algorithm="viterbi")).fit(texts, gold)
    >>> tagger.predict(["Lupus is rare."])[0].phrases
    (KeyPhrase(spans=((0, 5),), label='Disease'),)
    """

    def __init__(
        self, *, alpha: float = 0.1, emission_weight: float = 0.2, algorithm: str = "map"
    ) -> None:
        self.alpha = alpha
        self.emission_weight = emission_weight
        self.algorithm = algorithm

    def fit(self, X: sparse.csr_array, y: Array, lengths: Array) -> Self:
        """Count starts, transitions and emissions."""
        check_scalar(self.alpha, "alpha", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.emission_weight, "emission_weight", Real, min_val=0)
        check_option("algorithm", self.algorithm, "map", "viterbi")
        self.classes_, codes = np.unique(y, return_inverse=True)
        size = len(self.classes_)
        starts = np.cumsum(lengths) - lengths
        following = np.setdiff1d(np.arange(len(y)), starts)
        counts = np.full((size + 1, size), float(self.alpha))
        np.add.at(counts, (codes[following - 1], codes[following]), 1)
        np.add.at(counts[size], codes[starts], 1)
        self.transitions_, self.starts_ = _normalised(counts)[:size], _normalised(counts)[size]
        self.emissions_ = MultinomialNB(alpha=self.alpha).fit(X > 0, codes).feature_log_prob_
        return self

    def predict_proba(self, X: sparse.csr_array, lengths: Array) -> Array:
        """Return each token's posteriors, or 1 for the tags on the best path."""
        hmm: Any = _GivenEmissions(len(self.classes_))
        hmm.startprob_, hmm.transmat_ = self.starts_, self.transitions_
        likelihoods = self.emission_weight * ((X > 0) @ self.emissions_.T)
        if self.algorithm == "viterbi":
            return np.eye(len(self.classes_))[hmm.predict(likelihoods, lengths)]
        return hmm.predict_proba(likelihoods, lengths)
