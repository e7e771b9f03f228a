"""What a shuffled inner split costs a step where the rows are not independent.

On made-up tables, each step is fitted with its shuffled split and with the safe one, and scored by
log loss on new groups, later rows or fresh rows.
"""

import warnings

import numpy as np
import pandas as pd
from common import parser, print_header, print_row, summary
from scipy.special import expit
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

ROWS = 2000


def table(kind, rng):
    """Twice ROWS rows, of which the second half is the test. The last column is a key."""
    key = np.arange(2 * ROWS) // 20
    effect = 1.5 * rng.normal(size=key.max() + 1)
    X = rng.normal(size=(2 * ROWS, 4))
    if kind == "groups":  # a group's rows are alike
        X[:, 2:] = rng.normal(size=(len(effect), 2))[key] + 0.1 * X[:, 2:]
    elif kind == "time":  # the level drifts
        effect = pd.Series(effect).ewm(alpha=0.5).mean().to_numpy() * 1.7
        X[:, 3] = np.arange(2 * ROWS) / ROWS
    else:
        effect, key = 0 * effect, rng.integers(0, len(effect), 2 * ROWS)
    y = rng.random(2 * ROWS) < expit(X[:, 0] + X[:, 1] ** 2 - 1 + effect[key])
    rows = np.arange(2 * ROWS)
    if kind == "copies":
        rows[:ROWS] = rng.integers(0, ROWS // 3, ROWS)
    return np.c_[X, key][rows], y[rows], key[:ROWS]


def steps(folds, stops):
    encoded = make_column_transformer((TargetEncoder(cv=folds), [4]), remainder="passthrough")
    forest = ExtraTreesClassifier(40, random_state=0)
    rounds = {"early_stopping": True, "max_iter": 900} if stops else {"max_iter": 50}
    return {
        "Target encoding": make_pipeline(encoded, LogisticRegression()),
        "Calibration": CalibratedClassifierCV(forest, cv=folds),
        "Early stopping": HistGradientBoostingClassifier(
            max_leaf_nodes=11, random_state=0, **rounds
        ),
    }


def main():
    arguments = parser(__doc__, with_data=False)
    arguments.add_argument("--seeds", type=int, default=10)
    seeds = range(arguments.parse_args().seeds)
    warnings.simplefilter("ignore")
    print_header("Rows", "Step", "Shuffled over safe", "Median", "Won, lost")
    for kind in ("groups", "time", "copies"):
        ratios = {}
        for seed in seeds:
            X, y, groups = table(kind, np.random.default_rng(seed))
            if kind == "copies":
                groups = np.unique(X[:ROWS, 0], return_inverse=True)[1]
            folds = KFold(3) if kind == "time" else GroupKFold(3)
            shuffled = steps(KFold(3, shuffle=True, random_state=0), stops=True)
            for name, safe in steps(folds, stops=False).items():
                given = {} if kind == "time" or name == "Early stopping" else {"groups": groups}
                with config_context(enable_metadata_routing=bool(given)):
                    safe.fit(X[:ROWS], y[:ROWS], **given)
                models = shuffled[name].fit(X[:ROWS], y[:ROWS]), safe
                losses = [log_loss(y[ROWS:], model.predict_proba(X[ROWS:])) for model in models]
                ratios.setdefault(name, []).append(losses[0] / losses[1])
        for name, values in ratios.items():
            print_row(kind, name, *summary(pd.Series(values)))


if __name__ == "__main__":
    main()
