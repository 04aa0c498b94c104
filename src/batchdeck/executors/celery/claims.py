"""The tries that a worker runs. Nothing here needs the store, so all of it goes on during an outage."""

import logging
import threading
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from batchdeck.executors.base import KILL_AFTER
from batchdeck.executors.celery.folder import WorkerFolder, uptime
from batchdeck.executors.celery.reports import files_to_ship, with_stop
from batchdeck.executors.local.executor import LocalExecutor
from batchdeck.executors.local.results import add_to_log
from batchdeck.executors.waker import Waker
from batchdeck.model.nodes import Launch, NodeReason, Result, Try
from batchdeck.model.times import DAY, SECOND, Clock

_LEASE_ENDED = "The worker hung or could not reach the store for its `celery.lease`, which killed this try."

log = logging.getLogger("batchdeck")


@dataclass
class _Claim:
    """A try that this worker has started, until its result is in the store."""

    attempt: Try
    lease: int
    started: float  # an uptime
    asked_to_stop: NodeReason | None = None
    stop: NodeReason | None = None  # why it was signaled
    signaled: float = 0.0  # an uptime
    result: Result | None = None
    ended_at: int = 0

    def reason_to_stop(self) -> NodeReason | None:
        timeout = self.attempt.timeout
        if timeout and uptime() - self.started >= timeout / SECOND:
            return NodeReason.TIMEOUT
        return self.asked_to_stop


class Claims:
    """Any thread may call these methods."""

    def __init__(self, folder: WorkerFolder, waker: Waker, clock: Clock) -> None:
        self._folder = folder
        self._clock = clock
        self._executor = LocalExecutor(folder.home, waker, folder.path)
        self._lock = threading.Lock()
        self._claims: dict[int, _Claim] = {}
        self._beaten = 0.0  # the uptime of the last heartbeat

    def ids(self) -> list[int]:
        with self._lock:
            return list(self._claims)

    def results(self) -> dict[int, Result]:
        """Return the results of the tries that have ended. One that has been held up says when that was."""
        held_up_before = self._clock() - SECOND
        results = {}
        with self._lock:
            for try_id, claim in self._claims.items():
                if claim.result and claim.ended_at < held_up_before:
                    ended_at = max(claim.ended_at, claim.attempt.started_at)  # the clocks may differ
                    results[try_id] = replace(claim.result, ended_at=ended_at)
                elif claim.result:
                    results[try_id] = claim.result
        return results

    def log_paths(self, try_ids: Collection[int]) -> dict[int, Path]:
        paths: dict[int, Path] = {}
        with self._lock:
            for try_id in try_ids:
                paths |= files_to_ship(self._executor, self._claims[try_id].attempt)
        return paths

    def renew_lease(self, beaten: float) -> None:
        """Count the lease from this uptime, after which a heartbeat was written for every try."""
        with self._lock:
            self._beaten = beaten
            self._write_lease()

    def start(self, attempt: Try, launch: Launch, lease: int) -> bool:
        """Start a try that has just been claimed, or return False if it must be given back."""
        with self._lock:
            if uptime() - self._beaten > lease / SECOND / 2:  # the engine may soon call it lost
                return False
            attempt = replace(attempt, origin=self._executor.origin, signaled_at=None)
            self._claims[attempt.id] = _Claim(attempt, lease, uptime())
            self._write_lease()
            try:
                self._executor.start(attempt, launch)
            except OSError as error:
                log.warning("Try %s could not start, and is given back: %s", attempt.id, error)
                self._forget(attempt.id)
                return False
        return True

    def ask_to_stop(self, try_id: int, reason: NodeReason | None) -> None:
        with self._lock:
            self._claims[try_id].asked_to_stop = reason

    def destroy(self, try_ids: Collection[int]) -> None:
        """Kill those of the tries that still run."""
        with self._lock:
            for try_id in try_ids:
                if not self._claims[try_id].result:
                    self._executor.destroy(try_id)

    def forget(self, try_ids: Collection[int]) -> None:
        with self._lock:
            for try_id in try_ids:
                self._forget(try_id)

    def tend(self) -> None:
        """Collect results, signal what has timed out or was stopped, and kill what outlives the lease."""
        with self._lock:
            lease_has_ended = self._folder.lease_has_ended()
            self._executor.refresh(self._claims)
            for claim in self._claims.values():
                if claim.result:
                    continue
                found = self._executor.poll(claim.attempt)
                if isinstance(found, Result):
                    self._end(claim, found, lease_has_ended=lease_has_ended)
                elif lease_has_ended:
                    self._executor.destroy(claim.attempt.id)
                elif claim.stop or (found and found.since):  # with no `since`, its command has ended already
                    self._signal(claim)

    def _write_lease(self) -> None:
        shortest = min((claim.lease for claim in self._claims.values()), default=DAY)
        self._folder.extend_lease(until=self._beaten + shortest / SECOND)

    def _end(self, claim: _Claim, result: Result, *, lease_has_ended: bool) -> None:
        if lease_has_ended and result.reason == NodeReason.LOST:
            add_to_log(self._executor.log_path(claim.attempt), _LEASE_ENDED)
        claim.result = with_stop(result, claim.stop)
        claim.ended_at = self._clock()

    def _signal(self, claim: _Claim) -> None:
        if not claim.stop:
            claim.stop = claim.reason_to_stop()
            if not claim.stop:
                return
            self._folder.note_stop(claim.attempt.id, claim.stop)
            claim.signaled = uptime()
            claim.attempt.signaled_at = self._clock()
        is_overdue = uptime() - claim.signaled >= KILL_AFTER / SECOND
        self._executor.signal(claim.attempt, kill=is_overdue)

    def _forget(self, try_id: int) -> None:
        claim = self._claims.pop(try_id)
        self._executor.forget(claim.attempt)
        self._executor.log_path(claim.attempt).unlink(missing_ok=True)
        if claim.stop:
            self._folder.forget_stop(try_id)
