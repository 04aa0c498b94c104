"""Where slow work runs: beside the passes in a real engine, and within them where time is only acted."""

import threading
from collections.abc import Callable

Spawn = Callable[[Callable[[], None]], None]


def in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="batchdeck-background", daemon=True).start()


def at_once(work: Callable[[], None]) -> None:
    work()
