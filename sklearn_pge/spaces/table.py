"""Describe X as a whole: its container, its size and the kind of each column."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, indexable

from sklearn_pge.spaces.columns import Column, Kind, text_column, type_column


class Layout(Enum):
    """How X holds its columns."""

    ARRAY = auto()  # Dense numbers, by position.
    SPARSE = auto()
    TEXTS = auto()  # One text a row, and no columns.
    ROWS = auto()  # Anything else that goes by position.
    FRAME = auto()  # Columns whose names are strings.
    LABELLED = auto()  # Columns with other names, or a list of dicts.


@dataclass(frozen=True)
class Table:
    """What the grammars need to know about X."""

    layout: Layout
    shape: tuple[int, int]
    #: Empty for arrays and sparse matrices, which hold numbers only.
    columns: tuple[Column, ...] = ()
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
    #: Whether some names of columns are strings and others are not.
    mixed_names: bool = False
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

    def of(self, *kinds: Kind) -> list[Column]:
        """Return the columns of the given kinds."""
        return [column for column in self.columns if column.kind in kinds]

    @property
    def only_text(self) -> bool:
        """Whether one text is all there is to learn from."""
        ignored = len(self.of(Kind.EMPTY, Kind.IDENTIFIER))
        return len(self.of(Kind.TEXT)) == 1 and len(self.columns) == 1 + ignored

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


def describe(X: Any, *, lone_strings_are_text: bool = False) -> Table:
    """Type the columns of X, or raise an error that says why no pipeline could read it."""
    X = as_input(X)
    if sparse.issparse(X):
        return _describe_sparse(X)
    if isinstance(X, pd.DataFrame):
        if isinstance(X.columns, pd.MultiIndex):
            return _describe_by_position(X, lone_strings_are_text)
        return _describe_frame(X, _layout_of_names(X), lone_strings_are_text)
    native = nw.from_native(X, pass_through=True, eager_only=True)
    if isinstance(native, nw.DataFrame):
        for name, dtype in native.schema.items():
            if dtype in (nw.Struct, nw.Array):
                raise ValueError(f"Column {name!r} holds several values a row. Give each a column.")
        # By way of NumPy, since polars needs pyarrow to convert to pandas.
        frame = pd.DataFrame(
            {part.name: part.to_numpy() for part in native.iter_columns()}, copy=False
        )
        declared = [
            name for name, dtype in native.schema.items() if dtype in (nw.Categorical, nw.Enum)
        ]
        for name in declared:
            frame[name] = frame[name].astype("category")
        table = _describe_frame(frame, Layout.FRAME, lone_strings_are_text)
        return replace(table, resamplable=False)
    return _describe_rows(X, lone_strings_are_text)


def _layout_of_names(frame: pd.DataFrame) -> Layout:
    return Layout.FRAME if all(type(name) is str for name in frame.columns) else Layout.LABELLED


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


def _describe_rows(X: Any, lone_strings_are_text: bool) -> Table:
    rows = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if rows.ndim == 1 and len(rows) and rows.dtype.kind in "OUST":
        values = pd.Series(rows, dtype=object)
        first = next(iter(values.dropna()), None)
        if isinstance(first, str | bytes):
            text = text_column("text", values)
            return Table(Layout.TEXTS, (len(rows), 1), (text,), numeric=False)
        if isinstance(first, dict):
            frame = pd.DataFrame(X)
            return replace(_describe_frame(frame, Layout.LABELLED, False), numeric=False)
        if isinstance(first, list | tuple | np.ndarray):
            raise ValueError("The rows of X must be flat and of equal length.")
    check_array(rows, dtype=None, ensure_all_finite=False, input_name="X")
    if rows.dtype.kind in "biuf":
        low, high = np.fmin.reduce(rows, axis=None), np.fmax.reduce(rows, axis=None)
        if np.isfinite(low) and np.isfinite(high):
            gaps = float(np.isnan(rows).mean(axis=0).max()) if np.isnan(rows.min()) else 0.0
            return Table(
                Layout.ARRAY, rows.shape, missing=gaps > 0, emptiest=gaps, negative=bool(low < 0)
            )
    return _describe_by_position(pd.DataFrame(rows).infer_objects(), lone_strings_are_text)


def _describe_by_position(frame: pd.DataFrame, lone_strings_are_text: bool) -> Table:
    frame = frame.set_axis([f"x{position}" for position in range(frame.shape[1])], axis=1)
    table = _describe_frame(frame, Layout.ROWS, lone_strings_are_text)
    return replace(table, layout=Layout.ARRAY, columns=()) if table.numeric else table


def _describe_frame(frame: pd.DataFrame, layout: Layout, lone_strings_are_text: bool) -> Table:
    if 0 in frame.shape:
        raise ValueError(f"X has no rows or no columns: its shape is {frame.shape}.")
    columns = [type_column(str(name), values) for name, values in frame.items()]
    if len(columns) == 1 and lone_strings_are_text and columns[0].kind is Kind.CATEGORY:
        columns = [text_column(columns[0].name, frame.iloc[:, 0])]
    if all(column.kind in (Kind.EMPTY, Kind.IDENTIFIER) for column in columns):
        columns = [_last_resort(column, frame.iloc[:, at]) for at, column in enumerate(columns)]
    mixed_names = len({type(name) is str for name in frame.columns}) == 2
    return Table(
        layout,
        frame.shape,
        tuple(columns),
        numeric=not mixed_names and all(column.numeric for column in columns),
        missing=any(column.missing for column in columns),
        emptiest=max(column.gaps for column in columns),
        negative=any(column.negative for column in columns),
        mixed_names=mixed_names,
    )


def _last_resort(column: Column, values: pd.Series) -> Column:
    """Use a column that would have been left out, because there is no other."""
    if column.numeric:
        return replace(column, kind=Kind.NUMBER)
    if column.kind is Kind.IDENTIFIER:
        return replace(text_column(column.name, values), has_words=False, warning=column.warning)
    return replace(column, kind=Kind.CATEGORY, distinct=1)
