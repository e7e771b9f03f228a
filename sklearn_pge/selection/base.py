"""The interface between the loop and what it hands back."""

import bisect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_pge.evaluation.budget import BUDGET_ENDED, Budget
from sklearn_pge.evaluation.isolation import silenced
from sklearn_pge.evaluation.latency import row_latency
from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.tasks import REFIT, Candidate, Result
from sklearn_pge.selection.averaging import fold_average
from sklearn_pge.trials import comparable, count_estimators

_SPARE_MODEL_BYTES = 2**28  # of fold models that are not in use, but may yet be
_CLEAR_GAIN = 2.5  # standard errors over the folds
_TIGHTENING = 0.75


class Selected(NamedTuple):
    best: Candidate
    estimator: Pipeline | None = None
    refits: Sequence[Result] = ()
    is_refitted: bool = False  # on all rows, and not made of fold models
    ensemble: list[tuple[Pipeline, float]] | None = None
    ensemble_score: float | None = None


class Selection(ABC):
    """Takes the candidates that have had all their folds.

    `choose` is a callable `refit`, and `tune` gives a candidate its threshold.
    """

    n_usual = 1

    def __init__(
        self,
        problem: Problem,
        budget: Budget,
        *,
        refit: bool,
        choose: Callable[[list[Candidate]], Candidate] | None,
        tune: Callable[[Candidate], None] | None,
        prefer_simple: bool,
        needs_clear_gain: bool,
    ) -> None:
        self.ranked: list[Candidate] = []  # the best first
        self._problem = problem
        self._budget = budget
        self._refit = refit
        self._choose = choose
        self._tune = tune
        self._prefer_simple = prefer_simple
        self._needs_clear_gain = needs_clear_gain
        self._standing: dict[Candidate, tuple[Any, ...]] = {}
        self._chosen: dict[Candidate, float] | None = None
        self._best: Candidate | None = None
        self._redoing: set[Candidate] = set()
        # What the latencies of averaged models may add up to. Averaging itself takes time too.
        self._latency = problem.max_latency or math.inf
        self._timed: dict[Candidate, float] | None = None

    @abstractmethod
    def members(self) -> dict[Candidate, float]:
        """What would be handed back if the search ended now, with weights, the heaviest first."""

    @abstractmethod
    def _final_members(self, best: Candidate) -> dict[Candidate, float]:
        """What is handed back, once the search is over."""

    @abstractmethod
    def _assemble(self, selected: Selected, models: dict[Candidate, Pipeline]) -> Selected:
        """`selected` with its estimator, made of the fitted members."""

    def gain(self, folds: Sequence[Result]) -> float:
        """The share of the loss that a candidate would save, though it is not the best."""
        return 0.0

    def add(self, candidate: Candidate) -> None:
        if self._tune:
            self._tune(candidate)
            candidate.estimate = self._problem.mean_score(candidate.folds)
        score = comparable(candidate.estimate, rounded=self._prefer_simple)
        # The baseline is the simplest by definition.
        is_sized = self._prefer_simple and not candidate.is_baseline
        size = count_estimators(candidate.derivation) if is_sized else 0
        self._standing[candidate] = self._is_unclear(candidate), -score, size, candidate.number
        bisect.insort(self.ranked, candidate, key=self._standing.__getitem__)
        if self._problem.keep_models:
            self._forget_models()

    def _is_unclear(self, candidate: Candidate) -> bool:
        """Whether its gain over the baseline is one that luck could give the best of many."""
        baselines = (rival for rival in self.ranked if rival.is_baseline)
        baseline = next(baselines, None) if self._needs_clear_gain else None
        if not (baseline and candidate.folds[1:]):
            return False
        score = self._problem.mean_score
        pairs = zip(candidate.folds, baseline.folds, strict=False)
        gains = np.array([score([ours]) - score([theirs]) for ours, theirs in pairs])
        return bool(gains.mean() <= _CLEAR_GAIN * gains.std(ddof=1) / len(gains) ** 0.5)

    def has_model(self) -> bool:
        # Fold models are kept only under a budget. A long search must not look for them in vain.
        rivals = self.ranked if self._problem.keep_models else self.ranked[:1]
        return any(not self._refit or is_fitted(candidate) for candidate in rivals)

    def reserve(self) -> float:
        """Seconds to keep for the refits."""
        if not (self._refit and self._problem.keep_models):
            return 0.0
        return self._budget.refits_seconds(c for c in self.members() if REFIT not in c.results)

    def fits(self, *, is_over: bool) -> list[tuple[Candidate, int]]:
        """The refits to run now. While the search goes on, only a leader with no model has one."""
        if not (self._refit and self.ranked):
            return []
        leader, first_fold = self.ranked[0], self._problem.n_subsamples
        if self._problem.keep_models and not is_fitted(leader):
            # A fold from a checkpoint has no model, and is surer to fit in the budget than a refit.
            if first_fold not in leader.started or leader in self._redoing:
                self._redoing.add(leader)
                return [(leader, first_fold)]
            if not is_over:
                return [(leader, REFIT)]
        if not is_over:
            return []
        due = [
            (candidate, REFIT)
            for candidate in self._decide()
            if REFIT not in candidate.results
            if not is_fitted(candidate)
            or REFIT in candidate.started
            or self._budget.may_refit(candidate)
        ]
        # One that may not end in time must not keep the others from their turn.
        due.sort(key=lambda fit: 0.75 * self._budget.refit_seconds(fit[0]) > self._budget.left())
        return self.fits(is_over=True) if not due and self._tighten() else due

    def take(self, candidate: Candidate, stage: int, result: Result) -> bool:
        """Whether this is the result of one of `fits`."""
        if stage == REFIT:
            candidate.results[REFIT] = result
            self._refitted(candidate, result)
        elif stage == self._problem.n_subsamples and candidate in self._redoing:
            self._redoing.remove(candidate)
            candidate.folds[0].model = result.model
        else:
            return False
        return True

    def _refitted(self, candidate: Candidate, result: Result) -> None:
        """If a refit fails, the next best moves up. Lack of time is no failure."""
        if result.exception:
            raise result.exception
        if result.status != "ok" and not (result.error == BUDGET_ENDED and is_fitted(candidate)):
            candidate.status, candidate.error = result.status, result.error
            if result.error != BUDGET_ENDED:
                candidate.error = f"In the refit on all rows: {result.error}"
            self.ranked, self._chosen = [c for c in self.ranked if c is not candidate], None

    def selected(self, *, is_interrupted: bool = False) -> Selected | None:
        if not self.ranked:
            return None
        members = self._decide()
        assert self._best is not None
        if unfitted := [c for c in members if self._refit and not is_fitted(c)]:
            if is_interrupted:
                return Selected(self._best)
            self._refitted(unfitted[0], Result("timeout", BUDGET_ENDED))
            return self.selected()
        if not self._refit:
            return Selected(self._best)
        return self.selected(is_interrupted=is_interrupted) if self._tighten() else self._fitted()

    def _fitted(self) -> Selected:
        members = self._decide()
        assert self._best is not None
        n_folds = len(self._best.folds)
        seconds = sum(candidate.latency for candidate in members)
        most = int(max(min(self._latency / seconds, n_folds), 1)) if seconds else n_folds
        refits = {c: fit for c in members if (fit := c.results.get(REFIT)) and fit.model}
        models = {c: fit.model() for c, fit in refits.items() if fit.model}
        models = {c: models.get(c) or fold_average(c.folds, self._problem, most) for c in members}
        selected = Selected(self._best, None, list(refits.values()), len(refits) == len(members))
        return self._assemble(selected, models)

    def _tighten(self) -> bool:
        """Time an average of models as a whole. If it is too slow, choose again within less."""
        limit, members = self._problem.max_latency, self._decide()
        # Below every latency only one model is left, and that was timed when it was fitted.
        if (
            not limit
            or members is self._timed
            or all(c.latency > self._latency for c in self.ranked)
        ):
            return False
        self._timed, selected = members, self._fitted()
        if selected.is_refitted and not selected.ensemble:
            return False
        with silenced():
            if row_latency(selected.estimator, self._problem.X, limit) <= limit:
                return False
        self._latency, self._chosen = _TIGHTENING * self._latency, None
        return True

    def _decide(self) -> dict[Candidate, float]:
        if self._chosen is None:
            self._best = self._choose(self.ranked) if self._choose else self.ranked[0]
            self._chosen = self._final_members(self._best)
        return self._chosen

    def _forget_models(self) -> None:
        members, size = self.members(), 0
        for candidate in self.ranked[1:]:
            size += sum(fold.model_bytes for fold in candidate.folds)
            if size > _SPARE_MODEL_BYTES and candidate not in members:
                for fold in candidate.folds:
                    fold.model, fold.model_bytes = None, 0


def is_fitted(candidate: Candidate) -> bool:
    refit = candidate.results.get(REFIT)
    return bool(refit and refit.model) or any(fold.model for fold in candidate.folds)
