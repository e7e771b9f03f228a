"""The columns of a fitted search that every analysis starts from."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier

from sklearn_pge.base import BaseSearch
from sklearn_pge.grammar import Derivation
from sklearn_pge.trials import comparable

_OWN_SCORES: dict[Any, str] = {
    ClassifierMixin.score: "accuracy",
    KNeighborsClassifier.score: "accuracy",
    RegressorMixin.score: "R²",
}
# A report makes a dozen analyses, and deriving would be the larger part of each.
_DERIVED: WeakKeyDictionary[Any, tuple[Any, list[Derivation]]] = WeakKeyDictionary()


def results_of(search: Any) -> dict[str, Any]:
    """``cv_results_``, once it is certain that `search` is one of ours and is fitted."""
    if not isinstance(search, BaseSearch):
        raise TypeError(
            f"Expected a fitted GrammarSearchCV or DataPipelineSearchCV; got "
            f"{type(search).__name__}."
        )
    if "cv_results_" not in vars(search):
        raise NotFittedError(f"This {type(search).__name__} is not fitted yet: call fit first.")
    return vars(search)["cv_results_"]


def finished_scores(search: Any) -> np.ndarray:
    """The score that the search maximised, and NaN for each candidate that did not finish."""
    results = results_of(search)
    finished = results["status"] == "ok"
    if not finished.any():
        raise ValueError("No candidate of this search finished.")
    return np.where(finished, results["estimate"], np.nan)


def rounded(scores: Any) -> Any:
    """Scores to compare, so that the order of a sum breaks no tie."""
    return comparable(scores, rounded=True)


def best_rows(search: Any) -> np.ndarray:
    """The rows that tie for the best score."""
    scores = rounded(finished_scores(search))
    return np.flatnonzero(scores == np.nanmax(scores))


def winning_row(search: Any) -> int:
    """``best_index_``, or the best row of a search that names no winner."""
    first = int(best_rows(search)[0])
    return getattr(search, "best_index_", first)


def estimated_scores(search: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each finished or dropped candidate's score, else NaN, and which of them were raised.

    A model that diverges can score -1e12, which would drown everything else in a regression or on
    an axis. Such scores are raised to a floor, which no score between 0 and 1 is ever below.
    """
    best = np.nanmax(finished_scores(search))
    results = results_of(search)
    scores = np.where(np.isin(results["status"], ["ok", "dropped"]), results["estimate"], np.nan)
    low = np.quantile(scores[np.isfinite(scores)], 0.1, method="higher")
    floor = low - (max(3 * (best - low), abs(best)) or np.inf)
    return np.maximum(scores, floor), scores < floor


def derivations_of(search: Any) -> list[Derivation]:
    """The derivation of each row."""
    params = results_of(search)["params"]
    if search not in _DERIVED or _DERIVED[search][0] is not params:
        _DERIVED[search] = params, [search.grammar_.derivation(row) for row in params]
    return _DERIVED[search][1]


def metric_key(search: Any) -> str:
    """How the keys of ``cv_results_`` end for the metric that the search maximised."""
    prefix = "rank_test_"
    keys = [key.removeprefix(prefix) for key in results_of(search) if key.startswith(prefix)]
    return search.refit if search.refit in keys else keys[0]


def metric_name(search: Any) -> str:
    """What to call the metric that the search maximised."""
    if search.scoring is None:
        methods = (getattr(type(model), "score", None) for model in search.grammar_.models)
        names = {_OWN_SCORES.get(m) or getattr(m, "metric_name", "score") for m in methods}
        return names.pop() if len(names) == 1 else "score"
    return search.scoring if isinstance(search.scoring, str) else metric_key(search)


def baseline_of(search: Any) -> float | None:
    """The baseline's score, where there is one and it finished."""
    score = getattr(search, "baseline_score_", np.nan)
    return None if np.isnan(score) else score
