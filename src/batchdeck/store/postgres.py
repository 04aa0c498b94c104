"""Transactions on a PostgreSQL server, none of which can stall the others for more than seconds.

Every setting is made for one transaction, so that it also holds behind a pooler.
"""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from batchdeck.model.errors import InvalidInput, RowsLocked, StoreUnavailable
from batchdeck.poolers import adapt_to_pooler
from batchdeck.store import failures
from batchdeck.store.holders import NAMED_AFTER_SECONDS, Holder, say_who_is_waited_for
from batchdeck.store.keepalive import Keepalive
from batchdeck.store.sessions import (
    LOCK_KEY,
    Session,
    StallWatch,
    blockers_of,
    cancel_wait,
    own_name,
    sessions_in_the_way,
    sessions_with_lock,
)

_CONNECTING = {
    "client_encoding": "utf8",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}


class PostgresServer:
    def __init__(self, url: str, options: dict[str, Any], stall_seconds: float) -> None:
        address = _parse(url)
        self._name = own_name()
        self.is_utf8 = True  # known once it has connected
        connecting = _CONNECTING | {"fallback_application_name": self._name}
        try:
            self.engine = create_engine(address, connect_args=connecting, **options)
        except ModuleNotFoundError:
            raise InvalidInput(
                "PostgreSQL needs its driver; install Batchdeck with the extra `postgres`."
            ) from None
        event.listen(self.engine, "do_connect", self._connect)
        event.listen(self.engine, "connect", self._prepare)
        self.place = f"{address.host or 'localhost'}/{address.database}"
        self._stall_seconds = stall_seconds
        self._blockers = StallWatch(stall_seconds)
        self._last_blocker: Holder | None = None  # whom the writer with the lock was last seen to wait for
        self._keepalive = Keepalive(stall_seconds / 5, self._free_waiting_writer)
        # The first ends a client that sends nothing, and the second one that takes nothing.
        limits = (
            f"SET LOCAL idle_in_transaction_session_timeout = {stall_seconds * 1000:.0f}; "
            f"SET LOCAL tcp_user_timeout = {stall_seconds * 1000:.0f}; "
            f"SET LOCAL application_name = '{self._name}'; "
            "SET LOCAL jit = off"  # compiling a long condition takes seconds, and running it milliseconds
        )
        self._begin_reading = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {limits}"
        # At a stricter level, a writer would see the store as it was before it waited for the lock.
        self._begin_writing = f"BEGIN ISOLATION LEVEL READ COMMITTED; {limits}"
        # The second limit is on waits for rows. It outlasts a stalled client, and holds if this one dies.
        self._take_lock = (
            f"SET LOCAL lock_timeout = {min(NAMED_AFTER_SECONDS, stall_seconds) * 1000:.0f}; "
            f"SELECT pg_advisory_xact_lock({LOCK_KEY}); "
            f"SET LOCAL lock_timeout = {4 * stall_seconds * 1000:.0f}"
        )

    def queueing(self) -> AbstractContextManager[None]:
        """Do nothing, as the writers queue on the server."""
        return nullcontext()

    def begin(self, db: Connection, *, writing: bool, alone: bool) -> None:
        if not writing:
            db.exec_driver_sql(self._begin_reading)
        elif not alone:
            db.exec_driver_sql(self._begin_writing)
        else:
            if not self._begin_with_lock(db):
                self._outwait_holder(db)
            self._last_blocker = None

    @contextmanager
    def keeping_open(self, db: Connection, *, writing: bool) -> Iterator[None]:
        began_at = time.monotonic()
        try:
            with self._keepalive.keeping_open(db.connection.driver_connection, writing=writing):
                yield
        except DBAPIError as error:
            locked = self.explain_wait(error)
            if locked:
                raise locked from error
            raise
        if writing and time.monotonic() - began_at >= self._stall_seconds:
            db.exec_driver_sql("SELECT 1")  # if it has been ended, a failed COMMIT would leave that in doubt

    def lock_holder(self, db: Connection) -> Holder | None:
        for session in sessions_with_lock(db):
            blockers = blockers_of(db, session)
            if blockers:
                return replace(session.holder, waits_for=blockers[0].holder.name)
            return session.holder
        return None

    def explain_wait(self, error: DBAPIError) -> RowsLocked | None:
        """Return a sentence on who is in the way, if the error ended a wait for rows."""
        blocker = self._last_blocker
        has_given_way = blocker is not None and failures.is_canceled(error)
        if not has_given_way and not failures.is_lock_timeout(error):
            return None
        blocker = blocker or Holder("Another session")
        return RowsLocked(
            f"{blocker.name} has locked rows of the store, so a change to them was not made. "
            "Commit or roll back there."
        )

    def is_read_only(self, db: Connection) -> bool:
        return bool(db.scalar(text("SHOW transaction_read_only")) == "on")

    def _connect(self, _dialect: object, _record: object, _args: object, parameters: dict[str, Any]) -> Any:
        from batchdeck.store.deadlines import Deadline  # it imports psycopg, which is an extra

        return Deadline(self.place, self._name, 2 * self._stall_seconds).connect(parameters)

    def _prepare(self, driver: Any, _record: object) -> None:
        encoding = driver.info.parameter_status("server_encoding")
        self.is_utf8 = encoding == "UTF8"
        if encoding == "SQL_ASCII":
            raise StoreUnavailable(
                f"The database {self.place} has the encoding SQL_ASCII, and Batchdeck needs UTF8. "
                "Make one with `createdb --encoding UTF8 --template template0 NAME`."
            )
        adapt_to_pooler(driver)

    def _begin_with_lock(self, db: Connection) -> bool:
        """Begin a transaction that has the write lock, or return False if that takes long."""
        try:
            db.exec_driver_sql(f"{self._begin_writing}; {self._take_lock}")
        except DBAPIError as error:
            if not failures.is_lock_timeout(error):
                raise
            db.rollback()
            return False
        return True

    def _outwait_holder(self, db: Connection) -> None:
        say_who_is_waited_for(self.lock_holder(db))
        watch = StallWatch(self._stall_seconds)
        while True:
            watch.end_stalled(db, sessions_with_lock(db))
            if self._begin_with_lock(db):
                return

    def _free_waiting_writer(self) -> None:
        """Free a writer that waits for rows which a stalled client, or another program, has locked."""
        # The writer itself reports a server that cannot be reached.
        with suppress(DBAPIError, StoreUnavailable), self.engine.connect() as db:
            self._blockers.end_stalled(db, sessions_in_the_way(db))
            for session in sessions_with_lock(db):
                if session.client == self._name:
                    self._give_way(db, session)

    def _give_way(self, db: Connection, writer: Session) -> None:
        """Fail this process's writer, or it would keep the lock for as long as another program likes."""
        for blocker in blockers_of(db, writer):
            self._last_blocker = blocker.holder
            if not blocker.is_batchdeck:
                cancel_wait(db, writer, after_seconds=self._stall_seconds / 10)
                return


def _parse(url: str) -> URL:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        address = URL.create("unknown")
    if address.get_backend_name() not in ("postgresql", "postgres"):
        raise InvalidInput(
            "`database` must be a URL like postgresql+psycopg://USER@HOST/NAME, or be left out."
        )
    return address.set(drivername="postgresql+psycopg")
