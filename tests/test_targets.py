import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge

from sklearn_pge import DataPipelineSearchCV, GrammarSearchCV
from sklearn_pge.evaluation.folds import make_folds, make_subsamples

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
NAMES = np.array(["no", "yes"])


@pytest.mark.parametrize(
    "spell",
    [
        lambda y: NAMES[y].tolist(),
        lambda y: y.astype(bool),
        lambda y: pd.Series(y.astype(bool), dtype="boolean"),
        lambda y: pd.Series(y, dtype="Int64", index=np.arange(len(y))[::-1]),
        lambda y: pd.Series(NAMES[y], dtype="category"),
        lambda y: pd.Series(NAMES[y], dtype="string"),
        lambda y: pd.DataFrame({"label": NAMES[y]}),
        lambda y: pl.Series(NAMES[y]),
    ],
)
def test_the_pipeline_predicts_the_users_labels(make_search, wine, spell):
    y = spell((wine[1] == 0).astype(int))
    search = make_search(n_iter=12).fit(wine[0], y)
    assert isinstance(search.classes_, np.ndarray)
    assert np.mean(search.best_estimator_.predict(wine[0]) == np.ravel(y)) > 0.95
    assert search.score(wine[0], y) > 0.95


@pytest.mark.parametrize("cv", [None, 3])
def test_a_class_with_one_row(make_search, wine, cv):
    y = np.array(["a", "b", "c", "lonely"])[[3, *wine[1][1:]]]
    for search in (make_search(cv=cv), GrammarSearchCV(n_iter=8, cv=cv, random_state=0)):
        with pytest.warns(UserWarning, match="'lonely'") as caught:
            search.set_params(scoring="neg_log_loss").fit(wine[0], y)
        assert [w.category for w in caught].count(UserWarning) == 1
        assert set(search.cv_results_["status"]) <= {"ok", "dropped"}
        assert search.predict_proba(wine[0]).shape == (178, 4)


@pytest.mark.parametrize("n_rows", [5_000, 200_000])
def test_rare_positives_are_in_every_fold_and_subsample(n_rows):
    y = (np.arange(n_rows) < 12).astype(int)
    folds = make_folds(None, y, y, y, {}, seed=0)
    stages = folds + make_subsamples(folds[0], y, seed=0)
    assert len(stages) == (5 if n_rows == 5_000 else 3)
    for stage in stages:
        assert set(y[stage.train]) == set(y[stage.test]) == {0, 1}
        assert not np.intersect1d(stage.train, stage.test).size


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, np.nan, 1], "NaN"),
        (["a", "b", np.nan, "b"], "NaN"),
        (["a", "b", None, "b"], "missing"),
        ([0, 1, np.inf, 1], "infinity"),
        (["a"] * 4, "only one class, 'a'"),
        ([0, 1, 0], "4 and 3"),
        (["a", 1, "a", 1], "mixes"),
        ([object()] * 4, "holds object objects"),
        (None, "y is None"),
    ],
)
def test_a_bad_target_is_refused_before_any_trial(make_search, y, message):
    with pytest.raises(ValueError, match=message):
        make_search(callbacks=[pytest.fail]).fit(np.eye(4), y)


def test_no_rows(make_search):
    with pytest.raises(ValueError, match="no rows"):
        make_search().fit(np.empty((0, 3)), [])


def test_measurements_point_to_regression():
    X, y = load_diabetes(return_X_y=True)
    for measured in (
        y / 7,
        y.astype(int),
        1000 * y.astype(int),
        (y // 13 + y // 330 * np.arange(442) % 9).astype(int),
    ):
        with pytest.raises(ValueError, match='"regression"'):
            GrammarSearchCV().fit(X, measured)


@pytest.mark.filterwarnings("ignore:The best pipeline by accuracy")
def test_many_numbered_classes_are_classes():
    y = np.arange(300) % 60
    search = GrammarSearchCV(n_iter=1).fit(np.c_[y, y % 7], y)
    assert len(search.classes_) == 60


def test_sorted_rows_score_as_shuffled_ones():
    X, y = load_diabetes(return_X_y=True)
    order = np.argsort(y)
    search = DataPipelineSearchCV(Ridge(0.1), n_iter=1, random_state=0)
    assert search.fit(X[order], y[order]).best_score_ == pytest.approx(
        search.fit(X, y).best_score_, abs=0.04
    )


def test_a_winner_that_never_predicts_a_class_is_pointed_out(make_search):
    X, y = np.random.default_rng(0).random((200, 3)), np.where(np.arange(200) < 10, "ill", "well")
    with pytest.warns(UserWarning, match=r"never predicts \['ill'\].*balanced_accuracy"):
        make_search(n_iter=2).fit(X, y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        make_search(n_iter=2, scoring="accuracy").fit(X, y)
