"""Detect a column's type. The target is never used."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from sklearn_pge.columns.categories import infer_category, spelling
from sklearn_pge.columns.cells import Reading, as_ascii, as_text, distinct, is_blank, is_number
from sklearn_pge.columns.dates import AmbiguousDates, infer_date, infer_zones, times_of
from sklearn_pge.columns.durations import infer_duration
from sklearn_pge.columns.lists import infer_tags, infer_vector
from sklearn_pge.columns.number_inference import infer_number

#: Scripts that put no spaces between words: Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]")
EMOJI = "[\u2600-\u27bf\u2b50\U0001f000-\U0001faff]"

ID_NAME = re.compile(r"(?i:(^|[\W_])id$|^id[\W_]|^index$|^unnamed: 0$)|[a-z]I[Dd]$")
_SAMPLE_ROWS = 2000
_CONSTANT = {"kind": "drop", "reason": "constant"}
_IDENTIFIER = {"kind": "drop", "reason": "identifier"}


def sample_rows(rows: np.ndarray, size: int = _SAMPLE_ROWS) -> np.ndarray:
    """Return at most `size` of the rows, always the same ones."""
    if len(rows) <= size:
        return rows
    return rows[np.random.default_rng(0).choice(len(rows), size, replace=False)]


def holds_numbers(values: pd.Series) -> bool:
    """Whether the dtype is one of numbers or booleans: plain, nullable, sparse or Arrow."""
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    return values.dtype.kind in "biuf"


def infer(name: str, values: pd.Series) -> tuple[Reading, str]:
    """Return the reading of a column, and what the user must be told about it, if anything."""
    if holds_numbers(values):
        return _infer_numeric(name, values.to_numpy(dtype=float, na_value=np.nan)), ""
    if values.dtype.kind in "Mm":
        kind = "date" if values.dtype.kind == "M" else "duration"
        return complete({"kind": kind}, values), ""
    codes, cells = distinct(values)
    if len(cells) == 1:
        return dict(_CONSTANT), ""
    present = [cell for cell in cells if cell is not None]
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _infer_strings(codes, cells), ""
    if all(map(is_number, present)):
        return _infer_numeric(name, np.array(cells, float)[codes]), ""
    is_unique = len(present) == len(values)
    if is_unique and ID_NAME.search(name) and all(as_text(cell).isdigit() for cell in cells):
        return dict(_IDENTIFIER), ""
    try:
        reading = _infer_parsed(present)
    except AmbiguousDates as error:
        note = (
            f"Column {name!r} {error}, so it is not read as dates. Convert it with "
            "pandas.to_datetime(..., format=...)."
        )
        reading = _infer_strings(codes, cells)
        if reading["kind"] == "category" and all(isinstance(cell, str) for cell in present):
            reading["ambiguous_dates"] = True
        return reading, note
    if reading is None:
        return _infer_strings(codes, cells), ""
    if strays := reading.get("strays"):
        shown = [stray[:40] for stray in strays[:5]]
        kind = reading["kind"]
        return (
            reading,
            f"Column {name!r} is read as {kind}s; values such as {shown} count as missing.",
        )
    return reading, ""


def complete(given: Reading, values: pd.Series) -> Reading:
    """Return the reading of a column whose kind is given, with the options that it lacks."""
    kind = given["kind"]
    if kind in ("drop", "text") or (kind == "number" and holds_numbers(values)):
        return dict(given)
    if kind == "date" and values.dtype.kind == "M":
        return {"kind": kind, **infer_zones(times_of(values)), **given}
    if kind == "duration" and values.dtype.kind == "m":
        return dict(given)
    cells = distinct(values)[1]
    if kind == "category":
        return infer_category(cells) | given
    cells = [cell for cell in cells if cell is not None]
    if kind == "date":
        whole = [spelling(cell) for cell in cells]
        found = infer_date(whole, forced=True, formats=given.get("formats", ()))
    elif kind == "vector":
        found = infer_vector(cells)
    else:
        infer_kind: Any = {"number": infer_number, "duration": infer_duration, "tags": infer_tags}
        found = infer_kind[kind](cells, forced=True)
    n_filled = sum(not is_blank(as_ascii(cell)) for cell in cells)
    if found is None or 0 < n_filled <= len(found.get("strays", ())):
        raise ValueError(f"holds no {kind}s, but values such as {as_text(cells[0])[:40]!r}")
    return found | given


def _infer_numeric(name: str, numbers: np.ndarray) -> Reading:
    finite = np.isfinite(numbers)
    if not finite.any() or (finite.all() and numbers.min() == numbers.max()):
        return dict(_CONSTANT)
    is_key = ID_NAME.search(name) and finite.all() and (numbers % 1 == 0).all()
    return dict(_IDENTIFIER) if is_key and pd.Index(numbers).is_unique else {"kind": "number"}


def _infer_parsed(cells: list[Any]) -> Reading | None:
    """Try each kind that needs parsing: on a few cells first, so that a wrong one costs little."""
    few = [cells[at] for at in sample_rows(np.arange(len(cells)), 70)]
    texts = [text for text in (as_ascii(cell)[:200] for cell in few) if not is_blank(text)]
    with_digits = sum(bool(re.search("[0-9]", text)) for text in texts)
    if with_digits and with_digits >= 0.3 * len(texts):
        if reading := infer_vector(cells, square=True):
            return reading
        for infer_kind in (infer_date, infer_duration, infer_number):
            is_likely = len(few) == len(cells) or _reads_some(infer_kind, few)
            if is_likely and (reading := infer_kind(cells)):
                return reading
        # Whole numbers with marks between them are more often codes or tags.
        may_be_vectors = any("." in text or text[0] == "(" for text in texts)
        if may_be_vectors and (reading := infer_vector(cells)):
            return reading
    return infer_tags(cells)


def _reads_some(infer_kind: Callable[..., Reading | None], cells: list[Any]) -> bool:
    try:
        reading = infer_kind(cells, forced=True) or {}
    except AmbiguousDates:  # more cells may settle it
        return True
    return not reading.get("other") and len(reading.get("strays", ())) <= 0.7 * len(cells)


def _infer_strings(codes: np.ndarray, cells: list[Any]) -> Reading:
    """Tell categories from free text and from identifiers, by a sample of the rows."""
    is_present = np.array([cell is not None for cell in cells])
    rows = sample_rows(codes)
    rows = rows[is_present[rows]]
    if len(rows) < min(len(codes), 100):
        rows = sample_rows(codes[is_present[codes]])
    texts = {code: as_text(cells[code]) for code in set(rows.tolist())}
    n_distinct = len(set(texts.values()))
    varied = n_distinct > 0.5 * len(rows)
    if len(rows) >= 10:
        head, counts = np.unique(rows[:300], return_counts=True)
        starts = [texts[code][:200] for code in head.tolist()]
        words = counts @ [len(text.split()) for text in starts] / counts.sum()
        if words >= 6 or (words >= 3 and n_distinct > 100) or (words >= 1.75 and varied):
            return {"kind": "text"}
        if varied or n_distinct > 100:
            shortest = 2 if varied else 5
            is_prose = [
                (varied and len(text) >= 8 and not text.isascii())
                or len(UNSPACED.findall(text)) >= shortest
                or bool(re.search(EMOJI, text))
                for text in starts
            ]
            if counts @ is_prose > 0.5 * counts.sum():
                return {"kind": "text"}
        # Levels that never repeat in a sample may well repeat in the whole column.
        if n_distinct > 0.95 * len(rows) and is_present.sum() > 0.95 * is_present[codes].sum():
            return dict(_IDENTIFIER)
    return infer_category(cells)
