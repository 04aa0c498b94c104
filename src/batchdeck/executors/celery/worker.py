"""A Celery worker. It claims tries, runs them as the engine would, and reports; it never changes a status."""

import logging
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from batchdeck.executors.base import KILL_AFTER
from batchdeck.executors.celery.broker import TASK, celery_app, queue_name
from batchdeck.executors.celery.executor import LEASE_SECONDS
from batchdeck.executors.celery.kind import CeleryKind
from batchdeck.executors.local.executor import LocalExecutor
from batchdeck.executors.waker import Waker
from batchdeck.home.secrets import url_of
from batchdeck.logs import FileLog
from batchdeck.model.errors import InvalidInput, StoreUnavailable
from batchdeck.model.nodes import Launch, NodeReason, Result, Try
from batchdeck.scheduling.presence import HEARTBEAT, this_host
from batchdeck.store import nodes, remote
from batchdeck.store.transactions import Transactions, Tx

_REPORT_SECONDS = 0.5
_CHUNK = 256 << 10
_MOST_PER_REPORT = 16 * _CHUNK
_GATHER_SECONDS = 0.003

log = logging.getLogger("batchdeck")


def ship_logs(tx: Tx, paths: Mapping[int, Path]) -> set[int]:
    """Send a bounded part of each try's log, and return the tries whose logs are now whole in the store."""
    chunks = []
    whole = set()
    for try_id, shipped in remote.log_sizes(tx.db, list(paths)).items():
        data = FileLog(paths[try_id]).read(shipped, _MOST_PER_REPORT)
        for offset in range(0, len(data), _CHUNK):
            chunks.append((try_id, shipped + offset, data[offset : offset + _CHUNK]))
        if len(data) < _MOST_PER_REPORT:
            whole.add(try_id)
    remote.append_logs(tx.db, chunks)
    return whole


@dataclass
class _Claim:
    """A try that this worker has claimed, until its result is in the store."""

    attempt: Try
    result: Result | None = None
    stopping_since: float | None = None


