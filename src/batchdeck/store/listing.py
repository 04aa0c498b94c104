"""Pages and counts of filtered instances. Pages go by key, so their cost does not grow with depth."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, func, select, tuple_

from batchdeck.model.instances import Instance, Status
from batchdeck.model.times import DAY
from batchdeck.store.awaited import is_awaited
from batchdeck.store.filters import Condition, without_index
from batchdeck.store.instances import ALL, IS_REAL, among, fetch, from_row, is_unacked, unindexed
from batchdeck.store.tables import IS_DRY, instances, jobs, tries

Key = tuple[Any, ...]

_SORT_COLUMNS: dict[str, list[Any]] = {
    "slot": [],
    "status": [instances.c.status],
    "job": [select(jobs.c.folded_name).where(jobs.c.id == instances.c.job_id).scalar_subquery()],
    "took": [func.coalesce(instances.c.ended_at - instances.c.started_at, -1)],
    "started": [func.coalesce(instances.c.started_at, 0)],
    "ended": [func.coalesce(instances.c.ended_at, 0)],
    "kind": [instances.c.kind],
    "priority": [instances.c.priority],
    "id": [instances.c.id],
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
    """Return the instances that follow the key `after` in this order, each with its own key.

    Each branch is asked for a whole page, so that it can use its own index, and the pages are merged here.
    """
    columns = _key_columns(sort)
    labelled = [column.label(f"key_{position}") for position, column in enumerate(columns)]
    order = [column.desc() for column in columns] if descending else columns
    query = ALL.add_columns(*labelled).order_by(*order).limit(most)
    *recent, oldest = branches
    of_recent = of_oldest = query
    if after is not None:
        is_beyond = and_(*_beyond(columns, after, descending=descending, inclusive=inclusive))
        of_recent = of_oldest = query.where(is_beyond)
        if not descending:  # from an old key, SQLite would read all history to reach a recent branch
            of_recent = query.where(without_index(is_beyond))

    width = len(columns)  # the key is at the end of each row
    queries = [*map(of_recent.where, recent), of_oldest.where(oldest)]
    rows = [row for of_branch in queries for row in db.execute(of_branch)]
    rows.sort(key=lambda row: row[-width:], reverse=descending)
    return [(tuple(row[-width:]), from_row(row[:-width])) for row in rows[:most]]


def _key_columns(sort: str) -> list[Any]:
    """Return the columns to order by. They end with the id, so that no two rows have the same key."""
    if sort == "id":
        return _SORT_COLUMNS[sort]
    return [*_SORT_COLUMNS[sort], instances.c.slot, instances.c.id]


def _beyond(columns: Sequence[Any], after: Key, *, descending: bool, inclusive: bool) -> list[Condition]:
    """Return the conditions that a row's key comes after this one.

    The bound on the first column alone follows from the other, and is there for the index.
    """
    key = tuple_(*columns)
    if descending:
        is_beyond = key <= after if inclusive else key < after
        return [is_beyond, columns[0] <= after[0]]
    is_beyond = key >= after if inclusive else key > after
    return [is_beyond, columns[0] >= after[0]]


def ids(db: Connection, branches: Sequence[Condition], most: int | None) -> list[int]:
    """Return the ids of the matching instances, oldest slot first."""
    query = select(instances.c.slot, instances.c.id).limit(most)
    rows = [row for branch in branches for row in db.execute(query.where(branch))]
    return [instance_id for _, instance_id in sorted(rows)[:most]]


def newest_try_ids(db: Connection, wanted: Condition, before_id: int | None, most: int) -> list[int]:
    """Return the tries before that one, newest first, of the matching instances."""
    query = select(tries.c.id).where(instances.c.id == tries.c.instance_id, wanted)
    if before_id is not None:
        query = query.where(tries.c.id < before_id)
    return list(db.scalars(query.order_by(tries.c.id.desc()).limit(most)))


def count_by_status(
    db: Connection, branches: Sequence[Condition], most: int | None = None
) -> Counter[Status]:
    """Count the matching instances, stopping after `most` in each branch."""
    counts: Counter[Status] = Counter()
    for branch in branches:
        found = select(instances.c.status).where(branch).limit(most).subquery()
        for status, number in db.execute(select(found.c.status, func.count()).group_by(found.c.status)):
            counts[status] += number
    return counts


def next_to_cross_overview(db: Connection, now: int) -> tuple[int | None, int | None]:
    """Return the next slot to come into the last 24 hours, and the next to leave them."""
    slot = instances.c.slot
    first = select(func.min(slot))
    return db.scalar(first.where(slot > now)), db.scalar(first.where(slot >= now - DAY))


def count_all_due(
    db: Connection, branches: Sequence[Condition], in_reach: Sequence[Condition], now: int
) -> Counter[Status]:
    """Return what `count_by_status` does for an empty filter's branches, without reading the successes.

    A database counts an index far faster than it reads rows, so they are found by taking away the rest.
    """

    def count(*conditions: Condition) -> int:
        return db.scalar(select(func.count()).select_from(instances).where(*conditions)) or 0

    is_other = among(instances.c.status, [status for status in Status if status != Status.SUCCESS])
    is_success = among(unindexed(instances.c.status), [Status.SUCCESS])
    is_future = instances.c.slot > now
    if_in_reach = list(map(without_index, in_reach))
    real_successes = (
        count(*in_reach) - count(is_other, *if_in_reach) - count(IS_DRY, is_success, *if_in_reach)
    )
    due_successes = real_successes - count(is_future, IS_REAL, is_success, *in_reach)

    counts = count_by_status(db, [branch & is_other for branch in branches])
    counts += count_by_status(db, [branch & is_future & is_success for branch in branches])
    return counts + Counter({Status.SUCCESS: due_successes})


class Tally(NamedTuple):
    job_id: int
    day: int
    status: Status
    dry_run: bool
    number: int


def tally(db: Connection, *conditions: Condition) -> list[Tally]:
    group = (instances.c.job_id, instances.c.day, instances.c.status, instances.c.dry_run)
    return [
        Tally(*row) for row in db.execute(select(*group, func.count()).where(*conditions).group_by(*group))
    ]


def of_backfill(db: Connection, backfill_id: int) -> list[Tally]:
    return tally(db, instances.c.backfill_id == backfill_id)


def satisfies(db: Connection, instance_id: int, conditions: Sequence[Condition]) -> bool:
    return db.scalar(select(instances.c.id).where(instances.c.id == instance_id, *conditions)) is not None


def holds_up_due_work(db: Connection, instance_id: int, now: int) -> bool:
    return satisfies(db, instance_id, [is_awaited(now)])


def reruns_holding_up_due_work(db: Connection, statuses: Sequence[Status], now: int) -> list[Instance]:
    """Return the reruns with these statuses that something due waits for, and no one has acknowledged."""
    is_unseen_rerun = (instances.c.run > 1) & is_unacked(now)
    return fetch(db, ALL.where(among(instances.c.status, statuses), is_unseen_rerun, is_awaited(now)))
