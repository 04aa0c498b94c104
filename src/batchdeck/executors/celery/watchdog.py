"""A worker's watchdog, a process of its own.

When the worker's lease ends, it kills the worker's tries before the engine may call them lost, so a retry
never runs beside its old self. When the worker has gone, it kills them at once and reports them. A
suspended worker is continued, as its tries run on and need it for their timeouts, stops and results.
"""

import logging
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from batchdeck.executors.celery.folder import WorkerFolder
from batchdeck.executors.local.executor import LocalExecutor
from batchdeck.executors.waker import Waker
from batchdeck.home.paths import Home
from batchdeck.model.errors import StoreUnavailable

_LOOK_SECONDS = 0.1
_AGAIN_SECONDS = 0.5
# How long it waits for the store. After that, the next worker to start on this host reports for it.
_PATIENCE_WITH_TRIES_SECONDS = 3600
_PATIENCE_SECONDS = 30

log = logging.getLogger("batchdeck")


class Watchdog:
    def __init__(self, folder: WorkerFolder) -> None:
        folder.path.stat()  # the executor would make a folder again that has been cleared up
        self._folder = folder
        self._executor = LocalExecutor(folder.home, Waker(), folder.path)

    def run(self) -> None:
        if self._outlives_worker():
            self._end_tries()
            self._folder.dismiss_guardians()
            self._report()

    def _outlives_worker(self) -> bool:
        """Watch over the lease until the worker has gone, or return False once another watchdog does."""
        while not self._folder.try_to_own():
            self._folder.write_pulse()
            self._continue_the_others()
            time.sleep(_LOOK_SECONDS)
            if self._folder.lease_has_ended():
                self._end_tries()  # again and again, as a stopped worker may wake and start one more
                time.sleep(_AGAIN_SECONDS)
            if self._folder.watchdog_on_duty() != os.getpid():
                return False
        return True

    def _continue_the_others(self) -> None:
        self._folder.continue_keeper()
        if self._folder.continue_worker():
            log.warning("The worker was suspended while it had tries, so it was continued. TERM stops it.")

    def _end_tries(self) -> None:
        self._executor.destroy_unfinished()
        self._executor.destroy(*self._folder.stopping_tries())  # a command may have ended before its children

    def _report(self) -> None:
        """Report the tries as soon as the store can be reached."""
        # Imported late, so that a watchdog is on duty within moments.
        from batchdeck.executors.celery.reports import wind_up
        from batchdeck.scheduling.opening import open_home

        patience = _PATIENCE_WITH_TRIES_SECONDS if self._folder.has_tries() else _PATIENCE_SECONDS
        deadline = time.monotonic() + patience
        while self._folder.path.exists():
            try:
                wind_up(open_home(self._folder.home).store, self._folder)
            except StoreUnavailable as error:
                if time.monotonic() > deadline:
                    sys.exit(str(error))
                time.sleep(_AGAIN_SECONDS)
                self._end_tries()  # the worker may have died in the middle of a start


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager signals all; this must end last
    with suppress(FileNotFoundError):  # the worker or another watchdog has cleared up already
        Watchdog(WorkerFolder(Home(Path(sys.argv[1])), sys.argv[2])).run()
