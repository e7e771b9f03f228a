"""Features made from the user's columns, and the screening that finds the useful ones."""

from sklearn_pge.derived.expressions import Count, Feature, Formula, Key, derived_features

__all__ = ["Count", "Feature", "Formula", "Key", "derived_features"]
