"""The loop: ask a strategy, evaluate, tell, and end with a fitted winner inside the budget.

Candidate n is asked for after exactly n - lookahead + 1 tells, and tells come in order. So what a
strategy sees never depends on the number of workers, or on which of them finishes first.
"""

import math
import time
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from sklearn_pge.budget import Budget, Settings
from sklearn_pge.checkpoint import Checkpoint
from sklearn_pge.evaluation.cost import modelled_seconds
from sklearn_pge.evaluation.evaluator import Problem
from sklearn_pge.evaluation.journal import Journal
from sklearn_pge.evaluation.pools import open_pool
from sklearn_pge.evaluation.racing import Race
from sklearn_pge.evaluation.schedule import Outcome, Run, Scheduler
from sklearn_pge.evaluation.tasks import Result
from sklearn_pge.finalists import Finalists
from sklearn_pge.grammar import Derivation, Grammar
from sklearn_pge.grammar.nodes import Call, Name
from sklearn_pge.proposals import Proposer
from sklearn_pge.refits import Refits
from sklearn_pge.strategies import Feedback, Strategy
from sklearn_pge.trials import BUDGET_ENDED, STOPPED, Trial

_SCOUTING_MARGIN = 1.3  # times what one more first fold, a start's other folds and its refit take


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
        self._budget = Budget(settings, problem, finalists)
        has_limits = bool(budget or limits.seconds or limits.memory)
        self._scheduler = Scheduler(
            partial(open_pool, problem, settings.n_jobs, has_limits=has_limits),
            limits,
            self._race,
            self._budget.n_workers * budget if budget and settings.is_timed else math.inf,
            self._score,
            finalists.ballot.gain if finalists.ballot else lambda folds: 0.0,
            lambda run, stage, result: self._checkpoint.record(
                run.number, run.derivation, stage, result
            ),
        )
        self._refits = Refits(grammar, finalists, self._scheduler, self._budget)
        self._exhausted = self._stopped = False
        self._scouted: dict[Derivation, dict[int | None, Result]] = {}

    def run(self) -> None:
        try:
            # As in a worker: the number of threads can change the last bits of a score.
            with threadpool_limits(1):
                self._search()
                self._cut_short(BUDGET_ENDED)
                self._refits.finish()
                if self.settings.is_timed:
                    self._refits.add_copies()
        except KeyboardInterrupt:
            self._cut_short(STOPPED)
            raise
        finally:
            self._scheduler.close()

    def _search(self) -> None:
        scheduler, budget = self._scheduler, self._budget
        while not self._stopped:
            is_past_starts = len(self.trials) >= len(self._proposer.starts)
            deadline = budget.search_deadline(scheduler.candidates, is_past_starts=is_past_starts)
            if time.monotonic() >= deadline:
                return
            if self._may_ask():
                if self._should_scout():
                    self._scout()
                if not budget.refits_due(deadline):  # which would go first
                    scheduler.keep_busy()
                self._ask()
            elif not scheduler.candidates:
                return
            elif outcome := scheduler.outcome(scheduler.candidates[0]):
                self._tell(scheduler.candidates.popleft(), outcome)
            elif budget.cannot_finish(first := scheduler.candidates[0], deadline):
                scheduler.candidates.popleft()
                self._tell(first, Outcome("timeout", BUDGET_ENDED, first.finished()))
            else:
                self._advance(deadline)

    def _advance(self, deadline: float) -> None:
        self._refits.queue(self._budget.refits_due(deadline))
        self._scheduler.advance(deadline)
        self._refits.collect()

    def _should_scout(self) -> bool:
        """A vote takes most starts through all folds, which one worker may lack the time for."""
        is_timed_vote = self.settings.is_timed and self.finalists.ballot and self.settings.racing
        has_plain_folds = self.problem.n_folds > 1 and not self._race.n_subsamples
        is_due = len(self.trials) == 1 and self.finalists.leader
        return bool(is_timed_vote and self._budget.n_workers == 1 and has_plain_folds and is_due)

    def _scout(self) -> None:
        """Give the other starts their first fold, and put the best of them first."""
        starts, scores, slowest = self._proposer.starts, {}, 0.0
        for number, start in enumerate(starts[1:], 1):
            needed = _SCOUTING_MARGIN * (self.problem.n_folds + 2) * slowest
            if self._budget.left() <= needed:
                break
            self._scheduler.candidates.append(run := self._new_run(number, start))
            while 0 not in run.results and self._budget.left() > 0:
                self._advance(self._budget.deadline())
            self._scheduler.candidates.clear()
            self._scouted[start] = run.results
            for result in run.finished()[:1]:
                if result.exception:
                    raise result.exception
                slowest = max(slowest, result.seconds)
                scores[start] = self._score(result) if result.status == "ok" else -math.inf
        starts.sort(key=lambda start: -scores.get(start, -math.inf))

    def _may_ask(self) -> bool:
        pending = len(self._scheduler.candidates)
        is_full = len(self.trials) + pending == self.settings.n_iter
        # No seed fixes a timed search, so one worker need not decide ahead as several must.
        is_alone = self.settings.is_timed and self._budget.n_workers == 1
        ahead = 1 if is_alone else self.strategy.lookahead
        return not (self._exhausted or is_full) and pending < max(ahead, 1)

    def _ask(self) -> None:
        number = len(self.trials) + len(self._scheduler.candidates)
        # The journal has the scouted starts in the places that they had before they were sorted.
        derivation = None if self._scouted else self._checkpoint.candidate(number)
        if derivation is None or not self._proposer.is_new(derivation):
            derivation = self._proposer.propose(self._budget.deadline())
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
            stage_seconds=self._budget.stage_seconds,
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
        for start in filter(self._proposer.is_new, list(self._scouted)):
            scheduler.candidates.append(self._new_run(len(self.trials), start))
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
