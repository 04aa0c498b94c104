"""Where the engine and Celery workers meet: tries on offer, their heartbeats, logs and results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, select

from batchdeck.model.nodes import Launch, NodeReason, Result
from batchdeck.store.database import Store
from batchdeck.store.rows import insert_all, select_as
from batchdeck.store.tables import log_chunks, remote_tries, tries, workers

_is_open = exists().where(tries.c.id == remote_tries.c.try_id, tries.c.ended_at.is_(None))
_undecided = remote_tries.update().where(remote_tries.c.result.is_(None))
_WITHDRAW = remote_tries.delete().where(~_is_open)
_CLAIM = _undecided.where(
    remote_tries.c.token.in_(bindparam("offered", expanding=True)),
    remote_tries.c.worker.is_(None),
    _is_open.where(tries.c.stop_reason.is_(None)),
).returning(remote_tries.c.launch)
_BEAT = (
    _undecided.where(remote_tries.c.try_id.in_(bindparam("keys", expanding=True)))
    .values(beats=remote_tries.c.beats + 1)
    .returning(remote_tries.c.try_id)
)
_LOG_SIZES = (
    select(log_chunks.c.try_id, func.max(log_chunks.c.ends_at))
    .where(log_chunks.c.try_id.in_(bindparam("keys", expanding=True)))
    .group_by(log_chunks.c.try_id)
)
_CONCLUDE = _undecided.where(remote_tries.c.try_id == bindparam("key"))


@dataclass(frozen=True)
class Offer:
    try_id: int
    token: str
    worker: str | None = None
    claimed_at: int | None = None
    beats: int = 0
    result: dict[str, Any] | None = None


_OFFERS = select_as(Offer, remote_tries)


@dataclass(frozen=True)
class Worker:
    name: str
    resource_group: str
    heartbeat_at: int


def offer(db: Connection, launches: Sequence[tuple[str, Launch]], lease: int) -> None:
    rows = [
        {"try_id": launch.try_id, "token": token, "launch": vars(launch), "beats": 0, "lease": lease}
        for token, launch in launches
    ]
    insert_all(db, remote_tries, rows)


def offers(db: Connection) -> dict[int, Offer]:
    return {row.try_id: Offer(*row) for row in db.execute(_OFFERS)}


def withdraw_ended(db: Connection) -> None:
    db.execute(_WITHDRAW)


def claim(db: Connection, tokens: Sequence[str], worker: str, now: int) -> list[Launch]:
    """Claim the tries of these tokens. Each goes to one worker only, however often it is delivered."""
    claiming = {"offered": tokens, "worker": worker, "claimed_at": now}
    if tokens:
        return [Launch(**launch) for launch in db.scalars(_CLAIM, claiming)]
    return []


def claimed_by(db: Connection, worker: str) -> list[int]:
    return list(
        db.scalars(
            select(remote_tries.c.try_id).where(
                remote_tries.c.worker == worker, remote_tries.c.result.is_(None)
            )
        )
    )


def beat(db: Connection, try_ids: Sequence[int]) -> set[int]:
    """Record a heartbeat for these tries, and return those that the engine has not given up."""
    return set(db.scalars(_BEAT, {"keys": try_ids})) if try_ids else set()


def conclude(db: Connection, results: Mapping[int, Result]) -> None:
    """Store results. The first result of a try stands."""
    if results:
        db.execute(_CONCLUDE, [{"key": key, "result": vars(result)} for key, result in results.items()])


def give_up(db: Connection, silent: Offer) -> None:
    """Record a try as lost, unless its worker has beaten again after all."""
    lost = {"key": silent.try_id, "result": vars(Result(reason=NodeReason.LOST))}
    db.execute(_CONCLUDE.where(remote_tries.c.beats == silent.beats), lost)


def log_sizes(db: Connection, try_ids: Sequence[int]) -> dict[int, int]:
    sizes = dict.fromkeys(try_ids, 0)
    if try_ids:
        sizes |= dict(db.execute(_LOG_SIZES, {"keys": try_ids}).all())
    return sizes


def append_logs(db: Connection, chunks: Sequence[tuple[int, int, bytes]]) -> None:
    """Store chunks, each of which is a try id, an offset and the data."""
    insert_all(
        db, log_chunks, [{"try_id": key, "ends_at": at + len(data), "data": data} for key, at, data in chunks]
    )


def replace_log(db: Connection, try_id: int, data: bytes) -> None:
    db.execute(log_chunks.delete().where(log_chunks.c.try_id == try_id))
    append_logs(db, [(try_id, 0, data)])


@dataclass(frozen=True)
class StoredLog:
    """A log that a worker sent in chunks."""

    store: Store
    try_id: int

    def size(self) -> int:
        with self.store.read() as (db, _):
            return log_sizes(db, [self.try_id])[self.try_id]

    def read(self, offset: int, length: int) -> bytes:
        chunk = log_chunks.c
        query = select(chunk.ends_at, chunk.data).where(
            chunk.try_id == self.try_id,
            chunk.ends_at > offset,
            chunk.ends_at - func.length(chunk.data) < offset + length,
        )
        with self.store.read() as (db, _):
            found = db.execute(query.order_by(chunk.ends_at)).all()
        if not found:
            return b""
        starts_at = found[0].ends_at - len(found[0].data)
        skip = offset - starts_at
        return b"".join(data for _, data in found)[skip : skip + length]


def announce_worker(db: Connection, worker: Worker) -> None:
    retire_worker(db, worker.name)
    db.execute(workers.insert().values(vars(worker)))


def retire_worker(db: Connection, name: str) -> None:
    db.execute(workers.delete().where(workers.c.name == name))


def workers_seen_since(db: Connection, since: int) -> list[Worker]:
    query = select_as(Worker, workers).where(workers.c.heartbeat_at >= since).order_by(workers.c.name)
    return [Worker(*row) for row in db.execute(query)]
