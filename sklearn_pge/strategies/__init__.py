"""Ways to choose the next pipeline. They see derivations and scores, never data."""

import copy
import sys
from typing import Any

from sklearn_pge.strategies.base import Feedback, Strategy
from sklearn_pge.strategies.optuna_sampler import OptunaStrategy
from sklearn_pge.strategies.pge import PGE
from sklearn_pge.strategies.simple import Exhaustive, Random
from sklearn_pge.strategies.smbo import SMBO

__all__ = ["PGE", "SMBO", "Exhaustive", "Feedback", "OptunaStrategy", "Random", "Strategy"]

_BY_NAME = {"pge": PGE, "smbo": SMBO, "random": Random, "exhaustive": Exhaustive}


def make_strategy(strategy: Any) -> Strategy:
    """A strategy of the search's own for a name, a strategy object or an Optuna sampler."""
    if isinstance(strategy, str) and strategy in _BY_NAME:
        return _BY_NAME[strategy]()
    if isinstance(strategy, Strategy):
        return copy.deepcopy(strategy)
    if "optuna" in sys.modules and isinstance(strategy, sys.modules["optuna"].samplers.BaseSampler):
        return OptunaStrategy(strategy)
    raise ValueError(
        f"strategy must be one of {list(_BY_NAME)}, a Strategy or an Optuna sampler; "
        f"got {strategy!r}."
    )
