"""Find the best scikit-learn pipeline for your data."""

from sklearn_pge.checkpoint import CheckpointError
from sklearn_pge.columns import ColumnReader
from sklearn_pge.estimators import DataPipelineSearchCV, GrammarSearchCV
from sklearn_pge.grammar import Grammar, GrammarError
from sklearn_pge.spaces import AutoGrammar, builtin_grammar
from sklearn_pge.standalone import save_standalone
from sklearn_pge.strategies import PGE, SMBO, Strategy
from sklearn_pge.trials import Trial

__version__ = "0.5.0"
__all__ = [
    "PGE",
    "SMBO",
    "AutoGrammar",
    "CheckpointError",
    "ColumnReader",
    "DataPipelineSearchCV",
    "Grammar",
    "GrammarError",
    "GrammarSearchCV",
    "Strategy",
    "Trial",
    "builtin_grammar",
    "save_standalone",
]
