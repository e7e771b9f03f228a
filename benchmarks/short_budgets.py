"""Test log loss or RMSE under short budgets: against default boosting, and against a release.

--release names the Python of an environment that has the release to compare with.
"""

import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import (
    as_categories,
    in_environment,
    on_each_core,
    parser,
    print_header,
    print_row,
    read_table,
    run_parts,
    split,
    summary,
    tables,
)
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import get_scorer
from systems import SCORING

from sklearn_pge import GrammarSearchCV

BOOSTING = {
    "classification": HistGradientBoostingClassifier,
    "regression": HistGradientBoostingRegressor,
}


# What is put in the place of a part of the engine.
ABLATIONS = {
    "one pipeline without first folds for all starts": (
        "sklearn_pge.evaluation.schedule._promise",
        lambda candidate: -candidate.number,
    ),
    "one pipeline without the cost formula": (
        "sklearn_pge.search.modelled_seconds",
        lambda *_: 0.01,
    ),
    "ensemble that keeps time to refit its members": (
        "sklearn_pge.selection.ensemble._ENOUGH_FOLD_MODELS",
        99,
    ),
}


def returns_what_it_scored(search):
    if len(getattr(search, "ensemble_", ())) > 1:
        return search.ensemble_score_ >= search.best_score_
    model = search.ensemble_[0][0] if hasattr(search, "ensemble_") else search.best_estimator_
    if not search.refitted_ and hasattr(model[-1], "named_estimators_"):
        model = model[-1].estimators_[0]
    best = search.grammar_.build(search.best_params_)
    is_best = list(model.named_steps) == list(best.named_steps) and repr(model[-1]) == repr(
        best[-1]
    )
    return is_best or getattr(search, "ensemble_score_", -np.inf) > search.best_score_


def run(args, job):
    system, table, task, seed = (job[key] for key in ("system", "table", "task", "seed"))
    if system == "release":
        given = {"system": "one pipeline", "data": str(args.data.absolute()), "cores": 1}
        return in_environment(args.release, "systems.py", job | given)
    X, y = read_table(args.data, table)
    X, X_test, y, y_test = split(as_categories(X) if system == "boosting" else X, y, task, seed)
    model = BOOSTING[task](random_state=seed)
    if system != "boosting":
        model = GrammarSearchCV(task, scoring=SCORING[task], time_budget=job["seconds"])
        model.set_params(ensemble_size=10 if "ensemble" in system else 1, random_state=seed)
    start = time.perf_counter()
    with patch(*ABLATIONS[system]) if system in ABLATIONS else nullcontext():
        model.fit(X, y)
    found = {"wall": time.perf_counter() - start}
    if system != "boosting":
        found |= {"refitted": model.refitted_, "scored": bool(returns_what_it_scored(model))}
    return found | {"loss": -float(get_scorer(SCORING[task])(model, X_test, y_test))}


def measure(args, runs):
    jobs = [
        {"system": system, "seconds": seconds, "table": table, "task": task, "seed": seed}
        for seed in args.seeds
        for table, task in tables(args.data, "tune").items()
        for system, seconds in runs
    ]
    results = on_each_core(partial(run, args), jobs, args.results)
    return {
        key: rows.set_index(["table", "seed"])
        for key, rows in results.groupby(["system", "seconds"])
    }


def boosting(args):
    """Wherever one fit of default boosting takes under a fifth of the budget."""
    runs = [(system, seconds) for system in ("one pipeline", "ensemble") for seconds in (5, 10, 15)]
    found = measure(args, [("boosting", 0), *runs])
    columns = "Tables", "Over boosting", "Median", "Won, lost", "Over 3% behind", "Refitted"
    print_header("Result", "Budget", *columns, "Longest, s", "Returned what it scored")
    for system, seconds in runs:
        ours, theirs = found[system, seconds], found["boosting", 0]
        ratios = (ours["loss"] / theirs["loss"])[theirs["wall"] < seconds / 5]
        behind = ", ".join(f"{table} {r:.2f}" for (table, _), r in ratios[ratios > 1.03].items())
        refitted, scored = (f"{ours[key].sum()} of {len(ours)}" for key in ("refitted", "scored"))
        cells = len(ratios), *summary(ratios), behind, refitted
        print_row(system, seconds, *cells, ours["wall"].max(), scored)


def release(args):
    found = measure(args, [("one pipeline", 8), ("release", 15)])
    print_header("Runs", "8 s over 15 s of the release", "Median", "Won, lost")
    ratios = found["one pipeline", 8]["loss"] / found["release", 15]["loss"]
    print_row(len(ratios), *summary(ratios))


def ablation(args):
    found = measure(args, [(system, 5) for system in ("one pipeline", "ensemble", *ABLATIONS)])
    print_header("In 5 s", "Over the default", "Median", "Won, lost")
    for name in ABLATIONS:
        default = "ensemble" if "ensemble" in name else "one pipeline"
        print_row(name, *summary(found[name, 5]["loss"] / found[default, 5]["loss"]))


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "results", type=Path, help="a file of JSON lines, to start or go on with"
    )
    arguments.add_argument("--release", type=Path)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[2])
    run_parts(arguments, boosting, release, ablation)


if __name__ == "__main__":
    main()
