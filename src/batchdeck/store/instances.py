"""Reading and writing instances by id, job and slot."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any, Unpack

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Text,
    bindparam,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
    type_coerce,
)

from batchdeck.model.instances import (
    CANCELED_BY_UPSTREAM,
    PASSED_OVER,
    SLOT_KINDS,
    UNDER_WAY,
    UNSTARTED,
    Instance,
    InstanceChanges,
    Kind,
    Reason,
    Released,
    Run,
    Status,
    Watch,
)
from batchdeck.model.times import DAY
from batchdeck.model.words import Word
from batchdeck.store import prepared, recording
from batchdeck.store.rows import chunks, insert_numbered, update_by_id, values_of
from batchdeck.store.tables import IS_OPEN, instances

# One row holds an instance, its run and its watch. `ALL` selects their columns in that order.
_OWN = tuple(field.name for field in fields(Instance) if field.name not in ("run", "watch"))
_OF_RUN = {field.name: "run" if field.name == "number" else field.name for field in fields(Run)}
_OF_WATCH = tuple(field.name for field in fields(Watch))
_RUN_STARTS = len(_OWN)
_WATCH_STARTS = _RUN_STARTS + len(_OF_RUN)
_RELEASED_AT = _RUN_STARTS + list(_OF_RUN).index("released")
ALL = select(*(instances.c[name] for name in (*_OWN, *_OF_RUN.values(), *_OF_WATCH)))


def among(column: Any, words: Iterable[Word]) -> ColumnElement[bool]:
    """Return an IN over the program's own constants, written out so that the statement compiles once."""
    condition: ColumnElement[bool] = column.in_([literal_column(f"'{word}'") for word in words])
    return condition


def unindexed(column: Any) -> Any:
    """Return a text column in a form that keeps a planner from choosing its index over a narrower one."""
    return column.concat(literal_column("''"))


def lists_name(column: Any, name: Any) -> ColumnElement[bool]:
    """Return the condition that a column of names between spaces has this one. LIKE would ignore case."""
    space = literal_column("' '", Text)
    padded = space + column + space
    without = func.replace(padded, space + type_coerce(name, Text) + space, literal_column("''"))
    condition: ColumnElement[bool] = without != padded
    return condition


def is_unacked(now: int) -> ColumnElement[bool]:
    """Return the condition that no one has marked an instance as seen, or only for a time that is over."""
    return or_(instances.c.acked == false(), instances.c.acked_until <= now)


OF_JOB = instances.c.job_id == bindparam("job")
IS_STANDING = instances.c.standing == true()
IS_TRIGGERED = among(unindexed(instances.c.kind), [Kind.TRIGGERED])
IS_REAL = instances.c.dry_run == false()
WAS_CANCELED_BY_UPSTREAM = among(instances.c.status, [Status.CANCELED]) & among(
    func.coalesce(instances.c.reason, ""), CANCELED_BY_UPSTREAM
)
IS_NO_TEST = instances.c.private_to.is_(None)  # nor the subjob of one
_BY_ID = ALL.where(instances.c.id == bindparam("key"))
_BY_IDS = ALL.where(instances.c.id.in_(bindparam("keys", expanding=True)))
_IN_RANGE = ALL.where(
    OF_JOB,
    instances.c.slot.between(bindparam("first"), bindparam("last")),
    among(instances.c.kind, SLOT_KINDS),
)
_ANSWERS = _IN_RANGE.where(or_(IS_STANDING, instances.c.backfill_id == bindparam("backfill")))
_STANDING_AT = ALL.where(OF_JOB, instances.c.slot.in_(bindparam("slots", expanding=True)), IS_STANDING)
_UNDER_WAY = ALL.where(OF_JOB, IS_OPEN, among(instances.c.status, UNDER_WAY))
_NOT_STARTED = ALL.where(OF_JOB, IS_OPEN, among(instances.c.status, UNSTARTED))
_NOT_GIVEN_UP = (
    ALL.where(OF_JOB, IS_STANDING, instances.c.off_day == false())
    .where(or_(instances.c.reason.is_(None), ~among(instances.c.reason, PASSED_OVER)))
    .limit(1)
)
_LAST_NOT_GIVEN_UP = _NOT_GIVEN_UP.where(instances.c.slot < bindparam("before")).order_by(
    instances.c.slot.desc()
)
_NEXT_NOT_GIVEN_UP = _NOT_GIVEN_UP.where(instances.c.slot > bindparam("after")).order_by(instances.c.slot)
_STEP_DOWN = (
    instances.update()
    .where(OF_JOB, instances.c.slot == bindparam("at"), instances.c.id != bindparam("key"), IS_STANDING)
    .values(standing=False, stale=False)
)


