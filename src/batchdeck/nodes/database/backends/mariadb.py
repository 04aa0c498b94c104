"""MariaDB, and MySQL, which speaks the same protocol."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache, partial
from importlib import import_module
from typing import ClassVar
from uuid import uuid4

from sqlalchemy import Connection, exc, text

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.params import ParamType
from batchdeck.nodes.database.backends.base import (
    CONNECT_SECONDS,
    Backend,
    Cursor,
    ForeignKey,
    Table,
    Values,
    driver_of,
    run_as_written,
)
from batchdeck.nodes.database.backends.mariadb_floats import (
    Description,
    FloatCursor,
    describe,
    rounded_columns,
    selecting,
)
from batchdeck.nodes.database.backends.mariadb_parameters import typed_values
from batchdeck.nodes.database.backends.mariadb_types import column_type
from batchdeck.nodes.database.scripts.statements import Parameter, Statement
from batchdeck.nodes.database.values.column_type import Column
from batchdeck.nodes.database.values.spelling import Spelled
from batchdeck.nodes.database.values.zones import SAMPLE_NOONS, SessionTime, SessionZone

KILL_SECONDS = 5  # the engine allows a stopped node ten
SLOW_TARGET_SECONDS = 3600  # how long the server holds a query's rows for a target that waits for a lock
IN_TRANSACTION = 1  # a bit of the protocol's status

NO_SUCH_DATABASE = 1049
NO_SUCH_THREAD = 1094
NO_SUCH_TABLE = 1146
FORBIDDEN_IN_XA = 1399
MISREAD_VALUE = (1292, 1366, 1411, 1525)  # "Truncated incorrect DECIMAL value" and its like
DEPRECATED_SYNTAX = (1287, 1681)

CHANGES_ROWS = ("INSERT", "UPDATE", "DELETE", "REPLACE", "WITH")
QUALIFIED_NAME = re.compile(r"`((?:[^`]|``)+)`\.`((?:[^`]|``)+)`")

VIEW_DEFINITION = """
SELECT view_definition FROM information_schema.views
WHERE table_schema = coalesce(:schema, database()) AND table_name = :name
"""
ENGINE_WITHOUT_TRANSACTIONS = """
SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine)
WHERE table_schema = coalesce(:schema, database()) AND table_name = :name AND transactions <> 'YES'
"""
CASCADING_KEYS = """
SELECT used.table_schema, used.table_name, used.constraint_name, used.column_name
FROM information_schema.referential_constraints AS reference
JOIN information_schema.key_column_usage AS used USING (constraint_schema, constraint_name, table_name)
WHERE used.referenced_table_schema = coalesce(:schema, database()) AND used.referenced_table_name = :name
  AND reference.delete_rule IN ('CASCADE', 'SET NULL', 'SET DEFAULT')
  AND (used.table_schema, used.table_name) <> (used.referenced_table_schema, used.referenced_table_name)
