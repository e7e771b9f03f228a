"""A search's model with test data, and its scores there by the search's own metric."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import _safe_indexing, get_tags

from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.evaluation.metadata import take_rows
from sklearn_pge.evaluation.scoring import Predictions, Scoring
from sklearn_pge.inputs import checked_data
from sklearn_pge.inspection.raw_columns import RawColumns, readings_of
from sklearn_pge.inspection.results import metric_name, results_of

_DEFAULT_SCORING = {"accuracy": "accuracy", "R²": "r2"}


class HeldOut:
    def __init__(self, search: Any, X: Any, y: Any, metadata: dict[str, Any]) -> None:
        results_of(search)
        if not hasattr(search, "best_estimator_"):
            raise ValueError("This search has no fitted model to explain. Fit it with refit=True.")
        self.model = search.best_estimator_
        if y is None and get_tags(search).target_tags.required:
            raise ValueError("Pass y as well as X: the model is scored on them.")
        X, self.y, self.metadata, *_ = checked_data(X, y, metadata, None, guessed=False)
        self.X, self.n_rows = search._read(X), count_rows(X)
        self.weights = self.metadata.get("sample_weight")
        self.readings = readings_of(self.model)
        self.metric = metric_name(search)
        scoring = _DEFAULT_SCORING.get(self.metric) if search.scoring is None else search.scoring
        self.scoring = Scoring(scoring, search.refit, folds_lack_classes=True).only_target()
        if unused := set(self.metadata) - self.scoring.used(self.metadata) - {"sample_weight"}:
            raise TypeError(f"No scorer takes {min(unused)!r}.")

    @cached_property
    def columns(self) -> RawColumns:
        return RawColumns(self.X)

    @cached_property
    def target(self) -> np.ndarray | None:
        """y as a vector, for a classifier or regressor with one output."""
        if not is_classifier(self.model) and not is_regressor(self.model):
            return None
        y = np.asarray(self.y)
        if y.shape not in ((self.n_rows,), (self.n_rows, 1)):
            return None
        return y.ravel().astype(float) if is_regressor(self.model) else np.array(y.ravel().tolist())

    def used_columns(self) -> list[int]:
        """The places of the columns that the model's ColumnReader does not drop."""
        readings = map(self.readings.get, self.columns.names)
        return [
            at for at, reading in enumerate(readings) if not reading or reading["kind"] != "drop"
        ]

    def score(self, model: Any, X: Any, rows: np.ndarray) -> float:
        """The score of `model` on X, which stands for these rows of the test data."""
        y = None if self.y is None else _safe_indexing(self.y, rows)
        scores, _ = self.scoring(model, X, y, take_rows(self.metadata, rows, self.n_rows))
        return scores[self.scoring.target(scores)]

    def scores(self, samples: Sequence[np.ndarray], at: int, donors: np.ndarray) -> np.ndarray:
        """The score on each sample of rows, with column `at` taken from its row of `donors`."""
        if self.scoring.needs_pipeline or None in self.scoring.scorers.values():
            pairs = zip(samples, donors, strict=True)
            return np.array(
                [self.score(self.model, self.columns.mixed(r, at, d), r) for r, d in pairs]
            )
        # One call predicts all samples, since on few rows a pipeline's time is mostly overhead.
        X = self.columns.mixed(np.ravel(samples), at, donors.ravel())
        whole, size = Predictions(self.model), len(samples[0])
        parts = (_Part(whole, slice(start, start + size)) for start in range(0, donors.size, size))
        return np.array([self.score(p, X, rows) for p, rows in zip(parts, samples, strict=True)])


class _Part(Predictions):
    """Gives a metric one stretch of the predictions for a longer X."""

    def __init__(self, whole: Predictions, rows: slice) -> None:
        super().__init__(whole)
        self.rows = rows

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.model, name)
        if not callable(attribute):
            return attribute

        def method(X: Any) -> Any:
            found = attribute(X)
            # With several outputs, predict_proba gives an array for each.
            is_listed = isinstance(found, list) and name == "predict_proba"
            return [each[self.rows] for each in found] if is_listed else found[self.rows]

        method.__name__ = name
        return method
