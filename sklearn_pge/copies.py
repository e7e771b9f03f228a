"""Fill a vote's free places with its members, fitted again with other seeds.

A copy evens out the chance in a member's fit, at the cost of one fit and no folds.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import Pipeline

from sklearn_pge.finalists import Finalists
from sklearn_pge.grammar import Grammar

_LEAST_GAIN = 0.004  # so a member needs a weight of about a tenth
_SLACK = 1.2  # times the member's own fit
# Linear models and SVMs take a seed too, but it hardly changes them.
_SIGNS_OF_CHANCE = {"n_estimators", "max_leaf_nodes", "hidden_layer_sizes"}


class Copies:
    """Chooses the copies for a vote whose members are fitted."""

    def __init__(self, grammar: Grammar, finalists: Finalists, size: int) -> None:
        self._grammar = grammar
        self._finalists = finalists
        self._size = size
        self._counts = Counter(finalists.weights.keys())
        self._chancy = [n for n in self._counts if self._depends_on_seed(n)]

    def next(self, seconds: float) -> tuple[int, Pipeline] | None:
        """The member whose copy gains most for its time, within `seconds`, and that copy."""
        worthy = [
            n for n in self._chancy if self._gain(n) > _LEAST_GAIN and self._cost(n) < seconds
        ]
        if not worthy or self._counts.total() >= self._size:
            return None
        # A place is scarce too, so even an instant copy has a price.
        number = max(worthy, key=lambda n: self._gain(n) / (self._cost(n) + 0.1 * seconds))
        self._counts[number] += 1
        return number, self._build(number, self._counts[number] - 1)

    def _build(self, number: int, place: int) -> Pipeline:
        seed = ((self._grammar.random_state or 0) + place) % 2**32
        return self._grammar.with_seed(seed).build(self._finalists.trials[number].params)

    def _depends_on_seed(self, number: int) -> bool:
        first, second = (self._build(number, place)[-1:].get_params() for place in (0, 1))
        names = {key.rpartition("__")[2] for key in first}
        return bool(names & _SIGNS_OF_CHANCE) and _seeds(first) != _seeds(second)

    def _gain(self, number: int) -> float:
        """By how much one more copy lowers the vote's variance, in units of a member's."""
        count = self._counts[number]
        return self._finalists.weights[number] ** 2 / (count * (count + 1))

    def _cost(self, number: int) -> float:
        return _SLACK * self._finalists.refits[number].fit_time


def _seeds(parameters: Mapping[str, Any]) -> list[Any]:
    return [value for key, value in parameters.items() if key.endswith("random_state")]
