"""The loop: ask a strategy, evaluate, tell, and end with a fitted winner inside the budget.

Candidate n is asked for after exactly n - lookahead + 1 tells, and tells come in order. So what a
strategy sees never depends on the number of workers, or on which of them finishes first.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sklearn_pge.checkpoint import Checkpoint
from sklearn_pge.copies import Copies
from sklearn_pge.evaluation.cost import modelled_seconds
from sklearn_pge.evaluation.evaluator import Problem
from sklearn_pge.evaluation.journal import Journal
from sklearn_pge.evaluation.pools import count_workers, open_pool
from sklearn_pge.evaluation.racing import Race
from sklearn_pge.evaluation.schedule import Outcome, Run, Scheduler
from sklearn_pge.evaluation.tasks import Limits, Result
from sklearn_pge.finalists import Finalists
from sklearn_pge.grammar import Derivation, Grammar
from sklearn_pge.grammar.nodes import Call, Name
from sklearn_pge.proposals import Proposer
from sklearn_pge.strategies import Feedback, Strategy
from sklearn_pge.trials import BUDGET_ENDED, STOPPED, Trial

# Starting a worker can take all of a very short budget, so the first model gets this much more.
_GRACE_SECONDS = 1.5
_SLOW_REFIT = 3  # times a fold's fit
# A candidate that saves this share of a vote's loss matters more than the refits of the others.
_GREAT_GAIN = 0.1
_SCOUTING_MARGIN = 1.3  # times what one more first fold, a start's other folds and its refit take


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


class Search:
    def __init__(
        self,
        grammar: Grammar,
        strategy: Strategy,
        problem: Problem,
        finalists: Finalists,
        settings: Settings,
        journal: Journal | None,
    ) -> None:
        self.grammar = grammar
        self.strategy = strategy
        self.problem = problem
        self.finalists = finalists
        self.settings = settings
        self.trials = finalists.trials
        self._proposer = Proposer(grammar, strategy, grammar.random_state or 0)
        limits, budget = settings.limits, settings.time_budget
        self._checkpoint = Checkpoint(
            journal, grammar, problem.stages, [limits.seconds, limits.memory, budget]
        )
        self._race = Race(problem.stages, problem.n_folds, guarded=settings.guarded)
        self._n_workers = count_workers(settings.n_jobs)
        has_limits = bool(budget or limits.seconds or limits.memory)
        self._scheduler = Scheduler(
            partial(open_pool, problem, settings.n_jobs, has_limits=has_limits),
            limits,
            self._race,
            self._n_workers * budget if budget and settings.is_timed else math.inf,
            self._score,
            finalists.ballot.gain if finalists.ballot else lambda folds: 0.0,
            lambda run, stage, result: self._checkpoint.record(
                run.number, run.derivation, stage, result
            ),
        )
        # A slower fit leaves no time for the other folds and the refit, and may be stuck.
        rounds = math.ceil(problem.n_folds / self._n_workers) + finalists.will_refit
        self._stage_seconds = (budget or math.inf) / min(rounds, 3)
        self._exhausted = self._stopped = False
        self._scouted: dict[Derivation, dict[int | None, Result]] = {}

    def run(self) -> None:
        try:
            # As in a worker: the number of threads can change the last bits of a score.
            with threadpool_limits(1):
                self._search()
                self._cut_short(BUDGET_ENDED)
                self._finish()
                self._add_copies()
        except KeyboardInterrupt:
            self._cut_short(STOPPED)
            raise
        finally:
            self._scheduler.close()

    def _deadline(self) -> float:
        grace = 0 if self.finalists.has_model() else _GRACE_SECONDS
        return self.settings.started + (self.settings.time_budget or math.inf) + grace

    def _search(self) -> None:
        scheduler, budget = self._scheduler, self.settings.time_budget
        while not self._stopped:
            deadline = self._deadline() - (self._reserve(budget) if budget else 0)
            if time.monotonic() >= deadline:
                return
            if self._may_ask():
                if self._should_scout():
                    self._scout()
                if not self._refit_due(deadline):  # which would go first
                    scheduler.keep_busy()
                self._ask()
            elif not scheduler.candidates:
                return
            elif outcome := scheduler.outcome(scheduler.candidates[0]):
                self._tell(scheduler.candidates.popleft(), outcome)
            elif budget and self._cannot_finish(first := scheduler.candidates[0], deadline):
                scheduler.candidates.popleft()
                self._tell(first, Outcome("timeout", BUDGET_ENDED, first.finished()))
            else:
                self._advance(deadline)

    def _advance(self, deadline: float) -> None:
        self._refit(self._refit_due(deadline))
        self._scheduler.advance(deadline)
        self._collect_refits()

    def _should_scout(self) -> bool:
        """A vote takes most starts through all folds, which one worker may lack the time for."""
        is_timed_vote = self.settings.is_timed and self.finalists.ballot and self.settings.racing
        has_plain_folds = self.problem.n_folds > 1 and not self._race.n_subsamples
        is_due = len(self.trials) == 1 and self.finalists.leader
        return bool(is_timed_vote and self._n_workers == 1 and has_plain_folds and is_due)

    def _scout(self) -> None:
        """Give the other starts their first fold, and put the best of them first."""
        starts, scores, slowest = self._proposer.starts, {}, 0.0
        for number, start in enumerate(starts[1:], 1):
            needed = _SCOUTING_MARGIN * (self.problem.n_folds + 2) * slowest
            if self._deadline() - time.monotonic() <= needed:
                break
            self._scheduler.candidates.append(run := self._new_run(number, start))
            while 0 not in run.results and time.monotonic() < self._deadline():
                self._advance(self._deadline())
            self._scheduler.candidates.clear()
            self._scouted[start] = run.results
            for result in run.finished()[:1]:
                slowest = max(slowest, result.seconds)
                scores[start] = self._score(result) if result.status == "ok" else -math.inf
        starts.sort(key=lambda start: -scores.get(start, -math.inf))

    def _reserve(self, budget: float) -> float:
        ballot, pending = self.finalists.ballot, self._scheduler.candidates
        folds = pending[0].finished()[self._race.n_subsamples :] if pending else []
        if ballot and ballot.gain(folds) > _GREAT_GAIN:
            return 0.0
        is_past_starts = len(self.trials) >= len(self._proposer.starts)
        return self.finalists.reserve(budget, copies=self.settings.is_timed and is_past_starts)

    def _refit_due(self, deadline: float) -> list[Trial]:
        """The leader, if a budget calls for its refit now.

        The first is refitted at once, so that no wrong guess leaves the search without a model.
        Later ones may soon be overtaken, and wait while even a stuck fold would leave them time.
        """
        finalists = self.finalists
        leader = finalists.unfitted_leader() if self.settings.time_budget else []
        if not leader or not finalists.has_model():
            return leader
        left = deadline - time.monotonic()
        if left - self._stage_seconds - _GRACE_SECONDS > _SLOW_REFIT * leader[0].folds[0].fit_time:
            return []
        return self._fallback(left) + leader

    def _fallback(self, seconds_left: float) -> list[Trial]:
        """The best trial whose refit is sure to fit, which goes before one that may overrun."""
        budget = self.settings.time_budget
        return self.finalists.unfitted_leader(seconds_left / _SLOW_REFIT) if budget else []

    def _finish(self) -> None:
        """Refit what the winner needs. If a refit fails, the next best moves up."""
        scheduler = self._scheduler
        while wanted := self.finalists.unfitted_winners():
            if (left := self._deadline() - time.monotonic()) <= 0:
                self.finalists.give_up(BUDGET_ENDED)
                return
            self._refit(self._fallback(left) + wanted)
            scheduler.free_a_slot(self._deadline())
            self._collect_refits()
            if scheduler.refits:
                scheduler.advance(self._deadline())
                self._collect_refits()

    def _add_copies(self) -> None:
        finalists, refits = self.finalists, self._scheduler.refits
        if not (self.settings.is_timed and finalists.ballot and finalists.can_vote()):
            return
        copies = Copies(self.grammar, finalists, finalists.ballot.size)
        refits.clear()
        while (left := self._deadline() - time.monotonic()) > 0:
            if len(refits) < self._n_workers and (wanted := copies.next(left)):
                number, pipeline = wanted
                refits.append(Run(pipeline, [None], number, None))
            elif not refits:
                return
            else:
                self._scheduler.advance(self._deadline())
                for number, result in self._scheduler.take_refits():
                    finalists.add_copy(number, result)

    def _may_ask(self) -> bool:
        pending = len(self._scheduler.candidates)
        is_full = len(self.trials) + pending == self.settings.n_iter
        # No seed fixes a timed search, so one worker need not decide ahead as several must.
        ahead = 1 if self.settings.is_timed and self._n_workers == 1 else self.strategy.lookahead
        return not (self._exhausted or is_full) and pending < max(ahead, 1)

    def _cannot_finish(self, run: Run, deadline: float) -> bool:
        """Whether the stages so far show that the others, and the refit, would end too late."""
        stages, results = self.problem.stages, run.finished()
        paces = [
            r.seconds / len(s.train) for r, s in zip(results, stages, strict=False) if r.seconds
        ]
        if not paces or run.started - set(run.results):
            return False
        rows = sum(len(stages[i].train) for i in range(len(stages)) if i not in run.results)
        rows = rows // self._n_workers + self.finalists.will_refit * len(stages[-1].train)
        # Generous, and more so for subsamples, where fixed costs count for much.
        discount = 0.8 if len(results) > self._race.n_subsamples else 0.4
        return discount * min(paces) * rows > deadline - time.monotonic()

    def _ask(self) -> None:
        number = len(self.trials) + len(self._scheduler.candidates)
        derivation = self._checkpoint.candidate(number)
        if derivation is None or not self._proposer.is_new(derivation):
            derivation = self._proposer.propose(self._deadline())
        elif not self.settings.is_timed:
            self._proposer.propose()  # brings the strategy to where the first run had it
        if derivation is None:
            self._exhausted = True
            return
        self._proposer.take(derivation)
        self._scheduler.candidates.append(self._new_run(number, derivation))

    def _new_run(self, number: int, derivation: Derivation) -> Run:
        # A start may lose alone and still be just what an ensemble needs.
        spared = self.problem.keep_predictions and derivation in self._proposer.starts
        run = Run(
            None,
            list(range(len(self.problem.stages))),
            number,
            derivation,
            raced=self.settings.racing,
            spared=spared,
            stage_seconds=self._stage_seconds,
            results=self._scouted.pop(derivation, {}) or self._checkpoint.results(derivation),
        )
        if number == 0 and self.settings.time_budget:
            # The first model is urgent, and has no rival to be compared with on subsamples.
            skipped = Result(test={"score": -math.inf})
            run.results |= dict.fromkeys(range(self._race.n_subsamples), skipped)
        try:
            run.pipeline = self.grammar.build(derivation)
        except Exception as error:
            if self.problem.raise_errors:
                raise
            run.results[0] = Result("failed", f"{type(error).__name__}: {error}")
        return run

    def _tell(self, run: Run, outcome: Outcome) -> None:
        if outcome.results[-1].exception:
            raise outcome.results[-1].exception
        scores = [self._score(result) for result in outcome.results if result.status == "ok"]
        estimate = math.nan
        if outcome.status == "ok":
            estimate = float(np.mean(scores[self._race.n_subsamples :]))
        elif outcome.status == "dropped":
            estimate = self._race.estimate(scores)
        self._race.add(scores, finished=outcome.status == "ok")
        trial = self._record(run, outcome, estimate)
        self.strategy.tell(Feedback(run.derivation, estimate, self._cost(run, outcome.results)))
        answers = [callback(trial) for callback in self.settings.callbacks]
        self._stopped = any(answer is True or answer is np.True_ for answer in answers)

    def _record(self, run: Run, outcome: Outcome, estimate: float) -> Trial:
        derivation: Derivation = run.derivation
        folds = [r for r in outcome.results[self._race.n_subsamples :] if r.status == "ok"]
        trial = Trial(
            number=len(self.trials),
            params=derivation.params,
            pipeline=derivation.text,
            status=outcome.status,
            error=outcome.error,
            estimate=estimate,
            elapsed=time.monotonic() - self.settings.started,
            n_estimators=sum(isinstance(node, Call | Name) for node in derivation.term.walk()),
            folds=[r if r.predictions is None else replace(r, predictions=None) for r in folds],
        )
        self.finalists.add(trial, [fold.predictions for fold in folds])
        return trial

    def _cut_short(self, cause: str) -> None:
        """Record the candidates under way, of which some may have finished out of turn."""
        scheduler = self._scheduler
        while scheduler.candidates:
            run = scheduler.candidates.popleft()
            if not (run.started or run.results):
                continue
            outcome = scheduler.outcome(run)
            if outcome and not self._stopped:
                self._tell(run, outcome)
            elif not self._stopped:
                self._record(run, Outcome("timeout", cause, run.finished()), math.nan)

    def _score(self, result: Result) -> float:
        return result.test[self.problem.scoring.target(result.test)]

    def _cost(self, run: Run, results: list[Result]) -> float:
        stages, classes = self.problem.stages, self.problem.classes
        n_rows = len(stages[-1].train)
        if self.settings.is_timed:
            last = results[-1]
            seconds = max(last.seconds, last.fit_time + last.score_time)
            return seconds * n_rows / len(stages[len(results) - 1].train)
        n_columns = math.prod(getattr(self.problem.X, "shape", (0, 50))[1:])
        n_outputs = 1 if classes is None or len(classes) == 2 else len(classes)
        return modelled_seconds(run.pipeline, n_rows, n_columns, n_outputs)

    def _refit(self, trials: list[Trial]) -> None:
        """Queue the refits of `trials`, in place of those that have not begun."""
        refits = self._scheduler.refits
        refits[:] = [run for run in refits if run.started]
        for trial in trials:
            if all(run.number != trial.number for run in refits):
                # Until there is a model, a stuck refit must leave time for another candidate.
                left = self._deadline() - time.monotonic()
                seconds = min(
                    self._stage_seconds, math.inf if self.finalists.has_model() else left / 2
                )
                seconds = max(seconds, _SLOW_REFIT * trial.folds[0].fit_time)
                pipeline = self.grammar.build(trial.params)
                refits.append(Run(pipeline, [None], trial.number, None, stage_seconds=seconds))

    def _collect_refits(self) -> None:
        for number, result in self._scheduler.take_refits():
            self.finalists.add_refit(number, result)
