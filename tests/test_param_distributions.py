"""Code written for RandomizedSearchCV and GridSearchCV runs with only the class's name changed."""

import pickle

import numpy as np
import pandas as pd
import pytest
from mocks import Scripted, outcome
from scipy import sparse, stats
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_iris, make_blobs, make_multilabel_classification
from sklearn.decomposition import NMF, PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2, f_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import ComplementNB, GaussianNB
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_pge import DataPipelineSearchCV, GrammarSearchCV, inspection
from sklearn_pge.evaluation.evaluator import Evaluator

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = load_iris(return_X_y=True)


def as_grid_search(estimator, grid, *data, fit=None, **keywords):
    """Our search, after checking that it found all that GridSearchCV finds."""
    theirs = GridSearchCV(estimator, grid, **keywords).fit(*data, **fit or {})
    ours = GrammarSearchCV(estimator, grid, **keywords).fit(*data, **fit or {})
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key, expected in theirs.cv_results_.items():
        if key.startswith("param_"):
            assert ours.cv_results_[key].tolist() == expected.tolist()
        elif "_test_" in key or "_train_" in key:
            assert ours.cv_results_[key] == pytest.approx(expected)
    assert ours.best_params_ == theirs.best_params_
    assert type(ours.best_estimator_) is type(estimator)
    assert ours.best_estimator_.get_params().keys() == theirs.best_estimator_.get_params().keys()
    assert ours.score(*data) == pytest.approx(theirs.score(*data))
    return ours


def assert_rows_suit_set_params(search, estimator, *data):
    results = search.cv_results_
    for row in np.flatnonzero(results["status"] == "ok")[:3]:
        model = clone(estimator).set_params(**clone(results["params"][row], safe=False))
        score = cross_val_score(model, *data, cv=search.cv).mean()
        assert score == pytest.approx(results["mean_test_score"][row])


def test_whole_steps_in_a_list_of_grids():
    digits, labels = (part[:150] for part in load_digits(return_X_y=True))
    pipeline = Pipeline(
        [("scale", MinMaxScaler(clip=True)), ("reduce", "passthrough"), ("model", SVC())]
    )
    grids = [
        {"reduce": [PCA(), NMF(init="nndsvda", max_iter=20, random_state=0)], "model__C": [1, 9]}
        | {"reduce__n_components": [2, 8]},
        {"reduce": [SelectKBest(chi2)], "reduce__k": np.array([4, 16]), "model__C": [1]},
        {"reduce": ["passthrough", None]},
        {},
    ]
    search = as_grid_search(pipeline, grids, digits, labels, cv=2, n_jobs=1, pre_dispatch=2)
    assert list(search.best_estimator_.named_steps) == ["scale", "reduce", "model"]
    assert not hasattr(grids[0]["reduce"][0], "components_")
    assert grids[0]["reduce"][0].n_components is None


def test_a_random_search_of_one_model():
    model = SGDClassifier(penalty="elasticnet", random_state=0)
    space = {"average": [True, False], "l1_ratio": stats.uniform(0, 1)}
    space |= {"alpha": stats.expon(scale=0.01), "max_iter": stats.randint(5, 30)}
    search = GrammarSearchCV(model, param_distributions=space, n_iter=15, cv=3, random_state=0)
    results = search.fit(X, Y).cv_results_
    assert len(results["params"]) == 15
    assert [results[f"param_{key}"].dtype.kind for key in space] == ["b", "f", "f", "i"]
    assert search.best_estimator_.coef_.shape == (3, 4)
    assert search.best_estimator_.get_params().items() >= search.best_params_.items()
    assert_rows_suit_set_params(search, model, X, Y)


def test_a_column_transformer_with_mixed_types(wine):
    frame = pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 1] > 3.5, np.nan, X[:, 2])})
    frame["c"] = np.where(X[:, 3] > 1.6, "wide", "narrow")
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    categories = make_pipeline(OneHotEncoder(handle_unknown="ignore"), SelectKBest(k=1))
    columns = make_column_transformer((numbers, ["a", "b"]), (categories, ["c"]))
    pipeline = Pipeline([("prepare", columns), ("model", LogisticRegression())])
    grid = {
        "prepare__pipeline-1__simpleimputer__strategy": ["mean", "median"],
        "prepare__pipeline-1__standardscaler": [MinMaxScaler(), "passthrough"],
        "prepare__pipeline-2__selectkbest__score_func": [chi2, f_classif],
        "model__class_weight": [{0: 1, 1: 3, 2: 1}],
    }
    search = as_grid_search(pipeline, grid, frame, Y, cv=2)
    assert "'prepare__pipeline-1__simpleimputer__strategy'='mean' | 'median'" in str(
        search.grammar_
    )
    assert list(search.feature_names_in_) == ["a", "b", "c"]


