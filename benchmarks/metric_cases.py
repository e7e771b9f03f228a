"""The metrics of metrics.py, each with its tables and an expert's one line of scikit-learn.

Run as a script, it fits FLAML on one case, and prints the test loss as JSON.
"""

import json
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import read_table, split
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier as Classifier
from sklearn.ensemble import HistGradientBoostingRegressor as Regressor
from sklearn.model_selection import TunedThresholdClassifierCV


def overstock_cost(y, predicted):
    """A unit too many costs three times as much as a unit too few."""
    return float(np.mean(np.where(predicted > y, 3, 1) * np.abs(predicted - y)))


def misclassification_cost(y, predicted):
    """Classes are numbered from the commonest. Missing another costs five false alarms."""
    return float(np.mean(np.where(np.asarray(y) > 0, 5, 1) * (np.asarray(y) != predicted)))


class Case(NamedTuple):
    task: str
    function: Any
    scoring: Any  # a name, or None to have make_scorer wrap the function
    one_line: Any
    tune: str
    report: str
    is_score: bool = False  # higher is better, and its loss is one minus it

    def scorer(self):
        return self.scoring or metrics.make_scorer(self.function, greater_is_better=self.is_score)

    def loss(self, y, predicted):
        value = float(self.function(y, predicted))
        return 1 - value if self.is_score else value


def regression(function, scoring, one_line, tune, report):
    return Case("regression", function, scoring, lambda y: one_line, tune, report)


def classification(function, scoring, weights, tune, report):
    def one_line(y):
        if y.nunique() > 2:
            return Classifier(class_weight=weights(y.nunique()))
        return TunedThresholdClassifierCV(Classifier(), scoring=case.scorer())

    case = Case("classification", function, scoring, one_line, tune, report, scoring is not None)
    return case


def of_logarithm(forward, back, **loss):
    return TransformedTargetRegressor(
        Regressor(**loss), func=forward, inverse_func=back, check_inverse=False
    )


CASES = {
    "Absolute error": regression(
        metrics.mean_absolute_error,
        "neg_mean_absolute_error",
        Regressor(loss="absolute_error"),
        "insurance diamond flights",
        "wages ames california",
    ),
    "Pinball loss at 0.9": regression(
        partial(metrics.mean_pinball_loss, alpha=0.9),
        None,
        Regressor(loss="quantile", quantile=0.9),
        "insurance bike cpu-act",
        "wages college-earnings computers",
    ),
    "Squared log error": regression(
        metrics.mean_squared_log_error,
        "neg_mean_squared_log_error",
        of_logarithm(np.log1p, lambda z: np.expm1(z).clip(0)),
        "bike insurance cpu-act",
        "wages ames births",
    ),
    "Poisson deviance": regression(
        metrics.mean_poisson_deviance,
        "neg_mean_poisson_deviance",
        Regressor(loss="poisson"),
        "bike cpu-act baseball-wins",
        "abalone births lectures",
    ),
    "Gamma deviance": regression(
        metrics.mean_gamma_deviance,
        "neg_mean_gamma_deviance",
        Regressor(loss="gamma"),
        "insurance diamond loans",
        "college-earnings california ames",
    ),
    "Percentage error": regression(
        metrics.mean_absolute_percentage_error,
        "neg_mean_absolute_percentage_error",
        of_logarithm(np.log, np.exp, loss="absolute_error"),
        "insurance diamond bike",
        "ames california computers",
    ),
    "Asymmetric cost": regression(
        overstock_cost,
        None,
        Regressor(loss="quantile", quantile=0.25),
        "bike diamond puma8nh",
        "births abalone kin8nm",
    ),
    "F1": classification(
        metrics.f1_score, "f1", None, "sick oil-spill bank", "mammography adult crashes"
    ),
    "Balanced accuracy": classification(
        metrics.balanced_accuracy_score,
        "balanced_accuracy",
        lambda k: "balanced",
        "oil-spill page-blocks credit-default",
        "mammography credit-g clinic-visits",
    ),
    "MCC": classification(
        metrics.matthews_corrcoef,
        "matthews_corrcoef",
        None,
        "bird-strikes sick rain",
        "phoneme adult pitches",
    ),
    "Cost table": classification(
        misclassification_cost,
        None,
        lambda k: {c: 5 if c else 1 for c in range(k)},
        "credit-a bank cmc",
        "credit-g crashes eucalyptus",
    ),
}


def read_case(data, metric, table):
    X, y = read_table(Path(data), table)
    if CASES[metric].task == "classification":
        y = y.map(pd.Series(range(y.nunique()), y.value_counts().index))
    return X, y


def flaml(data, metric, table, seed, seconds, **_):
    from flaml import AutoML

    case = CASES[metric]
    X, y = read_case(data, metric, table)
    X = X.set_axis([f"x{i}" for i in range(X.shape[1])], axis=1)  # LightGBM refuses some names
    X, X_test, y, y_test = split(X, y, case.task, seed)
    # Some metrics refuse what FLAML may predict, which would otherwise count against it.
    least = y[y > 0].min() / 10 if case.task == "regression" and y.min() >= 0 else None

    def loss(model, X, y):
        predicted = np.asarray(model.predict(X))
        return case.loss(y, predicted if least is None else predicted.clip(least))

    model = AutoML(time_budget=seconds, n_jobs=1, seed=seed, verbose=0)
    model.fit(X, y, task=case.task, metric=lambda X, y, model, *_, **__: (loss(model, X, y), {}))
    return {"loss": loss(model, X_test, y_test)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(flaml(**json.loads(sys.argv[1]))))
