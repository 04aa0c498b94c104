"""Runs dbt for one try, and stops it in the way that lets it cancel its queries."""

import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress

from batchdeck.model.errors import BatchdeckError
from batchdeck.nodes.base.parts import PartReporter
from batchdeck.nodes.base.spec import Spec
from batchdeck.nodes.dbt.arguments import Invocation
from batchdeck.nodes.dbt.artifacts import Folders, own_folders
from batchdeck.nodes.dbt.progress import Progress
from batchdeck.nodes.dbt.selection import exact_selection, own_selection

_LIST = ["ls", "--output=json", "--output-keys=unique_id"]


def run(spec: Spec) -> None:
    invocation = Invocation.of(spec)
    reporter = PartReporter(spec)
    with own_folders(invocation.project) as folders:
        progress = Progress(invocation, spec.parts, folders, reporter)
        if spec.parts.known:
            failure = _run_the_remainder(invocation, folders, progress)
        else:
            failure = _run_selection(invocation, own_selection(invocation), folders, progress)
    if progress.is_stopping:
        signal.raise_signal(signal.SIGTERM)  # now end as any node does
    if failure:
        raise BatchdeckError(failure)


def _run_selection(
    invocation: Invocation, selection: list[str], folders: Folders, progress: Progress
) -> str | None:
    """Return why it has failed, if it has."""
    exit_code = _follow(invocation, [invocation.command, *selection], folders, progress, progress.read)
    return progress.conclude(exit_code)


def _run_the_remainder(invocation: Invocation, folders: Folders, progress: Progress) -> str | None:
    """Ask dbt what the node selects now, and run what earlier tries have left of that."""
    if invocation.command not in ("build", "test"):  # `ls` heeds these settings, and the command does not
        for name in list(os.environ):
            if name.startswith("DBT_") and name.endswith("_RESOURCE_TYPES"):
                del os.environ[name]
    words = [*_LIST, *own_selection(invocation)]
    exit_code = _follow(invocation, words, folders, progress, progress.read_listing)
    if exit_code or progress.is_stopping:
        return progress.conclude(exit_code)
    to_run = progress.take_listing()
    if not to_run:
        return progress.conclude_without_a_run()
    return _run_selection(invocation, exact_selection(to_run, invocation, folders.state), folders, progress)


def _follow(
    invocation: Invocation,
    words: list[str],
    folders: Folders,
    progress: Progress,
    read: Callable[[str], None],
) -> int:
    """Run dbt to its end, and return its exit code."""
    with subprocess.Popen(
        invocation.command_line(folders.artifacts, words),
        cwd=invocation.project,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[folders.lock],
        process_group=0,  # so that a signal also reaches a dbt behind a wrapper script
        preexec_fn=_heed_only_interrupts,
    ) as dbt:

        def interrupt(*_: object) -> None:
            if not progress.is_stopping:  # a second one would cut the cancelling short
                progress.is_stopping = True
                with suppress(ProcessLookupError):
                    os.killpg(dbt.pid, signal.SIGINT)

        usual_handler = signal.signal(signal.SIGTERM, interrupt)
        try:
            assert dbt.stdout
            for line in dbt.stdout:
                read(line.decode(errors="replace"))
            return dbt.wait()
        except BaseException:
            interrupt()  # nothing may be built that is not reported
            raise
        finally:
            signal.signal(signal.SIGTERM, usual_handler)


def _heed_only_interrupts() -> None:
    """Ignore the TERM that a stop sends to a try. dbt would die of it, and leave its queries running."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
