import json
import pickle
import pickletools
import zlib
from collections import Counter

import pandas as pd
import polars as pl
import pytest
from mocks import Scripted, X, Y, outcome, run_script, scripted, wait_until
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import make_scorer
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.preprocessing import StandardScaler

from sklearn_pge import PGE, SMBO, CheckpointError, GrammarSearchCV
from sklearn_pge.checkpoint.identity import fingerprint
from sklearn_pge.checkpoint.journal import Journal
from sklearn_pge.spaces import priors

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def logged(tmp_path):
    """A search with a checkpoint, and a function that counts its fits so far."""
    log = tmp_path / "fits"
    log.touch()
    search = scripted("S(f(0, 1), log=log)", {"log": str(log)}, strategy="pge", n_iter=10)
    search.set_params(checkpoint=tmp_path / "journals", refit=False)
    return search, lambda: len(log.read_text().splitlines())


def journal_of(search):
    [path] = search.checkpoint.iterdir()
    return path


@pytest.mark.parametrize("random_state", [0, None])
def test_the_same_call_repeats_a_few_folds_and_a_longer_one_extends(logged, random_state):
    search, fits = logged
    search.set_params(random_state=random_state, cv=ShuffleSplit(2))
    first = outcome(search.fit(X, Y))
    assert outcome(search.fit(X, Y)) == first
    checks = fits() - 20
    assert 1 <= checks <= 9
    assert search.set_params(n_iter=13).fit(X, Y).cv_results_["params"][:10] == first[0]
    assert fits() == 26 + 2 * checks


def test_a_journal_cut_at_any_byte_resumes_to_the_same_result(logged):
    search, fits = logged
    expected = outcome(search.fit(X, Y))
    whole = journal_of(search).read_bytes()
    for size in [0, 3, 9, 20, len(whole) - 1, *range(50, len(whole), 331)]:
        journal_of(search).write_bytes(whole[:size])
        before = fits()
        assert outcome(search.fit(X, Y)) == expected
        assert 0 <= fits() - before - 20 + max(whole[:size].count(b"\n") - 1, 0) <= 6


def test_kill_9_loses_no_finished_fit(tmp_path):
    source = """
import sys
from mocks import Scripted, X, Y, outcome, scripted

search = scripted("S(f(0, 1), log=log, seconds=0.05)", {"log": sys.argv[1]}, strategy="smbo",
                  n_iter=25, n_jobs=2, checkpoint=sys.argv[2], refit=False)
print(outcome(search.fit(X, Y)))
"""
    log, folder = tmp_path / "fits", tmp_path / "journals"
    script = run_script(source, tmp_path, log, folder, PYTHONHASHSEED="1")
    wait_until(lambda: log.exists() and len(log.read_text().splitlines()) > 15)
    script.kill()
    script.communicate()
    printed = run_script(source, tmp_path, log, folder, PYTHONHASHSEED="2").communicate()[0]
    repeats = Counter(tuple(line.split()[:3]) for line in log.read_text().splitlines())
    assert len(repeats) == 50
    assert repeats.total() <= 65  # the two fits that were running, and the checks
    unbroken = scripted("S(f(0, 1))", strategy="smbo", n_iter=25)
    assert printed == f"{outcome(unbroken.fit(X, Y))}\n"


@pytest.mark.parametrize(
    "change",
    [
        {"random_state": 1},
        {"cv": 3},
        {"scoring": "accuracy"},
        {"strategy": PGE(population=5)},
        {"grammar": scripted("S(f(0, 2))").grammar},
    ],
    ids=lambda change: next(iter(change)),
)
def test_another_search_gets_a_journal_of_its_own(logged, change):
    search, _ = logged
    search.fit(X, Y).set_params(**change).fit(X, Y)
    assert len(list(search.checkpoint.iterdir())) == 2


def test_clones_in_an_outer_loop_just_work(make_search, wine, tmp_path):
    search = make_search(n_iter=3, checkpoint=tmp_path)
    scores = [
        cross_val_score(s, *wine, cv=3).tolist() for s in (search, search, make_search(n_iter=3))
    ]
    assert scores[0] == scores[1] == scores[2]
    assert len(list(tmp_path.iterdir())) == 3


