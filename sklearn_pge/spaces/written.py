"""Recognise numbers and dates that are written as text."""

import re
from dataclasses import dataclass

import pandas as pd

#: What people type for "no value" in a column of numbers or dates, and an empty cell.
BLANK = r"(?i)^\s*(?:|[-?.]+|#?n/?a|nan|nat|null|none|nil|missing|unknown)\s*$"

NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"

_CURRENCY = "[$€£¥₹]"
# The pattern of a whole number, its thousands separator, and whether its decimal mark is a comma.
_NUMBER_STYLES = (
    (f"(?i){NUMBER}", "", False),
    (r"[-+]?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]*)?", ",", False),
    (r"[-+]?(?:[1-9][0-9]{0,2}(?:\.[0-9]{3})+|[0-9]+)(?:,[0-9]*)?", r"\.", True),
)

ISO = "ISO8601"
_MONTH_NAME = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[ap]m)?"
_AND_TIME = rf"(?:,?[ t]{_TIME}(?: ?(?:z|utc|gmt|[-+][0-9:]{{2,5}}))?)?"
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%H:%M:%S%z")


def _with_times(dates: list[str]) -> list[str]:
    return dates + [f"{date} {time}" for date in dates for time in _TIMES]


# How a date looks, and the formats that may read it. "mixed" lets pandas parse each value by
# itself, which is safe only where the month has a name and the year has four digits.
_DATE_SHAPES = (
    (rf"[0-9]{{4}}(?:-[0-9]{{2}}|[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{_AND_TIME})", [ISO]),
    (
        rf"[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.](?:[0-9]{{2}}){{1,2}}{_AND_TIME}",
        _with_times(
            [
                mark.join([*order, year])
                for mark in "/-."
                for order in (("%m", "%d"), ("%d", "%m"))
                for year in ("%Y", "%y")
            ]
        ),
    ),
    (
        rf"(?:[a-z]{{3,9}},? )?(?:[0-9]{{1,2}}[- ]?)?{_MONTH_NAME}\.?[- ]?"
        rf"(?:[0-9]{{1,2}}(?:st|nd|rd|th)?,? )?[0-9]{{4}}{_AND_TIME}",
        ["mixed"],
    ),
    (
        rf"[0-9]{{1,2}}[- ]{_MONTH_NAME}[- ][0-9]{{2}}{_AND_TIME}",
        _with_times(["%d-%b-%y", "%d %b %y"]),
    ),
    (_TIME, list(_TIMES)),
)


@dataclass(frozen=True)
class Notation:
    """How the values of a column are written."""

    #: A regular expression for the characters around and inside a number that are not part of it.
    noise: str = r"^\s+|\s+$"
    decimal_comma: bool = False
    date_format: str = ISO
    #: Whether the column holds values that cannot be read, which then count as missing.
    lenient: bool = False


def filled(values: pd.Series) -> pd.Series:
    """Return the texts that are not blank, without surrounding white space."""
    values = values.dropna()
    return values[~values.str.match(BLANK)].str.strip()


def number_notation(values: pd.Series) -> tuple[Notation, pd.Series]:
    """Return the notation that reads most of the filled texts, and which of them it reads."""
    noise = rf"^\s+|\s+$|{_CURRENCY}\s*"
    units = values.head(100).str.extract(r"^[^A-Za-z]*[0-9](\s*%|\s*[A-Za-z]{1,8})$")[0].dropna()
    if units.nunique() == 1 and 2 * len(units) > len(values.head(100)):
        noise = rf"\s*{re.escape(units.iloc[0].strip())}\s*$|{noise}"
    bare = values.str.replace(noise, "", regex=True).str.strip()
    attempts = []
    for pattern, thousands, decimal_comma in _NUMBER_STYLES:
        readable = bare.str.fullmatch(pattern).astype(bool)
        notation = Notation(
            noise=f"{noise}|{thousands}(?=[0-9]{{3}}(?![0-9]))" if thousands else noise,
            decimal_comma=decimal_comma,
            lenient=not readable.all(),
        )
        attempts.append((notation, readable))
        if readable.all():
            break
    return max(attempts, key=lambda attempt: attempt[1].sum())


def date_formats(values: pd.Series) -> list[str]:
    """Return the formats worth trying on the filled texts: none unless most look like dates."""
    for shape, formats in _DATE_SHAPES:
        if values.head(100).str.fullmatch(shape, case=False).mean() > 0.5:
            return formats
    return []


def date_readings(values: pd.Series, formats: list[str]) -> dict[str, pd.Series]:
    """Return the distinct best readings of the texts, by format. Two or more are ambiguous."""

    def read(texts: pd.Series, date_format: str) -> pd.Series:
        return pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)

    readings = {
        date_format: read(values, date_format)
        for date_format in formats
        if read(values.head(20), date_format).notna().any()
    }
    most = max((dates.count() for dates in readings.values()), default=0)
    best: dict[str, pd.Series] = {}
    for date_format, dates in readings.items():
        if dates.count() == most and not any(dates.equals(other) for other in best.values()):
            best[date_format] = dates
    return best
