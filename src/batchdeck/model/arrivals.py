"""Which of the files that a trigger finds are new, and which it has handled."""

from collections.abc import Iterable
from dataclasses import field
from typing import NamedTuple

from batchdeck.model.records import mutable_record
from batchdeck.model.times import DAY, SECOND
from batchdeck.model.waits import Look, Sighting, sighting_after

REMEMBERED_FOR = 7 * DAY  # after a file has gone
NANOSECONDS_PER_MS = 1_000_000
_FILE_CLOCK_TICK = 10  # a file's time may be this many milliseconds behind the clock
_FEWEST_IN_A_COPY = 3  # files

# A file's size, when it was modified, when it was last put in its place or had its mode changed, its ETag,
# its inode, and the device and inode of its folder. Times are in nanoseconds. What is unknown is 0 or empty.
# It is a plain tuple, as a look makes one for every file.
Version = tuple[int, int, int, str, int, str]
_WITHOUT_INODES = slice(4)


@mutable_record
class Listing:
    """What one look at a glob found."""

    files: dict[str, Version] = field(default_factory=dict)
    error: str | None = None  # why there may be more files than these
    is_local: bool = True  # if not, its times are by another host's clock


class Handled(NamedTuple):
    """A file that has fired, or was there before its trigger."""

    name: str
    version: Version
    gone_at: int | None = None


@mutable_record
class Differences:
    """How a listing differs from what has been handled."""

    due: list[Handled] = field(default_factory=list)  # new or changed, and settled; the oldest first
    noted: list[Handled] = field(default_factory=list)  # to be stored, with no instance
    forgotten: list[str] = field(default_factory=list)
    settling: dict[str, int] = field(default_factory=dict)  # with the moment at which each will have settled


def modified_at(version: Version) -> int:
    return version[1] // NANOSECONDS_PER_MS


def was_there_before(version: Version, moment: int) -> bool:
    """Say whether the file's own times prove that. Some servers give whole seconds, and some no times."""
    _, modified, placed, *_ = version
    if placed:
        return placed // NANOSECONDS_PER_MS < moment - _FILE_CLOCK_TICK
    return 0 < modified // NANOSECONDS_PER_MS < moment - moment % SECOND


def has_same_contents(known: Version, found: Version) -> bool:
    size, modified, _, tag, *_ = known
    found_size, found_modified, _, found_tag, *_ = found
    in_whole_seconds = modified - modified % (SECOND * NANOSECONDS_PER_MS)  # all that `tar` keeps
    return (found_size, found_tag) == (size, tag) and found_modified in (modified, in_whole_seconds)


def _is_replaced(known: Version, found: Version) -> bool:
    """Say whether another file of the same size and time has taken its place.

    A copied folder has a new inode itself, a new mount keeps `placed`, and chmod keeps the inode.
    """
    size, modified, placed, _, inode, folder = known
    found_size, found_modified, found_placed, _, found_inode, found_folder = found
    is_alike = (found_size, found_modified, found_folder) == (size, modified, folder)
    return is_alike and found_inode != inode and found_placed != placed


def has_changed(known: Handled, found: Version) -> bool:
    if known.gone_at is not None:
        # A file that is put back has been placed anew. One whose folder is mounted again has not.
        return known.version[_WITHOUT_INODES] != found[_WITHOUT_INODES]
    return not has_same_contents(known.version, found) or _is_replaced(known.version, found)


class Ledger:
    """The handled files of one job, and the new ones that have yet to settle."""

    def __init__(self) -> None:
        self._present: dict[str, Version] = {}
        self._gone: dict[str, Handled] = {}
        self._sightings: dict[str, Sighting] = {}
        self._has_looked = False

    def load(self, handled: Iterable[Handled]) -> None:
        """Take these in place of all that it had. Files that are settling go on doing so."""
        sightings = dict(self._sightings)
        self._present, self._gone = {}, {}
        self.add(handled)
        self._sightings = sightings

    def find(self, name: str) -> Handled | None:
        if name in self._present:
            return Handled(name, self._present[name])
        return self._gone.get(name)

    def add(self, handled: Iterable[Handled]) -> None:
        for file in handled:
            self._sightings.pop(file.name, None)
            if file.gone_at is None:
                self._gone.pop(file.name, None)
                self._present[file.name] = file.version
            else:
                self._present.pop(file.name, None)
                self._gone[file.name] = file

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            del self._gone[name]

    def compare(
        self, listing: Listing, *, asked_at: int, now: int, settle: int, not_before: int | None
    ) -> Differences:
        """Judge a look that began at `asked_at`. No file that was there before `not_before` is due."""
        found = Differences()
        present = self._present
        unfamiliar = []
        if listing.files == present:
            # The next listing has these very names in this order, and so compares several times faster.
            present = self._present = listing.files.copy()
        else:
            unfamiliar = [
                (name, version) for name, version in listing.files.items() if present.get(name) != version
            ]
        is_a_copy = self._is_a_copy(unfamiliar)
        # A file that has come or changed since the last look did so just now, whatever its time says.
        trusts_times = listing.is_local and not self._has_looked
        self._has_looked = True
        earlier, self._sightings = self._sightings, {}
        for name, version in unfamiliar:
            known = self.find(name)
            is_handled = known and (not has_changed(known, version) or (is_a_copy and name in present))
            if is_handled or (not_before and was_there_before(version, not_before)):
                found.noted.append(Handled(name, version))
                continue
            look = Look(version[_WITHOUT_INODES], modified_at(version) if trusts_times else None)
            sighting = sighting_after(earlier.get(name), look, now)
            assert sighting
            self._sightings[name] = sighting
            if sighting.has_settled(settle, asked_at):
                found.due.append(Handled(name, version))
            else:
                found.settling[name] = sighting.unchanged_since + settle
        found.due.sort(key=lambda file: (file.version[1], file.name))

        if not listing.error:
            found.noted += self._just_gone(listing, unfamiliar, now)
            found.forgotten = [name for name in self._long_gone(now) if name not in listing.files]
        return found

    def _just_gone(self, listing: Listing, unfamiliar: list[tuple[str, Version]], now: int) -> list[Handled]:
        """Return the handled files that the listing lacks. It counts first, as mostly none has gone."""
        present = self._present
        new = sum(name not in present for name, _ in unfamiliar)
        if len(listing.files) - new == len(present):
            return []
        return [Handled(name, present[name], gone_at=now) for name in present if name not in listing.files]

    def _is_a_copy(self, unfamiliar: list[tuple[str, Version]]) -> bool:
        """Say whether all its files were replaced at once. A restored folder may get its old inode again."""
        present = self._present
        replaced = sum(name in present and _is_replaced(present[name], found) for name, found in unfamiliar)
        return replaced == len(present) >= _FEWEST_IN_A_COPY

    def _long_gone(self, now: int) -> list[str]:
        return [name for name, _, gone_at in self._gone.values() if now - (gone_at or now) > REMEMBERED_FOR]
