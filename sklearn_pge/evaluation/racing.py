"""Decide from a candidate's first stages that it cannot win."""

import bisect
import math

import numpy as np

from sklearn_pge.evaluation.tasks import Stage

# A candidate goes on while it is within this many standard errors of the leader.
_STANDARD_ERRORS = 2.0
# One that would take this share of a time budget gets half of that doubt, and a dearer one less.
_DEAR_SHARE = 0.025
_RIVALS = 8
# Fewer validation rows than this show nothing.
_LEAST_ROWS = 25
_LEAST_SHARE = 0.15
# On a subsample it goes on if it does as well as the leader did there, or is in this top share.
_PROMOTED_SHARE = 1 / 3
# On few rows, the best of many candidates is mostly the luckiest. So in a guarded race, all but
# the first few must be clearly ahead of the leader before their last fold.
_UNGUARDED = 15
_LEAST_GUARDED_FOLDS = 4


class Race:
    """The scores of earlier candidates, against which a new one is judged."""

    def __init__(self, stages: list[Stage], n_folds: int, *, guarded: bool = False) -> None:
        self.n_folds = n_folds
        self.n_subsamples = n_subsamples = len(stages) - self.n_folds
        rows = np.cumsum([len(stage.test) for stage in stages[n_subsamples:]])
        self._first_verdict = 1 + np.searchsorted(rows, max(_LEAST_ROWS, _LEAST_SHARE * rows[-1]))
        self._on_subsamples: list[list[float]] = [[] for _ in range(n_subsamples)]
        self._best: list[np.ndarray] = []
        self._noise = 0.0
        self._guarded = guarded and n_folds >= _LEAST_GUARDED_FOLDS
        self._count = 0

    def add(self, scores: list[float], *, finished: bool) -> None:
        self._count += 1
        for seen, score in zip(self._on_subsamples, scores, strict=False):
            bisect.insort(seen, score)
        if not finished:
            return
        best = sorted([*self._best, np.array(scores)], key=lambda s: -s[self.n_subsamples :].mean())
        self._best = best[:_RIVALS]
        if self.n_folds > 1:
            folds = np.array(self._best)[:, self.n_subsamples :]
            # Hard folds are hard for all, so what counts is the spread of paired differences.
            differences = folds[1:] - folds[0]
            differences = differences[differences.any(axis=1)]
            spread = differences if len(differences) >= 2 else folds
            self._noise = math.sqrt(spread.var(axis=1, ddof=1).mean())

    def lost_after(self, scores: list[float], share: float) -> int | None:
        """The least number of these stages that shows that the candidate cannot win.

        `share` is how much of a time budget all its folds would take.
        """
        if not self._best:
            return None
        leader = self._best[0]
        for k, (seen, score) in enumerate(zip(self._on_subsamples, scores, strict=False)):
            if score < min(leader[k], seen[int((1 - _PROMOTED_SHARE) * len(seen))]):
                return k + 1
        doubt = _STANDARD_ERRORS / (1 + share / _DEAR_SHARE)
        total = squares = 0.0
        for k, score in enumerate(scores[self.n_subsamples :][: self.n_folds - 1], 1):
            difference = score - leader[self.n_subsamples + k - 1]
            total, squares = total + difference, squares + difference**2
            # A candidate may vary more than the leaders do. One fold cannot tell.
            own = (squares - total**2 / k) / (k - 1) if k > 1 else 0.0
            error = math.sqrt(max(self._noise**2, own) * (1 / k - 1 / self.n_folds))
            is_known = k >= self._first_verdict and (k > 1 or error > 0)
            if is_known and total / k + doubt * error < 0:
                return self.n_subsamples + k
            must_lead = self._guarded and self._count >= _UNGUARDED and k == self.n_folds - 1
            if must_lead and total / k <= _STANDARD_ERRORS * math.sqrt(max(own, 0) / k):
                return self.n_subsamples + k
        return None

    def estimate(self, scores: list[float]) -> float:
        """The mean over all folds that a dropped candidate would probably have reached."""
        leader = self._best[0]
        first = min(self.n_subsamples, len(scores) - 1)
        behind = np.mean(scores[first:] - leader[first : len(scores)])
        return float(leader[self.n_subsamples :].mean() + behind)
