"""Describe y, as far as it decides which steps can work."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_pge.metric import Objective
from sklearn_pge.rows import Rows


class Effort(NamedTuple):
    """What a search gives the screening of derived features."""

    deadline: float = math.inf  # by time.monotonic
    learning_rate: float = 0.3  # of the PGE that evolves formulas
    weights: Any = None
    groups: Any = None
    times: Any = None


class Use(NamedTuple):
    """How the model will be fitted and judged."""

    weighted: bool = False
    objective: Objective = Objective()
    rows: Rows = "independent"
    effort: Effort | None = None


@dataclass(frozen=True)
class Target:
    """What the grammars need to know about y. No fitted value ever comes from it."""

    #: "classification", "regression", or None for a target that no supervised step can use.
    task: str | None
    weighted: bool
    objective: Objective
    rows: Rows
    n_classes: int = 1
    #: Rows of the rarest class that every training fold is taken to have: half of them.
    rarest: int = 0
    #: Rows of the commonest class for each row of the rarest.
    imbalance: float = 1.0
    #: How many times longer the table is once every class is as common as the commonest.
    oversampled: float = 1.0
    positive: bool = False
    not_negative: bool = False
    #: The least prediction that makes sense: for counts, or in the domain of the metric.
    floor: float | None = None
    #: The labels, in the order of `Objective.class_costs`.
    classes: tuple[Any, ...] = ()

    @property
    def classification(self) -> bool:
        """Whether y holds class labels."""
        return self.task == "classification"

    @property
    def supervised_steps(self) -> bool:
        """Whether steps may learn from y although they take no weights."""
        return self.task is not None and not self.weighted

    def inner_folds(self, count: int, *, stratified: bool = False) -> str:
        """Write a splitter that a step can use without a leak, or return "" if there is none."""
        name = "Stratified" * stratified + "Group" * (self.rows == "grouped") + "KFold"
        shuffle = ", shuffle=True" * (self.rows == "independent")
        return "" if self.rows == "dependent" else f"{name}({count}{shuffle})"

    def encoder(self, n_folds: int) -> str:
        """Write a TargetEncoder that does not leak, or return "" if there can be none."""
        continuous = "" if self.classification else 'target_type="continuous", '
        folds = self.inner_folds(n_folds)
        return folds and f"TargetEncoder({continuous}cv={folds})"


def describe_target(y: Any, task: str | None, use: Use) -> Target:
    """Describe y for the task. Several outputs give a Target without a task."""
    values = np.asarray(None if task is None else y)
    target = Target(task, use.weighted, use.objective, use.rows)
    if values.ndim == 0 or values.size != len(values):
        return replace(target, task=None)
    values = values.ravel()
    if task == "regression":
        return _describe_numbers(values.astype(float), target)
    counts = pd.Series(values).value_counts().to_numpy()
    return replace(
        target,
        classes=tuple(np.unique(values).tolist()) if use.objective.class_costs else (),
        n_classes=len(counts),
        rarest=int(counts.min()) // 2,
        imbalance=float(counts.max() / counts.min()),
        oversampled=float(counts.max() * len(counts) / counts.sum()),
    )


def _describe_numbers(values: np.ndarray, target: Target) -> Target:
    least, domain, floor = values.min(), target.objective.domain, None
    if least >= 0 and domain == "positive":
        small = least if least > 0 else max(values.mean(), 1e-300) / 20
        floor = 10.0 ** np.floor(np.log10(small)).item()
    elif least >= 0 and (domain != "any" or _are_counts(values)):
        floor = 0.0
    return replace(target, positive=bool(least > 0), not_negative=bool(least >= 0), floor=floor)


def _are_counts(values: np.ndarray) -> bool:
    """Whole numbers that come near zero, unlike prices or years."""
    return bool(values.min() <= max(10, values.std() / 4) and not (values % 1).any())