def test_a_text_pipeline(capsys):
    words = np.random.default_rng(0).choice(list("abcdefgh"), (60, 6))
    texts = [" ".join(2 * word for word in row) for row in words]
    labels = ["yes" if "aa" in text else "no" for text in texts]
    pipeline = Pipeline([("words", TfidfVectorizer()), ("model", ComplementNB())])
    space = {"words__ngram_range": ((1, 1), (1, 2)), "words__min_df": range(1, 4)}
    space |= {"words__max_df": (0.9, 1.0), "model__alpha": np.logspace(-3, 3, 13)}
    search = GrammarSearchCV(pipeline, space, n_iter=8, cv=3, random_state=0, n_jobs=2, verbose=10)
    search.fit(texts, labels)
    assert all(search.best_params_[key] in list(values) for key, values in space.items())
    assert_rows_suit_set_params(search, pipeline, texts, labels)


def test_a_scorer_of_ones_own_gets_the_bare_model():
    points = make_blobs(90, centers=3, cluster_std=0.3, random_state=0)[0]
    points = np.random.default_rng(0).permutation(points)
    grid = {"n_components": range(1, 5), "covariance_type": ["spherical", "full"]}
    model = GaussianMixture(random_state=0)
    search = as_grid_search(model, grid, points, cv=2, scoring=lambda m, X, y=None: -m.bic(X))
    assert search.best_estimator_.means_.shape == (3, 2)


def test_a_density_without_a_target():
    search = as_grid_search(KernelDensity(), {"bandwidth": np.logspace(-1, 1, 4)}, X, cv=3)
    assert search.best_estimator_.sample(5).shape == (5, 4)
    assert search.score_samples(X).shape == (150,)


def test_several_metrics_and_training_scores():
    tree, metrics = DecisionTreeClassifier(random_state=0), {"a": "accuracy", "f": "f1_macro"}
    keywords = {"scoring": metrics, "refit": "f", "return_train_score": True, "error_score": 0}
    as_grid_search(tree, {"min_samples_split": range(2, 103, 50)}, X, Y, cv=3, **keywords)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_several_labels_for_each_row(form):
    rows, labels = make_multilabel_classification(60, random_state=0)
    model = OneVsRestClassifier(LogisticRegression())
    as_grid_search(model, {"estimator__C": [0.01, 1]}, rows, form(labels), cv=2, scoring="f1_micro")


def test_a_precomputed_kernel():
    as_grid_search(SVC(kernel="precomputed"), {"C": [0.01, 1]}, X @ X.T, Y, cv=3)


def test_metadata_for_a_step_of_a_nested_pipeline():
    inner = Pipeline([("scale", StandardScaler())])
    pipeline = Pipeline([("prepare", inner), ("model", KNeighborsClassifier())])
    fit = {"prepare__scale__sample_weight": (Y == 0) + 0.01}
    search = as_grid_search(pipeline, {"model__n_neighbors": [1, 9]}, X, Y, cv=3, fit=fit)
    assert search.best_estimator_["prepare"]["scale"].mean_[2] < 2


def test_the_listed_models_tell_the_task_and_the_winner_the_methods():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", "passthrough")])
    assert is_classifier(GrammarSearchCV(pipeline, {"model": [SVC(), GaussianNB()]}))
    search = GrammarSearchCV(SGDClassifier(), {"loss": ["log_loss"]}, cv=2)
    assert search.fit(X, Y).predict_proba(X).shape == (150, 3)
    search = GrammarSearchCV(SGDClassifier(loss="log_loss"), {"loss": ["hinge"]}, cv=2)
    assert not hasattr(search.fit(X, Y), "predict_proba")


class Layers:
    def rvs(self, random_state):
        return tuple(random_state.randint(1, 3, random_state.randint(1, 3)).tolist())


class Halves:
    def rvs(self, random_state):
        return random_state.randint(1, 500) / 2


@pytest.mark.parametrize(
    ("values", "is_valid"),
    [
        (stats.uniform(0, 1), lambda v: 0 < v < 1),
        (stats.loguniform(0.1, 1), lambda v: 0.1 <= v < 1),
        (stats.geom(0.01), lambda v: type(v) is int and v > 0),
        (stats.poisson(2), lambda v: type(v) is int),
        (stats.rv_discrete(values=([2, 7], [0.5, 0.5])), lambda v: v in (2, 7)),
        (Layers(), lambda v: type(v) is tuple),
        (Halves(), lambda v: v % 0.5 == 0),
        (range(10**9), lambda v: type(v) is int),
        (range(0, 10**6, 7), lambda v: v % 7 == 0),
        ([1, 1.0, True, None, np.inf, np.nan, [1], "a'\n", np.eye(2), max], lambda v: True),
    ],
)
def test_each_value_is_the_users_and_builds_the_same_again(values, is_valid):
    search = GrammarSearchCV(KNeighborsClassifier(), {"metric_params": values})
    grammar = pickle.loads(pickle.dumps(search._grammar(X, Y, None)))
    ends = [
        grammar.derive(lambda s, k=k: s.options[-k] if s.options else s.node.from_unit(k))
        for k in (0, 1)
    ]
    for derivation in [*ends, *map(grammar.sample, range(40))]:
        value = derivation.params["metric_params"]
        assert is_valid(value)
        for source in (derivation, derivation.params):
            assert repr(grammar.build(source).metric_params) == repr(value)


