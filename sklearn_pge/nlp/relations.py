"""Subtask C: find the relations between key phrases."""

from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_pge.nlp.annotations import Annotations, Phrases, Relations
from sklearn_pge.nlp.base import (
    RELATION_FLOOR,
    LearningStep,
    TrainingSet,
    check_has_phrases,
    check_not_strings,
)
from sklearn_pge.nlp.features.distant import distant_examples
from sklearn_pge.nlp.features.ids import Array
from sklearn_pge.nlp.features.pairs import pair_examples, with_phrases
from sklearn_pge.nlp.features.reach import DistantPairs, NearPairs
from sklearn_pge.nlp.gold import pairs, relation_sets
from sklearn_pge.nlp.inputs import check_probability
from sklearn_pge.nlp.models.learning import Examples, Prediction, Predictor, logistic_regression
from sklearn_pge.nlp.models.networks import NeuralNetwork
from sklearn_pge.nlp.tokens import Tokens

REACH = 0.9


class RelationExtractor(LearningStep):
    """Extract relations between the entities that earlier steps found, or that `X` holds.

    Each ordered pair of entities in a sentence is classified by its set of relations, so a
    pair can hold several. Where the corpus has relations across sentences, a second model
    learns those.

    Parameters
    ----------
    estimator : classifier or None, default=None
        Any scikit-learn classifier. None is logistic regression.
    reach : float, default=0.9
        The recall of candidate pairs across sentences. Pairs are grouped by their labels, order
        and distance, and the groups that are most often related are classified, until they hold
        this share of such relations in training. With 0, relations stay within a sentence.
    weight : float, default=1.0
        Below 1, average with the relations of the step before this one, which get the rest of
        the weight.
    cv : int or None, default=None
        Make `fit_transform` annotate each training text with a model that did not see it,
        using this many folds.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, Relation, RelationExtractor
    >>> phrases = [KeyPhrase((0, 4), "Action"), KeyPhrase((9, 13), "Thing")]
    >>> texts = ["Spin the tube.", "Heat the vial."] * 2
    >>> gold = [Document(text, phrases, [Relation("acts-on", 0, 1)]) for text in texts]
    >>> extractor = RelationExtractor().fit(gold, gold)
    >>> extractor.predict([Document("Cool the dish.", phrases)])[0].relations
    (Relation(label='acts-on', source=0, target=1),)
    """

    # What pickles of release 0.4.0 lack.
    reach = REACH
    near_: NearPairs | None = None
    distant_: DistantPairs | None = None

    def __init__(
        self,
        estimator: Any = None,
        *,
        reach: float = REACH,
        weight: float = 1.0,
        cv: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.reach = reach
        self.weight = weight
        self.cv = cv

    def _default_estimator(self) -> Any:
        return logistic_regression(0.15)

    def _training_sets(self, texts: Annotations, gold: Annotations) -> list[TrainingSet]:
        check_has_phrases(texts, self)
        check_probability("reach", self.reach)
        check_probability("weight", self.weight)
        if self.weight < 1 and not texts.related:
            raise ValueError("A weight below 1 needs a step before this one that finds relations.")
        # Without labels at prediction, the model must not lean on them in training.
        self.uses_labels_ = not _lack_labels(texts.phrases)
        phrases = gold.phrases if self.uses_labels_ else gold.phrases.unlabelled()
        self.near_ = NearPairs(gold, phrases)
        self.distant_ = DistantPairs.learn(gold, phrases, self.reach)
        source, target = self.near_.find(texts.tokens, phrases)
        examples = self._examples(texts.tokens, phrases, source, target)
        near = examples, relation_sets(gold, source, target)
        return [near, *distant_training_sets(self.distant_, gold, phrases)]

    def _annotate(self, texts: Annotations, *predictors: Predictor) -> Annotations:
        check_not_strings(texts, self)
        if self.uses_labels_ and texts.scenario == 3 and _lack_labels(texts.phrases):
            raise ValueError(
                "This RelationExtractor was fitted on labelled phrases, but those in X have no "
                'labels. Label them, or fit with a KeyPhraseClassifier before it (given="spans").'
            )
        phrases = texts.phrases if self.uses_labels_ else texts.phrases.unlabelled()
        source, target = (self.near_.find if self.near_ else pairs)(texts.tokens, phrases)
        by_set = predictors[0](self._examples(texts.tokens, phrases, source, target))
        relations = scored_relations(phrases, source, target, by_set.summed(tuple))
        relations = with_distant(relations, self.distant_, texts.tokens, phrases, predictors[-1])
        if self.weight < 1:
            relations = texts.relations.averaged(relations, self.weight)
            relations = relations.take(relations.score >= RELATION_FLOOR)
        return replace(texts, relations=relations, related=True)

    def _examples(self, tokens: Tokens, phrases: Phrases, source: Array, target: Array) -> Examples:
        examples = pair_examples(tokens, phrases, source, target)
        if isinstance(self.estimator, NeuralNetwork):
            return with_phrases(examples, tokens, phrases)
        return examples


def distant_training_sets(
    distant: DistantPairs | None, gold: Annotations, phrases: Phrases
) -> list[TrainingSet]:
    if distant is None:
        return []
    ends = distant.find(gold.tokens, phrases)
    return [(distant_examples(gold.tokens, phrases, *ends), relation_sets(gold, *ends))]


def with_distant(
    near: Relations,
    distant: DistantPairs | None,
    tokens: Tokens,
    phrases: Phrases,
    predict: Predictor,
) -> Relations:
    if distant is None:
        return near
    ends = distant.find(tokens, phrases)
    by_label = predict(distant_examples(tokens, phrases, *ends)).summed(tuple)
    return Relations.joined([near, scored_relations(phrases, *ends, by_label)])


def _lack_labels(phrases: Phrases) -> bool:
    return len(phrases) > 0 and not any(phrases.label)


def scored_relations(
    phrases: Phrases, source: Array, target: Array, by_label: Prediction
) -> Relations:
    """Return the likely relations. One is only as sure as its two phrases are."""
    ends = np.sqrt(phrases.score[source] * phrases.score[target])
    scores = by_label.probabilities * ends[:, None]
    rows, labels = np.nonzero(scores >= RELATION_FLOOR)
    return Relations(scores[rows, labels], by_label.classes[labels], source[rows], target[rows])
