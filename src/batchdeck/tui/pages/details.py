"""Everything about one instance or one job, a tab for each side of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from batchdeck.model.definitions import Job
from batchdeck.model.inheritance import Inherited
from batchdeck.model.jobs import JobRecord
from batchdeck.model.outputs import value_in_brief
from batchdeck.model.times import format_duration, stamp
from batchdeck.operations.queries.audit import AuditRow, audit_trail
from batchdeck.operations.queries.details import Details, show
from batchdeck.operations.queries.history import History, history_of
from batchdeck.operations.queries.jobs import JobDetails, show_job
from batchdeck.operations.queries.listing import row_named
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.frame import cells
from batchdeck.tui.frame.page import Page, PageServices, Tabs
from batchdeck.tui.frame.pane import Document, Pane
from batchdeck.tui.kit.figures import facts, heading, hint, remarks, shell
from batchdeck.tui.kit.spans import Line, Span, fit, gap, joined, styled, wrapped
from batchdeck.tui.pages import code
from batchdeck.tui.pages.logs import LogPane
from batchdeck.tui.pages.nodes import NodesPane
from batchdeck.tui.pages.why import time_spent
from batchdeck.tui.services import PaneServices
from batchdeck.tui.statuses import badge, chart, duration
from batchdeck.tui.subjects import Selection, Unseen
from batchdeck.waits.targets import targets_as_written

T = TypeVar("T")


class Sheet(Document[tuple[Any, T]]):
    """One tab: what to ask about the subject, and how to write the answer."""

    not_hinted = ("details",)

    def __init__(
        self,
        services: PaneServices,
        subject: Callable[[], Any],
        ask: Callable[[Any], T],
        write: Callable[[T, int], list[Line]],
    ) -> None:
        super().__init__(services)
        self._subject, self._ask, self._write = subject, ask, write

    def question(self) -> Callable[[], tuple[Any, T]]:
        return self._fetch

    def _fetch(self) -> tuple[Any, T]:
        subject = self._subject()
        return subject, self._ask(subject)

    def write(self, content: tuple[Any, T], width: int) -> list[Line]:
        _, answer = content
        return self._write(answer, width - 1)

    def selection(self) -> Selection:
        if self.content is None:
            return Selection()
        subject, _ = self.content
        return Selection(subject)


def open_details(services: PageServices, subject: InstanceRow | Unseen | JobRecord) -> None:
    if isinstance(subject, JobRecord):
        tabs = job_tabs(services, subject.name)
    else:
        tabs = instance_tabs(services, subject.id)
    services.open(Page(services, Tabs(tabs), subject.name))


def open_node_history(services: PageServices, job: str, node: str) -> None:
    context = services.context
    sheet = partial(Sheet, services, lambda: None, lambda _: history_of(context, job, node), _history)
    services.open(Page(services, Tabs({"History": sheet}), f"{job} {node}"))


def instance_tabs(services: PageServices, key: int) -> dict[str, Callable[[], Pane[Any]]]:
    context = services.context
    sheet = partial(Sheet, services, partial(row_named, context, key))

    def details(_: InstanceRow) -> Details:
        return show(context, key)

    return {
        "General": lambda: sheet(details, _general),
        "Context": lambda: sheet(details, _context),
        "Nodes": lambda: NodesPane(services, key),
        "Log": lambda: LogPane(services, key),
        "Runs": lambda: sheet(details, _runs),
        "Operations": lambda: sheet(lambda row: details(row).operations, _operations),
        "Code": lambda: sheet(lambda row: code.highlighted_files(details(row).file), code.numbered),
        "History": lambda: sheet(lambda row: history_of(context, row.job.name), _history),
    }


def job_tabs(services: PageServices, name: str) -> dict[str, Callable[[], Pane[Any]]]:
    context = services.context
    sheet = partial(Sheet, services, lambda: show_job(context, name).row.job)
    return {
        "General": lambda: sheet(lambda _: show_job(context, name), _job),
        "Nodes": lambda: NodesPane(services, name),
        "Operations": lambda: sheet(lambda _: audit_trail(context, name, 200), _operations),
        "Code": lambda: sheet(lambda _: code.highlighted_files(show_job(context, name).file), code.numbered),
        "History": lambda: sheet(lambda _: history_of(context, name), _history),
    }


def _about(job: Job) -> list[tuple[str, object]]:
    return [
        ("Description", job.description),
        ("Workflow", f"{job.project} / {job.workflow}"),
        ("Owner", job.owner),
        ("Tags", ", ".join(job.tags)),
        ("Runbook", job.runbook),
    ]


def _general(details: Details, width: int) -> list[Line]:
    row, instance = details.row, details.row.instance
    no_rule = [Span("none; ", "quiet"), *hint("M", "adds a notification")]
    no_baseline = [Span("none; ", "quiet"), *hint(":", "settings opens the file to add one")]
    version = f"run {instance.run.number} of version {instance.version}"
    pairs: list[tuple[str, object]] = [
        ("Status", [*badge(row.status_word), gap(2), *cells.reason(row)]),
        ("Instance", f"#{instance.id}, {details.origin}; {version}"),
        ("Trigger", row.trigger),
        ("Slot", details.slot_in_words),
        ("Interval", details.interval.in_words()),
        ("Started", cells.when(row, instance.run.started_at)),
        ("Took", _took(row)),
        ("Resources", details.resources_in_words),
        *_about(row.definition),
        ("Alerts", details.rules_in_words or no_rule),
        ("Baselines", ", ".join(baseline.name for baseline in details.baselines) or no_baseline),
    ]
    return facts(pairs, width) + time_spent(details.spent, width)


def _took(row: InstanceRow) -> Line:
    run = row.instance.run
    if not run.started_at:
        return []
    line = cells.took(row)
    if run.usual:
        line.append(Span(f"  usually {duration(run.usual)}", "quiet"))
    return line


def _values(values: Mapping[str, str], width: int) -> list[Line]:
    if not values:
        return [styled("none", "faint")]
    return facts([(name, value_in_brief(value) or '""') for name, value in values.items()], width)


def _context(details: Details, width: int) -> list[Line]:
    parts = {"Parameters": details.params, "From upstream jobs": details.inputs, "Outputs": details.outputs}
    lines = []
    for title, values in parts.items():
        lines += heading(title, width) + _values(values, width)
    return lines[1:]  # the first heading needs no empty line above it


def _runs(details: Details, width: int) -> list[Line]:
    lines = [styled(f"{'RUN':<5}{'STATUS':<19}{'STARTED':<17}{'TOOK':>7}  VERSION  PARAMETERS", "quiet bold")]
    for run in reversed(details.runs):
        took = cells.time_between(run.started_at, run.ended_at)
        times = Span(f"{cells.when(details.row, run.started_at):<17}{took:>7}  {run.version:<9}", "quiet")
        params = Span(" ".join(f"{name}={value}" for name, value in (run.params or {}).items()), "code")
        lines += wrapped([Span(f"{run.run:<5}"), *fit(badge(run.status.value), 19), times, params], width, 5)
        if run.error:
            lines += wrapped([gap(5), Span(run.error, "bad")], width, 5)
    return lines


def _operations(entries: Sequence[AuditRow], width: int) -> list[Line]:
    lines: list[Line] = []
    for row in entries:
        entry = row.entry
        who = [Span(f"{stamp(entry.at, row.zone)}  ", "quiet"), Span(entry.requested_by, "bold")]
        lines += wrapped(
            [*who, Span(f"  {entry.action}", "busy"), Span(f"  {entry.note or ''}", "warn")], width, 18
        )
        lines += wrapped([gap(18), *shell(entry.command[:300])], width, 20)
    return lines or [styled("Nobody has done anything to it.", "quiet")]


def _history(history: History, width: int) -> list[Line]:
    if not history.runs:
        return [styled("No run has finished yet.", "quiet")]
    figures = {
        "median": duration(history.median),
        "p95": duration(history.p95),
        "runs": f"{len(history.runs):,}",
    }
    known = ([Span(f"{name} ", "quiet"), Span(value, "bold")] for name, value in figures.items() if value)
    points = [(run.took or 0, run.status) for run in history.runs]
    lines = [joined(known, "   "), [], *chart(points, width, 8), []]
    for run in reversed(history.runs):
        zone = history.job.zone_at(run.instance.slot)
        slot = Span(f"{stamp(run.instance.slot, zone)}  ", "quiet")
        line = [slot, *fit(badge(run.status), 18), Span(f"{duration(run.took):>7}")]
        if run.tries and run.tries > 1:
            line.append(Span(f"  {run.tries} tries", "warn"))
        if run.error:
            line += [gap(2), Span(run.error, "bad")]
        lines += wrapped(line, width, 18)
    return lines


def _job(details: JobDetails, width: int) -> list[Line]:
    row, job, definition = details.row, details.row.job, details.row.definition
    cron = definition.schedule and definition.schedule.rhythm.cron
    pairs: list[tuple[str, object]] = [
        ("State", badge(job.state.value)),
        ("Schedule", [Span(row.rhythm), Span(f"  {cron}", "code")] if cron else row.rhythm),
        ("Applies", row.delay),
        ("Trigger", f"{row.trigger.words}; waits for {row.trigger.waits_for}" if row.trigger else ""),
        ("Backlog", row.trigger.backlog if row.trigger else ""),
        ("Next slot", f"{stamp(row.next_at, job.zone)} {job.zone}" if row.next_at else ""),
        ("Needs", ", ".join(_needs(definition))),
        ("Waits for", ", ".join(_waits(definition))),
        ("Resources", f"group {definition.resource_group}, priority {job.priority}"),
        ("Node groups", ", ".join(definition.resource_groups[1:])),
        ("Lock", ", ".join(definition.lock)),
        ("Overlap", f"{definition.overlap}, at most {definition.max_active} at once"),
        ("Max runtime", format_duration(definition.max_runtime) if definition.max_runtime else ""),
        *_about(definition),
        ("File", details.file.path),
    ]
    versions = [
        (f"v{entry.version}", f"{stamp(entry.at, job.zone)} by {entry.requested_by}")
        for entry in details.versions
    ]
    return [
        *facts(pairs, width),
        *_inherited(details.file.inherited, width),
        *heading("Versions", width),
        *facts(versions, width),
    ]


def _inherited(values: Sequence[Inherited], width: int) -> list[Line]:
    if not values:
        return []
    pairs = [
        (value.key, [Span(value.value), gap(2), *remarks([value.place, value.remark])]) for value in values
    ]
    return [*heading("Inherited", width), *facts(pairs, width)]


def _needs(definition: Job) -> Iterator[str]:
    for dependency in definition.depends_on:
        if dependency.offset:
            yield f"{dependency.target} ({dependency.offset} back)"
        else:
            yield dependency.target
    if definition.depends_on_past:
        yield "its own past"


def _waits(definition: Job) -> Iterator[str]:
    if definition.confirm:
        yield "a confirmation"
    for target in targets_as_written(definition):
        yield target.words
