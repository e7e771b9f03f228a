"""Recognise numbers and dates that are written as text."""

import re
from collections import Counter
from dataclasses import dataclass

import pandas as pd

#: What people type for "no value" in a column of numbers or dates, and an empty cell.
BLANK = r"(?i)^\s*(?:|[-?.]+|#?n/?a|nan|nat|null|none|nil|missing|unknown)\s*$"

NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"

#: A negative number in accountants' brackets or with a typeset minus, and its plain form.
NEGATIVE = r"^\s*\((.*)\)\s*$|^\s*" + "\u2212(.*)", r"-\1\2"

_CURRENCY = "[$€£¥₹]"
_UNIT = r"^[^A-Za-z]*[0-9](\s*%|\s*[A-Za-z°µ][A-Za-z/²³]{0,7})$"
_GAP = "[ \xa0\u2009\u202f'\u2019]"
_POINTED = r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+"
_SPACED = f"[-+]?(?:[1-9][0-9]{{0,2}}(?:{_GAP}[0-9]{{3}})+|[0-9]+)"
# The pattern of a whole number, its thousands separator, and whether its decimal mark is a comma.
_NUMBER_STYLES = (
    (f"(?i){NUMBER}", "", False),
    (r"[-+]?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]*)?", ",", False),
    (rf"[-+]?(?:{_POINTED}|[0-9]+)(?:,[0-9]*)?", r"\.", True),
    (rf"{_SPACED}(?:\.[0-9]*)?", _GAP, False),
    (rf"{_SPACED}(?:,[0-9]*)?", _GAP, True),
    # Lakhs and crores: 12,34,567.
    (r"[-+]?(?:[1-9][0-9]?(?:,[0-9]{2})*,[0-9]{3}|[0-9]+)(?:\.[0-9]*)?", ",(?=[0-9]{2},)|,", False),
)
# A number with a fraction or a currency, among a few other characters. Codes seldom look like this.
_QUANTITY = (
    r"(?:[^0-9]{0,4}[^0-9A-Za-z])?[0-9]+(?:[.,][0-9]{3})*[.,][0-9]+[^0-9]{0,10}"
    rf"|[A-Z]{{0,2}}{_CURRENCY} ?[0-9]+[^0-9]{{0,10}}|[0-9]+ ?{_CURRENCY}"
    r"|(?:USD|EUR|GBP) ?[0-9]+"
)

ISO = "ISO8601"
_MONTH_NAME = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_EXACT_MONTH_NAME = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[ap]m)?"
_AND_TIME = rf"(?:,?[ t]{_TIME}(?: ?(?:z|utc|gmt|[-+][0-9:]{{2,5}}))?)?"
_MONTH, _YEAR = "(?:0?[1-9]|1[0-2])", "(?:19|20)[0-9]{2}"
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
    #: Whether some numbers are written as in NEGATIVE.
    odd_signs: bool = False


def filled(values: pd.Series) -> pd.Series:
    """Return the texts that are not blank, without surrounding white space."""
    values = values.dropna()
    return values[~values.str.match(BLANK)].str.strip()


def number_notation(values: pd.Series) -> tuple[Notation, pd.Series]:
    """Return the notation that reads most of the filled texts, and which of them it reads."""
    # Amounts in a second currency are not on the same scale, so they stay unread.
    symbols = Counter(re.findall(_CURRENCY, "".join(values.tolist())))
    currency = f"[{symbols.most_common(1)[0][0]}]" if len(symbols) > 1 else _CURRENCY
    noise = rf"^\s+|\s+$|{currency}\s*"
    units = values.head(100).str.extract(_UNIT)[0].dropna().str.strip()
    if units.nunique() == 1 and 2 * len(units) > len(values.head(100)):
        noise = rf"\s*{re.escape(units.iloc[0])}\s*$|{noise}"
    bare = values.str.replace(noise, "", regex=True).str.strip()
    # Where every value is in brackets, they are no sign.
    odd_signs = bool(bare.str.match(NEGATIVE[0]).any() and not bare.str.startswith("(").all())
    if odd_signs:
        bare = bare.str.replace(*NEGATIVE, regex=True)
    attempts = []
    styles = _NUMBER_STYLES[2:] if _points_separate_thousands(bare) else _NUMBER_STYLES
    for pattern, thousands, decimal_comma in styles:
        readable = bare.str.fullmatch(pattern).astype(bool)
        notation = Notation(
            noise=f"{noise}|{thousands}(?=[0-9]{{3}}(?![0-9]))" if thousands else noise,
            decimal_comma=decimal_comma,
            lenient=not readable.all(),
            odd_signs=odd_signs,
        )
        attempts.append((notation, readable))
        if readable.all():
            break
    return max(attempts, key=lambda attempt: attempt[1].sum())