def test_an_ensemble_resumes(make_search, wine, tmp_path):
    search = make_search(ensemble_size=3, checkpoint=tmp_path, scoring="neg_log_loss")
    first = search.fit(*wine).ensemble_score_, search.predict_proba(wine[0]).tolist()
    assert (search.fit(*wine).ensemble_score_, search.predict_proba(wine[0]).tolist()) == first


def test_a_timeout_stands_only_under_the_same_limits(tmp_path):
    search = scripted("S(0.1) | S(0.9, seconds=0.7)", checkpoint=tmp_path, trial_timeout=0.4)
    with pytest.warns(match="trial_timeout"):
        assert search.fit(X, Y).best_score_ == 0.1
    assert search.set_params(trial_timeout=None).fit(X, Y).best_score_ == 0.9


def test_data_and_fitted_state_change_the_fingerprint():
    def variants():
        return [
            *(X, X + 1e-9, X.astype("f4"), X.astype(object), X.tolist(), sparse.csr_array(X)),
            *(pd.DataFrame(X), pd.DataFrame(X, columns=["a", "b"])),
            *(pl.DataFrame(X), pl.DataFrame(X + 1), {"a", "b"}, {"a", "c"}),
            *(pd.DataFrame({"a": ["x", v]}) for v in ("y", None, 1, "1")),
            *(pd.Series(pd.to_datetime([day], utc=True)) for day in ("2020-01-01", "2020-01-02")),
            *(StandardScaler().fit(X + n) for n in (1, 2)),
        ]

    prints = list(map(fingerprint, variants()))
    assert len(set(prints)) == len(prints)
    assert list(map(fingerprint, variants())) == prints


SETTINGS = {}


class Configured(Scripted):
    """Depends on a setting, but only with act="print"."""

    def fit(self, X, y):
        if SETTINGS.get("broken") and self.quality > 0.5:
            raise OSError("the share is not mounted")
        return self

    def score(self, X, y):
        return self.quality * SETTINGS.get("sign", 1) if self.act else self.quality


@pytest.mark.parametrize("keywords", [{}, {"random_state": 3, "strategy": "smbo"}], ids=str)
def test_after_a_setting_has_changed_the_result_is_that_of_a_fresh_run(
    tmp_path, monkeypatch, keywords
):
    search = scripted('S(f(0, 1)) | C(f(0, 1), None | "print")', {"C": Configured}, n_iter=30)
    search.set_params(checkpoint=tmp_path, **({"strategy": "pge"} | keywords))
    before = outcome(search.fit(X, Y))
    monkeypatch.setitem(SETTINGS, "sign", -1)
    with pytest.warns(UserWarning, match="starts afresh"):
        resumed = outcome(search.fit(X, Y))
    assert before != resumed == outcome(clone(search).set_params(checkpoint=None).fit(X, Y))
    assert outcome(search.fit(X, Y)) == resumed


class Bent(Scripted):
    def score(self, X, y):
        return min(self.quality, SETTINGS.get("most", 1))


def test_a_change_that_only_large_values_show_is_found_out(tmp_path, monkeypatch):
    search = scripted("Bent(f(0, 1))", {"Bent": Bent}, strategy="random", n_iter=20)
    assert search.set_params(checkpoint=tmp_path).fit(X, Y).best_score_ > 0.8
    monkeypatch.setitem(SETTINGS, "most", 0.8)
    with pytest.warns(UserWarning, match="starts afresh"):
        assert search.fit(X, Y).best_score_ == 0.8


def test_a_resumed_winner_without_time_for_its_refit_still_has_a_model(tmp_path):
    search = scripted('S(0.5) | S(0.9, "spin", from_rows=30)', time_budget=5, checkpoint=tmp_path)
    for _ in range(2):
        assert search.fit(X, Y).best_estimator_[-1].quality == 0.9


def test_a_scorer_that_has_changed_is_found_out(tmp_path, wine):
    search = GrammarSearchCV(n_iter=2, cv=2, checkpoint=tmp_path, random_state=0)
    assert search.set_params(scoring=make_scorer(lambda y, p: 1.0)).fit(*wine).best_score_ == 1
    with pytest.warns(UserWarning, match="starts afresh"):
        assert search.set_params(scoring=make_scorer(lambda y, p: 2.0)).fit(*wine).best_score_ == 2


