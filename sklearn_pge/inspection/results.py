"""The columns of a fitted search that every analysis starts from."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from sklearn_pge.base import BaseSearch
from sklearn_pge.trials import comparable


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
    return comparable(scores, forgiving=True)


def best_rows(search: Any) -> np.ndarray:
    """The rows that tie for the best score."""
    scores = rounded(finished_scores(search))
    return np.flatnonzero(scores == np.nanmax(scores))
