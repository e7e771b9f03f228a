"""What a release has written opens in every later one. Never write tests/stored/ again."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mocks import X, Y, outcome, scripted
from sklearn.base import clone

from sklearn_pge import GrammarSearchCV
from sklearn_pge.evaluation.fingerprint import fingerprint
from sklearn_pge.spaces import priors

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


def assert_goes_on(first, data):
    """A built-in search finds the journal of `first`, and has nothing left to fit."""
    [journal] = first.checkpoint.iterdir()
    written = journal.read_bytes()
    again = clone(first).set_params(grammar=None).fit(*data)
    assert (again.grammar_, outcome(again)) == (first.grammar_, outcome(first))
    assert [path.read_bytes() for path in first.checkpoint.iterdir()] == [written]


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
