"""What both searches show to scikit-learn: `fit`, the winner's methods, tags and routing."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, estimator_html_repr, get_tags
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sklearn_pge.evaluation.metadata import stated_requests
from sklearn_pge.evaluation.scoring import Scoring
from sklearn_pge.fitting import fit_search
from sklearn_pge.grammar import Grammar

_BY_HAND = "grammar_.build(best_params_) gives the best pipeline, to fit by hand."


def _delegated(name: str) -> Any:
    def has_method(search: "BaseSearch") -> bool:
        search._check_refit(name)
        fitted = getattr(search, "best_estimator_", None)
        models = search._models() if fitted is None else [fitted]
        return any(hasattr(model, name) for model in models)

    def method(self: "BaseSearch", X: Any) -> Any:
        winner = self._winner()
        with self._noting_container(X):
            return getattr(winner, name)(X)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"Call `{name}` on the best pipeline. Needs `refit`."
    return available_if(has_method)(method)


class BaseSearch(MetaEstimatorMixin, BaseEstimator, ABC):
    scoring: Any
    refit: Any
    cv: Any
    _has_baseline = False
    _container: str | None = None  # the class of the X given to `fit`

    @abstractmethod
    def _grammar(self, X: Any, y: Any, *, weighted: bool) -> Grammar:
        """The grammar to search on this data."""

    @abstractmethod
    def _models(self) -> list[Any]:
        """Estimators like those that may end a pipeline, as known without data."""

    @abstractmethod
    def _given_objects(self) -> list[Any]:
        """The user's own estimators, which may carry metadata requests."""

    def _builtin_name(self) -> str | None:
        return None

    def _guesses_task(self) -> bool:
        return False

    def fit(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Search, and fit the best pipeline on all rows.

        Parameters
        ----------
        X : frame, array, sparse matrix or list, of n_samples rows or texts
        y : array-like of shape (n_samples,), default=None
        sample_weight : array-like of shape (n_samples,), default=None
            Reaches every step and scorer that takes it, with metadata routing on or off.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group are never on both sides of a fold, unless `cv` is a splitter that
            takes no groups.
        **params : dict
            Other metadata, for the steps, scorers and splitter that take it by that name, or
            for one step as ``step__parameter``.

        Returns
        -------
        self
        """
        fit_search(self, X, y, {"sample_weight": sample_weight, "groups": groups, **params})
        self._container = type(X).__name__
        return self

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
            scores, _ = scoring(winner, X, y, given)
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

    def _repr_mimebundle_(self, **keywords: Any) -> dict[str, str]:
        """In a notebook, the winner's diagram follows the search's own."""
        bundle = super()._repr_mimebundle_(**keywords)
        if "text/html" in bundle and hasattr(self, "best_estimator_"):
            bundle["text/html"] += estimator_html_repr(self.best_estimator_)
        return bundle

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        models = [get_tags(m) for m in self._models() if hasattr(m, "__sklearn_tags__")]
        if model := next((m for m in models if m.estimator_type), None):
            tags.estimator_type = model.estimator_type
            tags.classifier_tags = deepcopy(model.classifier_tags)
            tags.regressor_tags = deepcopy(model.regressor_tags)
            tags.input_tags.pairwise = model.input_tags.pairwise
            tags.target_tags.required = model.target_tags.required
        return tags

    def get_metadata_routing(self) -> MetadataRequest:
        """Request `sample_weight`, `groups`, and what the scorers, splitter and steps request.

        Returns
        -------
        MetadataRequest
        """
        request = super().get_metadata_routing()
        scorers = [s for s in Scoring(self.scoring, False).scorers.values() if s is not None]
        to_score = {"sample_weight"}.union(*(stated_requests(s, "score") for s in scorers))
        to_fit = to_score.union(
            {"groups"},
            stated_requests(self.cv, "split"),
            *(stated_requests(value, "fit") for value in self._given_objects()),
        )
        for method, names in ((request.fit, to_fit), (request.score, to_score)):
            for name in sorted(names):
                if method.requests.get(name) is None:
                    method.add_request(param=name, alias=True)
        return request
