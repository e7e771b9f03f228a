"""What a release has written opens in every later one. Never write tests/stored/ again."""

import hashlib
import json
import pickle
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mocks import X, Y, outcome, scripted
from raw_tables import monthly_sales, shapes
from sklearn.base import clone
from sklearn.linear_model import Ridge

from sklearn_pge import DataPipelineSearchCV, GrammarSearchCV
from sklearn_pge.evaluation.fingerprint import fingerprint
from sklearn_pge.spaces import preprocessing_grammar, priors
from sklearn_pge.spaces.earlier import before_months, first_grammar

STORED = Path(__file__).parent / "stored"


def test_a_version_1_journal_is_resumed(tmp_path):
    log = tmp_path / "fits"
    search = scripted("S(0.25 | 0.5, log=log)", {"log": str(log)}, refit=False)
    search.set_params(checkpoint=tmp_path / "journals").fit(X, Y)
    [journal] = search.checkpoint.iterdir()
    journal.write_bytes((STORED / "version-1.journal").read_bytes())
    log.unlink()
    assert search.fit(X, Y).cv_results_["mean_test_score"].tolist() == [0.25, 0.5]
    assert {line.split()[0] for line in log.read_text().splitlines()} == {"0.5"}


def test_the_first_grammars_are_those_of_0_1_0():
    found = {}
    for (name, data), task, weighted in product(
        shapes().items(), ("classification", "regression"), (False, True)
    ):
        grammar = first_grammar(*data, task, weighted=weighted)
        text = repr((grammar.rules, list(grammar.namespace), grammar.starts))
        found[f"{name}, {task}, {weighted=}"] = hashlib.sha256(text.encode()).hexdigest()[:16]
    assert found == json.loads((STORED / "grammars-0.1.0.json").read_text())


def assert_goes_on(first, data):
    """A built-in search finds the journal of `first`, and has nothing left to fit."""
    [journal] = first.checkpoint.iterdir()
    written = journal.read_bytes()
    again = clone(first).set_params(grammar=None).fit(*data)
    assert (again.grammar_, outcome(again)) == (first.grammar_, outcome(first))
    assert [path.read_bytes() for path in first.checkpoint.iterdir()] == [written]


def test_a_built_in_search_of_0_1_0_is_resumed(tmp_path, wine):
    # That release named the journal as it would for the same grammar given by the user.
    grammar = first_grammar(*wine, "classification", weighted=False)
    assert_goes_on(GrammarSearchCV(grammar, n_iter=3, checkpoint=tmp_path).fit(*wine), wine)


def test_a_built_in_vote_of_0_2_0_is_resumed(tmp_path, wine):
    search = GrammarSearchCV(n_iter=4, ensemble_size=2, checkpoint=tmp_path, random_state=0)
    today = search.fit(*wine).grammar_
    [journal] = tmp_path.iterdir()
    journal.write_bytes(stored := (STORED / "vote-0.2.0.journal").read_bytes())
    assert search.fit(*wine).grammar_ != today
    assert journal.read_bytes() == stored
    assert search.score(*wine) > 0.95


def test_a_search_of_0_3_0_keeps_its_months_as_categories(tmp_path):
    search = GrammarSearchCV("regression", n_iter=2, checkpoint=tmp_path, random_state=0)
    assert "Dates: 'month'" in search.fit(*monthly_sales()).grammar_.text
    assert "Dates: 'month'" in search.fit(*monthly_sales()).grammar_.text
    [journal] = tmp_path.iterdir()
    journal.write_bytes(stored := (STORED / "months-0.3.0.journal").read_bytes())
    assert "Categories: 'month'" in search.fit(*monthly_sales()).grammar_.text
    assert journal.read_bytes() == stored
    assert search.set_params(n_iter=3).fit(*monthly_sales()).cv_results_["status"][-1] != "failed"


def test_a_preprocessing_search_of_0_3_0_keeps_its_months_as_categories(tmp_path, monkeypatch):
    def as_in_0_3_0(search, X, y, weighted):
        return before_months(lambda: preprocessing_grammar(search.estimator, search.space, X, y))

    search = DataPipelineSearchCV(Ridge(), n_iter=2, checkpoint=tmp_path, random_state=0)
    with monkeypatch.context() as patch:
        patch.setattr(DataPipelineSearchCV, "_grammar", as_in_0_3_0)
        first = outcome(search.fit(*monthly_sales()))
    assert outcome(search.fit(*monthly_sales())) == first
    assert "Categories: 'month'" in search.grammar_.text
    assert len(list(tmp_path.iterdir())) == 1


def test_a_journal_outlives_a_change_to_the_built_in_grammar(tmp_path, wine, monkeypatch):
    first = GrammarSearchCV(n_iter=3, checkpoint=tmp_path).fit(*wine)
    other = {"weights": {"Family": {"Trees": 99}}, "starts": []}
    monkeypatch.setitem(priors.load(), "classification, small", other)
    assert_goes_on(first, wine)


def test_journals_keep_their_names():
    inputs = [np.eye(2), ["a", 1], {"b": (1.5, None)}, pd.DataFrame({"x": [1.0]})]
    assert fingerprint(inputs).startswith("131d96592d51f5f94af60985b120bbaf")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_search_pickled_by_0_1_0():
    search = pickle.loads((STORED / "search-0.1.0.pickle").read_bytes())
    rebuilt = search.grammar_.build(search.best_params_).fit(X, Y)
    assert np.array_equal(search.predict_proba(X), rebuilt.predict_proba(X))
    assert search.learned_grammar_.count() == search.grammar.count()
    assert search.best_score_ == search.fit(X, Y).best_score_
