"""`try`: an undeployed file, run in the foreground by an engine of its own."""

import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Annotated, Any

import typer

from batchdeck.cli import options as o
from batchdeck.cli.indicator import working
from batchdeck.cli.invocation import invocation
from batchdeck.cli.logs import LogPrinter
from batchdeck.cli.output import Cell, print_json, say, status, table, warn
from batchdeck.engine.hosting import Host
from batchdeck.home.signals import handling
from batchdeck.model.instances import BlockerKind, Status
from batchdeck.model.params import parse_params
from batchdeck.model.times import format_duration
from batchdeck.operations import plans
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.context import Context
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries import details
from batchdeck.operations.trials.trial import Trial, TrialOptions, open_trial

app = typer.Typer()
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_POLL_SECONDS = 0.1


@app.command("try")
def try_file(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A job file. It need not be under jobs/.")],
    biz: Annotated[str, typer.Option(metavar="DATE", help="The business date.")] = "yesterday",
    at: Annotated[
        str | None, typer.Option(metavar="HH:MM", help="Default: the first slot of the next day.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Run only these nodes.")] = None,
    params: o.Params = None,
    ignore_waits: Annotated[bool, typer.Option("--ignore-waits", help="Start without `wait_for`.")] = False,
    force: o.PassVetoes = False,
) -> None:
    """Run a job file as it is now, in the foreground, without deploying or storing anything."""
    if not file.exists():
        file = invocation.home.resolve(str(file))
    options = TrialOptions(file, biz, at, parse_params(params or ()), o.several(only), ignore_waits, force)
    with ExitStack() as stack:
        with working("Checking the job files"):
            trial = stack.enter_context(open_trial(invocation.home, options))
        say(trial.title, stderr=True)
        for note in trial.notes:
            warn(note)
        foreground = _Foreground(trial)
        foreground.run()
        found = details.show(trial.context, trial.instance_id)
        _print_outcome(trial.context, found)
    if foreground.signals:
        raise typer.Exit(128 + foreground.signals[0])
    if not found.row.instance.successful:
        raise typer.Exit(1)


class _Foreground:
    """Runs a trial to its end. Nothing can take over its store, so it never leaves a node running."""

    def __init__(self, trial: Trial) -> None:
        self.signals: list[int] = []
        self._context = trial.context
        self._instance_id = trial.instance_id
        self._signals_answered = 0
        self._out = sys.stderr if invocation.as_json else sys.stdout
        self._printer = LogPrinter(self._out, titled=True, preambles=False)

    def run(self) -> None:
        heeded = [number for number in _ENDING_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
        with handling(heeded, self._note_signal):
            self._run_until_idle()
            while not details.logs_of(self._context, self._instance_id).row.instance.finished:
                self._tell_why_it_waits(self._instance_id)
                self._stop()
                self._run_until_idle()

    def _run_until_idle(self) -> None:
        host = Host(self._context.transactions, "run", only=self._instance_id, until_idle=True)
        host.start()
        with ThreadPoolExecutor(max_workers=1) as thread:
            engine = thread.submit(host.run)
            while wait([engine], _POLL_SECONDS).not_done:
                self._answer_signals()
                self._print_logs()
            engine.result()
        self._print_logs()

    def _print_logs(self) -> None:
        found = details.logs_of(self._context, self._instance_id)
        try:
            self._printer.print_run(self._context, found)
        except OSError:  # the pipe or the terminal has closed
            self._note_signal(signal.SIGPIPE, None)

    def _tell_why_it_waits(self, instance_id: int) -> None:
        """Say what the instance or a subjob would go on waiting for: a wait, or a person."""
        found = details.logs_of(self._context, instance_id)
        row = found.row
        if row.instance.waiting_for == BlockerKind.WAIT_FOR:
            warn(f"{row.job.name} would wait: {row.why}. --ignore-waits starts it regardless.")
        elif row.instance.status == Status.ABNORMAL:
            warn(f"{row.job.name} would wait for a person, as a node is suspended.")
        elif row.instance.waiting_for:
            warn(f"{row.job.name} would wait: {row.why}.")
        for child in found.children:
            self._tell_why_it_waits(child.id)

    def _answer_signals(self) -> None:
        if len(self.signals) == self._signals_answered:
            return
        self._signals_answered = len(self.signals)
        self._stop(force=self.signals.count(signal.SIGINT) > 1)
        if self.signals == [signal.SIGINT]:
            warn("Stopping. Teardown nodes still run; another Ctrl-C ends them too.")

    def _stop(self, *, force: bool = False) -> None:
        request = Stop(Targets((str(self._instance_id),)), force=force)
        plans.apply(self._context, plans.plan(self._context, request))

    def _note_signal(self, number: int, _frame: FrameType | None) -> None:
        self.signals.append(number)
        if number in (signal.SIGHUP, signal.SIGPIPE):  # nobody reads what is still to be printed
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), sys.stdout.fileno())
                os.dup2(nowhere.fileno(), sys.stderr.fileno())


def _print_outcome(context: Context, found: details.Details) -> None:
    if invocation.as_json:
        print_json(_as_json(context, found))
        return
    say()
    table(None, _node_lines(context, found, owner=""), wrap=True)
    say(f"{found.row.job.name}: ", status(found.row.status_word))


def _node_lines(context: Context, found: details.Details, owner: str) -> Iterator[list[Cell]]:
    """Yield a line for each node, with those of a subjob below the node that ran it."""
    for row in found.nodes:
        state = row.state
        took = ""
        if state.started_at and state.ended_at:
            took = format_duration(state.ended_at - state.started_at)
        note = replace(row, state=replace(state, child_id=None)).note  # that id goes with the store
        yield [owner + row.node.name, status(state.status.value), took, note]
        if state.child_id:
            child = details.show(context, state.child_id)
            yield from _node_lines(context, child, f"{owner}{child.row.job.name}: ")


def _as_json(context: Context, found: details.Details) -> dict[str, Any]:
    whole = found.to_json()
    keys = ("job", "status", "scheduled_at", "biz_date", "params", "inputs", "outputs", "nodes")
    children = [details.show(context, row.state.child_id) for row in found.nodes if row.state.child_id]
    return {key: whole[key] for key in keys} | {"subjobs": [_as_json(context, child) for child in children]}
