"""What a scorer rewards, found by showing it made-up predictions."""

from sklearn_pge.metric.objective import Objective, find_objective
from sklearn_pge.metric.probe import Probe, best_threshold

__all__ = ["Objective", "Probe", "best_threshold", "find_objective"]
