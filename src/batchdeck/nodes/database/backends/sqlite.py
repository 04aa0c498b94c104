"""SQLite."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import ClassVar

from sqlalchemy import Connection

from batchdeck.nodes.database.backends.base import (
    Backend,
    ForeignKey,
    Table,
    Values,
    driver_of,
)
from batchdeck.nodes.database.backends.sqlite_parameters import ParameterBinder
from batchdeck.nodes.database.backends.sqlite_types import column_type
from batchdeck.nodes.database.scripts.statements import Statement
from batchdeck.nodes.database.values.column_type import Column

LOCK_SECONDS = 3600  # nodes that write to one file take turns
READING_LOCK_SECONDS = 5  # a wait asks again later


class SQLite(Backend):
    connect_defaults: ClassVar[Mapping[str, Mapping[str, object]]] = {"pysqlite": {"timeout": LOCK_SECONDS}}
    connect_advice = "Check that the folder of {database} exists and may be written."

    _binder: ParameterBinder | None = None  # of the latest statement with parameters

    def set_up(self, connection: Connection) -> None:
        # Python handles a signal only while it runs Python code, so give it some during a long query.
        driver_of(connection).set_progress_handler(lambda: None, 100_000)

    def begin_reading(self, connection: Connection) -> None:
        driver_of(connection).execute("PRAGMA query_only = ON")
        driver_of(connection).execute(f"PRAGMA busy_timeout = {READING_LOCK_SECONDS * 1000}")

    def interrupt(self, connection: Connection) -> None:
        driver_of(connection).interrupt()

    def identity(self, connection: Connection) -> object:
        _, _, file = driver_of(connection).execute("PRAGMA database_list").fetchone()
        if not file:  # a database in memory
            return None
        status = os.stat(file)
        return status.st_dev, status.st_ino

    @contextmanager
    def transaction(self, connection: Connection, *, forbid_commits: bool) -> Iterator[None]:
        with super().transaction(connection, forbid_commits=forbid_commits):
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would leave DDL outside
            yield

    def in_transaction(self, connection: Connection) -> bool | None:
        return bool(driver_of(connection).in_transaction)

    def explain(self, error: Exception) -> str:
        if self._binder and self._binder.refusal:
            return self._binder.refusal
        return super().explain(error)

    def bind(self, connection: Connection, statement: Statement) -> tuple[str, Values]:
        self._binder = ParameterBinder(driver_of(connection), statement)
        return self._binder.bind()

    def columns(self, connection: Connection, table: Table) -> list[Column]:
        # Not reflection, which calls every type that it does not know NUMERIC.
        query = "SELECT name, type FROM pragma_table_info(?, ?)"
        listing = connection.exec_driver_sql(query, (table.name, table.schema))
        return [Column(name, declared, column_type(declared)) for name, declared in listing]

    def cascading_keys(self, connection: Connection, table: Table) -> list[ForeignKey]:
        if connection.exec_driver_sql("PRAGMA foreign_keys").scalar():
            return super().cascading_keys(connection, table)
        return []  # keys are not enforced, as is the default, so the children keep their rows
