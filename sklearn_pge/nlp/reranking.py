"""A second look at each candidate, in the light of all the others."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier

from sklearn_pge.nlp.annotations import Annotations
from sklearn_pge.nlp.base import Step, analysed
from sklearn_pge.nlp.features.graph import Columns, phrase_columns, relation_columns
from sklearn_pge.nlp.features.ids import Array, find
from sklearn_pge.nlp.gold import are_right, learnable
from sklearn_pge.nlp.inputs import as_gold
from sklearn_pge.nlp.models.learning import class_probabilities

# With fewer right or wrong candidates than this to learn from, the scores stay as they are.
_ENOUGH = 50


class Reranker(Step):
    """Rerank entities and relations with a stacked model, from the scores of those around them.

    It learns that an entity with a likely relation is more likely, that overlapping spans
    compete, that an entity seldom has two heads, and that the members of a list share theirs.
    Its scores are the probability that a candidate is exactly right, labels included.
    It learns from out-of-fold predictions, so each step before it needs its `cv` set.
    With under 50 right or 50 wrong candidate entities (or relations), their scores are kept.

    Parameters
    ----------
    estimator : classifier or None, default=None
        Any scikit-learn classifier; trees suit the features best. None is histogram
        gradient boosting.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_pge.nlp import Document, KeyPhrase, KeyPhraseTagger, Reranker
    >>> texts = ["Asthma is common.", "Anemia is rare.", "Gout is painful."] * 3
    >>> gold = [Document(text, [KeyPhrase((0, text.index(" ")), "Disease")]) for text in texts]
    >>> pipeline = make_pipeline(KeyPhraseTagger(cv=2), Reranker()).fit(texts, gold)
    >>> pipeline.predict(["Lupus is rare."])[0].phrases
    (KeyPhrase(spans=((0, 5),), label='Disease'),)
    """

    scores_labels_ = False  # in pickles of release 0.4.0

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Learn which of the out-of-fold candidates in `X` are in the gold Documents `y`."""
        texts = analysed(X, self)
        if texts.in_sample:
            raise ValueError(
                "Reranker needs out-of-fold candidates: set cv, such as cv=3, on each step "
                "before it that has the parameter."
            )
        gold = learnable(texts.tokens, as_gold(y, texts.inputs))
        estimator = self.estimator
        if estimator is None:
            estimator = HistGradientBoostingClassifier(
                learning_rate=0.06,
                max_depth=4,
                min_samples_leaf=40,
                l2_regularization=15,
                max_features=0.3,
                max_bins=63,
                early_stopping=False,
                random_state=0,
            )
        phrases, relations = are_right(texts, gold)
        self.phrase_judge_ = None
        if texts.scenario < 3:
            self.phrase_judge_ = _Judge(estimator, phrase_columns(texts), phrases)
        self.scores_labels_ = self.phrase_judge_ is not None and bool(self.phrase_judge_.rates)
        columns = relation_columns(texts, self._rescored(texts).phrases.score)
        self.relation_judge_ = _Judge(estimator, columns, relations)
        return self

    def fit_transform(self, X: Any, y: Any) -> Annotations:
        """Fit, and score the training candidates again."""
        texts = analysed(X, self)
        return replace(self.fit(texts, y)._transform(texts), in_sample=True)

    def _transform(self, texts: Annotations) -> Annotations:
        rescored = self._rescored(texts)
        scores = self.relation_judge_.score(relation_columns(texts, rescored.phrases.score))
        return replace(rescored, relations=replace(texts.relations, score=scores))

    def _rescored(self, texts: Annotations) -> Annotations:
        if self.phrase_judge_ is None:
            return texts
        scores = self.phrase_judge_.score(phrase_columns(texts))
        if self.scores_labels_:
            return texts.with_probabilities(scores)
        return replace(texts, phrases=replace(texts.phrases, score=scores))


class _Judge:
    """A binary classifier on named columns, with categories as their rate of right candidates."""

    def __init__(self, estimator: Any, columns: Columns, right: Array) -> None:
        self.names = list(columns)
        self.rates = {}
        self.estimator = None
        if min(right.sum(), len(right) - right.sum()) < _ENOUGH:
            return
        for name, column in columns.items():
            if column.dtype == np.uint64:
                values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
                rates = (np.bincount(codes, right) + 10 * right.mean()) / (counts + 10)
                self.rates[name] = values, np.append(rates, right.mean())
        self.estimator = clone(estimator).fit(self._matrix(columns), right)

    def _matrix(self, columns: Columns) -> Array:
        rates = {name: rate[find(ids, columns[name])] for name, (ids, rate) in self.rates.items()}
        return np.column_stack([rates.get(name, columns[name]) for name in self.names])

    def score(self, columns: Columns) -> Array:
        if self.estimator is None or not len(columns["score"]):
            return columns["score"]
        return class_probabilities(self.estimator, self._matrix(columns))[:, 1]
