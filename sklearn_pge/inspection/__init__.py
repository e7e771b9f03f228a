"""What a fitted search found, and why. Reads only a search's public attributes."""

from sklearn_pge.inspection.gain import improvement_interval, normalized_score
from sklearn_pge.inspection.specificity import nmad

__all__ = ["improvement_interval", "nmad", "normalized_score"]
