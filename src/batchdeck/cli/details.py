"""`show` and `why`."""

from collections.abc import Sequence

import typer

from batchdeck.cli import options as o
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import code, heading, print_json, properties, say, status, table, warn
from batchdeck.model.alerts import rule_in_words
from batchdeck.model.definitions import JobFile
from batchdeck.model.text import count
from batchdeck.model.times import format_duration, format_time_of_day, iso, local
from batchdeck.operations.queries import details
from batchdeck.operations.queries import why as explaining
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.why import Cause, Spent

app = typer.Typer()


def _title(row: InstanceRow, *more: str) -> None:
    say(
        (row.name, "bold"),
        f" (id {row.id})" if row.instance.standing else "",
        "  ",
        status(row.status_word),
        *more,
    )


def _length(started_at: int | None, ended_at: int | None, now: int) -> str:
    return "" if started_at is None else format_duration((ended_at or now) - started_at)


def _clock(moment: int | None, zone: str) -> str:
    return "" if moment is None else f"{local(moment, zone):%Y-%m-%d %H:%M:%S}"


def _time_spent(spent: Sequence[Spent]) -> None:
    if spent:
        heading("Where its time went")
        table(
            None,
            [
                (str(one.on).replace("no_engine", "no engine"), format_duration(one.length), one.detail)
                for one in spent
            ],
            indent="  ",
            wrap=True,
        )


def print_code(file: JobFile) -> None:
    heading(file.path)
    code(file.text, "yaml")
    for node in file.job.nodes:
        if node.config.get("file"):
            heading(node.config["file"])
            code(node.config.get("code") or node.config["query"], node.type)


@app.command()
def show(ref: o.Ref) -> None:
    """Show all about one instance."""
    found = details.show(invocation.context, ref)
    if invocation.as_json:
        return print_json(found.to_json())
    row, one, zone = found.row, found.row.instance, found.row.job.zone
    _title(row, f": {row.why}" if row.why else "")
    properties(
        [
            (
                "kind",
                one.kind.value
                + (f", {one.name}" if one.name else "")
                + (f", by {one.requested_by}" if one.requested_by else ""),
            ),
            ("slot", f"{iso(one.slot, zone)}, business date {one.biz_date}"),
            ("job", f"version {one.version}, project {row.job.project}, workflow {row.job.workflow}"),
            ("owner", row.job.owner),
            ("runbook", row.definition.runbook),
            (
                "resources",
                f"group {one.resource_group}, priority {one.priority}"
                + (", expedited" if one.run.expedited else ""),
            ),
            (
                "alerts",
                "; ".join(f"{rule.name}: {rule_in_words(rule)}" for rule in found.rules)
                or "no rule; see `notify add`",
            ),
            ("baselines", ", ".join(f"{b.name} by {format_time_of_day(b.by)}" for b in found.baselines)),
        ]
    )
    heading("Nodes")
    nodes = (
        (
            n.node.name,
            n.node.type,
            status(n.state.status.value),
            _length(n.state.started_at, n.state.ended_at, row.now),
            n.note,
        )
        for n in found.nodes
    )
    table(None, nodes, indent="  ")
    for title, values in (("Parameters", found.params | found.inputs), ("Outputs", found.outputs)):
        if values:
            heading(title)
            table(None, values.items(), indent="  ", wrap=True)
    heading("Runs")
    runs = (
        (
            str(r.run),
            status(r.status.value),
            f"v{r.version}",
            _clock(r.started_at, zone),
            _length(r.started_at, r.ended_at, row.now),
        )
        for r in found.runs
    )
    table(None, runs, indent="  ")
    _time_spent(found.spent)
    if found.operations:
        heading("Operations")
        entries = (audited.entry for audited in found.operations)
        table(
            None,
            ((_clock(e.at, zone), e.requested_by, e.action, e.note or "") for e in entries),
            indent="  ",
            wrap=True,
        )
    return print_code(found.file)


@app.command()
def why(ref: o.Ref) -> None:
    """Say why an instance waits, failed, is slow or was late, and what would clear it."""
    found = explaining.why(invocation.context, ref)
    if invocation.as_json:
        return print_json(found.to_json())
    row = found.row
    _title(row, f": {found.headline}" if found.headline and not found.blockers else "")
    table(None, found.blockers, indent="  ", wrap=True)
    for cause in found.causes[:10]:
        _print_cause(cause, is_itself=cause.row.id == row.id)
    if more := max(len(found.causes) - 10, 0) + found.more_causes:
        say(f"\nAnd {count(more, 'more root cause')}; see `batchdeck triage`.")
    if found.hidden_causes:
        say(f"\n{count(found.hidden_causes, 'root cause')} in other projects.")
    stakes = [f"{row.name} blocks {count(found.blocks, 'instance')}."] if found.blocks else []
    if stakes := stakes + [f"Baseline {name} is at risk." for name in found.at_risk]:
        say("\n" + " ".join(stakes))
    if row.instance.run.started_at is not None:
        _time_spent(found.spent)
        if row.instance.run.usual is not None:
            say(f"  It usually runs for {format_duration(row.instance.run.usual)}.")
    if not found.engine_running and not row.instance.finished:
        warn("No engine is running, so nothing starts; run `batchdeck serve`.")
    return None


def _print_cause(cause: Cause, *, is_itself: bool) -> None:
    if not is_itself:
        say()
        say(
            ("Root cause: ", "bold"),
            cause.row.name,
            "  ",
            status(cause.row.status_word),
            f": {cause.headline}",
        )
    for line in cause.log_tail:
        say(("  | ", "dim"), line, wrap=False)
    for command in cause.commands:
        say(("  $ ", "dim"), (command, "bold"), wrap=False)
    if cause.runbook:
        say(f"  Runbook: {cause.runbook}", wrap=False)
