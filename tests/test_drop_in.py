"""Both classes behave as GridSearchCV does."""

import pickle
import random
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from mocks import X, Y, outcome, scripted
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_diabetes, make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted

from sklearn_pge import DataPipelineSearchCV, Grammar, GrammarSearchCV

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@parametrize_with_checks(
    [
        GrammarSearchCV(n_iter=2, cv=2, random_state=0),
        GrammarSearchCV("regression", n_iter=2, cv=2, random_state=0),
        DataPipelineSearchCV(DecisionTreeClassifier(), n_iter=2, cv=2, random_state=0),
        DataPipelineSearchCV(Ridge(), n_iter=2, cv=2, random_state=0),
    ],
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "keywords",
    [{}, {"scoring": ["accuracy", "f1_macro"], "refit": "f1_macro", "return_train_score": True}],
)
def test_results_equal_those_of_grid_search(wine, keywords):
    grid = GridSearchCV(SVC(), {"C": [1, 100, 1000], "kernel": ["rbf", "poly"]}, cv=4, **keywords)
    grammar = Grammar("M := SVC(C=1 | 100 | 1000, kernel='rbf' | 'poly')")
    ours = GrammarSearchCV(grammar, strategy="exhaustive", racing=False, cv=4, **keywords)
    grid.fit(*wine), ours.fit(*wine)
    for key, expected in grid.cv_results_.items():
        actual = ours.cv_results_[key.replace("param_", "param_SVC__")]
        assert np.shape(actual) == np.shape(expected)
        if "time" not in key and key != "params":
            assert actual.dtype == expected.dtype
            assert actual.tolist() == pytest.approx(expected.tolist())
    for name in ("best_index_", "best_score_", "n_splits_", "multimetric_", "n_features_in_"):
        assert getattr(ours, name) == getattr(grid, name)
    assert {name for name in vars(grid) if re.fullmatch("[a-z].*_", name)} <= set(dir(ours))
    assert ours.score(*wine) == grid.score(*wine)
    assert np.array_equal(ours.decision_function(wine[0]), grid.decision_function(wine[0]))
    assert not hasattr(ours, "predict_proba")
    assert len(pd.DataFrame(ours.cv_results_)) == 6


def test_any_row_is_reproduced_by_cross_validate(make_search, wine):
    splits = list(ShuffleSplit(3, random_state=1).split(wine[0]))
    search = make_search(cv=iter(splits), scoring="neg_log_loss").fit(*wine)
    for row, params in enumerate(search.cv_results_["params"]):
        pipeline = search.grammar_.build(params)
        scores = cross_validate(pipeline, *wine, cv=splits, scoring="neg_log_loss")["test_score"]
        assert scores.tolist() == [
            search.cv_results_[f"split{k}_test_score"][row] for k in range(3)
        ]
    refitted = search.grammar_.build(search.best_params_).fit(*wine)
    assert np.array_equal(search.predict_proba(wine[0]), refitted.predict_proba(wine[0]))


def test_a_callable_scorer_gets_a_fitted_pipeline_and_may_return_several(make_search, wine):
    def scorer(estimator, X, y):
        assert type(estimator) is Pipeline
        check_is_fitted(estimator)
        return {"short": -len(estimator), "right": accuracy_score(y, estimator.predict(X))}

    search = make_search(scoring=scorer, refit="right", error_score="raise").fit(*wine)
    assert search.multimetric_
    assert search.best_score_ == search.cv_results_["mean_test_right"].max() > 0.95
    assert search.score(*wine) > 0.95


def test_a_callable_refit_chooses_among_ok_rows():
    search = scripted('S(act="raise") | S(0.9) | S(0.1)', racing=True)
    search.refit = lambda results: np.argmin(results["mean_test_score"])
    with pytest.warns(FitFailedWarning):
        search.fit(X, Y)
    assert (search.best_index_, search.best_estimator_[-1].quality) == (2, 0.1)
    assert not hasattr(search, "best_score_")


def test_without_refit(make_search, wine):
    search = make_search(n_iter=2).fit(*wine).set_params(refit=False).fit(*wine)
    assert search.best_params_
    assert not any(hasattr(search, name) for name in ("best_estimator_", "predict", "classes_"))
    search.set_params(scoring=["accuracy", "f1_macro"]).fit(*wine)
    assert not hasattr(search, "best_index_")
    with pytest.raises(ValueError, match="refit must be one of"):
        search.set_params(refit=True).fit(*wine)


def test_nests_clones_pickles_and_displays(make_search, wine):
    search = make_search(n_iter=6)
    assert is_classifier(search)
    with pytest.raises(NotFittedError):
        search.predict(wine[0])
    assert cross_val_score(make_pipeline(StandardScaler(), search), *wine, cv=2).min() > 0.85
    fitted = clone(search).fit(*wine)
    loaded = pickle.loads(pickle.dumps(fitted))
    assert outcome(loaded) == outcome(fitted)
    assert np.array_equal(loaded.predict(wine[0]), fitted.predict(wine[0]))
    assert "LogisticRegression" in fitted._repr_mimebundle_()["text/html"]


