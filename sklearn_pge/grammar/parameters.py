"""Grammars whose `params` are what ``set_params`` takes. Pickles name this module."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

from sklearn.pipeline import Pipeline

from sklearn_pge.grammar.building import build_estimator, plain
from sklearn_pge.grammar.derivation import Derivation, Site
from sklearn_pge.grammar.grammar import Grammar
from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.grammar.nodes import Call, Choice, Name, Node, Range, Sequence


class _WithValues(Derivation):
    def __init__(self, derivation: Derivation, grammar: "ParameterGrammar") -> None:
        super().__init__(derivation.decisions, derivation.term)
        self._grammar = grammar

    @property
    def params(self) -> dict[str, Any]:
        return self._grammar._params(self)


class ParameterGrammar(Grammar):
    """Each pipeline ends in a call of one estimator, whose arguments stand in `params` by value.

    There is a call for each dict of ``param_distributions``. `replace` gives a plain Grammar.
    """

    @cached_property
    def models(self) -> list[Any]:
        return [
            model
            for call in self._calls
            for model in final_steps(
                self._objects[call.name],
                {key: self._listed(node) for key, node in _arguments(call).items()},
            )
        ]

    def derive(self, choose: Callable[[Site], Any]) -> Derivation:
        return _WithValues(super().derive(choose), self)

    def derivations(self) -> Iterator[Derivation]:
        return (_WithValues(derivation, self) for derivation in super().derivations())

    def derivation(self, params: Mapping[str, Any]) -> Derivation:
        keys = {key for call in self._calls for key in call.keywords}
        given = {key: value for key, value in params.items() if key in keys}
        fitting = [call for call in self._calls if set(given) <= set(call.keywords)]
        for call in sorted(fitting, key=lambda call: len(call.keywords) > len(given)):
            chosen: dict[Node, Any] = {}
            if all(self._finds(_arguments(call)[k], v, chosen) for k, v in given.items()):
                if self._grids:
                    chosen[self._grids] = self._calls.index(call)
                break
        else:
            raise ValueError(f"{given} is not among the candidates of param_distributions.")
        derivation = self.derive(
            lambda site: chosen[site.node] if site.node in chosen else site.read(params)
        )
        if unused := set(params) - set(derivation.params):
            raise ValueError(f"{min(unused)!r} is not one of {list(derivation.params)}.")
        return derivation

    def with_distributions(self, distributions: Mapping[Any, Any]) -> Self:
        state = super().with_distributions(distributions).__getstate__()
        return type(self)(**{**state, "starts": self.starts})

    def with_starts(self, starts: Iterable[Mapping[str, Any]]) -> Self:
        return type(self)(**{**self.__getstate__(), "starts": starts})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(type(self)(**state)))

    @cached_property
    def _calls(self) -> list[Call]:
        return [node for node in self._structure.last_steps() if isinstance(node, Call)]

    @cached_property
    def _grids(self) -> Choice | None:
        """The choice among the calls, where there are several."""
        rules = self._structure.rules
        names = [name for name, rule in rules.items() if rule.body in self._calls]
        bodies = (rule.body for rule in rules.values() if isinstance(rule.body, Choice))
        return next((body for body in bodies if list(map(str, body.children)) == names), None)

    @cached_property
    def _of_model(self) -> set[Node | None]:
        return {self._grids, *(node for call in self._calls for node in call.walk())}

    def _params(self, derivation: Derivation) -> dict[str, Any]:
        term = derivation.term
        call: Any = term.children[-1] if isinstance(term, Sequence) else term
        before = tuple(d for d in derivation.decisions if d.site.node not in self._of_model)
        values = {key: self._value(node) for key, node in _arguments(call).items()}
        return Derivation(before, term).params | values

    def _value(self, node: Node) -> Any:
        is_named = isinstance(node, Name)
        return self._objects[str(node)] if is_named else build_estimator(node, self._objects, None)

    def _listed(self, node: Node) -> list[Any]:
        options = node.children if isinstance(node, Choice) else [node]
        return [self._value(option) for option in options if not isinstance(option, Range | Call)]

    def _finds(self, node: Node, value: Any, chosen: dict[Node, Any]) -> bool:
        """Whether `node` can give `value`. The decision by which it does goes into `chosen`."""
        value = plain(value)
        if isinstance(node, Range):
            # 1 and 1.0 mean different things to an estimator.
            chosen[node] = value
            is_kind = type(value) is (int if node.integer else float)
            return is_kind and node.low <= value <= node.high
        if isinstance(node, Call):  # the quantiles of a distribution
            share: Any = node.children[0]
            table = self._objects[node.name].args[0]
            with suppress(TypeError, ValueError):
                chosen[share] = share.from_unit(table.tolist().index(value) / (len(table) - 1))
            return share in chosen
        options = self._listed(node)
        found = [place for place, option in enumerate(options) if option is value] or [
            place for place, option in enumerate(options) if repr(option) == repr(value)
        ]
        if found:
            chosen[node] = found[0]
        return bool(found)


class EstimatorGrammar(ParameterGrammar):
    """Builds the estimator itself, with its own class, step names and nesting."""

    def build(self, params: Mapping[str, Any] | Derivation) -> Any:
        derivation = params if isinstance(params, Derivation) else self.derivation(params)
        return build_estimator(derivation.term, self._objects, self.random_state)


def final_steps(estimator: Any, grid: Mapping[str, Any], prefix: str = "") -> list[Any]:
    """The models that `estimator` may end in, where `grid` lists other values for its steps."""
    if not isinstance(estimator, Pipeline) or not estimator.steps:
        return [estimator] if is_estimator(estimator) else []
    name, last = estimator.steps[-1]
    listed = grid.get(prefix + name)
    steps = listed if isinstance(listed, list | tuple) else [last]
    return [model for step in steps for model in final_steps(step, grid, f"{prefix}{name}__")]


def _arguments(call: Call) -> dict[str, Node]:
    return dict(zip(map(str, call.keywords), call.children, strict=True))
