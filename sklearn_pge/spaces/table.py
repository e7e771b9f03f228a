"""Describe X as a whole: its container, its size and the features that its columns give."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, indexable

from sklearn_pge.columns import ColumnReader
from sklearn_pge.columns.cells import Reading, split_table
from sklearn_pge.columns.dates import DATE_PARTS
from sklearn_pge.columns.inference import EMOJI, ID_NAME, UNSPACED, holds_numbers, sample_rows
from sklearn_pge.columns.readings import given_readings, infer_readings, output_columns
from sklearn_pge.grammar.errors import nearest

# Vowel signs and accents that combine with a letter, which `\w` does not match.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
#: Tokens for the texts that scikit-learn's own pattern would lose: it needs two letters in a row.
WORD_PATTERN = rf"[\w{_MARKS}]{{2,}}|{EMOJI}"
# Each call of an encoder goes through all levels of a column of strings, and is slow to start on
# each such column. Beyond these sizes it gets numbers, though they make poor names for features.
_MANY_CATEGORIES = 100
_MANY_LEVELS = 1000
SHORT_TEXT = 60  # characters, on average
_MOST_SHORT_TEXTS = 6


class Layout(Enum):
    """How X holds its columns."""

    ARRAY = auto()  # Dense numbers, by position.
    SPARSE = auto()
    TEXTS = auto()  # One text a row, and no columns.
    FRAME = auto()  # Plain numbers, whose names are strings.
    RAW = auto()  # Anything else. It takes a ColumnReader.


@dataclass(frozen=True)
class Column:
    """A column as a ColumnReader gives it, and the few facts about it that size a grammar."""

    name: str
    #: "number", "category", "text" or "tags".
    kind: str
    missing: bool = False
    #: The share of missing values, for numbers.
    missing_share: float = 0.0
    negative: bool = False
    #: Distinct categories, tags, words of a text or values of a date's part, in some of the rows.
    distinct: int = 0
    #: Distinct values in a larger sample, and whether most of its rows share theirs with another.
    levels: int = 0
    repeats: bool = False
    #: Characters in a text, on average.
    length: float = 0.0
    #: Whether a text can be cut into words at spaces and punctuation.
    has_words: bool = True
    #: Whether a text needs WORD_PATTERN.
    has_marks: bool = False


@dataclass(frozen=True)
class Table:
    """What the grammars need to know about X."""

    layout: Layout
    shape: tuple[int, int]
    #: Empty for arrays and sparse matrices, which hold numbers only.
    columns: tuple[Column, ...] = ()
    #: How each column of X is read, by its name.
    readings: Mapping[str, Reading] = field(default_factory=dict)
    #: Whether scikit-learn takes X as it is, missing values aside.
    numeric: bool = True
    missing: bool = False
    #: The share of missing values in the column of numbers that has the most.
    emptiest: float = 0.0
    negative: bool = False
    #: Stored values of a sparse matrix.
    n_stored: int = 0
    #: Whether a sparse matrix has booleans or 64-bit indices, which some steps refuse.
    needs_cast: bool = False
    #: Whether X is a data frame.
    is_frame: bool = False
    #: Whether imbalanced-learn's samplers take the container.
    resamplable: bool = True

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.shape[0]

    @property
    def n_columns(self) -> int:
        """The number of columns."""
        return self.shape[1]

    def of(self, kind: str) -> list[Column]:
        """Return the columns of one kind."""
        return [column for column in self.columns if column.kind == kind]

    @property
    def short_texts(self) -> list[Column]:
        """The first few texts that may also be names, codes or categories."""
        return [c for c in self.of("text") if c.length <= SHORT_TEXT][:_MOST_SHORT_TEXTS]

    def dropped(self, *reasons: str) -> list[str]:
        """Return the names of the columns of X that are left out, for these reasons or for any."""
        return [
            name
            for name, reading in self.readings.items()
            if reading["kind"] == "drop" and (not reasons or reading.get("reason") in reasons)
        ]

    @property
    def only_text(self) -> bool:
        """Whether one text is all there is to learn from."""
        return [column.kind for column in self.columns] == ["text"]

    @property
    def stays_sparse(self) -> bool:
        """Whether all features are one sparse matrix, as given or as counted from a text."""
        return self.layout is Layout.SPARSE or self.only_text


def as_input(X: Any) -> Any:
    """Return X in a form whose rows can be picked. Frames, arrays and lists stay as they are."""
    if isinstance(X, pd.DataFrame):
        names = X.columns.map(str)
        if names.has_duplicates:
            raise ValueError(f"X has several columns named {names[names.duplicated()][0]!r}.")
    elif isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first.")
    if X is None or (isinstance(X, str | bytes | dict | set) and not sparse.issparse(X)):
        raise ValueError(
            f"Expected X to be a data frame, an array or a list of rows, got {type(X).__name__}."
        )
    return indexable(X)[0]


def by_column(given: Mapping[Any, Any] | None, X: Any, option: str) -> dict[str, Any]:
    """Return the user's dict under the reader's names: "x0" or 0 is an array's first column."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{option} must be a dict with names of columns as keys; got {given!r}.")
    if not given:
        return {}
    if sparse.issparse(X):
        raise ValueError(f"{option} needs a frame or a dense array, but X is a sparse matrix.")
    parts, named = split_table(X)
    found = {}
    for key, value in given.items():
        name = str(key) if named or isinstance(key, str) else f"x{key}"
        if name not in parts:
            raise ValueError(f"{option} names {key!r}, which X lacks.{nearest(name, parts)}")
        found[name] = value
    return found


