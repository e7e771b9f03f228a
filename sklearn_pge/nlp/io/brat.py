"""Read and write the standoff format of the brat annotation tool."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation, Span, as_documents
from sklearn_pge.nlp.io.files import (
    StrPath,
    cause_of_shift,
    check_word,
    find_files,
    offset_bases,
    read_text,
    split_lines,
    warn_of,
    write_files,
)
from sklearn_pge.nlp.io.standoff import Line, Link, Standoff

__all__ = ["read_brat", "write_brat"]

_SUFFIXES = (".ann", ".txt")
_WORDS_OF_A_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


def read_brat(path: StrPath) -> tuple[list[str], list[Document]]:
    """Read a corpus in brat's standoff format, one document for each text file.

    An event becomes a relation from its trigger entity to each argument, and an equivalence a
    relation from each member to the next. Ids, attributes, normalisations, notes and the events'
    structure go into `Document.extras`, from where `write_brat` puts them back.

    Parameters
    ----------
    path : str or path
        A ``.ann`` or ``.txt`` file, or a folder with such pairs at any depth.

    Returns
    -------
    texts : list of str
    documents : list of Document
        In the order of their names, which are the files' paths inside the folder.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_pge.nlp import read_brat
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "a.txt").write_text("Boil water.")
    ...     _ = pathlib.Path(folder, "a.ann").write_text(
    ...         "T1\\tAction 0 4\\tBoil\\nT2\\tReagent 5 10\\twater\\nE1\\tAction:T1 Theme:T2\\n"
    ...     )
    ...     texts, documents = read_brat(folder)
    >>> documents[0].relations
    (Relation(label='Theme', source=0, target=1),)
    """
    path = Path(path)
    if path.is_file():
        if path.suffix not in _SUFFIXES:
            raise ValueError(f"A brat file ends in .ann or .txt, got {path}.")
        folder, files = path.parent, [path]
    else:
        folder, files = path, [file for file in find_files(path, "*") if file.suffix in _SUFFIXES]
    if not files:
        raise FileNotFoundError(f"There is no .ann or .txt file under {path}.")
    names = dict.fromkeys(file.relative_to(folder).with_suffix("").as_posix() for file in files)
    notes: list[str] = []
    documents = [_read_pair(folder, name, notes) for name in names]
    warn_of(notes)
    return [document.text for document in documents], documents


def _read_pair(folder: Path, name: str, notes: list[str]) -> Document:
    ann, txt = (folder / (name + suffix) for suffix in _SUFFIXES)
    if not txt.is_file():
        raise FileNotFoundError(f"{ann} has no text: {txt.name} must lie beside it.")
    if ann.is_file():
        content = read_text(ann)
    else:
        content = ""
        notes.append(f"{txt} has no {ann.name}, so it is read as a text without phrases.")
    standoff = Standoff(split_lines(content), ann)
    bases = offset_bases(read_text(txt))
    if "\r\n" not in content:
        # brat writes plain line ends. These were not converted, so the text's are likely its own.
        bases.sort(key=lambda base: "\r\n" not in base)
    text = _fitting_text(bases, standoff)
    for line in standoff.lines:
        if not line.kind:
            oddity = "is not an annotation"
        elif line.key in standoff.orphans:
            oddity = f"is about {line.arguments[0][1]}, which the file does not have"
        elif line.has_tail(text):
            oddity = "goes on behind its quote"
        else:
            continue
        notes.append(f"{ann}, line {line.number}: {line.raw[:80]!r} {oddity}; it is kept as it is.")
    return _document(text, standoff, name)


def _fitting_text(bases: list[str], standoff: Standoff) -> str:
    """Return the first text in which every quote stands at its offsets."""

    def misfits(text: str) -> list[Line]:
        return [line for line in standoff.lines if not line.fits(text)]

    for text in bases:
        if not misfits(text):
            return text
    text = min(bases, key=lambda base: len(misfits(base)))
    line, *others = misfits(text)
    phrase = standoff.phrases[line.key]
    past = f" and ends at {len(text)}" if phrase.end > len(text) else ""
    cause = cause_of_shift(text, lambda base: len(misfits(base))) or (
        "Offsets count characters, not bytes; was the text edited after it was annotated?"
    )
    raise standoff.error(
        line.number,
        f"{line.key} quotes {line.quote[:80]!r}, but at {phrase.spans} the text has "
        f"{phrase.text_in(text)[:80]!r}{past} ({1 + len(others)} such line(s)). {cause}",
    )


def _document(text: str, standoff: Standoff, name: str | None) -> Document:
    rows = {key: row for row, key in enumerate(standoff.phrases)}
    relations = [
        Relation(label, rows[source], rows[target])
        for line in standoff.lines
        for label, source, target in standoff.links(line)
    ]
    extras = {"brat_lines": tuple(line.raw for line in standoff.lines)}
    return Document(text, standoff.phrases.values(), relations, name=name, extras=extras)


def write_brat(documents: Document | Iterable[Document], path: StrPath) -> None:
    """Write documents in brat's standoff format, replacing files of the same name.

    A document from `read_brat` is written back line for line. In an edited copy, whatever
    remains keeps its id, events, attributes and notes.

    Parameters
    ----------
    documents : iterable of Document
        Every entity needs a label. One that crosses a line break is written in fragments.
    path : str or path
        A folder, which gets ``<name>.txt`` and ``<name>.ann`` for each document; documents
        that share a name or have none are numbered. For one document, a file will also do.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn_pge.nlp import Document, KeyPhrase, read_brat, write_brat
    >>> documents = [Document("left and right lung", [KeyPhrase([(0, 4), (15, 19)], "Organ")])]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_brat(documents, folder)
    ...     read_brat(folder)[1] == documents
    True
    """
    documents, path = as_documents(documents, "The first argument"), Path(path)
    if path.suffix not in _SUFFIXES:
        names = _file_names(documents)
    elif len(documents) == 1:
        names, path = [path.stem], path.parent
    else:
        raise ValueError(f"{path} can hold one document, got {len(documents)}. Pass a folder.")
    files = {}
    for name, document in zip(names, documents, strict=True):
        files[f"{name}.txt"] = document.text
        files[f"{name}.ann"] = "".join(f"{line}\n" for line in _format(document))
    write_files(path, files)


def _file_names(documents: list[Document]) -> list[str]:
    # Names that differ only in case are one file on Windows and macOS.
    uses = Counter(document.name.casefold() for document in documents if document.name)
    width = len(str(len(documents)))
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    names = []
    for document in documents:
        name = base = document.name or "document"
        if not document.name or uses[base.casefold()] > 1:
            numbered = (f"{base}-{number:0{width}}" for number in numbers[base.casefold()])
            name = next(name for name in numbered if name.casefold() not in uses)
        names.append(name)
    return names


def _format(document: Document) -> list[str]:
    old = Standoff(dict(document.extras).get("brat_lines", ()), document.name)
    text = document.text
    if all(line.fits(text) for line in old.lines) and _document(text, old, None) == document:
        return [line.raw for line in old.lines]

    def fresh_keys(kind: str) -> Iterator[str]:
        return (key for number in count(1) if (key := f"{kind}{number}") not in old.by_key)

    keys = _phrase_keys(document.phrases, old, fresh_keys("T"))
    phrases = dict(zip(keys, document.phrases, strict=True))
    links = [(r.label, keys[r.source], keys[r.target]) for r in document.relations]
    unwritten = Counter(links)
    lines = [_phrase_line(key, phrase, text) for key, phrase in phrases.items()]
    lines += _surviving_lines(old, phrases, unwritten)
    relation_keys = fresh_keys("R")
    for link in links:
        if _take(unwritten, [link]):
            label, source, target = link
            check_word(label, "brat")
            lines.append(f"{next(relation_keys)}\t{label} Arg1:{source} Arg2:{target}")
    return lines


def _phrase_keys(phrases: tuple[KeyPhrase, ...], old: Standoff, fresh: Iterator[str]) -> list[str]:
    """Give each phrase the id of an equal old one, else of one with its spans, else a new id."""
    keys: dict[int, str] = {}
    for identity in (lambda phrase: phrase, lambda phrase: phrase.spans):
        used, free = set(keys.values()), defaultdict(list)
        for key, phrase in reversed(old.phrases.items()):
            if key not in used:
                free[identity(phrase)].append(key)
        for row, phrase in enumerate(phrases):
            if row not in keys and free[identity(phrase)]:
                keys[row] = free[identity(phrase)].pop()
    return [keys.get(row) or next(fresh) for row in range(len(phrases))]


def _phrase_line(key: str, phrase: KeyPhrase, text: str) -> str:
    pieces = [piece for span in phrase.spans for piece in _on_each_line(text, *span)]
    quote = " ".join(KeyPhrase(pieces).text_in(text).splitlines())
    if phrase.label is None:
        raise ValueError(f"brat needs a label on every phrase, and {quote!r} has none.")
    offsets = ";".join(f"{start} {end}" for start, end in pieces)
    return f"{key}\t{check_word(phrase.label, 'brat')} {offsets}\t{quote}"


def _on_each_line(text: str, start: int, end: int) -> list[Span]:
    """brat compares a quote, which is on one line, with the text of its pieces."""
    if not re.search("[\r\n]", text[start:end]):
        return [(start, end)]
    return [words.span() for words in _WORDS_OF_A_LINE.finditer(text, start, end)] or [(start, end)]


def _take(unwritten: Counter[Link], links: list[Link]) -> bool:
    """Count these links as written, if all of them still had to be."""
    if any(unwritten[link] < uses for link, uses in Counter(links).items()):
        return False
    unwritten.subtract(links)
    return True


def _surviving_lines(
    old: Standoff, phrases: dict[str, KeyPhrase], unwritten: Counter[Link]
) -> list[str]:
    """Return the old lines, other than phrases, that still hold for an edited document."""
    kept: dict[int, str] = {}
    alive = set(phrases)
    # Attributes and notes go last: whether they stay depends on the lines that they are about.
    for line in sorted(old.lines, key=lambda line: line.kind not in ("E", "R", "*")):
        if (
            line.kind == "T"
            or line.key in old.orphans
            or not all(
                old.anchor(key) in alive
                for _, key in line.arguments[: 1 if line.kind == "E" else None]
            )
        ):
            continue
        if line.kind == "E":
            kept[line.number] = _event_line(line, old, phrases, unwritten)
        elif _take(unwritten, old.links(line)):
            kept[line.number] = line.raw
        else:
            continue
        alive.add(line.key)
    return [kept[number] for number in sorted(kept)]


def _event_line(
    line: Line, old: Standoff, phrases: dict[str, KeyPhrase], unwritten: Counter[Link]
) -> str:
    (_, trigger), *arguments = line.arguments
    relabelled = phrases[trigger].label != old.phrases[trigger].label
    fields = [f"{phrases[trigger].label if relabelled else line.label}:{trigger}"]
    for (role, key), link in zip(arguments, old.links(line), strict=True):
        if _take(unwritten, [link]):
            fields.append(f"{role}:{key}")
    return f"{line.key}\t{' '.join(fields)}"
