"""Fit the steps of a pipeline one by one, reusing what other candidates fitted on the same rows."""

import copy
import math
import pickle
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import PolynomialFeatures

from sklearn_pge.evaluation.metadata import Metadata, fit_arguments, for_step
from sklearn_pge.evaluation.sharing import branches, vocabulary
from sklearn_pge.evaluation.sharing.cache import Cache, content_key
from sklearn_pge.evaluation.tasks import InvalidCandidate

_LARGE_BYTES = 2**24


@dataclass(frozen=True)
class Rows:
    """What flows from step to step within one stage. `X_test` is None in a fit on all rows.

    Equal keys mean equal data. `scope` stands for all of it but X: the stage, and y.
    """

    key: bytes
    scope: str
    X: Any
    y: Any
    X_test: Any
    metadata: Metadata

    def changed(self, key: bytes, X: Any, y: Any, X_test: Any) -> "Rows":
        """These rows after a step, known by their content where it can be hashed, else by `key`."""
        scope = self.scope
        if y is not self.y and not np.array_equal(y, self.y):
            scope = (content_key(scope, np.asarray(y)) or key).hex()
        return Rows(content_key(scope, X, X_test) or key, scope, X, y, X_test, self.metadata)


def copied(data: Any) -> Any:
    """Every step gets copies, since it may write into what other candidates will read."""
    if isinstance(data, np.ndarray):
        return data.copy(order="K")
    if isinstance(data, pd.DataFrame) and all(dtype.kind == "f" for dtype in data.dtypes):
        return pickle.loads(pickle.dumps(data, 5))  # unlike `copy`, this keeps the layout
    return data.copy() if sparse.issparse(data) else copy.deepcopy(data)


def _lent(X: Any, step: Any) -> Any:
    """X for `step`. scikit-learn's own steps take read-only arrays, which spares a large copy."""
    if type(X) is not np.ndarray or X.nbytes < _LARGE_BYTES or not X.flags.forc:
        return copied(X)
    parts = {"": step, **step.get_params()} if hasattr(step, "get_params") else {"": step}
    for name, part in parts.items():
        package = type(part).__module__.partition(".")[0]
        in_place = "copy" in name and part is False
        if in_place or callable(part) or package not in ("sklearn", "builtins"):
            return copied(X)
    view = X.view()
    view.flags.writeable = False
    return view


class Fitted(NamedTuple):
    step: Any
    output: Rows
    fit_time: float
    score_time: float


