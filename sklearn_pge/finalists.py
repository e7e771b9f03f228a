"""Who wins a search, and the models that have been fitted on all rows for it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from sklearn_pge.ensemble import Ballot, Member
from sklearn_pge.evaluation.tasks import Result
from sklearn_pge.trials import Trial, comparable

_REFIT_FACTOR = 1.4  # times a fold's fit
_HANDOVER_SECONDS = 2.4  # to wait for a busy worker in vain, and then start another
_MAX_RESERVE = 0.4  # of the budget
_COPIES = 1.5  # of a typical member of a vote, for which time is kept


class Finalists:
    """`table` makes ``cv_results_`` of some trials, for a callable `refit` to choose from."""

    def __init__(
        self,
        refit: Any,
        table: Callable[[Sequence[Trial]], dict[str, Any]],
        ballot: Ballot | None,
        *,
        prefer_simple: bool,
    ) -> None:
        self.trials: list[Trial] = []
        self.refits: dict[int, Result] = {}
        self.leader: Trial | None = None
        self.winner: Trial | None = None
        self.weights: dict[int, float] = {}
        self.vote_score = math.nan
        self.ballot = ballot
        self._refit = refit
        self._table = table
        self._prefer_simple = prefer_simple
        self._slowest = 0.0
        self._copies: dict[int, list[Result]] = {}

    @property
    def will_refit(self) -> bool:
        return bool(self._refit)

    def add(self, trial: Trial, predictions: Sequence[np.ndarray | None]) -> None:
        self.trials.append(trial)
        if trial.status == "ok":
            self.leader = max(self.leader or trial, trial, key=self._standing)
        if trial.folds:
            self._slowest = max(self._slowest, trial.folds[0].fit_time)
        if self.ballot:
            self.ballot.add(trial, predictions)

    def add_refit(self, number: int, result: Result) -> None:
        if result.status != "ok":
            self._disqualify([number], result.status, f"In the refit on all rows: {result.error}")
            return
        self.refits[number] = result
        if not (self.ballot or self.winner):  # only the best is needed, and models can be large
            best = max(self.refits, key=lambda n: self._standing(self.trials[n]))
            self.refits = {best: self.refits[best]}

    def add_copy(self, number: int, result: Result) -> None:
        if result.status == "ok":
            self._copies.setdefault(number, []).append(result)

    def has_model(self) -> bool:
        return bool(self.refits if self._refit else self.leader)

    def reserve(self, budget: float, *, copies: bool) -> float:
        """Seconds to keep for the refits that can only be chosen when the search is over."""
        if not self.refits or not (self.ballot or callable(self._refit)):
            return 0.0
        seconds = self._slowest
        if self.ballot:
            seconds = sum(
                self.trials[n].folds[0].fit_time
                * ((n not in self.refits) + copies * _COPIES * weight)
                for n, weight in self.ballot.members().items()
            )
        handover = min(0.3 + _REFIT_FACTOR * self._slowest, _HANDOVER_SECONDS)
        return min(handover + _REFIT_FACTOR * seconds, _MAX_RESERVE * budget)

    def unfitted_leader(self, fit_time: float = math.inf) -> list[Trial]:
        """The best trial that is fitted or fits a fold in `fit_time`, unless it has its model."""
        best = self.leader
        if best and best.folds[0].fit_time > fit_time:
            quick = [
                t for t in self._ok() if t.folds[0].fit_time <= fit_time or t.number in self.refits
            ]
            best = max(quick, key=self._standing, default=None)
        return [best] if self._refit and best and best.number not in self.refits else []

    def unfitted_winners(self) -> list[Trial]:
        """Choose the winner and any ensemble, and list those of them that have no model yet."""
        if self.winner is None:
            self._choose()
        return [self.trials[n] for n in self._shares() if self._refit and n not in self.refits]

    def can_vote(self) -> bool:
        """Whether a vote is chosen and fitted. A lone winner may lack the probabilities for one."""
        return bool(self.weights) and self.weights.keys() <= self.refits.keys() & self._voters()

    def members(self) -> list[Member]:
        """The fitted winner, or the members of the vote; nothing if a model is lacking."""
        if not self._shares().keys() <= self.refits.keys():
            return []
        return [
            Member(f"trial_{number}" + f"_copy_{k}" * (k > 0), fit, weight / len(fits))
            for number, weight in self._shares().items()
            for fits in [[self.refits[number], *self._copies.get(number, [])]]
            for k, fit in enumerate(fits)
        ]

    def _shares(self) -> dict[int, float]:
        best = self.winner or self.leader  # an interrupted search has chosen no winner
        return self.weights or ({best.number: 1.0} if best else {})

    def give_up(self, cause: str) -> None:
        """Choose among the models at hand, since there is no time for another refit."""
        if voters := [number for number in self._voters() if number in self.refits]:
            self._elect(voters, self.trials[voters[0]])
            return
        fitted = [self.trials[number] for number in self.refits]
        winner = max(fitted, key=self._standing, default=None)
        better = [t for t in self._ok() if not winner or self._standing(t) > self._standing(winner)]
        self._disqualify([trial.number for trial in better], "timeout", cause)
        self.winner = winner
        if self.ballot and winner:
            self._elect([], winner)

    def _voters(self) -> list[int]:
        ranked = self.ballot.ranked() if self.ballot else []
        return [number for number in ranked if self.trials[number].status == "ok"]

    def _ok(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.status == "ok"]

    def _standing(self, trial: Trial) -> tuple[Any, ...]:
        score = comparable(trial.score, forgiving=self._prefer_simple)
        # The baseline, which comes first, is the simplest by definition.
        size = trial.n_estimators if self._prefer_simple and trial.number else 0
        return score, -size, -trial.number

    def _choose(self) -> None:
        self.winner = self.leader
        if self.leader and callable(self._refit):
            ok = self._ok()
            index = self._refit(self._table(ok))
            if not isinstance(index, Integral):
                raise TypeError(f"A callable refit must return an integer; got {index!r}.")
            if not 0 <= int(index) < len(ok):
                raise IndexError(f"refit returned {index}, out of range for {len(ok)} rows.")
            self.winner = ok[int(index)]
        if self.ballot and self.winner:
            self._elect(self._voters(), self.winner)

    def _elect(self, voters: list[int], best: Trial) -> None:
        """Choose the vote, which is `best` alone where mixing clearly does harm."""
        self.weights, self.vote_score = {best.number: 1.0}, best.score
        if not (self.ballot and voters):
            return
        floor = self.trials[0].score if self._prefer_simple else -math.inf
        # Weights minimise log loss or squared error, which may favour members that the user's
        # metric dislikes. So the vote must hold its own against that metric's favourite alone.
        alone = self.ballot.honest_scores(voters, 1)
        if best.number == voters[0]:
            # Where even this is below the baseline, what is returned is just the best candidate.
            self.vote_score = best.score if alone.mean() < floor else float(alone.mean())
        else:  # the best cannot vote
            alone += best.score - self.trials[voters[0]].score
        for n_voters in dict.fromkeys([len(voters), min(self.ballot.size, len(voters))]):
            scores = self.ballot.honest_scores(voters, n_voters)
            margin = (scores - alone).std(ddof=1) / math.sqrt(len(scores))
            if scores.mean() >= alone.mean() - margin and not scores.mean() < floor:
                self.weights = self.ballot.weights(voters[:n_voters])
                self.vote_score = float(scores.mean())
                return

    def _disqualify(self, numbers: list[int], status: Any, error: str) -> None:
        for number in numbers:
            self.trials[number] = replace(self.trials[number], status=status, error=error)
        self.leader = max(self._ok(), key=self._standing, default=None)
        self.winner, self.weights = None, {}
