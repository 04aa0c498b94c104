"""Tries as processes of this machine that outlive the engine.

A try's wrapper keeps its marker file locked while it lives. It writes its pid there before the
command starts, and the exit code after it ends. That tells any later engine how far the try got.
"""

import errno
import os
import shutil
import subprocess
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import psutil

from batchdeck.executors.base import Running
from batchdeck.executors.local.commands import Command, preamble, prepare
from batchdeck.executors.local.processes import Census, boot_id
from batchdeck.executors.local.results import add_to_log, advice_after, read_outputs
from batchdeck.executors.local.wrapper import WRAPPER
from batchdeck.executors.waker import Waker
from batchdeck.home.locks import is_held, try_lock
from batchdeck.home.paths import Home
from batchdeck.model.errors import InvalidInput
from batchdeck.model.nodes import Launch, NodeReason, Result, Try
from batchdeck.nodes.masker import mask

_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)
_TOO_LARGE = "Its parameters and the outputs of earlier nodes overflow its environment; pass data in files."
_WRITTEN_REASONS = {reason.value: reason for reason in (NodeReason.WHEN, NodeReason.NOT_STARTED)}
_ADOPTED_POLL_SECONDS = 0.1  # the exit of a try that another engine started wakes no one
_SUFFIXES = ("out", "script", "progress", "declined", "marker")


class _Marks(NamedTuple):
    """What a wrapper has written to its marker so far."""

    pid: str = ""
    ending: str = ""  # an exit code, or why there is none


