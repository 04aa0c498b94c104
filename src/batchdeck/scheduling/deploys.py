"""Storing a project: new versions, changed schedules, and jobs whose files have come or gone."""

from collections.abc import Iterable, Iterator
from datetime import date

from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.instances import AT_ONCE, UNSTARTED, Instance, Kind, Reason, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.policies import Match
from batchdeck.model.settings import Project
from batchdeck.model.slots import Slot, Timetable
from batchdeck.model.times import DAY, at_wall_clock
from batchdeck.nodes.contents import datasets_of, scripts_of
from batchdeck.scheduling.deployments import Deployment
from batchdeck.scheduling.generation import generate, generate_all, make_scheduled
from batchdeck.scheduling.jobs import drop
from batchdeck.scheduling.removals import drop_choices_on_lost_nodes, remove_job, restore_job
from batchdeck.scheduling.renames import forget_keys, remember_keys, rename_jobs
from batchdeck.scheduling.rollbacks import take_back
from batchdeck.scheduling.transitions import move
from batchdeck.scheduling.versions import take_latest_version
from batchdeck.store import agenda, instances, jobs, needs
from batchdeck.store.transactions import Tx

_END_OF_TIME = 1 << 62


def first_slot_of(job: Job, since: date | None, now: int) -> int:
    """Return the moment from which a new job has instances."""
    if since:
        return at_wall_clock(since, 0, job.zone)
    return now + 1


def next_timetable(tx: Tx, job: JobRecord | None, definition: Job) -> Timetable:
    """Return the timetable that the job has once this definition is deployed."""
    rhythm = definition.schedule.rhythm if definition.schedule else None
    if job is None:
        return Timetable().changed_to(rhythm, tx.now)
    soon = _scheduled_between(tx, job, tx.now, tx.now + 2 * DAY)
    return job.timetable.changed_to(rhythm, tx.now, _handled_dates(soon))


def store_project(tx: Tx, deployment: Deployment) -> None:
    """Make the project the deployed one, and bring every instance that has not started in line with it."""
    project, before = deployment.project, deployment.before
    edited = [before[name] for name in deployment.edited]

    tx.catalog_changed()
    for job in edited:
        generate_all(tx, job)  # slots that have passed belong to the old definition
    for job in deployment.removed:
        remove_job(tx, job)
    for job in deployment.restored:
        restore_job(tx, job)

    deploy_id = _add_deploy(tx, deployment)
    rename_jobs(tx, deployment.new_names, deploy_id, by_rollback=deployment.restores is not None)
    if deployment.restores:
        take_back(tx, [*deployment.removed, *edited], deployment.restores, deploy_id)
        forget_keys(tx, deployment.removed)
    changed = deployment.added | deployment.edited
    for name, file in project.jobs.items():
        if name in changed:
            _add_version(tx, before.get(name), file, deploy_id, deployment.since)
    remember_keys(tx, project)
    changed |= _update_priorities(tx, project)

    for name in deployment.rescheduled:
        _replace_future(tx, tx.job(name))
    for name in project.jobs:
        job = tx.job(name)
        if name in before and (name in changed or deployment.moves_needs_of(name)):
            unstarted = instances.not_started(tx.db, job.id)
            take_latest_version(tx, unstarted)
            drop_choices_on_lost_nodes(tx, unstarted)
            agenda.wake_job(tx.db, job.id)
        if name in changed:
            generate(tx, job)
            needs.wake_dependants_of_job(tx.db, job.id)
    _leave_removed_groups(tx)


def _add_deploy(tx: Tx, deployment: Deployment) -> int:
    """Store the deploy with its settings and the version that each job will have, and return its id."""
    project = deployment.project
    versions = {name: deployment.version_of(name) for name in project.jobs}
    previous_id = _previous_id(tx, deployment.restores)
    deploy = jobs.Deploy(
        0, tx.now, tx.actor.name, project.fingerprint, versions, previous_id, project.has_settings_file
    )
    deploy_id = jobs.add_deploy(tx.db, deploy, project.settings)
    tx.catalog.settings = project.settings
    return deploy_id


def _previous_id(tx: Tx, restores: int | None) -> int | None:
    """Return the deploy that a rollback of the new one restores. Rollbacks in a row go further back."""
    if restores:
        restored = jobs.deploy(tx.db, restores)
        return restored.previous_id if restored else None
    latest = jobs.deploy(tx.db)
    return latest.id if latest else None


def columns_for(tx: Tx, job: JobRecord | None, definition: Job, since: date | None) -> jobs.JobChanges:
    """Return what a job's record takes from its next version. For a new job, `job` is None."""
    rhythm = definition.schedule.rhythm if definition.schedule else None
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
    if not job or not job.timetable.eras:  # it has never had a schedule
        first_slot = first_slot_of(definition, since, tx.now)
        columns |= {"first_slot": first_slot, "generated_to": first_slot - 1}
    if job:
        return columns
    if definition.autostart:
        return columns | {"state": JobState.ACTIVE, "stops": []}
    return columns | {"state": JobState.STOPPED, "stops": [[0, None]]}


