"""What the benchmarks share: reading the tables, and printing results as Markdown."""

import argparse
from pathlib import Path

import pandas as pd


def parser(description, *, with_data=True):
    arguments = argparse.ArgumentParser(description=description)
    if with_data:
        arguments.add_argument("data", type=Path, help="the folder of public data sets")
    return arguments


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


def print_row(*cells):
    texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))
