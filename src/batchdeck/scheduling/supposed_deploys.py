"""What a deploy will do to jobs and instances, worked out without writing anything."""

from dataclasses import replace
from typing import Any

from batchdeck.model.definitions import Job
from batchdeck.model.instances import Instance, Kind, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.renames import names_before, renamed_definition
from batchdeck.model.slots import Slot
from batchdeck.scheduling.deployments import Deployment, priorities_in
from batchdeck.scheduling.deploys import columns_for, future_to_drop, slots_to_freeze
from batchdeck.scheduling.generation import draft, horizon
from batchdeck.scheduling.removals import as_removed, as_restored, coming_back, ended_by_removal
from batchdeck.scheduling.supposing import SupposedTx, Supposition, as_stopped_with_its_job
from batchdeck.scheduling.versions import on_latest_version
from batchdeck.store import agenda, instances, needs
from batchdeck.store.learnt import Learnt
from batchdeck.store.transactions import Tx


def supposition_of(tx: Tx, deployment: Deployment) -> Supposition:
    """Return what the deploy does by itself. Jobs keep their present names in it."""
    of_jobs = _suppose_jobs(tx, deployment)
    supposed = SupposedTx(tx, of_jobs)
    changed: list[Instance] = []
    dropped: list[Instance] = []
    for job in deployment.removed:
        canceled, deleted = ended_by_removal(tx, job, instances.not_started(tx.db, job.id))
        changed += map(as_stopped_with_its_job, canceled)
        dropped += deleted
    for name in sorted(deployment.rescheduled):
        job = supposed.job(deployment.before[name].id)
        dropped += future_to_drop(supposed, job)
        changed += _newly_frozen(supposed, job)

    dropped_ids = {instance.id for instance in dropped}
    revived = [instance for job in deployment.restored for instance in _revived(tx, job)]
    revised = {}
    for instance in (*_unstarted_to_revise(tx, deployment), *revived):
        if instance.id not in dropped_ids:
            revised[instance.id] = on_latest_version(supposed, instance)
    changed += [revised[instance.id] for instance in revived if instance.id in revised]
    returning = _returning(tx, deployment)
    return replace(
        of_jobs, changed=changed, dropped=dropped, revised=list(revised.values()), returning=returning
    )


def _returning(tx: Tx, deployment: Deployment) -> list[Instance]:
    """Return the canceled instances that the engine will look at again, for this deploy or before it."""
    rescheduled = [deployment.before[name] for name in deployment.rescheduled]
    with_other_slots = [job.id for job in (*deployment.removed, *deployment.restored, *rescheduled)]
    dependants = needs.unstarted_dependants_of_jobs(tx.db, with_other_slots, after=0)
    found = [*agenda.to_reconsider(tx.db), *dependants]
    return list({instance.id: instance for instance in found if instance.finished}.values())


def _suppose_jobs(tx: Tx, deployment: Deployment) -> Supposition:
    records = {job.id: as_removed(job, tx.now) for job in deployment.removed}
    records |= {job.id: as_restored(job, tx.now) for job in deployment.restored}
    present_names = names_before(deployment.new_names)
    definitions: dict[tuple[int, int], Job] = {}
    learnt: dict[tuple[int, str], set[Learnt]] = {}
    generated_to: dict[int, int] = {}
    priorities = priorities_in(deployment.project)
    for number, name in enumerate(sorted(deployment.added | deployment.edited), 1):
        definition = renamed_definition(deployment.project.jobs[name].job, present_names)
        stored = deployment.before.get(name)
        columns: dict[str, Any] = dict(columns_for(tx, stored, definition, deployment.since))
        columns["priority"] = priorities[name]
        starts_after = columns.pop("generated_to", None)
        if stored:
            job = replace(records.get(stored.id, stored), **columns)
        else:
            job = JobRecord(-number, definition.name, state_before_removal=None, creator="", **columns)
        records[job.id] = job
        definitions[job.id, job.version] = definition
        learnt |= {(job.id, node): found for node, found in deployment.expected.get(name, {}).items()}
        if name in deployment.rescheduled:
            generated_to[job.id] = min(tx.now, tx.generated_to(job.id))
        elif starts_after is not None:
            generated_to[job.id] = starts_after
    return Supposition(
        jobs=list(records.values()), definitions=definitions, learnt=learnt, generated_to=generated_to
    )


def _newly_frozen(supposed: Tx, job: JobRecord) -> list[Instance]:
    """Return drafts of the new schedule's slots that start out frozen."""
    slots = set(slots_to_freeze(supposed, job))
    if job.state == JobState.FROZEN:
        slots.update(_new_slots(supposed, job))
    return [
        draft(supposed, job, slot, Kind.SCHEDULED, status=Status.FROZEN, standing=True)
        for slot in sorted(slots)
    ]


def _new_slots(supposed: Tx, job: JobRecord) -> list[Slot]:
    """Return the slots for which the deploy makes instances, as the old schedule did not have them."""
    schedule = supposed.schedule_of(job)
    if not schedule:
        return []
    first, last = max(supposed.now + 1, job.first_slot), horizon(job.timetable, supposed.now)
    taken = {instance.slot for instance in instances.in_range(supposed.db, job.id, first, last)}
    taken -= {instance.slot for instance in future_to_drop(supposed, job)}
    coming = job.timetable.between(first, last)
    return [slot for slot in coming if schedule.covers(slot.at) and slot.at not in taken]


def _revived(tx: Tx, job: JobRecord) -> list[Instance]:
    by_status = coming_back(tx, job)
    return [
        replace(instance, status=status, reason=None)
        for status in by_status
        for instance in by_status[status]
    ]


def _unstarted_to_revise(tx: Tx, deployment: Deployment) -> list[Instance]:
    found = []
    for name in deployment.project.jobs.keys() - deployment.added:
        if name in deployment.edited or deployment.moves_needs_of(name):
            found += instances.not_started(tx.db, deployment.before[name].id)
    return sorted(found, key=lambda instance: (instance.slot, instance.id))
