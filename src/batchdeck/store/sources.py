"""The sources of `after` triggers: how far each is consumed, and what lies past that."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, and_, bindparam, exists, or_, select, true

from batchdeck.model.instances import Instance, Kind, Status
from batchdeck.model.needs import Link
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.sources import Mark
from batchdeck.store.instances import ALL, IS_REAL, OF_JOB, among, fetch, unindexed
from batchdeck.store.rows import insert_all
from batchdeck.store.tables import IS_ON_DEMAND, instances, needs, nodes, trigger_marks

_END = 1 << 62
_FIRST_PAGE, _PAGE = 1, 200

# These narrow the search. `model.sources.counts` is the rule.
_NEVER_RAN = and_(
    among(unindexed(instances.c.status), [Status.CANCELED]),
    instances.c.started_at.is_(None),
    instances.c.run == 1,
)


@cache
def _real_or_dry() -> Any:
    return ALL.where(OF_JOB, ~_NEVER_RAN, instances.c.private_to.is_(None))


@cache
def _candidates() -> Any:
    return _real_or_dry().where(IS_REAL)


_IS_DUE = or_(instances.c.slot <= bindparam("now"), instances.c.seen_due == true())


@cache
def _slots() -> Any:
    return (
        _candidates()
        .where(among(unindexed(instances.c.kind), [Kind.SCHEDULED]), _IS_DUE)
        .where(instances.c.slot > bindparam("after"), instances.c.slot < bindparam("before"))
        .order_by(instances.c.slot.desc())
        .limit(bindparam("most"))
    )


@cache
def _latest_days() -> Any:
    return (
        _candidates()
        .with_only_columns(instances.c.id, instances.c.day)
        .where(~among(instances.c.kind, [Kind.BACKFILL]), instances.c.slot <= bindparam("now"))
        .order_by(instances.c.slot.desc())
        .limit(bindparam("most"))
    )


# A backfill of a parent leaves thousands of these past the mark, and none of them ever moves it.
@cache
def _is_for_an_older_date() -> Any:
    return and_(
        among(unindexed(instances.c.kind), [Kind.MANUAL, Kind.SUBJOB]),
        instances.c.slot < instances.c.created_at,
        instances.c.day < bindparam("latest_day"),
    )


@cache
def _on_demand() -> Any:
    repeat = instances.alias("repeat")
    is_repeated = exists().where(
        repeat.c.job_id == instances.c.job_id,
        repeat.c.slot == instances.c.slot,
        repeat.c.repeats == instances.c.id,
    )
    return (
        _real_or_dry()
        .where(or_(IS_REAL, is_repeated))  # the repeat of a dry run may be real
        .where(IS_ON_DEMAND, instances.c.id > bindparam("after"), instances.c.id < bindparam("before"))
        .where(instances.c.repeats.is_(None), ~_is_for_an_older_date())
        .order_by(instances.c.id.desc())
        .limit(bindparam("most"))
    )


_OF_TRIGGER = trigger_marks.c.job_id == bindparam("job")


@cache
def _marks() -> Any:
    return select(trigger_marks.c.source_id, trigger_marks.c.slot, trigger_marks.c.instance_id).where(
        _OF_TRIGGER
    )


@cache
def _subjobs_at() -> Any:
    return ALL.where(
        OF_JOB, instances.c.slot == bindparam("at"), among(unindexed(instances.c.kind), [Kind.SUBJOB])
    ).order_by(instances.c.id)


@cache
def _doubtful_siblings() -> Any:
    has_odd_node = exists().where(nodes.c.instance_id == instances.c.id, nodes.c.status != NodeStatus.SUCCESS)
    return _subjobs_at().where(
        instances.c.parent_id == bindparam("parent"),
        or_(unindexed(instances.c.status) != Status.SUCCESS, has_odd_node),
    )


@cache
def _scheduled_at() -> Any:
    return ALL.where(
        OF_JOB, instances.c.slot == bindparam("at"), among(unindexed(instances.c.kind), [Kind.SCHEDULED])
    )


@cache
def _repeats() -> Any:
    return ALL.where(
        OF_JOB, instances.c.slot == bindparam("at"), instances.c.repeats == bindparam("key")
    ).order_by(instances.c.id)


def followers(db: Connection) -> dict[int, list[int]]:
    """Return, by the id of each source, the ids of the jobs whose triggers name it."""
    found: dict[int, list[int]] = {}
    query = select(trigger_marks.c.source_id, trigger_marks.c.job_id).order_by(trigger_marks.c.job_id)
    for source_id, job_id in db.execute(query):
        found.setdefault(source_id, []).append(job_id)
    return found


def marks_of(db: Connection, job_id: int) -> dict[int, Mark]:
    """Return the marks of a job's trigger, by the ids of its sources."""
    return {source_id: Mark(*mark) for source_id, *mark in db.execute(_marks(), {"job": job_id})}


