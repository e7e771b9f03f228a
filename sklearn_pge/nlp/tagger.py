"""Subtask A, alone or together with B: find the key phrases."""

from collections import Counter
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from sklearn_pge.nlp.annotations import Annotations, Phrases, objects
from sklearn_pge.nlp.base import PHRASE_FLOOR, LearningStep, TrainingSet, likeliest
from sklearn_pge.nlp.features.ids import Array
from sklearn_pge.nlp.features.phrases import span_examples, token_examples
from sklearn_pge.nlp.features.spans import SpanFilter, scored_phrases, span_classes
from sklearn_pge.nlp.gold import MAX_PHRASE_TOKENS, flat_layer, longest_phrase
from sklearn_pge.nlp.inputs import check_option, check_probability
from sklearn_pge.nlp.models.learning import Prediction, Predictor, logistic_regression
from sklearn_pge.nlp.models.sequences import ConditionalRandomField
from sklearn_pge.nlp.tokens import Tokens

_OUTSIDE = ("O", None)


class KeyPhraseTagger(LearningStep):
    """Named entity recognition (NER): find entities or other spans, nested ones included.

    Parameters
    ----------
    estimator : classifier or None, default=None
        Any scikit-learn classifier or, for tokens, a `ConditionalRandomField` or a
        `HiddenMarkovModel`. None is a CRF for tokens and logistic regression for spans.
    unit : {"token", "span", "candidate"}, default="token"
        Sequence labelling with BIOES tags; span classification of each short run of tokens; or
        classification of just the candidate spans that the tagger before this one proposed.
        Where entities nest, tokens get two models: for the outermost and the innermost ones.
    labels : bool or int, default=True
        Also predict each entity's label: all of them, none, or this many of the commonest.
        Leaving labels to a later step is much faster where there are many.
    weight : float, default=1.0
        Below 1, average with the tagger before this one in the pipeline, which gets the rest
        of the weight. A token and a span tagger make different mistakes.
    cv : int or None, default=None
        Make `fit_transform` annotate each training text with a model that did not see it,
        using this many folds. Later steps can then learn from the tagger's mistakes.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, KeyPhraseTagger
    >>> texts = ["Asthma is common.", "Anemia is rare.", "Gout is painful."] * 3
    >>> gold = [Document(text, [KeyPhrase((0, text.index(" ")), "Disease")]) for text in texts]
    >>> KeyPhraseTagger().fit(texts, gold).predict(["Lupus is rare."])[0].phrases
    (KeyPhrase(spans=((0, 5),), label='Disease'),)
    """

    longest_ = MAX_PHRASE_TOKENS  # in pickles of release 0.4.0

    def __init__(
        self,
        estimator: Any = None,
        *,
        unit: str = "token",
        labels: bool | int = True,
        weight: float = 1.0,
        cv: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.unit = unit
        self.labels = labels
        self.weight = weight
        self.cv = cv

    def _default_estimator(self) -> Any:
        return ConditionalRandomField() if self.unit == "token" else logistic_regression(0.2)

    def _training_sets(self, texts: Annotations, gold: Annotations) -> list[TrainingSet]:
        check_option("unit", self.unit, "token", "span", "candidate")
        check_scalar(self.labels, "labels", Integral, min_val=0)
        check_probability("weight", self.weight)
        if (self.weight < 1 or self.unit == "candidate") and texts.given is not None:
            raise ValueError('unit="candidate" and a weight below 1 need a tagger before this one.')
        tokens, phrases = texts.tokens, gold.phrases
        if self.labels is not True:
            kept = dict(Counter(phrases.label).most_common(int(self.labels)))
            labels = objects(label if label in kept else None for label in phrases.label)
            phrases = replace(phrases, label=labels)
        self.nested_ = gold.nested
        self.longest_ = max(longest_phrase(phrases), MAX_PHRASE_TOKENS)
        self.filter_ = SpanFilter(tokens, phrases)
        if self.unit != "token":
            spans = self._spans(texts)
            return [(span_examples(tokens, *spans), span_classes(phrases, *spans))]
        examples = token_examples(tokens)
        return [
            (examples, _tags(len(tokens), phrases.take(flat_layer(phrases, outer=outer))))
            for outer in ((True, False) if gold.nested else (True,))
        ]

    def _spans(self, texts: Annotations) -> tuple[Array, Array]:
        if self.unit == "candidate":
            return texts.phrases.first, texts.phrases.last
        return self.filter_.spans(texts.tokens)

    def _annotate(self, texts: Annotations, *predictors: Predictor) -> Annotations:
        tokens = texts.tokens
        if self.unit != "token":
            first, last = self._spans(texts)
            by_label = predictors[0](span_examples(tokens, first, last)).summed(tuple)
            phrases = scored_phrases(first, last, by_label)
        else:
            examples = token_examples(tokens)
            layers = [
                _read_tags(tokens, predict(examples), self.longest_) for predict in predictors
            ]
            phrases = Phrases.joined(layers).distinct()
        if self.weight < 1:
            phrases = texts.phrases.averaged(phrases, self.weight)
        return texts.with_candidates(likeliest(tokens, phrases), self.nested_)


def _tags(n_tokens: int, phrases: Phrases) -> list[tuple[str, Any]]:
    """Return the BIOES tag of each token, with its label."""
    tags: list[tuple[str, Any]] = [_OUTSIDE] * n_tokens
    for first, last, label in zip(phrases.first, phrases.last, phrases.label, strict=True):
        letters = "S" if first == last else "B" + "I" * (last - first - 1) + "E"
        tags[first : last + 1] = [(letter, label) for letter in letters]
    return tags


def _read_tags(tokens: Tokens, tags: Prediction, longest: int) -> Phrases:
    """Turn the probabilities of tags into those of spans."""
    by_letter = tags.summed(lambda tag: tag[0])
    chance = dict.fromkeys("BIES", np.zeros(len(tokens)))
    chance |= zip(by_letter.classes, by_letter.probabilities.T, strict=True)
    # A phrase that is under way goes on or ends. It breaks off only as far as the model
    # finds the next token's tags less likely than the last one's.
    under_way = np.append(0, (chance["B"] + chance["I"])[:-1])
    total = np.maximum(np.maximum(chance["I"] + chance["E"], under_way), 1e-12)
    stop = tokens.sentence_bounds()[1]
    first, reach = np.arange(len(tokens)), chance["B"]
    found = [(first, first, chance["S"])]
    for size in range(1, longest):
        alive = (reach >= PHRASE_FLOOR / 2) & (first + size < stop[first])
        first, last = first[alive], first[alive] + size
        found.append((first, last, reach[alive] * chance["E"][last] / total[last]))
        reach = reach[alive] * chance["I"][last] / total[last]
    first, last, score = map(np.concatenate, zip(*found, strict=True))
    by_label = tags.summed(lambda tag: [] if tag == _OUTSIDE else [tag[1]])
    edges = by_label.probabilities[first] + by_label.probabilities[last]
    label, share = Prediction(by_label.classes, edges).best()
    return Phrases(score, label, first, last, share)
