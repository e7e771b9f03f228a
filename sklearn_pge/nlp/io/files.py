"""What the readers and writers of annotation files have in common."""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path

StrPath = str | os.PathLike[str]

BOM = "\ufeff"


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


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Write texts unchanged under a folder, after checking that all of them can be."""
    for name in files:
        if Path(name).anchor or ".." in Path(name).parts:
            raise ValueError(f"A document's name would put {name!r} outside {folder}.")
    encoded = {folder / name: text.encode("utf-8") for name, text in files.items()}
    for path, content in encoded.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
