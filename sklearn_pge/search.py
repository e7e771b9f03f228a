"""The one loop: ask a strategy, evaluate, tell, and refit what is to be handed back.

Candidate n is asked for after exactly n - lookahead + 1 tells, and tells come in order. So what a
strategy sees never depends on the number of workers, or on which of them finishes first.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np

from sklearn_pge.checkpoint import Checkpoint
from sklearn_pge.evaluation.budget import BUDGET_ENDED, Budget
from sklearn_pge.evaluation.cost import modelled_seconds
from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.schedule import Schedule
from sklearn_pge.evaluation.tasks import Candidate, Result
from sklearn_pge.evaluation.workers.pools import Pool
from sklearn_pge.grammar import Derivation, Grammar
from sklearn_pge.selection import Selection
from sklearn_pge.spaces.bagging import larger_averages
from sklearn_pge.strategies import Feedback
from sklearn_pge.strategies.proposals import Proposer
from sklearn_pge.trials import STOPPED, Trial

_MOST_PRICED = 300
_START_WORTH = 4  # since a start is likelier than a proposal to be the best
_MOST_SKIPPED = 10  # candidates in a row that are too expensive for the time that is left


@dataclass
class Search:
    grammar: Grammar
    problem: Problem
    proposer: Proposer
    schedule: Schedule
    selection: Selection
    checkpoint: Checkpoint
    budget: Budget
    pool: Pool
    n_iter: int | None
    has_baseline: bool
    callbacks: Sequence[Callable[[Trial], Any]]
    candidates: list[Candidate] = field(default_factory=list)  # those that have been told
    _is_asking: bool = True
    _is_stopped: bool = False
    _bagged: Candidate | None = None  # the last leader that was tried as a larger average

    def __post_init__(self) -> None:
        self._priced = lru_cache(_MOST_PRICED)(lambda derivation: self._candidate(derivation, -1))
        self._larger = lru_cache(1)(partial(larger_averages, self.proposer.grammar))
        self.proposer.strategy.is_affordable = self._is_affordable

    def run(self) -> None:
        try:
            while self._advance():
                pass
            self._cut_short(BUDGET_ENDED)
        except KeyboardInterrupt:
            self._cut_short(STOPPED)
            raise
        finally:
            self.pool.close()

    def trials(self) -> list[Trial]:
        return list(map(Trial.of, self.candidates))

    def _advance(self) -> bool:
        """Do the next thing that there is to do, if there is any."""
        pending = self.schedule.pending
        if self._is_stopped and pending:
            self._cut_short(STOPPED)
        elif self._may_ask():
            self._ask()
        elif pending and pending[0].status:
            self._tell(pending.popleft())
        elif not self.schedule.step():
            refits = self.selection.fits(is_over=not pending)
            deadline = self.budget.deadline(has_model=self.selection.has_model())
            if not (pending or refits) or time.monotonic() >= deadline:
                return False
            tasks = [self.schedule.task(candidate, stage) for candidate, stage in refits]
            self.pool.start(tasks + self.schedule.tasks())
            self._collect(deadline)
        return True

    def _may_ask(self) -> bool:
        pending = len(self.schedule.pending)
        number = len(self.candidates) + pending
        if self._is_stopped or not self._is_asking or number == self.n_iter:
            return False
        if number < len(self.proposer.starts):
            return True
        # Where no seed fixes the search, one worker need not decide ahead as several must.
        is_alone = not self.budget.is_seeded and self.pool.size == 1
        if pending >= (1 if is_alone else max(self.proposer.strategy.lookahead, 1)):
            return False
        first = max(len(self.proposer.starts), len(self.candidates) - _MOST_SKIPPED)
        recent = self.candidates[first:]
        skipped = sum(c.error == BUDGET_ENDED and not c.started for c in recent)
        self._is_asking = skipped < _MOST_SKIPPED and self.schedule.time_to_spare() > 0
        return self._is_asking

    def _ask(self) -> None:
        number = len(self.candidates) + len(self.schedule.pending)
        if self.pool.size > 1 and number >= len(self.proposer.starts):
            self._collect(0)  # so that no worker waits while the strategy thinks
            self.pool.start(self.schedule.tasks())
        is_baseline = self.has_baseline and number == 0
        derivation = None if is_baseline else self.checkpoint.candidate(number)
        if derivation is None and (last := self._last_candidate(number)):
            self._enter(last)
            return
        if derivation is None or not self.proposer.is_new(derivation):
            derivation = self.proposer.propose(self.budget.deadline(has_model=False))
        elif self.budget.is_seeded:
            self.proposer.propose()  # brings the strategy to where the first run had it
        if derivation is None:
            self._is_asking = False
            return
        self._enter(self._candidate(derivation, number))

    def _last_candidate(self, number: int) -> Candidate | None:
        """The leader as a larger average, once the time that is left is just enough for it."""
        leader = next(iter(self.selection.ranked), self._bagged)
        if self.budget.is_seeded or leader is self._bagged or number < len(self.proposer.starts):
            return None
        assert leader is not None
        larger = self._larger(leader.derivation)
        derivation = self.budget.last_to_afford(leader, larger, self.schedule.time_to_spare())
        if derivation is None or not self.proposer.is_new(derivation):
            return None
        self._bagged, candidate = leader, self._candidate(derivation, number)
        candidate.cost = larger[derivation] * leader.cost
        # It goes first, like a start, and its time is not held against it.
        candidate.is_start, candidate.worth = True, math.inf
        return candidate

    def _enter(self, candidate: Candidate) -> None:
        self.proposer.take(candidate.derivation)
        self.budget.charge(candidate)
        self.checkpoint.restore([candidate])
        self.schedule.pending.append(candidate)

    def _candidate(self, derivation: Derivation, number: int) -> Candidate:
        candidate = Candidate(number, derivation, None)
        candidate.is_start = 0 <= number < len(self.proposer.starts)
        candidate.worth = _START_WORTH if candidate.is_start else 1
        candidate.is_baseline = self.has_baseline and number == 0
        try:
            candidate.pipeline = self.proposer.grammar.build(derivation)
        except Exception as error:
            raised = error if self.problem.raise_errors else None
            cause = f"{type(error).__name__}: {error}"
            candidate.results[0] = Result("failed", cause, exception=raised)
        candidate.cost = modelled_seconds(candidate.pipeline, self.problem)
        return candidate

    def _is_affordable(self, derivation: Derivation) -> bool:
        if not self.budget.is_limited:
            return True
        candidate = self._priced(derivation)
        if self.budget.is_seeded:
            return self.budget.keeps_pace(candidate)
        return self.schedule.has_time(candidate)

    def _collect(self, deadline: float) -> None:
        for (candidate, stage, *_), result in self.pool.collect(deadline):
            if not self.selection.take(candidate, stage, result):
                candidate.results[stage] = result
                self.checkpoint.record(candidate, stage, result)
                self.checkpoint.restore(self.schedule.pending)
            if candidate.status and candidate.status != "ok":
                candidate.release()

    def _tell(self, candidate: Candidate) -> None:
        self._record(candidate)
        self.budget.charge(candidate)
        cost = self.budget.fold_cost(candidate)
        self.proposer.strategy.tell(Feedback(candidate.derivation, candidate.merit, cost))
        if self.callbacks:
            trial = Trial.of(candidate)
            answers = [callback(trial) for callback in self.callbacks]
            self._is_stopped |= any(answer is True or answer is np.True_ for answer in answers)

    def _record(self, candidate: Candidate) -> None:
        self.candidates.append(candidate)
        candidate.elapsed = time.monotonic() - self.budget.started
        if candidate.status != "ok":
            candidate.pipeline = None
            candidate.release()

    def _cut_short(self, cause: str) -> None:
        """List the candidates that were begun, of which some may have finished out of turn."""
        pending = self.schedule.pending
        while pending and not (pending[-1].seen or pending[-1].status):
            if pending[-1].started and not self._is_stopped:
                break  # after a callback's stop, what workers ran ahead must not show
            pending.pop()
        while pending:
            candidate = pending.popleft()
            if not candidate.status:
                candidate.status, candidate.error = "timeout", cause
            self._record(candidate)
