"""Jobs by date: their order, their cells, and the instances in a cell."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from batchdeck.model.definitions import Node
from batchdeck.model.filters import JOB_FILTER, parse_filter
from batchdeck.model.grid import REAL_SUCCESSES, Cell, Scale, upstream_first
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.operations.context import Context
from batchdeck.operations.finding import checked_terms, job_named, viewpoint
from batchdeck.scheduling.runs import usual_duration, usual_durations_of_nodes
from batchdeck.store import grid, jobs
from batchdeck.store.filters import instance_conditions, job_conditions
from batchdeck.store.grid import GridJob, Member, Tally
from batchdeck.store.transactions import Tx

__all__ = ["GridJob", "Member"]

_BEFORE_ITS_END = ("abnormal", "running", "paused", "frozen", "waiting")


class Topic(NamedTuple):
    """What one row of cells is about: a job, or a node or part of it."""

    job_id: int
    node: str = ""


Cells = dict[Topic, dict[int, Cell]]  # and by column


@record
class JobOrder:
    """Every job in the grid's order. It holds until the jobs change."""

    revision: int = -1
    jobs: Sequence[GridJob] = ()


@record
class Outline:
    order: JobOrder
    matching: Sequence[GridJob]
    total: int  # of the jobs that the actor may see


def outline(context: Context, text: str, order: JobOrder) -> Outline:
    """Return the jobs that match a filter. The order of the last answer is used while it holds."""
    with context.reading() as tx:
        if order.revision != tx.catalog.revision:
            order = JobOrder(tx.catalog.revision, _by_workflow_and_upstream_first(tx))
        matching = _matching(tx, order, text)
        everything = _matching(tx, order, "") if text else matching
        return Outline(order, matching, len(everything))


def _matching(tx: Tx, order: JobOrder, text: str) -> Sequence[GridJob]:
    conditions = job_conditions(checked_terms(tx, text, JOB_FILTER), tx.actor)
    if not conditions:
        return order.jobs
    ids = set(jobs.ids_matching(tx.db, *conditions))
    return [job for job in order.jobs if job.id in ids]


def _by_workflow_and_upstream_first(tx: Tx) -> list[GridJob]:
    by_name = {job.name: job for job in grid.all_jobs(tx.db)}
    of_job: dict[str, list[str]] = {name: [] for name in by_name}
    of_workflow: dict[str, list[str]] = {
        name: [] for name in sorted({job.workflow for job in by_name.values()})
    }
    for name, _, upstream in jobs.current_facets(tx.db, ["upstream", "source"]):
        if upstream in by_name:
            of_job[name].append(upstream)
            of_workflow[by_name[name].workflow].append(by_name[upstream].workflow)
    ranks = {workflow: rank for rank, workflow in enumerate(upstream_first(of_workflow))}
    return sorted((by_name[name] for name in upstream_first(of_job)), key=lambda job: ranks[job.workflow])


def _cells(tallies: Iterable[Tally]) -> Cells:
    cells: Cells = {}
    for tally in tallies:
        row = cells.setdefault(Topic(tally.job_id, tally.node), {})
        cell = row.setdefault(tally.column, Cell())
        cell.counts[tally.result] += tally.number
        if tally.result in REAL_SUCCESSES:
            cell.timed_successes += tally.timed
            cell.time_of_successes += tally.total_time
    return cells


def _seen(tx: Tx, ids: Iterable[int]) -> list[int]:
    if not tx.actor.projects:
        return list(ids)
    allowed = set(jobs.ids_matching(tx.db, *job_conditions((), tx.actor)))
    return [job_id for job_id in ids if job_id in allowed]


def job_cells(context: Context, scale: Scale, columns: range, ids: Iterable[int]) -> Cells:
    with context.reading() as tx:
        return _cells(grid.of_jobs(tx.db, viewpoint(tx), scale, columns, _seen(tx, ids)))


def usual_times(context: Context, topics: Collection[Topic]) -> dict[Topic, int | None]:
    """Return how long these jobs and nodes usually take, whichever columns are on screen."""
    found: dict[Topic, int | None] = {}
    with context.reading() as tx:
        for job_id in _seen(tx, {topic.job_id for topic in topics}):
            found[Topic(job_id)] = usual_duration(tx, job_id)
        for job_id in _seen(tx, {topic.job_id for topic in topics if topic.node}):
            for node, usual in usual_durations_of_nodes(tx, job_id).items():
                found[Topic(job_id, node)] = usual
    return found


def problem_cells(context: Context, scale: Scale, columns: range) -> Cells:
    """Return cells with only those instances in them that `is:problem` finds."""
    with context.reading() as tx:
        tallies = grid.of_problems(tx.db, viewpoint(tx), scale, columns)
        seen = set(_seen(tx, {tally.job_id for tally in tallies}))
        return _cells(tally for tally in tallies if tally.job_id in seen)


def jobs_with(context: Context, scale: Scale, columns: range, text: str) -> set[int]:
    """Return the ids of the jobs that have an instance in these columns which matches a filter."""
    with context.reading() as tx:
        wanted = instance_conditions(parse_filter(text), viewpoint(tx))
        return set(grid.jobs_with(tx.db, scale, columns, wanted))


def node_cells(
    context: Context, scale: Scale, columns: range, name: str, opened: Collection[str]
) -> tuple[Sequence[Node], Cells]:
    """Return a job's nodes, upstream first, and the cells of those and of the parts of the opened ones."""
    with context.reading() as tx:
        job, view = job_named(tx, name), viewpoint(tx)
        by_name = tx.definition(job).graph.by_name
        cells = _cells(grid.of_nodes(tx.db, view, scale, columns, job.id, opened))
        whole = grid.of_jobs(tx.db, view, scale, columns, [job.id])
    for column in {tally.column for tally in whole if tally.result in _BEFORE_ITS_END}:
        for node in by_name:  # one that nothing has happened to is not stored
            row = cells.setdefault(Topic(job.id, node), {})
            if column not in row:
                row[column] = Cell()
                row[column].counts["waiting"] = 1
    order = upstream_first({node.name: node.after for node in by_name.values()})
    return [by_name[node] for node in order], cells


def members_of(
    context: Context, scale: Scale, wanted: Mapping[Topic, Collection[int]]
) -> dict[tuple[Topic, int], list[Member]]:
    """Return the instances in these columns of these topics, newest first, for each cell that has any."""
    alike: dict[tuple[str, frozenset[int]], list[int]] = defaultdict(list)  # so that a block is one query
    for topic, columns in wanted.items():
        alike[topic.node, frozenset(columns)].append(topic.job_id)
    found: dict[tuple[Topic, int], list[Member]] = {}
    with context.reading() as tx:
        for (node, columns), ids in alike.items():
            for member in grid.members(tx.db, viewpoint(tx), scale, columns, _seen(tx, ids), node):
                found.setdefault((Topic(member.job_id, node), member.column), []).append(member)
    return found


def record_of(context: Context, name: str) -> JobRecord:
    with context.reading() as tx:
        return job_named(tx, name)
