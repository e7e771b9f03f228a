"""Parse dates and timestamps into parts such as the month and the weekday."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_pge.columns.cells import (
    Outputs,
    Reading,
    as_ascii,
    check_strays,
    few_strays,
    is_blank,
    is_number,
    unreadable,
)
from sklearn_pge.columns.layouts import Layout, Span, layout_of

#: "epoch" is the days since 1970, in UTC. The other parts are local.
DATE_PARTS = ("epoch", "year", "month", "day", "weekday", "hour")

_ZEROS = str.maketrans("123456789", "0" * 9)
_NAT = np.datetime64("NaT", "us")
_MINUTE = np.timedelta64(60_000_000, "us")
_UTC = "+00:00"
_UNIX_TIME = "UNIXT"  # stands in for the zone of a count of milliseconds


class AmbiguousDates(ValueError):
    """The cells are dates, but only the user can say in which format."""


class Times(NamedTuple):
    """Timestamps as a local clock shows them."""

    local: np.ndarray
    #: Minutes ahead of UTC. NaN where there is no zone, or only a name with several meanings.
    offsets: np.ndarray
    #: The name of each value's zone, or "".
    zones: np.ndarray


class _Group(NamedTuple):
    """The texts of one pattern."""

    places: list[int]
    layout: Layout
    digits: np.ndarray

    def number(self, span: Span) -> np.ndarray:
        return (self.digits[:, span[0] : span[1]] - 48) @ 10 ** np.arange(span[1] - span[0])[::-1]

    def local(self, order: str) -> np.ndarray:
        """The timestamps under one order of the fields, with NaT for those that do not exist."""
        spans, layout = self.layout.orders[order], self.layout
        fields = {field: self.number(span) for field, span in spans.items()}
        year = fields.get("y", np.full(len(self.places), 2000))
        if "y" in spans and spans["y"][1] - spans["y"][0] == 2:
            year = year + np.where(year < 69, 2000, 1900)
        month = 3 * fields["q"] - 2 if "q" in fields else fields.get("m", layout.month)
        first = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        days = first.astype("M8[D]") + (fields.get("d", 1) - 1)
        # With few marks or fields, any number would pass for a year.
        is_bare = "d" not in spans or ("m" in spans and spans["y"][1] == spans["m"][0])
        is_real = (year >= 1900) & (year < 2100) if is_bare else year >= 1000
        is_real &= (month >= 1) & (month <= 12) & (days.astype("M8[M]") == first)
        if "w" in fields:  # the first ISO week is the one with January 4 in it
            fourth = (year - 1970).astype("M8[Y]").astype("M8[D]") + 3
            monday = fourth - (fourth.astype(np.int64) + 3) % 7
            days = monday + 7 * (fields["w"] - 1) + (fields.get("d", 1) - 1)
            is_real = (year >= 1900) & (year < 2100) & (fields["w"] >= 1) & (fields["w"] <= 53)
        micros: Any = 0
        for at, span in enumerate(layout.clock[:3]):
            value = self.number(span)
            is_real &= value <= (24, 59, 60)[at]
            if at == 0 and layout.half_day is not None:
                value = value % 12 + layout.half_day
            micros = micros + value * 60 ** (2 - at) * 10**6
        for start, end in layout.clock[3:]:
            end = min(end, start + 6)
            micros = micros + self.number((start, end)) * 10 ** (6 - end + start)
        return np.where(is_real, days.astype("M8[us]") + micros, _NAT)

    def offsets(self, local: np.ndarray) -> Any:
        layout = self.layout
        if layout.offset:
            sign, spans = layout.offset
            return sign * sum(self.number(s) * n for s, n in zip(spans, (60, 1), strict=False))
        if "/" in layout.zone:
            aware = pd.DatetimeIndex(local).tz_localize(
                layout.zone, ambiguous=np.ones(len(local), bool), nonexistent="shift_forward"
            )
            return (local - aware.tz_convert(None).to_numpy()) / _MINUTE
        return np.nan if layout.zone_hours is None else 60 * layout.zone_hours


def _groups(texts: list[str]) -> Iterator[_Group]:
    places = defaultdict(list)
    for at, pattern in enumerate("\n".join(texts).translate(_ZEROS).split("\n")):
        places[pattern].append(at)
    for pattern, among in places.items():
        if layout := layout_of(pattern):
            joined = "".join([texts[at] for at in among]).encode("ascii", "replace")
            yield _Group(among, layout, np.frombuffer(joined, np.uint8).reshape(len(among), -1))


def _date_texts(cells: list[Any]) -> list[str]:
    return [
        _number_as_date(c) if type(c) is not str and is_number(c) else as_ascii(c) for c in cells
    ]


def _number_as_date(number: Any) -> str:
    """`read_csv` makes a number of 20210105, and `to_json` writes milliseconds since 1970."""
    if 1e11 <= abs(number) < 1e13 and not 1.9e11 <= number < 2.1e11:
        return f"{np.datetime64(int(number), 'ms')} {_UNIX_TIME}"
    return str(number).removesuffix(".0")


def _parse(texts: list[str], formats: list[str]) -> Times:
    times = Times(
        np.full(len(texts), _NAT), np.full(len(texts), np.nan), np.full(len(texts), "", "O")
    )
    for group in _groups(texts):
        orders = group.layout.orders
        if known := [order for order in orders if not order or order in formats]:
            local = group.local(known[0])
        elif all("%Y" in order for order in orders):
            one, other = map(group.local, orders)
            local = np.where(
                np.isnat(one), other, np.where(np.isnat(other) | (one == other), one, _NAT)
            )
        else:
            continue
        times.local[group.places] = local
        times.offsets[group.places] = group.offsets(local)
        times.zones[group.places] = group.layout.zone
    return times


def times_of(values: pd.Series) -> Times:
    """Return the timestamps of a column that has a datetime dtype."""
    index = pd.DatetimeIndex(values)
    local = index.tz_localize(None).to_numpy().astype("M8[us]")
    if index.tz is None:
        return Times(local, np.full(len(local), np.nan), np.full(len(local), "", "O"))
    offsets = (local - index.tz_convert(None).to_numpy().astype("M8[us]")) / _MINUTE
    return Times(local, offsets, np.full(len(local), str(index.tz), "O"))


def infer_zones(times: Times) -> Reading:
    """Return the option "zones": a region, offsets and names, with "" for none."""
    present = ~np.isnat(times.local)
    names, offsets = times.zones[present], times.offsets[present]
    zones = set(names[np.isnan(offsets)].tolist())
    named = set(names[~np.isnan(offsets)].tolist())
    if len(named) == 1 and re.fullmatch(r"[A-Z]\w+/[\w/+-]+", region := named.pop()):
        zones.add(region)
    else:
        for minutes in np.unique(offsets[~np.isnan(offsets)]).astype(int).tolist():
            zones.add(
                "{}{:02}:{:02}".format("-" if minutes < 0 else "+", *divmod(abs(minutes), 60))
            )
    return {"zones": sorted(zones)} if any(zones) else {}


def infer_date(cells: list[Any], *, forced: bool = False, formats: Any = ()) -> Reading | None:
    """Return how these distinct cells are read as dates, or None if they are something else."""
    texts = [as_ascii(cell) for cell in cells]
    texts = [text for text in texts if not is_blank(text)]
    rivals = defaultdict(list)
    n_read = 0
    for group in _groups(texts):
        orders = group.layout.orders
        dates = {order: group.local(order) for order in orders}
        is_read = ~np.isnat(list(dates.values())).all(axis=0)
        n_read += is_read.sum()
        if "" not in orders and is_read.any() and not set(formats) & set(orders):
            family = next(iter(orders))
            rivals[family].append({order: found[is_read] for order, found in dates.items()})
    seasons = [f"{year}/{(year + 1) % 100:02}" for year in range(2000, 2012)]
    are_seasons = 2 * len({text.replace("-", "/") for text in texts[:30]} & {*seasons}) > len(texts)
    if not forced and (are_seasons or not few_strays(n_read, len(texts) - n_read)):
        return None
    chosen = list(formats)
    for parts in rivals.values():
        try:
            chosen.append(_choose(parts, texts[0]))
        except AmbiguousDates:
            n_ambiguous = sum(len(next(iter(part.values()))) for part in parts)
            if not few_strays(n_read - n_ambiguous, n_ambiguous):
                raise
    times = _parse(texts, chosen)
    reading: Reading = {"kind": "date", "formats": sorted(chosen)} if chosen else {"kind": "date"}
    if strays := sorted({texts[at] for at in np.flatnonzero(np.isnat(times.local))}):
        reading["strays"] = strays
    return reading | infer_zones(times)


def _choose(parts: list[dict[str, np.ndarray]], example: str) -> str:
    """Return the one format that reads all of these dates."""
    orders = [order for order in parts[0] if all(order in part for part in parts)]
    readings = {order: np.concatenate([part[order] for part in parts]) for order in orders}
    complete = {order: dates for order, dates in readings.items() if not np.isnat(dates).any()}
    year_first = [order for order in complete if order.startswith("%y")]
    best = [order for order in complete if order not in year_first] or year_first
    if not best:
        cause = f"no one format reads all of them ({' or '.join(orders)})"
    elif "%b %d" in best:
        cause = "the number may be a day or a year (%b %y)"
    elif not all(np.array_equal(complete[best[0]], complete[order]) for order in best):
        cause = f"day and month are ambiguous ({' or '.join(best)})"
    # Read from the wrong end, the days of a few years become some thirty years.
    elif year_first and 2 * np.ptp(complete[year_first[0]]) < np.ptp(complete[best[0]]):
        cause = f"the place of the year is ambiguous ({year_first[0]} or {best[0]})"
    elif "%y" in best[0] and complete[best[0]].max() >= np.datetime64("2050"):
        cause = f"the century is ambiguous ({best[0]} puts them up to 2068)"
    else:
        return best[0]
    raise AmbiguousDates(f"holds dates such as {example!r} in which {cause}")


def read_date(cells: list[Any], reading: Reading) -> Outputs:
    """Return the parts of the date in each cell."""
    texts, formats = _date_texts(cells), list(reading.get("formats", ()))
    times = _parse(texts, formats)
    if any(re.search("[0-9]", texts[at]) for at in np.flatnonzero(np.isnat(times.local))):
        # In a format that training did not have, other rows may settle day and month.
        with suppress(AmbiguousDates):
            found = (infer_date(texts, forced=True, formats=formats) or {}).get("formats", [])
            times = _parse(texts, formats + [order for order in found if "%Y" in order])
        strays = {stray.casefold() for stray in reading.get("strays", ())}
        times.local[[text.casefold() in strays for text in texts]] = _NAT
    unread = [as_ascii(cells[at]) for at in np.flatnonzero(np.isnat(times.local))]
    like = f" like {' or '.join(formats)}, or one that is unambiguous" if formats else ""
    check_strays(unread, reading, f"is not a date{like or ' that is unambiguous'}")
    counted = times.zones == _UNIX_TIME
    if counted.any():  # in UTC where the column has a zone, else by the local clock
        times.zones[counted] = ""
        times.offsets[counted] = 0 if "zones" in reading else np.nan
    return date_parts(times, reading)


def date_parts(times: Times, reading: Reading) -> Outputs:
    """Return the parts of the timestamps, in the time zone of training."""
    local, missing = times.local, np.isnat(times.local)
    zones = reading.get("zones", [""])
    _check_zones(times, zones)
    instants = local - (np.nan_to_num(times.offsets) * 60e6).astype("m8[us]")
    if len(zones) == 1 and _is_exact(zones[0]):
        local = (
            pd.DatetimeIndex(instants, tz="UTC").tz_convert(zones[0]).tz_localize(None).to_numpy()
        )
    days, months = local.astype("M8[D]"), local.astype("M8[M]")
    parts = np.array(
        [
            instants.astype(np.int64) / 86_400e6,
            months.astype(np.int64) // 12 + 1970,
            months.astype(np.int64) % 12 + 1,
            (days - months).astype(np.int64) + 1,
            (days.astype(np.int64) + 3) % 7,
            (local - days).astype("m8[h]").astype(np.int64),
            (days - local.astype("M8[Y]")).astype(np.int64) + 1,
        ]
    )
    parts[:, missing] = np.nan
    return {
        f"_{name}": part for name, part in zip((*DATE_PARTS, "day_of_year"), parts, strict=True)
    }


def _is_exact(zone: str) -> bool:
    return ":" in zone or "/" in zone


def _check_zones(times: Times, zones: list[str]) -> None:
    present, exact = ~np.isnat(times.local), ~np.isnan(times.offsets)
    wrong = present & exact if not any(map(_is_exact, zones)) else np.zeros(len(exact), bool)
    for name in set(times.zones[present & ~exact].tolist()).difference(zones):
        wrong |= present & ~exact & (times.zones == name)
    reason = f"cannot be converted: training had the time zone {' or '.join(zones)}"
    if not any(zones):
        reason = "has a time zone, and training had none"
    elif len(zones) > 1 and not wrong.any() and _UTC not in zones:
        wrong = present & (times.offsets == 0)
        reason = f"is in UTC, which hides its local time: training had {' and '.join(zones)}"
    for at in np.flatnonzero(wrong)[:1]:
        raise unreadable(f"{pd.Timestamp(times.local[at])} {times.zones[at]}".strip(), reason)
