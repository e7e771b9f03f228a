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


def compare(name, model, space, X, y, *, with_memory=False, share=1.0, **keywords):
    """GridSearchCV shares nothing, so its time for all is that for a random `share`, scaled up."""
    ours = DataPipelineSearchCV(model, space, racing=False, refit=False, random_state=0, **keywords)
    seconds = timed(ours, X, y)
    params = ours.cv_results_["params"]
    rows = np.sort(np.random.default_rng(0).permutation(len(params))[: round(share * len(params))])
    grid = [{"steps": [ours.grammar_.build(params[row]).steps]} for row in rows]
    cells = ["", ""]
    with tempfile.TemporaryDirectory() as folder:
        for column, memory in enumerate((None, folder)[: 1 + with_memory]):
            pipeline = Pipeline([("model", model)], memory=memory)
            peer = GridSearchCV(pipeline, grid, cv=ours.cv, refit=False)
            peer_seconds = timed(peer, X, y) * len(params) / len(rows)
            expected = peer.cv_results_["mean_test_score"]
            same = np.array_equal(ours.cv_results_["mean_test_score"][rows], expected, True)
            verdict = "same scores" if same else "SCORES DIFFER"
            cells[column] = f"{peer_seconds:.1f} ({peer_seconds / seconds:.1f}x, {verdict})"
    print_row(name, len(params), f"{seconds:.1f}", *cells)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=["random", "all", "ngrams"])
    arguments.add_argument("--sets", nargs="+", default=list(LOADERS), choices=LOADERS)
    arguments.add_argument("--share", type=float, default=1, help="of the 4,750, for the peer")
    arguments.add_argument("--text-share", type=float, default=1, help="of the 35, likewise")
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
            compare(name, tree, "dolap2019", *data, share=args.share, cv=10, strategy="exhaustive")
    if "ngrams" in args.parts:
        X, y = read_table(args.data, "movie-reviews", "text")
        texts = X["text"].tolist()
        compare(
            "movie-reviews",
            MultinomialNB(),
            "ngrams",
            texts,
            y,
            share=args.text_share,
            cv=3,
            strategy="exhaustive",
        )


if __name__ == "__main__":
    main()
