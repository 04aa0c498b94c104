"""Decisions with the slices that are left of them, and the instances that are parked meanwhile."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypedDict, Unpack

from sqlalchemy import Connection, bindparam, false, func, literal_column, select, true

from batchdeck.model.decisions import Decision, Reach, Slice
from batchdeck.model.instances import AFTER_OTHERS, AT_ONCE, PARKED, UNDER_WAY
from batchdeck.store.instances import among, unindexed
from batchdeck.store.rows import chunks, insert_all, insert_one, select_as, update_by_id, values_of
from batchdeck.store.tables import batches, decisions, instances, reaches, slices


@cache
def _decisions() -> Any:
    return select_as(Decision, decisions)


@cache
def _open() -> Any:
    return _decisions().where(decisions.c.ended_at.is_(None))


@cache
def _by_id() -> Any:
    return _decisions().where(decisions.c.id == bindparam("key"))


_THIS_SLICE = (slices.c.decision_id == bindparam("key")) & (slices.c.number == bindparam("position"))


@cache
def _slice() -> Any:
    return select(slices.c.step, slices.c["items"]).where(_THIS_SLICE)


@cache
def _delete_slice() -> Any:
    return slices.delete().where(_THIS_SLICE)


@cache
def _newest_ids() -> Any:
    return select(*(select(func.max(table.c.id)).scalar_subquery() for table in (decisions, batches)))


@cache
def _park() -> Any:
    return (
        instances.update()
        .where(instances.c.id.in_(bindparam("keys", expanding=True)), instances.c.look_at + 0 == AT_ONCE)
        .where(~among(unindexed(instances.c.status), UNDER_WAY))
        .values(look_at=PARKED)
    )


@cache
def _first_parked() -> Any:
    return (
        select(instances.c.id)
        .where(instances.c.look_at.is_not(None), instances.c.repair.in_([false(), true()]))
        .where(instances.c.look_at == literal_column(str(PARKED)))
        .order_by(instances.c.repair, instances.c.look_at, instances.c.priority.desc(), instances.c.slot)
        .limit(bindparam("most"))
    )


@cache
def _unpark() -> Any:
    return (
        instances.update()
        .where(instances.c.id.in_(_first_parked().correlate(None)))
        .values(look_at=AFTER_OTHERS)
    )


def add(db: Connection, decision: Decision, reach: Reach, its_slices: Sequence[Slice]) -> int:
    key = insert_one(db, decisions, values_of(decision))
    insert_all(db, reaches, [{"decision_id": key, "reach": reach.to_json()}])
    rows = [
        {"decision_id": key, "number": number} | values_of(part) for number, part in enumerate(its_slices)
    ]
    insert_all(db, slices, rows)
    return key


def get(db: Connection, decision_id: int) -> Decision:
    return Decision(*db.execute(_by_id(), {"key": decision_id}).one())


def is_stored(db: Connection, decision: Decision) -> bool:
    """Say whether it was committed. If it was not, another decision may have taken its id."""
    query = _by_id().where(
        decisions.c.audit_id == decision.audit_id,
        decisions.c.action == decision.action,
        decisions.c.requested_by == decision.requested_by,
        decisions.c.decided_at == decision.decided_at,
    )
    return db.execute(query, {"key": decision.id}).first() is not None


def find_open(db: Connection) -> Decision | None:
    """Return the decision that is being carried out. There is one at most."""
    row = db.execute(_open()).first()
    return Decision(*row) if row else None


def reach_of(db: Connection, decision_id: int) -> Reach:
    query = select(reaches.c.reach).where(reaches.c.decision_id == decision_id)
    return Reach.from_json(db.execute(query).scalar_one())


def newest_ids(db: Connection) -> tuple[int | None, ...]:
    """Return the ids of the newest decision and of the newest batch."""
    return tuple(db.execute(_newest_ids()).one())


def next_slice(db: Connection, decision: Decision) -> Slice:
    return Slice(*db.execute(_slice(), {"key": decision.id, "position": decision.done}).one())


def count_slice_as_done(db: Connection, decision: Decision) -> None:
    db.execute(_delete_slice(), {"key": decision.id, "position": decision.done})
    update(db, decision.id, done=decision.done + 1)


def passed_over(db: Connection, decision_id: int) -> list[int]:
    """Return the ids of the instances that no longer fitted when their slice came."""
    return db.scalar(select(decisions.c.passed_over).where(decisions.c.id == decision_id)) or []


class DecisionChanges(TypedDict, total=False):
    done: int
    passed_over: list[int]


def update(db: Connection, decision_id: int, **changes: Unpack[DecisionChanges]) -> None:
    db.execute(update_by_id(decisions), {"key": decision_id, **changes})


def end(db: Connection, decision_id: int, now: int) -> None:
    db.execute(update_by_id(decisions), {"key": decision_id, "ended_at": now})
    db.execute(reaches.delete().where(reaches.c.decision_id == decision_id))


def park_woken(db: Connection, ids: Sequence[int]) -> None:
    """Park those of these instances that have not started, and that the engine would look at now."""
    for part in chunks(ids):
        db.execute(_park(), {"keys": part})


def unpark(db: Connection, most: int) -> int:
    """Let the engine look at so many parked instances, the most urgent first. Return how many there were."""
    return db.execute(_unpark(), {"most": most}).rowcount
