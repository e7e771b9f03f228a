import pickle

import numpy as np
import pytest
from mocks import outcome
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import log_loss

from sklearn_pge import Grammar, GrammarSearchCV

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_the_vote_is_plain_scikit_learn(make_search, wine):
    X, y = wine[0][:, :5], np.array(["c", "a", "b"])[wine[1]]
    search = make_search(ensemble_size=3, scoring="neg_log_loss").fit(X, y)
    assert type(search.best_estimator_[-1]) is VotingClassifier
    assert b"sklearn_pge" not in pickle.dumps(search.best_estimator_)
    assert 1 <= len(search.ensemble_) <= 3
    mixed = sum(weight * member.predict_proba(X) for member, weight in search.ensemble_)
    assert np.allclose(search.predict_proba(X), mixed)
    assert np.allclose(clone(search.best_estimator_).fit(X, y).predict_proba(X), mixed)
    assert np.mean(search.predict(X) == y) > 0.8
    assert search.best_score_ == np.max(search.cv_results_["mean_test_score"])


def test_a_vote_of_regressors_beats_each_of_them():
    X, y = make_friedman1(400, random_state=0)
    grammar = Grammar(
        "M := Ridge() | DecisionTreeRegressor(max_depth=4 | 8) | KNeighborsRegressor()"
    )
    search = GrammarSearchCV(grammar, ensemble_size=4, racing=False, random_state=0).fit(X, y)
    assert type(search.best_estimator_[-1]) is VotingRegressor
    assert search.ensemble_score_ > search.best_score_ + 0.03
    assert search.score(*make_friedman1(2000, random_state=1)) == pytest.approx(
        search.ensemble_score_, abs=0.05
    )


def test_racing_keeps_a_loser_only_if_it_adds_to_the_vote():
    X, y = make_friedman1(1000, random_state=0)
    grammar = Grammar("M := Ridge() | DummyRegressor() | DecisionTreeRegressor(max_depth=4)")
    alone, vote = (
        GrammarSearchCV(grammar, strategy="exhaustive", ensemble_size=size, random_state=0)
        .fit(X, y)
        .cv_results_["status"]
        .tolist()
        for size in (1, 3)
    )
    assert alone == ["ok", "dropped", "dropped"]
    assert vote == ["ok", "dropped", "ok"]


def test_a_seed_fixes_a_raced_vote_for_any_number_of_workers():
    X, y = make_friedman1(300, random_state=0)
    grammar = Grammar("M := Ridge(log(1, 99)) | DecisionTreeRegressor(max_depth=i(1, 9))")
    one, two = (
        GrammarSearchCV(grammar, n_iter=16, ensemble_size=3, n_jobs=n, random_state=0).fit(X, y)
        for n in (1, 2)
    )
    assert outcome(one) == outcome(two)
    assert np.array_equal(one.predict(X), two.predict(X))


def timed_vote(models, size):
    grammar = Grammar(f"M := {models}")
    search = GrammarSearchCV(grammar, time_budget=120, ensemble_size=size, random_state=0)
    return search.fit(*make_friedman1(300, random_state=0))


def test_spare_time_fills_the_vote_with_copies_of_what_depends_on_its_seed():
    search = timed_vote("Ridge() | ExtraTreesRegressor(3)", 5)
    members = [member[-1] for member, _ in search.ensemble_]
    forests = [member for member in members if hasattr(member, "estimators_")]
    assert (len(members), len({forest.random_state for forest in forests})) == (5, 4)
    assert sum(weight for _, weight in search.ensemble_) == pytest.approx(1)
    X, y = make_friedman1(300, random_state=0)
    assert np.allclose(clone(search.best_estimator_).fit(X, y).predict(X), search.predict(X))
    new = make_friedman1(2000, random_state=1)
    assert search.score(*new) > timed_vote("Ridge() | ExtraTreesRegressor(3)", 2).score(*new)


