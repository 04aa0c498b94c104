"""Node states and tries. A node that nothing has happened to has no row."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any, TypedDict, Unpack

from sqlalchemy import Connection, and_, bindparam, func, or_, select, text, tuple_

from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus, Try
from batchdeck.model.times import DAY
from batchdeck.store import prepared, recording
from batchdeck.store.rows import chunks, insert_numbered, select_as, update_by_id, values_of
from batchdeck.store.tables import IS_LONG_TRY, nodes, tries


@cache
def _states() -> Any:
    return select_as(NodeState, nodes)


@cache
def _of_instance() -> Any:
    return _states().where(nodes.c.instance_id == bindparam("key"))


@cache
def _one() -> Any:
    return _of_instance().where(nodes.c.name == bindparam("named"))


@cache
def _of_many() -> Any:
    return (
        _states()
        .add_columns(nodes.c.instance_id)
        .where(nodes.c.instance_id.in_(bindparam("keys", expanding=True)))
    )


@cache
def _with_outputs() -> Any:
    return _of_instance().where(nodes.c.outputs.is_not(None), ~nodes.c.name.contains("["))  # no parts


@cache
def _parts() -> Any:
    return select(nodes.c.name, nodes.c.parts).where(
        nodes.c.instance_id == bindparam("key"), nodes.c.name.in_(bindparam("names", expanding=True))
    )


@cache
def _skipped() -> Any:
    return select(nodes.c.instance_id, nodes.c.name).where(
        nodes.c.instance_id.in_(bindparam("keys", expanding=True)),
        nodes.c.status == NodeStatus.SKIPPED,
        nodes.c.reason.is_distinct_from(NodeReason.NO_FAILURE),  # that is no news
    )


@cache
def _all_tries() -> Any:
    return select_as(Try, tries)


_IS_OPEN = tries.c.ended_at.is_(None)


@cache
def _in_use() -> Any:
    return (
        select(tries.c.resource_group, func.count())
        .where(_IS_OPEN, ~tries.c.gave_up_place)
        .group_by(tries.c.resource_group)
    )


_COLUMNS = ", ".join(column.name for column in nodes.c)
_PARAMETERS = ", ".join(f":{column.name}" for column in nodes.c)
_UPDATES = ", ".join(
    f"{column.name} = excluded.{column.name}" for column in nodes.c if not column.primary_key
)
# Both databases have this statement, but SQLAlchemy builds it only per dialect.
_SAVE = text(
    f"INSERT INTO nodes ({_COLUMNS}) VALUES ({_PARAMETERS}) "
    f"ON CONFLICT (instance_id, name) DO UPDATE SET {_UPDATES}"
).bindparams(*(bindparam(column.name, type_=column.type) for column in nodes.c))


def states(db: Connection, instance_id: int) -> list[NodeState]:
    return [NodeState(*row) for row in db.execute(_of_instance(), {"key": instance_id}).all()]


def states_of_many(db: Connection, ids: Sequence[int], name: str | None = None) -> dict[int, list[NodeState]]:
    found: dict[int, list[NodeState]] = defaultdict(list)
    query = _of_many().where(nodes.c.name == name) if name else _of_many()
    for part in chunks(ids):
        for *state, key in db.execute(query, {"keys": part}).all():
            found[key].append(NodeState(*state))
    return found


def state_of(db: Connection, instance_id: int, name: str) -> NodeState:
    row = db.execute(_one(), {"key": instance_id, "named": name}).first()
    return NodeState(*row) if row else NodeState(name)


def skipped_in(db: Connection, ids: Sequence[int]) -> dict[int, list[str]]:
    """Return the names of the skipped nodes, for those of the instances that have any."""
    found: dict[int, list[str]] = {}
    for part in chunks(ids):
        for key, name in sorted(db.execute(_skipped(), {"keys": part})):
            found.setdefault(key, []).append(name)
    return found


def parts_of(db: Connection, instance_id: int, names: Sequence[str]) -> dict[str, list[str]]:
    """Return the keys of the parts that were found beneath these nodes."""
    rows = db.execute(_parts(), {"key": instance_id, "names": names})
    return {name: keys for name, keys in rows if keys is not None}


def outputs_of(db: Connection, instance_id: int) -> list[NodeState]:
    return [NodeState(*row) for row in prepared.read(db, _with_outputs(), {"key": instance_id})]


def save(db: Connection, changed: Iterable[tuple[int, NodeState]]) -> None:
    if rows := [{"instance_id": key, **values_of(state)} for key, state in changed]:
        recording.keep(db, nodes, (row["instance_id"] for row in rows))
        prepared.write(db, _SAVE, rows)


def drop(db: Connection, instance_id: int, names: Sequence[str]) -> None:
    recording.keep(db, nodes, [instance_id])
    for part in chunks(names):
        db.execute(nodes.delete().where(nodes.c.instance_id == instance_id, nodes.c.name.in_(part)))


def clear(db: Connection, ids: Sequence[int]) -> None:
    recording.keep(db, nodes, ids)
    for part in chunks(ids):
        db.execute(nodes.delete().where(nodes.c.instance_id.in_(part)))


def add_tries(db: Connection, fresh: Sequence[Try]) -> None:
    ids = insert_numbered(db, tries, [values_of(attempt) for attempt in fresh])
    for attempt, try_id in zip(fresh, ids, strict=True):
        attempt.id = try_id


class TryChanges(TypedDict, total=False):
    started_at: int
    stop_reason: NodeReason
    signaled_at: int
    ended_at: int
    exit_code: int | None
    reason: NodeReason | None
    origin: str
    stranded_on: str | None
    heard_at: int | None
    gave_up_place: bool
    error: str | None
    signature: str | None
    reported_to: int


def update_try(db: Connection, attempt: Try, **changes: Unpack[TryChanges]) -> None:
    prepared.write(db, update_by_id(tries), [{"key": attempt.id, **changes}])
    for name, value in changes.items():
        setattr(attempt, name, value)


def tries_by_id(db: Connection, ids: Sequence[int]) -> list[Try]:
    return _tries(db, tries.c.id.in_(ids)) if ids else []


def tries_of(db: Connection, instance_id: int) -> list[Try]:
    return _tries(db, tries.c.instance_id == instance_id)


def open_tries(db: Connection) -> list[Try]:
    return _tries(db, _IS_OPEN)


def tries_ended_between(db: Connection, after: tuple[int, int], before: int, most: int) -> list[Try]:
    """Return them in the order of their ends and ids, from behind the end and id in `after`."""
    order = (tries.c.ended_at, tries.c.id)
    query = _all_tries().where(
        tries.c.ended_at >= after[0], tries.c.ended_at < before, tuple_(*order) > after
    )
    return [Try(*row) for row in db.execute(query.order_by(*order).limit(most))]


def tries_during(db: Connection, group: str, first: int, last: int) -> list[Try]:
    """Return the tries that held a place of the group at some moment of that time."""
    ended_soon_after = tries.c.ended_at.between(first + 1, last + DAY)
    outlasted = and_(IS_LONG_TRY, tries.c.started_at < last, tries.c.ended_at + 0 > first)
    in_time = or_(_IS_OPEN, ended_soon_after, outlasted)
    return _tries(db, tries.c.resource_group == group, tries.c.started_at < last, in_time)


def _tries(db: Connection, *conditions: Any) -> list[Try]:
    return sorted(
        (Try(*row) for row in db.execute(_all_tries().where(*conditions))), key=lambda attempt: attempt.id
    )


def places_in_use(db: Connection) -> dict[str, int]:
    return dict(db.execute(_in_use()).all())


def ask_to_stop(db: Connection, instance_id: int, reason: NodeReason, sparing: Collection[str]) -> None:
    """Mark the instance's open tries, except those of the spared nodes, for the engine to signal."""
    is_stopped = tries.c.node.not_in(sorted(sparing))
    stopping = tries.update().where(tries.c.instance_id == instance_id, _IS_OPEN, is_stopped)
    db.execute(stopping.values(stop_reason=reason))
