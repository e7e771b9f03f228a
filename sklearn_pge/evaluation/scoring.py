"""The user's `scoring`, as scorers that give a dict of numbers. Pickles name this module."""

import copy
import zlib
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer, log_loss
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from sklearn_pge.evaluation.metadata import Metadata, arguments, sources

_METRIC_SCORER = type(get_scorer("accuracy"))
_MIXIN_SCORES = (ClassifierMixin.score, RegressorMixin.score)


class Predictions:
    """Stands in for a fitted model before a metric, and predicts once for all metrics."""

    def __init__(self, model: Any, known: Mapping[str, np.ndarray] | None = None) -> None:
        self.model = model
        self.known = dict(known or {})

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.model, name)
        if name not in ("predict", "predict_proba", "decision_function"):
            return attribute

        def method(X: Any) -> Any:
            if name not in self.known:
                self.known[name] = attribute(X)
            return self.known[name]

        method.__name__ = name
        return method

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.model)

    def checksum(self) -> float | None:
        """A number that changes with any of the predictions made so far, but hardly by rounding."""
        known = next((value for value in self.known.values() if type(value) is np.ndarray), None)
        if known is None:
            return None
        if known.dtype.kind in "biuf":
            return float(np.nan_to_num(known).ravel() @ (2 + np.cos(np.arange(known.size))))
        return float(zlib.crc32(ascii(known.tolist()).encode()))

    def to_average(self, X: Any, classes: np.ndarray | None) -> np.ndarray | None:
        """What an ensemble averages: predictions, or a probability for each of `classes`."""
        if classes is None:
            return np.asarray(self.predict(X), dtype=float).ravel()
        if not hasattr(self, "predict_proba"):
            return None
        known = self.predict_proba(X)
        probabilities = np.zeros((len(known), len(classes)))
        probabilities[:, np.searchsorted(classes, self.classes_)] = known
        return probabilities

    def score(self, *data: Any, **params: Any) -> float:
        own: Any = getattr(type(self.model), "score", None)
        if own is ClassifierMixin.score and not params:
            X, y = data
            # On small folds, the checks in accuracy_score take as long as fitting a tree.
            y, predicted = np.asarray(y), self.predict(X)
            if y.ndim == 1 and isinstance(predicted, np.ndarray) and predicted.shape == y.shape:
                return float(np.mean(predicted == y))
        if own in _MIXIN_SCORES:
            return own(self, *data, **params)
        return self.model.score(*data, **params)


class _Given(BaseEstimator):
    def __init__(self, predicted: Any, probabilities: Any = None, classes: Any = None) -> None:
        self.predicted = predicted
        self.probabilities = probabilities
        self.classes = self.classes_ = classes

    def fit(self, X: Any, y: Any) -> "_Given":
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.predicted

    @available_if(lambda self: self.probabilities is not None)
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.probabilities


class _GivenClassifier(ClassifierMixin, _Given):
    pass


class _GivenRegressor(RegressorMixin, _Given):
    pass


def stand_in(predicted: np.ndarray, probabilities: Any, classes: np.ndarray | None) -> Pipeline:
    """A fitted pipeline that predicts this, whatever X is."""
    kind = _GivenRegressor if classes is None else _GivenClassifier
    return Pipeline([("model", kind(predicted, probabilities, classes))])


def log_losses(probabilities: Any, y: np.ndarray, classes: Any) -> np.ndarray:
    """For each row. Bounded, so that one confident mistake does not decide a race."""
    return -np.log(probabilities[np.arange(len(y)), np.searchsorted(classes, y)] + 1e-4)


