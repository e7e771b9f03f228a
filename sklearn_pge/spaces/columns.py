"""Decide what one column holds: numbers, categories, dates, durations, text or nothing of use."""

import re
from contextvars import ContextVar
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_complex_dtype, is_numeric_dtype

from sklearn_pge.spaces.written import (
    Notation,
    date_formats,
    date_readings,
    doubt_about_years,
    filled,
    lack_day_or_year,
    look_like_quantities,
    month_formats,
    number_notation,
)

#: Off only while `earlier.before_months` rebuilds the grammar of an old checkpoint.
READS_MONTHS = ContextVar("reads_months", default=True)

_SAMPLE_ROWS = 2000
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index)$|^id[\W_]|^unnamed: 0$)|[a-z]I[Dd]$")
_NUMBER_OBJECTS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal"}
_DATE_OBJECTS = {"date", "datetime", "datetime64"}
_DURATION_OBJECTS = {"timedelta", "timedelta64"}


class Kind(Enum):
    """What a column is read as."""

    NUMBER = "numbers"
    DATE = "dates"
    DURATION = "durations"
    CATEGORY = "categories"
    TEXT = "text"
    EMPTY = "empty or constant, left out"
    IDENTIFIER = "identifiers, left out"


@dataclass(frozen=True)
class Column:
    """A column's kind, and the few facts about it that size a grammar."""

    name: str
    kind: Kind
    #: Whether scikit-learn takes the column as it is, missing values aside.
    numeric: bool = False
    missing: bool = False
    #: The share of missing values, for what is read as numbers.
    gaps: float = 0.0
    negative: bool = False
    #: None where the dtype, and not text, says what the values are.
    notation: Notation | None = None
    #: Distinct categories, or distinct words of a text, in a sample of the rows.
    distinct: int = 0
    #: Characters in a text, on average.
    length: float = 0.0
    #: Whether a text can be cut into words at spaces and punctuation.
    has_words: bool = True
    #: What the user must be told about this reading.
    warning: str = ""
    #: Whether the numbers have one of pandas' sparse dtypes.
    sparse: bool = False


def type_column(name: str, values: pd.Series) -> Column:
    """Return what the values are. The target plays no part in this."""
    if is_complex_dtype(values.dtype):
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if is_numeric_dtype(values.dtype) or is_bool_dtype(values.dtype):
        if isinstance(values.dtype, pd.SparseDtype):
            return replace(
                _type_numbers(name, values.sparse.to_dense()), numeric=False, sparse=True
            )
        return _type_numbers(name, values)
    sample = _sample(values).dropna()
    if len(sample) < min(len(values), 100):
        sample = _sample(values.dropna())
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _type_strings(name, values, sample.astype("string"))
    content = infer_dtype(sample)
    if content in _NUMBER_OBJECTS and infer_dtype(values) in _NUMBER_OBJECTS:
        return replace(_type_numbers(name, values.fillna(np.nan).astype(float)), numeric=False)
    if content in _DATE_OBJECTS or values.dtype.kind == "M":
        return _parsed(name, Kind.DATE, values)
    if content in _DURATION_OBJECTS or values.dtype.kind == "m":
        return _parsed(name, Kind.DURATION, values)
    sample = sample.astype("string")
    written: Column | str = ""
    if re.search("[0-9]", "".join(levels := sample.unique()[:200].tolist())):
        head = filled(pd.Series(levels, dtype="string"))
        written = (
            _type_written_numbers(name, values, head)
            or _type_written_dates(name, values, head)
            or _unread_numbers(name, head)
        )
    if isinstance(written, Column):
        return written
    return replace(_type_strings(name, values, sample), warning=written)


def text_column(name: str, values: pd.Series) -> Column:
    """Describe the values as free text, whatever they look like."""
    sample = _sample(values.dropna(), 300).astype("string").tolist()
    words = [word for text in sample for word in re.findall(r"\w\w+", text[:2000].lower())]
    # Chinese, Japanese and Thai have no spaces, so their "words" are whole clauses.
    unspaced = sum(bool(re.search("[\u0e00-\u0e7f\u3040-\u9fff]", word)) for word in words)
    return Column(
        name,
        Kind.TEXT,
        distinct=len(set(words)),
        length=sum(map(len, sample)) / max(len(sample), 1),
        has_words=2 * len(words) > len(sample) and 2 * unspaced < len(words),
    )


def _sample(values: pd.Series, size: int = _SAMPLE_ROWS) -> pd.Series:
    if len(values) <= size:
        return values
    return values.iloc[np.random.default_rng(0).choice(len(values), size, replace=False)]


def _type_numbers(name: str, values: pd.Series) -> Column:
    plain = isinstance(values.dtype, np.dtype) and values.dtype.kind != "b"
    numbers = values.to_numpy() if plain else values.to_numpy(dtype=float, na_value=np.nan)
    low, high = numbers.min(), numbers.max()
    missing = not (np.isfinite(low) and np.isfinite(high))
    if missing:
        low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    kind = Kind.NUMBER
    if np.isnan(low) or (low == high and not missing):
        kind = Kind.EMPTY
    elif _ID_NAME.search(name) and not missing and (numbers % 1 == 0).all() and values.is_unique:
        kind = Kind.IDENTIFIER
    infinite = np.isinf(low) or np.isinf(high)
    gaps = 1 - np.count_nonzero(np.isfinite(numbers)) / len(numbers) if missing else 0.0
    return Column(
        name, kind, numeric=not infinite, missing=missing, gaps=gaps, negative=bool(low < 0)
    )


