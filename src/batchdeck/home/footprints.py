"""Telling a home that was moved from one that was copied.

The empty file `anchor` is never written to, and `anchor.json` records where and what it was when the home
was last opened. A copy carries that record along, but has an anchor of its own.
"""

import fcntl
import json
import os
import socket
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from batchdeck.home.paths import STATE_FOLDER, Home, drafting
from batchdeck.model.records import record

_ANCHOR = "anchor"
_RECORD = "anchor.json"
_HEIRS = Path("/var/tmp")  # outside every home, and kept through a reboot
_FS_IOC_GETVERSION = 0x80087601


@record
class Footprint:
    machine: str
    root: str
    device: int
    inode: int
    generation: int  # tells a file from an earlier one with its inode, where the file system counts that
    changed_at: int  # no tool can copy this time

    @classmethod
    def of(cls, home: Home) -> "Footprint | None":
        """Return the footprint that the home has now, or None if it has no anchor to be seen."""
        try:
            with (home.state / _ANCHOR).open("rb", buffering=0) as anchor:
                found = os.fstat(anchor.fileno())
                generation = _generation_of(anchor.fileno())
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return None
        return cls(_this_machine(), str(home.root), found.st_dev, found.st_ino, generation, found.st_ctime_ns)

    @classmethod
    def recorded_in(cls, home: Home) -> "Footprint | None":
        """Return the footprint that the home last had, or None if there is no whole record of it."""
        try:
            return cls(**json.loads((home.state / _RECORD).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def is_same_file(self, other: "Footprint") -> bool:
        """Say whether both are of one anchor.

        Devices, paths and host names change with a mount or a container, so they do not count. Some mounts
        renumber inodes, and `chown` changes the time, so either of those will do.
        """
        has_same_inode = (self.inode, self.generation) == (other.inode, other.generation)
        return has_same_inode or self.changed_at == other.changed_at


def record_footprint(home: Home) -> None:
    """Note that this home is where it belongs."""
    with suppress(FileExistsError):
        (home.state / _ANCHOR).touch(exist_ok=False)
    footprint = Footprint.of(home)
    if footprint:
        with drafting(home.state / _RECORD) as draft:
            draft.write_text(json.dumps(asdict(footprint)))


def is_copy(last: Footprint, present: Footprint, pids: Iterable[int]) -> bool:
    """Say whether a home is a copy of the one that left the `last` footprint, in which `pids` were at work.

    A move to another file system is a copy whose original is gone. On another machine no one can see
    that, so there it counts as a copy. Within one file system, a move makes no new files.
    """
    if present.is_same_file(last):
        # A snapshot keeps the inode and the time, so only a second anchor in the old place gives it away.
        left = Footprint.of(Home(Path(last.root)))
        return left == last and left.device != present.device
    if present.machine != last.machine or present.device == last.device:
        return True
    others = (Footprint.of(Home(root)) for root in _places_to_look(Path(last.root), pids))
    return any(other and other.is_same_file(last) for other in others)


def claim_to_be_heir(last: Footprint, present: Footprint) -> bool:
    """Say whether this home is the first to take the place of an original that has gone.

    Several homes may have been made from it, and only one of them can be the moved one.
    """
    claim = _HEIRS / f"batchdeck-heir-{last.inode}-{last.changed_at}"
    heir = f"{present.inode}-{present.changed_at}"
    try:
        with suppress(FileExistsError):
            claim.symlink_to(heir)  # a link is made with its text in one step
        return claim.readlink().name == heir
    except OSError:  # no one can tell, and to pause is the safe side
        return False


def _places_to_look(last_root: Path, pids: Iterable[int]) -> Iterator[Path]:
    """Yield the folders where the original may be. It may have been renamed or moved since the copy."""
    yield last_root
    for pid in pids:
        with suppress(OSError):  # it has ended, or is another user's
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                folders = descriptor.readlink().parents
                yield from (folder.parent for folder in folders if folder.name == STATE_FOLDER)
    with suppress(OSError):  # the folder above has gone too
        yield from last_root.parent.iterdir()


def _generation_of(descriptor: int) -> int:
    try:
        answer = fcntl.ioctl(descriptor, _FS_IOC_GETVERSION, bytes(8))
    except OSError:  # this file system keeps none
        return 0
    return int(struct.unpack_from("I", answer)[0])


def _this_machine() -> str:
    try:
        machine_id = Path("/etc/machine-id").read_text().strip()
    except OSError:  # many containers have none
        machine_id = ""
    return f"{socket.gethostname()}/{machine_id}"
