"""Derivations as vectors, whose distances say how alike two pipelines are."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sklearn_pge.grammar import Choice, Derivation, Range
from sklearn_pge.grammar.nodes import Container, Literal

# How much a decision inside an alternative weighs, beside one at the top. A step's small options
# weigh little, so that the search tries other steps before other options.
_INNER_WEIGHT = 0.6
_OPTION_WEIGHT = 0.1
# One of so few numbers is also a category: it may score quite unlike its neighbours.
_FEW_VALUES = 10
_ARC = 0.75 * math.pi


class Point(NamedTuple):
    derivation: Derivation
    columns: list[int]
    values: list[float]
    log_prior: float  # of its choices, beside that of the heaviest alternatives


class Embedding:
    """A choice is one-hot, a number lies on an arc, and a decision that was not made is zero.

    Columns are added as decisions are met. Each belongs to a group, one for each decision name,
    whose relevance a surrogate may learn.
    """

    def __init__(self) -> None:
        self.groups: list[int] = []
        self._columns: dict[tuple[Any, ...], int] = {}
        self._group_of: dict[str, int] = {}

    def point(self, derivation: Derivation) -> Point:
        siblings = Counter(site.context for site, _ in derivation.decisions)
        columns, values, log_prior = [], [], 0.0
        for site, value in derivation.decisions:
            if isinstance(site.node, Choice):
                weights = site.node.weights
                log_prior += math.log(max(weights[value] / max(weights), 1e-3))
            weight = 1.0
            if site.context:
                inner = _OPTION_WEIGHT if _is_option(site.node) else _INNER_WEIGHT
                weight = math.sqrt(inner / math.sqrt(siblings[site.context]))
            unit = site.node.to_unit(value) if isinstance(site.node, Range) else None
            if isinstance(site.node, Choice) and (units := _ordered(site.node)):
                unit = units[value]
            parts: list[tuple[Any, float]] = []
            if unit is not None:
                parts += [("cos", math.cos(_ARC * unit)), ("sin", math.sin(_ARC * unit))]
            if isinstance(site.node, Choice) or site.node.size <= _FEW_VALUES:
                weight *= math.sqrt(0.5) if parts else 1
                parts.append((value, 1.0))
            for part, size in parts:
                key = site.name, site.node, part
                if key not in self._columns:
                    self._columns[key] = len(self._columns)
                    self.groups.append(self._group_of.setdefault(site.name, len(self._group_of)))
                columns.append(self._columns[key])
                values.append(weight * size)
        return Point(derivation, columns, values, log_prior)

    def matrix(self, points: Sequence[Point]) -> np.ndarray:
        matrix = np.zeros((len(points), len(self._columns)))
        rows = np.repeat(np.arange(len(points)), [len(point.columns) for point in points])
        columns = [column for point in points for column in point.columns]
        matrix[rows, columns] = [value for point in points for value in point.values]
        return matrix


@lru_cache(maxsize=4096)
def _is_option(node: Choice | Range) -> bool:
    """Whether `node` picks one of a few values, as opposed to a step or a number of many."""
    if isinstance(node, Range):
        return node.size <= _FEW_VALUES
    return all(isinstance(child, Literal | Container) for child in node.children)


@lru_cache(maxsize=4096)
def _ordered(choice: Choice) -> list[float] | None:
    """The place of each alternative on [0, 1], where three or more are all numbers."""
    labels = choice.labels
    if len(labels) < 3 or not all(isinstance(x, Real) and not isinstance(x, bool) for x in labels):
        return None
    return [(sorted(labels).index(label) + 0.5) / len(labels) for label in labels]
