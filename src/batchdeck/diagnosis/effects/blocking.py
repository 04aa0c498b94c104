"""Following what a change leaves for a person to clear, down through all that waits for it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from batchdeck.diagnosis.effects.dependants import Dependants, each_once
from batchdeck.diagnosis.effects.outlook import Outlook
from batchdeck.model.blockers import is_held_by_job_pause
from batchdeck.model.instances import Instance, Reason, Status
from batchdeck.model.jobs import JobState
from batchdeck.model.needs import NeededSlot, beyond_hope, cancel_reason
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.supposing import Supposition

_HALTED = (Status.PAUSED, Status.ABNORMAL)
_NEED_A_PERSON = (Status.FAILED, Status.CANCELED, Status.FROZEN, *_HALTED)


def pass_on_cancellations(
    nearest: Sequence[Instance], before: Outlook, after: Outlook, dependants: Dependants
) -> list[Instance]:
    """Return what the engine will cancel for its upstream, at any distance, and suppose that in `after`."""
    canceled: list[Instance] = []
    candidates = nearest
    while candidates:
        level = []
        for instance in candidates:
            facts = after.facts(instance)
            reason = _reason_to_cancel(facts)
            if reason and not cancel_reason(before.facts(instance).unmet_upstream()):
                level.append(replace(facts.instance, status=Status.CANCELED, reason=reason))
        after.tx.put(level)
        canceled += level
        candidates = dependants.by_needs(level)
    return canceled


def _reason_to_cancel(facts: StoredFacts) -> Reason | None:
    instance = facts.instance
    if instance.status != Status.WAITING or not instance.is_due(facts.now) or is_held_by_job_pause(facts):
        return None
    return cancel_reason(facts.unmet_upstream())


class Blocking:
    """An *obstacle* is a slot that the supposition leaves in need of a person. What it holds is blocked."""

    def __init__(
        self, supposition: Supposition, before: Outlook, after: Outlook, dependants: Dependants
    ) -> None:
        self._before = before
        self._after = after
        self._dependants = dependants
        self._changed = supposition.changed
        self._changed_ids = {instance.id for instance in supposition.changed}
        self._revised_ids = {instance.id for instance in (*supposition.revised, *supposition.returning)}
        self._job_states: dict[int, JobState] = {}  # of the jobs that get another state
        for job in supposition.jobs:
            stored = before.tx.find_job(job.id)
            if stored is None or stored.state != job.state:
                self._job_states[job.id] = job.state
        self._blocked: dict[int, Instance] = {}
        self._lowest_rank: dict[int, int] = {}  # by backfill, of the dates that are stuck

    def spread_from(self, nearest: Sequence[Instance], canceled: Sequence[Instance]) -> dict[int, Instance]:
        """Return the blocked instances by id, nearest first."""
        stuck = [instance for instance in self._changed if instance.status in _NEED_A_PERSON]
        stuck = self._dependants.members_with_new_status(stuck)
        level = [*filter(self._meets_obstacle, nearest), *canceled, *self._behind(stuck)]
        while level:
            fresh = self._add(level)
            # Later dates go first, which spares a large backfill the look at their needs.
            fresh += self._add(self._behind(fresh))
            later_events = self._dependants.later_events(fresh)
            fresh += self._add(filter(self._after.is_behind_a_held_event, later_events))
            others = (other for other in self._dependants.by_needs(fresh) if other.id not in self._blocked)
            level = list(filter(self._waits_for_blocked, others))
        return self._blocked

    def _add(self, found: Iterable[Instance]) -> list[Instance]:
        """Count these as blocked, and return those that were not yet."""
        fresh = each_once(instance for instance in found if instance.id not in self._blocked)
        self._blocked |= {instance.id: instance for instance in fresh}
        return fresh

    def _behind(self, stuck: Sequence[Instance]) -> list[Instance]:
        """Return the later dates of these instances' backfills, unless an earlier date already holds them."""
        found = []
        for member in stuck:
            rank = self._dependants.open_rank(member)
            if rank is None or not member.backfill_id:
                continue
            if rank < self._lowest_rank.get(member.backfill_id, rank + 1):
                self._lowest_rank[member.backfill_id] = rank
                found += self._dependants.later_dates(member.backfill_id, rank)
        return found

    def _waits_for_blocked(self, instance: Instance) -> bool:
        return any(slot.answer and slot.answer.id in self._blocked for slot in self._after.holding(instance))

    def _meets_obstacle(self, instance: Instance) -> bool:
        holding = self._after.holding(instance)
        if any(slot.answer and slot.answer.id in self._changed_ids for slot in beyond_hope(holding)):
            return True
        if instance.id in self._revised_ids and self._comes_to_need_an_obstacle(instance):
            return True
        return any(map(self._is_halted, holding))

    def _comes_to_need_an_obstacle(self, instance: Instance) -> bool:
        """Say whether its new version adds a need for a slot that only a person can make good."""
        held_by = {(slot.need.upstream_id, slot.at) for slot in self._before.holding(instance)}
        hopeless = beyond_hope(self._after.holding(instance))
        return any((slot.need.upstream_id, slot.at) not in held_by for slot in hopeless)

    def _is_halted(self, slot: NeededSlot) -> bool:
        """Say whether the supposition pauses the slot's instance, or keeps its job from running it."""
        state = self._job_states.get(slot.need.upstream_id, JobState.ACTIVE)
        answer = slot.answer
        if answer is None:
            if state == JobState.FROZEN and slot.need.on_failure == OnUpstreamFailure.CONTINUE:
                return False  # it will be made frozen, which this dependant tolerates
            return state != JobState.ACTIVE and slot.at > self._after.tx.now
        if answer.id not in self._changed_ids:
            return False
        if answer.status == Status.WAITING:
            return state == JobState.PAUSED and answer.is_automatic
        return answer.status in _HALTED
