"""The remedies for an instance that needs slots of stopped jobs."""

from collections.abc import Iterator, Sequence

from batchdeck.diagnosis.causes import coming_backfill, stopped_slots
from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.blockers import Blocker
from batchdeck.model.instances import BlockerKind, Instance
from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import NeededSlot, cancel_reason
from batchdeck.model.refs import slot_ref
from batchdeck.model.times import Period
from batchdeck.operations.changes.adjustments import Release
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.job_states import StartJobs
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.operations.queries.advice import Remedy
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def for_stopped_upstream(
    tx: Tx, cause: Instance, targets: Targets, unmet: Sequence[NeededSlot]
) -> Iterator[Remedy]:
    """Yield the ways to get the slots of stopped jobs, and then the way to do without them."""
    stopped = stopped_slots([Blocker(BlockerKind.UPSTREAM, unmet)])
    by_job: dict[int, set[int]] = {}
    for slot in stopped:
        by_job.setdefault(slot.need.upstream_id, set()).add(slot.at)
    in_backfills = {(slot.need.upstream_id, slot.at) for slot in stopped if coming_backfill(tx, slot)}
    sources: list[str] = []
    for job_id, moments in by_job.items():
        job = tx.job(job_id)
        if not tx.actor.sees(job.project):
            continue
        if max(moments) > tx.now:
            yield Remedy(_starting(tx, job))
        passed = sorted(at for at in moments if at <= tx.now and (job_id, at) not in in_backfills)
        for stretch in _stretches(tx, job, passed):
            yield Remedy(StartBackfill(_backfill_of(tx, job, stretch)))
        sources += _sources_for(job, moments, unmet)
    is_canceled_anyway = cancel_reason([slot for slot in unmet if slot not in stopped])
    if sources and not is_canceled_anyway:
        yield Remedy(Release(targets, tuple(sources)), "runs without that")


def _starting(tx: Tx, job: JobRecord) -> StartJobs:
    """Return the start of a stopped job, along with any stopped upstream that would cancel its instances."""
    return StartJobs(JobTargets((job.name,)), with_upstream=bool(StartJobs.stopped_upstream(tx, [job])))


def _stretches(tx: Tx, job: JobRecord, moments: Sequence[int]) -> list[list[int]]:
    """Split these slots wherever one backfill of them would also run a slot that lies between."""
    stretches: list[list[int]] = []
    for at in moments:
        if stretches and _have_all_succeeded(tx, job, stretches[-1][-1] + 1, at - 1):
            stretches[-1].append(at)
        else:
            stretches.append([at])
    return stretches


def _have_all_succeeded(tx: Tx, job: JobRecord, first: int, last: int) -> bool:
    for slot in job.timetable.between(first, last):
        of_slot = instances.in_range(tx.db, job.id, slot.at, slot.at)
        if not any(instance.standing and instance.successful for instance in of_slot):
            return False
    return True


def _backfill_of(tx: Tx, job: JobRecord, moments: Sequence[int]) -> BackfillSpec:
    """Return a backfill of these slots, which have no instance, and of no slot that has succeeded."""
    ends = (slot_ref(job, at).removeprefix(f"{job.name}@") for at in (moments[0], moments[-1]))
    period = Period(slots="..".join(dict.fromkeys(ends)))
    has_others = bool(instances.in_range(tx.db, job.id, moments[0], moments[-1]))
    return BackfillSpec(job.name, period, missing=has_others)


def _sources_for(job: JobRecord, moments: set[int], unmet: Sequence[NeededSlot]) -> list[str]:
    """Name these slots for `release --from`: by their job, unless that would release it from others too."""
    of_job = {slot.at for slot in unmet if slot.need.upstream_id == job.id}
    if of_job <= moments:
        return [job.name]
    return [slot_ref(job, at) for at in sorted(moments)]
