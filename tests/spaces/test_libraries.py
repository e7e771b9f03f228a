"""LightGBM, XGBoost and CatBoost in the built-in grammars."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import make_scorer, mean_pinball_loss

from sklearn_pge import AutoGrammar, GrammarSearchCV, builtin_grammar
from sklearn_pge.inspection import to_python

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(240, 3)), columns=["a[0]", 'b:"<', "c, {d}"])
SIGNAL = NUMBERS["a[0]"].to_numpy()
CLASS = np.digitize(SIGNAL, [-0.5, 0.5])


@pytest.fixture(params=["lightgbm", "xgboost", "catboost"])
def library(request):
    return pytest.importorskip(request.param).__name__


def search_of(library, task="classification", **parameters):
    grammar = AutoGrammar(task, models=[library])
    parameters = {"n_iter": 1, "cv": 2, "random_state": 0, "error_score": "raise"} | parameters
    return GrammarSearchCV(grammar, **parameters)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labels", [["low", "mid", "top"], [7, -2, 40], [False, True, True]])
def test_any_labels_and_names_give_a_silent_native_winner(
    library, labels, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    y = np.array(labels)[CLASS]
    model = search_of(library).fit(NUMBERS, y).best_estimator_
    predicted = model.predict(NUMBERS)
    assert (predicted.shape, predicted.dtype) == (y.shape, y.dtype)
    assert (predicted == y).mean() > 0.95
    stored = pickle.dumps(model)
    assert library.encode() in stored
    assert b"sklearn_pge" not in stored
    again = clone(model).fit(NUMBERS, y)
    assert np.array_equal(again.predict_proba(NUMBERS), model.predict_proba(NUMBERS))
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_tags_beside_a_category(library):
    colours = ["red", "green", "blue", "pink", "grey"]
    tags = ["|".join(RNG.choice(colours, 2, replace=False)) for _ in SIGNAL]
    X = NUMBERS.assign(shop=RNG.choice([*"pqrs"], len(tags)), tags=tags)
    assert search_of(library, "regression").fit(X, SIGNAL).best_score_ > 0.8


def test_categories_are_learned_and_may_be_new_or_missing(library):
    codes = RNG.integers(0, 8, len(NUMBERS))
    X, y = NUMBERS.assign(shop=np.array([*"abcdefg", None])[codes]), codes % 2 + 0.1 * SIGNAL
    search = search_of(library, "regression").fit(X, y)
    assert search.best_score_ > 0.8
    assert np.isfinite(search.predict(X.assign(shop="new"))).all()
    model = repr(search.best_estimator_[-1].get_params())
    assert {"lightgbm": "'cat_column': [3]", "xgboost": "'q', 'c']"}.get(library, "") in model
    names = {}
    exec(to_python(search, standalone=False), names)
    assert np.allclose(names["pipeline"].fit(X, y).predict(X), search.predict(X))


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_weights_reach_the_model(library, task):
    is_noise = np.arange(len(SIGNAL)) % 3 > 0
    y = ((SIGNAL > 0) ^ is_noise).astype(int)
    search = search_of(library, task).fit(NUMBERS, y, sample_weight=np.where(is_noise, 1e-4, 1))
    assert (search.predict(NUMBERS).round() == (SIGNAL > 0)).mean() > 0.85


def test_a_high_quantile_is_the_loss(library):
    y = SIGNAL + RNG.normal(size=len(SIGNAL))
    scoring = make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False)
    search = search_of(library, "regression", scoring=scoring).fit(NUMBERS, y)
    assert 0.8 < (search.predict(NUMBERS) >= y).mean() < 0.98


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_a_deviance_is_the_loss_at_any_scale(library, loss):
    y = 1e6 * np.exp(SIGNAL / 2)
    search = search_of(library, "regression", scoring=f"neg_mean_{loss}_deviance").fit(NUMBERS, y)
    assert any(name in str(search.grammar_).lower() for name in (loss, "tweedie"))
    assert np.median(abs(search.predict(NUMBERS) / y - 1)) < 0.1


@pytest.mark.parametrize("is_text", [True, False])
def test_text_and_sparse_input(library, is_text):
    texts = [f"kind{label} word{i % 12}" for i, label in enumerate(CLASS)]
    X = texts if is_text else sparse.csr_array(np.eye(24, dtype=int)[CLASS])
    assert search_of(library).fit(X, CLASS).best_score_ > 0.9


def test_catboost_stops_early_on_a_long_table():
    pytest.importorskip("catboost")
    X, y = RNG.normal(size=(2500, 3)), RNG.normal(size=2500)
    model = builtin_grammar(X, y, "regression", models=["catboost"]).build({}).fit(X, y)[-1]
    assert model.tree_count_ < model.get_params()["iterations"] / 4
