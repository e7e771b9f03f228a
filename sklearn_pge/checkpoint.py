"""Resume a search from its journal.

A resumed search runs from its first candidate again, and finds the results that it already has.
"""

import ast
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sklearn_pge.evaluation.journal import Entry, Folder, Journal, path_of
from sklearn_pge.evaluation.tasks import Result, Stage
from sklearn_pge.grammar import Derivation, Grammar
from sklearn_pge.spaces.earlier import before_months

_BY_LIMITS = ("timeout", "memory", "invalid")

Identify = Callable[[Grammar | str], str]
MakeGrammar = Callable[[], Grammar]


def open_journal(
    folder: Folder, identify: Identify, seed: int, grammar: Grammar, remake: MakeGrammar
) -> tuple[Journal, Grammar]:
    """The journal of a search, and the grammar that it began with. `remake` made `grammar`."""
    identity = identify(grammar)
    earlier = _earlier_journal(folder, identify, identity, seed, remake)
    return earlier or (Journal(folder, identity, seed=seed), grammar)


def open_builtin_journal(
    folder: Folder,
    identify: Identify,
    seed: int,
    grammar: Grammar,
    remake: MakeGrammar,
    name: str,
    first_grammar: MakeGrammar,
) -> tuple[Journal, Grammar]:
    """Releases improve the built-in grammars, so such a journal holds the text of its own."""
    identity = identify(name)
    if earlier := _earlier_journal(folder, identify, identity, seed, first_grammar):
        return earlier
    journal = Journal(
        folder, identity, seed=seed, grammar=grammar.text, starts=repr(grammar.starts), months=True
    )
    text, starts = journal.header["grammar"], ast.literal_eval(journal.header["starts"])
    namespace = (grammar if "months" in journal.header else before_months(remake)).namespace
    return journal, Grammar(text, namespace=namespace, starts=starts)


def _earlier_journal(
    folder: Folder, identify: Identify, identity: str, seed: int, make_grammar: MakeGrammar
) -> tuple[Journal, Grammar] | None:
    """The journal that an earlier release named otherwise, unless there is one for `identity`."""
    if path_of(folder, identity).exists() or not any(Path(folder).glob("*.journal")):
        return None
    grammar = before_months(make_grammar)
    if path_of(folder, earlier := identify(grammar)).exists():
        return Journal(folder, earlier, seed=seed), grammar
    return None


def _values(derivation: Derivation) -> list[Any]:
    return [value for _, value in derivation.decisions]


class Checkpoint:
    """With `journal=None` it remembers nothing."""

    def __init__(
        self, journal: Journal | None, grammar: Grammar, stages: list[Stage], limits: list[Any]
    ) -> None:
        self._journal = journal
        self._grammar = grammar
        self._stages = stages
        self._limits = limits
        self._decisions: dict[int, tuple[Any, ...]] = {}
        self._results: dict[tuple[Any, ...], dict[int | None, Result]] = defaultdict(dict)
        index = {stage.name: i for i, stage in enumerate(stages)}
        while journal and journal.entries:
            entry = journal.entries.pop()  # newest first
            decisions = tuple(entry.decisions)
            self._decisions.setdefault(entry.trial, decisions)
            stands = entry.result.status not in _BY_LIMITS or entry.limits == limits
            if entry.stage in index and stands:
                self._results[decisions].setdefault(index[entry.stage], entry.result)

    def candidate(self, number: int) -> Derivation | None:
        """What the journal has in this place, which need not be what a later release proposes."""
        if number not in self._decisions:
            return None
        values = iter(self._decisions.pop(number))
        return self._grammar.derive(lambda site: next(values))

    def results(self, derivation: Derivation) -> dict[int | None, Result]:
        return self._results.pop(tuple(_values(derivation)), {})

    def record(self, number: int, derivation: Derivation, stage: int, result: Result) -> None:
        # Under error_score="raise" the next run must meet the exception again.
        if self._journal and result.exception is None:
            name = self._stages[stage].name
            self._journal.append(Entry(number, _values(derivation), name, self._limits, result))
