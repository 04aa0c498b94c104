"""Storing a project: new versions, changed schedules, and jobs whose files have come or gone."""

from collections.abc import Iterator, Mapping
from datetime import date

from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.instances import AT_ONCE, Instance, Kind, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.settings import Project
from batchdeck.model.slots import Timetable
from batchdeck.model.times import DAY, at_wall_clock
from batchdeck.nodes.contents import datasets_of, scripts_of
from batchdeck.scheduling.generation import generate, generate_all, make_scheduled
from batchdeck.scheduling.jobs import change_state, drop
from batchdeck.scheduling.runs import take_latest_version
from batchdeck.scheduling.transitions import move
from batchdeck.store import agenda, instances, jobs, needs
from batchdeck.store.transactions import Tx


def first_slot_of(job: Job, since: date | None, now: int) -> int:
    return at_wall_clock(since, 0, job.zone) if since else now + 1


def _was_dealt_with(future: Instance) -> bool:
    return future.run.number > 1 or future.status not in (Status.WAITING, Status.FROZEN)


def next_timetable(tx: Tx, job: JobRecord | None, definition: Job) -> Timetable:
    rhythm = definition.schedule.rhythm if definition.schedule else None
    if job is None:
        return Timetable().changed_to(rhythm, tx.now)
    ahead = (
        one
        for one in instances.in_range(tx.db, job.id, tx.now, tx.now + 2 * DAY)
        if one.kind == Kind.SCHEDULED
    )
    spent = {one.slot_date for one in ahead if _was_dealt_with(one)}
    return job.timetable.changed_to(rhythm, tx.now, spent)


def store_project(tx: Tx, project: Project, since: date | None, by: str, previous_id: int | None) -> None:
    before = {job.name: job for job in jobs.matching(tx.db)}
    changed = {n for n, f in project.jobs.items() if n not in before or tx.definition(before[n]) != f.job}
    tx.catalog_changed()
    for name in changed & before.keys():
        generate_all(tx, before[name])  # slots that have passed belong to the old definition
    for job in before.values():
        if job.name not in project.jobs and not job.removed:
            tx.update_job(change_state(tx, job, JobState.STOPPED), state_before_removal=job.state)

    versions = {n: (before[n].version if n in before else 0) + (n in changed) for n in project.jobs}
    deploy = jobs.Deploy(0, tx.now, by, project.fingerprint, versions, previous_id)
    deploy_id = jobs.add_deploy(tx.db, deploy, project.settings)
    tx.catalog.settings = project.settings
    rescheduled = {
        n
        for n in changed & before.keys()
        if tx.definition(before[n]).schedule != project.jobs[n].job.schedule
    }
    priorities = _priorities(project)
    for name, file in project.jobs.items():
        if name in changed:
            _add_version(tx, before.get(name), file, deploy_id, since, by)
        if tx.job(name).priority != priorities[name]:
            tx.update_job(tx.job(name), priority=priorities[name])
            changed.add(name)

    for name in project.jobs:
        job = tx.job(name)
        if job.state_before_removal:
            change_state(tx, tx.update_job(job, state_before_removal=None), job.state_before_removal)
    for name in rescheduled:
        _replace_future(tx, tx.job(name))
    for name, file in project.jobs.items():
        job = tx.job(name)
        if name in before and (name in changed or any(d.job in rescheduled for d in file.job.depends_on)):
            take_latest_version(tx, instances.not_started(tx.db, job.id))
            agenda.wake_job(tx.db, job.id)
        if name in changed:
            generate(tx, job)
            needs.wake_dependants_of_job(tx.db, job.id)
    _leave_removed_groups(tx)


def _add_version(
    tx: Tx, job: JobRecord | None, file: JobFile, deploy_id: int, since: date | None, by: str
) -> None:
    definition = file.job
    rhythm = definition.schedule.rhythm if definition.schedule else None
    first_slot = first_slot_of(definition, since, tx.now)
    columns = jobs.JobChanges(
        project=definition.project,
        workflow=definition.workflow,
        owner=definition.owner,
        zone=definition.zone,
        priority=definition.priority,
        version=job.version + 1 if job else 1,
        cycle=rhythm.cycle if rhythm else None,
        timetable=next_timetable(tx, job, definition),
    )
    if not job or not job.timetable.eras:
        columns |= {"first_slot": first_slot, "generated_to": first_slot - 1}
    if job:
        job_id = tx.update_job(tx.job(job.id), **columns).id
    else:
        if definition.autostart:
            columns |= {"state": JobState.ACTIVE, "stops": []}
        else:
            columns |= {"state": JobState.STOPPED, "stops": [[0, None]]}
        job_id = jobs.add(tx.db, definition.name, by, **columns)
    jobs.add_version(tx.db, job_id, columns["version"], deploy_id, file, _facets(definition))
    tx.catalog.definitions[job_id, columns["version"]] = definition


def _facets(job: Job) -> Iterator[tuple[str, str]]:
    yield "group", job.resource_group
    yield from (("tag", tag) for tag in job.tags)
    yield from (("script", script.path) for script in scripts_of(job))
    yield from (("cross_upstream" if one.offset else "upstream", one.job) for one in job.depends_on)
    for node in job.nodes:
        reads, writes = datasets_of(node)
        yield from (("node", node.name), ("type", node.type.value))
        yield from (("reads", name) for name in (*node.inputs, *reads))
        yield from (("writes", name) for name in (*node.outputs, *writes))


def _priorities(project: Project) -> Mapping[str, int]:
    """A baseline raises the priority of its jobs and of their same-cycle ancestors."""
    priorities = {name: file.job.priority for name, file in project.jobs.items()}
    for baseline in project.settings.baselines:
        for name in baseline.rests_on(lambda key: project.jobs[key].job):
            priorities[name] = max(priorities[name], baseline.priority or 0)
    return priorities


def _replace_future(tx: Tx, job: JobRecord) -> None:
    """Keeps the future instances that the new schedule also has.

    A freeze carries over by date. So does an instance that an operator has run or ended far ahead
    of its time: the new slots of its date are frozen, so that the day is not done twice.
    """
    schedule = tx.definition(job).schedule

    def is_kept(one: Instance) -> bool:
        that_day = ((slot.at, slot.off_day) for slot in job.timetable.on(one.slot_date))
        return schedule is not None and schedule.covers(one.slot) and (one.slot, one.off_day) in that_day

    future = instances.in_range(tx.db, job.id, tx.now + 1, 1 << 62)
    obsolete = [one for one in future if one.kind == Kind.SCHEDULED and not is_kept(one)]
    drop(tx, [one for one in obsolete if not _was_dealt_with(one)])
    jobs.update(tx.db, job.id, generated_to=max(tx.now, job.first_slot - 1))
    by_date = job.cycle is not None and job.cycle.by_date
    frozen_days = {
        o.slot_date for o in obsolete if o.status == Status.FROZEN or (by_date and _was_dealt_with(o))
    }
    if schedule and job.state != JobState.STOPPED:
        slots = [
            s for day in frozen_days for s in job.timetable.on(day) if s.at > tx.now and schedule.covers(s.at)
        ]
        move(
            tx, [one for one in make_scheduled(tx, job, slots) if one.status == Status.WAITING], Status.FROZEN
        )


def _leave_removed_groups(tx: Tx) -> None:
    groups = tx.settings.resource_groups
    for one in instances.unfinished_outside(tx.db, list(groups)):
        own = tx.definition(tx.job(one.job_id)).resource_group
        group = own if own in groups else "default"
        instances.update(tx.db, [one], resource_group=group, own_group=False, look_at=AT_ONCE)
