"""Transactions on a PostgreSQL server, none of which can stall the others for more than seconds.

Every setting is made for one transaction, so that it also holds behind a pooler.
"""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from batchdeck.model.errors import InvalidInput, StoreUnavailable
from batchdeck.poolers import adapt_to_pooler
from batchdeck.store import failures, tables
from batchdeck.store.holders import NAMED_AFTER_SECONDS, Holder, say_who_is_waited_for
from batchdeck.store.keepalive import Keepalive
from batchdeck.store.sessions import LOCK_KEY, StallWatch, own_name, sessions_in_the_way, sessions_with_lock

STALL_SECONDS = 5.0  # for which a client may stand still inside a transaction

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
        tables.adapt_to_postgres()
        try:
            self.engine = create_engine(address, connect_args=_CONNECTING, **options)
        except ModuleNotFoundError:
            raise InvalidInput(
                "PostgreSQL needs its driver; install Batchdeck with the extra `postgres`."
            ) from None
        event.listen(self.engine, "connect", self._prepare)
        self.place = f"{address.host or 'localhost'}/{address.database}"
        self._stall_seconds = stall_seconds
        self._blockers = StallWatch(stall_seconds)
        self._keepalive = Keepalive(stall_seconds / 5, self._end_stalled_blockers)
        # The first ends a client that sends nothing, and the second one that takes nothing.
        limits = (
            f"SET LOCAL idle_in_transaction_session_timeout = {stall_seconds * 1000:.0f}; "
            f"SET LOCAL tcp_user_timeout = {stall_seconds * 1000:.0f}"
        )
        self._begin_reading = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {limits}"
        # At a stricter level, a writer would see the store as it was before it waited for the lock.
        self._begin_writing = (
            f"BEGIN ISOLATION LEVEL READ COMMITTED; {limits}; SET LOCAL application_name = '{own_name()}'"
        )
        self._take_lock = (
            f"SET LOCAL lock_timeout = {min(NAMED_AFTER_SECONDS, stall_seconds) * 1000:.0f}; "
            f"SELECT pg_advisory_xact_lock({LOCK_KEY}); "
            "SET LOCAL lock_timeout = DEFAULT"
        )

    def queueing(self) -> AbstractContextManager[None]:
        """Do nothing, as the writers queue on the server."""
        return nullcontext()

    def begin(self, db: Connection, *, writing: bool, alone: bool) -> None:
        if not writing:
            db.exec_driver_sql(self._begin_reading)
        elif not alone:
            db.exec_driver_sql(self._begin_writing)
        elif not self._begin_with_lock(db):
            self._outwait_holder(db)

    @contextmanager
    def keeping_open(self, db: Connection, *, writing: bool) -> Iterator[None]:
        began_at = time.monotonic()
        with self._keepalive.keeping_open(db.connection.driver_connection, writing=writing):
            yield
        if writing and time.monotonic() - began_at >= self._stall_seconds:
            db.exec_driver_sql("SELECT 1")  # if it has been ended, a failed COMMIT would leave that in doubt

    def lock_holder(self, db: Connection) -> Holder | None:
        return next((session.holder for session in sessions_with_lock(db)), None)

    def is_read_only(self, db: Connection) -> bool:
        return bool(db.scalar(text("SHOW transaction_read_only")) == "on")

    def _prepare(self, driver: Any, _record: object) -> None:
        if driver.info.parameter_status("server_encoding") == "SQL_ASCII":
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

    def _end_stalled_blockers(self) -> None:
        """Free a writer that waits for rows which a stalled client has locked."""
        # The writer itself reports a server that cannot be reached.
        with suppress(DBAPIError, StoreUnavailable), self.engine.connect() as db:
            self._blockers.end_stalled(db, sessions_in_the_way(db))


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
