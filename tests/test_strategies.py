import math

import numpy as np
import pytest
from mocks import X, Y, outcome, scripted
from optuna.samplers import TPESampler

from sklearn_pge import PGE, SMBO, Grammar, Strategy
from sklearn_pge.strategies import Feedback, Random


class Stubborn(Strategy):
    def ask(self):
        return self.grammar_.sample(0)


every_strategy = pytest.mark.parametrize(
    "strategy",
    [
        "pge",
        "smbo",
        "random",
        "exhaustive",
        PGE.as_published(population=4, selection=2),
        TPESampler(seed=0),
        Stubborn(),
    ],
    ids=["pge", "smbo", "random", "exhaustive", "published", "optuna", "own"],
)
SPACE = 'S(quality=i(1, 9)) | S(quality=i(1, 3), act="raise") | S(0.5, from_rows=1 | 2 | 3)'
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")


@every_strategy
def test_tries_each_pipeline_once_and_ends_when_exhausted(strategy):
    search = scripted(SPACE, strategy=strategy, n_iter=100).fit(X, Y)
    tried = search.cv_results_["pipeline"]
    assert sorted(tried) == sorted(d.text for d in search.grammar.derivations())
    assert search.best_score_ == 9


@every_strategy
def test_a_seed_fixes_the_result_and_a_longer_run_extends_it(strategy):
    first, again, longer = (
        scripted(SPACE, strategy=strategy, n_iter=n).fit(X, Y) for n in (9, 9, 12)
    )
    assert outcome(first) == outcome(again)
    assert longer.cv_results_["params"][:9] == first.cv_results_["params"]


@every_strategy
def test_starts_come_first(strategy):
    search = scripted(SPACE, strategy=strategy, n_iter=8)
    search.grammar = search.grammar.with_starts([{"S__quality": 2}, {"S__quality": 7}])
    assert search.fit(X, Y).cv_results_["pipeline"][:2].tolist() == ["S(quality=2)", "S(quality=7)"]


@every_strategy
def test_two_spellings_of_one_pipeline_are_tried_once(strategy):
    models = "Scale Scale S()\nScale := none | StandardScaler()"
    assert len(scripted(models, strategy=strategy).fit(X, Y).cv_results_["params"]) == 3


def test_a_strategy_may_end_the_search():
    class Two(Strategy):
        told = 0

        def ask(self):
            return None if self.told == 2 else self.grammar_.sample(self.rng_)

        def tell(self, feedback):
            self.told += 1

    assert len(scripted(SPACE, strategy=Two()).fit(X, Y).cv_results_["params"]) == 2


def test_exhaustive_refuses_a_continuous_range():
    with pytest.raises(ValueError, match=r"f\(0, 1\) on line 1 is continuous"):
        scripted("S(f(0, 1))").fit(X, Y)


def test_the_update_rule_by_hand():
    grammar = Grammar("""
        Model := SVC(C=f(0, 10)) | GaussianNB() | PCA(whiten=True | False)
    """)
    pge = PGE.as_published(population=4, selection=3, learning_rate=0.1)
    pge.start(grammar, np.random.default_rng(0))
    generation = [
        ({"Model": "SVC", "SVC__C": 6.0}, 0.9),
        ({"Model": "PCA", "PCA__whiten": True}, 0.1),
        ({"Model": "SVC", "SVC__C": 8.0}, 0.8),
        ({"Model": "GaussianNB"}, 0.7),
    ]
    for waiting, (params, score) in zip((4, 3, 2, 1), generation, strict=True):
        assert pge.lookahead == waiting  # the next generation waits for the update
        pge.tell(Feedback(grammar.derivation(params), score))
    # Choice: 0.9 * 1/3 + 0.1 * (2/3, 1/3, 0). Range: mean 0.9 * 5 + 0.1 * 7, and
    # sd 0.9 * 10 / sqrt(12) + 0.1 * 1. No selected pipeline used `whiten`.
    assert pge.learned_grammar().rules["Model"] == (
        "SVC(C=f(0, 10, mean=5.2, sd=2.698)) @ 0.3667 | GaussianNB() @ 0.3333 "
        "| PCA(whiten=True | False) @ 0.3"
    )


def best_found(strategy, grammar, objective, n_trials, seed):
    strategy.start(grammar, np.random.default_rng(seed))
    best = -math.inf
    for _ in range(n_trials):
        derivation = strategy.ask()
        score = objective(derivation.params)
        strategy.tell(Feedback(derivation, score))
        best = max(best, score)
    return best


@pytest.mark.parametrize(
    ("strategy", "n_trials"),
    [
        (PGE.as_published(population=20, selection=4, learning_rate=0.3), 200),
        (PGE(), 60),
        (SMBO(), 60),
    ],
    ids=["published", "pge", "smbo"],
)
def test_learning_beats_random_search_on_a_planted_optimum(strategy, n_trials):
    grammar = Grammar("""
        P := Step Step Step Step Step SVC(C=log(0.001, 1000))
        Step := PCA() | Normalizer() | Binarizer() | MinMaxScaler()
    """)

    def objective(params):
        return list(params.values()).count("PCA") - abs(math.log10(params["SVC__C"]) - 1.5)

    learned, random = (
        np.mean([best_found(s, grammar, objective, n_trials, seed) for seed in range(6)])
        for s in (strategy, Random())
    )
    assert learned > random + 0.7


@pytest.mark.parametrize("contextual", [True, False])
def test_a_rule_learns_by_where_it_is_used(contextual):
    grammar = Grammar("P := SVC(C=Reg, tol=Reg)\nReg := 1 | 2")
    pge = PGE(population=1, selection=1, learning_rate=1, exploration=0, screening=1, elitism=False)
    pge.set_params(contextual=contextual).start(grammar, np.random.default_rng(0))
    pge.tell(Feedback(grammar.derivation({"SVC__C": 1, "SVC__tol": 2}), 1.0))
    assert len({pge.ask().text for _ in range(50)}) == (1 if contextual else 4)


def test_smbo_prefers_the_cheaper_of_two_equally_good_families():
    grammar = Grammar("P := SVC(C=f(0, 1)) | LinearSVC(C=f(0, 1))")

    def n_expensive(weigh_cost):
        smbo, expensive = SMBO(weigh_cost=weigh_cost), 0
        smbo.start(grammar, np.random.default_rng(0))
        for _ in range(40):
            derivation = smbo.ask()
            expensive += (is_expensive := derivation.params["P"] == "SVC")
            smbo.tell(Feedback(derivation, 0.5, 100.0 if is_expensive else 0.1))
        return expensive

    assert n_expensive(True) < n_expensive(False)


def test_a_grammar_with_millions_of_spellings_ends():
    grammar = Grammar("P := T GaussianNB()\nT := none | FunctionTransformer() | T T", max_depth=5)
    search = scripted("S()", strategy="random").set_params(grammar=grammar).fit(X, Y)
    assert 5 < len(search.cv_results_["params"]) <= 17 < 1e6 < grammar.count()


def test_the_learned_grammar_takes_the_same_params():
    search = scripted("S(f(0, 1)) | S(f(1, 2), from_rows=i(1, 5))", strategy="pge", n_iter=16)
    search.grammar = search.grammar.with_starts([{"Model": "S(f(0, 1))"}])
    learned = search.fit(X, Y).learned_grammar_
    assert "mean=" in str(learned)
    assert learned.starts == search.grammar.starts
    assert learned.build(search.best_params_)[-1].quality == search.best_score_
