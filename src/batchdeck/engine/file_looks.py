"""One job's file trigger: listing its glob, and storing what is new, in short transactions of its own."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from batchdeck.model.arrivals import Differences, Handled, Ledger, Listing
from batchdeck.model.times import has_come
from batchdeck.model.triggers import FileTrigger, TriggeredBy, names_of_file
from batchdeck.scheduling.file_reruns import left_to_reruns
from batchdeck.scheduling.triggers import fire, room_for
from batchdeck.store import file_watches, triggers
from batchdeck.store.rows import chunks
from batchdeck.store.transactions import Transactions, Tx
from batchdeck.waits.file_names import cause_maker, speller_through_links

_FIRED_PER_TRANSACTION = 50
_STORED_PER_TRANSACTION = 500
_GAP_SECONDS = 0.005  # between two transactions, so that the engine gets the lock


class Overtaken(Exception):
    """A deploy, a request or another engine has changed what a look relied on."""


def _respelled(file: Handled, spell: Callable[[str], str]) -> Handled:
    return Handled(spell(file.name), file.version, file.gone_at)


class JobFiles:
    """Its ledger is a copy of the store's. Each write checks that no one else has written since."""

    def __init__(self, transactions: Transactions, epoch: int, job_id: int, wake: Callable[[], None]) -> None:
        self.is_retired = False  # once set, it writes no more
        self._transactions = transactions
        self._epoch = epoch
        self._job_id = job_id
        self._wake = wake
        self._ledger = Ledger()
        self._revision: int | None = None  # of the watch, as the ledger has it
        self._not_before: int | None = None
        self._unstored: list[Handled] = []  # found by deploys, and in the ledger already
        self._found_names: set[str] | None = None  # of all that deploys found, until that is stored

    def catch_up(self, trigger: FileTrigger) -> None:
        """Read the handled files if they have changed, and add those that deploys have found."""
        with self._transactions.read() as tx:
            watch = file_watches.find(tx.db, self._job_id)
            if watch is None or tx.definition(tx.job(self._job_id)).trigger != trigger:
                raise Overtaken
            if watch.revision == self._revision:
                return
            handled = file_watches.handled(tx.db, self._job_id)
            by_deploys = file_watches.found_by_deploys(tx.db, self._job_id)
        self._revision = watch.revision
        self._not_before = max((found.not_before for found in by_deploys if found.not_before), default=None)
        spell = speller_through_links(self._transactions.home, trigger.file)
        self._ledger.load(self._respell(handled, spell))
        found_files = [_respelled(file, spell) for found in by_deploys for file in found.files()]
        self._ledger.add(found_files)
        self._unstored = found_files
        self._found_names = {file.name for file in found_files} if by_deploys else None

    def _respell(self, handled: list[Handled], spell: Callable[[str], str]) -> list[Handled]:
        """Store the files under new names, if the glob now spells their folder in another way."""
        respelled = [_respelled(file, spell) for file in handled]
        renamed = [(old.name, new) for old, new in zip(handled, respelled, strict=True) if old != new]
        for part in chunks(renamed):
            with self._writing() as tx:
                file_watches.forget(tx.db, self._job_id, [name for name, _ in part])
                file_watches.save(tx.db, self._job_id, [file for _, file in part])
        # As in the store, these win: an instance with an old name may have just taken over its file.
        return respelled + [file for _, file in renamed]

    def store_found(self, until: int | None = None) -> None:
        """Store what deploys found, or as much as there is time for. New files need not wait for that."""
        if self._found_names is None:
            return
        while self._unstored:
            with self._writing() as tx:
                file_watches.save(tx.db, self._job_id, self._unstored[:_STORED_PER_TRANSACTION])
            del self._unstored[:_STORED_PER_TRANSACTION]
            if self._unstored and has_come(until, self._transactions.clock()):
                return
        with self._writing() as tx:
            file_watches.replace_found(tx.db, self._job_id, self._not_before)
        self._found_names = None

    def _store_found_before(self, files: Sequence[Handled]) -> None:
        """Keep what a deploy found from overwriting a later version of one of these."""
        if self._found_names and any(file.name in self._found_names for file in files):
            self.store_found()

    def record(self, trigger: FileTrigger, listing: Listing, asked_at: int) -> Differences:
        """Store what the look found. If that is nothing new, nothing is written."""
        now = self._transactions.clock()
        differences = self._ledger.compare(
            listing, asked_at=asked_at, now=now, settle=trigger.settle, not_before=self._not_before
        )
        self._store_found_before(differences.due)
        held_back = self._fire(self._without_an_instance(differences.due))
        self._store_found_before(differences.noted)
        self._note(differences.noted)
        for names in chunks(differences.forgotten):
            with self._writing() as tx:
                file_watches.forget(tx.db, self._job_id, names)
            self._ledger.forget(names)
        if self._not_before and not listing.error:
            self.store_found()
            with self._writing() as tx:
                file_watches.replace_found(tx.db, self._job_id, None)
            self._not_before = None
        self._report(error=listing.error, settling=len(differences.settling), held_back=held_back)
        return differences

    def report_error(self, error: str) -> None:
        """Store why a look has no result. Any thread may call this."""
        with self._transactions.write() as tx:
            if tx.state.epoch == self._epoch and not self.is_retired:
                file_watches.update(tx.db, self._job_id, error=error)

    def _without_an_instance(self, due: Sequence[Handled]) -> Sequence[Handled]:
        """Return those that need an instance. One that has yet to start stands for the new contents."""
        changed = [file for file in due if self._ledger.find(file.name)]
        if not changed:
            return due
        causes = self._causes_of(changed)
        with self._transactions.read() as tx:
            changed = self._with_an_instance(tx, changed, causes)
        taken: set[str] = set()
        for part in chunks(changed):
            with self._writing() as tx:
                files = self._with_an_instance(tx, part, causes)
                file_watches.save(tx.db, self._job_id, files)
            self._ledger.add(files)
            taken.update(file.name for file in files)
        return [file for file in due if file.name not in taken]

    def _with_an_instance(
        self, tx: Tx, files: Sequence[Handled], causes: Mapping[str, TriggeredBy]
    ) -> list[Handled]:
        waiting = triggers.files_waiting(tx.db, self._job_id)
        return [file for file in files if names_of_file(causes[file.name]) & waiting]

    def _causes_of(self, files: Sequence[Handled]) -> dict[str, TriggeredBy]:
        """Return them by the files' names. This asks the file system, so no transaction may be open."""
        cause_of = cause_maker(self._transactions.home)
        return {file.name: cause_of(file.name) for file in files}

    def _fire(self, due: Sequence[Handled]) -> int:
        """Make instances while the job has room for them, and return how many files are left."""
        done = 0
        while done < len(due) and self._has_room():
            files = due[done : done + _FIRED_PER_TRANSACTION]
            causes = self._causes_of(files)
            with self._writing() as tx:
                job = tx.job(self._job_id)
                files = files[: room_for(tx, job)]
                # Asked in this commit, as a rerun does not change the watch's revision. Its file stays due,
                # and so fires after all if the rerun never starts.
                awaited = left_to_reruns(tx, job.id, causes)
                firing = [file for file in files if file.name not in awaited]
                for file in firing:
                    fire(tx, job, causes[file.name])
                file_watches.save(tx.db, job.id, firing)
            self._ledger.add(firing)
            done += len(files)
            self._wake()
        return len(due) - done

    def _has_room(self) -> bool:
        with self._transactions.read() as tx:
            return room_for(tx, tx.job(self._job_id)) > 0

    def _note(self, handled: Sequence[Handled]) -> None:
        for files in chunks(handled):
            with self._writing() as tx:
                file_watches.save(tx.db, self._job_id, files)
            self._ledger.add(files)

    def _report(self, *, error: str | None, settling: int, held_back: int) -> None:
        with self._transactions.read() as tx:
            watch = file_watches.find(tx.db, self._job_id)
        if watch and (watch.error, watch.settling, watch.held_back) != (error, settling, held_back):
            with self._writing() as tx:
                file_watches.update(tx.db, self._job_id, error=error, settling=settling, held_back=held_back)

    @contextmanager
    def _writing(self) -> Iterator[Tx]:
        revision, self._revision = self._revision, None  # so that after any failure, the ledger is read again
        with self._transactions.write() as tx:
            watch = file_watches.find(tx.db, self._job_id)
            is_fenced = self.is_retired or tx.state.epoch != self._epoch or tx.state.stop_requested
            is_stopped = not tx.job(self._job_id).takes_events
            if is_fenced or is_stopped or not watch or watch.revision != revision:
                raise Overtaken
            yield tx
            file_watches.update(tx.db, self._job_id, revision=tx.state.revision)
        self._revision = tx.state.revision
        time.sleep(_GAP_SECONDS)