"""


class MariaDB(Backend):
    connect_defaults: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "pymysql": {"connect_timeout": CONNECT_SECONDS}
    }

    def set_up(self, connection: Connection) -> None:
        cursor = connection.connection.cursor()
        cursor.execute("SELECT connection_id()")
        [(connection.info["session"],)] = cursor.fetchall()
        if self.engine.driver == "pymysql":
            from pymysql.constants import FIELD_TYPE

            decoders = driver_of(connection).decoders
            decoders[FIELD_TYPE.TIME] = Spelled
            decoders[FIELD_TYPE.BIT] = int.from_bytes

    def abandon(self, connection: Connection, error: BaseException) -> None:
        # The server does not notice that a client is gone until it has something to send.
        link_was_lost = not getattr(driver_of(connection), "open", True)
        if link_was_lost and not isinstance(error, KeyboardInterrupt):
            return  # after a restart of the server, the session's number may be someone else's
        session = connection.info["session"]
        try:
            self._kill(session)
        except self.errors as failure:
            if _code(failure) != NO_SUCH_THREAD:
                print(f"Session {session} may still be running on the server: {self.explain(failure)}")
        if self.engine.driver == "pymysql" and driver_of(connection)._result:
            # Or PyMySQL would try to read the remaining rows while it is collected.
            driver_of(connection)._result.unbuffered_active = False
            driver_of(connection)._result.has_next = False

    def begin_reading(self, connection: Connection) -> None:
        connection.connection.cursor().execute("START TRANSACTION READ ONLY")

    def interrupt(self, connection: Connection) -> None:
        self._kill(connection.info["session"])

    def _kill(self, session: int) -> None:
        """End a session, and wait for its rollback so that a retry does not run beside it."""
        listed = text("SELECT 1 FROM information_schema.processlist WHERE id = :session")
        deadline = time.monotonic() + KILL_SECONDS
        with self.engine.connect() as killer:
            killer.exec_driver_sql(f"KILL CONNECTION {session:d}")
            while killer.execute(listed, {"session": session}).first() and time.monotonic() < deadline:
                time.sleep(0.02)

    def identity(self, connection: Connection) -> object:
        # The whole server, since a query may read any of its databases.
        return tuple(connection.exec_driver_sql("SELECT @@hostname, @@port, @@datadir").one())

    @contextmanager
    def transaction(self, connection: Connection, *, forbid_commits: bool) -> Iterator[None]:
        if forbid_commits:
            # Inside an XA transaction, the server refuses whatever would commit, even in a procedure.
            name = f"'batchdeck-{uuid4().hex}'"
            connection.exec_driver_sql(f"XA START {name}")
            yield
            connection.exec_driver_sql(f"XA END {name}")
            connection.exec_driver_sql(f"XA COMMIT {name} ONE PHASE")
            return
        with super().transaction(connection, forbid_commits=False):
            try:
                yield
            except BatchdeckError:
                self._roll_back_aloud(connection)
                raise

    def _roll_back_aloud(self, connection: Connection) -> None:
        """Roll back, and log the server's warning if a table without transactions stays changed."""
        with suppress(*self.errors):
            cursor = connection.connection.cursor()
            cursor.execute("ROLLBACK")
            self.log_warnings(connection, cursor)

    def in_transaction(self, connection: Connection) -> bool | None:
        if self.engine.driver != "pymysql":
            return None
        return bool(driver_of(connection).server_status & IN_TRANSACTION)

    def explain(self, error: Exception) -> str:
        if _code(error) == FORBIDDEN_IN_XA:
            return (
                "it commits, by itself or through DDL, which would break up the node's one transaction. "
                "Run it in a `sql` node with `commit: each`."
            )
        match _arguments(error):
            case [int() as code, str() as message] if message:
                return f"{message} (error {code})"
        return super().explain(error)

    def bind(self, connection: Connection, statement: Statement) -> tuple[str, Values]:
        def columns_of(table: Table) -> list[Column]:
            if not _asks_about_last_statement(statement):
                with suppress(exc.DBAPIError):  # the statement itself will say what is wrong
                    return self.columns(connection, table)
            return []

        def in_session_zone(moment: datetime) -> object:
            query = f"SELECT CONCAT(FROM_UNIXTIME({moment.timestamp():.3f}))"
            return connection.exec_driver_sql(query).scalar()

        values = typed_values(statement, columns_of, in_session_zone)
        return self.with_marks(statement.with_casts(self.cast_for)), values

    def cast_for(self, parameter: Parameter) -> str | None:
        if parameter.type == ParamType.DATE:  # the driver writes a date as a string
            return "DATE"
        return None

    @contextmanager
    def checking(self, connection: Connection, statement: Statement) -> Iterator[None]:
        # The server reads "abc" as the number 0 and only warns, so the commit must wait for its warnings.
        holds_commit = bool(statement.parameters) and self._would_commit(connection, statement)
        if holds_commit:
            connection.exec_driver_sql("SET autocommit = 0")  # BEGIN would end a LOCK TABLES
        yield
        if statement.parameters:
            _refuse_misread_parameters(connection, statement)
        if holds_commit:
            connection.exec_driver_sql("SET autocommit = 1")  # which commits

    def _would_commit(self, connection: Connection, statement: Statement) -> bool:
        if statement.words[0] not in CHANGES_ROWS or _asks_about_last_statement(statement):
            return False
        return self.in_transaction(connection) is False and driver_of(connection).get_autocommit()

    def cursor_for(self, connection: Connection, statement: Statement) -> Cursor:
        if statement.is_plain_query:
            return self._streaming_cursor(connection)
        return super().cursor_for(connection, statement)

    def start_query(self, connection: Connection, query: Statement) -> Cursor:
        # Notes are off, or they could crowd out the warnings.
        connection.exec_driver_sql(f"SET SESSION net_write_timeout = {SLOW_TARGET_SECONDS}, sql_notes = 0")
        floats: list[int] = []
        if self.engine.driver == "pymysql":
            from pymysql.constants import FIELD_TYPE

            decode = partial(_session_time, _session_zone(connection))
            driver_of(connection).decoders[FIELD_TYPE.TIMESTAMP] = decode
            query, floats = self._widen_floats(connection, query)
        cursor = self._streaming_cursor(connection)
        self.send(connection, cursor, query)
        still_rounded = rounded_columns(cursor.description or ())
        if still_rounded:
            name = cursor.description[still_rounded[0]][0]
            raise BatchdeckError(
                f"{name} is a FLOAT, of which the server would send only six digits. "
                f"Select cast({name} as double) instead."
            )
        if floats:
            return FloatCursor(cursor, floats)
        return cursor

    def _widen_floats(self, connection: Connection, query: Statement) -> tuple[Statement, list[int]]:
        """Return the query with its FLOAT columns cast to DOUBLE, and their positions."""
        description = self._describe(connection, query)
        floats = rounded_columns(description)
        if not floats:
            return query, []
        columns = [self.quote(column[0]) for column in description]
        for position in floats:
            columns[position] = f"{columns[position]} + 0e0 AS {columns[position]}"
        widened = selecting(", ".join(columns), query)
        if not self._describe(connection, widened):  # it cannot stand inside another query
            return query, []
        return widened, floats

    def _describe(self, connection: Connection, query: Statement) -> Description:
        sent = query.pieces[0]
        if query.parameters:
            sent = connection.connection.cursor().mogrify(*self.bind(connection, query))
        return describe(driver_of(connection), sent)

    def _streaming_cursor(self, connection: Connection) -> Cursor:
        if self.engine.driver in ("pymysql", "mysqldb"):
            cursors = import_module(f"{self.engine.dialect.loaded_dbapi.__name__}.cursors")
            return driver_of(connection).cursor(cursors.SSCursor)
        return connection.connection.cursor()

    def check_query(self, connection: Connection) -> None:
        for level, code, message in connection.exec_driver_sql("SHOW WARNINGS").all():
            if level == "Warning" and code not in DEPRECATED_SYNTAX:
                raise BatchdeckError(
                    f"The server cut or replaced a value of from.query: {message} (warning {code}). "
                    "Change the query so that it gives no warning."
                )

    def next_result(self, cursor: Cursor) -> bool:
        return bool(cursor.nextset())

    def log_warnings(self, connection: Connection, cursor: Cursor) -> None:
        if getattr(cursor, "warning_count", 0):
            for level, _, message in connection.exec_driver_sql("SHOW WARNINGS"):
                print(f"{level}: {message}")

    def columns(self, connection: Connection, table: Table) -> list[Column]:
        query = f"SHOW FULL COLUMNS FROM {self.quote(table.schema, table.name)}"
        try:
            listing = run_as_written(connection, query)
        except exc.DBAPIError as error:
            if _code(error) in (NO_SUCH_TABLE, NO_SUCH_DATABASE):
                return []
            raise
        columns = []
        session_zone = cache(partial(_session_zone, connection))
        for name, declared, collation, nullable, *_ in listing.all():
            stores_now_for_null = declared.startswith("timestamp") and nullable == "NO"
            rule = column_type(declared, collation or "", session_zone)
            columns.append(Column(name, declared, rule, stores_now_for_null))
        return columns

    def prepare_load(self, connection: Connection, table: Table) -> None:
        for stored in _tables_behind(connection, table):
            engine = connection.execute(text(ENGINE_WITHOUT_TRANSACTIONS), _naming(stored)).scalar()
            if engine:
                raise BatchdeckError(
                    f"{stored.name} is a {engine} table, in which a failed load cannot be undone. "
                    f"Convert it with ALTER TABLE {self.quote(stored.schema, stored.name)} ENGINE = InnoDB."
                )
        modes = set(connection.exec_driver_sql("SELECT @@sql_mode").scalar_one().split(","))
        modes |= {"STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO"}
        modes -= {"EMPTY_STRING_IS_NULL", ""}
        connection.execute(text("SET SESSION sql_mode = :modes"), {"modes": ",".join(sorted(modes))})

    def lock_for_replace(self, connection: Connection, table: Table) -> None:
        query = f"SELECT count(*) FROM {self.quote(table.schema, table.name)} FOR UPDATE"
        run_as_written(connection, query).close()

    def cascading_keys(self, connection: Connection, table: Table) -> list[ForeignKey]:
        if not connection.exec_driver_sql("SELECT @@foreign_key_checks").scalar():
            return []  # `to.before` has turned them off, so the children keep their rows
        columns = defaultdict(list)
        for stored in _tables_behind(connection, table):
            for schema, child, key, column in connection.execute(text(CASCADING_KEYS), _naming(stored)):
                columns[Table(schema, child), key].append(column)
        return [ForeignKey(child, names) for (child, _), names in columns.items()]


