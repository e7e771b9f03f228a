"""Strategies that do not learn. Pickles name this module."""

import numpy as np

from sklearn_pge.grammar import Derivation, Grammar
from sklearn_pge.strategies.base import Strategy


class Random(Strategy):
    """Draw each candidate by the grammar's starting weights.

    Parameters
    ----------
    lookahead : int, default=64
        How many candidates may be evaluated side by side.

    Examples
    --------
    >>> from sklearn_pge import GrammarSearchCV
    >>> from sklearn_pge.strategies import Random
    >>> GrammarSearchCV(strategy=Random(lookahead=500))
    GrammarSearchCV(strategy=Random(lookahead=500))
    """

    def __init__(self, *, lookahead: int = 64) -> None:
        self.lookahead = lookahead

    def ask(self) -> Derivation:
        return self.grammar_.sample(self.rng_)


class Exhaustive(Strategy):
    """Try every pipeline of a finite grammar, those that share their first steps together.

    Parameters
    ----------
    lookahead : int, default=64
        How many candidates may be evaluated side by side.

    Examples
    --------
    >>> from sklearn_pge import Grammar
    >>> from sklearn_pge.strategies import Exhaustive
    >>> strategy = Exhaustive()
    >>> strategy.start(Grammar("Model := SVC(C=1 | 10)"), rng=None)
    >>> strategy.ask(), strategy.ask(), strategy.ask()
    (<Derivation SVC(C=1)>, <Derivation SVC(C=10)>, None)
    """

    ends_itself = True

    def __init__(self, *, lookahead: int = 64) -> None:
        self.lookahead = lookahead

    def start(self, grammar: Grammar, rng: np.random.Generator) -> None:
        super().start(grammar, rng)
        self._remaining = grammar.derivations()

    def ask(self) -> Derivation | None:
        return next(self._remaining, None)
