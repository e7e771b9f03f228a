"""The default search on texts, on small and usual tables, and on a million rows."""

import contextlib
import threading
import time

import psutil
from common import parser, print_header, print_row, read_table, run_parts, split
from scipy.stats import loguniform
from sklearn.datasets import load_wine, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_pge import GrammarSearchCV

TFIDF = {
    "tfidfvectorizer__ngram_range": [(1, 1), (1, 2)],
    "tfidfvectorizer__min_df": [1, 2, 5],
    "tfidfvectorizer__max_df": [0.5, 0.9, 1.0],
    "tfidfvectorizer__sublinear_tf": [False, True],
    "logisticregression__C": loguniform(0.1, 1000),
}


def timed(fit, *data):
    start = time.perf_counter()
    return fit(*data), time.perf_counter() - start


def randomized(texts, y, seconds, seed):
    """RandomizedSearchCV has no budget, so it gets one candidate after another until then."""
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(solver="liblinear"))
    end, searches = time.perf_counter() + seconds, []
    while time.perf_counter() < end:
        state = 1000 * seed + len(searches)
        search = RandomizedSearchCV(pipeline, TFIDF, n_iter=1, refit=False, random_state=state)
        searches.append(search.fit(texts, y))
    best = max(searches, key=lambda search: search.best_score_)
    return pipeline.set_params(**best.best_params_).fit(texts, y)


def text(args):
    print_header("Texts", "Seed", "Ours, accuracy", "Seconds", "RandomizedSearchCV", "Seconds")
    for name in ("sms-spam", "movie-reviews"):
        X, y = read_table(args.data, name, "text")
        for seed in args.seeds:
            texts, test, labels, truth = split(X["text"], y, "classification", seed)
            ours = timed(GrammarSearchCV(time_budget=30, random_state=seed).fit, texts, labels)
            theirs = timed(randomized, texts, labels, 60, seed)
            cells = (x for m, wall in (ours, theirs) for x in (m.score(test, truth), round(wall)))
            print_row(name, seed, *cells)


def defaults(args):
    print_header("Table", "Seed", "Seconds", "Cross-validated accuracy")
    data = {"wine": load_wine(return_X_y=True), "adult": read_table(args.data, "adult")}
    for name, (X, y) in data.items():
        for seed in args.seeds:
            search, wall = timed(GrammarSearchCV(random_state=seed).fit, X, y)
            print_row(name, seed, round(wall, 1), search.best_score_)


def watch_workers(stop, peaks):
    while not stop.wait(0.05):
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.NoSuchProcess):
                peaks[child.pid] = max(peaks.get(child.pid, 0), child.memory_info().rss)


def million(args):
    print_header("1,000,000 x 50", "Seconds", "Accuracy", "Log loss", "Worker's memory over X's")
    X, y = make_classification(1_200_000, 50, n_informative=20, random_state=args.seeds[0])
    X, X_test, y, y_test = X[:1_000_000], X[1_000_000:], y[:1_000_000], y[1_000_000:]
    models = {
        "HistGradientBoostingClassifier()": HistGradientBoostingClassifier(random_state=0),
        "Ours": GrammarSearchCV(time_budget=120, n_jobs=2, random_state=args.seeds[0]),
    }
    for name, model in models.items():
        stop, peaks = threading.Event(), {}
        threading.Thread(target=watch_workers, args=(stop, peaks), daemon=True).start()
        _, wall = timed(model.fit, X, y)
        stop.set()
        accuracy = accuracy_score(y_test, model.predict(X_test))
        loss = log_loss(y_test, model.predict_proba(X_test))
        print_row(
            name, round(wall), accuracy, loss, max(peaks.values()) / X.nbytes if peaks else ""
        )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    run_parts(arguments, text, defaults, million)


if __name__ == "__main__":
    main()
