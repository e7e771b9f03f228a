"""Trials a second with one worker and with two, and the engine's cost over a long search."""

import time
import warnings

import numpy as np
import psutil
from common import parser, print_header, print_row, read_table

from sklearn_pge import Grammar, GrammarSearchCV


def workers(data, n_iter):
    """The same candidates for both, since the seed fixes them. Two workers take two minutes."""
    X, y = read_table(data, "phoneme")
    print_header("Workers", "Trials", "Seconds", "Trials a second")
    for n_jobs in (1, 2):
        search = GrammarSearchCV(n_iter=n_iter, n_jobs=n_jobs, trial_timeout=600, random_state=0)
        start = time.perf_counter()
        search.fit(X, y)
        seconds = time.perf_counter() - start
        print_row(n_jobs, n_iter, seconds, n_iter / seconds)


def long_search():
    grammar = Grammar("""
        Pipeline := Scale GaussianNB(var_smoothing=log(1e-12, 1))
        Scale    := none | StandardScaler() | Binarizer(threshold=f(0, 1))
    """)
    X, y = np.random.default_rng(0).random((60, 4)), np.arange(60) % 2
    print_header("Strategy", "Trials", "CPU ms a trial", "Resident MB")
    for strategy in ("pge", "smbo"):
        marks = [time.process_time()]

        def note(trial, strategy=strategy, marks=marks):
            if trial.number % 1000 == 999:
                marks.append(time.process_time())
                resident = psutil.Process().memory_info().rss / 1e6
                print_row(strategy, trial.number + 1, marks[-1] - marks[-2], resident)

        # A small cache is soon full, which leaves the growth of everything else to be seen.
        search = GrammarSearchCV(grammar, strategy=strategy, n_iter=5000, cv=2, cache_size=2**20)
        search.set_params(callbacks=[note], random_state=0).fit(X, y)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=["workers", "long"])
    arguments.add_argument("--n-iter", type=int, default=250)
    args = arguments.parse_args()
    warnings.simplefilter("ignore")
    if "workers" in args.parts:
        workers(args.data, args.n_iter)
    if "long" in args.parts:
        long_search()


if __name__ == "__main__":
    main()
