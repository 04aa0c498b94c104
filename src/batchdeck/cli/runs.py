"""`run` and `test`, and waiting for them."""

import sys
import threading
import time
from typing import TYPE_CHECKING, Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.indicator import working
from batchdeck.cli.invocation import invocation
from batchdeck.cli.logs import LogPrinter
from batchdeck.cli.output import print_json, say, status, warn
from batchdeck.cli.plans import change, warn_of_engine
from batchdeck.model.endings import SECONDS_TO_END
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.instances import Status
from batchdeck.model.params import parse_params
from batchdeck.operations import plans
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.channels import take_back_alerts
from batchdeck.operations.queries import details
from batchdeck.operations.queries.engine import pulse
from batchdeck.operations.queries.holds import long_hold_on
from batchdeck.operations.queries.rows import InstanceRow

if TYPE_CHECKING:
    from batchdeck.engine.hosting import Host

app = typer.Typer()
Wait = Annotated[bool, typer.Option("--wait", help="Stream the logs, and exit 0 only on success.")]


@app.command()
def run(
    job: o.Job,
    params: o.Params = None,
    biz: Annotated[
        str | None, typer.Option(metavar="DATE", help="The business date. Default: yesterday.")
    ] = None,
    force: o.PassVetoes = False,
    wait: Wait = False,
    yes: o.NeedlessYes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Run a job now, as a manual instance."""
    _start(RunJob(job, parse_params(params or ()), biz, force=force), wait, plan_only, note)


@app.command()
def test(
    job: o.Job,
    biz: Annotated[str, typer.Option(metavar="DATE", help="The business date.")],
    at: Annotated[
        str | None, typer.Option(metavar="HH:MM", help="Default: the first slot of the next day.")
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="NAME", help="A name for this test.")] = None,
    params: o.Params = None,
    force: o.PassVetoes = False,
    wait: Wait = False,
    yes: o.NeedlessYes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Run a job for one business date, ignoring its upstream."""
    _start(RunTest(job, parse_params(params or ()), biz, at, name, force=force), wait, plan_only, note)


def _start(request: RunJob, wait: bool, plan_only: bool, note: str | None) -> None:
    if plan_only:
        change(request, True, plan_only, note)
        return
    with working("Applying"):
        done = plans.apply(invocation.context, plans.plan(invocation.context, request), note)
    for message in done.notes:
        warn(message)
    for refusal in done.refused:
        warn(f"The {request.action} of {refusal.name} is refused: {refusal.reason}.")
    if done.refused and invocation.as_json:
        print_json(done.to_json())
    instance_id = done.changes[0].id if done.applied else None
    if instance_id is None:
        raise typer.Exit(1)
    say(f"Instance {instance_id} of {request.job} is {done.changes[0].detail}.", stderr=wait)
    brings_own_engine = wait and not invocation.gate_user
    if done.lacks_engine and not brings_own_engine:
        warn_of_engine(done)
    if wait:
        _wait_for(instance_id)
    found = details.show(invocation.context, instance_id)
    if not wait and found.row.instance.waiting_for:
        warn(f"It waits: {found.row.why}.")
    if invocation.as_json:
        print_json(found.to_json())
    if wait:
        _exit_with_outcome(found.row)


def _exit_with_outcome(row: InstanceRow) -> None:
    reason = f"; {row.why}" if row.why else ""
    say(f"Instance {row.id}: ", status(row.status_word), reason, stderr=True)
    raise typer.Exit(0 if row.instance.successful else 1)


def _wait_for(instance_id: int) -> None:
    out = sys.stderr if invocation.as_json else sys.stdout
    printer = LogPrinter(out, titled=True, preambles=False)
    engine = _OwnEngine(instance_id)
    last_reported = None
    try:
        while True:
            engine.step_in()
            found = details.logs_of(invocation.context, instance_id)
            printer.print_run(invocation.context, found)
            if _has_come_to_rest(found):
                take_back_alerts(invocation.context, instance_id)
                return
            hold = long_hold_on(invocation.context, instance_id)
            if hold:
                warn(
                    f"No longer watching; instance {instance_id} goes on after the hold {hold.name}. "
                    f"`batchdeck stop {instance_id}` cancels it."
                )
                return
            if found.row.instance.waiting_for not in (None, last_reported):
                last_reported = found.row.instance.waiting_for
                warn(f"Waiting: {found.row.why}.")
            time.sleep(0.1)
    except KeyboardInterrupt:
        warn(
            f"No longer watching; instance {instance_id} was not stopped. "
            f"`batchdeck stop {instance_id}` does that."
        )
        raise
    finally:
        engine.close()


def _has_come_to_rest(found: details.Logs) -> bool:
    instance = found.row.instance
    if instance.status == Status.ABNORMAL:
        return all(entry.attempt.ended_at for entry in found.tries)
    return instance.finished


class _OwnEngine:
    """While no other engine runs, this process is one, for its own instance only."""

    def __init__(self, instance_id: int) -> None:
        self._instance_id = instance_id
        self._host: Host | None = None
        self._thread: threading.Thread | None = None
        self._next_try = 0.0

    def step_in(self) -> None:
        """Start an engine in a thread, unless one is running here or elsewhere."""
        if self._thread and self._thread.is_alive():
            self._next_try = time.monotonic() + 2  # time for a `serve` that it yields to
            return
        if invocation.gate_user or time.monotonic() < self._next_try:
            return
        state = pulse(invocation.context)
        if state.running:
            return
        if self._thread and state.was_stopped:
            raise BatchdeckError(
                f"The engine was stopped; instance {self._instance_id} goes on with the next one."
            )
        from batchdeck.engine.hosting import Host

        self._host = self._host or Host(invocation.context.transactions, "run", only=self._instance_id)
        if self._host.start():
            self._thread = threading.Thread(target=self._host.run, daemon=True)
            self._thread.start()

    def close(self) -> None:
        if self._host and self._thread:
            self._host.stop()
            self._thread.join(SECONDS_TO_END)
