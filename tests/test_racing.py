import numpy as np
import pytest
from mocks import X, Y, outcome, scripted
from sklearn.datasets import make_classification
from sklearn.model_selection import LeaveOneOut

from sklearn_pge import Grammar, GrammarSearchCV, builtin_grammar
from sklearn_pge.evaluation.racing import Race
from sklearn_pge.evaluation.tasks import Stage


def test_a_hopeless_candidate_is_dropped_and_ranks_last():
    search = scripted("S(0.5 | 0.1 | 0.9)", cv=5, racing=True)
    results = search.fit(np.tile(X, (5, 1)), np.tile(Y, 5)).cv_results_
    assert results["status"].tolist() == ["ok", "dropped", "ok"]
    assert results["rank_test_score"].tolist() == [2, 3, 1]
    assert results["split0_test_score"][1] == 0.1
    assert np.isnan([results["split2_test_score"][1], results["mean_test_score"][1]]).all()
    assert np.allclose(results["estimate"], [0.5, 0.1, 0.9])


def test_racing_keeps_the_winner_and_the_scores_of_those_that_finish(wine):
    grammar = Grammar("P := (none | StandardScaler()) KNeighborsClassifier(i(1, 12))")
    raced, full = (
        GrammarSearchCV(grammar, strategy="random", racing=racing, random_state=0).fit(*wine)
        for racing in (True, False)
    )
    ok = raced.cv_results_["status"] == "ok"
    assert raced.best_params_ == full.best_params_
    assert ok.sum() < 16
    assert np.array_equal(
        raced.cv_results_["mean_test_score"][ok], full.cv_results_["mean_test_score"][ok]
    )


def test_on_large_data_a_loser_sees_only_a_subsample(tmp_path):
    log = tmp_path / "fits"
    search = scripted("S(0.9 | 0.1, log=log)", {"log": str(log)}, cv=None, racing=True)
    search.fit(np.zeros((200_000, 1)), np.arange(200_000) % 2)
    fits = [line.split()[:2] for line in log.read_text().splitlines()]
    assert [int(rows) for quality, rows in fits if quality == "0.9"] == [
        10_000,
        40_000,
        160_000,
        200_000,
    ]
    assert [int(rows) for quality, rows in fits if quality == "0.1"] == [10_000]
    assert search.n_splits_ == 1


def test_a_few_validation_rows_decide_nothing():
    X, y = make_classification(100, 6, random_state=37, flip_y=0.1)
    grammar = Grammar("M := KNeighborsClassifier(1 | 5 | 9 | 13 | 17)")
    raced, full = (
        GrammarSearchCV(grammar, strategy="exhaustive", cv=LeaveOneOut(), racing=racing).fit(X, y)
        for racing in (True, False)
    )
    assert raced.best_score_ == full.best_score_


def test_the_more_expensive_a_candidate_the_less_it_may_trail():
    rows = np.arange(100)
    race = Race([Stage(f"fold {k}", rows, rows) for k in range(5)])
    race.add([0.8, 0.9, 0.7, 0.9, 0.7], finished=True)
    assert not race.has_lost([0.75], share=0)
    assert race.has_lost([0.75], share=0.3)
    assert race.has_lost([0.81], share=0.3)
    assert not race.has_lost([0.9], share=0.3)


def fits_of(log):
    return [(float(q), int(rows)) for q, rows, *_ in map(str.split, log.read_text().splitlines())]


@pytest.mark.parametrize("keywords", [{}, {"time_budget": 600}], ids=str)
def test_every_start_gets_a_fold_before_the_best_gets_the_rest(tmp_path, keywords):
    log = tmp_path / "fits"
    search = scripted("S(quality=0.2 | 0.9 | 0.5, log=log)", {"log": str(log)}, cv=5, racing=True)
    starts = [{"S__quality": quality} for quality in (0.2, 0.9, 0.5)]
    search.set_params(grammar=search.grammar.with_starts(starts), **keywords)
    search.fit(np.tile(X, (5, 1)), np.tile(Y, 5))
    assert [quality for quality, _ in fits_of(log)[:7]] == [0.2, 0.9, 0.5, 0.9, 0.9, 0.9, 0.9]
    assert search.cv_results_["param_S__quality"].tolist() == [0.2, 0.9, 0.5]


def test_under_a_budget_the_first_leader_races_others_on_subsamples(tmp_path):
    log = tmp_path / "fits"
    search = scripted("S(0.9 | 0.1, log=log)", {"log": str(log)}, cv=None, racing=True)
    search.set_params(time_budget=600).fit(np.zeros((200_000, 1)), np.arange(200_000) % 2)
    assert [rows for quality, rows in fits_of(log) if quality == 0.1] == [10_000]


def test_a_search_stopped_at_a_dropped_start_keeps_the_one_that_beat_it():
    search = scripted("S(quality=0.2 | 0.9)", cv=5, racing=True, callbacks=[lambda trial: True])
    search.grammar = search.grammar.with_starts([{"S__quality": 0.2}, {"S__quality": 0.9}])
    assert search.fit(np.tile(X, (5, 1)), np.tile(Y, 5)).best_score_ == 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_task_name_and_its_grammar_search_alike():
    X, y = np.random.default_rng(0).random((80, 6)), np.arange(80) % 2
    named, given = (
        GrammarSearchCV(grammar, n_iter=20, random_state=0).fit(X, y)
        for grammar in ("classification", builtin_grammar(X, y, "classification"))
    )
    assert outcome(named) == outcome(given)


def test_only_the_winner_is_refitted_under_a_budget(tmp_path):
    log = tmp_path / "fits"
    scripted("S(0.1 | 0.2 | 0.3 | 0.4, log=log)", {"log": str(log)}, time_budget=600).fit(X, Y)
    fits = [line.split()[:2] for line in log.read_text().splitlines()]
    assert [quality for quality, rows in fits if int(rows) == len(X)] == ["0.4"]


def test_near_copies_of_the_leader_do_not_let_one_fold_decide():
    race = Race([Stage("fold", np.arange(400), np.arange(100))] * 5)
    leader = np.array([0.26, 0.1, 0.2, -0.1, 0.05])
    for k in range(8):
        race.add(list(leader - 1e-4 * k * np.arange(5)), finished=True)
    assert not race.has_lost([0.24], share=0.001)
    assert race.has_lost([0.1], share=0.001)
