"""The instances that wait in a job's own line: for its other runs, for their turn, or for its past."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, or_, select

from batchdeck.model.blockers import NEXT_IN_LINE
from batchdeck.model.instances import SLOT_KINDS, UNDER_WAY, BlockerKind, Instance, Kind
from batchdeck.store import prepared
from batchdeck.store.agenda import IS_WAITING, WAKE
from batchdeck.store.instances import ALL, IS_TRIGGERED, OF_JOB, among, fetch, fetch_prepared, unindexed
from batchdeck.store.tables import IS_FIRST_RUN_IN_LINE, IS_OPEN, IS_WAITING_EVENT, instances

_holder = instances.alias("holder")


# This is `Instance.shares_slot_with`.
@cache
def _slot_is_free() -> Any:
    return IS_TRIGGERED | ~exists().where(
        _holder.c.job_id == instances.c.job_id,
        _holder.c.slot == instances.c.slot,
        among(unindexed(_holder.c.status), UNDER_WAY),
        ~among(unindexed(_holder.c.kind), [Kind.TRIGGERED]),
    )


def _labelled(label: BlockerKind, *conditions: Any) -> Any:
    query = select(instances.c.id).where(
        OF_JOB, IS_OPEN, IS_WAITING, among(instances.c.waiting_for, [label]), *conditions
    )
    return query.order_by(instances.c.slot)


def _first_runs_labelled(label: BlockerKind, *conditions: Any) -> Any:
    """Return `_labelled` for scheduled first runs, by an index that leaves out a backfill's many members."""
    query = select(instances.c.id).where(
        OF_JOB, IS_FIRST_RUN_IN_LINE, among(instances.c.waiting_for, [label]), *conditions
    )
    return query.order_by(instances.c.slot)


def _first_of_each_line(labelled: Callable[..., Any], *conditions: Any) -> Any:
    """Return a query for the oldest instance with each blocker that leaves it next in line."""
    firsts = [labelled(label, *conditions, _slot_is_free()).limit(1) for label in NEXT_IN_LINE]
    return ALL.where(instances.c.id.in_([first.correlate(None).scalar_subquery() for first in firsts]))


@cache
def _past_overlap() -> Any:
    return _labelled(BlockerKind.OVERLAP, _slot_is_free()).limit(bindparam("most"))


@cache
def _first_run_past_overlap() -> Any:
    return _first_runs_labelled(BlockerKind.OVERLAP, _slot_is_free()).limit(bindparam("most"))


@cache
def _next_first_run() -> Any:
    return _first_of_each_line(_first_runs_labelled)


@cache
def _first_event() -> Any:
    return ALL.where(OF_JOB, IS_WAITING_EVENT).order_by(instances.c.id).limit(1)


_IS_NO_EVENT = or_(~IS_TRIGGERED, instances.c.run > 1)


@cache
def _next_besides_events() -> Any:
    return _first_of_each_line(_labelled, _IS_NO_EVENT)


_IS_OLDER_RERUN = (
    instances.c.slot < bindparam("before"),
    instances.c.run > 1,
    among(unindexed(instances.c.kind), SLOT_KINDS),
)


@cache
def _older_reruns() -> Any:
    return _first_of_each_line(_labelled, *_IS_OLDER_RERUN)


@cache
def _overlapped_first_runs() -> Any:
    return ALL.where(
        instances.c.id.in_(_first_runs_labelled(BlockerKind.OVERLAP, ~instances.c.spared).correlate(None))
    )


@cache
def _next_after_past() -> Any:
    return (
        _labelled(BlockerKind.PAST, instances.c.slot > bindparam("at"))
        .with_only_columns(instances.c.slot)
        .limit(1)
    )


@cache
def _wake_successor() -> Any:
    return WAKE.where(
        OF_JOB, instances.c.slot == _next_after_past().correlate(None).scalar_subquery(), IS_OPEN
    )


def _oldest(found: Iterable[Instance]) -> Instance | None:
    return min(found, key=lambda instance: instance.slot, default=None)


def next_first_run(db: Connection, job_id: int) -> Instance | None:
    """Return the job's oldest scheduled first run that waits only for other runs or for resources."""
    return _oldest(fetch_prepared(db, _next_first_run(), job=job_id))


def first_event(db: Connection, job_id: int) -> Instance | None:
    """Return the oldest of the job's triggered instances that wait for their first run."""
    return next(iter(fetch_prepared(db, _first_event(), job=job_id)), None)


def count_waiting_events(db: Connection, job_id: int) -> int:
    return db.scalar(select(func.count()).where(OF_JOB, IS_WAITING_EVENT), {"job": job_id}) or 0


def events_awaiting_turn(db: Connection, job_id: int, after: int) -> list[int]:
    query = _labelled(BlockerKind.TURN, ~_IS_NO_EVENT, instances.c.id > after)
    return list(db.scalars(query, {"job": job_id}))


def next_besides_events(db: Connection, job_id: int) -> Instance | None:
    """Return the oldest of the job's other instances that wait only for other runs or for resources."""
    return _oldest(fetch(db, _next_besides_events(), job=job_id))


def older_rerun_in_line(db: Connection, later: Instance) -> Instance | None:
    """Return the oldest rerun of an earlier slot of its job that waits only for other runs or for a place."""
    return _oldest(fetch(db, _older_reruns(), job=later.job_id, before=later.slot))


def overlapped_first_runs(db: Connection, job_id: int) -> list[Instance]:
    """Return those that `overlap: skip` may give up, oldest first."""
    return sorted(fetch(db, _overlapped_first_runs(), job=job_id), key=lambda instance: instance.slot)


def next_past_overlap(db: Connection, job_id: int, most: int) -> set[int]:
    """Return the oldest instances that wait for `overlap`, and the oldest first runs among those."""
    arguments = {"job": job_id, "most": most}
    oldest = set(prepared.column(db, _past_overlap(), arguments))
    if len(oldest) == most:  # the limit may have cut the first runs off
        oldest.update(db.scalars(_first_run_past_overlap(), arguments))
    return oldest


def wake_successors(db: Connection, changed: Sequence[Instance]) -> None:
    """Wake the next instance of each job that waits for its past.

    `depends_on_past` passes over slots, so that instance may have no need that names these.
    """
    if changed:
        db.execute(_wake_successor(), [{"job": instance.job_id, "at": instance.slot} for instance in changed])
