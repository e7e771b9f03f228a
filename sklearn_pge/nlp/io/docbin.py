"""Exchange annotations with spaCy: its DocBin files, and its pipelines."""

import zlib
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation, as_documents
from sklearn_pge.nlp.features.parsing import import_spacy
from sklearn_pge.nlp.io.files import StrPath, files_at, single_spans
from sklearn_pge.nlp.io.records import covering_tokens

__all__ = ["add_to_spacy", "read_spacy", "write_spacy"]

# The span group that spaCy's own span categorizer uses.
SPANS_KEY = "sc"


def _extension(name: str) -> tuple[Any, ...]:
    """Return the key of ``doc._.<name>`` in `user_data`, which needs no extension to be set."""
    return "._.", name, None, None


def read_spacy(path: StrPath, *, spans_key: str | None = None) -> tuple[list[str], list[Document]]:
    """Read the entities and span groups of spaCy's DocBin files. Needs the `spacy` extra.

    Relations come from ``doc._.relations``, as `write_spacy` stores them, or from ``doc._.rel``,
    as spaCy's relation extraction tutorial does.

    Parameters
    ----------
    path : str or path
        A file, or a folder with ``.spacy`` files.
    spans_key : str, default=None
        Read only this span group, or only ``doc.ents`` if it is "ents". None reads them all.

    Returns
    -------
    texts : list of str
    documents : list of Document

    Examples
    --------
    >>> from sklearn_pge.nlp import read_spacy
    >>> texts, gold = read_spacy("train.spacy")  # doctest: +SKIP
    """
    spacy = import_spacy("read_spacy")
    documents, keys = [], {"ents"}
    for file in files_at(path, ".spacy"):
        try:
            docs = spacy.tokens.DocBin(store_user_data=True).from_bytes(file.read_bytes())
        except (ValueError, KeyError, zlib.error) as error:
            raise ValueError(f"{file} is not a DocBin of spaCy 3: {error}") from None
        for number, doc in enumerate(docs.get_docs(spacy.vocab.Vocab()), 1):
            keys.update(doc.spans)
            documents.append(_document(doc, spans_key, file, number))
    if spans_key not in (None, *keys):
        raise ValueError(f"spans_key must be one of {sorted(keys)} for {path}, got {spans_key!r}.")
    return [document.text for document in documents], documents


def _phrases(spans: Any) -> list[KeyPhrase]:
    scores = list(getattr(spans, "attrs", {}).get("scores", ()))
    if len(scores) != len(spans):
        scores = [None] * len(spans)
    return [
        KeyPhrase((span.start_char, span.end_char), span.label_ or None, score)
        for span, score in zip(spans, scores, strict=True)
    ]


def _document(doc: Any, spans_key: str | None, file: Path, number: int) -> Document:
    groups = {**doc.spans, "ents": doc.ents}
    groups = {key: spans for key, spans in groups.items() if spans_key in (None, key)}
    phrases: list[KeyPhrase] = []
    for spans in groups.values():
        seen = set(phrases)
        phrases += [phrase for phrase in _phrases(spans) if phrase not in seen]
    rows = {phrase: row for row, phrase in reversed(list(enumerate(phrases)))}
    relations = []
    if SPANS_KEY in groups:
        ends = [rows[phrase] for phrase in _phrases(groups[SPANS_KEY])]
        try:
            for label, source, target, score in doc.user_data.get(_extension("relations")) or ():
                relations.append(Relation(label, ends[source], ends[target], score))
        except (TypeError, ValueError, IndexError) as error:
            raise ValueError(
                f"{file}, document {number}: doc._.relations must hold (label, source, target, "
                f"score), with places in doc.spans[{SPANS_KEY!r}]: {error}"
            ) from None
    # The tutorial names an entity by its first token, and gives each label of a pair 0 or 1.
    starting = {phrase.start: row for phrase, row in rows.items()}
    by_pair = doc.user_data.get(_extension("rel")) if "ents" in groups else None
    for tokens, labels in by_pair.items() if isinstance(by_pair, dict) else ():
        for label in (label for label, value in labels.items() if value >= 0.5):
            try:
                source, target = (starting[doc[token].idx] for token in tokens)
            except (KeyError, IndexError, ValueError):
                raise ValueError(
                    f"{file}, document {number}: the relation {label!r} joins {tokens}, which "
                    "are not the first tokens of two entities."
                ) from None
            relations.append(Relation(label, source, target))
    return Document(doc.text, phrases, relations, name=file.stem)


