"""Find the best scikit-learn pipeline for your data."""

from sklearn_pge.grammar import Grammar, GrammarError

__all__ = ["Grammar", "GrammarError"]
