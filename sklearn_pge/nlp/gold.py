"""Gold annotations as the models learn them, and a count of what they cannot learn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sklearn_pge.nlp.annotations import (
    Annotations,
    Phrases,
    align,
    are_nested,
    match,
    pair_key,
)
from sklearn_pge.nlp.documents import Document
from sklearn_pge.nlp.features.ids import Array, expand, find, mix
from sklearn_pge.nlp.tokens import Tokens

# For span classifiers. Token taggers go further where the corpus does.
MAX_PHRASE_TOKENS = 12
MAX_RELATION_TOKENS = 30
# Features read a candidate with this score as a phrase.
LIKELY = 0.45
_PAIR_FLOOR = 0.06
# How far any relation may reach, in sentences and in tokens.
MAX_REACH = 10
_MAX_DISTANT_TOKENS = 200
_DISTANT_PAIR_FLOOR = 0.15
# With fewer distant relations than these, none is looked for.
_LEAST_DISTANT = 3
_LEAST_DISTANT_SHARE = 0.02


def learnable(tokens: Tokens, documents: Sequence[Document]) -> Annotations:
    """Return the gold with one phrase for each span, each within a sentence, in order."""
    gold = align(tokens, documents)
    phrases = gold.phrases.take(_within_sentence(gold)).distinct()
    row = match(phrases, gold.phrases.first, gold.phrases.last)
    links = gold.relations
    links = replace(links, source=row[links.source], target=row[links.target])
    links = links.take((links.source >= 0) & (links.target >= 0))
    return replace(gold, phrases=phrases, relations=links, given=None, nested=are_nested(phrases))


def longest_phrase(phrases: Phrases) -> int:
    """Return the tokens that almost no phrase exceeds."""
    sizes = phrases.last - phrases.first + 1
    return int(np.quantile(sizes, 0.997, method="higher")) if len(sizes) else 1


def _within_sentence(gold: Annotations) -> Array:
    return gold.tokens.sentence[gold.phrases.first] == gold.tokens.sentence[gold.phrases.last]


def pairs(tokens: Tokens, phrases: Phrases) -> tuple[Array, Array]:
    """Return the rows of each ordered pair of phrases that are near and likely enough to relate."""
    return _pairs_within(phrases, *tokens.sentence_bounds(), MAX_RELATION_TOKENS, _PAIR_FLOOR)


def _pairs_within(
    phrases: Phrases, start: Array, stop: Array, distance: int, floor: float
) -> tuple[Array, Array]:
    """Pair each phrase with those that begin between its token's `start` and `stop`."""
    order = np.argsort(phrases.first, kind="stable")
    order = order[phrases.score[order] >= floor / 2]
    first = phrases.first[order]
    source, target = expand(
        np.searchsorted(first, np.maximum(start[first], first - distance)),
        np.searchsorted(first, np.minimum(stop[first], first + distance + 1)),
    )
    source, target = order[source], order[target]
    keep = (source != target) & (phrases.score[source] * phrases.score[target] >= floor)
    return source[keep], target[keep]


def _apart(tokens: Tokens, phrases: Phrases, source: Array, target: Array) -> tuple[Array, Array]:
    """Return the sentences, and the tokens, from the start of one phrase to that of the other."""
    sentence = tokens.sentence[phrases.first]
    return abs(sentence[source] - sentence[target]), abs(
        phrases.first[source] - phrases.first[target]
    )


def _are_distant(sentences: Array, distance: Array) -> Array:
    return (sentences > 0) | (distance > MAX_RELATION_TOKENS)


def sentence_reach(gold: Annotations) -> int | None:
    """Return how many sentences most distant relations cross, or None if there are too few."""
    links = gold.relations
    sentences, distance = _apart(gold.tokens, gold.phrases, links.source, links.target)
    sentences = sentences[_are_distant(sentences, distance)]
    if len(sentences) < max(_LEAST_DISTANT, _LEAST_DISTANT_SHARE * len(links)):
        return None
    return min(int(np.quantile(sentences, 0.9, method="higher")), MAX_REACH)


def earlier_mention(tokens: Tokens, phrases: Phrases) -> Array:
    """Return the row of the last likely phrase within reach that ends in the same stem, or -1."""
    key = mix(tokens["stem"][phrases.last], tokens.document[phrases.last])
    places = pair_key(np.unique(key, return_inverse=True)[1], phrases.last)
    likely = np.flatnonzero(phrases.score >= LIKELY)
    likely = likely[np.argsort(places[likely], kind="stable")]
    rows = np.append(likely, -1)[np.searchsorted(places[likely], places) - 1]
    sentence = tokens.sentence[phrases.first]
    return np.where((key[rows] == key) & (sentence - sentence[rows] <= MAX_REACH), rows, -1)


