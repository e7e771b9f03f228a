"""Tiny estimators that spy or misbehave. Worker processes import this module too."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

from sklearn_pge import Grammar, GrammarSearchCV

X = np.arange(60.0).reshape(30, 2)
Y = np.arange(30) % 2


class Scripted(ClassifierMixin, BaseEstimator):
    """Scores `quality`, after doing `act` in each fit on at least `from_rows` rows."""

    def __init__(self, quality=0.5, act=None, from_rows=0, log=None, seconds=0.0):
        self.quality = quality
        self.act = act
        self.from_rows = from_rows
        self.log = log
        self.seconds = seconds

    def fit(self, X, y):
        if self.log:
            with open(self.log, "a") as log:
                log.write(f"{self.quality} {len(X)} {X.sum()} {os.getpid()}\n")
        time.sleep(self.seconds)
        if self.act and len(X) >= self.from_rows:
            ACTS[self.act]()
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.resize(self.classes_, len(X))

    def score(self, X, y):
        return self.quality


def _raise():
    raise RuntimeError("scripted failure")


def _stick():
    tempfile.mkstemp()
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    ctypes.PyDLL(None).sleep(600)  # native code that keeps the GIL


def _spin():
    while True:
        time.sleep(0.01)


def _eat():
    hoard = []
    for _ in range(100):
        hoard.append(np.ones(2_000_000))
        time.sleep(0.005)


ACTS = {
    "raise": _raise,
    "stick": _stick,
    "eat": _eat,
    "segfault": lambda: os.kill(os.getpid(), signal.SIGSEGV),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "spin": _spin,
    "print": lambda: os.write(1, b"noise\n"),
}


class Counted(TransformerMixin, BaseEstimator):
    """Adds `shift`, in place, and counts its fits."""

    fits = 0

    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, X, y=None):
        Counted.fits += 1
        self.fitted_ = True
        return self

    def transform(self, X):
        X += self.shift
        return X


class SlowOnAllRows(TransformerMixin, BaseEstimator):
    def __init__(self, n_rows):
        self.n_rows = n_rows

    def fit(self, X, y=None):
        while len(X) == self.n_rows:
            time.sleep(0.01)
        self.fitted_ = True
        return self

    def transform(self, X):
        return X


def scripted(models, namespace=None, **keywords):
    """An exhaustive search over alternatives such as ``S(0.9, "raise") | S(0.5)``."""
    grammar = Grammar(f"Model := {models}", namespace={"S": Scripted, **(namespace or {})})
    keywords = {"strategy": "exhaustive", "cv": 2, "racing": False, "random_state": 0, **keywords}
    return GrammarSearchCV(grammar, **keywords)


def outcome(search):
    """All that a seed must fix."""
    results = search.cv_results_
    scores = [repr(results[key].tolist()) for key in results if "_test_" in key]
    return results["params"], results["status"].tolist(), scores, search.best_index_


def run_script(source, folder, *arguments, **environment):
    """Start `source` as a script, with its temporary files in ``folder / "tmp"``."""
    (folder / "tmp").mkdir(exist_ok=True)
    (folder / "script.py").write_text(source)
    return subprocess.Popen(
        [sys.executable, str(folder / "script.py"), *map(str, arguments)],
        env={
            **os.environ,
            "PYTHONPATH": str(Path(__file__).parent),
            "TMPDIR": str(folder / "tmp"),
            **environment,
        },
        stdout=subprocess.PIPE,
        text=True,
    )


def wait_until(condition, seconds=90):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.02)


def are_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))
