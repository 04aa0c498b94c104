"""Finding every process of a try, whichever process group or session it has moved to."""

import os
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from signal import SIGCONT, Signals
from typing import NamedTuple

# Every process of a try inherits these two, even one that leaves its session.
TRY_KEY = "BATCHDECK_TRY_KEY"  # stays true when the home is moved; tries that 0.1.0 started have none
TRY_MARK = "BATCHDECK_TRY_MARK"  # where its files lay when it started

_FRESH_FOR_SECONDS = 0.1
_MOST_LISTINGS = 4
_GONE_OR_NOT_OURS = (FileNotFoundError, ProcessLookupError, PermissionError)


@cache
def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


class Process(NamedTuple):
    """One process, which its start tells from a later one with the same pid."""

    pid: int
    started: int  # in clock ticks since the boot

    def send(self, *signals: Signals) -> None:
        """Send the signals, unless it has ended."""
        with suppress(*_GONE_OR_NOT_OURS):
            status = _status_of(self.pid)
            if status and status.process == self:
                for signal in signals:
                    os.kill(self.pid, signal)


class Births(NamedTuple):
    """How far the machine had got in starting processes, at one moment."""

    tick: int
    last_pid: int  # orders those of the same tick

    @classmethod
    def so_far(cls) -> "Births":
        tick = int(time.clock_gettime(time.CLOCK_BOOTTIME) * os.sysconf("SC_CLK_TCK"))
        return cls(tick, int(Path("/proc/loadavg").read_text().split()[-1]))

    def include(self, process: Process) -> bool:
        return (process.started, process.pid) <= (self.tick, self.last_pid)


class Signs(NamedTuple):
    """What the processes of one try are known by."""

    try_id: int
    key: str
    first_key: str  # differs from `key` if the folder of markers has been replaced since it started
    mark: str
    wrapper: int | None


class _Status(NamedTuple):
    process: Process
    parent: int
    session: int
    is_suspended: bool


class _Seen(NamedTuple):
    process: Process
    key: str | None
    mark: str | None


class _Snapshot:
    """The machine's living processes at one moment, indexed so that a try costs only its own."""

    def __init__(self) -> None:
        self._by_pid: dict[int, _Seen] = {}
        self._by_key: dict[str | None, list[_Seen]] = defaultdict(list)
        self._by_mark: dict[str | None, list[_Seen]] = defaultdict(list)
        self._by_session: dict[int, list[_Seen]] = defaultdict(list)
        self._by_parent: dict[int, list[_Seen]] = defaultdict(list)
        listed = {str(os.getpid())}
        for _ in range(_MOST_LISTINGS):  # a process may fork and end between the listing and its turn
            new = set(os.listdir("/proc")) - listed
            if not new:
                break
            listed |= new
            for name in filter(str.isdigit, new):
                self._add(int(name))
        self.taken_at = time.monotonic()

    def members(self, signs: Signs, known: set[Process]) -> set[Process]:
        """Return those that bear the try's signs or were found before, and their descendants."""
        found = list(self._by_key[signs.key])
        found += [seen for seen in self._by_mark[signs.mark] if seen.key in (None, signs.first_key)]
        found += self._around_wrapper(signs)
        for process in known:
            seen = self._by_pid.get(process.pid)
            if seen and seen.process == process:
                found.append(seen)
        members = set()
        while found:
            process = found.pop().process
            if process not in members:
                members.add(process)
                found += self._by_parent[process.pid]
        return members

    def _around_wrapper(self, signs: Signs) -> list[_Seen]:
        """Return the wrapper's session, unless its pid has passed to a stranger."""
        if signs.wrapper is None:
            return []
        session = self._by_session[signs.wrapper]
        leader = self._by_pid.get(signs.wrapper)
        if leader is None:
            return [seen for seen in session if seen.key is None]
        if leader.key in (signs.key, signs.first_key):
            return session
        if leader.key is None and leader.mark and leader.mark.endswith(f"/{signs.try_id}"):
            # 0.1.0 started it, and the home may have been moved since.
            return session + [seen for seen in self._by_mark[leader.mark] if seen.key is None]
        return []

    def _add(self, pid: int) -> None:
        status = _status_of(pid)
        if status is None:
            return
        environment = b"\0" + _read(pid, "environ")
        seen = _Seen(status.process, _value_in(environment, TRY_KEY), _value_in(environment, TRY_MARK))
        self._by_pid[pid] = seen
        self._by_key[seen.key].append(seen)
        self._by_mark[seen.mark].append(seen)
        self._by_session[status.session].append(seen)
        self._by_parent[status.parent].append(seen)


class Census:
    """One snapshot of the machine's processes serves all the tries that are asked about for a moment."""

    def __init__(self) -> None:
        self._snapshot: _Snapshot | None = None
        self._known: dict[int, set[Process]] = {}

    def of_try(self, signs: Signs) -> set[Process]:
        """Return the try's processes. Some may have ended just now, but an empty answer is final."""
        if self._snapshot is None or time.monotonic() - self._snapshot.taken_at > _FRESH_FOR_SECONDS:
            self._snapshot = _Snapshot()
        members = self._snapshot.members(signs, self._known.get(signs.try_id, set()))
        self._known[signs.try_id] = members  # an orphan with a new session and environment has no other sign
        return members

    def expire(self) -> None:
        """Have the next answer come from a new snapshot, as it must once a try has started."""
        self._snapshot = None

    def forget(self, try_id: int) -> None:
        self._known.pop(try_id, None)


def continue_if_suspended(pid: int) -> bool:
    """Have the process go on, and say whether it was suspended."""
    status = _status_of(pid)
    if status is None or not status.is_suspended:
        return False
    status.process.send(SIGCONT)
    return True


def continue_helpers(pid: int) -> None:
    """Continue a wrapper and Batchdeck's own processes below it, which pass on how the command ended.

    The command is left as it is, since a person may have suspended it on purpose.
    """
    if _is_helper(pid):
        continue_if_suspended(pid)
        for child in _read(pid, f"task/{pid}/children").split():
            continue_helpers(int(child))


def _is_helper(pid: int) -> bool:
    match _read(pid, "cmdline").split(b"\0"):
        case [b"/bin/sh", b"-c", _, b"batchdeck" | b"when", *_]:
            return True
        case [_, b"-I", b"-S", program, *_]:
            return program.endswith(b"masker.py")
    return False


def _status_of(pid: int) -> _Status | None:
    """Return what /proc/PID/stat says, or None if the process has ended."""
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    if not fields:
        return None
    state, parent, _, session = fields[:4]
    threads, started = int(fields[17]), int(fields[19])
    if state in (b"Z", b"X") and threads <= 1:  # other threads may outlive the first
        return None
    return _Status(Process(pid, started), int(parent), int(session), is_suspended=state == b"T")


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read()
    except _GONE_OR_NOT_OURS:
        return b""


def _value_in(environment: bytes, name: str) -> str | None:
    _, found, rest = environment.partition(f"\0{name}=".encode())
    if not found:
        return None
    return os.fsdecode(rest.partition(b"\0")[0])
