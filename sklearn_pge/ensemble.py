"""A weighted vote of candidates, chosen from their stored out-of-fold predictions."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Bunch, _safe_indexing

from sklearn_pge.evaluation.evaluator import Problem
from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.evaluation.metadata import take_rows
from sklearn_pge.evaluation.scoring import Predictions
from sklearn_pge.evaluation.tasks import Result
from sklearn_pge.trials import Trial

_KEPT = 50
_ROUNDS = 20
_SELECTION_ROWS = 10_000
_SHARES = (0, 0.1, 0.25, 0.5)  # of a vote, at which a new candidate is tried

Loss = Callable[[np.ndarray], np.ndarray]


class Member(NamedTuple):
    name: str
    fit: Result
    weight: float


class Ballot:
    """The out-of-fold predictions of the best candidates, by trial number."""

    def __init__(self, problem: Problem, size: int) -> None:
        self.problem = problem
        self.size = size
        tests = [stage.test for stage in problem.stages if stage.is_fold]
        self._rows = np.concatenate(tests)
        self._parts = np.repeat(np.arange(len(tests)), list(map(len, tests)))
        if len(tests) == 1:
            self._parts = np.arange(len(self._rows)) % 2
        self._y = np.asarray(problem.y)[self._rows]
        weight = np.asarray(problem.metadata.get("sample_weight", [1.0]), float)
        self._sample_weight = weight.take(self._rows, mode="clip")
        self._kept: dict[int, tuple[Trial, np.ndarray]] = {}
        self._members: dict[int, float] | None = None

    def add(self, trial: Trial, predictions: Sequence[np.ndarray | None]) -> None:
        if trial.status == "ok" and all(part is not None for part in predictions):
            self._kept[trial.number] = trial, np.concatenate(predictions)  # type: ignore[arg-type]
            self._members = None
        if len(self._kept) > _KEPT:
            del self._kept[self.ranked()[-1]]

    def ranked(self) -> list[int]:
        return sorted(self._kept, key=lambda number: -self._kept[number][0].score)

    def members(self) -> dict[int, float]:
        """The weights of the vote as it stands."""
        if self._members is None:
            self._members = self.weights(self.ranked()) if self._kept else {}
        return self._members

    def gain(self, folds: Sequence[Result]) -> float:
        """The share of the vote's loss on these first folds that a new candidate would save."""
        parts = [fold.predictions for fold in folds if fold.predictions is not None]
        if not parts or not (members := self.members()):
            return 0.0
        new = np.concatenate(parts)
        places = _thinned(np.arange(len(new)))
        table = self._outcomes([new, *(self._kept[n][1] for n in members)], places)
        vote = np.array([*members.values()]) @ table[1:]
        losses = self._loss(places)(vote + np.outer(_SHARES, table[0] - vote))
        return 1 - losses.min() / losses[0] if losses[0] > 0 else 0.0

    def weights(self, numbers: list[int], among: Any = slice(None)) -> dict[int, float]:
        """The vote of these candidates that does best on the out-of-fold rows `among`."""
        places = _thinned(np.arange(len(self._rows))[among])
        table = self._outcomes([self._kept[n][1] for n in numbers], places)
        best = greedy_weights(table, self._loss(places), self.size)
        return {numbers[i]: float(best[i]) for i in np.argsort(-best, kind="stable") if best[i]}

    def _outcomes(self, predictions: list[np.ndarray], places: np.ndarray) -> np.ndarray:
        """A row for each candidate: its errors, or its probabilities of the true classes."""
        y, classes = self._y[places], self.problem.classes
        if classes is None:
            return np.array([p[places].ravel() - y for p in predictions])
        truth = places, np.searchsorted(classes, y)
        return np.array([p[truth] for p in predictions], np.float32) + 1e-7

    def _loss(self, places: np.ndarray) -> Loss:
        weight = self._sample_weight[places]
        if self.problem.classes is None:
            return lambda errors: errors**2 @ weight
        weight = weight.astype(np.float32)
        return lambda probabilities: -np.log(probabilities) @ weight

    def _score_without(self, number: int, part: int) -> float:
        folds = self._kept[number][0].folds
        others = [fold for k, fold in enumerate(folds) if k != part] or folds
        return sum(fold.test[self.problem.scoring.target(fold.test)] for fold in others)

    def honest_scores(self, numbers: list[int], count: int) -> np.ndarray:
        """Score each fold with the best `count` voters and their weights from the other rows."""
        problem, scores = self.problem, []
        for part in np.unique(self._parts):
            inside = self._parts == part
            rows = self._rows[inside]
            others = ~np.isin(self._rows, rows)
            best = sorted(numbers, key=lambda n: -self._score_without(n, part))[:count]
            weights = self.weights(best, others if others.any() else ~inside)
            mixed: Any = sum(weight * self._kept[n][1][inside] for n, weight in weights.items())
            vote, known = _vote([], [], problem), {"predict": mixed}
            if problem.classes is not None:
                vote.classes_ = problem.classes
                known = {"predict_proba": mixed, "predict": problem.classes[mixed.argmax(axis=1)]}
            metadata = take_rows(problem.metadata, rows, count_rows(problem.X))
            found, _ = problem.scoring(
                Predictions(vote, known), None, _safe_indexing(problem.y, rows), metadata
            )
            scores.append(found[problem.scoring.target(found)])
        return np.array(scores)


def greedy_weights(table: np.ndarray, loss: Loss, size: int) -> np.ndarray:
    """Add whichever row of `table` lowers the loss of their mean most, again and again."""
    counts, total = np.zeros(len(table)), np.zeros_like(table[0])
    best_loss, best = np.inf, counts
    for turn in range(1, max(_ROUNDS, size) + 1):
        losses = loss((total + table) / turn)
        if np.count_nonzero(counts) == size:
            losses[counts == 0] = np.inf
        chosen = losses.argmin()
        counts[chosen] += 1
        total += table[chosen]
        if losses[chosen] < best_loss:
            best_loss, best = losses[chosen], counts / turn
    return best


def _thinned(places: np.ndarray) -> np.ndarray:
    return places[:: -(-len(places) // _SELECTION_ROWS)]


def fitted_vote(fitted: list[Member], problem: Problem) -> Pipeline:
    """scikit-learn's voting estimator around members that are already fitted."""
    members = [(member.name, member.fit.model) for member in fitted]
    weights = [member.weight for member in fitted]
    vote = _vote([(name, FrozenEstimator(model)) for name, model in members], weights, problem)
    vote.fit(problem.X, problem.y)
    # Thawed, so that a clone of the vote learns afresh.
    vote.estimators = [(name, clone(model)) for name, model in members]
    vote.estimators_ = [model for _, model in members]
    vote.named_estimators_ = Bunch(**dict(members))
    return make_pipeline(vote)


def _vote(members: list[tuple[str, Any]], weights: list[float], problem: Problem) -> Any:
    from sklearn.ensemble import VotingClassifier, VotingRegressor  # slow to import

    if problem.classes is None:
        return VotingRegressor(members, weights=weights)
    return VotingClassifier(members, weights=weights, voting="soft")
