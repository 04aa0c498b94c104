"""What an upgrade does once the tables are migrated, as it takes today's rules."""

from batchdeck.model.instances import Kind
from batchdeck.model.needs import Link
from batchdeck.scheduling.dependencies import work_out_again
from batchdeck.store import agenda, instances, jobs, state
from batchdeck.store.transactions import Tx


def finish_upgrade(tx: Tx, from_revision: str | None) -> None:
    """Give the waiting work of a store of format 0001 the needs of the present `match: auto`."""
    if from_revision != "0001":
        return
    state.update(tx.db, tx.state, upgraded_at=tx.now)
    for job in jobs.matching(tx.db):
        if job.removed or not tx.definition(job).depends_on:
            continue
        waiting = instances.not_started(tx.db, job.id)
        scheduled = [instance for instance in waiting if instance.kind == Kind.SCHEDULED]
        work_out_again(tx, scheduled, keeping=[Link.ORDER])
        agenda.wake_job(tx.db, job.id)
