"""Pages and counts of filtered instances. Pages go by key, so their cost does not grow with depth."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select, tuple_

from batchdeck.model.instances import Instance, Status
from batchdeck.store.filters import Condition
from batchdeck.store.instances import ALL, IS_STANDING, c, from_row
from batchdeck.store.needs import is_awaited
from batchdeck.store.tables import jobs

Key = tuple[Any, ...]

_SORT_COLUMNS: dict[str, list[Any]] = {
    "slot": [],
    "status": [c.status],
    "job": [select(jobs.c.folded_name).where(jobs.c.id == c.job_id).scalar_subquery()],
    "took": [func.coalesce(c.ended_at - c.started_at, -1)],
    "started": [func.coalesce(c.started_at, 0)],
    "ended": [func.coalesce(c.ended_at, 0)],
    "kind": [c.kind],
    "priority": [c.priority],
    "id": [c.id],
}
SORTS = tuple(_SORT_COLUMNS)


def page(
    db: Connection,
    branches: Sequence[Condition],
    most: int,
    *,
    sort: str = "slot",
    descending: bool = True,
    after: Key | None = None,
    inclusive: bool = False,
) -> list[tuple[Key, Instance]]:
    columns = [*_SORT_COLUMNS[sort], c.slot, c.id][: 1 if sort == "id" else None]
    query = ALL.add_columns(*(column.label(f"key_{n}") for n, column in enumerate(columns)))
    query = query.order_by(*(column.desc() if descending else column for column in columns)).limit(most)
    if after is not None:
        key, first = tuple_(*columns), columns[0]
        beyond = (
            (key <= after if inclusive else key < after)
            if descending
            else key >= after
            if inclusive
            else key > after
        )
        query = query.where(beyond, first <= after[0] if descending else first >= after[0])
    width = len(columns)
    rows = [row for branch in branches for row in db.execute(query.where(branch))]
    rows.sort(key=lambda row: row[-width:], reverse=descending)
    return [(tuple(row[-width:]), from_row(row[:-width])) for row in rows[:most]]


def ids(db: Connection, branches: Sequence[Condition], most: int) -> list[int]:
    """Oldest slot first."""
    rows = [row for branch in branches for row in db.execute(select(c.slot, c.id).where(branch).limit(most))]
    return [key for _, key in sorted(rows)[:most]]


def count_by_status(
    db: Connection, branches: Sequence[Condition], most: int | None = None
) -> Counter[Status]:
    """Stops counting after about `most` rows."""
    counts: Counter[Status] = Counter()
    for branch in branches:
        found = select(c.status).where(branch).limit(most).subquery()
        for status, number in db.execute(select(found.c.status, func.count()).group_by(found.c.status)):
            counts[status] += number
    return counts


class Tally(NamedTuple):
    job_id: int
    day: int
    status: Status
    dry_run: bool
    number: int


def tally(db: Connection, *conditions: Condition) -> list[Tally]:
    group = (c.job_id, c.day, c.status, c.dry_run)
    return [
        Tally(*row) for row in db.execute(select(*group, func.count()).where(*conditions).group_by(*group))
    ]


def standing_by_day(db: Connection, job_ids: Sequence[int], first: int, last: int) -> list[Tally]:
    return tally(db, c.job_id.in_(job_ids), c.slot.between(first, last), IS_STANDING)


def of_backfill(db: Connection, backfill_id: int) -> list[Tally]:
    return tally(db, c.backfill_id == backfill_id)


def satisfies(db: Connection, instance_id: int, conditions: Sequence[Condition]) -> bool:
    return db.scalar(select(c.id).where(c.id == instance_id, *conditions)) is not None


def holds_up_due_work(db: Connection, instance_id: int, now: int) -> bool:
    return satisfies(db, instance_id, [is_awaited(now)])
