"""`instances`."""

import json
import sys
from collections.abc import Iterator

import typer

from batchdeck.cli import options as o
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import Cell, cut, say, status, table
from batchdeck.model.instances import Kind
from batchdeck.model.text import non_empty
from batchdeck.model.times import format_duration, local
from batchdeck.operations.queries.listing import Query, page, stream
from batchdeck.operations.queries.rows import InstanceRow

app = typer.Typer()
_PAGE = 2000


@app.command()
def instances(terms: o.Filter = None, everything: o.All = False, limit: o.Limit = 200) -> None:
    """List instances, newest slot first."""
    query, explain = Query(" ".join(terms or ()), everything), not invocation.as_json
    if limit:
        rows = cut([row for _, row in page(invocation.context, query, limit + 1, explain=explain)], limit)
        pages: Iterator[list[InstanceRow]] = iter([list(rows)] if rows else [])
    else:
        pages = stream(invocation.context, query, _PAGE, explain=explain)
    printed = False
    for part in pages:
        if invocation.as_json:
            sys.stdout.write(
                (",\n" if printed else "[") + ",\n".join(json.dumps(row.to_json()) for row in part)
            )
        else:
            table(None if printed else ("id", "status", "job", "slot", "took", "why"), map(_cells, part))
        printed = True
    if invocation.as_json:
        sys.stdout.write("]\n" if printed else "[]\n")
    elif not printed:
        say(
            "No instance matches." + (" --all adds dry runs and those not yet due." if not everything else "")
        )


def slot_of(row: InstanceRow) -> str:
    slot = local(row.instance.slot, row.job.zone)
    return f"{slot:%m-%d %H:%M}" if abs(row.now - row.instance.slot) < 1 << 33 else f"{slot:%Y-%m-%d %H:%M}"


def _cells(row: InstanceRow) -> list[Cell]:
    one, took = row.instance, row.instance.took(row.now)
    marks = non_empty(one.kind != Kind.SCHEDULED and one.kind, row.why, row.alerted and "alerted")
    length = "" if took is None or one.dry_run else format_duration(took)
    return [str(one.id), status(row.status_word), row.job.name, slot_of(row), length, "; ".join(marks)]
