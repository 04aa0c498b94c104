"""What the engine looks at next: timers, changed inputs, and the queue for resources."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    bindparam,
    exists,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
    union_all,
)

from batchdeck.model.backfills import PlannedStatus
from batchdeck.model.fairness import QueueHeads
from batchdeck.model.instances import (
    AFTER_OTHERS,
    AT_ONCE,
    CANCELED_BY_UPSTREAM,
    PARKED,
    BlockerKind,
    Instance,
    Status,
)
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.times import soonest
from batchdeck.model.waits import Findings
from batchdeck.store import prepared
from batchdeck.store.instances import ALL, OF_JOB, among, fetch, lists_name, unindexed
from batchdeck.store.jobs import NEXT_GENERATION
from batchdeck.store.lanes import TAKES_SHARED_PLACES
from batchdeck.store.rows import chunks
from batchdeck.store.state import ALL_GROUPS, State
from batchdeck.store.tables import (
    BATCH_CHANGED,
    IS_OPEN,
    IS_QUEUED,
    IS_QUEUED_BY_NODE,
    batches,
    instances,
    nodes,
    planned,
    tasks,
    tries,
)

WAKE = instances.update().values(look_at=literal_column(str(AT_ONCE)))
IS_WAITING = among(instances.c.status, [Status.WAITING])
_HAS_TIMER = instances.c.look_at.is_not(None)


@cache
def _due() -> Any:
    return (
        select(instances.c.id)
        .where(_HAS_TIMER, instances.c.repair == bindparam("repair"), instances.c.look_at <= bindparam("now"))
        .order_by(instances.c.look_at, instances.c.priority.desc(), instances.c.slot, instances.c.id)
        .limit(bindparam("most"))
    )


def _first_queued(*conditions: Any) -> Any:
    """Return a query for the first in a group's queue, be that its own group or one that its nodes name."""
    in_own_group = and_(IS_QUEUED, instances.c.resource_group == bindparam("group"))
    by_node = and_(IS_QUEUED_BY_NODE, lists_name(instances.c.queued_in, bindparam("group")))
    firsts = []
    for is_in_queue in (in_own_group, by_node):
        query = select(instances.c.id, instances.c.priority, instances.c.slot).where(is_in_queue, *conditions)
        firsts.append(select(_first_of(query, instances.c).subquery()))
    both = union_all(*firsts).subquery()
    return _first_of(select(both.c.id), both.c)


def _first_of(query: Any, columns: Any) -> Any:
    return query.order_by(columns.priority.desc(), columns.slot, columns.id).limit(1)


@cache
def _queue_heads(*, besides_reruns: bool) -> Any:
    """Return a query with one column for each field of QueueHeads, in its order."""
    conditions = [~TAKES_SHARED_PLACES] if besides_reruns else []
    return select(
        *(
            _first_queued(
                instances.c.expedited == expedited, instances.c.repair == repair, *conditions
            ).scalar_subquery()
            for expedited in (true(), false())
            for repair in (false(), true())
        )
    )


# One column for each field of Times. A changed batch is due at once, hence its time of 0.
@cache
def _next_times() -> Any:
    return select(
        *(
            select(func.min(instances.c.look_at))
            .where(_HAS_TIMER, instances.c.repair == lane)
            .scalar_subquery()
            for lane in (false(), true())
        ),
        NEXT_GENERATION.scalar_subquery(),
        select(func.min(tasks.c.plan_at)).scalar_subquery(),
        select(func.min(planned.c.at))
        .where(among(planned.c.status, (PlannedStatus.PENDING, PlannedStatus.SUBMITTING)))
        .scalar_subquery(),
        select(func.min(batches.c.id) * 0).where(BATCH_CHANGED).scalar_subquery(),
    )


@cache
def _ring() -> Any:
    return WAKE.where(
        _HAS_TIMER,
        instances.c.repair.in_([false(), true()]),
        instances.c.look_at.between(AFTER_OTHERS + 1, bindparam("now")),
    )


@cache
def _watched() -> Any:
    return select(
        instances.c.id,
        instances.c.run,
        instances.c.version,
        instances.c.waits_seen,
        instances.c.wait_findings,
    ).where(
        instances.c.id.in_(bindparam("keys", expanding=True)),
        among(instances.c.waiting_for, [BlockerKind.WAIT_FOR]),
    )


@cache
def _wake_one() -> Any:
    return WAKE.where(instances.c.id == bindparam("key"))


_IS_ASLEEP = or_(instances.c.look_at.is_(None), instances.c.look_at + 0 != AT_ONCE)


@cache
def _wake_behind_others() -> Any:
    return (
        instances.update()
        .where(instances.c.id.in_(bindparam("keys", expanding=True)), _IS_ASLEEP)
        .where(among(unindexed(instances.c.status), [Status.WAITING]))
        .values(look_at=AFTER_OTHERS)
    )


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


