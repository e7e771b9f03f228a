"""Spread the stages of several candidates over a pool, with outcomes that do not depend on it.

Stages may finish in any order, and some run ahead in case they are needed. A candidate's outcome
is read from its stages in their own order, once all earlier candidates have theirs.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline

from sklearn_pge.evaluation.pools import Pool
from sklearn_pge.evaluation.racing import Race
from sklearn_pge.evaluation.tasks import Limits, Result, Status

# A new worker takes about this long to start, so a task is waited for no longer.
_RESTART_SECONDS = 1.0
_SPARED_SHARE = 0.05  # of a time budget
# A loser goes on while it saves this share of a vote's loss, and more for its share of the budget.
_LEAST_GAIN = 0.001
_GAIN_FOR_BUDGET = 0.02


@dataclass(eq=False)
class Run:
    """A candidate under evaluation. Its one stage is None where it is fitted on all rows."""

    pipeline: Pipeline | None  # None if it could not be built
    stages: list[int | None]
    number: int
    derivation: Any  # carried for the search
    raced: bool = False
    spared: bool = False  # from the race, unless it is too dear
    stage_seconds: float = math.inf  # what the time budget allows one stage
    results: dict[int | None, Result] = field(default_factory=dict)
    started: set[int | None] = field(default_factory=set)

    @property
    def may_lose(self) -> bool:
        return self.raced and not self.spared

    def finished(self) -> list[Result]:
        """The results in order, up to the first gap or failure."""
        results = []
        for stage in self.stages:
            if stage not in self.results:
                break
            results.append(self.results[stage])
            if results[-1].status != "ok":
                break
        return results


class Outcome(NamedTuple):
    status: Status
    error: str | None
    results: list[Result]


class Scheduler:
    def __init__(
        self,
        open_pool: Callable[[], Pool],
        limits: Limits,
        race: Race,
        worker_seconds: float,
        score: Callable[[Result], float],
        gain: Callable[[list[Result]], float],
        on_result: Callable[[Run, int, Result], None],
    ) -> None:
        self.limits = limits
        self.race = race
        self.candidates: deque[Run] = deque()
        self.refits: list[Run] = []
        self._worker_seconds = worker_seconds  # infinite where the clock must not steer
        self._open_pool = open_pool
        self._pool: Pool | None = None
        self._score = score
        self._gain = gain  # to a vote, from a candidate's first folds
        self._on_result = on_result
        self._running: dict[Future[Result], tuple[int, Run, int | None]] = {}

    def outcome(self, run: Run) -> Outcome | None:
        """How `run` ends, if that is known. It is final for the first of the candidates."""
        results = run.finished()
        good = [result for result in results if result.status == "ok"]
        if count := self._dropped_after(run, good):
            return Outcome("dropped", None, good[:count])
        if len(good) < len(results):
            return Outcome(results[-1].status, results[-1].error, results)
        if self.limits.seconds and sum(r.seconds for r in results) > self.limits.seconds:
            return Outcome("timeout", self._timeout_cause(), results)
        if len(results) == len(run.stages):
            return Outcome("ok", next((r.error for r in results if r.error), None), results)
        return None

    def _dropped_after(self, run: Run, good: list[Result]) -> int | None:
        """The least number of stages which shows that `run` neither wins nor adds to a vote."""
        first = self.race.n_subsamples
        seconds = good[first].seconds * self.race.n_folds if good[first:] else 0.0
        share = seconds / self._worker_seconds
        if not run.raced or (run.spared and share < _SPARED_SHARE):
            return None
        if lost := self.race.lost_after(list(map(self._score, good)), share):
            for count in range(lost, min(len(good) + 1, len(run.stages))):
                if self._gain(good[first:count]) < _LEAST_GAIN + _GAIN_FOR_BUDGET * share:
                    return count
        return None

    def advance(self, deadline: float) -> None:
        """Give each idle slot a task, and wait until a task ends or `deadline` comes."""
        self._pool = self._pool or self._open_pool()
        self._dispatch(self._pool, speculate=True)
        self._collect(deadline)

    def keep_busy(self) -> None:
        """Give idle workers what is sure to be needed, before the search stops to think."""
        if self._pool and self._pool.size > 1:
            self._collect(0)
            self._dispatch(self._pool, speculate=False)

    def _dispatch(self, pool: Pool, *, speculate: bool) -> None:
        busy = {slot for slot, _, _ in self._running.values()}
        for slot in range(pool.size):
            if slot not in busy and (task := self._pick(slot, pool.size, speculate)):
                run, stage = task
                run.started.add(stage)
                future = pool.submit(slot, run.pipeline, stage, self._limits_for(run))
                self._running[future] = slot, run, stage

    def take_refits(self) -> Iterator[tuple[int, Result]]:
        """Remove the refits that have ended, and give their numbers and results."""
        for run in [run for run in self.refits if run.results]:
            self.refits.remove(run)
            if exception := run.results[None].exception:
                raise exception
            yield run.number, run.results[None]

    def free_a_slot(self, deadline: float) -> None:
        """Make sure that folds which are no longer wanted do not keep a refit from running."""

        def is_blocked() -> bool:
            n_folds = sum(stage is not None for _, _, stage in self._running.values())
            return self._pool is not None and n_folds == self._pool.size

        if is_blocked():
            self._collect(min(deadline, time.monotonic() + _RESTART_SECONDS))
        if is_blocked():
            self.close()

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None
        self._running.clear()

    def _collect(self, deadline: float) -> None:
        done = [future for future in self._running if future.done()]
        if not done:
            timeout = None if deadline == math.inf else max(deadline - time.monotonic(), 0)
            done = list(wait(self._running, timeout, FIRST_COMPLETED).done)
        for future in done:
            _, run, stage = self._running.pop(future)
            result = run.results[stage] = future.result()
            if result.status == "timeout":
                by_budget = result.seconds >= run.stage_seconds
                result.error = self._timeout_cause(run.stage_seconds if by_budget else None)
            if stage is not None:
                self._on_result(run, stage, result)

    def _limits_for(self, run: Run) -> Limits:
        used = sum(result.seconds for result in run.finished())
        seconds = min((self.limits.seconds or math.inf) - used, run.stage_seconds)
        return Limits(None if seconds == math.inf else seconds, self.limits.memory)

    def _timeout_cause(self, stage_seconds: float | None = None) -> str:
        if stage_seconds is None:
            return f"It took more than trial_timeout={self.limits.seconds} seconds."
        return f"One fit took more than {stage_seconds:.3g} seconds, too much of time_budget."

    def _pick(self, slot: int, n_slots: int, speculate: bool) -> tuple[Run, int | None] | None:
        for run in self.refits:
            if not run.started:
                return run, None
        best, best_rank = None, (math.inf, True)
        for run, stage, doubt in self._waiting():
            # A slot keeps to the same folds, whose shared steps are in its cache.
            rank = (doubt, not run.may_lose and stage % n_slots != slot)
            if rank < best_rank and (speculate or not doubt):
                best, best_rank = (run, stage), rank
            if not any(rank):
                break
        return best

    def _waiting(self) -> Iterator[tuple[Run, Any, float]]:
        """Stages yet to start, oldest first, and how much doubt there is that each is needed."""
        for run in self.candidates:
            if self.outcome(run):
                continue
            n_finished = len(run.finished())
            for position, stage in enumerate(run.stages):
                if stage in run.results:
                    if run.results[stage].status != "ok":
                        break
                elif stage not in run.started:
                    if position > n_finished < self.race.n_subsamples:
                        break  # all rows are too dear to run ahead of the subsamples
                    # Most candidates that lose do so early.
                    yield run, stage, run.may_lose * (position - n_finished) / (1 + n_finished) ** 2
