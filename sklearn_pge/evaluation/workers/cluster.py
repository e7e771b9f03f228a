"""Workers on a Dask cluster.

Dask cannot stop a running task, and retries one that kills its worker on others. So each Dask task
hands its candidate to a Worker process of ours on that machine, which enforces the limits.
"""

import contextlib
import threading
import uuid
from typing import Any

import cloudpickle
import distributed

from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.tasks import Result
from sklearn_pge.evaluation.workers.worker import Limits, Reply, Worker

_POLL_SECONDS = 0.2
_ATTEMPTS = 5
# On each Dask worker: the processes of running searches by slot name; None once closed.
_workers: dict[str, Worker | None] = {}
_lock = threading.Lock()


def cluster_workers(client: Any, problem: Problem, n_jobs: int | None) -> list["ClusterWorker"]:
    """One for each thread of the cluster, or `n_jobs` of them where that is positive."""
    client.wait_for_workers(1)
    threads = client.nthreads()
    places = [a for turn in range(max(threads.values())) for a in threads if turn < threads[a]]
    data = _SharedData(client, cloudpickle.dumps(problem))
    count = n_jobs if n_jobs and n_jobs > 0 else len(places)
    return [ClusterWorker(client, data, address) for address in places[:count]]


class _SharedData:
    """The problem, sent to the cluster once, and again only if every copy there is lost."""

    def __init__(self, client: Any, data: bytes) -> None:
        self._client, self._data = client, data
        self._future: Any = None
        self._lock = threading.Lock()

    def future(self) -> Any:
        with self._lock:
            if self._future is None or self._future.status != "finished":
                [self._future] = self._client.scatter([self._data], hash=False)
            return self._future


class ClusterWorker:
    def __init__(self, client: Any, data: _SharedData, address: str) -> None:
        self._client, self._data, self._address = client, data, address
        self._name = uuid.uuid4().hex
        self._closed = False

    def run(self, data: bytes, stage: int, limits: Limits) -> Reply | Result:
        for _ in range(_ATTEMPTS):
            # The address is a preference, for the cache's sake: any worker takes over a lost one.
            future = self._client.submit(
                _run_here,
                *(self._name, self._data.future(), data, stage, limits),
                pure=False,
                workers=[self._address],
                allow_other_workers=True,
            )
            # Not result(timeout=), which can fail where the result comes just as time is up.
            done = threading.Event()
            future.add_done_callback(lambda _, done=done: done.set())
            while not (done.wait(_POLL_SECONDS) or self._closed):
                pass
            with contextlib.suppress(distributed.CancelledError, distributed.KilledWorker):
                if done.is_set():
                    self._address, reply = future.result()
                    return reply
            future.cancel()
            if self._closed:
                break
        return Result("crashed", "The Dask workers that ran it were lost.")

    def close(self) -> None:
        self._closed = True
        self._client.run(_close_here, self._name, on_error="ignore")


def _run_here(
    name: str, problem: bytes, data: bytes, stage: int, limits: Limits
) -> tuple[str, Reply | Result]:
    with _lock:
        worker = _workers.setdefault(name, Worker(problem))
    reply = worker.run(data, stage, limits) if worker else Result("crashed", "The search ended.")
    return distributed.get_worker().address, reply


def _close_here(name: str) -> None:
    with _lock:
        worker, _workers[name] = _workers.get(name), None
    if worker:
        worker.close()
