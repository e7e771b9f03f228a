"""Split X into columns, and a column into its distinct values."""

import datetime
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

#: How one column is read: its "kind", and the options of that kind. JSON's types only.
Reading = dict[str, Any]
#: The columns made of one, by the suffix of their names.
Outputs = dict[str, Any]

#: What `read_csv` takes for a missing value, in lower case.
NA_TEXTS = frozenset(["", "#n/a", "#na", "<na>", "n/a", "na", "nan", "-nan", "null", "none"])
#: No number or date is longer, and patterns are never tried on what is.
LONGEST = 120

_BLANKS = NA_TEXTS | {"nat", "nil", "missing", "unknown"}
_DIGIT = re.compile(r"\d")
_MARKS = str.maketrans(
    "\u2212\u2010\u2013\u2019\u066b\u066c\u066a\u060c",
    "---'.'%,",
    "\u200b\u200e\u200f\u061c\ufeff",
)


def split_table(X: Any) -> tuple[Mapping[str, Any], bool]:
    """Return the columns of X, and whether their names are X's own rather than positions."""
    if issparse(X):
        raise TypeError("ColumnReader takes no sparse matrix, which has nothing to parse.")
    if isinstance(X, pd.DataFrame):
        if isinstance(X.columns, pd.MultiIndex):
            return {f"x{at}": values for at, (_, values) in enumerate(X.items())}, False
        columns = {str(name): values for name, values in X.items()}
        if len(columns) < X.shape[1]:
            names = X.columns.map(str)
            raise ValueError(f"X has several columns named {names[names.duplicated()][0]!r}.")
        return columns, True
    native = X if isinstance(X, pd.Series) else nw.from_native(X, pass_through=True)
    if isinstance(native, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first.")
    if isinstance(native, nw.DataFrame):
        return {part.name: _from_narwhals(part) for part in native.iter_columns()}, True
    return _split_rows(X)


def _split_rows(X: Any) -> tuple[Mapping[str, Any], bool]:
    rows = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if rows.ndim == 1 and len(rows):
        present = rows[~pd.isna(rows)]
        if not len(present) or isinstance(present[0], str | bytes):
            return {"text": pd.Series(rows, dtype=object)}, False
        if isinstance(present[0], Mapping):
            names = dict.fromkeys(name for row in rows for name in row)
            return {
                str(name): pd.Series([row.get(name) for row in rows], dtype=object)
                for name in names
            }, True
        if isinstance(present[0], list | tuple | np.ndarray):
            raise ValueError("The rows of X must be flat and of equal length.")
    check_array(rows, dtype=None, ensure_all_finite=False, input_name="X")
    dtype = None if rows.dtype.kind in "biufmM" else object
    return {f"x{at}": pd.Series(values, dtype=dtype) for at, values in enumerate(rows.T)}, False


def _from_narwhals(part: Any) -> pd.Series:
    """By way of NumPy, since polars needs pyarrow to convert to pandas."""
    dtype = part.dtype
    if dtype == nw.Struct:
        raise ValueError(f"Column {part.name!r} holds several values a row. Give each a column.")
    if dtype == nw.Datetime and dtype.time_zone:
        utc = part.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.Series(utc).dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    if dtype in (nw.List, nw.Array):
        return pd.Series(part.to_list(), dtype=object)
    values = part.to_numpy()
    if dtype in (nw.Categorical, nw.Enum):
        return pd.Series(values, dtype="category")
    return pd.Series(values, dtype=object if values.dtype.kind in "OU" else None)


def distinct(values: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return each row's index into the distinct cells, and those cells. None is a missing value."""
    if len(values) == 1:
        cell = _hashable(values.array.tolist()[0])
        return np.zeros(1, int), [None if pd.isna(cell) is True or cell != cell else cell]
    try:
        codes, uniques = pd.factorize(values.array)
    except (TypeError, NotImplementedError):  # lists
        objects = np.fromiter(map(_hashable, values.tolist()), object, len(values))
        codes, uniques = pd.factorize(objects)
    cells = uniques.tolist()
    if (missing := codes < 0).any():
        codes = np.where(missing, len(cells), codes)
        cells.append(None)
    return codes, cells


def _hashable(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list | tuple | set | frozenset):
        return tuple(map(_hashable, cell))
    return str(cell) if isinstance(cell, dict) else cell


def is_number(cell: Any) -> bool:
    """Whether the cell is a number already, as opposed to the text of one."""
    return isinstance(cell, int | float | Decimal | np.integer | np.floating | np.bool_)


def as_text(cell: Any) -> str:
    """Return the cell as text, composed and with single spaces. A missing value is empty."""
    if not isinstance(cell, str):
        if cell is None:
            return ""
        if isinstance(cell, bytes):
            cell = cell.decode(errors="replace")
        elif isinstance(cell, datetime.timedelta):
            cell = pd.Timedelta(cell)
        cell = str(cell)
    text = " ".join(cell.split())
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def as_ascii(cell: Any) -> str:
    """Return the cell as text in which the digits and signs of any script are ASCII's."""
    text = as_text(cell)
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text).translate(_MARKS).strip()
    return _DIGIT.sub(lambda digit: str(int(digit[0])), text)


def is_blank(text: str) -> bool:
    """Whether this is what people type for "no value" among numbers or dates."""
    return text.lower() in _BLANKS or not text.strip("-?.\u2014")


def unreadable(cell: Any, reason: str) -> ValueError:
    """Return the error for a value. The reader adds the name of the column."""
    shown = repr(str(cell)[:LONGEST]) if isinstance(cell, str) else str(cell)[:LONGEST]
    return ValueError(f"{shown} {reason}.")


def check_strays(texts: list[str], reading: Reading, reason: str) -> None:
    """Raise unless each of these unparsable texts is blank, or was also seen in training."""
    strays = {stray.casefold() for stray in reading.get("strays", ())}
    for text in texts:
        if not is_blank(text) and text.casefold() not in strays:
            raise unreadable(text, reason)


def few_strays(n_read: int, n_strays: int) -> bool:
    """Whether the unparsable values are few enough, beside the parsed ones, to be typing errors."""
    return n_strays < n_read and n_strays <= max(3 if n_read > 10 else 1, n_read / 9)
