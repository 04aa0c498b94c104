"""Instances by name. Those of other projects stay a count."""

from collections.abc import Sequence

from batchdeck.model.instances import Instance
from batchdeck.model.refs import slot_ref
from batchdeck.model.text import elsewhere, first_few, non_empty
from batchdeck.store.transactions import Tx


def name_of(tx: Tx, instance: Instance) -> str:
    """Return its job and slot, with its id if it has one and is not the slot's standing instance."""
    name = slot_ref(tx.job(instance.job_id), instance.slot)
    if instance.standing or not instance.id:
        return name
    return f"{name} #{instance.id}"


def job_as_seen(tx: Tx, name: str) -> str:
    """Return the job's name, or words in its place if the actor may not see it."""
    if tx.actor.sees(tx.job(name).project):
        return name
    return "a job in another project"


def names_of(tx: Tx, others: Sequence[Instance]) -> str:
    """Return the first few names, and how many more there are."""
    seen = [other for other in others if tx.actor.sees(tx.job(other.job_id).project)]
    first = [name_of(tx, other) for other in seen[:3]]
    return listed_with_hidden(first, seen=len(seen), hidden=len(others) - len(seen))


def listed_with_hidden(first: list[str], *, seen: int, hidden: int) -> str:
    """Return the first names, with counts of the others that the actor sees and does not see."""
    return " and ".join(non_empty(first_few(first, total=seen), elsewhere(hidden, "instance")))
