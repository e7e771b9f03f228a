"""A long-lived process that evaluates candidates, and is ended when one passes a limit."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import cloudpickle
import psutil

from sklearn_pge.evaluation.tasks import Result
from sklearn_pge.evaluation.workers import guard

FOLDER_PREFIX = "sklearn_pge-"  # of a worker's own temporary folder
_POLL_SECONDS = 0.01
_START_ATTEMPTS = 3
# A fit that is out of time is interrupted. Native code takes no notice, and is then killed.
_KILL_AFTER_SECONDS = 0.4
# Out of the terminal's reach, so that Ctrl-C goes only to the parent, which ends them.
_DETACHED: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")
# glibc otherwise hands freed arrays back to the system, which costs an MLP a third of its time.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
# The pipes move to other descriptors before any import or candidate can print into them.
_PROGRAM = """
import contextlib, gc, os
gc.disable()
pipes = os.dup(0), os.dup(1)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
from sklearn_pge.evaluation.workers.serve import main
with contextlib.suppress(OSError):
    main(*pipes)
os._exit(0)
"""

Reply = tuple[bytes, bytes]  # the pickles of a Result and of its model


class Limits(NamedTuple):
    seconds: float
    memory: int | None


class Worker:
    """`run` blocks; `close` may be called from another thread. `problem` may come pickled."""

    def __init__(self, problem: Any) -> None:
        self._problem = problem
        self._process: _Process | None = None
        self._closed = False
        self._lock = threading.Lock()

    def run(self, data: bytes, stage: int, limits: Limits) -> Reply | Result:
        """The worker's pickled reply, or the Result that says why there is none."""
        for _ in range(_START_ATTEMPTS):
            with self._lock:
                if self._closed:
                    break
                process = self._process = self._process or _Process(self._problem)
            reply = process.exchange(data, stage, limits)
            if not isinstance(reply, Result):
                return reply
            self._end_process()
            # A death before the candidate began is not its doing.
            if process.clock is not None:
                return reply
            if process.start_error:
                raise RuntimeError(f"A worker could not load the search:\n{process.start_error}")
        return Result("crashed", "The worker process died before it could begin the candidate.")

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._end_process()

    def _end_process(self) -> None:
        with self._lock:
            if self._process:
                self._process.end()
            self._process = None


class _Process:
    def __init__(self, problem: Any) -> None:
        self.clock: float | None = None
        self.start_error: str | None = None
        self._memory_before = 0
        self._folder = os.path.join(tempfile.gettempdir(), FOLDER_PREFIX + uuid.uuid4().hex)
        environment = {
            **_MALLOC,
            **os.environ,
            **{f"{name}_NUM_THREADS": "1" for name in _THREAD_VARIABLES},
            "VECLIB_MAXIMUM_THREADS": "1",
            "POLARS_MAX_THREADS": "1",
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "TMPDIR": self._folder,
        }
        self._popen: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            **_DETACHED,
        )
        self._guard = subprocess.Popen(
            [sys.executable, "-I", "-S", guard.__file__, str(self._popen.pid), self._folder],
            stdin=subprocess.PIPE,
            **_DETACHED,
        )
        # Pipes are used from a thread, so that limits are watched while it blocks.
        self._pipes = ThreadPoolExecutor(1)
        self._started = self._pipes.submit(self._load, problem)

    def exchange(self, data: bytes, stage: int, limits: Limits) -> Reply | Result:
        self.clock = None
        try:
            self._started.result()
            return self._watch(self._pipes.submit(self._ask, data, stage, limits.seconds), limits)
        except (EOFError, OSError, pickle.UnpicklingError, psutil.Error):
            return Result("crashed", self._cause_of_death())

    def end(self) -> None:
        guard.clean_up(self._popen.pid, self._folder)
        self._guard.kill()
        self._guard.communicate()
        self._popen.wait()
        self._pipes.shutdown()
        for pipe in (self._popen.stdin, self._popen.stdout):
            with contextlib.suppress(OSError):
                pipe.close()

    def _send(self, value: Any) -> None:
        cloudpickle.dump(value, self._popen.stdin, protocol=5)
        self._popen.stdin.flush()

    def _load(self, problem: Any) -> None:
        with contextlib.suppress(OSError):  # the reply says why it stopped reading
            self._send(problem)
        pid, self.start_error = pickle.load(self._popen.stdout)
        # On Windows, the process that was started is only a virtual environment's launcher.
        self._monitor = psutil.Process(pid)

    def _ask(self, data: bytes, stage: int, seconds: float) -> Reply:
        before = self._monitor.memory_info().rss
        self._send((data, stage, seconds))
        # The fold's rows, and the copy of them that a step gets, are not the candidate's doing.
        self._memory_before = before + 2 * pickle.load(self._popen.stdout)
        self.clock = time.monotonic()
        return pickle.load(self._popen.stdout)

    def _watch(self, reply: Future[Reply], limits: Limits) -> Reply | Result:
        poll = _POLL_SECONDS if limits.memory else 5 * _POLL_SECONDS
        while not wait([reply], poll).done:
            if self.clock is None:
                continue
            seconds = time.monotonic() - self.clock
            if seconds > limits.seconds + _KILL_AFTER_SECONDS:
                return Result("timeout", seconds=seconds)
            if (
                limits.memory
                and self._monitor.memory_info().rss - self._memory_before > limits.memory
            ):
                cause = f"It took more than memory_limit={limits.memory} bytes."
                return Result("memory", cause, seconds=seconds)
        return reply.result()

    def _cause_of_death(self) -> str:
        try:
            code = self._popen.wait(timeout=1)
        except subprocess.TimeoutExpired:
            return "The worker process stopped answering."
        if code >= 0:
            return f"The worker process exited with code {code}."
        name = signal.Signals(-code).name
        hint = ", as the system does when memory runs out" if name == "SIGKILL" else ""
        return f"The worker process was ended by {name}{hint}."
