"""Every table as lines of JSON, which either database can read back."""

import base64
import json
from collections.abc import Iterable, Iterator
from itertools import islice

from sqlalchemy import JSON, Connection, LargeBinary, MetaData, Table, func, select, text, tuple_

from batchdeck.store import schema, tables

_ROWS_AT_ONCE = 2000
_CHUNKS_AT_ONCE = 50


def _page_size(table: Table) -> int:
    return _CHUNKS_AT_ONCE if _binary_columns(table) else _ROWS_AT_ONCE


def _binary_columns(table: Table) -> list[str]:
    return [column.name for column in table.c if isinstance(column.type, LargeBinary)]


def table_names() -> list[str]:
    return list(tables.metadata.tables)


def dump(db: Connection, name: str) -> Iterator[bytes]:
    """Yield a table as lines of JSON. The first line names the columns."""
    table = tables.metadata.tables[name]
    yield json.dumps(table.c.keys()).encode() + b"\n"
    keys = list(table.primary_key)
    query = select(table).order_by(*keys).limit(_page_size(table))
    rows = db.execute(query).all()
    while rows:
        lines = (json.dumps(tuple(row), default=lambda data: base64.b64encode(data).decode()) for row in rows)
        yield ("\n".join(lines) + "\n").encode()
        rows = db.execute(query.where(tuple_(*keys) > tuple(rows[-1]._mapping[key] for key in keys))).all()


def next_ids(db: Connection) -> dict[str, int]:
    """Return for each table the highest id ever given out, which may be that of a deleted row."""
    if db.dialect.name == "sqlite":
        return dict(db.execute(text("SELECT name, seq FROM sqlite_sequence")).all())
    query = text("SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema()")
    return {name.removesuffix("_id_seq"): last for name, last in db.execute(query) if last}


def empty_at(db: Connection, revision: str) -> MetaData:
    """Replace an unused store with empty tables in an archive's format, and return those."""
    present = MetaData()
    tables.metadata.drop_all(db)
    schema.stamp.drop(db, checkfirst=True)
    schema.migrate(db, revision)
    present.reflect(db)
    for table in present.tables.values():
        for column in table.c:
            if isinstance(column.type, JSON):
                column.type = tables.Json
    db.execute(present.tables["state"].delete())
    return present


def load(db: Connection, table: Table, lines: Iterable[bytes], highest_id: int | None) -> None:
    """Insert the lines that `dump` made."""
    rows = map(json.loads, lines)
    names, binary = next(rows), _binary_columns(table)
    while page := [dict(zip(names, row, strict=True)) for row in islice(rows, _page_size(table))]:
        db.execute(
            table.insert(), [row | {name: base64.b64decode(row[name]) for name in binary} for row in page]
        )
    if highest_id:
        _continue_ids_after(db, table, highest_id)


def _continue_ids_after(db: Connection, table: Table, highest_id: int) -> None:
    if db.dialect.name == "sqlite":
        db.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
        db.execute(
            text("INSERT INTO sqlite_sequence VALUES (:name, :id)"), {"name": table.name, "id": highest_id}
        )
    else:
        db.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), highest_id)))