def from_row(row: Sequence[Any]) -> Instance:
    """Build an instance from the columns of `ALL`."""
    run, watch = Run(*row[_RUN_STARTS:_WATCH_STARTS]), Watch(*row[_WATCH_STARTS:])
    run.released = Released.from_json(row[_RELEASED_AT])
    parts: tuple[Any, ...] = (*row[:_RUN_STARTS], run, watch)
    return Instance(*parts)


def _as_stored(values: Mapping[str, Any]) -> Mapping[str, Any]:
    if "released" in values:
        return {**values, "released": values["released"].to_json()}
    return values


def _run_columns(run: Run) -> dict[str, Any]:
    columns = {column: getattr(run, name) for name, column in _OF_RUN.items()}
    return dict(_as_stored(columns))


def _new_row(instance: Instance) -> dict[str, Any]:
    own = {name: getattr(instance, name) for name in _OWN if name != "id"}
    return own | _run_columns(instance.run) | values_of(instance.watch)


def _holder_of(instance: Instance, name: str) -> Instance | Run | Watch:
    if name in _OF_RUN:
        return instance.run
    if name in _OF_WATCH:
        return instance.watch
    return instance


def fetch(db: Connection, query: Executable, **parameters: Any) -> list[Instance]:
    return [from_row(row) for row in db.execute(query, parameters).all()]


def fetch_prepared(db: Connection, query: Executable, **parameters: Any) -> list[Instance]:
    """Return what `fetch` does, for a query that suits `prepared`."""
    return [from_row(row) for row in prepared.read(db, query, parameters)]


def find(db: Connection, instance_id: int) -> Instance | None:
    return next(iter(fetch_prepared(db, _BY_ID, key=instance_id)), None)


def get(db: Connection, instance_id: int) -> Instance:
    return fetch_prepared(db, _BY_ID, key=instance_id)[0]


def parent_of(db: Connection, instance: Instance) -> Instance | None:
    """Return the instance that called it as a subjob, unless there is none or it has been cleaned up."""
    if not instance.parent_id:
        return None
    return find(db, instance.parent_id)


def by_ids(db: Connection, ids: Iterable[int]) -> list[Instance]:
    """Return them in the order asked for, without those that are gone."""
    wanted = list(ids)
    found = {instance.id: instance for part in chunks(wanted) for instance in fetch(db, _BY_IDS, keys=part)}
    return [found[key] for key in wanted if key in found]


def in_range(db: Connection, job_id: int, first: int, last: int) -> list[Instance]:
    """Return the scheduled and backfill instances of these slots, oldest first."""
    return sorted(
        fetch(db, _IN_RANGE, job=job_id, first=first, last=last),
        key=lambda instance: (instance.slot, instance.id),
    )


def triggered_between(db: Connection, job_id: int, first: int, last: int) -> list[Instance]:
    query = ALL.where(OF_JOB, IS_TRIGGERED, instances.c.slot.between(first, last))
    return fetch(db, query.order_by(instances.c.id), job=job_id)


def answers(
    db: Connection, job_id: int, first: int, last: int, backfill_id: int | None
) -> dict[int, Instance]:
    """Return the instance that counts for each slot: the backfill's own, or else the standing one."""
    found = fetch_prepared(db, _ANSWERS, job=job_id, first=first, last=last, backfill=backfill_id)
    found.sort(key=lambda instance: backfill_id is not None and instance.backfill_id == backfill_id)
    return {instance.slot: instance for instance in found}


def under_way(db: Connection, job_id: int) -> list[Instance]:
    return fetch_prepared(db, _UNDER_WAY, job=job_id)


def all_under_way(db: Connection) -> list[Instance]:
    return fetch(db, ALL.where(among(instances.c.status, UNDER_WAY)))


def not_started(db: Connection, job_id: int) -> list[Instance]:
    return fetch(db, _NOT_STARTED, job=job_id)


