"""Regret of our strategies and of TPE, on exhaustive tables of the "dolap2019" space.

The default tables are those of Quemy (DOLAP 2019). With --own they are computed here from `tune`
data; their constants were chosen on those alone.
"""

import time
import warnings
from collections import deque

import hyperopt
import numpy as np
import optuna
import pandas as pd
from common import parser, print_header, print_row, read_table
from hyperopt import hp
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from sklearn_pge import PGE, SMBO, DataPipelineSearchCV
from sklearn_pge.spaces import preprocessing_grammar
from sklearn_pge.strategies import Feedback, Random
from sklearn_pge.strategies.proposals import Proposer

GRAMMAR = preprocessing_grammar(SVC(), "dolap2019", np.eye(40), np.arange(40) % 2)
STEPS = ("rebalance", "normalizer", "features")
# Table, model, rows and columns. The small, easy ones have many tied scores.
OWN = [
    ("telescope", DecisionTreeClassifier(), 200, 12),
    ("waveform", SVC(), 150, 12),
    ("cmc", KNeighborsClassifier(), 150, 12),
    ("credit-default", DecisionTreeClassifier(), 150, 12),
    ("page-blocks", RidgeClassifier(), 300, 12),
    ("pendigits", DecisionTreeClassifier(), 150, 12),
    ("telescope", SVC(), 120, 12),
    ("oil-spill", GaussianNB(), 400, 12),
    ("pendigits", ExtraTreeClassifier(), 90, 5),
    ("pendigits", DecisionTreeClassifier(), 90, 4),
    ("pendigits", KNeighborsClassifier(3), 100, 9),
    ("letter", DecisionTreeClassifier(max_features="sqrt"), 100, 12),
    ("letter", SVC(), 90, 12),
    ("pendigits", GaussianNB(), 90, 6),
]


def key(params):
    return frozenset(params.items())


def published_tables(data):
    for path in sorted((data / "dpso-tables").iterdir()):
        table = {}
        for row in pd.read_csv(path).to_dict("records"):
            score, _ = row.pop("mean"), row.pop("std")
            params = {step: row.pop(step) for step in STEPS}
            for column, value in row.items():
                if pd.notna(value):
                    step, *inner, name = column.split("__")
                    owner = (
                        {"pca": "PCA", "selectkbest": "SelectKBest"}[inner[0]]
                        if inner
                        else params[step]
                    )
                    is_pair = name == "quantile_range"
                    params[f"{owner}__{name}"] = (
                        tuple(map(int, value.split("-"))) if is_pair else value
                    )
            table[key(params)] = score
        yield path.name.removesuffix(".csv.gz"), table


def own_tables(data):
    for name, model, n_rows, n_columns in OWN:
        X, y = read_table(data, name)
        y = y[y.isin(y.value_counts().index[:3])].sample(n_rows, random_state=1)
        X = X.loc[y.index].select_dtypes("number").iloc[:, :n_columns].to_numpy(float)
        search = DataPipelineSearchCV(model, "dolap2019", strategy="exhaustive", racing=False, cv=3)
        with warnings.catch_warnings(action="ignore"):
            results = search.set_params(random_state=0).fit(X, y).cv_results_
        scores = np.nan_to_num(results["mean_test_score"])
        yield (
            f"{name}-{n_rows}-{type(model).__name__}",
            dict(zip(map(key, results["params"]), scores, strict=True)),
        )


def ours(strategy, table, n_trials, seed):
    """As a search drives it: the baseline first, and `lookahead` candidates under way."""
    proposer, pending, scores = Proposer(GRAMMAR, strategy, seed), deque(), []
    while len(scores) < n_trials:
        while len(pending) < min(strategy.lookahead, n_trials - len(scores)):
            pending.append(proposer.propose())
            proposer.take(pending[-1])
        derivation = pending.popleft()
        scores.append(table[key(derivation.params)])
        strategy.tell(Feedback(derivation, scores[-1]))
    return max(scores)


def options_of(table):
    """For each step and operator, the values of each of its parameters."""
    options = {step: {} for step in STEPS}
    owners = {"FeatureUnion": ("PCA", "SelectKBest")}
    for params in map(dict, table):
        for step in STEPS:
            operator = options[step].setdefault(params[step], {})
            for name, value in params.items():
                if "__" in name and name.split("__")[0] in owners.get(
                    params[step], (params[step],)
                ):
                    operator.setdefault(name, set()).add(value)
    return {
        step: {op: {n: sorted(v) for n, v in sorted(ps.items())} for op, ps in sorted(ops.items())}
        for step, ops in options.items()
    }


def optuna_tpe(table, options, n_trials, seed):
    def objective(trial):
        params = {}
        for step, operators in options.items():
            params[step] = operator = trial.suggest_categorical(step, list(operators))
            for name, values in operators[operator].items():
                label, places = f"{operator} {name}", range(len(values))
                if isinstance(values[0], bool | tuple):
                    params[name] = values[trial.suggest_categorical(label, places)]
                else:
                    params[name] = values[trial.suggest_int(label, 0, places[-1])]
        return table[key(params)]

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials)
    return study.best_value


def hyperopt_tpe(table, options, n_trials, seed):
    space = [
        hp.choice(
            step,
            [
                {step: op} | {n: hp.choice(f"{op} {n}", values) for n, values in parameters.items()}
                for op, parameters in operators.items()
            ],
        )
        for step, operators in options.items()
    ]
    trials = hyperopt.Trials()
    hyperopt.fmin(
        lambda steps: -table[key(steps[0] | steps[1] | steps[2])],
        space,
        hyperopt.tpe.suggest,
        n_trials,
        trials=trials,
        rstate=np.random.default_rng(seed),
        verbose=False,
    )
    return -min(trials.losses())


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=30)
    arguments.add_argument("--own", action="store_true")
    arguments.add_argument("--methods", nargs="+", help="by their first word, as in pge Optuna")
    args = arguments.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    methods = {
        "pge, 50": lambda table, _, seed: ours(PGE(population=4), table, 50, seed),
        "smbo, 50": lambda table, _, seed: ours(SMBO(), table, 50, seed),
        "random, 100": lambda table, _, seed: ours(Random(), table, 100, seed),
        "Optuna TPE, 100": lambda table, options, seed: optuna_tpe(table, options, 100, seed),
        "hyperopt TPE, 100": lambda table, options, seed: hyperopt_tpe(table, options, 100, seed),
    }
    if args.methods:
        methods = {k: run for k, run in methods.items() if k.split()[0].strip(",") in args.methods}
    print_header("Regret in points", *methods)
    regrets = []
    for name, table in (own_tables if args.own else published_tables)(args.data):
        options, best = options_of(table), max(table.values())
        found = [
            [run(table, options, seed) for seed in range(args.seeds)] for run in methods.values()
        ]
        regrets.append(100 * (best - np.array(found)))
        print_row(name, *regrets[-1].mean(axis=1).round(2))
    by_seed = np.mean(regrets, axis=0)
    errors = by_seed.std(axis=1, ddof=1) / np.sqrt(args.seeds)
    print_row(
        "mean", *(f"{m:.2f} ± {e:.2f}" for m, e in zip(by_seed.mean(axis=1), errors, strict=True))
    )
    if "smbo, 50" not in methods:
        return
    print_header("SMBO trials", "CPU ms a proposal")
    for n_trials in (100, 1000):
        start = time.process_time()
        ours(SMBO(), table, n_trials, 0)
        print_row(n_trials, 1000 * (time.process_time() - start) / n_trials)


if __name__ == "__main__":
    main()
