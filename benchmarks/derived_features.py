"""What the search earns: over its starts, for a fixed linear model, and on planted features.

python benchmarks/derived_features.py DATA results.jsonl --parts search linear planted
"""

from pathlib import Path

import numpy as np
import pandas as pd
from common import (
    as_categories,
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
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from systems import SCORING

from sklearn_pge import PGE, DataPipelineSearchCV, GrammarSearchCV, builtin_grammar, inspection

PLANTED = {"ratio": "a / b", "product": "a * b * c", "key": "mean target by a"}


def fit(job):
    """The test loss of one system on one table."""
    task, system, seed = job["task"], job["system"], job["seed"]
    X, y = read_table(Path(job["data"]), job["table"])
    X, X_test, y, y_test = split(as_categories(X) if system == "boosting" else X, y, task, seed)
    settings = {"scoring": SCORING[task], "random_state": seed}
    is_regression, found = task == "regression", {}
    if system == "boosting":
        kind = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
        model = kind(random_state=seed)
    elif system == "auto":
        model = DataPipelineSearchCV(Ridge() if is_regression else LogisticRegression(), **settings)
        model.set_params(time_budget=job["seconds"])
    elif system == "starts":
        grammar = builtin_grammar(X, y, task, scoring=SCORING[task])
        model = GrammarSearchCV(grammar, n_iter=len(grammar.starts), **settings)
    else:
        strategy = PGE(learning_rate=0) if system == "no learning" else "pge"
        model = GrammarSearchCV(task, strategy=strategy, time_budget=job["seconds"], **settings)
    model.fit(X, y)
    scorer = get_scorer(SCORING[task])
    if system == "auto":
        baseline = model.grammar_.build(model.cv_results_["params"][0]).fit(X, y)
        found["baseline"] = -scorer(baseline, X_test, y_test)
    return found | {"loss": -scorer(model, X_test, y_test)}


def run(args, systems, seconds, kind=None):
    jobs = [
        {"data": str(args.data), "table": table, "task": task, "seed": seed}
        | {"system": system, "seconds": seconds}
        for seed in args.seeds
        for table, task in tables(args.data, args.use, kind).items()
        for system in systems
    ]
    return on_each_core(fit, jobs, args.results)


def search(args):
    """The starts are those of `builtin_grammar`, which has the default keys but screens nothing."""
    results = run(args, ["search", *args.against], args.seconds)
    losses = results.pivot(index=["table", "seed"], columns="system", values="loss")
    print_header("The search over", "Tables", "Mean", "Median", "Won, lost")
    for other in args.against:
        for kind in ("classic", "business", None):
            ratios = (losses["search"] / losses[other]).loc[list(tables(args.data, args.use, kind))]
            print_row(other, kind or "all", *summary(ratios))


def linear(args):
    results = run(args, ["auto", "boosting"], args.linear_seconds, "business")
    losses = results.pivot_table("loss", "table", "system")
    losses["baseline"] = results.groupby("table")["baseline"].mean()
    gap = losses["baseline"] - losses["boosting"]
    closed = ((losses["baseline"] - losses["auto"]) / gap).where(gap > 0)
    print_header("Table", "Baseline", '"auto"', "Default boosting", "Share of the gap closed")
    for table, row in losses.iterrows():
        print_row(table, *row[["baseline", "auto", "boosting"]], f"{closed[table]:.2f}")
    print_row("Median", "", "", "", f"{closed.median():.2f}")


def planted_table(kind, n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 30))).add_prefix("idle")
    a, b, c = rng.uniform(1, 10, (3, n_rows))
    if kind == "key":
        a = rng.integers(0, n_rows // 15, n_rows)
        X, signal = X.assign(a=a), rng.normal(size=n_rows)[a]
    else:
        X = X.assign(a=a, b=b) if kind == "ratio" else X.assign(a=a, b=b, c=c)
        signal = a / b if kind == "ratio" else a * b * c
    return X, signal / signal.std() + rng.normal(0, 0.3, n_rows)


def recover(job):
    X, y = planted_table(job["planted"], 3000, job["seed"])
    model = GrammarSearchCV("regression", time_budget=8, random_state=job["seed"]).fit(X, y)
    best = inspection.leaderboard(model)["pipeline"].iloc[0]
    return {"named": PLANTED[job["planted"]] in best}


def planted(args):
    jobs = [{"planted": kind, "seed": seed} for kind in PLANTED for seed in range(100, 105)]
    print_header("Planted", "Named in the first row of the leaderboard")
    for kind, named in on_each_core(recover, jobs, args.results).groupby("planted")["named"]:
        print_row(kind, f"{named.sum()} of {len(named)}")


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("results", type=Path, help="a file of JSON lines to go on with")
    arguments.add_argument("--use", default="report", choices=["report", "tune"])
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments.add_argument("--seconds", type=float, default=60)
    arguments.add_argument("--linear-seconds", type=float, default=15)
    arguments.add_argument("--against", nargs="+", default=["starts", "no learning"])
    run_parts(arguments, search, linear, planted)
