"""The syntax tree of a grammar. `str` of a node is its notation.

Nodes compare by identity, so that each stands for one place in the text.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

UNIFORM_SD = 1 / math.sqrt(12)


@dataclass(frozen=True, eq=False)
class Node:
    children: tuple["Node", ...] = field(default=(), kw_only=True)
    line: int = field(default=0, kw_only=True)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def reweighted(self, distributions: Mapping[Any, Any] | None) -> "Node":
        """A copy with the weights, or mean and sd, given by node. None makes all uniform."""
        changes: dict[str, Any] = {}
        if isinstance(self, Choice):
            uniform = [1] * len(self.weights)
            given = uniform if distributions is None else distributions.get(self, self.weights)
            changes["weights"] = tuple(map(float, given))
        elif isinstance(self, Range):
            own = self.distribution
            start = (0.5, UNIFORM_SD) if distributions is None else distributions.get(self, own)
            changes["mean"], changes["sd"] = map(float, start)
        children = tuple(child.reweighted(distributions) for child in self.children)
        return replace(self, children=children, **changes)


@dataclass(frozen=True, eq=False)
class Nothing(Node):
    def __str__(self) -> str:
        return "none"


@dataclass(frozen=True, eq=False)
class Literal(Node):
    value: Any

    def __str__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, eq=False)
class Name(Node):
    """A rule, or else an object of the namespace."""

    name: str

    def __str__(self) -> str:
        return self.name


class Quoted(str):
    """A keyword in quotes: any key of ``set_params``, which is also the name of its decision."""


@dataclass(frozen=True, eq=False)
class Call(Node):
    """`keywords` has an entry for each child, None for a positional argument."""

    name: str
    keywords: tuple[str | None, ...]

    def __str__(self) -> str:
        arguments = (
            f"{repr(keyword) if isinstance(keyword, Quoted) else keyword}={child}"
            if keyword
            else str(child)
            for keyword, child in zip(self.keywords, self.children, strict=True)
        )
        return f"{self.name}({', '.join(arguments)})"


@dataclass(frozen=True, eq=False)
class Container(Node):
    """A tuple, a list, or a dict whose children are keys and values in turn."""

    kind: type

    def __str__(self) -> str:
        items = [str(child) for child in self.children]
        if self.kind is dict:
            pairs = map(": ".join, zip(items[::2], items[1::2], strict=True))
            return "{" + ", ".join(pairs) + "}"
        if self.kind is list:
            return f"[{', '.join(items)}]"
        return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


@dataclass(frozen=True, eq=False)
class Sequence(Node):
    def __str__(self) -> str:
        return " ".join(map(_grouped, self.children))


@dataclass(frozen=True, eq=False)
class Choice(Node):
    """Alternatives (`children`) with their starting `weights`."""

    weights: tuple[float, ...]

    def __str__(self) -> str:
        return " | ".join(self.alternatives())

    @property
    def distribution(self) -> tuple[float, ...]:
        """The starting probability of each alternative."""
        total = sum(self.weights)
        return tuple(weight / total for weight in self.weights)

    def alternatives(self) -> list[str]:
        texts = [_grouped(child) for child in self.children]
        if all(weight == 1 for weight in self.weights):
            return texts
        return [f"{text} @ {weight:.4g}" for text, weight in zip(texts, self.weights, strict=True)]

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """What stands for each alternative in `params`: short, and different from the others."""
        children = self.reweighted(None).children  # learning must not change a label
        labels = [_label(child) for child in children]
        counts = Counter(map(repr, labels))
        seen: Counter[str] = Counter()
        for index, child in enumerate(children):
            if counts[repr(labels[index])] > 1:
                labels[index] = numbered(str(child), seen)
        return tuple(labels)


@dataclass(frozen=True, eq=False)
class Range(Node):
    """Numbers from `low` to `high`, both included.

    Strategies work on the unit interval, which `to_unit` and `from_unit` map to the range.
    There, the starting distribution is uniform with mean `mean` and standard deviation `sd`.
    """

    kind: str
    low: float
    high: float
    mean: float = 0.5
    sd: float = UNIFORM_SD

    def __str__(self) -> str:
        text = f"{self.kind}({self.low!r}, {self.high!r}"
        if self.distribution != (0.5, UNIFORM_SD):
            mean = self._rounded(self._unscaled(self.mean))
            text += f", mean={mean!r}, sd={self.sd * self.span:.4g}"
        return text + ")"

    @property
    def distribution(self) -> tuple[float, ...]:
        """The starting mean and standard deviation."""
        return self.mean, self.sd

    @property
    def integer(self) -> bool:
        return self.kind in ("i", "ilog")

    @property
    def logarithmic(self) -> bool:
        return self.kind in ("log", "ilog")

    @property
    def size(self) -> float:
        if self.integer:
            return self.high - self.low + 1
        return 1 if self.low == self.high else math.inf

    @cached_property
    def _origin(self) -> float:
        # The margin gives the first and the last integer as wide a cell as the others.
        return self._scaled(self.low - 0.5 * self.integer)

    @cached_property
    def span(self) -> float:
        """The width of the range, in decades where it is logarithmic."""
        return self._scaled(self.high + 0.5 * self.integer) - self._origin

    def to_unit(self, value: float) -> float:
        return (self._scaled(value) - self._origin) / self.span if self.span else 0.5

    def from_unit(self, unit: float) -> float:
        value = self._unscaled(unit)
        if self.integer:
            return int(min(max(round(value), self.low), self.high))
        return self._rounded(value)

    def _scaled(self, value: float) -> float:
        return math.log10(value) if self.logarithmic else value

    def _unscaled(self, unit: float) -> float:
        value = self._origin + float(unit) * self.span
        return 10**value if self.logarithmic else value

    def _rounded(self, value: float) -> float:
        """Keep about four digits of the range, so that people can read the result."""
        if self.span:
            scale = min(self.span, 1) * value if self.logarithmic else self.span
            value = round(value, 3 - math.floor(math.log10(scale)))
        return float(min(max(value, self.low), self.high))


def numbered(name: str, seen: Counter[str]) -> str:
    """`name` the first time, then `name#2`, `name#3`..."""
    seen[name] += 1
    return name if seen[name] == 1 else f"{name}#{seen[name]}"


def _grouped(node: Node) -> str:
    return f"({node})" if isinstance(node, Choice) else str(node)


def _label(node: Node) -> Any:
    match node:
        case Literal(value):
            return value
        case Container(kind) if kind is tuple and all(type(c) is Literal for c in node.children):
            return tuple(map(_label, node.children))
        case Call(name):
            return name
    return str(node)
