"""Turn what a strategy asks for into distinct candidates, until there are no more."""

import math
import time
from collections.abc import Iterator
from itertools import islice

import numpy as np

from sklearn_pge.grammar import Derivation, Grammar
from sklearn_pge.strategies import Strategy

_ASKS = 20
_SAMPLES = 200
_LISTED = 5_000


class Proposer:
    def __init__(self, grammar: Grammar, strategy: Strategy, seed: int) -> None:
        self.grammar = grammar
        self.strategy = strategy
        strategy_rng, self._rng = np.random.default_rng(seed).spawn(2)
        strategy.start(grammar, strategy_rng)
        self.starts = [grammar.derivation(params) for params in grammar.starts]
        self._seen: set[str] = set()
        self._listed = grammar.derivations() if grammar.count() < math.inf else iter(())

    def is_new(self, derivation: Derivation) -> bool:
        return derivation.text not in self._seen

    def take(self, derivation: Derivation) -> None:
        self._seen.add(derivation.text)

    def propose(self, deadline: float = math.inf) -> Derivation | None:
        """A candidate that has not been taken, or None if the search is at its end."""
        if len(self._seen) < self.grammar.count():
            for derivation in self._offers():
                if derivation is None or self.is_new(derivation):
                    return derivation
                if time.monotonic() > deadline:
                    break
        return None

    def _offers(self) -> Iterator[Derivation | None]:
        yield from self.starts
        while self.strategy.ends_itself:
            yield self.strategy.ask()
        # A strategy that has converged only repeats itself, though pipelines may be left.
        yield from (self.strategy.ask() for _ in range(_ASKS))
        yield from (self.grammar.sample(self._rng) for _ in range(_SAMPLES))
        # Bounded, since a grammar may spell a few pipelines in millions of ways.
        yield from islice(self._listed, 2 * len(self._seen) + _LISTED)
