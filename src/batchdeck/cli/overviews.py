"""Looking across instances: triage, trees, workflows, the audit, exports and the handover."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.indicator import is_shown, until_output, working
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import (
    NO_ENGINE,
    Cell,
    cut,
    listing,
    one_more,
    print_command,
    print_json,
    say,
    status,
    table,
    warn,
)
from batchdeck.cli.plans import ask_before_replacing
from batchdeck.cli.trees import GROUPINGS, print_tree
from batchdeck.cli.troubles import print_troubles
from batchdeck.model.errors import InvalidInput
from batchdeck.model.holds import HoldState
from batchdeck.model.text import count, non_empty
from batchdeck.model.times import iso, stamp
from batchdeck.operations import exports as exporting
from batchdeck.operations.queries import report as report_queries
from batchdeck.operations.queries import trees
from batchdeck.operations.queries import triage as triage_queries
from batchdeck.operations.queries import workflows as workflow_queries
from batchdeck.operations.queries.audit import AuditRow, audit_trail
from batchdeck.operations.queries.engine import pulse
from batchdeck.operations.queries.holds import list_holds
from batchdeck.operations.queries.listing import Query, counts
from batchdeck.operations.queries.triage_groups import Group, grouped
from batchdeck.operations.queries.troubles import engine_troubles, troubles

app = typer.Typer()


@app.command()
def triage(
    acked_too: Annotated[bool, typer.Option("--all", help="Include those marked as seen.")] = False,
    limit: o.Limit = 200,
) -> None:
    """List open problems by root cause, the most harmful first. Causes that are alike share a row."""
    _say_if_no_engine()
    with working("Finding the causes"):
        groups = grouped(triage_queries.triage(invocation.context, acked_too=acked_too))
        amiss = [*engine_troubles(invocation.context), *troubles(invocation.context)]
    print_troubles(amiss)
    if invocation.as_json:
        _print_causes_as_json(groups, limit)
    elif groups:
        _print_groups(cut(groups, limit))
    else:
        say("No other open problems." if amiss else "No open problems.")
    with working("Looking at other projects"):
        elsewhere = triage_queries.blocked_from_elsewhere(invocation.context)
    if elsewhere:
        say(elsewhere)
    if not invocation.as_json:
        _print_active_holds()
    if groups and not invocation.as_json:
        say((f"\nNext: batchdeck why {groups[0].typical.ref}", "dim"), wrap=False)


def _print_causes_as_json(groups: Sequence[Group], limit: int) -> None:
    """Print an entry for each cause, with the number of its row in the table."""
    numbered = [(number, member) for number, group in enumerate(groups, 1) for member in group.members]
    print_json([member.to_json() | {"group": number} for number, member in cut(numbered, limit)])


def _print_groups(groups: Sequence[Group]) -> None:
    def cells(group: Group) -> list[Cell]:
        remarks = [f"{name} at risk" for name in group.at_risk]
        if group.why:
            remarks.append(group.why)
        if group.triggers_in_words:
            remarks.append(group.triggers_in_words)
        if group.act_by:
            remarks.append(group.act_by.words)
        if group.typical.instance.is_acked(group.typical.now):
            remarks.append("seen")
        return [group.name, status(group.typical.status_word), str(group.blocked), "; ".join(remarks)]

    table(("cause", "status", "blocks", "why"), map(cells, groups), wrap=True)
    several = [group for group in groups if not group.is_lone]
    if several:
        _print_commands(several)


@until_output("Finding the commands")
def _print_commands(groups: Sequence[Group]) -> None:
    from batchdeck.operations.queries.group_commands import commands_for

    for group, command in zip(groups, commands_for(invocation.context, groups), strict=True):
        since = f" since {stamp(group.oldest.instance.slot, group.oldest.slot_zone)}"
        say()
        say((group.name, "bold"), ": ".join(non_empty(since, group.jobs_in_words)))
        print_command(command)


@until_output("Reading the holds")
def _print_active_holds() -> None:
    """Held work is no problem, but whoever looks for what is late must hear of it."""
    for row in list_holds(invocation.context):
        if row.state == HoldState.ACTIVE:
            say(f"The hold {row.hold.name} keeps back {count(row.held, 'instance')} {row.period}.")


def _say_if_no_engine() -> None:
    if not pulse(invocation.context).is_absent:
        return
    if invocation.as_json:
        warn(NO_ENGINE)
    else:
        say((NO_ENGINE, "yellow"))


@app.command()
@until_output("Following the links")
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
@until_output("Counting")
def workflows(
    biz: Annotated[str, typer.Option(metavar="DATE", help="The business date.")] = "yesterday",
    limit: o.Limit = 200,
) -> None:
    """Count each workflow's instances for a business date."""
    heads = ("workflow", "biz_date", "running", "successful", "failed", "other")
    rows = workflow_queries.workflows(invocation.context, biz)
    has_notes = any(row.memos for row in rows)

    def cells(row: workflow_queries.WorkflowRow) -> list[Cell]:
        counts: list[Cell] = [str(row.to_json()[head]) for head in heads]
        if has_notes:
            return [*counts, row.notes]
        return counts

    titles = (*heads, "note") if has_notes else heads
    listing(rows, limit, titles, cells, "Nothing is scheduled on that date.")


