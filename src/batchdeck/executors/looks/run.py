"""Asking a command. Its processes end with the look, and also if the asker is killed."""

import os
import select
import signal
import subprocess
from contextlib import suppress
from functools import partial
from uuid import uuid4

from batchdeck.executors.local.processes import TRY_KEY, Census, Signs
from batchdeck.executors.looks.interruptions import Interruption
from batchdeck.executors.looks.questions import ARRIVED, Answer, Question, not_yet
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.shells import parse_shell
from batchdeck.nodes.masker import Masker

# Runs the command beside a shell that waits for the asker's pipe, and then kills the whole process group.
# Nothing is ever written to that pipe, so `read` returns only once the asker has gone.
_TIED_TO_ASKER = 'exec 3<&0 </dev/null; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-'
_CANNOT_RUN = (126, 127)  # what a shell exits with for a program that it cannot start or find
_KEPT_BYTES = 4096
_POLL_SECONDS = 0.1


def ask(question: Question, interruption: Interruption) -> Answer:
    if not os.path.isdir(question.workdir):
        raise BatchdeckError(f"the working directory {question.workdir} does not exist")
    key = f"look-{uuid4().hex}"
    shell = parse_shell(question.config["shell"])
    with subprocess.Popen(
        ["/bin/sh", "-c", _TIED_TO_ASKER, "batchdeck-wait", *shell.words, "-c", question.config["run"]],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=question.workdir,
        env=question.env | {TRY_KEY: key},
        start_new_session=True,
    ) as process:
        end_all = partial(_end_all, process.pid, key)
        try:
            with interruption.by(end_all):
                output = _output_of(process, Masker(question.hidden))
        finally:
            end_all()
    return _answer_for(process.returncode, output)


def _output_of(process: subprocess.Popen[bytes], masker: Masker) -> str:
    """Return the end of what it prints until it exits. A child that it left may keep the pipe open."""
    assert process.stdout
    pipe = process.stdout.fileno()
    watcher = select.poll()
    watcher.register(pipe, select.POLLIN)
    kept = b""
    while True:
        has_exited = process.poll() is not None
        if watcher.poll(0 if has_exited else _POLL_SECONDS * 1000):
            piece = os.read(pipe, 65_536)
            kept = (kept + masker.feed(piece))[-_KEPT_BYTES:]
            if not piece:
                break
        if has_exited:
            break
    process.wait()
    return (kept + masker.feed(b"", last=True)).decode(errors="replace")


def _end_all(pid: int, key: str) -> None:
    """Kill every process of the look, whichever group or session it has moved to."""
    signs = Signs(try_id=0, key=key, first_key=key, mark=key, wrapper=pid)  # it is found as a try would be
    members = Census().of_try(signs)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    for member in members:
        member.send(signal.SIGKILL)


def _answer_for(exit_code: int, output: str) -> Answer:
    if exit_code == 0:
        return ARRIVED
    finding = f"exited with {exit_code}"
    if exit_code < 0:
        finding = f"was ended by signal {-exit_code}"
    lines = output.replace("\0", "").strip().splitlines()
    if not lines:
        return not_yet(finding)
    if exit_code in _CANNOT_RUN:
        raise BatchdeckError(lines[-1])
    return not_yet(f"{finding}: {lines[-1].strip()}")
