"""A search serves the user's own metric."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mocks import outcome
from scipy.special import expit
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, StratifiedKFold, cross_val_score

from sklearn_pge import (
    AutoGrammar,
    DataPipelineSearchCV,
    Grammar,
    GrammarSearchCV,
    builtin_grammar,
)
from sklearn_pge.evaluation.scoring import Scoring
from sklearn_pge.metric import Objective, Probe, best_threshold, find_objective

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
quick = settings(max_examples=15, derandomize=True, deadline=None)
loss = partial(make_scorer, greater_is_better=False)


def objective(scoring, y=(1.0, 5.0, 30.0), classes=None):
    probe = Probe(Scoring(scoring, False), np.zeros((len(y), 1)), {}, classes)
    return find_objective(probe, np.asarray(y))


def costs(miss, false_alarm=1):
    return loss(lambda y, p: np.mean(miss * (y > p) + false_alarm * (y < p)))


def claims(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.uniform(18, 85, rows), "region": rng.choice(list("ABC"), rows)})
    return X, rng.poisson(np.exp(2 - X["age"] / 20 + (X["region"] == "A")))


def rare_positives(rows=1500, seed=0):
    X, y = make_classification(2 * rows, 6, weights=[0.93], class_sep=0.4, random_state=seed)
    return X[:rows], np.array(["no", "yes"])[y[:rows]], X[rows:], np.array(["no", "yes"])[y[rows:]]


@pytest.mark.parametrize(
    ("scoring", "expected"),
    [
        ("r2", Objective()),
        ("neg_root_mean_squared_error", Objective()),
        ("neg_mean_absolute_error", Objective("quantile")),
        ("neg_median_absolute_error", Objective("quantile")),
        (lambda model, X, y: -np.abs(model.predict(X) - y).sum(), Objective("quantile")),
        ("neg_root_mean_squared_log_error", Objective("log", domain="not negative")),
        ("neg_mean_absolute_percentage_error", Objective("relative")),
        ("neg_mean_poisson_deviance", Objective(power=1, domain="positive")),
        ("neg_mean_gamma_deviance", Objective(power=2, domain="positive")),
        (make_scorer(metrics.d2_tweedie_score, power=1.5), Objective(power=1.5, domain="positive")),
        (lambda model, X, y: model.coef_, Objective()),
    ],
)
def test_the_loss_behind_a_scorer_is_found(scoring, expected):
    assert objective(scoring) == expected


@quick
@given(st.integers(3, 97), st.sampled_from([1e-3, 1, 1e6]))
def test_any_quantile_is_found_at_any_scale(percent, scale):
    found = objective(loss(metrics.mean_pinball_loss, alpha=percent / 100), [scale, 3 * scale])
    assert (found.aim, found.is_exact) == ("quantile", True)
    assert found.quantile == pytest.approx(percent / 100, abs=0.015)


@quick
@given(st.floats(0.2, 20))
def test_the_threshold_of_a_cost_table_is_that_of_decision_theory(miss):
    probe = Probe(Scoring(costs(miss), False), np.zeros((9, 1)), {}, np.arange(2))
    threshold = best_threshold(probe, expit(np.linspace(-5, 5, 1000)))
    assert threshold == pytest.approx(1 / (1 + miss), rel=0.15)


@quick
@given(st.sampled_from([1, 1.3, 2]), st.integers(0, 99))
def test_the_losses_for_an_ensemble_are_those_of_scikit_learn(power, seed):
    y, predicted = np.random.default_rng(seed).gamma(2, size=(2, 30))
    expected = metrics.mean_tweedie_deviance(y, predicted, power=power)
    assert 2 * Objective(power=power).losses(y, predicted).mean() == pytest.approx(expected)
    expected = metrics.mean_pinball_loss(y, predicted, alpha=power / 3)
    assert Objective("quantile", power / 3).losses(y, predicted).mean() == pytest.approx(expected)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "neg_log_loss", "average_precision"])
def test_some_metrics_need_no_decision_rule(scoring):
    assert objective(scoring, np.arange(100) // 90, np.arange(2)) == Objective()


@pytest.mark.parametrize(
    "scoring",
    [
        None,
        "neg_mean_poisson_deviance",
        "neg_mean_squared_log_error",
        "neg_mean_absolute_error",
        loss(metrics.mean_pinball_loss, alpha=0.1),
    ],
    ids=str,
)
def test_no_candidate_predicts_counts_below_zero_or_outside_the_metrics_domain(scoring):
    X, y = claims(150)
    far = X.assign(age=np.linspace(-100, 300, len(X)))
    grammar = builtin_grammar(X, y, "regression", scoring=scoring).with_seed(0)
    for derivation in [*grammar.starts[:3], *map(grammar.sample, range(8))]:
        predicted = grammar.build(derivation).fit(X, y).predict(far)
        assert (
            predicted.min() > 0 if scoring == "neg_mean_poisson_deviance" else predicted.min() >= 0
        )


def test_a_quantile_is_learned_as_well_as_by_the_one_line():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 3))
    y, scorer = (
        X[:, 0] * 5 + rng.exponential(1 + 3 * X[:, 1]),
        loss(metrics.mean_pinball_loss, alpha=0.9),
    )
    search = GrammarSearchCV(AutoGrammar("regression"), scoring=scorer, n_iter=4, random_state=0)
    one_line = HistGradientBoostingRegressor(loss="quantile", quantile=0.9).fit(X[:600], y[:600])
    assert search.fit(X[:600], y[:600]).score(X[600:], y[600:]) > scorer(one_line, X[600:], y[600:])
    assert np.mean(search.predict(X[600:]) > y[600:]) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("size", [1, 4])
def test_the_threshold_is_in_the_pipeline_and_the_probabilities_stay_fair(size):
    X, y, X_test, y_test = rare_positives()
    search = GrammarSearchCV(
        scoring="balanced_accuracy", n_iter=5, ensemble_size=size, random_state=0
    )
    model = search.fit(X, y).best_estimator_
    chances = model.predict_proba(X_test)[:, 1]
    assert type(model[-1]) is FixedThresholdClassifier
    assert np.array_equal(model.predict(X_test) == "yes", chances >= model[-1].threshold)
    assert chances.mean() == pytest.approx(np.mean(y_test == "yes"), abs=0.02)
    by_half = metrics.balanced_accuracy_score(y_test == "yes", chances > 0.5)
    assert search.score(X_test, y_test) > by_half + 0.05
    assert np.array_equal(clone(model).fit(X, y).predict(X_test), model.predict(X_test))


def test_scores_with_a_chosen_threshold_are_those_of_cross_validate(tmp_path):
    X, y, *_ = rare_positives(600)
    scorer, folds = make_scorer(metrics.f1_score, pos_label="yes"), StratifiedKFold(3)
    search = GrammarSearchCV(scoring=scorer, cv=folds, n_iter=6, random_state=0)
    results = search.set_params(checkpoint=tmp_path).fit(X, y).cv_results_
    assert results["rank_test_score"][search.best_index_] == 1
    for row in np.flatnonzero(results["status"] == "ok"):
        pipeline = search.grammar_.build(results["params"][row])
        scores = cross_val_score(pipeline, X, y, cv=folds, scoring=scorer)
        assert scores.tolist() == [results[f"split{k}_test_score"][row] for k in range(3)]
    expected, grammar = outcome(search), builtin_grammar(X, y, "classification", scoring=scorer)
    assert outcome(search.fit(X, y)) == expected
    assert (
        outcome(search.set_params(grammar=grammar, n_jobs=2, checkpoint=None).fit(X, y)) == expected
    )
    assert search.learned_grammar_.build(search.best_params_)[-1].threshold < 0.5


def test_a_threshold_does_not_fit_noise():
    text = """M := FixedThresholdClassifier(GaussianNB(), threshold=DecisionThreshold)
              DecisionThreshold := f(0, 1, mean=0.1, sd=0.03)"""
    search, scores = (
        GrammarSearchCV(Grammar(text.replace("  ", "")), scoring="balanced_accuracy"),
        [],
    )
    for seed in range(20):
        X, y = np.random.default_rng(seed).random((300, 5)), np.arange(300) % 10 == 0
        scores.append(search.set_params(random_state=seed).fit(X, y).best_score_)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.02)


def test_weights_reach_a_model_inside_its_threshold():
    X, y, *_ = rare_positives(600)
    search = GrammarSearchCV(
        scoring="balanced_accuracy", n_iter=6, error_score="raise", random_state=0
    )
    search.fit(X, y, sample_weight=np.where(y == "yes", 13.0, 1.0))
    assert search.predict_proba(X)[:, 1].mean() > 0.15


def test_a_cost_table_for_three_classes_weighs_them():
    X, y = make_classification(1500, 6, n_informative=4, n_classes=3, flip_y=0.3, random_state=0)
    y = np.array(["b", "c", "a"])[y]
    scorer = loss(lambda y, p: np.mean(np.where(y == "a", 10, 1) * (y != p)))
    search = GrammarSearchCV(n_iter=3, cv=2, error_score="raise", random_state=0)
    plain = clone(search).fit(X[:700], y[:700])
    search.set_params(scoring=scorer).fit(X[:700], y[:700])
    assert search.score(X[700:], y[700:]) > 0.8 * scorer(plain, X[700:], y[700:])


def test_an_ensemble_is_weighted_for_the_metric():
    rng = np.random.default_rng(0)
    X = rng.random((900, 2))
    y = X[:, 0] + rng.exponential(size=900)
    text = "M := LinearRegression() | QuantileRegressor(quantile=0.8 | 0.97, alpha=0)"
    search = GrammarSearchCV(Grammar(text), scoring=loss(metrics.mean_pinball_loss, alpha=0.9))
    search.set_params(ensemble_size=3, random_state=0).fit(X, y)
    assert search.ensemble_score_ > search.best_score_
    assert np.mean(search.predict(X) > y) == pytest.approx(0.9, abs=0.02)


def test_a_fixed_model_is_left_alone():
    X, y, *_ = rare_positives(400)
    search = DataPipelineSearchCV(
        LogisticRegression(), scoring="f1_macro", n_iter=4, random_state=0
    )
    assert type(search.fit(X, y).best_estimator_[-1]) is LogisticRegression


def test_an_auto_grammar_is_what_its_task_name_stands_for():
    X, y = claims(200)
    search = GrammarSearchCV("regression", scoring=get_scorer("neg_mean_poisson_deviance"))
    search.set_params(n_iter=3, random_state=0)
    auto = clone(clone(search).set_params(grammar=AutoGrammar("classification")))
    assert outcome(auto.set_params(grammar__task="regression").fit(X, y)) == outcome(
        search.fit(X, y)
    )
    with pytest.raises(ValueError, match="clustering"):
        GrammarSearchCV(AutoGrammar("clustering")).fit(X, y)


@pytest.mark.parametrize("scoring", ["neg_mean_poisson_deviance", "r2"])
def test_weights_do_not_disguise_the_metric(scoring):
    weights = {"sample_weight": np.random.default_rng(0).uniform(0.1, 1, 500)}
    probe = Probe(Scoring(scoring, False), np.zeros((500, 1)), weights, None)
    assert find_objective(probe, np.arange(500.0)) == objective(scoring)


def test_weights_that_balance_the_classes_put_the_threshold_near_a_half():
    X, y, *_ = rare_positives()
    search = GrammarSearchCV(scoring="balanced_accuracy", n_iter=1, random_state=0)
    search.fit(X, y, sample_weight=np.where(y == "yes", 7.0, 0.55))
    assert search.best_estimator_[-1].threshold == pytest.approx(0.5, abs=0.1)


def test_other_metrics_do_not_change_the_threshold():
    X, y, *_ = rare_positives(600)
    search = GrammarSearchCV(scoring="f1_macro", n_iter=1, error_score="raise", random_state=0)
    alone = search.fit(X, y).best_params_
    search.set_params(scoring=["f1_macro", "roc_auc"], refit="f1_macro")
    assert search.fit(X, y).best_params_ == alone


def test_an_ensemble_with_class_weights_can_be_fitted_again():
    X, y = make_classification(
        300, n_informative=4, n_classes=3, weights=[0.7, 0.2], random_state=0
    )
    y = np.array(["b", "c", "a"])[y]
    search = GrammarSearchCV(scoring="balanced_accuracy", n_iter=3, ensemble_size=3, random_state=0)
    model = search.fit(X, y).best_estimator_
    assert np.allclose(clone(model).fit(X, y).predict_proba(X), model.predict_proba(X))
