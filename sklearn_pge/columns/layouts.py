"""Find where the fields of a date stand in a text.

Texts that differ only in their digits share a pattern, such as "00/00/0000 0:00", so a column has
few patterns however many dates it holds.
"""

import re
import unicodedata
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sklearn_pge.columns.cells import LONGEST
from sklearn_pge.columns.durations import HALF_DAYS

Span = tuple[int, int]

# English, German, French, Spanish, Italian, Portuguese, Dutch and Russian, without accents.
_MONTH_NAMES = """
january januar janner janvier enero gennaio janeiro januari января январь
february februar fevrier febrero febbraio fevereiro februari февраля февраль
march marz mrz mars marzo marco maart mrt марта
april avril abril aprile апреля апрель
may mai mayo maggio maio mei мая маи
june juni juin junio giugno junho июня июнь
july juli juillet julio luglio julho июля июль
august aout agosto augustus августа
september septembre septiembre settembre setembro сентября сентябрь
october oktober octobre octubre ottobre outubro октября октябрь
november novembre noviembre novembro ноября ноябрь
december dezember decembre diciembre dicembre dezembro декабря декабрь
"""
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES.strip().splitlines(), 1)
    for name in names.split()
    for length in (3, 4, 5, len(name))
    if name[:length] != "jui"
}
_FILLERS = re.compile(r"t|st|nd|rd|th|at|of|de|um|uhr|h|(mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}")
#: Hours ahead of UTC, for the abbreviations that have one meaning.
_ZONE_HOURS = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2}
_ZONE_HOURS |= {"EET": 2, "EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9}
_ZONE_HOURS |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "HST": -10, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"MST": -7, "MDT": -6, "EST": -5, "EDT": -4}

_CLOCK = re.compile(r"(?<!0)(00?)[:h](00)(?::(00)(?:[.,:](0+))?)?(?!0)")
_COMPACT_CLOCK = re.compile(
    r"(?:(?<=0{8}[T _-])|(?<=0000-00-00[T _-]))(00)(00)(00)?(?:\.(0+))?(?!0)"
)
_OFFSET = re.compile(r"(?: ?[AaPp][Mm])? ?(?:UTC|GMT)?([+-])(00?)(?::?(00))?(?!0)(?: \(.*\)$)?")
_REGION = re.compile(r"\[?([A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+)+)\]?")
_WORD = re.compile(r"[AaPp]\. ?[Mm]\.|[^\W\d_]+")
_COMPACT = {8: (4, 2, 2), 12: (4, 2, 2, 2, 2), 14: (4, 2, 2, 2, 2, 2)}


class Layout(NamedTuple):
    """Where the fields stand in the texts of one pattern."""

    #: The spans of "y", "m", "d", the quarter "q" or the week "w", by format. "" is a sure one.
    orders: dict[str, dict[str, Span]]
    month: int  # where it has a name, else 0
    clock: list[Span]  # hour, minute, second and its fraction, as far as they are there
    half_day: int | None
    offset: tuple[int, list[Span]] | None  # the sign, and hours and minutes
    zone: str
    zone_hours: int | None


def _without(pattern: str, span: Span) -> str:
    return pattern[: span[0]] + " " * (span[1] - span[0]) + pattern[span[1] :]


def _spans(found: re.Match[str], first: int = 1) -> list[Span]:
    return [found.span(at) for at in range(first, len(found.groups()) + 1) if found[at]]


def _cut(start: int, lengths: tuple[int, ...]) -> list[Span]:
    return [
        (start + sum(lengths[:at]), start + sum(lengths[: at + 1])) for at in range(len(lengths))
    ]


