"""Evolve formulas over the columns by PGE, with the residuals in place of a fit."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from sklearn_pge.derived.expressions import LARGEST, OPERATORS, ColumnName, Formula, columns_of
from sklearn_pge.derived.residuals import Residuals
from sklearn_pge.grammar import Grammar
from sklearn_pge.grammar.nodes import Literal
from sklearn_pge.strategies import PGE, Feedback

_RULES = """
Formula  := apply(operator=Operator, left=Operand, right=Operand)
Operator := "/" @ 3 | "*" @ 2 | "-" @ 2 | "+" @ 1 | "z-" @ 2 | "z+" @ 2 | "z*" @ 1
Operand  := Column @ 6 | Formula @ 1
Column   := {columns}
"""
_POPULATION, _GENERATIONS, _SELECTION = 100, 10, 20
_MOST_COLUMNS = 4  # in a formula
_SIMPLER = 0.85  # of its gain counts, for each column that a formula has beyond two
_MOST_MULTIPLIED = 48  # columns, of which all products of two and three are tried
_PAIRED, _HEAVIEST = 8, 5  # columns, of which each two and each three are combined in every way
_SAME_ORDER = 0.98  # the rank correlation from which a formula is nothing new


class Evolution:
    """Finds formulas over the columns of `table` that explain `residuals`, unlike `known` ones."""

    def __init__(
        self,
        table: Mapping[ColumnName, np.ndarray],
        residuals: Residuals,
        known: Sequence[Formula],
        learning_rate: float,
    ) -> None:
        self._known = known
        self.table, self.residuals, self.learning_rate = table, residuals, learning_rate
        self.names = list(table)
        self._gains: dict[Formula, float] = {}
        self._alone = {name: residuals.gain(values, [name]) for name, values in table.items()}

    def run(self, rng: np.random.Generator, most: int) -> dict[Formula, float]:
        """Up to `most` formulas with their gains. Each explains what those before it do not."""
        weights = self._weights()
        heavy = [self.names[at] for at in np.argsort(-weights, kind="stable")]
        # Evolution needs a hint from the parts of a formula, which a good model leaves none of.
        products = self._products(heavy[:_MOST_MULTIPLIED])
        for formula in [*products, *_simplest(heavy), *_scaled_sums(heavy[:_HEAVIEST])]:
            self._gain(formula)
        columns = " | ".join(f"{at} @ {weight:.3g}" for at, weight in enumerate(weights))
        grammar = Grammar(_RULES.format(columns=columns), namespace={"apply": dict}, max_depth=6)
        strategy = PGE(
            population=_POPULATION,
            selection=_SELECTION,
            learning_rate=self.learning_rate,
            screening=1,
        )
        strategy.start(grammar, rng)
        for _ in range(min(_POPULATION * _GENERATIONS, 8 * len(self.names) ** 3)):
            derivation = strategy.ask()
            formula = self._formula(derivation.term)
            if formula not in self._gains:
                strategy.tell(Feedback(derivation, self._gain(formula)))
        return self._best(most, heavy[:_HEAVIEST])

    def _weights(self) -> np.ndarray:
        """How much each column bears on the predictions, on the errors or on their size."""
        residuals = self.residuals
        sizes = Residuals.of(np.abs(residuals.gradients).sum(axis=1, keepdims=True))
        evidence = [
            [(residuals.hessians * residuals.effects[name] ** 2).sum() for name in self.names],
            list(self._alone.values()),
            [sizes.gain(values) for values in self.table.values()],
        ]
        beyond = np.sqrt(np.maximum(np.array(evidence) - residuals.chance(1), 0))
        shares = beyond / (beyond.sum(axis=1, keepdims=True) + 10)
        return shares.sum(axis=0) + 0.3 / len(self.names)

    def _products(self, names: list[ColumnName]) -> list[Formula]:
        """The centred products that are most like the errors."""
        Z = np.column_stack([self.table[name] for name in names])
        Z = np.nan_to_num((Z - np.nanmean(Z, axis=0)) / np.nanstd(Z, axis=0)).clip(-3, 3)
        Z, g = Z.astype(np.float32), self.residuals.gradients[:, :1].astype(np.float32)
        pairs = (Z * g).T @ Z
        triples = np.array([(Z * (g * column[:, None])).T @ Z for column in Z.T])
        found = []
        for sums, count in ((pairs, 8), (triples, 4)):
            places = np.array(list(itertools.combinations(range(len(names)), sums.ndim)), int)
            places = places.reshape(-1, sums.ndim)
            for row in places[np.argsort(-np.abs(sums[tuple(places.T)]), kind="stable")[:count]]:
                for is_scaled, order in itertools.product((False, True), range(len(row))):
                    a, b, *c = np.roll(np.array(names, object)[row], order)
                    product = _ordered("*", a, b, is_scaled)
                    found.append(_ordered("*", product, c[0], is_scaled) if c else product)
        return found

    def _formula(self, term: Any) -> Any:
        if isinstance(term, Literal):
            return self.names[term.value]
        operator, left, right = term.children
        operands = self._formula(left), self._formula(right)
        return _ordered(operator.value[-1], *operands, operator.value[0] == "z")

    def _gain(self, formula: Formula) -> float:
        if formula not in self._gains:
            self._gains[formula] = self._measure(formula)
        return self._gains[formula]

    def _measure(self, formula: Formula) -> float:
        columns = formula.columns
        if len(set(columns)) < len(columns) or len(columns) > _MOST_COLUMNS:
            return np.nan
        values = formula.values(self.table)
        if values is None or np.mean(np.abs(values) < LARGEST) < 0.6:
            return np.nan
        if (np.abs(values) >= LARGEST).any():
            return np.nan
        gain = self.residuals.gain(values, columns) - max(map(self._alone.__getitem__, columns))
        return gain * _SIMPLER ** (len(columns) - 2)

    def _best(self, most: int, heavy: list[ColumnName]) -> dict[Formula, float]:
        n_tried = len(self._gains) + math.comb(min(len(self.names), _MOST_MULTIPLIED), 3)
        least = self.residuals.chance(n_tried) - self.residuals.chance(1)
        gains, chosen = self._gains, dict[Formula, float]()
        while len(chosen) < most:
            ranked = sorted((f for f in gains if gains[f] > least), key=lambda f: -gains[f])[:60]
            if not ranked:
                break
            promising = list(dict.fromkeys(name for f in ranked for name in f.columns))[:6]
            best = self._polished(ranked[0], list(dict.fromkeys(promising + heavy)))
            if self._is_new(best, list(chosen)):
                chosen[best] = self._gain(best)
            least = max(least, 0.05 * self._gain(best))
            self.residuals.remove(best.values(self.table), best.columns)  # type: ignore[arg-type]
            used = {name for formula in ranked for name in formula.columns}
            self._alone |= {name: self.residuals.gain(self.table[name], [name]) for name in used}
            self._gains = {}
            gains = {formula: self._gain(formula) for formula in ranked[1:]}
        return chosen

    def _is_new(self, formula: Formula, chosen: list[Formula]) -> bool:
        """Whether it puts the rows in another order than each column and each earlier formula."""
        earlier = [f for f in [*self._known, *chosen] if self.table.keys() >= set(f.columns)]
        others = [*map(self.table.get, formula.columns), *(f.values(self.table) for f in earlier)]
        ranks = pd.DataFrame(np.array([formula.values(self.table), *others]).T).rank()
        return not (ranks.corr()[0][1:].abs() > _SAME_ORDER).any()

    def _polished(self, formula: Formula, names: list[ColumnName]) -> Formula:
        """Climb to the best formula nearby, where a plainer one may do a little worse."""
        longer = [_ordered(sign, formula, name, False) for sign in OPERATORS for name in names]
        best = max([formula, *_neighbours(formula), *longer], key=self._merit)
        return formula if best == formula else self._polished(best, names)

    def _merit(self, formula: Formula) -> float:
        plain = 0.95 ** str(formula).count("z(")
        return float(np.nan_to_num(self._gain(formula) * plain, nan=-np.inf))


def _simplest(heavy: list[ColumnName]) -> list[Formula]:
    """Sums and products of the first columns, of which one may be subtracted or divide."""
    pairs = itertools.permutations(heavy[:_PAIRED], 2)
    return [_ordered(sign, a, b, False) for a, b in pairs for sign in OPERATORS] + [
        _ordered(last, _ordered(first, a, b, False), c, False)
        for a, b, c in itertools.permutations(heavy[:_HEAVIEST], 3)
        for first, last in ("**", "*/", "++", "+-")
    ]


def _scaled_sums(names: list[ColumnName]) -> list[Formula]:
    """A sum or a difference of two columns, times or over a column or another of its kind."""
    pairs = itertools.combinations(names, 2)
    sums = [_ordered(sign, a, b, False) for a, b in pairs for sign in "+-"]
    return [
        _ordered(sign, left, right, False)
        for left, right, sign in itertools.product(sums, [*names, *sums], "*/")
        if not set(left.columns) & set(columns_of(right))
    ]


def _neighbours(formula: Formula) -> list[Formula]:
    """Those with one operation less, or with another in its place."""
    operator, left, right = formula.operator, formula.left, formula.right
    found = [_ordered(other, left, right, False) for other in OPERATORS]
    found.append(Formula("/", right, left))
    for side in (left, right):
        if isinstance(side, Formula):
            found.append(side)
            for part in (side.left, side.right, *_neighbours(side)):
                operands = (part, right) if side is left else (left, part)
                found.append(_ordered(operator, *operands, formula.is_scaled))
    return found


def _ordered(operator: str, left: Any, right: Any, is_scaled: bool) -> Formula:
    """One spelling for a sum or a product, whatever the order of its terms."""

    def terms(operand: Any) -> list[Any]:
        is_alike = isinstance(operand, Formula) and operand.operator == operator
        if is_alike and not (is_scaled or operand.is_scaled):
            return terms(operand.left) + terms(operand.right)
        return [operand]

    operands = [left, right]
    if operator in "+*":
        operands = sorted(terms(left) + terms(right), key=lambda t: (-len(columns_of(t)), str(t)))
    return reduce(lambda a, b: Formula(operator, a, b, is_scaled), operands)
