"""Slots that each run one task at a time, and keep their own cache."""

import math
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from sklearn_pge.evaluation.evaluator import Evaluator
from sklearn_pge.evaluation.problem import Problem
from sklearn_pge.evaluation.tasks import Result, Task
from sklearn_pge.evaluation.workers import transport
from sklearn_pge.evaluation.workers.worker import Limits, Worker


class Pool:
    """One job without limits runs in this process. A worker starts with its first task."""

    def __init__(self, problem: Problem, n_jobs: int | None, *, has_limits: bool) -> None:
        self._problem = problem
        self._workers: list[Any] = []
        if client := _dask_client():
            from sklearn_pge.evaluation.workers.cluster import cluster_workers

            self._workers = cluster_workers(client, problem, n_jobs)
        elif (count := _count_workers(n_jobs)) > 1 or has_limits:
            self._workers = [Worker(problem) for _ in range(count)]
        else:
            self._evaluator = Evaluator(problem)
        self.size = len(self._workers) or 1
        self._threads = ThreadPoolExecutor(self.size)
        self._running: dict[Future[Result], tuple[int, Task]] = {}

    def start(self, tasks: list[Task]) -> None:
        """Give each idle slot one of the first `tasks`."""
        tasks = [task for task in tasks if task.stage not in task.candidate.started]
        for slot in set(range(self.size)) - {slot for slot, _ in self._running.values()}:
            if not tasks:
                return
            # A slot keeps to the same folds if it can, since their shared steps are in its cache.
            own = (t for t in tasks if t.candidate is tasks[0].candidate)
            task = next((t for t in own if t.stage % self.size == slot), tasks[0])
            tasks.remove(task)
            task.candidate.started.add(task.stage)
            self._running[self._submit(slot, task)] = slot, task

    def collect(self, deadline: float) -> list[tuple[Task, Result]]:
        """Wait until a task ends or `deadline` comes, and give the tasks that have ended."""
        timeout = None if deadline == math.inf else max(deadline - time.monotonic(), 0)
        done = wait(self._running, timeout, FIRST_COMPLETED).done
        ended = [(self._running.pop(future)[1], future.result()) for future in done]
        for task, result in ended:
            if result.status == "timeout":
                result.error = task.cause
        return ended

    def close(self) -> None:
        """End all running tasks at once."""
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()

    def _submit(self, slot: int, task: Task) -> Future[Result]:
        future: Future[Result] = Future()
        if not self._workers:
            future.set_result(self._evaluator.run(task.candidate.pipeline, task.stage))
            return future
        try:
            packed = transport.pack(task.candidate.pipeline)
        except Exception as error:
            future.set_result(transport.cannot_pass(error))
            return future
        return self._threads.submit(self._run, self._workers[slot], task, *packed)

    def _run(self, worker: Worker, task: Task, data: bytes, definitions: list[Any]) -> Result:
        reply = worker.run(data, task.stage, Limits(task.seconds, self._problem.memory_limit))
        if isinstance(reply, Result):
            return reply
        result = transport.unpack_reply(reply[0], definitions)
        if model := reply[1]:
            result.model = partial(transport.unpack_reply, model, definitions)
            result.model_bytes = len(model)
        return result


def _is_dask() -> bool:
    return type(get_active_backend()[0]).__name__ == "DaskDistributedBackend"


def _dask_client() -> Any:
    """None inside a Dask task, whose own tasks would wait for ever for the threads it holds."""
    if not _is_dask():
        return None
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return get_active_backend()[0].client
    return None


def _count_workers(n_jobs: int | None) -> int:
    if _is_dask():  # the outer loop already fills the cluster
        return max(n_jobs or 1, 1)
    return max(joblib.effective_n_jobs(n_jobs), 1)
