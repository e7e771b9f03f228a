"""Durations and times of day, as seconds."""

import re
from typing import Any

import numpy as np

from sklearn_pge.columns.cells import (
    LONGEST,
    Outputs,
    Reading,
    as_ascii,
    check_strays,
    few_strays,
    is_blank,
)
from sklearn_pge.columns.units import SECONDS

#: The hours that a mark adds to a 12-hour clock.
HALF_DAYS = dict.fromkeys(["am", "午前", "上午", "오전", "ص"], 0) | dict.fromkeys(
    ["pm", "午後", "下午", "오후", "م"], 12
)

_AMOUNT = r"([0-9]+(?:[.,][0-9]{1,2}(?![0-9])|\.[0-9]+)?) ?([^\W\d]+)\.?,? ?"
_HALF_DAY = "|".join(HALF_DAYS)
_DURATION = re.compile(
    rf"(?P<minus>-)?(?P<amounts>(?:{_AMOUNT})*?)(?:(?P<before>{_HALF_DAY})? ?(?P<plus>\+)?"
    r"(?P<clock>[0-9]+(?::[0-5][0-9]){1,2}(?:[.,][0-9]+)?)"
    rf" ?(?P<after>{_HALF_DAY})?)?"
)
_ISO_DURATION = re.compile(r"p(-?)(?:([0-9]+[dw]))?(?:t((?:[0-9.]+[hms])+))?")
# Other ways to write a time of day.
_CLOCKS = [
    (re.compile(r"([ap])\. ?m\."), r"\1m"),
    (re.compile(r"^([0-9]{1,2}) ?([ap]m)$"), r"\1:00\2"),
    (
        re.compile(r"^(\D*[0-9]{1,2}) ?(?:h(?=[0-9]{2}$)|[時时点시] ?)([0-9]{1,2})[分분]?$"),
        r"\1:\2",
    ),
    (re.compile(r"(?<=[0-9]:)([0-9])$"), r"0\1"),
]
_ZONE = re.compile(r"(?<=[0-9Mm]) ?(Z|[A-Z]{1,3}T|UTC|Uhr|hrs?|h|[-+][0-9]{2}:?[0-9]{2})$")
_DURATION_UNITS = SECONDS | {"m": 60, "w": SECONDS["week"]}


def parse_duration(text: str) -> float | None:
    """Return the seconds in "1 days 02:30:00", "39:30:00", "1h 30m", "PT90M" or "2:30 PM"."""
    if len(text) > LONGEST:
        return None
    text = text.lower()
    if not text.endswith(tuple("0123456789")) or ":" not in text:
        for pattern, plain in _CLOCKS:
            text = pattern.sub(plain, text)
    if iso := _ISO_DURATION.fullmatch(text):
        days, time = (parse_duration(part or "0s") for part in iso.groups()[1:])
        if days is None or time is None or text == "p":
            return None
        return time - days if iso[1] else time + days
    found = _DURATION.fullmatch(text)
    if not found or not (found["amounts"] or found["clock"]):
        return None
    seconds = 0.0
    for amount, unit in re.findall(_AMOUNT, found["amounts"]):
        if unit not in _DURATION_UNITS:
            return None
        seconds += float(amount.replace(",", ".")) * _DURATION_UNITS[unit]
    fields = found["clock"].replace(",", ".").split(":") if found["clock"] else []
    if len(fields) == 2 and "." in fields[1]:
        fields.insert(0, "0")  # 1:23.456 is a lap time
    clock = sum(float(field) * size for field, size in zip(fields, (3600, 60, 1), strict=False))
    if half := found["before"] or found["after"]:
        clock = clock % 43_200 + 3600 * HALF_DAYS[half]
    if not found["minus"]:
        return seconds + clock
    # pandas and Python write an hour ago as "-1 days +23:00:00" and "-1 day, 23:00:00".
    return clock - seconds if found["plus"] or "," in found["amounts"] else -seconds - clock


def infer_duration(cells: list[Any], *, forced: bool = False) -> Reading | None:
    """Return how these distinct cells are read as durations, or None if they are something else."""
    texts = [text for text in map(as_ascii, cells) if not is_blank(text)]
    reading: Reading = {"kind": "duration"}
    zones = {found[1] for text in texts if ":" in text[:3] and (found := _ZONE.search(text))}
    if len(zones) == 1:
        reading["zone"] = zones.pop()
    strays = sorted({text for text in texts if _seconds(text, reading) is None})
    # "90 min" alone is a number with a unit, and "5 m" is no time. pandas writes "3 days".
    is_clear = any(
        re.search(r"\d:\d|\d ?[^\W\d]+[., ]*\d|\d days|\d ?[AaPp][Mm]$|^P.*[DHMS]$", text)
        for text in set(texts).difference(strays)
    )
    if not forced and not (is_clear and few_strays(len(texts) - len(strays), len(strays))):
        return None
    return reading | {"strays": strays} if strays else reading


def _seconds(text: str, reading: Reading) -> float | None:
    if "zone" in reading and ":" in text[:3]:
        text = text.removesuffix(reading["zone"]).rstrip()
    return parse_duration(text)


def read_duration(cells: list[Any], reading: Reading) -> Outputs:
    """Return the seconds in each cell."""
    texts = list(map(as_ascii, cells))
    seconds = np.array([_seconds(text, reading) for text in texts], float)
    unread = [texts[at] for at in np.flatnonzero(np.isnan(seconds))]
    check_strays(unread, reading, "is not a duration with a unit")
    return {"": seconds.round(6)}
