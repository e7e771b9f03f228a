"""CPU seconds of each public entry point, on usual input and on ten times as much."""

import copy
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_header, print_row, read_table
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from sklearn_pge import (
    DataPipelineSearchCV,
    Grammar,
    GrammarSearchCV,
    builtin_grammar,
    inspection,
    nlp,
)

IMPORT = """
import time, sklearn.model_selection
start = time.process_time()
import {}
print(time.process_time() - start)
"""


def seconds(call):
    """The median of up to five calls. A slow one runs once."""
    times = []
    while len(times) < 5 and sum(times) < 0.4:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return statistics.median_low(times)


def import_seconds(module, folder):
    """What a module adds to `sklearn.model_selection`, with compiled bytecode as pip leaves it."""
    settings = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    command = [sys.executable, "-c", IMPORT.format(module)]
    times = [float(subprocess.check_output(command, env=os.environ | settings)) for _ in range(4)]
    return statistics.median(times[1:])  # the first run compiles


def messy_table(data, rows):
    """The bank table, with an identifier, and amounts and dates written as text."""
    X, y = read_table(data, "bank")
    X = X.sample(rows, random_state=0)
    days = pd.Timestamp("2008-05-01") + pd.to_timedelta(X.index // 50, unit="D")
    amounts = X["balance"].map("€{:,.2f}".format)
    return X.assign(id=X.index, balance=amounts, day=days.strftime("%d/%m/%Y")), y[X.index]


def searching(name, search, X, y, unit):
    """Fit a search, then use it. Each case runs before the next one is made."""
    yield f"{name}: `fit`, {search.n_iter} trials, 2 folds", len(X), unit, partial(search.fit, X, y)
    yield f"{name}: `predict` on one", len(X), f"{unit} fitted", partial(search.predict, X[:1])
    yield f"{name}: `predict` on all", len(X), unit, partial(search.predict, X)
    yield f"{name}: pickle and load", len(X), f"{unit} fitted", partial(round_trip, search)


def round_trip(value):
    return pickle.loads(pickle.dumps(value))


def quick_search(kind, *arguments, n_iter=3):
    return kind(*arguments, n_iter=n_iter, cv=2, random_state=0)


def grammars(data, scale, folder):
    models = [f"Model{number}" for number in range(40 * scale)]
    rules = [f'{name} := SVC(C=log(0.01, 100), kernel="linear" | "rbf")' for name in models]
    text = "\n".join([f"Pipeline := (none | StandardScaler()) ({' | '.join(models)})", *rules])
    grammar = Grammar(text)
    yield "`Grammar`", len(rules), "rules", partial(Grammar, text)
    yield "`Grammar.replace`", len(rules), "rules", partial(grammar.replace, Model0="GaussianNB()")
    yield (
        "`Grammar.sample` and `build`",
        len(rules),
        "rules",
        lambda: grammar.build(grammar.sample(0)),
    )
    X, y = messy_table(data, 2000 * scale)
    yield "`builtin_grammar`", len(X), "rows", partial(builtin_grammar, X, y, "classification")
    X, y = X[:2000], y[:2000]
    wide = pd.concat([X.add_prefix(f"{number} ") for number in range(scale)], axis=1)
    call = partial(builtin_grammar, wide, y, "classification")
    yield "`builtin_grammar`, by width", wide.shape[1], "columns", call


def tables(data, scale, folder):
    X, y = messy_table(data, 2000 * scale)
    yield from searching("Table", quick_search(GrammarSearchCV), X, y, "rows")
    search = quick_search(DataPipelineSearchCV, LogisticRegression())
    yield from searching("Preprocessing", search, X, y, "rows")


def texts(data, scale, folder):
    X, y = read_table(data, "sms-spam", "text")
    rows = slice(500 * scale)
    yield from searching("Text", quick_search(GrammarSearchCV), X["text"][rows], y[rows], "texts")


def knowledge(data, scale, folder):
    X, y = nlp.read_tass(data / "ehealthkd-2018" / "training")
    search = quick_search(GrammarSearchCV, nlp.knowledge_grammar("es"), n_iter=2)
    yield from searching("Knowledge", search, X[: 50 * scale], y[: 50 * scale], "sentences")


def corpora(data, scale, folder):
    _, sentences = nlp.read_tass(data / "ehealthkd-2018" / "training")
    gold = [nlp.Document(d.text, d.phrases, d.relations) for d in sentences]
    gold = list(islice(cycle(gold), 500 * scale))
    predicted = [replace(document, relations=document.relations[::2]) for document in gold]
    for write, read in [(nlp.write_brat, nlp.read_brat), (nlp.write_tass, nlp.read_tass)]:
        path = folder / f"{read.__name__}-{scale}"
        yield f"`{write.__name__}`", len(gold), "sentences", partial(write, gold, path)
        yield f"`{read.__name__}`", len(gold), "sentences", partial(read, path)
    for metric in (nlp.ehealth_f1, nlp.ehealth_report, nlp.strict_f1, nlp.strict_report):
        yield f"`{metric.__name__}`", len(gold), "sentences", partial(metric, gold, predicted)


def lengthened(search, n_trials, seed):
    """A stand-in for a long search: pipelines drawn from the grammar, with random scores.

    A tenth of the rows tie for the best, which is the hard case for `nmad`.
    """
    search, rng = copy.copy(search), np.random.default_rng(seed)
    rows = np.arange(n_trials) % len(search.cv_results_["params"])
    results = {key: np.asarray(column)[rows] for key, column in search.cv_results_.items()}
    results["params"] = [search.grammar_.sample(rng).params for _ in rows]
    results["estimate"] = np.minimum(1.25 * rng.random(n_trials), 1)
    results["status"] = rng.choice(["ok", "dropped", "failed"], n_trials, p=[0.5, 0.45, 0.05])
    results["error"] = np.where(results["status"] == "failed", "ValueError: too few rows", None)
    results["status"][search.best_index_], results["estimate"][search.best_index_] = "ok", 1
    search.cv_results_ = results
    return search


def draw(display, search):
    figure = Figure(layout="constrained")
    display.from_estimator(search, ax=figure.subplots())
    figure.draw_without_rendering()


def results(data, scale, folder):
    fitted = quick_search(GrammarSearchCV).fit(*messy_table(data, 200))
    search, other = (lengthened(fitted, 300 * scale, seed) for seed in (0, 1))
    calls = {
        "leaderboard": inspection.leaderboard,
        "pareto_front": inspection.pareto_front,
        "failures": inspection.failures,
        "decision_importance": inspection.decision_importance,
        "to_python": inspection.to_python,
        "normalized_score": partial(inspection.normalized_score, space=[0, 1]),
        "improvement_interval": partial(inspection.improvement_interval, baseline=0.5),
        "nmad": lambda search: inspection.nmad([search, other]),
        **{
            name: partial(draw, getattr(inspection, name))
            for name in inspection.__all__
            if name.endswith("Display")
        },
        "write_report": partial(inspection.write_report, path=folder / "report.html"),
    }
    # Each call gets a copy, on which no earlier one has left anything to reuse.
    for name, call in calls.items():
        yield f"`{name}`", 300 * scale, "trials", lambda call=call: call(copy.copy(search))
    yield "Pickle and load the results", 300 * scale, "trials", partial(round_trip, search)


PARTS = {part.__name__: part for part in (grammars, tables, texts, knowledge, corpora, results)}


def main():
    arguments = parser(__doc__)
    names = ["imports", *PARTS]
    arguments.add_argument("--parts", nargs="+", choices=names, default=names)
    args = arguments.parse_args()
    warnings.simplefilter("ignore")
    print_header("Entry point", "Usual input", "CPU seconds", "At ten times", "Ratio")
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder = Path(name)
        for module in ("sklearn_pge", "sklearn_pge.nlp") if "imports" in args.parts else ():
            added = import_seconds(module, folder)
            print_row(f"`import {module}`, after scikit-learn", "", f"{added:.3f}", "", "")
        for part in (PARTS[name] for name in args.parts if name in PARTS):
            cases = zip(part(args.data, 1, folder), part(args.data, 10, folder), strict=True)
            for (entry, size, unit, small), (*_, large) in cases:
                usual, tenfold = seconds(small), seconds(large)
                times = f"{usual:.4f}", f"{tenfold:.4f}", f"{tenfold / usual:.1f}"
                print_row(entry, f"{size:,} {unit}", *times)


if __name__ == "__main__":
    main()
