"""Find the journal that release 0.4.0 wrote for a search, and read it as records of today.

Format 1 named a journal by a digest of the user's bytecode and of the steps that read the columns,
which cannot be made again. It stored decisions by position. Its file is only ever read.
"""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn_pge.checkpoint import records
from sklearn_pge.checkpoint.identity import Call, fingerprint, unversioned_code
from sklearn_pge.checkpoint.journal import Record, read_records
from sklearn_pge.evaluation.tasks import Candidate, Task
from sklearn_pge.grammar import Derivation, Grammar, Range, Site
from sklearn_pge.grammar.derivation import derive
from sklearn_pge.grammar.nearest import named_decisions, nearest_derivation
from sklearn_pge.grammar.notation import parse
from sklearn_pge.grammar.structure import Structure

# What a file that is not ours may cause.
_ERRORS = (AttributeError, IndexError, KeyError, TypeError, ValueError)
# The decisions of the space "auto" that have no position in format 1.
_NEWER_RULES = ("Curves", "ScaledExtras", "Cycle_")


def migrated(folder: Path, call: Call) -> tuple[Record, list[Record]] | None:
    """What to add to the header of a new journal, and its first records."""
    found = dict(_unclaimed(folder, call))
    if not found:
        return None
    by_name = _name(call)
    if by_name:
        paths = [path for path in found if path.stem == by_name]
    else:
        paths = [path for path, lines in found.items() if _holds(lines, call)][:1]
        # Its scores cannot vouch for a journal if our own readers or models have changed.
        has_reader = hasattr(_first_step(call.grammar), "__is_rowwise__")
        if not paths and (has_reader or _released_text(call.grammar)):
            paths = sorted(found, key=lambda path: -path.stat().st_mtime)[:1]
    for path in paths:
        header, *lines = found[path]
        return {"seed": header["seed"], "source": path.name}, lines
    return None


def _unclaimed(folder: Path, call: Call) -> Iterator[tuple[Path, list[Record]]]:
    headers = {}
    for path in sorted(folder.glob("*.journal")):
        with suppress(OSError, RuntimeError, *_ERRORS), path.open("rb") as file:
            headers[path] = read_records([file.readline()], path)[0][0]
    claimed = [header.get("source") for header in headers.values()]
    for path, header in headers.items():
        is_same_kind = ("grammar" in header) == bool(call.task)
        is_free = header.get("version") == 1 and (call.task or path.name not in claimed)
        if is_free and is_same_kind and call.seed in (None, header.get("seed")):
            with suppress(*_ERRORS), path.open("rb") as file:
                lines = read_records(file, path)[0][1:]
                yield path, [header, *_converted(header, lines, call.grammar)]


def _converted(header: Record, lines: list[Record], grammar: Grammar) -> list[Record]:
    # The text in a header is parsed for the names of its decisions, and is never built.
    text = header.get("grammar") or _released_text(grammar)
    stored = Structure(parse(text), 4) if text else None

    def decode(values: list[Any]) -> Derivation:
        left = iter(values)

        def choose(site: Site) -> Any:
            if not stored and site.name.startswith(_NEWER_RULES):
                return site.read({site.name: "none"})
            value, node = next(left, None), site.node
            if isinstance(node, Range):
                fits = value is not None and node.low <= value <= node.high
                return value if fits else site.default()
            return value if type(value) is int and value in site.options else site.default()

        if not stored:
            return grammar.derive(choose)
        derivation = derive(stored, choose, stored.start)
        if [value for _, value in derivation.decisions] != values:
            raise ValueError("The journal is of another grammar.")
        return derivation

    unknown = {"rows": None, "code": None}
    return [
        line | unknown | {"decisions": named_decisions(decode(line["decisions"]))} for line in lines
    ]


def _released_text(grammar: Grammar) -> str | None:
    """The rules of 0.4.0, where the grammar's first step knows them to have changed."""
    return getattr(_first_step(grammar), "__rules_of_format_1__", lambda _: None)(grammar.rules)


def _first_step(grammar: Grammar) -> Any:
    with suppress(Exception):  # that candidate's trial reports why
        return grammar.build({})[0]


def _name(call: Call) -> str | None:
    """The name of a built-in search's journal, unless code of the user's went into it."""
    problem, strategy = call.problem(call.seed or 0), call.strategy
    scorers = problem.scoring.scorers
    if not call.task or unversioned_code([scorers, strategy]):
        return None
    inputs = [
        [problem.X, problem.y, sorted(problem.metadata.items())],
        call.task,
        [(stage.train, stage.test) for stage in problem.folds],
        [scorers, problem.scoring.refit_key],
        [type(strategy), strategy.get_params(deep=False), call.seed],
        [problem.return_train_score, problem.keep_predictions],
        problem.config["transform_output"],
    ]
    return fingerprint(inputs, with_versions=True)[:32]


def _holds(journal: list[Record], call: Call) -> bool:
    """Whether the first fold that was scored gives the same again."""
    header, *lines = journal
    problem = replace(call.problem(header["seed"]), raise_errors=False)
    places = {stage.name: place for place, stage in enumerate(problem.stages)}
    scored = (
        line for line in lines if line["result"]["status"] == "ok" and line["stage"] in places
    )
    for line in scored:
        grammar = call.grammar.with_seed(header["seed"])
        derivation = nearest_derivation(grammar, line["decisions"])
        with suppress(*_ERRORS), closing(call.open_pool(problem)) as pool:
            candidate = Candidate(0, derivation, grammar.build(derivation))
            stored = records.stored_result(line)
            pool.start([Task(candidate, places[line["stage"]], 60 + 10 * stored.seconds, "")])
            return any(records.agree(stored, fresh) for _, fresh in pool.collect(call.deadline))
        break
    return False
