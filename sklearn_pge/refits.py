"""Fit leaders, the winner and the members of a vote on all rows, inside the budget."""

from sklearn_pge.budget import Budget
from sklearn_pge.copies import Copies
from sklearn_pge.evaluation.schedule import Run, Scheduler
from sklearn_pge.finalists import Finalists
from sklearn_pge.grammar import Grammar
from sklearn_pge.trials import BUDGET_ENDED, Trial


class Refits:
    def __init__(
        self, grammar: Grammar, finalists: Finalists, scheduler: Scheduler, budget: Budget
    ) -> None:
        self._grammar = grammar
        self._finalists = finalists
        self._scheduler = scheduler
        self._budget = budget

    def queue(self, trials: list[Trial]) -> None:
        """Queue the refits of `trials`, in place of those that have not begun."""
        refits = self._scheduler.refits
        refits[:] = [run for run in refits if run.started]
        for trial in trials:
            if all(run.number != trial.number for run in refits):
                seconds = self._budget.refit_seconds(trial)
                pipeline = self._grammar.build(trial.params)
                refits.append(Run(pipeline, [None], trial.number, None, stage_seconds=seconds))

    def collect(self) -> None:
        for number, result in self._scheduler.take_refits():
            self._finalists.add_refit(number, result)

    def finish(self) -> None:
        """Refit what the winner needs. If a refit fails, the next best moves up."""
        scheduler, budget = self._scheduler, self._budget
        while wanted := self._finalists.unfitted_winners():
            if (left := budget.left()) <= 0:
                self._finalists.give_up(BUDGET_ENDED)
                return
            self.queue(budget.fallback(left) + wanted)
            scheduler.free_a_slot(budget.deadline())
            self.collect()
            if scheduler.refits:
                scheduler.advance(budget.deadline())
                self.collect()

    def add_copies(self) -> None:
        """Spend the time that is left on the free places of a vote."""
        finalists, budget, refits = self._finalists, self._budget, self._scheduler.refits
        if not (finalists.ballot and finalists.can_vote()):
            return
        copies = Copies(self._grammar, finalists, finalists.ballot.size)
        refits.clear()
        while (left := budget.left()) > 0:
            if len(refits) < budget.n_workers and (wanted := copies.next(left)):
                number, pipeline = wanted
                refits.append(Run(pipeline, [None], number, None))
            elif not refits:
                return
            else:
                self._scheduler.advance(budget.deadline())
                for number, result in self._scheduler.take_refits():
                    finalists.add_copy(number, result)
