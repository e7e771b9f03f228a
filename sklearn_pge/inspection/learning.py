"""How the grammar's probabilities moved, found by telling a search's rows to PGE again."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_pge.inspection.decisions import Record, records_of
from sklearn_pge.inspection.results import derivations_of, results_of
from sklearn_pge.strategies import PGE, Feedback, make_strategy
from sklearn_pge.trials import BUDGET_ENDED, STOPPED

_POINTS = 200


@dataclass(frozen=True)
class Path:
    """A decision's distribution after each count of `candidates`, as PGE keeps it."""

    record: Record
    candidates: np.ndarray
    distributions: np.ndarray

    @property
    def movement(self) -> float:
        """From 0 to 1: how far it moved from first to last."""
        return float(np.abs(self.distributions[-1] - self.distributions[0]).sum() / 2)


def learner_of(search: Any) -> PGE:
    """A fresh copy of the search's strategy if that is PGE, or else the default PGE."""
    strategy = make_strategy(search.strategy)
    return strategy if isinstance(strategy, PGE) else PGE()


def paths_of(search: Any) -> dict[str, Path]:
    """The path of each decision that some candidate made."""
    results, learner = results_of(search), learner_of(search)
    # These change only what is proposed, and take most of the time.
    learner.screening, learner.contextual = 1, False
    learner.start(search.grammar_, np.random.default_rng(0))
    candidates, states = [0], [dict(learner.distributions_)]
    rows = zip(derivations_of(search), results["estimate"], results["error"], strict=True)
    told = [
        Feedback(derivation, score)
        for derivation, score, error in rows
        if not (math.isnan(score) and error in (BUDGET_ENDED, STOPPED))
    ]
    step = learner.population * math.ceil(len(told) / learner.population / _POINTS)
    for count, feedback in enumerate(told, 1):
        learner.tell(feedback)
        if count % step == 0 or count == len(told):
            candidates.append(count)
            states.append(dict(learner.distributions_))
    paths = {}
    for name, record in records_of(search).items():
        start = record.node.distribution
        distributions = np.array([state.get(record.node, start) for state in states])
        paths[name] = Path(record, np.array(candidates), distributions)
    return paths
