"""A search leaves its process as it was, and Ctrl-C always ends it."""

import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from mocks import Scripted, X, Y, scripted
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_pge import Grammar, GrammarSearchCV


class Interrupted(MLPClassifier):
    from_rows = 0

    def _backprop(self, X, *arguments):
        if len(X) >= self.from_rows:
            signal.raise_signal(signal.SIGINT)
        return super()._backprop(X, *arguments)


@pytest.fixture
def ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


@pytest.mark.parametrize(("from_rows", "status"), [(0, ["ok", "timeout"]), (30, ["ok", "ok"])])
def test_ctrl_c_in_an_mlp_keeps_no_half_trained_model(ctrl_c, monkeypatch, from_rows, status):
    monkeypatch.setattr(Interrupted, "from_rows", from_rows)
    search = scripted("S(-1) | MLP(max_iter=5)", {"MLP": Interrupted})
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, Y)
    assert search.cv_results_["status"].tolist() == status
    assert not hasattr(search, "best_estimator_")


def test_searches_in_threads_leave_the_warning_filters_and_thread_counts(wine):
    grammar = Grammar("M := (none | StandardScaler()) SVC(C=log(0.01, 100))")
    GrammarSearchCV(grammar, n_iter=2).fit(*wine)  # imports add filters of their own
    with threadpool_limits(2):  # whatever the environment sets
        before = list(warnings.filters), threadpool_info()
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(lambda n: GrammarSearchCV(grammar, n_iter=n).fit(*wine), range(4, 10)))
        assert (warnings.filters, threadpool_info()) == before


def test_a_trial_silences_only_its_own_thread():
    class Noisy(Scripted):
        def fit(self, X, y):
            warnings.warn("from the trial", stacklevel=1)
            thread = threading.Thread(target=warnings.warn, args=["from another thread"])
            thread.start(), thread.join()
            return self

    with pytest.warns() as caught:
        scripted("Noisy()", {"Noisy": Noisy}, refit=False).fit(X, Y)
    assert {str(warning.message) for warning in caught} == {"from another thread"}