def layout_of(pattern: str) -> Layout | None:
    """Return the layout of a text whose digits are all 0, or None if it cannot be a date."""
    if len(pattern) > LONGEST or "00" not in pattern:
        return None
    rest, zone, offset, clock = pattern, "", None, []
    if found := _REGION.search(rest):
        rest, zone = _without(rest, found.span()), found[1]
        try:
            ZoneInfo(zone)
        except (KeyError, OSError):
            return None
    elif found := re.search(r"(?<=[0M] )(?:[A-Z][a-z]+ ){1,3}Time$", rest):
        rest, zone = _without(rest, found.span()), found[0]
    if found := _CLOCK.search(rest) or _COMPACT_CLOCK.search(rest):
        rest, clock = _without(rest, found.span()), _spans(found)
        if found := _OFFSET.match(pattern, found.end()) or re.search(r" ([+-])(00):?(00)", rest):
            offset = (-1 if found[1] == "-" else 1), _spans(found, 2)
            rest = _without(rest, (found.start(1), found.end()))
    month, half_day, n_unknown = 0, None, 0
    for word in _WORD.findall(rest):
        plain = re.sub("[. \u0300-\u036f]", "", unicodedata.normalize("NFD", word.lower()))
        plain = unicodedata.normalize("NFC", plain)
        halves = [hours for mark, hours in HALF_DAYS.items() if plain in (mark, f"日{mark}")]
        if plain in _MONTHS:
            month = _MONTHS[plain]  # the last, since "mar" may also be a Tuesday
        elif halves:
            half_day = halves[0]
        elif _FILLERS.fullmatch(plain) or word in ("Q", "W"):
            continue
        elif word in _ZONE_HOURS or (clock and re.fullmatch("[A-Z][A-Za-z]{1,3}[A-Z]", word)):
            zone = zone or word
        else:
            n_unknown += plain.isascii() or len(plain) > 4
    numbers = [found.span() for found in re.finditer("0+", rest)]
    if numbers and not month and (lengths := _COMPACT.get(numbers[0][1] - numbers[0][0])):
        numbers[:1] = _cut(numbers[0][0], lengths)
    n_fields = 2 if month else 3
    if not clock:
        numbers, clock = numbers[:n_fields], numbers[n_fields:]
    if n_unknown > 2 * bool(month) or len(clock) > 4 or any(b - a > 2 for a, b in clock[:3]):
        return None
    orders = _orders(rest, numbers, bool(month))
    if not orders or (n_unknown and "" not in orders):
        return None
    return Layout(orders, month, clock, half_day, offset, zone, _ZONE_HOURS.get(zone))


def _orders(rest: str, numbers: list[Span], named: bool) -> dict[str, dict[str, Span]]:
    """Every way in which these numbers may be the fields of a date."""
    sizes = "".join({1: "n", 2: "n", 4: "Y"}.get(end - start, "?") for start, end in numbers)
    between = rest[numbers[0][1] : numbers[1][0]].strip() if len(numbers) > 1 else ""
    if "Q" in rest:
        choices = {"Yn": {"": "yq"}, "nY": {"": "qy"}}
    elif re.search("0-?W0", rest):
        choices = {"Yn": {"": "yw"}, "Ynn": {"": "ywd"}}
    elif named:
        choices = {"nY": {"": "dy"}, "Yn": {"": "yd"}, "Y": {"": "y"}}
        choices["nn"] = {"%d %b %y": "dy", "%y %b %d": "yd"}
        choices["n"] = {"%b %y": "y", "%b %d": "d"}
    else:
        mark = between or " "
        choices = {"Ynn": {"": "ymd"}}
        if mark in "年년":
            choices |= {"Yn": {"": "ym"}, "nnn": {"%y年%m月%d日": "ymd"}}
        elif mark in "/-._ ":
            for size, orders in (("nnY", ("dmY", "mdY")), ("nnn", ("dmy", "mdy", "ymd"))):
                choices[size] = {mark.join(f"%{f}" for f in o): o.lower() for o in orders}
            if mark in "/-":
                choices |= {"Yn": {"": "ym"}, "nY": {"": "my"}}
    found = {
        name: dict(zip(fields, numbers, strict=True))
        for name, fields in choices.get(sizes, {}).items()
    }
    return {
        name: spans
        for name, spans in found.items()
        if "y" not in spans or spans["y"][1] - spans["y"][0] > 1
    }
