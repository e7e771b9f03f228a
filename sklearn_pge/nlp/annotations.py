"""What passes from step to step: analysed texts with scored phrases and relations."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation
from sklearn_pge.nlp.features.ids import Array, find, ids_of, mix
from sklearn_pge.nlp.tokens import Tokens

PHRASE_THRESHOLD = 0.4
RELATION_THRESHOLD = 0.28

# One for all labels, or one for each of some.
Threshold = float | Mapping[str, float]


def objects(values: Iterable[object]) -> Array:
    """Return a flat array of any objects, tuples included."""
    return np.fromiter(values, object)


@dataclass(frozen=True, eq=False)
class _Candidates:
    score: Array
    label: Array

    def __len__(self) -> int:
        return len(self.score)

    def passing(self, threshold: Threshold, default: float) -> Array:
        """Mark the candidates whose score is at least their label's threshold."""
        if isinstance(threshold, Mapping):
            return self.score >= np.array([threshold.get(label, default) for label in self.label])
        return self.score >= threshold

    def take(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        names = [column.name for column in fields(cls)]
        return cls(*(np.concatenate([getattr(table, name) for table in tables]) for name in names))


@dataclass(frozen=True, eq=False)
class Phrases(_Candidates):
    """Phrases by their first and last token, with the probability that each is one."""

    first: Array
    last: Array
    label_score: Array

    @property
    def key(self) -> Array:
        """A number for each span, which sorts by position with outer spans first."""
        return span_key(self.first, self.last)

    @property
    def probability(self) -> Array:
        """That both the span and the label are right."""
        return np.clip(self.score * self.label_score, 0, 1)

    def overlapping(self) -> Array:
        """Mark the phrases that share a token with another."""
        size = self.last.max(initial=0) + 2
        depth = np.bincount(self.first, minlength=size) - np.bincount(self.last + 1, minlength=size)
        shared = np.append(0, np.cumsum(np.cumsum(depth) > 1))
        return shared[self.last + 1] > shared[self.first]

    def distinct(self) -> Self:
        """Return the likeliest row for each span, in order."""
        ranked = self.take(np.argsort(-self.score, kind="stable"))
        return ranked.take(np.unique(ranked.key, return_index=True)[1])

    def averaged(self, other: Self, weight: float) -> Self:
        """Return the phrases of both, with `weight` on the scores of `other`."""
        shares = (self, 1 - weight), (other, weight)
        both = self.joined([replace(part, score=part.score * share) for part, share in shares])
        totals = np.bincount(np.unique(both.key, return_inverse=True)[1], both.score)
        votes = both.score * both.label_score * both.label.astype(bool)
        return replace(replace(both, score=votes).distinct(), score=totals)

    def unlabelled(self) -> Self:
        return replace(self, label=np.full(len(self), None))


@dataclass(frozen=True, eq=False)
class Relations(_Candidates):
    """Relations between rows of Phrases, with the probability that each is right."""

    source: Array
    target: Array

    def averaged(self, other: Self, weight: float) -> Self:
        """Return the relations of both, with `weight` on the scores of `other`."""
        both = self.joined([self, other])
        key = mix(both.source, both.target, ids_of(both.label))
        _, rows, group = np.unique(key, return_index=True, return_inverse=True)
        shares = np.repeat([1 - weight, weight], [len(self), len(other)])
        return replace(both.take(rows), score=np.bincount(group, shares * both.score))


NO_RELATIONS = Relations(np.zeros(0), objects([]), np.zeros(0, int), np.zeros(0, int))


def span_key(first: Array, last: Array) -> Array:
    return (first.astype(np.int64) << 32) - last


def pair_key(source: Array, target: Array) -> Array:
    return (source.astype(np.int64) << 32) + target


@dataclass(frozen=True, eq=False, repr=False)
class LazyDocuments(Sequence[Document]):
    """A step's output: a Document for each input, built when the first is read."""

    inputs: tuple[Document, ...]

    @abstractmethod
    def _build(self) -> list[Document]: ...

    @cached_property
    def _documents(self) -> list[Document]:
        return self._build()

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, index: Any) -> Any:
        return self._documents[index]

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<Annotations of {len(self)} documents>"


