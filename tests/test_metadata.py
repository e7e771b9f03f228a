import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_pge import DataPipelineSearchCV, Grammar, GrammarSearchCV

ROWS = np.arange(1.0, 61)
X, Y = np.c_[ROWS, ROWS], np.arange(60) % 2
calls = []


class Spy(TransformerMixin, ClassifierMixin, BaseEstimator):
    def __init__(self, name=""):
        self.name = name

    def fit(self, X, y, sample_weight=None, extra=None):
        calls.append((self.name, np.array_equal(X[:, 0], sample_weight), extra is not None))
        self.classes_ = np.unique(y)
        return self

    def transform(self, X):
        return X

    def predict(self, X):
        return X[:, 0].astype(int) % 2


@pytest.fixture(params=[False, True], ids=["routing off", "routing on"], autouse=True)
def routing(request):
    calls.clear()
    with config_context(enable_metadata_routing=request.param):
        yield request.param


def spied(text, **keywords):
    grammar = Grammar(f"P := {text}", namespace={"Spy": Spy})
    return GrammarSearchCV(
        grammar, **{"strategy": "exhaustive", "cv": 3, "racing": False, **keywords}
    )


def test_weights_reach_every_fit_and_the_scorer_aligned():
    def scorer(estimator, X, y, sample_weight=None):
        return float(np.array_equal(X[:, 0], sample_weight))

    text = """Spy("step") ColumnTransformer([("a", Spy("column") Spy("inner"), [0])])
              make_union(Spy("branch")) (Spy("model") | VotingClassifier([("a", Spy("voter"))]))"""
    search = spied(text, scoring=scorer, error_score="raise").fit(X, Y, sample_weight=ROWS)
    assert {call[0] for call in calls} == {"step", "column", "inner", "branch", "model", "voter"}
    assert all(aligned for _, aligned, _ in calls)
    assert search.cv_results_["mean_test_score"].tolist() == [1, 1]


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_weighted_scores_equal_those_of_grid_search(wine, scoring):
    X, y = wine[0][:, :3], wine[1]
    weights = np.random.default_rng(0).random(len(y))
    with config_context(enable_metadata_routing=False):
        grid = GridSearchCV(LogisticRegression(max_iter=999), {}, scoring=scoring, cv=3)
        grid.fit(X, y, sample_weight=weights)
    ours = spied("LogisticRegression(max_iter=999)", scoring=scoring).fit(
        X, y, sample_weight=weights
    )
    assert ours.best_score_ == grid.best_score_
    assert np.array_equal(ours.predict_proba(X), grid.predict_proba(X))


def test_what_cannot_honour_weights_is_invalid():
    text = """RandomOverSampler() Spy() | KNeighborsClassifier()
              | CalibratedClassifierCV(KNeighborsClassifier()) | AdaBoostClassifier(n_estimators=2)
              | TargetEncoder() GaussianNB() | OneVsRestClassifier(Spy())"""
    with pytest.warns(FitFailedWarning, match="KNeighborsClassifier cannot use sample_weight"):
        search = spied(text, scoring="accuracy").fit(X, Y, sample_weight=ROWS)
    assert search.cv_results_["status"].tolist()[:5] == ["invalid"] * 3 + ["ok"] * 2


def test_bagging_that_takes_every_row_is_invalid_with_weights():
    with pytest.warns(FitFailedWarning, match="without bootstrap"):
        search = spied("BaggingClassifier(n_estimators=2, bootstrap=True | False)")
        search.fit(X, Y, sample_weight=ROWS)
    assert search.cv_results_["status"].tolist() == ["ok", "invalid"]


def test_built_in_grammars_leave_out_what_cannot_honour_weights(wine):
    keep = np.r_[0:59, 59:75, 130:145]
    search = GrammarSearchCV(strategy="random", n_iter=20, cv=2, random_state=0)
    search.fit(wine[0][keep], wine[1][keep], sample_weight=1.0 + keep % 3)
    assert set(search.cv_results_["status"]) <= {"ok", "dropped"}


def test_a_scorer_without_weights_is_pointed_out():
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        spied("Spy()", scoring=make_scorer(lambda y, p: 1.0)).fit(X, Y, sample_weight=ROWS)


def test_metadata_for_the_scorer_alone(routing):
    scorer = make_scorer(lambda y, predicted, price: price.max())
    if routing:
        scorer.set_score_request(price=True)
    search = spied("Spy()", scoring=scorer).fit(X, Y, price=ROWS)
    assert search.best_score_ == 40
    assert not any(aligned or extra for _, aligned, extra in calls)
    assert search.score(X, Y, price=ROWS) == 60


def test_declined_and_aliased_requests():
    with config_context(enable_metadata_routing=True):
        model = Spy("model").set_fit_request(sample_weight="mine", extra=False)
        step = Spy("step").set_fit_request(sample_weight=False)
    search = DataPipelineSearchCV(model, {"step": [step]}, cv=2)
    search.fit(X, Y, sample_weight=ROWS[::-1], mine=ROWS)
    assert set(calls) == {("model", True, False), ("step", False, False)}


