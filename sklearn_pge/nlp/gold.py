"""Gold annotations as the models learn them, and a count of what they cannot learn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sklearn_pge.nlp.annotations import Annotations, Phrases, align, are_nested, match, pair_key
from sklearn_pge.nlp.documents import Document
from sklearn_pge.nlp.features.ids import Array, expand, find
from sklearn_pge.nlp.tokens import Tokens

MAX_PHRASE_TOKENS = 12
MAX_RELATION_TOKENS = 30
_PAIR_FLOOR = 0.06


def learnable(tokens: Tokens, documents: Sequence[Document]) -> Annotations:
    """Return the gold with one phrase for each span, each within a sentence, in order."""
    gold = align(tokens, documents)
    phrases = gold.phrases.take(_within_sentence(gold)).distinct()
    row = match(phrases, gold.phrases.first, gold.phrases.last)
    links = gold.relations
    links = replace(links, source=row[links.source], target=row[links.target])
    links = links.take((links.source >= 0) & (links.target >= 0))
    return replace(gold, phrases=phrases, relations=links, given=None, nested=are_nested(phrases))


def _within_sentence(gold: Annotations) -> Array:
    return gold.tokens.sentence[gold.phrases.first] == gold.tokens.sentence[gold.phrases.last]


def pairs(tokens: Tokens, phrases: Phrases) -> tuple[Array, Array]:
    """Return the rows of each ordered pair of phrases that are near and likely enough to relate."""
    order = np.argsort(phrases.first, kind="stable")
    first = phrases.first[order]
    start, stop = tokens.sentence_bounds()
    source, target = expand(
        np.searchsorted(first, np.maximum(start[first], first - MAX_RELATION_TOKENS)),
        np.searchsorted(first, np.minimum(stop[first], first + MAX_RELATION_TOKENS + 1)),
    )
    source, target = order[source], order[target]
    keep = (source != target) & (phrases.score[source] * phrases.score[target] >= _PAIR_FLOOR)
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
    sizes = phrases.last - phrases.first
    taken = bytearray(phrases.last.max(initial=0) + 1)
    rows = []
    spans = list(zip(phrases.first.tolist(), (phrases.last + 1).tolist(), strict=True))
    for row in np.argsort(-sizes if outer else sizes, kind="stable").tolist():
        start, stop = spans[row]
        if not any(taken[start:stop]):
            taken[start:stop] = b"\1" * (stop - start)
            rows.append(row)
    return np.array(sorted(rows), int)


def count_unlearnable(tokens: Tokens, documents: Sequence[Document]) -> dict[str, int]:
    """Count the annotations that cannot be predicted exactly from text, by cause."""
    gold = align(tokens, documents)
    phrases, links = gold.phrases, gold.relations
    originals = [phrase for document in documents for phrase in document.phrases]
    distinct = phrases.distinct()
    layers = np.union1d(flat_layer(distinct, outer=True), flat_layer(distinct, outer=False))
    phrase_causes = {
        "discontinuous phrases": np.array([len(phrase.spans) > 1 for phrase in originals]),
        "phrases that start or end off a token's edge": (
            (tokens.start[phrases.first] != [phrase.start for phrase in originals])
            | (tokens.end[phrases.last] != [phrase.end for phrase in originals])
        ),
        "phrases across sentences": ~_within_sentence(gold),
        f"phrases of over {MAX_PHRASE_TOKENS} tokens": (
            phrases.last - phrases.first >= MAX_PHRASE_TOKENS
        ),
        "phrases on the span of another": find(phrases.key, phrases.key) != np.arange(len(phrases)),
        "phrases that are neither outermost nor innermost (span taggers do learn these)": (
            find(distinct.key[layers], phrases.key) < 0
        ),
    }
    source, target = phrases.first[links.source], phrases.first[links.target]
    relation_causes = {
        "relations across sentences": tokens.sentence[source] != tokens.sentence[target],
        f"relations over more than {MAX_RELATION_TOKENS} tokens": (
            abs(source - target) > MAX_RELATION_TOKENS
        ),
        "relations of a span to itself": phrases.key[links.source] == phrases.key[links.target],
    }
    counts = {}
    for causes in (phrase_causes, relation_causes):
        counted: Array = np.zeros(1, bool)
        for cause, marks in causes.items():
            counts[cause] = int((marks & ~counted).sum())
            counted = counted | marks
    return {cause: count for cause, count in counts.items() if count}
