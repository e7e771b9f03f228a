"""Probabilistic grammatical evolution. Pickles name this module."""

import math
from collections import defaultdict
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from sklearn_pge.grammar import Choice, Derivation, Grammar, Range, Site
from sklearn_pge.strategies.base import Feedback, Strategy
from sklearn_pge.strategies.mutation import mutate
from sklearn_pge.strategies.surrogate import Surrogate

_SCORES_BEFORE_SCREENING = 4
# The surrogate favours what it knows least. Of a continuous range that is its ends, so there it is
# offered fewer of those, and is less optimistic than in a finite grammar.
_NARROWING = 0.4
_OPTIMISM, _FINITE_OPTIMISM = 1.3, 2.5


class PGE(Strategy):
    """Learn a distribution for each choice and range of the grammar from the best pipelines.

    After each generation, every distribution that the selected pipelines used moves towards
    theirs: ``new = (1 - learning_rate) * old + learning_rate * selected``. For a choice that is
    its probabilities, and for a range the mean and standard deviation of a uniform distribution
    (Estevez-Velarde et al., ACL 2019, equation 1). `as_published` gives exactly that method.

    Parameters
    ----------
    population : int, default=8
        Candidates in a generation, which is also how many may be evaluated side by side.
    selection : int, default=5
        How many of the best pipelines the distributions move towards.
    learning_rate : float, default=0.3
        How far they move, from 0 to 1.
    elitism : bool, default=True
        Select from all generations, not only the last, and draw half of the samples as small
        changes to the selected pipelines. Generations then overlap, and no worker waits.
    contextual : bool, default=True
        Learn a distribution for each place where a rule is used, not one for the rule.
    exploration : float, default=0.3
        The chance that a decision is drawn from its starting distribution.
    screening : int, default=30
        Samples drawn for each candidate, of which a surrogate model keeps the one that promises
        most for its cost. With 1 there is no surrogate.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_pge import Grammar, GrammarSearchCV
    >>> from sklearn_pge.strategies import PGE
    >>> grammar = Grammar("Model := SVC(C=log(0.1, 10)) | DummyClassifier()")
    >>> search = GrammarSearchCV(grammar, strategy=PGE(population=5), n_iter=10, random_state=0)
    >>> print(search.fit(*load_iris(return_X_y=True)).learned_grammar_)  # doctest: +ELLIPSIS
    Model := SVC(C=log(0.1, 10, mean=..., sd=...)) @ 0... | DummyClassifier() @ 0...
    """

    def __init__(
        self,
        *,
        population: int = 8,
        selection: int = 5,
        learning_rate: float = 0.3,
        elitism: bool = True,
        contextual: bool = True,
        exploration: float = 0.3,
        screening: int = 30,
    ) -> None:
        self.population = population
        self.selection = selection
        self.learning_rate = learning_rate
        self.elitism = elitism
        self.contextual = contextual
        self.exploration = exploration
        self.screening = screening

    @classmethod
    def as_published(
        cls, *, population: int = 50, selection: int = 10, learning_rate: float = 0.05
    ) -> Self:
        """The paper's update rule and nothing else, by default with the paper's settings."""
        plain: dict[str, Any] = {"elitism": False, "contextual": False, "exploration": 0.0}
        return cls(
            population=population,
            selection=selection,
            learning_rate=learning_rate,
            screening=1,
            **plain,
        )

    @property
    def lookahead(self) -> int:  # type: ignore[override]
        return self.population - (0 if self.elitism else len(self._generation))

    def start(self, grammar: Grammar, rng: np.random.Generator) -> None:
        for name in ("population", "selection", "screening"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in ("learning_rate", "exploration"):
            check_scalar(getattr(self, name), name, Real, min_val=0, max_val=1)
        super().start(grammar, rng)
        self.distributions_: dict[Choice | Range, np.ndarray] = {}
        self._by_place: dict[Site, np.ndarray] = {}
        self._generation: list[Feedback] = []
        self._selected: list[Feedback] = []
        self._is_continuous = grammar.count() == math.inf
        optimism = _OPTIMISM if self._is_continuous else _FINITE_OPTIMISM
        self._surrogate = Surrogate(weigh_cost=True, optimism=optimism)

    def ask(self) -> Derivation:
        if len(self._surrogate) < _SCORES_BEFORE_SCREENING:
            samples = (self._sample() for _ in range(self.screening - 1))
            return next(filter(self.is_affordable, samples), None) or self._sample()
        offered = [self._sample() for _ in range(self.screening)]
        return self._surrogate.pick(offered, self.is_affordable) or offered[0]

    def tell(self, feedback: Feedback) -> None:
        if self.screening > 1:
            self._surrogate.tell(feedback)
        self._generation.append(feedback)
        rivals = [*self._selected, feedback] if self.elitism else self._generation
        scored = [rival for rival in rivals if not math.isnan(rival.score)]
        self._selected = sorted(scored, key=lambda rival: -rival.score)[: self.selection]
        if len(self._generation) == self.population:
            self._generation = []
            self._update()

    def learned_grammar(self) -> Grammar:
        return self.grammar_.with_distributions(
            {node: distribution.tolist() for node, distribution in self.distributions_.items()}
        )

    def _sample(self) -> Derivation:
        if (
            self.elitism
            and len(self._selected) >= min(self.selection, 4)
            and self.rng_.random() < 0.5
        ):
            place = self.rng_.integers(len(self._selected), size=2).min()  # a tournament of two
            parent = self._selected[place].derivation
            return mutate(self.grammar_, parent, self.rng_, self._draw)
        return self.grammar_.derive(self._draw)

    def _draw(self, site: Site) -> Any:
        if self.rng_.random() < self.exploration:
            return site.draw(self.rng_)
        learned: Any = self._by_place.get(_place(site), self.distributions_.get(site.node))
        if self.screening > 1 and self._is_continuous and isinstance(site.node, Range):
            mean, sd = site.node.distribution if learned is None else learned
            learned = mean, _NARROWING * sd
        return site.draw(self.rng_, learned)

    def _update(self) -> None:
        by_node, by_place = defaultdict(list), defaultdict(list)
        for feedback in self._selected:
            for site, value in feedback.derivation.decisions:
                by_node[site.node].append(value)
                if self.contextual:
                    by_place[_place(site)].append(value)
        for place, values in by_place.items():
            self._by_place[place] = self._moved(place.node, self._by_place.get(place), values)
        for node, values in by_node.items():
            self.distributions_[node] = self._moved(node, self.distributions_.get(node), values)

    def _moved(self, node: Choice | Range, old: np.ndarray | None, values: list[Any]) -> np.ndarray:
        if isinstance(node, Choice):
            selected = np.bincount(values, minlength=len(node.weights)) / len(values)
        else:
            units = [node.to_unit(value) for value in values]
            selected = np.array([np.mean(units), np.std(units)])
        old = np.array(node.distribution) if old is None else old
        return (1 - self.learning_rate) * old + self.learning_rate * selected


def _place(site: Site) -> Site:
    return site._replace(options=())
