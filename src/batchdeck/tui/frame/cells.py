"""How instances and their nodes look as rows, in whichever table."""

from collections.abc import Hashable, Sequence
from functools import partial

from batchdeck.model.instances import BlockerKind, Kind
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.times import local, near
from batchdeck.operations.queries.rows import InstanceRow, NodeRow
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import badge, duration, glyph, time_bar
from batchdeck.tui.kit.spans import Line, Span, fit, gap, styled, width_of
from batchdeck.tui.kit.table import Row
from batchdeck.tui.statuses import look_of
from batchdeck.tui.subjects import NodeOf


def when(row: InstanceRow, moment: int | None) -> str:
    return near(moment, row.now, row.job.zone) if moment else ""


def _short_slot(row: InstanceRow) -> str:
    slot, now = local(row.instance.slot, row.job.zone), local(row.now, row.job.zone)
    days = abs(slot.date() - now.date()).days
    day = (
        "today" if not days else f"{slot:%a}" if days < 4 else f"{slot:%m-%d}" if days < 180 else f"{slot:%F}"
    )
    return f"{day:<5} {slot:%H:%M}"


def took(row: InstanceRow) -> Line:
    return styled(duration(row.instance.took(row.now)), "warn" if row.instance.is_slow(row.now) else "quiet")


def job_name(row: InstanceRow, tone: str = "") -> Line:
    kind = f" {row.instance.kind}" if row.instance.kind != Kind.SCHEDULED else ""
    return [Span(row.job.name, tone), Span(kind, "faint"), Span(" ▲" if row.alerted else "", "warn")]


def reason(row: InstanceRow) -> Line:
    tone = look_of(row.instance.status.value).tone
    needs_someone = (
        row.instance.run.stale
        or row.instance.waiting_for in (BlockerKind.CONFIRM, BlockerKind.FILE)
        or row.instance.is_slow(row.now)
    )
    return [
        Span(row.why, "bad" if tone == "bad" else "warn" if needs_someone else "quiet"),
        Span(" (seen)" if row.instance.acked else "", "faint"),
    ]


STATUS = Column("status", lambda row: badge(row.status_word), order="status")
JOB = Column("job", job_name, order="job")
SLOT = Column("slot", lambda row: when(row, row.instance.slot), "quiet", "slot", brief=_short_slot)
WHY = Column("why", reason, most=200)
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


def guide(last: bool, indent: int = 0) -> Line:
    return [gap(indent), Span("╰ " if last else "├ ", "edge")]


def node_stretch(row: InstanceRow, node: NodeRow) -> tuple[int | None, int | None]:
    state = node.state
    return state.started_at, row.now if state.status == NodeStatus.RUNNING else state.ended_at


def node_took(row: InstanceRow, node: NodeRow) -> str:
    start, end = node_stretch(row, node)
    return duration(end - start) if start and end else ""


def whole_stretch(row: InstanceRow, nodes: Sequence[NodeRow]) -> tuple[int, int]:
    """Of the present run; nodes kept from an earlier one lie before it."""
    moments = [moment for node in nodes for moment in node_stretch(row, node) if moment] or [0]
    return max(min(moments), row.instance.run.started_at or 0), max(moments)


def node_bar(row: InstanceRow, node: NodeRow, whole: tuple[int, int], width: int) -> Line:
    return time_bar(*node_stretch(row, node), whole, width, look_of(node.state.status.value).tone)


def node_note(node: NodeRow) -> Line:
    status = node.state.status
    word = status.value.replace("_", " ")
    return styled(f"{word}: {node.note}" if node.note else word, look_of(status.value).tone)


def node_lines(
    row: InstanceRow, nodes: Sequence[NodeRow], parent: Hashable, indent: Line | None = None
) -> list[Row]:
    whole = whole_stretch(row, nodes)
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
            prefix=[*(indent or ()), *guide(node is nodes[-1])],
            line=partial(draw, node),
        )
        for node in nodes
    ]


def instance_line(row: InstanceRow, width: int) -> Line:
    """An instance inside its job's row."""
    kind = f"{row.instance.kind}  " if row.instance.kind != Kind.SCHEDULED else ""
    return [
        *fit(badge(row.status_word), 11 if len(row.status_word) < 10 else 18),
        Span(f" {when(row, row.instance.slot):<16}", "quiet"),
        *fit(took(row), 7, right=True),
        Span(f"  {kind}", "faint"),
        *reason(row),
    ]
