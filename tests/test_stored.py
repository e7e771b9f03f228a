"""What a release has written opens in every later one. Never write tests/stored/ again."""

import gzip
import json
import pickle
import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mocks import outcome
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score
from stored_calls import calls

from sklearn_pge.checkpoint.identity import fingerprint
from sklearn_pge.evaluation.evaluator import Evaluator
from sklearn_pge.evaluation.tasks import REFIT

STORED = Path(__file__).parent / "stored" / "0.4.0"
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)


def pickled(name):
    return pickle.loads(gzip.decompress((STORED / name / "search.pickle.gz").read_bytes()))


def with_journal(name, folder):
    """The search of that name, with a copy of its journal in its checkpoint folder."""
    [journal] = (STORED / name).glob("*.journal")
    shutil.copy(journal, folder)
    search, X, y = calls()[name]
    return clone(search).set_params(checkpoint=folder), X, y, folder / journal.name


@pytest.fixture
def folds_run(monkeypatch):
    stages, run = [], Evaluator.run
    monkeypatch.setattr(Evaluator, "run", lambda *a: stages.append(a[-1]) or run(*a))
    return lambda: sum(stage != REFIT for stage in stages)


@pytest.mark.parametrize("name", calls())
def test_a_pickled_search_predicts_as_before_and_can_be_fitted_again(name):
    stored, (_, X, y) = pickled(name), calls()[name]
    search = stored["search"]
    assert np.allclose(search.predict(X), stored["predictions"])
    assert search.grammar_.build(search.best_params_).fit(X, y).score(X, y) > 0.3
    assert search.set_params(n_iter=2).fit(X, y).refitted_


@pytest.mark.parametrize("name", ["own", "own-ensemble", "regression", "auto"])
def test_a_journal_goes_on_with_its_trials_and_scores(name, tmp_path, folds_run):
    search, X, y, journal = with_journal(name, tmp_path)
    before, old = journal.read_bytes(), pickled(name)["search"].cv_results_
    new = search.fit(X, y).cv_results_
    for ours, theirs in zip(new["params"], old["params"], strict=True):
        assert ours.items() >= theirs.items()
    # A network ends slightly elsewhere on another kind of processor, and is then scored again.
    slack = np.array([1e-3 * (params.get("Model") == "MLP") for params in old["params"]])
    assert np.allclose(new["split0_test_score"], old["split0_test_score"], atol=slack + 1e-8)
    n_again = np.sum(~np.isclose(new["split0_test_score"], old["split0_test_score"], 1e-7, 0))
    assert folds_run() - 4 * n_again < before.count(b"\n") / 2
    assert journal.read_bytes() == before
    assert len(search.set_params(n_iter=14).fit(X, y).cv_results_["params"]) == 14
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("name", ["regression-abbreviated", "auto-abbreviated"])
def test_candidates_are_scored_again_where_a_column_is_now_read_better(name, tmp_path):
    search, X, y, journal = with_journal(name, tmp_path)
    old = pickled(name)["search"].cv_results_
    new = search.fit(X, y).cv_results_
    for ours, theirs in zip(new["params"], old["params"], strict=True):
        assert all(ours.get(rule) == theirs.get(rule) for rule in ("Family", "Scale", "Encode"))
    folds = KFold(5, shuffle=True, random_state=0)
    for row in np.flatnonzero(new["status"] == "ok"):
        scores = cross_val_score(search.grammar_.build(new["params"][row]), X, y, cv=folds)
        assert scores.mean() == pytest.approx(new["mean_test_score"][row])
    assert journal.read_bytes() == (STORED / name / journal.name).read_bytes()


@pytest.mark.parametrize("name", ["own", "regression"])
def test_the_journal_of_other_data_is_left_alone(name, tmp_path):
    search, X, y, _ = with_journal(name, tmp_path)
    fresh = clone(search).set_params(checkpoint=None)
    assert outcome(search.fit(X, y**2)) == outcome(fresh.fit(X, y**2))


def test_each_search_finds_its_own_among_several_journals(tmp_path):
    found = {name: with_journal(name, tmp_path) for name in ("own", "auto", "auto-abbreviated")}
    for search, X, y, journal in found.values():
        before = set(tmp_path.iterdir())
        search.fit(X, y)
        [new] = set(tmp_path.iterdir()) - before
        assert json.loads(new.read_text().splitlines()[0][9:])["source"] == journal.name


def test_the_grammar_in_a_header_is_never_built(tmp_path):
    search, X, y, journal = with_journal("regression", tmp_path)
    first, rest = journal.read_bytes().split(b"\n", 1)
    header, trap = json.loads(first[9:]), tmp_path / "unpickled"
    step = f"Pipeline([('a', PCA()), ('b', PCA())], memory={str(trap)!r})"
    header["grammar"] = header["grammar"].replace(":= Family", f":= make_union({step}) Family")
    assert "memory=" in header["grammar"]
    body = json.dumps(header).encode()
    journal.write_bytes(b"%08x %s\n" % (zlib.crc32(body), body) + rest)
    assert "memory=" not in search.fit(X, y).grammar_.text
    assert not trap.exists()


def test_journals_keep_their_names():
    inputs = [np.eye(2), ["a", 1], {"b": (1.5, None)}, pd.DataFrame({"x": [1.0]})]
    assert fingerprint(inputs).startswith("131d96592d51f5f94af60985b120bbaf")
