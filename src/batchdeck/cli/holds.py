"""`hold`."""

from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.indicator import until_output
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import listing
from batchdeck.cli.plans import change
from batchdeck.model.times import near
from batchdeck.operations.changes.holds import AddHold, LiftHolds
from batchdeck.operations.queries.holds import HoldRow, list_holds

app = typer.Typer()
hold = o.group("hold", "Keep matching work from starting for a while, as for maintenance.", app)


@hold.command()
def add(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    until: Annotated[str, typer.Option(metavar="TIME", help="06:00, +2h, a date and time, or `lifted`.")],
    where: Annotated[
        str | None, typer.Option(metavar="FILTER", help="What to hold, such as uses:crm.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help="Default: now.")] = None,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Hold what matches, now and later. With the name of a present hold, change when it ends."""
    change(AddHold(name, where, until, start), yes, plan_only, note)


@hold.command("list")
@until_output("Reading the holds")
def list_command(
    ended_too: Annotated[bool, typer.Option("--all", help="Include those that have ended.")] = False,
    limit: o.Limit = 200,
) -> None:
    """List the active and coming holds."""
    rows = list_holds(invocation.context, ended_too=ended_too)
    heads = ("name", "state", "from", "until", "held", "by", "where")
    listing(rows, limit, heads, _cells, "Nothing is on hold.", wrap=True)


def _cells(row: HoldRow) -> tuple[str, ...]:
    start = near(row.hold.starts_at, row.now, row.zone)
    end = "lifted"
    if row.hold.ends_at is not None:
        end = near(row.hold.ends_at, row.now, row.zone)
    where = row.filter_in_words
    if row.note:
        where += f'  "{row.note}"'
    return row.hold.name, row.state.value, start, end, f"{row.held:,}", row.hold.requested_by, where


@hold.command()
def lift(
    names: Annotated[list[str], typer.Argument(metavar="NAME")],
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """End holds now, or call off coming ones."""
    change(LiftHolds(tuple(names)), yes, plan_only, note)
