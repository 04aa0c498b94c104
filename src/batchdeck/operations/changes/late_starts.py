"""What a deploy's plan says of jobs that need upstream slots which come later than their own."""

from collections.abc import Collection

from batchdeck.diagnosis.blockers import cannot_start_before
from batchdeck.model.definitions import Job
from batchdeck.model.matching import needed_slots
from batchdeck.model.renames import renamed_definition
from batchdeck.model.settings import Project
from batchdeck.model.slots import Timetable
from batchdeck.model.text import count
from batchdeck.model.times import local
from batchdeck.scheduling.deployments import Deployment
from batchdeck.store.transactions import Tx

_MOST_NOTES = 5


def notes_on_late_starts(tx: Tx, deployment: Deployment) -> list[str]:
    """Name the jobs that this deploy leaves unable to start at their time, once for each."""
    project = deployment.project
    with_other_links = {name for name in deployment.edited if _has_other_dependencies(tx, deployment, name)}
    retimed = deployment.added | deployment.rescheduled | with_other_links
    notes = []
    for name in sorted(project.jobs):
        job = project.jobs[name].job
        if _is_affected(job, retimed) and (note := _note_on(job, project, tx.now)):
            notes.append(note)
    if len(notes) > _MOST_NOTES:
        rest = count(len(notes) - _MOST_NOTES, "more job")
        return [*notes[:_MOST_NOTES], f"Later upstream slots also hold back {rest}."]
    return notes


def _has_other_dependencies(tx: Tx, deployment: Deployment, name: str) -> bool:
    before = renamed_definition(tx.definition(deployment.before[name]), deployment.new_names)
    return before.depends_on != deployment.project.jobs[name].job.depends_on


def _is_affected(job: Job, retimed: Collection[str]) -> bool:
    return job.name in retimed or any(dependency.job in retimed for dependency in job.depends_on)


def _note_on(job: Job, project: Project, now: int) -> str | None:
    """Say what the job's next slot has to wait for, if that is not due by then."""
    if not job.schedule or not job.depends_on:
        return None
    timetable = Timetable.of(job.schedule.rhythm)
    slot = timetable.next_real(max(now, (job.schedule.start or 0) - 1))
    if slot is None or not job.schedule.covers(slot.at):
        return None
    later = []
    for dependency in job.depends_on:
        schedule = project.jobs[dependency.job].job.schedule
        if schedule:
            needed = needed_slots(dependency, slot, timetable, Timetable.of(schedule.rhythm))
            later += [
                (other.at, dependency.job)
                for other in needed
                if other.at > slot.at and schedule.covers(other.at)
            ]
    if not later:
        return None
    moment, upstream = max(later)
    return (
        f"{job.name} is due at {local(slot.at, job.zone):%H:%M}, but "
        f"{cannot_start_before(moment, slot.at, job.zone)}: it needs that slot of {upstream}."
    )
