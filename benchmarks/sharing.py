"""Time of the same candidates here and in GridSearchCV, on one core, with racing off."""

import tempfile
import time
import warnings

import numpy as np
from common import parser, print_header, print_row, read_table
from imblearn.pipeline import Pipeline
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from sklearn_pge import DataPipelineSearchCV

LOADERS = {"iris": load_iris, "wine": load_wine, "breast": load_breast_cancer}


def timed(search, X, y):
    start = time.perf_counter()
    search.fit(X, y)
    return time.perf_counter() - start


def compare(name, model, space, X, y, *, with_memory, **keywords):
    ours = DataPipelineSearchCV(model, space, racing=False, refit=False, random_state=0, **keywords)
    seconds = timed(ours, X, y)
    grid = [{"steps": [ours.grammar_.build(params).steps]} for params in ours.cv_results_["params"]]
    cells = []
    with tempfile.TemporaryDirectory() as folder:
        for memory in (None, folder)[: 1 + with_memory]:
            pipeline = Pipeline([("model", model)], memory=memory)
            peer = GridSearchCV(pipeline, grid, cv=ours.cv, refit=False)
            peer_seconds = timed(peer, X, y)
            scores = (search.cv_results_["mean_test_score"] for search in (ours, peer))
            same = np.array_equal(*scores, equal_nan=True)
            verdict = "same scores" if same else "SCORES DIFFER"
            cells.append(f"{peer_seconds:.1f} ({peer_seconds / seconds:.1f}x, {verdict})")
    print_row(name, len(grid), f"{seconds:.1f}", *cells, *[""] * (2 - len(cells)))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=["random", "all", "ngrams"])
    arguments.add_argument("--sets", nargs="+", default=list(LOADERS), choices=LOADERS)
    args = arguments.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    tree = DecisionTreeClassifier(random_state=0)
    print_header("Data", "Candidates", "Ours, s", "GridSearchCV, s", "With Pipeline(memory=), s")
    for name in args.sets:
        data = LOADERS[name](return_X_y=True)
        if "random" in args.parts:
            compare(
                name,
                tree,
                "dolap2019",
                *data,
                with_memory=True,
                cv=10,
                strategy="random",
                n_iter=100,
            )
        if "all" in args.parts:
            compare(name, tree, "dolap2019", *data, with_memory=False, cv=10, strategy="exhaustive")
    if "ngrams" in args.parts:
        X, y = read_table(args.data, "movie-reviews", "text")
        texts = X["text"].tolist()
        compare(
            "movie-reviews",
            MultinomialNB(),
            "ngrams",
            texts,
            y,
            with_memory=False,
            cv=3,
            strategy="exhaustive",
        )


if __name__ == "__main__":
    main()
