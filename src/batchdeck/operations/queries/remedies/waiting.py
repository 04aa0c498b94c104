"""Remedies for the blockers of an instance that waits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from batchdeck.diagnosis.unwatched import lacks_only_a_look
from batchdeck.diagnosis.waits import awaited
from batchdeck.model.blockers import Blocker
from batchdeck.model.holds import Hold
from batchdeck.model.instances import BlockerKind, Instance
from batchdeck.model.policies import Catchup
from batchdeck.operations.changes.adjustments import Confirm, Expedite, Release
from batchdeck.operations.changes.engine import ResumeEngine
from batchdeck.operations.changes.holds import LiftHolds
from batchdeck.operations.changes.job_states import ResumeJobs
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.operations.queries.advice import Deliver, Remedy
from batchdeck.scheduling.deciding import is_missed
from batchdeck.scheduling.places import groups_awaited
from batchdeck.store.transactions import Tx

_TAKING_TIME = (BlockerKind.TIME, BlockerKind.HOLD, BlockerKind.UPSTREAM, BlockerKind.PAST, BlockerKind.TURN)
_LOOKED_FOR_LAST = (BlockerKind.WAIT_FOR, BlockerKind.RESOURCES)


def worth_clearing(found: Sequence[Blocker]) -> list[Blocker]:
    """Drop a file and a place while it waits for its time, upstream or turn, as they may yet come."""
    if any(blocker.kind in _TAKING_TIME for blocker in found):
        return [blocker for blocker in found if blocker.kind not in _LOOKED_FOR_LAST]
    return list(found)


def for_blocker(tx: Tx, cause: Instance, targets: Targets, blocker: Blocker) -> Iterator[Remedy]:
    match blocker.kind:
        case BlockerKind.ENGINE_PAUSED:
            yield Remedy(ResumeEngine(tx.state.paused_alone(cause.resource_group)))
        case BlockerKind.JOB_PAUSED:
            yield _resuming(tx, cause)
        case BlockerKind.HOLD:
            yield lifting(blocker.holds)
        case BlockerKind.CONFIRM:
            yield Remedy(Confirm(targets))
        case BlockerKind.WAIT_FOR if not lacks_only_a_look(tx, replace(cause, waiting_for=blocker.kind)):
            yield _without_waiting(tx, cause, targets)
        case BlockerKind.RESOURCES:
            of_nodes = [group for group in groups_awaited(tx, cause) if group != cause.resource_group]
            paused = [group for group in of_nodes if tx.state.paused_alone(group)]
            if paused:
                yield Remedy(ResumeEngine(paused[0]))
            elif not cause.run.expedited:
                yield Remedy(Expedite(targets))


def lifting(holds: Sequence[Hold]) -> Remedy:
    return Remedy(LiftHolds(tuple(hold.name for hold in holds)), "frees all else that is held, too")


def _resuming(tx: Tx, cause: Instance) -> Remedy:
    """Return the way to resume the cause's job that does not give the cause up as missed."""
    job = tx.job(cause.job_id)
    resume = ResumeJobs(JobTargets((job.name,)))
    schedule = tx.schedule_of(job)
    if schedule and cause.is_overdue(tx.now) and is_missed(job, schedule, cause, schedule.catchup, tx.now):
        return Remedy(replace(resume, catchup=Catchup.ALL), "its own `catchup` would give up this slot")
    return Remedy(resume)


def _without_waiting(tx: Tx, cause: Instance, targets: Targets) -> Remedy:
    release = Release(targets, ignore_files=True)
    missing = awaited(tx, cause)
    if all(target.path for target in missing):
        return Remedy(release, alternative=Deliver(missing))
    return Remedy(release, "runs without waiting")
