"""Choose the folds of a search, and the subsamples that come before them on large data."""

import warnings
from collections.abc import Mapping
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)

from sklearn_pge.evaluation.tasks import Stage

FIVE_FOLDS_UP_TO = 10_000
THREE_FOLDS_UP_TO = 100_000
SMALLEST_SUBSAMPLE = 10_000
_RARE_CLASS = 5
_SUBSAMPLE_GROWTH = 4
_SUBSAMPLE_ROWS_PER_CLASS = 20


def make_folds(
    cv: Any, X: Any, y: Any, classes: np.ndarray | None, params: Mapping[str, Any], seed: int
) -> list[Stage]:
    """The folds, listed once. `classes` numbers the class of each row, for classifiers."""
    n_rows = count_rows(X)
    if cv is None or isinstance(cv, Integral):
        splits = _own_splits(cv, n_rows, classes, params.get("groups"), seed)
    else:
        splits = list(check_cv(cv).split(X, y, **params))
    if not splits:
        raise ValueError("`cv` gave no splits. A generator can be used only once.")
    rows = np.arange(n_rows)  # turns masks and negative indices into row numbers
    return [Stage(f"fold {k}", rows[train], rows[test]) for k, (train, test) in enumerate(splits)]


def forward_folds(times: np.ndarray, classes: np.ndarray | None) -> list[Stage]:
    """Blocks of the later half of the rows, the last first, each trained on all earlier dates.

    There are fewer where a block would lack a class, and none where even a single one would.
    """
    most = 5 if len(times) <= FIVE_FOLDS_UP_TO else 3 if len(times) <= THREE_FOLDS_UP_TO else 1
    labels = np.zeros(len(times), int) if classes is None else classes
    # Rows without a date, and those of a very rare class, always train.
    is_validated = ~np.isnan(times) & (np.bincount(labels)[labels] >= _RARE_CLASS)
    needed = max(len(np.unique(labels[is_validated])), 1 if classes is None else 2)
    for count in range(most, 0, -1):
        levels = np.linspace(1 - min(0.2 * most, 0.5), 1, count + 1)[:-1]
        edges = np.unique([*np.nanquantile(times, levels, method="higher"), np.inf])
        blocks = [
            (times < start, (times >= start) & (times < end)) for start, end in pairwise(edges)
        ]
        sides = [labels[side & is_validated] for block in blocks for side in block]
        if all(len(side) > 1 and len(np.unique(side)) == needed for side in sides):
            return [
                Stage(
                    f"fold {k}",
                    np.flatnonzero(train | ~is_validated),
                    np.flatnonzero(test & is_validated),
                )
                for k, (train, test) in enumerate(reversed(blocks))
            ]
    return []


def make_subsamples(fold: Stage, classes: np.ndarray | None, seed: int) -> list[Stage]:
    """Growing parts of `fold`, each with rows of every class."""
    rng = np.random.default_rng(seed)
    sizes = []
    size = len(fold.train) // _SUBSAMPLE_GROWTH
    while size >= SMALLEST_SUBSAMPLE:
        sizes.append(size)
        size //= _SUBSAMPLE_GROWTH
    if not sizes:
        return []
    train, test = rng.permutation(fold.train), rng.permutation(fold.test)
    return [
        Stage(f"{size} rows", _head(train, size, classes), _head(test, size, classes), False)
        for size in reversed(sizes)
    ]


def count_rows(data: Any) -> int:
    return data.shape[0] if hasattr(data, "shape") else len(data)


def _head(rows: np.ndarray, size: int, classes: np.ndarray | None) -> np.ndarray:
    kept = np.arange(len(rows)) < size
    if classes is not None:
        of_rows = classes[rows]
        for label in np.unique(of_rows):
            kept[np.flatnonzero(of_rows == label)[:_SUBSAMPLE_ROWS_PER_CLASS]] = True
    return np.sort(rows[kept])


def _own_splits(
    cv: Any, n_rows: int, classes: np.ndarray | None, groups: Any, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    # The only row of a class always trains, or the model could not know that class.
    alone = np.zeros(n_rows, bool) if classes is None else np.bincount(classes)[classes] == 1
    if groups is not None:
        groups = np.unique(np.asarray(groups), return_inverse=True)[1].ravel()
        alone = np.isin(groups, groups[alone])
    rows, always = np.flatnonzero(~alone), np.flatnonzero(alone)
    groups = None if groups is None else groups[rows]
    labels = None if classes is None else classes[rows]
    n_units = len(rows) if groups is None else len(np.unique(groups))
    if n_units < 2:
        raise ValueError(
            f"There is too little to cross-validate: n_samples={n_rows}"
            + ("" if groups is None else f", in {n_units} usable group(s)")
            + (", and classes with one row cannot be validated." if len(always) else ".")
        )
    n_splits = _default_count(n_rows, n_units, labels) if cv is None else cv
    shuffle = {"shuffle": True, "random_state": seed} if cv is None else {}
    if groups is None:
        splitter = KFold if labels is None else StratifiedKFold
    else:
        splitter = GroupKFold if labels is None else StratifiedGroupKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # the search names it
        splits = splitter(n_splits, **shuffle).split(rows, labels, groups)
        parts = [next(splits)] if cv is None and n_rows > THREE_FOLDS_UP_TO else list(splits)
    return [
        (np.sort(np.concatenate([rows[train], always])), rows[test])
        for train, test in parts
        if len(test)
    ]


def _default_count(n_rows: int, n_units: int, labels: np.ndarray | None) -> int:
    count = 3 if FIVE_FOLDS_UP_TO < n_rows <= THREE_FOLDS_UP_TO else 5
    if labels is None:
        # R² needs two rows in each fold.
        return max(2, min(count, n_units, n_rows // 2))
    sizes = np.unique(labels, return_counts=True)[1]
    # Fewer folds keep a rare class in each, but below three that costs the others too much.
    return int(min(count, n_units, sizes.max(), max(sizes.min(), 2 if len(sizes) == 2 else 3)))
