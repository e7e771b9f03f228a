"""How often do built-in candidates fail, and what does the default search give on raw files?

python benchmarks/builtin_failures.py ../shared/data failures --rows 2000
python benchmarks/builtin_failures.py ../shared/data defaults
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from sklearn_pge import GrammarSearchCV

TEXTS = ("sms-spam", "movie-reviews")
DEFAULTS = ("adult", "titanic", *TEXTS, "ames", "bike")

PREDICT_ELSEWHERE = """
import pickle, sys
sys.modules["sklearn_pge"] = None
with open(sys.argv[1], "rb") as file:
    model, X, expected = pickle.load(file)
sys.exit(not (model.predict(X) == expected).all())
"""


def data_sets(folder: Path) -> dict[str, tuple[Path, str]]:
    """The file and the task of each data set."""
    index = pd.read_csv(folder / "tabular" / "index.csv")
    found = {
        name: (
            folder / "tabular" / f"{name}.csv.gz",
            "regression" if task == "regression" else "classification",
        )
        for name, task in zip(index["name"], index["task"], strict=True)
    }
    return found | {name: (folder / "text" / f"{name}.csv.gz", "classification") for name in TEXTS}


def load(path: Path, rows: int | None) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(path)
    if rows is not None and len(frame) > rows:
        frame = frame.sample(rows, random_state=0)
    return frame.drop(columns="target"), frame["target"]


def failures(name: str, path: Path, task: str, options: argparse.Namespace) -> Counter[str]:
    """Run a random search, and count its candidates by status."""
    X, y = load(path, options.rows)
    search = GrammarSearchCV(
        task,
        strategy="random",
        n_iter=options.candidates,
        cv=options.folds,
        racing=False,
        refit=False,
        # Another seed for each data set, or all would try much the same candidates.
        random_state=zlib.crc32(name.encode(), options.seed),
    )
    start = time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = search.fit(X, y).cv_results_
    statuses = Counter(results["status"])
    print(
        f"{name:15} {len(X):6} rows  {statuses.total() - statuses['ok']:3} of {statuses.total()} "
        f"failed  {len(caught)} warnings  {time.process_time() - start:6.1f} s",
        flush=True,
    )
    for error in Counter(results["error"][np.asarray(results["status"]) != "ok"]):
        print(f"    {error[:200]}")
    return statuses


def default_search(name: str, path: Path, task: str, options: argparse.Namespace) -> None:
    """Fit with default settings on 70% of the rows, and score on the rest."""
    X, y = load(path, options.rows)
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.3, random_state=0, stratify=y if task == "classification" else None
    )
    start, cpu_start = time.perf_counter(), time.process_time()
    grammar = task if task == "regression" else None
    search = GrammarSearchCV(grammar, random_state=options.seed).fit(X_train, y_train)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    model = search.best_estimator_
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "model.pickle"
        saved.write_bytes(pickle.dumps((model, X_test, model.predict(X_test))))
        same = subprocess.run([sys.executable, "-c", PREDICT_ELSEWHERE, saved]).returncode == 0
    print(
        f"{name:15} {'R2' if task == 'regression' else 'accuracy':8} "
        f"{model.score(X_test, y_test):.4f}  {seconds:6.1f} s ({cpu_seconds:.1f} s of CPU)  "
        f"{type(model[-1]).__name__}  same without sklearn_pge: {same}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds tabular/ and text/")
    parser.add_argument("part", choices=["failures", "defaults"])
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the data sets to run")
    parser.add_argument("--rows", type=int, help="use at most this many rows of each")
    parser.add_argument("--candidates", type=int, default=40, help="for each data set (failures)")
    parser.add_argument("--folds", type=int, help="in place of the default folds (failures)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    known = data_sets(options.data)
    if options.part == "defaults":
        for name in options.only or DEFAULTS:
            default_search(name, *known[name], options)
        return
    total: Counter[str] = Counter()
    for name in options.only or known:
        total += failures(name, *known[name], options)
    failed = total.total() - total["ok"]
    print(f"{failed} of {total.total()} candidates failed: {failed / total.total():.2%}")


if __name__ == "__main__":
    main()
