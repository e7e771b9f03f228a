"""Which candidate gets the next fold, and when a candidate has had enough.

Every start gets its first stage before any gets more. After that, the next stage goes to the most
promising candidate that has been seen, for as long as it is worth its cost and has the time.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Protocol

import numpy as np

from sklearn_pge.evaluation.budget import BUDGET_ENDED, Budget
from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.racing import Race
from sklearn_pge.evaluation.tasks import REFIT, Candidate, Result, Status, Task

# A loser goes on while it cuts the loss of what is handed back by this share, and by more for
# its share of the search's time.
_LEAST_GAIN = 0.001
_GAIN_FOR_TIME = 0.02
# Of the default folds, a budget keeps as many as the best start can have in this share of it.
_FOLDS_SHARE = 0.15
_ENOUGH_ROWS = 500  # to validate on, for which twice that share is spent


class Finished(Protocol):
    """What the schedule needs to know of the candidates that have had all their folds."""

    n_usual: int  # how many candidates make up most of what is handed back

    def add(self, candidate: Candidate) -> None: ...
    def has_model(self) -> bool: ...
    def reserve(self) -> float: ...
    def gain(self, folds: Sequence[Result]) -> float: ...


class Schedule:
    def __init__(
        self,
        problem: Problem,
        budget: Budget,
        finished: Finished,
        *,
        racing: bool,
        trial_timeout: float | None,
        may_drop_folds: bool,
    ) -> None:
        self.pending: deque[Candidate] = deque()
        self.n_folds = len(problem.folds)
        self._problem = problem
        self._budget = budget
        self._finished = finished
        self._racing = racing
        self._timeout = trial_timeout or math.inf
        self._timeout_cause = f"It took more than trial_timeout={trial_timeout} seconds."
        self._may_drop_folds = may_drop_folds and budget.seconds < math.inf
        self._race = Race(problem.stages)

    def step(self) -> bool:
        """Take the most promising candidate one step on, unless that needs a fit."""
        candidate = self._most_promising()
        if candidate is None:
            return False
        stage = len(candidate.seen)
        if self._may_drop_folds and candidate.seen:
            self._fit_folds_to_budget(candidate)
        if stage == len(self._stages):
            self._end(candidate, "ok", next((r.error for r in candidate.seen if r.error), None))
        elif self._has_lost(candidate, candidate.seen):
            self._end(candidate, "dropped", None)
        elif stage in candidate.results:
            self._see(candidate, candidate.results[stage])
        elif stage not in candidate.started and not self.has_time(candidate):
            self._end(candidate, "timeout", BUDGET_ENDED)
        else:
            return False
        return True

    def tasks(self) -> list[Task]:
        """The fit that `step` waits for, and after it those that other workers can do ahead."""
        n_slots, found = self._budget.n_workers, []
        for entry in islice(self._waiting(), 1 if n_slots == 1 else None):
            found.append(entry)
            if sum(not risk for risk, _, _ in found) == 2 * n_slots:
                break
        found.sort(key=lambda entry: entry[0])
        found = [entry for entry in found if not entry[0]] or found[:n_slots]
        return [self.task(candidate, stage) for _, candidate, stage in found]

    def task(self, candidate: Candidate, stage: int) -> Task:
        used = 0 if candidate.status else sum(result.seconds for result in candidate.seen)
        seconds = self._allowed_seconds(candidate, stage)
        if self._timeout - used < seconds:
            return Task(candidate, stage, self._timeout - used, self._timeout_cause)
        return Task(candidate, stage, seconds, BUDGET_ENDED)

    def time_to_spare(self) -> float:
        """Seconds for new candidates, once the best ones have their folds and refits."""
        owed, has_model = self._finished.reserve(), self._finished.has_model()
        seen = [c for c in self.pending if c.seen and not c.status] if not has_model else []
        if best := sorted(filter(self.has_time, seen), key=_promise, reverse=True):
            needed = self._needed(best[0])
            owed = self._budget.seconds_for(best[0], self._stages[:needed])
            # A start yet to be seen may be far better. It is worth the risk of a late refit, unless
            # a single fold's model, which has missed many rows, would have to stand in.
            if self._is_alone(best[0]):
                owed += 0.85 * self._budget.refits_seconds(best[: self._finished.n_usual])
            else:
                owed += 0.5 * self._budget.refit_seconds(best[0])
        return self._budget.left(has_model=has_model) - owed

    def _is_alone(self, candidate: Candidate) -> bool:
        """Whether it would have a single fold, but may yet be refitted."""
        is_single = self._needed(candidate) == self._problem.n_subsamples + 1
        return is_single and self._budget.may_refit(candidate)

    @property
    def _stages(self) -> range:
        return range(self._problem.n_subsamples + self.n_folds)

    def _most_promising(self) -> Candidate | None:
        waiting = (candidate for candidate in self.pending if not candidate.status)
        return max(waiting, key=_promise, default=None) if self._racing else next(waiting, None)

    def _see(self, candidate: Candidate, result: Result) -> None:
        if result.exception:
            raise result.exception
        if result.status != "ok":
            self._end(candidate, result.status, result.error)
            return
        self._budget.observe(candidate, result)
        candidate.seen.append(result)
        candidate.folds = candidate.seen[self._problem.n_subsamples :]
        if sum(result.seconds for result in candidate.seen) > self._timeout:
            self._end(candidate, "timeout", self._timeout_cause)

    def _end(self, candidate: Candidate, status: Status, error: str | None) -> None:
        scores = [result.score for result in candidate.seen]
        candidate.status, candidate.error = status, error
        if status == "dropped":
            candidate.merit = self._race.estimate(scores)
            is_same = not self._problem.races_on_log_loss
            candidate.estimate = (
                candidate.merit if is_same else self._problem.mean_score(candidate.seen)
            )
        self._race.add(scores, finished=status == "ok")
        if status == "ok":
            self._may_drop_folds = False
            candidate.merit = float(np.mean([fold.score for fold in candidate.folds]))
            candidate.estimate = self._problem.mean_score(candidate.folds)
            self._finished.add(candidate)

    def _has_lost(self, candidate: Candidate, results: list[Result]) -> bool:
        if not (self._racing and results) or candidate.is_baseline:
            return False
        share = self._budget.share(candidate, self.n_folds)
        price = share / candidate.worth if share < 1 else share
        if not self._race.has_lost([result.score for result in results], price):
            return False
        gain = self._finished.gain(results[self._problem.n_subsamples :])
        return gain < _LEAST_GAIN + _GAIN_FOR_TIME * share

    def _needed(self, candidate: Candidate) -> int:
        """The number of stages for all, should `candidate` be the first to finish."""
        first = self._problem.n_subsamples
        if not self._may_drop_folds:
            return first + self.n_folds
        seconds = max(self._budget.fold_cost(candidate) / self._budget.n_workers, 1e-9)
        affordable = _FOLDS_SHARE * self._budget.seconds / seconds
        enough = math.ceil(_ENOUGH_ROWS / len(self._problem.folds[0].test))
        # Refits come before further folds, for each likely member of an ensemble too.
        others = sorted((c for c in self.pending if c.seen and c is not candidate), key=_promise)
        members = [candidate, *others[::-1][: self._finished.n_usual - 1]]
        left = self._budget.left() - sum(map(self._budget.refit_seconds, members))
        a_fold = sum(map(self._budget.fold_cost, members)) / self._budget.n_workers
        possible = 1 + left / max(a_fold, 1e-9)
        wanted = max(affordable, min(enough, 2 * affordable))
        return first + int(max(min(wanted, possible, self.n_folds), 1))

    def _fit_folds_to_budget(self, candidate: Candidate) -> None:
        if candidate.folds:
            self.n_folds = self._needed(candidate) - self._problem.n_subsamples
            self._may_drop_folds = False

    def has_time(self, candidate: Candidate) -> bool:
        """Whether the budget leaves time for the next stage of `candidate`, and for the others."""
        budget, stage = self._budget, len(candidate.seen)
        if budget.seconds == math.inf or stage == len(self._stages):
            return True
        seconds = budget.seconds_for(candidate, self._stages[: self._needed(candidate)])
        if seconds > budget.left(has_model=self._finished.has_model()):
            return False
        return budget.seconds_for(candidate, [stage]) < self._allowed_seconds(candidate, stage)

    def _allowed_seconds(self, candidate: Candidate, stage: int) -> float:
        """What the budget leaves for one fit."""
        left = self._budget.left(has_model=self._finished.has_model())
        if left == math.inf or stage == REFIT or candidate.seen:
            return left
        # A slower first fit leaves no time for the other folds and the refit, and may be stuck.
        n_folds = 1 if self._may_drop_folds else self.n_folds
        # Where an earlier candidate can be refitted, this one must have all the time for its own.
        has_rival = self._finished.has_model() or any(c.folds for c in self.pending)
        refit = 1.1 * self._budget.refit_growth() if has_rival else 1
        rounds = math.ceil(n_folds / self._budget.n_workers) + refit
        return min(self.time_to_spare(), left / min(rounds, 3))

    def _waiting(self) -> Iterator[tuple[float, Candidate, int]]:
        """Stages yet to start, each after the risk that it will prove needless."""
        waiting = [candidate for candidate in self.pending if not candidate.status]
        if self._racing:
            waiting.sort(key=_promise, reverse=True)
        for place, candidate in enumerate(waiting):
            results: list[Result] = []
            while result := candidate.results.get(len(results)):
                results.append(result)
            if place and results:
                is_over = results[-1].status != "ok" or len(results) >= len(self._stages)
                if is_over or self._has_lost(candidate, results):
                    continue
            elif place and not self.has_time(candidate):
                continue
            for stage in self._stages[len(results) :]:
                if stage > len(results) < self._problem.n_subsamples:
                    break  # all rows are too expensive to run ahead of the subsamples
                if stage > len(results) and candidate.awaits_check:
                    break
                if stage not in candidate.started and stage not in candidate.results:
                    # Most candidates that lose do so early. A start waits for the other starts.
                    ahead = stage - len(results) + (place > 0 < stage and candidate.is_start) / 2
                    yield self._racing * ahead / (1 + len(results)) ** 2, candidate, stage


def _promise(candidate: Candidate) -> tuple[float, ...]:
    seen = candidate.seen
    is_due = candidate.is_start and not seen
    return (
        candidate.is_baseline,
        is_due,
        len(seen),
        seen[-1].score if seen else 0,
        -candidate.number,
    )
