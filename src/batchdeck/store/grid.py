"""The results of jobs and nodes by date, hour or minute. SQL counts them, as a cell may hold thousands."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Text, and_, case, func, literal, or_, select, true, type_coerce

from batchdeck.model.grid import Scale
from batchdeck.model.instances import SUCCESSFUL, Kind, Status
from batchdeck.model.nodes import NodeReason, NodeStatus
from batchdeck.model.times import DAY
from batchdeck.store.filters import Condition, Viewpoint
from batchdeck.store.instances import IS_STANDING, IS_TRIGGERED, among, unindexed
from batchdeck.store.problems import is_problem, is_slow, was_retried
from batchdeck.store.retried_nodes import node_was_retried
from batchdeck.store.rows import chunks
from batchdeck.store.tables import instances, jobs, nodes

_IS_RUN_OF_A_JOB_WITHOUT_SLOTS = and_(
    among(unindexed(instances.c.kind), (Kind.MANUAL, Kind.SUBJOB)),
    instances.c.private_to.is_(None),
    instances.c.job_id.in_(select(jobs.c.id).where(jobs.c.cycle.is_(None))),
)
_other = instances.alias("other")
_OTHERS_OF_ITS_SLOT = select(_other.c.id).where(
    _other.c.job_id == instances.c.job_id, _other.c.slot == instances.c.slot
)
_IS_BACKFILL = among(unindexed(instances.c.kind), [Kind.BACKFILL])
# A member of a backfill takes its slot only as it starts.
_IS_BACKFILL_OF_AN_EMPTY_SLOT = and_(
    _IS_BACKFILL,
    instances.c.started_at.is_(None),
    ~among(unindexed(instances.c.status), [Status.CANCELED]),
    ~_OTHERS_OF_ITS_SLOT.where(_other.c.standing == true()).exists(),
)
_COUNTS = or_(IS_STANDING, IS_TRIGGERED, _IS_RUN_OF_A_JOB_WITHOUT_SLOTS, _IS_BACKFILL_OF_AN_EMPTY_SLOT)


class GridJob(NamedTuple):
    """As much of a job as its row shows. Thousands of these are far quicker to read than their records."""

    id: int
    name: str
    workflow: str
    state: str
    zone: str


class Tally(NamedTuple):
    job_id: int
    node: str  # empty for the whole job
    column: int
    result: str
    number: int
    timed: int  # how many of them have started and ended
    total_time: int


class Member(NamedTuple):
    """One instance of a cell."""

    slot: int
    id: int
    job_id: int
    column: int
    result: str


def all_jobs(db: Connection) -> list[GridJob]:
    query = select(jobs.c.id, jobs.c.name, jobs.c.workflow, type_coerce(jobs.c.state, Text), jobs.c.zone)
    return [GridJob(*row) for row in db.execute(query.order_by(jobs.c.folded_name)).all()]


def _column(scale: Scale) -> Any:
    if scale.unit == DAY:
        return instances.c.day
    return (instances.c.slot - scale.origin) // scale.unit


def _within(scale: Scale, first: int, last: int) -> Condition:
    return and_(
        instances.c.slot.between(*scale.slots_around(first, last)),
        _column(scale).between(first, last),
        _COUNTS,
    )


def _before_any_work(now: int) -> list[tuple[Condition, str]]:
    is_waiting = among(unindexed(instances.c.status), [Status.WAITING])
    return [(instances.c.dry_run == true(), "dry"), (is_waiting & (instances.c.slot > now), "not_due")]


def _result_of_instance(view: Viewpoint) -> Any:
    status = type_coerce(instances.c.status, Text)
    return case(
        *_before_any_work(view.now),
        (~among(status, SUCCESSFUL), status),
        (instances.c.stale == true(), "stale"),
        (~among(status, [Status.SUCCESS]), status),
        (was_retried(), "retried"),
        (is_slow(view.now), "slow"),
        else_=status,
    )


def _result_of_node(view: Viewpoint) -> Any:
    status = func.coalesce(type_coerce(nodes.c.status, Text), NodeStatus.WAITING.value)
    was_not_reached = among(status, (NodeStatus.WAITING, NodeStatus.PAUSED))
    return case(
        *_before_any_work(view.now),
        (was_not_reached & among(instances.c.status, SUCCESSFUL), "skipped"),
        (was_not_reached & instances.c.ended_at.is_not(None), "canceled"),
        (among(status, [NodeStatus.FAILED]) & (nodes.c.ignored == true()), "failure_ignored"),
        (among(nodes.c.reason, [NodeReason.SUBJOB_IGNORED]), "failure_ignored"),
        (among(status, [NodeStatus.SUCCESS]) & node_was_retried(), "retried"),
        else_=status,
    )


def _tallies(db: Connection, results: Select[*tuple[Any, ...]]) -> list[Tally]:
    """Count rows of job, node, column, result and duration by all but the last."""
    *group, took = results.subquery().c
    query = select(*group, func.count(), func.count(took), func.coalesce(func.sum(took), 0)).group_by(*group)
    return [Tally._make((*row[:-1], int(row[-1]))) for row in db.execute(query).all()]


def of_jobs(db: Connection, view: Viewpoint, scale: Scale, columns: range, ids: Sequence[int]) -> list[Tally]:
    took = instances.c.ended_at - instances.c.started_at
    results = select(instances.c.job_id, literal(""), _column(scale), _result_of_instance(view), took)
    results = results.where(_within(scale, columns[0], columns[-1]))
    return [
        tally for part in chunks(ids) for tally in _tallies(db, results.where(instances.c.job_id.in_(part)))
    ]


def jobs_with(db: Connection, scale: Scale, columns: range, wanted: Sequence[Condition]) -> list[int]:
    """Return the jobs that have such an instance in these columns."""
    found = select(instances.c.job_id).distinct()
    return list(db.scalars(found.where(_within(scale, columns[0], columns[-1]), *wanted)))


def of_nodes(
    db: Connection, view: Viewpoint, scale: Scale, columns: range, job_id: int, wholes: Collection[str]
) -> list[Tally]:
    """Return the results of a job's written nodes, and of the parts of those among them that are named."""
    took = nodes.c.ended_at - nodes.c.started_at
    is_wanted_part = (nodes.c.name.startswith(f"{whole}[", autoescape=True) for whole in wholes)
    results = select(instances.c.job_id, nodes.c.name, _column(scale), _result_of_node(view), took).where(
        instances.c.job_id == job_id,
        _within(scale, columns[0], columns[-1]),
        nodes.c.instance_id == instances.c.id,
        or_(~nodes.c.name.contains("["), *is_wanted_part),
    )
    return _tallies(db, results)


def of_problems(db: Connection, view: Viewpoint, scale: Scale, columns: range) -> list[Tally]:
    """Return the results that need someone, of every job."""
    results = select(instances.c.job_id, literal(""), _column(scale), _result_of_instance(view), literal(0))
    return _tallies(db, results.where(is_problem(view.now), _within(scale, columns[0], columns[-1])))


def members(
    db: Connection, view: Viewpoint, scale: Scale, columns: Collection[int], ids: Sequence[int], node: str
) -> list[Member]:
    """Return the instances of these jobs in these columns, newest first, with their results or a node's."""
    query = select(instances.c.slot, instances.c.id, instances.c.job_id, _column(scale))
    if node:
        is_its_node = and_(nodes.c.instance_id == instances.c.id, nodes.c.name == node)
        found = query.add_columns(_result_of_node(view)).outerjoin_from(instances, nodes, is_its_node)
    else:
        found = query.add_columns(_result_of_instance(view))
    found = found.where(_within(scale, min(columns), max(columns)), _column(scale).in_(sorted(columns)))
    rows = [row for part in chunks(ids) for row in db.execute(found.where(instances.c.job_id.in_(part)))]
    return sorted((Member(*row) for row in rows), reverse=True)
