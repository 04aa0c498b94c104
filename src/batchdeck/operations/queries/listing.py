"""Lists of instances: pages, counts, and what a filter may say."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from batchdeck.model.filters import INSTANCE_FILTER, RELATIVE_KEYS
from batchdeck.model.instances import MOST_MADE_AT_ONCE, Status
from batchdeck.model.records import record
from batchdeck.operations.context import Context
from batchdeck.operations.finding import filter_branches, instance_named, viewpoint, visible
from batchdeck.operations.queries.rows import (
    InstanceRow,
    NodeRow,
    node_rows,
    row_of,
    rows_of,
    with_predictions,
)
from batchdeck.store import backfills, instances, jobs, learnt, listing, nodes
from batchdeck.store.filters import Condition, instance_conditions, job_conditions
from batchdeck.store.listing import SORTS, Key
from batchdeck.store.transactions import Tx

__all__ = ["SORTS", "Key"]

COUNTED_AT_MOST = 100_000
_EXAMPLES = {
    "biz": ("yesterday", "today", "-7d.."),
    "ran": ("now", "-1h", "03:00", "22:00..02:00", "yesterday"),
    "time": ("-24h", "-1h", "today", "yesterday", "today.."),
}


@record
class Query:
    filter: str = ""
    everything: bool = False  # dry runs and future instances too
    overview: bool = False  # only the last 24 hours, open problems, and what is due and unfinished
    sort: str = "slot"  # one of SORTS; ties go by slot
    descending: bool = True


def _conditions(tx: Tx, query: Query, *, one_page: bool = False) -> list[Condition]:
    return filter_branches(
        tx, query.filter, everything=query.everything, overview=query.overview, one_page=one_page
    )


def page(
    context: Context,
    query: Query,
    most: int,
    *,
    after: Key | None = None,
    inclusive: bool = False,
    backwards: bool = False,
    explain: bool = True,
) -> list[tuple[Key, InstanceRow]]:
    """Return the rows that follow a key, or with `backwards` those that precede it, nearest first."""
    with context.reading() as tx:
        found = listing.page(
            tx.db,
            _conditions(tx, query, one_page=query.sort == "slot"),
            most,
            sort=query.sort,
            descending=query.descending != backwards,
            after=after,
            inclusive=inclusive,
        )
        rows = rows_of(tx, [instance for _, instance in found], explain=explain)
        return [(key, row) for (key, _), row in zip(found, rows, strict=True)]


def stream(context: Context, query: Query, size: int, *, explain: bool) -> Iterator[list[InstanceRow]]:
    """Yield every row, a page at a time."""
    after = None
    while found := page(context, query, size, after=after, explain=explain):
        yield [row for _, row in found]
        if len(found) < size:
            return
        after = found[-1][0]


def predicted(context: Context, rows: Sequence[InstanceRow]) -> list[InstanceRow]:
    """Return the rows with their predicted finish. One that has moved on since it was read gets none."""
    with context.reading() as tx:
        stored = instances.by_ids(tx.db, [row.id for row in rows if not row.instance.finished])
        status_now = {instance.id: instance.status for instance in stored}
        moved_on = {row.id for row in rows if row.instance.status != status_now.get(row.id)}
        return with_predictions(tx, rows, besides=moved_on)


def counts(context: Context, query: Query, most: int | None = COUNTED_AT_MOST) -> Counter[Status]:
    """Return how many match, by status. A total of `most` or above means that there may be more."""
    with context.reading() as tx:
        return listing.count_by_status(tx.db, _conditions(tx, query), most)


def counts_of_all_due(context: Context) -> Counter[Status]:
    """Return the full counts of what `instances` lists without a filter."""
    with context.reading() as tx:
        in_reach = instance_conditions((), viewpoint(tx))
        return listing.count_all_due(tx.db, _conditions(tx, Query()), in_reach, tx.now)


def matching_ids(context: Context, query: Query) -> list[int]:
    with context.reading() as tx:
        return listing.ids(tx.db, _conditions(tx, query), MOST_MADE_AT_ONCE)


def unacked_problem_ids(tx: Tx, suspects: Sequence[Condition]) -> set[int]:
    is_unacked = instances.is_unacked(tx.now)
    branches = _conditions(tx, Query("is:problem"))
    parts = [branch & is_unacked & suspect for branch in branches for suspect in suspects]
    return set(listing.ids(tx.db, parts, MOST_MADE_AT_ONCE))


def rows_by_id(context: Context, ids: Sequence[int]) -> list[InstanceRow]:
    with context.reading() as tx:
        return rows_of(tx, visible(tx, instances.by_ids(tx.db, ids)))


def row_named(context: Context, ref: str | int) -> InstanceRow:
    with context.reading() as tx:
        return row_of(tx, instance_named(tx, ref))


def nodes_by_instance(context: Context, ids: Sequence[int]) -> dict[int, list[NodeRow]]:
    with context.reading() as tx:
        states = nodes.states_of_many(tx.db, ids)
        found = visible(tx, instances.by_ids(tx.db, ids))
        return {instance.id: node_rows(tx, instance, states.get(instance.id, ())) for instance in found}


def filter_values(context: Context, key: str) -> list[str]:
    """Return what may follow `key:`, for completion."""
    with context.reading() as tx:
        in_reach = job_conditions((), tx.actor)
        if key in ("job", *RELATIVE_KEYS):
            return jobs.values_of_column(tx.db, "name", *in_reach)
        if key in ("project", "workflow", "owner", "creator"):
            return [value for value in jobs.values_of_column(tx.db, key, *in_reach) if value]
        if key in ("reads", "writes"):
            names = {name for _, name in learnt.with_written(tx.db, [key], *in_reach)}
            return sorted({part for name in names for part in _leading_parts(name)})
        if key == "uses":
            uses = learnt.with_written(tx.db, ["reads", "writes", "connection"], *in_reach)
            return sorted({part for _, name in uses for part in _leading_parts(name)})
        if key in ("tag", "node", "connection"):
            return sorted({value for _, _, value in jobs.current_facets(tx.db, [key], *in_reach)})
        if key == "group":
            return list(tx.settings.resource_groups)
        if key == "backfill":
            return _backfill_names(tx)
        return list(_EXAMPLES.get(key) or INSTANCE_FILTER.get(key, ()))


def _leading_parts(dataset: str) -> list[str]:
    """Return `crm`, `crm.sales` and `crm.sales.leads` for the last of those."""
    return [dataset[: end.start()] for end in re.finditer(r"(?<=\w)[./]|$", dataset)]


def _backfill_names(tx: Tx) -> list[str]:
    names = []
    for batch in backfills.all_backfills(tx.db):
        if batch.name and batch.job_id and tx.actor.sees(tx.job(batch.job_id).project):
            names.append(batch.name)
    return names
