"""What a host still owes once the engine has left it: seeing its stranded tries out, and reporting them."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from batchdeck.engine.part_reports import ReportReader
from batchdeck.engine.picking import ErrorPicker
from batchdeck.engine.spawning import at_once
from batchdeck.engine.timekeeper import Timekeeper
from batchdeck.engine.tries import News, OpenTries
from batchdeck.executors.base import KILL_AFTER, Executor, Running
from batchdeck.home.locks import ENGINE_LOCK, try_lock
from batchdeck.logs import KEPT_WHOLE, FileLog, head_and_tail
from batchdeck.model.nodes import Try
from batchdeck.scheduling.presence import HEARTBEAT, location_of
from batchdeck.scheduling.reported_parts import record_reports
from batchdeck.scheduling.succession import give_back
from batchdeck.scheduling.tries import record
from batchdeck.store import remote, stranded
from batchdeck.store.transactions import Transactions, Tx


class Reporter:
    """It starts nothing, and writes only about tries that are stranded here and still open."""

    def __init__(self, transactions: Transactions, executor: Callable[[str], Executor]) -> None:
        self._transactions = transactions
        self._home = transactions.home
        picker = ErrorPicker(transactions, at_once, wake=lambda: None)
        self._tries = OpenTries(executor, picker, ReportReader(transactions, executor))
        self._reported_at = 0.0
        self._abandoned_seen_at: dict[int, int] = {}
        self._gone: set[int] = set()  # abandoned tries that are known to have no process

    def timekeeper(self) -> Timekeeper:
        """Return what applies the tries' timeouts while a round waits for the store."""
        return Timekeeper(self._transactions, lambda: self._tries.timed)

    def step(self) -> int:
        """Make one round, and return how many tries were still to be seen out as it began."""
        with self._transactions.read() as tx:
            left = [attempt for attempt in _left_here(tx) if attempt.id not in self._gone]
        if not left:
            return 0
        # An engine of this home that has not noticed the takeover yet may still start one of them.
        lock = try_lock(self._home.state / ENGINE_LOCK)
        if lock is None:
            return len(left)
        try:
            for attempt in left:
                if attempt.ended_at:
                    self._end_abandoned(attempt, tx.now)
            self._see_out([attempt for attempt in left if not attempt.ended_at], tx.now)
        finally:
            os.close(lock)
        return len(left)

    def _end_abandoned(self, attempt: Try, now: int) -> None:
        """Stop a try that a person has given up, as another may be running in its place."""
        executor = self._tries.executor(attempt.executor)
        seen_at = self._abandoned_seen_at.setdefault(attempt.id, now)
        if isinstance(executor.poll(replace(attempt, signaled_at=seen_at)), Running):
            executor.signal(attempt, kill=abs(now - seen_at) >= KILL_AFTER)
        else:
            executor.forget(attempt)
            self._gone.add(attempt.id)

    def _see_out(self, open_tries: Sequence[Try], now: int) -> None:
        """Poll, record and signal, as a pass of the engine does."""
        self._tries.load(open_tries)
        news = self._tries.poll(now)
        has_new_stop = any(attempt.stop_reason and not attempt.signaled_at for attempt in open_tries)
        is_due = time.monotonic() - self._reported_at >= HEARTBEAT / 1000
        if open_tries and (news or has_new_stop or is_due):
            try:
                self._ship_logs(open_tries, news)
                with self._transactions.write() as tx:
                    self._report(tx, news)
            except BaseException:
                self._tries.discard_uncommitted()
                raise
            self._reported_at = time.monotonic()
        self._tries.act(now)

    def _report(self, tx: Tx, news: News) -> None:
        self._tries.load([attempt for attempt in _left_here(tx) if not attempt.ended_at])
        for reporting, reports in self._tries.with_reports(news):
            record_reports(tx, reporting, reports)
        for instance_id, ended in self._tries.take_ended(news).items():
            record(tx, instance_id, ended)
        for try_id in news.unstarted:
            attempt = self._tries.by_id.pop(try_id, None)
            if attempt:
                give_back(tx, attempt)
        self._tries.note_stops(tx, news)
        stranded.vouch_for(tx.db, location_of(tx), tx.now)

    def _ship_logs(self, open_tries: Sequence[Try], news: News) -> None:
        """Copy the logs into the store. Of a long one, only the head goes, and at last the tail."""
        with self._transactions.store.glance() as db:
            sizes = remote.log_sizes(db, [attempt.id for attempt in open_tries])
        for try_id, shipped in sizes.items():
            log = FileLog(self._home.log_of(try_id))
            shortened = None
            if try_id in news.ended:
                shortened = head_and_tail(log, f"but are kept in {log.path} on the host that ran it")
            fresh = log.read(shipped, max(KEPT_WHOLE - shipped, 0))
            if not shortened and not fresh:
                continue
            with self._transactions.write(announce=False) as tx:
                if shortened:
                    remote.replace_log(tx.db, try_id, shortened)
                else:
                    remote.append_logs(tx.db, [(try_id, shipped, fresh)])


def _left_here(tx: Tx) -> list[Try]:
    return stranded.left_on(tx.db, location_of(tx))
