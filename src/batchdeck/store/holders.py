"""Who holds the store's write lock, in words that let a person end it."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from batchdeck.model.records import record

NAMED_AFTER_SECONDS = 2  # of waiting for the lock

# A line of /proc/locks, such as "1: FLOCK  ADVISORY  WRITE 72 fe:00:1016 0 EOF". A waiter's has an arrow.
_WRITE_LOCK = re.compile(r"^\d+: \w+ +ADVISORY +WRITE (\d+) \w+:\w+:(\d+) ", re.MULTILINE)

log = logging.getLogger("batchdeck")


@record
class Holder:
    name: str  # such as "`batchdeck deploy` (pid 72)"
    pid: int | None = None  # if it is a process of this machine
    is_stopped: bool = False
    waits_for: str | None = None  # the name of who has locked rows that it needs

    @property
    def words(self) -> str:
        if self.is_stopped:
            return (
                f"{self.name} is stopped and holds the store's lock. "
                f"`kill -CONT {self.pid}` lets it finish; `kill -KILL {self.pid}` undoes its change."
            )
        if self.waits_for:
            return f"{self.waits_for} has locked rows of the store, for which {self.name} waits."
        return f"{self.name} holds the store's lock."


def say_who_is_waited_for(holder: Holder | None) -> None:
    holder = holder or Holder("Another process")
    log.warning("Waiting: %s", holder.words)


def command_name(words: Sequence[str]) -> str | None:
    """Return "batchdeck deploy" for its command line, and None for another program's.

    The arguments are left out, as they may hold what not everyone is to see.
    """
    names = [Path(word).name for word in words]
    if "batchdeck" not in names:
        return None
    arguments = iter(words[names.index("batchdeck") + 1 :])
    for word in arguments:
        if word == "--home":
            next(arguments, None)
        elif not word.startswith("-"):
            return f"batchdeck {word}"
    return "batchdeck"


def holder_of(file: Path) -> Holder | None:
    """Return the process that has an exclusive lock on the file, if the system tells."""
    try:
        inode = file.stat().st_ino
        locks = _WRITE_LOCK.findall(Path("/proc/locks").read_text())
    except OSError:
        return None
    for pid, locked_inode in locks:
        if int(locked_inode) == inode and _has_open(int(pid), file):
            return _describe(int(pid))
    return None


def _has_open(pid: int, file: Path) -> bool:
    """Say whether the process may have the file open. Another disk's file can have the same inode."""
    try:
        descriptors = list(Path(f"/proc/{pid}/fd").iterdir())
    except OSError as error:
        return isinstance(error, PermissionError)
    for descriptor in descriptors:
        with suppress(OSError):  # it has just been closed
            if os.path.samefile(descriptor, file):
                return True
    return False


def _describe(pid: int) -> Holder | None:
    import psutil

    try:
        process = psutil.Process(pid)
        command = command_name(process.cmdline()) or process.name()
        is_stopped = process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
    except psutil.Error:
        return None
    return Holder(f"`{command}` (pid {pid})", pid, is_stopped)
