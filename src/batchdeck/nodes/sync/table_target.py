"""Rows into a table, in one transaction."""

import re
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from batchdeck.model.errors import BatchdeckError, InvalidInput, NotFound
from batchdeck.nodes.backends.base import Backend, Cursor, Table
from batchdeck.nodes.database import Database
from batchdeck.nodes.statements import Statement
from batchdeck.nodes.sync.columns import match_columns
from batchdeck.nodes.sync.config import Mode, SyncConfig, ToTable
from batchdeck.nodes.sync.conversion import convert_batch
from batchdeck.nodes.sync.rows import Batch, EmptySource, Source, Tally
from batchdeck.nodes.transactions import check_preparation
from batchdeck.nodes.values.column_type import Column

IDENTIFIER = r'[\w$]+|"[^"]+"|`[^`]+`'
TABLE_NAME = re.compile(rf"(?:(?P<schema>{IDENTIFIER})\.)?(?P<name>{IDENTIFIER})")


class TableTarget:
    def __init__(self, database: Database, target: ToTable, params: Mapping[str, str]) -> None:
        self._database = database
        self._backend = database.backend
        self._name = target.table
        self._table = _parse_table(target.table, database.backend)
        self._quoted = self._backend.quote(self._table.schema, self._table.name)
        self._preparation = database.split(target.before, params, "to.before")
        check_preparation(self._preparation, database.kind)

    def write(self, source: Source, config: SyncConfig) -> int:
        """Run `before`, empty the table unless appending, and insert. Return the number of rows."""
        with self._database.transaction(self._preparation) as connection:
            self._backend.prepare_load(connection, self._table)
            removed_rows = self._prepare(connection)
            all_columns = self._backend.columns(connection, self._table)
            if not all_columns:
                raise NotFound(f'"{self._database.name}" has no table {self._name}. Create it first.')
            rows = source.read(all_columns)
            columns = match_columns(source, rows.names, self._name, all_columns)
            if config.mode is Mode.REPLACE:
                self._empty(connection)
                removed_rows = True
            inserter = _Inserter(self._backend, connection, self._quoted, columns, source)
            tally = Tally()
            for batch in rows.batches:
                inserter.insert(convert_batch(source, batch, columns, config.notation))
                tally.add(batch)
            if tally.rows == 0 and removed_rows and not config.allow_empty:
                raise EmptySource(source, self._name)
        return tally.rows

    def _prepare(self, connection: Connection) -> bool:
        """Run `before`, and say whether it removed rows, for the source to replace."""
        removed_rows = False
        for statement in self._preparation:
            count = self._database.execute(connection, statement)
            removed_rows |= _removes_rows(statement, count)
        return removed_rows

    def _empty(self, connection: Connection) -> None:
        self._backend.lock_for_replace(connection, self._table)
        self._refuse_cascades(connection)
        [emptying] = self._database.split(f"DELETE FROM {self._quoted}", {}, "mode: replace")
        self._database.execute(connection, emptying)

    def _refuse_cascades(self, connection: Connection) -> None:
        quote = self._backend.quote
        for key in self._backend.cascading_keys(connection, self._table):
            refers = " AND ".join(f"{quote(column)} IS NOT NULL" for column in key.columns)
            child = quote(key.child.schema, key.child.name)
            query = f"SELECT count(*) FROM {child} WHERE {refers}"
            if connection.exec_driver_sql(query, execution_options={"no_parameters": True}).scalar():
                raise BatchdeckError(
                    f"Replacing {self._name} would delete or change rows of {child}, whose "
                    f"{', '.join(key.columns)} refers to it with ON DELETE CASCADE or SET. Load a staging "
                    "table and merge it in a `sql` node, or delete those rows yourself in to.before."
                )


class _Inserter:
    """Inserts through the driver's own cursor, as SQLAlchemy's work on each row would cost more."""

    def __init__(
        self, backend: Backend, connection: Connection, table: str, columns: Sequence[Column], source: Source
    ) -> None:
        self._backend = backend
        self._connection = connection
        self._columns = columns
        self._source = source
        names = ", ".join(backend.quote(column.name) for column in columns)
        commas = [", "] * (len(columns) - 1)
        self._insert = backend.with_marks([f"INSERT INTO {table} ({names}) VALUES (", *commas, ")"])

    def insert(self, batch: Batch) -> None:
        cursor = self._connection.connection.cursor()
        savepoint = self._connection.begin_nested()
        try:
            cursor.executemany(self._insert, batch.rows)
        except self._backend.errors as error:
            failure = BatchdeckError(f"Cannot write to the table: {self._backend.explain(error)}")
            try:
                savepoint.rollback()
            except self._backend.errors:
                raise failure from None
            self._find_refused_row(cursor, batch)
            raise failure from None
        savepoint.commit()
        cursor.close()

    def _find_refused_row(self, cursor: Cursor, batch: Batch) -> None:
        """Go through a refused batch again row by row, since the driver does not say which row it was."""
        for number, row in zip(batch.numbers, batch.rows, strict=True):
            try:
                cursor.execute(self._insert, row)
            except self._backend.errors as error:
                refused = "refused"
                position = self._backend.refused_column(error, row)
                if position is not None:
                    refused = f"{self._columns[position].name} was refused"
                cause = self._backend.explain(error)
                raise BatchdeckError(
                    f"{self._source.place(number)}: {refused} by the database: {cause}"
                ) from None


def _removes_rows(statement: Statement, count: int | None) -> bool:
    if statement.words[0] == "TRUNCATE" or statement.words[:2] == ("DROP", "TABLE"):
        return True
    return statement.words[0] in ("DELETE", "WITH") and "DELETE" in statement.words and count != 0


def _parse_table(written: str, backend: Backend) -> Table:
    def stored(identifier: str) -> str:
        if identifier[0] in '"`':
            return identifier[1:-1]
        return backend.stored_name(identifier)

    found = TABLE_NAME.fullmatch(written)
    if not found:
        raise InvalidInput(f'to.table is {written}. Write it like orders, raw.orders or raw."Order Lines".')
    if found["schema"]:
        return Table(stored(found["schema"]), stored(found["name"]))
    return Table(None, stored(found["name"]))
