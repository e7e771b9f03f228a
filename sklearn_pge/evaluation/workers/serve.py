"""The main loop of a worker process: read the problem, then answer tasks until the input ends."""

import _thread
import gc
import os
import pickle
import signal
import threading
import traceback
import warnings
from collections.abc import Callable
from typing import Any

import cloudpickle
from sklearn.pipeline import Pipeline

from sklearn_pge.evaluation.evaluator import Evaluator
from sklearn_pge.evaluation.tasks import REFIT, Result
from sklearn_pge.evaluation.workers.transport import cannot_pass, pack_reply, unpack


def main(requests_fd: int, replies_fd: int) -> None:
    with open(requests_fd, "rb") as requests, open(replies_fd, "wb") as replies:

        def reply(value: Any) -> None:
            pickle.dump(value, replies, protocol=5)
            replies.flush()

        try:
            problem = pickle.load(requests)
            evaluator = Evaluator(pickle.loads(problem) if isinstance(problem, bytes) else problem)
        except Exception:
            reply((os.getpid(), traceback.format_exc()))
            return
        os.mkdir(os.environ["TMPDIR"], 0o700)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # Collecting among the modules would take a third of the time to start.
        gc.freeze()
        gc.enable()
        reply((os.getpid(), None))
        while requests.peek(1):
            task = pickle.load(requests)
            reply(_answer(evaluator, *task, ready=lambda: reply(evaluator.data_size)))


def _answer(
    evaluator: Evaluator, data: bytes, stage: int, seconds: float, *, ready: Callable[[], None]
) -> tuple[bytes, bytes]:
    try:
        try:
            pipeline, definitions = unpack(data)
        finally:
            ready()  # the imports are done, so the candidate's clock may start
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = _run(evaluator, pipeline, stage, seconds)
        if stage == REFIT and evaluator.problem.show_warnings:
            result.warnings = list(dict.fromkeys((str(w.message), w.category) for w in caught))
        if result.exception:
            result.exception = _portable(result.exception)
        model, result.model, packed = result.model, None, b""
        try:
            packed = pack_reply(model(), definitions) if model else b""
        except Exception:
            if stage == REFIT:  # the score of a fold stands without its model
                raise
        return pack_reply(result, definitions), packed
    except Exception as error:
        return pack_reply(cannot_pass(error), []), b""


def _run(evaluator: Evaluator, pipeline: Pipeline, stage: int, seconds: float) -> Result:
    """Interrupt a fit that is out of time, which saves starting a process and filling its cache."""
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), _thread.interrupt_main)
    try:
        try:
            timer.start()
            return evaluator.run(pipeline, stage)
        finally:
            timer.cancel()
            timer.join()
    except KeyboardInterrupt:
        return Result("timeout", seconds=seconds)


def _portable(error: BaseException) -> BaseException:
    """`error` with its traceback as a note, or a stand-in if it would not survive pickling."""
    note = "In the worker:\n" + "".join(traceback.format_exception(error))
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(note)
    return error
