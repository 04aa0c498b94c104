"""Transactions on a PostgreSQL server, none of which can stall the others for more than seconds.

Every setting is made for one transaction, so that it also holds behind a pooler.
"""

import logging
import os
import re
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import URL, Connection, create_engine, event, func, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from batchdeck.model.errors import InvalidInput, StoreUnavailable
from batchdeck.poolers import adapt_to_pooler
from batchdeck.store import failures, tables
from batchdeck.store.holders import NAMED_AFTER_SECONDS, Holder, command_name, say_who_is_waited_for
from batchdeck.store.keepalive import Keepalive

STALL_SECONDS = 5.0  # for which a client may stand still inside a transaction

_LOCK_KEY = 20260301
_CONNECTING = {
    "client_encoding": "utf8",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}
_HOLDER = text(f"""
    SELECT pid, application_name, state_change, wait_event_type = 'Client'
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND classid = 0 AND objid = {_LOCK_KEY}
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
""")

log = logging.getLogger("batchdeck")


class _Session(NamedTuple):
    """What the server shows of the session that holds the lock. Another role's is partly hidden."""

    pid: int
    client: str
    last_heard_at: datetime | None
    waits_for_client: bool | None

    @property
    def holder(self) -> Holder:
        return Holder(f"{self.client or 'Another program'} (PostgreSQL session {self.pid})")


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
        self._keepalive = Keepalive(stall_seconds / 5)
        # The first ends a client that sends nothing, and the second one that takes nothing.
        limits = (
            f"SET LOCAL idle_in_transaction_session_timeout = {stall_seconds * 1000:.0f}; "
            f"SET LOCAL tcp_user_timeout = {stall_seconds * 1000:.0f}"
        )
        self._begin_reading = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {limits}"
        # At a stricter level, a writer would see the store as it was before it waited for the lock.
        self._begin_writing = f"BEGIN ISOLATION LEVEL READ COMMITTED; {limits}"
        self._take_lock = (
            f"SET LOCAL application_name = '{_own_name()}'; "
            f"SET LOCAL lock_timeout = {min(NAMED_AFTER_SECONDS, stall_seconds) * 1000:.0f}; "
            f"SELECT pg_advisory_xact_lock({_LOCK_KEY}); "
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
        session = _holding_session(db)
        return session.holder if session else None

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
        """Wait for the lock, and have the server end a holder that stands still.

        The server's own limits miss a client that stalls within a statement, as amid the rows of an insert.
        """
        session = _holding_session(db)
        seen_at = time.monotonic()
        say_who_is_waited_for(session.holder if session else None)
        while not self._begin_with_lock(db):
            before, session = session, _holding_session(db)
            if session is None or session != before or not session.waits_for_client:
                seen_at = time.monotonic()
            elif time.monotonic() - seen_at >= self._stall_seconds:
                _end(db, session)
                seen_at = time.monotonic()


def _holding_session(db: Connection) -> _Session | None:
    row = db.execute(_HOLDER).first()
    return _Session(*row) if row else None


def _end(db: Connection, session: _Session) -> None:
    name = session.holder.name
    try:
        db.execute(select(func.pg_terminate_backend(session.pid)))
    except DBAPIError as error:
        if not failures.is_not_permitted(error):
            raise
        log.warning("%s stands still with the store's lock, and this user may not end it.", name)
    else:
        log.warning("%s stood still with the store's lock, so its transaction was ended.", name)


def _own_name() -> str:
    """Return what others are told of this process, in characters that are safe between quotes."""
    command = command_name(sys.orig_argv) or "batchdeck"
    name = f"`{command}`, pid {os.getpid()} on {socket.gethostname()}"
    return re.sub(r"[^\w `,.-]", "?", name, flags=re.ASCII)[:63]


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
