"""Rows from a query."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sqlalchemy import CursorResult

from batchdeck.model.errors import InvalidInput
from batchdeck.nodes.database import Database
from batchdeck.nodes.sync.rows import BATCH_ROWS, Batch, Source


@contextmanager
def read_query(database: Database, query: str, params: Mapping[str, str]) -> Iterator[Source]:
    statements = database.split(query, params, "from.query")
    if len(statements) != 1:
        raise InvalidInput(f"from.query has {len(statements)} statements. Write exactly one.")
    name = f'the query on "{database.name}"'
    failure = f'The query on "{database.name}" failed'

    def batches(result: CursorResult[Any]) -> Iterator[Batch]:
        position = 1
        with database.explaining(failure):
            for rows in result.partitions(BATCH_ROWS):
                yield Batch(list(map(tuple, rows)), range(position, position + len(rows)))
                position += len(rows)

    with database.connect() as connection:
        with database.explaining(failure):
            result = database.execute(connection, statements[0], stream_results=True)
        if not result.returns_rows:
            raise InvalidInput("from.query is not a query. Write a SELECT.")
        with result:
            yield Source(name, list(result.keys()), batches(result))


@contextmanager
def read_query_ahead(database: Database, query: str, params: Mapping[str, str]) -> Iterator[Source]:
    """Like `read_query`, but parks the rows in a nameless file and disconnects before it hands them on."""
    with tempfile.TemporaryFile() as spool:
        count = 0
        with read_query(database, query, params) as source:
            for batch in source.batches:
                pickle.dump(batch, spool)
                count += 1
        spool.seek(0)
        yield replace(source, batches=(pickle.load(spool) for _ in range(count)))
