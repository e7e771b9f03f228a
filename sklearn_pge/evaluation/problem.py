"""All that evaluation needs besides a candidate. A worker receives it once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config

from sklearn_pge.evaluation.folds import make_folds, make_subsamples
from sklearn_pge.evaluation.metadata import Metadata, sources
from sklearn_pge.evaluation.scoring import Scoring
from sklearn_pge.evaluation.tasks import Stage
from sklearn_pge.grammar.building import seeded_splitter


class Data(NamedTuple):
    X: Any
    y: Any
    metadata: Metadata
    classes: np.ndarray | None  # of a classifier with one output
    class_numbers: np.ndarray | None  # for each row


@dataclass(frozen=True)
class Problem:
    X: Any
    y: Any
    metadata: Metadata
    used_elsewhere: set[str]  # the metadata that the splitter or a scorer takes
    stages: list[Stage]
    scoring: Scoring
    classes: np.ndarray | None
    return_train_score: bool
    keep_predictions: bool
    keep_models: bool
    raise_errors: bool
    show_warnings: bool  # those of the refit
    cache_size: int
    memory_limit: int | None
    config: dict[str, Any]

    @cached_property
    def folds(self) -> list[Stage]:
        return [stage for stage in self.stages if stage.is_fold]

    @property
    def n_subsamples(self) -> int:
        return len(self.stages) - len(self.folds)


def make_problem(
    data: Data, cv: Any, scoring: Any, refit: Any, seed: int, *, subsample: bool, **options: Any
) -> Problem:
    X, y, metadata, classes, numbers = data
    to_splitter = {"groups": "groups"} if "groups" in metadata else {}
    if hasattr(cv, "split"):
        to_splitter |= sources(cv, "split", metadata)
        cv = seeded_splitter(cv, seed)
    params = {parameter: metadata[name] for parameter, name in to_splitter.items()}
    stages = make_folds(cv, X, y, numbers, params, seed)
    lack_classes = _lack_classes(stages, numbers)
    scorers = Scoring(
        scoring, refit, folds_lack_classes=lack_classes, strict=options["raise_errors"]
    )
    if subsample:
        stages = make_subsamples(stages[0], numbers, seed) + stages
    used = set(to_splitter.values()) | scorers.used(metadata)
    return Problem(X, y, metadata, used, stages, scorers, classes, config=get_config(), **options)


def _lack_classes(stages: list[Stage], numbers: np.ndarray | None) -> bool:
    if numbers is None:
        return False
    sides = (rows for stage in stages for rows in (stage.train, stage.test))
    return any(np.count_nonzero(np.bincount(numbers[rows])) <= numbers.max() for rows in sides)
