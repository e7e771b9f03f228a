"""Cells that hold several values: vectors of numbers, and sets of tags."""

import re
from collections import Counter
from typing import Any

import numpy as np

from sklearn_pge.columns.categories import level_key, spelling
from sklearn_pge.columns.cells import Outputs, Reading, as_text, is_blank, unreadable

_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^,'" ][^,]*)""")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")
_SEPARATORS = "|;,"


def _in_brackets(text: str) -> bool:
    return text[:1] + text[-1:] in ("[]", "()", "{}")


def _vector(cell: Any, square: bool = False) -> list[float] | None:
    """The numbers of a list, or of the text that Python, NumPy or JSON writes for one."""
    if not isinstance(cell, tuple):
        text = as_text(cell)
        if text[:1] != "[" and (square or not re.search("[,;| ]", text)):
            return None
        text = text[1:-1] if _in_brackets(text) else text
        cell = re.sub(r"np\.\w{1,10}\(|[,;|)]", " ", text).split()
    try:
        return [np.nan if item in (None, "None", "null") else float(item) for item in cell]
    except (TypeError, ValueError):
        return None


def infer_vector(cells: list[Any], *, square: bool = False) -> Reading | None:
    """Return the reading of cells that are lists of numbers of one length, or else None.

    With `square`, texts must have square brackets: (1,200) is more likely a negative number.
    """
    lengths = set()
    for cell in cells:
        if vector := _vector(cell, square):
            lengths.add(len(vector))
        elif vector is None and not is_blank(as_text(cell)):
            return None
    return {"kind": "vector", "length": lengths.pop()} if len(lengths) == 1 else None


def read_vector(cells: list[Any], reading: Reading) -> Outputs:
    """Return a column for each place in the lists."""
    numbers = np.full((reading["length"], len(cells)), np.nan)
    for at, cell in enumerate(cells):
        vector = _vector(cell)
        if vector and len(vector) == len(numbers):
            numbers[:, at] = vector
        elif vector or (vector is None and not is_blank(as_text(cell))):
            raise unreadable(cell, f"is not a list of {len(numbers)} numbers")
    numbers[np.isinf(numbers)] = np.nan
    return {f"_{at}": column for at, column in enumerate(numbers)}


def _tags(cell: Any, separator: str) -> list[str]:
    if isinstance(cell, tuple):
        items = list(map(spelling, cell))
    elif _in_brackets(text := as_text(cell)):
        text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text[1:-1])
        is_numpy = not re.search("""[,'"]""", text)
        items = text.split() if is_numpy else ["".join(found) for found in _ITEM.findall(text)]
    else:
        items = re.split(f"[|{separator}]", text)
    return sorted({level_key(spelling(item)).replace("|", "/") for item in items} - {""})


def infer_tags(cells: list[Any], *, forced: bool = False) -> Reading | None:
    """Return the reading of cells that are sets of tags, or None if they are something else."""
    cells = [cell for cell in cells[:1000] if cell is not None]
    if cells and all(isinstance(cell, tuple) for cell in cells):
        return {"kind": "tags"}
    texts = [as_text(cell) for cell in cells]
    if texts and all(text[:1] + text[-1:] == "[]" or not text for text in texts):
        return {"kind": "tags"}
    counts = {mark: sum(mark in text for text in texts) for mark in _SEPARATORS}
    separator = max(counts, key=counts.__getitem__)
    if not forced and counts[separator] < max(3, len(texts) / 2):
        return None
    reading = {"kind": "tags"} if separator == "|" else {"kind": "tags", "separator": separator}
    sets = [_tags(text, separator) for text in texts]
    uses = Counter(tag for tags in sets for tag in tags)
    recur = uses.total() >= (2 if separator == "|" else 4) * len(uses)
    short = sum(len(tag.split()) * count for tag, count in uses.items()) <= 3 * uses.total()
    # "Paris, France" is one value in two parts. Tags vary in number, or take any place.
    firsts = {text.partition(separator)[0].strip() for text in texts}
    lasts = {text.rpartition(separator)[2].strip() for text in texts if separator in text}
    free = separator == "|" or len(firsts & lasts) >= len(lasts) / 3
    return reading if forced or (recur and short and free) else None


def read_tags(cells: list[Any], reading: Reading) -> Outputs:
    """Return each set as its tags in lower case, sorted, with "|" between them."""
    separator = re.escape(reading.get("separator", ""))
    return {"": np.array(["|".join(_tags(cell, separator)) for cell in cells], object)}
