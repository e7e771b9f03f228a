"""Sequence models for KeyPhraseTagger: a conditional random field and a hidden Markov model."""

import re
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

from sklearn_pge.nlp.features.ids import Array, expand
from sklearn_pge.nlp.inputs import check_option
from sklearn_pge.nlp.models.linear import AdaGrad, count_batches, fit_weights

_WEIGHT = re.compile(rb"(\d+) --> (\d+): (-?\d+)\D+(\d+)")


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
    """A linear-chain conditional random field (CRF), for `KeyPhraseTagger`.

    Parameters
    ----------
    c1, c2 : float, default=0.0 and 1.5
        Strength of the L1 and the L2 penalty.
    max_iter : int, default=30
        The number of epochs.
    solver : {"lbfgs", "adagrad"}, default="lbfgs"
        CRFsuite's L-BFGS, or minibatches as in `SoftmaxRegression`. The latter needs about 8
        passes and is far faster with many labels, but has no L1 penalty.
    dropout : float, default=0.3
        For "adagrad", the share of a token's features that each step leaves out.

    Examples
    --------
    >>> from sklearn_pge.nlp import ConditionalRandomField, Document, KeyPhrase, KeyPhraseTagger
    >>> texts = ["Asthma is common.", "Anemia is rare.", "Gout is painful."] * 3
    >>> gold = [Document(text, [KeyPhrase((0, text.index(" ")), "Disease")]) for text in texts]
    >>> tagger = KeyPhraseTagger(ConditionalRandomField(c2=1.0)).fit(texts, gold)
    >>> tagger.predict(["Lupus is rare."])[0].phrases
    (KeyPhrase(spans=((0, 5),), label='Disease'),)
    """

    # What pickles of release 0.4.0 lack.
    solver = "lbfgs"
    dropout = 0.3

    def __init__(
        self,
        *,
        c1: float = 0.0,
        c2: float = 1.5,
        max_iter: int = 30,
        solver: str = "lbfgs",
        dropout: float = 0.3,
    ) -> None:
        self.c1 = c1
        self.c2 = c2
        self.max_iter = max_iter
        self.solver = solver
        self.dropout = dropout

    def fit(self, X: sparse.csr_array, y: Array, lengths: Array) -> Self:
        """Learn the weights of features and transitions."""
        if min(self.c1, self.c2) < 0 or self.max_iter < 1:
            raise ValueError(f"c1 and c2 must be at least 0 and max_iter at least 1, got {self}.")
        check_option("solver", self.solver, "lbfgs", "adagrad")
        if self.c1 and self.solver != "lbfgs":
            raise ValueError(f'An L1 penalty needs solver="lbfgs", got {self}.')
        self.classes_, codes = np.unique(y, return_inverse=True)
        solve = self._by_crfsuite if self.solver == "lbfgs" else self._by_adagrad
        self.coef_, self.transitions_ = solve(X, codes, lengths)
        return self

    def _by_crfsuite(self, X: sparse.csr_array, codes: Array, lengths: Array) -> tuple[Any, Array]:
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
        dump = path.with_suffix(".dump")
        # It reads and prints numbers by the locale, so it gets them without a decimal mark.
        crf = CRF(
            c1=f"{round(self.c1 * 1e12)}e-12",
            c2=f"{round(self.c2 * 1e12)}e-12",
            max_iterations=self.max_iter,
            all_possible_transitions=True,
            model_filename=str(path),
        )
        try:
            crf.fit(sentences, tags).tagger_.dump(str(dump))
            transitions, _, states = dump.read_bytes().partition(b"STATE_FEATURES")
        finally:
            path.unlink(missing_ok=True)
            dump.unlink(missing_ok=True)
        size = len(self.classes_)
        return sparse.csr_array(_matrix(states, X.shape[1], size)), _matrix(transitions, size, size)

    def _by_adagrad(self, X: sparse.csr_array, codes: Array, lengths: Array) -> tuple[Any, Array]:
        random, size = np.random.RandomState(0), len(self.classes_)
        # Sentences of like length go together, since forward-backward loops over positions.
        order = np.argsort(lengths * random.uniform(1, 1.5, len(lengths)))
        count = count_batches(len(codes), len(lengths))
        filled = np.cumsum(lengths[order])
        cuts = np.unique(np.searchsorted(filled, np.arange(1, count) * filled[-1] / count))
        starts = np.cumsum(lengths) - lengths
        groups = np.split(order, cuts[cuts > 0])
        batches = [expand(starts[group], (starts + lengths)[group])[1] for group in groups]
        chains = [_Chains(lengths[group]) for group in groups]
        transitions = AdaGrad(size, size)

        def gradient(number: int, scores: Array) -> Array:
            tags, chain = codes[batches[number]], chains[number]
            errors, moves = chain.marginals(softmax(scores, axis=1), np.exp(transitions.weights))
            errors[np.arange(len(tags)), tags] -= 1
            np.subtract.at(moves, (tags[chain.following - 1], tags[chain.following]), 1)
            transitions.step(moves + 2 * self.c2 / len(batches) * transitions.weights)
            return errors

        options: dict[str, Any] = {
            "l2": 2 * self.c2,
            "dropout": self.dropout,
            "epochs": self.max_iter,
        }
        weights = fit_weights(X, batches, size, gradient, random=random, **options)
        return weights, transitions.weights.astype(float)

    def predict_proba(self, X: sparse.csr_array, lengths: Array) -> Array:
        """Return each token's marginals."""
        weights = self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_
        emissions = softmax((X @ weights).astype(float), axis=1)
        return _Chains(lengths).marginals(emissions, np.exp(self.transitions_))[0]


class _Chains:
    """Forward-backward on many sentences at once."""

    def __init__(self, lengths: Array) -> None:
        starts = np.cumsum(lengths) - lengths
        self.steps = [starts[lengths > place] + place for place in range(1, lengths.max())]
        self.following = np.concatenate([starts[:0], *self.steps])

    def marginals(self, emissions: Array, transitions: Array) -> tuple[Array, Array]:
        """Return the probability of each token's tags, and the expected counts of transitions."""
        forward, backward = emissions.copy(), np.ones_like(emissions)
        for at in self.steps:
            forward[at] = _normalised(forward[at - 1] @ transitions * emissions[at])
        for at in reversed(self.steps):
            backward[at - 1] = _normalised((backward[at] * emissions[at]) @ transitions.T)
        before, after = forward[self.following - 1], (backward * emissions)[self.following]
        after /= np.einsum("ij,ij->i", before @ transitions, after)[:, None]
        return _normalised(forward * backward), before.T @ after * transitions


def _matrix(dump: bytes, *shape: int) -> Array:
    """Read the weights in CRFsuite's dump, whatever their decimal mark."""
    matrix = np.zeros(shape)
    for row, column, whole, fraction in _WEIGHT.findall(dump):
        matrix[int(row), int(column)] = float(whole + b"." + fraction)
    return matrix


def _normalised(rows: Array) -> Array:
    return rows / rows.sum(axis=1, keepdims=True)


class _GivenEmissions(BaseHMM):
    """An HMM whose observations already are the log likelihoods of its states."""

    def _compute_log_likelihood(self, X: Array) -> Array:
        return X


class HiddenMarkovModel(SequenceModel):
    """A supervised hidden Markov model (HMM) of a token's features, for `KeyPhraseTagger`.

    Parameters
    ----------
    alpha : float, default=0.1
        Additive smoothing of the start, transition and emission counts.
    emission_weight : float, default=0.2
        Power of the emission probabilities. Below 1, it compensates for correlated
        features.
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
