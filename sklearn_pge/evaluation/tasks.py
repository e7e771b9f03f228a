"""What is sent to be evaluated, and what comes back. Pickles name this module."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

Status = Literal["ok", "dropped", "slow", "invalid", "failed", "timeout", "memory", "crashed"]
REFIT = -1  # in place of the number of a stage: the fit on all rows


class InvalidCandidate(Exception):
    """The pipeline cannot do this job, as is known without fitting it."""


@dataclass(frozen=True)
class Stage:
    """Rows to fit on and rows to score on: a fold, or a subsample that comes before the folds."""

    name: str
    train: np.ndarray
    test: np.ndarray
    is_fold: bool = True


@dataclass
class Result:
    """The outcome of one stage of a candidate, or of its refit."""

    status: Status = "ok"
    error: str | None = None
    score: float = (
        math.nan
    )  # to race by: the one of `test` that is maximised, or else minus log loss
    test: dict[str, float] = field(default_factory=dict)
    train: dict[str, float] = field(default_factory=dict)
    # The pipeline's own cost, shared steps included; `seconds` is what this run took.
    fit_time: float = 0.0
    score_time: float = 0.0
    seconds: float = 0.0
    cost: float = 0.0  # the modelled seconds, given what the fit turned out to need
    latency: float = 0.0  # seconds to predict one row, where `max_latency` has it measured
    checksum: float | None = None  # of the predictions, which show more change than a score
    predicted_classes: list[int] | None = None
    predictions: np.ndarray | None = None
    exception: BaseException | None = None
    # A function, since most models that a worker sends are never unpickled.
    model: Callable[[], Pipeline] | None = None
    model_bytes: int = 0
    warnings: list[tuple[str, type[Warning]]] = field(default_factory=list)


def joined_predictions(folds: Sequence[Result]) -> np.ndarray:
    """For the rows that `Problem.validation_rows` gives for as many folds."""
    return np.concatenate([fold.predictions for fold in folds])


@dataclass(eq=False)
class Candidate:
    """A pipeline under evaluation.

    Workers fill `results` in any order, and some in vain. The schedule takes them into `seen` one
    by one, and decides by those alone, so that no outcome depends on the workers.
    """

    number: int
    derivation: Any
    pipeline: Any  # the estimator to fit, or None if it could not be built
    cost: float = 0.0  # the modelled seconds for one fold
    is_start: bool = False
    worth: float = 1.0  # how many times more of the search's time it may take than a proposal
    is_baseline: bool = False
    awaits_check: bool = False  # its first stage may show that its stored results hold
    results: dict[int, Result] = field(default_factory=dict)
    started: set[int] = field(default_factory=set)
    seen: list[Result] = field(default_factory=list)
    folds: list[Result] = field(default_factory=list)  # those of `seen` that are scored folds
    status: Status | None = None
    error: str | None = None
    estimate: float = math.nan  # of its mean validation score
    merit: float = math.nan  # the same for the score that it is raced by
    tuned: Any = None  # the derivation with its threshold, once that is chosen
    elapsed: float = 0.0

    @property
    def latency(self) -> float:
        """Of the latest model that was timed."""
        timed = (self.results.get(REFIT), *self.folds)
        return next((result.latency for result in timed if result and result.latency), 0.0)

    def release(self) -> None:
        """Let go of what only a winner or a member of an ensemble needs."""
        for result in [*self.results.values(), *self.folds]:
            result.model = result.predictions = None


class Task(NamedTuple):
    candidate: Candidate
    stage: int
    seconds: float  # after which it is ended
    cause: str  # to give if it is
