"""What the readers and writers of annotation files have in common."""

import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from sklearn_pge.columns.caller import stack_level
from sklearn_pge.nlp.documents import Document, Span

StrPath = str | os.PathLike[str]

BOM = "\ufeff"
# Characters that take two units in UTF-16, and so in a browser's offsets.
ASTRAL = re.compile("[\U00010000-\U0010ffff]")
UTF_16 = "they count UTF-16 units, as browser tools do, in which an emoji takes two"
_NOTES_SHOWN = 10


def read_text(path: Path) -> str:
    """Return a file's characters as they are, line ends and byte order mark included."""
    try:
        return path.read_bytes().decode("utf-8")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None


def split_lines(text: str) -> list[str]:
    """Split at line ends only; `str.splitlines` also splits at characters that texts hold."""
    return re.split(r"\r\n|\r|\n", text.removeprefix(BOM))


def offset_bases(text: str) -> list[str]:
    """Return the texts that a file's offsets may count in, the barest first.

    Editors and version control add carriage returns and byte order marks, either before the
    annotation was made, so that offsets count them, or after it.
    """
    bare = text.removeprefix(BOM)
    return list(dict.fromkeys([bare.replace("\r\n", "\n"), text.replace("\r\n", "\n"), bare, text]))


def cause_of_shift(text: str, misfit: Callable[[str], int]) -> str | None:
    """Name the common mishap, if any, that explains most of the offsets' misfit to a text."""
    observed = misfit(text)
    if observed and ASTRAL.search(text) and 4 * misfit(ASTRAL.sub(r"\g<0> ", text)) <= observed:
        return f"The offsets do not fit the text. It seems that {UTF_16}."
    if observed < 2:
        return None
    undone = {
        "its accents were decomposed (NFD) afterwards": unicodedata.normalize("NFC", text),
        "its accents were composed (NFC) afterwards": unicodedata.normalize("NFD", text),
        "spaces were added at its line ends": "\n".join(map(str.rstrip, text.split("\n"))),
        "blank lines were added to it": "\n".join(filter(str.strip, text.split("\n"))),
        "they count bytes, not characters": "".join(c * len(c.encode()) for c in text),
    }
    causes = [cause for cause, original in undone.items() if 4 * misfit(original) <= observed]
    if not causes:
        return None
    return f"The offsets do not fit the text. It seems that {', or '.join(causes)}."


def without_spaces(words: str) -> str:
    """Return a quote in the form in which it is compared with the text."""
    return unicodedata.normalize("NFC", "".join(words.split()))


def is_padded(words: str) -> bool:
    return words != words.strip()


def looks_shifted(text: str, start: int, end: int) -> bool:
    """Judge a span that quotes nothing by whether it lies on word boundaries."""
    inside_word = (0 < at < len(text) and text[at - 1 : at + 1].isalnum() for at in (start, end))
    return end > len(text) or is_padded(text[start:end]) or any(inside_word)


def warn_of(notes: list[str]) -> None:
    """Give a reader's or a writer's notes to its caller, in one warning."""
    if notes:
        hidden = len(notes) - _NOTES_SHOWN
        more = [f"... and {hidden} more."] if hidden > 0 else []
        warnings.warn("\n".join(notes[:_NOTES_SHOWN] + more), stacklevel=stack_level())


def files_at(path: StrPath, *suffixes: str) -> list[Path]:
    """Return a file, or the files with these suffixes under a folder."""
    path = Path(path)
    if path.is_file():
        return [path]
    files = [file for file in find_files(path, "*") if file.suffix.lower() in suffixes]
    if not files:
        raise FileNotFoundError(f"There is no {' or '.join(suffixes)} file under {path}.")
    return files


def find_files(folder: Path, pattern: str) -> list[Path]:
    """Return the visible files under a folder, with ``part2`` before ``part10``."""
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no file or folder {folder}.")
    found = [
        path
        for path in folder.rglob(pattern)
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    ]
    return sorted(found, key=_natural_order)


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", path.with_suffix("").as_posix())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], path.as_posix()


def check_word(label: str, form: str) -> str:
    """Return a label that can stand as one field of a line."""
    if label.split() != [label]:
        raise ValueError(f"A {form} label must be one word without white space, got {label!r}.")
    return label


def single_spans(document: Document, form: str) -> list[Span]:
    """Return the span of each phrase, for a format that has no place for pieces."""
    for phrase in document.phrases:
        if len(phrase.spans) > 1 or phrase.start == phrase.end:
            raise ValueError(
                f"{form} cannot hold {phrase.text_in(document.text)!r} at {phrase.spans}: a "
                "phrase must be one piece of text. Use write_brat."
            )
    return [phrase.spans[0] for phrase in document.phrases]


def write_file(path: StrPath, text: str) -> None:
    write_files(Path(path).parent, {Path(path).name: text})


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Write texts unchanged under a folder, after checking that all of them can be."""
    for name in files:
        if Path(name).anchor or ".." in Path(name).parts:
            raise ValueError(f"A document's name would put {name!r} outside {folder}.")
    encoded = {folder / name: text.encode("utf-8") for name, text in files.items()}
    for path, content in encoded.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
