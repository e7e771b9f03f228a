"""scikit-learn's voting estimators, around pipelines that are already fitted."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch

from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.tasks import Result


def average(
    models: Mapping[str, Pipeline], weights: Sequence[float] | None, classes: np.ndarray | None
) -> Any:
    from sklearn.ensemble import VotingClassifier, VotingRegressor  # slow to import

    unfitted = [(name, clone(model)) for name, model in models.items()]  # so a clone learns afresh
    if classes is None:
        voting = VotingRegressor(unfitted, weights=weights)
    else:
        voting = VotingClassifier(unfitted, weights=weights, voting="soft")
        voting.le_ = LabelEncoder().fit(classes)
        voting.classes_ = classes
    voting.estimators_, voting.named_estimators_ = list(models.values()), Bunch(**models)
    for model in voting.estimators_[:1]:
        if hasattr(model, "feature_names_in_"):
            voting.feature_names_in_ = model.feature_names_in_
    return voting


def fold_average(folds: Sequence[Result], problem: Problem) -> Pipeline:
    """The mean of a candidate's fold models, or one of them where they cannot be averaged."""
    models = {f"fold_{k}": fold.model() for k, fold in enumerate(folds) if fold.model}
    classes = problem.classes
    if classes is not None:
        complete = {k: m for k, m in models.items() if len(m.classes_) == len(classes)}
        models = complete or models
    first = next(iter(models.values()))
    if classes is None:
        can_average = is_regressor(first) and np.ndim(problem.y) == 1
    else:
        has_threshold = isinstance(first[-1], FixedThresholdClassifier | TunedThresholdClassifierCV)
        can_average = bool(complete) and hasattr(first, "predict_proba") and not has_threshold
    if len(models) == 1 or not can_average:
        return first
    return make_pipeline(average(models, None, classes))
