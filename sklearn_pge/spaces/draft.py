"""Collect rules, and lay them out as the text of a Grammar."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

from sklearn_pge.grammar import Derivation, Grammar, Site
from sklearn_pge.grammar.nodes import Call, Name
from sklearn_pge.grammar.notation import parse

_LINE = 100
_RESERVED = {"none", "None", "True", "False", "i", "f", "log", "ilog"}


class Draft:
    """Rules in the making. The start is "Pipeline"; rules that it does not reach are left out.

    `weights` gives alternatives other weights than `choose` does, by rule and alternative.
    """

    def __init__(self, weights: Mapping[str, Mapping[str, float]] | None = None) -> None:
        self.weights = weights or {}
        self.comments: list[str] = []
        self.namespace: dict[str, Any] = {}
        self.rules: dict[str, list[str]] = {}

    def add(self, name: str, *options: str | bool) -> None:
        """Add a rule. An option written ``condition and "text"`` counts only where it holds."""
        if kept := [option for option in options if isinstance(option, str) and option]:
            self.rules[name] = kept

    def choose(self, name: str, **weights: float) -> None:
        """Add a rule that chooses among those of the named rules that exist."""
        weights |= self.weights.get(name, {})
        self.add(name, *(rule in self.rules and f"{rule} @ {w:g}" for rule, w in weights.items()))

    def offer(self, name: str, **weights: float) -> None:
        """Give a rule, new or not, those of the named rules that exist as further alternatives."""
        options = self.rules.get(name, [])
        self.add(name, *options, *(r in self.rules and f"{r} @ {w:g}" for r, w in weights.items()))

    def remove(self, names: Iterable[str]) -> set[str]:
        """Remove rules, each alternative that needs one, and so on. Return all that are gone."""
        gone = set(names)
        while self.rules.keys() & gone:
            self.rules = {
                name: [option for option in options if not gone & _names_in(option)]
                for name, options in self.rules.items()
                if name not in gone
            }
            gone |= {name for name, options in self.rules.items() if not options}
        return gone

    def leading_to(self, names: Iterable[str]) -> set[str]:
        """Return those of the rules that exist, and all rules from which one can be reached."""
        uses = {name: _names_in(" | ".join(options)) for name, options in self.rules.items()}
        found = self.rules.keys() & names
        while more := {name for name in uses.keys() - found if uses[name] & found}:
            found |= more
        return found

    def put(self, name: str, value: Any) -> str:
        """Add a value to the namespace, and return its name."""
        self.namespace[name] = value
        return name

    def grammar(self, starts: Iterable[Mapping[str, Any]] = ()) -> Grammar:
        """Return the Grammar."""
        rules = parse(self._text(list(self.rules)))
        names: dict[str, None] = {}

        def visit(name: str) -> None:
            if name not in names:
                names[name] = None
                for node in rules[name].body.walk() if name in rules else ():
                    if isinstance(node, Name | Call):
                        visit(node.name)

        visit("Pipeline")
        order = [name for name in names if name in rules]
        grammar = Grammar(
            "".join(f"# {comment}\n" for comment in self.comments) + self._text(order),
            namespace={name: value for name, value in self.namespace.items() if name in names},
        )
        return with_distinct_starts(grammar, starts)

    def _text(self, names: list[str]) -> str:
        width = max(map(len, names))
        lines = []
        for name in names:
            options = [
                option.replace("\n", "\n" + " " * (width + 4)) for option in self.rules[name]
            ]
            body = " | ".join(options)
            if len(options) == 1:
                body = re.sub(r" @ [0-9.]+$", "", body)
            elif width + len(body) + 4 > _LINE:
                body = f"\n{'':{width}}  | ".join(options)
            lines.append(f"{name:{width}} := {body}")
        return "\n".join(lines) + "\n"


class Names:
    """Gives rules and objects names that the notation allows and that differ from all others."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {*_RESERVED, *taken}
        self.namespace: dict[str, Any] = {}

    def new(self, wanted: str) -> str:
        """Return a free name like `wanted`."""
        name = re.sub(r"\W|^(?=\d)|^$", "_", wanted)
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def put(self, wanted: str, value: Any) -> str:
        """Add a value to the namespace under a free name, and return that name."""
        name = self.new(wanted)
        self.namespace[name] = value
        return name


@lru_cache(maxsize=1024)
def _names_in(text: str) -> set[str]:
    body = parse(f"Rule := {text}")["Rule"].body
    return {node.name for node in body.walk() if isinstance(node, Name)}


def with_distinct_starts(grammar: Grammar, starts: Iterable[Mapping[str, Any]]) -> Grammar:
    """Each pipeline once, and without the decisions that the data has left no room for."""
    distinct: dict[Derivation, dict[str, Any]] = {}
    for start in starts:
        derivation = grammar.derive(partial(Site.read, params=start))
        decided = {key: value for key, value in start.items() if key in derivation.params}
        distinct.setdefault(derivation, decided)
    return grammar.with_starts(distinct.values())


def call(name: str, *arguments: str | bool) -> str:
    """Write a call, on several lines if it is long. An argument may be conditional, as in `add`."""
    kept = [argument for argument in arguments if isinstance(argument, str) and argument]
    line = f"{name}({', '.join(kept)})"
    if len(line) <= _LINE - 24 and "\n" not in line:
        return line
    return f"{name}(\n    " + ",\n".join(kept).replace("\n", "\n    ") + ")"


def identifier(name: str) -> str:
    """Return the letters and digits of a name that may be part of a rule's name."""
    return "_".join(re.findall("[a-z0-9]+", name.lower()))[:60]


def clip(value: float, low: int, high: int) -> int:
    """Return the value as a whole number between the limits."""
    return int(min(max(value, low), high))
