"""A line on a terminal's stderr that says what a command is doing, once that has taken a while."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

_QUIET_SECONDS = 0.7
_SECONDS_BETWEEN_FRAMES = 0.25
_ERASE_LINE = "\r\x1b[K"


@dataclass
class Work:
    words: str
    done: int = 0
    total: int | None = None
    has_ended: threading.Event = field(default_factory=threading.Event)

    def line(self, seconds: float) -> str:
        if self.total:
            return f"{self.words}: {self.done:,} of {self.total:,} ({seconds:.0f}s)"
        return f"{self.words} ({seconds:.0f}s)"


class _Line:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._is_drawn = False
        self.until_output: Work | None = None

    def draw(self, text: str) -> None:
        with self.lock, suppress(OSError):  # the work goes on if the terminal has gone
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            self._is_drawn = True
            # The cursor goes back, so that a warning of the store is written over the line.
            print(_ERASE_LINE + text[: width - 1], end="\r", file=sys.stderr, flush=True)

    def erase(self) -> None:
        with self.lock, suppress(OSError):
            if self._is_drawn:
                self._is_drawn = False
                print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


_line = _Line()


def is_shown() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


@contextmanager
def working(words: str) -> Iterator[Work]:
    """Show the words while the block runs, and leave no trace. Inside it, print only through `output.py`."""
    work = Work(words)
    if not is_shown():
        yield work
        return
    thread = threading.Thread(target=_keep_drawing, args=(work,), daemon=True)
    thread.start()
    try:
        yield work
    finally:
        work.has_ended.set()
        thread.join()
        _line.erase()


@contextmanager
def until_output(words: str) -> Iterator[None]:
    """Decorate a command that reads and then prints, to show the words until it first writes to stdout."""
    with working(words) as work:
        _line.until_output = work
        yield


@contextmanager
def set_aside(*, stderr: bool = False) -> Iterator[None]:
    """Keep the line off the terminal while something else is printed."""
    with _line.lock:
        if _line.until_output and not stderr:  # a warning may come long before the result
            _line.until_output.has_ended.set()
        _line.erase()
        yield


def _keep_drawing(work: Work) -> None:
    began = time.monotonic()
    pause = _QUIET_SECONDS
    while not work.has_ended.wait(pause):
        with _line.lock:
            if not work.has_ended.is_set():  # output may have had the lock meanwhile
                _line.draw(work.line(time.monotonic() - began))
        pause = _SECONDS_BETWEEN_FRAMES
