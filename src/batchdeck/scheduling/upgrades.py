"""Bringing a store of an older release to this one: its tables, and then what takes today's rules."""

from batchdeck.model.errors import OlderReleaseRuns
from batchdeck.model.instances import SLOT_KINDS, UNDER_WAY, Instance, Kind
from batchdeck.model.needs import Link
from batchdeck.model.text import first_few
from batchdeck.scheduling import guards
from batchdeck.scheduling.dependencies import work_out_again
from batchdeck.scheduling.presence import SILENT_AFTER, engine_is_running, host_of
from batchdeck.store import agenda, backfills, instances, jobs, remote, state
from batchdeck.store.progress import Progress
from batchdeck.store.transactions import Tx


def refuse_beside_older_release(tx: Tx) -> None:
    """Leave the store to an engine or a worker that still runs on it, as neither could go on afterwards.

    The store still has its old format, so this reads only what every format has.
    """
    running = []
    if engine_is_running(tx):
        running.append(f"its engine ({tx.state.mode}, pid {tx.state.pid} on {host_of(tx.state.host or '')})")
    for worker in remote.workers_seen_since(tx.db, tx.now - SILENT_AFTER):
        running.append(f"the worker {worker.name}")
    if running:
        raise OlderReleaseRuns(
            f"The store cannot be upgraded while an older Batchdeck runs on it: {first_few(running)}. "
            "End each with TERM, or close it if it is a dashboard. Running nodes go on."
        )


def finish_upgrade(tx: Tx, from_revision: str | None, progress: Progress) -> None:
    """Bring the unfinished work of a store of format 0001 in line with the present rules."""
    if from_revision != "0001":
        return
    state.update(tx.db, tx.state, upgraded_at=tx.now)
    progress.stage = "checking the unfinished backfills and reruns"
    _carry_over_flags_of_backfills(tx)
    for instance in backfills.unfinished_repairs(tx.db):
        if _was_rerun_by_force(instance) or _was_accepted_despite_a_guard(tx, instance):
            _force(tx, instance)
    _work_out_needs_again(tx, progress)


def _carry_over_flags_of_backfills(tx: Tx) -> None:
    """Format 0001 kept --force and --ignore-files only in a backfill's command."""
    for batch in backfills.all_backfills(tx.db):
        if batch.has_flag("--ignore-files"):
            instances.update(tx.db, backfills.members(tx.db, batch.id), ignore_wait=True)
        if batch.has_flag("--force"):
            for member in backfills.members(tx.db, batch.id):
                if member.run.batch_id == batch.id and not member.successful:
                    _force(tx, member)


def _was_rerun_by_force(instance: Instance) -> bool:
    """Format 0001 shows a rerun's --force only in what it ignores."""
    return instance.run.ignore_time and instance.run.ignore_upstream


def _was_accepted_despite_a_guard(tx: Tx, instance: Instance) -> bool:
    """Say whether a guard would now cancel what 0.1.0 was going to run.

    That release did not ask the guards of subjobs. And a rerun has already taken its slot's result away.
    """
    if instance.run.forced or instance.status in UNDER_WAY:
        return False
    vetoes = guards.against_start(tx, instance)
    if not vetoes:
        return False
    if instance.run.number > 1 and instance.has_own_result:
        return instance.kind != Kind.TEST
    return instance.kind in SLOT_KINDS and all(veto.is_subjob for veto in vetoes)


def _force(tx: Tx, instance: Instance) -> None:
    instances.update(tx.db, [instance], forced=True)
    if instance.status in UNDER_WAY:
        for child in instances.children(tx.db, instance.id):
            if not child.finished:
                _force(tx, child)


def _work_out_needs_again(tx: Tx, progress: Progress) -> None:
    """Give waiting work the needs of the present `match: auto`."""
    every_job = jobs.matching(tx.db)
    for number, job in enumerate(every_job, start=1):
        progress.stage = f"checking the waiting work of job {number:,} of {len(every_job):,}"
        if job.removed or not tx.definition(job).depends_on:
            continue
        waiting = instances.not_started(tx.db, job.id)
        scheduled = [instance for instance in waiting if instance.kind == Kind.SCHEDULED]
        work_out_again(tx, scheduled, keeping=[Link.ORDER])
        agenda.wake_job(tx.db, job.id)
