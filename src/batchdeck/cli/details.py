"""`show` and `why`."""

from collections.abc import Mapping, Sequence

import typer

from batchdeck.cli import options as o
from batchdeck.cli.graphs import print_nodes
from batchdeck.cli.indicator import until_output
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import (
    NO_ENGINE,
    code,
    heading,
    print_command,
    print_json,
    print_log_line,
    properties,
    say,
    status,
    table,
    warn,
)
from batchdeck.model.definitions import JobFile
from batchdeck.model.outputs import value_in_brief
from batchdeck.model.silence import SILENT_ENGINE
from batchdeck.model.text import count
from batchdeck.model.times import format_duration, format_time_of_day, local
from batchdeck.operations.queries import details
from batchdeck.operations.queries import why as why_queries
from batchdeck.operations.queries.details import Details
from batchdeck.operations.queries.rows import InstanceRow, without_crowds
from batchdeck.operations.queries.time_spent import Delay, Spent
from batchdeck.operations.queries.why import Cause, Explanation
from batchdeck.operations.sources import sources_of

app = typer.Typer()
_CAUSES_SHOWN = 10


@app.command()
@until_output("Reading the instance")
def show(ref: o.Ref) -> None:
    """Show all about one instance."""
    found = details.show(invocation.context, ref)
    if invocation.as_json:
        print_json(found.to_json())
        return
    _print_title(found.row, found.row.why)
    _print_properties(found)
    _print_nodes(found)
    _print_values("Parameters", found.params | found.inputs)
    _print_values("Outputs", found.outputs)
    _print_runs(found)
    _print_time_spent(found.spent)
    _print_operations(found)
    print_code(found.file)


@app.command()
@until_output("Finding the cause")
def why(ref: o.Ref) -> None:
    """Say why an instance waits, failed, is slow or was late, and what would clear it."""
    explanation = why_queries.why(invocation.context, ref)
    if invocation.as_json:
        print_json(explanation.to_json())
        return
    row = explanation.row
    is_said_below = explanation.headline in (message for _, message in explanation.blockers)
    _print_title(row, "" if is_said_below else explanation.headline)
    if row.trigger:
        say(f"  Triggered: {row.trigger}")
    table(None, explanation.blockers, indent="  ", wrap=True)
    if explanation.earliest_start:
        say(f"  {explanation.earliest_start}")
    if row.finish_in_words:
        say(f"  {row.finish_in_words}")
    _print_causes(explanation)
    _print_changes(explanation)
    _print_stakes(explanation)
    if explanation.act_by:
        say((explanation.act_by.sentence, "bold"))
    if row.instance.run.started_at is not None:
        _print_time_spent(explanation.spent)
        if row.instance.run.usual is not None:
            say(f"  It usually runs for {format_duration(row.instance.run.usual)}.")
    if explanation.lacks_engine:
        warn(SILENT_ENGINE if explanation.engine_silent else NO_ENGINE)


def print_code(file: JobFile) -> None:
    for source in sources_of(file):
        heading(source.path)
        code(source.text, source.language)


def _print_title(row: InstanceRow, headline: str) -> None:
    # The name of an instance that is not standing has its id already.
    identity = f" (id {row.id})" if row.instance.standing else ""
    ending = f": {headline}" if headline else ""
    say((row.name, "bold"), identity, "  ", status(row.status_word), ending)


def _print_properties(found: Details) -> None:
    row, job = found.row, found.row.job
    promises = [f"{baseline.name} by {format_time_of_day(baseline.by)}" for baseline in found.baselines]
    properties(
        [
            ("kind", found.origin),
            ("trigger", row.trigger),
            ("slot", found.slot_in_words),
            ("interval", found.interval.in_words()),
            ("job", f"version {row.instance.version}, project {job.project}, workflow {job.workflow}"),
            ("owner", job.owner),
            ("runbook", row.definition.runbook),
            ("resources", found.resources_in_words),
            ("alerts", found.rules_in_words or "no rule; see `notify add`"),
            ("baselines", ", ".join(promises)),
        ]
    )