class Watched(NamedTuple):
    """An instance whose first blocker is its wait."""

    id: int
    run: int
    version: int
    seen: list[str] | None
    findings: Findings


def watched_among(db: Connection, ids: Sequence[int]) -> list[Watched]:
    return [Watched(*row) for part in chunks(ids) for row in db.execute(_watched(), {"keys": part}).all()]


def next_times(db: Connection) -> Times:
    [row] = prepared.read(db, _next_times(), {})
    return Times._make(row)


def ring_timers(db: Connection, now: int) -> None:
    """Put the timers that are due in one line with what has changed: by priority, then oldest first."""
    prepared.write(db, _ring(), [{"now": now}])


def due(db: Connection, now: int, most: int, *, repair: bool) -> list[int]:
    return prepared.column(db, _due(), {"now": now, "repair": repair, "most": most})


def to_reconsider(db: Connection) -> list[Instance]:
    """Return the instances that their upstream canceled, and that the engine is about to look at again."""
    with_timer = select(instances.c.id).where(_HAS_TIMER).correlate(None)  # so rows are read in their order
    return fetch(
        db, ALL.where(instances.c.id.in_(with_timer), among(instances.c.reason, CANCELED_BY_UPSTREAM))
    )


def queue_heads(db: Connection, group: str, *, besides_reruns: bool = False) -> QueueHeads:
    [row] = prepared.read(db, _queue_heads(besides_reruns=besides_reruns), {"group": group})
    return QueueHeads(*row)


def wake(db: Connection, ids: Iterable[int]) -> None:
    if keys := [{"key": key} for key in ids]:
        prepared.write(db, _wake_one(), keys)


def wake_job(db: Connection, job_id: int) -> None:
    db.execute(WAKE.where(OF_JOB, IS_OPEN, IS_WAITING), {"job": job_id})


def wake_labelled(db: Connection, label: BlockerKind) -> None:
    db.execute(WAKE.where(IS_WAITING, instances.c.waiting_for == label))


def wake_due(db: Connection, now: int) -> None:
    db.execute(WAKE.where(IS_WAITING, instances.c.slot <= now))


def wake_behind_others(db: Connection, ids: Sequence[int]) -> None:
    """Wake those of the instances that still wait, but let whatever else is due go first."""
    for part in chunks(ids):
        db.execute(_wake_behind_others(), {"keys": part})


def _unaware_of_pause(state: State, now: int) -> Any:
    """Return a query for the sleeping instances whose blocker disagrees with what is paused."""
    is_paused: Any = instances.c.resource_group.in_(state.paused)
    if ALL_GROUPS in state.paused:
        is_paused = true()
    label = instances.c.waiting_for
    missed_pause = and_(is_paused, instances.c.slot <= now, label.is_distinct_from(BlockerKind.ENGINE_PAUSED))
    missed_resume = and_(~is_paused, label == BlockerKind.ENGINE_PAUSED)
    return select(instances.c.id).where(IS_WAITING, is_asleep(now), or_(missed_pause, missed_resume))


def is_asleep(now: int) -> ColumnElement[bool]:
    look_at = instances.c.look_at
    return or_(look_at.is_(None), and_(look_at + 0 > now, look_at != PARKED))


def some_unaware_of_pause(db: Connection, state: State, now: int, most: int) -> Sequence[int]:
    return db.scalars(_unaware_of_pause(state, now).limit(most)).all()


def all_unaware_of_pause(db: Connection, state: State, now: int) -> Sequence[int]:
    return db.scalars(most_urgent_first(_unaware_of_pause(state, now))).all()


def most_urgent_first(query: Any) -> Any:
    """Order a query on instances. Jobs take turns, so that one's backlog holds up no other's slot."""
    place_in_job = func.row_number().over(
        partition_by=(instances.c.job_id, instances.c.repair), order_by=instances.c.slot
    )
    order = (instances.c.repair, instances.c.priority.desc(), place_in_job, instances.c.slot)
    return query.order_by(*order)


def is_idle(db: Connection, now: int) -> bool:
    """Say whether nothing runs, retries or can start. A try on a silent host waits for a person."""
    soonest = next_times(db).soonest
    retrying = exists().where(
        among(instances.c.status, [Status.RUNNING]),
        nodes.c.instance_id == instances.c.id,
        nodes.c.status == NodeStatus.RETRYING,
        nodes.c.due_at.is_not(None),
    )
    busy = db.scalar(select(exists().where(tries.c.ended_at.is_(None), ~tries.c.gave_up_place) | retrying))
    return not busy and (soonest is None or soonest > now)


def queued_groups(db: Connection) -> list[str]:
    own = select(instances.c.resource_group).where(IS_QUEUED)
    by_node = select(instances.c.queued_in).where(IS_QUEUED_BY_NODE)
    return sorted({group for groups in db.scalars(own.union(by_node)) for group in groups.split()})


def wake_queued_by_node(db: Connection) -> None:
    db.execute(WAKE.where(IS_QUEUED_BY_NODE))
