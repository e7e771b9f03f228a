"""Categorical columns, whose levels are matched across differences in spelling."""

import re
import unicodedata
from collections import Counter
from datetime import date
from decimal import Decimal
from typing import Any

from sklearn_pge.columns.cells import NA_TEXTS, Reading, as_ascii, as_text, is_number, unreadable

_NUMERAL = re.compile(r"[-+]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:e[-+]?[0-9]{1,2})?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+")
_MIDNIGHT = re.compile(r"(?<=[0-9]{4}-[0-9]{2}-[0-9]{2})[ t]00:00:00(?:\.0+)?$")
_SYNONYMS = dict.fromkeys(NA_TEXTS, "") | {"true": "1", "yes": "1", "false": "0", "no": "0"}


def spelling(cell: Any) -> str:
    """Return the cell as a level. " 1", 1 and 1.0 are spelled alike, and a missing value is ""."""
    text = as_text(cell)
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text


def level_key(level: str) -> str:
    """Return what all forms of a level share: any case, and whatever `read_csv` makes of it."""
    if level.isascii():
        key = level.lower()
    else:
        # By way of upper case, and without the dot that Turkish capitals leave, so that i is one.
        key = unicodedata.normalize("NFKC", as_ascii(level).upper().casefold())
        key = key.replace("i\u0307", "i")
    if not key[-1:].isdigit():
        return _SYNONYMS.get(key, key)
    if _THOUSANDS.fullmatch(key):
        key = key.replace(",", "")
    if _NUMERAL.fullmatch(key):
        digits = f"{Decimal(key):f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return _MIDNIGHT.sub("", key)


def infer_category(cells: list[Any]) -> Reading:
    """Return the reading, with the keys of the levels that training tells apart by spelling."""
    counts = Counter(map(level_key, set(map(spelling, cells))))
    exact = sorted(key for key, count in counts.items() if count > 1)
    return {"kind": "category", "exact": exact} if exact else {"kind": "category"}


class Levels:
    """Finds a cell's level among those of training."""

    def __init__(self, levels: list[str], reading: Reading) -> None:
        self.places = {level: at for at, level in enumerate(levels)}
        self.exact = set(reading.get("exact", ()))
        self._ambiguous_dates = reading.get("ambiguous_dates")
        self._by_key: dict[str, str] | None = None

    def find(self, cell: Any) -> str:
        """Return the level as training spelled it, or as it is if training had none like it."""
        level = spelling(cell)
        if level in self.places:
            return level
        if self._by_key is None:
            self._by_key = {level_key(known): known for known in self.places}
        key = level_key(level)
        if self._ambiguous_dates and isinstance(cell, date):
            raise unreadable(
                cell, "is parsed, and training's dates were ambiguous. Parse those too"
            )
        return level if key in self.exact else self._by_key.get(key, level)

    def check_numbers(self, cells: list[Any]) -> None:
        """Raise if a number could be several levels, having lost a leading zero or last digits."""
        numerals = (level for level in self.places if not level.isalpha()) if self.exact else ()
        counts = Counter(map(level_key, numerals))
        for cell in filter(is_number, cells):
            is_rounded = isinstance(cell, float) and cell >= 2**53 and str(cell) not in self.places
            if is_rounded or (counts and counts[level_key(spelling(cell))] > 1):
                raise unreadable(cell, "stands for several levels. Load the column as strings")