def _tables_behind(connection: Connection, table: Table) -> set[Table]:
    """Return the table itself or, for a view, all that its definition names."""
    definition = connection.execute(text(VIEW_DEFINITION), _naming(table)).scalar()
    if definition is None:
        return {table}
    if not definition:
        raise BatchdeckError(
            f"{table.name} is a view whose tables this user may not see, so the load cannot be checked. "
            "Grant SHOW VIEW and SELECT on it, or load the table itself."
        )
    # The server writes each table with its database. A column with its alias looks alike, and finds nothing.
    named = {
        Table(schema.replace("``", "`"), name.replace("``", "`"))
        for schema, name in QUALIFIED_NAME.findall(definition)
    }
    return {stored for inner in named - {table} for stored in _tables_behind(connection, inner)}


def _refuse_misread_parameters(connection: Connection, statement: Statement) -> None:
    for _, code, message in connection.exec_driver_sql("SHOW WARNINGS").all():
        for parameter in statement.parameters:
            quoted = f"'{parameter.value}'"[:60]  # the server cuts a long one
            if code in MISREAD_VALUE and quoted in message:
                raise BatchdeckError(
                    f'{statement.place} failed: :{parameter.name} is "{parameter.value}", '
                    "but it is used as a number or a time. Correct it."
                )


def _asks_about_last_statement(statement: Statement) -> bool:
    """Say whether a statement's result would change if another were slipped in before it."""
    return not {"ROW_COUNT", "FOUND_ROWS"}.isdisjoint(statement.words)


def _session_zone(connection: Connection) -> SessionZone:
    noons = ", ".join(f"unix_timestamp('{noon}')" for noon in SAMPLE_NOONS)
    name, *seconds = connection.exec_driver_sql(f"SELECT @@time_zone, {noons}").one()
    return SessionZone(name, tuple(map(int, seconds)))


def _session_time(zone: SessionZone, shown: str) -> SessionTime:
    moment = SessionTime(shown)
    moment.zone = zone
    return moment


def _naming(table: Table) -> dict[str, str | None]:
    return {"schema": table.schema, "name": table.name}


def _code(error: Exception) -> object:
    """Return the server's number for an error."""
    return next(iter(_arguments(error)), None)


def _arguments(error: Exception) -> tuple[object, ...]:
    original = getattr(error, "orig", None) or error
    return original.args
