"""Read and write the JSON and JSONL files of doccano, Prodigy and Label Studio."""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation, as_documents
from sklearn_pge.nlp.inputs import check_option
from sklearn_pge.nlp.io import records
from sklearn_pge.nlp.io.files import (
    ASTRAL,
    BOM,
    UTF_16,
    StrPath,
    cause_of_shift,
    files_at,
    is_padded,
    looks_shifted,
    offset_bases,
    read_text,
    single_spans,
    warn_of,
    without_spaces,
    write_file,
)
from sklearn_pge.nlp.io.records import Entity, Record

__all__ = ["read_jsonl", "write_jsonl"]

_SPACE = re.compile(r"\s*")
_LETTERS = re.compile("[A-Za-z]{2}")
_UTF_16_ADVICE = 'If so, pass offsets="utf-16".'


def read_jsonl(
    path: StrPath,
    *,
    text_key: str | None = None,
    offsets: Literal["characters", "utf-16"] = "characters",
) -> tuple[list[str], list[Document]]:
    """Read the entities and relations that doccano, Prodigy or Label Studio exported.

    Each record's fields tell which tool wrote it. Tasks that were rejected, ignored or skipped
    are left out, with a warning.

    Parameters
    ----------
    path : str or path
        A file with a record on each line or with one list of records, or a folder with
        ``.jsonl`` and ``.json`` files.
    text_key : str, default=None
        The field that holds the text, if it is not ``text``.
    offsets : {"characters", "utf-16"}, default="characters"
        What the file's offsets count. Browser tools may count an emoji as two UTF-16 units.

    Returns
    -------
    texts : list of str
    documents : list of Document

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_pge.nlp import read_jsonl
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "a.jsonl")
    ...     _ = path.write_text('{"text": "Oslo sleeps", "label": [[0, 4, "LOC"]]}')
    ...     read_jsonl(path)[1][0].phrases
    (KeyPhrase(spans=((0, 4),), label='LOC'),)
    """
    check_option("offsets", offsets, "characters", "utf-16")
    documents: list[Document] = []
    notes: list[str] = []
    for file in files_at(path, ".jsonl", ".json"):
        kept = _examples(file, text_key, notes)
        if offsets == "utf-16":
            for _, record in kept:
                record.entities = _in_characters(record)
        else:
            _check_unit(kept, notes)
        for where, record in kept:
            with _located(where):
                documents.append(_document(record, where, notes))
    warn_of(notes)
    return [document.text for document in documents], documents


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        advice = " Name the text's field in text_key." if error.args == ("text",) else ""
        raise ValueError(f"{where}: found no {error}.{advice}") from None
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
    except (TypeError, AttributeError, IndexError) as error:
        raise ValueError(
            f"{where}: not a record of doccano, Prodigy or Label Studio: {error}"
        ) from None


def _values(file: Path) -> Iterator[tuple[str, Any]]:
    """Yield each record with its place, however the file lays them out on lines."""
    content, decoder = read_text(file).removeprefix(BOM), json.JSONDecoder()
    line, end = 1, 0
    while (start := end + len(_SPACE.match(content, end)[0])) < len(content):  # type: ignore[index]
        line += content.count("\n", end, start)
        try:
            value, end = decoder.raw_decode(content, start)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"{file}, line {line}: not JSON. {error.msg} at line {error.lineno}, "
                f"column {error.colno}."
            ) from None
        if isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield f"{file}, line {line}, record {number}", item
        else:
            yield f"{file}, line {line}", value
        line += content.count("\n", start, end)


def _examples(file: Path, text_key: str | None, notes: list[str]) -> list[tuple[str, Record]]:
    parsed = []
    for where, value in _values(file):
        with _located(where):
            record = records.parse(value, text_key)
            Document(record.text)
            for entity in record.entities:
                KeyPhrase((entity.start, entity.end), entity.label)
        parsed.append((where, record))
    has_gold = any(record.is_annotated for _, record in parsed)
    if parsed and not has_gold and not any(record.entities for _, record in parsed):
        notes.append(f"{file} has no annotations, so it is read as texts without phrases.")
    for where, record in parsed:
        if has_gold and not record.is_annotated and record.form == "label-studio":
            record.left_out = "nobody has annotated it"
        if record.left_out:
            notes.append(f"{where}: the task is left out, because {record.left_out}.")
        elif record.note:
            notes.append(f"{where}: {record.note}")
    return [(where, record) for where, record in parsed if not record.left_out]


def _fits(entity: Entity, text: str) -> bool:
    if entity.quote is None:
        return not looks_shifted(text, entity.start, entity.end)
    # Label Studio spells a line break in a quote as a backslash and an n.
    quotes = entity.quote, entity.quote.replace("\\n", "")
    covered = without_spaces(text[entity.start : entity.end])
    return entity.end <= len(text) and covered in map(without_spaces, quotes)


def _is_cut_twice(text: str, start: int, end: int) -> bool:
    """Tell whether a span runs from the middle of one Latin word to the middle of another."""
    cuts = (_LETTERS.fullmatch(text, max(at - 1, 0), at + 1) for at in (start, end))
    return " " in text[start:end] and all(cuts)


def _count_misfits(entities: list[Entity], text: str) -> int:
    return sum(not _fits(entity, text) for entity in entities)


