"""How instances and their nodes look as rows, in whichever table."""

from collections.abc import Hashable, Sequence
from functools import partial

from batchdeck.model.instances import BlockerKind, Kind
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.times import local, near
from batchdeck.operations.queries.rows import InstanceRow, NodeRow, without_crowds
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import guide, time_bar
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.spans import Line, Span, fit, gap, styled, width_of
from batchdeck.tui.statuses import badge, duration, glyph, look_of, spelled_out
from batchdeck.tui.subjects import NodeOf

_LONGEST_EVENT = 14  # characters of a key or a file's name


def when(row: InstanceRow, moment: int | None) -> str:
    if not moment:
        return ""
    return near(moment, row.now, row.job.zone)


def short_slot(row: InstanceRow) -> str:
    slot, now = local(row.instance.slot, row.slot_zone), local(row.now, row.slot_zone)
    days_away = abs(slot.date() - now.date()).days
    if days_away == 0:
        day = "today"
    elif days_away < 4:
        day = f"{slot:%a}"
    elif days_away < 180:
        day = f"{slot:%m-%d}"
    else:
        day = f"{slot:%F}"
    return f"{day:<5} {slot:%H:%M}"


def took(row: InstanceRow) -> Line:
    tone = "warn" if row.instance.is_slow(row.now) else "quiet"
    return styled(duration(row.instance.took(row.now)), tone)


def job_name(row: InstanceRow, tone: str = "") -> Line:
    line = styled(row.job.name, tone)
    if row.event_in_brief:
        line += event_label(row)
    elif row.instance.kind != Kind.SCHEDULED:
        line.append(Span(f" {row.instance.kind}", "faint"))
    if row.alerted:
        line.append(Span(" ▲", "warn"))
    return line


def event_label(row: InstanceRow) -> Line:
    """Return its key or file, to follow the job's name. A long one keeps its end, where most differ."""
    label = row.event_in_brief
    if len(label) > _LONGEST_EVENT:
        label = f"…{label[1 - _LONGEST_EVENT :]}"
    return styled(f" {label}", "faint") if label else []


def reason(row: InstanceRow) -> Line:
    """Return why the instance stands as it does, in a tone that says whether it needs someone."""
    line = styled(_reason_text(row), _reason_tone(row))
    if row.instance.is_acked(row.now):
        line.append(Span(" (seen)", "faint"))
    return line


def _reason_and_trigger(row: InstanceRow) -> Line:
    line = reason(row)
    if row.trigger:
        line.append(Span(f"  {row.trigger}" if row.why else row.trigger, "faint"))
    return line


def _reason_text(row: InstanceRow) -> str:
    """Return the reason. The note of a pause goes first, since a narrow column cuts off the end."""
    if row.memo and row.why.endswith(f": {row.memo.words}"):
        cause = row.why.removesuffix(f": {row.memo.words}")
        return f"{row.memo.words}; {cause}"
    return row.why


def _reason_tone(row: InstanceRow) -> str:
    instance = row.instance
    if look_of(instance.status.value).tone == "bad":
        return "bad"
    waits_on_outside = instance.waiting_for in (BlockerKind.CONFIRM, BlockerKind.WAIT_FOR)
    if row.memo or instance.run.stale or waits_on_outside or instance.is_slow(row.now):
        return "warn"
    return "quiet"