def test_the_models_tell_the_task():
    assert is_regressor(GrammarSearchCV(Grammar("P := PCA() M\nM := Ridge() | SVR()")))
    with pytest.raises(ValueError, match="both classifiers and regressors"):
        GrammarSearchCV(Grammar("M := Ridge() | SVC()")).fit(X, Y)


def test_a_grammar_without_a_target(wine):
    search = GrammarSearchCV(Grammar("P := StandardScaler() PCA(i(1, 3))"), random_state=0)
    reduced = search.fit(wine[0]).transform(wine[0])
    assert reduced.shape == (178, 3)
    assert search.inverse_transform(reduced).shape == wine[0].shape


def test_failures_rank_last_with_one_warning():
    search = scripted('S(9, "raise") | S(-5) | S(8, "raise") | S(None)', error_score=100)
    with pytest.warns(FitFailedWarning, match="2 failed: RuntimeError: scripted failure") as caught:
        results = search.fit(X, Y).cv_results_
    assert len(caught) == 1
    assert results["status"].tolist() == ["failed", "ok", "failed", "failed"]
    assert results["mean_test_score"].tolist() == [100, -5, 100, 100]
    assert results["rank_test_score"].tolist() == [2, 1, 2, 2]
    assert search.best_index_ == 1
    assert type(search.best_estimator_) is Pipeline


def test_all_failing_gives_counts_and_messages():
    with pytest.raises(ValueError, match=r"(?s)of 2 tried.*2 failed: RuntimeError: scripted"):
        scripted('S(1 | 2, "raise")').fit(X, Y)
    with pytest.raises(RuntimeError, match="scripted"):
        scripted('S() | S(act="raise")', error_score="raise").fit(X, Y)


def test_a_failed_refit_lets_the_next_best_win():
    with pytest.warns(FitFailedWarning, match="In the refit"):
        search = scripted('S(0.9, "raise", from_rows=30) | S(0.5)').fit(X, Y)
    assert (search.best_index_, search.cv_results_["rank_test_score"].tolist()) == (1, [2, 1])


def test_nothing_of_the_users_changes(make_search, wine):
    X, y = wine[0].copy(), wine[1].copy()
    before = pickle.dumps((np.random.get_state(), random.getstate()))
    make_search(cv=ShuffleSplit(2), random_state=None).fit(X, y)
    GrammarSearchCV(n_iter=8, cv=2).fit(X, y)
    assert pickle.dumps((np.random.get_state(), random.getstate())) == before
    assert np.array_equal(X, wine[0])


def test_progress_bar_and_callbacks(make_search, wine, capsys):
    seen = []
    search = make_search(verbose=1, callbacks=[seen.append, repr, lambda trial: trial.number == 3])
    search.fit(*wine)
    assert [trial.params for trial in seen] == search.cv_results_["params"]
    assert len(seen) == 4
    assert f"best score {search.best_score_:.5g}" in capsys.readouterr().err


