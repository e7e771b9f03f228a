"""A search's model with test data, and its scores there by the search's own metric."""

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
    def predictions(self) -> Predictions:
        """The model, remembering what it predicts for all of X."""
        return Predictions(self.model)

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

    @property
    def needs_pipeline(self) -> bool:
        """Whether scoring takes more than predictions, as the model's own `score` may."""
        return self.scoring.needs_pipeline or None in self.scoring.scorers.values()

    def outputs(self, X: Any) -> np.ndarray:
        """A regressor's predictions as one column, or a classifier's as one for each class."""
        if is_classifier(self.model) and hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(X)
        predicted = np.reshape(self.model.predict(X), (-1, 1))
        return predicted == self.model.classes_ if is_classifier(self.model) else predicted

    @cached_property
    def can_stack(self) -> bool:
        """Whether several samples may be predicted as one X, which saves a pipeline's overhead.

        Not so where a step looks at the index, or at other rows.
        """
        if self.target is None:
            return False
        rows = np.arange(self.n_rows)[-50:]
        alone, twice = (self.columns.mixed(r, 0, r) for r in (rows, np.tile(rows, 2)))
        expected = np.tile(self.outputs(alone), (2, 1))
        try:
            return np.allclose(self.outputs(twice), expected, rtol=1e-4, atol=0)
        except Exception:  # a user's step may raise anything on rows that it does not know
            return False

    def scores(self, samples: np.ndarray, at: int, donors: np.ndarray) -> np.ndarray:
        """The score on each row of `samples`, with column `at` taken from that of `donors`."""
        if self.needs_pipeline or not self.can_stack:
            pairs = zip(samples, donors, strict=True)
            return np.array(
                [self.score(self.model, self.columns.mixed(r, at, d), r) for r, d in pairs]
            )
        X = self.columns.mixed(samples.ravel(), at, donors.ravel())
        whole, size = Predictions(self.model), samples.shape[1]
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
            return attribute(X)[self.rows]

        method.__name__ = name
        return method
