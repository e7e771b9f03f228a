"""Take more text than fits in memory through a pipeline, a batch at a time."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from sklearn_pge.nlp.annotations import Annotations
from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation
from sklearn_pge.nlp.features.segmentation import segment
from sklearn_pge.nlp.gold import MAX_REACH

BATCH_CHARACTERS = 150_000
# What a text costs beside its characters.
_OVERHEAD = 20
# A score depends on sentences this far away: a relation's on those at its ends, theirs on the
# scores of their phrases, and those on their relations.
_MARGIN = 4 * MAX_REACH


def _size(document: Document) -> int:
    return len(document.text) + _OVERHEAD


def is_large(inputs: Sequence[Document]) -> bool:
    return sum(map(_size, inputs)) > BATCH_CHARACTERS


@dataclass(frozen=True, eq=False)
class Batched(Sequence[Document]):
    """The output of a step for many texts, which is worked out when it is first read.

    A Pipeline takes all texts through one step before the next. So each step only adds itself
    here, and reading takes one batch after another through them all.
    """

    inputs: tuple[Document, ...]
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

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, index: Any) -> Any:
        return self._documents[index]

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<Annotations of {len(self)} documents>"

    @cached_property
    def _documents(self) -> list[Document]:
        documents: list[Document] = []
        for batch in _batches(self.inputs):
            documents += [self._annotate_long(*batch)] if is_large(batch) else self.annotate(batch)
        return documents

    def _annotate_long(self, document: Document) -> Document:
        """Annotate overlapping windows, and keep what begins in the core of each."""
        given = sorted(range(len(document.phrases)), key=lambda row: document.phrases[row].start)
        starts = [document.phrases[row].start for row in given]
        # By their rows where they are the user's, and else by their spans.
        phrases: dict[Any, KeyPhrase] = {}
        links = []
        for window in _windows(document.text):
            rows = given[bisect_left(starts, window.start) : bisect_left(starts, window.stop)]
            texts = self.annotate([window.cut(document, sorted(rows))])
            (found,) = texts
            if texts.given is None:
                spans = [((p.start + window.start, p.end + window.start),) for p in found.phrases]
                keys: list[Any] = [(start, -end) for ((start, end),) in spans]
            else:
                keys = sorted(rows)
                spans = [document.phrases[row].spans for row in keys]
            is_own = [window.core_start <= min(own)[0] < window.core_stop for own in spans]
            for row, phrase in enumerate(found.phrases):
                if is_own[row]:
                    phrases[keys[row]] = KeyPhrase(spans[row], phrase.label, phrase.score)
            links += [
                (r.label, keys[r.source], keys[r.target], r.score)
                for r in found.relations
                if is_own[r.source]
            ]
        place = {key: row for row, key in enumerate(sorted(phrases))}
        relations = (
            Relation(label, place[source], place[target], score)
            for label, source, target, score in links
            if target in place
        )
        return Document(
            document.text, map(phrases.__getitem__, place), relations, name=document.name
        )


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
        phrases = [
            KeyPhrase([[min(at - self.start, len(text)) for at in s] for s in p.spans], p.label)  # type: ignore[misc]
            for p in map(document.phrases.__getitem__, rows)
        ]
        return Document(text, phrases)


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
