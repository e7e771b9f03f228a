"""The larger average of its leader with which a timed search ends."""

import pytest
from sklearn.datasets import make_friedman1

from sklearn_pge import Grammar, builtin_grammar
from sklearn_pge.spaces.bagging import larger_averages

X, Y = make_friedman1(600, 5, noise=0.3, random_state=0)
GRAMMAR = builtin_grammar(X, Y, "regression")
BOOSTING = {"Family": "Trees", "TreeModel": "Boosting", "Booster": "Boosted"}


def models(grammar, params):
    return [grammar.build(d)[-1] for d in larger_averages(grammar, grammar.derivation(params))]


def test_boosting_is_bagged_with_its_own_settings_and_a_higher_rate():
    settings = {"max_leaf_nodes": 7, "learning_rate": 0.1}
    bags = models(
        GRAMMAR, BOOSTING | {f"HistGradientBoostingRegressor__{k}": v for k, v in settings.items()}
    )
    assert [bag.n_estimators for bag in bags] == [8, 6, 4, 3, 2]
    member = bags[0].estimator[-1]
    assert (member.max_leaf_nodes, member.learning_rate) == (7, pytest.approx(0.15))


def test_the_members_of_a_bag_differ():
    settings = {"max_features": 1.0, "early_stopping": False, "max_iter": 25}
    bag = models(
        GRAMMAR, BOOSTING | {f"HistGradientBoostingRegressor__{k}": v for k, v in settings.items()}
    )[-1]
    first, second = (member.predict(X) for member in bag.fit(X, Y).estimators_)
    assert (first != second).any()


@pytest.mark.parametrize(
    ("params", "sizes"),
    [
        ({"Family": "Scaled", "Model": "MLP", "Network": "FullBatch"}, [8, 6, 4, 3, 2]),
        (BOOSTING | {"Booster": "BaggedBoosting"}, [8, 6]),
        ({"Family": "Trees", "TreeModel": "Forest"}, [300, 240, 160]),
        ({"Family": "Scaled", "Model": "Linear", "Select": "Important"}, []),
    ],
)
def test_only_an_average_grows_and_only_within_its_range(params, sizes):
    assert [model.n_estimators for model in models(GRAMMAR, params)] == sizes


def test_what_a_grammar_rules_out_is_not_offered():
    assert models(builtin_grammar(X, Y, "regression", weighted=True), {"Family": "Trees"}) == []
    assert models(GRAMMAR.replace(Booster="Boosted | BaggedBoosting @ 0"), BOOSTING) == []
    assert models(Grammar("Family := RandomForestRegressor(n_estimators=i(1, 99))"), {}) == []
