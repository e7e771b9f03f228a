"""Test log loss or RMSE against FLAML, which gets twice the time, on the same cores and splits.

FLAML runs in an environment of its own:

    python -m venv flaml && flaml/bin/pip install "flaml[automl]"
"""

import json
import os
import subprocess
import sys
import time
import warnings

import numpy as np
from common import parser, print_header, print_row, read_table, tables
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split


def flaml(X, y, X_test, task, seconds, cores, seed):
    from flaml import AutoML

    # LightGBM refuses some characters in column names.
    X, X_test = (f.set_axis([f"x{i}" for i in range(f.shape[1])], axis=1) for f in (X, X_test))
    metric = "log_loss" if task == "classification" else "rmse"
    model = AutoML()
    model.fit(
        X, y, task=task, metric=metric, time_budget=seconds, n_jobs=cores, seed=seed, verbose=0
    )
    return model, X_test


def ours(X, y, X_test, task, seconds, cores, seed, ensemble_size=1):
    from sklearn_pge import GrammarSearchCV

    scoring = "neg_log_loss" if task == "classification" else "neg_root_mean_squared_error"
    search = GrammarSearchCV(task, scoring=scoring, time_budget=seconds / 2, n_jobs=cores)
    return search.set_params(ensemble_size=ensemble_size, random_state=seed).fit(X, y), X_test


SYSTEMS = {"FLAML": flaml, "one pipeline": ours, "vote of 10": lambda *job: ours(*job, 10)}


def run(data, system, name, task, seconds, cores, seed):
    X, y = read_table(data, name)
    strata = y if task == "classification" else None
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=strata, random_state=seed)
    start = time.perf_counter()
    model, X_test = SYSTEMS[system](X, y, X_test, task, seconds, cores, seed)
    wall = time.perf_counter() - start
    if task == "classification":
        return log_loss(y_test, model.predict_proba(X_test)), wall
    return root_mean_squared_error(y_test, model.predict(X_test)), wall


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--flaml-python", default="flaml/bin/python")
    arguments.add_argument("--use", default="report", choices=["report", "tune"])
    arguments.add_argument("--seconds", type=float, default=30, help="for FLAML")
    arguments.add_argument("--cores", type=int, nargs="+", default=[0], help="which to run on")
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--job", type=json.loads, help="used by the script itself")
    args = arguments.parse_args()
    if args.job:
        warnings.simplefilter("ignore")
        print(json.dumps(run(args.data, *args.job)))
        return
    os.sched_setaffinity(0, args.cores)

    def measure(system, *job):
        python = args.flaml_python if system == "FLAML" else sys.executable
        command = [python, __file__, args.data, "--job", json.dumps([system, *job])]
        return json.loads(subprocess.check_output(command).splitlines()[-1])

    print_header("Table", "FLAML's loss", *(f"{s}, ratio" for s in list(SYSTEMS)[1:]), "Seconds")
    ratios = []
    for name, task in tables(args.data, args.use).items():
        jobs = [(name, task, args.seconds, len(args.cores), seed) for seed in range(args.seeds)]
        measured = np.array([[measure(system, *job) for system in SYSTEMS] for job in jobs])
        losses = np.exp(np.log(measured[:, :, 0]).mean(axis=0))
        ratios.append(losses[1:] / losses[0])
        walls = ", ".join(f"{wall:.0f}" for wall in measured[:, :, 1].mean(axis=0))
        print_row(name, losses[0], *ratios[-1].round(3), walls)
    print_row("geometric mean", "", *np.exp(np.log(ratios).mean(axis=0)).round(3), "")


if __name__ == "__main__":
    main()
