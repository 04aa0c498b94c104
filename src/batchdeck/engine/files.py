"""Checking for awaited files, beside the engine's loop, so that a slow path delays only its own job."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from batchdeck.diagnosis.wording import awaited_path
from batchdeck.model.arrivals import STILL_CHANGING, Look, Sighting, sighting_after
from batchdeck.model.definitions import FileWait
from batchdeck.model.instances import AT_ONCE, BlockerKind, Instance, Reason, Status
from batchdeck.model.times import SECOND, soonest
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_HUNG_AFTER = 10 * SECOND
_THREADS_PER_JOB = 4


def _in_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="batchdeck-file", daemon=True).start()


@dataclass
class _Check:
    instance_id: int
    run: int
    path: str
    asked_at: int
    is_last: bool  # its wait is over if this finds nothing
    known_finding: str | None
    look: Look = field(default_factory=Look)


@dataclass(frozen=True)
class _Settling:
    """A path that is there, and has not yet been unchanged for long enough."""

    run: int
    path: str
    sighting: Sighting
    is_on_grace: bool  # it was there at the deadline, and fails if it changes again


class FileChecks:
    def __init__(
        self,
        look: Callable[[str], Look],
        wake: Callable[[], None],
        *,
        once: bool = False,
        spawn: Callable[[Callable[[], None]], None] = _in_thread,
    ) -> None:
        """With `once`, each path gets one look, and a second if it needs that to settle."""
        self._look, self._wake, self._once, self._spawn = look, wake, once, spawn
        self._lock = threading.RLock()
        self._queues: dict[int, deque[_Check]] = {}
        self._threads: dict[int, int] = {}
        self._under_way: dict[int, _Check] = {}
        self._asked: set[tuple[int, int]] = set()
        self._news: list[_Check] = []
        self._settling: dict[int, _Settling] = {}
        self._second_looks: dict[int, int] = {}  # with `once`: by instance, when it is owed

    @property
    def has_news(self) -> bool:
        return bool(self._news)

    def is_busy(self, now: int) -> bool:
        with self._lock:
            moments = [*(check.asked_at for check in self._under_way.values()), *self._second_looks.values()]
            return self.has_news or any(now - moment < _HUNG_AFTER for moment in moments)

    def watch(self, tx: Tx, instance: Instance) -> None:
        """Ask for a look, and set the time of the next, for an instance whose first blocker is its file."""
        wait = tx.definition(instance).wait_for
        if wait is None or (self._once and not self._may_look_once_more(tx, instance)):
            return
        since = instance.run.file_since or tx.now
        deadline = since + wait.timeout if wait.timeout else None
        pending = self._under_way.get(instance.id)
        if deadline and pending and tx.now > max(deadline, pending.asked_at) + _HUNG_AFTER:
            move(tx, [instance], Status.FAILED, reason=Reason.FILE_TIMEOUT, file_finding="does not answer")
            return
        again_at = tx.now + wait.every
        if deadline:
            again_at = min(again_at, deadline if deadline > tx.now else tx.now + _HUNG_AFTER + 1)
        instances.update(tx.db, [instance], file_since=since, look_at=again_at)
        check = _Check(
            instance.id,
            instance.run.number,
            awaited_path(tx, instance),
            tx.now,
            is_last=deadline is not None and tx.now >= deadline,
            known_finding=instance.run.file_finding,
        )
        self._ask(instance.job_id, check)

    def record(self, tx: Tx) -> None:
        """Store what the looks found. If the transaction fails, the next looks find the same."""
        with self._lock:
            news, self._news = self._news, []
        for check in news:
            earlier = self._settling.pop(check.instance_id, None)
            instance = instances.find(tx.db, check.instance_id)
            if not instance or (instance.run.number, instance.waiting_for) != (check.run, BlockerKind.FILE):
                continue
            wait = tx.definition(instance).wait_for
            if wait is None or check.path != awaited_path(tx, instance):  # a deploy came between
                continue
            if earlier and (earlier.run, earlier.path) != (check.run, check.path):
                earlier = None
            self._judge(tx, instance, wait, check, earlier)

    def _judge(
        self, tx: Tx, instance: Instance, wait: FileWait, check: _Check, earlier: _Settling | None
    ) -> None:
        sighting = sighting_after(earlier.sighting if earlier else None, check.look, tx.now)
        if sighting is None:
            self._note(tx, instance, check.look.finding, give_up=check.is_last)
            return
        settles_at = sighting.unchanged_since + wait.settle
        if check.asked_at >= settles_at or not wait.settle:
            instances.update(
                tx.db, [instance], file_seen=True, file_finding=None, acked=False, look_at=AT_ONCE
            )
            return
        changed_on_grace = earlier is not None and earlier.is_on_grace and earlier.sighting != sighting
        self._note(tx, instance, STILL_CHANGING, give_up=changed_on_grace)
        if changed_on_grace or (self._once and earlier):
            return
        self._settling[instance.id] = _Settling(check.run, check.path, sighting, check.is_last)
        if self._once:
            self._second_looks[instance.id] = settles_at
        instances.update(tx.db, [instance], look_at=soonest(instance.watch.look_at, settles_at))

    @staticmethod
    def _note(tx: Tx, instance: Instance, finding: str | None, *, give_up: bool) -> None:
        if give_up:
            move(tx, [instance], Status.FAILED, reason=Reason.FILE_TIMEOUT, file_finding=finding)
        else:
            instances.update(tx.db, [instance], file_finding=finding)

    def _may_look_once_more(self, tx: Tx, instance: Instance) -> bool:
        if (instance.id, instance.run.number) not in self._asked:
            self._asked.add((instance.id, instance.run.number))
            return True
        owed_at = self._second_looks.get(instance.id)
        if owed_at is None:
            return False
        if owed_at > tx.now:
            instances.update(tx.db, [instance], look_at=owed_at)
            return False
        del self._second_looks[instance.id]
        return True

    def _ask(self, job_id: int, check: _Check) -> None:
        with self._lock:
            if self._under_way.setdefault(check.instance_id, check) is not check:
                return
            self._queues.setdefault(job_id, deque()).append(check)
            if self._threads.get(job_id, 0) < _THREADS_PER_JOB:
                self._threads[job_id] = self._threads.get(job_id, 0) + 1
                self._spawn(lambda: self._work(job_id))

    def _work(self, job_id: int) -> None:
        while check := self._take(job_id):
            try:
                check.look = self._look(check.path)
            except Exception as error:  # each file system has errors of its own
                cause = (str(error).splitlines() or [type(error).__name__])[0][:200]
                check.look = Look(finding=f"cannot be checked: {cause}")
            is_old_news = check.look == Look(finding=check.known_finding)
            with self._lock:
                del self._under_way[check.instance_id]
                if check.is_last or not is_old_news:
                    self._news.append(check)
            self._wake()

    def _take(self, job_id: int) -> _Check | None:
        with self._lock:
            if self._queues[job_id]:
                return self._queues[job_id].popleft()
            self._threads[job_id] -= 1
            return None
