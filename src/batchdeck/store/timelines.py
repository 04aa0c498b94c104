"""What ran or waited in a window of time. Instances have no index by when they ran, so tries lead to them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import CompoundSelect, Connection, Select, Table, and_, case, func, or_, select, union_all

from batchdeck.model.settings import Settings
from batchdeck.model.timelines import Window
from batchdeck.model.times import DAY
from batchdeck.store.filters import Condition
from batchdeck.store.history import Event, RunRecord
from batchdeck.store.instances import IS_REAL
from batchdeck.store.rows import chunks, select_as
from batchdeck.store.tables import (
    IS_LONG_TRY,
    IS_OPEN,
    IS_UNSETTLED,
    deploys,
    events,
    instances,
    runs,
    tries,
)


class Ran(NamedTuple):
    """One run that had started."""

    instance_id: int
    start: int
    end: int
    usual: int | None


class Holder(NamedTuple):
    group: str
    instance_id: int
    node: str
    since: int


def _tries_around(query: Select[*tuple[Any, ...]], window: Window) -> CompoundSelect[*tuple[Any, ...]]:
    """Return the query for the tries that ended in the window or within a day, and all that outlast those."""
    soon_after = window.last + DAY
    return union_all(
        query.where(tries.c.ended_at.between(window.first, soon_after)),
        query.where(tries.c.ended_at.is_(None)),
        query.where(IS_LONG_TRY, tries.c.started_at <= window.last, tries.c.ended_at + 0 > soon_after),
    )


def _held_until(now: int) -> Condition:
    """Return when a try gave back its place. A stranded one does once its host has fallen silent."""
    last_heard = func.coalesce(tries.c.heard_at, tries.c.started_at)
    return case((tries.c.gave_up_place, last_heard), else_=func.coalesce(tries.c.ended_at, now))


def places_held(db: Connection, window: Window, now: int) -> dict[str, list[Window]]:
    """Return by group when each try held a place."""
    until = _held_until(now)
    query = select(tries.c.resource_group, tries.c.started_at, until)
    query = query.where(tries.c.started_at <= window.last, until >= window.first)
    held = defaultdict(list)
    for group, start, end in db.execute(_tries_around(query, window)).all():
        held[group].append(Window(start, end))
    return held


def holders(db: Connection, moment: int, now: int) -> list[Holder]:
    """Return the tries that held a place at that moment, the oldest first."""
    if moment > now:
        return []
    query = select(tries.c.resource_group, tries.c.instance_id, tries.c.node, tries.c.started_at)
    query = query.where(tries.c.started_at <= moment, _held_until(now + 1) > moment)
    found = [Holder(*row) for row in db.execute(_tries_around(query, Window(moment, moment)))]
    return sorted(found, key=lambda holder: (holder.since, holder.instance_id, holder.node))


def latest_work(db: Connection, wanted: Sequence[Condition], length: int, now: int) -> list[Window]:
    """Return the tries of the matching instances that ended within so long of the last one."""
    query = select(tries.c.started_at, tries.c.ended_at)
    if wanted:
        query = query.where(
            select(instances.c.id).where(instances.c.id == tries.c.instance_id, *wanted).exists()
        )
    is_running = and_(tries.c.ended_at.is_(None), ~tries.c.gave_up_place)
    work = [Window(start, now) for start, _ in db.execute(query.where(is_running))]
    end = now
    if not work:
        newest = query.where(tries.c.ended_at.is_not(None)).order_by(tries.c.ended_at.desc()).limit(1)
        _, end = db.execute(newest).first() or (now, now)
    return work + [Window(*row) for row in db.execute(query.where(tries.c.ended_at >= end - length)).all()]


def settings_during(db: Connection, window: Window) -> list[tuple[int, Settings]]:
    """Return the settings that applied in the window, in order, each with when it was deployed."""
    query = select(deploys.c.at, deploys.c.settings)
    before = db.execute(
        query.where(deploys.c.at <= window.first).order_by(deploys.c.id.desc()).limit(1)
    ).all()
    within = query.where(deploys.c.at > window.first, deploys.c.at <= window.last).order_by(deploys.c.id)
    if before:
        within = within.where(deploys.c.changed_settings)
    return [(at, Settings.from_json(data)) for at, data in (*before, *db.execute(within))]


def _is_near(window: Window) -> Condition:
    """Return the condition that an instance has a slot or a try near the window, or a subjob with one."""
    with_tries = _tries_around(select(tries.c.instance_id), window)
    others = instances.alias()
    by_slot = select(others.c.id).where(others.c.slot.between(window.first - DAY, window.last))
    parents = select(others.c.parent_id).where(others.c.parent_id.is_not(None), others.c.id.in_(with_tries))
    return instances.c.id.in_(union_all(*with_tries.selects, by_slot, parents))


def runs_during(db: Connection, wanted: Condition, window: Window, now: int) -> list[Ran]:
    """Return the runs, present or earlier, that were under way in the window."""

    def of(table: Table) -> Select[*tuple[Any, ...]]:
        end = func.coalesce(table.c.ended_at, now)
        query = select(instances.c.id, table.c.started_at, end, instances.c.usual)
        return query.where(wanted, IS_REAL, table.c.started_at <= window.last, end >= window.first)

    present = of(instances).where(_is_near(window))
    earlier = of(runs).where(instances.c.id == runs.c.instance_id, runs.c.ended_at >= window.first)
    return [Ran(*row) for query in (present, earlier) for row in db.execute(query).all()]


def waiting_during(
    db: Connection, wanted: Condition, window: Window, now: int, most: int | None
) -> list[int]:
    """Return the instances that were due by the window's end and had not started by then, oldest first.

    Of more than `most`, those with the latest slots are kept.
    """
    slot = instances.c.slot
    waited_until = func.coalesce(instances.c.started_at, instances.c.ended_at, max(now, window.last))
    query = select(slot, instances.c.id).where(
        wanted,
        IS_REAL,
        instances.c.created_at <= window.last,
        or_(instances.c.started_at.is_(None), instances.c.started_at > window.last),
        waited_until >= window.first,
    )
    recent = query.where(slot.between(window.first - DAY, window.last)).order_by(slot.desc())
    older = query.where(slot < window.first - DAY, IS_UNSETTLED, IS_OPEN).order_by(slot.desc())
    found = list(db.execute(recent.limit(most)))
    if most is None or len(found) < most:
        found += db.execute(older.limit(most and most - len(found)))
    return [instance_id for _, instance_id in sorted(found)]


def events_of(db: Connection, ids: Sequence[int]) -> dict[tuple[int, int], list[Event]]:
    """Return the events by instance and run."""
    found = defaultdict(list)
    for part in chunks(ids):
        query = select_as(Event, events).where(events.c.instance_id.in_(part)).order_by(events.c.id)
        for row in db.execute(query):
            found[row.instance_id, row.run].append(Event(*row))
    return found


def tries_of(db: Connection, ids: Sequence[int], now: int) -> dict[int, list[Window]]:
    """Return by instance when the tries of all its runs ran, with those of its subjobs at any depth."""
    query = select(tries.c.instance_id, tries.c.started_at, func.coalesce(tries.c.ended_at, now))
    children = select(instances.c.id, instances.c.parent_id)
    found = defaultdict(list)
    parent_ids: dict[int, int] = {}
    for part in chunks(ids):
        for instance_id, start, end in db.execute(query.where(tries.c.instance_id.in_(part))):
            found[instance_id].append(Window(start, end))
        for child_id, parent_id in db.execute(children.where(instances.c.parent_id.in_(part))):
            parent_ids[child_id] = parent_id
    if parent_ids:
        for child_id, theirs in tries_of(db, list(parent_ids), now).items():
            found[parent_ids[child_id]] += theirs
    return found


def earlier_runs_of(db: Connection, ids: Sequence[int]) -> dict[int, list[RunRecord]]:
    query = select_as(RunRecord, runs).add_columns(runs.c.instance_id).order_by(runs.c.run)
    found = defaultdict(list)
    for part in chunks(ids):
        for *record, instance_id in db.execute(query.where(runs.c.instance_id.in_(part))):
            found[instance_id].append(RunRecord(*record))
    return found
