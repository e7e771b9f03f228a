"""Where tasks run: in this process, in worker processes, or on a Dask cluster."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

import joblib
from joblib.parallel import get_active_backend
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from sklearn_pge.evaluation.evaluator import Evaluator, Problem
from sklearn_pge.evaluation.tasks import Limits, Result
from sklearn_pge.evaluation.transport import Parcel
from sklearn_pge.evaluation.worker import Worker


class Pool(Protocol):
    """`size` slots, each of which runs one task at a time and keeps its own cache."""

    size: int

    def submit(
        self, slot: int, pipeline: Pipeline, stage: int | None, limits: Limits
    ) -> Future[Result]: ...

    def close(self) -> None:
        """End all running tasks at once."""


def open_pool(problem: Problem, n_jobs: int | None, *, has_limits: bool) -> Pool:
    backend, _ = get_active_backend()
    if type(backend).__name__ == "DaskDistributedBackend":
        from sklearn_pge.evaluation.cluster import cluster_workers

        return WorkerPool(cluster_workers(backend.client, problem, n_jobs))
    size = joblib.effective_n_jobs(n_jobs)
    if size == 1 and not has_limits:
        return LocalPool(problem)
    return WorkerPool([Worker(problem) for _ in range(size)])


class LocalPool:
    size = 1

    def __init__(self, problem: Problem) -> None:
        self._evaluator = Evaluator(problem)
        # One thread, as in a worker: the number of threads can change the last bits of a score.
        self._threads = threadpool_limits(1)

    def submit(
        self, slot: int, pipeline: Pipeline, stage: int | None, limits: Limits
    ) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(self._evaluator.run(pipeline, stage))
        return future

    def close(self) -> None:
        self._threads.restore_original_limits()


class WorkerPool:
    def __init__(self, workers: list[Any]) -> None:
        self.size = len(workers)
        self._workers = workers
        self._threads = ThreadPoolExecutor(self.size)

    def submit(
        self, slot: int, pipeline: Pipeline, stage: int | None, limits: Limits
    ) -> Future[Result]:
        return self._threads.submit(self._run, slot, Parcel(pipeline), stage, limits)

    def _run(self, slot: int, parcel: Parcel, stage: int | None, limits: Limits) -> Result:
        reply = self._workers[slot].run(parcel.data, stage, limits)
        return parcel.open_reply(reply) if isinstance(reply, bytes) else reply

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()
