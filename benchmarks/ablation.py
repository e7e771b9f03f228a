"""What each part of the search adds, and whether a longer search overfits a small table.

Figures are ratios of log loss or RMSE, as geometric means over the tables, with standard errors.
"""

import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import parser, print_header, print_row, read_table, run_parts, split, tables
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit
from systems import SCORING

from sklearn_pge import PGE, GrammarSearchCV, builtin_grammar
from sklearn_pge.spaces import priors


class CostBlind(PGE):
    def tell(self, feedback):
        super().tell(feedback._replace(cost=1.0))


STRATEGIES = {
    "random": "random",
    "pge": PGE(),
    "pge as published, in generations of 10": PGE.as_published(population=10, selection=2),
    "pge without elites": PGE(elitism=False),
    "pge without learning": PGE(learning_rate=0),
    "pge without places": PGE(contextual=False),
    "pge without screening": PGE(screening=1),
}


def problems(args, rows=None):
    """For each table and seed: a seed, the task, at most `rows` rows to search on, and a test."""
    for seed in args.seeds:
        for number, (name, task) in enumerate(tables(args.data, args.use).items()):
            X, X_test, y, y_test = split(*read_table(args.data, name), task, seed)
            if task == "regression" or (y[:rows].value_counts() >= 3).sum() == y.nunique():
                # With one seed for all tables, they would try much the same candidates.
                yield 100 * seed + number, task, (X[:rows], y[:rows]), (X_test, y_test)


def report(title, measure, cases, reference=None):
    """`measure` gives the losses of a problem by name. The first name is the default reference."""
    losses = pd.DataFrame(Parallel(-1)(delayed(quietly)(measure, *case) for case in cases))
    for column in filter(None, [losses.columns[0], reference]):
        print_header(f"{title} over {column}, {len(losses)} runs", "Ratio", "Better", "Worse")
        for name, log in np.log(losses.div(losses[column], axis=0)).items():
            ratio = f"{np.exp(log.mean()):.3f} ± {log.sem():.3f}"
            print_row(name, ratio, (log < 0).sum(), (log > 0).sum())


def quietly(function, *arguments):
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments)


def by_strategy(seed, task, train, test):
    grammar, row = builtin_grammar(*train, task).with_starts([]), {}
    cv = (ShuffleSplit if task == "regression" else StratifiedShuffleSplit)(1, test_size=0.5)
    for name, strategy in STRATEGIES.items():
        counts = (150, 50) if name == "random" else (50,)
        search = GrammarSearchCV(grammar, strategy=strategy, n_iter=counts[0], cv=cv)
        search.set_params(scoring=SCORING[task], refit=False, random_state=seed)
        scores = search.fit(*train).cv_results_["mean_test_score"]
        row |= {f"{name}, {n} trials": -np.nanmax(scores[:n]) for n in counts}
    return row


def by_part(seed, task, train, test):
    grammar = builtin_grammar(*train, task)
    with patch.dict(priors.load()[priors.shape(task, len(train[1]))], weights={}):
        unweighted = builtin_grammar(*train, task)
    unstopped = grammar.rules["Boosted"].replace("True @ 6 | False", "True @ 0 | False")
    variants = {
        "the default": {},
        "without starts": {"grammar": grammar.with_starts([])},
        "without learned weights": {"grammar": unweighted},
        "without racing": {"racing": False},
        "without early stopping of boosting": {"grammar": grammar.replace(Boosted=unstopped)},
        "without costs": {"strategy": CostBlind()},
    }
    search = GrammarSearchCV(grammar, scoring=SCORING[task], time_budget=10, random_state=seed)
    return {
        name: -clone(search).set_params(**keywords).fit(*train).score(*test)
        for name, keywords in variants.items()
    }


def by_length(seed, task, train, test):
    search = GrammarSearchCV(task, scoring=SCORING[task], n_iter=120, random_state=seed)
    results, row = search.set_params(refit=False).fit(*train).cv_results_, {}
    for count in (15, 30, 60, 120):
        leader = results["params"][np.nanargmax(results["mean_test_score"][:count])]
        model = search.grammar_.build(leader).fit(*train)
        row[f"{count} trials"] = -get_scorer(SCORING[task])(model, *test)
    return row


def trials(args):
    """The best validation loss without starts, on 700 rows split once."""
    report("Validation loss", by_strategy, problems(args, 700), reference="pge, 50 trials")


def budget(args):
    """The test loss after 10 s, with one search on each core."""
    report("Test loss", by_part, problems(args))


def length(args):
    """The test loss of the leader, as a search on 200 rows goes on."""
    report("Test loss", by_length, problems(args, 200))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--use", default="report", choices=["report", "tune"])
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    run_parts(arguments, trials, budget, length)


if __name__ == "__main__":
    main()
