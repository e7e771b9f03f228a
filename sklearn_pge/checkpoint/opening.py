"""Find the journal of a search in a checkpoint folder, or begin one."""

import inspect
import os
from numbers import Integral
from pathlib import Path

from sklearn_pge.checkpoint.identity import Call, fingerprint
from sklearn_pge.checkpoint.journal import FORMAT, VERSION, CheckpointError, Journal
from sklearn_pge.checkpoint.migration import migrated


def open_journal(folder: str | os.PathLike[str], call: Call, new_seed: int) -> tuple[Journal, int]:
    """The journal, and the seed with which its search began."""
    folder = Path(folder).expanduser()
    journal = Journal(folder / f"{_identity(call)[:32]}.journal")
    try:
        if not journal.records:
            header, lines = migrated(folder, call) or ({"seed": new_seed}, [])
            journal.records = [{"format": FORMAT, "version": VERSION, **header}, *lines]
            journal.append(journal.records)
        seed = journal.records[0].get("seed")
        if type(seed) is not int or call.seed not in (None, seed):
            raise CheckpointError(f"{journal.path} is damaged: {seed!r} is not its search's seed.")
    except BaseException:
        journal.close()
        raise
    return journal, seed


def _identity(call: Call) -> str:
    """A digest of what the user passed, and of nothing that a release may decide in another way."""
    # Where the seed is drawn, the journal has it: any fixed one tells splitters apart.
    problem, strategy = call.problem(call.seed or 0), call.strategy
    folds = [(stage.train, stage.test) for stage in problem.folds]
    defaults = inspect.signature(type(strategy)).parameters
    stated = {
        name: value
        for name, value in strategy.get_params(deep=False).items()
        if name not in defaults or fingerprint(value) != fingerprint(defaults[name].default)
    }
    return fingerprint(
        [
            [problem.X, problem.y, sorted(problem.metadata.items())],
            [call.space, call.cv if isinstance(call.cv, Integral | None) else folds],
            [call.scoring, problem.scoring.refit_key, type(strategy), stated, call.seed],
            [problem.return_train_score, problem.keep_predictions],
            problem.config["transform_output"],
            *([problem.max_latency] if problem.max_latency else []),
        ]
    )
