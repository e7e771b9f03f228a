"""Shared work never changes a score, and is really shared."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from mocks import Counted, X, Y, scripted
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import cross_validate
from sklearn.tree import DecisionTreeClassifier

from sklearn_pge import DataPipelineSearchCV, Grammar, GrammarSearchCV
from sklearn_pge.evaluation.sharing.cache import Cache

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def assert_scores_are_plain(search, X, y):
    search.set_params(cv=3, racing=False, random_state=0, error_score="raise").fit(X, y)
    for row, params in enumerate(search.cv_results_["params"]):
        expected = cross_validate(search.grammar_.build(params), X, y, cv=3, scoring=search.scoring)
        actual = [search.cv_results_[f"split{k}_test_score"][row] for k in range(3)]
        assert actual == expected["test_score"].tolist(), params
    plain = clone(search.best_estimator_).fit(deepcopy(X), y)
    assert np.array_equal(search.predict_proba(deepcopy(X)), plain.predict_proba(deepcopy(X)))
    return plain


def exhaustive(text, **keywords):
    grammar = Grammar(text, namespace={"Counted": Counted})
    return GrammarSearchCV(grammar, strategy="exhaustive", scoring="neg_log_loss", **keywords)


@pytest.mark.parametrize("cache_size", [0, 60_000, 2**30])
def test_steps_that_write_into_their_input(wine, cache_size):
    text = """P := (Counted(1) | StandardScaler(copy=False)) (none | Counted(2))
                   make_union(MinMaxScaler() Counted(3), Counted(0) | PCA(2, copy=False))
                   GaussianNB()"""
    X = wine[0].copy()
    assert_scores_are_plain(exhaustive(text, cache_size=cache_size), X, wine[1])
    assert np.array_equal(X, wine[0])


def test_large_arrays_are_lent_read_only_to_scikit_learn_alone(wine, monkeypatch):
    monkeypatch.setattr("sklearn_pge.evaluation.sharing.steps._LARGE_BYTES", 0)
    text = """P := (Counted(1) | StandardScaler(copy=False) | SimpleImputer(copy=False))
                   (none | PCA(3) | KMeans(3, copy_x=False))
                   (GaussianNB() | BaggingClassifier(Counted(2) GaussianNB(), 2))"""
    X = wine[0].copy()
    assert_scores_are_plain(exhaustive(text), X, wine[1])
    assert np.array_equal(X, wine[0])


def test_the_papers_space(wine):
    tree = DecisionTreeClassifier(random_state=0)
    assert_scores_are_plain(
        DataPipelineSearchCV(tree, "dolap2019", strategy="random", n_iter=15), *wine
    )


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_column_transformers_and_unions_on_frames(wine, output):
    frame = pd.DataFrame(wine[0][:, :3], columns=["a", "b", "c"]).assign(kind=np.arange(178) % 9)
    text = """
        P := ColumnTransformer([
                 ("numbers", none | StandardScaler() PCA(1), ["a", "b"]),
                 ("kinds", TargetEncoder(), make_column_selector("kind")),
                 ("empty", PCA(), [])], remainder="drop" | "passthrough")
             FeatureUnion([("pca", PCA(1)), ("rest", none | MinMaxScaler())],
                          transformer_weights=None | {"pca": 3})
             LogisticRegression()
    """
    search = exhaustive(text)
    with config_context(transform_output=output):
        plain = assert_scores_are_plain(search, frame, wine[1])
        names = search.best_estimator_[:-1].get_feature_names_out()
    assert names.tolist() == plain[:-1].get_feature_names_out().tolist()
    assert search.feature_names_in_.tolist() == ["a", "b", "c", "kind"]


def test_one_count_serves_every_vocabulary_size():
    rng = np.random.default_rng(0)
    words = [f"{stem}{i}" for i in range(40) for stem in ("wort", "año", "語句")]
    texts = [" ".join(rng.choice(words[i % 2 * 10 :], 15)) for i in range(90)]
    text = """P := CountVectorizer(ngram_range=(1, 2), min_df=1 | 2, binary=False | True,
                                   max_features=7 | 150 | 100000)
                   TfidfTransformer() LogisticRegression()"""
    search = exhaustive(text)
    plain = assert_scores_are_plain(search, texts, np.arange(90) % 2)
    assert search.best_estimator_[0].vocabulary_ == plain[0].vocabulary_


@pytest.mark.parametrize(
    ("text", "distinct"),
    [
        ("Counted(1) (none | MinMaxScaler()) S(i(1, 5))", 1),
        ("make_union(Counted(1 | 2), PCA(1 | 2)) S()", 2),
        ("ColumnTransformer([('a', Counted(1), [0]), ('b', PCA(1) | none, [1])]) S()", 1),
        ("(none | StandardScaler(with_mean=False, with_std=False)) Counted(1) S()", 1),
    ],
    ids=["prefix", "union", "columns", "no change"],
)
def test_a_shared_step_is_fitted_once_in_each_fold(text, distinct):
    Counted.fits = 0
    scripted(text, {"Counted": Counted}, refit=False).fit(X, Y)
    assert Counted.fits == 2 * distinct


def test_the_cache_keeps_to_its_size():
    cache = Cache(1_000_000)
    for number in range(50):
        array = np.zeros(10_000)
        cache.put(bytes([number]), array, array)
        cache.get(bytes([0]))
    kept = [number for number in range(50) if cache.get(bytes([number])) is not None]
    assert kept == [0, *range(39, 50)]
    assert cache.size <= 1_000_000


def test_polynomial_features_too_large_to_hold_are_refused():
    wide = np.random.default_rng(0).random((1000, 5000))
    search = scripted("(PolynomialFeatures(3) | PolynomialFeatures() | none) S()", cv=None)
    with pytest.warns(FitFailedWarning, match="PolynomialFeatures would make"):
        search.fit(wide, np.arange(1000) % 2)
    assert search.cv_results_["status"].tolist() == ["invalid", "invalid", "ok"]


def test_built_in_candidates_share_frames_unharmed():
    frame = pd.DataFrame(np.random.default_rng(0).random((120, 3)), columns=["a", "b", "c"])
    frame, y = frame.assign(kind=["x", "y", "z"] * 40), frame["a"] > 0.5
    search = GrammarSearchCV(n_iter=14, cv=2, racing=False, error_score="raise", random_state=0)
    expected = clone(search).fit(frame, y).cv_results_["mean_test_score"]
    with config_context(transform_output="pandas"):
        found = search.fit(frame, y).cv_results_["mean_test_score"]
    assert found == pytest.approx(expected, abs=0.05)


class Parser(Counted):
    def __is_rowwise__(self):
        return True


def test_a_first_step_that_learns_nothing_reads_x_once(wine):
    Counted.fits = 0
    grammar = Grammar("P := Parser(1) (none | PCA(2)) GaussianNB()", namespace={"Parser": Parser})
    search = GrammarSearchCV(grammar, scoring="neg_log_loss").fit(*wine)
    assert Counted.fits == 1
    assert_scores_are_plain(search, *wine)
