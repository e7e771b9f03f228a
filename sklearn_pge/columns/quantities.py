"""Numbers written as text: one quantity, with constant text around it."""

import re
import unicodedata
from collections import Counter
from datetime import timedelta
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from sklearn_pge.columns.cells import (
    LONGEST,
    Outputs,
    Reading,
    as_ascii,
    check_strays,
    few_strays,
    is_blank,
    is_number,
    unreadable,
)
from sklearn_pge.columns.durations import parse_duration
from sklearn_pge.columns.units import CURRENCY_CODES, EXPONENTS, SECONDS, UNITS

_QUANTITY = re.compile(
    r"([^0-9]*?)((?:[0-9]+(?:[.,'][0-9]+| [0-9]{3}(?![0-9]))*|(?<![^\W\d])[.,][0-9]+)"
    r"(?:\.(?![\w.]))?)([eE][-+]?[0-9]{1,3}(?![0-9]))?(.*)"
)
# By decimal mark. Groups of two are lakhs and crores: 12,34,567.
_NUMERALS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:(?:[{other}' ][0-9]{{3}})+|(?:,[0-9]{{2}})+,[0-9]{{3}}))"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
_BARE = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_GROUPED = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1.234 or 1,234: either mark may be decimal
_BOUND = re.compile("^[<>\u2264\u2265]=?")
_MULTIPLIER = re.compile(r"[^\W\d]+\.?")
_WORDS = {"true": 1.0, "false": 0.0} | {
    sign + word: np.nan for sign in ("", "+", "-") for word in ("inf", "infinity")
}
_LISTED_STRAYS = 50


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
        before, after, sign = before.replace("(", ""), after.replace(")", ""), -1
    if found := _BOUND.match(before):
        before, bound = before[found.end() :].lstrip(), -1 if found[0][0] in "<\u2264" else 1
    if after.startswith("+") or after.endswith("+"):
        after, bound = after.strip("+"), 1
    is_code = bool(re.search("[A-Za-z]-$", before)) and not _is_money(before[:-1])
    if before.startswith(("-", "+")):
        before, sign = before[1:], -1 if before[0] == "-" else sign
    elif before.endswith(("-", "+")) and not is_code:
        before, sign = before[:-1], -1 if before[-1] == "-" else sign
    elif after == "-":
        after, sign = "", -1
    attached = bool(re.search(r"[A-Za-z_#]-?$", before) or re.match("[A-Za-z_-]", after))
    before, after, multiplier = before.strip(), after.removeprefix(",-").strip(), ""
    if found := _MULTIPLIER.match(after):
        # Chinese and Japanese put no space between a multiplier and its unit.
        word = found[0][0] if found[0][0] in "万萬億亿千만억" else found[0]
        name, rest = word.rstrip("."), after[len(word) :].strip()
        is_unit = name in ("m", "b", "mm") and not _is_money(before + rest)
        if name.lower() in EXPONENTS and not is_unit:
            multiplier, after = name, rest
    unit = f"{before} {after}".strip()
    known = _is_money(unit) or unit.lower() in UNITS
    is_label = not known and not after and any(map(str.isalpha, before.replace("#", "n")))
    return Affixes(sign, bound, multiplier, unit, is_label, attached and not known and bool(unit))


def _is_money(unit: str) -> bool:
    is_code = unit.strip(" .").upper() in CURRENCY_CODES
    return is_code or any(unicodedata.category(character) == "Sc" for character in unit)


def _split(texts: list[str]) -> list[Quantity | None]:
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
        is_valid = _NUMERALS["."].fullmatch(numeral) or _NUMERALS[","].fullmatch(numeral)
        quantities.append((numeral, exponent, seen[before, after]) if is_valid else None)
    return quantities


def _decimal_mark(numeral: str) -> str | None:
    """The decimal mark that a numeral proves, if it proves one."""
    point, comma = (bool(_NUMERALS[mark].fullmatch(numeral)) for mark in ".,")
    return None if point == comma else "." if point else ","


def _factor(unit: str, into: str) -> float | None:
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


def _base_units(units: list[str]) -> list[str]:
    """The units that cannot be converted into one before them."""
    bases: list[str] = []
    for unit in filter(None, units):
        if all(_factor(unit, base) is None for base in bases):
            bases.append(unit)
    return bases


def _plain_floats(cells: list[Any]) -> np.ndarray | None:
    """The cells as floats if `float` itself reads them all, which is ten times as quick."""
    try:
        if re.fullmatch(r"[-+0-9.eE ]*", "".join(filter(None, cells))):
            numbers = np.array(cells, float)
            return np.where(np.isinf(numbers), np.nan, numbers)
    except (TypeError, ValueError):
        pass
    return None


def infer_number(cells: list[Any], *, forced: bool = False) -> Reading | None:
    """Return how these distinct cells are read as numbers, or None if they are something else."""
    # A point that is not followed by three digits settles all that there is to decide.
    has_decimals = any(re.search(r"\.(?![0-9]{3}\b)", str(cell)[:LONGEST]) for cell in cells[:100])
    if has_decimals and _plain_floats(cells) is not None:
        return {"kind": "number"}
    texts = [as_ascii(cell) for cell in cells if not is_number(cell)]
    n_parsed = len(cells) - len(texts)
    texts = [text for text in texts if not is_blank(text) and text.lower() not in _WORDS]
    split = _without_codes(_split(texts))
    quantities = [quantity for quantity in split if quantity]
    units = _infer_units(quantities, n_parsed, forced)
    accepted = {"", *units}
    quantities = [quantity for quantity in quantities if quantity[2].unit in accepted]
    strays = [t for t, q in zip(texts, split, strict=True) if not q or q[2].unit not in accepted]
    if not forced and not _are_quantities(quantities, n_parsed, strays):
        return None
    reading: Reading = {"kind": "number"}
    multipliers = {affixes.multiplier for _, _, affixes in quantities}
    if len(multipliers) == 1 and not units and len(letter := multipliers.pop()) == 1:
        units = [letter]  # 300 K may be kelvins
    elif any(multipliers):
        reading["abbreviated"] = True
    if units:
        reading["units"] = units
    reading |= _infer_marks([numeral for numeral, _, _ in quantities], units)
    if n_parsed:  # then parsed numbers are no sign that something has misread the text
        reading.pop("ambiguous_up_to", None)
        reading |= {"decimal": ","} if "thousands" in reading else {}
    bounds = {affixes.bound for _, _, affixes in quantities} | ({0} if n_parsed else set())
    if any(bounds):
        reading["bounds"] = sorted(bounds)
    if len(strays) > _LISTED_STRAYS:
        reading["other"] = True
    elif strays:
        reading["strays"] = sorted(set(strays))
    return reading


def _without_codes(split: list[Quantity | None]) -> list[Quantity | None]:
    """Leave out an odd "2B" or "3M": among whole numbers with no K, it is a code."""
    abbreviated = {q for q in split if q and q[2].multiplier and not q[2].unit}
    are_codes = all(n.isdigit() and a.multiplier in ("M", "B") for n, _, a in abbreviated)
    if abbreviated and are_codes and len(abbreviated) < 0.2 * len(split):
        return [None if quantity in abbreviated else quantity for quantity in split]
    return split


def _infer_units(quantities: list[Quantity], n_parsed: int, forced: bool) -> list[str]:
    """The units of a column, the commonest first. "" among them lets a number have none."""
    counts = Counter(affixes.unit for _, _, affixes in quantities)
    if n_parsed:
        counts[""] += n_parsed
    examples = {affixes.unit: affixes for _, _, affixes in quantities}
    fractional = {affixes.unit for numeral, _, affixes in quantities if not numeral.isdigit()}
    total = counts.total()
    units: list[str] = []
    for unit, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:12]:
        is_known = not unit or _is_money(unit) or unit.lower() in UNITS
        is_constant = count >= 0.75 * total and len(unit.split()) <= 4
        is_measure = (
            not is_known
            and total > 10
            and count >= max(3, total / 20)
            and len(unit) <= 12
            and not re.search("[0-9]", unit)
            and not examples[unit].is_label
            and (unit in fractional or not examples[unit].is_attached)
        )
        is_variant = any(_factor(unit, other) for other in units)
        if is_known or is_constant or is_measure or is_variant or (forced and not units):
            units.append(unit)
    return units if any(units) else []


def _are_quantities(quantities: list[Quantity], n_parsed: int, strays: list[str]) -> bool:
    """Tell quantities from codes, which may look much like them."""
    n_read = len(quantities) + n_parsed
    numerals = [numeral for numeral, _, _ in quantities]
    affixes = {affixes for _, _, affixes in quantities}
    whole = all(map(str.isdigit, numerals))
    if whole and any(len(numeral) > 1 and numeral[0] == "0" for numeral in numerals):
        return False
    if any(affix.is_label and (affix.is_attached or (whole and n_read <= 64)) for affix in affixes):
        return False
    if any(re.match(r"[-.:/,]\d", affix.unit) and affix.unit[0] != "/" for affix in affixes):
        return False
    if n_read <= 10:
        is_plain = whole and not any(affix.unit for affix in affixes)
        if is_plain and len({(affix.bound, affix.multiplier) for affix in affixes}) > 1:
            return not strays and any(affix.multiplier in ("K", "k") for affix in affixes)
        # As categories, "$5" and "1,5" would not be found when they arrive parsed.
        are_amounts = any(affix.unit for affix in affixes) or "," in "".join(numerals)
        are_slips = few_strays(n_read, len(strays)) and not re.search("[0-9]", "".join(strays))
        return n_read > 0 and (not strays or (are_amounts and are_slips))
    many = n_read > 1000 or (not whole and n_read > 2 * len(strays))
    return few_strays(n_read, len(strays)) or many


def _infer_marks(numerals: list[str], units: list[str]) -> Reading:
    """Decide what points and commas mean."""
    marked = [numeral for numeral in numerals if "." in numeral or "," in numeral]
    proofs = Counter(map(_decimal_mark, marked))
    pointed = [numeral for numeral in marked if "." in numeral]
    if proofs[","] > proofs["."]:
        decimal = {"decimal": ","} if any("," in numeral for numeral in marked) else {}
        return {**decimal, "thousands": "."} if pointed else decimal
    if proofs["."] or not pointed or len(pointed) < len(marked):
        return {}
    # Each point is followed by three digits. Decimals do not have either three digits or none.
    others = [numeral for numeral in numerals if numeral.isdigit() and numeral != "0"]
    if any(len(numeral) > 3 for numeral in others):
        return {}
    keeps_zeros = any(numeral.endswith("0") for numeral in pointed)
    is_money = any(_is_money(unit) and "/" not in unit for unit in units)
    largest = max(map(float, pointed))
    if len(pointed) >= 3 and (len(others) >= 3 or (others and keeps_zeros)):
        return {"thousands": "."}
    if is_money and (largest > 3 or others):  # but a litre of fuel costs 1.859 €
        return {"thousands": "."}
    return {} if others else {"ambiguous_up_to": largest}


def read_number(cells: list[Any], reading: Reading) -> Outputs:
    """Return the number in each cell, whether it is a bound, its unit, and any other value."""
    if len(reading) == 1 and (plain := _plain_floats(cells)) is not None:
        return {"": plain}
    values, bounds = np.full(len(cells), np.nan), np.zeros(len(cells))
    units, others = np.full((2, len(cells)), None)
    bases = _base_units(reading.get("units", []))
    parsed = np.fromiter(map(is_number, cells), bool, len(cells))
    if parsed.any():
        numbers = np.array([cells[at] for at in np.flatnonzero(parsed)], float)
        values[parsed] = check_numbers(numbers, reading)
    places = np.flatnonzero(~parsed).tolist()
    texts = [as_ascii(cells[at]) for at in places]
    meanings: dict[Affixes, tuple[str | None, float, int] | None] = {}
    unread = []
    for at, text, quantity in zip(places, texts, _split(texts), strict=True):
        if quantity and quantity[2] not in meanings:
            meanings[quantity[2]] = _meaning(quantity[2], reading, bases)
        if quantity and (meaning := meanings[quantity[2]]):
            units[at], factor, power = meaning
            values[at] = factor * _value(text, quantity, power, reading)
            bounds[at] = quantity[2].bound
        elif text.lower() in _WORDS:
            values[at] = _WORDS[text.lower()]
        elif (duration := _from_seconds(cells[at], text, bases)) is not None:
            values[at] = duration
        elif not is_blank(text):
            others[at] = text.casefold()
            unread.append(text)
    if unread and not reading.get("other"):
        check_strays(unread, reading, "is not a number" + (f" in {bases[0]!r}" if bases else ""))
    values[np.isinf(values)] = np.nan
    return {"": values, "_bound": bounds, "_unit": units, "_other": others}


def number_outputs(reading: Reading) -> dict[str, str]:
    """Return the kind of each column that the reading keeps of `read_number`'s."""
    outputs = {"": "number"}
    if len(reading.get("bounds", ())) > 1:
        outputs["_bound"] = "number"
    if len(_base_units(reading.get("units", []))) > 1:
        outputs["_unit"] = "category"
    if reading.get("other"):
        outputs["_other"] = "category"
    return outputs


def _meaning(
    affixes: Affixes, reading: Reading, bases: list[str]
) -> tuple[str | None, float, int] | None:
    """The base unit, the factor into it and the power of ten. None where they are not certain."""
    unit, multiplier = affixes.unit, affixes.multiplier
    if affixes.bound and affixes.bound not in reading.get("bounds", ()):
        return None
    if multiplier in bases and not unit:
        return multiplier, affixes.sign, 0
    power = EXPONENTS[multiplier.lower()] if multiplier else 0
    is_clear = reading.get("abbreviated") or unit or len(multiplier) > 1 or power == 3
    if multiplier and not is_clear and multiplier.isascii():
        return None  # among codes, 2B is not two billion
    if multiplier and not unit and bases and bases[0].lower() in EXPONENTS:
        return bases[0], affixes.sign, power - EXPONENTS[bases[0].lower()]
    if not unit:
        return None, affixes.sign, power
    for base in bases:
        if factor := _factor(unit, base):
            return base, affixes.sign * factor, power
    return None


def _value(text: str, quantity: Quantity, power: int, reading: Reading) -> float:
    numeral, exponent, affixes = quantity
    if numeral.isdigit():
        bare = numeral
    else:
        mark = "," if "thousands" in reading else reading.get("decimal", ".")
        if not _GROUPED.fullmatch(numeral):
            mark = mark if _NUMERALS[mark].fullmatch(numeral) else ".,".replace(mark, "")
        elif "." in numeral and mark == "," and "thousands" not in reading:
            raise unreadable(text, "is ambiguous: training had decimal commas, and no points")
        elif "," in numeral and "thousands" in reading and "decimal" not in reading:
            mark = "."  # whole numbers, grouped the other way
        bare = numeral.translate(_BARE[mark])
    value = float(f"{bare}e{power + int(exponent[1:] or 0)}")
    if "ambiguous_up_to" in reading and not _GROUPED.fullmatch(numeral):
        value = _rescaled(np.array([value]), reading["ambiguous_up_to"])[0]
    if not affixes.unit and not affixes.multiplier and "units" in reading:
        _check_without_unit(np.array([value]), reading["units"])
    return value


def _from_seconds(cell: Any, text: str, bases: list[str]) -> float | None:
    """A duration in the column's own unit, if that is one of time."""
    if len(bases) != 1 or bases[0].lower() not in SECONDS:
        return None
    seconds = cell.total_seconds() if isinstance(cell, timedelta) else parse_duration(text)
    return None if seconds is None else seconds / SECONDS[bases[0].lower()]


def check_numbers(numbers: np.ndarray, reading: Reading) -> np.ndarray:
    """Return numbers that arrive parsed, unless what parsed them may have misread them."""
    numbers = np.where(np.isinf(numbers), np.nan, numbers)
    if "units" in reading:
        _check_without_unit(numbers[~np.isnan(numbers)], reading["units"])
    if "thousands" in reading and "decimal" not in reading and not reading.get("abbreviated"):
        for number in numbers[numbers % 1 > 0][:1]:
            raise unreadable(number, "may be misread: in training, points separated thousands")
    return (
        _rescaled(numbers, reading["ambiguous_up_to"]) if "ambiguous_up_to" in reading else numbers
    )


def _check_without_unit(numbers: np.ndarray, units: list[str]) -> None:
    if "" in units:
        return
    if len(units) == 1 and units[0] == "%":  # 0.45 may be 45%
        numbers = numbers[(numbers != 0) & (np.abs(numbers) <= 1)]
    elif units[0].lower() not in EXPONENTS and all(_factor(u, units[0]) == 1 for u in units):
        return
    for number in numbers[numbers != 0][:1]:
        raise unreadable(number, f"needs a unit: training had {', '.join(map(repr, units))}")


def _rescaled(numbers: np.ndarray, largest: float) -> np.ndarray:
    """Training had only values like 6.096. A whole number far above them proves thousands."""
    sizes = np.where(numbers % 1 == 0, np.abs(numbers), 0)
    for number in numbers[(sizes > 2 * largest) & (sizes <= 10 * largest)][:1]:
        raise unreadable(number, f"is ambiguous: is training's {largest:.3f} in thousands?")
    return np.where(sizes > 10 * largest, numbers / 1000, numbers)
