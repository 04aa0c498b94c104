"""Between rows and the model's dataclasses, whose fields have the names of the columns."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Connection, Insert, Select, Table, Update, bindparam, select

from batchdeck.store import prepared

T = TypeVar("T")
_MOST_PARAMETERS = 500


@cache
def _names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))


def select_as(kind: type, table: Any) -> Select[*tuple[Any, ...]]:
    """Return a query whose rows can be unpacked into the dataclass."""
    return select(*(table.c[name] for name in _names(kind)))


def values_of(record: Any, *, without: str = "id") -> dict[str, Any]:
    return {name: getattr(record, name) for name in _names(record.__class__) if name != without}


@cache
def insert_into(table: Table) -> Insert:
    return table.insert()


@cache
def _insert_numbered(table: Table) -> Insert:
    return table.insert().returning(table.c.id, sort_by_parameter_order=True)


@cache
def update_by_id(table: Table) -> Update:
    """Return an update of whichever columns its parameters name. The parameter `key` is the id."""
    return table.update().where(table.c.id == bindparam("key"))


def insert_numbered(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> list[int]:
    if len(rows) > 1:
        return list(db.scalars(_insert_numbered(table), rows))
    return prepared.column(db, _insert_numbered(table), rows[0]) if rows else []


def insert_one(db: Connection, table: Table, row: dict[str, Any]) -> int:
    return insert_numbered(db, table, [row])[0]


def insert_all(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        prepared.write(db, insert_into(table), rows)


def chunks(items: Sequence[T], size: int = _MOST_PARAMETERS) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
