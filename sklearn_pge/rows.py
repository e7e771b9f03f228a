"""Find rows that are not independent of each other: those in date order, and copies."""

import warnings
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_pge.columns import ColumnReader
from sklearn_pge.columns.caller import stack_level
from sklearn_pge.columns.cells import Reading, split_table
from sklearn_pge.columns.readings import checked_reading
from sklearn_pge.evaluation.folds import count_rows, forward_folds
from sklearn_pge.evaluation.isolation import silenced

_LEAST_DATES = 10
_IN_ORDER = 0.98  # the share of rows that are no earlier than the one before
_SAMPLE = 60
_LEAST_COPIES = 0.02  # of the rows
_LEAST_ORIGINALS = 20
_BY_CHANCE = 0.05  # rows like a given one that independent columns would make
_TEXT_LENGTH = 25
_LEAST_GROUPS = 12

Rows = Literal["independent", "ordered", "grouped", "dependent"]


class Dependence(NamedTuple):
    """At most one of `times` and `copies` is set."""

    column: str | None = None
    times: np.ndarray | None = None  # of each row, by `column`
    copies: np.ndarray | None = None  # the same number for rows that are copies of each other

    def kind(self, groups: Any) -> Rows:
        if groups is not None:
            # With few groups, a training fold may have too few to split again.
            return "grouped" if len(pd.unique(np.ravel(groups))) >= _LEAST_GROUPS else "dependent"
        return (
            "ordered"
            if self.times is not None
            else "independent"
            if self.copies is None
            else "dependent"
        )

    def warn(self, class_numbers: np.ndarray | None) -> None:
        if self.times is not None and not forward_folds(self.times, class_numbers):
            warnings.warn(
                f"The rows are in the order of the dates in {self.column!r}, but some classes "
                "occur only early or only late, so the folds are shuffled. If the model is for "
                "later dates, its scores are optimistic: pass a cv that suits them.",
                stacklevel=stack_level(),
            )
        elif self.times is not None:
            warnings.warn(
                f"The rows are in the order of the dates in {self.column!r}, so each fold is "
                "validated on later rows than it is trained on. If the model is not for later "
                "dates, pass cv=KFold(shuffle=True).",
                stacklevel=stack_level(),
            )
        elif self.copies is not None:
            warnings.warn(
                f"{len(self.copies) - len(set(self.copies))} rows are copies of others, so they "
                "are kept in the same fold as those. If they come from oversampling, it is "
                "better to search without them.",
                stacklevel=stack_level(),
            )


def find_dependence(X: Any, y: Any, columns: Mapping[str, Any] | None = None) -> Dependence:
    """`columns` has the readings that the user has overruled."""
    readings = {name: checked_reading(name, value) for name, value in (columns or {}).items()}
    try:
        return _find(X, y, readings)
    except (TypeError, ValueError):  # only the user's own steps can read it
        return Dependence()


def _find(X: Any, y: Any, readings: Mapping[str, Reading]) -> Dependence:
    if np.ndim(y) != 1 or count_rows(X) < _LEAST_ORIGINALS:
        return Dependence()
    if sparse.issparse(X):
        rows = sparse.csr_array(X)
        sums = rows @ np.random.default_rng(0).random(X.shape[1])
        # A row with several values is as unlikely to recur as a text.
        is_long = np.diff(rows.indptr) >= 5
        return Dependence(copies=_copies([pd.Series(sums)], y, is_long))
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf" and not readings:
        if X.ndim != 2:
            return Dependence()
        return Dependence(copies=_copies((pd.Series(c, copy=False) for c in X.T), y))
    columns = dict(split_table(X)[0])
    index = {"the index": X.index.to_series()} if isinstance(X, pd.DataFrame) else {}
    dropped = {name for name, reading in readings.items() if reading["kind"] == "drop"}
    for name, values in (columns | index).items():
        # Leaving a date out of the model does not take the rows out of its order.
        reading = None if name in dropped else readings.get(name)
        if (times := _times_in_order(values, reading)) is not None:
            return Dependence(name, times)
    return Dependence(copies=_copies((columns[n] for n in columns if n not in dropped), y))


def _times_in_order(values: pd.Series, reading: Reading | None) -> np.ndarray | None:
    if reading["kind"] != "date" if reading else values.dtype.kind in "biufcm":
        return None
    reader = ColumnReader(reading and {"x": reading | {"parts": ["epoch"]}})
    sample = values.iloc[:: -(-len(values) // _SAMPLE)].dropna().astype(str)
    # Dates in order come in runs, and each has a digit. That spares reading most columns.
    runs = 1 + (sample.to_numpy()[1:] != sample.to_numpy()[:-1]).sum()
    if (
        not _LEAST_DATES <= runs <= sample.nunique() + 2
        or not sample.str[:40].str.contains(r"\d").mean() > 0.8
    ):
        return None
    times = None
    # The first rows are enough to show that a long column is no date, or is out of order.
    for part in (values.iloc[:: -(-len(values) // 1000)], values):
        with silenced():
            read = reader.fit_transform(pd.DataFrame({"x": part.to_numpy()}))
        if "x_epoch" not in read.columns:
            return None
        times = np.asarray(read["x_epoch"], float)
        steps = np.diff(times[~np.isnan(times)])
        if max((steps >= 0).mean(), (steps <= 0).mean()) < _IN_ORDER:
            return None
        if abs(np.sign(steps).sum()) < 0.8 * np.count_nonzero(steps) or _recurs(times):
            return None
    return times


def _recurs(times: np.ndarray) -> bool:
    """Whether the dates start again, as in one series after another."""
    known = pd.Series(times).dropna().reset_index(drop=True)
    return not abs(known.corr(pd.Series(known.index), method="spearman")) > 0.95


def _copies(columns: Any, y: Any, is_long: Any = False) -> np.ndarray | None:
    n_rows = len(y)
    same, log_chance = np.zeros(n_rows, np.int64), np.log(n_rows) * (1 - 2 * is_long)
    for values in columns:
        is_text = values.dtype.kind not in "biufcmM"
        codes, levels = pd.factorize(
            values.astype(str) if is_text else values, use_na_sentinel=False
        )
        if len(levels) == n_rows and (is_text or _are_whole(levels)):
            continue  # an identifier, which copies may have been given afterwards
        same, distinct = pd.factorize(same * len(levels) + codes)
        if len(distinct) > (1 - _LEAST_COPIES) * n_rows:
            return None
        log_chance = log_chance + np.log(np.bincount(codes) / n_rows)[codes]
        if is_text:
            is_long = np.array([len(str(level)) >= _TEXT_LENGTH for level in levels])
            log_chance = log_chance - np.log(n_rows) * is_long[codes]
    is_copy = (np.bincount(same)[same] > 1) & (log_chance < np.log(_BY_CHANCE))
    if is_copy.mean() < 2 * _LEAST_COPIES:
        return None
    # Rows that are alike by nature, and not by copying, often differ in y.
    n_targets = pd.Series(np.asarray(y)).groupby(same).transform("nunique").to_numpy()
    copies = pd.factorize(np.where(is_copy, same, n_rows + np.arange(n_rows)))[0]
    return (
        copies
        if (n_targets[is_copy] == 1).mean() > 0.9 and copies.max() >= _LEAST_ORIGINALS
        else None
    )


def _are_whole(values: Any) -> bool:
    return values.dtype.kind in "iuf" and not np.any(np.asarray(values[:99], float) % 1)
