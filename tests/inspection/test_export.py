import ast
import gzip
import pickle
import re
import subprocess
import sys
import warnings
from functools import partial
from operator import add, attrgetter, itemgetter, methodcaller
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.special
from planted import Planted
from raw_tables import messy_frame, texts
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.datasets import load_diabetes, load_iris
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.impute import IterativeImputer
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from stored_calls import calls

from sklearn_pge import (
    ColumnReader,
    DataPipelineSearchCV,
    Grammar,
    GrammarSearchCV,
    builtin_grammar,
)
from sklearn_pge.derived import derived_features
from sklearn_pge.inspection import to_python, write_report
from sklearn_pge.inspection.inlining import package_source

pytestmark = pytest.mark.filterwarnings("ignore")

AWKWARD = ['"""', "it's", "a\\b", "two\nlines", "{x}", "# no comment", "日本語", "class", "np"]
WITHOUT_US = """
import pickle, sys
sys.modules["sklearn_pge"] = None
found = {}
for name, (source, X, y, method) in pickle.load(open(sys.argv[1], "rb")).items():
    exec(source, scope := {})
    found[name] = getattr(scope["pipeline"].fit(X, y), method)(X)
pickle.dump(found, open(sys.argv[1], "wb"))
"""


def run(source):
    exec(source, scope := {})
    return scope["pipeline"]


def holding(value):
    """A search whose only pipeline has `value` as a parameter."""
    namespace = {"M": Planted(len), "value": value}
    search = GrammarSearchCV(Grammar("Model := GaussianNB()"), cv=2)
    search.fit([[0], [1], [2], [3]], [0, 1, 0, 1])
    search.grammar_ = Grammar("Model := M(a=value)", namespace=namespace)
    return search


def test_tables_and_text_predict_the_same_without_this_package(tabular, preprocessing, tmp_path):
    frame, labels = messy_frame(60)
    frame = frame.assign(wait=frame["joined"] - frame["joined"].min())
    awkward = frame.set_axis([*AWKWARD, *frame.columns[len(AWKWARD) :]], axis=1)
    X, y = load_diabetes(return_X_y=True)
    sparse = scipy.sparse.csr_array(X > 0.02)
    named = Pipeline([("scale", StandardScaler().set_output(transform="pandas"))])
    pick = ColumnTransformer([("import", IterativeImputer(), make_column_selector("petal"))])
    own = Grammar("Model := named pick GaussianNB()", namespace={"named": named, "pick": pick})
    unlike = Grammar("Model := Ridge(alpha=0.1) | KNeighborsRegressor()")
    quick = partial(GrammarSearchCV, n_iter=2, cv=2, random_state=0)
    cases = {
        "awkward names": (quick(), awkward, labels),
        "mixed names": (quick(), frame.rename(columns={"age": 3}), labels),
        "texts": (quick(), *texts(60)),
        "sparse": (quick("regression"), sparse, y),
        "ensemble": (quick(n_iter=5, ensemble_size=3), frame.drop(columns="notes"), labels),
        "mean": (quick(unlike, ensemble_size=2, racing=False), X, y),
        "ngrams": (DataPipelineSearchCV(GaussianNB(), "ngrams", n_iter=2, cv=2), *texts(60)),
        "set_output": (quick(own), *load_iris(return_X_y=True, as_frame=True)),
    }
    cases = {name: (search.fit(X, y), X, y) for name, (search, X, y) in cases.items()}
    cases |= {"tabular": tabular, "preprocessing": preprocessing}
    assert len(cases["mean"][0].ensemble_) > 1
    jobs = {}
    for name, (search, X, y) in cases.items():
        method = "predict_proba" if hasattr(search, "predict_proba") else "predict"
        jobs[name] = to_python(search), X, y, method
        assert "pickle" not in jobs[name][0]
        assert "sklearn_pge" not in jobs[name][0]
        assert not re.search(r"from \S*\._", jobs[name][0])
    file = tmp_path / "jobs.pickle"
    file.write_bytes(pickle.dumps(jobs))
    subprocess.run([sys.executable, "-W", "ignore", "-c", WITHOUT_US, file], check=True)
    for name, found in pickle.loads(file.read_bytes()).items():
        search, X, _ = cases[name]
        np.testing.assert_allclose(
            found, getattr(search, jobs[name][3])(X), 1e-7, 1e-9, err_msg=name
        )


def test_a_winner_that_imports_the_reader_is_short(data_dir):
    X = pd.read_csv(data_dir / "tabular" / "bird-strikes.csv.gz", nrows=2000)
    y = X.pop("target")
    search = GrammarSearchCV(n_iter=1, cv=2, random_state=0).fit(X, y)
    source = to_python(search, standalone=False)
    assert "from sklearn_pge import ColumnReader" in source
    np.testing.assert_allclose(run(source).fit(X, y).predict_proba(X), search.predict_proba(X))
    search.cv_results_["params"] = list(search.grammar_.starts)
    for row, start in enumerate(search.grammar_.starts):
        pipeline = search.grammar_.build(start)
        source = to_python(search, row, standalone=False)
        assert len(source.splitlines()) <= 60
        assert derived_features(run(source)) == derived_features(pipeline)
        # scikit-learn cuts the middle out of a long repr.
        assert type(pipeline[-1]).__name__ in str(pipeline) or start["Family"] == "Stacked"


def test_no_two_modules_of_the_reader_define_the_same_name():
    source, _ = package_source(ColumnReader.__module__)
    names = [
        getattr(node, "name", None) or node.targets[0].id
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign)
    ]
    assert len(names) == len(set(names)) > 50


