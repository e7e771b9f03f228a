"""What the benchmarks share: reading the tables, and printing results as Markdown."""

import argparse
import warnings
from pathlib import Path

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


def tables(data, use):
    """The task of each table whose use is "tune" or "report", by name."""
    index = pd.read_csv(data / "tabular" / "index.csv").query("use == @use")
    return {
        row.name: "regression" if row.task == "regression" else "classification"
        for row in index.itertuples()
    }


def split(X, y, task, seed):
    """70% of the rows to search on, and 30% to test on."""
    strata = y if task == "classification" else None
    return train_test_split(X, y, test_size=0.3, stratify=strata, random_state=seed)


def print_row(*cells):
    texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))
