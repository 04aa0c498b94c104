"""A worker's folder: its tries' markers and logs, and what its watchdog must know without asking it."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from batchdeck.executors.local.processes import boot_id, continue_if_suspended
from batchdeck.home.locks import is_held, try_lock
from batchdeck.home.paths import Home
from batchdeck.model.nodes import NodeReason

_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_PULSE_WIDTH = 40


def uptime() -> float:
    """Return seconds on a clock that all processes share. It never steps, and runs on through a suspend."""
    return time.clock_gettime(_CLOCK)


class WorkerFolder:
    """What changes often is written in place, so that it also works on a full disk."""

    def __init__(self, home: Home, worker: str) -> None:
        self.home = home
        self.worker = worker
        self.path = home.state / "workers" / worker
        self.pulse = self.path / "pulse"  # the watchdog keeps changing it
        self.keeper_lock = self.path / "keeper.lock"
        self._owner_lock = self.path / "owner.lock"
        self._origin = self.path / "origin"
        self._lease = self.path / "lease"  # its time of modification is the uptime at which the lease ends

    @classmethod
    def on_host(cls, home: Home, host: str) -> list["WorkerFolder"]:
        """Return the folders that this host's workers have made here, and no copy of one."""
        folders = [cls(home, origin.parent.name) for origin in home.state.glob("workers/*/origin")]
        return [
            folder for folder in folders if folder.worker.startswith(f"{host}-") and folder._is_original()
        ]

    @classmethod
    def left_behind(cls, home: Home, host: str) -> list["WorkerFolder"]:
        """Return the folders of this host's workers that have gone, and that no watchdog is clearing up."""
        return [folder for folder in cls.on_host(home, host) if not is_held(folder._owner_lock)]

    def _is_original(self) -> bool:
        try:
            return self._origin.read_text() == self._present_origin()
        except FileNotFoundError:  # it has just been cleared up
            return False

    def _present_origin(self) -> str:
        found = self.path.stat()
        return f"{boot_id()}/{found.st_dev}/{found.st_ino}"

    def create(self) -> None:
        """Make the folder, and own it for as long as this process lives."""
        self.path.mkdir(parents=True)
        self.try_to_own()
        self._lease.touch()
        self.pulse.write_text("")
        self._origin.write_text(self._present_origin())  # last, as it lets other workers find the folder

    def try_to_own(self) -> bool:
        """Own the folder until this process ends, or return False if its owner lives."""
        return try_lock(self._owner_lock) is not None

    def continue_worker(self) -> bool:
        """Continue the worker if it is suspended while it has tries, and say whether it was."""
        _host, pid, _random = self.worker.rsplit("-", 2)
        return self.has_tries() and is_held(self._owner_lock) and continue_if_suspended(int(pid))

    def continue_keeper(self) -> None:
        """Continue the keeper's process group, which does nothing to one that runs."""
        if is_held(self.keeper_lock):
            group = self.keeper_lock.read_text().partition("\n")[0]
            if group.isdigit():
                with suppress(ProcessLookupError):  # it has just ended
                    os.killpg(int(group), signal.SIGCONT)

    def has_tries(self) -> bool:
        return any(self.path.glob("*.marker"))

    def extend_lease(self, until: float) -> None:
        os.utime(self._lease, (until, until))

    def lease_has_ended(self) -> bool:
        return uptime() >= self._lease.stat().st_mtime

    def write_pulse(self) -> None:
        with self.pulse.open("r+") as file:
            file.write(f"{os.getpid()} {uptime():.3f}".ljust(_PULSE_WIDTH) + "\n")

    def watchdog_on_duty(self) -> int | None:
        """Return the pid of the watchdog that wrote the last pulse."""
        words = self.pulse.read_text().split()
        return int(words[0]) if words else None

    def dismiss_guardians(self) -> None:
        """Tell the keeper and the watchdogs that there is nothing left to guard."""
        self.pulse.unlink(missing_ok=True)

    def note_stop(self, try_id: int, reason: NodeReason) -> None:
        """Note why the try is about to be signaled, since its exit code may not show that it was."""
        with suppress(OSError):  # a full disk must not hold back the signal
            self._stop_note(try_id).write_text(reason.value)

    def stop_of(self, try_id: int) -> NodeReason | None:
        note = self._stop_note(try_id)
        if not note.exists():
            return None
        return NodeReason(note.read_text() or NodeReason.LOST.value)

    def stopping_tries(self) -> list[int]:
        return [int(note.stem) for note in self.path.glob("*.stop")]

    def forget_stop(self, try_id: int) -> None:
        self._stop_note(try_id).unlink(missing_ok=True)

    def _stop_note(self, try_id: int) -> Path:
        return self.path / f"{try_id}.stop"
