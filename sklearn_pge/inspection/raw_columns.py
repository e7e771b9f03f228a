"""The user's own columns: their names, how the model reads them, and X with one replaced."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from sklearn_pge.columns import ColumnReader
from sklearn_pge.columns.cells import Reading, split_table


def readings_of(model: Any) -> dict[str, Reading]:
    """How a fitted model reads each column. Empty unless all of X passes a ColumnReader first."""
    if isinstance(model, ColumnReader):
        return model.readings_
    if isinstance(model, Pipeline):
        return readings_of(model[0])
    if isinstance(model, FixedThresholdClassifier):
        return readings_of(model.estimator_)
    if isinstance(model, VotingClassifier | VotingRegressor):
        first, *others = map(readings_of, model.estimators_)
        return first if all(other == first for other in others) else {}
    return {}


class RawColumns:
    """X by columns. It stays in its own container, which is the one that the model takes."""

    def __init__(self, X: Any) -> None:
        self.X = X
        self._values = {} if sparse.issparse(X) else split_table(X)[0]
        #: As ColumnReader has them.
        self.names = list(self._values) or [f"x{at}" for at in range(X.shape[1])]
        #: As the user has them, since a pandas frame's need not be strings.
        self.labels = X.columns if isinstance(X, pd.DataFrame) else pd.Index(self.names)

    def values(self, at: int) -> pd.Series:
        if sparse.issparse(self.X):
            return pd.Series(self.X[:, [at]].toarray().ravel())
        return self._values[self.names[at]].reset_index(drop=True)

    def mixed(self, rows: np.ndarray, at: int, donors: np.ndarray) -> Any:
        """These `rows` of X, with the values that the rows `donors` have in column `at`."""
        X = self.X
        if len(self.names) == 1 and not isinstance(X, pd.DataFrame):
            return _safe_indexing(X, donors)
        if isinstance(X, pd.DataFrame):
            frame = X.take(rows)
            frame.isetitem(at, X.iloc[:, at].take(donors).set_axis(frame.index))
            # pandas cannot align repeated labels, and a step may need it to.
            repeats_rows = frame.index.has_duplicates and X.index.is_unique
            return frame.reset_index(drop=True) if repeats_rows else frame
        if isinstance(table := nw.from_native(X, pass_through=True), nw.DataFrame):
            return table[rows].with_columns(table.get_column(self.names[at])[donors]).to_native()
        if sparse.issparse(X):
            parts = [X[rows, :at], X[:, [at]][donors], X[rows, at + 1 :]]
            return sparse.hstack(parts, format="csr")
        if isinstance(X, np.ndarray) and X.ndim == 2:
            array = X[rows]
            array[:, at] = X[donors, at]
            return array
        pairs = zip(_safe_indexing(X, rows), _safe_indexing(X, donors), strict=True)
        return [_mixed_row(row, donor, at, self.names[at]) for row, donor in pairs]


def _mixed_row(row: Any, donor: Any, at: int, name: str) -> Any:
    if not isinstance(row, Mapping):
        return [*row[:at], donor[at], *row[at + 1 :]]
    kept = {key: value for key, value in row.items() if str(key) != name}
    return kept | {key: value for key, value in donor.items() if str(key) == name}