@pytest.mark.parametrize(
    "bad",
    [
        {"n_iter": 0},
        {"time_budget": -1},
        {"strategy": "tpe"},
        {"scoring": "best"},
        {"error_score": "skip"},
        {"memory_limit": "2GB"},
        {"callbacks": print},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_keyword_is_named(make_search, wine, bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
        make_search(**bad).fit(*wine)


def test_the_baseline_comes_first_and_wins_a_tie(wine):
    tree = DecisionTreeClassifier(max_depth=1, random_state=3)
    space = {"scale": [StandardScaler(), MinMaxScaler(), None]}
    search = DataPipelineSearchCV(tree, space, cv=5).fit(*wine)
    assert search.baseline_score_ == cross_val_score(tree, *wine).mean() == search.best_score_
    assert [step.get_params() for step in search.best_estimator_] == [tree.get_params()]
    assert not hasattr(tree, "tree_")


def test_the_simpler_of_two_tied_winners_wins(wine):
    space = Grammar("P := StandardScaler() Extra | none\nExtra := FunctionTransformer() | none")
    search = DataPipelineSearchCV(SVC(), space, strategy="exhaustive").fit(*wine)
    assert search.cv_results_["rank_test_score"].tolist() == [3, 1, 1]
    assert len(search.best_estimator_) == 2


def test_preprocessing_for_a_regressor():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        search = DataPipelineSearchCV(Ridge(), n_iter=12, random_state=0)
        search.fit(*load_diabetes(return_X_y=True))
    assert search.best_score_ > search.baseline_score_ + 0.03


def test_scorers_see_the_index_of_y(make_search, wine):
    y = pd.Series(wine[1], index=np.arange(178) + 1000)
    search = make_search(n_iter=1, scoring=make_scorer(lambda true, _: true.index.min()))
    assert search.fit(wine[0], y).cv_results_["split0_test_score"][0] == 1000


def test_a_precomputed_kernel(wine):
    kernel, model = wine[0][:, :3] @ wine[0][:, :3].T, SVC(kernel="precomputed")
    search = GrammarSearchCV(Grammar("M := model", namespace={"model": model}), cv=3)
    assert (
        search.fit(kernel, wine[1]).best_score_
        == cross_val_score(model, kernel, wine[1], cv=3).mean()
    )


def test_the_users_own_pipelines_and_frozen_steps(wine):
    frozen = FrozenEstimator(PCA(2).fit(wine[0]))
    model = Pipeline([("reduce", frozen), ("clf", DecisionTreeClassifier())])
    search = DataPipelineSearchCV(model, {"scale": [None]}).fit(*wine, clf__sample_weight=wine[1])
    assert list(search.best_estimator_.named_steps) == ["reduce", "clf"]
    assert 0 not in search.predict(wine[0])
    assert frozen.estimator.random_state is None


def test_a_wrapped_forest(wine):
    grammar = Grammar("M := OneVsRestClassifier(RandomForestClassifier(3))")
    assert GrammarSearchCV(grammar, random_state=0).fit(*wine).best_score_ > 0.8


METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function", "transform")


@pytest.mark.parametrize(
    "models",
    [
        None,
        "SVC() | DummyClassifier()",
        "LogisticRegression() | GaussianNB()",
        "GaussianNB() | SVC()",
    ],
)
def test_the_methods_offered_work_and_do_not_change_at_fit(wine, models):
    search = GrammarSearchCV(models and Grammar(f"M := {models}"), n_iter=2, cv=2, random_state=0)
    offered = [name for name in METHODS if hasattr(search, name)]
    search.fit(*wine)
    assert [name for name in METHODS if hasattr(search, name)] == offered
    for name in offered[1:]:
        assert np.array_equal(getattr(search, name)(wine[0]).argmax(1), search.predict(wine[0]))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: CalibratedClassifierCV(model, method="isotonic", ensemble=False, cv=3),
        lambda model: StackingClassifier([("model", model)], cv=3),
    ],
    ids=["calibrated", "stacked"],
)
@pytest.mark.parametrize(
    "grammar", [None, Grammar("M := StandardScaler() (SVC() | DummyClassifier())")]
)
def test_inside_a_meta_estimator_it_does_as_its_winner(wrap, grammar):
    X, y = make_classification(300, 6, flip_y=0.2, random_state=0)
    search = GrammarSearchCV(grammar, n_iter=2 if grammar else 1, cv=2, random_state=0)
    winner = clone(search).fit(X, y).best_estimator_
    ours, its = (wrap(model).fit(X, y).predict_proba(X) for model in (search, winner))
    assert np.abs(ours - its).mean() < 0.01


def test_a_precomputed_first_step_also_in_an_outer_loop(wine):
    kernel, y = wine[0][:, :3] @ wine[0][:, :3].T, wine[1]
    search = GrammarSearchCV(Grammar('P := KernelPCA(2, kernel="precomputed") SVC()'), cv=3)
    expected = cross_val_score(search.grammar.build({}), kernel, y, cv=3)
    assert search.fit(kernel, y).best_score_ == expected.mean()
    assert cross_val_score(search, kernel, y, cv=3).tolist() == expected.tolist()


def test_a_scorer_gets_several_outputs_as_a_frame(wine):
    y = pd.DataFrame(wine[0][:, :2], columns=["u", "v"])
    scorer = make_scorer(lambda true, _: true["u"].max())
    search = DataPipelineSearchCV(Ridge(), {"scale": [None]}, scoring=scorer, cv=[(slice(9), [0])])
    assert search.fit(wine[0], y).best_score_ == y["u"][0]


@pytest.mark.parametrize("name", ["NSGAIISampler", "BruteForceSampler"])
def test_other_samplers_of_optuna(name):
    sampler = getattr(pytest.importorskip("optuna").samplers, name)(seed=0)
    assert scripted("S(i(1, 6))", strategy=sampler).fit(X, Y).best_score_ == 6


def test_warnings_point_at_the_line_that_called_fit():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"customer_id": range(200), "age": rng.normal(size=200)})
    y = np.arange(200) < 12
    with pytest.warns(UserWarning) as caught:
        cross_val_score(GrammarSearchCV(n_iter=1, random_state=0), X, y, cv=2)
    assert len(caught) > 2
    assert {warning.filename for warning in caught} == {__file__}
