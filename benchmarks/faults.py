"""Seeded searches with injected faults: is a finished fit ever lost, or anything left behind?

Each run has two workers and one candidate that kills its worker, sticks or eats memory; in every
other run the parent is also killed at a random moment, and resumed. Needs Linux.
"""

import ctypes
import json
import multiprocessing
import os
import signal
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
from common import parser, print_header, print_row
from sklearn.base import BaseEstimator, ClassifierMixin

from sklearn_pge import Grammar, GrammarSearchCV

X, Y = np.arange(40.0).reshape(20, 2), np.arange(20) % 2
STATUS = {"kill": "crashed", "stick": "timeout", "eat": "memory"}
N_ITER = 12


class Faulty(ClassifierMixin, BaseEstimator):
    def __init__(self, quality=0.0, fault=None, log=None):
        self.quality = quality
        self.fault = fault
        self.log = log

    def fit(self, X, y):
        if self.log:
            with open(self.log, "a") as log:
                log.write(f"{self.quality} {int(X[0, 0] == 0)}\n")
            time.sleep(0.01)
        if self.fault:
            tempfile.mkstemp(dir=None if self.log else os.devnull)  # without a log, it just raises
        if self.fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "stick":
            ctypes.PyDLL(None).sleep(600)
        if self.fault == "eat":
            self.hoard_ = [np.ones(1_000_000) for _ in range(500)]
        return self

    def score(self, X, y):
        return self.quality


def search_for(seed, fault, log=None, **keywords):
    grammar = Grammar(
        f"M := Faulty(f(0, 1), log=log) @ 1 | Faulty(2, {fault!r}, log) @ 0",
        namespace={"Faulty": Faulty, "log": log},
        starts=[{"Faulty__0": 0.5}, {"M": f"Faulty(2, {fault!r}, log)"}],
    )
    strategy = ("pge", "smbo", "random")[seed % 3]
    return GrammarSearchCV(
        grammar,
        strategy=strategy,
        n_iter=N_ITER,
        cv=2,
        racing=False,
        refit=False,
        random_state=seed,
        **keywords,
    )


def run(seed, fault, folder):
    tempfile.tempdir = str(folder / "tmp")
    search = search_for(seed, fault, str(folder / "fits"), checkpoint=folder / "journals", n_jobs=2)
    search.set_params(trial_timeout=1 if fault == "stick" else 60, memory_limit=60_000_000)
    results = search.fit(X, Y).cv_results_
    (folder / "result").write_text(json.dumps([results["params"], results["status"].tolist()]))


def lines(path):
    return path.read_text().split("\n")[:-1] if path.exists() else []


def check(seed, folder):
    rng = np.random.default_rng(seed)
    fault = ("kill", "stick", "eat")[rng.integers(3)]
    (folder / "tmp").mkdir()
    context = multiprocessing.get_context("fork")
    finished, n_before = set(), 0
    if seed % 2:
        parent = context.Process(target=run, args=(seed, fault, folder))
        parent.start()
        moment = rng.integers(1, 2 * N_ITER - 2)
        while parent.is_alive() and len(lines(folder / "fits")) < moment:
            time.sleep(0.002)
        parent.kill()
        parent.join()
        wait_for_cleanup(folder)
        records = [
            json.loads(line[9:])
            for path in (folder / "journals").iterdir()
            for line in lines(path)[1:]
        ]
        finished = {
            f"{r['decisions']['Faulty__0']} {r['stage'][-1]}"
            for r in records
            if r["result"]["status"] == "ok"
        }
        n_before = len(lines(folder / "fits"))
    parent = context.Process(target=run, args=(seed, fault, folder))
    parent.start()
    parent.join()
    params, statuses = json.loads((folder / "result").read_text())
    expected = search_for(seed, fault).fit(X, Y).cv_results_["params"]
    fits = [fit for fit in lines(folder / "fits") if not fit.startswith("2 ")]
    repeated = finished & set(lines(folder / "fits")[n_before:])
    checks = {fit for fit in repeated if fit.endswith(" 0")}
    return {
        f"runs with the fault {fault!r}": 1,
        "runs with the parent killed and resumed": seed % 2,
        "results unlike the unbroken run's": params != expected,
        "wrong statuses": statuses != ["ok", STATUS[fault], *["ok"] * (N_ITER - 2)],
        "journalled first folds run again, to check them": len(checks),
        "other journalled fits repeated": len(repeated - checks),
        "runs that repeated more than those and the two under way": len(fits) - len(set(fits))
        > len(repeated) + 2 * (seed % 2),
        "processes or temporary files left": wait_for_cleanup(folder),
    }


def wait_for_cleanup(folder):
    for _ in range(100):
        processes = psutil.process_iter(["environ", "cmdline"])
        left = [p for p in processes if str(folder / "tmp") in str(p.info)]
        left += (folder / "tmp").iterdir()
        if not left:
            break
        time.sleep(0.05)
    return len(left)


def main():
    arguments = parser(__doc__, with_data=False)
    arguments.add_argument("--runs", type=int, default=200)
    totals = Counter()
    warnings.simplefilter("ignore")
    for seed in range(arguments.parse_args().runs):
        with tempfile.TemporaryDirectory() as folder:
            totals.update(check(seed, Path(folder)))
    print_header("What", "Count")
    for name, count in sorted(totals.items()):
        print_row(name, int(count))


if __name__ == "__main__":
    main()
