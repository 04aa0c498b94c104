"""Making a triggered instance. Every kind of trigger records its event in the same transaction."""

from collections.abc import Mapping
from datetime import date

from batchdeck.model.instances import Instance, Kind, Run
from batchdeck.model.jobs import JobRecord
from batchdeck.model.slots import Slot
from batchdeck.model.times import ONE_DAY, local
from batchdeck.model.triggers import MOST_WAITING, TriggeredBy
from batchdeck.scheduling.generation import draft, first_status, make
from batchdeck.store import triggers
from batchdeck.store.transactions import Tx


def room_for(tx: Tx, job: JobRecord) -> int:
    """Return how many more triggered instances of the job may wait."""
    return max(MOST_WAITING - triggers.count_waiting(tx.db, job.id), 0)


def slot_of_now(tx: Tx, job: JobRecord) -> Slot:
    return Slot(tx.now, local(tx.now, job.zone_at(tx.now)).date(), 0, off_day=False)


def fire(
    tx: Tx,
    job: JobRecord,
    triggered_by: TriggeredBy,
    *,
    params: Mapping[str, str] | None = None,
    biz_date: date | None = None,
) -> Instance:
    """Store an instance that is due now. Without `biz_date`, it has that of a slot at this moment."""
    slot = slot_of_now(tx, job)
    if biz_date:
        slot = slot._replace(day=biz_date + ONE_DAY)
    run = Run(overrides=dict(params or {}) or None, ignore_time=True)
    status = first_status(job)
    instance = draft(tx, job, slot, Kind.TRIGGERED, status=status, run=run, triggered_by=triggered_by)
    [made] = make(tx, [(slot, instance)])
    return made
