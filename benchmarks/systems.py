"""Fit one system on one table, and print its test loss and wall seconds as JSON.

`peers.py` runs this file with each system's own Python.
"""

import json
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import read_table, split
from sklearn.metrics import log_loss, root_mean_squared_error

SCORING = {"classification": "neg_log_loss", "regression": "neg_root_mean_squared_error"}


def _predictor(model, task, X_test):
    return partial(model.predict_proba if task == "classification" else model.predict, X_test)


def ours(ensemble_size, write=str):
    from sklearn_pge import GrammarSearchCV

    def fit(X, y, X_test, task, seconds, cores, seed):
        grammar = write(task)
        search = GrammarSearchCV(grammar, scoring=SCORING[task], time_budget=seconds, n_jobs=cores)
        search.set_params(ensemble_size=ensemble_size, random_state=seed).fit(X, y)
        return _predictor(search, task, X_test)

    return fit


def with_libraries():
    """One pipeline, with the three boosting libraries."""
    from sklearn_pge import AutoGrammar
    from sklearn_pge.spaces.families import FAMILIES, checked_families

    return ours(1, partial(AutoGrammar, models=checked_families(FAMILIES)))  # which imports them


def flaml():
    from flaml import AutoML

    def fit(X, y, X_test, task, seconds, cores, seed):
        # LightGBM refuses some characters in column names.
        X, X_test = (f.set_axis([f"x{i}" for i in range(f.shape[1])], axis=1) for f in (X, X_test))
        metric = "log_loss" if task == "classification" else "rmse"
        model = AutoML(metric=metric, time_budget=seconds, n_jobs=cores, seed=seed, verbose=0)
        model.fit(X, y, task=task)
        return _predictor(model, task, X_test)

    return fit


def catboost():
    from catboost import CatBoostClassifier, CatBoostRegressor

    def fit(X, y, X_test, task, seconds, cores, seed):
        strings = list(X.select_dtypes(exclude=["number", "bool"]))
        X, X_test = (f.fillna(dict.fromkeys(strings, "")) for f in (X, X_test))
        kind = CatBoostClassifier if task == "classification" else CatBoostRegressor
        model = kind(cat_features=strings, thread_count=cores, random_seed=seed, verbose=0)
        return _predictor(model.fit(X, y), task, X_test)

    return fit


def skrub():
    from skrub import tabular_pipeline

    def fit(X, y, X_test, task, seconds, cores, seed):
        model = tabular_pipeline("classifier" if task == "classification" else "regressor")
        model[-1].set_params(random_state=seed)
        return _predictor(model.fit(X, y), task, X_test)

    return fit


def autogluon():
    from autogluon.tabular import TabularPredictor

    def fit(X, y, X_test, task, seconds, cores, seed):
        kind = task if task == "regression" else "binary" if y.nunique() == 2 else "multiclass"
        metric = "log_loss" if task == "classification" else "root_mean_squared_error"
        folder = tempfile.mkdtemp(dir=".")
        model = TabularPredictor("target", kind, metric, folder, verbosity=0)
        model.fit(X.assign(target=y), time_limit=seconds, num_cpus=cores, num_gpus=0)
        return _predictor(model, task, X_test)

    return fit


SYSTEMS = {
    "FLAML": flaml,
    "CatBoost": catboost,
    "skrub": skrub,
    "AutoGluon": autogluon,
    "one pipeline": partial(ours, 1),
    "with boosting libraries": with_libraries,
    "ensemble of 10": partial(ours, 10),
}


def main(data, system, table, task, seconds, cores, seed):
    X, y = read_table(Path(data), table)
    if task == "classification":
        y = pd.Series(np.unique(y, return_inverse=True)[1])
    X, X_test, y, y_test = split(X, y, task, seed)
    fit = SYSTEMS[system]()  # imports are not timed
    start = time.perf_counter()
    predict = fit(X, y, X_test, task, seconds, cores, seed)
    wall = time.perf_counter() - start
    loss = log_loss if task == "classification" else root_mean_squared_error
    print(json.dumps({"loss": float(loss(y_test, predict())), "wall": wall}))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(**json.loads(sys.argv[1]))
