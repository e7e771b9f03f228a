"""How much a search gained and how soon, as in Table 1 of Quemy (DOLAP 2019)."""

import math
from typing import Any

import numpy as np

from sklearn_pge.inspection.results import best_rows, finished_scores, results_of, rounded


def normalized_score(search: Any, space: Any) -> float:
    """Rescale a search's best score so that the worst possible pipeline is 0 and the best is 1.

    Parameters
    ----------
    search : fitted GrammarSearchCV or DataPipelineSearchCV
    space : fitted search, or array-like of float
        The scores of the whole space on the same folds, or only its lowest and highest. NaN is
        ignored. Get them from a search with ``strategy="exhaustive"`` and ``racing=False``.

    Returns
    -------
    float
        ``(best - min) / (max - min)``: 1 where the search found the optimum.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import normalized_score
    >>> X, y = load_wine(return_X_y=True)
    >>> grammar = Grammar("Model := DecisionTreeClassifier(max_depth=i(1, 6))")
    >>> whole = GrammarSearchCV(grammar, strategy="exhaustive", racing=False, random_state=0)
    >>> short = GrammarSearchCV(grammar, n_iter=3, random_state=0)
    >>> normalized_score(short.fit(X, y), whole.fit(X, y)) > 0.8
    True
    """
    best = np.nanmax(finished_scores(search))
    if hasattr(space, "fit"):
        if "dropped" in results_of(space)["status"]:
            raise ValueError(
                "Racing dropped candidates of `space`, so its lowest score is unknown. "
                "Fit it with racing=False."
            )
        space = finished_scores(space)
    scores = np.asarray(space, dtype=float)
    scores = scores[np.isfinite(scores)]
    if not scores.size:
        raise ValueError("`space` holds no score.")
    low, high = scores.min(), scores.max()
    if not rounded(low) <= rounded(best) <= rounded(high):
        raise ValueError(
            f"The search's best score, {best:.6g}, is outside the scores of `space`, {low:.6g} to "
            f"{high:.6g}. Both need the same grammar, folds, scoring and random_state."
        )
    return 1.0 if rounded(best) == rounded(high) else float((best - low) / (high - low))


def improvement_interval(search: Any, baseline: float | None = None) -> tuple[int, int] | None:
    """Count the candidates that a search needed to beat the baseline, and to reach its best.

    Parameters
    ----------
    search : fitted GrammarSearchCV or DataPipelineSearchCV
    baseline : float, default=None
        The score to beat. None is ``baseline_score_``, which only `DataPipelineSearchCV` has.

    Returns
    -------
    (int, int) or None
        Both counts include the candidate itself, but not the baseline's own row. None where
        nothing beat the baseline.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import StandardScaler
    >>> from sklearn.svm import SVC
    >>> from sklearn_pge import DataPipelineSearchCV
    >>> from sklearn_pge.inspection import improvement_interval
    >>> search = DataPipelineSearchCV(SVC(), {"scale": [None, StandardScaler()]}, random_state=0)
    >>> improvement_interval(search.fit(*load_wine(return_X_y=True)))
    (1, 1)
    """
    scores = finished_scores(search)
    has_baseline = hasattr(search, "baseline_score_")
    if baseline is None:
        if not has_baseline:
            raise ValueError(f"A {type(search).__name__} has no baseline: pass `baseline`.")
        baseline = search.baseline_score_
    if math.isnan(baseline):
        raise ValueError("The baseline has no score. Pass a number as `baseline`.")
    better = np.flatnonzero(rounded(scores) > rounded(baseline))
    if not better.size:
        return None
    first = 0 if has_baseline else 1
    return int(better[0]) + first, int(best_rows(search)[0]) + first