def test_a_timed_vote_takes_its_best_starts_first_and_resumes_them(tmp_path):
    names = ["DummyRegressor", "KNeighborsRegressor", "Ridge", "DecisionTreeRegressor"]
    text = """M := DummyRegressor() | KNeighborsRegressor(99) | Ridge()
                 | DecisionTreeRegressor(max_depth=0)"""
    grammar = Grammar(text, starts=[{"M": name} for name in names])
    search = GrammarSearchCV(grammar, time_budget=120, ensemble_size=3, checkpoint=tmp_path)
    journals = []
    for _ in range(2):
        with pytest.warns(FitFailedWarning):
            results = search.fit(*make_friedman1(300, random_state=0)).cv_results_
        assert [params["M"] for params in results["params"]] == [names[i] for i in (0, 2, 1, 3)]
        journals.append([path.read_bytes() for path in tmp_path.iterdir()])
    assert journals[0] == journals[1]


def scouting(**keywords):
    """A timed vote whose second start fails, and so comes last."""
    text = "M := DummyRegressor() | DecisionTreeRegressor(max_depth=0) | Ridge() | Lasso()"
    names = ["DummyRegressor", "DecisionTreeRegressor", "Ridge", "Lasso"]
    grammar = Grammar(text, starts=[{"M": name} for name in names])
    return GrammarSearchCV(grammar, time_budget=120, ensemble_size=3, **keywords)


def test_starts_that_a_vote_began_are_listed_when_it_ends_early():
    def interrupt(trial):
        if trial.number == 1:
            raise KeyboardInterrupt

    search = scouting(callbacks=[interrupt])
    with pytest.raises(KeyboardInterrupt):
        search.fit(*make_friedman1(300, random_state=0))
    statuses = dict(zip(search.cv_results_["param_M"], search.cv_results_["status"], strict=True))
    assert len(statuses) == 4
    assert statuses["DecisionTreeRegressor"] == "failed"


def test_a_vote_raises_the_error_of_a_start_that_it_never_finishes():
    search = scouting(error_score="raise", callbacks=[lambda trial: trial.number == 1])
    with pytest.raises(ValueError, match="max_depth"):
        search.fit(*make_friedman1(300, random_state=0))


def test_a_member_with_a_seed_of_its_own_is_not_copied():
    assert len(timed_vote("Ridge() | ExtraTreesRegressor(3, random_state=0)", 5).ensemble_) == 2


def test_a_winner_without_probabilities_stands_alone(wine):
    grammar = Grammar("M := DummyClassifier() | RidgeClassifier()")
    search = GrammarSearchCV(grammar, time_budget=120, ensemble_size=3).fit(*wine)
    assert [type(member[-1]).__name__ for member, _ in search.ensemble_] == ["RidgeClassifier"]
    assert search.score(*wine) > 0.95


def test_the_score_is_not_flattered_by_the_selection():
    rng = np.random.default_rng(0)
    grammar = Grammar(
        "M := ExtraTreeClassifier(max_depth=2, min_samples_leaf=5, random_state=i(0, 39))"
    )
    gaps = []
    for seed in range(4):
        X, y = rng.random((80, 20)), np.arange(80) % 2
        search = GrammarSearchCV(grammar, strategy="random", racing=False, ensemble_size=10)
        search.set_params(scoring="neg_log_loss", random_state=seed).fit(X, y)
        gaps.append(search.ensemble_score_ + log_loss(y, np.full(80, 0.5)))
    assert np.mean(gaps) < 0  # nothing beats a coin on noise


@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        ("M := PCA()", {}, "cannot be averaged"),
        ("M := SVC()", {}, "predict_proba"),
        ("M := GaussianNB()", {"scoring": lambda model, X, y: 1}, "make_scorer"),
    ],
)
def test_what_cannot_vote_is_refused_before_any_trial(wine, text, keywords, message):
    with pytest.raises(ValueError, match=message):
        GrammarSearchCV(Grammar(text), ensemble_size=2, callbacks=[pytest.fail], **keywords).fit(
            *wine
        )


@pytest.mark.parametrize(
    "models",
    [
        "LogisticRegression(C=log(0.01, 10), class_weight=None | 'balanced')",
        "LogisticRegression() | SVC(class_weight='balanced')",
    ],
)
def test_a_vote_never_falls_far_below_the_winner(models):
    X, y = make_classification(600, weights=[0.95], class_sep=0.7, random_state=0)
    search = GrammarSearchCV(Grammar(f"M := {models}"), scoring="balanced_accuracy", n_iter=12)
    search.set_params(ensemble_size=3, racing=False, random_state=0).fit(X, y)
    assert search.ensemble_score_ > search.best_score_ - 0.1
    assert search.score(X, y) > 0.75
