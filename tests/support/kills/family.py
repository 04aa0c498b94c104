"""The processes of one round: starting them as forks, and finding them and all that they start."""

import ctypes
import os
import signal
import sys
import termios
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from batchdeck.cli.main import main

_PR_SET_CHILD_SUBREAPER = 36


class Member(NamedTuple):
    pid: int
    kind: str | None
    words: list[str]


class Family:
    """Orphans become children of this process, so its descendants are all of the round and nothing else."""

    def __init__(self):
        assert ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        self.exits = {}
        self.members = []
        self._screens = {}

    def start(self, home, words, log, *, first=None):
        """Fork a command, which calls `first` before it begins. With no words, it is the dashboard."""
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        screen = None
        if not words:
            os.close(output)
            screen, output = os.openpty()
            termios.tcsetwinsize(output, (24, 80))
            os.set_blocking(screen, False)
        pid = os.fork()
        if pid == 0:
            _become_command(home, words, output, first)
        os.close(output)
        self.exits.pop(pid, None)
        if screen:
            self._screens[pid] = screen, log
        return pid

    def look(self):
        """Collect exits, log what the dashboards have drawn, and list who lives."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                self.exits[ended[0]] = os.waitstatus_to_exitcode(ended[1])
        for pid, (screen, log) in list(self._screens.items()):
            with suppress(OSError), open(log, "ab") as copy:
                while drawn := os.read(screen, 65536):
                    copy.write(drawn)
            if pid in self.exits:
                os.close(screen)
                del self._screens[pid]
        self.members = list(_below(os.getpid(), None))

    def of_kind(self, kind):
        return [member.pid for member in self.members if member.kind == kind]

    def living(self, pid):
        """Return the process, if it is a descendant that has not ended."""
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            is_ours = os.getpid() in [parent.pid for parent in process.parents()]
            if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def send(self, pid, number):
        """Signal a descendant, and return it. Return None if it has ended."""
        process = self.living(pid)
        with suppress(psutil.NoSuchProcess):
            if process:
                process.send_signal(number)
                return process
        return None

    def close(self):
        self.look()
        while self.members:
            for member in self.members:
                self.send(member.pid, signal.SIGKILL)
            self.look()


def state_of(pid):
    """Return R for a process that wants a core, T for a suspended one, and so on."""
    return _read(f"/proc/{pid}/stat").rpartition(") ")[2][:1]


def variable_of(pid, name):
    """Return a variable from the environment of a process, which is empty if it has none such."""
    return _read(f"/proc/{pid}/environ").partition(f"{name}=")[2].partition("\0")[0]


def _below(parent, parent_kind):
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in os.listdir(f"/proc/{parent}/task"):
            for pid in map(int, _read(f"/proc/{parent}/task/{thread}/children").split()):
                words = _read(f"/proc/{pid}/cmdline").split("\0")
                kind = _kind_of(words, parent_kind)
                # Between its fork and its exec, a child still looks like its parent.
                yield Member(pid, None if kind == parent_kind else kind, words)
                yield from _below(pid, kind)


def _kind_of(words, parent_kind):
    match words:
        case ["/bin/sh", "-c", _, "batchdeck", *_]:
            return "wrapper"
        case ["/bin/sh", "-c", script, *_] if "$PULSE" in script:
            return "keeper"
        case [_, "-I", "-S", program, *_] if program.endswith("masker.py"):
            return "masker"
        case [_, "-P", "-m", "batchdeck.nodes", node_type, *_]:
            return node_type
        case [_, "-P", "-m", "batchdeck.executors.looks", *_]:
            return "asker"
        case [_, "-P", "-m", "batchdeck.executors.celery.watchdog", *_]:
            return "watchdog"
        case [_, "-u", "-c", *_]:
            return "python"
        case [program, *_] if program.endswith("sh") and parent_kind in ("wrapper", "masker"):
            return "shell"
    return None


def _read(path):
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return ""


def _become_command(home: Path, words, output, first):
    status = 1
    try:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY) if words else output, 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.closerange(3, 1024)
        if not words:  # Python has noted that the old ones were files, in which it could seek
            sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
            sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
            sys.stderr = sys.__stderr__ = os.fdopen(2, "w", closefd=False)
        os.chdir(home)
        os.environ["BATCHDECK_HOME"] = str(home)
        sys.argv = ["batchdeck", *map(str, words)]
        if first:
            first()
        main()
        status = 0
    except SystemExit as ending:
        status = ending.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
        finally:
            os._exit(status)
