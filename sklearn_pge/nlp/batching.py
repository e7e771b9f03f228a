"""Take more text than fits in memory through a pipeline, a batch at a time."""

from bisect import bisect_left
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, Self

from sklearn_pge.nlp.annotations import Annotations, LazyDocuments
from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation, Span
from sklearn_pge.nlp.features.segmentation import segment
from sklearn_pge.nlp.gold import MAX_REACH

BATCH_CHARACTERS = 150_000
# What a text costs beside its characters.
_OVERHEAD = 20
# A score depends on sentences this far away: a relation's on those at its ends, theirs on the
# scores of their phrases, and those on their relations.
_MARGIN = 4 * MAX_REACH

# A phrase is known by its row where it is the user's, and else by its spans.
_Key = int | tuple[Span, ...]
_Link = tuple[Relation, _Key, _Key]


def _size(document: Document) -> int:
    return len(document.text) + _OVERHEAD


def is_large(inputs: Sequence[Document]) -> bool:
    return sum(map(_size, inputs)) > BATCH_CHARACTERS


@dataclass(frozen=True, eq=False, repr=False)
class Batched(LazyDocuments):
    """The output of a step for many texts, which is worked out when it is first read.

    A Pipeline takes all texts through one step before the next. So each step only adds itself
    here, and reading takes one batch after another through them all.
    """

    analyze: Callable[[Sequence[Document]], Annotations]
    steps: tuple[Callable[[Annotations], Annotations], ...] = ()

    def then(self, step: Callable[[Annotations], Annotations]) -> Self:
        return replace(self, steps=(*self.steps, step))

    def annotate(self, inputs: Sequence[Document]) -> Annotations:
        texts = self.analyze(inputs)
        for step in self.steps:
            texts = step(texts)
        return texts

    @property
    def scenario(self) -> int:
        return self.annotate(()).scenario

    def _build(self) -> list[Document]:
        documents: list[Document] = []
        for batch in _batches(self.inputs):
            documents += [self._annotate_long(*batch)] if is_large(batch) else self.annotate(batch)
        return documents

    def _annotate_long(self, document: Document) -> Document:
        """Join the cores of overlapping windows. A relation may end in the core before or after."""
        phrases: dict[int, KeyPhrase] = {}
        relations: list[Relation] = []
        rows: ChainMap[_Key, int] = ChainMap()
        waiting: list[_Link] = []
        for found, links in chain(self._cores(document), [({}, [])]):
            own = {
                key: key if isinstance(key, int) else row
                for row, key in enumerate(found, len(phrases))
            }
            phrases.update(zip(own.values(), found.values(), strict=True))
            rows = ChainMap(own, *rows.maps[:2])
            relations += [
                Relation(relation.label, rows[source], rows[target], relation.score)
                for relation, source, target in waiting
                if target in rows
            ]
            waiting = links
        ordered = (phrases[row] for row in range(len(phrases)))
        return Document(document.text, ordered, relations, name=document.name)

    def _cores(self, document: Document) -> Iterator[tuple[dict[_Key, KeyPhrase], list[_Link]]]:
        """Yield the phrases that begin in each window's core, and the relations from them."""
        given = sorted(range(len(document.phrases)), key=lambda row: document.phrases[row].start)
        starts = [document.phrases[row].start for row in given]
        for window in _windows(document.text):
            rows = sorted(
                given[bisect_left(starts, window.start) : bisect_left(starts, window.stop)]
            )
            texts = self.annotate([window.cut(document, rows)])
            (found,) = texts
            if texts.given is None:
                spans = [
                    _shifted(phrase, window.start, len(document.text)) for phrase in found.phrases
                ]
            else:
                spans = [document.phrases[row].spans for row in rows]
            keys: Sequence[_Key] = spans if texts.given is None else rows
            own = {
                key: KeyPhrase(place, phrase.label, phrase.score)
                for key, place, phrase in zip(keys, spans, found.phrases, strict=True)
                if window.core_start <= min(place)[0] < window.core_stop
            }
            links = [(r, keys[r.source], keys[r.target]) for r in found.relations]
            yield own, [link for link in links if link[1] in own]


def _shifted(phrase: KeyPhrase, shift: int, length: int) -> tuple[Span, ...]:
    return tuple((min(a + shift, length), min(b + shift, length)) for a, b in phrase.spans)


def _batches(inputs: Sequence[Document]) -> Iterator[list[Document]]:
    """Yield runs of texts that are not large together, and each large one alone."""
    batch: list[Document] = []
    total = 0
    for document in inputs:
        if batch and total + _size(document) > BATCH_CHARACTERS:
            yield batch
            batch, total = [], 0
        batch.append(document)
        total += _size(document)
    yield batch


class _Window(NamedTuple):
    """Offsets at which sentences start: those of a core, and of its context."""

    start: int
    core_start: int
    core_stop: int
    stop: int

    def cut(self, document: Document, rows: list[int]) -> Document:
        text = document.text[self.start : self.stop]
        phrases = (document.phrases[row] for row in rows)
        return Document(
            text, [KeyPhrase(_shifted(p, -self.start, len(text)), p.label) for p in phrases]
        )


def _windows(text: str) -> Iterator[_Window]:
    start = core = 0
    size = BATCH_CHARACTERS
    while start + size < len(text):
        # The slice may end in the middle of a sentence, which then seems to be up to two.
        starts = [
            start + tokens[0][0] for tokens in segment(text[start : start + size], "words")[:-2]
        ]
        if len(starts) <= 4 * _MARGIN:
            size *= 2
            continue
        yield _Window(start, core, starts[-1 - _MARGIN], starts[-1])
        start, core, size = starts[-1 - 2 * _MARGIN], starts[-1 - _MARGIN], BATCH_CHARACTERS
    yield _Window(start, core, len(text) + 1, len(text) + 1)
