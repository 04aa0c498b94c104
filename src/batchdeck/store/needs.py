"""Needs, looked up from either side."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, and_, bindparam, case, exists, literal_column, or_, select, true

from batchdeck.model.instances import (
    AFTER_OTHERS,
    AT_ONCE,
    CANCELED_BY_UPSTREAM,
    SLOT_KINDS,
    BlockerKind,
    Instance,
    Status,
)
from batchdeck.model.needs import Link, Need
from batchdeck.model.nodes import NODE_SUCCESSFUL, NodeReason, NodeStatus
from batchdeck.store import prepared, recording
from batchdeck.store.instances import ALL, IS_REAL, among, fetch, fetch_prepared, from_row, unindexed
from batchdeck.store.rows import chunks, insert_all
from batchdeck.store.tables import facets, instances, needs, nodes

_KEYS: Any = bindparam("keys", expanding=True)
_CROWD = 1000  # with more dependants than this, looking at them all would hold up live work


def still_needs(upstream_id: Any) -> Any:
    """Return the condition that a row of `needs` names no node of this instance that has passed.

    This is `model.needs.has_passed` once more, for the queries that follow many links at once.
    """
    declined = and_(among(nodes.c.status, [NodeStatus.SKIPPED]), among(nodes.c.reason, [NodeReason.WHEN]))
    by_status = or_(among(nodes.c.status, NODE_SUCCESSFUL), nodes.c.ignored == true(), declined)
    is_reported = and_(nodes.c.details.is_not(None), nodes.c.name.like(literal_column("'%]'")))
    passed = exists().where(
        nodes.c.instance_id == upstream_id,
        nodes.c.name == needs.c.node,
        or_(nodes.c.passed == true(), and_(by_status, ~is_reported)),
    )
    return or_(needs.c.node == literal_column("''"), ~passed.correlate_except(nodes))


def needed_as(instance: Any) -> Any:
    """Return `Instance.needed_as` of these columns."""
    return case((among(instance.kind, SLOT_KINDS), literal_column("0")), else_=instance.id)


def has_own_result(instance: Any) -> Any:
    """Return `Instance.has_own_result` as a condition on these columns."""
    return or_(instance.standing == true(), ~among(unindexed(instance.kind), SLOT_KINDS))


def covers(upstream: Any) -> Any:
    """Return the condition that a row of `needs` is for this instance, or includes its slot."""
    return and_(
        needs.c.answer_id == needed_as(upstream),
        needs.c.upstream_id == upstream.job_id,
        needs.c.day == upstream.day,
        needs.c.first <= upstream.slot,
        upstream.slot <= needs.c.last,
    )


def covers_by_index(upstream: Any) -> tuple[Any, Any]:
    """Return the two halves of `covers`, for a query that starts from the need.

    By `covers` alone, a need for one instance is looked for among all that share its moment.
    """
    of_slots = and_(needs.c.answer_id == literal_column("0"), covers(upstream))
    return of_slots, needs.c.answer_id == upstream.id


def _wake(needing: Any) -> Any:
    """Return the statement that wakes the instances which this query finds. A crowd lets others go first."""
    one_too_many = needing.limit(literal_column("1")).offset(literal_column(str(_CROWD))).scalar_subquery()
    look_at = case(
        (one_too_many.is_(None), literal_column(str(AT_ONCE))), else_=literal_column(str(AFTER_OTHERS))
    )
    return instances.update().where(instances.c.id.in_(needing)).values(look_at=look_at)


@cache
def _of_instance() -> Any:
    return select(*(needs.c[name] for name in Need._fields)).where(needs.c.instance_id == bindparam("key"))


@cache
def _needing_slot() -> Any:
    return select(needs.c.instance_id).where(
        needs.c.upstream_id == bindparam("job"),
        needs.c.day == bindparam("on"),
        needs.c.last >= bindparam("at"),
        needs.c.first <= bindparam("at"),
        needs.c.answer_id == bindparam("answer"),
    )


# Of these, `staleness.having_read` picks the ones that build on what their earlier run had read.
_IS_RERUN_WITH_NODES = and_(instances.c.run > 1, exists().where(nodes.c.instance_id == instances.c.id))
_MAY_HAVE_READ = and_(
    has_own_result(instances.c), IS_REAL, or_(instances.c.started_at.is_not(None), _IS_RERUN_WITH_NODES)
)
# One that waits for its time looks at everything then.
WORTH_WAKING = or_(
    and_(
        among(unindexed(instances.c.status), [Status.WAITING]),
        instances.c.waiting_for.is_distinct_from(BlockerKind.TIME),
    ),
    among(instances.c.reason, CANCELED_BY_UPSTREAM),
)


@cache
def _wake_dependants() -> Any:
    return _wake(_needing_slot()).where(WORTH_WAKING)


@cache
def _wake_on_success() -> Any:
    return _wake_dependants().where(
        or_(
            instances.c.waiting_for.is_distinct_from(BlockerKind.UPSTREAM),
            instances.c.awaited_slot.is_(None),
            and_(instances.c.awaited_job == bindparam("job"), instances.c.awaited_slot == bindparam("at")),
        )
    )


@cache
def _started_dependants() -> Any:
    return ALL.where(instances.c.id.in_(_needing_slot()), _MAY_HAVE_READ)


@cache
def _needing_node() -> Any:
    return _needing_slot().where(needs.c.node == bindparam("named"))


@cache
def _wake_dependants_of_node() -> Any:
    return _wake(_needing_node()).where(WORTH_WAKING)


@cache
def _started_dependants_of_node() -> Any:
    return ALL.where(instances.c.id.in_(_needing_node()), _MAY_HAVE_READ)


_IS_STALE = exists().where(needs.c.instance_id == bindparam("key"), instances.c.stale == true())


@cache
def _has_stale_upstream() -> Any:
    return select(or_(*(_IS_STALE.where(half) for half in covers_by_index(instances.c))))


def of(db: Connection, instance_id: int) -> list[Need]:
    return [Need(*row) for row in prepared.read(db, _of_instance(), {"key": instance_id})]


def add(db: Connection, pairs: Iterable[tuple[int, Need]]) -> None:
    insert_all(db, needs, [{"instance_id": key, **need._asdict()} for key, need in dict.fromkeys(pairs)])


def remove(db: Connection, ids: Sequence[int], *, keeping: Sequence[Link] = ()) -> None:
    recording.keep(db, needs, ids)
    for part in chunks(ids):
        db.execute(needs.delete().where(needs.c.instance_id.in_(part), needs.c.link.not_in(keeping)))


def pass_on(db: Connection, old: Instance, new: Instance) -> None:
    """Let all that needs one subjob need the one that repeats it."""
    db.execute(
        needs.update()
        .where(needs.c.upstream_id == old.job_id, needs.c.day == old.day, needs.c.answer_id == old.id)
        .values(answer_id=new.id)
    )


def _slot(instance: Instance) -> dict[str, int]:
    return {"job": instance.job_id, "on": instance.day, "at": instance.slot, "answer": instance.needed_as}


def wake_dependants(db: Connection, changed: Sequence[Instance], *, succeeded: bool = False) -> None:
    if changed:
        waking = _wake_on_success() if succeeded else _wake_dependants()
        prepared.write(db, waking, [_slot(instance) for instance in changed])


def wake_dependants_of_node(db: Connection, instance: Instance, node: str) -> None:
    db.execute(_wake_dependants_of_node(), {**_slot(instance), "named": node})


def started_dependants_of_node(db: Connection, instance: Instance, node: str) -> list[Instance]:
    return fetch(db, _started_dependants_of_node(), **_slot(instance), named=node)


def awaited_nodes(db: Connection) -> set[str]:
    """Return the names of the nodes, of whatever job, that some version depends on."""
    return set(db.scalars(select(facets.c.value).where(facets.c.facet == "upstream_node").distinct()))


@cache
def _needing_job() -> Any:
    return select(needs.c.instance_id).where(needs.c.upstream_id == bindparam("job"))


@cache
def _wake_dependants_of_job() -> Any:
    return _wake(_needing_job()).where(WORTH_WAKING)


@cache
def _wake_canceled_dependants() -> Any:
    return _wake(_needing_job()).where(among(instances.c.reason, CANCELED_BY_UPSTREAM))


def wake_dependants_of_job(db: Connection, job_id: int) -> None:
    db.execute(_wake_dependants_of_job(), {"job": job_id})


def wake_canceled_dependants(db: Connection, job_id: int) -> None:
    db.execute(_wake_canceled_dependants(), {"job": job_id})


def started_dependants(db: Connection, instance: Instance) -> list[Instance]:
    """Return those that may have read it, or its slot."""
    return fetch_prepared(db, _started_dependants(), **_slot(instance))


@cache
def _with_ranges() -> Any:
    return ALL.add_columns(needs.c.first, needs.c.last, needs.c.answer_id).where(
        instances.c.id == needs.c.instance_id,
        needs.c.upstream_id == bindparam("job"),
        needs.c.day.in_(_KEYS),
        needs.c.last >= bindparam("earliest"),
        needs.c.first <= bindparam("latest"),
    )


_MAY_YET_START = or_(
    among(unindexed(instances.c.status), [Status.WAITING]), among(instances.c.reason, CANCELED_BY_UPSTREAM)
)


@cache
def _unstarted_with_ranges() -> Any:
    return _with_ranges().where(_MAY_YET_START)


@cache
def _started_with_ranges() -> Any:
    return _with_ranges().where(_MAY_HAVE_READ)


@cache
def _needing_later_slots() -> Any:
    return select(needs.c.instance_id).where(
        needs.c.upstream_id.in_(_KEYS), needs.c.last > bindparam("after")
    )


@cache
def _unstarted_of_jobs() -> Any:
    return ALL.where(instances.c.id.in_(_needing_later_slots()), _MAY_YET_START)


def unstarted_dependants(db: Connection, upstream: Sequence[Instance]) -> list[Instance]:
    """Return those that need these instances' slots, and wait or were canceled by their upstream."""
    return _dependants(db, _unstarted_with_ranges(), upstream)


