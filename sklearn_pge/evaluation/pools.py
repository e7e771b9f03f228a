"""Where tasks run: in this process, in worker processes, or on a Dask cluster."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

import joblib
from joblib.parallel import get_active_backend
from sklearn.pipeline import Pipeline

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


def count_workers(n_jobs: int | None) -> int:
    return max(joblib.effective_n_jobs(n_jobs or (-1 if _dask_client() else n_jobs)), 1)


def open_pool(problem: Problem, n_jobs: int | None, *, has_limits: bool) -> Pool:
    if client := _dask_client():
        from sklearn_pge.evaluation.cluster import cluster_workers

        return WorkerPool(cluster_workers(client, problem, n_jobs))
    size = count_workers(n_jobs)
    if size == 1 and not has_limits:
        return LocalPool(problem)
    return WorkerPool([Worker(problem) for _ in range(size)])


def _dask_client() -> Any:
    backend, _ = get_active_backend()
    return backend.client if type(backend).__name__ == "DaskDistributedBackend" else None


class LocalPool:
    size = 1

    def __init__(self, problem: Problem) -> None:
        self._evaluator = Evaluator(problem)

    def submit(
        self, slot: int, pipeline: Pipeline, stage: int | None, limits: Limits
    ) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(self._evaluator.run(pipeline, stage))
        return future

    def close(self) -> None:
        pass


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
