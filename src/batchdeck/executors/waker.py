"""Lets the engine sleep until a child exits, another thread has news, or time is up."""

import io
import os
import selectors
from collections.abc import Callable
from contextlib import suppress


class Waker:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        reading, writing = os.pipe()
        self._reading = io.FileIO(reading, "r")
        self._writing = io.FileIO(writing, "w")
        os.set_blocking(self._writing.fileno(), False)
        self.watch(self._reading.fileno(), lambda: self._reading.read(4096))

    def watch(self, descriptor: int, when_readable: Callable[[], object]) -> None:
        """End the sleep whenever the descriptor can be read, and call `when_readable`."""
        self._selector.register(descriptor, selectors.EVENT_READ, when_readable)

    def unwatch(self, descriptor: int) -> None:
        self._selector.unregister(descriptor)

    def wake(self) -> None:
        """End the sleep. This is safe from any thread, from a signal handler, and after `close`."""
        with suppress(ValueError):
            self._writing.write(b"!")

    def sleep(self, seconds: float) -> None:
        for key, _ in self._selector.select(seconds):
            key.data()

    def close(self) -> None:
        for resource in (self._selector, self._writing, self._reading):
            resource.close()
