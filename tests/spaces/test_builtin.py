"""The built-in grammars propose only pipelines that work."""

import os
import pickle
import subprocess
import sys
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from raw_tables import messy_frame, texts
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils.validation import has_fit_parameter

from sklearn_pge import AutoGrammar, GrammarSearchCV
from sklearn_pge.grammar import Choice, Grammar
from sklearn_pge.spaces import builtin_grammar, priors

pytestmark = pytest.mark.filterwarnings("ignore")


def covering(grammar):
    """Derivations that between them take every alternative, and both ends of the ranges."""
    taken, rng = set(), np.random.default_rng(0)

    def choose(site):
        if not isinstance(site.node, Choice):
            return site.node.from_unit(rng.integers(2))
        fresh = [option for option in site.options if (site.node, option) not in taken]
        return rng.choice(fresh or site.options)

    for _ in range(400):
        derivation = grammar.derive(choose)
        choices = {(s.node, v) for s, v in derivation.decisions if isinstance(s.node, Choice)}
        if choices - taken:
            taken |= choices
            yield derivation


def numbers(rows, columns):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    return X, (X[:, 0] > 0.5).astype(int)


def with_rare_class():
    X, y = numbers(60, 4)
    y[0] = 2
    return X, y


def with_missing():
    X, y = numbers(60, 4)
    X[::5, 1], X[::2, 2], X[:, 3] = np.nan, np.nan, 1
    return X, y


def signed_sparse():
    X, y = numbers(80, 120)
    X[3, 3] = np.nan
    X = sparse.csr_array(np.where(np.abs(X) < 1, 0, X))
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X, y


DATA = {
    "messy": lambda: messy_frame(100),
    "tiny": lambda: (np.arange(8.0).reshape(-1, 1), np.array([0, 0, 1, 1] * 2)),
    "wide": lambda: numbers(40, 450),
    "rare class": with_rare_class,
    "missing": with_missing,
    "long enough to bag": lambda: numbers(520, 3),
    "signed sparse": signed_sparse,
    "texts": lambda: texts(80),
}


@pytest.mark.parametrize(
    ("name", "task"),
    [(name, "classification") for name in DATA]
    + [("missing", "regression"), ("texts", "regression")],
)
def test_every_alternative_works_on_half_of_the_rows(name, task):
    X, y = DATA[name]()
    if task == "regression":
        y = 1.0 + np.unique(y, return_inverse=True)[1] + np.arange(len(y)) / len(y)
    grammar = builtin_grammar(X, y, task)
    for derivation in covering(grammar):
        pipeline = grammar.build(derivation).fit(X[::2], y[::2])
        predict = pipeline.predict if task == "regression" else pipeline.predict_proba
        assert np.isfinite(predict(X[1::2])).all(), derivation


def steps_of(grammar):
    for derivation in covering(grammar):
        values = grammar.build(derivation).get_params().values()
        yield from (value for value in values if hasattr(value, "fit"))


def test_all_families_of_model_are_searched():
    X, y = make_classification(2000, weights=[0.8], random_state=0)
    names = {type(step).__name__ for step in steps_of(builtin_grammar(X, y, "classification"))}
    assert names >= {
        *("LogisticRegression", "SVC", "GaussianNB", "KNeighborsClassifier", "MLPClassifier"),
        *("DecisionTreeClassifier", "RandomForestClassifier", "HistGradientBoostingClassifier"),
        *("SMOTE", "PCA", "SelectKBest", "PolynomialFeatures", "QuantileTransformer"),
    }


@pytest.mark.parametrize("data", [messy_frame, texts])
def test_weighted_grammars_hold_no_step_that_learns_from_y_without_weights(data):
    grammar = builtin_grammar(*data(200), "classification", weighted=True)
    steps = list(steps_of(grammar))
    learners = [step for step in steps if step.__sklearn_tags__().target_tags.required]
    assert len(learners) > 5
    assert all(has_fit_parameter(step, "sample_weight") for step in learners)
    assert not any(hasattr(step, "fit_resample") for step in steps)


def test_no_start_fails_on_weights_of_zero():
    X, y = numbers(417, 4)
    weight = (np.arange(417) % 7 == 0).astype(float)
    grammar = builtin_grammar(X, y, "classification", weighted=True)
    search = GrammarSearchCV(n_iter=len(grammar.starts), racing=False, random_state=0)
    assert set(search.fit(X, y, sample_weight=weight).cv_results_["status"]) == {"ok"}


