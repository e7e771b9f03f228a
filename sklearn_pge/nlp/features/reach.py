"""Which pairs of phrases are worth classifying, as learned from the gold relations."""

from typing import Self

import numpy as np

from sklearn_pge.nlp.annotations import Annotations, Phrases, pair_key
from sklearn_pge.nlp.features.ids import Array, ids_of, mix
from sklearn_pge.nlp.features.pairs import geometry, likely_blocks
from sklearn_pge.nlp.gold import distant_pairs, pairs, sentence_reach
from sklearn_pge.nlp.tokens import Tokens

# A kind of near pair is left out once so many of them have been related so seldom.
_ENOUGH_PAIRS = 100
_LEAST_RATE = 0.004
# A kind of distant pair that is related this often is kept, however rare it is.
_SURE_RATE = 0.15


class LabelCounter:
    """Counts the likely phrases of a label between any two tokens."""

    def __init__(self, phrases: Phrases) -> None:
        self._codes = np.unique(ids_of(phrases.label), return_inverse=True)[1]
        rows = likely_blocks(phrases)
        self._keys = np.sort(pair_key(self._codes[rows], phrases.first[rows]))

    def count(self, like: Array, start: Array, stop: Array) -> Array:
        """Count those that begin in [start, stop) and have the label of the row `like`."""
        low, high = (
            self._keys.searchsorted(pair_key(self._codes[like], at)) for at in (start, stop)
        )
        return np.maximum(high - low, 0)


def skipped(phrases: Phrases, source: Array, target: Array) -> tuple[Array, Array]:
    """Count the phrases between each pair that have its source's label, and its target's."""
    start = np.minimum(phrases.last[source], phrases.last[target]) + 1
    stop = np.maximum(phrases.first[source], phrases.first[target])
    counter = LabelCounter(phrases)
    return counter.count(source, start, stop), counter.count(target, start, stop)


def _kinds(tokens: Tokens, phrases: Phrases, source: Array, target: Array) -> Array:
    """Return an id for each pair's labels, order and distance, and whether it repeats a word."""
    label, sentence = ids_of(phrases.label), tokens.sentence[phrases.first]
    stem = tokens["stem"][phrases.last]
    return mix(
        label[source],
        label[target],
        geometry(phrases, source, target),
        np.minimum(abs(sentence[source] - sentence[target]), 2),
        *(np.minimum(count, 2) for count in skipped(phrases, source, target)),
        stem[source] == stem[target],
    )


def _tally(gold: Annotations, phrases: Phrases, *ends: Array) -> tuple[Array, Array, Array]:
    """Return the kinds of these gold pairs, how many each has, and how many are related."""
    kinds, rows, counts = np.unique(
        _kinds(gold.tokens, phrases, *ends), return_inverse=True, return_counts=True
    )
    related = np.isin(pair_key(*ends), pair_key(gold.relations.source, gold.relations.target))
    return kinds, counts, np.bincount(rows[related], minlength=len(kinds))


class NearPairs:
    """The pairs within a sentence, less the kinds that gold almost never relates."""

    def __init__(self, gold: Annotations, phrases: Phrases) -> None:
        kinds, counts, hits = _tally(gold, phrases, *pairs(gold.tokens, phrases))
        # Where relations are rare, so is a relation of any kind.
        rate = min(_LEAST_RATE, 0.05 * hits.sum() / max(counts.sum(), 1))
        self.unrelated = kinds[(counts >= _ENOUGH_PAIRS) & (hits <= rate * counts)]

    def find(self, tokens: Tokens, phrases: Phrases) -> tuple[Array, Array]:
        source, target = pairs(tokens, phrases)
        keep = ~np.isin(_kinds(tokens, phrases, source, target), self.unrelated)
        return source[keep], target[keep]


class DistantPairs:
    """The kinds of pair across sentences, or far apart in one, that gold relates most often."""

    def __init__(self, gold: Annotations, phrases: Phrases, sentences: int, share: float) -> None:
        self.sentences = sentences
        kinds, counts, hits = _tally(gold, phrases, *distant_pairs(gold.tokens, phrases, sentences))
        rates = hits / (counts + 10)
        order = np.argsort(-rates, kind="stable")
        before = np.cumsum(hits[order]) - hits[order]
        self.related = kinds[order[(before < share * hits.sum()) | (rates[order] >= _SURE_RATE)]]

    @classmethod
    def learn(cls, gold: Annotations, phrases: Phrases, share: float) -> Self | None:
        """Keep the kinds that hold this share of such relations; None if there are too few."""
        sentences = sentence_reach(gold) if share else None
        return None if sentences is None else cls(gold, phrases, sentences, share)

    def find(self, tokens: Tokens, phrases: Phrases) -> tuple[Array, Array]:
        source, target = distant_pairs(tokens, phrases, self.sentences)
        keep = np.isin(_kinds(tokens, phrases, source, target), self.related)
        return source[keep], target[keep]