class LocalExecutor:
    trouble = None  # a try that cannot start raises instead

    def __init__(self, home: Home, waker: Waker, scratch: Path | None = None) -> None:
        """Run tries in this home. A worker gives a `scratch` folder for markers and logs, which it ships."""
        self._home = home
        self._waker = waker
        self._scratch = scratch
        self._markers = scratch or home.markers
        self._children: dict[int, subprocess.Popen[bytes]] = {}
        self._census = Census()
        self._told_to_end: dict[int, set[psutil.Process]] = {}
        self.origin = self._origin()

    def start(self, attempt: Try, launch: Launch) -> None:
        """Start the try, unless its marker shows that it has been started.

        This raises OSError if the machine is short of something just now, and the try stays unstarted.
        """
        if not self._markers.is_dir():  # someone deleted the folder
            self.origin = self._origin()
        marker = try_lock(self._marker(attempt.id))
        if marker is None:
            return
        try:
            if not os.fstat(marker).st_size:
                self._begin(attempt, launch, marker)
        finally:
            os.close(marker)  # never unlocked: the wrapper shares it

    def refresh(self, open_tries: Collection[int]) -> float | None:
        if all(try_id in self._children for try_id in open_tries):
            return None
        return _ADOPTED_POLL_SECONDS

    def poll(self, attempt: Try) -> Result | Running | None:
        """Return how the try stands, or None if it is certain that it never started.

        The marker is read only once its wrapper is known to have gone, so it cannot change any more.
        """
        child = self._children.get(attempt.id)
        if self._wrapper_lives(attempt.id, child):
            return Running(attempt.started_at)
        marks = self._marks(attempt.id)
        ending = marks.ending
        if not ending and child and child.returncode >= 0:
            ending = str(child.returncode)
        was_cut_short = attempt.signaled_at or not ending
        if was_cut_short and self._has_survivors(attempt):
            return Running(attempt.started_at)
        if ending:
            return self._result(attempt, ending)
        may_have_started = child or marks.pid or self._marker_was_deleted(attempt)
        if attempt.origin == self.origin and not may_have_started:
            return None
        return Result(reason=NodeReason.LOST, committed=self._committed(attempt.id))

    def signal(self, attempt: Try, *, kill: bool) -> None:
        """Send TERM to each process once or, with `kill`, KILL.

        The first call sends TERM even then, as an engine that has just adopted the try may be the first to
        signal it. KILL spares the wrapper, so that it can record how the command ended.
        """
        told = self._told_to_end.setdefault(attempt.id, set())
        processes = self._processes(attempt.id)
        spared = self._wrapper_pid(attempt.id) if len(processes) > 1 else None
        for process in sorted(processes, key=lambda process: process.pid):
            with suppress(psutil.Error):  # it may have just ended
                if kill and told and process.pid != spared:
                    process.kill()
                elif process not in told:
                    process.terminate()
        told |= processes

    def abandon(self) -> None:
        """Destroy every try that has not ended."""
        for marker in self._markers.glob("*.marker"):
            try_id = int(marker.stem)
            if not self._marks(try_id).ending:
                self.destroy(try_id)

    def destroy(self, try_id: int) -> None:
        """Kill all of a try's processes. The wrapper goes first, so it leaves no result and is found lost."""
        wrapper = self._wrapper_pid(try_id)
        while processes := self._processes(try_id):
            for process in sorted(processes, key=lambda process: process.pid != wrapper):
                with suppress(psutil.Error):  # it may have just ended
                    process.kill()
            time.sleep(0.06)

    def forget(self, attempt: Try) -> None:
        base = self._base(attempt.id)
        child = self._children.pop(attempt.id, None)
        if child:
            self._let_go(child)
        self._told_to_end.pop(attempt.id, None)
        self._census.forget(base)
        for suffix in _SUFFIXES:
            _remove(f"{base}.{suffix}")

    def sweep(self, open_tries: Collection[int]) -> None:
        """Remove the markers of tries whose result was committed just before a crash."""
        for file in self._markers.iterdir():
            if file.stem.isdigit() and int(file.stem) not in open_tries:
                _remove(str(file))

    def close(self) -> None:
        for child in self._children.values():
            self._let_go(child)

    def _origin(self) -> str:
        """Return a name for this boot and this folder of markers.

        Markers are not synced, so they count only within one boot and one unbroken folder.
        """
        self._markers.mkdir(parents=True, exist_ok=True)
        token = self._markers / "folder.id"
        if not _read(str(token)):
            token.write_text(os.urandom(8).hex())
        return f"{boot_id()}/{self._markers.stat().st_ino}/{token.read_text()}"

    def _base(self, try_id: int) -> str:
        """Return the path of the try's files, without a suffix. It also marks the try's processes."""
        return f"{self._markers}/{try_id}"

    def _marker(self, try_id: int) -> str:
        return f"{self._base(try_id)}.marker"

    def _marks(self, try_id: int) -> _Marks:
        return _Marks(*_read(self._marker(try_id)).split()[:2])

    def _wrapper_pid(self, try_id: int) -> int | None:
        child = self._children.get(try_id)
        if child:
            return child.pid
        written = self._marks(try_id).pid
        return int(written) if written.isdigit() else None

    def _processes(self, try_id: int) -> set[psutil.Process]:
        return self._census.of_try(self._base(try_id), self._wrapper_pid(try_id))

    def _wrapper_lives(self, try_id: int, child: subprocess.Popen[bytes] | None) -> bool:
        if child:
            return child.poll() is None
        return is_held(Path(self._marker(try_id)))

    def _has_survivors(self, attempt: Try) -> bool:
        is_of_this_boot = attempt.origin.startswith(boot_id())
        return is_of_this_boot and bool(self._processes(attempt.id))

    def _marker_was_deleted(self, attempt: Try) -> bool:
        """Say whether there is a log without a marker. The marker is always made first."""
        return not Path(self._marker(attempt.id)).exists() and self.log_path(attempt).exists()

    def _committed(self, try_id: int) -> list[str]:
        """Return what the try noted as done, for the next try to pass over."""
        return _read(f"{self._base(try_id)}.progress").split()

    def log_path(self, attempt: Try) -> Path:
        if self._scratch:
            return self._scratch / f"{attempt.id}.log"
        return self._home.log_of(attempt.id)

    def _begin(self, attempt: Try, launch: Launch, marker: int) -> None:
        """Spawn the try's wrapper. If it can never start, say so in its log and its marker."""
        base = self._base(attempt.id)
        path = self.log_path(attempt)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with path.open("ab", buffering=0) as log:
            if log.tell():  # an engine died after writing the preamble
                log.truncate(0)
            try:
                command = prepare(self._home, launch, base)
                log.write(mask(preamble(launch, base), command.masked).encode())
                self._spawn(attempt, command, marker, log.fileno())
            except (InvalidInput, OSError, ValueError) as error:
                if isinstance(error, OSError) and error.errno in _SHORTAGES:
                    raise
                log.write(f"The node could not start. {_explain(error)}\n".encode())
                os.write(marker, f"none\n{NodeReason.NOT_STARTED}\n".encode())
                self._waker.wake()

    def _spawn(self, attempt: Try, command: Command, marker: int, log: int) -> None:
        child = subprocess.Popen(
            ["/bin/sh", "-c", WRAPPER, "batchdeck", *command.argv],
            stdin=marker,
            stdout=log,
            stderr=subprocess.PIPE,
            bufsize=0,
            cwd=command.workdir,
            env=command.env,
            start_new_session=True,
        )
        self._children[attempt.id] = child

        def reap() -> None:
            if child.stderr and not child.stderr.read(4096):
                self._let_go(child)
                child.wait()

        if child.stderr:
            self._waker.watch(child.stderr.fileno(), reap)

    def _let_go(self, child: subprocess.Popen[bytes]) -> None:
        if child.stderr and not child.stderr.closed:
            self._waker.unwatch(child.stderr.fileno())
            child.stderr.close()

    def _ended_at(self, attempt: Try) -> int | None:
        """Return when an adopted try ended, which may be long ago. For any other, None stands for now."""
        if attempt.id in self._children or attempt.signaled_at:
            return None
        written_at = os.stat(self._marker(attempt.id)).st_mtime_ns // 1_000_000
        return max(written_at, attempt.started_at)

    def _result(self, attempt: Try, ending: str) -> Result:
        ended_at = self._ended_at(attempt)
        if not ending.isdigit():
            return Result(reason=_WRITTEN_REASONS.get(ending, NodeReason.LOST), ended_at=ended_at)
        exit_code = int(ending)
        result = Result(exit_code, ended_at=ended_at)
        log = self.log_path(attempt)
        if exit_code:
            result = replace(result, committed=self._committed(attempt.id))
            advice = advice_after(exit_code, log)
            if advice:
                add_to_log(log, advice)
        try:
            return replace(result, outputs=read_outputs(f"{self._base(attempt.id)}.out"))
        except InvalidInput as error:
            if exit_code:  # its own failure is the news, and may have cut a value short
                return result
            add_to_log(log, str(error))
            return replace(result, reason=NodeReason.BAD_OUTPUT)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno == errno.E2BIG:
        return _TOO_LARGE
    return str(error)


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
    except OSError:  # a node made a folder of its output file
        shutil.rmtree(path, ignore_errors=True)


def _read(path: str) -> str:
    """Return the file's text, which is empty if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""
