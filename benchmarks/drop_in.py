"""How soon GrammarSearchCV reaches the score of other searches, given the same pipeline and space.

RandomizedSearchCV, OptunaSearchCV and HalvingRandomSearchCV each get 60 candidates and the same
five folds. Ours then runs until it has matched them all, or for as long as the slowest of them
took. No time includes a refit. Needs optuna-integration; about 15 minutes of one core.

    python benchmarks/drop_in.py ../shared/data results.jsonl
"""

import time
from pathlib import Path

import numpy as np
import optuna
from common import on_each_core, parser, print_header, print_row, read_table, split
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna_integration import OptunaSearchCV
from scipy.stats import loguniform, randint, uniform
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    HalvingRandomSearchCV,
    KFold,
    RandomizedSearchCV,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, PowerTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from sklearn_pge import GrammarSearchCV

TRIALS = 60
RIVALS = ("Randomized", "Optuna", "Halving")
NUMBERS = make_column_selector(dtype_include="number")
OTHERS = make_column_selector(dtype_exclude="number")


def text():
    model = SGDClassifier(random_state=0)
    steps = [("count", CountVectorizer()), ("weigh", TfidfTransformer()), ("model", model)]
    return Pipeline(steps), {
        "count__ngram_range": [(1, 1), (1, 2)],
        "count__min_df": [1, 2, 5],
        "weigh__use_idf": [True, False],
        "weigh__norm": ["l1", "l2"],
        "model__alpha": loguniform(1e-7, 1e-2),
        "model__penalty": ["l2", "elasticnet"],
    }


def power():
    steps = [("power", PowerTransformer()), ("reduce", PCA(random_state=0)), ("model", SVC())]
    return Pipeline(steps), {
        "reduce__n_components": randint(2, 11),
        "reduce__whiten": [True, False],
        "model__C": loguniform(1e-2, 1e3),
        "model__gamma": loguniform(1e-4, 1),
    }


def imputed():
    numbers = Pipeline([("impute", KNNImputer()), ("scale", StandardScaler())])
    encode = OneHotEncoder(handle_unknown="infrequent_if_exist", sparse_output=False)
    columns = ColumnTransformer([("numbers", numbers, NUMBERS), ("encode", encode, OTHERS)])
    return Pipeline([("columns", columns), ("model", Ridge())]), {
        "columns__numbers__impute__n_neighbors": [1, 5, 15],
        "columns__numbers__impute__add_indicator": [True, False],
        "columns__encode__min_frequency": [1, 5, 20, 50],
        "model__alpha": loguniform(1e-3, 1e4),
    }


def kernel():
    return Pipeline([("scale", StandardScaler()), ("model", SVC())]), {
        "model__C": loguniform(1e-2, 1e3),
        "model__gamma": loguniform(1e-4, 10),
        "model__class_weight": [None, "balanced"],
    }


def boosting():
    model = HistGradientBoostingClassifier(max_bins=32, random_state=0)
    return Pipeline([("impute", SimpleImputer()), ("model", model)]), {
        "model__learning_rate": loguniform(0.01, 1),
        "model__max_iter": randint(5, 30),
        "model__max_leaf_nodes": randint(2, 16),
        "model__min_samples_leaf": randint(2, 60),
        "model__l2_regularization": loguniform(1e-3, 100),
    }


def tree():
    return Pipeline(
        [("impute", SimpleImputer()), ("model", DecisionTreeRegressor(random_state=0))]
    ), {
        "model__max_depth": randint(2, 20),
        "model__min_samples_leaf": randint(1, 100),
        "model__max_features": uniform(0.1, 0.9),
        "model__splitter": ["best", "random"],
    }


# The metric, the rows, and the data for reporting and for tuning. The first three pairs spend most
# of their time on preprocessing.
PAIRS = {
    "text": (text, "accuracy", 1500, "sms-spam", "movie-reviews"),
    "power": (power, "accuracy", 600, "vehicle", "waveform"),
    "imputed": (imputed, "r2", 600, "ames", "loans"),
    "kernel": (kernel, "roc_auc", 1200, "phoneme", "telescope"),
    "boosting": (boosting, "neg_log_loss", 1000, "credit-g", "credit-a"),
    "tree": (tree, "r2", 4000, "abalone", "puma8nh"),
}


def data_for(job, estimator):
    _, _, n_rows, *names = PAIRS[job["pair"]]
    name = names[job["use"] == "tune"]
    X, y = read_table(Path(job["data"]), name, "text" if job["pair"] == "text" else "tabular")
    X = X.sample(min(n_rows, len(X)), random_state=job["seed"])
    if job["pair"] == "text":
        X = X["text"].str[-160:]
    elif job["pair"] == "imputed":
        X = X.iloc[:, :30]
    else:
        X = X.select_dtypes("number").iloc[:, :10]
    task = "classification" if is_classifier(estimator) else "regression"
    return split(X, y[X.index], task, job["seed"])


