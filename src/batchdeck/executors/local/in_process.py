"""Running the demo's Python and SQL in this process, as starting Python would take most of their time."""

import gc
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from batchdeck.executors.local.commands import Command
from batchdeck.executors.local.executor import LocalExecutor
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import Try
from batchdeck.nodes.base.handler import DO_NOTHING, ProgramHandler
from batchdeck.nodes.base.spec import Spec
from batchdeck.nodes.registry import handler_of


class InProcessExecutor(LocalExecutor):
    """Does a try's work here, and then starts the usual wrapper with nothing to do but record a success.

    Work that fails is done again by a real process, so that its log and exit code are the usual ones. The
    work also sees this process's variables, and has no timeout. So this is only for the jobs that Batchdeck
    ships, which are quick and safe to repeat.
    """

    def _spawn(self, attempt: Try, command: Command, marker: int, log: int) -> None:
        printed = _done_here(command)
        if printed is not None:
            os.write(log, printed.encode())
            command = replace(command, argv=list(DO_NOTHING))
        super()._spawn(attempt, command, marker, log)


def _done_here(command: Command) -> str | None:
    """Do the command's work and return what it printed, or None if it takes a process."""
    work = _work_of(command)
    if work is None:
        return None
    printed = io.StringIO()
    try:
        with _surroundings_of(command), redirect_stdout(printed), redirect_stderr(printed):
            work()
    except (Exception, SystemExit):
        return None
    return printed.getvalue()


def _work_of(command: Command) -> Callable[[], None] | None:
    if command.when or command.masked:  # those are for the wrapper and the masker
        return None
    match command.argv:
        case [_, "-P", "-m", "batchdeck.nodes", node_type, spec_file]:
            return partial(_run_program, NodeType(node_type), Path(spec_file))
        case ["python3", "-u", "-c", code, *arguments]:
            return partial(_run_code, code, arguments)
    return None


def _run_program(node_type: NodeType, spec_file: Path) -> None:
    handler = handler_of(node_type)
    assert isinstance(handler, ProgramHandler)
    spec = replace(Spec.read(spec_file), progress=None)  # only a wrapper holds that file open
    threshold = gc.get_threshold()  # a program tunes it for itself
    try:
        handler.run(spec)
    finally:
        gc.set_threshold(*threshold)


def _run_code(code: str, arguments: list[str]) -> None:
    before = sys.argv, list(sys.path), sys.excepthook
    scope: dict[str, Any] = {"__name__": "__main__"}
    sys.argv = ["-c", *arguments]
    try:
        exec(code, scope)
    finally:
        scope.clear()  # which closes what it has left open
        sys.argv, sys.path[:], sys.excepthook = before


@contextmanager
def _surroundings_of(command: Command) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(command.env)
    try:
        with chdir(command.workdir):
            yield
    finally:
        for name in command.env:
            if name in before:
                os.environ[name] = before[name]
            else:
                del os.environ[name]