def distant_pairs(tokens: Tokens, phrases: Phrases, reach: int) -> tuple[Array, Array]:
    """Return the pairs beyond `pairs`: within `reach` sentences, or mentions of one word."""
    place = pair_key(tokens.document, tokens.sentence + MAX_REACH)
    bounds = np.searchsorted(place, place - reach), np.searchsorted(place, place + reach, "right")
    source, target = _pairs_within(phrases, *bounds, _MAX_DISTANT_TOKENS, _DISTANT_PAIR_FLOOR)
    earlier = earlier_mention(tokens, phrases)
    later = np.flatnonzero(earlier >= 0)
    sentences, distance = _apart(tokens, phrases, later, earlier[later])
    later = later[(sentences > reach) | (distance > _MAX_DISTANT_TOKENS)]
    source = np.concatenate([source, later, earlier[later]])
    target = np.concatenate([target, earlier[later], later])
    keep = _are_distant(*_apart(tokens, phrases, source, target))
    return source[keep], target[keep]


def relation_sets(gold: Annotations, source: Array, target: Array) -> list[tuple[str, ...]]:
    """Return the sorted relation labels between each pair of gold rows; -1 has none."""
    labels: dict[int, tuple[str, ...]] = {}
    links = gold.relations
    for key, label in zip(pair_key(links.source, links.target).tolist(), links.label, strict=True):
        labels[key] = tuple(sorted({label, *labels.get(key, ())}))
    keys = np.where((source < 0) | (target < 0), -1, pair_key(source, target))
    return [labels.get(key, ()) for key in keys.tolist()]


def flat_layer(phrases: Phrases, *, outer: bool) -> Array:
    """Return the rows of the outermost, or the innermost, phrases that do not overlap."""
    contested = phrases.overlapping()
    rows = np.flatnonzero(contested)
    sizes = (phrases.last - phrases.first)[rows]
    rows = rows[np.argsort(-sizes if outer else sizes, kind="stable")]
    keep, taken = ~contested, bytearray(phrases.last.max(initial=0) + 1)
    spans = zip(phrases.first[rows].tolist(), (phrases.last[rows] + 1).tolist(), strict=True)
    for row, (start, stop) in zip(rows.tolist(), spans, strict=True):
        if not any(taken[start:stop]):
            taken[start:stop] = b"\1" * (stop - start)
            keep[row] = True
    return np.flatnonzero(keep)


def count_unlearnable(tokens: Tokens, documents: Sequence[Document]) -> dict[str, int]:
    """Count the annotations that cannot be predicted exactly from text, by cause."""
    gold = align(tokens, documents)
    phrases, links = gold.phrases, gold.relations
    originals = [phrase for document in documents for phrase in document.phrases]
    distinct = phrases.distinct()
    layers = np.union1d(flat_layer(distinct, outer=True), flat_layer(distinct, outer=False))
    longest = max(longest_phrase(distinct), MAX_PHRASE_TOKENS)
    phrase_causes = {
        "discontinuous phrases": np.array([len(phrase.spans) > 1 for phrase in originals]),
        "phrases that start or end off a token's edge": (
            (tokens.start[phrases.first] != [phrase.start for phrase in originals])
            | (tokens.end[phrases.last] != [phrase.end for phrase in originals])
        ),
        "phrases across sentences": ~_within_sentence(gold),
        f"phrases of over {longest} tokens": phrases.last - phrases.first >= longest,
        "phrases on the span of another": find(phrases.key, phrases.key) != np.arange(len(phrases)),
        "phrases that are neither outermost nor innermost (span taggers do learn these)": (
            find(distinct.key[layers], phrases.key) < 0
        ),
    }
    sentences, distance = _apart(tokens, phrases, links.source, links.target)
    missed = _are_distant(sentences, distance)
    if (reach := sentence_reach(gold)) is not None:
        earlier = earlier_mention(tokens, phrases)
        missed &= (sentences > reach) | (distance > _MAX_DISTANT_TOKENS)
        missed &= (earlier[links.source] != links.target) & (earlier[links.target] != links.source)
    beyond = "sentences" if reach is None else f"more than {reach} sentence(s)"
    too_far = MAX_RELATION_TOKENS if reach is None else _MAX_DISTANT_TOKENS
    relation_causes = {
        f"relations across {beyond}": missed & (sentences > (reach or 0)),
        f"relations over more than {too_far} tokens": missed,
        "relations of a span to itself": phrases.key[links.source] == phrases.key[links.target],
    }
    counts = {}
    for causes in (phrase_causes, relation_causes):
        counted: Array = np.zeros(1, bool)
        for cause, marks in causes.items():
            counts[cause] = int((marks & ~counted).sum())
            counted = counted | marks
    return {cause: count for cause, count in counts.items() if count}