def for_optuna(values):
    if isinstance(values, list):
        return CategoricalDistribution(values)
    low, high = values.support()
    if values.dist.name == "randint":
        return IntDistribution(int(low), int(high))
    return FloatDistribution(low, high, log=values.dist.name == "loguniform")


def rivals(estimator, space, **shared):
    converted = {key: for_optuna(values) for key, values in space.items()}
    halving = {"n_candidates": TRIALS, "min_resources": "exhaust"}
    return [
        RandomizedSearchCV(estimator, space, n_iter=TRIALS, **shared),
        OptunaSearchCV(estimator, converted, n_trials=TRIALS, **shared),
        HalvingRandomSearchCV(estimator, space, return_train_score=False, **halving, **shared),
    ]


def follow(search, X, y, target, seconds, clock):
    """The time and the leader after each candidate of ours."""
    path, start = [], clock()

    def note(trial):
        leaders = [trial] * (trial.status == "ok") + [leader for _, leader in path[-1:] if leader]
        leader = max(reversed(leaders), key=lambda t: t.score, default=None)
        path.append((clock() - start, leader))
        is_done = (leader is not None and leader.score >= target) or path[-1][0] > seconds
        return is_done and len(path) >= TRIALS

    search.set_params(callbacks=[note]).fit(X, y)
    return [(spent, leader) for spent, leader in path if leader]


@threadpool_limits.wrap(limits=1)
def run(job):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    clock = time.process_time if job["cpu"] else time.perf_counter
    make, scoring, *_ = PAIRS[job["pair"]]
    estimator, space = make()
    X, X_test, y, y_test = data_for(job, estimator)
    folds = StratifiedKFold if is_classifier(estimator) else KFold
    cv = folds(5, shuffle=True, random_state=job["seed"])
    shared = {"cv": cv, "scoring": scoring, "refit": False, "random_state": job["seed"]}
    found = {}

    def record(name, seconds, params):
        model = clone(estimator).set_params(**params)
        # Scored again, since a halving search's last round may have fewer rows.
        score = cross_val_score(model, X, y, cv=cv, scoring=scoring).mean()
        test = get_scorer(scoring)(model.fit(X, y), X_test, y_test)
        found.update({f"{name} time": seconds, f"{name} cv": score, f"{name} test": test})

    cross_val_score(estimator, X, y, cv=2)  # so that the first search pays for no import
    for name, search in zip(RIVALS, rivals(estimator, space, **shared), strict=True):
        start = clock()
        search.fit(X, y)
        record(name, clock() - start, search.best_params_)
    targets = {name: found[f"{name} cv"] - 1e-12 for name in RIVALS}
    allowed = max(found[f"{name} time"] for name in RIVALS)
    ours = GrammarSearchCV(estimator, space, n_iter=10_000, **shared)
    path = follow(ours, X, y, max(targets.values()), allowed, clock)
    spent, leader = path[min(TRIALS, len(path)) - 1]
    record("Ours", spent, leader.params)
    for name, target in targets.items():
        reached = next((spent for spent, leader in path if leader.score >= target), np.inf)
        found[f"{name} ratio"] = reached / found[f"{name} time"]
    return found


def report(table):
    groups = [*table.groupby("pair", sort=False), ("all", table)]
    print("\nOur time to reach a search's score, over its time. inf: not reached.")
    print_header("Pair", *(f"{name}: median, mean where reached, sooner" for name in RIVALS))
    for pair, rows in groups:
        ratios = (rows[f"{name} ratio"] for name in RIVALS)
        print_row(
            pair,
            *(
                f"{r.median():.2f}, {r[np.isfinite(r)].mean():.2f}, {(r < 1).sum()} of {len(r)}"
                for r in ratios
            ),
        )
    names = (*RIVALS, "Ours")
    for kind, title in [
        ("time", "Seconds"),
        ("cv", "Cross-validated score"),
        ("test", "Test score"),
    ]:
        print(f"\n{title} at {TRIALS} candidates: median (mean).")
        print_header("Pair", *names)
        for pair, rows in groups[:-1]:
            columns = (rows[f"{name} {kind}"] for name in names)
            print_row(pair, *(f"{c.median():.4g} ({c.mean():.4g})" for c in columns))
        sign = -1 if kind == "time" else 1
        leads = (sign * (table[f"Ours {kind}"] - table[f"{name} {kind}"]) for name in RIVALS)
        print_row(
            "ours won, lost", *(f"{(d > 1e-9).sum()}, {(d < -1e-9).sum()}" for d in leads), ""
        )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("results", type=Path, help="a file of rows; those it has are not rerun")
    arguments.add_argument("--use", choices=["report", "tune"], default="report")
    arguments.add_argument("--pairs", nargs="+", choices=PAIRS, default=list(PAIRS))
    arguments.add_argument("--seeds", type=int, default=5)
    arguments.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    args = arguments.parse_args()
    shared = {"data": str(args.data), "use": args.use, "cpu": args.cpu}
    jobs = [{"pair": p, "seed": seed, **shared} for seed in range(args.seeds) for p in args.pairs]
    report(on_each_core(run, jobs, args.results))


if __name__ == "__main__":
    main()
