"""How long a fitted model takes to predict one row."""

import statistics
import time
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.evaluation.sharing.steps import copied

_METHODS = ("predict", "transform", "score_samples")
_ROWS = 7


class TooSlow(Exception):
    """A model predicts one row more slowly than `max_latency`."""


def row_latency(model: Any, X: Any, limit: float) -> float:
    """The median seconds over a few rows of X, or over fewer where they are far above `limit`."""
    method = next((getattr(model, name) for name in _METHODS if hasattr(model, name)), None)
    if method is None:
        raise TypeError(f"max_latency needs a model that has one of {_METHODS}.")
    times: list[float] = []
    # The first call pays for lazy imports and cold caches, and does not count.
    for place in [0, *np.linspace(0, count_rows(X) - 1, _ROWS).astype(int).tolist()]:
        row = copied(_safe_indexing(X, [place]))
        start = time.perf_counter()
        method(row)
        times.append(time.perf_counter() - start)
        if len(times) > 2 and min(times) > 3 * limit:
            break
    return statistics.median(times[1:])


def checked_latency(model: Any, X: Any, limit: float) -> float:
    if (seconds := row_latency(model, X, limit)) > limit:
        raise TooSlow(f"It predicts one row in {seconds:.2g} seconds, above max_latency={limit}.")
    return seconds