def fixed_reader(readings: Mapping[str, Reading]) -> ColumnReader:
    """Return the reader with these readings, each in its shortest form."""
    columns = {name: r["kind"] if len(r) == 1 else r for name, r in readings.items()}
    return ColumnReader(columns, fixed=True)


def plain_number_columns(X: Any) -> list[str] | None:
    """Return the names of a frame that holds only plain numbers, and so needs no reader."""
    if not hasattr(X, "columns") or not all(type(name) is str for name in X.columns):
        return None
    return list(X.columns) if all(map(_is_plain, split_table(X)[0].values())) else None


def as_numbers(X: Any, names: Sequence[str]) -> Any:
    """Return X as a pipeline takes it that was fitted on a frame of plain numbers, by these names.

    Such a pipeline has no reader, so dicts, numbers held as text and infinities are read here.
    """
    is_dicts = isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], Mapping)
    if not is_dicts:
        if not hasattr(X, "columns"):
            return X
        parts = split_table(X)[0]
        if not all(name in parts for name in names) or all(_is_plain(parts[n]) for n in names):
            return X
    reader = ColumnReader(dict.fromkeys(names, "number"), fixed=True)
    return reader.set_output(transform="default").fit([dict.fromkeys(names)]).transform(X)


def describe(
    X: Any,
    *,
    columns: Mapping[Any, Any] | None = None,
    lone_strings_are_text: bool = False,
    ordered: Collection[str] = (),
) -> Table:
    """Type the columns of X, or raise an error that says why no pipeline could read it.

    `columns` overrules readings, as in ColumnReader. A date among the `ordered` columns gives only
    the time that has passed, and no part of the calendar that goes round.
    """
    X = as_input(X)
    if sparse.issparse(X):
        return _describe_sparse(X)
    is_frame = hasattr(X, "columns")
    by_position = not is_frame or list(X.columns) == list(range(len(X.columns)))
    if not columns and by_position and (table := _describe_array(X)):
        return replace(table, is_frame=is_frame)
    parts, named = split_table(X)
    is_texts = not named and list(parts) == ["text"] and not columns
    given = given_readings({"text": "text"} if is_texts else columns, parts)
    readings = infer_readings(parts, given)
    if lone_strings_are_text and [reading["kind"] for reading in readings.values()] == ["category"]:
        readings = {name: {"kind": "text"} for name in readings}
    for name, reading in readings.items():
        if reading["kind"] == "date":
            readings[name] = {"parts": [*DATE_PARTS, "day_of_year"]} | reading
            readings[name] |= {"parts": ["epoch"]} if name in ordered else {}
    numeric = all(map(_is_numeric, parts.values())) and not given
    plain = numeric and all(map(_is_plain, parts.values()))
    name_types = {type(name) is str for name in X.columns} if is_frame else {False}
    layout = Layout.FRAME if plain and name_types == {True} else Layout.RAW
    described = _describe_columns(parts, readings, layout)
    return Table(
        Layout.TEXTS if is_texts else layout,
        (len(next(iter(parts.values()))), len(parts)),
        described,
        readings,
        numeric=numeric and is_frame and len(name_types) == 1,
        missing=any(column.missing for column in described)
        or any(parts[name].hasnans for name in readings if readings[name]["kind"] == "drop"),
        emptiest=max(
            [column.missing_share for column in described]
            + [1.0 for values in parts.values() if numeric and values.isna().all()],
            default=0.0,
        ),
        negative=any(column.negative for column in described),
        is_frame=is_frame,
        resamplable=not is_frame or isinstance(X, pd.DataFrame),
    )


def _is_plain(values: pd.Series) -> bool:
    return isinstance(values.dtype, np.dtype) and _is_numeric(values)


def _is_numeric(values: pd.Series) -> bool:
    if not holds_numbers(values) or isinstance(values.dtype, pd.SparseDtype):
        return False
    return values.dtype.kind != "f" or not np.isinf(values.to_numpy(float, na_value=np.nan)).any()


