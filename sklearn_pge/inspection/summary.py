"""Pipelines in short: their steps, with only the arguments that the search varied."""

import inspect
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from sklearn_pge.grammar.names import is_estimator, resolve
from sklearn_pge.grammar.nodes import Call, Container, Literal, Name, Node, Nothing, Sequence
from sklearn_pge.grammar.notation import parse
from sklearn_pge.inspection.results import derivations_of

THEN = " → "


def summaries(search: Any, rows: Iterable[int]) -> list[str]:
    """A line for each of these rows."""
    derivations, shortener = derivations_of(search), _Shortener(search)
    return [shortener.short(derivations[row].term) for row in rows]


class _Shortener:
    def __init__(self, search: Any) -> None:
        grammar, derivations = search.grammar_, derivations_of(search)
        objects = resolve(parse(grammar.text), grammar.namespace)
        self._defaults = {name: _defaults(value) for name, value in objects.items()}
        self._varied = {site.name.partition("#")[0] for d in derivations for site, _ in d.decisions}
        self._columns: dict[str, set[str]] = defaultdict(set)
        calls = defaultdict(list)
        for node in (node for derivation in derivations for node in derivation.term.walk()):
            if isinstance(node, Call):
                calls[node.name].append(dict(zip(node.keywords, node.children, strict=True)))
            elif _is_branch(node):
                self._columns[str(node.children[0])].update(map(str, node.children[2:]))
        for name, uses in calls.items():
            for keyword in set().union(*uses) - {None}:
                key = f"{name}__{keyword}"
                if key not in self._varied and len({str(use.get(keyword)) for use in uses}) > 1:
                    self._varied.add(key)

    def short(self, node: Node) -> str:
        if isinstance(node, Sequence):
            return THEN.join(map(self.short, node.children))
        if isinstance(node, Call):
            arguments = [
                f"{keyword}={self.short(child)}" if keyword else self.short(child)
                for keyword, child in zip(node.keywords, node.children, strict=True)
                if not keyword or self._is_telling(node.name, keyword, child)
            ]
            return f"{node.name}({', '.join(arguments)})" if arguments else node.name
        if _is_branch(node):
            name, step, *columns = node.children
            shown = columns if len(self._columns[str(name)]) > 1 else []
            return " of ".join([str(name)[1:-1], *map(str, shown)]) + f": {self.short(step)}"
        if isinstance(node, Container) and node.kind is list and _holds_steps(node):
            kept = (child for child in node.children if not isinstance(child, Nothing))
            return "; ".join(map(self.short, kept))
        return str(node)

    def _is_telling(self, name: str, keyword: str, value: Node) -> bool:
        # A number tells where the search ended up even if it is the default. A switch does not.
        if isinstance(value, Literal) and isinstance(value.value, str | bool | None):
            default = self._defaults[name].get(keyword, ...)
            if type(default) is type(value.value) and default == value.value:
                return False
        return f"{name}__{keyword}" in self._varied or _holds_steps(value)


def _defaults(maker: Any) -> dict[str, Any]:
    if is_estimator(maker):
        return maker.get_params()
    with suppress(TypeError, ValueError):  # not callable, or compiled
        return {name: p.default for name, p in inspect.signature(maker).parameters.items()}
    return {}


def _is_branch(node: Node) -> bool:
    """Whether it is ("name", step) or ("name", step, columns)."""
    match node:
        case Container(children=(Literal(str()), Call() | Name() | Sequence() | Nothing(), *_)):
            return node.kind is tuple
    return False


def _holds_steps(node: Node) -> bool:
    return any(isinstance(part, Call | Name) for part in node.walk())
