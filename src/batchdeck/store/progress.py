"""Saying how far a long transaction is, also while one statement of it takes its time."""

import logging
import threading
import time
from typing import Self

_QUIET_SECONDS = 1.0
_EVERY_SECONDS = 3.0

log = logging.getLogger("batchdeck")


class Progress:
    """Logs its `stage` now and then. Work that is over within a second says nothing."""

    def __init__(self, work: str) -> None:
        self.stage = "starting"
        self._work = work
        self._is_over = threading.Event()
        self._speaker = threading.Thread(target=self._speak, name="batchdeck-progress", daemon=True)

    def __enter__(self) -> Self:
        self._speaker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._speaker.join()

    def _speak(self) -> None:
        began_at = time.monotonic()
        pause = _QUIET_SECONDS
        while not self._is_over.wait(pause):
            log.warning("%s, %.0f s so far: %s.", self._work, time.monotonic() - began_at, self.stage)
            pause = _EVERY_SECONDS
