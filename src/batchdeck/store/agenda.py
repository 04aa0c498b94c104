"""What the engine looks at next: timers, changed inputs, and the queue for resources."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, false, func, literal_column, select, true

from batchdeck.model.backfills import PlannedStatus
from batchdeck.model.blockers import NEXT_IN_LINE
from batchdeck.model.fairness import QueueHeads
from batchdeck.model.instances import AT_ONCE, UNDER_WAY, BlockerKind, Instance, Kind, Status
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.times import soonest
from batchdeck.store.instances import ALL, OF_JOB, among, c, fetch, unindexed
from batchdeck.store.jobs import NEXT_GENERATION
from batchdeck.store.tables import (
    BATCH_CHANGED,
    IS_OPEN,
    IS_QUEUED,
    batches,
    instances,
    nodes,
    planned,
    tasks,
    tries,
)

WAKE = instances.update().values(look_at=literal_column(str(AT_ONCE)))
IS_WAITING = among(c.status, [Status.WAITING])
_FIRST_RUN = among(c.kind, [Kind.SCHEDULED]) & (c.run == literal_column("1"))
_HAS_TIMER = c.look_at.is_not(None)

_DUE = (
    select(c.id)
    .where(_HAS_TIMER, c.repair == bindparam("repair"), c.look_at <= bindparam("now"))
    .order_by(c.look_at, c.priority.desc(), c.slot, c.id)
    .limit(bindparam("most"))
)
_QUEUE_HEADS = select(
    *(
        select(c.id)
        .where(
            IS_QUEUED, c.resource_group == bindparam("group"), c.expedited == expedited, c.repair == repair
        )
        .order_by(c.priority.desc(), c.slot, c.id)
        .limit(1)
        .scalar_subquery()
        for expedited in (true(), false())
        for repair in (false(), true())
    )
)
_NEXT_TIMES = select(
    *(
        select(func.min(c.look_at)).where(_HAS_TIMER, c.repair == lane).scalar_subquery()
        for lane in (false(), true())
    ),
    NEXT_GENERATION.scalar_subquery(),
    select(func.min(tasks.c.plan_at)).scalar_subquery(),
    select(func.min(planned.c.at))
    .where(among(planned.c.status, (PlannedStatus.PENDING, PlannedStatus.SUBMITTING)))
    .scalar_subquery(),
    select(func.min(batches.c.id) * 0).where(BATCH_CHANGED).scalar_subquery(),
)
_holder = instances.alias("holder").c
_SLOT_IS_FREE = ~exists().where(
    _holder.job_id == c.job_id, _holder.slot == c.slot, among(unindexed(_holder.status), UNDER_WAY)
)


def _labelled(label: BlockerKind, *conditions: Any) -> Any:
    query = select(c.id).where(OF_JOB, IS_OPEN, IS_WAITING, among(c.waiting_for, [label]), *conditions)
    return query.order_by(c.slot)


_PAST_OVERLAP = _labelled(BlockerKind.OVERLAP, _SLOT_IS_FREE).limit(bindparam("most"))
_FIRST_RUN_PAST_OVERLAP = _labelled(BlockerKind.OVERLAP, _SLOT_IS_FREE, _FIRST_RUN).limit(bindparam("most"))
_NEXT_FIRST_RUN = ALL.where(
    c.id.in_(
        [
            _labelled(label, _SLOT_IS_FREE, _FIRST_RUN).limit(1).correlate(None).scalar_subquery()
            for label in NEXT_IN_LINE
        ]
    )
)
_OVERLAPPED_FIRST_RUNS = ALL.where(c.id.in_(_labelled(BlockerKind.OVERLAP, _FIRST_RUN).correlate(None)))
_RING = WAKE.where(
    _HAS_TIMER, c.repair.in_([false(), true()]), c.look_at.between(AT_ONCE + 1, bindparam("now"))
)
_NEXT_AFTER_PAST = _labelled(BlockerKind.PAST, c.slot > bindparam("at")).with_only_columns(c.slot).limit(1)
_WAKE_SUCCESSOR = WAKE.where(OF_JOB, c.slot == _NEXT_AFTER_PAST.correlate(None).scalar_subquery(), IS_OPEN)
_WAKE_ONE = WAKE.where(c.id == bindparam("key"))


class Times(NamedTuple):
    """When each kind of work is next due."""

    live: int | None
    repairs: int | None
    generation: int | None
    planning: int | None
    submission: int | None
    turns: int | None

    @property
    def soonest(self) -> int | None:
        return soonest(*self)


def next_times(db: Connection) -> Times:
    return Times._make(db.execute(_NEXT_TIMES).one())


def ring_timers(db: Connection, now: int) -> None:
    """Puts the timers that are due in one line with what has changed: by priority, then oldest slot first."""
    db.execute(_RING, {"now": now})


def due(db: Connection, now: int, most: int, *, repair: bool) -> list[int]:
    return list(db.scalars(_DUE, {"now": now, "repair": repair, "most": most}))


def queue_heads(db: Connection, group: str) -> QueueHeads:
    return QueueHeads(*db.execute(_QUEUE_HEADS, {"group": group}).one())


def next_first_run(db: Connection, job_id: int) -> Instance | None:
    """The job's oldest scheduled first run that waits only for other runs or for resources."""
    return min(fetch(db, _NEXT_FIRST_RUN, job=job_id), key=lambda one: one.slot, default=None)


def overlapped_first_runs(db: Connection, job_id: int) -> list[Instance]:
    return sorted(fetch(db, _OVERLAPPED_FIRST_RUNS, job=job_id), key=lambda one: one.slot)


def next_past_overlap(db: Connection, job_id: int, most: int) -> set[int]:
    """The oldest that wait for `overlap`, and the oldest first runs among them."""
    arguments = {"job": job_id, "most": most}
    oldest = set(db.scalars(_PAST_OVERLAP, arguments))
    return oldest | set(db.scalars(_FIRST_RUN_PAST_OVERLAP, arguments)) if len(oldest) == most else oldest


def wake(db: Connection, ids: Iterable[int]) -> None:
    if keys := [{"key": key} for key in ids]:
        db.execute(_WAKE_ONE, keys)


def wake_successors(db: Connection, changed: Sequence[Instance]) -> None:
    """`depends_on_past` passes over slots, so the next in line may have no need that names these."""
    if changed:
        db.execute(_WAKE_SUCCESSOR, [{"job": one.job_id, "at": one.slot} for one in changed])


def wake_job(db: Connection, job_id: int) -> None:
    db.execute(WAKE.where(OF_JOB, IS_OPEN, IS_WAITING), {"job": job_id})


def wake_labelled(db: Connection, *labels: BlockerKind) -> None:
    db.execute(WAKE.where(IS_WAITING, c.waiting_for.in_(labels)))


def wake_due(db: Connection, now: int) -> None:
    db.execute(WAKE.where(IS_WAITING, c.slot <= now))


def is_idle(db: Connection, now: int) -> bool:
    """Nothing runs, retries or can start."""
    soonest = next_times(db).soonest
    retrying = exists().where(
        among(c.status, [Status.RUNNING]),
        nodes.c.instance_id == c.id,
        nodes.c.status == NodeStatus.RETRYING,
        nodes.c.due_at.is_not(None),
    )
    busy = db.scalar(select(exists().where(tries.c.ended_at.is_(None)) | retrying))
    return not busy and (soonest is None or soonest > now)


def queued_groups(db: Connection) -> list[str]:
    return list(db.scalars(select(c.resource_group).where(IS_QUEUED).distinct()))