def log_loss_over_all_classes(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """``"neg_log_loss"`` for folds that lack a class, which scikit-learn's scorer refuses."""
    labels = np.union1d(estimator.classes_, np.asarray(y))
    known = estimator.predict_proba(X)
    probabilities = np.zeros((len(known), len(labels)), known.dtype)
    probabilities[:, np.searchsorted(labels, estimator.classes_)] = known
    return -log_loss(y, probabilities, labels=labels, sample_weight=sample_weight)


class Scoring:
    """Scorers by name, where None is the model's own `score`.

    Unless it is `strict`, a metric that the search does not maximise may fail without raising.
    """

    def __init__(
        self, scoring: Any, refit: Any, *, folds_lack_classes: bool = False, strict: bool = False
    ) -> None:
        self.strict = strict
        self.several = isinstance(scoring, list | tuple | set | dict)
        given = {"score": scoring}
        if self.several:
            check_scoring(scoring=scoring)
            names = sorted(scoring) if isinstance(scoring, set) else scoring
            given = scoring if isinstance(scoring, dict) else {name: name for name in names}
            check_refit(refit, list(given))
        self.scorers: dict[str, Callable[..., Any] | None] = {}
        for name, scorer in given.items():
            if folds_lack_classes and scorer == "neg_log_loss":
                scorer = log_loss_over_all_classes
            self.scorers[name] = None if scorer is None else check_scoring(scoring=scorer)
        self.refit_key = refit if isinstance(refit, str) else None

    @property
    def needs_pipeline(self) -> bool:
        """Whether a scorer may look at more than predictions."""
        return not all(
            scorer in (None, log_loss_over_all_classes) or type(scorer) is _METRIC_SCORER
            for scorer in self.scorers.values()
        )

    def target(self, scores: Mapping[str, Any]) -> str:
        """The metric that the search maximises: the `refit` key, or else the first."""
        return self.refit_key if self.refit_key and self.refit_key in scores else next(iter(scores))

    def only_target(self) -> "Scoring":
        alone, name = copy.copy(self), self.target(self.scorers)
        alone.scorers = {name: self.scorers[name]}
        return alone

    def used(self, metadata: Metadata) -> set[str]:
        scorers = [scorer for scorer in self.scorers.values() if scorer is not None]
        return {name for s in scorers for name in sources(s, "score", metadata).values()}

    def __call__(
        self, estimator: Any, X: Any, y: Any, metadata: Metadata
    ) -> tuple[dict[str, float], str | None]:
        """The scores, and the error of a metric other than the target, whose score is NaN."""
        scores: dict[str, float] = {}
        error = None
        for name, scorer in self.scorers.items():
            try:
                value = _score(scorer, estimator, X, y, metadata)
            except Exception as exception:
                if self.strict or name == self.target(self.scorers):
                    raise
                value, error = np.nan, f"{name}: {type(exception).__name__}: {exception}"
            for key, number in (value if isinstance(value, dict) else {name: value}).items():
                number = number.item() if hasattr(number, "item") else number
                if not isinstance(number, Real):
                    raise ValueError(f"A scorer must return a number; {key} gave {number!r}.")
                scores[key] = float(number)
        return scores, error


def check_refit(refit: Any, metrics: list[str]) -> None:
    if refit is not False and not callable(refit) and refit not in metrics:
        raise ValueError(
            f"For multi-metric scoring, refit must be one of {metrics}, a callable or False; "
            f"got {refit!r}."
        )


def _score(scorer: Any, estimator: Any, X: Any, y: Any, metadata: Metadata) -> Any:
    target = () if y is None else (y,)
    if scorer is not None:
        keywords = arguments(scorer, "score", metadata)
        if set(keywords) <= {"sample_weight"}:
            return scorer(estimator, X, *target, **keywords)
        with config_context(enable_metadata_routing=True):
            return scorer(estimator, X, *target, **keywords)
    model = estimator.model if isinstance(estimator, Predictions) else estimator
    if isinstance(model, Pipeline):
        # Pipeline.score would pass metadata on only under the last step's own requests.
        for _, step in model.steps[:-1]:
            X = X if hasattr(step, "fit_resample") else step.transform(X)
        estimator = model = model[-1]
    return estimator.score(X, *target, **arguments(model, "score", metadata))
