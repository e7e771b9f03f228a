"""Turn what a strategy asks for into distinct candidates, until there are no more."""

import math
from collections.abc import Iterator

import numpy as np

from sklearn_pge.grammar import Derivation, Grammar
from sklearn_pge.strategies import Exhaustive, Strategy

_ASKS = 20
_SAMPLES = 200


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

    def propose(self) -> Derivation | None:
        """A candidate that has not been taken, or None if the search is at its end."""
        if len(self._seen) >= self.grammar.count():
            return None
        return next((d for d in self._offers() if d is None or self.is_new(d)), None)

    def _offers(self) -> Iterator[Derivation | None]:
        yield from self.starts
        while isinstance(self.strategy, Exhaustive):
            yield self.strategy.ask()
        # A strategy that has converged only repeats itself, though pipelines may be left.
        yield from (self.strategy.ask() for _ in range(_ASKS))
        yield from (self.grammar.sample(self._rng) for _ in range(_SAMPLES))
        # Not `yield from`, which would close the list when this generator is dropped.
        while (derivation := next(self._listed, None)) is not None:
            yield derivation
