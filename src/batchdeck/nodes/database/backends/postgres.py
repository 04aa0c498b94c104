"""PostgreSQL. Nothing here outlives a transaction, so a pooler may hand each one to another session."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from sqlalchemy import Connection, text

from batchdeck.model.params import ParamType
from batchdeck.nodes.database.backends.base import (
    CONNECT_SECONDS,
    Backend,
    Cursor,
    ForeignKey,
    Table,
    driver_of,
    run_as_written,
)
from batchdeck.nodes.database.backends.postgres_types import TypeCatalog
from batchdeck.nodes.database.scripts.statements import Parameter, Statement
from batchdeck.nodes.database.values.column_type import Column
from batchdeck.poolers import adapt_to_pooler

COLUMNS = """
SELECT attname, format_type(atttypid, atttypmod), atttypid, atttypmod
FROM pg_attribute
WHERE attrelid = to_regclass(:table) AND attnum > 0 AND NOT attisdropped
ORDER BY attnum
"""

# A DELETE also reaches the table's partitions and heirs, and the tables behind a view.
CASCADING_KEYS = """
WITH RECURSIVE reaches(relation, other) AS (
    SELECT inhparent, inhrelid FROM pg_inherits
    UNION ALL
    SELECT ev_class, refobjid
    FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
    WHERE refclassid = 'pg_class'::regclass AND ev_type = '1'
), emptied(relation) AS (
    SELECT to_regclass(:table)::oid
    UNION
    SELECT other FROM reaches JOIN emptied USING (relation)
)
SELECT nspname, relname,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey))
FROM pg_constraint
JOIN pg_class ON pg_class.oid = conrelid
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd')
  AND confrelid IN (SELECT relation FROM emptied) AND conrelid NOT IN (SELECT relation FROM emptied)
"""

TYPE_NAMES = {
    ParamType.INT: "integer",
    ParamType.NUMBER: "numeric",
    ParamType.BOOL: "boolean",
    ParamType.DATE: "date",
}
LARGEST_INTEGER = 2**31 - 1


class PostgreSQL(Backend):
    connect_defaults: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "psycopg": {"connect_timeout": CONNECT_SECONDS, "client_encoding": "utf8"}
    }

    def set_up(self, connection: Connection) -> None:
        if self.engine.driver == "psycopg":
            from batchdeck.nodes.database.backends.psycopg_loaders import register_loaders

            driver = driver_of(connection)
            adapt_to_pooler(driver)
            register_loaders(driver)
            driver.add_notice_handler(lambda notice: print(f"{notice.severity}: {notice.message_primary}"))

    def begin_reading(self, connection: Connection) -> None:
        if self.engine.driver == "psycopg":
            driver_of(connection).read_only = True  # it says so in its BEGIN, which saves a round trip
        else:
            connection.connection.cursor().execute("SET TRANSACTION READ ONLY")

    def interrupt(self, connection: Connection) -> None:
        if self.engine.driver == "psycopg":
            driver_of(connection).cancel_safe()

    def identity(self, connection: Connection) -> object:
        query = "SELECT extract(epoch FROM pg_postmaster_start_time()), current_database()"
        return tuple(connection.exec_driver_sql(query).one())

    def in_transaction(self, connection: Connection) -> bool | None:
        if self.engine.driver != "psycopg":
            return None
        return bool(driver_of(connection).info.transaction_status)  # 0 is idle

    def cast_for(self, parameter: Parameter) -> str | None:
        # psycopg sends 200 as a smallint, so that `:n * :n` would overflow, and NULL with no type at all.
        if parameter.type == ParamType.INT and abs(int(parameter.value or 0)) > LARGEST_INTEGER:
            return "bigint"
        return TYPE_NAMES.get(parameter.type)

    def cursor_for(self, connection: Connection, statement: Statement) -> Cursor:
        if self.engine.driver != "psycopg" or not statement.is_plain_query:
            return super().cursor_for(connection, statement)
        from batchdeck.nodes.database.backends.psycopg_streaming import StreamingCursor

        return StreamingCursor(driver_of(connection))

    def start_query(self, connection: Connection, query: Statement) -> Cursor:
        # Under other settings, the server would send rounded floats and dates that psycopg cannot read.
        connection.exec_driver_sql("SET LOCAL extra_float_digits = 3")
        connection.exec_driver_sql("SET LOCAL datestyle = ISO")
        if not self.engine.driver.startswith("psycopg"):
            return super().start_query(connection, query)
        if self.engine.driver == "psycopg":
            from batchdeck.nodes.database.backends.psycopg_loaders import register_money_loader

            register_money_loader(driver_of(connection), TypeCatalog(connection).money.decimals)
        cursor = driver_of(connection).cursor(name="batchdeck_sync")
        self.send(connection, cursor, query)
        # The one style that every session reads alike. Set earlier, it would change the query's own literals.
        connection.exec_driver_sql("SET LOCAL intervalstyle = postgres")
        return cursor

    def stored_name(self, unquoted: str) -> str:
        return unquoted.lower()

    def columns(self, connection: Connection, table: Table) -> list[Column]:
        catalog = TypeCatalog(connection)
        listing = connection.execute(text(COLUMNS), self._naming(table)).all()
        return [
            Column(name, declared, catalog.column_type(oid, modifier))
            for name, declared, oid, modifier in listing
        ]

    def lock_for_replace(self, connection: Connection, table: Table) -> None:
        # Two replaces at once would each miss the other's rows, and leave both sets. Readers go on.
        query = text("SELECT relkind IN ('r', 'p') FROM pg_class WHERE oid = to_regclass(:table)")
        if connection.execute(query, self._naming(table)).scalar():
            lock = f"LOCK TABLE {self.quote(table.schema, table.name)} IN EXCLUSIVE MODE"
            run_as_written(connection, lock)

    def cascading_keys(self, connection: Connection, table: Table) -> list[ForeignKey]:
        listing = connection.execute(text(CASCADING_KEYS), self._naming(table))
        return [ForeignKey(Table(schema, name), columns) for schema, name, columns in listing]

    def refused_column(self, error: Exception, row: Sequence[object]) -> int | None:
        found = re.search(r"portal .*parameter \$(\d+)", str(error))
        if found:
            return int(found[1]) - 1
        for position, value in enumerate(row):
            if isinstance(value, str) and "\0" in value:
                return position
        return None

    def _naming(self, table: Table) -> dict[str, str]:
        return {"table": self.quote(table.schema, table.name)}
