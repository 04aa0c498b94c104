"""What the strip says about the instance, node or job under the cursor."""

from functools import partial
from typing import TYPE_CHECKING

from batchdeck.logs import last_lines
from batchdeck.model.jobs import JobRecord
from batchdeck.model.text import count, first_few
from batchdeck.model.times import near
from batchdeck.operations.context import Context
from batchdeck.operations.queries.details import logs_of
from batchdeck.operations.queries.jobs import JobRow, job_rows
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.why import Explanation, why
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.figures import badge, duration, glyph, shell
from batchdeck.tui.kit.spans import Line, Span, gap, joined, styled
from batchdeck.tui.subjects import Bundle, NodeOf

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_CURSOR_AT_REST = 0.08
_Found = Explanation | JobRow | list[str] | None


def _identity(subject: object) -> object:
    if isinstance(subject, NodeOf):
        return subject.row.id, subject.name
    return (type(subject), subject.id) if isinstance(subject, (InstanceRow, JobRecord)) else None


def _look_up(context: Context, subject: object) -> _Found:
    if isinstance(subject, InstanceRow):
        return why(context, subject.id)
    if isinstance(subject, JobRecord):
        return job_rows(context, [subject.name])[0]
    if isinstance(subject, NodeOf) and context.actor().reads_logs_of(subject.row.instance):
        tries = logs_of(context, subject.row.id).chosen(subject.name)
        return last_lines(tries[-1].log, 6) if tries else []
    return None


class Explainer:
    def __init__(self, deck: "Dashboard") -> None:
        self._context = deck.context
        self._lane = Lane(deck.background)
        self._subject: object = None
        self._found: _Found = None

    def follow(self, subject: object) -> None:
        if subject is self._subject:
            return
        same, self._subject = _identity(subject) == _identity(self._subject), subject
        if not same:
            self._found = None
            self._lane.drop()
        if _identity(subject) and not self._lane.waiting:
            ask = partial(_look_up, self._context, subject)
            self._lane.ask(ask, self._keep, lambda _: None, 0 if same else _CURSOR_AT_REST)

    def _keep(self, found: _Found) -> None:
        self._found = found

    def describe(self, subject: object, height: int) -> Aside:
        found = self._found
        if isinstance(subject, InstanceRow):
            return _instance(subject, found if isinstance(found, Explanation) else None, height)
        if isinstance(subject, NodeOf):
            title = [
                styled(subject.row.name, "quiet"),
                styled(subject.name, "bold"),
                badge(subject.node.state.status.value),
            ]
            tail = found[-height:] if isinstance(found, list) else []
            return Aside(joined(title, " · "), [quoted_log(line) for line in tail])
        if isinstance(subject, JobRecord):
            return _job(subject, found if isinstance(found, JobRow) else None)
        if isinstance(subject, Bundle):
            return Aside(
                styled(subject.name, "bold"),
                [styled(f"A change applies to all {len(subject.members):,}.", "quiet")],
            )
        return Aside([], [])


def quoted_log(text: str) -> Line:
    return [Span("│ ", "faint"), Span(text)]


def stakes(found: Explanation) -> list[Line]:
    blocks = [styled(f"blocks {found.blocks:,}", "warn")] if found.blocks else []
    return blocks + ([styled(f"{first_few(found.at_risk, 2)} at risk", "bad")] if found.at_risk else [])


def _instance(row: InstanceRow, found: Explanation | None, height: int) -> Aside:
    name = [Span(row.job.name, "bold"), Span(f" #{row.id}", "quiet")]
    title = joined([name, *(stakes(found) if found else ())], " · ")
    headline = found.headline if found else row.why
    lines = [[glyph(row.status_word), gap(), Span(headline)]] if headline else []
    cause = found.causes[0] if found and found.causes else None
    if not cause:
        return Aside(title, [*lines, _facts(row), styled(row.definition.description, "faint")])
    if cause.row.id != row.id:
        named = [
            Span("Root cause: ", "quiet"),
            glyph(cause.row.status_word),
            gap(),
            Span(cause.row.name, "bold"),
        ]
        lines.append([*named, Span(f"  {cause.headline}")])
    commands = [shell(command) for command in cause.commands[:1]]
    room = height - len(lines) - (len(commands) if height > 2 else 0)
    tail = [quoted_log(line) for line in cause.log_tail[-room:]] if room > 0 else []
    return Aside(title, [*lines, *tail, *commands, _facts(row)])


def _facts(row: InstanceRow) -> Line:
    one = row.instance
    said_of_it = [
        f"{one.kind} for {one.biz_date}",
        f"run {one.run.number}" if one.run.number > 1 else "",
        f"started {near(one.run.started_at, row.now, row.job.zone)}" if one.run.started_at else "",
        f"usually {duration(one.run.usual)}" if one.run.usual else "",
        f"{row.job.project}/{row.job.workflow}",
        row.job.owner,
    ]
    return joined((styled(text, "quiet") for text in said_of_it if text), " · ")


def _job(job: JobRecord, found: JobRow | None) -> Aside:
    title = joined(
        [styled(job.name, "bold"), styled(f"v{job.version}", "quiet"), badge(job.state.value)], " · "
    )
    if not found:
        return Aside(title, [])
    definition = found.definition
    needs = [dependency.job for dependency in definition.depends_on]
    said_of_it = [
        found.schedule,
        count(len(definition.nodes), "node"),
        f"needs {first_few(needs)}" if needs else "",
        job.owner,
    ]
    lines = [
        joined((styled(text, "quiet") for text in said_of_it if text), " · "),
        styled(definition.runbook, "code"),
    ]
    return Aside(title, ([styled(definition.description)] if definition.description else []) + lines)
