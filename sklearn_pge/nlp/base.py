"""What the steps of a knowledge pipeline share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_pge.nlp.analysis import TextAnalyzer, text_tags
from sklearn_pge.nlp.annotations import Annotations, Phrases
from sklearn_pge.nlp.batching import Batched
from sklearn_pge.nlp.documents import Document
from sklearn_pge.nlp.features.ids import Array
from sklearn_pge.nlp.gold import learnable
from sklearn_pge.nlp.inputs import as_gold, check_count
from sklearn_pge.nlp.metrics import ehealth_f1
from sklearn_pge.nlp.models.learning import Examples, Model, Predictor
from sklearn_pge.nlp.models.networks import NeuralNetwork
from sklearn_pge.nlp.models.sequences import SequenceModel
from sklearn_pge.nlp.tokens import Tokens

# Less likely candidates than these are not passed on.
PHRASE_FLOOR = 0.08
RELATION_FLOOR = 0.02

TrainingSet = tuple[Examples, Iterable[Any]]


class Step(BaseEstimator, ABC):
    """An estimator that can stand anywhere in a pipeline from texts to Documents."""

    def __sklearn_tags__(self) -> Tags:
        return text_tags(super().__sklearn_tags__())

    @abstractmethod
    def _transform(self, texts: Annotations) -> Annotations: ...

    def _analyse(self, X: Any) -> Any:
        return X

    def transform(self, X: Any) -> Annotations | Batched:
        """Return a sequence of Documents that also carries the next step's input."""
        check_is_fitted(self)
        X = self._analyse(X)
        if isinstance(X, Batched):
            # A copy, since this step may have been changed or fitted again when that is read.
            return X.then(copy(self)._transform)
        return self._transform(analysed(X, self))

    def predict(self, X: Any) -> list[Document]:
        """Return a Document for each text."""
        return list(self.transform(X))

    def score(self, X: Any, y: Any) -> float:
        """Return `ehealth_f1`: scenario 2 if spans were given in X, 3 if their labels were too.

        It gives credit for overlaps, so it lies well above `strict_f1`.
        """
        predicted = self.transform(X)
        return ehealth_f1(list(y), list(predicted), scenario=predicted.scenario)

    score.metric_name = "ehealth_f1"  # type: ignore[attr-defined]  # for plots and reports


class LearningStep(Step):
    """A step that trains classifiers. As the first of a pipeline, it analyses the texts itself."""

    estimator: Any
    cv: int | None

    @abstractmethod
    def _default_estimator(self) -> Any: ...

    @abstractmethod
    def _training_sets(self, texts: Annotations, gold: Annotations) -> list[TrainingSet]:
        """Return the rows and the targets for each of the step's models."""

    @abstractmethod
    def _annotate(self, texts: Annotations, *predictors: Predictor) -> Annotations:
        """Apply one predictor for each training set. No gold is within reach here."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from `X`, texts or the previous step's output, and the gold Documents `y`."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> Annotations:
        """Fit, and annotate the training texts: out of fold, if `cv` is set."""
        texts, predictors = self._fit(X, y)
        in_sample = texts.in_sample or self.cv is None
        return replace(self._annotate(texts, *predictors), in_sample=in_sample)

    def _analyse(self, X: Any) -> Any:
        return X if self.analyzer_ is None else self.analyzer_.transform(X)

    def _transform(self, texts: Annotations) -> Annotations:
        return self._annotate(texts, *(model.predict for model in self.models_))

    def _fit(self, X: Any, y: Any) -> tuple[Annotations, list[Predictor]]:
        check_count("cv", self.cv)
        if isinstance(self.estimator, SequenceModel) and getattr(self, "unit", None) != "token":
            raise ValueError(
                f"{type(self.estimator).__name__} tags tokens: it serves only in "
                'KeyPhraseTagger(unit="token").'
            )
        analyzer = None if isinstance(X, Annotations | Batched) else TextAnalyzer()
        texts = analysed(X, self) if analyzer is None else analyzer.fit_transform(X, y)
        gold = learnable(texts.tokens, as_gold(y, texts.inputs))
        training_sets = self._training_sets(texts, gold)
        folds = None if self.cv is None else sentence_folds(texts.tokens, self.cv)
        models = [Model() for _ in training_sets]
        predictors = [
            model.fit(self._estimator_for(examples), examples, targets, folds)
            for model, (examples, targets) in zip(models, training_sets, strict=True)
        ]
        self.analyzer_, self.models_ = analyzer, models
        return texts, predictors

    def _estimator_for(self, examples: Examples) -> Any:
        # A network reads one sentence, which does not hold both ends of a distant pair.
        is_unfit = isinstance(self.estimator, NeuralNetwork) and examples.tokens is None
        return self._default_estimator() if self.estimator is None or is_unfit else self.estimator


def analysed(X: Any, step: Step) -> Annotations:
    if isinstance(X, Batched):
        return X.annotate(X.inputs)
    if not isinstance(X, Annotations):
        raise TypeError(
            f"This {type(step).__name__} takes the output of the steps before it, not "
            f"{type(X).__name__}. Call the whole pipeline."
        )
    return X


def check_has_phrases(texts: Annotations, step: Step) -> None:
    if texts.given is not None and not len(texts.phrases):
        raise ValueError(
            f"{type(step).__name__} needs phrases: put a KeyPhraseTagger before it, or pass "
            "Documents that hold them as X."
        )


def check_not_strings(texts: Annotations, step: Step) -> None:
    if texts.given is not None and texts.from_strings:
        raise TypeError(
            f"No step before this {type(step).__name__} finds phrases, so X must be Documents "
            "that hold them, as in fit, and not strings."
        )


def sentence_folds(tokens: Tokens, count: int) -> Array:
    """Deal the sentences into folds, in the same way for every step."""
    groups = tokens.groups()[np.unique(tokens.sentence, return_index=True)[1]]
    return np.unique(groups, return_inverse=True)[1] % count


def likeliest(tokens: Tokens, phrases: Phrases) -> Phrases:
    """Keep the candidates above the floor, and no more in a sentence than it has tokens."""
    phrases = phrases.take(phrases.score >= PHRASE_FLOOR)
    phrases = phrases.take(np.lexsort((-phrases.score, tokens.sentence[phrases.first])))
    sentence = tokens.sentence[phrases.first]
    rank = np.arange(len(phrases)) - np.searchsorted(sentence, sentence)
    return phrases.take(rank <= np.bincount(tokens.sentence)[sentence])
