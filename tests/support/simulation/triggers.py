"""Emits, files that come, change and go, and crashes on either side of the commit that fires a trigger."""

from fnmatch import fnmatch
from itertools import count
from typing import NamedTuple
from unittest import mock

from batchdeck.engine import file_looks, file_starts, file_triggers
from batchdeck.model.arrivals import NANOSECONDS_PER_MS, Listing
from batchdeck.model.times import SECOND
from batchdeck.operations.changes import deploy_files
from batchdeck.operations.changes.emits import Emit
from batchdeck.scheduling import triggers
from support.simulation.trigger_books import Books

_FILES = ("drop/a.csv", "drop/b.csv", "drop/c.csv", "drop/a.txt")


def _raise_again(*_):
    """The engine only logs what goes wrong in a look, which would hide a broken invariant."""
    raise


class FileVersion(NamedTuple):
    written_at: int
    elapsed: int  # when it was written, on a clock that never steps back
    size: int


class Triggers:
    """Its folder is in memory, as a real file's change time cannot follow the fake clock."""

    def __init__(self, world):
        self._world = world
        self._folder = {}
        self._sizes = count(1)
        self._made = []  # by the open transaction
        self.books = Books(world, self._folder)

    def patches(self):
        make = triggers.make

        def noted_make(tx, drafts):
            [(_, draft)] = drafts
            unconsumed = self.books.unconsumed(tx, tx.job(draft.job_id))
            [made] = make(tx, drafts)
            self._made.append((made, unconsumed))
            return [made]

        return [
            mock.patch.object(triggers, "make", noted_make),
            mock.patch.object(file_triggers, "list_files", self._list),
            mock.patch.object(file_starts, "find_file", self._find),
            mock.patch.object(deploy_files, "list_files", self._list),
            mock.patch.object(file_looks, "_GAP_SECONDS", 0),
            mock.patch.object(file_triggers.log, "exception", _raise_again),
        ]

    def _list(self, _home, glob):
        listing = Listing()
        for name, version in self._folder.items():
            if fnmatch(name, glob):
                time = version.written_at * NANOSECONDS_PER_MS
                listing.files[name] = (version.size, time, time, "", 0, "")
        return listing

    def _find(self, home, _glob, name, _known):
        return self._list(home, name)

    def on_begin(self):
        self.books.on_begin()
        self._made = []

    def before_commit(self):
        if self._made:
            self._world.maybe_crash(3)

    def after_commit(self, *, has_changed_jobs):
        self.books.after_commit()
        made = self._made
        if made or has_changed_jobs:
            with self._world.transactions.read() as committed:
                self.books.follow_jobs(committed)
        for instance, unconsumed in made:
            self.books.enter(instance, unconsumed)
            self._world.count(f"trigger: fired by {next(iter(instance.triggered_by))}")
        if made:
            self._world.maybe_crash(3)

    def after_request(self, request):
        if isinstance(request, Emit):
            self.books.after_emit(request)
        self.check_nothing_is_lost()

    def check_nothing_is_lost(self):
        with self._world.transactions.read() as tx:
            self.books.check_nothing_is_lost(tx)

    def emit(self):
        for _ in range(self._world.dice.choice([1, 1, 4])):
            self._world.ask(self._world.operator.some_emit())

    def change_files(self):
        """A second passes on either side, so that a file's time says what came before it."""
        world = self._world
        world.now += SECOND
        for name in world.dice.sample(_FILES, world.dice.choice([1, 1, 3])):
            if world.chance(0.25):
                self._folder.pop(name, None)
            else:
                self._folder[name] = FileVersion(world.now, world.clock.elapsed, next(self._sizes))
        world.now += SECOND
