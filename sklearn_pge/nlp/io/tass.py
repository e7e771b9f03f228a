"""The file format of the TASS 2018 eHealth-KD challenge."""

import os
import re
import warnings
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from sklearn_pge.columns.caller import stack_level
from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation, Span, as_documents
from sklearn_pge.nlp.io.files import (
    BOM,
    StrPath,
    cause_of_shift,
    check_word,
    find_files,
    is_padded,
    looks_shifted,
    offset_bases,
    read_text,
    split_lines,
    warn_of,
    write_files,
)

__all__ = ["read_tass", "write_tass"]

_INPUT_NAME = re.compile(r"input_(.+)\.txt")
_ROWS = {
    "A": (re.compile(r"(\d+)\s+(\d+)\s+(\d+)"), "id start end"),
    "B": (re.compile(r"(\d+)\s+(\S+)"), "id label"),
    "C": (re.compile(r"(\S+)\s+(\d+)\s+(\d+)(?:\s.*)?"), "type source_id target_id"),
}


def read_tass(
    path: StrPath, *, annotations: StrPath | None = None
) -> tuple[list[str], list[Document]]:
    """Read a corpus in the TASS 2018 format, one document for each sentence.

    Parameters
    ----------
    path : str or path
        A file ``input_<name>.txt``, or a folder with such files at any depth. The files
        ``output_A_<name>.txt`` (spans), ``output_B_<name>.txt`` (labels) and
        ``output_C_<name>.txt`` (relations) lie beside each one or in a sibling ``gold`` folder.
    annotations : str or path, default=None
        A folder to take the output files from instead, such as a submission. If it starts at
        subtask B or C, as in scenarios 2 and 3, the earlier ones come from the usual places.

    Returns
    -------
    texts : list of str
        The lines that are not blank.
    documents : list of Document
        Their annotation in the files' order, with offsets from the start of each sentence.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_pge.nlp import read_tass
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "input_a.txt").write_text("Hola.\\nEl asma duele.\\n")
    ...     _ = pathlib.Path(folder, "output_A_a.txt").write_text("1 9 13\\n")
    ...     _ = pathlib.Path(folder, "output_B_a.txt").write_text("1 Concept\\n")
    ...     texts, documents = read_tass(folder)
    >>> texts[1], documents[1].phrases
    ('El asma duele.', (KeyPhrase(spans=((3, 7),), label='Concept'),))
    """
    path = Path(path)
    inputs = [path] if path.is_file() else find_files(path, "input_*.txt")
    if not inputs:
        raise FileNotFoundError(f"There is no input_<name>.txt under {path}.")
    documents: list[Document] = []
    notes: list[str] = []
    for file in inputs:
        documents += _read_file(file, annotations, notes)
    warn_of(notes)
    return [document.text for document in documents], documents


@dataclass
class _Sentence:
    start: int
    text: str
    ids: list[tuple[Span, int]] = field(default_factory=list)
    phrases: list[KeyPhrase] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    links: list[tuple[str, int, int]] = field(default_factory=list)


def _read_file(file: Path, annotations: StrPath | None, notes: list[str]) -> list[Document]:
    name = _name_of(file)
    outputs = _find_outputs(file, name, annotations)
    if not outputs["A"]:
        notes.append(f"{file} has no output_A_{name}.txt, so its sentences have no phrases.")
    spans = _read_spans(outputs["A"], notes)
    labels = _read_labels(outputs["B"], spans, notes)
    text = _fitting_text(file, spans)
    sentences = [
        _Sentence(line.start(), line[0])
        for line in re.finditer(f"(?!\\A{BOM})[^\r\n]+", text)
        if line[0].strip()
    ]
    places = _place_phrases(text, sentences, spans, labels, notes)
    _place_relations(outputs["C"], places, notes)

    documents: list[Document] = []
    end = 0
    for sentence in sentences:
        blank_lines = len(split_lines(text[end : sentence.start])) - (2 if documents else 1)
        end = sentence.start + len(sentence.text)
        extras = {
            "tass_ids": tuple(sentence.ids),
            "tass_links": tuple(sentence.links),
            "tass_blank_lines": blank_lines,
        }
        documents.append(
            Document(sentence.text, sentence.phrases, sentence.relations, name=name, extras=extras)
        )
    return documents


def _name_of(file: Path) -> str:
    match = _INPUT_NAME.fullmatch(file.name)
    if not match:
        raise ValueError(f"A TASS text file is named input_<name>.txt, got {file}.")
    return match[1]


