import pickle
from functools import partial

import numpy as np
import pytest
from mocks import SlowOnAllRows, outcome
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.metrics import log_loss

from sklearn_pge import Grammar, GrammarSearchCV

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_the_ensemble_is_plain_scikit_learn(make_search, wine):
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


def test_an_ensemble_of_regressors_beats_each_of_them():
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


def test_racing_keeps_a_loser_only_if_it_adds_to_the_ensemble():
    X, y = make_friedman1(1000, random_state=0)
    grammar = Grammar("M := Ridge() | DummyRegressor() | DecisionTreeRegressor(max_depth=4)")
    alone, ensemble = (
        GrammarSearchCV(grammar, strategy="exhaustive", ensemble_size=size, random_state=0)
        .fit(X, y)
        .cv_results_["status"]
        .tolist()
        for size in (1, 3)
    )
    assert alone == ["ok", "dropped", "dropped"]
    assert ensemble == ["ok", "dropped", "ok"]


def test_a_seed_fixes_a_raced_ensemble_for_any_number_of_workers():
    X, y = make_friedman1(300, random_state=0)
    grammar = Grammar("M := Ridge(log(1, 99)) | DecisionTreeRegressor(max_depth=i(1, 9))")
    one, two = (
        GrammarSearchCV(grammar, n_iter=16, ensemble_size=3, n_jobs=n, random_state=0).fit(X, y)
        for n in (1, 2)
    )
    assert outcome(one) == outcome(two)
    assert np.array_equal(one.predict(X), two.predict(X))


def test_members_without_time_for_a_refit_are_their_fold_models():
    X, y = make_friedman1(300, random_state=0)
    text = "M := Slow() (Ridge() | DecisionTreeRegressor(max_depth=4))"
    grammar = Grammar(text, namespace={"Slow": partial(SlowOnAllRows, 300)})
    search = GrammarSearchCV(grammar, time_budget=7, cv=3, ensemble_size=3, random_state=0)
    search.fit(X, y)
    assert not search.refitted_
    assert [len(member[-1].estimators_) for member, _ in search.ensemble_] == [3, 3]
    assert search.ensemble_score_ > search.best_score_
    assert search.score(*make_friedman1(2000, random_state=1)) > search.ensemble_score_ - 0.03


def test_starts_that_were_begun_are_listed_when_the_search_ends_early():
    def interrupt(trial):
        raise KeyboardInterrupt

    text = "M := DummyRegressor() | DecisionTreeRegressor(max_depth=0) | Ridge() | Lasso()"
    names = ["DummyRegressor", "DecisionTreeRegressor", "Ridge", "Lasso"]
    grammar = Grammar(text, starts=[{"M": name} for name in names])
    search = GrammarSearchCV(grammar, ensemble_size=3, callbacks=[interrupt])
    with pytest.raises(KeyboardInterrupt):
        search.fit(*make_friedman1(300, random_state=0))
    assert search.cv_results_["param_M"].tolist() == names
    assert search.cv_results_["status"][1:3].tolist() == ["failed", "ok"]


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
    gains = []
    for seed in range(4):
        X, y = rng.random((80, 20)), np.arange(80) % 2
        search = GrammarSearchCV(grammar, strategy="random", racing=False, ensemble_size=10)
        search.set_params(scoring="neg_log_loss", random_state=seed).fit(X, y)
        gains.append(
            search.ensemble_score_ - max(search.best_score_, -log_loss(y, np.full(80, 0.5)))
        )
    assert np.mean(gains) < 0.005  # on noise, only the luck of the best candidate beats a coin


@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        ("M := PCA()", {}, "cannot be averaged"),
        ("M := SVC()", {}, "predict_proba"),
        ("M := GaussianNB()", {"scoring": lambda model, X, y: 1}, "make_scorer"),
    ],
)
def test_what_cannot_be_averaged_is_refused_before_any_trial(wine, text, keywords, message):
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
def test_an_ensemble_never_scores_below_the_winner(models):
    X, y = make_classification(600, weights=[0.95], class_sep=0.7, random_state=0)
    search = GrammarSearchCV(Grammar(f"M := {models}"), scoring="balanced_accuracy", n_iter=12)
    search.set_params(ensemble_size=3, racing=False, random_state=0).fit(X, y)
    assert search.ensemble_score_ >= search.best_score_
    assert search.score(X, y) > 0.75
