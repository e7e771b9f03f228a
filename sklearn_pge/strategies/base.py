"""The interface between a search and its strategy."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from sklearn_pge.grammar import Derivation, Grammar


class Feedback(NamedTuple):
    """How a candidate did.

    Attributes
    ----------
    derivation : Derivation
        The candidate.
    score : float
        Higher is better. An estimate if racing dropped the candidate; NaN if it failed.
    cost : float
        Seconds for one fit: timed where only `time_budget` ends the search, else modelled.
    """

    derivation: Derivation
    score: float
    cost: float = 1.0


class Strategy(BaseEstimator, ABC):
    """Base class of strategies: implement `ask`, and `tell` if the strategy learns.

    A search works on a copy. It calls `start` once, and tells of every candidate in the order in
    which they were proposed, its own included, such as the grammar's `starts`. If `ask` repeats a
    candidate, the search asks again. Draw all randomness from `rng_`, so that a seed fixes the
    result.

    Attributes
    ----------
    lookahead : int
        How many candidates may await their scores, and so be evaluated side by side.
    ends_itself : bool
        Whether `ask` comes to None by itself. Such a strategy gets no default `n_iter`, and is
        asked again however often it repeats a candidate.
    is_affordable : callable
        Set by the search: whether it has the time for a derivation. `ask` is free to ignore it.
    grammar_ : Grammar
    rng_ : numpy.random.Generator

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.strategies import Strategy
    >>> class Sample(Strategy):
    ...     def ask(self):
    ...         return self.grammar_.sample(self.rng_)
    >>> grammar = Grammar("Model := SVC(C=log(0.1, 10))")
    >>> search = GrammarSearchCV(grammar, strategy=Sample(), n_iter=3)
    >>> len(search.fit(*load_iris(return_X_y=True)).cv_results_["params"])
    3
    """

    lookahead: int = 1
    ends_itself: bool = False
    is_affordable: Callable[[Derivation], bool] = staticmethod(lambda derivation: True)

    def start(self, grammar: Grammar, rng: np.random.Generator) -> None:
        """Begin a new search."""
        self.grammar_ = grammar
        self.rng_ = rng

    @abstractmethod
    def ask(self) -> Derivation | None:
        """The next candidate, or None to end the search."""

    def tell(self, feedback: Feedback) -> None:
        """Learn from a candidate."""

    def learned_grammar(self) -> Grammar | None:
        """The grammar with what was learned as its weights, if the strategy learns any."""
        return None
