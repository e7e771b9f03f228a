"""Score synthetic predictions with the user's scorer, without reading its private attributes."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.utils import _safe_indexing

from sklearn_pge.evaluation.folds import count_rows
from sklearn_pge.evaluation.isolation import silenced
from sklearn_pge.evaluation.metadata import Metadata, take_rows
from sklearn_pge.evaluation.scoring import Scoring, stand_in

_SIMULATED_POSITIVES = 200
_SIMULATED_ROWS = 2_000, 40_000


class Probe(NamedTuple):
    """The scorer that a search maximises, with the X and metadata that it may need."""

    scoring: Scoring
    X: Any
    metadata: Metadata
    classes: np.ndarray | None

    def score(self, y: np.ndarray, predicted: np.ndarray, rows: np.ndarray | None = None) -> float:
        """NaN if the scorer raises. y is paired with `rows` of X, by default the first ones."""
        n_rows = count_rows(self.X)
        rows = np.arange(len(y)) % n_rows if rows is None else rows
        X = _safe_indexing(self.X, rows) if self.scoring.needs_pipeline else None
        try:
            with silenced():
                metadata = take_rows(self.metadata, rows, n_rows)
                metadata.pop("sample_weight", None)  # they may be correlated with the real y
                scores, _ = self.scoring.only_target()(
                    stand_in(predicted, None, self.classes), X, y, metadata
                )
            return scores[self.scoring.target(scores)]
        except Exception:
            return np.nan


def best_threshold(
    probe: Probe, chances: np.ndarray, rows: np.ndarray | None = None, weights: Any = 1.0
) -> float:
    """The threshold with the best expected score, if `chances` are calibrated probabilities.

    The labels are simulated from those, so the threshold cannot overfit the real labels.
    """
    assert probe.classes is not None
    weights = np.broadcast_to(weights, len(chances))
    rarer = max(0.5 - abs(np.average(chances, weights=weights) - 0.5), 1e-6)
    size = int(np.clip(_SIMULATED_POSITIVES / rarer, *_SIMULATED_ROWS))
    order = np.argsort(chances, kind="stable")
    reached = weights[order].cumsum()
    places = order[np.searchsorted(reached, (np.arange(size) + 0.5) / size * reached[-1])]
    chances, rows = chances[places], None if rows is None else rows[places]
    # Systematic sampling: every run of rows gets its expected number of positives.
    expected = np.r_[0, chances.cumsum()]
    y = probe.classes[np.diff(expected.round()).astype(int)]
    # Only where that is a whole number does rounding not favour one cut over the next.
    cuts = np.flatnonzero(
        abs(expected - expected.round())[:-1] <= np.minimum(chances, 1 - chances) / 2
    )
    odds = logit(chances[cuts].clip(1e-4, 1 - 1e-4))
    low, high = odds[[0, -1]]
    for n_points in (11, 7):
        grid = np.linspace(low, high, n_points)
        tried = np.unique(np.searchsorted(odds, grid).clip(max=len(cuts) - 1))
        labels = (probe.classes[(np.arange(size) >= cut).astype(int)] for cut in cuts[tried])
        scores = np.nan_to_num([probe.score(y, found, rows) for found in labels], nan=-np.inf)
        tied = tried[scores == scores.max()]
        best, step = odds[tied[len(tied) // 2]], 0.75 * (grid[1] - grid[0])
        low, high = best - step, best + step
    return float(expit(best))
