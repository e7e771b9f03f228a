"""Fit and score one candidate on one stage, in this process."""

import copy
import math
import time
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import psutil
from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from sklearn_pge.evaluation.cost import modelled_seconds
from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.evaluation.isolation import interruptible, silenced
from sklearn_pge.evaluation.latency import TooSlow, checked_latency
from sklearn_pge.evaluation.metadata import Metadata, check_candidate, for_pipeline, take_rows
from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.scoring import Predictions
from sklearn_pge.evaluation.sharing.cache import Cache, size_of
from sklearn_pge.evaluation.sharing.steps import Fitted, Rows, StepFitter, copied, with_steps
from sklearn_pge.evaluation.tasks import REFIT, InvalidCandidate, Result, Stage
from sklearn_pge.grammar.building import is_plain_pipeline


class _Alone(Pipeline):
    """Holds a candidate that is no plain Pipeline, and is shown to no one."""


def _as_given(fitted: Pipeline) -> Any:
    return fitted[-1] if isinstance(fitted, _Alone) else fitted


class Evaluator:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.data_size = size_of((problem.X, problem.y), math.inf) or 0
        # Large data leaves less room: it is there once whole, once as a fold, and once transformed.
        self.cache = Cache(max(problem.cache_size - 3 * self.data_size, problem.cache_size // 8))
        memory = problem.memory_limit or psutil.virtual_memory().total // 2
        self.fitter = StepFitter(self.cache, memory)
        # Steps are handed their metadata directly.
        self.config = {**problem.config, "enable_metadata_routing": False}
        self._all = Rows(b"all", "all", problem.X, problem.y, None, problem.metadata)
        self._parsed: dict[bytes, Fitted] = {}

    def run(self, pipeline: Any, stage: int) -> Result:
        """Score `pipeline` on a stage, or refit it. `pipeline` itself stays unfitted."""
        start, problem = time.perf_counter(), self.problem
        if not is_plain_pipeline(pipeline):
            pipeline = _Alone([("estimator", pipeline)])
        quiet = nullcontext() if stage == REFIT and problem.show_warnings else silenced()
        result = Result()
        with interruptible(), config_context(**self.config), quiet:
            try:
                if problem.metadata:
                    check_candidate(pipeline, problem.metadata, problem.used_elsewhere)
                if stage == REFIT:
                    result = self._refit(pipeline)
                else:
                    result = self._score(pipeline, problem.stages[stage])
            except InvalidCandidate as error:
                result = Result("invalid", str(error))
            except TooSlow as error:
                result = Result("slow", str(error))
            except (Exception, SystemExit) as error:
                result = Result(
                    "memory" if isinstance(error, MemoryError) else "failed",
                    f"{type(error).__name__}: {error}",
                    exception=error if problem.raise_errors else None,
                )
        result.seconds = time.perf_counter() - start
        return result

    def _refit(self, pipeline: Pipeline) -> Result:
        prefix, (name, model) = self._fit_prefix(pipeline, None), pipeline.steps[-1]
        start = time.perf_counter()
        model = self.fitter.fit_model(name, model, prefix.output)
        fitted = _as_given(with_steps(pipeline, [*prefix.step, (name, model)]))
        result = Result(
            model=lambda: fitted, fit_time=prefix.fit_time + time.perf_counter() - start
        )
        if limit := self.problem.max_latency:
            result.latency = checked_latency(fitted, self.problem.X, limit)
        return result

    def _score(self, pipeline: Pipeline, stage: Stage) -> Result:
        problem, (name, model) = self.problem, pipeline.steps[-1]
        prefix = self._fit_prefix(pipeline, stage)
        key = self.cache.key(prefix.output.key, name, model)
        if (result := self.cache.get(key)) is None:
            start = time.perf_counter()
            model = self.fitter.fit_model(name, model, prefix.output)
            fitted_at = time.perf_counter()
            fitted = with_steps(pipeline, [*prefix.step, (name, model)])
            given = _as_given(fitted)
            result = self._scores(fitted, copied(prefix.output.X_test), stage)
            result.fit_time, result.score_time = fitted_at - start, time.perf_counter() - fitted_at
            if stage is problem.folds[0]:
                result.cost = modelled_seconds(fitted, problem)
            # A subsample can show early that a model is too slow, but not that it is fast enough.
            limit = problem.max_latency if not stage.is_fold or stage is problem.folds[0] else None
            if limit:
                X = self._raw(pipeline, stage).X_test
                result.latency = checked_latency(given, X, limit)
            if problem.return_train_score and stage.is_fold:
                raw = self._raw(pipeline, stage)
                result.train = problem.scoring(given, *copied((raw.X, raw.y, raw.metadata)))[0]
            if problem.keep_models and stage.is_fold and self._can_stand_in(fitted):
                result.model = lambda: given
            # These see the earlier steps as well, which the key does not cover.
            sees_steps = problem.scoring.needs_pipeline or problem.return_train_score
            if not (sees_steps or result.model or limit):
                self.cache.put(key, result, result.predictions)
        return replace(
            result,
            fit_time=result.fit_time + prefix.fit_time,
            score_time=result.score_time + prefix.score_time,
        )

    def _scores(self, fitted: Pipeline, X_test: Any, stage: Stage) -> Result:
        problem, predictions = self.problem, Predictions(fitted[-1])
        y, metadata = self._targets(stage.test)
        if problem.scoring.needs_pipeline:
            X = self._raw(fitted, stage).X_test
            # A copy, since the scorer may change steps that other candidates share.
            test, error = problem.scoring(
                copy.deepcopy(_as_given(fitted)), *copied((X, y, metadata))
            )
        else:
            test, error = problem.scoring(predictions, X_test, y, metadata)
        result = Result(error=error, score=test[problem.scoring.target(test)], test=test)
        if not math.isfinite(result.score):
            raise ValueError(f"The score on {stage.name} is {result.score}.")
        result.checksum, classes = predictions.checksum(), problem.classes
        if classes is not None and "predict" in predictions.known:
            seen = set(np.asarray(predictions.known["predict"]).ravel().tolist())
            result.predicted_classes = [i for i, c in enumerate(classes.tolist()) if c in seen]
        if problem.keep_predictions and (stage.is_fold or problem.tunes_threshold):
            result.predictions = predictions.to_average(X_test, classes)
        if problem.tunes_threshold and not hasattr(predictions, "predict_proba"):
            raise InvalidCandidate("DecisionThreshold needs a model that has predict_proba.")
        result.score = problem.race_score(result, stage)
        return result

    def _fit_prefix(self, pipeline: Pipeline, stage: Stage | None) -> Fitted:
        """Fit all steps but the last, on a stage or on all rows."""
        steps, rows, parsed = pipeline.steps[:-1], self._all, []
        # A parser that learns nothing from the rows reads all of X once, and not once in each fold.
        if steps and getattr(steps[0][1], "__is_rowwise__", bool)():
            if (key := self.cache.key(steps[0])) not in self._parsed:
                self._parsed = {key: self.fitter.fit_steps(steps[:1], rows)}
            parsed, rows, steps = self._parsed[key].step, self._parsed[key].output, steps[1:]
        if stage is not None:
            rows = self._rows(stage, rows, is_kernel=self._takes_kernel(pipeline))
        rows = replace(rows, metadata=for_pipeline(pipeline, rows.metadata))
        prefix = self.fitter.fit_steps(steps, rows, pipeline.transform_input or ())
        return prefix._replace(step=[*parsed, *prefix.step])

    def _can_stand_in(self, fitted: Pipeline) -> bool:
        """Whether a fold's model takes the same input and knows the same classes as a refit."""
        classes = self.problem.classes
        is_complete = classes is None or len(getattr(fitted, "classes_", classes)) == len(classes)
        return is_complete and not self._takes_kernel(fitted)

    def _takes_kernel(self, pipeline: Pipeline) -> bool:
        """Whether X has a column for each row, so that a fold takes only its training columns."""
        first, X = pipeline[0], self.problem.X
        is_square = getattr(X, "shape", ()) == (count_rows(X),) * 2
        return is_square and hasattr(first, "fit") and get_tags(first).input_tags.pairwise

    def _raw(self, pipeline: Pipeline, stage: Stage) -> Rows:
        """The rows of a stage, before any step."""
        return self._rows(stage, self._all, is_kernel=self._takes_kernel(pipeline))

    def _rows(self, stage: Stage, whole: Rows, *, is_kernel: bool) -> Rows:
        key = self.cache.key(stage.name, whole.key, is_kernel)
        if (rows := self.cache.get(key)) is None:
            X, X_test = (_safe_indexing(whole.X, part) for part in (stage.train, stage.test))
            if is_kernel:
                X, X_test = (_safe_indexing(part, stage.train, axis=1) for part in (X, X_test))
            y, metadata = self._targets(stage.train)
            rows = Rows(key, stage.name, X, y, X_test, metadata).changed(key, X, y, X_test)
            self.cache.put(key, rows, rows)
        return rows

    def _targets(self, rows: np.ndarray) -> tuple[Any, Metadata]:
        X, y, metadata = self.problem.X, self.problem.y, self.problem.metadata
        y = None if y is None else copied(_safe_indexing(y, rows))
        return y, take_rows(metadata, rows, count_rows(X))
