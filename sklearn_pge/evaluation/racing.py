"""Decide from a candidate's first stages that it is not worth the others."""

import bisect
import math

import numpy as np

from sklearn_pge.evaluation.tasks import Stage

# A free candidate may trail the leader by 2 standard errors. The more it costs the less it may,
# until a very expensive one has to lead by half of one.
_FREE, _EXPENSIVE = 2.0, -0.5
_HALFWAY_SHARE = 0.01  # of the search's time
_RIVALS = 8
# Rivals that are near copies of the leader show no noise, and one fold would then decide against
# all that differ. So the noise is at least this share of the spread of the leader's own folds.
_LEAST_NOISE = 0.3
# Fewer validation rows than this show nothing.
_LEAST_ROWS = 25
_LEAST_SHARE = 0.15
# On a subsample it goes on if it does as well as the leader did there, or is in this top share.
_PROMOTED_SHARE = 1 / 3


class Race:
    """The scores of earlier candidates, against which a new one is judged."""

    def __init__(self, stages: list[Stage]) -> None:
        self._first = sum(not stage.is_fold for stage in stages)
        rows = np.cumsum([len(stage.test) for stage in stages[self._first :]])
        self._first_verdict = 1 + np.searchsorted(rows, max(_LEAST_ROWS, _LEAST_SHARE * rows[-1]))
        self._on_subsamples: list[list[float]] = [[] for _ in range(self._first)]
        self._best: list[np.ndarray] = []
        self._noise = 0.0

    def add(self, scores: list[float], *, finished: bool) -> None:
        for seen, score in zip(self._on_subsamples, scores, strict=False):
            bisect.insort(seen, score)
        if not finished:
            return
        best = sorted([*self._best, np.array(scores)], key=lambda s: -s[self._first :].mean())
        self._best = best[:_RIVALS]
        folds = np.array(self._best)[:, self._first :]
        if folds.shape[1] > 1:
            # Hard folds are hard for all, so what counts is the spread of paired differences.
            differences = folds[1:] - folds[0]
            differences = differences[differences.any(axis=1)]
            spread = differences if len(differences) >= 2 else folds
            self._noise = math.sqrt(spread.var(axis=1, ddof=1).mean())

    def has_lost(self, scores: list[float], share: float) -> bool:
        """`share` is how much of the search's time all the candidate's folds would take.

        One that takes it all, and so leaves none for a refit, must be clearly ahead.
        """
        if not (self._best and scores):
            return False
        leader, last = self._best[0], len(scores) - 1
        if last < self._first:
            seen = self._on_subsamples[last]
            return scores[last] < min(leader[last], seen[int((1 - _PROMOTED_SHARE) * len(seen))])
        lead = (scores - leader[: len(scores)])[self._first :]
        # A candidate may vary more than the leaders do. One fold cannot tell.
        own = lead.std(ddof=1) if len(lead) > 1 else 0.0
        noise = max(self._noise, own, _LEAST_NOISE * leader[self._first :].std() / len(lead))
        error = noise * math.sqrt(1 / len(lead) - 1 / (len(leader) - self._first))
        allowed = _EXPENSIVE + (_FREE - _EXPENSIVE) / (1 + share / _HALFWAY_SHARE)
        allowed = allowed if share < 1 else -_FREE
        is_known = len(lead) >= self._first_verdict and (len(lead) > 1 or error > 0)
        return bool(is_known and lead.mean() + allowed * error < 0)

    def estimate(self, scores: list[float]) -> float:
        """The mean over all folds that a dropped candidate would probably have reached."""
        leader = self._best[0]
        first = min(self._first, len(scores) - 1)
        lead = np.mean(scores[first:] - leader[first : len(scores)])
        return float(leader[self._first :].mean() + lead)
