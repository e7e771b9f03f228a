"""What each part of the search adds, and whether a longer search overfits a small table.

Figures are ratios of log loss or RMSE, as geometric means over the tables, with standard errors.
"""

import numpy as np
import pandas as pd
from common import parser, print_header, print_row, read_table, run_parts, split, tables
from sklearn.metrics import get_scorer
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit
from systems import SCORING

from sklearn_pge import PGE, GrammarSearchCV, builtin_grammar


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
    """Each table and seed: the task, at most `rows` rows to search on, and rows to test on."""
    for seed in args.seeds:
        for name, task in tables(args.data, args.use).items():
            X, X_test, y, y_test = split(*read_table(args.data, name), task, seed)
            if task == "regression" or (y[:rows].value_counts() >= 3).sum() == y.nunique():
                yield seed, task, (X[:rows], y[:rows]), (X_test[:3000], y_test[:3000])


def report(title, rows):
    """`rows` has the losses of each problem by name. The first name is the reference."""
    losses = pd.DataFrame(rows)
    logs = np.log(losses.div(losses.iloc[:, 0], axis=0))
    print_header(f"{title}, {len(logs)} runs", "Ratio", "Better", "Worse")
    for name, log in logs.items():
        ratio = f"{np.exp(log.mean()):.3f} ± {log.sem():.3f}"
        print_row(name, ratio, (log < 0).sum(), (log > 0).sum())


def trials(args):
    """The best validation loss without starts, on 700 rows split once."""
    rows = []
    for seed, task, train, _ in problems(args, 700):
        grammar, row = builtin_grammar(*train, task).with_starts([]), {}
        cv = (ShuffleSplit if task == "regression" else StratifiedShuffleSplit)(1, test_size=0.5)
        for name, strategy in STRATEGIES.items():
            counts = (150, 50) if name == "random" else (50,)
            search = GrammarSearchCV(grammar, strategy=strategy, n_iter=counts[0], cv=cv)
            search.set_params(scoring=SCORING[task], refit=False, random_state=seed + len(rows))
            scores = search.fit(*train).cv_results_["mean_test_score"]
            row |= {f"{name}, {n} trials": -np.nanmax(scores[:n]) for n in counts}
        rows.append(row)
    report("Validation loss", rows)


def budget(args):
    """The test loss after 15 s."""
    rows = []
    for seed, task, train, test in problems(args):
        variants = {
            "the default": {},
            "without starts": {"grammar": builtin_grammar(*train, task).with_starts([])},
            "without racing": {"racing": False},
            "without costs": {"strategy": CostBlind()},
        }
        rows.append({})
        for name, keywords in variants.items():
            search = GrammarSearchCV(task, scoring=SCORING[task], time_budget=15, random_state=seed)
            rows[-1][name] = -search.set_params(**keywords).fit(*train).score(*test)
    report("Test loss", rows)


def length(args):
    """The test loss of the leader, as a search on 200 rows goes on."""
    rows = []
    for seed, task, train, test in problems(args, 200):
        search = GrammarSearchCV(task, scoring=SCORING[task], n_iter=120, random_state=seed)
        results = search.set_params(refit=False).fit(*train).cv_results_
        rows.append({})
        for count in (10, 30, 60, 120):
            leader = results["params"][np.nanargmax(results["mean_test_score"][:count])]
            model = search.grammar_.build(leader).fit(*train)
            rows[-1][f"{count} trials"] = -get_scorer(SCORING[task])(model, *test)
    report("Test loss", rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--use", default="report", choices=["report", "tune"])
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    run_parts(arguments, trials, budget, length)


if __name__ == "__main__":
    main()
