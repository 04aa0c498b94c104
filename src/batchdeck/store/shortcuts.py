"""Conditions that follow from a filter's terms, and lead a planner to an index.

None changes what matches. Without them, a list of something rare would read all history to fill its page.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, CompoundSelect, Connection, Select, select, union, union_all

from batchdeck.model.filters import Term
from batchdeck.model.instances import UNDER_WAY, Kind, Status
from batchdeck.model.times import DAY
from batchdeck.store.instances import among
from batchdeck.store.problems import ids_retried
from batchdeck.store.tables import (
    ENDED_SLOW,
    HAS_OWN_GROUP,
    IS_UNSCHEDULED,
    IS_UNSETTLED,
    RAN_OFF_ITS_SLOT,
    facets,
    instances,
    jobs,
    runs,
    versions,
)

_LONGEST_PERIOD = 7 * DAY  # a longer one has so many runs that a page fills sooner than they are gathered
_MOST_GATHERED = 2000  # retries, for one page
_MOST_JOBS_READ = 50  # of more, a page fills sooner than their histories are read
_UNSETTLED_MARKS = {"problem", "stale"}
_IDS = select(instances.c.id).correlate(None)
_UNDER_WAY = _IDS.where(among(instances.c.status, UNDER_WAY))


def has_own_index(term: Term) -> bool:
    """Say whether all that matches is unsettled, or all of it is dry."""
    if term.negated:
        return term.key == "status" and Status.SUCCESS.value in term.values
    return term.key == "is" and (_UNSETTLED_MARKS.issuperset(term.values) or set(term.values) == {"dry"})


def for_term(term: Term, user: str) -> Iterator[ColumnElement[bool]]:
    if term.key == "kind":
        kinds = _allowed(term, [kind.value for kind in Kind])
        if Kind.SCHEDULED.value not in kinds:
            yield IS_UNSCHEDULED & instances.c.kind.in_(kinds)
    if term.negated:
        if term.key == "status" and Status.SUCCESS.value in term.values:
            yield IS_UNSETTLED
    elif term.key == "error":
        yield instances.c.id.in_(_IDS.where(instances.c.signature > ""))
    elif term.key == "is" and set(term.values) == _UNSETTLED_MARKS:
        yield IS_UNSETTLED
    elif term.key == "is" and set(term.values) == {"slow"}:
        yield instances.c.id.in_(union_all(_IDS.where(ENDED_SLOW), _UNDER_WAY))
    elif term.key == "is" and set(term.values) == {"mine"}:
        owned = select(jobs.c.id).where(jobs.c.owner == user)
        asked_for = select(instances.c.job_id).where(instances.c.requested_by == user).correlate(None)
        yield instances.c.job_id.in_(union_all(owned, asked_for))


def _allowed(term: Term, values: Sequence[str]) -> list[str]:
    return [value for value in values if (value in term.values) != term.negated]


def for_few_jobs(term: Term, db: Connection | None) -> Iterator[ColumnElement[bool]]:
    """Yield the condition that the job is one whose instances may have a group or version, if few are."""
    job_ids = _jobs_that_may_match(term)
    if db is None or job_ids is None:
        return
    if db.execute(job_ids.offset(_MOST_JOBS_READ).limit(1)).first() is None:
        yield instances.c.job_id.in_(job_ids)


def _jobs_that_may_match(term: Term) -> Select[int] | CompoundSelect[Any] | None:
    if term.negated:
        return None
    if term.key == "version":
        numbers = [int(value) for value in term.values]
        return select(versions.c.job_id).where(versions.c.version.in_(numbers)).distinct()
    # An instance was moved to its group, or its job has named that at some time. But `default` also takes
    # in the instances of a group that is removed.
    if term.key == "group" and "default" not in term.values:
        named = select(facets.c.job_id).where(facets.c.facet == "group", facets.c.value.in_(term.values))
        moved = select(instances.c.job_id).where(HAS_OWN_GROUP, instances.c.resource_group.in_(term.values))
        return union(named, moved.correlate(None))
    return None


def has_many_retries(db: Connection | None) -> bool:
    """Say whether a page of them fills sooner than all are gathered. PostgreSQL works that out itself."""
    if db is None or db.dialect.name != "sqlite":
        return False
    return db.execute(union_all(*ids_retried()).offset(_MOST_GATHERED).limit(1)).first() is not None


def for_running(first: int, last: int) -> Iterator[ColumnElement[bool]]:
    """Yield what follows from an instance having had a run under way between these moments."""
    if last - first > _LONGEST_PERIOD:
        return
    on_its_slot = _IDS.where(instances.c.slot.between(first - DAY, last))
    off_its_slot = _IDS.where(RAN_OFF_ITS_SLOT, instances.c.ended_at >= first, instances.c.started_at <= last)
    yield instances.c.id.in_(union_all(on_its_slot, off_its_slot, _UNDER_WAY, with_earlier_run(first, last)))


def with_earlier_run(first: int, last: int) -> Select[int]:
    """Return the query for the instances that had an earlier run under way between these moments."""
    return select(runs.c.instance_id).where(runs.c.started_at <= last, runs.c.ended_at >= first)
