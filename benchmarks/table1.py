"""Table 1 of Quemy (DOLAP 2019) again, with the score on the 40% of rows that no search saw."""

import warnings

import numpy as np
from common import parser, print_header, print_row
from sharing import LOADERS
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_pge import DataPipelineSearchCV
from sklearn_pge.inspection import improvement_interval, normalized_score

MODELS = {
    "SVM": SVC(),
    # Ten trees were scikit-learn's default when the paper was written.
    "Random forest": RandomForestClassifier(10, random_state=0),
    "Neural net": MLPClassifier(random_state=0),
    "Decision tree": DecisionTreeClassifier(random_state=0),
}


def main():
    arguments = parser(__doc__, with_data=False)
    arguments.add_argument("--exhaustive", nargs="*", default=list(MODELS), choices=MODELS)
    args = arguments.parse_args()
    warnings.simplefilter("ignore")
    print_header(
        *("Data", "Model", "Baseline", "Exhaustive", "SMBO", "Normalised", "Interval"),
        *("Baseline, held out", "SMBO, held out"),
    )
    gains = []
    for data, load in LOADERS.items():
        X, y = load(return_X_y=True)
        X, X_test, y, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)
        for name, model in MODELS.items():
            search = DataPipelineSearchCV(model, "dolap2019", cv=10, n_iter=100, random_state=0)
            full = clone(search).set_params(strategy="exhaustive", n_iter=None, racing=False)
            search.fit(X, y)
            best = normalised = ""
            if name in args.exhaustive:
                best = full.fit(X, y).best_score_
                normalised = normalized_score(search, full)
            held_out = clone(model).fit(X, y).score(X_test, y_test), search.score(X_test, y_test)
            scores = search.baseline_score_, best, search.best_score_, normalised
            print_row(data, name, *scores, improvement_interval(search), *held_out)
            gains.append([search.best_score_ - search.baseline_score_, held_out[1] - held_out[0]])
    print_header("Gain in points", "Cross-validated", "Held out")
    print_row("mean", *100 * np.mean(gains, axis=0))
    print_row("median", *100 * np.median(gains, axis=0))


if __name__ == "__main__":
    main()