class StepFitter:
    def __init__(self, cache: Cache, memory: int) -> None:
        self.cache = cache
        self.memory = memory

    def fit_steps(
        self, steps: list[tuple[str, Any]], rows: Rows, transform_input: Collection[str] = ()
    ) -> Fitted:
        """Fit transformers and samplers in turn. The result's `step` is the list of fitted ones."""
        fitted, fit_time, score_time, metadata = [], 0.0, 0.0, dict(rows.metadata)
        for name, step in steps:
            if step not in (None, "passthrough"):
                step, rows, fit, score = self._shared(step, rows, for_step(name, metadata))
                fit_time, score_time = fit_time + fit, score_time + score
                if transform_input and hasattr(step, "transform"):
                    for key in metadata.keys() & transform_input:
                        metadata[key] = _transformed(step, metadata[key])
                rows = replace(rows, metadata=dict(metadata))
            fitted.append((name, step))
        return Fitted(fitted, rows, fit_time, score_time)

    def fit_model(self, name: str, model: Any, rows: Rows) -> Any:
        if not hasattr(model, "fit"):
            raise InvalidCandidate("The pipeline has no step at all.")
        model = clone(model)
        _call(model, model.fit, rows, for_step(name, rows.metadata))
        return model

    def _shared(self, step: Any, rows: Rows, addressed: Metadata) -> Fitted:
        if type(step) is Pipeline and not (step.transform_input or addressed):
            fitted = self.fit_steps(step.steps, rows)
            return fitted._replace(step=with_steps(step, fitted.step))
        key = self.cache.key(rows.key, step, sorted(addressed))
        return self._remembered(key, lambda: self._fit(step, rows, addressed, key))

    def _remembered(self, key: bytes, compute: Callable[[], Fitted]) -> Fitted:
        if (fitted := self.cache.get(key)) is None:
            fitted = compute()
            output = fitted.output
            self.cache.put(key, fitted, (fitted.step, output.X, output.X_test))
        return fitted

    def _fit(self, step: Any, rows: Rows, addressed: Metadata, key: bytes) -> Fitted:
        if not addressed:
            if type(step) in (FeatureUnion, ColumnTransformer) and branches.separable(step, rows.X):
                return self._fit_branches(step, rows, key)
            if type(step) is CountVectorizer and vocabulary.is_limited(step):
                return self._fit_vocabulary(step, rows, key)
        if isinstance(step, PolynomialFeatures):
            self._check_size(step, rows.X)
        return _fit_alone(clone(step), rows, addressed, key)

    def _fit_branches(self, step: Any, rows: Rows, key: bytes) -> Fitted:
        parts = {}
        for name, branch, columns in branches.listed(step, rows.X):
            given = rows
            if columns is not None:
                X, X_test = (branches.select(data, columns) for data in (rows.X, rows.X_test))
                given = given.changed(self.cache.key(rows.key, columns), X, rows.y, X_test)
            parts[name] = self._shared(branch, given, {})
        outputs = {
            n: branches.Replay(p.step, p.output.X, p.output.X_test) for n, p in parts.items()
        }
        if (
            branches.are_plain_arrays(step, outputs)
            and get_config()["transform_output"] == "default"
        ):
            X, X_test = branches.stacked(outputs)
            whole = Fitted(copy.copy(step), rows.changed(key, X, rows.y, X_test), 0.0, 0.0)
        else:
            whole = _fit_alone(branches.replaying(step, outputs), rows, None, key)
        branches.put_fitted(whole.step, step, outputs)
        return whole._replace(
            fit_time=whole.fit_time + sum(part.fit_time for part in parts.values()),
            score_time=whole.score_time + sum(part.score_time for part in parts.values()),
        )

    def _fit_vocabulary(self, step: CountVectorizer, rows: Rows, key: bytes) -> Fitted:
        unlimited = clone(step).set_params(max_features=None)
        all_key = self.cache.key(rows.key, unlimited, "terms")

        def count_all() -> Fitted:
            fitted = _fit_alone(unlimited, rows, {}, all_key)
            return fitted._replace(step=vocabulary.Terms(fitted.step, fitted.output.X))

        full = self._remembered(all_key, count_all)
        limited, columns = full.step.most_frequent(step.max_features)
        X, X_test = (branches.select(m, columns) for m in (full.output.X, full.output.X_test))
        return full._replace(step=limited, output=rows.changed(key, X, rows.y, X_test))

    def _check_size(self, step: PolynomialFeatures, X: Any) -> None:
        if not hasattr(X, "shape"):
            return
        n_rows, n_columns = X.shape
        if sparse.issparse(X):
            n_columns = math.ceil(X.nnz / n_rows)
        degree = int(np.max(step.degree))
        if step.interaction_only:
            width = sum(math.comb(n_columns, d) for d in range(degree + 1))
        else:
            width = math.comb(n_columns + degree, degree)
        if 8 * n_rows * width > self.memory:
            raise InvalidCandidate(
                f"PolynomialFeatures would make {width:,} values in each of {n_rows:,} rows, "
                f"which is more than {self.memory / 1e9:.3g} GB."
            )


def _transformed(step: Any, value: Any) -> Any:
    """As in a Pipeline, a tuple holds several validation sets."""
    if isinstance(value, tuple):
        return tuple(_transformed(step, part) for part in value)
    return step.transform(copied(value))


def with_steps(pipeline: Pipeline, steps: list[tuple[str, Any]]) -> Pipeline:
    fitted = copy.copy(pipeline)
    fitted.steps = steps
    return fitted


def _call(step: Any, method: Callable[..., Any], rows: Rows, addressed: Metadata | None) -> Any:
    """Call a fitting method of `step`. With `addressed=None` it gets no metadata at all."""
    if addressed is None or not rows.metadata:
        return method(_lent(rows.X, step), copied(rows.y))
    keywords, needs_routing = fit_arguments(step, rows.metadata)
    with config_context(enable_metadata_routing=needs_routing):
        return method(_lent(rows.X, step), copied(rows.y), **copied({**keywords, **addressed}))


def _fit_alone(step: Any, rows: Rows, addressed: Metadata | None, key: bytes) -> Fitted:
    start = time.perf_counter()
    y, X_test = rows.y, rows.X_test
    if hasattr(step, "fit_resample"):
        X, y = _call(step, step.fit_resample, rows, addressed)
    elif hasattr(step, "fit_transform"):
        X = _call(step, step.fit_transform, rows, addressed)
    else:
        _call(step, step.fit, rows, addressed)
        X = step.transform(copied(rows.X))
    fitted_at = time.perf_counter()
    if X_test is not None and not hasattr(step, "fit_resample"):
        X_test = step.transform(_lent(X_test, step))
    score_time = time.perf_counter() - fitted_at
    return Fitted(step, rows.changed(key, X, y, X_test), fitted_at - start, score_time)
