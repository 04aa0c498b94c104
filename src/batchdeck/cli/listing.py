"""`instances`."""

import json
from collections.abc import Iterator, Sequence

import typer

from batchdeck.cli import options as o
from batchdeck.cli.indicator import until_output
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import Cell, cut, say, status, table, write
from batchdeck.model.instances import Kind
from batchdeck.model.times import format_duration, local
from batchdeck.operations.queries.listing import Query, page, predicted, stream
from batchdeck.operations.queries.rows import InstanceRow

app = typer.Typer()
_PAGE = 2000
_SHOWN_WITHOUT_YEAR = 1 << 33  # about 99 days on either side of now


@app.command()
@until_output("Searching")
def instances(terms: o.Filter = None, everything: o.All = False, limit: o.Limit = 200) -> None:
    """List instances, newest slot first."""
    query = Query(" ".join(terms or ()), everything)
    if invocation.as_json:
        _print_as_json(_pages(query, limit, explain=False))
        return
    heads: Sequence[str] | None = ("id", "status", "job", "slot", "took", "finish", "why")
    for rows in _pages(query, limit, explain=True):
        table(heads, map(_cells, rows))
        heads = None
    if heads and everything:
        say("No instance matches.")
    elif heads:
        say("No instance matches. --all adds dry runs and those not yet due.")


def _pages(query: Query, limit: int, *, explain: bool) -> Iterator[Sequence[InstanceRow]]:
    """Yield the rows in parts, none of them empty, so that a list of any length fits in memory."""
    if not limit:
        for part in stream(invocation.context, query, _PAGE, explain=explain):
            yield predicted(invocation.context, part)
        return
    rows = [row for _, row in page(invocation.context, query, limit + 1, explain=explain)]
    if rows:
        yield predicted(invocation.context, cut(rows, limit))


def _print_as_json(pages: Iterator[Sequence[InstanceRow]]) -> None:
    has_begun = False
    for rows in pages:
        write(",\n" if has_begun else "[")
        write(",\n".join(json.dumps(row.to_json()) for row in rows))
        has_begun = True
    write("]\n" if has_begun else "[]\n")


def _cells(row: InstanceRow) -> list[Cell]:
    times = [_slot(row), _took(row), row.finish_in_brief]
    return [str(row.id), status(row.status_word), row.job.name, *times, _remarks(row)]


def _slot(row: InstanceRow) -> str:
    slot = local(row.instance.slot, row.slot_zone)
    if abs(row.now - row.instance.slot) < _SHOWN_WITHOUT_YEAR:
        return f"{slot:%m-%d %H:%M}"
    return f"{slot:%Y-%m-%d %H:%M}"


def _took(row: InstanceRow) -> str:
    took = row.instance.took(row.now)
    if took is None or row.instance.dry_run:
        return ""
    return format_duration(took)


def _remarks(row: InstanceRow) -> str:
    remarks = []
    if row.instance.kind not in (Kind.SCHEDULED, Kind.TRIGGERED):
        remarks.append(row.instance.kind.value)
    if row.why:
        remarks.append(row.why)
    if row.trigger:
        remarks.append(row.trigger)
    if row.alerted:
        remarks.append("alerted")
    return "; ".join(remarks)
