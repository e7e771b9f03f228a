"""What ends a search, and what its time budget leaves time for."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn_pge.evaluation.evaluator import Problem
from sklearn_pge.evaluation.pools import count_workers
from sklearn_pge.evaluation.schedule import Run
from sklearn_pge.evaluation.tasks import Limits
from sklearn_pge.finalists import Finalists
from sklearn_pge.trials import Trial

# Starting a worker can take all of a very short budget, so the first model gets this much more.
_GRACE_SECONDS = 1.5
_SLOW_REFIT = 3  # times a fold's fit
# A candidate that saves this share of a vote's loss matters more than the refits of the others.
_GREAT_GAIN = 0.1


@dataclass(frozen=True)
class Settings:
    started: float  # when `fit` was called, by time.monotonic
    n_iter: int | None
    time_budget: float | None
    limits: Limits
    n_jobs: int | None
    racing: bool
    guarded: bool  # against overfitting a small table
    callbacks: Sequence[Callable[[Trial], Any]]

    @property
    def is_timed(self) -> bool:
        """Whether the clock alone ends the search, so that it may also steer it."""
        return self.n_iter is None and self.time_budget is not None


class Budget:
    """Without a time budget the deadline is infinite, and nothing is urgent."""

    def __init__(self, settings: Settings, problem: Problem, finalists: Finalists) -> None:
        self._settings = settings
        self._stages = problem.stages
        self._n_subsamples = len(problem.stages) - problem.n_folds
        self._finalists = finalists
        self._seconds = settings.time_budget
        self.n_workers = count_workers(settings.n_jobs)
        # A slower fit leaves no time for the other folds and the refit, and may be stuck.
        rounds = math.ceil(problem.n_folds / self.n_workers) + finalists.will_refit
        self.stage_seconds = (self._seconds or math.inf) / min(rounds, 3)

    def deadline(self) -> float:
        grace = 0 if self._finalists.has_model() else _GRACE_SECONDS
        return self._settings.started + (self._seconds or math.inf) + grace

    def left(self) -> float:
        return self.deadline() - time.monotonic()

    def search_deadline(self, pending: Sequence[Run], *, is_past_starts: bool) -> float:
        """When candidates must end, so that the winner can still be fitted."""
        ballot = self._finalists.ballot
        folds = pending[0].finished()[self._n_subsamples :] if pending else []
        if not self._seconds or (ballot and ballot.gain(folds) > _GREAT_GAIN):
            return self.deadline()
        copies = self._settings.is_timed and is_past_starts
        return self.deadline() - self._finalists.reserve(self._seconds, copies=copies)

    def cannot_finish(self, run: Run, deadline: float) -> bool:
        """Whether the stages so far show that the others, and the refit, would end too late."""
        stages, results = self._stages, run.finished()
        paces = [
            r.seconds / len(s.train) for r, s in zip(results, stages, strict=False) if r.seconds
        ]
        if not (self._seconds and paces) or run.started - set(run.results):
            return False
        rows = sum(len(stages[i].train) for i in range(len(stages)) if i not in run.results)
        rows = rows // self.n_workers + self._finalists.will_refit * len(stages[-1].train)
        # Generous, and more so for subsamples, where fixed costs count for much.
        discount = 0.8 if len(results) > self._n_subsamples else 0.4
        return discount * min(paces) * rows > deadline - time.monotonic()

    def refits_due(self, deadline: float) -> list[Trial]:
        """The leader, if the budget calls for its refit now.

        The first is refitted at once, so that no wrong guess leaves the search without a model.
        Later ones may soon be overtaken, and wait while even a stuck fold would leave them time.
        """
        leader = self._finalists.unfitted_leader() if self._seconds else []
        if not leader or not self._finalists.has_model():
            return leader
        left = deadline - time.monotonic()
        if left - self.stage_seconds - _GRACE_SECONDS > _SLOW_REFIT * leader[0].folds[0].fit_time:
            return []
        return self.fallback(left) + leader

    def fallback(self, seconds_left: float) -> list[Trial]:
        """The best trial whose refit is sure to fit, which goes before one that may overrun."""
        return self._finalists.unfitted_leader(seconds_left / _SLOW_REFIT) if self._seconds else []

    def refit_seconds(self, trial: Trial) -> float:
        # Until there is a model, a stuck refit must leave time for another candidate.
        share = math.inf if self._finalists.has_model() else self.left() / 2
        return max(min(self.stage_seconds, share), _SLOW_REFIT * trial.folds[0].fit_time)
