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
    models: Mapping[str, Pipeline],
    weights: Sequence[float] | None,
    classes: np.ndarray | None,
    threshold: float | None,
) -> Pipeline:
    from sklearn.ensemble import VotingClassifier, VotingRegressor  # slow to import

    unfitted = [(name, clone(model)) for name, model in models.items()]  # so a clone learns afresh
    if classes is None:
        voting = VotingRegressor(unfitted, weights=weights)
    else:
        for _, model in unfitted:
            _number_class_weights(model, classes.tolist())
        voting = VotingClassifier(unfitted, weights=weights, voting="soft")
        voting.le_ = LabelEncoder().fit(classes)
        voting.classes_ = classes
    voting.estimators_, voting.named_estimators_ = list(models.values()), Bunch(**models)
    for model in voting.estimators_[:1]:
        if hasattr(model, "feature_names_in_"):
            voting.feature_names_in_ = model.feature_names_in_
    if threshold is None:
        return make_pipeline(voting)
    deciding = FixedThresholdClassifier(clone(voting), threshold=threshold)
    shown = {name: getattr(voting, name, None) for name in ("n_features_in_", "feature_names_in_")}
    vars(deciding).update({k: v for k, v in shown.items() if v is not None}, estimator_=voting)
    return make_pipeline(deciding)


def _number_class_weights(model: Pipeline, labels: list[Any]) -> None:
    """VotingClassifier fits its members on the numbers of the classes, and not on their labels."""
    for name, value in model.get_params().items():
        if name.endswith("class_weight") and isinstance(value, dict) and set(value) == set(labels):
            model.set_params(**{name: dict(enumerate(map(value.get, labels)))})


def _last(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def has_threshold(model: Any) -> bool:
    return isinstance(_last(model), FixedThresholdClassifier | TunedThresholdClassifierCV)


def fold_average(folds: Sequence[Result], problem: Problem, most: int) -> Pipeline:
    """The mean of up to `most` fold models, or one of them where they cannot be averaged."""
    kept = [(k, fold.model) for k, fold in enumerate(folds) if fold.model]
    models = {f"fold_{k}": model() for k, model in kept[:most]}
    classes = problem.classes
    first = next(iter(models.values()))
    threshold = getattr(_last(first), "threshold", None) if has_threshold(first) else None
    if classes is None:
        can_average = is_regressor(first) and np.ndim(problem.y) == 1
    else:
        # A threshold of the user's own may be on another scale, or for the other class.
        is_known = not has_threshold(first) or problem.tunes_threshold
        can_average = hasattr(first, "predict_proba") and is_known
    if len(models) == 1 or not can_average:
        return first
    return average(models, None, classes, threshold)