@app.command()
@until_output("Reading the audit")
def audit(
    about: Annotated[str | None, typer.Argument(metavar="REF|JOB")] = None,
    limit: o.Limit = 200,
) -> None:
    """List who did what, newest first."""

    def cells(row: AuditRow) -> list[Cell]:
        entry = row.entry
        summary = entry.summary
        if entry.note:
            summary += f' "{entry.note}"'
        return [str(entry.id), stamp(entry.at, row.zone), entry.requested_by, row.action_in_words, summary]

    rows = audit_trail(invocation.context, about, one_more(limit))
    listing(
        rows,
        limit,
        ("id", "time", "user", "operation", "targets and note"),
        cells,
        "Nothing has been done yet.",
        wrap=True,
    )


@app.command()
def export(
    terms: o.Filter = None,
    file: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="- is stdout. Default: in `export_dir`."),
    ] = None,
    format_name: Annotated[
        str | None, typer.Option("--format", metavar="csv|jsonl", help="Default: by the file's name.")
    ] = None,
    everything: o.All = False,
    yes: Annotated[bool, typer.Option("-y", "--yes", help="Replace another file without asking.")] = False,
    note: o.Note = None,
) -> None:
    """Export a row for each node of each matching instance."""
    query = Query(" ".join(terms or ()), everything)
    by_suffix = "jsonl" if file and file.suffix == ".jsonl" else "csv"
    form = exporting.ExportFormat.parse(format_name or by_suffix)
    if str(file) == "-" or (file is None and invocation.gate_user):
        _export_to_stdout(query, form, note)
        return
    if file and not invocation.gate_user and exporting.is_another_file(invocation.context, file):
        ask_before_replacing(file, "an unchanged export of this home", yes)
    _export_to_file(query, form, file, note)


def _export_to_stdout(query: Query, form: exporting.ExportFormat, note: str | None) -> None:
    if invocation.as_json:
        raise InvalidInput("--json has no meaning when the export goes to stdout; use --format jsonl.")
    row_count = exporting.write_export(invocation.context, query, form, sys.stdout)
    exporting.record_export(invocation.context, query, form, "stdout", row_count, note)


def _export_to_file(query: Query, form: exporting.ExportFormat, file: Path | None, note: str | None) -> None:
    context = invocation.context
    with working("Exporting") as work:
        if is_shown():
            work.total = counts(context, query, None).total()

        def show_progress(completed: int) -> None:
            work.done = completed

        done = exporting.export_to_file(context, query, form, file, show_progress, note)
    if invocation.as_json:
        print_json({"path": done.path, "format": done.format, "rows": done.row_count})
    else:
        say(f"Wrote {count(done.row_count, 'row')} to {done.path}", wrap=False)


@app.command()
def exports(limit: o.Limit = 200) -> None:
    """List past exports."""
    records = cut(exporting.past_exports(invocation.context), limit)
    zone = pulse(invocation.context).zone
    if invocation.as_json:
        documents = [
            {
                "at": iso(record.at, zone),
                "user": record.requested_by,
                "path": record.path,
                "filter": record.filter,
                "format": record.format,
                "rows": record.row_count,
            }
            for record in records
        ]
        print_json(documents)
        return
    rows = []
    for record in records:
        rows.append((stamp(record.at, zone), record.requested_by, f"{record.row_count:,}", record.path))
    table(("time", "user", "rows", "file"), rows, wrap=True)


@app.command()
def report(
    since: Annotated[str, typer.Option(metavar="TIME", help="A time, a date, or so long ago.")] = "-12h",
) -> None:
    """Write a Markdown handover: what failed, what was done, what is open."""
    with working("Writing the report"):
        found = report_queries.report(invocation.context, since)
    if invocation.as_json:
        print_json(found.to_json())
    else:
        sys.stdout.write(found.markdown())
