"""Rows into a table, in one transaction."""

import re
from collections.abc import Mapping
from contextlib import closing

from sqlalchemy import Connection, exc, inspect

from batchdeck.model.errors import BatchdeckError, InvalidInput, NotFound
from batchdeck.nodes import sql
from batchdeck.nodes.database import Database, cause_of
from batchdeck.nodes.placeholders import fill_sql
from batchdeck.nodes.sync.columns import cell_formats, check_cells, match_columns
from batchdeck.nodes.sync.rows import Batch, Source

IDENTIFIER = r'[\w$]+|"[^"]+"|`[^`]+`'
TABLE_NAME = re.compile(rf"(?:({IDENTIFIER})\.)?({IDENTIFIER})")


def write_table(
    source: Source,
    database: Database,
    table: str,
    before: str | None,
    params: Mapping[str, str],
    *,
    append: bool,
) -> str:
    """Runs `before`, empties the table unless appending, and inserts. Returns the table's name."""
    table = fill_sql(table, params)
    schema, name = _schema_and_name(table, database.backend)
    preparation = database.split(before or "", params, "to.before")
    sql.refuse_transaction_control(preparation, "Remove it.")
    with database.transaction() as connection:
        for statement in preparation:
            sql.execute(database, connection, statement)
        types = _column_types(connection, schema, name)
        if not types:
            raise NotFound(f'"{database.name}" has no table {table}. Create it first, or in to.before.')
        columns = match_columns(source, table, types)
        formats = cell_formats(columns, types, database.backend) if source.is_csv else {}

        def quote(identifier: str) -> str:  # SQLAlchemy doubles "%" for the driver, and so does with_marks
            quoted = connection.dialect.identifier_preparer.quote(identifier)
            return quoted if "%%" in identifier else quoted.replace("%%", "%")

        target = ".".join(quote(part) for part in (schema, name) if part)
        if not append:
            [emptying] = database.split(f"DELETE FROM {target}", {}, "mode: replace")
            sql.execute(database, connection, emptying)
        opening = f"INSERT INTO {target} ({', '.join(map(quote, columns))}) VALUES ("
        insert = database.with_marks([opening, *[", "] * (len(columns) - 1), ")"])
        for batch in source.batches:
            check_cells(source, batch, formats)
            _insert(database, connection, insert, source, batch)
    return table


def _schema_and_name(table: str, backend: str) -> tuple[str | None, str]:
    def stored(identifier: str) -> str:
        if identifier[0] in '"`':
            return identifier[1:-1]
        return identifier.lower() if backend == "postgresql" else identifier

    if not (found := TABLE_NAME.fullmatch(table)):
        raise InvalidInput(f'to.table is {table}. Write it like orders, raw.orders or raw."Order Lines".')
    return found[1] and stored(found[1]), stored(found[2])


def _column_types(connection: Connection, schema: str | None, name: str) -> dict[str, str]:
    """Each column's declared type; empty if there is no such table."""
    if connection.dialect.name == "sqlite":  # reflection calls every type that it does not know NUMERIC
        listing = connection.exec_driver_sql("SELECT name, type FROM pragma_table_info(?, ?)", (name, schema))
        return {column.name: column.type for column in listing}
    try:
        columns = inspect(connection).get_columns(name, schema)
    except exc.NoSuchTableError:
        return {}
    return {column["name"]: type(column["type"]).__name__ for column in columns}


def _insert(database: Database, connection: Connection, insert: str, source: Source, batch: Batch) -> None:
    # The driver's own cursor: SQLAlchemy's handling of each row would cost more than the insert.
    with closing(connection.connection.cursor()) as cursor:
        savepoint = connection.begin_nested()
        try:
            cursor.executemany(insert, batch.rows)
        except database.errors as error:
            failure = BatchdeckError(f'Cannot write to "{database.name}": {cause_of(error)}')
            try:
                savepoint.rollback()
            except database.errors:
                raise failure from None
            # The driver does not say which row it was, so go through the batch again one by one.
            for number, row in zip(batch.numbers, batch.rows, strict=True):
                with database.explaining(f"{source.place(number)}: refused by the database"):
                    cursor.execute(insert, row)
            raise failure from None
        savepoint.commit()