def test_parameters_for_one_step_and_for_nobody():
    spied('FunctionTransformer() Spy("model")').fit(X, Y, spy__extra=1)
    assert set(calls) == {("model", False, True)}
    with pytest.raises(ValueError, match="No step, scorer or splitter takes 'sample_weights'"):
        spied("Spy()").fit(X, Y, sample_weights=ROWS)


@pytest.mark.parametrize("cv", [None, 4, GroupKFold(3)], ids=str)
def test_near_duplicates_in_groups_score_at_chance(cv):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 5)
    X, y = (
        rng.random((100, 4))[groups] + rng.normal(0, 1e-3, (500, 4)),
        rng.integers(2, size=100)[groups],
    )
    for search in (
        spied("KNeighborsClassifier(1)", cv=cv, random_state=0),
        DataPipelineSearchCV(KNeighborsClassifier(1), n_iter=3, cv=cv, random_state=0),
    ):
        assert search.fit(X, y, groups=groups).best_score_ < 0.68
    assert spied("KNeighborsClassifier(1)", cv=None).fit(X, y).best_score_ > 0.95


def test_nested_in_a_pipeline_and_an_outer_loop(routing):
    search = spied("Spy()", cv=LeaveOneGroupOut())
    groups = np.arange(60) // 10
    params = {"sample_weight": ROWS, "groups": groups}
    if not routing:
        params = {f"grammarsearchcv__{name}": value for name, value in params.items()}
    outer = GroupKFold(2) if routing else 2
    nested = make_pipeline(FunctionTransformer(), search)
    fitted = cross_validate(
        nested, X, Y, params=params, cv=outer, return_estimator=True, error_score="raise"
    )
    assert [pipeline[-1].n_splits_ for pipeline in fitted["estimator"]] == [3, 3]
    assert all(aligned for _, aligned, _ in calls)


def test_wrappers_get_weights_and_groups(wine):
    X, y, weights = wine[0][:, :4], wine[1], np.arange(178.0)
    text = "RFE(DecisionTreeClassifier(max_depth=1))"
    own, named = (
        spied(text, scoring=s, random_state=0).fit(X, y, sample_weight=weights)
        for s in (None, "accuracy")
    )
    assert own.best_score_ == named.best_score_
    search = spied("LassoCV(cv=GroupKFold(2))", error_score="raise")
    assert search.fit(X, y, sample_weight=weights, groups=np.arange(178) % 9).best_score_ > 0


def test_a_validation_set_passes_through_the_steps_as_in_a_pipeline(wine):
    X, y = wine
    with config_context(enable_metadata_routing=True):
        model = HistGradientBoostingClassifier(early_stopping=True, max_iter=40, random_state=0)
        model.set_fit_request(X_val=True, y_val=True)
        pipeline = Pipeline([("s", StandardScaler()), ("h", model)], transform_input=["X_val"])
        settings, held_out = (
            {"cv": 2, "scoring": "neg_log_loss"},
            {"X_val": X[::3], "y_val": y[::3]},
        )
        grid = GridSearchCV(pipeline, {}, **settings).fit(X, y, **held_out)
        ours = DataPipelineSearchCV(pipeline, {"scale": [None]}, **settings).fit(X, y, **held_out)
    assert ours.best_score_ == grid.best_score_
    assert np.array_equal(ours.predict_proba(X), grid.predict_proba(X))


def test_a_parameter_for_a_step_of_a_nested_pipeline():
    model = Pipeline([("pre", Pipeline([("one", Spy("inner"))])), ("clf", Spy("model"))])
    DataPipelineSearchCV(model, {"scale": [None]}, cv=2).fit(X, Y, pre__one__sample_weight=ROWS)
    assert set(calls) == {("inner", True, False), ("model", False, False)}


def test_groups_reach_the_splitter_of_a_target_encoder():
    groups, codes = np.arange(60) % 15, X[:, :1] % 7
    search = spied("TargetEncoder(cv=GroupKFold(3)) SVC()", cv=GroupKFold(3), error_score="raise")
    search.fit(codes, Y, groups=groups)
    with config_context(enable_metadata_routing=True):
        plain = search.grammar_.build({}).fit(codes, Y, groups=groups)
        assert np.array_equal(search.decision_function(codes), plain.decision_function(codes))


def test_weights_reach_a_wrapped_model_that_knows_no_routing():
    catboost = pytest.importorskip("catboost")
    from sklearn.compose import TransformedTargetRegressor

    model = catboost.CatBoostRegressor(iterations=5, verbose=0, allow_writing_files=False)
    wrapped = TransformedTargetRegressor(model)
    X, y = np.arange(60.0)[:, None], np.arange(60.0) % 2
    grammar = Grammar("Model := wrapped", namespace={"wrapped": wrapped})
    search = GrammarSearchCV(grammar, cv=2).fit(X, y, sample_weight=1 + 50 * y)
    assert search.predict(X).min() > 0.9
