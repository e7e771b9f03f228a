"""Find the loss that suits a scorer, by calling it on synthetic predictions."""

from sklearn_pge.metric.objective import Objective, find_objective
from sklearn_pge.metric.probe import Probe, best_threshold

__all__ = ["Objective", "Probe", "best_threshold", "find_objective"]
