"""Winners leave the process in which they were found, and predict the same."""

import pickle
import subprocess
import sys

import cloudpickle
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from raw_tables import messy_frame, texts
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_pge import ColumnReader, Grammar, GrammarSearchCV, builtin_grammar, save_standalone

pytestmark = pytest.mark.filterwarnings("ignore")

FRAME, LABELS = messy_frame(90)
FRAME = FRAME.assign(first=np.resize([0, 1], 90), second=np.resize(["a", "a", "b", "b"], 90))
ELSEWHERE = """
import pathlib, pickle, sys

class Absent:
    def find_spec(name, *_):
        if name in ("sklearn_pge", "pyarrow"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent)
import joblib

for path, X, expected in pickle.load(sys.stdin.buffer):
    assert (joblib.load(path).predict_proba(X) == expected).all(), path
"""


def search(X, y=LABELS, **options):
    return GrammarSearchCV(**{"n_iter": 1, "cv": 2, "random_state": 0} | options).fit(X, y)


@pytest.fixture(scope="module")
def winners():
    # Each model sees half of the signal, so that the two are better together.
    y = np.where(FRAME["first"] + (FRAME["second"] == "b") + np.resize([0, 0.5, 0], 90) > 1, 1, 0)
    grammar = Grammar(
        "Model := reader (first | second) LogisticRegression()",
        namespace={
            "reader": ColumnReader(),
            "first": make_column_transformer((StandardScaler(), ["first"])),
            "second": make_column_transformer((OneHotEncoder(), ["second"])),
        },
    )
    ensemble = search(FRAME, y, grammar=grammar, n_iter=2, ensemble_size=2, scoring="neg_log_loss")
    assert len(ensemble.ensemble_) > 1
    return {"one": search(FRAME).best_estimator_, "ensemble": ensemble.best_estimator_}


@pytest.mark.parametrize("name", ["one", "ensemble"])
def test_joblib(winners, name, tmp_path):
    joblib.dump(winners[name], tmp_path / "model.joblib")
    loaded = joblib.load(tmp_path / "model.joblib")
    assert_array_equal(loaded.predict_proba(FRAME), winners[name].predict_proba(FRAME))


@pytest.mark.parametrize("name", ["one", "ensemble"])
def test_skops(winners, name):
    skops = pytest.importorskip("skops.io")
    data = skops.dumps(winners[name])
    untrusted = skops.get_untrusted_types(data=data)
    assert [t for t in untrusted if "sklearn_pge" in t] == [
        "sklearn_pge.columns.reader.ColumnReader"
    ]
    loaded = skops.loads(data, trusted=untrusted)
    assert_array_equal(loaded.predict_proba(FRAME), winners[name].predict_proba(FRAME))


def test_standalone_files_need_neither_this_package_nor_pyarrow(winners, tmp_path):
    rows = FRAME.to_dict("records")
    cases = [(winners["one"], pl.from_pandas(FRAME)), (winners["ensemble"], rows)]
    for X in (FRAME.to_numpy().tolist(), texts(90)[0], sparse.csr_array(np.eye(90))):
        cases.append((search(X).best_estimator_, X))
    jobs = []
    for number, (model, X) in enumerate(cases):
        save_standalone(model, path := tmp_path / f"{number}.joblib")
        jobs.append((path, X, model.predict_proba(X)))
    subprocess.run([sys.executable, "-c", ELSEWHERE], input=pickle.dumps(jobs), check=True)
    assert not cloudpickle.list_registry_pickle_by_value()


def test_what_needs_this_package_is_refused_and_the_file_is_kept(tmp_path):
    (path := tmp_path / "model.joblib").write_text("an earlier model")
    with pytest.raises(TypeError, match=r"GrammarSearchCV needs sklearn_pge.*best_estimator_"):
        save_standalone(search(FRAME), path)
    assert path.read_text() == "an earlier model"


@pytest.mark.parametrize("as_one_matrix", [False, True])
@pytest.mark.parametrize(
    "params",
    [
        {"Family": "Scaled", "Model": "Linear"},
        {"Family": "Trees", "TreeModel": "Forest"},
        {"Family": "Trees", "TreeModel": "Boosting"},
    ],
    ids=["linear", "forest", "boosting"],
)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_onnx(task, params, as_one_matrix):
    skl2onnx, runtime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    X, y = (load_wine if task == "classification" else load_diabetes)(
        return_X_y=True, as_frame=True
    )
    X = X.astype(np.float32).set_axis([f"x{at}" for at in range(X.shape[1])], axis=1)
    grammar = builtin_grammar(X, y, task).with_seed(0)
    model = grammar.build(params).fit(X, y)
    given = {"X": X.to_numpy()} if as_one_matrix else {name: X[[name]].to_numpy() for name in X}
    converted = skl2onnx.to_onnx(model, X.to_numpy()[:1] if as_one_matrix else X[:1])
    found = runtime.InferenceSession(converted.SerializeToString()).run(None, given)
    if task == "classification":
        assert_allclose(pd.DataFrame(found[1]), model.predict_proba(X), atol=1e-4)
    else:
        assert_allclose(found[0].ravel(), model.predict(X), rtol=1e-4)
