"""A fitted pipeline as a spaCy component. spaCy imports this module through an entry point."""

import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import joblib
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from sklearn_pge.nlp.documents import Document
from sklearn_pge.nlp.features.segmentation import cut_at
from sklearn_pge.nlp.io.docbin import SPANS_KEY, annotate

_FILE = "pipeline.pickle"


@Language.factory(
    "sklearn_pge",
    default_config={"path": None, "spans_key": SPANS_KEY},
    assigns=["doc.ents", "doc.spans"],
    retokenizes=True,
)
def make_component(nlp: Language, name: str, path: str | None, spans_key: str) -> "Component":
    return Component(path, spans_key)


class Component:
    """Sets ``doc.ents``, ``doc.spans[spans_key]``, ``span._.score`` and ``doc._.relations``."""

    def __init__(self, path: str | None, spans_key: str) -> None:
        self.path = path
        self.spans_key = spans_key
        self.pipeline: Any = None
        for owner, name, default in (Doc, "relations", ()), (Span, "score", None):
            if not owner.has_extension(name):
                owner.set_extension(name, default=default)

    def _fitted(self) -> Any:
        # Not opened sooner, since a saved spaCy pipeline holds a copy and needs no other file.
        if self.pipeline is None:
            if self.path is None:
                raise ValueError(
                    'The component has no pipeline. Use add_to_spacy, or config={"path": ...}.'
                )
            self.pipeline = joblib.load(self.path)
        return self.pipeline

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            predicted = self._fitted().predict([doc.text for doc in batch])
            for doc, document in zip(batch, predicted, strict=True):
                _split_tokens(doc, document)
                spans = annotate(doc, document, self.spans_key)
                for span, phrase in zip(spans, document.phrases, strict=True):
                    span._.score = phrase.score
                yield doc

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return pickle.dumps(self._fitted())

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> Self:
        self.pipeline = pickle.loads(content)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        content = self.to_bytes()
        Path(path).mkdir(parents=True, exist_ok=True)
        Path(path, _FILE).write_bytes(content)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes(Path(path, _FILE).read_bytes())


def _split_tokens(doc: Doc, document: Document) -> None:
    """Split the tokens that a phrase starts or ends in, since a Span holds whole ones."""
    edges = sorted({edge for phrase in document.phrases for edge in (phrase.start, phrase.end)})
    with doc.retokenize() as retokenizer:
        for token in doc:
            pieces = cut_at([(token.idx, token.idx + len(token))], edges)
            if len(pieces) > 1:
                head: Any = (token, 0) if token.head.i == token.i else token.head
                heads = [head] + [(token, 0)] * (len(pieces) - 1)
                retokenizer.split(token, [document.text[a:b] for a, b in pieces], heads)
