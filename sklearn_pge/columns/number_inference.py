"""Decide whether texts are numbers, and how they are written."""

import re
from collections import Counter
from typing import Any

from sklearn_pge.columns.cells import (
    LONGEST,
    Reading,
    as_ascii,
    few_strays,
    is_blank,
    is_number,
)
from sklearn_pge.columns.quantities import (
    NUMBER_WORDS,
    Quantity,
    conversion,
    decimal_mark,
    is_money,
    plain_floats,
    split_quantities,
)
from sklearn_pge.columns.units import UNITS

_LISTED_STRAYS = 50


def infer_number(cells: list[Any], *, forced: bool = False) -> Reading | None:
    """Return how these distinct cells are read as numbers, or None if they are something else."""
    # A point that is not followed by three digits settles all that there is to decide.
    has_decimals = any(re.search(r"\.(?![0-9]{3}\b)", str(cell)[:LONGEST]) for cell in cells[:100])
    if has_decimals and plain_floats(cells) is not None:
        return {"kind": "number"}
    texts = [as_ascii(cell) for cell in cells if not is_number(cell)]
    n_parsed = len(cells) - len(texts)
    texts = [text for text in texts if not is_blank(text) and text.lower() not in NUMBER_WORDS]
    split = _without_codes(split_quantities(texts))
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
        is_known = not unit or is_money(unit) or unit.lower() in UNITS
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
        is_variant = any(conversion(unit, other) for other in units)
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
    proofs = Counter(map(decimal_mark, marked))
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
    are_prices = any(is_money(unit) and "/" not in unit for unit in units)
    largest = max(map(float, pointed))
    if len(pointed) >= 3 and (len(others) >= 3 or (others and keeps_zeros)):
        return {"thousands": "."}
    if are_prices and (largest > 3 or others):  # but a litre of fuel costs 1.859 €
        return {"thousands": "."}
    return {} if others else {"ambiguous_up_to": largest}