@dataclass(frozen=True, eq=False, repr=False)
class Annotations(LazyDocuments):
    """A sequence of Documents that also remembers its tokens and its unlikely candidates.

    Reading it gives the candidates above the thresholds. The next step sees them all.
    """

    tokens: Tokens
    phrases: Phrases
    relations: Relations
    # The spans of each phrase, where the phrases are the user's: these are never changed.
    given: Array | None = None
    # 1 once a step has found the phrases, 2 once one has labelled the user's, and else 3.
    scenario: int = 3
    # Whether the training phrases nest, and so whether predicted ones may.
    nested: bool = True
    # Whether a model scored the very texts that it was trained on.
    in_sample: bool = False
    phrase_threshold: Threshold = PHRASE_THRESHOLD
    relation_threshold: Threshold = RELATION_THRESHOLD
    # Whether X held plain strings, which say nothing of phrases, not even that there are none.
    from_strings: bool = False
    # Whether a step has looked for relations between these phrases.
    related: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def with_candidates(self, phrases: Phrases, nested: bool) -> Self:
        """Return these texts with new phrases, in place of all that they held."""
        phrases = phrases.distinct()
        unrelated = replace(self, relations=NO_RELATIONS, related=False)
        return replace(unrelated, phrases=phrases, given=None, scenario=1, nested=nested)

    def with_labels(self, label: Array, label_score: Array) -> Self:
        phrases = replace(self.phrases, label=label, label_score=label_score)
        return replace(self, phrases=phrases, scenario=min(self.scenario, 2))

    def with_probabilities(self, probabilities: Array) -> Self:
        """Return these phrases with the probability that each has the right span and label."""
        certain = np.ones(len(probabilities))
        score, share = (probabilities, certain) if self.given is None else (certain, probabilities)
        return replace(self, phrases=replace(self.phrases, score=score, label_score=share))

    def accepted(self, threshold: Threshold) -> Array:
        """Mark the phrases above the threshold that clash with no likelier one."""
        phrases = self.phrases
        if self.given is not None:
            return np.ones(len(phrases), bool)
        order = np.argsort(-phrases.score, kind="stable")
        order = order[phrases.passing(threshold, PHRASE_THRESHOLD)[order]]
        keep = np.zeros(len(phrases), bool)
        contested = phrases.take(order).overlapping()
        keep[order[~contested]] = True
        order = order[contested]
        covering: dict[int, list[tuple[int, int]]] = {}
        for row, first, last in zip(
            order.tolist(), phrases.first[order].tolist(), phrases.last[order].tolist(), strict=True
        ):
            places = range(first, last + 1)
            if not any(
                not self.nested or a < first <= b < last or first < a <= last < b
                for place in places
                for a, b in covering.get(place, ())
            ):
                keep[row] = True
                for place in places:
                    covering.setdefault(place, []).append((first, last))
        return keep

    def _build(self) -> list[Document]:
        keep = self.accepted(self.phrase_threshold)
        phrases: list[list[KeyPhrase]] = [[] for _ in self.inputs]
        relations: list[list[Relation]] = [[] for _ in self.inputs]
        owner = self.tokens.document[self.phrases.first].tolist()
        starts = self.tokens.start[self.phrases.first].tolist()
        ends = self.tokens.end[self.phrases.last].tolist()
        # The user's own phrases, with their own labels, are no prediction.
        scores = self.phrases.probability.tolist() if self.scenario < 3 else [None] * len(keep)
        position = {}
        for row in np.flatnonzero(keep).tolist():
            spans = [(starts[row], ends[row])] if self.given is None else self.given[row]
            position[row] = len(phrases[owner[row]])
            phrases[owner[row]].append(KeyPhrase(spans, self.phrases.label[row], scores[row]))
        links = self.relations
        likely = links.passing(self.relation_threshold, RELATION_THRESHOLD)
        links = links.take(likely & keep[links.source] & keep[links.target])
        columns = links.label, links.source, links.target, np.clip(links.score, 0, 1)
        for label, source, target, score in zip(*(c.tolist() for c in columns), strict=True):
            ends = position[source], position[target]
            relations[owner[source]].append(Relation(label, *ends, score))
        return [
            Document(document.text, phrases[number], relations[number], name=document.name)
            for number, document in enumerate(self.inputs)
        ]


def align(tokens: Tokens, documents: Sequence[Document]) -> Annotations:
    """Place the documents' own phrases and relations on the tokens that they overlap."""
    phrases = [phrase for document in documents for phrase in document.phrases]
    sizes = np.array([len(document.phrases) for document in documents], int)
    owner = np.repeat(np.arange(len(documents)), sizes)
    starts = np.array([phrase.start for phrase in phrases], int)
    ends = np.array([phrase.end for phrase in phrases], int)
    first = np.searchsorted(pair_key(tokens.document, tokens.end), pair_key(owner, starts), "right")
    last = np.searchsorted(pair_key(tokens.document, tokens.start), pair_key(owner, ends)) - 1
    # A phrase that holds no token stands on the nearest one of its document.
    first = np.minimum(first, np.searchsorted(tokens.document, owner, "right") - 1)
    certain = np.ones(len(phrases))
    links = [
        (relation.source + shift, relation.target + shift, relation.label)
        for document, shift in zip(documents, (np.cumsum(sizes) - sizes).tolist(), strict=True)
        for relation in document.relations
    ]
    return Annotations(
        tuple(documents),
        tokens,
        Phrases(
            certain, objects(p.label for p in phrases), first, np.maximum(first, last), certain
        ),
        Relations(
            np.ones(len(links)),
            objects(link[2] for link in links),
            np.array([link[0] for link in links], int),
            np.array([link[1] for link in links], int),
        ),
        given=objects(phrase.spans for phrase in phrases),
    )


def match(gold: Phrases, first: Array, last: Array) -> Array:
    """Return the row of the gold phrase on each span, or -1."""
    return find(gold.key, span_key(first, last))


def are_nested(phrases: Phrases) -> bool:
    """Tell whether phrases overlap often enough that it is no slip of the annotators."""
    ordered = phrases.distinct()
    overlaps = ordered.first[1:] <= np.maximum.accumulate(ordered.last)[:-1]
    return bool(overlaps.sum() > 0.01 * len(ordered))
