"""Permutation importance of the user's own columns.

scikit-learn's function takes only pandas frames and dense arrays. It also compares the score of a
subsample with that of all rows, which adds the luck of the subsample to every column.
"""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils import check_scalar
from sklearn.utils.parallel import Parallel, delayed

from sklearn_pge.inputs import as_seed
from sklearn_pge.inspection.held_out import HeldOut

_CELLS = 100_000
_ROWS = 200, 5_000
_ROWS_OF_RAREST_CLASS = 30


def column_importance(
    search: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    n_repeats: int = 5,
    max_samples: int | str | None = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
    **params: Any,
) -> pd.DataFrame:
    """Permutation importance: how much the score drops when one of your columns is shuffled.

    A column is shuffled before any preprocessing, so a date, a category or a text counts once,
    with every feature that is made from it. The score is the metric that the search maximised.

    Parameters
    ----------
    search : fitted GrammarSearchCV or DataPipelineSearchCV
        Its ``best_estimator_`` is explained, which may be an ensemble.
    X : frame, array, sparse matrix, list of rows, list of dicts or list of texts
        Test data. On training data, a column that the model overfits also looks important.
    y : array-like of shape (n_samples,), default=None
        None only for an unsupervised model.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights for the score.
    n_repeats : int, default=5
        How often each column is shuffled.
    max_samples : int, "auto" or None, default="auto"
        The number of rows for one repeat. Each repeat draws its own, stratified by class. "auto"
        is 5,000 for up to 20 columns and falls to 200 for 500 or more; a rare class raises it up
        to fourfold. None is all rows.
    n_jobs : int, default=None
        Processes that share the columns, as in scikit-learn.
    random_state : int, RandomState or None, default=0
        Seeds the samples and the shuffles.
    **params : dict
        Other metadata, for a scorer that takes it by that name.

    Returns
    -------
    DataFrame
        Indexed by the columns of X, the most important first. ``importance`` is the mean drop in
        score, and ``std`` its standard deviation over the repeats. Columns without names are
        ``"x0"``, ``"x1"`` and so on, and a list of texts is the one column ``"text"``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.inspection import column_importance
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> search = GrammarSearchCV(Grammar("Model := Ridge(alpha=0.1 | 1)"), random_state=0)
    >>> search = search.fit(X[:300], y[:300])
    >>> column_importance(search, X[300:], y[300:]).head(3).round(2).reset_index()
      column  importance   std
    0    bmi        0.24  0.02
    1     s5        0.20  0.02
    2     bp        0.07  0.01
    """
    test = HeldOut(search, X, y, {"sample_weight": sample_weight, **params})
    return importances(test, n_repeats, max_samples, n_jobs, random_state)


def importances(
    test: HeldOut,
    n_repeats: int = 5,
    max_samples: int | str | None = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> pd.DataFrame:
    check_scalar(n_repeats, "n_repeats", Integral, min_val=1)
    used, rng = test.used_columns(), np.random.default_rng(as_seed(random_state))
    strata = _strata(test)
    size = _sample_size(max_samples, len(used), strata)
    samples = np.array([_sample(strata, size / test.n_rows, rng) for _ in range(n_repeats)])
    donors = rng.permuted(samples, axis=1)
    unshuffled = test.scores(samples, 0, samples)
    if np.isnan(unshuffled).any():
        raise ValueError(f"The model's {test.metric} on this data is NaN, so it cannot drop.")
    shuffled = Parallel(n_jobs)(delayed(test.scores)(samples, at, donors) for at in used)
    drops = np.zeros((len(test.columns.names), n_repeats))
    drops[used] = unshuffled - np.reshape(shuffled, (len(used), n_repeats))
    labels = test.columns.labels
    table = pd.DataFrame(
        {"importance": drops.mean(axis=1), "std": drops.std(axis=1)},
        index=labels.rename("column") if labels.nlevels == 1 else labels,
    )
    return table.sort_values("importance", ascending=False, kind="stable")


def _strata(test: HeldOut) -> list[np.ndarray]:
    """The rows of each class, or all rows as one."""
    if test.target is None or not is_classifier(test.model):
        return [np.arange(test.n_rows)]
    return list(pd.Series(test.target).groupby(test.target, dropna=False).indices.values())


def _sample_size(max_samples: Any, n_columns: int, strata: list[np.ndarray]) -> float:
    n_rows = sum(map(len, strata))
    if max_samples is None:
        return n_rows
    if max_samples != "auto":
        return check_scalar(max_samples, "max_samples", Integral, min_val=2)
    size = np.clip(_CELLS // max(n_columns, 1), *_ROWS)
    return np.clip(_ROWS_OF_RAREST_CLASS * n_rows / min(map(len, strata)), size, 4 * size)


def _sample(strata: list[np.ndarray], share: float, rng: np.random.Generator) -> np.ndarray:
    drawn = [rng.permutation(rows)[: max(round(share * len(rows)), 1)] for rows in strata]
    return np.sort(np.concatenate(drawn))
