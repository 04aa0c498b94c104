"""Lending the terminal to an editor or a shell, while the engine goes on in this process."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from types import FrameType

from textual.app import SuspendNotSupported

from batchdeck.home.signals import handling
from batchdeck.model.errors import BatchdeckError

_TERMINAL = 0
_OUTPUT = 1
_SECONDS_BETWEEN_CHECKS = 0.05
_FROM_KEYS = (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP)
_ENDINGS = (signal.SIGHUP, signal.SIGTERM)


def editor_command(file: Path) -> list[str]:
    named = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        words = shlex.split(named)
    except ValueError:
        words = []
    if not words or not shutil.which(words[0]):
        raise BatchdeckError(f'The editor "{named}" was not found; set $EDITOR.')
    return [*words, str(file)]


def lend_terminal(
    suspend: Callable[[], AbstractContextManager[None]],
    command: Sequence[str],
    workdir: Path | None = None,
    env: Mapping[str, str] | None = None,
    greeting: str = "",
) -> None:
    """Run a program in the terminal. The screen stands still; the engine, in its thread, does not."""
    failure = None
    try:
        with _deaf_to_keys(), suspend():
            try:
                if greeting:
                    os.write(_OUTPUT, f"\n{greeting}\n\n".encode(errors="replace"))
                _run_in_foreground(command, workdir, env)
            except (OSError, ValueError) as error:  # Textual would not take the terminal back after it
                failure = error
    except SuspendNotSupported:
        raise BatchdeckError("This terminal cannot be lent to another program.") from None
    if failure:
        raise BatchdeckError(f"{command[0]} could not be started: {failure}.")


def _deaf_to_keys() -> AbstractContextManager[None]:
    """Just before and after the program has the terminal, its Ctrl-C and Ctrl-Z would reach the engine."""
    return handling(_FROM_KEYS, lambda *_: None)  # unlike SIG_IGN, a handler is not inherited


def _hanging_up_on(group: int) -> AbstractContextManager[None]:
    """End the program when the dashboard is to end, which it cannot do while it waits."""

    def pass_on(number: int, frame: FrameType | None) -> None:
        with suppress(ProcessLookupError):
            os.killpg(group, signal.SIGHUP)
        handler = before[signal.Signals(number)]
        if callable(handler):
            handler(number, frame)

    before = {number: signal.getsignal(number) for number in _ENDINGS}
    return handling(_ENDINGS, pass_on)


def _run_in_foreground(command: Sequence[str], workdir: Path | None, env: Mapping[str, str] | None) -> None:
    """Run a program as a shell would, in a process group of its own, which alone gets Ctrl-Z and Ctrl-C.

    There is no shell to fall back to, so a program that is suspended is resumed at once.
    """
    program = subprocess.Popen(command, cwd=workdir, env=env, process_group=0)
    try:
        _give_terminal_to(program.pid)
        with _hanging_up_on(program.pid):
            while os.WIFSTOPPED(status := _next_status_of(program.pid)):
                os.killpg(program.pid, signal.SIGCONT)
        program.returncode = os.waitstatus_to_exitcode(status)
    finally:
        _give_terminal_to(os.getpgrp())


def _next_status_of(pid: int) -> int:
    """Wait in short steps. A signal that reaches another thread is handled only once this one wakes."""
    while True:
        changed, status = os.waitpid(pid, os.WUNTRACED | os.WNOHANG)
        if changed:
            return status
        time.sleep(_SECONDS_BETWEEN_CHECKS)


def _give_terminal_to(group: int) -> None:
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})  # or asking would suspend us
    with suppress(OSError):  # the terminal has gone, or does not control this process
        os.tcsetpgrp(_TERMINAL, group)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
