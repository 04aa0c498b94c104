"""What can be done with any database that SQLAlchemy reaches. The tested ones refine it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from sqlalchemy import Connection, CursorResult, Engine, exc, inspect, types

from batchdeck.model.records import record
from batchdeck.nodes.database.scripts.statements import Parameter, Statement
from batchdeck.nodes.database.values.column_type import Column, ColumnType
from batchdeck.nodes.database.values.number_types import Boolean, Exact, Float, Integer
from batchdeck.nodes.database.values.text_types import Text
from batchdeck.nodes.database.values.time_types import Date, Timestamp

Cursor = Any  # the driver's own
Values = Sequence[object] | Mapping[str, object]

CONNECT_SECONDS = 30

# How each DB-API parameter style writes its nth parameter.
MARKS = {
    "qmark": "?",
    "format": "%s",
    "pyformat": "%s",
    "numeric": ":{}",
    "named": ":{}",
    "numeric_dollar": "${}",
}


@record
class Table:
    schema: str | None
    name: str


@record
class ForeignKey:
    """A reference that deletes or changes the child's rows when their parent is deleted."""

    child: Table
    columns: Sequence[str]


class Backend:
    # By driver: the arguments to connect with, unless the URL has its own.
    connect_defaults: ClassVar[Mapping[str, Mapping[str, object]]] = {}
    connect_advice = "Check that the server is running, and the connection's host, port, user and password."

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.errors: tuple[type[Exception], ...] = (exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error)

    # Connections and transactions

    def set_up(self, connection: Connection) -> None:
        """Prepare a new connection."""

    def abandon(self, connection: Connection, error: BaseException) -> None:
        """End on the server whatever a connection is doing, before it is dropped because of this error."""

    def begin_reading(self, connection: Connection) -> None:
        """Begin a transaction in which the database refuses to write, if it can. The caller rolls it back."""

    def interrupt(self, connection: Connection) -> None:
        """End the query that another thread runs on the connection, if there is a way."""

    def identity(self, connection: Connection) -> object:
        """Return a value that is equal for all connections that could wait for each other's locks."""
        return self.engine.name

    @contextmanager
    def transaction(self, connection: Connection, *, forbid_commits: bool) -> Iterator[None]:
        """Commit the block's work if it succeeds. After a failure, the connection is dropped."""
        connection.begin()
        yield
        connection.commit()

    def in_transaction(self, connection: Connection) -> bool | None:
        """Say whether a transaction is open, or return None if the driver does not tell."""
        return None

    def explain(self, error: Exception) -> str:
        """Return the database's message, without SQLAlchemy's copy of the statement and its values."""
        return str(getattr(error, "orig", None) or error).strip()

    # Statements

    def quote(self, *names: str | None) -> str:
        """Return a name for use in SQL, with a dot between its parts."""
        preparer = self.engine.dialect.identifier_preparer
        quoted = ".".join(preparer.quote(name) for name in names if name)
        if self._mark == "%s":  # SQLAlchemy has doubled each %, which is the job of `with_marks`
            return quoted.replace("%%", "%")
        return quoted

    def with_marks(self, pieces: Sequence[str]) -> str:
        """Join pieces of SQL with the driver's parameter marks."""
        if self._mark == "%s":
            pieces = [piece.replace("%", "%%") for piece in pieces]
        marked = (self._mark.format(number) + piece for number, piece in enumerate(pieces[1:], 1))
        return pieces[0] + "".join(marked)

    @property
    def _mark(self) -> str:
        return MARKS[self.engine.dialect.paramstyle]

    def bind(self, connection: Connection, statement: Statement) -> tuple[str, Values]:
        """Return the text and the values to send for a statement that has parameters."""
        values = [parameter.typed_value for parameter in statement.parameters]
        return self.with_marks(statement.with_casts(self.cast_for)), values

    def cast_for(self, parameter: Parameter) -> str | None:
        """Return the type to cast a parameter to, where the driver would not send it with that one."""
        return None

    def cursor_for(self, connection: Connection, statement: Statement) -> Cursor:
        """Return a cursor for one statement of a script. For a plain query, it does not hold all rows."""
        return connection.connection.cursor()

    def send(self, connection: Connection, cursor: Cursor, statement: Statement) -> None:
        """Start a statement on one of the driver's own cursors.

        SQLAlchemy would see parameters inside strings, and swallow the errors of later results.
        """
        if statement.parameters:
            cursor.execute(*self.bind(connection, statement))
        else:
            cursor.execute(statement.pieces[0])

    @contextmanager
    def checking(self, connection: Connection, statement: Statement) -> Iterator[None]:
        """Fail the statement that the block runs, if the database has misread one of its parameters."""
        yield

    def start_query(self, connection: Connection, query: Statement) -> Cursor:
        """Return a cursor that fetches a query's rows as they are needed, with their values intact."""
        cursor = connection.connection.cursor()
        self.send(connection, cursor, query)
        return cursor

    def check_query(self, connection: Connection) -> None:
        """Fail if the database has changed values of the query that has just ended."""

    def next_result(self, cursor: Cursor) -> bool:
        """Move on to the statement's next result, if it has one. A late error is raised here."""
        return False

    def log_warnings(self, connection: Connection, cursor: Cursor) -> None:
        """Print the warnings of the statement that has just ended."""

    # Tables

    def stored_name(self, unquoted: str) -> str:
        """Return the name under which the database keeps a table that was named without quotes."""
        return unquoted

    def columns(self, connection: Connection, table: Table) -> list[Column]:
        """Return a table's columns, or none if there is no such table."""
        try:
            reflected = inspect(connection).get_columns(table.name, table.schema)
        except exc.NoSuchTableError:
            return []
        return [
            Column(column["name"], type(column["type"]).__name__, _column_type(column["type"]))
            for column in reflected
        ]

    def prepare_load(self, connection: Connection, table: Table) -> None:
        """Make sure that the database will refuse what it cannot store, and that it can undo the load."""

    def lock_for_replace(self, connection: Connection, table: Table) -> None:
        """Keep other writers from adding rows to the table, or references to it."""

    def cascading_keys(self, connection: Connection, table: Table) -> list[ForeignKey]:
        """Return the keys through which emptying the table would change other tables."""
        try:
            keys_by_table = inspect(connection).get_multi_foreign_keys(table.schema)
        except NotImplementedError:
            return []
        return [
            ForeignKey(Table(*child), key["constrained_columns"])
            for child, keys in keys_by_table.items()
            for key in keys
            if key["referred_table"] == table.name != child[1]
            and key.get("options", {}).get("ondelete", "").upper() in ("CASCADE", "SET NULL", "SET DEFAULT")
        ]

    def refused_column(self, error: Exception, row: Sequence[object]) -> int | None:
        """Return the position of the value that an insert refused, where the message does not name it."""
        return None


def driver_of(connection: Connection) -> Any:
    """Return the driver's own connection."""
    return connection.connection.driver_connection


def run_as_written(connection: Connection, sql: str) -> CursorResult[*tuple[Any, ...]]:
    """Run SQL that has no parameters, so that a % or a : in one of its names is mere text."""
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True})


def _column_type(reflected: types.TypeEngine[Any]) -> ColumnType:
    match reflected:
        case types.Boolean():
            return Boolean()
        case types.Integer():
            return Integer.of_bits(128)  # the database knows the true range
        case types.Float():
            return Float()
        case types.Numeric():
            return Exact(reflected.precision, reflected.scale)
        case types.DateTime():
            return Timestamp(holds_zone=reflected.timezone)
        case types.Date():
            return Date()
        case types.String():
            return Text(reflected.length)
    return ColumnType()