class Worker:
    """The main thread receives tokens from Celery. A second one, the supervisor, does everything else."""

    def __init__(self, transactions: Transactions, group: str, concurrency: int | None = None) -> None:
        self._transactions = transactions
        self._group = group
        with transactions.read() as tx:
            if tx.group(group).executor != CeleryKind.name or not tx.settings.broker:
                raise InvalidInput(
                    f'"{group}" is not a deployed resource group with `executor: celery`; '
                    "`batchdeck status` lists the groups."
                )
            self._app = celery_app(url_of(tx.home, tx.settings.broker))
            self._queue = queue_name(tx.state.identity or "", group)
            self._concurrency = concurrency or tx.group(group).places
        self.name = f"{this_host()}-{os.getpid()}-{os.urandom(2).hex()}"
        self._scratch = transactions.home.state / "workers" / self.name
        self._waker = Waker()
        self._executor = LocalExecutor(transactions.home, self._waker, self._scratch)
        self._tokens: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._claims: dict[int, _Claim] = {}
        self._draining = False
        self._beaten_at = 0.0
        self._announced_at = 0.0

    def run(self) -> None:
        """Take tries until TERM, then finish those that it has."""
        watchdog = self._start_watchdog()
        supervisor = threading.Thread(target=self._supervise, args=[watchdog], daemon=True)
        supervisor.start()
        self._receive_tokens()
        self._draining = True
        self._waker.wake()
        supervisor.join()
        watchdog.communicate()

    def _start_watchdog(self) -> subprocess.Popen[bytes]:
        module = "batchdeck.executors.celery.watchdog"
        command = [sys.executable, "-P", "-m", module, str(self._transactions.home.root), self.name]
        return subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)

    def _receive_tokens(self) -> None:
        """Run Celery's worker until TERM."""

        @self._app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
        def receive(token: str) -> None:
            """Keep the token until there is room. Meanwhile the try is offered again, to all."""
            self._tokens.put(str(token))
            self._waker.wake()

        with suppress(SystemExit):
            self._app.Worker(
                pool="solo",
                queues=[self._queue],
                hostname=self.name,
                quiet=True,
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
                redirect_stdouts=False,
            ).start()

    def _supervise(self, watchdog: subprocess.Popen[bytes]) -> None:
        try:
            while self._claims or not self._draining:
                self._make_round(watchdog)
        except BaseException:
            log.exception("The worker cannot go on.")
            os._exit(1)  # the watchdog ends its tries, and reports them

    def _make_round(self, watchdog: subprocess.Popen[bytes]) -> None:
        """Report, start what was claimed, signal what was stopped, and sleep."""
        began = time.monotonic()
        try:
            launches = self._report()
        except StoreUnavailable as error:
            log.warning("%s Trying again.", error)
            self._waker.sleep(1)
            return
        # After a slow report, the engine may be about to call these tries lost and retry them.
        lease_holds = time.monotonic() - began < LEASE_SECONDS / 2
        if lease_holds and watchdog.stdin:
            watchdog.stdin.write(b"!")
        for launch in launches:
            claim = self._claims[launch.try_id]
            if lease_holds:
                self._start(claim, launch)
            else:
                claim.result = Result(reason=NodeReason.LOST)
        self._signal()
        self._waker.sleep(0 if self._is_behind() else _REPORT_SECONDS)
        self._gather()

    def _is_behind(self) -> bool:
        """Say whether there is a result to report, or a token and the room to claim it."""
        if any(claim.result for claim in self._claims.values()):
            return True
        has_room = len(self._claims) < self._concurrency and not self._draining
        return has_room and not self._tokens.empty()

    def _gather(self) -> None:
        """Wait a moment, as news comes in bursts and a large transaction costs little more than a small."""
        until = time.monotonic() + _GATHER_SECONDS
        while (left := until - time.monotonic()) > 0:
            self._waker.sleep(left)

    def _report(self) -> list[Launch]:
        """Exchange news with the store in one transaction, and return the launches of the new claims.

        Results, logs and heartbeats go out; stops and new tries come in. Nothing is killed, deleted or
        counted as claimed until the commit.
        """
        self._collect_results()
        tokens = self._take_tokens()
        now = time.monotonic()
        beat_is_due = now - self._beaten_at >= _REPORT_SECONDS
        announcement_is_due = now - self._announced_at >= HEARTBEAT / 1000
        to_report = [claim for claim in self._claims.values() if claim.result or beat_is_due]
        if not (tokens or to_report or announcement_is_due):
            return []

        with self._transactions.write(announce=False) as tx:
            concluded = self._send_logs_and_results(tx, to_report)
            given_up = self._beat(tx) if beat_is_due else []
            launches = remote.claim(tx.db, tokens, self.name, tx.now)
            claimed = nodes.tries_by_id(tx.db, [launch.try_id for launch in launches])
            if announcement_is_due:
                remote.announce_worker(tx.db, remote.Worker(self.name, self._group, tx.now))

        if beat_is_due:
            self._beaten_at = now
        if announcement_is_due:
            self._announced_at = now
        for try_id in given_up:
            self._executor.destroy(try_id)
        for try_id in concluded:
            self._forget(try_id)
        for attempt in claimed:
            self._claims[attempt.id] = _Claim(replace(attempt, origin=self._executor.origin))
        return launches

    def _collect_results(self) -> None:
        for claim in self._claims.values():
            if claim.result is None:
                found = self._executor.poll(claim.attempt)
                if isinstance(found, Result):
                    claim.result = found

    def _take_tokens(self) -> list[str]:
        """Return as many of the received tokens as there is room for."""
        if self._draining:
            return []
        running = sum(claim.result is None for claim in self._claims.values())
        count = min(self._tokens.qsize(), self._concurrency - running)
        return [self._tokens.get() for _ in range(count)]

    def _send_logs_and_results(self, tx: Tx, claims: list[_Claim]) -> list[int]:
        """Return the tries whose results were sent. A result waits until its log is whole in the store."""
        paths = {claim.attempt.id: self._executor.log_path(claim.attempt) for claim in claims}
        whole = ship_logs(tx, paths)
        results = {
            claim.attempt.id: claim.result for claim in claims if claim.result and claim.attempt.id in whole
        }
        remote.conclude(tx.db, results)
        return list(results)

    def _beat(self, tx: Tx) -> list[int]:
        """Beat for each claim and read its stop. Return the running tries that the engine has given up."""
        wanted = remote.beat(tx.db, list(self._claims))  # a try whose claim it never heard of falls silent
        for stored in nodes.tries_by_id(tx.db, list(wanted)):
            self._claims[stored.id].attempt.signaled_at = stored.signaled_at
        return [try_id for try_id, claim in self._claims.items() if try_id not in wanted and not claim.result]

    def _forget(self, try_id: int) -> None:
        attempt = self._claims.pop(try_id).attempt
        self._executor.forget(attempt)
        self._executor.log_path(attempt).unlink(missing_ok=True)

    def _start(self, claim: _Claim, launch: Launch) -> None:
        try:
            self._executor.start(claim.attempt, launch)
        except OSError as error:
            log.warning("Try %s could not start: %s", launch.try_id, error)
            claim.result = Result(reason=NodeReason.LOST)

    def _signal(self) -> None:
        for claim in self._claims.values():
            if claim.attempt.signaled_at and not claim.result:
                if claim.stopping_since is None:
                    claim.stopping_since = time.monotonic()
                is_overdue = time.monotonic() - claim.stopping_since >= KILL_AFTER / 1000
                self._executor.signal(claim.attempt, kill=is_overdue)
