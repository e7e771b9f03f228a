"""How a time budget is spent, on a clock that only the fits move."""

import time
from concurrent.futures import Future

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from sklearn_pge import Grammar, GrammarSearchCV, builtin_grammar
from sklearn_pge.evaluation.evaluator import Evaluator
from sklearn_pge.evaluation.tasks import REFIT, Result
from sklearn_pge.evaluation.workers.pools import Pool

RNG = np.random.default_rng(0)
X = RNG.normal(size=(12_000, 3))  # enough for three folds
Y = X @ [1.0, 1.1, 2.0]


class Timed(Ridge):
    """Learns from one column, and is taken to need `seconds` for all rows."""

    def __init__(self, column=0, seconds=1.0):
        super().__init__()
        self.column, self.seconds = column, seconds

    def fit(self, X, y):
        return super().fit(X[:, [self.column]], y)

    def predict(self, X):
        return super().predict(X[:, [self.column]])


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    now = [0.0]

    def submit(pool, slot, task):
        problem, pipeline = pool._problem, task.candidate.pipeline
        rows = problem.y if task.stage == REFIT else problem.stages[task.stage].train
        whole = getattr(pipeline[-1], "seconds", 0.2 * getattr(pipeline[-1], "n_estimators", 1))
        seconds, result = whole * len(rows) / len(problem.y), Result("timeout")
        if seconds <= task.seconds:
            result = Evaluator(problem).run(pipeline, task.stage)
        result.fit_time = result.seconds = min(seconds, task.seconds)
        result.score_time = 0.0
        now[0] += result.seconds
        future = Future()
        future.set_result(result)
        return future

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(Pool, "_submit", submit)


def search_for(time_budget, *models, **keywords):
    rules = [f"M{k} := Timed{model}" for k, model in enumerate(models)]
    names = [f"M{k}" for k in range(len(models))]
    text = "\n".join([f"Model := {' | '.join(names)}", *rules])
    grammar = Grammar(text, namespace={"Timed": Timed}, starts=[{"Model": n} for n in names])
    return GrammarSearchCV(grammar, time_budget=time_budget, random_state=0, **keywords).fit(X, Y)


@pytest.mark.parametrize(("seconds", "winner"), [(3, 1), (5.5, 0), (6, 0), (12, 0)])
def test_a_late_start_wins_only_with_time_for_its_refit(seconds, winner):
    search = search_for(10, (0, 2.4), (1, seconds))
    assert search.refitted_
    assert search.best_index_ == winner


@pytest.mark.parametrize("time_budget", [9, 10, 11])
def test_an_ensemble_refits_its_members_before_it_takes_more_folds(time_budget):
    search = search_for(time_budget, (1, 0.9), (0, 3.6), ensemble_size=2)
    assert len(search.ensemble_) == 2
    assert search.refitted_


def test_the_leader_is_bagged_though_the_strategy_never_would():
    grammar = builtin_grammar(X[:600], Y[:600], "regression").with_starts([])
    grammar = grammar.replace(
        Family="Trees",
        TreeModel="Boosting",
        Rotate="none",
        Booster="Boosted | BaggedBoosting @ 1e-9",
        Boosted="HistGradientBoostingRegressor(max_iter=20, max_features=f(0.2, 0.4))",
    )
    search = GrammarSearchCV(grammar, strategy="random", time_budget=8, cv=2, random_state=0)
    boosters = [params["Booster"] for params in search.fit(X[:600], Y[:600]).cv_results_["params"]]
    assert "BaggedBoosting" in boosters[len(boosters) // 2 :]
