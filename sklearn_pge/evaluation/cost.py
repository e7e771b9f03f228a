"""A rough cost of fitting a pipeline, before it is timed or where a clock must not decide."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder

from sklearn_pge.evaluation.problem import Problem

_OVERHEAD_SECONDS = 0.01
_SECONDS_A_CELL = 2e-7  # to encode it, check it and predict from it
_DENSE_WORDS = 1000  # a larger vocabulary stays sparse
# Seconds that a tree takes in any case, for each row, for each cell, and for each leaf and column.
_BOOSTERS = {
    "lightgbm": (1e-4, 5e-8, 1e-9, 5e-7),
    "xgboost": (1e-4, 5e-8, 1e-9, 5e-7),
    "catboost": (1e-4, 2e-7, 4e-9, 5e-7),
}


def modelled_seconds(pipeline: Pipeline | None, problem: Problem) -> float:
    """Seconds for one fold on a usual core. Families are told apart by their parameters.

    A fitted pipeline also tells its width and where it stopped early, which a seed fixes too.
    """
    n_rows, classes = len(problem.stages[-1].train), problem.classes
    n_columns = math.prod(getattr(problem.X, "shape", (0, 50))[1:])
    if sparse.issparse(problem.X):
        n_columns = math.ceil(problem.X.nnz / problem.X.shape[0])
    n_outputs = 1 if classes is None or len(classes) == 2 else len(classes)
    try:
        seconds = _seconds(pipeline, n_rows, n_columns, n_outputs)
    except Exception:  # not the family that it resembles
        seconds = _seconds(None, n_rows, n_columns, n_outputs)
    return _OVERHEAD_SECONDS + _SECONDS_A_CELL * n_rows * n_columns + seconds


def _seconds(model: Any, n: int, d: int, k: int) -> float:
    p = model.get_params(deep=False) if hasattr(model, "get_params") else {}
    if isinstance(model, Pipeline):
        # A kernel approximation sets the width that the model sees, and has a cost of its own.
        widths = [getattr(step, "n_components", 0) for step in model if hasattr(step, "kernel")]
        # KernelPCA without a number keeps up to one component for each row.
        m = max((n if width is None else width for width in widths), default=0)
        words = (s for s in _within(model) if isinstance(s, CountVectorizer))
        d += sum(s.max_features for s in words if (s.max_features or math.inf) <= _DENSE_WORDS)
        d += k * sum(isinstance(s, TargetEncoder) for s in _within(model))
        return 3e-10 * m * m * (m + n / 5) + _seconds(model[-1], n, m or d, k)
    if "final_estimator" in p:
        members = vars(model).get("estimators_") or [member for _, member in p["estimators"]]
        final = _seconds(p["final_estimator"], n, d, k) if p["passthrough"] else 3e-5 * n
        return final + sum(2.5 * _seconds(member, n, d, k) for member in members)
    if "voting" in p:
        members = vars(model).get("estimators_") or [member for _, member in p["estimators"]]
        return sum(_seconds(member, n, d, k) for member in members)
    if (library := type(model).__module__.partition(".")[0]) in _BOOSTERS:
        return _boosting_seconds(library, model, n, getattr(model, "n_features_in_", 0) or d, k)
    if "quantile" in p and "solver" in p:
        return 4e-6 * n * (d + 6) * (1 + d / 50)
    if (inner := p.get("estimator", p.get("regressor"))) is not None:
        fits = 3 if "cv" in p else p.get("n_estimators") or 1
        fitted = vars(model).get("regressor_", vars(model).get("estimator_", inner))
        fitted = next(iter(vars(model).get("estimators_", ())), fitted)
        return fits * _seconds(fitted, n, d, k)
    if "learning_rate" in p and "max_leaf_nodes" in p:
        rounds = p.get("max_iter") or p.get("n_estimators", 100)
        if p.get("early_stopping"):  # which comes later with more rows and a lower rate
            patience = 0.22 if is_regressor(model) else 0.09 if k == 1 else 0.16
            rounds = min(rounds, 15 + patience * math.sqrt(n) / p["learning_rate"])
        rounds, d = getattr(model, "n_iter_", rounds), getattr(model, "n_features_in_", d)
        leaves = min(p["max_leaf_nodes"] or 64, n / 2 / p.get("min_samples_leaf", 1))
        return rounds * k**0.8 * (2.5e-9 * n * (d + 15) + leaves * (1.5e-5 + 1e-6 * d))
    if "n_estimators" in p:
        tried = p.get("max_features")
        tried = tried * d if isinstance(tried, float) else math.sqrt(d)
        each = 5e-9 if "Extra" in type(model).__name__ else 1.4e-8
        n = min(n, p["max_samples"]) if isinstance(p.get("max_samples"), int) else n
        return (p["n_estimators"] or 100) * (5e-4 + each * n * math.log2(n) * (2 + tried))
    if "hidden_layer_sizes" in p:
        layers = [
            getattr(model, "n_features_in_", d),
            *np.ravel(p["hidden_layer_sizes"]).tolist(),
            k,
        ]
        epochs = min(p["max_iter"], 60)
        if p.get("solver") == "lbfgs":  # without small batches, most time goes to the activation
            epochs = p["max_iter"] * (0.3 if p["activation"] == "relu" else 0.55)
        return epochs * n * (1e-6 + 3e-10 * sum(a * b for a, b in pairwise(layers)))
    if "kernel" in p:
        return 1e-9 * n * n * (d + 10)
    if "n_neighbors" in p:
        return 5e-11 * n * n * (d + 10)
    return 1e-7 * n * d * k


def _boosting_seconds(library: str, model: Any, n: int, d: int, k: int) -> float:
    p = model.get_params()
    if library == "catboost":  # its trees are full, and one serves all classes
        rounds = model.tree_count_ or p.get("iterations", 1000)
        leaves, d = 2 ** p.get("depth", 6), max(round(d * p.get("rsm", 1)), 1)
    else:
        rounds = p["n_estimators"] or 100
        leaves = min(p.get("num_leaves") or 2 ** (p["max_depth"] or 6), n / 20)
    a_round, a_row, a_cell, a_split = _BOOSTERS[library]
    return rounds * k * (a_round + n * (a_row + a_cell * d) + a_split * leaves * d)


def _within(step: Any) -> Iterator[Any]:
    yield step
    for name in ("steps", "transformers", "transformer_list"):
        for entry in getattr(step, name, ()):
            yield from _within(entry[1])
