"""Set a binary classifier's threshold from its out-of-fold probabilities, with no more fits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from sklearn_pge.evaluation.isolation import silenced
from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.tasks import Candidate, joined_predictions
from sklearn_pge.grammar import Grammar
from sklearn_pge.metric import Probe, best_threshold

#: The rule for the threshold of a grammar's models. Strategies do not see its range.
RULE = "DecisionThreshold"
_DECISION = "FixedThresholdClassifier__threshold"


def can_tune(grammar: Grammar, problem: Problem) -> bool:
    """If not, as where stored predictions cannot be scored, the range is searched like any."""
    if not grammar.rules.get(RULE, "").startswith("f(0, 1") or problem.classes is None:
        return False
    is_deciding = all(
        type(model) is FixedThresholdClassifier and hasattr(model, "predict_proba")
        for model in grammar.models
    )
    return is_deciding and not (problem.scoring.needs_pipeline or problem.return_train_score)


def without_rule(grammar: Grammar) -> Grammar:
    fixed = grammar.replace({RULE: repr(grammar.derivation({}).params[_DECISION])})
    starts = ({k: v for k, v in start.items() if k != _DECISION} for start in grammar.starts)
    return fixed.with_starts(starts)


def with_rule(grammar: Grammar, source: Grammar) -> Grammar:
    return grammar.replace({RULE: source.rules[RULE]})


def choose_threshold(problem: Problem, rows: np.ndarray, probabilities: np.ndarray) -> float:
    """The real labels only calibrate the probabilities, which leaves no room to fit their noise."""
    assert problem.classes is not None
    odds = logit(probabilities[:, 1].clip(1e-6, 1 - 1e-6))
    is_positive = np.asarray(problem.y)[rows] == problem.classes[1]
    weights = problem.weights(rows)
    weights, slope, shift = weights / weights.mean(), 1.0, 0.0
    if 0 < is_positive.sum() < len(rows):
        with silenced():
            fitted = LogisticRegression(C=10).fit(odds[:, None] - odds.mean(), is_positive, weights)
        slope = max(fitted.coef_.item(), 0.05)
        shift = fitted.intercept_.item() - slope * odds.mean()
    probe = Probe(problem.scoring, problem.X, problem.metadata, problem.classes)
    calibrated = best_threshold(probe, expit(slope * odds + shift), rows, weights)
    return float(f"{expit((logit(calibrated) - shift) / slope):.4g}")


def tune(grammar: Grammar, problem: Problem, candidate: Candidate) -> None:
    """Make a candidate that has had its folds the same pipeline with its best threshold."""
    rows = problem.validation_rows(len(candidate.folds))
    threshold = choose_threshold(problem, rows, joined_predictions(candidate.folds))
    candidate.tuned = grammar.derivation(candidate.derivation.params | {_DECISION: threshold})
    candidate.pipeline = grammar.build(candidate.tuned)
    for k, fold in enumerate(candidate.folds):
        assert fold.predictions is not None
        scores = problem.score_predictions(problem.folds[k].test, fold.predictions, threshold)
        model = fold.model and partial(_with_threshold, fold.model, threshold)
        candidate.folds[k] = replace(fold, test=scores, model=model)
        candidate.results[problem.n_subsamples + k].model = None


def _with_threshold(model: Callable[[], Pipeline], threshold: float) -> Pipeline:
    pipeline = model()
    pipeline[-1].threshold = threshold
    return pipeline
