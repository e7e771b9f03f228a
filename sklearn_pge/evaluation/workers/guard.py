"""End a worker and remove its files. Run as a script, it does so when its parent dies.

A worker stuck in native code could not notice that by itself. Imports only the standard library.
"""

import contextlib
import os
import shutil
import signal
import sys


def clean_up(pid: int, folder: str) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)  # the worker, and all that a candidate started
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.buffer.read()  # returns when the parent's end of the pipe closes
    clean_up(int(sys.argv[1]), sys.argv[2])
