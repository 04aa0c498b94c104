"""What a statement gave back, without the bulk of its rows."""

from collections.abc import Sequence
from dataclasses import field

from batchdeck.model.records import record
from batchdeck.nodes.database.backends.base import Cursor

FETCH_ROWS = 1000
KEPT_ROWS = 100


@record
class Answer:
    count: int | None  # of the rows that it gave or changed, if known
    columns: list[str] | None = None  # None unless it was a query
    first_rows: list[Sequence[object]] = field(default_factory=list)

    @property
    def is_of_a_query(self) -> bool:
        return self.columns is not None


def read_answer(cursor: Cursor) -> Answer:
    """Read the current result to its end, since a query can fail at any row."""
    if cursor.description is None:
        return Answer(cursor.rowcount if cursor.rowcount >= 0 else None)
    columns = [column[0] for column in cursor.description]
    first_rows = list(cursor.fetchmany(KEPT_ROWS))
    count = len(first_rows)
    while rows := cursor.fetchmany(FETCH_ROWS):
        count += len(rows)
    return Answer(count, columns, first_rows)