STATUS = Column("status", lambda row: badge(row.status_word), order="status")
JOB = Column("job", job_name, order="job")
SLOT = Column("slot", lambda row: when(row, row.instance.slot), "quiet", "slot", brief=short_slot)
WHY = Column("why", _reason_and_trigger, most=200)
COLUMNS = (
    STATUS,
    JOB,
    SLOT,
    Column("took", took, order="took", right=True),
    Column("biz date", lambda row: str(row.instance.biz_date), "quiet", needs=135),
    Column("started", lambda row: when(row, row.instance.run.started_at), "quiet", "started", needs=170),
    Column("ended", lambda row: when(row, row.instance.run.ended_at), "quiet", "ended", needs=None),
    Column("workflow", lambda row: row.job.workflow, "quiet", needs=110),
    Column("project", lambda row: row.job.project, "quiet", needs=190),
    Column("owner", lambda row: row.job.owner, "quiet", needs=150),
    Column("kind", lambda row: row.instance.kind, "quiet", "kind", needs=None),
    Column("name", lambda row: row.instance.name or "", needs=None),
    Column("by", lambda row: row.instance.requested_by or "", "quiet", needs=None),
    Column("run", lambda row: str(row.instance.run.number), "quiet", needs=None, right=True),
    Column("version", lambda row: str(row.instance.version), "quiet", needs=None, right=True),
    Column("priority", lambda row: str(row.instance.priority), "quiet", "priority", needs=None, right=True),
    Column("group", lambda row: row.instance.resource_group, "quiet", needs=None),
    Column("id", lambda row: str(row.id), "faint", "id", needs=125, right=True),
    WHY,
)


def node_stretch(row: InstanceRow, node: NodeRow) -> tuple[int | None, int | None]:
    """Return when a node started and ended. One that is running counts up to now."""
    state = node.state
    if state.status == NodeStatus.RUNNING:
        return state.started_at, row.now
    return state.started_at, state.ended_at


def time_between(start: int | None, end: int | None) -> str:
    return duration(end - start) if start and end else ""


def node_took(row: InstanceRow, node: NodeRow) -> str:
    return time_between(*node_stretch(row, node))


def whole_stretch(row: InstanceRow, nodes: Sequence[NodeRow]) -> tuple[int, int]:
    """Return the start and end of the present run. Nodes kept from an earlier one lie before it."""
    moments = [moment for node in nodes for moment in node_stretch(row, node) if moment] or [0]
    return max(min(moments), row.instance.run.started_at or 0), max(moments)


def node_bar(row: InstanceRow, node: NodeRow, whole: tuple[int, int], width: int) -> Line:
    """Return the node's place in the present run. One that an earlier run did has none."""
    start, end = node_stretch(row, node)
    if start and end and start < whole[0] and end <= whole[0]:
        return fit(styled("kept", "faint"), width)
    return time_bar(start, end, whole, width, look_of(node.state.status.value).tone)


def node_note(node: NodeRow) -> Line:
    status = node.state.status.value
    text = spelled_out(status)
    if node.note:
        text += f": {node.note}"
    return styled(text, look_of(status).tone)


def node_lines(
    row: InstanceRow, nodes: Sequence[NodeRow], parent: Hashable, indent: Line | None = None
) -> list[Row]:
    """Return a row for each node, to go inside its instance's row."""
    whole = whole_stretch(row, nodes)
    nodes = without_crowds(nodes)
    longest = max((width_of(styled(node.node.name)) for node in nodes), default=0)

    def draw(node: NodeRow, width: int) -> Line:
        return [
            glyph(node.state.status.value),
            gap(),
            *fit(styled(node.node.name), min(max(longest, 10), width // 4) + 1),
            Span(f" {node.node.type:<7}", "faint"),
            *node_bar(row, node, whole, min(max(width // 6, 4), 32)),
            Span(f"{node_took(row, node):>7}  ", "quiet"),
            *node_note(node),
        ]

    return [
        Row(
            (parent, node.node.name),
            NodeOf(row, node),
            parent,
            prefix=[*(indent or ()), *guide(last=node is nodes[-1])],
            line=partial(draw, node),
        )
        for node in nodes
    ]


def instance_line(row: InstanceRow, width: int) -> Line:
    """Return an instance as it is shown inside its job's row."""
    line = [
        *fit(badge(row.status_word), 11 if len(row.status_word) < 10 else 18),
        Span(f" {when(row, row.instance.slot):<16}", "quiet"),
        *fit(took(row), 7, right=True),
        gap(2),
    ]
    if row.instance.kind != Kind.SCHEDULED:
        line.append(Span(f"{row.instance.kind}  ", "faint"))
    return line + _reason_and_trigger(row)
