"""Partial dependence on a raw column.

scikit-learn's function would write a grid of floats into the column. Here the values come from
other rows of X, so "$1,200" or "3 May 2021" reaches the model as the user wrote it.
"""

import calendar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_pge.columns import ColumnReader
from sklearn_pge.columns.cells import Reading, as_text
from sklearn_pge.columns.dates import DATE_PARTS
from sklearn_pge.columns.inference import holds_numbers
from sklearn_pge.evaluation.isolation import silenced
from sklearn_pge.inspection.held_out import HeldOut

_ROWS = 200
_POINTS = 20
_LEVELS = 10
_PERIODS = 12
_VIEWS = 2
_CYCLES: dict[str, Any] = {
    "month": calendar.month_abbr,
    "weekday": calendar.day_abbr,
    "hour": range(24),
}


@dataclass(frozen=True)
class Curve:
    """The mean prediction of each output, as a column takes each value of `grid`."""

    name: str
    #: Numbers, dates, or the names of categories.
    grid: np.ndarray
    #: For each point of the grid, the rows that have such a value.
    donors: list[np.ndarray]
    deciles: np.ndarray | None = None
    #: Of shape (n_outputs, n_points). A classifier has an output for each class.
    means: Any = None


def curves_of(test: HeldOut, at: int) -> list[Curve]:
    """One for a number or a category, two for a date, and none for a text."""
    rng = np.random.default_rng(0)
    weights = np.ones(test.n_rows) if test.weights is None else test.weights
    rows = np.sort(rng.permutation(np.flatnonzero(weights))[:_ROWS])
    name, curves = test.columns.names[at], []
    for curve in _grids(name, test.columns.values(at), test.readings.get(name)):
        if len(curve.grid) > 1:
            donors = [rng.choice(own, len(rows)) for own in curve.donors]
            means = np.average(_outputs(test, rows, at, donors), 1, weights[rows])
            curves.append(replace(curve, means=means.T))
    return sorted(curves, key=lambda curve: -np.ptp(curve.means, axis=1).max())[:_VIEWS]


def _outputs(test: HeldOut, rows: np.ndarray, at: int, donors: list[np.ndarray]) -> np.ndarray:
    """Of shape (n_points, n_rows, n_outputs)."""
    if not test.can_stack:
        return np.array([test.outputs(test.columns.mixed(rows, at, own)) for own in donors])
    X = test.columns.mixed(np.tile(rows, len(donors)), at, np.concatenate(donors))
    return test.outputs(X).reshape(len(donors), len(rows), -1)


def _grids(name: str, values: pd.Series, reading: Reading | None) -> list[Curve]:
    if reading is None and holds_numbers(values):
        reading = {"kind": "number"}
    reader = ColumnReader({name: reading} if reading else None, fixed=bool(reading))
    frame = pd.DataFrame({name: values})
    with silenced():
        reading = reader.fit(frame).readings_[name]
    if reading["kind"] == "category":
        return [_categories(name, values)]
    if reading["kind"] not in ("number", "duration", "date"):
        return []
    if reading["kind"] == "date":
        reading = reading | {"parts": list(DATE_PARTS)}
    reader = ColumnReader({name: reading}, fixed=True).set_output(transform="default")
    read = reader.fit_transform(frame)
    if reading["kind"] == "date":
        return _dates(name, read)
    unit = " (seconds)" if reading["kind"] == "duration" else ""
    return [_numbers(name + unit, read[name].dropna())]


def _numbers(name: str, numbers: pd.Series) -> Curve:
    grid, deciles = np.unique(numbers), None
    if len(grid) > _POINTS:
        deciles = np.quantile(numbers, np.arange(1, 10) / 10)
        # As in scikit-learn, the tails are cut, unless nearly all rows have one value.
        inner = np.unique(np.quantile(numbers, np.linspace(0.05, 0.95, _POINTS), method="nearest"))
        grid = inner if len(inner) > 3 else grid[np.linspace(0, len(grid) - 1, _POINTS, dtype=int)]
    return Curve(name, grid, [numbers.index[numbers == x].to_numpy() for x in grid], deciles)


def _categories(name: str, values: pd.Series) -> Curve:
    texts = values.astype(object).map(as_text, na_action="ignore").replace("", None)
    texts = texts.fillna("(missing)")
    common = texts.value_counts().index[:_LEVELS]
    name += f" ({_LEVELS} most frequent)" * (texts.nunique() > _LEVELS)
    return Curve(name, common.to_numpy(object), [np.flatnonzero(texts == x) for x in common])


def _dates(name: str, parts: pd.DataFrame) -> list[Curve]:
    """The trend, and each cycle. A point averages many dates, so the others do not show in it."""
    parts = parts.dropna()
    if parts.empty:
        return []
    days = parts[f"{name}_epoch"]
    periods = days.groupby(np.ceil(days.rank(pct=True) * _PERIODS))
    middles = (periods.median().to_numpy() * 86_400).astype("M8[s]")
    curves = [Curve(name, middles, [rows.to_numpy() for rows in periods.groups.values()])]
    for part, names in _CYCLES.items():
        groups: dict[Any, Any] = dict(days.groupby(parts[f"{name}_{part}"].astype(int)).groups)
        grid = np.array([names[number] for number in groups])
        curves.append(Curve(f"{name}: {part}", grid, [own.to_numpy() for own in groups.values()]))
    return curves