def unstarted_first_runs(db: Connection, job_id: int, kind: Kind) -> list[Instance]:
    query = _NOT_STARTED.where(among(unindexed(instances.c.kind), [kind]), instances.c.run == 1)
    return fetch(db, query, job=job_id)


def canceled_by_upstream(db: Connection, job_id: int) -> list[Instance]:
    is_canceled = among(instances.c.status, [Status.CANCELED])
    return fetch(
        db, ALL.where(OF_JOB, is_canceled, among(instances.c.reason, CANCELED_BY_UPSTREAM)), job=job_id
    )


def canceled_by_stop(
    db: Connection, job_id: int, stopped_at: int, after: int | None, most: int | None
) -> list[Instance]:
    """Return the scheduled instances that the job's stop at this moment canceled, and that are still so."""
    query = ALL.where(OF_JOB, instances.c.reason == Reason.JOB_STOPPED, instances.c.ended_at == stopped_at)
    query = query.where(among(unindexed(instances.c.kind), [Kind.SCHEDULED]))
    if after is not None:
        query = query.where(instances.c.slot > after)
    return fetch(db, query.order_by(instances.c.slot).limit(most), job=job_id)


def due_first_runs(db: Connection, statuses: Sequence[Status], now: int) -> list[Instance]:
    first_run = (instances.c.kind == Kind.SCHEDULED, instances.c.run == 1, IS_REAL)
    return fetch(db, ALL.where(among(instances.c.status, statuses), instances.c.slot <= now, *first_run))


def first_runs_under_way(db: Connection, kinds: Sequence[Kind]) -> list[Instance]:
    first_run = (among(instances.c.kind, kinds), instances.c.run == 1)
    return fetch(db, ALL.where(among(instances.c.status, UNDER_WAY), *first_run))


def unfinished_outside(db: Connection, groups: Sequence[str]) -> list[Instance]:
    return fetch(db, ALL.where(IS_OPEN, instances.c.resource_group.not_in(groups)))


def last_not_given_up(db: Connection, job_id: int, before: int) -> Instance | None:
    return next(iter(fetch(db, _LAST_NOT_GIVEN_UP, job=job_id, before=before)), None)


def next_not_given_up(db: Connection, job_id: int, after: int) -> Instance | None:
    return next(iter(fetch(db, _NEXT_NOT_GIVEN_UP, job=job_id, after=after)), None)


def children(db: Connection, parent_id: int) -> list[Instance]:
    return fetch(db, ALL.where(instances.c.parent_id == parent_id))


def of_date(db: Connection, job_id: int, day: int, near: int, kinds: Iterable[Kind]) -> list[Instance]:
    """Return the job's real instances of a nominal date. `near` is any slot of that date."""
    in_any_zone = instances.c.slot.between(near - 3 * DAY, near + 3 * DAY)  # lets the index be used
    query = ALL.where(OF_JOB, in_any_zone, instances.c.day == day, IS_REAL, among(instances.c.kind, kinds))
    return fetch(db, query, job=job_id)


def ended_badly_near(db: Connection, job_id: int, first: int, last: int) -> list[Instance]:
    """Return the job's failed and canceled instances that have run, on at least the dates of these slots."""
    in_any_zone = instances.c.slot.between(first - 3 * DAY, last + 3 * DAY)
    ended_badly = among(unindexed(instances.c.status), (Status.FAILED, Status.CANCELED))
    has_run = or_(instances.c.started_at.is_not(None), instances.c.run > 1)
    return fetch(
        db, ALL.where(OF_JOB, in_any_zone, ended_badly, has_run).order_by(instances.c.id), job=job_id
    )


def waiting_on_request(db: Connection) -> list[Instance]:
    """Return the waiting instances other than the schedule's first runs."""
    was_asked_for = or_(instances.c.kind != Kind.SCHEDULED, instances.c.run > 1)
    is_waiting = unindexed(instances.c.status) == Status.WAITING  # that index would jump about the table
    found = fetch(db, ALL.where(IS_OPEN, is_waiting, was_asked_for))
    return sorted(found, key=lambda instance: (instance.slot, instance.id))


def due_waiting(db: Connection, now: int) -> list[Instance]:
    query = ALL.where(instances.c.status == Status.WAITING, instances.c.slot <= now)
    return fetch(db, query.order_by(instances.c.slot, instances.c.id))


