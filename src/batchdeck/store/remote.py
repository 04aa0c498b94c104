"""Where the engine and Celery workers meet: tries on offer, their heartbeats, logs and results."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, exists, func, select

from batchdeck.model.nodes import Launch, Result
from batchdeck.store.database import Store
from batchdeck.store.rows import select_as
from batchdeck.store.tables import log_chunks, remote_tries, tries, workers

r = remote_tries.c


@dataclass(frozen=True)
class Offer:
    try_id: int
    token: str
    worker: str | None
    claimed_at: int | None
    beats: int
    result: dict[str, Any] | None


@dataclass(frozen=True)
class Worker:
    name: str
    resource_group: str
    heartbeat_at: int


def offer(db: Connection, token: str, launch: Launch) -> None:
    db.execute(
        remote_tries.insert(), {"try_id": launch.try_id, "token": token, "launch": asdict(launch), "beats": 0}
    )


_OFFERS = select_as(Offer, remote_tries)


def offers(db: Connection) -> dict[int, Offer]:
    return {row.try_id: Offer(*row) for row in db.execute(_OFFERS)}


def withdraw(db: Connection, try_ids: Sequence[int]) -> None:
    db.execute(remote_tries.delete().where(r.try_id.in_(try_ids)))


def claim(db: Connection, token: str, worker: str, now: int) -> Launch | None:
    """Succeeds for one worker only, however often the token is delivered."""
    wanted = exists().where(tries.c.id == r.try_id, tries.c.stop_reason.is_(None), tries.c.ended_at.is_(None))
    taking = remote_tries.update().where(r.token == token, r.worker.is_(None), r.result.is_(None), wanted)
    launch = db.scalar(taking.values(worker=worker, claimed_at=now).returning(r.launch))
    return Launch(**launch) if launch else None


def beat(db: Connection, try_id: int) -> bool:
    """False when the engine has given the try up."""
    beating = remote_tries.update().where(r.try_id == try_id, r.result.is_(None)).values(beats=r.beats + 1)
    return bool(db.execute(beating).rowcount)


def conclude(db: Connection, try_id: int, result: Result, *, unless_beats_beyond: int | None = None) -> None:
    """The first result stands."""
    concluding = remote_tries.update().where(r.try_id == try_id, r.result.is_(None))
    if unless_beats_beyond is not None:
        concluding = concluding.where(r.beats == unless_beats_beyond)
    db.execute(concluding.values(result=asdict(result)))


def log_size(db: Connection, try_id: int) -> int:
    return int(db.scalar(select(func.max(log_chunks.c.ends_at)).where(log_chunks.c.try_id == try_id)) or 0)


def append_log(db: Connection, try_id: int, offset: int, data: bytes) -> None:
    db.execute(log_chunks.insert(), {"try_id": try_id, "ends_at": offset + len(data), "data": data})


def replace_log(db: Connection, try_id: int, data: bytes) -> None:
    db.execute(log_chunks.delete().where(log_chunks.c.try_id == try_id))
    append_log(db, try_id, 0, data)


@dataclass(frozen=True)
class StoredLog:
    """A log that a worker sent in chunks."""

    store: Store
    try_id: int

    def size(self) -> int:
        with self.store.read() as (db, _):
            return log_size(db, self.try_id)

    def read(self, offset: int, length: int) -> bytes:
        chunk = log_chunks.c
        query = select(chunk.ends_at, chunk.data).where(
            chunk.try_id == self.try_id,
            chunk.ends_at > offset,
            chunk.ends_at - func.length(chunk.data) < offset + length,
        )
        with self.store.read() as (db, _):
            found = db.execute(query.order_by(chunk.ends_at)).all()
        skip = offset - (found[0].ends_at - len(found[0].data)) if found else 0
        return b"".join(data for _, data in found)[skip : skip + length]


def announce_worker(db: Connection, worker: Worker) -> None:
    retire_worker(db, worker.name)
    db.execute(workers.insert().values(vars(worker)))


def retire_worker(db: Connection, name: str) -> None:
    db.execute(workers.delete().where(workers.c.name == name))


def workers_seen_since(db: Connection, since: int) -> list[Worker]:
    query = select_as(Worker, workers).where(workers.c.heartbeat_at >= since).order_by(workers.c.name)
    return [Worker(*row) for row in db.execute(query)]
