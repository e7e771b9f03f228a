"""Split a number that is written as text into its numeral and the text around it."""

import re
import unicodedata
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from sklearn_pge.columns.cells import (
    LONGEST,
)
from sklearn_pge.columns.units import CURRENCY_CODES, EXPONENTS, UNITS

_QUANTITY = re.compile(
    r"([^0-9]*?)((?:[0-9]+(?:[.,'][0-9]+| [0-9]{3}(?![0-9]))*|(?<![^\W\d])[.,][0-9]+)"
    r"(?:\.(?![\w.]))?)([eE][-+]?[0-9]{1,3}(?![0-9]))?(.*)"
)
# By decimal mark. Groups of two are lakhs and crores: 12,34,567.
NUMERALS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:(?:[{other}' ][0-9]{{3}})+|(?:,[0-9]{{2}})+,[0-9]{{3}}))"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
_BOUND = re.compile(
    r"(?P<below>[<\u2264]=?|(?:under|below|less than|up to) )"
    r"|[>\u2265]=?|(?:over|above|more than) ",
    re.IGNORECASE,
)
_MULTIPLIER = re.compile(r"[^\W\d]+\.?")
NUMBER_WORDS = {"true": 1.0, "false": 0.0} | {
    sign + word: np.nan for sign in ("", "+", "-") for word in ("inf", "infinity")
}


class Affixes(NamedTuple):
    """What the text around a numeral says."""

    sign: int
    bound: int  # -1 for "<5", 1 for ">80" and "80+"
    multiplier: str
    unit: str
    is_label: bool  # as in "Zone 3" or "A11"
    is_attached: bool  # as in "A11" or "12B"


Quantity = tuple[str, str, Affixes]  # the numeral, its exponent, and the rest


def _affixes(before: str, after: str) -> Affixes:
    sign, bound = 1, 0
    if before.count("(") == after.count(")") == 1 and "(" not in after:
        before, after = before.replace("(", ""), after.replace(")", "")
        rest = (before + after).strip()
        is_amount = len(rest) < 3 or is_money(rest) or rest.lower() in UNITS
        sign = -1 if is_amount else 1  # an accountant's minus, unlike "(12 reviews)"
    if found := _BOUND.match(before):
        before, bound = before[found.end() :].lstrip(), -1 if found["below"] else 1
    if after.startswith("+") or after.endswith("+"):
        after, bound = after.strip("+"), 1
    is_code = bool(re.search("[A-Za-z]-$", before)) and not is_money(before[:-1])
    if before.startswith(("-", "+")):
        before, sign = before[1:], -1 if before[0] == "-" else sign
    elif before.endswith(("-", "+")) and not is_code:
        before, sign = before[:-1], -1 if before[-1] == "-" else sign
    elif after == "-":
        after, sign = "", -1
    is_prefixed = bool(re.search(r"[A-Za-z_#]-?$", before))
    attached = is_prefixed or bool(re.match("[A-Za-z_-]", after))
    before, after, multiplier = before.strip(), after.removeprefix(",-").strip(), ""
    if found := _MULTIPLIER.match(after):
        # Chinese and Japanese put no space between a multiplier and its unit.
        word = found[0][0] if found[0][0] in "万萬億亿千만억" else found[0]
        name, rest = word.rstrip("."), after[len(word) :].strip()
        is_unit = name in ("m", "b", "mm") and not is_money(before + rest)
        if name.lower() in EXPONENTS and not is_unit:
            multiplier, after = name, rest
    unit = f"{before} {after}".strip()
    known = is_money(unit) or (unit.lower() in UNITS and not is_prefixed)  # "S12" is no 12 s
    is_label = not known and not after and any(map(str.isalpha, before.replace("#", "n")))
    return Affixes(sign, bound, multiplier, unit, is_label, attached and not known and bool(unit))


def is_money(unit: str) -> bool:
    is_code = unit.strip(" .").upper() in CURRENCY_CODES
    return is_code or any(unicodedata.category(character) == "Sc" for character in unit)


def split_quantities(texts: list[str]) -> list[Quantity | None]:
    """Find the first numeral of each text."""
    seen: dict[tuple[str, str], Affixes] = {}
    quantities: list[Quantity | None] = []
    for text in texts:
        if len(text) > LONGEST or not (found := _QUANTITY.fullmatch(text)):
            quantities.append(None)
            continue
        before, numeral, exponent, after = found.groups("")
        if (before, after) not in seen:
            seen[before, after] = _affixes(before, after)
        is_valid = NUMERALS["."].fullmatch(numeral) or NUMERALS[","].fullmatch(numeral)
        quantities.append((numeral, exponent, seen[before, after]) if is_valid else None)
    return quantities


def decimal_mark(numeral: str) -> str | None:
    """The decimal mark that a numeral proves, if it proves one."""
    point, comma = (bool(NUMERALS[mark].fullmatch(numeral)) for mark in ".,")
    return None if point == comma else "." if point else ","


def conversion(unit: str, into: str) -> float | None:
    """What a number in `unit` is multiplied by, or None where that is not certain."""
    first, second = (text.replace(" ", "").rstrip(".") for text in (unit, into))
    if first == second:
        return 1.0
    source, target = UNITS.get(first.lower()), UNITS.get(second.lower())
    if source and target:
        return source[1] / target[1] if source[0] == target[0] else None
    if not (first.isalpha() and second.isalpha()) or min(len(first), len(second)) < 3:
        return None
    # Another case or a plural. Codes such as MWh and mWh, or NOK and NOP, are too short for that.
    pairs = zip(first.casefold(), second.casefold(), strict=False)
    stem = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    is_plural = stem == min(len(first), len(second)) != max(len(first), len(second))
    return 1.0 if (stem >= 4 or is_plural) and max(len(first), len(second)) <= stem + 2 else None


def base_units(units: list[str]) -> list[str]:
    """The units that cannot be converted into one before them."""
    bases: list[str] = []
    for unit in filter(None, units):
        if all(conversion(unit, base) is None for base in bases):
            bases.append(unit)
    return bases


def plain_floats(cells: list[Any]) -> np.ndarray | None:
    """The cells as floats if `float` itself reads them all, which is ten times as quick."""
    try:
        if re.fullmatch(r"[-+0-9.eE ]*", "".join(filter(None, cells))):
            numbers = np.array(cells, float)
            return np.where(np.isinf(numbers), np.nan, numbers)
    except (TypeError, ValueError):
        pass
    return None
