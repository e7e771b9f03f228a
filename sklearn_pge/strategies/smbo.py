"""Sequential model-based optimisation. Pickles name this module."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from sklearn_pge.grammar import Derivation, Grammar
from sklearn_pge.strategies.base import Feedback, Strategy
from sklearn_pge.strategies.mutation import mutate
from sklearn_pge.strategies.surrogate import Surrogate

_PARENTS = 2
_MUTANTS = 20
_SAMPLES = 25


class SMBO(Strategy):
    """Propose the pipeline from which a Gaussian process expects the most improvement.

    The process knows that a parameter exists only inside its alternative, that near numbers
    score alike, and learns which decisions matter.

    Parameters
    ----------
    n_initial : int, default=10
        How many scores to gather before the model is used.
    weigh_cost : bool, default=True
        Whether a cheaper candidate is preferred to a slightly more promising one.
    lookahead : int, default=2
        How many candidates may be evaluated side by side. Raise it where there are more workers
        than twice the number of folds.

    Examples
    --------
    >>> from sklearn_pge import GrammarSearchCV
    >>> from sklearn_pge.strategies import SMBO
    >>> GrammarSearchCV(strategy=SMBO(lookahead=8))
    GrammarSearchCV(strategy=SMBO(lookahead=8))
    """

    def __init__(self, *, n_initial: int = 10, weigh_cost: bool = True, lookahead: int = 2) -> None:
        self.n_initial = n_initial
        self.weigh_cost = weigh_cost
        self.lookahead = lookahead

    def start(self, grammar: Grammar, rng: np.random.Generator) -> None:
        check_scalar(self.n_initial, "n_initial", Integral, min_val=1)
        super().start(grammar, rng)
        self._surrogate = Surrogate(weigh_cost=self.weigh_cost)
        self._n_told = 0

    def ask(self) -> Derivation:
        grammar, rng = self.grammar_, self.rng_
        if self._n_told < self.n_initial:
            return grammar.sample(rng)
        parents = self._surrogate.best(_PARENTS)
        candidates = [grammar.sample(rng) for _ in range(_SAMPLES)]
        candidates += [
            mutate(grammar, parents[turn % len(parents)], rng, lambda site: site.draw(rng))
            for turn in range(_MUTANTS)
        ]
        return self._surrogate.pick(candidates, self.is_affordable) or candidates[0]

    def tell(self, feedback: Feedback) -> None:
        self._n_told += 1
        self._surrogate.tell(feedback)
