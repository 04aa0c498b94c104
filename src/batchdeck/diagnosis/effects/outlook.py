"""What holds an instance back in one supposed state of the store."""

from batchdeck.diagnosis.effects.dependants import Dependants, is_in_line
from batchdeck.model.blockers import unmet_needs
from batchdeck.model.instances import Instance, Status
from batchdeck.model.needs import NeededSlot, cancel_reason
from batchdeck.model.policies import Overlap
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.supposing import SupposedTx
from batchdeck.scheduling.versions import facts_on_return


class Outlook:
    """Asks only about other instances: time, confirmations and places are no plan's doing."""

    def __init__(self, tx: SupposedTx, dependants: Dependants) -> None:
        self.tx = tx
        self._dependants = dependants
        self._holding: dict[int, list[NeededSlot]] = {}
        self._first_held_event: dict[int, int | None] = {}  # by job id
        self._first_open_rank: dict[int, int | None] = {}

    def is_held(self, instance: Instance) -> bool:
        awaits_turn = self._waits_for_earlier_date(instance) or self.is_behind_a_held_event(instance)
        return awaits_turn or bool(self.holding(instance))

    def is_behind_a_held_event(self, instance: Instance) -> bool:
        if not instance.is_first_triggered_run:
            return False
        if self.tx.definition(self.tx.supposed(instance)).overlap == Overlap.ALLOW:
            return False
        if instance.job_id not in self._first_held_event:
            events = map(self.tx.supposed, self._dependants.events(instance.job_id))
            in_line = (event for event in events if event.is_first_triggered_run)  # a rerun has left it
            held = (event.id for event in in_line if _waits_to_start(event) and self.holding(event))
            self._first_held_event[instance.job_id] = next(held, None)
        first = self._first_held_event[instance.job_id]
        return first is not None and first < instance.id

    def holding(self, instance: Instance) -> list[NeededSlot]:
        """Return the needed slots that keep it from starting. The answer is remembered."""
        if instance.id not in self._holding:
            facts = self.facts(instance)
            if facts.instance.finished and not cancel_reason(facts.unmet_upstream()):
                facts = facts_on_return(self.tx, facts.instance)
            found = unmet_needs(facts)
            self._holding[instance.id] = [slot for blocker in found for slot in blocker.slots]
        return self._holding[instance.id]

    def facts(self, instance: Instance) -> StoredFacts:
        return StoredFacts(self.tx, self.tx.supposed(instance))

    def _waits_for_earlier_date(self, instance: Instance) -> bool:
        if not instance.backfill_id or not is_in_line(instance):
            return False
        if instance.backfill_id not in self._first_open_rank:
            members = map(self.tx.supposed, self._dependants.open_members(instance.backfill_id))
            ranks = [self._dependants.open_rank(member) or 0 for member in members if not member.successful]
            self._first_open_rank[instance.backfill_id] = min(ranks, default=None)
        first = self._first_open_rank[instance.backfill_id]
        return first is not None and first < instance.run.rank


def _waits_to_start(event: Instance) -> bool:
    """One that waits with a paused node is supposed as paused, but keeps its place in line."""
    return event.status in (Status.WAITING, Status.PAUSED) and not event.has_run