@pytest.mark.parametrize("name", ["regression", "auto", "own-ensemble"])
def test_a_search_of_0_4_0_is_written_as_source_and_as_a_report(name, tmp_path):
    file = Path(__file__).parents[1] / "stored" / "0.4.0" / name / "search.pickle.gz"
    stored, (_, X, y) = pickle.loads(gzip.decompress(file.read_bytes())), calls()[name]
    pipeline = run(to_python(stored["search"]))
    np.testing.assert_allclose(pipeline.fit(X, y).predict(X), stored["predictions"], 1e-5)
    if name != "own-ensemble":
        write_report(stored["search"], tmp_path / "report.html")
        assert "convert values" in (tmp_path / "report.html").read_text()


def test_knowledge_pipelines_predict_the_same(knowledge):
    search, X, y = knowledge
    assert run(to_python(search)).fit(X, y).predict(X) == search.predict(X)


def described(value):
    """All parameters at any depth, in a form that compares by value."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        return type(value), described(value.get_params(deep=False))
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), [described(item) for item in value]
    return repr(value)


@pytest.mark.parametrize("kind", ["classification", "regression", "knowledge"])
def test_any_candidate_of_the_built_in_grammars_is_rebuilt(kind, knowledge):
    search = pickle.loads(pickle.dumps(knowledge[0]))
    if kind != "knowledge":
        frame, labels = messy_frame(90)
        y = labels if kind == "classification" else np.arange(1.0, 91) ** 2
        search.grammar_ = builtin_grammar(frame, y, kind).with_seed(3)
    search.cv_results_["params"] = [search.grammar_.sample(seed).params for seed in range(30)]
    for row, params in enumerate(search.cv_results_["params"]):
        source = to_python(search, row, standalone=False)
        assert "pickle" not in source
        assert described(run(source)) == described(search.grammar_.build(params))


@pytest.mark.parametrize(
    "value",
    [
        *AWKWARD,
        "both ' and \"",
        "\ud800\0",
        b"\xff",
        [(1,), (), {"a": (2,)}, {(1, 2): -np.inf}, {3}, frozenset("a")],
        ("x" * 100,),
        [f"column {number}" for number in range(300)],
        [range(1, 9, 2), slice(None, 3), Path("a b")],
        [np.float32(0.5), np.dtype("int8"), np.float32, int, np.array([[1, 2]], "int16")],
        [pd.NA, pd.Timedelta(1), pd.Timestamp("2020-06-01", tz="Europe/Paris"), pd.Index(["a"])],
        [np.log1p, scipy.special.expit, add, str.strip, pd.Series.abs, re.compile("a", re.I)],
        [attrgetter("a.b"), itemgetter("a", 1), methodcaller("f", 1, key=len)],
        partial(np.quantile, np.arange(3.0), **{"not a name": 1}),
        partial(dict, **{"class": 2}),
        KFold(3, shuffle=True, random_state=1),
        2 * RBF([1.0, 2.0]) + WhiteKernel(),
        FunctionTransformer(feature_names_out="one-to-one"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_values_are_written_as_source(value):
    source = to_python(holding(value))
    ast.parse(source.encode())
    assert "pickle" not in source
    assert described(run(source)[0].a) == described(value)


def test_what_has_no_source_is_pickled_with_a_warning():
    frozen = FrozenEstimator(StandardScaler().fit([[0], [4]]))
    with pytest.warns(UserWarning, match="<lambda>, FrozenEstimator"):
        source = to_python(holding([lambda x: x + 1, frozen]))
    function, scaler = run(source)[0].a
    assert function(1) == 2
    assert joblib.hash(clone(scaler)) == joblib.hash(frozen)
    with pytest.raises(ValueError, match="neither written nor pickled"):
        to_python(holding(n for n in range(3)))


def test_own_classes_are_imported_and_clashing_names_kept_apart(monkeypatch):
    mine = type("StandardScaler", (Planted,), {"__module__": "__main__"})
    monkeypatch.setattr(sys.modules["__main__"], "StandardScaler", mine, raising=False)
    with warnings.catch_warnings(action="error"):
        source = to_python(holding([StandardScaler(), mine(b=2)]))
    assert "from planted import Planted" in source
    assert list(map(type, run(source)[0].a)) == [StandardScaler, mine]


def test_a_search_that_did_not_refit_or_name_a_winner():
    grammar = Grammar("Model := DummyClassifier() | GaussianNB()")
    search = GrammarSearchCV(grammar, scoring=["accuracy", "f1_macro"], refit=False)
    assert type(run(to_python(search.fit(*load_iris(return_X_y=True))))[0]) is GaussianNB
    with pytest.raises(ValueError, match="index == 2"):
        to_python(search, 2)


@pytest.mark.parametrize("splitter", ["GroupKFold", "KFold"])
def test_code_says_where_it_needs_groups(splitter):
    X, y = load_iris(return_X_y=True)
    groups = np.arange(len(y)) % 15
    grammar = Grammar(f"Model := TargetEncoder(cv={splitter}(n_splits=3)) GaussianNB()")
    search = GrammarSearchCV(grammar, cv=2, random_state=0).fit(X, y, groups=groups)
    source = to_python(search)
    assert ("groups" in source) == (splitter == "GroupKFold")
    if "groups" in source:
        exec(source.replace("#     ", ""), scope := {"X": X, "y": y, "groups": groups})
        np.testing.assert_allclose(scope["pipeline"].predict_proba(X), search.predict_proba(X))
