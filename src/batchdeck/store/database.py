"""The one way to read the store, and the one way to write it."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from batchdeck.home.suspending import suspension
from batchdeck.model.errors import RowsLocked
from batchdeck.store import failures, state
from batchdeck.store.failures import Failure
from batchdeck.store.holders import Holder
from batchdeck.store.sqlite import SqliteFile
from batchdeck.store.state import State

if TYPE_CHECKING:
    from batchdeck.store.postgres import PostgresServer

# Transactions are begun by hand: the drivers' own BEGIN takes the write lock too late.
_OPTIONS: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "max_overflow": -1, "hide_parameters": True}
_RESTART_SECONDS = 15
_STALL_SECONDS = 5.0  # for which a client of PostgreSQL may stand still inside a transaction


class Store:
    def __init__(self, location: Path | str, *, stall_seconds: float = _STALL_SECONDS) -> None:
        """Open a SQLite file, or a PostgreSQL URL."""
        self._database: SqliteFile | PostgresServer
        if isinstance(location, Path):
            self._database = SqliteFile(location, _OPTIONS)
        else:
            from batchdeck.store import postgres  # slow to import

            self._database = postgres.PostgresServer(location, _OPTIONS, stall_seconds)
        self._engine = self._database.engine
        self.place = self._database.place
        self.is_sqlite = isinstance(location, Path)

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

    def write_apart(self) -> AbstractContextManager[Connection]:
        """Return a durable transaction that runs beside other writers, so each statement must mind races.

        On SQLite it waits its turn like any other.
        """
        return self.transaction(writing=True, alone=False)

    @contextmanager
    def glance(self) -> Iterator[Connection]:
        """Yield a connection for polling with single statements, which need no transaction."""
        with self._explaining_failures(), self._engine.connect() as db:
            yield db

    def revision_and_heartbeat(self) -> tuple[int | None, ...]:
        """Return both, cheaply: engines and dashboards ask five times a second."""
        query = "SELECT revision, heartbeat_at FROM state"
        if isinstance(self._database, SqliteFile) and (row := self._database.peek(query)):
            return row
        with self.glance() as db:
            return tuple(db.exec_driver_sql(query).one())

    @staticmethod
    def is_outage(error: Exception) -> bool:
        """Say whether the database is at fault, as opposed to one statement."""
        return isinstance(error, DBAPIError) and failures.classify(error) == Failure.OUTAGE

    def explain_wait(self, error: BaseException | None) -> RowsLocked | None:
        """Return a sentence on who is in the way, if the error ended a wait for locked rows."""
        if isinstance(error, DBAPIError) and not isinstance(self._database, SqliteFile):
            return self._database.explain_wait(error)
        return None

    def lock_holder(self) -> Holder | None:
        """Return who holds the write lock at this instant, if anyone does and that can be told."""
        with self.glance() as db:
            return self._database.lock_holder(db)

    def storable(self, text: str) -> str:
        """Return the text with a question mark for each character that the database might refuse."""
        if not isinstance(self._database, SqliteFile) and not self._database.is_utf8:
            return text.encode("ascii", "replace").decode()
        return text

    def is_read_only(self) -> bool:
        with self.glance() as db:
            return self._database.is_read_only(db)

    def close(self) -> None:
        """Close the connections. The last process to close SQLite folds its journal into the one file."""
        with suspension.put_off():
            self._drop_connections()

    def _drop_connections(self) -> None:
        if isinstance(self._database, SqliteFile):
            self._database.stop_peeking()
        self._engine.dispose()

    @contextmanager
    def transaction(self, *, writing: bool, alone: bool = True) -> Iterator[Connection]:
        """Yield a bare transaction, for work on the schema itself. All else uses `read` and `write`."""
        with self._explaining_failures(), ExitStack() as stack:
            # Ctrl-Z works at once in the queue for a file, and otherwise only when the lock is free again.
            outermost = stack.enter_context(ExitStack())
            if writing:
                stack.enter_context(self._database.queueing())
                outermost.enter_context(suspension.put_off())
            db = stack.enter_context(self._begin(writing, alone))
            with self._explaining_loss(committing=False), self._database.keeping_open(db, writing=writing):
                yield db
            with self._explaining_loss(committing=writing):
                db.commit()

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if failures.is_read_only(error):
                self._drop_connections()  # these sessions may stay read-only when new ones are not
            if explained := failures.explain(error, self.place):
                raise explained from error
            raise

    @contextmanager
    def _explaining_loss(self, *, committing: bool) -> Iterator[None]:
        """Say what became of a transaction whose connection is lost."""
        try:
            yield
        except DBAPIError as error:
            if error.connection_invalidated and not self.is_sqlite:
                raise failures.explain_loss(error, self.place, committing=committing) from error
            raise

    def _begin(self, writing: bool, alone: bool) -> Connection:
        """Begin a transaction, waiting a while for a locked file or a restarting server."""
        deadline = time.monotonic() + _RESTART_SECONDS
        while True:
            try:
                return self._begin_once(writing, alone)
            except DBAPIError as error:
                if not failures.may_pass_soon(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def _begin_once(self, writing: bool, alone: bool) -> Connection:
        db = self._engine.connect()
        try:
            self._database.begin(db, writing=writing, alone=alone)
        except BaseException:
            db.close()
            raise
        return db
