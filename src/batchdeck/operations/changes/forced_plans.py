"""A freeze's plan names the planned backfills and tasks whose --force will pass it."""

from collections.abc import Iterator, Sequence

from batchdeck.model.backfills import BackfillSpec, Planned, PlannedStatus
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.jobs import JobRecord
from batchdeck.model.periods import range_of
from batchdeck.model.text import first_few
from batchdeck.model.times import local
from batchdeck.operations.changes.planned import PausePlanned
from batchdeck.operations.changes.tasks import RemoveTasks
from batchdeck.operations.request import Change
from batchdeck.scheduling.backfills import jobs_of, subjobs_run_by
from batchdeck.store import backfills
from batchdeck.store.transactions import Tx

_TO_COME = (PlannedStatus.PENDING, PlannedStatus.PAUSED, PlannedStatus.SUBMITTING)


def notes_on_forced_plans(tx: Tx, freezes: Sequence[Change]) -> Iterator[str]:
    """Yield a note for each that may run what these changes freeze: whole jobs, or single slots."""
    firings = [firing for firing in backfills.all_planned(tx.db, _TO_COME) if firing.spec.force]
    tasks = [task for task in backfills.all_tasks(tx.db) if task.cron and task.spec.force]
    for firing in firings:
        yield from _note(tx, f"planned backfill {firing.name}", firing.spec, freezes, _advice_on(firing))
    for task in tasks:
        advice = f"To prevent that: {RemoveTasks((task.name,)).command()}"
        yield from _note(tx, f"task {task.name}", task.spec, freezes, advice)


def _advice_on(firing: Planned) -> str:
    if firing.status == PlannedStatus.PENDING:
        return f"To prevent that: {PausePlanned((firing.id,)).command()}"
    return f"It is {firing.status} now."


def _note(tx: Tx, name: str, spec: BackfillSpec, freezes: Sequence[Change], advice: str) -> Iterator[str]:
    try:
        covered = jobs_of(tx, spec)
    except BatchdeckError:  # it will not start at all
        return
    job_ids = {job.id for job in covered}.union(*(subjobs_run_by(tx, job) for job in covered))
    passed = [
        change.name
        for change in freezes
        if change.job and change.job.id in job_ids and _may_cover(tx, spec, change.job, change.slot)
    ]
    if not passed:
        return
    if tx.actor.sees(covered[0].project):
        yield f"The {name} has --force, so it may run {first_few(passed)} all the same. {advice}"
    else:
        yield f"A backfill planned in another project has --force, so it may run {first_few(passed)} too."


def _may_cover(tx: Tx, spec: BackfillSpec, job: JobRecord, slot: int | None) -> bool:
    """Say whether the slot is on one of the backfill's dates. Those of `--last` move on with time."""
    if slot is None or spec.period is None:
        return True
    root = tx.job(spec.job)
    wanted = range_of(root, spec.period, tx.now)
    first, last = (local(moment, root.zone_at(moment)).date() for moment in (wanted.first, wanted.last))
    return first <= local(slot, job.zone_at(slot)).date() <= last
