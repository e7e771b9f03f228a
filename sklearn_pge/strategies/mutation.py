"""Derivations near a given one."""

from collections.abc import Callable
from itertools import starmap
from typing import Any

import numpy as np

from sklearn_pge.grammar import Derivation, Grammar, Range, Site

_MORE_CHANGES = 0.5  # the chance of one more change, after each
_STEP = 0.2  # of a number, as a share of its range


def mutate(
    grammar: Grammar, parent: Derivation, rng: np.random.Generator, draw: Callable[[Site], Any]
) -> Derivation:
    """Change a few decisions of `parent`. `draw` decides what it leaves open."""
    kept = {(site.name, site.node): value for site, value in parent.decisions}
    count = min(rng.geometric(1 - _MORE_CHANGES), len(kept))
    # The first of a race of exponential clocks are a weighted sample without replacement.
    waits = rng.exponential(size=len(parent.decisions)) / [*starmap(_doubt, parent.decisions)]
    changed = {parent.decisions[i].site.name for i in np.argsort(waits)[:count]}

    def choose(site: Site) -> Any:
        value = kept.get((site.name, site.node))
        if isinstance(site.node, Range):
            if value is None or site.name not in changed:
                return draw(site) if value is None else value
            step = max(_STEP, 1 / site.node.size) * rng.standard_normal()
            return site.node.from_unit(min(max(site.node.to_unit(value) + step, 0), 1))
        if value not in site.options:
            return draw(site)
        if site.name in changed and len(site.options) > 1:
            return draw(site._replace(options=tuple(o for o in site.options if o != value)))
        return value

    return grammar.derive(choose)


def _doubt(site: Site, value: Any) -> float:
    """The chance that the grammar would decide otherwise.

    Changes go by it, or dozens of decisions with a strong default would take them all.
    """
    if isinstance(site.node, Range):
        return 1.0
    return max(1 - site.node.distribution[value], 1e-9)
