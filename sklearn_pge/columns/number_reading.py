"""Parse numbers in the format of the training data, or in any other unambiguous one."""

import re
from datetime import timedelta
from typing import Any

import numpy as np

from sklearn_pge.columns.cells import (
    Outputs,
    Reading,
    as_ascii,
    check_strays,
    is_blank,
    is_number,
    unreadable,
)
from sklearn_pge.columns.durations import parse_duration
from sklearn_pge.columns.quantities import (
    NUMBER_WORDS,
    NUMERALS,
    Affixes,
    Quantity,
    base_units,
    conversion,
    plain_floats,
    split_quantities,
)
from sklearn_pge.columns.units import EXPONENTS, SECONDS

_BARE = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_GROUPED = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1.234 or 1,234: either mark may be decimal


def read_number(cells: list[Any], reading: Reading) -> Outputs:
    """Return the number in each cell, whether it is a bound, its unit, and any other value."""
    if len(reading) == 1 and (plain := plain_floats(cells)) is not None:
        return {"": plain}
    values, bounds = np.full(len(cells), np.nan), np.zeros(len(cells))
    units, others = np.full((2, len(cells)), None)
    bases = base_units(reading.get("units", []))
    parsed = np.fromiter(map(is_number, cells), bool, len(cells))
    if parsed.any():
        numbers = np.array([cells[at] for at in np.flatnonzero(parsed)], float)
        values[parsed] = check_numbers(numbers, reading)
    places = np.flatnonzero(~parsed).tolist()
    texts = [as_ascii(cells[at]) for at in places]
    meanings: dict[Affixes, tuple[str | None, float, int] | None] = {}
    unread = []
    for at, text, quantity in zip(places, texts, split_quantities(texts), strict=True):
        if quantity and quantity[2] not in meanings:
            meanings[quantity[2]] = _meaning(quantity[2], reading, bases)
        if quantity and (meaning := meanings[quantity[2]]):
            units[at], factor, power = meaning
            values[at] = factor * _value(text, quantity, power, reading)
            bounds[at] = quantity[2].bound
        elif text.lower() in NUMBER_WORDS:
            values[at] = NUMBER_WORDS[text.lower()]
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
    if len(base_units(reading.get("units", []))) > 1:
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
        if factor := conversion(unit, base):
            return base, affixes.sign * factor, power
    return None


def _value(text: str, quantity: Quantity, power: int, reading: Reading) -> float:
    numeral, exponent, affixes = quantity
    if numeral.isdigit():
        bare = numeral
    else:
        mark = "," if "thousands" in reading else reading.get("decimal", ".")
        if not _GROUPED.fullmatch(numeral):
            mark = mark if NUMERALS[mark].fullmatch(numeral) else ".,".replace(mark, "")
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
    elif units[0].lower() not in EXPONENTS and all(conversion(u, units[0]) == 1 for u in units):
        return
    for number in numbers[numbers != 0][:1]:
        raise unreadable(number, f"needs a unit: training had {', '.join(map(repr, units))}")


def _rescaled(numbers: np.ndarray, largest: float) -> np.ndarray:
    """Training had only values like 6.096. A whole number far above them proves thousands."""
    sizes = np.where(numbers % 1 == 0, np.abs(numbers), 0)
    for number in numbers[(sizes > 2 * largest) & (sizes <= 10 * largest)][:1]:
        raise unreadable(number, f"is ambiguous: is training's {largest:.3f} in thousands?")
    return np.where(sizes > 10 * largest, numbers / 1000, numbers)
