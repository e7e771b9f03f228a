"""A weighted vote of candidates, chosen from their stored out-of-fold predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Bunch, _safe_indexing

from sklearn_pge.evaluation.evaluator import Problem
from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.evaluation.metadata import take_rows
from sklearn_pge.evaluation.scoring import Predictions
from sklearn_pge.trials import Trial

_KEPT = 50
_ROUNDS = 20
_SELECTION_ROWS = 10_000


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
        self._kept: dict[int, tuple[Trial, np.ndarray]] = {}

    def add(self, trial: Trial, predictions: Sequence[np.ndarray | None]) -> None:
        if trial.status == "ok" and all(part is not None for part in predictions):
            self._kept[trial.number] = trial, np.concatenate(predictions)  # type: ignore[arg-type]
        if len(self._kept) > _KEPT:
            del self._kept[self.ranked()[-1]]

    def ranked(self) -> list[int]:
        return sorted(self._kept, key=lambda number: -self._kept[number][0].score)

    def weights(self, numbers: list[int], among: Any = slice(None)) -> dict[int, float]:
        """Add whichever member lowers the log loss or squared error most, again and again."""
        places = np.arange(len(self._rows))[among]
        places = places[:: -(-len(places) // _SELECTION_ROWS)]
        rows, classes = self._rows[places], self.problem.classes
        y = np.asarray(self.problem.y)[rows]
        if classes is None:
            table = np.array([(self._kept[n][1][places] - y).ravel() for n in numbers])
        else:
            truth = places, np.searchsorted(classes, y)
            table = np.array([self._kept[n][1][truth] for n in numbers], np.float32) + 1e-7
        weight = np.asarray(self.problem.metadata.get("sample_weight", [1.0]), table.dtype)
        weight = np.repeat(weight.take(rows, mode="clip"), table.shape[1] // len(rows))
        counts, total = np.zeros(len(numbers)), np.zeros_like(table[0])
        best_loss, best = np.inf, counts
        for turn in range(1, max(_ROUNDS, self.size) + 1):
            mixed = (total + table) / turn
            losses = (mixed**2 if classes is None else -np.log(mixed)) @ weight
            if np.count_nonzero(counts) == self.size:
                losses[counts == 0] = np.inf
            chosen = losses.argmin()
            counts[chosen] += 1
            total += table[chosen]
            if losses[chosen] < best_loss:
                best_loss, best = losses[chosen], counts / turn
        return {numbers[i]: float(best[i]) for i in np.argsort(-best, kind="stable") if best[i]}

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


def fitted_vote(
    models: Mapping[int, Pipeline], weights: Mapping[int, float], problem: Problem
) -> Pipeline:
    """scikit-learn's voting estimator around members that are already fitted."""
    members = [(f"trial_{number}", models[number]) for number in weights]
    vote = _vote([(n, FrozenEstimator(m)) for n, m in members], list(weights.values()), problem)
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
