"""Nothing that is handed back predicts one row more slowly than `max_latency`."""

import time
import warnings

import pytest
from mocks import Scripted, X, Y
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import VotingRegressor
from sklearn.preprocessing import FunctionTransformer

from sklearn_pge import DataPipelineSearchCV, GrammarSearchCV
from sklearn_pge.evaluation.budget import Budget

TARGET = X[:, 0]


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Only `time.sleep` moves the clock that times a prediction, so the machine's load cannot."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))


class Sleeper(RegressorMixin, BaseEstimator):
    """Is off by `error`, after `seconds` for each call and `growth` for each training row."""

    def __init__(self, error=0, seconds=1.0, growth=0.0):
        self.error = error
        self.seconds = seconds
        self.growth = growth

    def fit(self, X, y):
        self.n_rows_ = len(X)
        return self

    def predict(self, X):
        time.sleep(self.seconds + self.growth * self.n_rows_)
        return X[:, 0] + self.error


def search_of(*models, **keywords):
    grids = [dict(zip(("error", "seconds", "growth"), zip(m), strict=False)) for m in models]
    return GrammarSearchCV(Sleeper(), grids, cv=3, **keywords)


def latency(search):
    start = time.perf_counter()
    search.predict(X[:1])
    return time.perf_counter() - start


def test_a_slow_candidate_has_a_status_and_cannot_win():
    with warnings.catch_warnings(action="error"):
        search = search_of((0, 3), (1, 1), max_latency=2, error_score="raise").fit(X, TARGET)
    assert search.cv_results_["status"].tolist() == ["slow", "ok"]
    assert "one row in 3 seconds, above max_latency=2" in search.cv_results_["error"][0]
    assert (search.best_index_, latency(search)) == (1, 1)


def test_the_model_on_all_rows_is_timed_too():
    search = search_of((0, 0, 1), (1, 1), max_latency=25).fit(X, TARGET)
    assert search.cv_results_["status"].tolist() == ["slow", "ok"]
    assert search.best_index_ == 1


def test_preprocessing_counts_though_its_output_is_shared():
    slow = FunctionTransformer(lambda rows: time.sleep(5) or rows)
    search = DataPipelineSearchCV(Scripted(), {"wait": [None, slow]}, max_latency=2, cv=2)
    assert search.fit(X, Y).cv_results_["status"].tolist() == ["ok", "slow"]


def test_none_is_fast_enough():
    with pytest.raises(ValueError, match=r"(?s)one row in 3 seconds.*Raise max_latency"):
        search_of((0, 3), (1, 4), max_latency=2).fit(X, TARGET)
    with pytest.raises(ValueError, match="max_latency must be above 0"):
        search_of((0, 3), max_latency=0).fit(X, TARGET)


@pytest.mark.parametrize(("limit", "errors"), [(9, {1, -1}), (5, {1, -2}), (3.5, {1})])
def test_the_members_of_an_ensemble_share_the_limit(limit, errors):
    search = search_of((1, 3), (-1, 3), (-2, 1.5), ensemble_size=2, max_latency=limit)
    assert {model.error for model, _ in search.fit(X, TARGET).ensemble_} == errors
    assert latency(search) <= limit


def test_the_time_to_average_counts(monkeypatch):
    predict = VotingRegressor.predict
    monkeypatch.setattr(VotingRegressor, "predict", lambda *a: time.sleep(4) or predict(*a))
    search = search_of((1, 3), (-1, 3), ensemble_size=2, max_latency=6.5).fit(X, TARGET)
    assert latency(search) == 3
    assert search.ensemble_score_ == search.best_score_


def test_fewer_fold_models_stand_in_for_a_refit(monkeypatch):
    pool = GrammarSearchCV._pool
    monkeypatch.setattr(GrammarSearchCV, "_pool", lambda _, p: pool(GrammarSearchCV(), p))
    monkeypatch.setattr(Budget, "may_refit", lambda *_: False)
    search = search_of((1, 1), time_budget=60, max_latency=2.5).fit(X, TARGET)
    assert (search.refitted_, latency(search)) == (False, 2)


def test_a_journal_without_the_limit_is_not_trusted(tmp_path):
    search = search_of((2, 1), (0, 3), checkpoint=tmp_path, refit=False, random_state=0)
    assert search.fit(X, TARGET).best_index_ == 1
    assert search.set_params(max_latency=2).fit(X, TARGET).best_index_ == 0
