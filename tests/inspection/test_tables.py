import numpy as np
import pytest
from planted import planted_search
from sklearn.datasets import load_iris

from sklearn_pge import Grammar, GrammarSearchCV
from sklearn_pge.inspection import failures, leaderboard, pareto_front


def test_leaderboard(search):
    results, board = search.cv_results_, leaderboard(search, None)
    assert board.index[0] == search.best_index_
    assert sorted(board.index) == list(np.flatnonzero(results["status"] == "ok"))
    assert board["score"].tolist() == pytest.approx(results["mean_test_score"][board.index])
    assert board["score"].round(9).is_monotonic_decreasing
    assert board["pipeline"].is_unique
    assert leaderboard(search, 2).equals(board[:2])


def test_pipelines_keep_what_tells_them_apart():
    grammar = Grammar("""
        Pipeline := ColumnTransformer([("a", Scale, [0] | [1]), ("b", none, [2])]) Model
        Scale := StandardScaler(with_mean=True | False)
        Model := SVC(kernel="linear", tol=0.01) | SVC(kernel="poly", degree=2, tol=0.01)
    """)
    search = GrammarSearchCV(grammar, strategy="exhaustive", racing=False, cv=2)
    lines = leaderboard(search.fit(*load_iris(return_X_y=True)))["pipeline"].sort_index()
    assert lines.is_unique
    assert lines[0] == "ColumnTransformer(a of [0]: StandardScaler; b: none) → SVC(kernel='linear')"
    assert "(with_mean=False); b: none) → SVC(kernel='poly', degree=2)" in lines[7]


@pytest.mark.parametrize(("refit", "metric"), [("f1_macro", "f1_macro"), (False, "accuracy")])
def test_leaderboard_follows_the_metric_that_was_maximised(refit, metric):
    grammar = Grammar("Model := GaussianNB() | DummyClassifier()")
    search = GrammarSearchCV(grammar, scoring=["accuracy", "f1_macro"], refit=refit, racing=False)
    board = leaderboard(search.fit(*load_iris(return_X_y=True)))
    assert board["score"].tolist() == pytest.approx(
        search.cv_results_[f"mean_test_{metric}"][board.index]
    )
    assert board["std"].tolist() == list(search.cv_results_[f"std_test_{metric}"][board.index])


def test_pareto_front():
    search = planted_search("Model := M(a=5 | 9 | 4 | 7 | 8 | 9.0 | 0)", lambda a: a * a / a)
    search.cv_results_["mean_score_time"][:] = [1, 6, 2, 3, 3, 7, 0]
    assert list(pareto_front(search).index) == [0, 4, 1]


def test_failures_are_grouped_by_cause():
    def truth(a, b):
        if a == "wide":
            raise ValueError(f"{b * 1000} columns are too many")
        return 1 / (b - 3)

    search = planted_search('Model := M(a="wide" | "narrow", b=i(1, 4))', truth)
    wide, zero = failures(search).to_dict("records")
    assert (wide["count"], wide["rows"], wide["suspects"]) == (4, [0, 1, 2, 3], {"M__a": "wide"})
    assert "1000 columns" in wide["error"]
    assert (zero["rows"], next(iter(zero["suspects"]))) == ([6], "M__b")
    assert failures(planted_search("Model := M(a=1)", lambda a: a)).empty
