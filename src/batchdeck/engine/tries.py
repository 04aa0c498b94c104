"""The open tries: finding which have ended, and starting and signalling their processes."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from batchdeck.executors.base import KILL_AFTER, Executor, Running
from batchdeck.model.nodes import Launch, NodeReason, Result, Try
from batchdeck.model.times import soonest
from batchdeck.scheduling.launches import launch_of
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx

_SIGNAL_EVERY = 100
_START_AGAIN_AFTER = 1000

log = logging.getLogger("batchdeck")


@dataclass
class News:
    ended: dict[int, Result] = field(default_factory=dict)
    unstarted: list[int] = field(default_factory=list)
    timed_out: list[int] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.ended or self.unstarted or self.timed_out)


class OpenTries:
    """A copy of the store's open tries, which `reload` rebuilds whenever someone else has written."""

    def __init__(self, executor: Callable[[str], Executor]) -> None:
        self.executor = executor
        self.by_id: dict[int, Try] = {}
        self.poll_again_at: int | None = None
        self.trouble: str | None = None
        self._launches: list[tuple[Try, Launch]] = []
        self._recorded: list[Try] = []
        self._signaled_at = self._refused_at = 0

    def reload(self, tx: Tx) -> None:
        self.by_id = {attempt.id: attempt for attempt in nodes.open_tries(tx.db)}

    def discard_uncommitted(self) -> None:
        self.by_id, self._launches, self._recorded = {}, [], []

    def in_use(self) -> Counter[str]:
        return Counter(attempt.resource_group for attempt in self.by_id.values())

    def has_repair_in(self, group: str) -> bool:
        return any(attempt.repair and attempt.resource_group == group for attempt in self.by_id.values())

    def poll(self, now: int) -> News:
        news, soon = News(), [self._refresh(now)]
        for attempt in self.by_id.values():
            found = self.executor(attempt.executor).poll(attempt)
            if isinstance(found, Result):
                news.ended[attempt.id] = found
            elif attempt.signaled_at and found:
                soon.append(now + _SIGNAL_EVERY)
            elif isinstance(found, Running) and attempt.timeout and found.since:
                soon.append(deadline := found.since + attempt.timeout)
                if now >= deadline:
                    news.timed_out.append(attempt.id)
            elif found is None and abs(now - self._refused_at) >= _START_AGAIN_AFTER:
                news.unstarted.append(attempt.id)
        self.poll_again_at = soonest(*soon)
        return news

    def _refresh(self, now: int) -> int | None:
        """Returns when the executors want to be polled again."""
        by_kind: dict[str, list[int]] = {}
        for attempt in self.by_id.values():
            by_kind.setdefault(attempt.executor, []).append(attempt.id)
        waits = (self.executor(kind).refresh(ids) for kind, ids in by_kind.items())
        return soonest(*(now + round(seconds * 1000) for seconds in waits if seconds is not None))

    def take_ended(self, news: News) -> dict[int, list[tuple[Try, Result]]]:
        """By instance. A try that was asked to stop is never started."""
        never_started = {
            key: Result() for key in news.unstarted if key in self.by_id and self.by_id[key].stop_reason
        }
        ended: dict[int, list[tuple[Try, Result]]] = {}
        for key, result in (news.ended | never_started).items():
            if attempt := self.by_id.pop(key, None):
                ended.setdefault(attempt.instance_id, []).append((attempt, result))
                self._recorded.append(attempt)
        return ended

    def launch_again(self, tx: Tx, attempt: Try) -> None:
        nodes.update_try(tx.db, attempt, started_at=tx.now)
        self.launch(attempt, launch_of(tx, instances.get(tx.db, attempt.instance_id), attempt))

    def launch(self, attempt: Try, launch: Launch) -> None:
        self.by_id[attempt.id] = attempt
        self._launches.append((attempt, launch))

    def note_stops(self, tx: Tx, news: News) -> None:
        """A signal is recorded before it is sent, so a process that then exits 0 has not succeeded."""
        for attempt in self.by_id.values():
            reason = attempt.stop_reason or (NodeReason.TIMEOUT if attempt.id in news.timed_out else None)
            if reason and not attempt.signaled_at:
                nodes.update_try(tx.db, attempt, stop_reason=reason, signaled_at=tx.now)

    def act(self, now: int) -> None:
        """After the commit."""
        launches, recorded, self._launches, self._recorded = self._launches, self._recorded, [], []
        for attempt, launch in launches:
            try:
                if not self.by_id[attempt.id].stop_reason:
                    self.executor(attempt.executor).start(attempt, launch)
                self.trouble = None
            except OSError as error:
                self._refused_at, self.trouble = now, f"Nodes cannot start just now: {error.strerror}."
                log.warning(self.trouble)
        if launches:
            self.poll_again_at = soonest(self.poll_again_at, self._refresh(now))
        for attempt in recorded:
            self.executor(attempt.executor).forget(attempt)
        if abs(now - self._signaled_at) >= _SIGNAL_EVERY:
            for attempt in self.by_id.values():
                if attempt.signaled_at:
                    self._signaled_at = now
                    overdue = abs(now - (attempt.signaled_at or now)) >= KILL_AFTER
                    self.executor(attempt.executor).signal(attempt, kill=overdue)
