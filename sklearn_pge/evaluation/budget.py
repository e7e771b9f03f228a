"""The clock of a search, and how long a candidate's next fits will take by it."""

import math
import statistics
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.tasks import Candidate, Result

BUDGET_ENDED = "It could not finish within time_budget."
# Starting a worker can take all of a very short budget, so the first model gets this much more.
_GRACE_SECONDS = 1.5
# What a search of `n_iter` candidates is taken to last, in modelled seconds.
_USUAL_SECONDS = 20.0
# Its first 50 proposals may each cost this share of a mean start, and may spend that of 5 ahead.
_PACE, _PACED, _ADVANCE = 0.45, 50, 5
_LEAST_STARTS = 4  # to tell what a usual candidate costs
_NEGLIGIBLE_SECONDS = 0.15
_GROWTH = 0.85  # the power of the rows with which a fit's time grows, given its fixed costs
_REFIT_MARGIN = 1.35
_HANDOVER_SECONDS = 0.15
_MOST_RESERVED = 0.4  # of the budget
_LAST_SHARE = 0.45  # of the budget, for a larger average of the leader


@dataclass
class Budget:
    """Without `seconds`, there is no deadline and time for everything."""

    problem: Problem
    started: float  # when `fit` was called, by time.monotonic
    seconds: float
    n_workers: int
    is_seeded: bool  # `n_iter` ends the search, so measured times must not steer it
    _slowness: deque[float] = field(default_factory=lambda: deque([1.0], maxlen=15))
    # How much more recent fits needed than was foreseen, as when early stopping came late.
    _surprises: deque[float] = field(default_factory=lambda: deque([1.0], maxlen=8))
    _starts: dict[int, float] = field(default_factory=dict)
    _proposals: dict[int, float] = field(default_factory=dict)

    def deadline(self, *, has_model: bool) -> float:
        return self.started + self.seconds + (0 if has_model else _GRACE_SECONDS)

    def left(self, *, has_model: bool = True) -> float:
        """Seconds to plan with. Half of any grace is kept back, for one more try."""
        now = time.monotonic()
        left = self.deadline(has_model=True) - now
        return left if has_model else max(left, (left + _GRACE_SECONDS) / 2)

    @property
    def is_limited(self) -> bool:
        """Whether a proposal can be too expensive."""
        is_paced = len(self._starts) >= _LEAST_STARTS and len(self._proposals) < _PACED
        return is_paced or not self.is_seeded

    def charge(self, candidate: Candidate) -> None:
        """Count the cost of a candidate when it is proposed, and again when it has ended."""
        if candidate.is_start:
            self._starts[candidate.number] = candidate.cost
        elif candidate.status:
            self._proposals[candidate.number] = candidate.cost * max(len(candidate.folds), 1)
        else:
            self._proposals[candidate.number] = candidate.cost * max(self._surprises)

    def keeps_pace(self, candidate: Candidate) -> bool:
        """Whether the proposals of a seeded search stay cheaper on average than its starts.

        A short search gains little over good starts, so it should not take much longer than they.
        """
        return candidate.cost * max(self._surprises) <= max(self._saved(), self._usual())

    def observe(self, candidate: Candidate, result: Result) -> None:
        """Learn how this machine and data compare with the modelled costs."""
        if result.cost:
            # Bounded, since the formula takes any model that it does not know for a quick one.
            self._slowness.append(min(max(result.fit_time / candidate.cost, 0.5), 3.0))
            self._surprises.append(min(max(result.cost / candidate.cost, 1.0), 2.0))
            candidate.cost = result.cost

    def fold_cost(self, candidate: Candidate) -> float:
        """Seconds for one fold, as far as they may steer the search."""
        if self.is_seeded or not candidate.seen:
            return candidate.cost
        last = candidate.seen[-1]
        seconds = max(last.seconds, last.fit_time + last.score_time)
        return seconds * self._growth(candidate, len(self.problem.stages[-1].train))

    def share(self, candidate: Candidate, n_folds: int) -> float:
        """How much of the search all folds of `candidate` take."""
        if self.is_seeded:
            is_behind = self.is_limited and not candidate.is_start and self._saved() < 0
            return min(n_folds * candidate.cost / _USUAL_SECONDS + is_behind, 0.99)
        stages = range(self.problem.n_subsamples + n_folds)
        is_last = self.seconds_for(candidate, stages) + self.refit_seconds(candidate) > self.left()
        # Once its folds are under way, it is too late to save their time.
        if is_last and len(candidate.folds) < 2:
            return 1.0
        return n_folds * self.fold_cost(candidate) / self.seconds / self.n_workers

    def seconds_for(self, candidate: Candidate, stages: Iterable[int]) -> float:
        """The time that the workers need for those of `stages` that have no result yet."""
        sizes = [len(self.problem.stages[k].train) for k in stages if k not in candidate.results]
        if candidate.seen:
            # The first fit also pays for imports and shared steps.
            pace = min(result.seconds for result in candidate.folds or candidate.seen[-1:])
            times = [pace * self._growth(candidate, size) for size in sizes]
        else:
            pace = statistics.median(self._slowness) * candidate.cost
            times = [pace * size / len(self.problem.stages[-1].train) for size in sizes]
        return self.wall_seconds(times)

    def wall_seconds(self, times: Sequence[float]) -> float:
        """How long fits of these durations take, when the workers share them."""
        return max(sum(times) / self.n_workers, max(times, default=0.0))

    def refit_seconds(self, candidate: Candidate) -> float:
        if self.seconds == math.inf or not candidate.seen:
            return 0.0
        seconds = statistics.mean(r.fit_time for r in candidate.folds or candidate.seen[-1:])
        growth = self._growth(candidate, count_rows(self.problem.X))
        return _REFIT_MARGIN * seconds * growth + _HANDOVER_SECONDS

    def refits_seconds(self, candidates: Iterable[Candidate]) -> float:
        """The time to keep for the refits of these. Several may have only a share of the budget."""
        times = [self.refit_seconds(c) for c in candidates if self.may_refit(c)]
        return max([min(self.wall_seconds(times), _MOST_RESERVED * self.seconds), *times[:1]])

    def refit_growth(self) -> float:
        """How many times longer a refit takes than a fold."""
        return (count_rows(self.problem.X) / len(self.problem.stages[-1].train)) ** _GROWTH

    def may_refit(self, candidate: Candidate) -> bool:
        """Generous: the estimate has a margin, and a refit that runs out of time loses nothing."""
        return self.refit_seconds(candidate) / 2 < self.left()

    def last_to_afford(self, leader: Candidate, variants: Mapping[Any, float], spare: float) -> Any:
        """The first variant that there is time to score and refit, unless it can still wait.

        Each is given with its time as a multiple of the leader's. `spare` is the time that is
        not kept for refits, of which a variant would save the leader's.
        """
        scoring = self.wall_seconds([self.fold_cost(leader)] * len(leader.folds))
        refit = self.refit_seconds(leader)
        each, left = scoring + refit - _HANDOVER_SECONDS, min(spare + refit, self.left())
        for variant, multiple in variants.items():
            seconds = multiple * each + _HANDOVER_SECONDS
            if seconds < min(left, _LAST_SHARE * self.seconds):
                return variant if left < 1.2 * seconds + 2 * scoring + 0.3 else None
        return None

    def _usual(self) -> float:
        return max(_PACE * statistics.mean(self._starts.values()), _NEGLIGIBLE_SECONDS)

    def _saved(self) -> float:
        return self._usual() * (len(self._proposals) + _ADVANCE) - sum(self._proposals.values())

    def _growth(self, candidate: Candidate, n_rows: int) -> float:
        return (n_rows / len(self.problem.stages[len(candidate.seen) - 1].train)) ** _GROWTH
