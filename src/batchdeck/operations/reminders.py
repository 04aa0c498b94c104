"""A plan that undoes a pause or a freeze, or runs a job in spite of one, first quotes its note."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from batchdeck.diagnosis.holds import Hold, hold_on_node, hold_on_planned, holds_on_instances, holds_on_job
from batchdeck.model.backfills import Planned, PlannedStatus
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.text import first_few, one_line
from batchdeck.model.times import near
from batchdeck.operations.request import Change, Plan
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_BOUND_TO_RUN = (
    Status.WAITING,
    Status.RUNNING,
    NodeStatus.WAITING,
    NodeStatus.RUNNING,
    PlannedStatus.PENDING,
)


def find_holds(tx: Tx, changes: Sequence[Change]) -> None:
    """Give each change the holds that it would end, and those on the jobs that it would run."""
    moves = [change for change in changes if change.before != change.after]
    for change, hold in _holds_ended(tx, moves):
        if hold:
            change.holds[hold] = change.name
    holds_passed = cache(partial(_holds_on_job_and_subjobs, tx))
    for change in changes:
        if change.job and change.after in _BOUND_TO_RUN:
            for hold, job_name in holds_passed(change.job.name).items():
                change.holds.setdefault(hold, job_name)


def remind_of_holds(tx: Tx, plan: Plan) -> None:
    """Put a note at the head of the plan for each hold of its changes."""
    names_by_hold: dict[Hold, list[str]] = {}
    for change in plan.changes:
        for hold, name in change.holds.items():
            names_by_hold.setdefault(hold, []).append(name)
    plan.notes[:0] = [_reminder(tx, names, hold) for hold, names in names_by_hold.items()]


def _reminder(tx: Tx, names: Sequence[str], hold: Hold) -> str:
    what = first_few(list(dict.fromkeys(names)))
    when = near(hold.at, tx.now, tx.settings.timezone)
    return f'{hold.by} put {what} on hold ({when}): "{one_line(hold.note)}"'


def _holds_on_job_and_subjobs(tx: Tx, job_name: str) -> dict[Hold, str]:
    def subjobs_of(name: str) -> list[str]:
        return list(tx.definition(tx.job(name)).subjobs)

    holds = {}
    for name in sorted({job_name, *reachable([job_name], subjobs_of)}):
        job = tx.job(name)
        if tx.actor.sees(job.project):
            holds.update(dict.fromkeys(holds_on_job(tx, job), name))
    return holds


def _holds_ended(tx: Tx, moves: Sequence[Change]) -> Iterator[tuple[Change, Hold | None]]:
    held = {}
    for change in moves:
        if isinstance(change.subject, JobRecord):
            yield from ((change, hold) for hold in holds_on_job(tx, change.subject))
        elif isinstance(change.subject, Planned):
            yield change, hold_on_planned(tx, change.subject)
        elif change.instance_id and change.before is NodeStatus.PAUSED:
            yield change, hold_on_node(tx, change.instance_id, change.subject.name)
        elif change.instance_id and (change.before is Status.FROZEN or change.before is Status.PAUSED):
            held[change.instance_id] = change
    for instance_id, hold in holds_on_instances(tx, instances.by_ids(tx.db, held)).items():
        yield held[instance_id], hold
