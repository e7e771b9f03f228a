"""The methods and attributes that a search takes from its best pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sklearn_pge.evaluation.scoring import Scoring
from sklearn_pge.spaces.table import as_numbers

_BY_HAND = "grammar_.build(best_params_) gives the best pipeline, to fit by hand."
_PROBABILITY_METRICS = ("neg_log_loss", "neg_brier_score", "d2_log_loss_score", "d2_brier_score")


def _delegated(name: str) -> Any:
    def method(self: "BestEstimatorMixin", X: Any) -> Any:
        winner = self._winner()
        with self._noting_container(X):
            X = X if name == "inverse_transform" else self._read(X)
            if name not in ("decision_function", "predict_log_proba") or hasattr(winner, name):
                return getattr(winner, name)(X)
            logs = np.log(np.clip(winner.predict_proba(X), np.finfo(float).eps, 1))
            is_margin = name == "decision_function" and logs.shape[1] == 2
            return logs[:, 1] - logs[:, 0] if is_margin else logs

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"Call `{name}` on the best pipeline. Needs `refit`."
    return available_if(lambda search: search._offers(name))(method)


class BestEstimatorMixin(ABC):
    scoring: Any
    refit: Any
    scorer_: Any
    _container: str | None = None  # the class of the X given to `fit`
    _number_columns: list[str] | None = None  # of a frame that needed no ColumnReader

    @abstractmethod
    def _models(self) -> list[Any]:
        """Estimators like those that may end a pipeline, as known without data."""

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None, **params: Any) -> float:
        """The best pipeline's score, by the metric that the search maximised. Needs `refit`.

        Parameters
        ----------
        X : rows or texts, in the form that `fit` was given
        y : array-like of shape (n_samples,), default=None
        sample_weight : array-like of shape (n_samples,), default=None
        **params : dict
            Other metadata, for the scorers that take it by that name.

        Returns
        -------
        float
        """
        self._check_refit("score")
        winner = self._winner()
        given = {
            k: v for k, v in {"sample_weight": sample_weight, **params}.items() if v is not None
        }
        scoring = Scoring(self.scoring, self.refit)
        if self.scoring is not None:
            scoring.scorers = self.scorer_ if scoring.several else {"score": self.scorer_}
        if unused := set(params) - scoring.used(given):
            raise TypeError(f"No scorer takes {min(unused)!r}.")
        with self._noting_container(X):
            scores, _ = scoring(winner, self._read(X), y, given)
        return scores[scoring.target(scores)]

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")
    inverse_transform = _delegated("inverse_transform")

    @property
    def classes_(self) -> np.ndarray:
        """The labels, where the best pipeline is a classifier."""
        return self._winner().classes_

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return self._winner().n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns seen in `fit`, where they are all strings."""
        return self._winner().feature_names_in_

    def _offers(self, name: str) -> bool:
        """Only what every possible winner can do, since meta-estimators ask both before and after
        `fit`, and of clones with different winners."""
        self._check_refit(name)
        models = self._models()
        if self.scoring in _PROBABILITY_METRICS:  # the others will fail
            models = [model for model in models if hasattr(model, "predict_proba")]
        needed = "predict_proba" if name == "predict_log_proba" else name
        lacking = [model for model in models if not hasattr(model, needed)]
        if name == "decision_function" and not all(hasattr(m, "predict_proba") for m in models):
            # Log odds stand in, or a mix of models would have no method for ROC curves at all.
            lacking = [model for model in lacking if not hasattr(model, "predict_proba")]
        if lacking:
            raise AttributeError(
                f"The winner may be {type(lacking[0]).__name__}, which has no {name}. Where it "
                f"is another, call best_estimator_.{name}."
            )
        return bool(models)

    def _read(self, X: Any) -> Any:
        return as_numbers(X, self._number_columns) if self._number_columns else X

    def _check_refit(self, name: str) -> None:
        if not self.refit:
            raise AttributeError(f"{name} needs refit, but this search has refit=False. {_BY_HAND}")

    def _winner(self) -> Any:
        check_is_fitted(self, "cv_results_")
        if "best_estimator_" not in vars(self):
            raise NotFittedError(f"The search has results, but did not refit. {_BY_HAND}")
        return vars(self)["best_estimator_"]

    @contextmanager
    def _noting_container(self, X: Any) -> Iterator[None]:
        """Add the likely cause to a step's error, which names only the step's own trouble."""
        try:
            yield
        except Exception as error:
            if self._container not in (None, type(X).__name__):
                row = " For one row, pass X.iloc[[0]] or pandas.DataFrame([row])."
                is_row = self._container == "DataFrame" and isinstance(X, dict | pd.Series)
                error.add_note(
                    f"X is of type {type(X).__name__} here, but was of type {self._container} in "
                    f"fit. The best pipeline expects the same form.{row if is_row else ''}"
                )
            raise
