"""What the benchmarks share: reading the tables, and printing results as Markdown."""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split


def parser(description, *, with_data=True):
    arguments = argparse.ArgumentParser(description=description)
    if with_data:
        arguments.add_argument("data", type=Path, help="the folder of public data sets")
    return arguments


def run_parts(arguments, *functions):
    """Call the functions that --parts names, by default all, with the parsed arguments."""
    parts = {function.__name__: function for function in functions}
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in args.parts:
        parts[name](args)


def read_table(data, name, kind="tabular"):
    frame = pd.read_csv(data / kind / f"{name}.csv.gz")
    return frame.drop(columns="target"), frame["target"]


def tables(data, use, kind=None):
    """The task of each "tune" or "report" table, by name. `kind` is "classic" or "business"."""
    index = pd.read_csv(data / "tabular" / "index.csv").query("use == @use")
    return {
        row.name: "regression" if row.task == "regression" else "classification"
        for row in index.itertuples()
        if kind in (None, row.kind)
    }


def split(X, y, task, seed):
    """70% of the rows to search on, and 30% to test on."""
    strata = y if task == "classification" else None
    return train_test_split(X, y, test_size=0.3, stratify=strata, random_state=seed)


def as_categories(X):
    """X as HistGradientBoosting takes it: categories, or their codes where there are too many."""
    X = X.dropna(axis=1, how="all")
    for name in X.select_dtypes(exclude=["number", "bool"]):
        column = X[name].astype("category")
        X[name] = column if len(column.cat.categories) <= 255 else column.cat.codes
    return X


def _pin(cores):
    os.sched_setaffinity(0, [cores.get()])
    warnings.simplefilter("ignore")


def on_each_core(function, jobs, results):
    """A frame of the jobs with what `function` gives for each, one job on each core at a time.

    The rows are appended to the file `results`, and those that it has are not run again.
    """
    results.touch()
    done = [json.loads(line) for line in results.read_text().splitlines()]
    left = [job for job in jobs if not any(job.items() <= row.items() for row in done)]
    context, available = multiprocessing.get_context("spawn"), os.sched_getaffinity(0)
    cores = context.Queue()
    for core in available:
        cores.put(core)
    with ProcessPoolExecutor(len(available), context, _pin, (cores,)) as pool:
        for job, found in zip(left, pool.map(function, left), strict=True):
            done.append(job | found)
            with results.open("a") as file:
                print(json.dumps(done[-1]), file=file)
    return pd.DataFrame(row for row in done if any(job.items() <= row.items() for job in jobs))


def in_environment(python, script, job):
    """The JSON that a script of this folder prints last, when another Python runs it on `job`."""
    command = [python, Path(__file__).with_name(script).absolute(), json.dumps(job)]
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def summary(ratios):
    """Ratios of our loss to another's: their geometric mean, median, and how many are won."""
    logs = np.log(ratios)
    mean = f"{np.exp(logs.mean()):.3f} ± {logs.sem():.3f}"
    return mean, f"{ratios.median():.3f}", f"{(logs < -1e-6).sum()}, {(logs > 1e-6).sum()}"


def print_row(*cells):
    texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))