def _points_separate_thousands(bare: pd.Series) -> bool:
    """Tell "950" and "1.200" from decimals, which do not have either three digits or none."""
    if not bare.head(100).str.fullmatch(f"-?(?:{_POINTED}|[0-9]{{1,3}})").all():
        return False
    pointed = bare[bare.str.contains(".", regex=False)]
    is_mixed = min(len(pointed), len(bare) - len(pointed)) >= 3
    return is_mixed and bool(pointed.str.fullmatch(f"-?{_POINTED}").all())


def look_like_quantities(values: pd.Series) -> bool:
    """Tell whether most of the filled texts are numbers in some notation, known or not."""
    return len(values) > 20 and values.str.fullmatch(_QUANTITY).mean() > 0.8


def month_formats(values: pd.Series) -> list[str]:
    """Return the formats worth trying if most of the filled texts are like 12/2020, else none."""
    are_months = values.str.fullmatch(f"{_MONTH}[-/]{_YEAR}|{_YEAR}/{_MONTH}").mean() > 0.8
    # The season 2010/11 is not November.
    are_seasons = values.isin([f"{year}/{(year + 1) % 100:02}" for year in range(2000, 2012)])
    return ["%m/%Y", "%m-%Y", "%Y/%m"] if are_months and are_seasons.mean() <= 0.5 else []


def lack_day_or_year(values: pd.Series) -> bool:
    """Tell whether most of the filled texts are like Dec-20, as spreadsheets show some dates."""
    shape = f"{_EXACT_MONTH_NAME}[- ][0-9]{{2}}|[0-9]{{1,2}}[- ]{_EXACT_MONTH_NAME}"
    return len(values) > 2 and values.str.fullmatch(shape, case=False).mean() > 0.8


def date_formats(values: pd.Series) -> list[str]:
    """Return the formats worth trying on the filled texts: none unless most look like dates."""
    for shape, formats in _DATE_SHAPES:
        if values.head(100).str.fullmatch(shape, case=False).mean() > 0.5:
            return formats
    return []


def date_readings(values: pd.Series, formats: list[str]) -> dict[str, pd.Series]:
    """Return the distinct best readings of the texts, by format. Two or more are ambiguous."""
    readings = {
        date_format: _read_dates(values, date_format)
        for date_format in formats
        if _read_dates(values.head(20), date_format).notna().any()
    }
    most = max((dates.count() for dates in readings.values()), default=0)
    best: dict[str, pd.Series] = {}
    for date_format, dates in readings.items():
        if dates.count() == most and not any(dates.equals(other) for other in best.values()):
            best[date_format] = dates
    return best


def doubt_about_years(values: pd.Series, date_format: str, dates: pd.Series) -> str:
    """Say what two-digit years leave open in this reading of the texts, if anything."""
    if "%y" not in date_format:
        return ""
    # Read from the wrong end, the days of a few years become some thirty years.
    year_first = re.sub(r"^%[dm](.)%[dm].%y", r"%y\1%m\1%d", date_format)
    rival = _read_dates(values, year_first)
    if rival.count() >= dates.count() and 2 * (rival.max() - rival.min()) < (
        dates.max() - dates.min()
    ):
        return f"the place of the year is ambiguous ({year_first} or {date_format})"
    # Years up to 68 are put in this century, which is wrong for dates of birth.
    return "the century is ambiguous" if dates.max().year >= 2060 else ""


def _read_dates(values: pd.Series, date_format: str) -> pd.Series:
    return pd.to_datetime(values, format=date_format, errors="coerce", utc=True)
