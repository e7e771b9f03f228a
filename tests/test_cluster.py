import os
import signal

import joblib
import psutil
import pytest
from distributed import Client, LocalCluster
from mocks import X, Y, are_gone, outcome, scripted, wait_until
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import cross_val_score

from sklearn_pge import Grammar, GrammarSearchCV


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        yield client


def helpers(client):
    pids = client.run(os.getpid).values()
    return [child for pid in pids for child in psutil.Process(pid).children(recursive=True)]


def test_a_cluster_gives_the_same_result_though_a_worker_is_lost(client, wine, monkeypatch):
    search = GrammarSearchCV(n_iter=12, cv=3, scoring="neg_log_loss", random_state=0)
    expected = outcome(search.fit(*wine))
    sent, scatter, seen = [], client.scatter, []
    monkeypatch.setattr(client, "scatter", lambda *a, **k: sent.append(1) or scatter(*a, **k))

    def lose_a_worker(trial):
        if trial.number == 5:
            assert len(sent) == 1
            seen.extend(helpers(client))
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

    with joblib.parallel_config(backend="dask"):
        search.set_params(callbacks=[lose_a_worker]).fit(*wine)
    assert outcome(search) == expected
    assert len(seen) == 4
    client.wait_for_workers(2)
    wait_until(lambda: are_gone(seen) and not helpers(client), 20)


def test_limits_hold_on_a_cluster(client):
    before = client.run(os.getpid)
    search = scripted('S(0.1) | S(9, "stick") | S(9, "segfault") | S(0.5)', trial_timeout=2)
    with joblib.parallel_config(backend="dask"), pytest.warns(FitFailedWarning):
        search.fit(X, Y)
    assert search.cv_results_["status"].tolist() == ["ok", "timeout", "crashed", "ok"]
    assert client.run(os.getpid) == before
    assert not helpers(client)


def test_an_outer_loop_on_the_cluster_finishes(client, wine):
    search = GrammarSearchCV(Grammar("M := GaussianNB() | SVC()"), cv=2)
    with joblib.parallel_config(backend="dask"):
        spread = cross_val_score(search, *wine, cv=3, n_jobs=-1)
    assert spread.tolist() == cross_val_score(search, *wine, cv=3).tolist()
