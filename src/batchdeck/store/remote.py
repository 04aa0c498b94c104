"""Where the engine and Celery workers meet: tries on offer, their heartbeats, logs and results.

Workers write here without the store's one lock. So each change of an offer is a single statement that
states what it expects, and of two that race, only the first finds its row. The engine passes over rows that
a worker has locked, and never waits for one.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, exists, false, func, select, text

from batchdeck.model.nodes import Launch, NodeReason, Result
from batchdeck.model.records import record
from batchdeck.store.database import Store
from batchdeck.store.rows import insert_all, select_as
from batchdeck.store.tables import log_chunks, remote_tries, tries, workers


def _unlocked(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Return the condition that an offer meets these, and that no other transaction is changing it."""
    found = select(remote_tries.c.try_id).where(*conditions).with_for_update(skip_locked=True)
    return remote_tries.c.try_id.in_(found.correlate(None))


_WORKER_LOCKS = 20260316  # the first half of their keys
_is_open = exists().where(tries.c.id == remote_tries.c.try_id, tries.c.ended_at.is_(None))
_is_undecided = remote_tries.c.result.is_(None)
_is_unclaimed = remote_tries.c.worker.is_(None) & _is_undecided
_is_held = (remote_tries.c.worker == bindparam("holder")) & _is_undecided
_is_listed = remote_tries.c.try_id.in_(bindparam("keys", expanding=True))
_is_this_one = remote_tries.c.try_id == bindparam("key")


@cache
def _lock_worker() -> Any:
    return select(func.pg_advisory_xact_lock(_WORKER_LOCKS, func.hashtext(bindparam("holder"))))


