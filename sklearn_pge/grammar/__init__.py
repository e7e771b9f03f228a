"""The notation, its derivations, and the pipelines that they stand for. Knows no data."""

from sklearn_pge.grammar.derivation import Decision, Derivation, Site
from sklearn_pge.grammar.errors import GrammarError
from sklearn_pge.grammar.grammar import Grammar
from sklearn_pge.grammar.nodes import Choice, Range

__all__ = ["Choice", "Decision", "Derivation", "Grammar", "GrammarError", "Range", "Site"]
