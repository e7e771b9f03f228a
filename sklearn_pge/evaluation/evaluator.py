"""Fit and score one candidate on one stage, in this process."""

import copy
import math
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import psutil
from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from sklearn_pge.evaluation.cache import Cache, size_of
from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.evaluation.metadata import Metadata, check_candidate, take_rows
from sklearn_pge.evaluation.scoring import Predictions, Scoring
from sklearn_pge.evaluation.sharing import Rows, StepFitter, copied, with_steps
from sklearn_pge.evaluation.tasks import InvalidCandidate, Result, Stage


@dataclass(frozen=True)
class Problem:
    """All that evaluation needs besides a candidate. A worker receives it once."""

    X: Any
    y: Any
    metadata: Metadata
    used_elsewhere: set[str]  # the metadata that the splitter or a scorer takes
    stages: list[Stage]
    scoring: Scoring
    classes: np.ndarray | None
    pairwise: bool  # X is a kernel, with a column for each row
    return_train_score: bool
    keep_predictions: bool
    raise_errors: bool
    cache_size: int
    memory_limit: int | None
    config: dict[str, Any]

    @property
    def n_folds(self) -> int:
        return sum(stage.is_fold for stage in self.stages)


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

    def run(self, pipeline: Pipeline, stage: int | None) -> Result:
        """Score `pipeline` on a stage; with None, fit it on all rows. `pipeline` stays unfitted."""
        start = time.perf_counter()
        with config_context(**self.config), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always" if stage is None else "ignore")
            try:
                if self.problem.metadata:
                    check_candidate(pipeline, self.problem.metadata, self.problem.used_elsewhere)
                if stage is None:
                    result = self._refit(pipeline)
                else:
                    result = self._score(pipeline, self.problem.stages[stage])
            except InvalidCandidate as error:
                result = Result("invalid", str(error))
            except (Exception, SystemExit) as error:
                result = Result(
                    "memory" if isinstance(error, MemoryError) else "failed",
                    f"{type(error).__name__}: {error}",
                    exception=error if self.problem.raise_errors else None,
                )
        result.warnings = list(dict.fromkeys((str(w.message), w.category) for w in caught))
        result.seconds = time.perf_counter() - start
        return result

    def _refit(self, pipeline: Pipeline) -> Result:
        problem = self.problem
        rows = Rows(b"all", "all", problem.X, problem.y, None, problem.metadata)
        *steps, (name, model) = pipeline.steps
        prefix = self.fitter.fit_steps(steps, rows)
        start = time.perf_counter()
        model = self.fitter.fit_model(name, model, prefix.output)
        return Result(
            model=with_steps(pipeline, [*prefix.step, (name, model)]),
            fit_time=prefix.fit_time + time.perf_counter() - start,
        )

    def _score(self, pipeline: Pipeline, stage: Stage) -> Result:
        problem = self.problem
        raw, y_test, test_metadata = self._rows(stage)
        *steps, (name, model) = pipeline.steps
        prefix = self.fitter.fit_steps(steps, raw)
        key = self.cache.key(prefix.output.key, name, model)
        if (result := self.cache.get(key)) is None:
            start = time.perf_counter()
            model = self.fitter.fit_model(name, model, prefix.output)
            fitted_at = time.perf_counter()
            fitted = with_steps(pipeline, [*prefix.step, (name, model)])
            predictions, X_test = Predictions(model), copied(prefix.output.X_test)
            if problem.scoring.needs_pipeline:
                # A copy, since the scorer may change steps that other candidates share.
                fitted = copy.deepcopy(fitted)
                scored = problem.scoring(fitted, *copied((raw.X_test, y_test, test_metadata)))
            else:
                scored = problem.scoring(predictions, X_test, copied(y_test), test_metadata)
            result = Result(test=scored[0], error=scored[1], fit_time=fitted_at - start)
            result.score_time = time.perf_counter() - fitted_at
            if not math.isfinite(score := result.test[problem.scoring.target(result.test)]):
                raise ValueError(f"The score on {stage.name} is {score}.")
            if stage.is_fold:
                self._note_predictions(result, predictions, X_test)
            if problem.return_train_score and stage.is_fold:
                result.train = problem.scoring(fitted, *copied((raw.X, raw.y, raw.metadata)))[0]
            # Those two see the earlier steps as well, which the key does not cover.
            if not (problem.scoring.needs_pipeline or problem.return_train_score):
                self.cache.put(key, result, result.predictions)
        return replace(
            result,
            fit_time=result.fit_time + prefix.fit_time,
            score_time=result.score_time + prefix.score_time,
        )

    def _note_predictions(self, result: Result, predictions: Predictions, X_test: Any) -> None:
        classes = self.problem.classes
        if classes is not None and "predict" in predictions.known:
            seen = set(np.asarray(predictions.known["predict"]).ravel().tolist())
            result.predicted_classes = [i for i, c in enumerate(classes.tolist()) if c in seen]
        if not self.problem.keep_predictions:
            return
        if classes is None:
            result.predictions = np.asarray(predictions.predict(X_test), dtype=float)
        elif hasattr(predictions, "predict_proba"):
            known = predictions.predict_proba(X_test)
            result.predictions = np.zeros((len(known), len(classes)))
            result.predictions[:, np.searchsorted(classes, predictions.classes_)] = known

    def _rows(self, stage: Stage) -> tuple[Rows, Any, Metadata]:
        key = stage.name.encode()
        if (found := self.cache.get(key)) is None:
            problem, n_rows = self.problem, count_rows(self.problem.X)
            (X, y, metadata), (X_test, y_test, test_metadata) = (
                (
                    _safe_indexing(problem.X, rows),
                    None if problem.y is None else _safe_indexing(problem.y, rows),
                    take_rows(problem.metadata, rows, n_rows),
                )
                for rows in (stage.train, stage.test)
            )
            if problem.pairwise:
                X, X_test = (_safe_indexing(part, stage.train, axis=1) for part in (X, X_test))
            rows = Rows(key, stage.name, X, y, X_test, metadata).changed(key, X, y, X_test)
            found = rows, y_test, test_metadata
            self.cache.put(key, found, found)
        return found
