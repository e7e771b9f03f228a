import numpy as np
import pytest
from mocks import X, Y, scripted
from sklearn.datasets import make_classification
from sklearn.model_selection import KFold, LeaveOneOut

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


def test_the_dearer_a_candidate_the_less_it_may_trail():
    rows = np.arange(100)
    race = Race([Stage(f"fold {k}", rows, rows) for k in range(5)], 5)
    race.add([0.8, 0.9, 0.7, 0.9, 0.7], finished=True)
    assert race.lost_after([0.75], share=0) is None
    assert race.lost_after([0.75], share=0.3) == 1
    assert race.lost_after([0.81], share=0.3) is None


@pytest.mark.parametrize(
    ("guarded", "n_told", "lucky"), [(True, 15, 4), (True, 14, None), (False, 15, None)]
)
def test_in_a_guarded_race_a_late_candidate_must_be_clearly_ahead(guarded, n_told, lucky):
    folds = [Stage("fold", *rows) for rows in KFold(5).split(np.arange(200))]
    race = Race(folds, 5, guarded=guarded)
    for _ in range(n_told):
        race.add([0.8, 0.9, 0.7, 0.9, 0.7], finished=True)
    assert race.lost_after([0.9, 0.88, 0.75, 0.85], share=0) == lucky
    assert race.lost_after([0.83, 0.92, 0.73, 0.94], share=0) is None


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_built_in_search_of_noise_keeps_an_early_winner():
    X, y = np.random.default_rng(0).random((80, 6)), np.arange(80) % 2
    named, given = (
        GrammarSearchCV(grammar, n_iter=40, random_state=0).fit(X, y)
        for grammar in ("classification", builtin_grammar(X, y, "classification"))
    )
    finished = [np.sum(s.cv_results_["status"][15:] == "ok") for s in (named, given)]
    assert finished[0] <= 1 < finished[1]
    assert named.best_score_ == np.nanmax(named.cv_results_["mean_test_score"])


def test_early_leaders_are_not_all_refitted_under_a_budget(tmp_path):
    log = tmp_path / "fits"
    scripted("S(0.1 | 0.2 | 0.3 | 0.4, log=log)", {"log": str(log)}, time_budget=600).fit(X, Y)
    fits = [line.split()[:2] for line in log.read_text().splitlines()]
    assert [quality for quality, rows in fits if int(rows) == len(X)] == ["0.1", "0.4"]