def test_a_long_table_gets_no_quadratic_model_and_a_cheap_first_start():
    grammar = builtin_grammar(*numbers(150_000, 3), "classification")
    assert not {"SVM", "Neighbours"} & set(grammar.rules)
    (forest,) = grammar.build(grammar.starts[0])
    assert forest.n_estimators * forest.max_samples <= 100_000


def test_a_wide_table_gets_a_short_text_and_no_products():
    X, y = numbers(30, 5000)
    frame = pd.DataFrame(X).add_prefix("gene ").assign(site=["a", "b"] * 15)
    text = str(builtin_grammar(frame, y, "classification"))
    assert len(text) < 6000
    assert "Polynomial" not in text


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("rows", [600, 3_000, 20_000])
def test_starts_begin_with_a_linear_model_and_hold_every_family(task, rows):
    grammar = builtin_grammar(*numbers(rows, 8), task)
    assert grammar.starts[0]["Model"] == "Linear"
    assert len(grammar.starts) >= 2 + len(priors.load()[priors.shape(task, rows)]["starts"])
    texts = " ".join(grammar.derivation(start).text for start in grammar.starts)
    assert all(model in texts for model in ("HistGradientBoosting", "MLP", "ExtraTrees"))


def test_with_many_classes_boosting_is_the_last_start():
    X, _ = numbers(3_000, 8)
    starts = builtin_grammar(X, np.arange(3_000) % 20, "classification").starts
    boosts = ["Booster" in start for start in starts]
    assert boosts[-1]
    assert boosts == sorted(boosts)


def test_the_forest_among_the_starts_gives_good_probabilities():
    X, y = load_digits(return_X_y=True)
    grammar = builtin_grammar(X[::2], y[::2], "classification").with_seed(0)
    (start,) = (start for start in grammar.starts if "Forest" in start.get("TreeModel", ""))
    ours, plain = (
        log_loss(y[1::2], model.fit(X[::2], y[::2]).predict_proba(X[1::2]))
        for model in (grammar.build(start), ExtraTreesClassifier(random_state=0))
    )
    assert ours < 0.5 * plain


@pytest.mark.parametrize("keywords", [{"scoring": "balanced_accuracy"}, {"cv": TimeSeriesSplit(3)}])
def test_where_calibration_does_not_suit_the_first_forest_is_plain(keywords):
    X, _ = numbers(400, 3)
    y = np.where(X[:, 0] > np.median(X[:, 0]), "high", "low")
    y[[5, 150, 200, 250, 300, 350, 390]] = "odd"
    grammar = AutoGrammar("classification", models=["forest"])
    search = GrammarSearchCV(grammar, n_iter=1, error_score="raise", random_state=0, **keywords)
    assert search.fit(X, y).best_params_["TreeModel"] == "Forest"


def test_a_calibrated_forest_takes_class_weights_by_label():
    X, _ = numbers(300, 3)
    y = np.array(list("uvw"))[np.digitize(X[:, 0], np.quantile(X[:, 0], [0.1, 0.4]))]
    grammar = builtin_grammar(X, y, "classification", scoring="balanced_accuracy").with_seed(0)
    pipeline = grammar.build({"Family": "Trees", "TreeModel": "CalibratedForest"})
    assert pipeline.fit(X, y).score(X, y) > 0.9


def test_an_mlp_of_fixed_passes_lowers_its_rate_once():
    X, y = numbers(600, 3)
    start = {"Family": "Scaled", "Model": "MLP", "Network": "Brief"}
    pipeline = builtin_grammar(X, y, "classification").with_seed(0).build(start).fit(X, y)
    network = pipeline[-1]
    assert network.n_iter_ == network.max_iter
    assert network._optimizer.learning_rate == pytest.approx(network.learning_rate_init / 5)


def test_rotated_trees_follow_a_slanted_border():
    X, _ = numbers(2_000, 2)
    X[:, 1] += X[:, 0]
    y = X[:, 1] > 2**0.5 * X[:, 0]
    grammar = builtin_grammar(X, y, "classification")
    start = {"Family": "Trees", "TreeModel": "Tree", "DecisionTreeClassifier__max_depth": 2}
    plain, rotated = (
        grammar.build(start | {"Rotate": rotate}).fit(X, y).score(X, y)
        for rotate in ("none", "Axes")
    )
    assert rotated > 0.95 > 0.85 > plain


