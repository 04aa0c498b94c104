"""`emit`."""

from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.indicator import until_output
from batchdeck.cli.invocation import invocation
from batchdeck.model.params import parse_params
from batchdeck.operations import plans
from batchdeck.operations.changes.emits import Emit

app = typer.Typer()


@app.command()
@until_output("Emitting")
def emit(
    event: Annotated[str, typer.Argument(metavar="NAME")],
    key: Annotated[
        str | None, typer.Option(metavar="K", help="An emit with a key that was used before makes nothing.")
    ] = None,
    params: o.Params = None,
    yes: o.NeedlessYes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Make an instance of each job whose trigger names this event. It never asks."""
    request = Emit(event, key, parse_params(params or ()))
    if plan_only:
        plan = plans.plan(invocation.context, request, plan_only=True)
    else:
        plan = plans.apply_unseen(invocation.context, request, note)
    from batchdeck.cli.plans import report  # only now, so that the node need not wait for Rich to load

    report(plan)
