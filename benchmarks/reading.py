"""How fast raw columns are read and encoded, beside a hand-written pipeline and skrub.

    pip install skrub
    python benchmarks/reading.py DATA

DATA holds tabular/flights.csv.gz and tabular/bird-strikes.csv.gz. The run takes about a minute.
Times are medians of CPU time, with the rivals taking turns; the last figure is by the clock.
"""

import sys
import time
import warnings
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from skrub import TableVectorizer

from sklearn_pge import ColumnReader, GrammarSearchCV, builtin_grammar

TASKS = {"flights": "regression", "bird-strikes": "classification"}


def compare(title, ours, rival, repeats):
    times = [], []
    for _ in range(repeats):
        for call, spent in zip((ours, rival), times, strict=True):
            start = time.process_time()
            call()
            spent.append(1000 * (time.process_time() - start))
    first, second = map(median, times)
    print(f"  {title:58} {first:8.1f} ms against {second:8.1f} ms: {first / second:.2f}")


def our_steps(X, y, task):
    """The reader, imputation, scaling, one-hot encoding and word counts of the first candidate."""
    grammar = builtin_grammar(X, y, task)
    return grammar.build({"Family": "Scaled", "Model": "Linear"})[:-1]


def one_row(X, y, task):
    numbers = list(X.select_dtypes("number"))
    strings = [name for name in X if name not in numbers]
    encoder = OneHotEncoder(handle_unknown="ignore")
    by_hand = ColumnTransformer([("n", StandardScaler(), numbers), ("s", encoder, strings)])
    ours, row = our_steps(X, y, task).fit(X, y), X[100:101]
    by_hand.fit(X)
    compare(
        f"one row of {X.shape[1]} columns, against a ColumnTransformer",
        lambda: ours.transform(row),
        lambda: by_hand.transform(row),
        200,
    )


def many_rows(X, y, task):
    """skrub parses numbers, dates and up to 40 levels. It embeds other strings, which is slow."""
    X = X[
        [
            name
            for name in X
            if name == "date" or X[name].nunique() < 40 or X[name].dtype.kind in "if"
        ]
    ]
    rows = np.random.default_rng(0).integers(0, len(X), 100_000)
    X, y = X.iloc[rows].reset_index(drop=True), y.iloc[rows]
    ours, theirs = our_steps(X, y, task).fit(X, y), TableVectorizer().fit(X)
    compare(
        "100,000 rows: type, read and encode, against skrub",
        lambda: make_pipeline(ColumnReader(), clone(ours[1])).fit_transform(X),
        lambda: TableVectorizer().fit_transform(X),
        3,
    )
    compare("the same, once fitted", lambda: ours.transform(X), lambda: theirs.transform(X), 3)
    parser = TableVectorizer(low_cardinality="passthrough")
    compare(
        "typing and reading alone, without encoders",
        lambda: ColumnReader().fit_transform(X),
        lambda: parser.fit_transform(X),
        3,
    )


def many_columns():
    X = pd.DataFrame(np.random.default_rng(0).choice(["AA", "AB", "BB"], size=(500, 2000)))
    X = X.add_prefix("s")
    start = time.monotonic()
    search = GrammarSearchCV(time_budget=10, random_state=0).fit(X, X["s0"] == "AA")
    print(
        f"500 rows of 2,000 string columns, time_budget=10: {time.monotonic() - start:.1f} s, "
        f"{len(search.cv_results_['params'])} candidates, accuracy {search.best_score_:.3f}"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, task in TASKS.items():
        X = pd.read_csv(Path(sys.argv[1], "tabular", f"{name}.csv.gz"))
        y = X.pop("target")
        print(name)
        one_row(X, y, task)
        one_row(X.drop(columns=["tailnum", "remarks", "date"], errors="ignore"), y, task)
        many_rows(X, y, task)
    many_columns()
