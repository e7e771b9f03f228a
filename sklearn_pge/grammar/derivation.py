"""The one walk through a grammar, which turns decisions into the description of a pipeline."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from collections.abc import Sequence as SequenceOf
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sklearn_pge.grammar.nodes import (
    Call,
    Choice,
    Container,
    Literal,
    Name,
    Node,
    Nothing,
    Quoted,
    Range,
    Sequence,
    numbered,
)
from sklearn_pge.grammar.structure import Structure


class Site(NamedTuple):
    """A place where a derivation needs a decision.

    Attributes
    ----------
    name : str
        The key of the decision in `params`.
    node : Choice or Range
        What is decided. A rule that is used in several places has the same node in each.
    options : tuple of int
        For a choice, the indices of the alternatives that the depth limit allows here.
    context : tuple of (Choice, int)
        The alternatives inside which this site lies, outermost first.

    Examples
    --------
    >>> from sklearn_pge import Grammar
    >>> Grammar("Model := SVC(C=1 | 10 | 100)").derive(lambda site: site.options[-1])
    <Derivation SVC(C=100)>
    """

    name: str
    node: Choice | Range
    options: tuple[int, ...]
    context: tuple[tuple[Choice, int], ...]

    def default(self) -> Any:
        """The heaviest alternative, or the mean of the range."""
        if isinstance(self.node, Range):
            return self.node.from_unit(self.node.mean)
        return max(self.options, key=self.node.weights.__getitem__)

    def draw(self, rng: np.random.Generator, distribution: SequenceOf[float] | None = None) -> Any:
        """A random value, from the grammar's starting distribution unless one is given.

        A distribution is a weight for each alternative, or for a range the mean and the
        standard deviation of a uniform distribution on the unit interval.
        """
        node = self.node
        if isinstance(node, Range):
            mean, sd = node.distribution if distribution is None else distribution
            reach = math.sqrt(3) * sd
            low, high = max(mean - reach, 0), min(mean + reach, 1)
            return node.from_unit(low + rng.random() * (high - low))
        weights = node.weights if distribution is None else distribution
        left = rng.random() * sum(weights[option] for option in self.options)
        for option in self.options:
            left -= weights[option]
            if left < 0:
                return option
        return self.default()

    def read(self, params: Mapping[str, Any]) -> Any:
        """The value that `params` gives this site, or else the default."""
        if self.name not in params:
            return self.default()
        given, node = params[self.name], self.node
        if isinstance(node, Range):
            number = isinstance(given, Real) and node.low <= float(given) <= node.high
            if number and (not node.integer or given == int(given)):
                return int(given) if node.integer else float(given)
            raise ValueError(f"{self.name}={given!r} is not in {node}.")
        equal = [option for option in self.options if node.labels[option] == given]
        if not equal:
            labels = [node.labels[option] for option in self.options]
            raise ValueError(f"{self.name}={given!r} is not one of {labels}.")
        # 1, 1.0 and True are equal, yet mean different things to an estimator.
        return max(equal, key=lambda option: type(node.labels[option]) is type(given))


class Decision(NamedTuple):
    """A site with its `value`: the index of an alternative, or a number of the range."""

    site: Site
    value: Any


class Derivation:
    """One pipeline of a grammar. Two are equal when they describe the same pipeline.

    Attributes
    ----------
    decisions : tuple of Decision
        In the order in which they were made.
    params : dict
        The decisions by name, as in ``cv_results_["params"]``.
    text : str
        The pipeline in the grammar's notation.

    Examples
    --------
    >>> from sklearn_pge import Grammar
    >>> derivation = Grammar("Model := SVC(C=1 | 10)").sample(random_state=0)
    >>> derivation.params, derivation.text
    ({'SVC__C': 10}, 'SVC(C=10)')
    """

    def __init__(self, decisions: tuple[Decision, ...], term: Node) -> None:
        self.decisions = decisions
        self.term = term

    @property
    def params(self) -> dict[str, Any]:
        return {
            site.name: site.node.labels[value] if isinstance(site.node, Choice) else value
            for site, value in self.decisions
        }

    @cached_property
    def text(self) -> str:
        return str(self.term)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Derivation) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"<Derivation {self.text}>"


def derive(structure: Structure, choose: Callable[[Site], Any], start: Node) -> Derivation:
    """Expand `start`, asking `choose` at each site."""
    decisions: list[Decision] = []
    names: Counter[str] = Counter()

    def decide(name: str, node: Choice | Range, options: tuple[int, ...], context: Any) -> Any:
        site = Site(numbered(name, names), node, options, context)
        decisions.append(Decision(site, choose(site)))
        return decisions[-1].value

    def expand(node: Node, name: str, is_argument: bool, depth: int, context: Any) -> Node:
        if isinstance(node, Name) and node.name in structure.rules:
            depth -= node.name in structure.recursive
            body = structure.rules[node.name].body
            return expand(body, name if is_argument else node.name, is_argument, depth, context)
        if isinstance(node, Range):
            return Literal(decide(name, node, (), context))
        if isinstance(node, Choice):
            index = decide(name, node, structure.options(node, depth), context)
            inside = (*context, (node, index))
            return expand(node.children[index], f"{name}__value", False, depth, inside)
        if isinstance(node, Call):
            arguments = [
                expand(child, _argument_name(node, position), bool(keyword), depth, context)
                for position, (keyword, child) in enumerate(
                    zip(node.keywords, node.children, strict=True)
                )
            ]
            return Call(node.name, node.keywords, children=tuple(arguments))
        items = [expand(child, name, False, depth, context) for child in node.children]
        if isinstance(node, Container):
            return Container(node.kind, children=tuple(items))
        return _flattened(items) if isinstance(node, Sequence) else node

    term = expand(start, "", False, structure.max_depth, ())
    return Derivation(tuple(decisions), term)


def _argument_name(call: Call, position: int) -> str:
    keyword = call.keywords[position]
    return str(keyword) if isinstance(keyword, Quoted) else f"{call.name}__{keyword or position}"


def enumerate_derivations(structure: Structure) -> Iterator[Derivation]:
    """Every derivation, last decision fastest, so that neighbours share their first steps."""
    fixed: list[int] = []
    while True:
        given = iter(fixed)
        derivation = derive(
            structure,
            lambda site, given=given: next(given, _values(site)[0]),  # type: ignore[misc]
            structure.start,
        )
        yield derivation
        decisions = list(derivation.decisions)
        while decisions and decisions[-1].value == _values(decisions[-1].site)[-1]:
            decisions.pop()
        if not decisions:
            return
        site, value = decisions.pop()
        values = _values(site)
        fixed = [decision.value for decision in decisions] + [values[values.index(value) + 1]]


def _values(site: Site) -> SequenceOf[Any]:
    node = site.node
    if isinstance(node, Choice):
        return site.options
    return range(int(node.low), int(node.high) + 1) if node.integer else [float(node.low)]


def _flattened(items: list[Node]) -> Node:
    """One spelling for each sequence of steps, so that equal pipelines have equal text."""
    steps: list[Node] = []
    for item in items:
        steps += item.children if isinstance(item, Sequence | Nothing) else [item]
    if len(steps) > 1:
        return Sequence(children=tuple(steps))
    return steps[0] if steps else Nothing()
