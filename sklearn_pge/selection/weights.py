"""Weigh candidates by their out-of-fold predictions, and score their weighted mean."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.tasks import Candidate, Result, joined_predictions
from sklearn_pge.metric import Objective
from sklearn_pge.selection.thresholds import choose_threshold

_ROUNDS = 20
_SELECTION_ROWS = 10_000
_SHARES = (0, 0.1, 0.25, 0.5)  # of an ensemble, at which a new candidate is tried

Loss = Callable[[np.ndarray], np.ndarray]
Weights = Mapping[Candidate, float]
# Chooses weights for candidates, without the fold of the given number.
Weigh = Callable[[Sequence[Candidate], int | None], dict[Candidate, float]]


class OutOfFold:
    """The validation rows of the first `n_folds` folds, one after another."""

    def __init__(self, problem: Problem, objective: Objective, n_folds: int) -> None:
        self._problem = problem
        self._objective = objective
        self._rows = problem.validation_rows(n_folds)
        self._folds = np.repeat(np.arange(n_folds), [len(f.test) for f in problem.folds[:n_folds]])
        # A single fold is cut in four, so that weights can still be scored on other rows.
        self._parts = self._folds if n_folds > 1 else np.arange(len(self._rows)) % 4
        self._y = np.asarray(problem.y)[self._rows]
        self._sample_weight = problem.weights(self._rows).astype(np.float32)

    def weights(
        self, size: int, latency: float, candidates: Sequence[Candidate], left_out: int | None
    ) -> dict[Candidate, float]:
        """The ensemble of at most `size` candidates and `latency` seconds with the least loss."""
        others = ~np.isin(self._rows, self._rows[self._parts == left_out])
        places = _thinned(np.flatnonzero(others if others.any() else self._parts != left_out))
        table = self._outcomes([joined_predictions(c.folds) for c in candidates], places)
        shares = np.array([candidate.latency for candidate in candidates]) / latency
        best = greedy_weights(table, self._loss(places), size, shares)
        return {candidates[i]: float(best[i]) for i in np.argsort(-best, kind="stable") if best[i]}

    def gain(self, weights: Weights, new: np.ndarray) -> float:
        """The share of the ensemble's loss that predictions for the first rows would save."""
        places = _thinned(np.arange(len(new)))
        old, new = self._outcomes([_mean(weights), new], places)
        losses = self._loss(places)(old + np.outer(_SHARES, new - old))
        return float(1 - losses.min() / losses[0]) if losses[0] > 0 else 0.0

    def threshold(self, weights: Weights, left_out: int | None = None) -> float | None:
        """For an ensemble under a metric on the labels of two classes."""
        if self._objective.threshold is None:
            return None
        others = self._parts != left_out
        return choose_threshold(self._problem, self._rows[others], _mean(weights)[others])

    def score(self, candidates: Sequence[Candidate], weigh: Weigh) -> float:
        """An ensemble's mean score, with what is chosen for each fold chosen on the other folds."""
        problem = self._problem
        predictions = np.zeros_like(joined_predictions(candidates[0].folds))
        thresholds = np.full(len(predictions), 0.5)
        for part in np.unique(self._parts):
            inside, weights = self._parts == part, weigh(candidates, part)
            predictions[inside] = _mean(weights)[inside]
            thresholds[inside] = self.threshold(weights, part) or 0.5
        results = []
        for inside in (self._folds == fold for fold in np.unique(self._folds)):
            threshold = None if self._objective.threshold is None else thresholds[inside]
            scores = problem.score_predictions(self._rows[inside], predictions[inside], threshold)
            results.append(Result(test=scores))
        return problem.mean_score(results)

    def _outcomes(self, predictions: list[np.ndarray], places: np.ndarray) -> np.ndarray:
        """A row for each candidate: its predictions, or its probabilities of the true classes."""
        classes = self._problem.classes
        if classes is None:
            return np.array([p[places] for p in predictions])
        truth = places, np.searchsorted(classes, self._y[places])
        return np.array([p[truth] for p in predictions], np.float32) + 1e-7

    def _loss(self, places: np.ndarray) -> Loss:
        y, weight = self._y[places], self._sample_weight[places]
        if self._problem.classes is None:
            return lambda predicted: self._objective.losses(y, predicted) @ weight
        if costs := self._objective.class_costs:
            weight = weight * np.take(costs, np.searchsorted(self._problem.classes, y))
        return lambda probabilities: -np.log(probabilities) @ weight


def greedy_weights(table: np.ndarray, loss: Loss, size: int, shares: Any = 0.0) -> np.ndarray:
    """Add whichever row of `table` lowers the loss of their mean most, again and again.

    The `shares` of the rows that are used add up to at most 1.
    """
    counts, total = np.zeros(len(table)), np.zeros_like(table[0])
    best_loss, best = np.inf, counts
    for turn in range(1, max(_ROUNDS, size) + 1):
        losses = loss((total + table) / turn)
        is_barred = (np.count_nonzero(counts) == size) | (
            shares + (shares * (counts > 0)).sum() > 1
        )
        losses[(counts == 0) & is_barred] = np.inf
        chosen = losses.argmin()
        counts[chosen] += 1
        total += table[chosen]
        if losses[chosen] < best_loss:
            best_loss, best = losses[chosen], counts / turn
    return best


def _mean(weights: Weights) -> Any:
    return sum(
        weight * joined_predictions(candidate.folds) for candidate, weight in weights.items()
    )


def _thinned(places: np.ndarray) -> np.ndarray:
    return places[:: -(-len(places) // _SELECTION_ROWS)]
