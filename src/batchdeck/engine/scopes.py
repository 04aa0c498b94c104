"""What an engine attends to: the whole home, or the one instance of a `run --wait`."""

from batchdeck.model.instances import Instance
from batchdeck.model.times import soonest
from batchdeck.store import agenda, instances
from batchdeck.store.agenda import Times
from batchdeck.store.transactions import Tx

_REPAIRS_SHARE = 4  # of the looks of a pass that live work could fill, one in so many


class WholeHome:
    alone = False

    def times(self, tx: Tx) -> Times:
        return agenda.next_times(tx.db)

    def due(self, tx: Tx, times: Times, most: int) -> list[int]:
        live, repairs = (at is not None and at <= tx.now for at in (times.live, times.repairs))
        if live or repairs:
            agenda.ring_timers(tx.db, tx.now)
        reserved = most // _REPAIRS_SHARE if repairs else 0
        ids = agenda.due(tx.db, tx.now, most - reserved, repair=False) if live else []
        return ids + (agenda.due(tx.db, tx.now, most - len(ids), repair=True) if repairs else [])

    def next_in_queue(self, tx: Tx, group: str, *, repairs_first: bool) -> tuple[int | None, bool]:
        """The instance, and whether a repair waits behind it."""
        heads = agenda.queue_heads(tx.db, group)
        ordinary = (heads.repair, heads.live) if repairs_first else (heads.live, heads.repair)
        first = next(filter(None, (heads.expedited, heads.expedited_repair, *ordinary)), None)
        return first, heads.repair is not None and first != heads.repair


class OneInstance(WholeHome):
    alone = True

    def __init__(self, instance_id: int) -> None:
        self._root = instance_id

    def _family(self, tx: Tx) -> list[Instance]:
        family = instances.by_ids(tx.db, [self._root])
        for member in family:  # grows
            family += [child for child in instances.children(tx.db, member.id) if not child.finished]
        return family

    def times(self, tx: Tx) -> Times:
        first = soonest(*(one.watch.look_at for one in self._family(tx)))
        return Times(first, None, None, None, None, None)

    def due(self, tx: Tx, times: Times, most: int) -> list[int]:
        return [
            one.id
            for one in self._family(tx)
            if one.watch.look_at is not None and one.watch.look_at <= tx.now
        ]

    def next_in_queue(self, tx: Tx, group: str, *, repairs_first: bool) -> tuple[int | None, bool]:
        return next(
            (one.id for one in self._family(tx) if one.watch.queued and one.resource_group == group), None
        ), False
