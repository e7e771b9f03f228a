"""Learn the built-in grammars' starts and weights from the `tune` tables, into priors.json.

For each shape of table, a short search on each table nominates its best pipelines, and all
nominees are then scored on all tables. Starts are added while they bring the best of them nearer to
each table's best loss, at a price for their seconds. The weights follow how often each model is
among a table's best.
"""

import json
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from common import parser, print_header, print_row, read_table, split, tables
from systems import SCORING

from sklearn_pge import PGE, GrammarSearchCV, builtin_grammar
from sklearn_pge.spaces import priors

# Rows to fit on, rows that a table must have, and trials on each table.
SIZES = [(600, 0, 30), (3_000, 3_000, 26), (10_000, 8_001, 18)]
TEST_ROWS = 2_000
NOMINEES = 24
BEST = 5
DOUBT = 0.2
PRICE_OF_A_SECOND = 0.01  # of one fit, as a share of the loss
MOST_CLASSES = 10  # boosting fits a tree for each
TREES, SCALED = {"Family": "Trees"}, {"Family": "Scaled"}
# Each model with the means of its ranges.
PLAIN = [
    SCALED | {"Model": "Linear"},
    SCALED | {"Model": "Linear", "Construct": "SplineTransformer"},
    SCALED | {"Model": "KernelLinear"},
    SCALED | {"Model": "SVM"},
    SCALED | {"Model": "MLP", "MLP": "FullBatch"},
    SCALED | {"Model": "MLP", "MLP": "BaggedFullBatch"},
    SCALED | {"Model": "MLP", "MLP": "Stochastic"},
    TREES | {"TreeModel": "Boosting", "Booster": "Boosted"},
    TREES | {"TreeModel": "Forest", "Forest": "ExtraTrees"},
    TREES | {"TreeModel": "CalibratedForest"},
]


def network(layers, activation, alpha, rounds, **others):
    numbers = {"hidden_layer_sizes": layers, "activation": activation}
    numbers |= {"alpha": alpha, "max_iter": rounds}
    keys = {
        f"MLP{task}__{k}": v for task in ("Classifier", "Regressor") for k, v in numbers.items()
    }
    return SCALED | {"Model": "MLP", "MLP": "FullBatch"} | keys | others


def boosting(leaves, rate, **others):
    numbers = {"max_leaf_nodes": leaves, "learning_rate": rate, "max_iter": 0.3}
    tasks = ("Classifier", "Regressor")
    keys = {f"HistGradientBoosting{task}__{k}": v for task in tasks for k, v in numbers.items()}
    return TREES | {"TreeModel": "Boosting", "Booster": "Boosted"} | keys | others


# Corners that a short search seldom finds, since several decisions must move together.
VARIANTS = [
    network("(32, 32)", "tanh", -0.1, 0.25),
    network("(64,)", "relu", -0.25, 0.1),
    network("(24,)", "tanh", -0.1, 0.0, MLP="BaggedFullBatch"),
    network("(24,)", "relu", 0.1, -0.2, Scale="QuantileTransformer"),
    boosting(0.15, -0.15),
    boosting(-0.25, 0.0),
    boosting(0.0, 0.0, Booster="BaggedBoosting"),
    SCALED | {"Model": "KernelLinear", "Nystroem__gamma": 0.25},
    SCALED | {"Model": "KernelLinear", "Nystroem__kernel": "laplacian", "Nystroem__gamma": -0.05},
    SCALED | {"Model": "Linear", "Construct": "Products"},
    SCALED | {"Model": "Linear", "LogisticRegression__C": -0.22, "Ridge__alpha": 0.3},
]
# Few tables cannot show that a family never wins, so the starts always hold one of each of these.
NEEDED = [("Booster", "Boosted"), ("MLP", "FullBatch"), ("Forest", "ExtraTrees")]


