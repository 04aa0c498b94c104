"""Running the statements that every pass repeats.

SQLAlchemy takes about three times as long to hand a statement to SQLite as SQLite takes to run it. So here
SQLAlchemy compiles it once, and it then goes straight to the driver. PostgreSQL is asked in the usual way.

Pass only statements that are built once, as each new object is compiled anew, and none that expand a list.
On SQLite, SQLAlchemy's events do not see them, and it fills in no column defaults.
"""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Dialect
from sqlalchemy.exc import DBAPIError

Values = Mapping[str, Any]
Conversions = list[tuple[int, Callable[[Any], Any]]]  # each with the position of the value that it converts


def read(db: Connection, statement: Any, values: Values) -> Sequence[Sequence[Any]]:
    """Return all the rows of a query, or of a write with RETURNING."""
    if db.dialect.name != "sqlite":
        return db.execute(statement, values).all()
    compiled = _compiled(statement, tuple(values), db.dialect)
    try:
        rows = _driver(db).execute(compiled.sql, compiled.arguments(values)).fetchall()
    except sqlite3.Error as error:
        raise _as_sqlalchemy_raises(error, compiled.sql) from error
    return [_converted(list(row), compiled.from_stored) for row in rows]


def column(db: Connection, statement: Any, values: Values) -> list[Any]:
    return [row[0] for row in read(db, statement, values)]


def write(db: Connection, statement: Any, rows: Sequence[Values]) -> None:
    """Run the statement for each of one or more rows, which all have the same keys."""
    if db.dialect.name != "sqlite":
        db.execute(statement, rows)
        return
    compiled = _compiled(statement, tuple(rows[0]), db.dialect)
    try:
        _driver(db).executemany(compiled.sql, [compiled.arguments(row) for row in rows])
    except sqlite3.Error as error:
        raise _as_sqlalchemy_raises(error, compiled.sql) from error


class _Compiled:
    """A statement's text, and how its types turn values into what SQLite stores and back."""

    def __init__(self, statement: Any, keys: Sequence[str], dialect: Dialect) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=list(keys))
        self.sql: str = compiled.string
        self._names: list[str] = compiled.positiontup
        parameters = {name: compiled.binds[name] for name in self._names}
        self._constants = {name: bound.value for name, bound in parameters.items() if not bound.required}
        given = [parameters[name].type.dialect_impl(dialect) for name in self._names]
        self._to_stored = _by_position([kind.bind_processor(dialect) for kind in given])
        columns = getattr(statement, "exported_columns", ())  # a written-out statement has none
        returned = [column.type.dialect_impl(dialect) for column in columns]
        self.from_stored = _by_position([kind.result_processor(dialect, None) for kind in returned])

    def arguments(self, values: Values) -> list[Any]:
        known = {**self._constants, **values}
        return _converted([known[name] for name in self._names], self._to_stored)


_compiled = lru_cache(maxsize=512)(_Compiled)


def _by_position(functions: Sequence[Callable[[Any], Any] | None]) -> Conversions:
    return [(position, function) for position, function in enumerate(functions) if function]


def _converted(values: list[Any], conversions: Conversions) -> list[Any]:
    for position, convert in conversions:
        if values[position] is not None:  # it is NULL, whichever type of ours it has
            values[position] = convert(values[position])
    return values


def _driver(db: Connection) -> Any:
    return db.connection.dbapi_connection


def _as_sqlalchemy_raises(error: sqlite3.Error, sql: str) -> Exception:
    return DBAPIError.instance(sql, None, error, sqlite3.Error)
