"""Tries as processes of this machine that outlive the engine.

A try's wrapper keeps its marker file locked while it lives. It writes its pid there before the
command starts, and the exit code after it ends. That tells any later engine how far the try got.
"""

import errno
import os
import subprocess
import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGTERM

from batchdeck.executors.base import KILL_AFTER, Running
from batchdeck.executors.local.called_scripts import note_scripts
from batchdeck.executors.local.commands import Command, preamble, prepare
from batchdeck.executors.local.files import TryFiles, read_text, remove
from batchdeck.executors.local.processes import (
    TRY_KEY,
    Births,
    Census,
    Process,
    Signs,
    boot_id,
    continue_helpers,
)
from batchdeck.executors.local.results import add_to_log, advice_after, outputs_so_far, read_outputs
from batchdeck.executors.waker import Waker
from batchdeck.home.locks import is_held, try_lock
from batchdeck.home.paths import Home
from batchdeck.logs import FileLog
from batchdeck.model.errors import InvalidInput
from batchdeck.model.nodes import COULD_NOT_START, Launch, NodeReason, Result, Try
from batchdeck.model.times import SECOND
from batchdeck.nodes.masker import mask

_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)
_TOO_LARGE = "Its parameters and the outputs of earlier nodes overflow its environment; pass data in files."
_WRITTEN_REASONS = {reason.value: reason for reason in (NodeReason.WHEN, NodeReason.NOT_STARTED)}
_GOOD_ENDINGS = ("0", NodeReason.WHEN.value, NodeReason.NOT_STARTED.value)
_POLL_SECONDS = 0.1  # only the exit of a wrapper that this process started wakes it
_HELPERS_SECONDS = 2.0  # between two looks for suspended wrappers and maskers
_LEFTOVERS_GRACE = SECOND  # for a `tee` to write out why the command failed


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
        self._told_to_end: dict[int, set[Process]] = {}
        self._births_at_term: dict[int, Births] = {}
        self._leftovers_since: dict[int, float] = {}  # on the monotonic clock
        self._helpers_seen_at = time.monotonic()
        self.origin = self._origin()

    def start(self, attempt: Try, launch: Launch) -> None:
        """Start the try, unless its marker shows that it has been started.

        This raises OSError if the machine is short of something just now, and the try stays unstarted.
        """
        if not self._markers.is_dir():
            self._home.state.stat()  # a folder that was deleted is made again, but not a home that was moved
            self.origin = self._origin()
        marker = try_lock(self._files(attempt.id).marker)
        if marker is None:
            return
        try:
            if not os.fstat(marker).st_size:
                self._begin(attempt, launch, marker)
        finally:
            os.close(marker)  # never unlocked: the wrapper shares it

    def refresh(self, open_tries: Collection[int]) -> float | None:
        self._census.expire()
        self._continue_helpers(open_tries)
        if not self._leftovers_since and all(try_id in self._children for try_id in open_tries):
            return _HELPERS_SECONDS
        return _POLL_SECONDS

    def poll(self, attempt: Try) -> Result | Running | None:
        """Return how the try stands, or None if it is certain that it never started.

        The marker is read only once its wrapper is known to have gone, so it cannot change any more.
        """
        if self._wrapper_lives(attempt.id):
            return Running(attempt.started_at)
        found: Result | Running | None
        if attempt.timeout and self._files(attempt.id).overdue.exists():
            found = self._after_time_out(attempt)
        else:
            found = self._without_wrapper(attempt)
        if not self._home.state.is_dir():  # the home has just been moved, and the try's files with it
            return Running(None)
        return found

    def progress_of(self, attempt: Try) -> FileLog:
        return FileLog(self._files(attempt.id).progress)

    def signal(self, attempt: Try, *, kill: bool) -> None:
        """Send TERM to each process once or, with `kill`, KILL.

        The first call sends TERM even then, as an engine that has just adopted the try may be the first to
        signal it. KILL spares the wrapper, so that it can record how the command ended.

        What starts after that first TERM gets none, as it may be a handler's way to clean up.
        """
        told = self._told_to_end.setdefault(attempt.id, set())
        signs = self._signs(attempt.id, attempt.origin)
        processes = self._census.of_try(signs)
        if not told:
            self._births_at_term[attempt.id] = Births.so_far()
        births = self._births_at_term[attempt.id]
        for process in _wrapper_first(processes, signs):
            is_spared = process.pid == signs.wrapper and len(processes) > 1
            if kill and told and not is_spared:
                process.send(SIGKILL)
            elif process not in told and births.include(process):
                process.send(SIGTERM, SIGCONT)  # a suspended process acts on TERM only once it continues
        told |= processes

    def destroy_unfinished(self) -> None:
        """Destroy every try that could be retried: those that have not ended, and what failed ones left."""
        try_ids = [int(marker.stem) for marker in self._markers.glob("*.marker")]
        unfinished = [try_id for try_id in try_ids if self._files(try_id).marks().ending not in _GOOD_ENDINGS]
        self.destroy(*unfinished)

    def time_out(self, attempt: Try, *, kill: bool) -> None:
        """Signal a try for its timeout when the store cannot be told, and leave word for any engine."""
        try:
            self._files(attempt.id).overdue.touch()
        except OSError:  # then it must not get to leave a result
            self.destroy(attempt.id)
        else:
            self.signal(attempt, kill=kill)

    def destroy(self, *try_ids: int) -> None:
        """Kill all processes of the tries. A wrapper goes first, so it leaves no result and is found lost."""
        living = [self._signs(try_id, self.origin) for try_id in try_ids]
        while living:
            self._census.expire()
            found = {signs: self._census.of_try(signs) for signs in living}
            living = [signs for signs in living if found[signs]]
            for signs in living:
                for process in _wrapper_first(found[signs], signs):
                    process.send(SIGKILL)
            if living:
                time.sleep(0.02)

    def forget(self, attempt: Try) -> None:
        child = self._children.pop(attempt.id, None)
        if child:
            self._close_pipe(child)
        self._told_to_end.pop(attempt.id, None)
        self._births_at_term.pop(attempt.id, None)
        self._leftovers_since.pop(attempt.id, None)
        self._census.forget(attempt.id)
        self._files(attempt.id).remove()

    def sweep(self, open_tries: Collection[int]) -> None:
        """Remove the markers of tries whose result was committed just before a crash."""
        for file in self._markers.iterdir():
            if file.stem.isdigit() and int(file.stem) not in open_tries:
                remove(str(file))

    def close(self) -> None:
        for child in self._children.values():
            self._close_pipe(child)

    def _origin(self) -> str:
        """Return a name for this boot and this folder of markers.

        Markers are not synced, so they count only within one boot and one unbroken folder.
        """
        self._markers.mkdir(parents=True, exist_ok=True)
        token = self._markers / "folder.id"
        if not read_text(str(token)):
            token.write_text(os.urandom(8).hex())
        return f"{boot_id()}/{self._markers.stat().st_ino}/{token.read_text()}"

    def _files(self, try_id: int) -> TryFiles:
        return TryFiles(f"{self._markers}/{try_id}")

    def _signs(self, try_id: int, origin: str) -> Signs:
        files = self._files(try_id)
        wrapper = self._wrapper_of(try_id)
        return Signs(try_id, _key_of(try_id, self.origin), _key_of(try_id, origin), files.base, wrapper)

    def _continue_helpers(self, open_tries: Collection[int]) -> None:
        if time.monotonic() - self._helpers_seen_at < _HELPERS_SECONDS / 2:  # a wake may come a little early
            return
        self._helpers_seen_at = time.monotonic()
        for try_id in open_tries:
            wrapper = self._wrapper_of(try_id)
            if wrapper and self._wrapper_lives(try_id):
                continue_helpers(wrapper)

    def _wrapper_of(self, try_id: int) -> int | None:
        if try_id in self._children:
            return self._children[try_id].pid
        written_pid = self._files(try_id).marks().pid
        if written_pid.isdigit():
            return int(written_pid)
        return None

    def _wrapper_lives(self, try_id: int) -> bool:
        if try_id in self._children:
            return self._children[try_id].poll() is None
        return is_held(Path(self._files(try_id).marker))

    def _after_time_out(self, attempt: Try) -> Result | Running:
        """Return how a try stands that `time_out` has signaled. Whatever it exited with, it has failed."""
        if self._has_survivors(attempt):
            return Running(attempt.started_at)
        found = self._without_wrapper(attempt) or Result()
        if isinstance(found, Running):
            return found
        return replace(found, reason=NodeReason.TIMEOUT)

    def _without_wrapper(self, attempt: Try) -> Result | Running | None:
        """Return how a try stands whose marker is not locked. None that may be retried ends half alive."""
        ending = self._ending(attempt)
        was_cut_short = attempt.signaled_at or not ending
        if was_cut_short and self._has_survivors(attempt):
            return Running(attempt.started_at)
        ending = ending or self._ending(attempt)  # after a move, the wrapper may have been a survivor
        if not ending:
            return self._without_ending(attempt)
        if ending not in _GOOD_ENDINGS and self._end_leftovers(attempt):
            return Running(None)
        result = self._result(attempt, ending)
        if result.reason == NodeReason.BAD_OUTPUT and self._end_leftovers(attempt):
            return Running(None)
        return result

    def _ending(self, attempt: Try) -> str:
        """Return what the wrapper said of the command's end, which is empty if it said nothing."""
        files = self._files(attempt.id)
        ending = files.marks().ending
        if not ending and self._home.state.is_dir():
            files.take_back(_key_of(attempt.id, attempt.origin), self.log_path(attempt))
            ending = files.marks().ending
        child = self._children.get(attempt.id)
        if not ending and child and child.returncode >= 0:
            return str(child.returncode)
        return ending

    def _without_ending(self, attempt: Try) -> Result | None:
        files = self._files(attempt.id)
        may_have_started = (
            attempt.id in self._children or files.marks().pid or self._marker_was_deleted(attempt)
        )
        if attempt.origin == self.origin and not may_have_started:
            return None
        so_far = outputs_so_far(files.outputs)
        return Result(reason=NodeReason.LOST, committed=files.committed(), outputs_so_far=so_far)

    def _has_survivors(self, attempt: Try) -> bool:
        is_of_this_boot = attempt.origin.startswith(boot_id())
        return is_of_this_boot and bool(self._census.of_try(self._signs(attempt.id, attempt.origin)))

    def _end_leftovers(self, attempt: Try) -> bool:
        """Stop what a failed try has left running, and say whether any of it still lives."""
        if not self._has_survivors(attempt):
            return False
        since = self._leftovers_since.setdefault(attempt.id, time.monotonic())
        waited = (time.monotonic() - since) * SECOND
        if waited >= _LEFTOVERS_GRACE:
            self.signal(attempt, kill=waited >= _LEFTOVERS_GRACE + KILL_AFTER)
        return True

    def _marker_was_deleted(self, attempt: Try) -> bool:
        """Say whether there is a log without a marker. The marker is always made first."""
        return not Path(self._files(attempt.id).marker).exists() and self.log_path(attempt).exists()

    def log_path(self, attempt: Try) -> Path:
        if self._scratch:
            return self._scratch / f"{attempt.id}.log"
        return self._home.log_of(attempt.id)

    def _begin(self, attempt: Try, launch: Launch, marker: int) -> None:
        """Spawn the try's wrapper. If it can never start, say so in its log and its marker."""
        files = self._files(attempt.id)
        path = self.log_path(attempt)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with path.open("ab", buffering=0) as log:
            if log.tell():  # an engine died after writing the preamble
                log.truncate(0)
            try:
                command = prepare(self._home, launch, files.base)
                files.prepare(launch)
                scripts = note_scripts(self._home, launch, command.workdir, command.masked)
                opening = mask(preamble(launch, files.base, scripts, command.files), command.masked)
                log.write(opening.encode(errors="surrogateescape"))  # a file's name may be any bytes
                self._spawn(attempt, command, marker, log.fileno())
            except (InvalidInput, OSError, ValueError) as error:
                if isinstance(error, OSError) and error.errno in _SHORTAGES:
                    raise
                log.write(f"{COULD_NOT_START}{_explain(error)}\n".encode())
                os.write(marker, f"none\n{NodeReason.NOT_STARTED}\n".encode())
                self._waker.wake()

    def _spawn(self, attempt: Try, command: Command, marker: int, log: int) -> None:
        child = subprocess.Popen(
            command.under_wrapper(),
            stdin=marker,
            stdout=log,
            stderr=subprocess.PIPE,
            bufsize=0,
            cwd=command.workdir,
            env=command.env | {TRY_KEY: _key_of(attempt.id, self.origin)},
            start_new_session=True,
        )
        self._children[attempt.id] = child
        self._census.expire()

        def reap() -> None:  # the pipe ends when the wrapper does
            if child.stderr and not child.stderr.read(4096):
                self._close_pipe(child)
                child.wait()

        if child.stderr:
            self._waker.watch(child.stderr.fileno(), reap)

    def _close_pipe(self, child: subprocess.Popen[bytes]) -> None:
        if child.stderr and not child.stderr.closed:
            self._waker.unwatch(child.stderr.fileno())
            child.stderr.close()

    def _ended_at(self, attempt: Try) -> int | None:
        """Return when an adopted try ended, which may be long ago. For any other, None stands for now."""
        if attempt.id in self._children or attempt.signaled_at:
            return None
        written_at = os.stat(self._files(attempt.id).marker).st_mtime_ns // 1_000_000
        return max(written_at, attempt.started_at)

    def _result(self, attempt: Try, ending: str) -> Result:
        ended_at = self._ended_at(attempt)
        if not ending.isdigit():
            return Result(reason=_WRITTEN_REASONS.get(ending, NodeReason.LOST), ended_at=ended_at)
        exit_code = int(ending)
        result = Result(exit_code, ended_at=ended_at)
        log = self.log_path(attempt)
        if exit_code:
            result = replace(result, committed=self._files(attempt.id).committed())
            advice = advice_after(exit_code, log)
            if advice:
                add_to_log(log, advice)
        try:
            return replace(result, outputs=read_outputs(self._files(attempt.id).outputs))
        except InvalidInput as error:
            result = replace(result, outputs_so_far=outputs_so_far(self._files(attempt.id).outputs))
            if exit_code:  # its own failure is the news, and may have cut a value short
                return result
            add_to_log(log, str(error))
            return replace(result, reason=NodeReason.BAD_OUTPUT)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno == errno.E2BIG:
        return _TOO_LARGE
    return str(error)


def _key_of(try_id: int, origin: str) -> str:
    """Return the try's name among all homes of the machine. An origin ends with its folder's random id."""
    return f"{origin.rpartition('/')[2]}-{try_id}"


def _wrapper_first(processes: set[Process], signs: Signs) -> list[Process]:
    return sorted(processes, key=lambda process: (process.pid != signs.wrapper, process.started, process.pid))
