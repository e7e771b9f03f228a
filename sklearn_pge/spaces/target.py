"""Describe y, as far as it decides which steps can work."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Target:
    """What the grammars need to know about y. No fitted value ever comes from it."""

    #: "classification", "regression", or None for a target that no supervised step can use.
    task: str | None
    weighted: bool
    n_classes: int = 1
    #: Rows of the rarest class that every training fold is taken to have: half of them.
    rarest: int = 0
    #: Rows of the commonest class for each row of the rarest.
    imbalance: float = 1.0
    #: How many times longer the table is once every class is as common as the commonest.
    oversampled: float = 1.0
    positive: bool = False

    @property
    def classification(self) -> bool:
        """Whether y holds class labels."""
        return self.task == "classification"

    @property
    def supervised_steps(self) -> bool:
        """Whether steps may learn from y although they take no weights."""
        return self.task is not None and not self.weighted


def describe_target(y: Any, task: str | None, *, weighted: bool) -> Target:
    """Describe y for the task. Several outputs give a Target without a task."""
    if task is None or y is None:
        return Target(None, weighted)
    values = np.asarray(y)
    if values.ndim == 0 or values.size != len(values):
        return Target(None, weighted)
    values = values.ravel()
    if task == "regression":
        return Target(task, weighted, positive=bool((values.astype(float) > 0).all()))
    counts = pd.Series(values).value_counts().to_numpy()
    return Target(
        task,
        weighted,
        n_classes=len(counts),
        rarest=int(counts.min()) // 2,
        imbalance=float(counts.max() / counts.min()),
        oversampled=float(counts.max() * len(counts) / counts.sum()),
    )
