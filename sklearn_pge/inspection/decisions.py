"""The decisions of a search, each with the candidates that made it and what they chose."""

from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_pge.grammar import Choice, Range
from sklearn_pge.grammar.errors import nearest
from sklearn_pge.grammar.nodes import numbered
from sklearn_pge.grammar.notation import parse
from sklearn_pge.inspection.results import derivations_of

_FEW_VALUES = 5


@dataclass(frozen=True)
class Record:
    """One decision: the `rows` that made it, and their alternative's index or their number."""

    name: str
    node: Choice | Range
    rows: np.ndarray
    values: np.ndarray

    @property
    def is_continuous(self) -> bool:
        """Whether it has too many values to look at each by itself."""
        return isinstance(self.node, Range) and self.node.size > _FEW_VALUES

    def levels(self, n_bins: int) -> tuple[list[str], np.ndarray]:
        """The options that were tried, with a continuous range in bins, and that of each row."""
        distinct, codes = np.unique(self.values, return_inverse=True)
        if isinstance(self.node, Choice):
            return [str(self.node.labels[index]) for index in distinct], codes
        if self.is_continuous and len(distinct) > n_bins:
            edges = np.quantile(self.values, np.arange(1, n_bins) / n_bins)
            side: Any = "right" if edges[-1] == distinct[-1] else "left"
            _, codes = np.unique(np.searchsorted(edges, self.values, side), return_inverse=True)
        return [_span(self.values[codes == code]) for code in range(codes.max() + 1)], codes


def records_of(search: Any) -> dict[str, Record]:
    """By name: as in ``params``, but with its rule where several places share the name.

    The "#2" of ``params`` counts uses of a name, and so means different places in different
    pipelines. Here it counts uses of one place.
    """
    found: dict[tuple[str, Choice | Range], tuple[list[int], list[Any]]] = {}
    for row, derivation in enumerate(derivations_of(search)):
        for site, value in derivation.decisions:
            name = plain = site.name.partition("#")[0]
            use = 1
            while (name, site.node) in found and found[name, site.node][0][-1] == row:
                use += 1
                name = f"{plain}#{use}"
            rows, values = found.setdefault((name, site.node), ([], []))
            rows.append(row)
            values.append(value)
    rules = parse(search.grammar_.text)
    rule_names, first_lines = list(rules), [rule.line for rule in rules.values()]
    places = Counter(name for name, _ in found)
    seen: Counter[str] = Counter()
    records = {}
    for (name, node), (rows, values) in found.items():
        rule = rule_names[bisect(first_lines, node.line) - 1]
        name = numbered(f"{name} in {rule}" if places[name] > 1 else name, seen)
        records[name] = Record(name, node, np.array(rows), np.array(values))
    return records


def find_record(records: dict[str, Record], name: str) -> Record:
    """The record of a decision that the user names, with or without the prefix ``param_``."""
    for key in (name, str(name).removeprefix("param_")):
        if key in records:
            return records[key]
    raise ValueError(
        f"No candidate made a decision {name!r}.{nearest(str(name), records)} "
        f"The decisions are {list(records)}."
    )


def _span(values: np.ndarray) -> str:
    low, high = (
        str(value) if isinstance(value, int) else f"{value:.4g}"
        for value in (values.min().item(), values.max().item())
    )
    return low if low == high else f"{low} to {high}"