class Table:
    def __init__(self, X, y, task, rows, checkpoint):
        X, X_test, y, y_test = split(X, y, task, seed=1)
        X, y, X_test, y_test = X[:rows], y[:rows], X_test[:TEST_ROWS], y_test[:TEST_ROWS]
        self.grammar = builtin_grammar(X, y, task)
        self.data = pd.concat([X, X_test]), pd.concat([y, y_test])
        fold = np.split(np.arange(len(X) + len(X_test)), [len(X)])
        self.keywords = {"scoring": SCORING[task], "cv": [fold], "checkpoint": checkpoint}

    def search(self, recipes, n_iter=None):
        """The loss, seconds and derivation of `recipes`, and of more up to `n_iter`, by text."""
        starts = [p for recipe in recipes if (p := priors.follow(self.grammar, recipe))]
        search = GrammarSearchCV(
            self.grammar.with_starts(starts),
            strategy=PGE(population=2),
            n_iter=n_iter or len(set(map(self.grammar.derivation, starts))),
            refit=False,
            random_state=0,
            **self.keywords,
        )
        results = search.fit(*self.data).cv_results_
        found = {
            "loss": -results["mean_test_score"],
            "seconds": results["mean_fit_time"],
            "derivation": list(map(self.grammar.derivation, results["params"])),
        }
        return pd.DataFrame(found, results["pipeline"])

    def score(self, recipes):
        params = (priors.follow(self.grammar, recipe) for recipe in recipes)
        return self.search(recipes).reindex([p and self.grammar.derivation(p).text for p in params])


def choose_starts(recipes, regret, seconds):
    """`regret` has a row for each recipe, a column for each table, and the linear model first."""
    # A recipe that is poor on most tables is less likely to repeat a win on new ones.
    regret = regret + DOUBT * np.median(regret, axis=1, keepdims=True)
    # One table that needs a rare model must not outweigh all others.
    regret = 0.15 * np.log1p(regret / 0.15)

    def badness(rows):
        return regret[rows].min(axis=0).mean() + PRICE_OF_A_SECOND * (seconds[rows] + 0.1).sum()

    rows, chosen = range(len(recipes)), [0]
    for rule, option in NEEDED:
        family = [row for row in rows if recipes[row].get(rule) == option]
        chosen.append(min(family, key=lambda row: badness([row])))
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


def learn(group, n_iter):
    plain = [params for recipe in PLAIN if (params := priors.follow(group[0].grammar, recipe))]
    recipes = [priors.recipe_of(group[0].grammar.derivation(params)) for params in plain]
    for table in group:
        found = table.search(PLAIN, n_iter)[len(plain) :]
        best = found.nsmallest(-(-NOMINEES // len(group)), "loss")
        recipes += map(priors.recipe_of, best["derivation"])
    for variant in VARIANTS:
        if params := priors.follow(group[0].grammar, variant):
            recipes.append(priors.recipe_of(group[0].grammar.derivation(params)))
    scores = [table.score(recipes) for table in group]
    losses, seconds = (np.array([s[name] for s in scores]).T for name in ("loss", "seconds"))
    regret = np.nan_to_num(np.log(losses / np.nanmin(losses, axis=0)), nan=1)
    seconds = np.nanmean(seconds, axis=1)
    chosen = choose_starts(recipes, regret, seconds)
    weights = learn_weights(group[0].grammar, recipes, regret)
    prior = {"weights": weights, "starts": [recipes[row] for row in chosen]}
    ratios = (np.exp(regret[rows].min(axis=0).mean()) for rows in ([0, *chosen], slice(len(plain))))
    return prior, (len(group), *ratios, seconds[chosen].sum())


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--checkpoint", help="a folder from which a second run goes on")
    args = arguments.parse_args()
    warnings.simplefilter("ignore")
    data = [
        (*read_table(args.data, name), task) for name, task in tables(args.data, "tune").items()
    ]
    learned = {}
    # The searches start from the grammars' own weights, not from those of an earlier run.
    for prior in priors.load().values():
        prior.update(weights={}, starts=[])
    print_header("Shape", "Tables", "Starts' loss over the best", "Plain models'", "Seconds")
    for rows, least, n_iter in SIZES:
        for task in SCORING:
            group = [
                Table(X, y, task, rows, args.checkpoint)
                for X, y, its_task in data
                if its_task == task and len(X) >= least
                if task == "regression" or y.nunique() <= MOST_CLASSES
            ]
            shape = priors.shape(task, rows)
            learned[shape], figures = learn(group, n_iter)
            print_row(shape, *figures)
    priors.FILE.write_text(json.dumps(learned, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