def set_marks(db: Connection, job_id: int, marks: Mapping[int, Mark]) -> None:
    db.execute(trigger_marks.delete().where(_OF_TRIGGER), {"job": job_id})
    rows = [{"job_id": job_id, "source_id": key, **mark._asdict()} for key, mark in marks.items()]
    insert_all(db, trigger_marks, rows)


def slots_past(db: Connection, job_id: int, mark: Mark, now: int) -> Iterator[Instance]:
    """Yield the scheduled instances that may count, the last slot first."""
    return _backwards(db, _slots(), "slot", job=job_id, after=mark.slot, now=now)


def on_demand_past(db: Connection, job_id: int, mark: Mark, latest_day: int) -> Iterator[Instance]:
    """Yield the other instances that may count, the last made first. Repeats are left out."""
    return _backwards(db, _on_demand(), "id", job=job_id, after=mark.instance_id, latest_day=latest_day)


def repeats_of(db: Connection, instance: Instance) -> list[Instance]:
    """Return the subjobs that repeat it, or its original, oldest first."""
    if instance.kind != Kind.SUBJOB:
        return []
    return fetch(db, _repeats(), job=instance.job_id, at=instance.slot, key=instance.original_id)


def subjobs_at(db: Connection, job_id: int, slot: int) -> list[Instance]:
    """Return the job's instances that parents of this slot have made, oldest first."""
    return fetch(db, _subjobs_at(), job=job_id, at=slot)


def doubtful_siblings(db: Connection, subjob: Instance) -> list[Instance]:
    """Return the subjobs of the same job and parent, less those that plainly succeeded."""
    return fetch(db, _doubtful_siblings(), job=subjob.job_id, at=subjob.slot, parent=subjob.parent_id)


def scheduled_at(db: Connection, job_id: int, slot: int) -> list[Instance]:
    return fetch(db, _scheduled_at(), job=job_id, at=slot)


def _backwards(db: Connection, query: Any, order: str, **parameters: int) -> Iterator[Instance]:
    page = fetch(db, query, before=_END, most=_FIRST_PAGE, **parameters)
    while page:
        yield from page
        page = fetch(db, query, before=getattr(page[-1], order), most=_PAGE, **parameters)


def latest_day(db: Connection, job_id: int, now: int, supposed: Sequence[Instance] = ()) -> int:
    """Return the day of the job's last real work so far, if these instances of it were as given."""
    replaced = {instance.id for instance in supposed}
    rows = db.execute(_latest_days(), {"job": job_id, "now": now, "most": len(replaced) + 1}).all()
    stored = [day for key, day in rows if key not in replaced]
    days = [instance.day for instance in supposed if _is_real_work(instance) and instance.slot <= now]
    return max([*stored[:1], *days], default=0)


def _is_real_work(instance: Instance) -> bool:
    """Ask of a supposed instance what `_latest_days` asks of the stored ones."""
    if instance.dry_run or instance.private_to or instance.kind == Kind.BACKFILL:
        return False
    return instance.status != Status.CANCELED or instance.has_run


def last_firing_at(db: Connection, job_id: int) -> int | None:
    has_links = exists().where(needs.c.instance_id == instances.c.id, among(needs.c.link, [Link.TRIGGER]))
    last = select(instances.c.created_at).where(OF_JOB, IS_ON_DEMAND, has_links)
    at: int | None = db.scalar(last.order_by(instances.c.id.desc()).limit(1), {"job": job_id})
    return at
