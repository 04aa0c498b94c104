"""The conditions behind `is:problem`, `is:slow` and `is:retried`."""

from collections.abc import Sequence

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    and_,
    exists,
    false,
    func,
    or_,
    select,
    true,
)

from batchdeck.model.instances import SLOT_KINDS, SUCCESSFUL, BlockerKind, Kind, Reason, Status
from batchdeck.model.nodes import NodeReason, NodeStatus
from batchdeck.store import stranded
from batchdeck.store.awaited import blocks_another, holds_up_later_dates, is_awaited
from batchdeck.store.hangs import is_hung
from batchdeck.store.instances import IS_STANDING, among, unindexed
from batchdeck.store.rows import chunks
from batchdeck.store.tables import (
    IS_A_RETRY,
    IS_UNSETTLED,
    NODE_WAS_RETRIED,
    facets,
    instances,
    is_unusually_long,
    nodes,
    runs,
    tries,
)

TEARDOWN = "teardown"  # the facet that names a version's teardowns

# A problem whatever its status, and whatever the time.
_IS_FLAGGED = or_(
    instances.c.id.in_(stranded.INSTANCE_IDS),
    instances.c.stale == true(),
    among(func.coalesce(instances.c.waiting_for, ""), (BlockerKind.CONFIRM, BlockerKind.WAIT_FOR)),
)


def is_slow(now: int) -> ColumnElement[bool]:
    """Return the condition that a run takes twice as long as usual, and over a minute longer."""
    took = func.coalesce(instances.c.ended_at, now) - instances.c.started_at
    is_held = among(unindexed(instances.c.status), (Status.PAUSED, Status.ABNORMAL))
    return and_(
        instances.c.usual.is_not(None),
        ~is_held,
        instances.c.started_at.is_not(None),
        is_unusually_long(took),
    )


def was_retried() -> ColumnElement[bool]:
    """Return the condition that an instance needed another go: a retry, a rerun or a backfill."""
    return or_(
        *(query.where(query.selected_columns[0] == instances.c.id).exists() for query in ids_retried())
    )


def ids_retried() -> list[Select[int]]:
    """Return a query of ids for each way in which an instance gets another go."""
    repair, failure = instances.alias("repair"), instances.alias("failure")
    # With EXISTS in place of the join, SQLite would read each instance before it looks for it among these.
    repairs_of_failures = select(repair.c.id).where(
        repair.c.backfill_id.is_not(None),
        among(unindexed(repair.c.kind), [Kind.BACKFILL]),
        failure.c.job_id == repair.c.job_id,
        failure.c.slot == repair.c.slot,
        failure.c.id < repair.c.id,
        among(unindexed(failure.c.kind), SLOT_KINDS),
        among(unindexed(failure.c.status), [Status.FAILED]),
    )
    queries = [
        select(tries.c.instance_id).where(IS_A_RETRY),
        select(nodes.c.instance_id).where(NODE_WAS_RETRIED),  # a subjob node has no tries
        select(runs.c.instance_id).where(~among(runs.c.status, [Status.SUCCESS])),  # only earlier runs
        repairs_of_failures,
    ]
    return [query.correlate(instances) for query in queries]


def is_problem(now: int) -> ColumnElement[bool]:
    """Return the condition that an instance needs someone to look at it."""
    status = unindexed(instances.c.status)
    is_halted = among(status, (Status.FAILED, Status.CANCELED, Status.FROZEN))
    matters = or_(IS_STANDING, among(instances.c.kind, (Kind.TRIGGERED, Kind.MANUAL, Kind.TEST)))
    is_guarded_rerun = and_(among(instances.c.reason, [Reason.GUARDED]), instances.c.run > 1)
    by_status = or_(
        and_(status == Status.FAILED, or_(matters, _is_unstarted_repair(), _slot_owes_a_teardown())),
        and_(status == Status.FAILED, instances.c.parent_id.is_not(None), is_awaited(now)),
        and_(or_(status == Status.FAILED, is_guarded_rerun), _is_rerun_behind_its_parent()),
        status == Status.ABNORMAL,
        and_(status == Status.RUNNING, or_(is_slow(now), is_hung(now))),
        and_(is_halted, or_(holds_up_later_dates(), blocks_another(now))),
        and_(is_guarded_rerun, matters),
        and_(status == Status.FROZEN, instances.c.parent_id.is_not(None)),  # its parent waits for it
    )
    return and_(
        IS_UNSETTLED,
        or_(
            and_(instances.c.status != Status.WAITING, by_status),  # most wait, and are spared those tests
            _IS_FLAGGED,
        ),
    )


