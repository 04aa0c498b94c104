"""Ending the local tries that overrun while the engine cannot, as it waits for the store."""

import logging
import threading
from collections.abc import Callable, Sequence

from batchdeck.executors.base import KILL_AFTER, Running
from batchdeck.executors.local.executor import LocalExecutor
from batchdeck.executors.local.kind import LocalKind
from batchdeck.executors.waker import Waker
from batchdeck.model.nodes import Try
from batchdeck.model.times import SECOND
from batchdeck.store.transactions import Transactions

_GRACE = SECOND  # in which an engine that can write does it itself
_ROUND_SECONDS = 0.25

log = logging.getLogger("batchdeck")


class Timekeeper:
    """A thread that never touches the store. It shares no executor with the engine, only the markers."""

    def __init__(self, transactions: Transactions, committed: Callable[[], Sequence[Try]]) -> None:
        """`committed` returns the open tries as the store last had them."""
        self._home = transactions.home
        self._clock = transactions.clock
        self._committed = committed
        self._closed = threading.Event()
        self._waker = Waker()
        self._executor: LocalExecutor | None = None
        self._signaled_at: dict[int, int] = {}  # by try
        self._ended: set[int] = set()

    def __enter__(self) -> None:
        threading.Thread(target=self._run, name="batchdeck-timekeeper", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    def _run(self) -> None:
        while not self._closed.wait(_ROUND_SECONDS):
            self._make_round()
        self._waker.close()

    def _make_round(self) -> None:
        now = self._clock()
        neglected = [attempt for attempt in self._committed() if _is_neglected(attempt, now)]
        if not neglected:
            self._executor = None
            self._signaled_at.clear()
            self._ended.clear()
        for attempt in neglected:
            try:
                self._end(attempt, now)
            except OSError as error:
                log.warning("Try %s is overdue, but could not be stopped: %s", attempt.id, error)

    def _end(self, attempt: Try, now: int) -> None:
        if attempt.id in self._ended or not self._home.state.is_dir():  # a moved home is not made again
            return
        if self._executor is None:
            self._executor = LocalExecutor(self._home, self._waker)
        if not isinstance(self._executor.poll(attempt), Running):
            self._ended.add(attempt.id)
        elif attempt.signaled_at:
            self._executor.signal(attempt, kill=True)
        else:
            signaled_at = self._signaled_at.setdefault(attempt.id, now)
            self._executor.time_out(attempt, kill=abs(now - signaled_at) >= KILL_AFTER)


def _is_neglected(attempt: Try, now: int) -> bool:
    """Say whether the engine should by now have signaled the try for its timeout, or killed it."""
    if attempt.executor != LocalKind.name:
        return False
    if attempt.signaled_at:
        return now >= attempt.signaled_at + KILL_AFTER + _GRACE
    if attempt.timeout:
        return now >= attempt.started_at + attempt.timeout + _GRACE
    return False
