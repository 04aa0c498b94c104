"""A Celery worker. It claims tries, runs them as the engine would, and reports; it never changes a status."""

import logging
import os
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from batchdeck.executors.celery.broker import queue_name
from batchdeck.executors.celery.claims import Claims
from batchdeck.executors.celery.folder import WorkerFolder, uptime
from batchdeck.executors.celery.guardians import Guardians
from batchdeck.executors.celery.kind import CeleryKind
from batchdeck.executors.celery.listener import Listener
from batchdeck.executors.celery.reports import ship_logs, wind_up
from batchdeck.executors.waker import Waker
from batchdeck.home import script_copies
from batchdeck.home.secrets import url_of
from batchdeck.model.errors import BatchdeckError, InvalidInput, StoreUnavailable
from batchdeck.model.nodes import Result, Try
from batchdeck.model.times import SECOND
from batchdeck.scheduling.presence import HEARTBEAT, this_host
from batchdeck.store import nodes, remote
from batchdeck.store.transactions import Transactions

_REPORT_SECONDS = 0.5
_TEND_SECONDS = 0.1
_GATHER_SECONDS = 0.003
_GUARDIANS_SECONDS = 1
_CLEAN_UP_SECONDS = 3600
_HOME_HAS_GONE = (
    "The worker's folder has gone from the home %s, so it kills its tries and ends. "
    "If you moved the home, start a worker in its new place, which reports them."
)

log = logging.getLogger("batchdeck")


@dataclass
class _Answer:
    """What one report has learned. None of it counts until the report is committed."""

    concluded: list[int]
    given_up: set[int]  # by the engine
    claimed: dict[int, remote.Claimed]
    tries: list[Try]  # as stored: the claimed ones, and those it beat for


