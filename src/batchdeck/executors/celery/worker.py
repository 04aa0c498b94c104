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
from batchdeck.executors.celery.executor import LEASE_SECONDS, TASK, celery_app, queue_name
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
    """Sends a bounded part of each try's log. Returns the tries whose logs are now whole in the store."""
    chunks, whole = [], set()
    for try_id, shipped in remote.log_sizes(tx.db, list(paths)).items():
        data = FileLog(paths[try_id]).read(shipped, _MOST_PER_REPORT)
        chunks += [(try_id, shipped + at, data[at : at + _CHUNK]) for at in range(0, len(data), _CHUNK)]
        if len(data) < _MOST_PER_REPORT:
            whole.add(try_id)
    remote.append_logs(tx.db, chunks)
    return whole


@dataclass
class _Claimed:
    attempt: Try
    result: Result | None = None
    stopping_since: float | None = None


class Worker:
    def __init__(self, transactions: Transactions, group: str, concurrency: int | None = None) -> None:
        self._transactions, self._group = transactions, group
        with transactions.read() as tx:
            if tx.group(group).executor != "celery" or not tx.settings.broker:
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
        self._claimed: dict[int, _Claimed] = {}
        self._draining = False
        self._reported_at = self._announced_at = 0.0

    def run(self) -> None:
        """Until TERM; then it finishes the tries that it has."""
        command = [
            sys.executable,
            "-P",
            "-m",
            "batchdeck.executors.celery.watchdog",
            str(self._transactions.home.root),
            self.name,
        ]
        watchdog = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
        supervisor = threading.Thread(target=self._supervise, args=[watchdog], daemon=True)
        supervisor.start()

        @self._app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
        def receive(token: str) -> None:
            """A full worker keeps the token for later. Meanwhile the try is offered again, to all."""
            self._tokens.put(str(token))
            self._waker.wake()

        options = {
            "without_gossip": True,
            "without_mingle": True,
            "without_heartbeat": True,
            "redirect_stdouts": False,
        }
        with suppress(SystemExit):
            self._app.Worker(
                pool="solo", queues=[self._queue], hostname=self.name, quiet=True, **options
            ).start()
        self._draining = True
        self._waker.wake()
        supervisor.join()
        watchdog.communicate()

    def _supervise(self, watchdog: "subprocess.Popen[bytes]") -> None:
        try:
            while self._claimed or not self._draining:
                began = time.monotonic()
                try:
                    launches = self._report()
                except StoreUnavailable as error:
                    log.warning("%s Trying again.", error)
                    self._waker.sleep(1)
                    continue
                may_start = time.monotonic() - began < LEASE_SECONDS / 2
                if watchdog.stdin and may_start:
                    watchdog.stdin.write(b"!")
                for launch in launches:
                    self._start(self._claimed[launch.try_id], launch, may_start)
                self._signal()
                has_room = len(self._claimed) < self._concurrency and not self._draining
                is_behind = any(one.result for one in self._claimed.values()) or (
                    has_room and self._tokens.qsize()
                )
                self._waker.sleep(0 if is_behind else _REPORT_SECONDS)
                self._gather()
        except BaseException:
            log.exception("The worker cannot go on.")
            os._exit(1)  # the watchdog ends its tries, and reports them

    def _gather(self) -> None:
        """News comes in bursts, and one transaction for a burst costs little more than one for each piece."""
        until = time.monotonic() + _GATHER_SECONDS
        while (left := until - time.monotonic()) > 0:
            self._waker.sleep(left)

    def _report(self) -> list[Launch]:
        """One transaction: results, logs and heartbeats go out, stops and new tries come in."""
        for one in self._claimed.values():
            found = one.result or self._executor.poll(one.attempt)
            one.result = found if isinstance(found, Result) else None
        free = (
            0 if self._draining else self._concurrency - sum(not one.result for one in self._claimed.values())
        )
        tokens = [self._tokens.get() for _ in range(min(self._tokens.qsize(), free))]
        now = time.monotonic()
        is_round = now - self._reported_at >= _REPORT_SECONDS
        announces = now - self._announced_at >= HEARTBEAT / 1000
        if not (tokens or announces or any(is_round or one.result for one in self._claimed.values())):
            return []
        with self._transactions.write(announce=False) as tx:
            reported = {key: one for key, one in self._claimed.items() if one.result or is_round}
            whole = ship_logs(
                tx, {key: self._executor.log_path(one.attempt) for key, one in reported.items()}
            )
            results = {key: one.result for key, one in reported.items() if one.result and key in whole}
            remote.conclude(tx.db, results)
            given_up = self._beat(tx) if is_round else []
            launches = remote.claim(tx.db, tokens, self.name, tx.now)
            fresh = nodes.tries_by_id(tx.db, [launch.try_id for launch in launches])
            if announces:
                remote.announce_worker(tx.db, remote.Worker(self.name, self._group, tx.now))
        self._reported_at = now if is_round else self._reported_at
        self._announced_at = now if announces else self._announced_at
        for one in given_up:
            self._executor.destroy(one.attempt.id)
        for one in map(self._claimed.pop, results):
            self._executor.forget(one.attempt)
            self._executor.log_path(one.attempt).unlink(missing_ok=True)
        self._claimed |= {
            attempt.id: _Claimed(replace(attempt, origin=self._executor.origin)) for attempt in fresh
        }
        return launches

    def _beat(self, tx: Tx) -> list[_Claimed]:
        """Returns those that the engine has given up."""
        wanted = remote.beat(tx.db, list(self._claimed))  # one whose claim it never heard of falls silent
        for stored in nodes.tries_by_id(tx.db, list(wanted)):
            self._claimed[stored.id].attempt.signaled_at = stored.signaled_at
        return [one for key, one in self._claimed.items() if key not in wanted and not one.result]

    def _start(self, one: _Claimed, launch: Launch, may_start: bool) -> None:
        try:
            if may_start:
                self._executor.start(one.attempt, launch)
                return
        except OSError as error:
            log.warning("Try %s could not start: %s", launch.try_id, error)
        one.result = Result(reason=NodeReason.LOST)

    def _signal(self) -> None:
        for one in self._claimed.values():
            if one.attempt.signaled_at and not one.result:
                one.stopping_since = one.stopping_since or time.monotonic()
                self._executor.signal(
                    one.attempt, kill=time.monotonic() - one.stopping_since >= KILL_AFTER / 1000
                )
