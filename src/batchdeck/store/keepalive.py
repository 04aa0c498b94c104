"""Telling PostgreSQL that a transaction which sends nothing is still at work.

The server ends a transaction that is silent for a few seconds, but a large request may compute for longer.
So a thread sends a statement for it now and then. That stops with the process, the link or the work.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

_LEAST_BUSY = 0.005  # the share of the time that a working thread has the processor
_LONGEST_WRITE_SECONDS = 600  # after that, a writer that only computes is taken to be in an endless loop


class _Transaction:
    def __init__(self, driver: Any, interval: float, *, writing: bool) -> None:
        self._driver = driver
        self._interval = interval
        self._writing = writing
        self._thread = threading.get_ident()
        self._began_at = time.monotonic()
        self._computed = time.thread_time()
        self._in_use = threading.Lock()
        self._is_open = True

    def close(self) -> None:
        with self._in_use:
            self._is_open = False

    def awaits_server(self) -> bool:
        """Say whether it is a writer that is not new, and is in the middle of a statement."""
        with self._in_use:
            if not self._is_open or not self._writing or time.monotonic() - self._began_at < self._interval:
                return False
            return bool(self._driver.info.transaction_status.name == "ACTIVE")

    def keep_alive(self) -> None:
        import psycopg

        with self._in_use:
            if not self._is_open or time.monotonic() - self._began_at < self._interval:
                return
            is_between_statements = self._driver.info.transaction_status.name == "INTRANS"
            if self._is_at_work() and is_between_statements:
                with suppress(psycopg.Error):  # its own thread meets the error at its next statement
                    self._driver.execute("SELECT 1", prepare=False)

    def _is_at_work(self) -> bool:
        """Say whether its thread has computed lately. A reader may also wait, as for a slow pipe."""
        if not self._writing:
            return True
        if time.monotonic() - self._began_at > _LONGEST_WRITE_SECONDS:
            return False
        before = self._computed
        self._computed = _processor_time(self._thread)
        return self._computed - before > self._interval * _LEAST_BUSY


def _processor_time(thread: int) -> float:
    if hasattr(time, "pthread_getcpuclockid"):
        return time.clock_gettime(time.pthread_getcpuclockid(thread))
    return time.process_time()


class Keepalive:
    def __init__(self, interval: float, when_waiting: Callable[[], None]) -> None:
        """`when_waiting` is called, on a thread of its own, in each round in which a writer waits."""
        self._interval = interval
        self._when_waiting = when_waiting
        self._helper: threading.Thread | None = None
        self._open: set[_Transaction] = set()
        self._changing = threading.Lock()
        self._thread: threading.Thread | None = None

    @contextmanager
    def keeping_open(self, driver: Any, *, writing: bool) -> Iterator[None]:
        """Keep this thread's transaction on the psycopg connection open while it is at work."""
        transaction = _Transaction(driver, self._interval, writing=writing)
        with self._changing:
            self._open.add(transaction)
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, name="batchdeck-keepalive", daemon=True)
                self._thread.start()
        try:
            yield
        finally:
            with self._changing:
                self._open.remove(transaction)
            transaction.close()

    def _run(self) -> None:
        while True:
            time.sleep(self._interval)
            with self._changing:
                transactions = list(self._open)
                if not transactions:
                    self._thread = None
                    return
            for transaction in transactions:
                transaction.keep_alive()
            if any(transaction.awaits_server() for transaction in transactions):
                self._report_waiting()

    def _report_waiting(self) -> None:
        if self._helper is None or not self._helper.is_alive():
            self._helper = threading.Thread(target=self._when_waiting, name="batchdeck-blockers", daemon=True)
            self._helper.start()
