"""The Grammar class. Pickles name this module."""

import copy
import math
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from collections.abc import Sequence as SequenceOf
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import check_scalar

from sklearn_pge.grammar.building import build_pipeline
from sklearn_pge.grammar.derivation import Derivation, Site, derive, enumerate_derivations
from sklearn_pge.grammar.errors import GrammarError, nearest
from sklearn_pge.grammar.names import resolve
from sklearn_pge.grammar.nodes import Call, Choice, Range
from sklearn_pge.grammar.notation import parse
from sklearn_pge.grammar.structure import Structure, reachable

MAX_DEPTH = 32


class Grammar:
    """A space of pipelines, written as text.

    The text is parsed and checked at once, and never evaluated. A Grammar does not change:
    `replace` and the ``with_`` methods return copies.

    Parameters
    ----------
    text : str
        Rules of the form ``Name := alternative | alternative``. The first is the start.
    namespace : dict, default=None
        Classes, estimator instances and other values that the text names, beyond those of
        scikit-learn and imbalanced-learn.
    max_depth : int, default=4
        How deep recursive rules may nest, at most 32. Other rules do not count.
    starts : sequence of dict, default=()
        The `params` of pipelines that a search tries first, in order. A decision that is left
        out takes its heaviest alternative, or the mean of its range.
    random_state : int, default=None
        What `build` gives to each ``random_state`` that the text leaves unset.
    columns : dict, default=None
        The columns that the rules were written for, each with its kind or the reason why it is
        left out. A search warns if it gets others. The built-in grammars set this.

    Raises
    ------
    GrammarError
        A ValueError that gives the line of the mistake and the nearest valid name.

    Examples
    --------
    >>> from sklearn_pge import Grammar
    >>> grammar = Grammar('''
    ...     Pipeline := Scale Model
    ...     Scale    := none | StandardScaler()
    ...     Model    := GaussianNB() | KNeighborsClassifier(n_neighbors=i(1, 9))
    ... ''')
    >>> grammar.count()
    20
    >>> grammar.build({"Scale": "none", "Model": "GaussianNB"})
    Pipeline(steps=[('gaussiannb', GaussianNB())])
    """

    def __init__(
        self,
        text: str,
        *,
        namespace: Mapping[str, Any] | None = None,
        max_depth: int = 4,
        starts: Iterable[Mapping[str, Any]] = (),
        random_state: int | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(text, str):
            raise TypeError(f"The text of a grammar is a str; got {type(text).__name__}.")
        check_scalar(max_depth, "max_depth", Integral, min_val=1, max_val=MAX_DEPTH)
        self.text = textwrap.dedent(text)
        self.namespace = dict(namespace or {})
        self.max_depth = max_depth
        self.starts = tuple(dict(params) for params in starts)
        self.random_state = random_state
        self.columns = columns
        rules = parse(self.text)
        self._objects = resolve(rules, self.namespace)
        self._structure = Structure(rules, max_depth)
        self._structure.check_steps(self._objects)
        for params in self.starts:
            self.derivation(params)

    @property
    def rules(self) -> dict[str, str]:
        """The right-hand side of each rule, by name."""
        return {name: str(rule.body) for name, rule in self._structure.rules.items()}

    @cached_property
    def models(self) -> list[Any]:
        """An unfitted instance of each step that can end a pipeline."""
        steps = self._structure.last_steps()
        terms = (derive(self._structure, Site.default, step).term for step in steps)
        return [build_pipeline(term, self._objects, None)[-1] for term in terms]

    def count(self) -> float:
        """The number of derivations: an int, or ``math.inf`` with a continuous range.

        Where two derivations spell the same pipeline both count, but a search tries only one.
        """
        return self._structure.extent.derivations

    def sample(self, random_state: int | np.random.Generator | None = None) -> Derivation:
        """Draw a derivation by the starting weights.

        Parameters
        ----------
        random_state : int or numpy.random.Generator, default=None

        Returns
        -------
        Derivation

        Examples
        --------
        >>> from sklearn_pge import Grammar
        >>> Grammar("Model := SVC() @ 1 | GaussianNB() @ 0").sample(random_state=0)
        <Derivation SVC()>
        """
        rng = np.random.default_rng(random_state)
        return self.derive(lambda site: site.draw(rng))

    def derive(self, choose: Callable[[Site], Any]) -> Derivation:
        """Walk the grammar, calling ``choose(site)`` for the value of each decision."""
        return derive(self._structure, choose, self._structure.start)

    def derivations(self) -> Iterator[Derivation]:
        """Every derivation of a finite grammar, the last decision changing fastest."""
        if self.count() == math.inf:
            nodes = (node for rule in self._structure.rules.values() for node in rule.body.walk())
            endless = next(n for n in nodes if isinstance(n, Range) and n.size == math.inf)
            raise ValueError(
                f"The grammar's pipelines cannot be listed: {endless} on line {endless.line} is "
                "continuous. Write a few values in its place, or use another strategy."
            )
        return enumerate_derivations(self._structure)

    def derivation(self, params: Mapping[str, Any]) -> Derivation:
        """The derivation with these `params`. A decision that is left out takes its default."""
        derivation = self.derive(lambda site: site.read(params))
        used = derivation.params
        for name in params:
            if name not in used:
                raise ValueError(
                    f"{name!r} is not a decision of this pipeline, whose decisions are "
                    f"{list(used)}.{nearest(name, used)}"
                )
        return derivation

    def build(self, params: Mapping[str, Any] | Derivation) -> Pipeline:
        """The unfitted, flat Pipeline that some decisions stand for.

        Parameters
        ----------
        params : dict or Derivation
            An entry of ``cv_results_["params"]``, or a sample. A decision that is left out takes
            its heaviest alternative, or the mean of its range.

        Returns
        -------
        Pipeline
            imbalanced-learn's where it holds a sampler.

        Examples
        --------
        >>> from sklearn_pge import Grammar
        >>> Grammar("Model := SVC(C=log(0.01, 100))").build({"SVC__C": 3.0})
        Pipeline(steps=[('svc', SVC(C=3.0))])
        """
        derivation = params if isinstance(params, Derivation) else self.derivation(params)
        return build_pipeline(derivation.term, self._objects, self.random_state)

    def replace(
        self,
        rules: Mapping[str, str] | None = None,
        /,
        *,
        namespace: Mapping[str, Any] | None = None,
        **named_rules: str,
    ) -> "Grammar":
        """A copy with rules changed or added.

        Rules that become unreachable are dropped. So is each of the `starts` that names an
        option which the copy lacks. One that names the only option left is kept.

        Parameters
        ----------
        rules : dict, default=None
            The new right-hand side of each rule, by name.
        namespace : dict, default=None
            Names to add to the namespace.
        **named_rules : str
            The same as `rules`.

        Returns
        -------
        Grammar

        Examples
        --------
        >>> from sklearn_pge import Grammar
        >>> grammar = Grammar('''
        ...     Model := SVC(C=Reg) | GaussianNB()
        ...     Reg   := log(0.01, 100)
        ... ''')
        >>> print(grammar.replace(Model="GaussianNB() | BernoulliNB()"))
        Model := GaussianNB() | BernoulliNB()
        """
        changes = {**(rules or {}), **named_rules}
        sources = {name: rule.source for name, rule in self._structure.rules.items()}
        sources |= {name: f"\n{name} := {body}" for name, body in changes.items()}
        changed = parse("".join(sources.values()))
        used = reachable(changed)
        text = "".join(rule.source for name, rule in changed.items() if name in used)
        grammar = self._copy(text=text, namespace={**self.namespace, **(namespace or {})})
        for name in changes:
            if name not in used:
                raise GrammarError(f"No rule uses {name!r}.{nearest(name, used)}")
        return grammar

    def with_distributions(
        self, distributions: Mapping[Choice | Range, SequenceOf[float]]
    ) -> "Grammar":
        """A copy that starts from `distributions`, given by node as `Site.draw` takes them."""
        rules = self._structure.rules
        width = max(map(len, rules))
        lines = []
        for name, rule in rules.items():
            body = rule.body.reweighted(distributions)
            parts = body.alternatives() if isinstance(body, Choice) else [str(body)]
            bar = " | " if sum(map(len, parts)) < 70 else f"\n{'':{width}}  | "
            lines.append(f"{name:{width}} := {bar.join(parts)}")
        return self._copy(text="\n".join(lines))

    def with_starts(self, starts: Iterable[Mapping[str, Any]]) -> "Grammar":
        """A copy whose searches try other pipelines first.

        Parameters
        ----------
        starts : sequence of dict
            The `params` of each, in order. They take the place of the present `starts`.

        Returns
        -------
        Grammar

        Examples
        --------
        >>> from sklearn_pge import Grammar
        >>> Grammar("Model := SVC(C=log(0.01, 100))").with_starts([{"SVC__C": 3.0}]).starts
        ({'SVC__C': 3.0},)
        """
        return Grammar(**{**self.__getstate__(), "starts": starts})

    def with_seed(self, random_state: int) -> Self:
        """A copy that builds pipelines with this `random_state`."""
        grammar = copy.copy(self)
        grammar.random_state = random_state
        return grammar

    def _copy(self, **changes: Any) -> "Grammar":
        grammar = Grammar(**{**self.__getstate__(), "starts": (), **changes})
        fitting = dict(filter(None, map(grammar._fitted_start, self.starts)))
        grammar.starts = tuple(fitting.values())
        return grammar

    def _fitted_start(self, params: dict[str, Any]) -> tuple[Derivation, dict[str, Any]] | None:
        """The start without what is no longer a decision, or None if it asks for something else."""
        try:
            derivation = self.derive(lambda site: site.read(params))
        except ValueError:
            return None
        decided, settled = derivation.params, self.settled(derivation)
        for name in params.keys() - decided.keys():
            if settled.get(name.partition("#")[0], ...) != params[name]:
                return None
        return derivation, {name: value for name, value in params.items() if name in decided}

    def settled(self, derivation: Derivation) -> dict[str, Any]:
        """What `params` would say of each rule with one alternative, and each keyword's value."""
        nodes = {
            f"{call.name}__{keyword}": value
            for call in derivation.term.walk()
            if isinstance(call, Call)
            for keyword, value in zip(call.keywords, call.children, strict=True)
            if keyword
        }
        for name, rule in self._structure.rules.items():
            if not isinstance(rule.body, Choice | Range):
                nodes[name] = rule.body
        return {name: Choice((1,), children=(node,)).labels[0] for name, node in nodes.items()}

    # A pickle holds only the arguments, so it does not depend on how they are parsed.
    def __getstate__(self) -> dict[str, Any]:
        names = ("text", "namespace", "max_depth", "starts", "random_state", "columns")
        return {name: getattr(self, name) for name in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Grammar(**state)))

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def _identity(self) -> tuple[Any, ...]:
        return (*self.rules.items(), self.max_depth, self.random_state, repr(self.starts))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Grammar)
            and self._identity() == other._identity()
            and repr(self._objects) == repr(other._objects)
        )

    def __hash__(self) -> int:
        return hash(self._identity())

    def __str__(self) -> str:
        return self.text.strip()

    def __repr__(self) -> str:
        return f"<Grammar of {len(self._structure.rules)} rules: {self._structure.start}>"
