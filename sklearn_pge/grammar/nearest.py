"""Carry decisions over to a grammar that may have other alternatives and ranges."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from sklearn_pge.grammar.derivation import Derivation, Site
from sklearn_pge.grammar.grammar import Grammar
from sklearn_pge.grammar.nodes import Range


def named_decisions(derivation: Derivation) -> dict[str, Any]:
    """By name and label, which keep their meaning when a grammar gains or loses alternatives."""
    return {
        site.name: value if isinstance(site.node, Range) else repr(site.node.labels[value])
        for site, value in derivation.decisions
    }


def nearest_derivation(grammar: Grammar, decisions: Mapping[str, Any]) -> Derivation:
    """The pipeline of `grammar` with as many of the named decisions as it still offers."""

    def count_kept(derivation: Derivation) -> int:
        return len(named_decisions(derivation).items() & decisions.items())

    nearest = _follow(grammar, decisions)
    # A choice that is new may stand in front of some of them.
    for site, _ in nearest.decisions if count_kept(nearest) < len(decisions) else ():
        if site.name not in decisions and not isinstance(site.node, Range):
            settled = named_decisions(nearest) | dict(decisions)
            labels = (repr(site.node.labels[option]) for option in site.options)
            rivals = (_follow(grammar, settled | {site.name: label}) for label in labels)
            nearest = max([nearest, *rivals], key=count_kept)
    return nearest


def _follow(grammar: Grammar, decisions: Mapping[str, Any]) -> Derivation:
    def choose(site: Site) -> Any:
        node, wanted = site.node, decisions.get(site.name)
        if not isinstance(node, Range):
            wanted = wanted or repr("none")  # a step that is new was not there
            return next((o for o in site.options if repr(node.labels[o]) == wanted), site.default())
        if not isinstance(wanted, Real) or wanted != wanted:
            return site.default()
        return (int if node.integer else float)(min(max(float(wanted), node.low), node.high))

    return grammar.derive(choose)