def _add_version(tx: Tx, job: JobRecord | None, file: JobFile, deploy_id: int, since: date | None) -> None:
    """Store the file as the job's next version, or as a new job if `job` is None."""
    definition = file.job
    columns = columns_for(tx, job, definition, since)
    if job:
        job_id = tx.update_job(tx.job(job.id), **columns).id
    else:
        job_id = jobs.add(tx.db, definition.name, tx.actor.name, **columns)
    jobs.add_version(tx.db, job_id, columns["version"], deploy_id, file, _facets(definition))
    tx.catalog.definitions[job_id, columns["version"]] = definition


def _facets(job: Job) -> Iterator[tuple[str, str]]:
    """Yield the (kind, value) pairs by which filters and look-ups find the job."""
    yield "group", job.resource_group
    yield from (("tag", tag) for tag in job.tags)
    yield from (("script", script.path) for script in scripts_of(job))
    for dependency in job.depends_on:
        kind = "cross_upstream" if dependency.offset else "upstream"
        yield kind, dependency.job
        if dependency.match == Match.WINDOW:
            yield "window_upstream", dependency.job
    for node in job.nodes:
        reads, writes = datasets_of(node)
        yield from (("node", node.name), ("type", node.type.value))
        yield from (("reads", name) for name in (*node.inputs, *reads))
        yield from (("writes", name) for name in (*node.outputs, *writes))


def _update_priorities(tx: Tx, project: Project) -> set[str]:
    """Store each job's priority, and return the jobs for which it changed.

    A baseline raises the priority of its jobs and of their same-cycle ancestors.
    """
    priorities = {name: file.job.priority for name, file in project.jobs.items()}
    for baseline in project.settings.baselines:
        for name in baseline.rests_on(lambda key: project.jobs[key].job):
            priorities[name] = max(priorities[name], baseline.priority or 0)
    changed = set()
    for name, priority in priorities.items():
        if tx.job(name).priority != priority:
            tx.update_job(tx.job(name), priority=priority)
            changed.add(name)
    return changed


def _scheduled_between(tx: Tx, job: JobRecord, first: int, last: int) -> list[Instance]:
    found = instances.in_range(tx.db, job.id, first, last)
    return [instance for instance in found if instance.kind == Kind.SCHEDULED]


def _was_handled_early(future: Instance) -> bool:
    """Say whether an operator has run or ended this instance ahead of its time."""
    if future.run.number > 1:
        return True
    return future.status not in UNSTARTED and future.reason != Reason.JOB_STOPPED


def _handled_dates(future: Iterable[Instance]) -> set[date]:
    """Return the dates that a new schedule must not do a second time, if it goes by dates.

    `next_timetable` lets the old schedule keep those that come next. A date further ahead cannot hold
    the new schedule back for so long, so `_replace_future` freezes its new slots.
    """
    return {instance.slot_date for instance in future if _was_handled_early(instance)}


def _obsolete_future(tx: Tx, job: JobRecord) -> list[Instance]:
    future = _scheduled_between(tx, job, tx.now + 1, _END_OF_TIME)
    return [instance for instance in future if not _is_on_schedule(tx, job, instance)]


def future_to_drop(tx: Tx, job: JobRecord) -> list[Instance]:
    """Return the future instances that the job's schedule no longer has, unless they were handled early."""
    return [instance for instance in _obsolete_future(tx, job) if not _was_handled_early(instance)]


def _replace_future(tx: Tx, job: JobRecord) -> None:
    """Drop the future instances that the new schedule does not have. A freeze carries over by date."""
    to_freeze = slots_to_freeze(tx, job)
    drop(tx, future_to_drop(tx, job))
    jobs.update(tx.db, job.id, generated_to=max(tx.now, job.first_slot - 1))
    made = make_scheduled(tx, job, to_freeze)
    move(tx, [instance for instance in made if instance.status == Status.WAITING], Status.FROZEN)


def _is_on_schedule(tx: Tx, job: JobRecord, instance: Instance) -> bool:
    schedule = tx.definition(job).schedule
    if not schedule or not schedule.covers(instance.slot):
        return False
    that_day = job.timetable.on(instance.slot_date)
    return any(slot.at == instance.slot and slot.off_day == instance.off_day for slot in that_day)


def slots_to_freeze(tx: Tx, job: JobRecord) -> list[Slot]:
    """Return the slots that a new schedule adds to dates which were frozen, or handled early."""
    schedule = tx.definition(job).schedule
    if not schedule or job.state == JobState.STOPPED:
        return []
    obsolete = _obsolete_future(tx, job)
    dates = {instance.slot_date for instance in obsolete if instance.status == Status.FROZEN}
    if job.cycle and job.cycle.by_date:
        dates |= _handled_dates(obsolete)
    if not dates:
        return []
    future = _scheduled_between(tx, job, tx.now + 1, _END_OF_TIME)
    taken = {instance.slot for instance in future} - {instance.slot for instance in future_to_drop(tx, job)}
    slots = [slot for day in sorted(dates) for slot in job.timetable.on(day)]
    return [slot for slot in slots if slot.at > tx.now and schedule.covers(slot.at) and slot.at not in taken]


def _leave_removed_groups(tx: Tx) -> None:
    """Move unfinished instances out of the resource groups that the settings no longer have."""
    groups = tx.settings.resource_groups
    for instance in instances.unfinished_outside(tx.db, list(groups)):
        jobs_group = tx.latest_definition(instance).resource_group
        group = jobs_group if jobs_group in groups else "default"
        instances.update(tx.db, [instance], resource_group=group, own_group=False, look_at=AT_ONCE)
