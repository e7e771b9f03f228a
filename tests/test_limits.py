"""Workers and limits, with real processes."""

import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
from mocks import SlowOnAllRows, X, Y, are_gone, outcome, run_script, scripted, wait_until
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import ShuffleSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import FunctionTransformer

from sklearn_pge import DataPipelineSearchCV, Grammar, GrammarSearchCV

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
FAULTS = 'S(0.1) | S(9, "stick") | S(9, "segfault") | S(9, "eat") | S(9, "kill") | S(0.5, "print")'


@pytest.fixture(autouse=True)
def nothing_is_left(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    before = set(psutil.Process().children(recursive=True))
    yield
    assert set(psutil.Process().children(recursive=True)) <= before
    assert not list(folder.iterdir())
    wait_until(
        lambda: (
            not any(
                str(folder) in p.info["environ"].get("TMPDIR", "")
                for p in psutil.process_iter(["environ"], ad_value={})
                if p.info["environ"]
            )
        )
    )


def test_one_job_without_limits_spawns_nothing(make_search, wine, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    assert make_search(n_iter=2).fit(*wine).best_score_ > 0.5


@pytest.mark.parametrize(
    ("strategy", "n_jobs"), [("pge", 2), ("smbo", -1), ("random", 3), ("pge", -2)]
)
def test_the_result_does_not_depend_on_n_jobs(wine, strategy, n_jobs):
    HistGradientBoostingClassifier(max_iter=2).fit(*wine)  # OpenMP has been used in the parent
    alone, spread = (
        GrammarSearchCV(
            strategy=strategy, n_iter=14, scoring="neg_log_loss", cv=3, n_jobs=n, random_state=0
        ).fit(*wine)
        for n in (None, n_jobs)
    )
    assert outcome(alone) == outcome(spread)
    assert np.array_equal(alone.predict_proba(wine[0]), spread.predict_proba(wine[0]))


def test_each_fault_costs_one_row():
    search = scripted(FAULTS, n_jobs=2, trial_timeout=4, memory_limit=200_000_000)
    with pytest.warns(FitFailedWarning, match="4 of 6"):
        results = search.fit(X, Y).cv_results_
    assert results["status"].tolist() == ["ok", "timeout", "crashed", "memory", "crashed", "ok"]
    for row, cause in enumerate(["trial_timeout=4", "SIGSEGV", "memory_limit", "SIGKILL"], 1):
        assert cause in results["error"][row]
    assert search.best_score_ == 0.5


def test_trial_timeout_covers_all_folds_together():
    with pytest.warns(FitFailedWarning):
        search = scripted("S(0.1) | S(0.9, seconds=0.6)", cv=5, trial_timeout=2).fit(X, Y)
    assert search.cv_results_["status"].tolist() == ["ok", "timeout"]


def test_what_does_not_finish_in_the_budget_cannot_win():
    search = scripted("S(0.5) | S(0.9, seconds=3)", cv=10, time_budget=12).fit(X, Y)
    assert search.cv_results_["status"].tolist() == ["ok", "timeout"]
    assert search.cv_results_["rank_test_score"].tolist() == [1, 2]
    assert search.best_estimator_[-1].quality == search.best_score_ == 0.5


def test_a_budget_too_short_says_what_to_change():
    with pytest.raises(ValueError, match=r"(?s)No candidate could finish.*Raise time_budget"):
        scripted('S(act="stick")', time_budget=1).fit(X, Y)


def test_a_budget_ends_with_an_ensemble(wine):
    search = DataPipelineSearchCV(GaussianNB(), time_budget=10, ensemble_size=3, random_state=0)
    assert search.fit(*wine).score(*wine) > 0.95
    assert search.ensemble_


def test_an_exception_crosses_from_the_worker():
    with pytest.raises(RuntimeError, match="scripted failure"):
        scripted('S() | S(act="raise")', n_jobs=2, error_score="raise").fit(X, Y)


def test_definitions_in_a_script_and_another_hash_seed(tmp_path):
    source = """
import pickle, sys
import pandas as pd
from mocks import outcome
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn_pge import GrammarSearchCV, builtin_grammar

class Mine(GaussianNB):
    pass

def double(X):
    return 2 * X

def scorer(model, X, y):
    return model.score(X, y) + isinstance(model[-1], Mine)

X, y = load_wine(return_X_y=True, as_frame=True)
X["kind"] = list("abc") * 59 + ["d"]
grammar = builtin_grammar(X, y, "classification")
grammar = grammar.replace(Model="FunctionTransformer(double) Mine(var_smoothing=log(1e-9, 1))",
                          namespace={"Mine": Mine, "double": double})
search = GrammarSearchCV(grammar, n_iter=9, scoring=scorer, n_jobs=int(sys.argv[1]), random_state=0)
assert type(pickle.loads(pickle.dumps(search.fit(X, y).best_estimator_))[-1]) is Mine
print(outcome(search))
"""
    printed = []
    for n_jobs in (1, 2):
        script = run_script(source, tmp_path, n_jobs, PYTHONHASHSEED=str(n_jobs))
        printed.append(script.communicate()[0])
        assert script.returncode == 0
    assert printed[0] == printed[1]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_stuck_workers_end_with_their_parent(tmp_path, sent):
    source = """
import signal
from mocks import SlowOnAllRows, X, Y, scripted

signal.signal(signal.SIGINT, signal.default_int_handler)
search = scripted('S(0.1 | 0.2) | S(act="stick")', n_jobs=2)
try:
    search.fit(X, Y)
except KeyboardInterrupt:
    print(*search.cv_results_["status"], search.best_score_)
"""
    script = run_script(source, tmp_path)
    wait_until(lambda: len(list((tmp_path / "tmp").glob("*/*"))) == 2)
    time.sleep(0.5)
    family = psutil.Process(script.pid).children(recursive=True)
    script.send_signal(sent)
    printed = script.communicate(timeout=20)[0]
    wait_until(lambda: are_gone(family) and not list((tmp_path / "tmp").iterdir()), 20)
    assert len(family) == 6  # two each of workers, guards and processes that a candidate started
    assert printed == ("ok ok timeout 0.2\n" if sent == signal.SIGINT else "")


def test_an_interrupted_search_keeps_its_leaders_fold_models():
    def interrupt(trial):
        if trial.number == 2:
            raise KeyboardInterrupt

    search = scripted("S(0.9) | S(0.2) | S(0.3) | S(0.4)", time_budget=120, callbacks=[interrupt])
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, Y)
    assert search.best_estimator_[-1].quality == 0.9
    assert not search.refitted_


def test_workers_inside_the_workers_of_an_outer_loop(make_search, wine):
    search = make_search(n_iter=3, trial_timeout=60)
    with joblib.parallel_config(backend="threading"):
        fitted = joblib.Parallel(2)(
            joblib.delayed(s.fit)(*wine) for s in (search, make_search(n_iter=3, n_jobs=2))
        )
    assert outcome(fitted[0]) == outcome(fitted[1])


def test_a_slow_first_candidate_leaves_time_for_a_quick_one():
    search = scripted("S(0.9, seconds=3) | S(0.5)", cv=5, time_budget=12).fit(X, Y)
    assert search.cv_results_["status"].tolist() == ["timeout", "ok"]


def test_the_data_does_not_count_against_memory_limit():
    search = scripted("S()", memory_limit=20_000_000)
    assert search.fit(np.ones((100_000, 50)), np.arange(100_000) % 2).best_score_ == 0.5


def test_a_winner_whose_refit_is_stuck_is_still_the_one_returned():
    search = scripted('S(0.5) | S(0.9, "stick", from_rows=30)', time_budget=6).fit(X, Y)
    assert search.cv_results_["status"].tolist() == ["ok", "ok"]
    assert search.best_estimator_[-1].quality == search.best_score_ == 0.9
    assert not search.refitted_


def test_fold_models_are_averaged_in_plain_scikit_learn(wine):
    X, y = pd.DataFrame(wine[0]).add_prefix("x"), np.array(["c", "a", "b"])[wine[1]]
    grammar = Grammar("M := Slow(178) GaussianNB()", namespace={"Slow": SlowOnAllRows})
    search = GrammarSearchCV(grammar, time_budget=6, cv=3).fit(X, y)
    folds = cross_validate(GaussianNB(), X, y, cv=3, return_estimator=True)["estimator"]
    assert np.allclose(search.predict_proba(X), np.mean([m.predict_proba(X) for m in folds], 0))
    assert search.score(X, y) > 0.95
    assert search.classes_.tolist() == ["a", "b", "c"]
    assert b"sklearn_pge" not in pickle.dumps(search.best_estimator_)


def test_a_fit_that_can_be_interrupted_costs_no_worker(tmp_path):
    log = tmp_path / "fits"
    search = scripted('S(act=None | "spin" | "print", log=log)', {"log": str(log)}, trial_timeout=1)
    with pytest.warns(FitFailedWarning, match="trial_timeout=1"):
        assert search.fit(X, Y).cv_results_["status"].tolist() == ["ok", "timeout", "ok"]
    assert len({line.split()[-1] for line in log.read_text().splitlines()}) == 1


@pytest.mark.parametrize(("cv", "n_splits"), [(None, 1), (3, 3)])
def test_a_tight_budget_takes_fewer_of_the_default_folds(cv, n_splits):
    search = scripted("S(seconds=2)", cv=cv, time_budget=20, refit=False)
    assert search.fit(np.tile(X, (100, 1)), np.tile(Y, 100)).n_splits_ == n_splits


def test_starts_share_a_budget_on_a_single_split(wine):
    models = "Model := GaussianNB() | DummyClassifier() | RidgeClassifier()"
    starts = [{"Model": name} for name in ("DummyClassifier", "GaussianNB", "RidgeClassifier")]
    cv = ShuffleSplit(1, random_state=0)
    search = GrammarSearchCV(Grammar(models, starts=starts), cv=cv, time_budget=30).fit(*wine)
    assert list(search.cv_results_["status"]) == ["ok"] * 3


def test_a_step_that_cannot_be_sent_to_a_worker_fails_alone():
    lock = threading.Lock()
    step = FunctionTransformer(lambda X: lock and X)
    search = scripted("(step | none) S()", {"step": step}, trial_timeout=60)
    with pytest.warns(FitFailedWarning, match="cannot pass between processes.*lock"):
        assert search.fit(X, Y).cv_results_["status"].tolist() == ["failed", "ok"]


def test_memory_is_that_of_the_worker_behind_a_launcher(tmp_path, monkeypatch):
    # As on Windows, where a virtual environment's python.exe only starts the real one.
    launcher = tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    search = scripted('S(act="eat") | S()', memory_limit=200_000_000)
    with pytest.warns(FitFailedWarning):
        assert search.fit(X, Y).cv_results_["status"].tolist() == ["memory", "ok"]
