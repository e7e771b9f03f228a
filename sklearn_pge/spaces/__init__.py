"""The built-in grammars and spaces of preprocessing, and the typing of columns behind them."""

from sklearn_pge.derived import derived_features
from sklearn_pge.spaces.auto import AutoGrammar
from sklearn_pge.spaces.builtin import builtin_grammar
from sklearn_pge.spaces.preprocessing import preprocessing_grammar
from sklearn_pge.spaces.table import as_input

__all__ = [
    "AutoGrammar",
    "as_input",
    "builtin_grammar",
    "derived_features",
    "preprocessing_grammar",
]
