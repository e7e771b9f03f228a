"""Subtasks B and C, or A, B and C, by one classifier."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_pge.nlp.annotations import Annotations, Phrases
from sklearn_pge.nlp.base import (
    LearningStep,
    TrainingSet,
    check_has_phrases,
    check_not_strings,
    likeliest,
)
from sklearn_pge.nlp.features.ids import Array, find, ids_of
from sklearn_pge.nlp.features.pairs import pair_examples
from sklearn_pge.nlp.features.phrases import span_examples
from sklearn_pge.nlp.features.reach import DistantPairs
from sklearn_pge.nlp.features.spans import SpanFilter, scored_phrases, span_classes
from sklearn_pge.nlp.gold import pairs, relation_sets
from sklearn_pge.nlp.models.learning import Prediction, Predictor, logistic_regression, stack
from sklearn_pge.nlp.relations import REACH, distant_training_sets, scored_relations, with_distant

# A class is () for nothing, (label,) for a phrase and (source label, relations, target label)
# for a pair. Pairs with a rarer class than these keep just their relations.
_PAIR_CLASSES = 20


class JointExtractor(LearningStep):
    """Joint entity and relation extraction: one classifier labels, relates and can find entities.

    It uses table filling, with spans against spans. A cell on the diagonal holds a label.
    Any other holds the labels of both entities with the relations between them, so each likely
    relation votes on the labels of its ends. Relations across sentences get a second model, as in
    `RelationExtractor`.

    Parameters
    ----------
    estimator : classifier or None, default=None
        Any scikit-learn classifier. None is logistic regression.
    find_phrases : bool, default=False
        Put every short run of tokens on the diagonal, in place of a tagger's entities or those
        of the Documents in `X`.
    vote : float, default=1.0
        Weight of a relation's vote, where an entity's own is 1.
    cv : int or None, default=None
        Make `fit_transform` annotate each training text with a model that did not see it,
        using this many folds.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, JointExtractor, KeyPhrase, Relation
    >>> phrases = [KeyPhrase((0, 4), "Action"), KeyPhrase((9, 13), "Thing")]
    >>> texts = ["Spin the tube.", "Heat the vial."] * 5
    >>> gold = [Document(text, phrases, [Relation("acts-on", 0, 1)]) for text in texts]
    >>> extractor = JointExtractor(find_phrases=True).fit(texts, gold)
    >>> extractor.predict(["Heat the tube."])[0].relations
    (Relation(label='acts-on', source=0, target=1),)
    """

    distant_: DistantPairs | None = None  # in pickles of release 0.4.0

    def __init__(
        self,
        estimator: Any = None,
        *,
        find_phrases: bool = False,
        vote: float = 1.0,
        cv: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.find_phrases = find_phrases
        self.vote = vote
        self.cv = cv

    def _default_estimator(self) -> Any:
        return logistic_regression(0.2)

    def _training_sets(self, texts: Annotations, gold: Annotations) -> list[TrainingSet]:
        if self.vote < 0:
            raise ValueError(f"vote must be 0 or more, got {self.vote!r}.")
        tokens, phrases = texts.tokens, gold.phrases
        spans = phrases.first, phrases.last
        if self.find_phrases:
            self.filter_, self.nested_ = SpanFilter(tokens, phrases), gold.nested
            spans = self.filter_.spans(tokens)
        else:
            check_has_phrases(texts, self)
        source, target = pairs(tokens, phrases)
        labels = phrases.label[source], relation_sets(gold, source, target), phrases.label[target]
        cells = list(zip(*labels, strict=True))
        common = dict(Counter(cell for cell in cells if cell[1]).most_common(_PAIR_CLASSES))
        classes = span_classes(phrases, *spans) + [
            cell if cell in common else (None, cell[1], None) if cell[1] else () for cell in cells
        ]
        span_rows = span_examples(tokens, *spans)
        pair_rows = pair_examples(tokens, phrases.unlabelled(), source, target)
        self.no_spans_, self.no_pairs_ = span_rows.emptied(), pair_rows.emptied()
        self.distant_ = DistantPairs.learn(gold, phrases, REACH)
        distant = distant_training_sets(self.distant_, gold, phrases)
        return [(stack(span_rows, pair_rows), classes), *distant]

    def _annotate(self, texts: Annotations, *predictors: Predictor) -> Annotations:
        tokens, predict = texts.tokens, predictors[0]

        def diagonal(first: Array, last: Array) -> Prediction:
            rows = stack(span_examples(tokens, first, last), self.no_pairs_)
            return predict(rows).summed(lambda cell: cell if len(cell) == 1 else ())

        if self.find_phrases:
            spans = self.filter_.spans(tokens)
            found = likeliest(tokens, scored_phrases(*spans, diagonal(*spans)))
            texts = texts.with_candidates(found, self.nested_)
        check_not_strings(texts, self)
        phrases = texts.phrases
        source, target = pairs(tokens, phrases)
        rows = pair_examples(tokens, phrases.unlabelled(), source, target)
        cells = predict(stack(self.no_spans_, rows))
        by_label = cells.summed(lambda cell: cell[1] if len(cell) == 3 else ())
        own = diagonal(phrases.first, phrases.last)
        votes = self._votes(own, cells, phrases, source, target)
        texts = texts.with_labels(*votes.best())
        near = scored_relations(phrases, source, target, by_label)
        relations = with_distant(near, self.distant_, tokens, texts.phrases, predictors[-1])
        return replace(texts, relations=relations, related=True)

    def _votes(
        self, own: Prediction, cells: Prediction, phrases: Phrases, source: Array, target: Array
    ) -> Prediction:
        total = own.probabilities.sum(axis=1, keepdims=True)
        votes = own.probabilities / np.maximum(total, np.finfo(float).tiny)
        by_source = cells.summed(lambda cell: cell[:1] if len(cell) == 3 else ())
        by_target = cells.summed(lambda cell: cell[2:])
        for by_label, end, other in ((by_source, source, target), (by_target, target, source)):
            weighted = self.vote * by_label.probabilities * phrases.score[other, None]
            column = find(ids_of(own.classes), ids_of(by_label.classes))
            np.add.at(votes, (end[:, None], column[column >= 0]), weighted[:, column >= 0])
        return Prediction(own.classes, votes)
