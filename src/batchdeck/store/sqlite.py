"""Transactions on a SQLite file."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from batchdeck.model.errors import StoreUnavailable
from batchdeck.store import failures
from batchdeck.store.holders import NAMED_AFTER_SECONDS, Holder, holder_of, say_who_is_waited_for

_OLDEST_VERSION = (3, 35)  # the first with RETURNING


class SqliteFile:
    def __init__(self, file: Path, options: dict[str, Any]) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            raise StoreUnavailable(
                f"Batchdeck needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. "
                "Use a Python with a newer SQLite, or point `database` at PostgreSQL."
            )
        self.place = str(file)
        self.engine = create_engine(URL.create("sqlite", database=str(file)), **options)
        event.listen(self.engine, "connect", _prepare)
        self._lock_file = Path(f"{file}.lock")
        self._shared_memory = Path(f"{file}-shm")
        self._peeking = threading.Lock()
        self._kept: Any = None  # the driver's connection for peeks

    def peek(self, query: str) -> tuple[Any, ...] | None:
        """Return a query's one row, or None if anything is amiss.

        It keeps a connection of its own, as the pool and SQLAlchemy cost five times as much as the query.
        """
        with self._peeking:
            try:
                if self._kept is None:
                    self._kept = self.engine.raw_connection()
                    self._kept.detach()
                [row] = self._kept.execute(query).fetchall()
            except (sqlite3.Error, DBAPIError, ValueError):
                return None
        return tuple(row)

    def stop_peeking(self) -> None:
        with self._peeking:
            if self._kept is not None:
                self._kept.close()
                self._kept = None

    @contextmanager
    def queueing(self) -> Iterator[None]:
        """Queue the writers without polling, and keep a checkpoint from racing a write."""
        with open(self._lock_file, "ab", buffering=0) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._wait_for(lock)
            yield

    def begin(self, db: Connection, *, writing: bool, alone: bool) -> None:
        try:
            db.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
        except DBAPIError as error:
            if failures.may_pass_soon(error):
                say_who_is_waited_for(holder_of(self._shared_memory))
            raise

    def keeping_open(self, db: Connection, *, writing: bool) -> AbstractContextManager[None]:
        """Do nothing, as SQLite never ends a transaction."""
        return nullcontext()

    def lock_holder(self, db: Connection) -> Holder | None:
        return self._holder()

    def is_read_only(self, db: Connection) -> bool:
        return not os.access(self.place, os.W_OK)

    def _holder(self) -> Holder | None:
        # SQLite's own lock comes first: a program such as the `sqlite3` shell takes only that.
        return holder_of(self._shared_memory) or holder_of(self._lock_file)

    def _wait_for(self, lock: BinaryIO) -> None:
        notice = threading.Timer(NAMED_AFTER_SECONDS, lambda: say_who_is_waited_for(self._holder()))
        notice.daemon = True
        notice.start()
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
        finally:
            notice.cancel()


def _prepare(connection: Any, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "journal_size_limit = 67108864"):
        connection.execute(f"PRAGMA {pragma}")
