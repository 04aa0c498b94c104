"""Checking for awaited files, beside the engine's loop, so that a slow path delays only its own job."""

import glob
import os
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from batchdeck.lifecycle.transactions import Tx
from batchdeck.lifecycle.transitions import move
from batchdeck.lifecycle.wording import awaited_path
from batchdeck.model.blockers import Code
from batchdeck.model.instances import AT_ONCE, Instance, Reason, Status
from batchdeck.model.times import SECOND
from batchdeck.store import instances

_HUNG_AFTER = 10 * SECOND
_THREADS_PER_JOB = 4


def path_exists(root: Path, path: str) -> bool:
    if "://" not in path:
        local = os.path.expanduser(path)
        return (root / local).exists() or any(glob.iglob(local, root_dir=root, recursive=True))
    import fsspec

    filesystem, inner = fsspec.url_to_fs(path)
    filesystem.invalidate_cache()
    return bool(filesystem.exists(inner) or (glob.has_magic(inner) and filesystem.glob(inner)))


def _in_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="batchdeck-file", daemon=True).start()


@dataclass
class _Check:
    instance_id: int
    run: int
    path: str
    asked_at: int
    is_last: bool  # its wait is over if this finds nothing
    known_error: str | None
    found: bool = False
    error: str | None = None


class FileChecks:
    def __init__(
        self,
        exists: Callable[[str], bool],
        wake: Callable[[], None],
        *,
        once: bool = False,
        spawn: Callable[[Callable[[], None]], None] = _in_thread,
    ) -> None:
        self._exists, self._wake, self._once, self._spawn = exists, wake, once, spawn
        self._lock = threading.RLock()
        self._queues: dict[int, deque[_Check]] = {}
        self._threads: dict[int, int] = {}
        self._under_way: dict[int, _Check] = {}
        self._asked: set[tuple[int, int]] = set()
        self._news: list[_Check] = []

    @property
    def has_news(self) -> bool:
        return bool(self._news)

    def is_busy(self, now: int) -> bool:
        with self._lock:
            return self.has_news or any(now - one.asked_at < _HUNG_AFTER for one in self._under_way.values())

    def watch(self, tx: Tx, instance: Instance) -> None:
        """For an instance whose first blocker is its file."""
        wait = tx.definition(instance).wait_for
        if wait is None or (self._once and (instance.id, instance.run) in self._asked):
            return
        since = instance.file_since or tx.now
        deadline = since + wait.timeout if wait.timeout else None
        pending = self._under_way.get(instance.id)
        if deadline and pending and tx.now > max(deadline, pending.asked_at) + _HUNG_AFTER:
            move(tx, [instance], Status.FAILED, reason=Reason.FILE_TIMEOUT)
            return
        again_at = tx.now + wait.every
        if deadline:
            again_at = min(again_at, deadline if deadline > tx.now else tx.now + _HUNG_AFTER + 1)
        instances.update(tx.db, [instance], file_since=since, look_at=again_at)
        is_last = deadline is not None and tx.now >= deadline
        path = awaited_path(tx, instance)
        self._ask(
            instance.job_id, _Check(instance.id, instance.run, path, tx.now, is_last, instance.file_error)
        )

    def record(self, tx: Tx) -> None:
        """If the transaction fails, the next check finds the same."""
        with self._lock:
            news, self._news = self._news, []
        for check in news:
            instance = instances.find(tx.db, check.instance_id)
            if not instance or (instance.run, instance.waiting_for) != (check.run, Code.FILE):
                continue
            if check.found and check.path == awaited_path(tx, instance):
                instances.update(
                    tx.db, [instance], file_seen=True, file_error=None, acked=False, look_at=AT_ONCE
                )
            elif check.is_last:
                move(
                    tx,
                    [instance],
                    Status.FAILED,
                    reason=Reason.FILE_TIMEOUT,
                    file_error=check.error,
                )
            else:
                instances.update(tx.db, [instance], file_error=check.error)

    def _ask(self, job_id: int, check: _Check) -> None:
        with self._lock:
            if self._under_way.setdefault(check.instance_id, check) is not check:
                return
            if self._once:
                self._asked.add((check.instance_id, check.run))
            self._queues.setdefault(job_id, deque()).append(check)
            if self._threads.get(job_id, 0) < _THREADS_PER_JOB:
                self._threads[job_id] = self._threads.get(job_id, 0) + 1
                self._spawn(lambda: self._work(job_id))

    def _work(self, job_id: int) -> None:
        while check := self._take(job_id):
            try:
                check.found = self._exists(check.path)
            except Exception as error:  # each file system has errors of its own
                check.error = (str(error).splitlines() or [type(error).__name__])[0][:200]
            with self._lock:
                del self._under_way[check.instance_id]
                if check.found or check.is_last or check.error != check.known_error:
                    self._news.append(check)
            self._wake()

    def _take(self, job_id: int) -> _Check | None:
        with self._lock:
            if self._queues[job_id]:
                return self._queues[job_id].popleft()
            self._threads[job_id] -= 1
            return None
