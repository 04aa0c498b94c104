"""Whether other instances still wait for an instance, as conditions for lists and retention."""

from functools import cache
from typing import Any

from sqlalchemy import (
    Text,
    and_,
    cast,
    exists,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
    tuple_,
)

from batchdeck.model.cron import Cycle
from batchdeck.model.instances import (
    CANCELED_BY_UPSTREAM,
    GIVEN_UP,
    PASSED_OVER,
    Kind,
    Reason,
    Status,
)
from batchdeck.model.needs import Link
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.store.instances import among, unindexed
from batchdeck.store.needs import covers, has_own_result, still_needs
from batchdeck.store.tables import batches, facets, instances, jobs, needs

_down = instances.alias("down")


def is_needed_by_unfinished() -> Any:
    """Return the condition that an instance which may still run needs this one."""
    waits = or_(_down.c.ended_at.is_(None), among(_down.c.reason, CANCELED_BY_UPSTREAM))
    return exists().where(covers(instances.c), _down.c.id == needs.c.instance_id, waits)


def _holds(now: int, *how: Any) -> Any:
    """Return the condition that a due instance cannot start for want of this one.

    This is `model.needs.unmet` once more, because lists filter by it in SQL; a test compares the two.
    """
    waits = and_(among(unindexed(_down.c.status), [Status.WAITING]), _down.c.slot <= now, *how)
    held = or_(waits, among(_down.c.reason, CANCELED_BY_UPSTREAM))
    return exists().where(covers(instances.c), _down.c.id == needs.c.instance_id, held, _is_unmet())


@cache
def _is_unmet() -> Any:
    is_stopped = and_(among(instances.c.reason, [Reason.JOB_STOPPED]), ~among(_down.c.kind, [Kind.BACKFILL]))
    is_tolerated = among(needs.c.on_failure, [OnUpstreamFailure.CONTINUE])
    not_given_up = or_(instances.c.reason.is_(None), ~among(instances.c.reason, GIVEN_UP))
    return and_(
        or_(~is_tolerated, is_stopped),
        ~_is_waived(),
        still_needs(instances.c.id),
        or_(not_given_up, ~_is_made_good()),
        or_(_down.c.backfill_id.is_(None), ~_backfill_has_its_own()),
    )


def _is_waived() -> Any:
    """Return `scheduling.dependencies.is_waived` as a condition.

    The two databases query JSON differently, but both give back the text that `Released.to_json` became.
    """
    released = func.coalesce(cast(_down.c.released, Text), "")
    pair = "[" + cast(instances.c.job_id, Text) + ", " + cast(instances.c.slot, Text) + "]"
    is_ignored = and_(_down.c.ignore_upstream == true(), ~_is_in_the_same_batch())
    return and_(needs.c.link != Link.ORDER, or_(released == "[]", released.contains(pair), is_ignored))


def _is_in_the_same_batch() -> Any:
    its_batches = (_down.c.batch_id, _down.c.backfill_id)
    is_shared = or_(instances.c.batch_id.in_(its_batches), instances.c.backfill_id.in_(its_batches))
    return func.coalesce(is_shared, false())


def _is_made_good() -> Any:
    """Return the condition that the dependant also needs a later slot, which has really succeeded.

    A day may have 1,440 missed slots, so each kind of success is sought by an index that leaves those out.
    """
    later, its_need = instances.alias("later"), needs.alias("its_need")
    later_slots = exists().correlate_except(later, its_need)
    later_slots = later_slots.where(
        its_need.c.instance_id == needs.c.instance_id,
        its_need.c.upstream_id == needs.c.upstream_id,
        its_need.c.node == needs.c.node,
        or_(its_need.c.day == needs.c.day, _is_in_one_stretch()),
        later.c.slot.between(its_need.c.first, its_need.c.last),
        later.c.slot > instances.c.slot,
        later.c.standing == true(),
        later.c.dry_run == false(),
    )
    plain_success = later_slots.where(
        later.c.job_id == instances.c.job_id, later.c.status == literal_column("'success'")
    )
    other_success = later_slots.where(
        later.c.job_id + 0 == instances.c.job_id,  # the sum keeps a planner off the job's index
        among(later.c.status, (Status.FORCED_SUCCESS, Status.FAILURE_IGNORED)),
    )
    node_passed = later_slots.where(later.c.job_id == instances.c.job_id, ~still_needs(later.c.id))
    return or_(plain_success, other_success, and_(needs.c.node != literal_column("''"), node_passed))


