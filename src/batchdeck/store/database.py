"""The one way to read the store, and the one way to write it."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError, DBAPIError, InterfaceError, OperationalError

from batchdeck.model.errors import InvalidInput, StoreUnavailable
from batchdeck.store import state, tables
from batchdeck.store.state import State

# Transactions are begun by hand: the drivers' own BEGIN takes the write lock too late.
_OPTIONS: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "max_overflow": -1, "hide_parameters": True}
_PATIENCE = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 10_000}
_RESTART_SECONDS = 15
_POSTGRES_WRITE = "BEGIN; SELECT pg_advisory_xact_lock(20260301)"
_POSTGRES_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


class Store:
    def __init__(self, location: Path | str) -> None:
        """A SQLite file, or a PostgreSQL URL."""
        self._file = location if isinstance(location, Path) else None
        self._engine = _sqlite(location) if isinstance(location, Path) else _postgres(location)
        self.is_sqlite = self._file is not None

    @contextmanager
    def read(self) -> Iterator[tuple[Connection, State]]:
        """One consistent view. It never waits for a writer."""
        with self.transaction(writing=False) as db:
            yield db, state.read(db)

    @contextmanager
    def write(self, *, announce: bool = True) -> Iterator[tuple[Connection, State]]:
        """One durable transaction, alone among all writers. `announce` bumps the polled revision."""
        with self.transaction(writing=True) as db:
            yield db, state.bump(db) if announce else state.read(db)

    @contextmanager
    def glance(self) -> Iterator[Connection]:
        """For polling with single statements, which need no transaction around them."""
        with self._explaining_outages(), self._engine.connect() as db:
            yield db

    @staticmethod
    def is_outage(error: Exception) -> bool:
        """As opposed to a statement that is wrong."""
        return isinstance(error, (OperationalError, InterfaceError)) or type(error) is DatabaseError

    def close(self) -> None:
        """The last process to close SQLite folds its journal into the one file."""
        self._engine.dispose()

    @property
    def place(self) -> str:
        url = self._engine.url
        return str(url.database) if self.is_sqlite else f"{url.host or 'localhost'}/{url.database}"

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Queues SQLite's writers without polling, and keeps a checkpoint from racing a write."""
        if self._file is None:
            yield
            return
        with open(f"{self._file}.lock", "ab", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[Connection]:
        """For work on the schema itself; all else uses `read` and `write`."""
        with (
            self._explaining_outages(),
            self._lock() if writing else nullcontext(),
            self._begin(writing) as db,
        ):
            yield db
            db.commit()

    @contextmanager
    def _explaining_outages(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if not self.is_outage(error):
                raise
            raise self._unavailable(error) from error

    def _begin(self, writing: bool) -> Connection:
        sqlite = "BEGIN IMMEDIATE" if writing else "BEGIN"
        statement = sqlite if self.is_sqlite else _POSTGRES_WRITE if writing else _POSTGRES_READ
        deadline = time.monotonic() + _RESTART_SECONDS
        while True:
            db = None
            try:
                db = self._engine.connect()
                db.exec_driver_sql(statement)
                return db
            except DBAPIError as error:
                if db:
                    db.close()
                passing = "locked" in str(error.orig) if self.is_sqlite else "FATAL" not in _refusal(error)
                if not passing or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def _unavailable(self, error: DBAPIError) -> StoreUnavailable:
        cause = str(error.orig).splitlines()[0]
        advice = {
            "full": "Free some disk space; nothing that was stored is lost.",
            "malformed": "Restore a backup into a new home with `batchdeck restore`.",
            "not a database": "Restore a backup into a new home with `batchdeck restore`.",
            "unable to open": "Check that its folder is not read-only, and belongs to this account.",
            "readonly": "Run Batchdeck as the account that owns the home.",
        }
        if "locked" in cause:
            cause = "another program keeps a transaction open on it"
        hint = next((text for word, text in advice.items() if word in cause), "")
        return StoreUnavailable(f"The store at {self.place} cannot be used: {cause}. {hint}".strip())


def _refusal(error: DBAPIError) -> str:
    """A PostgreSQL server's answer, unless it only says that it is restarting."""
    text = str(error.orig)
    return "" if "the database system is" in text or "terminating connection" in text else text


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