def test_a_passing_failure_is_tried_again(tmp_path, monkeypatch):
    search = scripted("C(f(0, 1))", {"C": Configured}, strategy="pge", n_iter=30)
    expected = outcome(search.fit(X, Y))
    monkeypatch.setitem(SETTINGS, "broken", True)
    with pytest.warns(FitFailedWarning):
        search.set_params(checkpoint=tmp_path).fit(X, Y)
    with pytest.raises(OSError, match="not mounted"):
        clone(search).set_params(error_score="raise").fit(X, Y)
    monkeypatch.setitem(SETTINGS, "broken", False)
    assert outcome(search.fit(X, Y)) == expected


def test_a_journal_outlives_changes_to_the_grammar_and_the_folds(tmp_path, wine, monkeypatch):
    search = GrammarSearchCV(n_iter=3, racing=False, checkpoint=tmp_path, random_state=0)
    first = search.fit(*wine).cv_results_
    other = {"weights": {"Family": {"Trees": 99}}, "starts": []}
    monkeypatch.setitem(priors.load(), "classification, small", other)
    again = search.fit(*wine).cv_results_
    assert again["params"] == first["params"]
    assert again["mean_fit_time"][1:].tolist() == first["mean_fit_time"][1:].tolist()
    monkeypatch.setattr("sklearn_pge.evaluation.folds._default_count", lambda *_: 4)
    assert search.fit(*wine).cv_results_["params"] == first["params"]
    assert search.n_splits_ == 4
    assert len(list(tmp_path.iterdir())) == 1


def test_a_full_disk_costs_no_result(tmp_path):
    source = """
import resource, sys, warnings
from mocks import X, Y, scripted

resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
with warnings.catch_warnings(record=True) as caught:
    search = scripted("S(i(1, 20))", checkpoint=sys.argv[1]).fit(X, Y)
print(search.best_score_, *(warning.message for warning in caught))
"""
    printed = run_script(source, tmp_path, tmp_path / "journals").communicate()[0]
    [journal] = (tmp_path / "journals").iterdir()
    assert printed.startswith(f"20.0 {journal} cannot be written")
    assert scripted("S(i(1, 20))", checkpoint=journal.parent).fit(X, Y).best_score_ == 20


def test_a_folder_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    scripted("S()", checkpoint="~/journals").fit(X, Y)
    assert len(list((tmp_path / "journals").iterdir())) == 1


def with_line(record):
    body = json.dumps(record).encode()
    return lambda data: data + b"%08x %s\n" % (zlib.crc32(body), body)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.replace(b'"ok"', b'"no"', 1), "line 2 does not match"),
        (lambda data: b"not a journal", "line 1 does not match"),
        (lambda data: data.replace(b"\n", b"\r\n"), "damaged"),
        (with_line({"trial": 0, "decisions": "import os"}), "damaged"),
    ],
)
def test_a_damaged_journal_is_refused_and_untouched(logged, damage, message):
    search, _ = logged
    path = journal_of(search.fit(X, Y))
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(CheckpointError, match=message):
        search.fit(X, Y)
    assert path.read_bytes() == damaged


def test_a_journal_in_use_is_refused(logged):
    search, _ = logged
    holder = Journal(journal_of(search.fit(X, Y)))
    with pytest.raises(CheckpointError, match="in use"):
        search.fit(X, Y)
    holder.close()
    assert search.fit(X, Y).best_params_


def test_pickles_name_only_the_modules_that_are_kept_stable(make_search, wine):
    kept = {"estimators", "grammar.grammar", "strategies.pge", "strategies.smbo"}
    for strategy in (PGE(), SMBO()):
        data = pickle.dumps(make_search(n_iter=6, strategy=strategy, ensemble_size=2).fit(*wine))
        texts = {text for _, text, _ in pickletools.genops(data) if isinstance(text, str)}
        ours = {
            text.removeprefix("sklearn_pge.") for text in texts if text.startswith("sklearn_pge")
        }
        assert {"estimators"} < ours <= kept
