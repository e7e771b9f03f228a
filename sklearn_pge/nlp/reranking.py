"""A second look at each candidate, in the light of all the others."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils.validation import check_is_fitted

from sklearn_pge.nlp.annotations import Annotations, match
from sklearn_pge.nlp.base import Step, analysed
from sklearn_pge.nlp.features.graph import Columns, phrase_columns, relation_columns
from sklearn_pge.nlp.features.ids import Array, find
from sklearn_pge.nlp.gold import learnable, relation_sets
from sklearn_pge.nlp.inputs import as_gold
from sklearn_pge.nlp.models.learning import class_probabilities

# With fewer right or wrong candidates than this to learn from, the scores stay as they are.
_ENOUGH = 50


class Reranker(Step):
    """Score phrases and relations again, from the scores of those around them.

    It learns that a phrase with a likely relation is more likely, that overlapping spans
    compete, that a phrase seldom has two heads, and that the members of a list share theirs.
    It learns from the mistakes of the steps before it, so each of those needs its `cv` set.
    With fewer than 50 right or 50 wrong candidates of a kind, their scores stay as they are.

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
                max_features=0.3,
                max_bins=63,
                early_stopping=False,
                random_state=0,
            )
        phrases, links = texts.phrases, texts.relations
        rows = match(gold.phrases, phrases.first, phrases.last)
        self.phrase_judge_ = None
        if texts.given is None:
            self.phrase_judge_ = _Judge(estimator, phrase_columns(texts), rows >= 0)
        held = relation_sets(gold, rows[links.source], rows[links.target])
        right = np.array([label in labels for label, labels in zip(links.label, held, strict=True)])
        columns = relation_columns(texts, self._phrase_scores(texts))
        self.relation_judge_ = _Judge(estimator, columns, right)
        return self

    def fit_transform(self, X: Any, y: Any) -> Annotations:
        """Fit, and score the training candidates again."""
        return replace(self.fit(X, y).transform(X), in_sample=True)

    def transform(self, X: Any) -> Annotations:
        """Return the same candidates with their new scores."""
        check_is_fitted(self)
        texts = analysed(X, self)
        phrase_scores = self._phrase_scores(texts)
        relation_scores = self.relation_judge_.score(relation_columns(texts, phrase_scores))
        return replace(
            texts,
            phrases=replace(texts.phrases, score=phrase_scores),
            relations=replace(texts.relations, score=relation_scores),
        )

    def _phrase_scores(self, texts: Annotations) -> Array:
        if self.phrase_judge_ is None:
            return texts.phrases.score
        return self.phrase_judge_.score(phrase_columns(texts))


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
