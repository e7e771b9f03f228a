"""Keep fits from changing the process in which they run, or from swallowing its Ctrl-C."""

import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from threadpoolctl import ThreadpoolController

_is_silent = ContextVar("is_silent", default=False)
_lock = threading.Lock()
_searches: list[Any] = []  # for each that is running, the limit on BLAS that the first one set
_shared_settings = ExitStack()


class _WhileSilent(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return category is cls or _is_silent.get()


class _TrialWarning(Warning, metaclass=_WhileSilent):
    """To a warning filter, every warning of a thread that is inside `silenced`."""


@contextmanager
def isolated() -> Iterator[None]:
    """One thread for each fit, as the number of threads can change the last bits of a score.

    Warning filters and BLAS's threads belong to the whole process. So of searches that overlap in
    several threads, the first saves them. The last puts the filters back, but each restores BLAS,
    since threadpoolctl may heed only the thread that set the limit.
    """
    libraries = ThreadpoolController()  # each limit must restore only its own libraries
    with _lock:
        if not _searches:
            _shared_settings.enter_context(warnings.catch_warnings())
        limit = libraries.select(user_api="blas").limit(limits=1)
        _searches.append(_searches[0] if _searches else limit)
    try:
        with libraries.select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _searches.pop().restore_original_limits()
            if not _searches:
                _shared_settings.close()


@contextmanager
def silenced() -> Iterator[None]:
    """Ignore the warnings of this thread alone."""
    warnings.simplefilter("ignore", _TrialWarning)
    token = _is_silent.set(True)
    try:
        yield
    finally:
        _is_silent.reset(token)


class _Interrupt(BaseException):
    pass


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt even out of an MLP, which would end half trained and only warn."""
    previous = signal.getsignal(signal.SIGINT)
    interrupts: list[None] = []
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return

    def handle(*arguments: Any) -> None:
        try:
            previous(*arguments)
        except KeyboardInterrupt:
            interrupts.append(None)
            raise _Interrupt from None

    try:
        signal.signal(signal.SIGINT, handle)
        yield
    except _Interrupt:
        pass
    finally:
        signal.signal(signal.SIGINT, previous)
    if interrupts:  # also where a bare `except` caught it
        raise KeyboardInterrupt
