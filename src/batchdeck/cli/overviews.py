"""Looking across instances: triage, trees, workflows, the audit, exports and the handover."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import Cell, console, cut, listing, one_more, print_json, say, status, table
from batchdeck.cli.plans import ask_before_replacing
from batchdeck.cli.trees import GROUPINGS, print_tree
from batchdeck.model.errors import InvalidInput
from batchdeck.model.text import count, non_empty
from batchdeck.model.times import iso, stamp
from batchdeck.operations import exports as exporting
from batchdeck.operations.queries import report as reporting
from batchdeck.operations.queries import trees
from batchdeck.operations.queries import triage as triaging
from batchdeck.operations.queries import workflows as counting
from batchdeck.operations.queries.audit import AuditRow, audit_trail
from batchdeck.operations.queries.engine import pulse
from batchdeck.operations.queries.listing import Query, counts

app = typer.Typer()


@app.command()
def triage(
    acked_too: Annotated[bool, typer.Option("--all", help="Include those marked as seen.")] = False,
    limit: o.Limit = 200,
) -> None:
    """List open problems by root cause, the most harmful first."""

    def cells(one: triaging.Incident) -> list[Cell]:
        at_risk = (f"{name} at risk" for name in one.at_risk)
        said = non_empty(*at_risk, one.cause.why, one.cause.instance.acked and "seen")
        return [
            one.cause.name,
            status(one.cause.status_word),
            str(one.blocked),
            "; ".join(said),
        ]

    found = triaging.triage(invocation.context, acked_too=acked_too)
    listing(found, limit, ("cause", "status", "blocks", "why"), cells, "No open problems.", wrap=True)
    if elsewhere := triaging.blocked_from_elsewhere(invocation.context):
        say(elsewhere)
    if found and not invocation.as_json:
        say((f"\nNext: batchdeck why {found[0].cause.ref}", "dim"), wrap=False)


@app.command()
def tree(
    ref: o.Ref,
    up: Annotated[int, typer.Option(min=0, metavar="N", help="Levels upstream.")] = 1,
    down: Annotated[int, typer.Option(min=0, metavar="N", help="Levels downstream.")] = 1,
    group_by: Annotated[str | None, typer.Option(metavar="|".join(GROUPINGS))] = None,
) -> None:
    """Show the instances that one depends on, and those that depend on it."""
    if group_by not in (None, *GROUPINGS):
        raise InvalidInput(f"--group-by is one of {', '.join(GROUPINGS)}.")
    print_tree(trees.instance_tree(invocation.context, ref, up, down), group_by)


@app.command()
def workflows(
    biz: Annotated[str, typer.Option(metavar="DATE", help="The business date.")] = "yesterday",
    limit: o.Limit = 200,
) -> None:
    """Count each workflow's instances for a business date."""
    heads = ("workflow", "biz_date", "running", "successful", "failed", "other")
    rows = counting.workflows(invocation.context, biz)
    listing(
        rows,
        limit,
        heads,
        lambda row: [str(row.to_json()[head]) for head in heads],
        "Nothing is scheduled on that date.",
    )


@app.command()
def audit(
    about: Annotated[str | None, typer.Argument(metavar="REF|JOB", autocompletion=o.complete_job)] = None,
    limit: o.Limit = 200,
) -> None:
    """List who did what, newest first."""

    def cells(row: AuditRow) -> list[Cell]:
        entry = row.entry
        said = entry.summary + (f' "{entry.note}"' if entry.note else "")
        return [
            stamp(entry.at, row.zone),
            entry.requested_by,
            entry.action + (" (refused)" if entry.refused else ""),
            said,
        ]

    rows = audit_trail(invocation.context, about, one_more(limit))
    listing(
        rows,
        limit,
        ("time", "user", "operation", "targets and note"),
        cells,
        "Nothing has been done yet.",
        wrap=True,
    )


@app.command()
def export(
    terms: o.Filter = None,
    file: Annotated[
        Path | None, typer.Option("-o", "--output", help="- is stdout. Default: in `export_dir`.")
    ] = None,
    format_name: Annotated[
        str | None, typer.Option("--format", metavar="csv|jsonl", help="Default: by the file's name.")
    ] = None,
    everything: o.All = False,
    yes: o.Yes = False,
    note: o.Note = None,
) -> None:
    """Export a row for each node of each matching instance."""
    context, query = invocation.context, Query(" ".join(terms or ()), everything)
    by_suffix = "jsonl" if file and file.suffix == ".jsonl" else "csv"
    form = exporting.ExportFormat.parse(format_name or by_suffix)
    if str(file) == "-" or (file is None and invocation.gate_user):
        if invocation.as_json:
            raise InvalidInput("--json has no meaning when the export goes to stdout; use --format jsonl.")
        exporting.record_export(
            context, query, form, "stdout", exporting.write_export(context, query, form, sys.stdout), note
        )
        return
    if file and not invocation.gate_user and exporting.is_another_file(context, file):
        ask_before_replacing(file, "an unchanged export of this home", yes)
    from rich.progress import Progress

    with Progress(console=console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task(
            "Exporting", total=None if progress.disable else counts(context, query, None).total()
        )
        done = exporting.export_to_file(
            context, query, form, file, lambda n: progress.update(task, completed=n), note
        )
    if invocation.as_json:
        print_json({"path": done.path, "format": done.format, "rows": done.row_count})
    else:
        say(f"Wrote {count(done.row_count, 'row')} to {done.path}", wrap=False)


@app.command()
def exports(limit: o.Limit = 200) -> None:
    """List past exports."""
    rows, zone = cut(exporting.past_exports(invocation.context), limit), pulse(invocation.context).zone
    if invocation.as_json:
        print_json(
            [
                {
                    "at": iso(e.at, zone),
                    "user": e.requested_by,
                    "path": e.path,
                    "filter": e.filter,
                    "format": e.format,
                    "rows": e.row_count,
                }
                for e in rows
            ]
        )
    else:
        table(
            ("time", "user", "rows", "file"),
            ((stamp(e.at, zone), e.requested_by, f"{e.row_count:,}", e.path) for e in rows),
            wrap=True,
        )


@app.command()
def report(
    since: Annotated[str, typer.Option(metavar="TIME", help="A time, a date, or so long ago.")] = "-12h",
) -> None:
    """Write a Markdown handover: what failed, what was done, what is open."""
    found = reporting.report(invocation.context, since)
    if invocation.as_json:
        print_json(found.to_json())
    else:
        sys.stdout.write(found.markdown())