def count_due_waiting(db: Connection, now: int) -> int:
    return int(
        db.scalar(
            select(func.count()).where(instances.c.status == Status.WAITING, instances.c.slot <= now, IS_REAL)
        )
        or 0
    )


def add(db: Connection, fresh: Sequence[Instance]) -> None:
    ids = insert_numbered(db, instances, [_new_row(instance) for instance in fresh])
    for instance, key in zip(fresh, ids, strict=True):
        instance.id = key
    recording.note_made(db, ((instance.id, instance.job_id) for instance in filter(_was_asked_for, fresh)))


def _was_asked_for(made: Instance) -> bool:
    """Say whether `undo` takes it back. An `after` trigger has consumed its sources for good."""
    return made.kind not in (Kind.SCHEDULED, Kind.SUBJOB) and not made.has_sources


def update(db: Connection, changed: Sequence[Instance], **changes: Unpack[InstanceChanges]) -> None:
    """Write the same values to the rows and to the objects."""
    update_each(db, [(instance, changes) for instance in changed])


def update_each(db: Connection, changes: Sequence[tuple[Instance, InstanceChanges]]) -> None:
    """Write each instance's own values. Every entry must name the same fields."""
    _write(db, changes)


def set_status(db: Connection, changed: Sequence[Instance], status: Status, changes: InstanceChanges) -> None:
    """Write a status, with what changes along with it. This is for `move` alone."""
    values = {"status": status, **changes}
    _write(db, [(instance, values) for instance in changed])


def differs(instance: Instance, changes: InstanceChanges) -> bool:
    return any(getattr(_holder_of(instance, name), name) != value for name, value in changes.items())


def replace_runs(db: Connection, fresh: Sequence[tuple[Instance, Run]]) -> None:
    if fresh:
        recording.keep(db, instances, (instance.id for instance, _ in fresh))
        db.execute(
            update_by_id(instances), [{"key": instance.id, **_run_columns(run)} for instance, run in fresh]
        )
    for instance, run in fresh:
        instance.run = run


def _write(db: Connection, changes: Sequence[tuple[Instance, Mapping[str, object]]]) -> None:
    if changes:
        recording.keep(db, instances, (instance.id for instance, _ in changes))
        rows = [{"key": instance.id, **_as_stored(values)} for instance, values in changes]
        prepared.write(db, update_by_id(instances), rows)
    for instance, values in changes:
        for name, value in values.items():
            setattr(_holder_of(instance, name), name, value)


def step_down_for(db: Connection, successors: Sequence[Instance]) -> None:
    """Take the standing away from every other instance of these instances' slots."""
    if successors:
        recording.keep(db, instances, _standing_ids(db, successors))
        rows = [{"job": instance.job_id, "at": instance.slot, "key": instance.id} for instance in successors]
        db.execute(_STEP_DOWN, rows)


def _standing_ids(db: Connection, twins: Sequence[Instance]) -> Iterator[int]:
    """Yield the ids of those that stand for these instances' slots. It asks nothing until it is read."""
    for standing in standing_for(db, twins).values():
        yield standing.id


def standing_for(db: Connection, twins: Iterable[Instance]) -> dict[tuple[int, int], Instance]:
    """Return the standing instances of these instances' slots, by job id and slot."""
    slots_by_job: dict[int, list[int]] = {}
    for twin in twins:
        slots_by_job.setdefault(twin.job_id, []).append(twin.slot)
    found = {}
    for job_id, slots in slots_by_job.items():
        for part in chunks(slots):
            for standing in fetch(db, _STANDING_AT, job=job_id, slots=part):
                found[job_id, standing.slot] = standing
    return found


def put_back(db: Connection, earlier: Sequence[Instance]) -> None:
    """Write the whole of each instance. This is for `transitions.move_back` alone."""
    if earlier:
        recording.keep(db, instances, (instance.id for instance in earlier))
        db.execute(
            update_by_id(instances), [{"key": instance.id, **_new_row(instance)} for instance in earlier]
        )


def unless_locked(db: Connection, instance_id: int) -> list[Instance]:
    """Return the instance for a write that will not wait, or nothing if another session has locked it."""
    free = select(instances.c.id).where(instances.c.id == instance_id).with_for_update(skip_locked=True)
    return by_ids(db, list(db.scalars(free)))
