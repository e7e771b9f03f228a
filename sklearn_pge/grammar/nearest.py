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
    """The pipeline of `grammar` with those of the named decisions that it still offers."""

    def choose(site: Site) -> Any:
        node, wanted = site.node, decisions.get(site.name)
        if not isinstance(node, Range):
            return next((o for o in site.options if repr(node.labels[o]) == wanted), site.default())
        if not isinstance(wanted, Real) or wanted != wanted:
            return site.default()
        return (int if node.integer else float)(min(max(float(wanted), node.low), node.high))

    return grammar.derive(choose)
