"""Jobs for which so many triggered instances wait that they take no more, and what would make room."""

from batchdeck.model.filters import quoted
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.triggers import MOST_WAITING
from batchdeck.operations.changes.freezes import Unfreeze
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.job_states import ResumeJobs, UnfreezeJobs
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.store import job_lines, triggers
from batchdeck.store.transactions import Tx


def full_jobs(tx: Tx) -> list[JobRecord]:
    found = map(tx.job, triggers.jobs_with_waiting(tx.db, MOST_WAITING))
    return [job for job in found if job.takes_events and tx.actor.sees(job.project)]


def ways_to_drain(tx: Tx, job: JobRecord) -> list[str]:
    """Return the commands that let them run or tell why they do not, and then one that gives them up."""
    itself = JobTargets((job.name,))
    if job.state == JobState.FROZEN:
        return [UnfreezeJobs(itself).command()]
    triggered = f"job:{quoted(job.name)} kind:triggered"
    first = job_lines.first_event(tx.db, job.id)
    if first is None:
        return [Unfreeze(Targets(where=f"{triggered} status:frozen"), run=True).command()]
    give_up = Stop(Targets(where=f"{triggered} status:waiting")).command()
    if job.state == JobState.PAUSED:
        return [ResumeJobs(itself).command(), give_up]
    return [f"batchdeck why {first.id}", give_up]