def _print_nodes(found: Details) -> None:
    cells = {}
    listed = without_crowds(found.nodes)
    for row in listed:
        took = _duration(row.state.started_at, row.state.ended_at, found.row.now)
        name = row.node.name
        cells[name] = name, row.node.type.value, status(row.state.status.value), took, row.note
    heading("Nodes")
    print_nodes(found.row.graph, cells)
    if len(listed) < len(found.nodes):
        say(f"  and {count(len(found.nodes) - len(listed), 'more item')}, which --json lists")


def _print_values(title: str, values: Mapping[str, str]) -> None:
    if values:
        heading(title)
        shown = [(name, value_in_brief(value)) for name, value in values.items()]
        table(None, shown, indent="  ", wrap=True)


def _print_runs(found: Details) -> None:
    lines = []
    for run in found.runs:
        started = _date_and_time(run.started_at, found.row.job.zone)
        took = _duration(run.started_at, run.ended_at, found.row.now)
        lines.append(
            (str(run.run), status(run.status.value), f"v{run.version}", started, took, run.error or "")
        )
    heading("Runs")
    table(None, lines, indent="  ")


def _print_time_spent(parts: Sequence[Spent]) -> None:
    if not parts:
        return
    lines = []
    for spent in parts:
        label = "no engine" if spent.on == Delay.NO_ENGINE else spent.on.value
        lines.append((label, format_duration(spent.length), spent.detail))
    heading("Where its time went")
    table(None, lines, indent="  ", wrap=True)


def _print_operations(found: Details) -> None:
    if not found.operations:
        return
    lines = []
    for operation in found.operations:
        entry = operation.entry
        when = _date_and_time(entry.at, found.row.job.zone)
        lines.append((when, entry.requested_by, entry.action, entry.note or ""))
    heading("Operations")
    table(None, lines, indent="  ", wrap=True)


def _print_causes(explanation: Explanation) -> None:
    shown = explanation.causes[:_CAUSES_SHOWN]
    for cause in shown:
        _print_cause(cause, is_itself=cause.row.id == explanation.row.id)
    left_out = len(explanation.causes) - len(shown) + explanation.more_causes
    if left_out:
        say(f"\nAnd {count(left_out, 'more root cause')}; see `batchdeck triage`.")
    if explanation.hidden_causes:
        say(f"\n{count(explanation.hidden_causes, 'root cause')} in other projects.")


def _print_cause(cause: Cause, *, is_itself: bool) -> None:
    if not is_itself:
        row = cause.row
        say()
        say(("Root cause: ", "bold"), row.name, "  ", status(row.status_word), f": {cause.headline}")
    for line in cause.log_tail:
        print_log_line(line)
    if cause.memory:
        say(f"  {cause.memory.words}")
    for command in cause.commands:
        print_command(command)
    if cause.runbook:
        say(f"  Runbook: {cause.runbook}", wrap=False)


def _print_changes(explanation: Explanation) -> None:
    for summary in explanation.changes:
        heading(summary.title)
        for line in summary.lines:
            say(f"  {line}")
        print_command(summary.command)


def _print_stakes(explanation: Explanation) -> None:
    sentences = []
    if explanation.blocks:
        sentences.append(f"{explanation.row.name} blocks {count(explanation.blocks, 'instance')}.")
    sentences += [f"Baseline {name} is at risk." for name in explanation.at_risk]
    if sentences:
        say("\n" + " ".join(sentences))


def _duration(started_at: int | None, ended_at: int | None, now: int) -> str:
    if started_at is None:
        return ""
    return format_duration((ended_at or now) - started_at)


def _date_and_time(moment: int | None, zone: str) -> str:
    if moment is None:
        return ""
    return f"{local(moment, zone):%Y-%m-%d %H:%M:%S}"