def annotate(doc: Any, document: Document, spans_key: str = SPANS_KEY) -> list[Any]:
    """Put a document's phrases and relations on a Doc that has tokens at their edges."""
    from spacy.util import filter_spans

    spans = [doc.char_span(p.start, p.end, p.label or "") for p in document.phrases]
    doc.spans[spans_key] = spans
    scores = [phrase.score for phrase in document.phrases]
    if None not in scores:
        doc.spans[spans_key].attrs["scores"] = scores
    entities = filter_spans([span for span in spans if span.label])
    covered = {token for span in entities for token in range(span.start, span.end)}
    doc.ents = entities + [e for e in doc.ents if covered.isdisjoint(range(e.start, e.end))]
    doc.user_data[_extension("relations")] = [
        (r.label, r.source, r.target, r.score) for r in document.relations
    ]
    return spans


def write_spacy(
    documents: Document | Iterable[Document], path: StrPath, *, language: str = "xx"
) -> None:
    """Write documents as a DocBin, which ``spacy train`` reads. Needs the `spacy` extra.

    All entities go into ``doc.spans["sc"]``, and the longest that do not overlap into
    ``doc.ents``. ``doc._.relations`` holds (label, source, target, score), with places in that
    span group. A token is split where an entity starts or ends in it.

    Parameters
    ----------
    documents : iterable of Document
        No entity may be discontinuous.
    path : str or path
        The file, which is replaced.
    language : str, default="xx"
        Whose tokenizer to use, as in ``spacy.blank``. The default serves many languages.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, write_spacy
    >>> documents = [Document("Oslo sleeps", [KeyPhrase((0, 4), "LOC")])]
    >>> write_spacy(documents, "train.spacy", language="en")  # doctest: +SKIP
    """
    spacy = import_spacy("write_spacy")
    blank, docs = spacy.blank(language), spacy.tokens.DocBin(store_user_data=True)
    for document in as_documents(documents, "The first argument"):
        single_spans(document, "A DocBin")
        text = document.text
        words = [(t.idx, t.idx + len(t)) for t in blank.tokenizer(text) if not t.is_space]
        tokens = covering_tokens(document, words)
        following = [start for start, _ in tokens[1:]] + [len(text)]
        doc = spacy.tokens.Doc(
            blank.vocab,
            words=[text[start:end] for start, end in tokens],
            spaces=[end < after for (_, end), after in zip(tokens, following, strict=False)],
        )
        annotate(doc, document)
        docs.add(doc)
    content = docs.to_bytes()
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)


def add_to_spacy(nlp: Any, pipeline: Any, *, spans_key: str = SPANS_KEY, **placement: Any) -> Any:
    """Add a fitted pipeline to a spaCy pipeline, as a component. Needs the `spacy` extra.

    The component annotates a Doc as `write_spacy` does, and sets ``span._.score``. Entities of
    earlier components stay where they overlap none of its own. ``nlp.to_disk`` saves it.

    Parameters
    ----------
    nlp : spacy.Language
    pipeline : fitted pipeline or search
        One that predicts Documents from strings.
    spans_key : str, default="sc"
        The span group for all entities, nested ones included.
    **placement : dict
        For ``nlp.add_pipe``, such as `name` or `before`.

    Returns
    -------
    The component.

    Examples
    --------
    >>> from sklearn_pge.nlp import add_to_spacy
    >>> add_to_spacy(nlp, search.best_estimator_)  # doctest: +SKIP
    >>> [(entity.text, entity._.score) for entity in nlp("Oslo sleeps").ents]  # doctest: +SKIP
    """
    import_spacy("add_to_spacy")
    import_module("sklearn_pge.nlp.io.component")  # which registers the factory
    check_is_fitted(pipeline)
    component = nlp.add_pipe("sklearn_pge", config={"spans_key": spans_key}, **placement)
    component.pipeline = getattr(pipeline, "best_estimator_", pipeline)
    return component
