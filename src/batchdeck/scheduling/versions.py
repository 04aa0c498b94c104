"""Moving an instance that has not started to the latest version of its job."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.instances import CANCELED_BY_UPSTREAM, SLOT_KINDS, Instance, InstanceChanges
from batchdeck.model.needs import Link, Need, NeededSlot
from batchdeck.model.new_versions import keeps_every_state, states_carried_over
from batchdeck.scheduling.dependencies import needs_of, slot_of, work_out_again
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx


def latest_needs(tx: Tx, instance: Instance, stored: Sequence[Need]) -> list[Need]:
    """Return the needs that it has once it takes its job's latest version."""
    if instance.kind not in SLOT_KINDS:
        return list(stored)
    job = tx.job(instance.job_id)
    order = [need for need in stored if need.link == Link.ORDER]
    return order + needs_of(tx, job, slot_of(job, instance), instance.kind)


def facts_on_return(tx: Tx, canceled: Instance) -> StoredFacts:
    """Return the facts of an instance that its upstream canceled, once it is back on the latest version."""
    job = tx.job(canceled.job_id)
    dry_run = tx.definition(job).is_dry_run(off_day=canceled.off_day)
    facts = StoredFacts(tx, replace(canceled, version=job.version, dry_run=dry_run))
    facts.needs = latest_needs(tx, canceled, tx.needs_of(canceled))
    return facts


def unmet_ahead(tx: Tx, instance: Instance) -> list[NeededSlot]:
    """Return the slots that hold it back, and those that will if it comes back from its upstream's cancel.

    They differ if a deploy has changed its needs since it was canceled.
    """
    slots = StoredFacts(tx, instance).unmet()
    if instance.reason not in CANCELED_BY_UPSTREAM:
        return slots
    known = {(slot.need.upstream_id, slot.at) for slot in slots}
    on_return = facts_on_return(tx, instance).unmet()
    return slots + [slot for slot in on_return if (slot.need.upstream_id, slot.at) not in known]


def take_latest_version(
    tx: Tx, unstarted: Sequence[Instance], *, keeping: Sequence[Link] = (Link.ORDER,)
) -> None:
    """Move instances to their jobs' latest versions, and work out their needs again."""
    updates = []
    for instance in unstarted:
        _carry_nodes_over(tx, instance)
        changes = _from_latest_version(tx, instance)
        if instances.differs(instance, changes):
            updates.append((instance, changes))
    instances.update_each(tx.db, updates)
    work_out_again(tx, [instance for instance in unstarted if instance.kind in SLOT_KINDS], keeping=keeping)


def _carry_nodes_over(tx: Tx, unstarted: Instance) -> None:
    if not unstarted.run.flow_revision or unstarted.version == tx.job(unstarted.job_id).version:
        return
    old, new = tx.written_graph_of(unstarted), tx.latest_definition(unstarted).graph
    if keeps_every_state(old, new):
        return
    states = nodes.states(tx.db, unstarted.id)
    carried = states_carried_over(states, old, new)
    if carried != states:
        nodes.clear(tx.db, [unstarted.id])
        nodes.save(tx.db, ((unstarted.id, state) for state in carried))


def on_latest_version(tx: Tx, unstarted: Instance) -> Instance:
    """Return the instance as `take_latest_version` leaves it, for a plan to suppose."""
    changes = _from_latest_version(tx, unstarted)
    return replace(
        unstarted,
        version=changes["version"],
        priority=changes["priority"],
        resource_group=changes["resource_group"],
        dry_run=changes["dry_run"],
        run=replace(unstarted.run, wait_arrived=changes["wait_arrived"]),
    )


def _from_latest_version(tx: Tx, instance: Instance) -> InstanceChanges:
    from batchdeck.scheduling.waits import has_seen_targets  # slow to import, and `emit` does without

    job = tx.job(instance.job_id)
    definition = tx.definition(job)
    changes = InstanceChanges(
        version=job.version,
        priority=job.priority,
        resource_group=definition.resource_group,
        dry_run=definition.is_dry_run(off_day=instance.off_day),
        wait_arrived=has_seen_targets(tx, instance),
    )
    if instance.own_priority:
        changes["priority"] = instance.priority
    if instance.own_group and instance.resource_group in tx.settings.resource_groups:
        changes["resource_group"] = instance.resource_group
    return changes