def _parsed(name: str, kind: Kind, values: pd.Series, notation: Notation | None = None) -> Column:
    """Describe a column that becomes numbers only once it is parsed, and may have any sign."""
    sample = _sample(values)
    gaps = 1 - len(filled(sample.astype("string"))) / len(sample)
    missing = gaps > 0 or (notation is not None and notation.lenient)
    return Column(name, kind, missing=missing, gaps=gaps, negative=True, notation=notation)


def _distinct_texts(values: pd.Series) -> pd.Series:
    return filled(values.astype("string").drop_duplicates())


def _type_written_numbers(name: str, values: pd.Series, head: pd.Series) -> Column | str:
    """Return the column if it holds numbers as text, else a warning, which may be empty."""
    if number_notation(head)[1].mean() < 0.3:
        return ""
    texts = _distinct_texts(values)
    if _ID_NAME.search(name) and len(texts) == len(values) and texts.str.isdigit().all():
        return Column(name, Kind.IDENTIFIER)
    notation, readable = number_notation(texts)
    if len(texts) <= 10:
        # So few values may be codes, of which prediction can bring one that is not a number.
        notation = replace(notation, lenient=True)
    column = _parsed(name, Kind.NUMBER, values, notation)
    strays = texts[~readable]
    if strays.empty:
        return column
    examples = strays.head(3).tolist()
    if readable.sum() > 10 and (len(strays) <= 3 or readable.mean() >= 0.9):
        warning = f"Column {name!r} is read as numbers; values such as {examples} count as missing."
        return replace(column, warning=warning)
    if readable.sum() > 1000:
        return (
            f"Column {name!r} holds many numbers, but also values such as {examples}, so it is not "
            "read as numbers. If it should be, convert it with pandas.to_numeric."
        )
    return ""


def _unread_numbers(name: str, head: pd.Series) -> str:
    if not look_like_quantities(head):
        return ""
    return (
        f"Column {name!r} looks like numbers, such as {head.head(3).tolist()}, but their notation "
        "is unknown or their units differ, so it is not read as numbers. Convert it first."
    )


def _type_written_dates(name: str, values: pd.Series, head: pd.Series) -> Column | str:
    """Return the column if it holds dates as text, else a warning, which may be empty."""
    remedy = "so it is not read as dates. Convert it with pandas.to_datetime(..., format=...)."
    if lack_day_or_year(head):
        return (
            f"Column {name!r} holds dates such as {head.iloc[0]!r} in which the number may be a "
            f"day or a year, {remedy}"
        )
    formats_of = month_formats if READS_MONTHS.get() and not date_formats(head) else date_formats
    if not (formats := formats_of(head)):
        return ""
    texts = _distinct_texts(values)
    readings = date_readings(texts, formats)
    if len(readings) > 1:
        return (
            f"Column {name!r} holds dates such as {texts.iloc[0]!r} in which day and month are "
            f"ambiguous ({' or '.join(readings)}), {remedy}"
        )
    for date_format, dates in readings.items():
        if doubt := doubt_about_years(texts, date_format, dates):
            return (
                f"Column {name!r} holds dates such as {texts.iloc[0]!r} in which {doubt}, {remedy}"
            )
        strays = texts[dates.isna()]
        # A stray that looks like a date is one in another order or format, and not a typing slip.
        if strays.empty or (len(strays) <= 0.1 * len(texts) and not formats_of(strays)):
            notation = Notation(date_format=date_format, lenient=not strays.empty)
            column = _parsed(name, Kind.DATE, values, notation)
            if strays.empty:
                return column
            examples = strays.head(3).tolist()
            return replace(
                column,
                warning=f"Column {name!r} is read as dates; values such as {examples} count as "
                "missing.",
            )
    return f"Column {name!r} looks like dates, but no one format reads all of them, {remedy}"


def _type_strings(name: str, values: pd.Series, sample: pd.Series) -> Column:
    texts = [text.strip() for text in sample.tolist()]
    distinct = len(set(texts))
    if distinct <= 1 and values.astype("string").nunique(dropna=False) <= 1:
        return Column(name, Kind.EMPTY)
    varied = distinct > 0.5 * len(texts)
    if len(texts) >= 10:
        head = texts[:300]
        words = np.mean([len(text[:200].split()) for text in head])
        if words >= 6 or (words >= 3 and distinct > 100) or (words >= 1.75 and varied):
            return text_column(name, values)
        if varied and np.mean([len(text) >= 8 and not text.isascii() for text in head]) > 0.5:
            return text_column(name, values)
        if distinct > 0.95 * len(texts):
            # Levels that never repeat in a sample may well repeat in the whole column.
            every = values.astype("string")
            if every.nunique() > 0.95 * every.count():
                return Column(name, Kind.IDENTIFIER)
    missing = _sample(values).hasnans
    return Column(name, Kind.CATEGORY, missing=missing, distinct=distinct + missing)
