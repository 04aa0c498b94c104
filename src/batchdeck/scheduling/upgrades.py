"""Bringing a store of an older release to this one: its tables, and then what takes today's rules."""

from batchdeck.model.errors import OlderReleaseRuns
from batchdeck.model.instances import Kind
from batchdeck.model.needs import Link
from batchdeck.model.text import first_few
from batchdeck.scheduling.dependencies import work_out_again
from batchdeck.scheduling.presence import SILENT_AFTER, engine_is_running, host_of
from batchdeck.store import agenda, instances, jobs, remote, state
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
    """Give the waiting work of a store of format 0001 the needs of the present `match: auto`."""
    if from_revision != "0001":
        return
    state.update(tx.db, tx.state, upgraded_at=tx.now)
    every_job = jobs.matching(tx.db)
    for number, job in enumerate(every_job, start=1):
        progress.stage = f"checking the waiting work of job {number:,} of {len(every_job):,}"
        if job.removed or not tx.definition(job).depends_on:
            continue
        waiting = instances.not_started(tx.db, job.id)
        scheduled = [instance for instance in waiting if instance.kind == Kind.SCHEDULED]
        work_out_again(tx, scheduled, keeping=[Link.ORDER])
        agenda.wake_job(tx.db, job.id)
