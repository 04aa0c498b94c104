"""Rows into a table, in one transaction."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

from sqlalchemy import Connection

from batchdeck.model.errors import BatchdeckError, InvalidInput, NotFound
from batchdeck.nodes.database.backends.base import Backend, Cursor, Table, run_as_written
from batchdeck.nodes.database.client import Database
from batchdeck.nodes.database.scripts.statements import Statement
from batchdeck.nodes.database.scripts.transactions import check_preparation
from batchdeck.nodes.database.values.column_type import Column
from batchdeck.nodes.sync.columns import match_columns
from batchdeck.nodes.sync.config import Mode, SyncConfig, ToTable
from batchdeck.nodes.sync.conversion import convert_batch
from batchdeck.nodes.sync.rows import Batch, EmptySource, Rows, Source, Tally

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

    def write(self, source: Source, config: SyncConfig) -> Tally:
        """Run `before`, empty the table unless appending, and insert. Return the count of the rows."""
        with self._database.transaction(self._preparation) as connection:
            self._backend.prepare_load(connection, self._table)
            rows = self._prepare(connection, source, config)
            columns = match_columns(source, rows.names, self._name, self._columns(connection))
            if config.mode is Mode.REPLACE:
                self._empty(connection)
            inserter = _Inserter(self._backend, connection, self._quoted, columns, source)
            tally = Tally()
            for batch in rows.batches:
                tally.diverted += inserter.insert(convert_batch(source, batch, columns, config.notation))
                tally.add(batch)
            if tally.rows == 0 and config.refuses_empty_source:
                raise EmptySource(source, self._name)
        return tally

    def _columns(self, connection: Connection) -> list[Column]:
        columns = self._backend.columns(connection, self._table)
        if not columns:
            raise NotFound(f'"{self._database.name}" has no table {self._name}. Create it first.')
        return columns

    def _prepare(self, connection: Connection, source: Source, config: SyncConfig) -> Rows:
        """Run `before` and start reading. Fail if it removes rows, and the source has none to put back."""
        old_columns = []
        if self._preparation and not config.allow_empty:
            old_columns = self._backend.columns(connection, self._table)
        if not old_columns:  # there is nothing to protect, and `before` may create the table
            self._run_before(connection)
            return source.read(self._columns(connection))
        rows = source.read(old_columns)
        first_batch = next(rows.batches, None)
        if first_batch is not None:
            self._run_before(connection)
            return Rows(rows.names, chain([first_batch], rows.batches))
        # Only a count shows what a procedure or a trigger has deleted.
        old_count = self._count(connection, self._quoted)
        if self._run_before(connection) or self._count(connection, self._quoted) < old_count:
            raise EmptySource(source, self._name)
        return rows

    def _run_before(self, connection: Connection) -> bool:
        """Run `before`, and say whether one of its own statements removed rows."""
        removed_rows = False
        for statement in self._preparation:
            count = self._database.execute(connection, statement).count
            removed_rows |= _removes_rows(statement, count)
        return removed_rows

    def _count(self, connection: Connection, table: str, condition: str = "1 = 1") -> int:
        query = f"SELECT count(*) FROM {table} WHERE {condition}"
        return int(run_as_written(connection, query).scalar_one())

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
            if self._count(connection, child, refers):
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

    def insert(self, batch: Batch) -> int:
        """Insert the rows, and return how many of them the table's own triggers or rules took away."""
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
        inserted: int = cursor.rowcount
        savepoint.commit()
        cursor.close()
        if inserted < 0:  # the driver does not tell
            return 0
        return max(len(batch.rows) - inserted, 0)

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