def _in_characters(record: Record) -> list[Entity]:
    """Return the entities as they are if their offsets count UTF-16 units."""
    wide = [match.start() + shift for shift, match in enumerate(ASTRAL.finditer(record.text))]
    return [
        e._replace(start=e.start - bisect_left(wide, e.start), end=e.end - bisect_left(wide, e.end))
        for e in record.entities
    ]


def _check_unit(kept: list[tuple[str, Record]], notes: list[str]) -> None:
    """Refuse offsets that fit better as UTF-16 units, and warn if nothing tells the two apart."""
    gains = {
        where: _count_misfits(record.entities, record.text) - _count_misfits(moved, record.text)
        for where, record in kept
        if (moved := _in_characters(record)) != record.entities
    }
    if sum(gains.values()) > 0:
        where = next(where for where, gain in gains.items() if gain > 0)
        raise ValueError(
            f"{where}: the offsets do not fit the text. It seems that {UTF_16}. {_UTF_16_ADVICE}"
        )
    if gains and not any(gains.values()):
        notes.append(
            f"{next(iter(gains))}: offsets are read as characters, but it may be that {UTF_16}. "
            + _UTF_16_ADVICE
        )


def _document(record: Record, where: str, notes: list[str]) -> Document:
    entities = record.entities
    misfit = partial(_count_misfits, entities)
    # A browser counts a Windows line end as one character.
    text = min([record.text, *offset_bases(record.text)], key=misfit)
    for entity in entities:
        span, words = (entity.start, entity.end), text[entity.start : entity.end]
        if entity.end > len(text) or (entity.quote is not None and not _fits(entity, text)):
            quoted = "" if entity.quote is None else f", not {entity.quote[:80]!r}"
            cause = cause_of_shift(text, misfit) or "Was the text edited after it was annotated?"
            raise ValueError(
                f"the span {span} is {words[:80]!r}{quoted}, in a text of {len(text)} "
                f"characters. {cause}"
            )
        if entity.quote is None and (is_padded(words) or _is_cut_twice(text, *span)):
            cause = cause_of_shift(text, misfit) or ""
            notes.append(
                f"{where}: the span {span} is {words[:80]!r}, which looks shifted. {cause}"
            )
    rows: dict[Hashable, list[int]] = defaultdict(list)
    for row, entity in enumerate(entities):
        rows[entity.key].append(row)

    def row_of(key: Hashable) -> int:
        places = {(entities[row].start, entities[row].end) for row in rows[key]}
        if key is None or len(places) != 1:
            raise ValueError(f"a relation names the id {key!r}, which {len(places)} spans have.")
        return rows[key][0]

    name = record.rest.get("id")
    return Document(
        text,
        [KeyPhrase((e.start, e.end), e.label, e.score) for e in entities],
        [Relation(r.label, row_of(r.source), row_of(r.target), r.score) for r in record.links],
        name=None if name is None else str(name),
        extras={f"{record.form}_fields": json.dumps(record.rest)},
    )


def write_jsonl(
    documents: Document | Iterable[Document],
    path: StrPath,
    format: Literal["doccano", "prodigy", "label-studio"] = "doccano",
    *,
    offsets: Literal["characters", "utf-16"] = "characters",
) -> None:
    """Write documents for doccano, Prodigy or Label Studio to import.

    A document that was read from the same tool's file keeps its other fields, such as ``meta``.

    Parameters
    ----------
    documents : iterable of Document
        No entity may be discontinuous.
    path : str or path
        The file, which is replaced. One named ``.json`` gets a list of records, which is what
        Label Studio imports; any other gets a record on each line.
    format : {"doccano", "prodigy", "label-studio"}, default="doccano"
        The last two keep scores. For Label Studio, documents with scores are its ``predictions``.
    offsets : {"characters", "utf-16"}, default="characters"
        What the file's offsets count.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_pge.nlp import Document, KeyPhrase, write_jsonl
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "a.jsonl")
    ...     write_jsonl([Document("Oslo sleeps", [KeyPhrase((0, 4), "LOC")])], path)
    ...     print(path.read_text(), end="")
    {"text": "Oslo sleeps", "label": [[0, 4, "LOC"]]}
    """
    documents = as_documents(documents, "The first argument")
    has_relations = any(document.relations for document in documents)
    has_scores = any(
        any(p.score is not None for p in d.phrases) or any(r.score is not None for r in d.relations)
        for d in documents
    )
    writers: dict[str, Callable[..., records.Json]] = {
        "doccano": partial(records.to_doccano, with_relations=has_relations),
        "prodigy": records.to_prodigy,
        "label-studio": partial(records.to_label_studio, is_predicted=has_scores),
    }
    check_option("format", format, *writers)
    check_option("offsets", offsets, "characters", "utf-16")
    lines = []
    for document in documents:
        single_spans(document, format)
        wide = [m.start() for m in ASTRAL.finditer(document.text)] if offsets == "utf-16" else []
        rest = json.loads(dict(document.extras).get(f"{format}_fields", "{}"))
        record = writers[format](document, rest, lambda at, wide=wide: at + bisect_left(wide, at))
        lines.append(json.dumps(record, ensure_ascii=False))
    if Path(path).suffix == ".json":
        lines = ["[", ",\n".join(lines), "]"]
    write_file(path, "".join(f"{line}\n" for line in lines))
