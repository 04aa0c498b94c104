"""Moving an instance that has not started to the latest version of its job."""

from collections.abc import Sequence

from batchdeck.model.instances import SLOT_KINDS, Instance, InstanceChanges
from batchdeck.model.needs import Link
from batchdeck.scheduling.dependencies import work_out_again
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def has_seen_target(tx: Tx, instance: Instance) -> bool:
    """Say whether it has seen the target that its job's latest version waits for."""
    if not instance.run.wait_arrived:
        return False
    seen, wanted = tx.definition(instance).wait_for, tx.latest_definition(instance).wait_for
    return seen is not None and wanted is not None and seen.config == wanted.config


def take_latest_version(
    tx: Tx, unstarted: Sequence[Instance], *, keeping: Sequence[Link] = (Link.ORDER,)
) -> None:
    """Move instances to their jobs' latest versions, and work out their needs again."""
    updates = []
    for instance in unstarted:
        changes = _from_latest_version(tx, instance)
        if instances.differs(instance, changes):
            updates.append((instance, changes))
    instances.update_each(tx.db, updates)
    work_out_again(tx, [instance for instance in unstarted if instance.kind in SLOT_KINDS], keeping=keeping)


def _from_latest_version(tx: Tx, instance: Instance) -> InstanceChanges:
    job = tx.job(instance.job_id)
    definition = tx.definition(job)
    changes = InstanceChanges(
        version=job.version,
        priority=job.priority,
        resource_group=definition.resource_group,
        dry_run=definition.is_dry_run(off_day=instance.off_day),
        wait_arrived=has_seen_target(tx, instance),
    )
    if instance.own_priority:
        changes["priority"] = instance.priority
    if instance.own_group and instance.resource_group in tx.settings.resource_groups:
        changes["resource_group"] = instance.resource_group
    return changes
