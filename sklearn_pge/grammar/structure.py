"""What follows from how the rules refer to each other: reach, recursion, size and count."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sklearn_pge.grammar.errors import GrammarError, mistake, nearest
from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.grammar.nodes import Call, Choice, Literal, Name, Node, Nothing, Range, Sequence
from sklearn_pge.grammar.notation import Rule

MAX_RULES = 2_000
MAX_NESTING = 200
MAX_PIPELINE_NODES = 100_000


class Extent(NamedTuple):
    derivations: float
    nodes: int  # in the largest derivation
    nesting: int  # of the deepest one


def references(rules: Mapping[str, Rule], name: str) -> list[str]:
    nodes = rules[name].body.walk()
    return [node.name for node in nodes if isinstance(node, Name) and node.name in rules]


def reachable(rules: Mapping[str, Rule]) -> set[str]:
    waiting = [next(iter(rules))]
    found = set(waiting)
    while waiting:
        new = set(references(rules, waiting.pop())) - found
        found |= new
        waiting += new
    return found


class Structure:
    """Checked rules. Depth counts only the rules that can reach themselves."""

    def __init__(self, rules: Mapping[str, Rule], max_depth: int) -> None:
        if len(rules) > MAX_RULES:
            raise GrammarError(f"The grammar has {len(rules):,} rules; the limit is {MAX_RULES:,}.")
        self.rules = rules
        self.max_depth = max_depth
        self.start = Name(next(iter(rules)), line=next(iter(rules.values())).line)
        self._check_reach()
        self.recursive = self._recursive_rules()
        self._needed = self._needed_depths()
        self._options: dict[tuple[Choice, int], tuple[int, ...]] = {}
        self._extents: dict[tuple[Node, int], Extent] = {}
        self.extent = self._extent(self.start, max_depth, 0)

    def options(self, choice: Choice, depth: int) -> tuple[int, ...]:
        """The alternatives that can end within `depth`."""
        if (choice, depth) not in self._options:
            needs = (self._need(child, self._needed) for child in choice.children)
            self._options[choice, depth] = tuple(i for i, n in enumerate(needs) if n <= depth)
        return self._options[choice, depth]

    def check_steps(self, objects: Mapping[str, Any]) -> None:
        """Refuse a value that stands where a step must."""
        nodes = (node for rule in self.rules.values() for node in rule.body.walk())
        sequences = [node for node in nodes if isinstance(node, Sequence)]
        for node in self._leaves([self.start, *sequences], last_only=False):
            if isinstance(node, Name) and not is_estimator(objects[node.name]):
                hint = f" Write {node}()." if callable(objects[node.name]) else ""
                raise mistake(node.line, f"{node} is not an estimator instance.{hint}")
            if isinstance(node, Literal) and node.value in (None, "passthrough"):
                raise mistake(node.line, f"{node} is not a step. Write none to skip a step.")
            if not isinstance(node, Name | Call | Nothing):
                raise mistake(node.line, f"{node} is a value, but stands where a step must.")

    def last_steps(self) -> list[Node]:
        """The steps that can end a pipeline."""
        leaves = self._leaves([self.start], last_only=True)
        return [node for node in leaves if not isinstance(node, Nothing)]

    def _leaves(self, roots: list[Node], *, last_only: bool) -> Iterator[Node]:
        waiting, seen = roots[::-1], set(roots)
        while waiting:
            node = waiting.pop()
            if isinstance(node, Name) and node.name in self.rules:
                inner: tuple[Node, ...] = (self.rules[node.name].body,)
            elif isinstance(node, Choice | Sequence):
                skip = last_only and isinstance(node, Sequence)
                inner = node.children[-1:] if skip else node.children
            else:
                yield node
                continue
            waiting += [child for child in reversed(inner) if child not in seen]
            seen.update(inner)

    def _check_reach(self) -> None:
        found = reachable(self.rules)
        for name, rule in self.rules.items():
            if name not in found:
                raise mistake(
                    rule.line,
                    f"the rule {name!r} is unreachable from the first rule, "
                    f"{self.start.name!r}.{nearest(name, found)}",
                )

    def _recursive_rules(self) -> set[str]:
        index = {name: i for i, name in enumerate(self.rules)}
        edges = [(index[a], index[b]) for a in index for b in references(self.rules, a)]
        sources, targets = np.array(edges, dtype=np.int32).reshape(-1, 2).T
        graph = coo_array((np.ones(len(edges)), (sources, targets)), shape=(len(index),) * 2)
        _, component = connected_components(graph, connection="strong")
        on_cycle = set(sources[component[sources] == component[targets]].tolist())
        return {name for name, i in index.items() if i in on_cycle}

    def _need(self, node: Node, needed: Mapping[str, float]) -> float:
        if isinstance(node, Name):
            return needed.get(node.name, 0)
        needs = [self._need(child, needed) for child in node.children]
        return min(needs) if isinstance(node, Choice) else max(needs, default=0)

    def _needed_depths(self) -> dict[str, float]:
        """The least depth in which each rule can end."""
        needed = dict.fromkeys(self.rules, math.inf)
        for _ in range(MAX_NESTING):
            before = dict(needed)
            for name in reversed(list(self.rules)):
                needed[name] = self._need(self.rules[name].body, needed) + (name in self.recursive)
            if needed == before:
                break
        else:
            raise GrammarError(f"Rules nest deeper than the limit of {MAX_NESTING}.")
        for name, rule in reversed(list(self.rules.items())):
            if name in self.recursive and needed[name] == math.inf:
                raise mistake(
                    rule.line,
                    f"the rule {name!r} cannot end: each alternative leads to endless recursion.",
                )
        if needed[self.start.name] > self.max_depth:
            raise mistake(
                self.start.line,
                f"no pipeline ends within max_depth={self.max_depth}; "
                f"the shallowest needs {needed[self.start.name]:.0f}.",
            )
        return needed

    def _extent(self, node: Node, depth: int, level: int) -> Extent:
        extent = self._extents.get((node, depth))
        if level + (extent.nesting if extent else 1) > MAX_NESTING:
            raise mistake(node.line, f"rules nest deeper than the limit of {MAX_NESTING}.")
        if extent:
            return extent
        inner, inner_depth = node.children, depth
        if isinstance(node, Name) and node.name in self.rules:
            inner = (self.rules[node.name].body,)
            inner_depth -= node.name in self.recursive
        elif isinstance(node, Choice):
            inner = tuple(node.children[i] for i in self.options(node, depth))
        parts = [self._extent(child, inner_depth, level + 1) for child in inner]
        counts, sizes = [part.derivations for part in parts], [part.nodes for part in parts]
        size = 1 + (max(sizes) if isinstance(node, Choice) else sum(sizes))
        if size > MAX_PIPELINE_NODES:
            raise mistake(
                node.line,
                f"a pipeline could hold more than the limit of {MAX_PIPELINE_NODES:,} steps and "
                "values. Lower max_depth, or repeat fewer rules.",
            )
        if isinstance(node, Range):
            count = node.size
        elif math.inf in counts:
            count = math.inf
        else:
            count = sum(counts) if isinstance(node, Choice) else math.prod(counts)
        nesting = 1 + max((part.nesting for part in parts), default=0)
        self._extents[node, depth] = Extent(count, size, nesting)
        return self._extents[node, depth]