_END_TRANSACTION = text(f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND classid = {_WORKER_LOCKS} AND objid = hashtext(:holder)::oid
      AND datname = current_database() AND usename = current_user
""")


@cache
def _withdraw() -> Any:
    return remote_tries.delete().where(_unlocked(~_is_open))


@cache
def _delete_progress() -> Any:
    return log_chunks.delete().where(
        log_chunks.c.try_id < 0,
        ~exists().where(tries.c.id == -log_chunks.c.try_id, tries.c.ended_at.is_(None)),
    )


@cache
def _cancel() -> Any:
    return remote_tries.update().where(_unlocked(_is_listed, _is_unclaimed))


@cache
def _give_up() -> Any:
    return remote_tries.update().where(
        _unlocked(_is_this_one, _is_held, remote_tries.c.beats == bindparam("beats_seen"))
    )


@cache
def _claim() -> Any:
    return (
        remote_tries.update()
        .where(
            _unlocked(
                remote_tries.c.token.in_(bindparam("offered", expanding=True)),
                _is_unclaimed,
                _is_open.where(tries.c.stop_reason.is_(None)),
            )
        )
        .returning(remote_tries.c.try_id, remote_tries.c.launch, remote_tries.c.lease)
    )


@cache
def _give_back() -> Any:
    return (
        remote_tries.update()
        .where(_is_held, ~_is_listed)
        .values(worker=None, claimed_at=None, beats=remote_tries.c.beats + 1)
    )


@cache
def _beat() -> Any:
    return (
        remote_tries.update()
        .where(_is_held, _is_listed)
        .values(beats=remote_tries.c.beats + 1)
        .returning(remote_tries.c.try_id)
    )


@cache
def _conclude() -> Any:
    return remote_tries.update().where(_is_held, _is_this_one)


@cache
def _log_sizes() -> Any:
    return (
        select(log_chunks.c.try_id, func.max(log_chunks.c.ends_at))
        .where(log_chunks.c.try_id.in_(bindparam("keys", expanding=True)))
        .group_by(log_chunks.c.try_id)
    )


@record
class Offer:
    try_id: int
    token: str
    lease: int  # fixed when it is offered, so that a deploy cannot set the engine and the worker at odds
    worker: str | None = None
    beats: int = 0
    result: dict[str, Any] | None = None


@cache
def _offers() -> Any:
    return select_as(Offer, remote_tries)


@record
class Claimed:
    launch: Launch
    lease: int


@record
class Worker:
    name: str
    resource_group: str
    heartbeat_at: int


def offer(db: Connection, launches: Sequence[tuple[str, Launch]], lease: int) -> None:
    rows = [
        {"try_id": launch.try_id, "token": token, "launch": launch.to_json(), "beats": 0, "lease": lease}
        for token, launch in launches
    ]
    insert_all(db, remote_tries, rows)


def offers(db: Connection) -> dict[int, Offer]:
    return {row.try_id: Offer(*row) for row in db.execute(_offers())}


def withdraw_ended(db: Connection) -> None:
    """Delete the offers of the tries that have been recorded, and what those reported."""
    db.execute(_withdraw())
    db.execute(_delete_progress())


def progress_key(try_id: int) -> int:
    """Return the key under which a try's reports travel among the chunks of logs. No try has that id."""
    return -try_id


def cancel_unclaimed(db: Connection, try_ids: Collection[int]) -> None:
    """Record these tries as stopped, unless a worker has claimed them after all."""
    result = Result(reason=NodeReason.STOPPED, never_started=True)
    db.execute(_cancel(), {"keys": list(try_ids), "result": vars(result)})


def give_up(db: Connection, silent: Offer) -> None:
    """Record a try as lost, unless its worker has beaten again after all."""
    seen = {"key": silent.try_id, "holder": silent.worker, "beats_seen": silent.beats}
    given_up = db.execute(_give_up(), seen | {"result": vars(Result(reason=NodeReason.LOST))}).rowcount
    if silent.worker and not given_up:  # it may hang with the row locked, which the next call finds free
        end_transaction_of(db, silent.worker)


def check_writable(db: Connection) -> None:
    """Fail as a heartbeat would if the store is read-only, and change nothing."""
    db.execute(remote_tries.update().where(false()).values(beats=0))


def lock_worker(db: Connection, worker: str) -> None:
    """Wait for the worker's earlier transaction, which may still be committing after its link broke."""
    db.execute(_lock_worker(), {"holder": worker})


def end_transaction_of(db: Connection, worker: str) -> None:
    """End a transaction that the worker has left open. The server's limits miss one that stalls amid rows."""
    db.execute(_END_TRANSACTION, {"holder": worker})


def claim(db: Connection, tokens: Sequence[str], worker: str, now: int) -> dict[int, Claimed]:
    """Claim the tries of these tokens. Each goes to one worker only, however often it is delivered."""
    if not tokens:
        return {}
    rows = db.execute(_claim(), {"offered": tokens, "worker": worker, "claimed_at": now})
    return {try_id: Claimed(Launch.from_json(launch), lease) for try_id, launch, lease in rows}


def claimed_by(db: Connection, worker: str) -> list[int]:
    return list(db.scalars(select(remote_tries.c.try_id).where(_is_held), {"holder": worker}))


def holder_of(db: Connection, instance_id: int) -> str | None:
    """Return a worker that has claimed a try of the instance, and has not reported its end."""
    is_of_instance = _is_open.where(tries.c.instance_id == instance_id)
    holder = remote_tries.c.worker
    found = select(holder).where(is_of_instance, _is_undecided, holder.is_not(None))
    return db.scalars(found.order_by(holder).limit(1)).first()


def unclaimed_first_tries(db: Connection, instance_id: int) -> list[str]:
    """Return the nodes of the instance whose first try no worker has taken yet."""
    on_offer = tries.c.id.in_(select(remote_tries.c.try_id).where(_is_unclaimed))
    query = select(tries.c.node).where(tries.c.instance_id == instance_id, tries.c.number == 1, on_offer)
    return list(db.scalars(query))


def give_back(db: Connection, worker: str, started: Sequence[int]) -> None:
    """Put the tries that the worker has claimed, but not started, on offer again."""
    db.execute(_give_back(), {"holder": worker, "keys": started})


def beat(db: Connection, worker: str, try_ids: Sequence[int]) -> set[int]:
    """Record a heartbeat for these tries, and return those that the engine has not given up."""
    if not try_ids:
        return set()
    return set(db.scalars(_beat(), {"holder": worker, "keys": try_ids}))


def conclude(db: Connection, worker: str, results: Mapping[int, Result]) -> None:
    """Store the results of the worker's tries. The first result of a try stands."""
    rows = [{"holder": worker, "key": key, "result": vars(result)} for key, result in results.items()]
    if rows:
        db.execute(_conclude(), rows)


def log_sizes(db: Connection, try_ids: Sequence[int]) -> dict[int, int]:
    sizes = dict.fromkeys(try_ids, 0)
    if try_ids:
        sizes |= dict(db.execute(_log_sizes(), {"keys": try_ids}).all())
    return sizes


def append_logs(db: Connection, chunks: Sequence[tuple[int, int, bytes]]) -> None:
    """Store chunks, each of which is a try id, an offset and the data."""
    insert_all(
        db, log_chunks, [{"try_id": key, "ends_at": at + len(data), "data": data} for key, at, data in chunks]
    )


def replace_log(db: Connection, try_id: int, data: bytes) -> None:
    db.execute(log_chunks.delete().where(log_chunks.c.try_id == try_id))
    append_logs(db, [(try_id, 0, data)])


@record
class StoredLog:
    """A log that a worker sent in chunks."""

    store: Store
    try_id: int

    def size(self) -> int:
        with self.store.read() as (db, _):
            return log_sizes(db, [self.try_id])[self.try_id]

    def read(self, offset: int, length: int) -> bytes:
        chunk = log_chunks.c
        is_own = chunk.try_id == self.try_id
        end = offset + length
        # With this bound, the index passes over the rest of a long log.
        last_end = select(func.min(chunk.ends_at)).where(is_own, chunk.ends_at >= end).correlate(None)
        query = select(chunk.ends_at, chunk.data).where(
            is_own, chunk.ends_at > offset, chunk.ends_at <= func.coalesce(last_end.scalar_subquery(), end)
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
