"""What the default search gives on raw files, and how often built-in candidates fail."""

import subprocess
import sys
import tempfile
import time
import warnings
import zlib
from collections import Counter
from pathlib import Path

import joblib
from common import parser, print_header, print_row, read_table, run_parts, split, tables

from sklearn_pge import GrammarSearchCV, save_standalone

TEXTS = ("sms-spam", "movie-reviews")
DEFAULTS = ("adult", "titanic", *TEXTS, "ames", "bike")

PREDICT_ELSEWHERE = """
import joblib, sys
sys.modules["sklearn_pge"] = None
model, (X, expected) = map(joblib.load, sys.argv[1:])
sys.exit(not (model.predict(X) == expected).all())
"""


def data_sets(args, names=None):
    """The name, X, y and task of each data set of --only, else of `names`, else of all."""
    tasks = tables(args.data, "report") | tables(args.data, "tune")
    tasks |= dict.fromkeys(TEXTS, "classification")
    for name in args.only or names or tasks:
        X, y = read_table(args.data, name, "text" if name in TEXTS else "tabular")
        if args.rows is not None and len(X) > args.rows:
            X = X.sample(args.rows, random_state=0)
        yield name, X, y.loc[X.index], tasks[name]


def predicts_alike_without_the_package(model, X):
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder) / "model.joblib", Path(folder) / "rows.joblib"
        save_standalone(model, paths[0])
        joblib.dump((X, model.predict(X)), paths[1])
        return subprocess.run([sys.executable, "-c", PREDICT_ELSEWHERE, *paths]).returncode == 0


def defaults(args):
    """Fit with default settings on 70% of the rows, and score on the rest."""
    print_header("Data", "Metric", "Score", "Seconds", "Of CPU", "Winner", "Stands alone")
    for name, X, y, task in data_sets(args, DEFAULTS):
        X_train, X_test, y_train, y_test = split(X, y, task, 0)
        grammar, metric = (task, "R²") if task == "regression" else (None, "Accuracy")
        start, cpu_start = time.perf_counter(), time.process_time()
        search = GrammarSearchCV(grammar, random_state=args.seed).fit(X_train, y_train)
        seconds = time.perf_counter() - start, time.process_time() - cpu_start
        model = search.best_estimator_
        score, same = model.score(X_test, y_test), predicts_alike_without_the_package(model, X_test)
        print_row(name, metric, score, *seconds, type(model[-1]).__name__, same)


def failures(args):
    """Run a random search on each data set, and count the candidates that do not finish."""
    print_header("Data", "Rows", "Candidates", "Failed", "Warnings", "Seconds of CPU")
    n_candidates, errors = 0, Counter()
    for name, X, y, task in data_sets(args):
        search = GrammarSearchCV(
            task,
            strategy="random",
            n_iter=args.candidates,
            cv=args.folds,
            racing=False,
            refit=False,
            # Another seed for each data set, or all would try much the same candidates.
            random_state=zlib.crc32(name.encode(), args.seed),
        )
        start = time.process_time()
        with warnings.catch_warnings(record=True, action="always") as caught:
            results = search.fit(X, y).cv_results_
        seconds = time.process_time() - start
        failed = results["status"] != "ok"
        n_candidates += len(failed)
        errors.update(f"{name}: {error[:200]}" for error in results["error"][failed])
        print_row(name, len(X), len(failed), failed.sum(), len(caught), seconds)
    print(f"\n{errors.total()} of {n_candidates} candidates failed.")
    for error, count in errors.items():
        print(f"- {count} on {error}")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", metavar="NAME", help="the data sets to run")
    arguments.add_argument("--rows", type=int, help="use at most this many rows of each")
    arguments.add_argument("--candidates", type=int, default=40, help="for each (failures)")
    arguments.add_argument("--folds", type=int, help="in place of the default folds (failures)")
    arguments.add_argument("--seed", type=int, default=0)
    run_parts(arguments, defaults, failures)


if __name__ == "__main__":
    main()
