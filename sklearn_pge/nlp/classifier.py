"""Subtask B: give each key phrase its label."""

from typing import Any

import numpy as np

from sklearn_pge.nlp.annotations import Annotations
from sklearn_pge.nlp.base import LearningStep, TrainingSet, check_has_phrases, check_not_strings
from sklearn_pge.nlp.features.phrases import span_examples
from sklearn_pge.nlp.models.learning import Predictor, logistic_regression


class KeyPhraseClassifier(LearningStep):
    """Classify the entities that a tagger found, or those of the Documents in `X`.

    Parameters
    ----------
    estimator : classifier or None, default=None
        Any scikit-learn classifier. None is logistic regression.
    overwrite : bool, default=True
        With False, label only the entities that have no label yet.
    cv : int or None, default=None
        Make `fit_transform` label each training text with a model that did not see it,
        using this many folds.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, KeyPhraseClassifier
    >>> phrases = [KeyPhrase((0, 4), "Action"), KeyPhrase((9, 13), "Thing")]
    >>> gold = [Document(text, phrases) for text in ["Spin the tube.", "Heat the vial."] * 2]
    >>> classifier = KeyPhraseClassifier().fit(gold, gold)
    >>> classifier.predict([Document("Cool the tube.", [KeyPhrase((9, 13))])])[0].phrases
    (KeyPhrase(spans=((9, 13),), label='Thing'),)
    """

    def __init__(
        self, estimator: Any = None, *, overwrite: bool = True, cv: int | None = None
    ) -> None:
        self.estimator = estimator
        self.overwrite = overwrite
        self.cv = cv

    def _default_estimator(self) -> Any:
        return logistic_regression(0.5)

    def _training_sets(self, texts: Annotations, gold: Annotations) -> list[TrainingSet]:
        check_has_phrases(texts, self)
        phrases = gold.phrases
        return [(span_examples(texts.tokens, phrases.first, phrases.last), phrases.label)]

    def _annotate(self, texts: Annotations, *predictors: Predictor) -> Annotations:
        check_not_strings(texts, self)
        phrases = texts.phrases
        label, share = predictors[0](
            span_examples(texts.tokens, phrases.first, phrases.last)
        ).best()
        if not self.overwrite:
            label = np.where(phrases.label.astype(bool), phrases.label, label)
        return texts.with_labels(label, share)
