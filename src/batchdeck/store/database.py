"""The one way to read the store, and the one way to write it."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from batchdeck.model.errors import InvalidInput
from batchdeck.store import failures, state, tables
from batchdeck.store.failures import Failure
from batchdeck.store.state import State

# Transactions are begun by hand: the drivers' own BEGIN takes the write lock too late.
_OPTIONS: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "max_overflow": -1, "hide_parameters": True}
_PATIENCE = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 10_000}
_RESTART_SECONDS = 15
_POSTGRES_WRITE = "BEGIN; SELECT pg_advisory_xact_lock(20260301)"
_POSTGRES_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


class Store:
    def __init__(self, location: Path | str) -> None:
        """Open a SQLite file, or a PostgreSQL URL."""
        self._file = location if isinstance(location, Path) else None
        self._engine = _sqlite(location) if isinstance(location, Path) else _postgres(location)
        self.is_sqlite = self._file is not None

    @contextmanager
    def read(self) -> Iterator[tuple[Connection, State]]:
        """Yield one consistent view. It never waits for a writer."""
        with self.transaction(writing=False) as db:
            yield db, state.read(db)

    @contextmanager
    def write(self, *, announce: bool = True) -> Iterator[tuple[Connection, State]]:
        """Yield one durable transaction, alone among all writers. `announce` bumps the polled revision."""
        with self.transaction(writing=True) as db:
            yield db, state.bump(db) if announce else state.read(db)

    @contextmanager
    def glance(self) -> Iterator[Connection]:
        """Yield a connection for polling with single statements, which need no transaction."""
        with self._explaining_failures(), self._engine.connect() as db:
            yield db

    @staticmethod
    def is_outage(error: Exception) -> bool:
        """Say whether the database is at fault, as opposed to one statement."""
        return isinstance(error, DBAPIError) and failures.classify(error) == Failure.OUTAGE

    def close(self) -> None:
        """Close the connections. The last process to close SQLite folds its journal into the one file."""
        self._engine.dispose()

    @property
    def place(self) -> str:
        url = self._engine.url
        if self.is_sqlite:
            return str(url.database)
        return f"{url.host or 'localhost'}/{url.database}"

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Queue SQLite's writers without polling, and keep a checkpoint from racing a write."""
        if self._file is None:
            yield
            return
        with open(f"{self._file}.lock", "ab", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[Connection]:
        """Yield a bare transaction, for work on the schema itself. All else uses `read` and `write`."""
        with (
            self._explaining_failures(),
            self._lock() if writing else nullcontext(),
            self._begin(writing) as db,
        ):
            yield db
            db.commit()

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if explained := failures.explain(error, self.place):
                raise explained from error
            raise

    def _begin(self, writing: bool) -> Connection:
        """Begin a transaction, waiting a while for a locked file or a restarting server."""
        deadline = time.monotonic() + _RESTART_SECONDS
        while True:
            try:
                return self._begin_once(writing)
            except DBAPIError as error:
                if not failures.may_pass_soon(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def _begin_once(self, writing: bool) -> Connection:
        db = self._engine.connect()
        try:
            db.exec_driver_sql(self._begin_statement(writing))
        except DBAPIError:
            db.close()
            raise
        return db

    def _begin_statement(self, writing: bool) -> str:
        if self.is_sqlite:
            return "BEGIN IMMEDIATE" if writing else "BEGIN"
        return _POSTGRES_WRITE if writing else _POSTGRES_READ


def _sqlite(file: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(file)), **_OPTIONS)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _postgres(url: str) -> Engine:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        address = URL.create("unknown")
    if address.get_backend_name() not in ("postgresql", "postgres"):
        raise InvalidInput(
            "`database` must be a URL like postgresql+psycopg://USER@HOST/NAME, or be left out."
        )
    tables.adapt_to_postgres()
    try:
        return create_engine(address.set(drivername="postgresql+psycopg"), connect_args=_PATIENCE, **_OPTIONS)
    except ModuleNotFoundError:
        raise InvalidInput(
            "PostgreSQL needs its driver; install Batchdeck with the extra `postgres`."
        ) from None


def _prepare_sqlite(connection: Any, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "journal_size_limit = 67108864"):
        connection.execute(f"PRAGMA {pragma}")
