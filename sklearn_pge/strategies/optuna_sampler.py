"""Any Optuna sampler as a strategy. Pickles name this module."""

import copy
import math
import threading
from typing import Any

import numpy as np

from sklearn_pge.grammar import Choice, Derivation, Grammar, Range, Site
from sklearn_pge.strategies.base import Feedback, Strategy


class OptunaStrategy(Strategy):
    """Let an Optuna sampler make the decisions. Needs the ``optuna`` extra.

    A search also takes the sampler itself as its `strategy`. Give the sampler a seed, since the
    search's `random_state` cannot reach it. It does not see the grammar's starting weights.

    Parameters
    ----------
    sampler : optuna.samplers.BaseSampler
    lookahead : int, default=2
        How many candidates may be evaluated side by side.

    Examples
    --------
    >>> from optuna.samplers import TPESampler
    >>> from sklearn_pge import GrammarSearchCV
    >>> from sklearn_pge.strategies import OptunaStrategy
    >>> search = GrammarSearchCV(strategy=OptunaStrategy(TPESampler(seed=0), lookahead=4))
    """

    def __init__(self, sampler: Any, *, lookahead: int = 2) -> None:
        self.sampler = sampler
        self.lookahead = lookahead

    def start(self, grammar: Grammar, rng: np.random.Generator) -> None:
        import optuna

        super().start(grammar, rng)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(direction="maximize", sampler=_copied(self.sampler))
        # A sampler that has tried everything says so in a way that works only inside `optimize`.
        self._study.stop = lambda: None  # type: ignore[method-assign]
        optuna.logging.set_verbosity(verbosity)
        self._nodes: dict[Choice | Range, int] = {}
        self._pending: dict[str, list[Any]] = {}
        self._scores: dict[str, float] = {}

    def ask(self) -> Derivation:
        trial = self._study.ask()
        derivation = self.grammar_.derive(lambda site: self._suggest(trial, site))
        if derivation.text in self._scores:
            self._finish(trial, self._scores[derivation.text])
        else:
            self._pending.setdefault(derivation.text, []).append(trial)
        return derivation

    def tell(self, feedback: Feedback) -> None:
        text, decisions = feedback.derivation.text, feedback.derivation.decisions
        self._scores[text] = feedback.score
        if text not in self._pending:  # not the sampler's own, such as the baseline
            self._study.enqueue_trial({self._name(site): value for site, value in decisions})
            self._pending[text] = [self._study.ask()]
            for site, _ in decisions:
                self._suggest(self._pending[text][0], site)
        for trial in self._pending.pop(text):
            self._finish(trial, feedback.score)

    def _finish(self, trial: Any, score: float) -> None:
        from optuna.trial import TrialState

        # Samplers learn to avoid what was pruned, but overlook what failed.
        outcome = {"state": TrialState.PRUNED} if math.isnan(score) else {"values": score}
        self._study.tell(trial, **outcome)

    def _name(self, site: Site) -> str:
        """Optuna needs a name to keep one distribution."""
        return f"{site.name} {self._nodes.setdefault(site.node, len(self._nodes))} {site.options}"

    def _suggest(self, trial: Any, site: Site) -> Any:
        node, name = site.node, self._name(site)
        if isinstance(node, Choice):
            return trial.suggest_categorical(name, site.options)
        suggest = trial.suggest_int if node.integer else trial.suggest_float
        return node.from_unit(
            node.to_unit(suggest(name, node.low, node.high, log=node.logarithmic))
        )


def _copied(sampler: Any) -> Any:
    """A deep copy, with new locks where the sampler has any."""
    locks = [value for value in vars(sampler).values() if type(value) is type(threading.Lock())]
    return copy.deepcopy(sampler, {id(lock): threading.Lock() for lock in locks})