def test_an_odd_row_gets_no_absurd_prediction_from_a_log_target():
    X, _ = numbers(200, 3)
    y = np.exp(X[:, 0])
    start = {"Family": "Scaled", "Model": "Linear", "Regressor": "TransformedTargetRegressor"}
    start["TransformedTargetRegressor__transformer"] = "log_target"
    model = builtin_grammar(X, y, "regression").build(start).fit(X, y)
    assert model.predict(X) == pytest.approx(y, rel=0.05)
    assert y.max() < model.predict([[30, 0, 0]])[0] < 2 * y.max()


def test_a_recipe_follows_the_ranges_of_another_grammar():
    recipe = {"Model": "SVM", "SVC__gamma": 0.25}  # a quarter of the range above its mean
    there = Grammar("Model := GaussianNB() | SVM\nSVM := SVC(gamma=log(0.0001, 1, mean=0.01))")
    assert priors.follow(there, recipe) == {"Model": "SVM", "SVC__gamma": 0.1}
    assert priors.follow(Grammar("Model := GaussianNB() | BernoulliNB()"), recipe) is None


def test_starts_outlive_an_edit_and_a_missing_form_of_their_model():
    grammar = builtin_grammar(*numbers(5_000, 300), "regression")
    assert [start.get("Model") for start in grammar.starts].count("MLP") == 1
    assert grammar.replace(Scale="StandardScaler()", Select="none").starts == grammar.starts


def test_learned_weights_name_alternatives_that_exist():
    for shape, prior in priors.load().items():
        X, y = numbers(2_000, 8)
        X = pd.DataFrame(X).add_prefix("x").assign(shop=list("abcd") * 500)
        rules = builtin_grammar(X, y, shape.split(",")[0]).rules
        for rule, weights in prior["weights"].items():
            assert set(weights) <= set(rules[rule].split()), (shape, rule)


def test_the_text_parses_back_and_can_be_edited():
    grammar = builtin_grammar(*messy_frame(100), "classification")
    assert Grammar(str(grammar), namespace=grammar.namespace).rules == grammar.rules
    edited = grammar.replace(Family="Trees", TreeModel="Tree")
    assert {type(model).__name__ for model in edited.models} == {"DecisionTreeClassifier"}


def test_the_grammar_does_not_depend_on_the_hash_seed():
    code = (
        "import joblib, pickle, raw_tables; from sklearn_pge.spaces import builtin_grammar;"
        "grammar = builtin_grammar(*raw_tables.messy_frame(100), 'classification');"
        "print(joblib.hash(pickle.loads(pickle.dumps(grammar))))"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    grammar = builtin_grammar(*messy_frame(100), "classification")
    assert printed.strip() == joblib.hash(pickle.loads(pickle.dumps(grammar)))


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_tables_are_read_under_each_output_setting(output):
    X, y = messy_frame(100)
    with config_context(transform_output=output):
        grammar = builtin_grammar(X, y, "classification")
        for start in ({"Family": "Scaled"}, {"Family": "Trees", "TreeModel": "Tree"}):
            assert grammar.build(start).fit(X, y).score(X, y) > 0.9
        with pytest.raises(ValueError, match=f"transform_output='{output}'"):
            builtin_grammar(*texts(100), "classification")


def test_several_outputs_and_unknown_tasks_are_refused():
    X, y = numbers(20, 2)
    with pytest.raises(ValueError, match="predict one column"):
        builtin_grammar(X, np.c_[y, y], "classification")
    with pytest.raises(ValueError, match="task must be"):
        builtin_grammar(X, y, "clustering")


def test_no_forest_of_many_classes_takes_gigabytes():
    y = np.repeat(np.arange(500), 10)
    X = np.random.default_rng(0).normal(size=(len(y), 20))
    grammar = builtin_grammar(X, y, "classification")
    forest = grammar.build({"Family": "Trees", "TreeModel": "Forest", "Forest": "ExtraTrees"})[-1]
    tree = clone(forest).set_params(n_estimators=1).fit(X, y).estimators_[0].tree_
    assert forest.n_estimators * tree.value.nbytes < 3e8
    assert "SVM" not in grammar.rules


def test_a_million_sparse_columns_are_cut_to_what_a_solver_can_hold():
    X = sparse.random_array((200, 1_000_000), density=1e-5, format="csr", rng=0)
    y = np.arange(200) % 20
    with warnings.catch_warnings(action="ignore"):
        pipeline = builtin_grammar(X, y, "classification").build({})
        assert pipeline[:-1].fit_transform(X, y).shape == (200, 100_000)
