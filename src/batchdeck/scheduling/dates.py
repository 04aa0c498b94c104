"""The dates that an instance's nodes and waits are given."""

from batchdeck.model.instances import Instance
from batchdeck.model.intervals import (
    BIZ_DATE,
    INTERVAL_END,
    INTERVAL_START,
    SCHEDULED_AT,
    Interval,
    interval_until,
)
from batchdeck.model.times import iso
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def interval_of(tx: Tx, instance: Instance) -> Interval:
    """Return the instance's interval. A subjob works on its caller's data, so it has its caller's."""
    parent = instances.parent_of(tx.db, instance)
    if parent:
        return interval_of(tx, parent)
    return interval_until(instance.slot, tx.job(instance.job_id).timetable, tx.zone_of(instance))


def date_variables(tx: Tx, instance: Instance) -> dict[str, str]:
    interval = interval_of(tx, instance)
    return {
        SCHEDULED_AT: iso(instance.slot, tx.zone_of(instance)),
        BIZ_DATE: instance.biz_date.isoformat(),
        INTERVAL_START: interval.start,
        INTERVAL_END: interval.end,
    }
