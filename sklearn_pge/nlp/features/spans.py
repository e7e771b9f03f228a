"""Which spans are worth classifying, and the classes of a span model."""

from typing import Any

import numpy as np

from sklearn_pge.nlp.annotations import Phrases, match
from sklearn_pge.nlp.features.ids import Array
from sklearn_pge.nlp.features.lexicon import ngrams
from sklearn_pge.nlp.gold import MAX_PHRASE_TOKENS, longest_phrase
from sklearn_pge.nlp.models.learning import Prediction
from sklearn_pge.nlp.tokens import Tokens


class SpanFilter:
    """Leaves out the sizes and the edges, such as a closing "the", that gold almost never has."""

    def __init__(self, tokens: Tokens, gold: Phrases) -> None:
        self.longest = min(longest_phrase(gold), MAX_PHRASE_TOKENS)
        self.never_first = _rare(tokens["outline"], gold.first)
        self.never_last = _rare(tokens["outline"], gold.last)

    def spans(self, tokens: Tokens) -> tuple[Array, Array]:
        first, last = ngrams(tokens, 1, self.longest)
        keep = ~np.isin(tokens["outline"], self.never_first)[first]
        keep &= ~np.isin(tokens["outline"], self.never_last)[last]
        return first[keep], last[keep]


def _rare(column: Array, edges: Array) -> Array:
    values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    hits = np.bincount(codes[edges], minlength=len(values))
    return values[(counts >= 10) & (hits < 0.01 * counts)]


def span_classes(gold: Phrases, first: Array, last: Array) -> list[tuple[Any, ...]]:
    """Return (label,) for each span that is a gold phrase, and () for the others."""
    classes = [(label,) for label in gold.label] + [()]
    return [classes[row] for row in match(gold, first, last).tolist()]


def scored_phrases(first: Array, last: Array, by_label: Prediction) -> Phrases:
    """Return phrases from the probability that each span is a phrase with each label."""
    label, share = by_label.best()
    return Phrases(by_label.probabilities.sum(axis=1), label, first, last, share)
