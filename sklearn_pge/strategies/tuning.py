"""What "pge" means for `param_distributions`, whose few wide ranges need fine steps at the end."""

from typing import Any

import numpy as np

from sklearn_pge.grammar import Derivation, Grammar, Range, Site
from sklearn_pge.strategies.pge import PGE

# As shares of a range. Chosen with `benchmarks/drop_in.py --use tune`.
_LEAST_STEP, _MOST_STEP = 0.01, 0.15


class RefiningPGE(PGE):
    """Every second candidate is the best so far, with its numbers moved a little.

    It keeps the choices of the best, so most of its preprocessing is in the cache.
    """

    def start(self, grammar: Grammar, rng: np.random.Generator) -> None:
        super().start(grammar, rng)
        self._n_asked = 0

    def ask(self) -> Derivation:
        self._n_asked += 1
        if self._n_asked % 2 or len(self._surrogate) < self.population or not self._selected:
            return super().ask()
        best = {site.node: value for site, value in self._selected[0].derivation.decisions}
        step = _LEAST_STEP * (_MOST_STEP / _LEAST_STEP) ** self.rng_.random()

        def choose(site: Site) -> Any:
            node, value = site.node, best[site.node]
            if not isinstance(node, Range):
                return value
            unit = node.to_unit(value) + step * self.rng_.standard_normal()
            return node.from_unit(min(max(unit, 0), 1))

        return self.grammar_.derive(choose)
