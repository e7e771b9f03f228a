"""Resume a search from its journal.

A resumed search runs from its first candidate again, and finds the results that it already has.
"""

import ast
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from sklearn_pge.evaluation.journal import Entry, Folder, Journal
from sklearn_pge.evaluation.tasks import Result, Stage
from sklearn_pge.grammar import Derivation, Grammar

_BY_LIMITS = ("timeout", "memory", "invalid")

Identify = Callable[[Grammar | str], str]


def open_journal(
    folder: Folder, identify: Identify, seed: int, grammar: Grammar
) -> tuple[Journal, Grammar]:
    """The journal of a search, and the grammar that it began with."""
    return Journal(folder, identify(grammar), seed=seed), grammar


def open_builtin_journal(
    folder: Folder, identify: Identify, seed: int, grammar: Grammar, name: str
) -> tuple[Journal, Grammar]:
    """Releases improve the built-in grammars, so such a journal holds the text of its own."""
    journal = Journal(
        folder, identify(name), seed=seed, grammar=grammar.text, starts=repr(grammar.starts)
    )
    text, starts = journal.header["grammar"], ast.literal_eval(journal.header["starts"])
    return journal, Grammar(text, namespace=grammar.namespace, starts=starts)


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
