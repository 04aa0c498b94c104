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

_PASSING = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)
_TOO_LARGE = "Its parameters and the outputs of earlier nodes overflow its environment; pass data in files."
_WRITTEN_REASONS = {reason.value: reason for reason in (NodeReason.WHEN, NodeReason.NOT_STARTED)}
_SUFFIXES = ("out", "script", "progress", "declined", "marker")


class _Marks(NamedTuple):
    pid: str = ""
    ending: str = ""  # an exit code, or why there is none


class LocalExecutor:
    trouble = None  # a try that cannot start raises instead

    def __init__(self, home: Home, waker: Waker, scratch: Path | None = None) -> None:
        """A worker gives a `scratch` folder for markers and logs, which it ships to the store."""
        self._home, self._waker, self._scratch = home, waker, scratch
        self._markers = scratch or home.markers
        self._children: dict[int, subprocess.Popen[bytes]] = {}
        self._census = Census()
        self._told_to_end: dict[int, set[psutil.Process]] = {}
        self.origin = self._origin()

    def start(self, attempt: Try, launch: Launch) -> None:
        """Raises OSError if the machine is short of something just now; the try stays unstarted."""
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
        return None if all(key in self._children for key in open_tries) else 0.1

    def poll(self, attempt: Try) -> Result | Running | None:
        child, marker = self._children.get(attempt.id), Path(self._marker(attempt.id))
        if child.poll() is None if child else is_held(marker):
            return Running(attempt.started_at)
        marks = self._marks(attempt.id)
        ending = marks.ending or (str(child.returncode) if child and child.returncode >= 0 else "")
        may_have_survivors = (attempt.signaled_at or not ending) and attempt.origin.startswith(boot_id())
        if may_have_survivors and self._processes(attempt.id):
            return Running(attempt.started_at)
        if ending:
            return self._result(attempt, ending)
        # The marker is made before the log, so a log without one means that someone deleted it.
        may_have_started = child or marks.pid or (not marker.exists() and self.log_path(attempt).exists())
        if attempt.origin == self.origin and not may_have_started:
            return None
        return Result(reason=NodeReason.LOST, committed=_read(f"{self._base(attempt.id)}.progress").split())

    def signal(self, attempt: Try, *, kill: bool) -> None:
        """Each process gets TERM once. The wrapper is spared KILL, so it can record how the command ended."""
        told = self._told_to_end.setdefault(attempt.id, set())
        processes = self._processes(attempt.id)
        wrapper = self._wrapper_pid(attempt.id) if len(processes) > 1 else None
        for process in sorted(processes, key=lambda one: one.pid):
            with suppress(psutil.Error):
                if kill and told and process.pid != wrapper:
                    process.kill()
                elif process not in told:
                    process.terminate()
        told |= processes

    def abandon(self) -> None:
        for try_id in (int(marker.stem) for marker in self._markers.glob("*.marker")):
            if not self._marks(try_id).ending:
                self.destroy(try_id)

    def destroy(self, try_id: int) -> None:
        """Kills its wrapper first, so that it leaves no result and is found lost."""
        wrapper = self._wrapper_pid(try_id)
        while processes := self._processes(try_id):
            for process in sorted(processes, key=lambda one: one.pid != wrapper):
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.06)

    def forget(self, attempt: Try) -> None:
        base = self._base(attempt.id)
        if child := self._children.pop(attempt.id, None):
            self._let_go(child)
        self._told_to_end.pop(attempt.id, None)
        self._census.forget(base)
        for suffix in _SUFFIXES:
            _remove(f"{base}.{suffix}")

    def sweep(self, open_tries: Collection[int]) -> None:
        """Removes the markers of tries whose result was committed just before a crash."""
        for file in self._markers.iterdir():
            if file.stem.isdigit() and int(file.stem) not in open_tries:
                _remove(str(file))

    def close(self) -> None:
        for child in self._children.values():
            self._let_go(child)

    def _origin(self) -> str:
        """Markers are not synced, so they count only within one boot and one unbroken folder."""
        self._markers.mkdir(parents=True, exist_ok=True)
        token = self._markers / "folder.id"
        if not _read(str(token)):
            token.write_text(os.urandom(8).hex())
        return f"{boot_id()}/{self._markers.stat().st_ino}/{token.read_text()}"

    def _base(self, try_id: int) -> str:
        return f"{self._markers}/{try_id}"

    def _marker(self, try_id: int) -> str:
        return f"{self._base(try_id)}.marker"

    def _marks(self, try_id: int) -> _Marks:
        return _Marks(*_read(self._marker(try_id)).split()[:2])

    def _wrapper_pid(self, try_id: int) -> int | None:
        child, written = self._children.get(try_id), self._marks(try_id).pid
        return child.pid if child else int(written) if written.isdigit() else None

    def _processes(self, try_id: int) -> set[psutil.Process]:
        return self._census.of_try(self._base(try_id), self._wrapper_pid(try_id))

    def log_path(self, attempt: Try) -> Path:
        return self._scratch / f"{attempt.id}.log" if self._scratch else self._home.log_of(attempt.id)

    def _begin(self, attempt: Try, launch: Launch, marker: int) -> None:
        base, path = self._base(attempt.id), self.log_path(attempt)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with path.open("ab", buffering=0) as log:
            if log.tell():  # an engine died after writing the preamble
                log.truncate(0)
            try:
                command = prepare(self._home, launch, base)
                log.write(mask(preamble(launch, base), command.masked).encode())
                self._spawn(attempt, command, marker, log.fileno())
            except (InvalidInput, OSError, ValueError) as error:
                if isinstance(error, OSError) and error.errno in _PASSING:
                    raise
                cause = _TOO_LARGE if isinstance(error, OSError) and error.errno == errno.E2BIG else error
                log.write(f"The node could not start. {cause}\n".encode())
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

    def _result(self, attempt: Try, written: str) -> Result:
        base, ended_at = self._base(attempt.id), None
        if attempt.id not in self._children and not attempt.signaled_at:  # it may have ended long ago
            ended_at = max(os.stat(f"{base}.marker").st_mtime_ns // 1_000_000, attempt.started_at)
        if not written.isdigit():
            return Result(reason=_WRITTEN_REASONS.get(written, NodeReason.LOST), ended_at=ended_at)
        result = Result(int(written), ended_at=ended_at)
        log = self.log_path(attempt)
        if result.exit_code:
            result = replace(result, committed=_read(f"{base}.progress").split())
            if advice := advice_after(int(written), log):
                add_to_log(log, advice)
        try:
            return replace(result, outputs=read_outputs(f"{base}.out"))
        except InvalidInput as error:
            if result.exit_code:  # its own failure is the news, and may have cut a value short
                return result
            add_to_log(log, str(error))
            return replace(result, reason=NodeReason.BAD_OUTPUT)


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
    except OSError:  # a node made a folder of its output file
        shutil.rmtree(path, ignore_errors=True)


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""