def _is_in_one_stretch() -> Any:
    """Return `model.matching.is_one_stretch` as a condition."""
    job = jobs.alias("with_cycle")
    within_a_day = [cycle for cycle in Cycle if not cycle.by_date]
    frequent_jobs = select(job.c.id).where(among(job.c.cycle, within_a_day))
    daily_jobs = select(job.c.id).where(among(job.c.cycle, [Cycle.DAY]))
    windows = select(facets.c.job_id, facets.c.version, job.c.id).where(
        facets.c.facet == "window_upstream", facets.c.value == job.c.name
    )
    needs_a_window = tuple_(_down.c.job_id, _down.c.version, instances.c.job_id).in_(windows)
    goes_by_hours = or_(
        _down.c.job_id.in_(frequent_jobs), and_(_down.c.job_id.in_(daily_jobs), needs_a_window)
    )
    return or_(
        among(needs.c.link, [Link.CROSS_CYCLE]), and_(instances.c.job_id.in_(frequent_jobs), goes_by_hours)
    )


def _backfill_has_its_own() -> Any:
    """Return the condition that the dependant's backfill has another instance of the needed slot."""
    own = instances.alias("own")
    found = exists().where(
        own.c.job_id == instances.c.job_id,
        own.c.slot == instances.c.slot,
        own.c.id != instances.c.id,
        own.c.backfill_id + 0 == _down.c.backfill_id,  # the sum keeps a planner on the slot's index
    )
    return found.correlate_except(own)


def is_awaited(now: int) -> Any:
    """Return the condition that a due instance which needs this one's slot has not started."""
    return _holds(now)


def blocks_another(now: int) -> Any:
    """Return the condition of `is_awaited`, less the slots that `depends_on_past` passes over.

    A superseded instance blocks only within its backfill.
    The other's label says nothing here: it names only the first blocker, such as a pause or a hold.
    """
    counts = or_(has_own_result(instances.c), _down.c.backfill_id + 0 == instances.c.backfill_id)
    is_its_past = and_(_down.c.dry_run == false(), _is_not_passed_over(instances), ~_has_a_nearer_past())
    is_needed = _holds(now, counts, or_(needs.c.link != Link.PAST, is_its_past))
    may_count = or_(has_own_result(instances.c), instances.c.backfill_id.is_not(None))
    return and_(may_count, is_needed)


def holds_up_later_dates() -> Any:
    """Return the condition that a backfill has got as far as this member's date, and has more to come."""
    later = instances.alias("later_member")
    return exists().where(
        batches.c.id == instances.c.backfill_id,
        batches.c.parallel.is_(None),
        batches.c.open_day == instances.c.day,
        later.c.batch_id == batches.c.id,
        among(later.c.status, [Status.WAITING]),
        later.c.has_turn == false(),
    )


def _is_not_passed_over(instance: Any) -> Any:
    return or_(instance.c.reason.is_(None), ~among(instance.c.reason, PASSED_OVER))


def _has_a_nearer_past() -> Any:
    """Return the condition that the dependant reached this slot by passing over one which counts again."""
    nearer, its_need = instances.alias("nearer"), needs.alias("nearer_need")
    found = exists().where(
        its_need.c.instance_id == needs.c.instance_id,
        its_need.c.link == Link.PAST,
        its_need.c.first + 0 > instances.c.slot,  # the sum keeps a planner from reading a range of slots
        nearer.c.job_id == its_need.c.upstream_id,
        nearer.c.slot == its_need.c.first,
        nearer.c.standing == true(),
        _is_not_passed_over(nearer),
    )
    return found.correlate_except(nearer, its_need)
