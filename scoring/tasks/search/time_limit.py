"""Ending a call that does not return."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NoReturn


class TimeIsUp(BaseException):
    """Not an Exception, so that a loop which catches those still ends."""


def time_limit(seconds: float) -> AbstractContextManager[None]:
    """Raise TimeIsUp inside the block once it has run this long."""
    has_alarms = hasattr(signal, "setitimer") and sys.platform != "emscripten"
    if has_alarms and threading.current_thread() is threading.main_thread():
        return _by_alarm(seconds)
    return _by_tracing(seconds)


@contextmanager
def _by_alarm(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> NoReturn:
        raise TimeIsUp

    handler = signal.signal(signal.SIGALRM, ring)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


@contextmanager
def _by_tracing(seconds: float) -> Iterator[None]:
    """Slower, for the browser, Windows and threads: the clock is read at each line."""
    deadline, earlier = time.monotonic() + seconds, sys.gettrace()

    def check(frame: Any, event: str, _: object) -> Any:
        if event == "line" and time.monotonic() > deadline:
            raise TimeIsUp
        return check

    sys.settrace(check)
    try:
        yield
    finally:
        sys.settrace(earlier)