def flagged_ids(db: Connection) -> list[int]:
    """Return the problems that no index leads to. Only a write changes them."""
    return list(db.scalars(select(instances.c.id).where(IS_UNSETTLED, _IS_FLAGGED)))


def suspects(flagged: Sequence[int]) -> list[ColumnElement[bool]]:
    """Return conditions, each served by an index, of which every problem meets at least one."""
    statuses = [status for status in Status if status not in (Status.WAITING, Status.SUCCESS)]
    return [among(instances.c.status, statuses), *(instances.c.id.in_(part) for part in chunks(flagged))]


def _is_unstarted_repair() -> ColumnElement[bool]:
    """Return the condition that a backfill's member never started, and no later one stands for its slot."""
    later = instances.alias("later")
    is_overtaken = select(later.c.id).where(
        later.c.job_id == instances.c.job_id,
        later.c.slot == instances.c.slot,
        later.c.id > instances.c.id,
        later.c.standing == true(),
    )
    return and_(instances.c.kind == Kind.BACKFILL, instances.c.started_at.is_(None), ~is_overtaken.exists())


def _slot_owes_a_teardown() -> ColumnElement[bool]:
    """Return the condition that a slot's instance, or a subjob of it, has not torn down.

    Another instance of the slot tears down only what it has set up itself.
    """
    is_a_slot = among(unindexed(instances.c.kind), SLOT_KINDS)
    return and_(is_a_slot, _owes_a_teardown(instances, asks_children=True))


def _owes_a_teardown(instance: FromClause, *, asks_children: bool) -> ColumnElement[bool]:
    """Return the condition that a teardown has failed. A child is asked, as it may have torn down since."""
    node = nodes.alias()
    is_a_teardown = exists().where(
        facets.c.facet == TEARDOWN,
        facets.c.value == node.c.name,
        facets.c.job_id == instance.c.job_id,
        facets.c.version == instance.c.version,
    )
    is_owed_below = node.c.reason == NodeReason.SUBJOB_TEARDOWN
    if asks_children:
        child = instances.alias()
        owing = exists().where(
            child.c.id == node.c.child_id,
            among(unindexed(child.c.status), [Status.FAILED]),
            _owes_a_teardown(child, asks_children=False),
        )
        is_owed_below &= owing.correlate_except(child)
    found = exists().where(
        node.c.instance_id == instance.c.id,
        among(node.c.status, (NodeStatus.FAILED, NodeStatus.CANCELED)),
        node.c.ignored == false(),
        or_(is_a_teardown.correlate_except(facets), is_owed_below),
    )
    return found.correlate_except(node)


def _is_rerun_behind_its_parent() -> ColumnElement[bool]:
    """Return the condition that a subjob was run again after its parent went on, which so cannot fail for it.

    That lasts until the parent's job makes the subjob anew for the same slot.
    """
    parent, caller = instances.alias("parent"), nodes.alias("caller")
    anew, its_parent = instances.alias("anew"), instances.alias("parent_of_anew")
    has_used_a_success = exists().where(
        caller.c.instance_id == parent.c.id,
        caller.c.child_id == instances.c.id,
        or_(caller.c.status == NodeStatus.SUCCESS, caller.c.reason == NodeReason.SUBJOB_FORCED),
    )
    had_succeeded = and_(
        among(unindexed(parent.c.status), SUCCESSFUL), parent.c.ended_at < instances.c.ended_at
    )
    is_made_anew = exists().where(
        anew.c.job_id == instances.c.job_id,
        anew.c.slot == instances.c.slot,
        anew.c.id > instances.c.id,
        anew.c.created_at >= instances.c.ended_at,
        its_parent.c.id == anew.c.parent_id,
        its_parent.c.job_id + 0 == parent.c.job_id,  # the sum keeps a planner off the job's index
    )
    went_on = exists().where(
        parent.c.id == instances.c.parent_id,
        or_(had_succeeded, has_used_a_success.correlate_except(caller)),
        ~is_made_anew.correlate_except(anew, its_parent),
    )
    return and_(instances.c.parent_id.is_not(None), instances.c.run > 1, went_on.correlate_except(parent))
