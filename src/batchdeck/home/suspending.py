"""Making Ctrl-Z wait for a commit, as a suspended writer would hold up every other."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


class Suspension:
    """The process's answer to SIGTSTP. Its handlers may interrupt the main thread, so nothing here locks."""

    def __init__(self) -> None:
        self._writers: set[object] = set()
        self._is_owed = False
        self._is_under_way = False

    def install(self) -> None:
        """Step in front of the present handlers. Only the main thread may call this."""
        suspend = signal.getsignal(signal.SIGTSTP)
        resume = signal.getsignal(signal.SIGCONT)
        if suspend == signal.SIG_IGN:
            return

        def on_suspend(number: int, frame: FrameType | None) -> None:
            if callable(suspend):
                self._suspend_or_owe(lambda: suspend(number, frame))
            else:
                self._suspend_or_owe(_suspend_as_by_default)

        def on_resume(number: int, frame: FrameType | None) -> None:
            was_never_suspended = self._is_owed
            self._is_owed = False
            if callable(resume) and not was_never_suspended:
                resume(number, frame)

        signal.signal(signal.SIGTSTP, on_suspend)
        signal.signal(signal.SIGCONT, on_resume)

    @contextmanager
    def put_off(self) -> Iterator[None]:
        """Keep Ctrl-Z from taking effect until the block has ended. Any thread may use this."""
        writer = object()
        self._writers.add(writer)
        try:
            while self._is_under_way:
                time.sleep(0.001)
            yield
        finally:
            self._writers.remove(writer)
            if self._is_owed and not self._writers:
                os.kill(os.getpid(), signal.SIGTSTP)

    def _suspend_or_owe(self, suspend: Callable[[], object]) -> None:
        # Both are set before the writers are counted, so one that comes or goes meanwhile sees them.
        self._is_owed = True
        self._is_under_way = True
        try:
            if not self._writers:
                self._is_owed = False
                suspend()
        finally:
            self._is_under_way = False


def _suspend_as_by_default() -> None:
    handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, handler)


suspension = Suspension()
