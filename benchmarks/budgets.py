"""Whether `fit` returns a usable model within 1.1 x time_budget + 2 s."""

import time
import warnings

import numpy as np
from common import parser, print_header, print_row, read_table, tables
from joblib import Parallel, delayed

from sklearn_pge import GrammarSearchCV

MILLION = "1,000,000 x 50"


def million_rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1_000_000, 50))
    signal = X[:, :10].sum(axis=1) / 3 + X[:, 10] * X[:, 11] + np.sin(3 * X[:, 12])
    return X, (signal + rng.logistic(size=len(X)) > 0).astype(int)


def run(data, name, task, budget):
    X, y = million_rows() if name == MILLION else read_table(data, name)
    search = GrammarSearchCV(task, time_budget=budget, random_state=0)
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        try:
            search.fit(X, y)
        except ValueError as error:
            return time.perf_counter() - start, f"NO MODEL: {str(error).splitlines()[0]}"
    seconds = time.perf_counter() - start
    search.predict(X[:5])
    return seconds, len(search.cv_results_["params"])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--budgets", nargs="+", type=int, default=[10, 30, 120])
    arguments.add_argument("--parts", nargs="+", default=["report", "million"])
    arguments.add_argument("--at-once", type=int, default=1, help="searches side by side")
    args = arguments.parse_args()
    tasks = tables(args.data, "report") if "report" in args.parts else {}
    if "million" in args.parts:
        tasks[MILLION] = "classification"
    cases = [(name, task, budget) for budget in args.budgets for name, task in tasks.items()]
    print_header("Table", "Budget", "Seconds", "Candidates", "In time")
    outcomes = Parallel(args.at_once, return_as="generator", batch_size=1)(
        delayed(run)(args.data, *case) for case in cases
    )
    for (name, _, budget), (seconds, n_candidates) in zip(cases, outcomes, strict=True):
        print_row(name, budget, f"{seconds:.2f}", n_candidates, seconds <= 1.1 * budget + 2)


if __name__ == "__main__":
    main()
