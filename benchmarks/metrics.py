"""Test loss by eleven metrics: against an expert's one line, and FLAML with twice our time.

--flaml names the Python of an environment with "flaml[automl]"; without it, FLAML is left out.
"""

from functools import partial
from pathlib import Path

from common import (
    as_categories,
    in_environment,
    on_each_core,
    parser,
    print_header,
    print_row,
    split,
    summary,
)
from metric_cases import CASES, read_case
from sklearn.base import clone

from sklearn_pge import GrammarSearchCV


def run(args, job):
    case, seed = CASES[job["metric"]], job["seed"]
    if job["system"] == "FLAML":
        job = job | {"data": str(args.data.absolute())}
        return in_environment(args.flaml, "metric_cases.py", job)
    X, y = read_case(args.data, job["metric"], job["table"])
    is_ours = job["system"] == "ours"
    X, X_test, y, y_test = split(X if is_ours else as_categories(X), y, case.task, seed)
    if not is_ours:
        model = clone(case.one_line(y))
        model.set_params(**{name: seed for name in model.get_params() if "random_state" in name})
        return {"loss": case.loss(y_test, model.fit(X, y).predict(X_test))}
    search = GrammarSearchCV(case.task, scoring=case.scorer(), time_budget=job["seconds"])
    results = search.set_params(random_state=seed).fit(X, y).cv_results_
    is_failed = [status not in ("ok", "dropped", "timeout") for status in results["status"]]
    return {
        "loss": case.loss(y_test, search.predict(X_test)),
        "tried": int((results["status"] != "timeout").sum()),
        "errors": results["error"][is_failed].tolist(),
        "winner": search.best_params_,
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "results", type=Path, help="a file of JSON lines, to start or go on with"
    )
    arguments.add_argument("--flaml", type=Path)
    arguments.add_argument("--use", default="report", choices=["report", "tune"])
    arguments.add_argument("--metrics", nargs="+", default=list(CASES), choices=CASES)
    arguments.add_argument("--seconds", type=float, default=15)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = arguments.parse_args()
    budgets = {"ours": args.seconds, "one line": 0} | (
        {"FLAML": 2 * args.seconds} if args.flaml else {}
    )
    jobs = [
        {"system": system, "seconds": seconds, "metric": metric, "table": table, "seed": seed}
        for seed in args.seeds
        for metric in args.metrics
        for table in getattr(CASES[metric], args.use).split()
        for system, seconds in budgets.items()
    ]
    results = on_each_core(partial(run, args), jobs, args.results)
    losses = results.pivot(index=["metric", "table", "seed"], columns="system", values="loss")
    ratios = losses.rdiv(losses["ours"], axis=0)[list(budgets)[1:]]
    print_header("Metric", *(f"Over {peer}" for peer in ratios), "By table, over the one line")
    for metric in args.metrics:
        rows = ratios.loc[metric]
        each = ", ".join(f"`{table}` {ratio:.2f}" for (table, _), ratio in rows["one line"].items())
        print_row(metric, *(summary(rows[peer])[0].split()[0] for peer in ratios), each)
    print_header("All cases, over", "Geometric mean", "Median", "Won, lost")
    for peer in ratios:
        print_row(peer, *summary(ratios[peer]))
    ours = results.query("system == 'ours'")
    print(f"\n{ours['errors'].map(len).sum()} of {ours['tried'].sum():.0f} candidates failed.")


if __name__ == "__main__":
    main()
