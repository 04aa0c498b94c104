"""One of the user's databases, named by a connection of the settings."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from sqlalchemy import URL, Connection, CursorResult, Engine, NullPool, create_engine, event, exc, make_url

from batchdeck.model.errors import BatchdeckError, InvalidInput, NotFound, suggestion
from batchdeck.nodes.statements import Statement, split

# How each DB-API parameter style writes its nth parameter.
MARKS = {
    "qmark": "?",
    "format": "%s",
    "pyformat": "%s",
    "numeric": ":{}",
    "named": ":{}",
    "numeric_dollar": "${}",
}
CONNECT_SECONDS = 30
SQLITE_LOCK_SECONDS = 3600  # nodes that write to one file take turns


class Database:
    def __init__(self, name: str, home: Path) -> None:
        self.name = name
        self.url = _url(name, home)
        self.backend = self.url.get_backend_name()
        self._engine = _engine(name, self.url)
        self.errors: tuple[type[Exception], ...] = (
            exc.SQLAlchemyError,
            self._engine.dialect.loaded_dbapi.Error,
            OverflowError,  # SQLite's answer to an integer of over 64 bits
        )

    def is_same_as(self, other: "Database") -> bool:
        mine, theirs = ((url.host, url.port, url.database) for url in (self.url, other.url))
        return mine == theirs

    def split(self, script: str, params: Mapping[str, str], source: str) -> list[Statement]:
        return split(script, params, backend=self.backend, source=source)

    @contextmanager
    def explaining(self, what: str) -> Iterator[None]:
        """Turns the driver's errors into "what: the database's own words"."""
        try:
            yield
        except self.errors as error:
            raise BatchdeckError(f"{what}: {cause_of(error)}") from None

    @contextmanager
    def connect(self, *, autocommit: bool = False) -> Iterator[Connection]:
        try:
            connection = self._engine.connect()
        except self.errors as error:
            advice = (
                f"Check that the folder of {self.url.database} exists and may be written."
                if self.backend == "sqlite"
                else "Check that the server is running, and the connection's host, port, user and password."
            )
            raise BatchdeckError(f'Cannot connect to "{self.name}": {cause_of(error)}\n{advice}') from None
        with self.explaining(f'Connection "{self.name}"'), connection:
            yield connection.execution_options(isolation_level="AUTOCOMMIT") if autocommit else connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.connect() as connection, connection.begin():
            if self.backend == "sqlite":  # whose driver would leave DDL outside the transaction
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def with_marks(self, pieces: Sequence[str]) -> str:
        """Joins pieces of SQL with the driver's parameter marks."""
        mark = MARKS[self._engine.dialect.paramstyle]
        first, *rest = (piece.replace("%", "%%") for piece in pieces) if mark == "%s" else pieces
        return first + "".join(mark.format(number) + piece for number, piece in enumerate(rest, 1))

    def execute(self, connection: Connection, statement: Statement, **options: Any) -> CursorResult[Any]:
        # Not sqlalchemy.text(), which sees parameters inside strings and comments too.
        if statement.values:
            return connection.exec_driver_sql(self.with_marks(statement.pieces), statement.values, options)
        return connection.exec_driver_sql(statement.pieces[0], None, {"no_parameters": True, **options})


def cause_of(error: Exception) -> str:
    """The database's message, without SQLAlchemy's copy of the statement and its values."""
    return str(getattr(error, "orig", None) or error).strip()


def _url(name: str, home: Path) -> URL:
    urls = json.loads(os.environ.get("BATCHDECK_CONNECTIONS", "{}"))
    if name not in urls:
        raise NotFound(f'The settings have no connection "{name}"{suggestion(name, urls)}')
    try:
        url = make_url(urls[name])
    except (exc.ArgumentError, ValueError):
        raise InvalidInput(
            f'Connection "{name}" is not a database URL. '
            "Write it like sqlite:///warehouse.db or postgresql://user@host/database."
        ) from None
    if url.get_backend_name() == "postgres":  # as hosting services spell it
        return url.set(drivername=url.drivername.replace("postgres", "postgresql", 1))
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        scheme = "file:" if url.database.startswith("file:") else ""
        return url.set(database=scheme + str((home / url.database.removeprefix(scheme)).resolve()))
    return url


def _engine(name: str, url: URL) -> Engine:
    try:
        defaults = {
            "pysqlite": {"timeout": SQLITE_LOCK_SECONDS},
            "psycopg": {"connect_timeout": CONNECT_SECONDS},
        }.get(url.get_driver_name(), {})
        arguments = {key: value for key, value in defaults.items() if key not in url.query}
        engine = create_engine(url, poolclass=NullPool, connect_args=arguments)
    except exc.NoSuchModuleError:
        raise BatchdeckError(
            f'Connection "{name}" starts with {url.drivername}://, which SQLAlchemy does not know. '
            "Correct it, or install that database's SQLAlchemy dialect beside Batchdeck."
        ) from None
    except ImportError as error:
        driver = url.get_driver_name()
        remedy = "pip install 'batchdeck[postgres]'" if driver == "psycopg" else f"install {driver}"
        raise BatchdeckError(
            f'Connection "{name}" needs a driver that is missing ({error}). '
            f"In Batchdeck's Python environment, {remedy}."
        ) from None
    except (exc.ArgumentError, ValueError) as error:
        raise InvalidInput(f'The URL of connection "{name}" cannot be used: {error}') from None
    if prepare := {"pysqlite": _prepare_sqlite, "psycopg": _prepare_psycopg}.get(engine.driver):
        event.listen(engine, "connect", prepare)
    return engine


def _prepare_sqlite(connection: Any, _: object) -> None:
    # Python handles a signal only while it runs Python code, so give it some during a long query.
    connection.set_progress_handler(lambda: None, 100_000)
    for kind in (Decimal, UUID, date, datetime, time, timedelta):
        sqlite3.register_adapter(kind, str)
    sqlite3.register_adapter(list, lambda items: json.dumps(items, default=str, ensure_ascii=False))


def _prepare_psycopg(connection: Any, _: object) -> None:
    from psycopg.types.string import TextLoader

    # Rows are only passed on, and every target takes these as text.
    for kind in ("json", "jsonb", "inet", "cidr", "interval"):
        connection.adapters.register_loader(kind, TextLoader)
    connection.add_notice_handler(lambda notice: print(f"{notice.severity}: {notice.message_primary}"))
