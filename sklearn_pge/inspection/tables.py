"""Candidates as tables: the leaderboard, the Pareto front and the failures."""

import re
from collections import Counter, defaultdict
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from sklearn_pge.inspection.results import (
    finished_scores,
    metric_key,
    results_of,
    rounded,
    winning_row,
)
from sklearn_pge.inspection.summary import summaries
from sklearn_pge.trials import BUDGET_ENDED, STOPPED

_NUMBER = re.compile(r"0x[0-9a-f]+|-?\d[\d.,]*(e[-+]?\d+)?")
_SUSPECTS = 3


def leaderboard(search: Any, n: int | None = 10) -> pd.DataFrame:
    """List the best pipelines that finished cross-validation, the best first.

    Parameters
    ----------
    search : fitted GrammarSearchCV or DataPipelineSearchCV
    n : int or None, default=10
        The number of rows. None lists all.

    Returns
    -------
    DataFrame
        Indexed by the row of ``cv_results_``, with ``rank``, the mean ``score`` and its ``std``
        over folds, ``fit_time`` and ``score_time`` in seconds per fold, and the ``pipeline``.
        That omits parameters that were not searched, and non-numeric ones at their defaults.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import leaderboard
    >>> grammar = Grammar("Model := (none | StandardScaler()) SVC(C=0.01 | 1, tol=0.01)")
    >>> search = GrammarSearchCV(grammar, random_state=0).fit(*load_wine(return_X_y=True))
    >>> leaderboard(search)["pipeline"].iloc[0]
    'StandardScaler → SVC(C=1)'
    """
    if n is not None:
        check_scalar(n, "n", Integral, min_val=1)
    scores = finished_scores(search)
    rows = np.flatnonzero(~np.isnan(scores))
    ranks = results_of(search)[f"rank_test_{metric_key(search)}"][rows]
    order = np.lexsort((rows != winning_row(search), -rounded(scores[rows]), ranks > 1))
    return _table(search, rows[order][:n])


def pareto_front(search: Any) -> pd.DataFrame:
    """List the best trade-offs between score and prediction time, the fastest first.

    A candidate is listed if no other is both better and faster. The time is ``mean_score_time``:
    seconds to predict and score one validation fold.

    Parameters
    ----------
    search : fitted GrammarSearchCV or DataPipelineSearchCV
        Only finished candidates count, so ``racing=False`` keeps more of the fast, weak ones.

    Returns
    -------
    DataFrame
        With the index and columns of `leaderboard`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import pareto_front
    >>> grammar = Grammar("Model := GaussianNB() | DummyClassifier()")
    >>> search = GrammarSearchCV(grammar, random_state=0).fit(*load_wine(return_X_y=True))
    >>> pareto_front(search)["pipeline"].iloc[-1]
    'GaussianNB'
    """
    return _table(search, front_rows(search))


def front_rows(search: Any) -> np.ndarray:
    scores = rounded(finished_scores(search))
    rows = np.flatnonzero(~np.isnan(scores))
    rows = rows[np.lexsort((-scores[rows], results_of(search)["mean_score_time"][rows]))]
    best = np.maximum.accumulate(scores[rows])
    return rows[np.r_[True, best[1:] > best[:-1]]]


def failures(search: Any) -> pd.DataFrame:
    """List the errors of failed candidates, grouped by message, the most frequent first.

    Messages that differ only in their numbers are grouped together.

    Parameters
    ----------
    search : fitted GrammarSearchCV or DataPipelineSearchCV

    Returns
    -------
    DataFrame
        With the ``count``, the ``status``, the first such ``error``, their ``rows`` in
        ``cv_results_``, and ``suspects``: up to three parameter values that all of them share
        and that few other candidates have.

    Examples
    --------
    >>> import warnings
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import failures
    >>> grammar = Grammar("Model := (none | StandardScaler()) MultinomialNB(alpha=1 | 2)")
    >>> with warnings.catch_warnings(action="ignore"):
    ...     search = GrammarSearchCV(grammar, random_state=0).fit(*load_wine(return_X_y=True))
    >>> failures(search)[["count", "suspects"]]
       count                     suspects
    0      2  {'Model': 'StandardScaler'}
    """
    results = results_of(search)
    causes = defaultdict(list)
    for row, (status, error) in enumerate(zip(results["status"], results["error"], strict=True)):
        if error:
            causes[status, _NUMBER.sub("", error)].append(row)
    params = results["params"]
    uses = Counter(pair for row in params for pair in _pairs(row))
    table = []
    for rows in sorted(causes.values(), key=len, reverse=True):
        first = rows[0]
        shared = set.intersection(*(set(_pairs(params[row])) for row in rows))
        telling = [p for p in _pairs(params[first]) if p in shared and uses[p] < len(params)]
        names = [name for name, _ in sorted(telling, key=uses.__getitem__)[:_SUSPECTS]]
        status, error = results["status"][first], results["error"][first]
        blameless = error in (BUDGET_ENDED, STOPPED)
        suspects = {} if blameless else {name: params[first][name] for name in names}
        table.append((len(rows), status, error, suspects, rows))
    return pd.DataFrame(table, columns=["count", "status", "error", "suspects", "rows"])


def _pairs(params: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, repr(value)) for name, value in params.items()]


def _table(search: Any, rows: np.ndarray) -> pd.DataFrame:
    results, metric = results_of(search), metric_key(search)
    columns = {
        "rank": f"rank_test_{metric}",
        "score": "estimate",
        "std": f"std_test_{metric}",
        "fit_time": "mean_fit_time",
        "score_time": "mean_score_time",
    }
    table = {name: results[key][rows] for name, key in columns.items()}
    table["pipeline"] = summaries(search, rows)
    return pd.DataFrame(table, index=pd.Index(rows, name="row"))
