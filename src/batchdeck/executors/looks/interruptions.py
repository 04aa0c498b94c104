"""Ending a look from another thread, in the engine and in the asker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock


class Interruption:
    """Lets another thread end a look, by whatever means the look has named."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._means: Callable[[], object] | None = None
        self.has_come = False

    @contextmanager
    def by(self, means: Callable[[], object]) -> Iterator[None]:
        """Have the block ended by calling `means`."""
        with self._lock:
            if self.has_come:
                raise InterruptedError("it was interrupted")
            self._means = means
        try:
            yield
        finally:
            with self._lock:
                self._means = None

    def interrupt(self) -> None:
        with self._lock:
            self.has_come = True
            if self._means:
                self._means()


@dataclass
class PendingLook:
    """One look, from when it is asked for until it is answered."""

    is_queued: bool = False  # behind other looks, so its target has not been asked yet
    interruption: Interruption = field(default_factory=Interruption)
