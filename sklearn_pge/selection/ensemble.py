"""A weighted mean of candidates as the result of a search."""

import math
import time
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from sklearn.pipeline import Pipeline

from sklearn_pge.evaluation.tasks import Candidate, Result, joined_predictions
from sklearn_pge.metric import Objective
from sklearn_pge.selection.averaging import average, has_threshold
from sklearn_pge.selection.base import Selected, Selection, is_fitted
from sklearn_pge.selection.weights import OutOfFold, Weigh

_KEPT = 50


class Ensemble(Selection):
    n_usual = 2

    def __init__(self, *arguments: Any, size: int, objective: Objective, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._size = size
        self._objective = objective
        self._members: dict[Candidate, float] | None = None
        self._seconds_to_weigh = 0.0
        self._score = math.nan
        self._is_mixed = False

    def add(self, candidate: Candidate) -> None:
        self._members = None
        super().add(candidate)
        for loser in self._averageable()[_KEPT:]:
            for fold in loser.folds:
                fold.predictions = None
            if loser in (self._members or ()):
                self._members = None

    def members(self) -> dict[Candidate, float]:
        if self._members is None:
            start, candidates = time.monotonic(), self._fast_enough()
            self._members = self._weigh(candidates, None) if candidates else {}
            self._seconds_to_weigh = time.monotonic() - start
        return self._members

    def gain(self, folds: Sequence[Result]) -> float:
        known = [fold for fold in folds if fold.predictions is not None]
        if not known or not self.members():
            return 0.0
        return self._rows.gain(self.members(), joined_predictions(known))

    def reserve(self) -> float:
        has_threshold = self._objective.threshold is not None
        return super().reserve() + 0.1 + 8 * self._seconds_to_weigh + 0.6 * has_threshold

    @cached_property
    def _rows(self) -> OutOfFold:
        return OutOfFold(self._problem, self._objective, len(self.ranked[0].folds))

    def _averageable(self) -> list[Candidate]:
        return [c for c in self.ranked if all(fold.predictions is not None for fold in c.folds)]

    def _fast_enough(self) -> list[Candidate]:
        return [c for c in self._averageable() if c.latency <= self._latency]

    def _weigh(
        self, candidates: Sequence[Candidate], left_out: int | None
    ) -> dict[Candidate, float]:
        return self._rows.weights(self._size, self._latency, candidates, left_out)

    def _final_members(self, best: Candidate) -> dict[Candidate, float]:
        """The first of a few ensembles that scores no worse than `best`, or else `best` alone."""
        candidates = self._fast_enough()
        if self._problem.keep_models:
            candidates = [c for c in candidates if self._may_be_fitted(c)]
        # Few rows, or a metric unlike the loss, can mislead the weights. Equal ones need fewer.
        equal = (partial(_best_alike, n, self._latency) for n in (5, 3, 2) if n <= self._size)
        ways: list[Weigh] = [self._weigh, *equal]
        for weigh in ways if candidates[1:] else ():
            self._score = self._rows.score(candidates, weigh)
            self._is_mixed = self._score >= best.estimate
            if self._is_mixed:
                return weigh(candidates, None)
        self._score, self._is_mixed = best.estimate, False
        return {best: 1.0}

    def _may_be_fitted(self, candidate: Candidate) -> bool:
        has_time = self._budget.refit_seconds(candidate) < self._budget.left()
        return has_time or is_fitted(candidate)

    def _assemble(self, selected: Selected, models: dict[Candidate, Pipeline]) -> Selected:
        weights = self._decide()
        estimator = next(iter(models.values()))
        # A lone winner may lack probabilities, or have a decision rule of its own.
        if self._is_mixed or (
            selected.best in self._fast_enough() and not has_threshold(estimator)
        ):
            named = {f"trial_{candidate.number}": model for candidate, model in models.items()}
            threshold = self._rows.threshold(weights) if self._is_mixed else None
            estimator = average(named, list(weights.values()), self._problem.classes, threshold)
        ensemble = [(models[candidate], weight) for candidate, weight in weights.items()]
        return selected._replace(estimator=estimator, ensemble=ensemble, ensemble_score=self._score)


def _best_alike(
    count: int, latency: float, candidates: Sequence[Candidate], left_out: int | None
) -> dict[Candidate, float]:
    def score(candidate: Candidate) -> float:
        others = [fold for k, fold in enumerate(candidate.folds) if k != left_out]
        return sum(fold.score for fold in others or candidate.folds)

    best = sorted(candidates, key=score, reverse=True)[:count]
    while sum(candidate.latency for candidate in best) > latency:
        best.pop()
    return dict.fromkeys(best, 1 / len(best))