class Worker:
    """The main thread receives tokens from Celery, and a second one exchanges news with the store.

    That one may wait long for an answer, so a third keeps the time for the running tries.
    """

    def __init__(self, transactions: Transactions, group: str, concurrency: int | None = None) -> None:
        self._transactions = transactions
        self._store = transactions.store
        self._clock = transactions.clock
        self._group = group
        with transactions.read() as tx:
            if tx.group(group).executor != CeleryKind.name or not tx.settings.broker:
                raise InvalidInput(
                    f'"{group}" is not a deployed resource group with `executor: celery`; '
                    "`batchdeck status` lists the groups."
                )
            broker = url_of(tx.home, tx.settings.broker)
            self._listener = Listener(broker, queue_name(tx.state.identity or "", group))
            self._concurrency = concurrency or tx.group(group).places
        self.name = f"{this_host()}-{os.getpid()}-{os.urandom(2).hex()}"
        self._folder = WorkerFolder(transactions.home, self.name)
        self._folder.create()
        self._guardians = Guardians(self._folder)
        self._waker = Waker()
        self._claims = Claims(self._folder, self._waker, self._clock)
        self._tokens: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._draining = False
        self._drained = threading.Event()
        self._may_hold_unstarted = False  # the store may have claims of this worker that it never started
        self._is_listed = False
        self._beaten_at = 0.0
        self._announced_at = 0.0
        self._clean_up_at = 0.0

    def run(self) -> None:
        """Take tries until TERM, then finish those that it has."""
        self._claims.renew_lease(uptime())
        self._guardians.start()
        for folder in WorkerFolder.on_host(self._folder.home, this_host()):
            folder.continue_worker()  # its guardians may be suspended too
        for folder in WorkerFolder.left_behind(self._folder.home, this_host()):
            self._guardians.start_watchdog_for(folder)
        threads = [self._start_thread(self._keep_reporting), self._start_thread(self._keep_time)]
        self._listener.run(self.name, self._receive, self._drain)
        was_asked_to_end = self._draining
        self._drain()
        for thread in threads:
            thread.join()
        self._folder.dismiss_guardians()
        wind_up(self._store, self._folder)
        if not was_asked_to_end:
            raise BatchdeckError("The worker has stopped because Celery did; the lines above say why.")

    def _receive(self, token: str) -> None:
        """Keep the token until there is room. Meanwhile the try is offered again, to all."""
        self._tokens.put(token)
        self._waker.wake()

    def _drain(self) -> None:
        self._draining = True
        self._waker.wake()

    def _start_thread(self, work: Callable[[], None]) -> threading.Thread:
        def work_or_die() -> None:
            try:
                work()
            except BaseException:
                if self._folder.path.exists():
                    log.exception("The worker cannot go on.")
                else:
                    log.error(_HOME_HAS_GONE, self._folder.home.root)
                try:
                    self._claims.destroy(self._claims.ids())
                finally:
                    os._exit(1)  # the watchdog reports its tries

        thread = threading.Thread(target=work_or_die, daemon=True)
        thread.start()
        return thread

    def _keep_time(self) -> None:
        guarded_at = uptime()
        while not self._drained.wait(_TEND_SECONDS):
            self._claims.tend()
            if uptime() - guarded_at >= _GUARDIANS_SECONDS:
                guarded_at = uptime()
                self._maintain_guardians()

    def _keep_reporting(self) -> None:
        while self._claims.ids() or not self._draining:
            try:
                self._make_round()
                self._clean_up_if_due()
            except StoreUnavailable as error:
                log.warning("%s Trying again.", error)
                time.sleep(_REPORT_SECONDS)
            self._waker.sleep(0 if self._is_behind() else _REPORT_SECONDS)
            self._gather()
        self._drained.set()

    def _clean_up_if_due(self) -> None:
        """Delete old copies of scripts, since the engine's clean-up does not reach a worker's own home."""
        if uptime() < self._clean_up_at:
            return
        with self._transactions.read() as tx:
            since = tx.now - tx.settings.retention.instances
        self._clean_up_at = uptime() + _CLEAN_UP_SECONDS
        try:
            script_copies.delete_unused(self._folder.home, since)
        except OSError as error:  # its tries matter more
            log.warning("Old copies of scripts could not be deleted: %s", error)

    def _is_behind(self) -> bool:
        """Say whether there is a result to report, or a token and the room to claim it."""
        if self._claims.results():
            return True
        has_room = len(self._claims.ids()) < self._concurrency and not self._draining
        return has_room and not self._tokens.empty()

    def _gather(self) -> None:
        """Wait a moment, as news comes in bursts and a large transaction costs little more than a small."""
        until = time.monotonic() + _GATHER_SECONDS
        while (left := until - time.monotonic()) > 0:
            self._waker.sleep(left)

    def _make_round(self) -> None:
        """Exchange news with the store in one transaction, if there is any, and act on its answer."""
        self._claims.tend()
        results = self._claims.results()
        held = self._claims.ids()
        tokens = self._take_tokens(room=self._concurrency - len(held) + len(results))
        is_listed = self._listener.is_connected
        beat_is_due = uptime() - self._beaten_at >= _REPORT_SECONDS
        beat_for = held if beat_is_due else []
        is_listing_old = uptime() - self._announced_at >= HEARTBEAT / SECOND
        announces = is_listing_old or is_listed != self._is_listed
        if not (tokens or results or beat_for or announces or self._may_hold_unstarted):
            return

        try:
            with self._store.write_apart() as db:
                began = uptime()  # the lease must not count from later than the heartbeat
                answer = self._report(db, results, beat_for, tokens)
                if announces:
                    self._announce(db, is_listed=is_listed)
        except StoreUnavailable:
            self._may_hold_unstarted = True  # the commit may have happened, and its answer got lost
            for token in tokens:
                self._tokens.put(token)
            raise

        self._may_hold_unstarted = False
        self._claims.destroy(answer.given_up)
        self._claims.forget(answer.concluded)
        if beat_is_due:
            self._beaten_at = began
            self._claims.renew_lease(began)
        self._start_and_stop(answer)
        if announces:
            self._is_listed = is_listed
            self._announced_at = began

    def _take_tokens(self, room: int) -> list[str]:
        """Return as many of the received tokens as there is room for."""
        if self._draining:
            return []
        return [self._tokens.get() for _ in range(min(self._tokens.qsize(), room))]

    def _report(
        self, db: Connection, results: dict[int, Result], beat_for: list[int], tokens: list[str]
    ) -> _Answer:
        """Send logs, results and heartbeats, and claim tries. A result waits until its log is whole."""
        if self._may_hold_unstarted:
            remote.end_transaction_of(db, self.name)
        remote.lock_worker(db, self.name)
        whole = ship_logs(db, self._claims.log_paths({*results, *beat_for}))  # the slow part locks no offer
        if self._may_hold_unstarted:
            remote.give_back(db, self.name, started=self._claims.ids())
        still_held = remote.beat(db, self.name, beat_for)
        concluded = {try_id: result for try_id, result in results.items() if try_id in whole}
        remote.conclude(db, self.name, concluded)
        claimed = remote.claim(db, tokens, self.name, self._clock())
        return _Answer(
            concluded=list(concluded),
            given_up=set(beat_for) - still_held,
            claimed=claimed,
            tries=nodes.tries_by_id(db, [*claimed, *(still_held - results.keys())]),
        )

    def _announce(self, db: Connection, *, is_listed: bool) -> None:
        """Be listed only while the broker can be reached, since no try comes without it."""
        if is_listed:
            remote.announce_worker(db, remote.Worker(self.name, self._group, self._clock()))
        else:
            remote.retire_worker(db, self.name)

    def _start_and_stop(self, answer: _Answer) -> None:
        for attempt in answer.tries:
            claimed = answer.claimed.get(attempt.id)
            if claimed is None:
                self._claims.ask_to_stop(attempt.id, attempt.stop_reason)
            elif attempt.stop_reason or not self._claims.start(attempt, claimed.launch, claimed.lease):
                self._may_hold_unstarted = True  # so the next report gives it back

    def _maintain_guardians(self) -> None:
        try:
            self._guardians.maintain()
        except OSError as error:
            log.warning("The keeper of the watchdog could not start: %s", error)
