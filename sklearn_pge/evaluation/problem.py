"""All that evaluation needs besides a candidate. A worker receives it once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.utils import _safe_indexing

from sklearn_pge.evaluation.folds import count_rows, forward_folds, make_folds, make_subsamples
from sklearn_pge.evaluation.isolation import silenced
from sklearn_pge.evaluation.metadata import Metadata, sources, take_rows
from sklearn_pge.evaluation.scoring import Scoring, log_losses, stand_in
from sklearn_pge.evaluation.tasks import Result, Stage
from sklearn_pge.grammar.building import seeded_splitter


class Data(NamedTuple):
    X: Any
    y: Any
    metadata: Metadata
    classes: np.ndarray | None  # of a classifier with one output
    class_numbers: np.ndarray | None  # for each row
    times: np.ndarray | None = None  # of rows that are in date order
    copies: np.ndarray | None = None  # a number for each row, which its copies share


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
    max_latency: float | None = None
    tunes_threshold: bool = False
    races_on_log_loss: bool = False  # which says more than a noisy metric on labels

    @cached_property
    def folds(self) -> list[Stage]:
        return [stage for stage in self.stages if stage.is_fold]

    @property
    def n_subsamples(self) -> int:
        return len(self.stages) - len(self.folds)

    def validation_rows(self, n_folds: int) -> np.ndarray:
        """Those of the first folds, one fold after another."""
        return np.concatenate([fold.test for fold in self.folds[:n_folds]])

    def weights(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.metadata.get("sample_weight", [1.0])).take(rows, mode="clip")

    def race_score(self, result: Result, stage: Stage) -> float:
        if not self.races_on_log_loss:
            return result.test[self.scoring.target(result.test)]
        losses = log_losses(result.predictions, np.asarray(self.y)[stage.test], self.classes)
        return -float(np.average(losses, weights=self.weights(stage.test)))

    def mean_score(self, results: Sequence[Result]) -> float:
        return float(np.mean([r.test[self.scoring.target(r.test)] for r in results]))

    def score_predictions(
        self, rows: np.ndarray, predictions: np.ndarray, threshold: Any = None
    ) -> dict[str, float]:
        """The scores of stored predictions, which for a classifier are probabilities."""
        model = stand_in(predictions, None, None)
        if self.classes is not None:
            chosen = predictions.argmax(1) if threshold is None else predictions[:, 1] >= threshold
            model = stand_in(self.classes[chosen.astype(int)], predictions, self.classes)
        metadata = take_rows(self.metadata, rows, count_rows(self.X))
        with silenced():
            return self.scoring(model, None, _safe_indexing(self.y, rows), metadata)[0]


def make_problem(
    data: Data, cv: Any, scoring: Any, refit: Any, seed: int, *, subsample: bool, **options: Any
) -> Problem:
    X, y, metadata, classes, numbers, times, copies = data
    to_splitter = {"groups": "groups"} if "groups" in metadata else {}
    if hasattr(cv, "split"):
        to_splitter |= sources(cv, "split", metadata)
        cv = seeded_splitter(cv, seed)
    params = {parameter: metadata[name] for parameter, name in to_splitter.items()}
    stages = [] if times is None else forward_folds(times, numbers)
    params |= {} if copies is None else {"groups": copies}
    stages = stages or make_folds(cv, X, y, numbers, params, seed)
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
