"""What is sent to be evaluated, and what comes back."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

Status = Literal["ok", "dropped", "invalid", "failed", "timeout", "memory", "crashed"]


class InvalidCandidate(Exception):
    """The pipeline cannot do this job, as is known without fitting it."""


@dataclass(frozen=True)
class Stage:
    """Rows to fit on and rows to score on: a fold, or a subsample that comes before the folds."""

    name: str
    train: np.ndarray
    test: np.ndarray
    is_fold: bool = True


@dataclass(frozen=True)
class Limits:
    seconds: float | None = None
    memory: int | None = None


@dataclass
class Result:
    """The outcome of one stage of a candidate, or of its fit on all rows."""

    status: Status = "ok"
    error: str | None = None
    test: dict[str, float] = field(default_factory=dict)
    train: dict[str, float] = field(default_factory=dict)
    # The pipeline's own cost, shared steps included; `seconds` is what this run took.
    fit_time: float = 0.0
    score_time: float = 0.0
    seconds: float = 0.0
    predicted_classes: list[int] | None = None
    predictions: np.ndarray | None = None
    exception: BaseException | None = None
    model: Any = None
    warnings: list[tuple[str, type[Warning]]] = field(default_factory=list)
