"""Python source in the making: expressions laid out in lines, and the names that they need."""

import builtins
import keyword
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sklearn_pge.inspection.inlining import package_source

WIDTH = 100
_INDENT = "    "
_ALIASES = {"numpy": "np", "pandas": "pd"}
# scikit-learn shows these classes only after another import.
_EXPERIMENTAL = {
    "sklearn.impute._iterative": "enable_iterative_imputer",
    "sklearn.model_selection._search_successive_halving": "enable_halving_search_cv",
}


@dataclass(frozen=True)
class Code:
    """An expression: `head`, then `items` with commas between them, then `tail`."""

    head: str
    items: tuple["Code", ...] = ()
    tail: str = ""

    @cached_property
    def flat(self) -> str:
        lone = "," if self.is_tuple and len(self.items) == 1 else ""
        return self.head + ", ".join(item.flat for item in self.items) + lone + self.tail

    @property
    def is_tuple(self) -> bool:
        return self.head == "(" or self.head.endswith((" (", "=("))

    @cached_property
    def has_call(self) -> bool:
        return self.tail.startswith(")") or any(item.has_call for item in self.items)

    def after(self, prefix: str) -> "Code":
        return Code(prefix + self.head, self.items, self.tail)

    def lines(self, indent: str = "") -> list[str]:
        """Items share a line while they fit, but the steps of a list line up one below another."""
        if not self.items or len(indent + self.flat) < WIDTH:
            return [indent + self.flat]
        first, *others = self.items
        # The brackets of a lone argument share its lines, unless that would lose a tuple's comma.
        if not others and not self.is_tuple and not (first.is_tuple and len(first.items) == 1):
            return Code(self.head + first.head, first.items, first.tail + self.tail).lines(indent)
        is_listing = self.head.endswith("[") and self.has_call
        lines, is_open = [indent + self.head], bool(indent) and not is_listing
        for item in self.items:
            space, own = "" if item is first else " ", item.lines(indent + _INDENT)
            if is_open and len(f"{lines[-1]} {item.flat},") <= WIDTH:
                lines[-1] += f"{space}{item.flat}"
            elif item is first and indent and item.head.endswith(("[", "{")):
                lines = item.after(self.head).lines(indent)
            else:
                lines += own
            lines[-1] += ","
            is_open = not is_listing and (self.is_tuple or not (own[1:] and item.has_call))
        if not indent:
            return [*lines, self.tail]
        lone = self.is_tuple and not others
        return [*lines[:-1], (lines[-1] if lone else lines[-1][:-1]) + self.tail]


class Module:
    """The imports and variables of a file. No two of their names clash."""

    def __init__(self, *reserved: str) -> None:
        self._taken = {*reserved, *_ALIASES.values(), *vars(builtins), *keyword.kwlist}
        self._imported: dict[tuple[str, str], str] = {}
        self._aliased: set[str] = set()
        self._enabled: set[str] = set()
        self._variables: dict[str, Code] = {}
        self._included: dict[type, str] = {}

    def include(self, definition: type) -> None:
        """Write a class out, with the rest of its package, in place of importing it."""
        self._included[definition], names = package_source(definition.__module__)
        self._taken |= names

    def variable(self, wanted: str, code: Code) -> Code:
        """Give `code` a name. The same code twice is two variables, as it is two objects."""
        name = self._free(wanted)
        self._variables[name] = code
        return Code(name)

    def member(self, module: str, name: str) -> str:
        """Import `name`, and return what to call it."""
        if module == "builtins":
            return name
        if module in _ALIASES:
            self._aliased.add(module)
            return f"{_ALIASES[module]}.{name}"
        if (module, name) not in self._imported:
            clashes = name in self._taken
            wanted = f"{module.partition('.')[0]}_{name}" if clashes else name
            self._imported[module, name] = self._free(wanted)
        return self._imported[module, name]

    def reference(self, value: Any) -> str | None:
        """Import a class or function by its shortest path, or return None if it has none."""
        if isinstance(value, type) and value in self._included:
            return value.__name__
        path = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
        if not isinstance(path, str):
            return None
        # A method of a built-in class knows only its class, and a ufunc may know nothing.
        owner = getattr(value, "__objclass__", value)
        home = getattr(owner, "__module__", None) or ""
        parts = home.split(".")
        prefixes = [".".join(parts[:n]) for n in range(1, len(parts) + 1)]
        first, dot, rest = path.partition(".")
        if home.startswith("_") and home in sys.stdlib_module_names:
            prefixes.insert(0, home[1:])
        for module in [*prefixes, "numpy", "scipy.special"]:
            found = vars(sys.modules[module]).get(first) if module in sys.modules else None
            for attribute in rest.split(".") if rest else ():
                found = getattr(found, attribute, None)
            if found is value:
                if home in _EXPERIMENTAL:
                    self._enabled.add(_EXPERIMENTAL[home])
                return self.member(module, first) + dot + rest
        return None

    def text(self, last: Code) -> str:
        blocks = [code.after(f"{name} = ").lines() for name, code in self._variables.items()]
        included = [[source] for source in self._included.values()]
        blocks = [*included, *self._imports(), *blocks, last.lines()]
        return "\n\n".join(map("\n".join, blocks)) + "\n"

    def _imports(self) -> list[list[str]]:
        names = defaultdict(list)
        for (module, name), alias in sorted(self._imported.items()):
            names[module].append(name if name == alias else f"{name} as {alias}")
        standard, own = [], []
        others = [f"import {module} as {_ALIASES[module]}" for module in sorted(self._aliased)]
        others += [f"from sklearn.experimental import {name}" for name in sorted(self._enabled)]
        for module, members in names.items():
            lines = [f"from {module} import {', '.join(members)}"]
            if len(lines[0]) > WIDTH:
                listed = Code("", tuple(map(Code, members))).lines(_INDENT)
                lines = [f"from {module} import (", *listed[:-1], f"{listed[-1]})"]
            if module == "__main__":
                own += ["# From your script or notebook. Elsewhere, define them here.", *lines]
            elif module.partition(".")[0] in sys.stdlib_module_names:
                standard += lines
            else:
                others += lines
        return [block for block in (standard, others, own) if block]

    def _free(self, wanted: str) -> str:
        stem = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_")[:40]
        name = stem = stem if stem.isidentifier() else f"step_{stem}"
        number = 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name
