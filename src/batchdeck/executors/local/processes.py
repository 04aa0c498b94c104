"""Finding every process of a try, whichever process group or session it has moved to."""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from batchdeck.executors.local.commands import TRY_MARK

_FRESH_FOR_SECONDS = 0.05


@cache
def boot_id() -> str:
    file = Path("/proc/sys/kernel/random/boot_id")
    if file.exists():
        return file.read_text().strip()
    return str(psutil.boot_time())


class _Seen(NamedTuple):
    process: psutil.Process
    parent: int
    session: int
    mark: str | None


class Census:
    """One look at the machine's processes serves all the tries that are being stopped."""

    def __init__(self) -> None:
        self._taken_at = 0.0
        self._seen: dict[int, _Seen] = {}
        self._known: dict[str, set[psutil.Process]] = {}

    def of_try(self, mark: str, wrapper: int | None) -> set[psutil.Process]:
        """Return the try's living processes. An empty answer is never from an earlier look."""
        if time.monotonic() - self._taken_at < _FRESH_FOR_SECONDS:
            members = self._members(mark, wrapper)
            if members:
                return members
        self._take()
        return self._members(mark, wrapper)

    def forget(self, mark: str) -> None:
        self._known.pop(mark, None)

    def _members(self, mark: str, wrapper: int | None) -> set[psutil.Process]:
        """Return those with the mark, in the wrapper's session or found before, and their descendants."""
        leader = self._seen.get(wrapper or 0)
        session = wrapper if leader is None or leader.mark == mark else None  # else its pid was reused
        known = self._known.setdefault(mark, set())
        pids = {
            pid
            for pid, seen in self._seen.items()
            if seen.mark == mark or seen.session == session or seen.process in known
        }
        while children := {pid for pid, seen in self._seen.items() if seen.parent in pids} - pids:
            pids |= children
        members = {self._seen[pid].process for pid in pids - {os.getpid()}}
        known |= members  # an orphan with a new session and environment can only be remembered
        return members

    def _take(self) -> None:
        self._seen = {}
        for pid in psutil.pids():
            with suppress(psutil.Error, ProcessLookupError, PermissionError):  # it has gone, or is not ours
                process = psutil.Process(pid)
                with process.oneshot():
                    if process.status() != psutil.STATUS_ZOMBIE:
                        self._seen[pid] = _Seen(process, process.ppid(), os.getsid(pid), _mark_of(process))
        self._taken_at = time.monotonic()


def _mark_of(process: psutil.Process) -> str | None:
    try:
        return process.environ().get(TRY_MARK)
    except (psutil.Error, OSError):
        return None
