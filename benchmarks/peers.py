"""Test log loss or RMSE against FLAML and AutoGluon, which get twice our time, and two defaults.

CatBoost and skrub come from this environment. Each of the others runs in one of its own, in the
folder that --envs names:

    python -m venv flaml && flaml/bin/pip install "flaml[automl]"
    python -m venv autogluon
    autogluon/bin/pip install "autogluon.tabular[lightgbm,catboost,xgboost,fastai]"
    autogluon/bin/pip install "plum-dispatch<2.6"

With plum-dispatch 2.11, AutoGluon's FastAI network fails, and it goes on without that model.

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
from common import parser, print_header, print_row, summary, tables

PEERS = ["FLAML", "AutoGluon"]
DEFAULTS = ["CatBoost", "skrub"]  # which take no budget
OURS = ["one pipeline", "ensemble of 10", "with boosting libraries"]
PATIENCE = 6  # budgets, after which a system counts as having given no model


def jobs(args):
    for seed in range(args.seeds):
        for table, task in tables(args.data, args.use).items():
            for system in args.systems:
                job = {"system": system, "table": table, "task": task, "seed": seed}
                budget = args.seconds / (2 if system in OURS else 1)
                yield job | {"seconds": budget, "cores": args.cores}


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

    def run(job):
        if not any(job.items() <= row.items() for row in done):
            cores = lanes.get()
            try:
                row = job | measure(args, job, cores)
            finally:
                lanes.put(cores)
            with args.results.open("a") as file:
                print(json.dumps(row), file=file)

    with ThreadPoolExecutor(lanes.qsize()) as threads:
        list(threads.map(run, jobs(args)))
    wanted = pd.DataFrame(jobs(args))
    return wanted.merge(pd.DataFrame(map(json.loads, args.results.read_text().splitlines())))


def report(results, args):
    """Each table counts once, with the geometric mean over its seeds."""
    logs = np.log(results.pivot(index=["table", "seed"], columns="system", values="loss"))
    peers = [peer for peer in PEERS if peer in args.systems]
    over = {peer: np.exp(logs.sub(logs[peer], axis=0).groupby("table").mean()) for peer in peers}
    columns = [f"{title} {peer}" for peer in peers for title in ("Over", "Median,", "Won, lost,")]
    print_header("Tables", "System", *columns)
    for kind in ("classic", "business"):
        names = list(tables(args.data, args.use, kind))
        for system in args.systems:
            cells = (summary(over[peer].loc[names, system].dropna()) for peer in peers)
            print_row(kind, system, *(cell for three in cells for cell in three))
    others = [system for system in args.systems if system != peers[0]]
    print_header("Table", f"{peers[0]}'s loss", *others)
    for table, row in over[peers[0]].iterrows():
        loss = float(np.exp(logs.loc[table, peers[0]].mean()))
        print_row(table, loss, *(f"{row[system]:.3f}" for system in others))
    print_header("System", "Seconds", "No model")
    for system, rows in results.groupby("system"):
        wall = f"{rows['wall'].min():.1f} to {rows['wall'].max():.1f}"
        print_row(system, wall, rows["loss"].isna().sum())


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "results", type=Path, help="a file of JSON lines, to start or go on with"
    )
    arguments.add_argument("--envs", type=Path, default=Path())
    systems = PEERS + DEFAULTS + OURS
    arguments.add_argument("--systems", nargs="+", choices=systems, default=systems)
    arguments.add_argument("--use", default="report", choices=["report", "tune"])
    arguments.add_argument("--seconds", type=float, default=30, help="for the peers")
    arguments.add_argument("--cores", type=int, default=1, help="for each fit")
    arguments.add_argument("--seeds", type=int, default=2)
    args = arguments.parse_args()
    report(run_all(args), args)


if __name__ == "__main__":
    main()
