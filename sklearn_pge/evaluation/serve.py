"""The main loop of a worker process: read the problem, then answer tasks until the input ends."""

import os
import pickle
import traceback
from typing import Any

import cloudpickle

from sklearn_pge.evaluation.evaluator import Evaluator
from sklearn_pge.evaluation.tasks import Result
from sklearn_pge.evaluation.transport import pack_reply, unpack


def main(requests_fd: int, replies_fd: int) -> None:
    with open(requests_fd, "rb") as requests, open(replies_fd, "wb") as replies:

        def reply(value: Any) -> None:
            pickle.dump(value, replies, protocol=5)
            replies.flush()

        try:
            problem = pickle.load(requests)
            evaluator = Evaluator(pickle.loads(problem) if isinstance(problem, bytes) else problem)
        except Exception:
            reply(traceback.format_exc())
            return
        os.mkdir(os.environ["TMPDIR"], 0o700)
        reply(None)
        while requests.peek(1):
            data, stage = pickle.load(requests)
            reply(_answer(evaluator, data, stage, ready=lambda: reply(evaluator.data_size)))


def _answer(evaluator: Evaluator, data: bytes, stage: int | None, ready: Any) -> bytes:
    try:
        try:
            pipeline, definitions = unpack(data)
        finally:
            ready()  # the imports are done, so the candidate's clock may start
        result = evaluator.run(pipeline, stage)
        if result.exception:
            result.exception = _portable(result.exception)
        return pack_reply(result, definitions)
    except Exception as error:
        cause = f"It cannot pass between processes: {type(error).__name__}: {error}"
        return pack_reply(Result("failed", cause), [])


def _portable(error: BaseException) -> BaseException:
    """`error` with its traceback as a note, or a stand-in if it would not survive pickling."""
    note = "In the worker:\n" + "".join(traceback.format_exception(error))
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(note)
    return error
