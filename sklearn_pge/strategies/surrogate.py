"""A Gaussian process over derivations, which picks the most promising of many candidates."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from scipy import linalg, special
from scipy.stats import rankdata

from sklearn_pge.grammar import Derivation
from sklearn_pge.strategies.base import Feedback
from sklearn_pge.strategies.embedding import Embedding, Point

# Bounds that keep the time for a proposal flat however long the search is.
_MAX_OBSERVATIONS = 150
_MAX_POOL = 250
_MAX_PRICED = 40
# Chosen on the tables of `benchmarks/trials.py --own`.
_SCALE = 0.5
_NOISE = 0.01
_RELEVANCE_SD = 0.5
_RELEVANCE_STEPS = 3
_OPTIMISM = 2.0
_COST_EXPONENT = 0.5
_PRIOR = 0.5
_PRIOR_SCORES = 40


class Surrogate:
    """Models the ranks of scores, since a few very bad pipelines would swamp the scores."""

    def __init__(self, *, weigh_cost: bool, optimism: float = _OPTIMISM) -> None:
        self.weigh_cost = weigh_cost
        self.optimism = optimism  # how many times wider than modelled the uncertainty is taken
        self._embedding = Embedding()
        self._observed: list[tuple[Point, float, float]] = []  # oldest first
        self._pending: dict[Derivation, Point] = {}
        self._pool: dict[Derivation, Point] = {}
        self._tried: set[str] = set()
        self._log_relevance = np.zeros(0)

    def __len__(self) -> int:
        return len(self._observed)

    def best(self, count: int) -> list[Derivation]:
        ranked = sorted(self._observed, key=lambda observation: -observation[1])
        return [point.derivation for point, _, _ in ranked[:count]]

    def tell(self, feedback: Feedback) -> None:
        derivation = feedback.derivation
        self._tried.add(derivation.text)
        self._pool.pop(derivation, None)
        point = self._pending.pop(derivation, None) or self._embedding.point(derivation)
        score = -math.inf if math.isnan(feedback.score) else feedback.score
        self._observed.append((point, score, math.log(max(feedback.cost, 1e-3))))
        if len(self._observed) > _MAX_OBSERVATIONS:
            # Forget the oldest of those that are not among the best third.
            scores = np.array([score for _, score, _ in self._observed])
            best = np.argsort(-scores, kind="stable")[: _MAX_OBSERVATIONS // 3]
            del self._observed[min(set(range(len(scores))) - set(best.tolist()))]

    def pick(
        self, candidates: Iterable[Derivation], is_affordable: Callable[[Derivation], bool]
    ) -> Derivation | None:
        """The best untried one of `candidates` and of those offered before, if there is any."""
        for derivation in candidates:
            if derivation not in self._pool and derivation.text not in self._tried:
                self._pool[derivation] = self._embedding.point(derivation)
        points = list(self._pool.values())
        if not points:
            return None
        order = np.argsort(-self._merit(points).round(6), kind="stable")
        ranked = [points[i] for i in order[:_MAX_POOL]]
        # Pricing takes time, so it samples the less promising ones.
        priced = (
            ranked[: _MAX_PRICED // 2] + ranked[_MAX_PRICED // 2 :: 2 * _MAX_POOL // _MAX_PRICED]
        )
        affordable = (point for point in priced if is_affordable(point.derivation))
        chosen = next(affordable, ranked[0]) if self.weigh_cost else ranked[0]
        self._pool = {point.derivation: point for point in ranked if point is not chosen}
        self._pending[chosen.derivation] = chosen
        self._tried.add(chosen.derivation.text)
        return chosen.derivation

    def _merit(self, candidates: list[Point]) -> np.ndarray:
        """The log of the expected improvement, less a share of the log of the expected cost."""
        points, scores, costs = zip(*self._observed, strict=True)
        n = len(points)
        y = special.ndtri((rankdata(scores) - 0.5) / n)
        known = self._embedding.matrix([*points, *self._pending.values()])
        self._learn_relevance(known[:n], y)
        scale = self._column_scale()
        known, new = known * scale, self._embedding.matrix(candidates) * scale
        factor = linalg.cholesky(_kernel(known, known) + _NOISE * np.eye(len(known)), lower=True)
        cross = linalg.solve_triangular(factor, _kernel(known, new), lower=True)
        # Pending candidates leave the mean alone, but use up the uncertainty around them.
        targets = np.column_stack([y, costs - np.mean(costs)])
        mean, log_cost = linalg.solve_triangular(factor[:n, :n], targets, lower=True).T @ cross[:n]
        sd = self.optimism * np.sqrt(np.maximum(1 - (cross**2).sum(axis=0), 1e-9))
        z = (mean - y.max()) / sd
        gain = sd * (z * special.ndtr(z) + np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))
        # The grammar's weights count until there are enough scores to overrule them.
        prior = np.array([point.log_prior for point in candidates]) / (1 + n / _PRIOR_SCORES)
        return (
            np.log(np.maximum(gain, 1e-300))
            + _PRIOR * prior
            - self.weigh_cost * _COST_EXPONENT * log_cost
        )

    def _column_scale(self) -> np.ndarray:
        return np.sqrt(_SCALE * np.exp(self._log_relevance))[self._embedding.groups]

    def _learn_relevance(self, X: np.ndarray, y: np.ndarray) -> None:
        """Climb the marginal likelihood a few steps, from where the last proposal left it."""
        groups = np.array(self._embedding.groups, dtype=int)
        missing = groups.max(initial=-1) + 1 - len(self._log_relevance)
        self._log_relevance = np.pad(self._log_relevance, (0, missing))
        for _ in range(_RELEVANCE_STEPS if len(y) < _MAX_OBSERVATIONS // 2 else 1):
            Z = X * self._column_scale()
            kernel = _kernel(Z, Z)
            inverse = np.linalg.inv(kernel + _NOISE * np.eye(len(y)))
            alpha = inverse @ y
            slope = (np.outer(alpha, alpha) - inverse) * kernel
            by_column = (Z * (slope @ Z)).sum(axis=0) - slope.sum(axis=1) @ Z**2
            by_group = np.bincount(groups, by_column, len(self._log_relevance))
            gradient = by_group - self._log_relevance / _RELEVANCE_SD**2
            self._log_relevance = self._log_relevance + np.clip(0.1 * gradient, -0.2, 0.2)


def _kernel(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return np.exp(2 * A @ B.T - (A**2).sum(axis=1)[:, None] - (B**2).sum(axis=1))
