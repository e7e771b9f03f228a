"""Learn the built-in grammars' starts and weights from the `tune` tables, into priors.json.

For each shape of table, every nominee is fitted on every table. Starts are added while they bring
the best of them, and their ensemble, nearer to each table's best loss, at a price for their time.
The weights follow how often each model is among a table's best.
"""

import json
import time
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from common import parser, print_header, print_row, read_table, split, tables
from joblib import Memory, Parallel, delayed
from nominees import NEEDED, NOMINEES

from sklearn_pge.selection.weights import greedy_weights
from sklearn_pge.spaces import priors
from sklearn_pge.spaces.builtin import write_grammar
from sklearn_pge.spaces.starts import natively
from sklearn_pge.spaces.target import Effort, Use

# Rows to fit on, and rows that a table must have.
SIZES = [(600, 0), (3_000, 3_000), (10_000, 8_001)]
TEST_ROWS = 3_000
BEST = 5
SHRINKAGE = 0.2
PRICE_OF_A_SECOND = 0.01  # of one fit, as a share of the loss


def fit(pipeline, X, y, X_test, y_test, task):
    """The errors or the probabilities of the true classes, and the CPU seconds."""
    warnings.simplefilter("ignore")
    start = time.process_time()
    pipeline.fit(X, y)
    seconds = time.process_time() - start
    if task == "regression":
        return pipeline.predict(X_test) - y_test.to_numpy(), seconds
    is_true = y_test.to_numpy()[:, None] == pipeline.classes_
    return (pipeline.predict_proba(X_test) * is_true).sum(axis=1) + 1e-7, seconds


class Table:
    def __init__(self, X, y, task, rows):
        X, X_test, y, y_test = split(X, y, task, seed=1)
        self.data = X[:rows], y[:rows], X_test[:TEST_ROWS], y_test[:TEST_ROWS], task
        self.grammar = write_grammar(X[:rows], y[:rows], task, Use(effort=Effort())).with_seed(0)
        self.task = task

    def try_all(self, recipes, fit):
        """Fit each recipe. The first, a linear model, stands in for those that the table lacks."""
        starts = [priors.follow(self.grammar, recipe) for recipe in recipes]
        starts = [natively(self.grammar, start or starts[0]) for start in starts]
        pipelines = map(self.grammar.build, starts)
        found = Parallel(-1)(delayed(fit)(pipeline, *self.data) for pipeline in pipelines)
        self.outcomes, self.seconds = map(np.array, zip(*found, strict=True))
        self.losses = self.loss(self.outcomes)

    def loss(self, outcomes):
        if self.task == "regression":
            return np.sqrt((outcomes**2).mean(axis=-1))
        return -np.log(outcomes).mean(axis=-1)

    def ensemble(self, rows):
        """An ensemble's loss, on each half of the test rows with weights from the other half."""
        halves = np.array_split(self.outcomes[rows], 2, axis=1)
        weights = [greedy_weights(half, self.loss, 10) for half in reversed(halves)]
        return self.loss(np.concatenate(list(map(np.dot, weights, halves))))


def choose_starts(group, recipes, regret, seconds):
    """`regret` has a row for each recipe, a column for each table, and the linear model first."""
    # A recipe that is poor on most tables is less likely to repeat a win on new ones.
    regret = regret + SHRINKAGE * np.median(regret, axis=1, keepdims=True)

    def badness(rows):
        together = np.log([table.ensemble(rows) / table.losses.min() for table in group])
        both = np.concatenate([regret[rows].min(axis=0), together])
        # One table that needs a rare model must not outweigh all others.
        damped = 0.15 * np.sign(both) * np.log1p(np.abs(both) / 0.15)
        return damped.mean() + PRICE_OF_A_SECOND * (seconds[rows] + 0.1).sum()

    rows, chosen = range(len(recipes)), [0]
    for needed in NEEDED:
        family = [row for row in rows if needed.items() <= recipes[row].items()]
        if family and not set(family) & set(chosen):
            chosen = min(([*chosen, row] for row in family), key=badness)
    while badness(more := min(([*chosen, row] for row in rows), key=badness)) < badness(chosen):
        chosen = more
    return sorted(chosen[1:], key=seconds.__getitem__)


def learn_weights(grammar, recipes, regret):
    """Half the grammar's own weights, and half how often each model is among a table's best."""
    best = [recipes[row] for row in np.argsort(regret, axis=0)[:BEST].ravel()]
    sites = (site for seed in range(200) for site, _ in grammar.sample(seed).decisions)
    nodes, weights = {site.name: site.node for site in sites}, {}
    for rule in priors.MODEL_RULES:
        counts = Counter(recipe[rule] for recipe in best if rule in recipe)
        if rule in nodes and counts:
            weights[rule] = {
                label: round(5 * (share + counts[label] / counts.total()), 1)
                for label, share in zip(nodes[rule].labels, nodes[rule].distribution, strict=True)
            }
    return weights


def learn(group, task, fit):
    other = "Regressor__" if task == "classification" else "Classifier__"
    recipes = [
        {name: value for name, value in recipe.items() if other not in name}
        for recipe in NOMINEES
        if any(priors.follow(table.grammar, recipe) for table in group)
    ]
    for table in group:
        table.try_all(recipes, fit)
    losses = np.array([table.losses for table in group]).T
    regret = np.log(losses / losses.min(axis=0))
    seconds = pd.DataFrame(table.seconds for table in group).median().to_numpy()
    chosen = choose_starts(group, recipes, regret, seconds)
    weights = learn_weights(group[0].grammar, recipes, regret)
    prior = {"weights": weights, "starts": [recipes[row] for row in chosen]}
    ratio = np.exp(regret[[0, *chosen]].min(axis=0).mean())
    return prior, (len(group), len(chosen), ratio, seconds[chosen].sum())


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--cache", help="a folder of fits, from which a second run goes on")
    args = arguments.parse_args()
    warnings.simplefilter("ignore")
    cached_fit = Memory(args.cache, verbose=0).cache(fit)
    data = [
        (*read_table(args.data, name), task) for name, task in tables(args.data, "tune").items()
    ]
    learned = {}
    # The grammars have their own weights here, not those of an earlier run.
    for prior in priors.load().values():
        prior.update(weights={}, starts=[])
    print_header("Shape", "Tables", "Starts", "Their best loss over the best of all", "Seconds")
    for rows, least in SIZES:
        for task in ("classification", "regression"):
            group = [Table(X, y, t, rows) for X, y, t in data if t == task and len(X) >= least]
            shape = priors.shape(task, rows)
            learned[shape], figures = learn(group, task, cached_fit)
            print_row(shape, *figures)
    priors.FILE.write_text(json.dumps(learned, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
