"""When each file trigger looks. A look has a thread of its own, so a slow folder delays only its own job."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from batchdeck.engine.file_looks import JobFiles, Overtaken
from batchdeck.engine.spawning import Spawn
from batchdeck.model.errors import StoreUnavailable
from batchdeck.model.times import MINUTE, SECOND, has_come, soonest
from batchdeck.model.triggers import FileTrigger
from batchdeck.model.waits import NO_ANSWER
from batchdeck.store import file_watches
from batchdeck.store.transactions import Transactions, Tx
from batchdeck.waits.listing import list_files

_HUNG_AFTER = 30 * SECOND
_GIVEN_UP_AFTER = 10 * MINUTE
_INTERNAL_ERROR = "an internal error; see the engine's log"

log = logging.getLogger("batchdeck")


@dataclass
class _Watcher:
    """The looks of one job. While one is under way, only its thread changes this."""

    job_id: int
    trigger: FileTrigger
    files: JobFiles
    look_at: int | None  # None while a look is under way, and after the last
    is_looking: bool = False
    listing_since: int | None = None  # while its thread waits for the file system
    hung_after: int = _HUNG_AFTER  # longer for a folder that is known to be slow
    is_hung: bool = False
    given_up_after: int = _GIVEN_UP_AFTER
    has_looked: bool = False

    @property
    def next_at(self) -> int | None:
        since = self.listing_since
        if since is None:
            return self.look_at
        if self.is_hung:
            return since + self.hung_after + self.given_up_after
        return since + self.hung_after


class FileTriggers:
    def __init__(
        self, transactions: Transactions, epoch: int, spawn: Spawn, wake: Callable[[], None], *, once: bool
    ) -> None:
        """With `once`, each trigger gets one look, and a second if files need that to settle."""
        self._transactions = transactions
        self._epoch = epoch
        self._spawn = spawn
        self._wake = wake
        self._once = once
        self._watchers: dict[int, _Watcher] = {}
        self._catalog_revision: int | None = None

    @property
    def next_at(self) -> int | None:
        return soonest(*(watcher.next_at for watcher in self._watchers.values()))

    @property
    def is_busy(self) -> bool:
        """Say whether a look is under way or planned. One that hangs does not count."""
        return any(
            (watcher.is_looking or watcher.look_at is not None) and not watcher.is_hung
            for watcher in self._watchers.values()
        )

    def refresh(self, tx: Tx) -> None:
        """Follow the deploys, and the jobs that were stopped or started."""
        if tx.catalog.revision == self._catalog_revision:
            return
        triggers = {}
        for watch in file_watches.all_watches(tx.db):
            job = tx.job(watch.job_id)
            trigger = tx.definition(job).trigger
            if isinstance(trigger, FileTrigger) and job.takes_events:
                triggers[job.id] = trigger
        for job_id, watcher in list(self._watchers.items()):
            if triggers.get(job_id) != watcher.trigger:
                self._watchers.pop(job_id).files.is_retired = True
        for job_id in triggers.keys() - self._watchers.keys():
            self._add(job_id, triggers[job_id], tx.now)
        self._catalog_revision = tx.catalog.revision

    def close(self) -> None:
        for watcher in self._watchers.values():
            watcher.files.is_retired = True

    def bring_forward(self, by: int) -> None:
        for watcher in self._watchers.values():
            if watcher.look_at is not None:
                watcher.look_at -= by

    def look_again(self, now: int) -> None:
        """Begin the looks that are due, and see to those that hang."""
        for watcher in list(self._watchers.values()):
            if has_come(watcher.look_at, now):
                watcher.is_looking = True
                watcher.look_at = None
                self._spawn(partial(self._look, watcher))
            elif watcher.listing_since is not None and has_come(watcher.next_at, now):
                self._handle_hung_look(watcher, now)

    def _add(self, job_id: int, trigger: FileTrigger, now: int) -> _Watcher:
        files = JobFiles(self._transactions, self._epoch, job_id, self._wake)
        self._watchers[job_id] = _Watcher(job_id, trigger, files, look_at=now)
        return self._watchers[job_id]

    def _handle_hung_look(self, watcher: _Watcher, now: int) -> None:
        if not watcher.is_hung:
            watcher.files.report_error(f"it {NO_ANSWER}")
            watcher.is_hung = True
        elif not self._once:
            # Nothing can end its thread, but a new connection may get through. Doubling keeps threads few.
            watcher.files.is_retired = True
            successor = self._add(watcher.job_id, watcher.trigger, now)
            successor.given_up_after = 2 * watcher.given_up_after

    def _look(self, watcher: _Watcher) -> None:
        look_at = None
        try:
            look_at = self._next_look(watcher, self._list_and_record(watcher))
            watcher.files.store_found(until=look_at)
        except (Overtaken, StoreUnavailable):
            pass  # the next look finds the same files
        except Exception:
            log.exception("The file trigger of job %s failed.", watcher.job_id)
            watcher.files.report_error(_INTERNAL_ERROR)
        finally:
            watcher.look_at = look_at or self._next_look(watcher, None)
            watcher.has_looked = True
            watcher.is_looking = False
            self._wake()

    def _next_look(self, watcher: _Watcher, settled_at: int | None) -> int | None:
        if not self._once:
            return soonest(self._transactions.clock() + watcher.trigger.every, settled_at)
        return None if watcher.has_looked else settled_at

    def _list_and_record(self, watcher: _Watcher) -> int | None:
        """Make one look, and return when the files that are still settling will all have done so."""
        clock = self._transactions.clock
        watcher.listing_since = clock()  # following the links of a respelled folder may hang too
        try:
            watcher.files.catch_up(watcher.trigger)
        finally:
            watcher.listing_since = None
        asked_at = watcher.listing_since = clock()
        listing = list_files(self._transactions.home, watcher.trigger.file)
        watcher.listing_since = None
        watcher.is_hung = False
        watcher.hung_after = min(max(_HUNG_AFTER, 2 * (clock() - asked_at)), _GIVEN_UP_AFTER)
        differences = watcher.files.record(watcher.trigger, listing, asked_at)
        return max(differences.settling.values(), default=None)
