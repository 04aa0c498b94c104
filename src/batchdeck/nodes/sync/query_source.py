"""Rows from a query."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection

from batchdeck.model.errors import InvalidInput
from batchdeck.nodes.database.backends.base import Cursor
from batchdeck.nodes.database.client import Database
from batchdeck.nodes.database.values.column_type import Column
from batchdeck.nodes.sync.rows import BATCH_ROWS, Batch, Rows


@dataclass
class QuerySource:
    name: str
    rows: Rows
    header_advice: str = "Name the query's columns with AS."

    def read(self, table: Sequence[Column]) -> Rows:
        return self.rows

    def place(self, number: int) -> str:
        return f"Row {number:,} of {self.name}"


@contextmanager
def open_query(database: Database, query: str, params: Mapping[str, str]) -> Iterator[QuerySource]:
    """Start the query, and yield its rows as they come."""
    statements = database.split(query, params, "from.query")
    if len(statements) != 1:
        raise InvalidInput(f"from.query has {len(statements)} statements. Write exactly one.")
    failure = f'The query on "{database.name}" failed'
    with database.connect() as connection:
        with database.explaining(failure):
            cursor = database.backend.start_query(connection, statements[0])
            first_rows = _first_rows(cursor)
        names = [column[0] for column in cursor.description]
        batches = _batches(database, connection, cursor, first_rows, failure)
        yield QuerySource(f'the query on "{database.name}"', Rows(names, batches))


@contextmanager
def open_query_ahead(database: Database, query: str, params: Mapping[str, str]) -> Iterator[QuerySource]:
    """Park the query's rows in a nameless file and disconnect, and only then yield them."""
    with tempfile.TemporaryFile() as spool:
        count = 0
        with open_query(database, query, params) as source:
            for batch in source.rows.batches:
                pickle.dump(batch, spool)
                count += 1
        spool.seek(0)
        batches = (pickle.load(spool) for _ in range(count))
        yield QuerySource(source.name, Rows(source.rows.names, batches))


def _first_rows(cursor: Cursor) -> Sequence[Sequence[object]]:
    """Fetch the first batch, since some drivers describe a named cursor's columns only after that."""
    if cursor.description is None and not getattr(cursor, "name", None):
        raise InvalidInput("from.query is not a query. Write a SELECT.")
    return list(cursor.fetchmany(BATCH_ROWS))


def _batches(
    database: Database, connection: Connection, cursor: Cursor, rows: Sequence[Sequence[object]], failure: str
) -> Iterator[Batch]:
    position = 1
    with database.explaining(failure):
        while rows:
            yield Batch(rows, range(position, position + len(rows)))
            position += len(rows)
            rows = cursor.fetchmany(BATCH_ROWS)
        while database.backend.next_result(cursor):  # a procedure may yet fail
            if cursor.description is not None:
                raise InvalidInput("from.query returns more than one set of rows. Make it return one.")
        cursor.close()
        database.backend.check_query(connection)
