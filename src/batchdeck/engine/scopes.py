"""What an engine attends to: the whole home, or the one instance of a `run --wait`."""

from typing import Protocol

from batchdeck.model.fairness import QueueHeads
from batchdeck.model.instances import Instance
from batchdeck.model.times import has_come, soonest
from batchdeck.scheduling.families import with_subjobs
from batchdeck.scheduling.places import queues_of
from batchdeck.store import agenda, instances
from batchdeck.store.agenda import Times
from batchdeck.store.transactions import Tx

_REPAIRS_SHARE = 4  # of the looks of a pass that live work could fill, one in so many


class Scope(Protocol):
    alone: bool  # the engine runs one instance, and no other

    def times(self, tx: Tx) -> Times:
        """Return when each sort of work is next due."""

    def due(self, tx: Tx, times: Times, most: int) -> list[int]:
        """Return the ids of the instances to look at now, the most urgent first."""

    def queue_heads(self, tx: Tx, group: str, *, besides_reruns: bool) -> QueueHeads:
        """Return who is first in line for the group's places, perhaps without reruns with relatives."""


class WholeHome:
    alone = False

    def times(self, tx: Tx) -> Times:
        return agenda.next_times(tx.db)

    def due(self, tx: Tx, times: Times, most: int) -> list[int]:
        live_is_due = has_come(times.live, tx.now)
        repairs_are_due = has_come(times.repairs, tx.now)
        if live_is_due or repairs_are_due:
            agenda.ring_timers(tx.db, tx.now)
        ids: list[int] = []
        if live_is_due:
            kept_for_repairs = most // _REPAIRS_SHARE if repairs_are_due else 0
            ids += agenda.due(tx.db, tx.now, most - kept_for_repairs, repair=False)
        if repairs_are_due:
            ids += agenda.due(tx.db, tx.now, most - len(ids), repair=True)
        return ids

    def queue_heads(self, tx: Tx, group: str, *, besides_reruns: bool) -> QueueHeads:
        return agenda.queue_heads(tx.db, group, besides_reruns=besides_reruns)


class OneInstance:
    """An instance with its subjobs. Nothing is generated, planned or submitted."""

    alone = True

    def __init__(self, instance_id: int) -> None:
        self._root = instance_id

    def times(self, tx: Tx) -> Times:
        first_look = soonest(*(member.watch.look_at for member in self._family(tx)))
        return Times(first_look, repairs=None, generation=None, planning=None, submission=None, turns=None)

    def due(self, tx: Tx, times: Times, most: int) -> list[int]:
        return [member.id for member in self._family(tx) if has_come(member.watch.look_at, tx.now)]

    def queue_heads(self, tx: Tx, group: str, *, besides_reruns: bool) -> QueueHeads:
        for member in self._family(tx):
            if member.watch.queued and group in queues_of(member):
                return QueueHeads(live=member.id)
        return QueueHeads()

    def _family(self, tx: Tx) -> list[Instance]:
        root = instances.find(tx.db, self._root)
        return with_subjobs(tx, root) if root else []
