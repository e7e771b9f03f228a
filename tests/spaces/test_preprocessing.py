"""The four kinds of space, and their baselines."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from raw_tables import messy_frame, texts
from scipy import sparse, stats
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2, f_classif
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_pge.grammar import Grammar
from sklearn_pge.spaces import preprocessing_grammar

X, y = load_iris(return_X_y=True)
INCOMPLETE = np.where(np.arange(X.size).reshape(X.shape) % 7 == 0, np.nan, X)


def names(pipeline):
    return [type(step).__name__ for step in pipeline]


def baseline(estimator, space, X=X, y=y):
    grammar = preprocessing_grammar(estimator, space, X, y)
    return names(grammar.build(grammar.starts[0]).fit(X, y))[:-1]


@pytest.mark.parametrize("space", ["auto", "dolap2019"])
@pytest.mark.parametrize("data", [X, pd.DataFrame(X), X.tolist(), (X * 10).astype(int)])
def test_clean_numbers_have_a_bare_baseline(space, data):
    has_imputer = space == "auto" and isinstance(data, pd.DataFrame)
    assert baseline(SVC(), space, data) == ["SimpleImputer"] * has_imputer


def test_the_baseline_holds_only_what_the_estimator_needs():
    assert baseline(SVC(), "auto", INCOMPLETE) == ["SimpleImputer"]
    assert baseline(DecisionTreeClassifier(), "auto", INCOMPLETE) == []
    assert baseline(MultinomialNB(), "auto", X - 3) == ["MinMaxScaler"]
    assert baseline(SVC(), "auto", sparse.csr_array(X)) == []
    assert baseline(GaussianNB(), "auto", sparse.csr_array(X)) == ["FunctionTransformer"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [LogisticRegression(C=3), MultinomialNB(), HistGradientBoostingClassifier(max_iter=2), Ridge()],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.parametrize("data", ["frame", "texts", "missing", "sparse"])
def test_auto_proposes_only_what_the_estimator_takes(estimator, data):
    features, labels = {
        "frame": messy_frame(80),
        "texts": texts(80),
        "missing": (INCOMPLETE - 3, y > 0),
        "sparse": (sparse.csr_array(INCOMPLETE), y > 0),
    }[data]
    labels = np.unique(labels, return_inverse=True)[1]
    grammar = preprocessing_grammar(estimator, "auto", features, labels)
    for params in [*grammar.starts, *(grammar.sample(seed) for seed in range(6))]:
        pipeline = grammar.build(params).fit(features[::2], labels[::2])
        assert np.isfinite(pipeline.predict(features[1::2])).all()
        assert pipeline[-1].get_params() == estimator.get_params()


def test_auto_leaves_alone_an_estimator_that_reads_the_data_itself():
    sentences, labels = ["good day", "bad day"] * 5, [0, 1] * 5
    estimator = make_pipeline(TfidfVectorizer(), SVC())
    with pytest.warns(UserWarning, match="takes its input as it is given"):
        assert baseline(estimator, "auto", sentences, labels) == ["TfidfVectorizer"]


def test_dolap2019_is_the_space_of_the_published_tables(data_dir):
    table = pd.read_csv(data_dir / "dpso-tables" / "iris-svm.csv.gz").drop(columns=["mean", "std"])
    published = {frozenset(row.dropna().items()) for _, row in table.iterrows()}

    def as_row(params):
        row = {step: params.pop(step) for step in ("rebalance", "normalizer", "features")}
        for key, value in params.items():
            owner, parameter = key.split("__")
            step = next((step for step in row if row[step] == owner), f"features__{owner.lower()}")
            row[f"{step}__{parameter}"] = "%d-%d" % value if type(value) is tuple else value  # noqa: UP031
        return frozenset(row.items())

    grammar = preprocessing_grammar(SVC(), "dolap2019", X, y)
    assert grammar.count() == len(published) == 4750
    assert {as_row(derivation.params) for derivation in grammar.derivations()} == published


def test_dolap2019_builds_the_plain_classes():
    grammar = preprocessing_grammar(SVC(), "dolap2019", X, y)
    pipeline = grammar.build(
        {"rebalance": "NearMiss", "normalizer": "RobustScaler", "features": "FeatureUnion"}
        | {"PCA__n_components": 2, "SelectKBest__k": 3}
    )
    assert names(pipeline) == ["NearMiss", "RobustScaler", "FeatureUnion", "SVC"]
    assert pipeline.fit(X, y)[-1].n_features_in_ == 5


def test_dolap2019_resamples_polars_frames_and_no_regression_target():
    frame = pl.DataFrame(X)
    grammar = preprocessing_grammar(SVC(), "dolap2019", frame, y)
    assert grammar.build({"rebalance": "SMOTE"}).fit(frame[20:], y[20:]).score(frame, y) > 0.9
    assert preprocessing_grammar(Ridge(), "dolap2019", X, X[:, 0]).count() == 475


def test_ngrams():
    sentences, labels = texts(40)
    for data in (sentences, pd.Series(sentences), pd.DataFrame({"text": sentences})):
        grammar = preprocessing_grammar(SVC(), "ngrams", data, labels)
        counters = [grammar.build(derivation)[-2] for derivation in grammar.derivations()]
        assert [(c.ngram_range, c.max_features, c.stop_words) for c in counters] == [
            ((1, n), k, "english")
            for n in range(1, 6)
            for k in (10, 100, 1000, 5000, 10000, 50000, 100000)
        ]
        assert baseline(GaussianNB(), "ngrams", data, labels)[-2] == "CountVectorizer"
    with pytest.raises(ValueError, match="needs text"):
        preprocessing_grammar(SVC(), "ngrams", X, y)


def test_a_dict_of_steps():
    scaler = StandardScaler(with_mean=False)
    space = {
        "re-balance": ["passthrough", (SMOTE(), {"k_neighbors": np.arange(2, 4)})],
        "scale": [scaler, MinMaxScaler(), None],
        "reduce": [PCA(), SelectKBest(), None],
        "reduce__n_components": stats.randint(1, 4),
        "reduce__score_func": [chi2, f_classif],
    }
    grammar = pickle.loads(pickle.dumps(preprocessing_grammar(SVC(C=5), space, X, y)))
    assert grammar.count() == 3 * 3 * 6
    assert baseline(SVC(), space) == []
    pipeline = grammar.build({"reduce": "SelectKBest", "SelectKBest__score_func": "chi2"})
    assert (pipeline[0].with_mean, pipeline[1].score_func, pipeline[2].C) == (False, chi2, 5)


def test_a_space_without_skippable_steps_gains_the_bare_baseline():
    for space in (
        {"scale": [StandardScaler(), MinMaxScaler()]},
        Grammar("Pipeline := StandardScaler() | MinMaxScaler()"),
    ):
        assert preprocessing_grammar(SVC(), space, X, y).count() == 3
        assert baseline(SVC(), space) == []


def test_the_baseline_keeps_those_of_the_users_steps_that_the_data_needs():
    space = {"impute": [None, KNNImputer(), SimpleImputer()], "scale": [StandardScaler(), None]}
    assert baseline(SVC(), space, INCOMPLETE) == ["KNNImputer"]
    assert preprocessing_grammar(SVC(), space, INCOMPLETE, y).count() == 6

    sentences, labels = ["good day", "bad day"] * 5, [0, 1] * 5
    space = {"count": [CountVectorizer(), CountVectorizer(binary=True)], "idf": TfidfTransformer()}
    assert baseline(SVC(), space, sentences, labels) == ["CountVectorizer"]
    records = [{"word": sentence} for sentence in sentences]
    assert baseline(Ridge(), {"read": DictVectorizer()}, records, labels) == ["DictVectorizer"]

    frame, labels = messy_frame(40)
    own = make_column_transformer((OneHotEncoder(), ["colour"]))
    grammar = preprocessing_grammar(SVC(), {"encode": [None, own]}, frame, labels)
    assert repr(grammar.build(grammar.starts[0])[0]) == repr(own)


@pytest.mark.parametrize("estimator", [SVC(), DecisionTreeClassifier()])
@pytest.mark.parametrize("data", [messy_frame(40), (INCOMPLETE, y)])
def test_raw_data_is_prepared_for_steps_that_cannot_read_it(estimator, data):
    space = {"scale": [None, StandardScaler()], "reduce": [None, PCA(2)]}
    grammar = preprocessing_grammar(estimator, space, *data)
    for derivation in grammar.derivations():
        assert len(grammar.build(derivation).fit(*data).predict(data[0])) == len(data[1])
    assert not {"StandardScaler", "PCA"} & set(baseline(estimator, space, *data))


def test_a_grammar_keeps_its_names_recursion_and_starts():
    space = Grammar(
        "Pipeline := estimator | estimator Pipeline\nestimator := Baseline | Normalizer()",
        namespace={"Baseline": StandardScaler()},
        max_depth=2,
        starts=[{"estimator": "Normalizer"}],
    )
    grammar = preprocessing_grammar(SVC(), space, X, y)
    assert grammar.count() == space.count() + 1
    assert [names(grammar.build(start)) for start in grammar.starts] == [
        ["SVC"],
        ["Normalizer", "SVC"],
    ]


@pytest.mark.parametrize(
    "distribution",
    [
        stats.uniform(2, 3),
        stats.loguniform(0.01, 100),
        stats.loguniform(0.01, 100, loc=5),
        stats.expon(scale=4),
        stats.norm(10, 2),
        stats.randint(3, 9, loc=1),
        stats.poisson(3),
        stats.poisson(3000),
        stats.Normal(mu=1, sigma=2),
    ],
)
def test_distributions_are_honoured_as_themselves(distribution):
    space = {"cut": Binarizer(), "cut__threshold": distribution}
    grammar = preprocessing_grammar(SVC(), space, X, y).replace(Pipeline="Prepared estimator")
    drawn = np.array([grammar.build(grammar.sample(seed))[0].threshold for seed in range(400)])
    points = np.unique(drawn)
    assert np.abs((drawn[:, None] <= points).mean(axis=0) - distribution.cdf(points)).max() < 0.09
    is_discrete = isinstance(getattr(distribution, "dist", None), stats.rv_discrete)
    assert (drawn.dtype.kind == "i") == is_discrete


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("dolap", "dolap2019"),
        ([PCA()], "a name, a Grammar or a dict"),
        ({}, "no steps"),
        ({"reduce": []}, "no alternatives"),
        ({"reduce": [PCA]}, "estimator instance"),
        ({"reduce": PCA(), "reduc__whiten": [True]}, "no step 'reduc'"),
        ({"reduce": PCA(), "reduce__whitn": [True]}, "whiten"),
        ({"reduce": (PCA(), {"k": [1]})}, "no parameter 'k'"),
        ({"reduce": PCA(), "reduce__svd_solver": "full"}, "must be a list"),
        ({"model": [SVC()], "scale": [StandardScaler()]}, "preprocessing steps only"),
        (Grammar("Pipeline := PCA() SVC()"), "preprocessing steps only"),
    ],
)
def test_mistakes_in_a_space_are_named(space, message):
    with pytest.raises((TypeError, ValueError), match=message):
        preprocessing_grammar(SVC(), space, X, y)
