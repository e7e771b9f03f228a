"""Test log loss or RMSE against FLAML, TPOT and AutoGluon, which get twice our time.

Each peer runs in an environment of its own, in the folder that --envs names:

    python -m venv flaml && flaml/bin/pip install "flaml[automl]"
    python -m venv tpot && tpot/bin/pip install tpot "setuptools<81"
    python -m venv autogluon
    autogluon/bin/pip install "autogluon.tabular[lightgbm,catboost,xgboost,fastai]"

Every fit is a fresh process, pinned to its cores. The systems take turns on each table and seed,
so that all meet the same machine.
"""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_header, print_row, tables

PEERS = ["FLAML", "TPOT", "AutoGluon"]
OURS = ["one pipeline", "ensemble of 10"]
# For the plot, these also run with these shares of their budgets, on the first seed.
CURVES, SHARES = ["FLAML", "one pipeline"], [0.25, 0.5]
PATIENCE = 3  # budgets, after which a system counts as having given no model


def jobs(args):
    for seed in range(args.seeds):
        for table, task in tables(args.data, args.use).items():
            for system in args.systems:
                budget = args.seconds / (2 if system in OURS else 1)
                shares = SHARES if args.plot and system in CURVES and seed == 0 else []
                for share in [1, *shares]:
                    job = {"system": system, "table": table, "task": task, "seed": seed}
                    yield share, job | {"seconds": share * budget, "cores": args.cores}


def measure(args, job, cores):
    name = job["system"]
    python = args.envs.absolute() / name.lower() / "bin/python" if name in PEERS else sys.executable
    script = Path(__file__).with_name("systems.py").absolute()
    command = [python, script, json.dumps(job | {"data": str(args.data.absolute())})]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            ["taskset", "-c", ",".join(map(str, cores)), *command],
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": str(len(cores)), "TMPDIR": folder},
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as process,
    ):
        try:
            printed, _ = process.communicate(timeout=PATIENCE * args.seconds)
            return json.loads(printed.splitlines()[-1]) if process.returncode == 0 else {}
        except subprocess.TimeoutExpired:
            return {}
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with any workers that it has left


def run_all(args):
    """Append to the results what they lack, with one fit on each set of cores at a time."""
    args.results.touch()
    done = [json.loads(line) for line in args.results.read_text().splitlines()]
    available = sorted(os.sched_getaffinity(0))
    lanes = queue.Queue()
    for first in range(0, len(available) - args.cores + 1, args.cores):
        lanes.put(available[first : first + args.cores])

    def run(share, job):
        if not any(job.items() <= row.items() for row in done):
            cores = lanes.get()
            try:
                row = job | {"share": share} | measure(args, job, cores)
            finally:
                lanes.put(cores)
            with args.results.open("a") as file:
                print(json.dumps(row), file=file)

    with ThreadPoolExecutor(lanes.qsize()) as threads:
        list(threads.map(lambda item: run(*item), jobs(args)))
    wanted = pd.DataFrame(job | {"share": share} for share, job in jobs(args))
    return wanted.merge(pd.DataFrame(map(json.loads, args.results.read_text().splitlines())))


def ratios(losses, system, peer):
    """The geometric mean for each table, over the seeds on which both gave a model."""
    return np.exp(np.log(losses[system] / losses[peer]).groupby("table").mean())


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))


def report(results, systems):
    losses = results.pivot(index=["table", "seed"], columns="system", values="loss")
    others = [system for system in systems if system != "FLAML"]
    columns = {system: ratios(losses, system, "FLAML") for system in others}
    print_header("Table", "FLAML's loss", *others)
    for table, loss in losses["FLAML"].groupby("table"):
        print_row(table, geometric_mean(loss), *(f"{c[table]:.3f}" for c in columns.values()))
    by_system = results.groupby("system")
    print_header("System", *(f"Over {p}" for p in PEERS if p in systems), "Seconds", "No model")
    for system in systems:
        means = (geometric_mean(ratios(losses, system, p)) for p in PEERS if p in systems)
        rows = by_system.get_group(system)
        wall = f"{rows['wall'].min():.1f} to {rows['wall'].max():.1f}"
        print_row(system, *(f"{mean:.3f}" for mean in means), wall, rows["loss"].isna().sum())


def plot(results, path):
    import matplotlib.pyplot as plt

    results = results.query("seed == 0")
    reference = results.query("system == 'FLAML' and share == 1").set_index("table")["loss"]
    results = results.assign(ratio=results["loss"] / results["table"].map(reference))
    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    for system, rows in results.groupby("system"):
        curve = rows.groupby("seconds")["ratio"].agg(geometric_mean)
        label = f"sklearn_pge, {system}" if system in OURS else system
        axes.plot(curve, "o-" if system in OURS else "s--", label=label)
    axes.set(xlabel="Budget, seconds", ylabel="Test loss over FLAML's last", xlim=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=120)


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "results", type=Path, help="a file of JSON lines, to start or go on with"
    )
    arguments.add_argument("--envs", type=Path, default=Path())
    arguments.add_argument("--systems", nargs="+", choices=PEERS + OURS, default=PEERS + OURS)
    arguments.add_argument("--use", default="report", choices=["report", "tune"])
    arguments.add_argument("--seconds", type=float, default=30, help="for the peers")
    arguments.add_argument("--cores", type=int, default=1, help="for each fit")
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--plot", type=Path, help="where to save loss against time")
    args = arguments.parse_args()
    results = run_all(args)
    report(results.query("share == 1"), args.systems)
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
