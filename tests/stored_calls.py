"""The searches whose journals and pickles are in tests/stored/0.4.0.

Run with a release on the path, this stores them for that release: python stored_calls.py FOLDER
"""

import gzip
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer

from sklearn_pge import DataPipelineSearchCV, Grammar, GrammarSearchCV

OWN = """
Pipeline := (none | squash) StandardScaler() Model
Model    := Ridge(alpha=log(0.01, 100)) | DecisionTreeRegressor(max_depth=i(2, 6))
"""


def squash(X):
    return np.arcsinh(X)


def orders(*, abbreviated=False):
    """A raw frame and its target. Release 0.4.0 took abbreviated amounts for categories."""
    rng, rows = np.random.default_rng(4), 150
    price, budget = rng.uniform(5, 2000, rows), rng.choice(np.arange(2, 40) * 1e5, rows)
    shop = rng.choice(["north", "south", "east"], rows)
    frame = pd.DataFrame(
        {
            "price": [f"${value:,.2f}" for value in price],
            "shop": shop,
            "weight": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "budget": budget,
        }
    )
    if abbreviated:
        frame["budget"] = [f"{v / 1e6:g}M" if v >= 1e6 else f"{v / 1e3:g}K" for v in budget]
    return frame, price / 500 + (shop == "north") + budget / 1e6 + rng.normal(0, 0.3, rows)


def calls():
    """By name: an unfitted search, and its X and y."""
    frame, y = orders()
    numbers = frame[["weight", "budget"]].fillna(0).to_numpy()
    grammar = Grammar(OWN, namespace={"squash": FunctionTransformer(squash)})
    settings = {"n_iter": 12, "random_state": 0}
    regression = GrammarSearchCV("regression", **settings)
    auto = DataPipelineSearchCV(Ridge(), "auto", **settings)
    return {
        "own": (GrammarSearchCV(grammar, **settings), numbers, y),
        "own-ensemble": (GrammarSearchCV(grammar, n_iter=12, ensemble_size=3), numbers, y),
        "regression": (regression, frame, y),
        "regression-abbreviated": (regression, *orders(abbreviated=True)),
        "auto": (auto, frame, y),
        "auto-abbreviated": (auto, *orders(abbreviated=True)),
    }


def store(folder):
    for name, (search, X, y) in calls().items():
        search.set_params(checkpoint=str(folder / name)).fit(X, y).set_params(checkpoint=None)
        stored = pickle.dumps({"search": search, "predictions": search.predict(X)})
        (folder / name / "search.pickle.gz").write_bytes(gzip.compress(stored))


if __name__ == "__main__":
    from stored_calls import store  # so that pickles name this module, and not __main__

    store(Path(sys.argv[1]))
