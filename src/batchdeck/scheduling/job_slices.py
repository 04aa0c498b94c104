"""A change of state in slices, for many jobs, or for jobs with many instances."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from batchdeck.model.decisions import Decision, Reach, Slice, SliceOutcome, Step, Target, Work, in_parts
from batchdeck.model.instances import PARKED, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.policies import Catchup
from batchdeck.model.words import Word
from batchdeck.scheduling.jobs import catch_up, enter_state, follow_state, state_reached
from batchdeck.store import instances, job_slices
from batchdeck.store.transactions import Tx

_ENDLESS = 1 << 62
# Weights count instances that are written.
_WEIGHT_OF_RECORD = 4
_WEIGHT_OF_START = 25  # it makes the coming instances too
_NEEDS_PER_INSTANCE = 10


class _Part(Word):
    RECORD = "record"
    INSTANCES = "instances"  # within a range of slots
    DEPENDANTS = "dependants"  # within a range of the job's dates


class _Item(NamedTuple):
    """One part of one job's change. A job's ranges leave no gap, so they also take in what came later."""

    part: str
    job_id: int
    before: str
    weight: int
    first: int = -_ENDLESS
    end: int = _ENDLESS  # just past the last


def size_of(tx: Tx, changing: Sequence[JobRecord]) -> int:
    """Return about how many instances a change of these jobs' states would write."""
    return sum(item.weight for job in changing for item in _items(tx, job, _ENDLESS))


def work_of(
    tx: Tx, changing: Sequence[JobRecord], state: JobState, catchup: Catchup | None, size: int
) -> Work:
    items = [item for job in changing for item in _items(tx, job, size)]
    parts = in_parts(items, size, weight=lambda item: item.weight)
    reach = Reach(frozenset(job.id for job in changing), has_whole_jobs=True)
    return Work(
        [Slice.of(Step.JOB_STATES, part) for part in parts], reach, {"state": state, "catchup": catchup}
    )


def _items(tx: Tx, job: JobRecord, size: int) -> Iterator[_Item]:
    before = job.state.value
    weight = _WEIGHT_OF_START if job.state == JobState.STOPPED else _WEIGHT_OF_RECORD
    yield _Item(_Part.RECORD.value, job.id, before, weight)
    slots = [(slot, 1) for slot in job_slices.unstarted_slots(tx.db, job.id)]
    for weight, first, end in _ranges(slots, size):
        yield _Item(_Part.INSTANCES.value, job.id, before, weight, first, end)
    for number, first, end in _ranges(job_slices.needs_by_day(tx.db, job.id), size * _NEEDS_PER_INSTANCE):
        yield _Item(_Part.DEPENDANTS.value, job.id, before, number // _NEEDS_PER_INSTANCE, first, end)


def _ranges(counts: Sequence[tuple[int, int]], size: int) -> Iterator[tuple[int, int, int]]:
    """Cut the whole line into ranges, given sorted points with their counts. Yield count, first and end."""
    parts = in_parts(counts, size, together=lambda pair: pair[0], weight=lambda pair: pair[1]) or [[]]
    bounds = [-_ENDLESS, *(part[0][0] for part in parts[1:]), _ENDLESS]
    for part, (first, end) in zip(parts, pairwise(bounds), strict=True):
        yield sum(number for _, number in part), first, end


def change_slice(tx: Tx, decision: Decision, rows: list[Any]) -> SliceOutcome:
    # What is due and what is to come must mean the same in every slice.
    tx = replace(tx, now=decision.decided_at)
    state = JobState(decision.options["state"])
    items = [_Item(*row) for row in rows]
    changed = [Target(item.job_id) for item in items if _Part(item.part) == _Part.RECORD]
    if changed:
        tx.catalog_changed()
    for item in items:
        match _Part(item.part):
            case _Part.RECORD:
                job = tx.job(item.job_id)
                enter_state(tx, job, state_reached(job, state))
            case _Part.INSTANCES:
                _change_instances(tx, item, decision.options["catchup"])
            case _Part.DEPENDANTS:
                job_slices.wake_dependants_between(tx.db, item.job_id, item.first, item.end)
    return SliceOutcome(changed)


def _change_instances(tx: Tx, item: _Item, catchup: str | None) -> None:
    job, before = tx.job(item.job_id), JobState(item.before)
    unstarted = job_slices.not_started_between(tx.db, job.id, item.first, item.end)
    follow_state(tx, job, before, unstarted)
    if (before, job.state) == (JobState.PAUSED, JobState.ACTIVE):
        catch_up(tx, job, unstarted, Catchup(catchup) if catchup else None)
    waiting = [instance for instance in unstarted if instance.status == Status.WAITING]
    instances.update(tx.db, waiting, look_at=PARKED)
