"""Resume a search: it runs from its first candidate again, and finds the results that it has.

A stored result is used only once running a fold again has shown that it still holds. Under the
same libraries and grammar, one fold vouches for all candidates that have no code of the user's
beyond what it had. Otherwise each candidate's own first fold must vouch for its others.
"""

import json
import warnings
from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import Any, NamedTuple

from sklearn_pge.checkpoint import records
from sklearn_pge.checkpoint.identity import fingerprint, library_versions, unversioned_code
from sklearn_pge.checkpoint.journal import CheckpointError, Journal, Record
from sklearn_pge.columns.caller import stack_level
from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.tasks import Candidate, Result
from sklearn_pge.grammar import Choice, Derivation, Grammar
from sklearn_pge.grammar.nearest import named_decisions, nearest_derivation

_SCORER_CHECKS = 3  # one fold may have none of the errors whose price has changed


class _Stored(NamedTuple):
    result: Result
    code: str | None
    limits: Any


class Checkpoint:
    """With `journal=None` it remembers nothing. A timeout stands only under the same `limits`."""

    def __init__(
        self, journal: Journal | None, grammar: Grammar, problem: Problem, limits: list[Any]
    ) -> None:
        self._journal = journal
        self._problem = problem
        self._limits = limits
        self._candidates: dict[int, Derivation] = {}
        self._stored: dict[Derivation, dict[int, _Stored]] = defaultdict(dict)
        self._checked: set[Any] = set()
        self._extremes: dict[Any, list[tuple[float, Derivation]]] = {}
        self._to_check: dict[Candidate, set[Any]] = {}
        if journal is None:
            return
        self._rows = [fingerprint([stage.train, stage.test])[:16] for stage in problem.stages]
        self._has_own_scorer = bool(unversioned_code(problem.scoring.scorers))
        try:
            self._load(journal.records[1:], grammar)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise CheckpointError(f"{journal.path} is damaged: {error!r}.") from None
        journal.records.clear()

    def candidate(self, number: int) -> Derivation | None:
        """What the journal has in this place, which need not be what would be proposed now."""
        return self._candidates.pop(number, None)

    def restore(self, candidates: Iterable[Candidate]) -> None:
        """Give `candidates` those of their stored results that are known to hold."""
        for candidate in candidates if self._journal else ():
            candidate.awaits_check = False
            if candidate.derivation not in self._stored or candidate.pipeline is None:
                continue
            stored = self._stored[candidate.derivation]
            if any(entry.result.status == "ok" for entry in stored.values()):
                if candidate not in self._to_check:
                    self._to_check[candidate] = self._dependencies(candidate)
                is_checked = candidate.derivation in self._checked
                if not (is_checked or self._to_check[candidate] <= self._checked):
                    candidate.awaits_check = True
                    continue
            for stage, (result, code, limits) in stored.items():
                is_current = code == _code(candidate)
                is_slow = result.status == "timeout" and limits == self._limits and is_current
                if (result.status == "ok" or is_slow) and stage not in candidate.started:
                    candidate.results[stage] = result
                    if not is_current:
                        self._append(candidate, stage, result)
            self._stored[candidate.derivation] = {
                stage: entry for stage, entry in stored.items() if stage not in candidate.results
            }

    def record(self, candidate: Candidate, stage: int, result: Result) -> None:
        stored = self._stored.get(candidate.derivation, {}).get(stage)
        if stored and stored.result.status != "ok":
            if result.status == "ok":  # the candidates after it were proposed without its score
                self._candidates.clear()
        elif stored and records.agree(stored.result, result):
            shown = self._to_check.get(candidate, set())
            self._checked |= {d for d in shown if not isinstance(d, Derivation)}
            self._checked.add(candidate.derivation)
            if stored.code == _code(candidate):
                return
        elif stored and result.status in ("ok", "failed"):
            del self._stored[candidate.derivation]
            if stored.code == _code(candidate) and result.status == "ok":
                self._start_afresh(candidate)
        self._append(candidate, stage, result)

    def _load(self, lines: list[Record], grammar: Grammar) -> None:
        places = {stage.name: place for place, stage in enumerate(self._problem.stages)}
        derivations: dict[str, Derivation] = {}
        first = max((n + 1 for n, line in enumerate(lines) if line.get("void")), default=0)
        for line in lines[first:]:
            if (key := json.dumps(line["decisions"])) not in derivations:
                derivations[key] = nearest_derivation(grammar, line["decisions"])
            self._candidates[line["trial"]] = derivations[key]
            stage = places.get(line["stage"])
            if stage is not None and line["rows"] in (self._rows[stage], None):
                result = records.stored_result(line)
                if result.status == "ok":
                    if self._problem.tunes_threshold and result.predictions is None:
                        continue
                    result.score = self._problem.race_score(result, self._problem.stages[stage])
                entry = _Stored(result, line["code"], line["limits"])
                self._stored[derivations[key]][stage] = entry

    def _dependencies(self, candidate: Candidate) -> set[Any]:
        """What must have been seen to work as before, for the candidate's results to hold."""
        derivation = candidate.derivation
        found: set[Any] = {
            "the data and the metric",
            *(own := unversioned_code(candidate.pipeline)),
        }
        # Each option may reach other lines of the user's code, and so may a number that is
        # beyond those of the candidates before it.
        for site, value in derivation.decisions if own else ():
            key = frozenset(own), site.name
            if isinstance(site.node, Choice):
                found.add((key, value))
                continue
            ends = [*self._extremes.get(key, ()), (value, derivation)]
            self._extremes[key] = [min(ends, key=itemgetter(0)), max(ends, key=itemgetter(0))]
            found |= {end for _, end in self._extremes[key]}
        is_current = all(e.code == _code(candidate) for e in self._stored[derivation].values())
        if not is_current or (self._has_own_scorer and candidate.number < _SCORER_CHECKS):
            found.add(derivation)
        return found

    def _start_afresh(self, candidate: Candidate) -> None:
        assert self._journal is not None
        warnings.warn(
            f"Candidate {candidate.number} no longer scores what {self._journal.path} holds, so "
            "the search starts afresh. Its code or a setting has changed, or it has no seed.",
            stacklevel=stack_level(),
        )
        self._journal.append([{"void": True}])
        self._stored.clear()
        self._candidates.clear()

    def _append(self, candidate: Candidate, stage: int, result: Result) -> None:
        if self._journal:
            record = {
                "trial": candidate.number,
                "decisions": named_decisions(candidate.derivation),
                "stage": self._problem.stages[stage].name,
                "rows": self._rows[stage],
                "code": _code(candidate),
                "limits": self._limits,
            }
            self._journal.append([record | records.result_record(result)])


def _code(candidate: Candidate) -> str:
    return fingerprint([candidate.derivation.text, *library_versions()])[:16]
