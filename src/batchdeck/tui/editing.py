"""Lending the terminal to the person's editor, while the engine goes on in this process."""

import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from batchdeck.model.errors import BatchdeckError

_TERMINAL = 0


def editor_command(file: Path) -> list[str]:
    named = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        words = shlex.split(named)
    except ValueError:
        words = []
    if not words or not shutil.which(words[0]):
        raise BatchdeckError(f'The editor "{named}" was not found; set $EDITOR.')
    return [*words, str(file)]


def run_in_foreground(command: Sequence[str]) -> None:
    """Run a program as a shell would, in a process group of its own, which alone gets Ctrl-Z and Ctrl-C.

    There is no shell to fall back to, so a program that is suspended is resumed at once.
    """
    program = subprocess.Popen(command, process_group=0)
    try:
        _give_terminal_to(program.pid)
        while os.WIFSTOPPED(status := os.waitpid(program.pid, os.WUNTRACED)[1]):
            os.killpg(program.pid, signal.SIGCONT)
        program.returncode = os.waitstatus_to_exitcode(status)
    finally:
        _give_terminal_to(os.getpgrp())


def _give_terminal_to(group: int) -> None:
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})  # or asking would suspend us
    with suppress(OSError):  # the terminal has gone, or does not control this process
        os.tcsetpgrp(_TERMINAL, group)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