def _find_outputs(file: Path, name: str, annotations: StrPath | None) -> dict[str, Path | None]:
    def look_in(*folders: Path) -> dict[str, Path | None]:
        return {
            task: next(
                filter(Path.is_file, [f / f"output_{task}_{name}.txt" for f in folders]), None
            )
            for task in _ROWS
        }

    folder = Path(os.path.abspath(file)).parent
    # The last is the test set's layout: input/<scenario>/ beside gold/<scenario>/.
    usual = look_in(
        folder, folder / "gold", folder.parent / "gold", folder.parent.parent / "gold" / folder.name
    )
    if annotations is None:
        return usual
    submitted = look_in(Path(annotations))
    first = next((task for task in _ROWS if submitted[task]), None)
    if first is None:
        raise FileNotFoundError(f"There is no output_A, _B or _C_{name}.txt in {annotations}.")
    return {task: usual[task] if task < first else submitted[task] for task in _ROWS}


def _rows(file: Path | None, task: str, notes: list[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each row's place, for messages, and its fields."""
    if file is None:
        return
    pattern, columns = _ROWS[task]
    for number, line in enumerate(split_lines(read_text(file)), 1):
        if line.strip():
            where = f"{file}, line {number}"
            match = pattern.fullmatch(line.strip())
            if match:
                yield where, match.groups()
                continue
            fault = f"{where}: expected '{columns}', got {line[:80]!r}."
            if task != "C":
                raise ValueError(fault)
            notes.append(f"{fault} It is skipped, as the challenge's scorer skips it.")


_Spans = dict[int, tuple[str, int, int]]
_Places = dict[int, tuple[_Sentence, int]]


def _read_spans(file: Path | None, notes: list[str]) -> _Spans:
    spans: _Spans = {}
    for where, fields in _rows(file, "A", notes):
        key, start, end = map(int, fields)
        if key in spans:
            raise ValueError(f"{where}: the id {key} is used twice.")
        if start > end:
            raise ValueError(f"{where}: the span ({start}, {end}) ends before it starts.")
        spans[key] = where, start, end
    return spans


def _read_labels(file: Path | None, spans: _Spans, notes: list[str]) -> dict[int, str]:
    labels: dict[int, str] = {}
    for where, (key, label) in _rows(file, "B", notes):
        if int(key) not in spans:
            raise ValueError(f"{where}: no phrase has the id {key}.")
        if labels.setdefault(int(key), label) != label:
            raise ValueError(f"{where}: the phrase {key} is already labelled {labels[int(key)]!r}.")
    unlabelled = [where for key, (where, _, _) in spans.items() if key not in labels]
    if labels and unlabelled:
        notes.append(f"{unlabelled[0]}: no label in {file} ({len(unlabelled)} such phrase(s)).")
    return labels


def _fitting_text(file: Path, spans: _Spans) -> str:
    """Judge offsets by word boundaries, since the format quotes nothing."""

    def misfits(text: str) -> list[str]:
        return [
            f"{where}: the span ({start}, {end}) is {text[start:end][:80]!r} in {file.name}."
            for where, start, end in spans.values()
            if looks_shifted(text, start, end)
        ]

    text = min(offset_bases(read_text(file)), key=lambda base: len(misfits(base)))
    if cause := cause_of_shift(text, lambda base: len(misfits(base))):
        raise ValueError(f"{misfits(text)[0]} {cause}")
    return text


def _place_phrases(
    text: str, sentences: list[_Sentence], spans: _Spans, labels: dict[int, str], notes: list[str]
) -> _Places:
    starts = [sentence.start for sentence in sentences]
    places: _Places = {}
    shifted = []
    for key, (where, start, end) in spans.items():
        row = bisect_right(starts, start) - 1
        if row < 0 or end > starts[row] + len(sentences[row].text):
            raise ValueError(
                f"{where}: the span ({start}, {end}), {text[start:end][:80]!r}, is not inside one "
                f"sentence. Offsets count characters from the start of the text, which has "
                f"{len(text)}; was it edited after it was annotated?"
            )
        if is_padded(text[start:end]):
            shifted.append(f"{where}: the span ({start}, {end}) is {text[start:end]!r}")
        sentence = sentences[row]
        span = start - sentence.start, end - sentence.start
        places[key] = sentence, len(sentence.phrases)
        sentence.phrases.append(KeyPhrase([span], labels.get(key)))
        sentence.ids.append((span, key))
    if shifted:
        notes.append(
            f"{shifted[0]}, which looks shifted ({len(shifted)} such span(s)). Offsets count "
            "characters, not bytes; was the text edited after it was annotated?"
        )
    return places


def _place_relations(file: Path | None, places: _Places, notes: list[str]) -> None:
    crossing = []
    for where, (label, *ends) in _rows(file, "C", notes):
        source, target = map(int, ends)
        for key in (source, target):
            if key not in places:
                raise ValueError(f"{where}: no phrase has the id {key}.")
        (sentence, first), (other, second) = places[source], places[target]
        if sentence is other:
            sentence.relations.append(Relation(label, first, second))
        else:
            sentence.links.append((label, source, target))
            crossing.append(where)
    if crossing:
        notes.append(
            f"{crossing[0]}: a relation joins two sentences ({len(crossing)} such). write_tass "
            "puts these back, but models and metrics do not see them."
        )


def write_tass(documents: Document | Iterable[Document], path: StrPath) -> None:
    """Write documents in the TASS 2018 format, replacing files of the same name.

    Entities read by `read_tass` keep their ids, and new ones are numbered from 1. An id 0 gets
    a new number, because the challenge's scorer never matches it.

    Parameters
    ----------
    documents : iterable of Document
        No entity may be discontinuous or cross a line.
    path : str or path
        A folder, which gets an input file and three output files for each distinct
        `Document.name` (``corpus`` where that is None); or one file ``input_<name>.txt``.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn_pge.nlp import Document, KeyPhrase, read_tass, write_tass
    >>> documents = [Document("El asma duele.", [KeyPhrase([(3, 7)], "Concept")])]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_tass(documents, folder)
    ...     read_tass(folder)[1] == documents
    True
    """
    documents, path = as_documents(documents, "The first argument"), Path(path)
    groups = defaultdict(list)
    if path.suffix == ".txt":
        groups[_name_of(path)], path = documents, path.parent
    else:
        for document in documents:
            groups[(document.name or "corpus").replace("/", "-")].append(document)
    files = {}
    for name, group in groups.items():
        for prefix, lines in _format(group).items():
            files[f"{prefix}_{name}.txt"] = "".join(f"{line}\n" for line in lines)
    write_files(path, files)


def _format(documents: list[Document]) -> dict[str, list[str]]:
    lines, spans, labels, triples, links = [], [], [], [], []
    ids, renamed = _assign_ids(documents)
    offset = 0
    for document, keys in zip(documents, ids, strict=True):
        extras = dict(document.extras)
        blank = "\n" * extras.get("tass_blank_lines", 0)
        # Same length, and no doubt left as to whether offsets count a carriage return.
        text = document.text.replace("\r\n", " \n").replace("\r", "\n")
        lines.append(blank + text)
        offset += len(blank)
        for phrase, key in zip(document.phrases, keys, strict=True):
            if len(phrase.spans) > 1 or "\n" in phrase.text_in(text):
                raise ValueError(
                    f"The TASS format cannot hold {phrase.text_in(text)!r} at {phrase.spans}: "
                    "a phrase must be one piece of one line. Use write_brat."
                )
            spans.append(f"{key}\t{offset + phrase.start}\t{offset + phrase.end}")
            if phrase.label is not None:
                labels.append(f"{key}\t{check_word(phrase.label, 'TASS')}")
        triples += [(r.label, keys[r.source], keys[r.target]) for r in document.relations]
        links += extras.get("tass_links", ())
        offset += len(text) + 1
    kept = [(label, renamed[s], renamed[t]) for label, s, t in links if {s, t} <= renamed.keys()]
    if len(kept) < len(links):
        warnings.warn(
            f"{len(links) - len(kept)} relation(s) between sentences were left out, because a "
            "phrase that they join is not among these documents, or its id is there twice.",
            stacklevel=stack_level(),
        )
    relations = [f"{check_word(label, 'TASS')}\t{s}\t{t}" for label, s, t in triples + kept]
    return {"input": lines, "output_A": spans, "output_B": labels, "output_C": relations}


def _assign_ids(documents: list[Document]) -> tuple[list[list[int]], dict[int, int]]:
    """Return each document's phrase ids, and what became of the ids that they were read with."""
    uses: Counter[int] = Counter()
    read_ids = []
    for document in documents:
        by_span = defaultdict(list)
        for span, key in reversed(dict(document.extras).get("tass_ids", ())):
            by_span[span].append(key)
            uses[key] += 1
        read_ids.append([(by_span[phrase.spans[0]] or [None]).pop() for phrase in document.phrases])
    fresh = count(max(uses, default=0) + 1)
    ids = [[key if key and uses[key] == 1 else next(fresh) for key in keys] for keys in read_ids]
    renamed = {
        old: new
        for olds, news in zip(read_ids, ids, strict=True)
        for old, new in zip(olds, news, strict=True)
        if uses[old] == 1
    }
    return ids, renamed
