"""A second look at each candidate, in the light of all the others."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier

from sklearn_pge.nlp.annotations import Annotations
from sklearn_pge.nlp.base import Step, analysed, sentence_folds
from sklearn_pge.nlp.features.graph import Columns, phrase_columns, relation_columns
from sklearn_pge.nlp.features.ids import Array, find
from sklearn_pge.nlp.feedback import Verdicts, places, verdicts, warn_if_unfinished
from sklearn_pge.nlp.inputs import as_gold, check_count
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
    Unfinished passages are left out: see `IncompleteAnnotationWarning`.

    Parameters
    ----------
    estimator : classifier or None, default=None
        Any scikit-learn classifier; trees suit the features best. None is histogram
        gradient boosting.
    cv : int or None, default=None
        Make `fit_transform` score each training text with a model that did not see it, using
        this many folds. A `Calibrator` can then correct a model that is over- or underconfident.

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

    # What pickles of release 0.4.0 lack.
    cv = None
    scores_labels_ = False

    def __init__(self, estimator: Any = None, *, cv: int | None = None) -> None:
        self.estimator = estimator
        self.cv = cv

    def fit(self, X: Any, y: Any) -> Self:
        """Learn which of the out-of-fold candidates in `X` are in the gold Documents `y`."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> Annotations:
        """Fit, and score the training candidates again: out of fold, if `cv` is set."""
        check_count("cv", self.cv)
        texts = analysed(X, self)
        if texts.in_sample:
            raise ValueError(
                "Reranker needs out-of-fold candidates: set cv, such as cv=3, on each step "
                "before it that has the parameter."
            )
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
        gold = as_gold(y, texts.inputs)
        phrases, relations = verdicts(texts, gold)
        if self.cv is None:  # otherwise the Calibrator does
            warn_if_unfinished(texts, gold, phrases)
        fold = sentence_folds(texts.tokens, self.cv or 1)[texts.tokens.sentence]
        phrase_folds, relation_folds = (fold[at] for at in places(texts))
        self.phrase_judge_, self.scores_labels_, rescored = None, False, texts
        if texts.scenario < 3:
            columns = phrase_columns(texts)
            self.phrase_judge_, scores = _cross_fit(estimator, columns, phrases, phrase_folds)
            self.scores_labels_ = bool(self.phrase_judge_.rates)
            rescored = self._with_scores(texts, scores)
        columns = relation_columns(texts, rescored.phrases.score)
        self.relation_judge_, scores = _cross_fit(estimator, columns, relations, relation_folds)
        links = replace(texts.relations, score=scores)
        return replace(rescored, relations=links, in_sample=self.cv is None)

    def _transform(self, texts: Annotations) -> Annotations:
        rescored = texts
        if self.phrase_judge_ is not None:
            rescored = self._with_scores(texts, self.phrase_judge_.score(phrase_columns(texts)))
        scores = self.relation_judge_.score(relation_columns(texts, rescored.phrases.score))
        return replace(rescored, relations=replace(texts.relations, score=scores))

    def _with_scores(self, texts: Annotations, scores: Array) -> Annotations:
        if self.scores_labels_:
            return texts.with_probabilities(scores)
        return replace(texts, phrases=replace(texts.phrases, score=scores))


class _Judge:
    """A binary classifier on named columns, with categories as their rate of right candidates."""

    def __init__(self, estimator: Any, columns: Columns, right: Array, enough: int) -> None:
        self.names = list(columns)
        self.rates = {}
        self.estimator = None
        if min(right.sum(), len(right) - right.sum()) < enough:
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


def _cross_fit(
    estimator: Any, columns: Columns, told: Verdicts, folds: Array
) -> tuple[_Judge, Array]:
    """Return the judge of all rows, and each row's score from one that did not see its fold."""

    def take(rows: Array) -> Columns:
        return {name: column[rows] for name, column in columns.items()}

    def fitted(rows: Array, enough: int) -> _Judge:
        return _Judge(estimator, take(rows), told.right[rows], enough)

    judge = fitted(told.known, _ENOUGH)
    if judge.estimator is None or not folds.any():
        return judge, judge.score(columns)
    scores = np.zeros(len(folds))
    for fold in np.unique(folds):
        held = folds == fold
        scores[held] = fitted(told.known & ~held, 1).score(take(held))
    return judge, scores
