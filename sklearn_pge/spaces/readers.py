"""Stateless steps that turn raw columns into numbers or clean strings.

A fitted pipeline must load where this package is absent, so no step may refer to a function of
ours: each is a FunctionTransformer around pandas, NumPy or the `operator` module. The steps do not
depend on the dtypes seen in `fit`, which change as soon as a value is missing.
"""

from collections.abc import Callable
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_pge.spaces.columns import Column, Kind
from sklearn_pge.spaces.table import Layout, Table
from sklearn_pge.spaces.written import BLANK, ISO, NEGATIVE, NUMBER, Notation

DATE_PARTS = ("year", "month", "day", "day_of_week", "hour")

Steps = list[tuple[str, Any]]


def stateless(function: Callable[..., Any], **arguments: Any) -> FunctionTransformer:
    """Return a step that calls the function and keeps the names of the columns."""
    return FunctionTransformer(function, kw_args=arguments or None, feature_names_out="one-to-one")


def name_columns(table: Table) -> Any:
    """Return the step that gives X the column names that were typed, or None if it has them."""
    if table.layout is Layout.ROWS:
        return stateless(pd.DataFrame)
    if table.layout is not Layout.LABELLED:
        return None
    steps = [
        ("frame", FunctionTransformer(pd.DataFrame)),
        ("names", FunctionTransformer(methodcaller("rename", columns=str))),
    ]
    if table.mixed_names:
        # Every `fit` in scikit-learn refuses such names, and a frozen step has none to run.
        return Pipeline([(name, FrozenEstimator(step)) for name, step in steps])
    return Pipeline(steps)


def pick_column(name: str) -> FunctionTransformer:
    """Return the step that takes one column out of a frame."""
    return FunctionTransformer(itemgetter(name), feature_names_out="one-to-one")


def read_text() -> Pipeline:
    """Return the steps that make strings of one column, with "" for a missing value."""
    return Pipeline(
        [
            ("objects", stateless(np.asarray, dtype="object")),
            ("strings", stateless(pd.Series, dtype="string")),
            ("fill", _call("fillna", "")),
        ]
    )


def read_categories() -> Pipeline:
    """Return the steps that make strings of columns, so that " 1", 1 and 1.0 are one category."""
    return Pipeline(
        [
            *_strings(),
            ("levels", _call("astype", "category")),  # So that each level is trimmed only once.
            ("trim", _call("map", str.strip)),
            ("whole", _call("map", methodcaller("removesuffix", ".0"))),
        ]
    )


def read_numbers(columns: list[Column]) -> Any:
    """Return the step that makes floats of numbers, dates and durations, with NaN for no value."""
    groups: dict[tuple[Kind, Notation | None, bool], list[str]] = {}
    for column in columns:
        groups.setdefault((column.kind, column.notation, column.sparse), []).append(column.name)
    if len(groups) == 1:
        return _reader(*next(iter(groups)))
    return ColumnTransformer(
        [
            (f"{kind.value}{number}", _reader(kind, notation, sparse), names)
            for number, ((kind, notation, sparse), names) in enumerate(groups.items())
        ]
    )


def _reader(kind: Kind, notation: Notation | None, sparse: bool) -> Pipeline:
    if sparse:
        return Pipeline([("frame", stateless(pd.DataFrame)), *_floats()])
    if kind is Kind.DATE:
        return Pipeline([*_parse_dates(notation), ("parts", _date_parts())])
    if kind is Kind.DURATION:
        seconds = [
            *_frame("object"),
            ("parse", _call("apply", pd.to_timedelta)),
            ("seconds", _call("apply", methodcaller("div", pd.Timedelta(seconds=1)))),
        ]
        return Pipeline(seconds + _floats())
    return Pipeline(_parse_numbers(notation) + _floats())


def _call(method: str, *arguments: Any, **keywords: Any) -> FunctionTransformer:
    return stateless(methodcaller(method, *arguments, **keywords))


def _strings() -> Steps:
    return [*_frame("string"), ("fill", _call("fillna", ""))]


def _frame(dtype: str) -> Steps:
    return [("frame", stateless(pd.DataFrame)), ("cast", _call("astype", dtype))]


def _floats() -> Steps:
    return [
        ("floats", _call("to_numpy", dtype="float64", na_value=np.nan)),
        ("finite", stateless(np.nan_to_num, nan=np.nan, posinf=np.nan, neginf=np.nan)),
    ]


def _parse_numbers(notation: Notation | None) -> Steps:
    """Return steps after which `float` takes every value. It is exact, unlike pandas.to_numeric."""
    fill = ("fill", _call("replace", {pd.NA: np.nan}))
    if notation is None:
        return [("frame", stateless(pd.DataFrame)), fill]
    # Not as strings: 3.5 among decimal commas is a number already, and must keep its point.
    steps = [*_frame("object"), ("trim", _call("replace", regex=notation.noise, value=""))]
    if notation.odd_signs:
        steps.append(("signs", _call("replace", regex=NEGATIVE[0], value=NEGATIVE[1])))
    if notation.decimal_comma:
        steps.append(("point", _call("replace", regex=",", value=".")))
    unread = rf"(?i)^(?!\s*{NUMBER}\s*$)" if notation.lenient else BLANK
    return [*steps, ("blanks", _call("replace", regex=unread, value=np.nan)), fill]


def _parse_dates(notation: Notation | None) -> Steps:
    if notation is None:
        parse = _call("apply", pd.to_datetime, format=ISO, utc=True)
        return [("frame", stateless(pd.DataFrame)), ("parse", parse)]
    errors = "coerce" if notation.lenient else "raise"
    parse = _call("apply", pd.to_datetime, format=notation.date_format, errors=errors, utc=True)
    tidy = _call("replace", regex=f"{BLANK}|{notation.noise}", value="")
    return [*_strings(), ("tidy", tidy), ("parse", parse)]


def _date_parts() -> FeatureUnion:
    days = [
        ("since", _call("apply", methodcaller("sub", pd.Timestamp("1970-01-01", tz="UTC")))),
        ("days", _call("apply", methodcaller("div", pd.Timedelta(days=1)))),
    ]
    parts = [(part, _call("apply", attrgetter(f"dt.{part}"))) for part in DATE_PARTS]
    return FeatureUnion([("days", Pipeline(days)), *parts])
