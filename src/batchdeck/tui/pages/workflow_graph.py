"""The graph of a workflow's jobs, each as its instances of one business date."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from batchdeck.model.graph_order import Edge
from batchdeck.model.instances import Kind
from batchdeck.model.needs import Link
from batchdeck.model.times import near
from batchdeck.operations.queries import listing
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.workflows import WorkflowRow
from batchdeck.tui.frame import cells
from batchdeck.tui.frame.table_pane import TableState
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import dotted, time_bar
from batchdeck.tui.kit.spans import Line, styled
from batchdeck.tui.pages.graph_pane import Graph, GraphPane
from batchdeck.tui.pages.tree_pane import INSTANCE_COLUMNS, STATUS, status_of
from batchdeck.tui.services import PaneServices
from batchdeck.tui.statuses import look_of
from batchdeck.tui.subjects import Bundle, Selection

_MOST_INSTANCES = 20_000


class WorkflowGraph(GraphPane):
    name = "workflow_graph"
    noun = "job"

    def __init__(self, services: PaneServices, workflow: WorkflowRow) -> None:
        super().__init__(services)
        self._workflow = workflow

    def columns(self) -> Sequence[Column]:
        on_request = [replace(column, needs=None) for column in INSTANCE_COLUMNS if column.name != "why"]
        return (
            self.name_column(),
            Column("time", self._time_bar),
            Column("took", _took, right=True),
            *on_request,
            Column("why", _why, most=200),
        )

    def _time_bar(self, subject: InstanceRow | Bundle) -> Line:
        moments = _moments(subject)
        tone = look_of(status_of(subject)).tone
        start, end = min(moments, default=None), max(moments, default=None)
        return time_bar(start, end, self.picture.stretch, self.bar_width, tone)

    def count(self) -> Line:
        return dotted(self._scale(), super().count())

    def _scale(self) -> Line:
        """Return the times at the two ends of the bars."""
        first, last = self.picture.stretch
        if not first:
            return []
        pulse = self.services.pulse
        start, end = (near(moment, pulse.now, pulse.zone) for moment in (first, last))
        day, _, _ = start.rpartition(" ")
        end = end.removeprefix(f"{day} ")
        return styled(f"TIME {start} to {end}", "quiet")

    def graph(self, state: TableState) -> Graph:
        by_job = self._instances_by_job()
        subjects = {job: _subject(job, instances) for job, instances in sorted(by_job.items())}
        moments = [moment for subject in subjects.values() for moment in _moments(subject)] or [0]
        return Graph(subjects, list(_edges(by_job)), stretch=(min(moments), max(moments)))

    def _instances_by_job(self) -> dict[str, list[InstanceRow]]:
        """Return the standing and triggered instances, and their sources. Only lone ones are explained."""
        query = listing.Query(f"{self._workflow.filter} !is:dry", everything=True, descending=False)
        by_job: dict[str, list[InstanceRow]] = {}
        found = [row for _, row in listing.page(self.context, query, _MOST_INSTANCES, explain=False)]
        source_ids = {key for row in found for key in (row.instance.triggered_by or {}).get("after", ())}
        for row in found:
            is_source = row.instance.has_own_result and row.instance.original_id in source_ids
            if row.instance.standing or row.instance.kind == Kind.TRIGGERED or is_source:
                by_job.setdefault(row.job.name, []).append(row)
        alone = [rows[0].id for rows in by_job.values() if len(rows) == 1]
        for row in listing.rows_by_id(self.context, alone):
            by_job[row.job.name] = [row]
        return by_job


def _subject(job: str, instances: Sequence[InstanceRow]) -> InstanceRow | Bundle:
    if len(instances) == 1:
        return instances[0]
    return Bundle(f"{job} ({len(instances):,})", instances)


def _moments(subject: InstanceRow | Bundle) -> list[int]:
    """Return when its runs started and ended. One that is under way counts up to now."""
    moments = []
    for row in Selection(subject).chosen():
        if isinstance(row, InstanceRow) and row.instance.run.started_at:
            moments += [row.instance.run.started_at, row.instance.run.ended_at or row.now]
    return moments


def _took(subject: InstanceRow | Bundle) -> Line:
    return cells.took(subject) if isinstance(subject, InstanceRow) else []


def _why(subject: InstanceRow | Bundle) -> Line:
    if isinstance(subject, Bundle):
        return STATUS.line(subject)
    return cells.WHY.line(subject)


def _edges(by_job: Mapping[str, Sequence[InstanceRow]]) -> Iterator[Edge]:
    """Yield the links among these jobs. Where two jobs have several, the stronger comes last."""
    for job, instances in sorted(by_job.items()):
        definition = instances[-1].definition
        links = [(need.job, Link.CROSS_CYCLE) for need in definition.depends_on if need.offset]
        links += [(source, Link.TRIGGER) for source in definition.sources]
        links += [(need.job, Link.SAME_CYCLE) for need in definition.depends_on if not need.offset]
        yield from (Edge(source, job, link) for source, link in links if source in by_job and source != job)
