"""How DataPipelineSearchCV should split 40 trials between preprocessing and `param_distributions`.

Each policy says which of the two a trial may change; the other stays as in the best so far.
It runs on 400 rows of tables whose use is "tune"; about 5 minutes of one core.

    python benchmarks/joint_tuning.py ../shared/data results.jsonl
"""

from pathlib import Path

import numpy as np
from common import on_each_core, parser, print_header, print_row, read_table
from scipy.stats import loguniform, randint
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_pge import SMBO, DataPipelineSearchCV

TRIALS = 40
TABLES = ("cmc", "credit-a", "telescope", "page-blocks")
MODELS = {
    "svm": (SVC(max_iter=20_000), {"C": loguniform(0.01, 1000), "gamma": loguniform(1e-4, 1)}),
    "neighbours": (KNeighborsClassifier(), {"n_neighbors": randint(1, 60), "p": [1, 2]}),
    "tree": (
        DecisionTreeClassifier(),
        {"max_depth": randint(1, 15), "min_samples_leaf": randint(1, 40)},
    ),
}
# Whether a trial changes the model, where it may change only one of the two.
POLICIES = {
    "joint": None,
    "preprocessing, then model": lambda trial: trial >= TRIALS / 2,
    "model, then preprocessing": lambda trial: trial < TRIALS / 2,
    "in turns of five": lambda trial: trial // 5 % 2 == 1,
}


class HalfFixed:
    """A grammar whose model, or else whose preprocessing, stays as in `best`."""

    def __init__(self, grammar, best, keys, changes_model):
        self.grammar = grammar
        self.fixed = {k: v for k, v in best.params.items() if (k in keys) != changes_model}
        self.free = lambda key: (key in keys) == changes_model

    def derive(self, choose):
        return self.joined(self.grammar.derive(choose))

    def sample(self, rng):
        return self.joined(self.grammar.sample(rng))

    def joined(self, derivation):
        free = {key: value for key, value in derivation.params.items() if self.free(key)}
        return self.grammar.derivation(self.fixed | free)


class Split(SMBO):
    def __init__(self, policy, keys):
        super().__init__()
        self.policy = policy
        self.keys = keys

    def start(self, grammar, rng):
        super().start(grammar, rng)
        self.whole = grammar

    def ask(self):
        changes_model, best = POLICIES[self.policy](self._n_told), self._surrogate.best(1)[0]
        self.grammar_ = HalfFixed(self.whole, best, self.keys, changes_model)
        # Samples that are left from earlier trials must obey the policy too.
        pool = self._surrogate._pool
        self._surrogate._pool = {
            d: p for d, p in pool.items() if d.params.items() >= self.grammar_.fixed.items()
        }
        return super().ask()


def run(job):
    X, y = read_table(Path(job["data"]), job["table"])
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=400, stratify=y, random_state=job["seed"]
    )
    model, space = MODELS[job["model"]]
    strategy = Split(job["policy"], list(space)) if POLICIES[job["policy"]] else "smbo"
    search = DataPipelineSearchCV(model, param_distributions=space, strategy=strategy)
    search.set_params(n_iter=TRIALS, cv=3, random_state=job["seed"]).fit(X, y)
    return {"cv": search.best_score_, "test": search.score(X_test, y_test)}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("results", type=Path, help="a file of rows; those it has are not rerun")
    arguments.add_argument("--seeds", type=int, default=3)
    args = arguments.parse_args()
    jobs = [
        {"data": str(args.data), "seed": seed, "table": table, "model": model, "policy": policy}
        for seed in range(args.seeds)
        for table in TABLES
        for model in MODELS
        for policy in POLICIES
    ]
    table = on_each_core(run, jobs, args.results)
    for score in ("cv", "test"):
        points = 100 * table.pivot(index=["seed", "table", "model"], columns="policy", values=score)
        print_header(f"Accuracy ({score}) less the joint search's", "Mean", "Median", "Won, lost")
        for policy in list(POLICIES)[1:]:
            lead = np.round(points[policy] - points["joint"], 9)
            mean = f"{lead.mean():.2f} ± {lead.sem():.2f}"
            print_row(policy, mean, lead.median(), f"{(lead > 0).sum()}, {(lead < 0).sum()}")


if __name__ == "__main__":
    main()