def _describe_sparse(X: Any) -> Table:
    X = check_array(X, accept_sparse="csr", ensure_all_finite="allow-nan", input_name="X")
    return Table(
        Layout.SPARSE,
        X.shape,
        missing=bool(np.isnan(X.data).any()),
        negative=bool((X.data < 0).any()),
        n_stored=X.nnz,
        needs_cast=X.dtype == bool or X.indices.dtype == np.int64,
    )


def _describe_array(X: Any) -> Table | None:
    """Describe X if it is a matrix of plain numbers."""
    rows = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if rows.ndim != 2 or not rows.size:
        return None
    if rows.dtype == object:
        if not all(isinstance(cell, int | float | np.number) for cell in rows.flat):
            return None
        rows = np.array(rows.tolist())
    if rows.dtype.kind not in "biuf":
        return None
    low, high = np.fmin.reduce(rows, axis=None), np.fmax.reduce(rows, axis=None)
    if not (np.isfinite(low) and np.isfinite(high)):
        return None
    share = float(np.isnan(rows).mean(axis=0).max()) if np.isnan(rows.min()) else 0.0
    return Table(
        Layout.ARRAY, rows.shape, missing=share > 0, emptiest=share, negative=bool(low < 0)
    )


def _describe_columns(
    parts: Mapping[str, pd.Series], readings: dict[str, Reading], layout: Layout
) -> tuple[Column, ...]:
    """Describe what the reader gives. Where it has very many categories, make it give codes."""
    found: Any = parts
    if layout is Layout.RAW:
        reader = fixed_reader(readings).set_output(transform="default")
        found = reader.fit_transform(pd.DataFrame(parts, copy=False))
        for name, levels in reader.levels_.items():
            if len(reader.levels_) > _MANY_CATEGORIES or len(levels) > _MANY_LEVELS:
                readings[name] = readings[name] | {"codes": True}
    columns = []
    for source, outputs in output_columns(readings).items():
        for name, (_, kind) in outputs.items():
            if kind == "number":
                columns.append(_numbers(name, found[name], parts[source]))
                if readings[source]["kind"] == "date":
                    columns[-1] = replace(columns[-1], distinct=_head(found[name]).nunique())
            elif kind == "category":
                codes = sample_rows(found[name].array.codes)
                missing = bool((codes < 0).any())
                columns.append(Column(name, kind, missing, distinct=len(set(codes.tolist()))))
            else:
                columns.append(_texts(name, kind, found[name].to_numpy()))
            if kind != "number" or ID_NAME.search(name):
                counts = np.bincount(pd.factorize(_head(found[name]), use_na_sentinel=False)[0])
                repeats = bool((counts == 1).sum() < 0.7 * counts.sum())
                columns[-1] = replace(columns[-1], levels=len(counts), repeats=repeats)
    return tuple(columns)


def _head(values: pd.Series) -> pd.Series:
    return values.iloc[sample_rows(np.arange(len(values)), 50_000)]


def _numbers(name: str, values: pd.Series, source: pd.Series) -> Column:
    numbers = values.to_numpy(dtype=float)
    share = float(np.isnan(numbers).mean())
    is_parsed = not holds_numbers(source)
    # A few numbers held as text are often codes, and later rows may well leave one blank.
    is_coded = is_parsed and name == source.name and isinstance(source.iloc[0], str)
    missing = share > 0 or (is_coded and source.nunique() <= 10)
    negative = is_parsed or bool((numbers < 0).any())
    return Column(name, "number", missing=missing, missing_share=share, negative=negative)


def _texts(name: str, kind: str, texts: np.ndarray) -> Column:
    sample = sample_rows(texts[texts != ""], 300).tolist()
    if kind == "tags":
        return Column(name, kind, distinct=len({tag for text in sample for tag in text.split("|")}))
    starts = " ".join(text[:2000] for text in sample).lower()
    wider = " ".join(text[:2000] for text in sample_rows(texts).tolist() if not text.isascii())
    has_marks = bool(re.search(f"[{_MARKS}]|{EMOJI}", wider))
    words = re.findall(WORD_PATTERN if has_marks else r"\w\w+", starts)
    # In scripts without spaces, the "words" are whole clauses.
    unspaced = sum(bool(UNSPACED.search(word)) for word in words)
    is_code = len(words) <= len(sample) and len(set(words)) > 0.95 * len(words)
    return Column(
        name,
        kind,
        distinct=len(set(words)),
        length=sum(map(len, sample)) / max(len(sample), 1),
        has_words=2 * len(words) > len(sample) and 2 * unspaced < len(words) and not is_code,
        has_marks=has_marks,
    )
