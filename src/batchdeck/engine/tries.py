"""The open tries: finding which have ended, and starting and signalling their processes."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field, replace

from batchdeck.engine.part_reports import ReportReader
from batchdeck.engine.picking import ErrorPicker
from batchdeck.executors.base import KILL_AFTER, Executor, Running
from batchdeck.model.nodes import Launch, NodeReason, Result, Try
from batchdeck.model.part_reports import Reports
from batchdeck.model.times import soonest
from batchdeck.scheduling.launches import launch_of
from batchdeck.scheduling.presence import UNHEARD_AFTER
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx

_SIGNAL_EVERY = 100
_START_AGAIN_AFTER = 1000

log = logging.getLogger("batchdeck")


@dataclass
class News:
    """What a round of polls found, by the ids of the tries."""

    ended: dict[int, Result] = field(default_factory=dict)
    unstarted: list[int] = field(default_factory=list)
    timed_out: list[int] = field(default_factory=list)
    reports: dict[int, Reports] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.ended or self.unstarted or self.timed_out or self.reports)

    def without(self, try_ids: Container[int]) -> "News":
        """Return the news with nothing to record or launch for those tries. They can still time out."""
        ended = {try_id: result for try_id, result in self.ended.items() if try_id not in try_ids}
        unstarted = [try_id for try_id in self.unstarted if try_id not in try_ids]
        reports = {try_id: found for try_id, found in self.reports.items() if try_id not in try_ids}
        return News(ended, unstarted, self.timed_out, reports)


def _may_have_an_error(attempt: Try, result: Result) -> bool:
    if attempt.stop_reason:
        return attempt.stop_reason == NodeReason.TIMEOUT
    return result.is_failure


class OpenTries:
    """A copy of the store's open tries, which `reload` rebuilds whenever someone else has written.

    A pass calls `poll` before its transaction and `act` after the commit. What it calls in between touches
    no process.
    """

    def __init__(
        self, executor: Callable[[str], Executor], picker: ErrorPicker, reader: ReportReader
    ) -> None:
        self.executor = executor
        self._picker = picker
        self._reader = reader
        self.by_id: dict[int, Try] = {}
        self.timed: list[Try] = []  # copies, as last committed, of those with a deadline; for other threads
        self.stranded: list[Try] = []  # on another host, yet holding a place
        self.poll_again_at: int | None = None
        self.trouble: str | None = None
        self._to_start: list[tuple[Try, Launch]] = []
        self._to_forget: list[Try] = []
        self._polled: set[int] = set()  # before the present pass
        self._has_decided = False
        # The clock may step back, so the time since these is taken without its sign.
        self._signaled_at = 0
        self._refused_at = 0
        self._launched_at = 0.0  # on the monotonic clock

    def reload(self, tx: Tx) -> None:
        """Load the open tries, except those that only another host can tell about."""
        open_tries = nodes.open_tries(tx.db)
        self.load(attempt for attempt in open_tries if not attempt.stranded_on)
        self.stranded = [
            attempt for attempt in open_tries if attempt.stranded_on and not attempt.gave_up_place
        ]

    def load(self, attempts: Iterable[Try]) -> None:
        self.by_id = {attempt.id: attempt for attempt in attempts}

    def discard_uncommitted(self) -> None:
        self.by_id = {}
        self._to_start = []
        self._to_forget = []

    def in_use(self) -> Counter[str]:
        """Return how many places of each group are taken."""
        return Counter(attempt.resource_group for attempt in (*self.by_id.values(), *self.stranded))

    def has_repair_in(self, group: str) -> bool:
        return any(attempt.repair and attempt.resource_group == group for attempt in self.by_id.values())

    def poll(self, now: int) -> News:
        """Ask the executors about every open try, and work out when to ask again."""
        news = News()
        self._polled = set(self.by_id)
        wake_times = [self._refresh(now)]
        may_start_again = abs(now - self._refused_at) >= _START_AGAIN_AFTER
        failures = []
        for attempt, found in self._poll_each(news, now):
            if found is None:
                if may_start_again:
                    news.unstarted.append(attempt.id)
            elif isinstance(found, Result) and _may_have_an_error(attempt, found):
                failures.append((replace(attempt), found))
            elif isinstance(found, Result):
                news.ended[attempt.id] = found
            elif attempt.signaled_at:
                wake_times.append(now + _SIGNAL_EVERY)
            elif attempt.timeout and found.since:
                deadline = found.since + attempt.timeout
                wake_times.append(deadline)
                if now >= deadline:
                    news.timed_out.append(attempt.id)
        self._picker.ask(failures)
        news.ended |= self._picker.answers(self.by_id)
        self.poll_again_at = soonest(*wake_times, self._reader.next_at)
        return news

    def _poll_each(self, news: News, now: int) -> list[tuple[Try, Result | Running | None]]:
        """Return how each try stands, and add their reports to the news. A result waits for its reports."""
        polled: list[tuple[Try, Result | Running | None]] = []
        running = []
        ended = []
        for attempt in self.by_id.values():
            if self._picker.has(attempt.id):
                continue
            found = None if attempt.is_given_back else self.executor(attempt.executor).poll(attempt)
            makes_reports = attempt.reported_to is not None
            if makes_reports and isinstance(found, Result):
                ended.append((attempt, found))
                continue
            polled.append((attempt, found))
            if makes_reports and found:
                running.append(attempt)
        news.reports, exhausted = self._reader.read(running, [attempt for attempt, _ in ended], now)
        return polled + [(attempt, result) for attempt, result in ended if attempt.id in exhausted]

    def _refresh(self, now: int) -> int | None:
        """Refresh each executor that has open tries, and return when the first wants to be polled again."""
        by_executor: dict[str, list[int]] = {}
        for attempt in self.by_id.values():
            by_executor.setdefault(attempt.executor, []).append(attempt.id)
        wake_times = []
        for name, try_ids in by_executor.items():
            seconds = self.executor(name).refresh(try_ids)
            if seconds is not None:
                wake_times.append(now + round(seconds * 1000))
        return soonest(*wake_times)

    def with_reports(self, news: News) -> list[tuple[Try, Reports]]:
        """Return the tries that are still open, each with the reports that follow those recorded."""
        found = [(self.by_id.get(try_id), reports) for try_id, reports in news.reports.items()]
        return [
            (attempt, reports)
            for attempt, reports in found
            if attempt and attempt.reported_to == reports.start
        ]

    def take_ended(self, news: News) -> dict[int, list[tuple[Try, Result]]]:
        """Remove the tries that have ended, and return them with their results, by instance.

        An unstarted try that was asked to stop is never started, so it has ended too.
        """
        results = dict(news.ended)
        for try_id in news.unstarted:
            if try_id in self.by_id and self.by_id[try_id].stop_reason:
                results[try_id] = Result(never_started=True)
        ended: dict[int, list[tuple[Try, Result]]] = {}
        for try_id, result in results.items():
            attempt = self.by_id.pop(try_id, None)
            if attempt:
                ended.setdefault(attempt.instance_id, []).append((attempt, result))
                self._to_forget.append(attempt)
        return ended

    def launch(self, attempt: Try, launch: Launch) -> None:
        """Have `act` start the try."""
        self.by_id[attempt.id] = attempt
        self._to_start.append((attempt, launch))
        self._launched_at = time.monotonic()

    def launch_again(self, tx: Tx, attempt: Try) -> None:
        """Have `act` start a try that was committed earlier, but never started."""
        nodes.update_try(tx.db, attempt, started_at=tx.now, origin=self.executor(attempt.executor).origin)
        instance = instances.get(tx.db, attempt.instance_id)
        self.launch(attempt, launch_of(tx, instance, attempt))

    def note_stops(self, tx: Tx, news: News) -> bool:
        """Record each signal before it is sent, so that a process that then exits 0 has not succeeded.

        A try that this engine has only just adopted may have succeeded long ago, so it must be polled
        first. Return whether a stop was put off for that.
        """
        self._has_decided = True
        is_put_off = False
        for attempt in self.by_id.values():
            reason = attempt.stop_reason
            if not reason and attempt.id in news.timed_out:
                reason = NodeReason.TIMEOUT
            if not reason or attempt.signaled_at:
                continue
            if attempt.id in self._polled:
                nodes.update_try(tx.db, attempt, stop_reason=reason, signaled_at=tx.now)
            else:
                is_put_off = True
        return is_put_off

    def act(self, now: int) -> None:
        """Start, forget and signal the tries that the committed pass decided on."""
        if self._has_decided:
            self._has_decided = False
            self.timed = [
                replace(attempt) for attempt in self.by_id.values() if attempt.timeout or attempt.signaled_at
            ]
        to_start, self._to_start = self._to_start, []
        to_forget, self._to_forget = self._to_forget, []
        if time.monotonic() - self._launched_at > UNHEARD_AFTER / 1000:
            to_start = []  # a standby may have taken over meanwhile; if not, the next pass launches them
        for attempt, launch in to_start:
            self._start(attempt, launch, now)
        if to_start:
            self.poll_again_at = soonest(self.poll_again_at, self._refresh(now))
        for attempt in to_forget:
            self.executor(attempt.executor).forget(attempt)
        if abs(now - self._signaled_at) >= _SIGNAL_EVERY:
            self._signal(now)

    def _start(self, attempt: Try, launch: Launch, now: int) -> None:
        """Start the try. If the machine refuses, a later poll finds it unstarted."""
        try:
            if not self.by_id[attempt.id].stop_reason:
                self.executor(attempt.executor).start(attempt, launch)
            self.trouble = None
        except OSError as error:
            self._refused_at = now
            self.trouble = f"Nodes cannot start just now: {error.strerror}."
            log.warning(self.trouble)

    def _signal(self, now: int) -> None:
        for attempt in self.by_id.values():
            if attempt.signaled_at:
                self._signaled_at = now
                is_overdue = abs(now - attempt.signaled_at) >= KILL_AFTER
                self.executor(attempt.executor).signal(attempt, kill=is_overdue)