def unstarted_dependants_of_jobs(db: Connection, job_ids: Sequence[int], after: int) -> list[Instance]:
    """Return those that need a slot of these jobs that lies after this moment."""
    return [
        instance
        for part in chunks(job_ids)
        for instance in fetch(db, _unstarted_of_jobs(), keys=part, after=after)
    ]


def started_dependants_of_many(db: Connection, upstream: Sequence[Instance]) -> list[Instance]:
    """Return those that may have read these instances, by their `depends_on` or their trigger."""
    return _dependants(db, _started_with_ranges(), upstream)


def _dependants(db: Connection, query: Any, upstream: Sequence[Instance]) -> list[Instance]:
    """Ask once for each job, over all its dates, and keep the ranges that do include one of the slots."""
    by_job: dict[int, list[Instance]] = {}
    for instance in upstream:
        by_job.setdefault(instance.job_id, []).append(instance)
    found = {}
    for job_id, of_job in by_job.items():
        moments = [instance.slot for instance in of_job]
        bounds = {"job": job_id, "earliest": min(moments), "latest": max(moments)}
        slots = sorted(instance.slot for instance in of_job if instance.kind in SLOT_KINDS)
        ids = {instance.id for instance in of_job}
        for days in chunks(sorted({instance.day for instance in of_job})):
            for *columns, first, last, answer_id in db.execute(query, {**bounds, "keys": days}):
                if answer_id:
                    is_needed = answer_id in ids
                else:
                    is_needed = bisect_left(slots, first) < bisect_right(slots, last)
                if is_needed:
                    dependant = from_row(columns)
                    found[dependant.id] = dependant
    return list(found.values())


def has_stale_upstream(db: Connection, instance_id: int) -> bool:
    [has_one] = prepared.column(db, _has_stale_upstream(), {"key": instance_id})
    return bool(has_one)
