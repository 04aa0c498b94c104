"""The list of past exports."""

from sqlalchemy import Connection

from batchdeck.model.records import record
from batchdeck.store.rows import insert_one, select_as, values_of
from batchdeck.store.tables import exports


@record
class Export:
    id: int
    at: int
    requested_by: str
    path: str
    filter: str
    format: str
    row_count: int


def add(db: Connection, export: Export) -> None:
    insert_one(db, exports, values_of(export))


def newest(db: Connection, requested_by: str | None) -> list[Export]:
    query = select_as(Export, exports).order_by(exports.c.id.desc())
    if requested_by:
        query = query.where(exports.c.requested_by == requested_by)
    return [Export(*row) for row in db.execute(query)]