def test_the_best_number_is_refined():
    def closeness(model, X, y):
        return -abs(model.quality - 0.83)

    search = GrammarSearchCV(Scripted(), {"quality": stats.uniform(0, 1)}, n_iter=30, cv=2)
    search.set_params(scoring=closeness, random_state=0).fit(X, Y)
    tried = search.cv_results_["param_quality"]
    assert (abs(tried - 0.83) < 0.05).sum() >= 8  # three at random
    assert search.best_params_["quality"] == pytest.approx(0.83, abs=0.01)


def test_a_large_grid_is_searched_and_not_listed():
    grid = {"alpha": np.logspace(-3, 3, 101), "fit_intercept": [True, False]}
    assert len(GrammarSearchCV(Ridge(), grid, cv=2).fit(X, Y).cv_results_["params"]) == 50


@pytest.mark.parametrize(
    ("estimator", "space", "message"),
    [
        (SVC(), None, "param_distributions must be a dict"),
        (SVC(), [{"C": [1]}, 3], "param_distributions must be a dict"),
        (SVC(), {"kernal": ["rbf"]}, "Did you mean 'kernel'"),
        (SVC(), {"kernel": "rbf"}, "values of kernel must be a list"),
        (SVC(), {"C": []}, "at least one value"),
        (SVC, {"C": [1]}, "needs an estimator instance"),
        ("classification", {"C": [1]}, "needs an estimator instance"),
    ],
)
def test_a_mistake_is_named(estimator, space, message):
    with pytest.raises((TypeError, ValueError), match=message):
        GrammarSearchCV(estimator, space).fit(X, Y)


@parametrize_with_checks(
    [GrammarSearchCV(Ridge(), {"alpha": [0.1, 1.0]}, cv=2, error_score="raise")]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def searches():
    pipeline = Pipeline([("scale", None), ("model", SVC())])
    space = [
        {"scale": [StandardScaler(), None], "model__C": stats.expon(scale=9)},
        {"model": [KNeighborsClassifier()], "model__n_neighbors": stats.randint(1, 30)},
    ]
    keywords = {"n_iter": 10, "cv": 2, "random_state": 0}
    tuned = {"C": stats.loguniform(2, 100)}
    return [
        GrammarSearchCV(pipeline, space, **keywords),
        GrammarSearchCV(SVC(), tuned, **keywords),
        DataPipelineSearchCV(SVC(), param_distributions=tuned, **keywords),
    ]


@pytest.mark.parametrize("search", searches())
def test_it_resumes_pickles_and_can_be_inspected(search, tmp_path, monkeypatch):
    first = clone(search).set_params(checkpoint=tmp_path).fit(X, Y)
    fits, run = [], Evaluator.run
    monkeypatch.setattr(Evaluator, "run", lambda *a: fits.append(a) or run(*a))
    again = pickle.loads(pickle.dumps(clone(first).fit(X, Y)))
    assert repr(outcome(again)) == repr(outcome(first))
    assert len(fits) == 2  # one fold to check the journal, and the refit
    exec(inspection.to_python(again), code := {})
    assert type(code["pipeline"]) is type(again.best_estimator_)
    assert np.array_equal(code["pipeline"].fit(X, Y).predict(X), again.predict(X))
    assert inspection.leaderboard(again).index[0] == again.best_index_


def test_the_report_names_the_users_keys(tmp_path):
    pytest.importorskip("matplotlib")
    search = searches()[0].fit(X, Y)
    inspection.write_report(search, tmp_path / "report.html")
    assert "model__n_neighbors" in (tmp_path / "report.html").read_text()
    best = search.learned_grammar_.with_starts([search.best_params_])
    assert GrammarSearchCV(best, n_iter=1, cv=2).fit(X, Y).best_params_ == search.best_params_


def test_an_ensemble_of_bare_models():
    space = {"n_neighbors": [1, 5, 25]}
    search = GrammarSearchCV(KNeighborsClassifier(), space, ensemble_size=3, cv=3).fit(X, Y)
    mean = sum(weight * model.predict_proba(X) for model, weight in search.ensemble_)
    assert search.predict_proba(X) == pytest.approx(mean)


@pytest.mark.parametrize("space", ["auto", {"scale": [None, StandardScaler()]}])
@pytest.mark.parametrize("low", [0.001, 0.1])
def test_a_model_is_tuned_with_its_preprocessing(wine, space, low):
    model, tuned = SVC(C=0.01), {"C": stats.loguniform(low, 100)}
    search = DataPipelineSearchCV(model, space, param_distributions=tuned, n_iter=12, cv=3)
    search.set_params(random_state=0).fit(*wine)
    assert search.baseline_score_ == cross_val_score(model, *wine, cv=3).mean()
    assert search.cv_results_["params"][0]["C"] == 0.01
    assert search.best_score_ > 0.95  # which takes both scaling and a larger C
    assert search.best_params_["C"] == search.best_estimator_[-1].C
    rebuilt = search.grammar_.build(search.best_params_)
    assert cross_val_score(rebuilt, *wine, cv=3).mean() == search.best_score_
