"""What the strip says about the instance, node or job under the cursor."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from batchdeck.model.jobs import JobRecord
from batchdeck.model.text import count, first_few
from batchdeck.model.times import local, near
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.frame.cells import event_label
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.figures import dotted, quoted_log, remarks, shell
from batchdeck.tui.kit.spans import Line, Span, gap, styled
from batchdeck.tui.services import QueryServices
from batchdeck.tui.statuses import badge, duration, glyph
from batchdeck.tui.subjects import Bundle, NodeOf

if TYPE_CHECKING:  # the first frame comes before any look-up
    from batchdeck.operations.queries.jobs import JobRow
    from batchdeck.operations.queries.why import Cause, Explanation

_CURSOR_AT_REST = 0.2  # seconds; longer than between the taps of someone who is stepping through rows


class _Found(NamedTuple):
    explanation: "Explanation | None" = None  # of an instance
    job_row: "JobRow | None" = None
    log_tail: Sequence[str] = ()  # of a node


class Explainer:
    """Looks up more about the row under the cursor, once the cursor rests on it."""

    def __init__(self, services: QueryServices) -> None:
        self._services = services
        self._lane = Lane(services.background)
        self._subject: object = None
        self._found = _Found()
        self._revision: int | None = None  # of the last look-up; None if there was none for this subject

    def follow(self, subject: object) -> None:
        if subject is self._subject:
            return
        delay = 0.0
        if _identity(subject) != _identity(self._subject):
            self._found, self._revision = _Found(), None
            self._lane.drop()
            delay = _CURSOR_AT_REST
        self._subject = subject
        if _identity(subject) and self._is_due():
            self._revision = self._services.pulse.revision
            look_up = partial(_look_up, self._services, subject)
            self._lane.ask(look_up, self._keep, self._services.background.log_failure, delay)

    def _is_due(self) -> bool:
        pulse = self._services.pulse
        if pulse.revision != self._revision:
            return not self._lane.waiting
        return self._lane.has_grown_old(0, at_rest=pulse.is_at_rest)

    def _keep(self, found: _Found) -> None:
        self._found = found

    def describe(self, subject: object, height: int) -> Aside:
        """Return what is known of the subject: from its row at first, and later from the look-up too."""
        zone = self._services.pulse.zone
        explanation, job_row, log_tail = self._found
        match subject:
            case InstanceRow() as row if explanation:
                return _explained_instance(row, explanation, height, zone)
            case InstanceRow() as row:
                return Aside(_instance_name(row), _overview(row, row.why, zone))
            case NodeOf() as node:
                return _explained_node(node, log_tail, height)
            case JobRecord() as job if job_row:
                return Aside(_job_title(job), _job_lines(job, job_row))
            case JobRecord() as job:
                return Aside(_job_title(job), [])
            case Bundle() as bundle:
                reach = styled(f"A change applies to all {len(bundle.members):,}.", "quiet")
                return Aside(styled(bundle.name, "bold"), [reach])
        return Aside([], [])

    def describe_trouble(self, row: InstanceRow) -> list[Line]:
        """Return what an instance shares with others like it: its trouble, and what cleared that before."""
        explanation = self._found.explanation
        if explanation is None:
            return _headline(row, row.why)
        lines = _headline(row, explanation.headline)
        for cause in explanation.causes[:1]:
            lines += _known_cure(cause)
        return lines


def _known_cure(cause: "Cause") -> list[Line]:
    if cause.memory and cause.memory.last.cure:
        return [styled(cause.memory.words, "warn")]
    return []


def _identity(subject: object) -> object:
    """Return what stays the same when a subject is fetched again, or None if there is nothing to look up."""
    if isinstance(subject, NodeOf):
        return subject.row.id, subject.name
    if isinstance(subject, (InstanceRow, JobRecord)):
        return type(subject), subject.id
    return None


def _look_up(services: QueryServices, subject: object) -> _Found:
    from batchdeck.logs import last_lines
    from batchdeck.operations.queries.details import logs_of, logs_of_subjob
    from batchdeck.operations.queries.jobs import job_rows

    context = services.context
    if isinstance(subject, InstanceRow):
        return _Found(explanation=services.diagnoses.why_in_brief(subject.id))
    if isinstance(subject, JobRecord):
        return _Found(job_row=job_rows(context, [subject.name])[0])
    if isinstance(subject, NodeOf) and context.actor().reads_logs_of(subject.row.instance):
        logs = logs_of(context, subject.row.id)
        tries = logs.chosen(subject.name)
        if subjob := logs_of_subjob(context, logs, subject.name):
            tries = [entry for entry in subjob.chosen() if not entry.attempt.succeeded] or subjob.chosen()
        if tries:
            return _Found(log_tail=last_lines(tries[-1].log, 6))
    return _Found()


def stakes(explanation: "Explanation") -> Line:
    """Return how much an instance blocks, and which baselines it puts at risk."""
    parts = []
    if explanation.blocks:
        parts.append(styled(f"blocks {explanation.blocks:,}", "warn"))
    if explanation.act_by:
        parts.append(styled(explanation.act_by.words, "bad"))
    elif explanation.at_risk:
        parts.append(styled(f"{first_few(explanation.at_risk, 2)} at risk", "bad"))
    if explanation.row.prediction and explanation.row.prediction.at:
        parts.append(styled(f"finish {explanation.row.finish_in_brief}", "quiet"))
    return dotted(*parts)


def _instance_name(row: InstanceRow) -> Line:
    return [Span(row.job.name, "bold"), Span(f" #{row.id}", "quiet"), *event_label(row)]


def _headline(row: InstanceRow, text: str) -> list[Line]:
    if not text:
        return []
    return [[glyph(row.status_word), gap(), Span(text)]]


def _overview(row: InstanceRow, headline: str, zone: str) -> list[Line]:
    return [*_headline(row, headline), _facts(row, zone), styled(row.definition.description, "faint")]


def _explained_instance(row: InstanceRow, explanation: "Explanation", height: int, zone: str) -> Aside:
    title = dotted(_instance_name(row), stakes(explanation))
    if not explanation.causes:
        return Aside(title, _overview(row, explanation.headline, zone))
    cause = explanation.causes[0]
    lines = _headline(row, explanation.headline)
    if cause.row.id != row.id:
        name = [glyph(cause.row.status_word), gap(), Span(cause.row.name, "bold")]
        lines.append([Span("Root cause: ", "quiet"), *name, Span(f"  {cause.headline}")])
    lines += _known_cure(cause)
    commands = [shell(command) for command in cause.commands[:1]]
    room = height - len(lines)
    if height > 2:  # in a lower strip the log matters more than the command
        room -= len(commands)
    lines += _end_of_log(cause.log_tail, room, cause.row.instance.error)
    return Aside(title, [*lines, *commands, _facts(row, zone)])


def _facts(row: InstanceRow, zone: str) -> Line:
    instance, run = row.instance, row.instance.run
    texts = [f"{instance.kind} for business date {instance.biz_date}"]
    if row.trigger:
        texts.insert(0, row.trigger)
    if run.number > 1:
        texts.append(f"run {run.number}")
    if run.started_at:
        started = f"started {near(run.started_at, row.now, row.job.zone)}"
        if row.job.zone != zone:  # that of the header's clock
            started += f" {local(run.started_at, row.job.zone):%Z}"
        texts.append(started)
    if run.usual:
        texts.append(f"usually {duration(run.usual)}")
    return remarks([*texts, f"{row.job.project}/{row.job.workflow}", row.job.owner])


def _explained_node(subject: NodeOf, log_tail: Sequence[str], height: int) -> Aside:
    state = subject.node.state
    lines: list[Line] = []
    if state.error:
        lines.append([glyph(state.status.value), gap(), Span(state.error)])
    lines += _end_of_log(log_tail, height - len(lines), state.error)
    return Aside(_node_title(subject), lines)


def _end_of_log(log_tail: Sequence[str], room: int, error: str | None) -> list[Line]:
    """Return the last lines that fit, unless they would only repeat the error above them."""
    shown = log_tail[-room:] if room > 0 else []
    if error and all(error in line for line in shown):
        return []
    return [quoted_log(line) for line in shown]


def _node_title(subject: NodeOf) -> Line:
    status = badge(subject.node.state.status.value)
    return dotted(styled(subject.row.name, "quiet"), styled(subject.name, "bold"), status)


def _job_title(job: JobRecord) -> Line:
    return dotted(styled(job.name, "bold"), styled(f"v{job.version}", "quiet"), badge(job.state.value))


def _job_lines(job: JobRecord, row: "JobRow") -> list[Line]:
    definition = row.definition
    texts = [row.starts, count(len(definition.nodes), "node")]
    if definition.depends_on:
        texts.append(f"needs {first_few([dependency.job for dependency in definition.depends_on])}")
    lines = [remarks([*texts, job.owner]), styled(definition.runbook, "code")]
    if row.trigger:
        lines.insert(1, styled(f"Its trigger waits for {row.trigger.waits_for}", "quiet"))
    if definition.description:
        lines.insert(0, styled(definition.description))
    if row.memo:
        lines.insert(0, [glyph(job.state.value), gap(), Span(row.memo.words, "warn")])
    return lines
