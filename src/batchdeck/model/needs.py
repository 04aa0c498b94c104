"""What an instance needs of other slots, and how each of those slots stands."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from batchdeck.model.instances import GIVEN_UP, Instance, Kind, Reason, Status
from batchdeck.model.nodes import NODE_SUCCESSFUL, NodeReason, NodeState, NodeStatus
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.model.records import record
from batchdeck.model.slots import Slot
from batchdeck.model.words import Word


class Link(Word):
    SAME_CYCLE = "same_cycle"
    CROSS_CYCLE = "cross_cycle"
    PAST = "past"
    TRIGGER = "trigger"  # from a source to the instance that it made fire; no deploy or rerun changes it
    ORDER = "order"  # between members of one rerun whose link runs through instances outside it


class Need(NamedTuple):
    """A range of one job's slots. It never spans dates, which keeps the look-up from a slot short."""

    upstream_id: int
    day: int
    first: int
    last: int
    link: Link
    on_failure: OnUpstreamFailure
    node: str = ""  # the only node of each slot that must succeed, if not the whole instance
    answer_id: int = 0  # the only instance that meets it, if that is of a kind which stands for no slot


def need_for(upstream: Instance, link: Link, on_failure: OnUpstreamFailure = OnUpstreamFailure.WAIT) -> Need:
    """Return the need for just this instance, or for whichever stands for its slot."""
    slot = upstream.slot
    return Need(upstream.job_id, upstream.day, slot, slot, link, on_failure, answer_id=upstream.needed_as)


def ranges(
    upstream_id: int, slots: Iterable[Slot], link: Link, on_failure: OnUpstreamFailure, node: str = ""
) -> Iterator[Need]:
    """Yield one need for each date of these slots, which must be in order."""
    for day, group in groupby(slots, lambda slot: slot.day):
        moments = [slot.at for slot in group]
        yield Need(upstream_id, day.toordinal(), moments[0], moments[-1], link, on_failure, node)


class SlotState(Word):
    """How a needed slot stands, as those that need it see it."""

    SUCCEEDED = "succeeded"
    PENDING = "pending"  # it may succeed with no one's help
    BROKEN = "broken"  # failed, canceled or frozen
    GIVEN_UP = "given_up"  # by `catchup` or `overlap: skip`
    STOPPED = "stopped"  # its job was stopped at the time


def has_passed(node: NodeState) -> bool:
    """Say whether a node lets those that depend on it go on, whatever becomes of its instance.

    A node that an operator skipped does not: what comes before it may not have run yet.
    """
    if node.is_reported:
        return node.passed
    declined = node.status == NodeStatus.SKIPPED and node.reason == NodeReason.WHEN
    return node.status in NODE_SUCCESSFUL or node.ignored or declined


def slot_state_of(instance: Instance) -> SlotState:
    if instance.successful:
        return SlotState.SUCCEEDED
    if instance.status not in (Status.FAILED, Status.CANCELED, Status.FROZEN):
        return SlotState.PENDING
    if instance.reason in GIVEN_UP:
        return SlotState.GIVEN_UP
    if instance.reason == Reason.JOB_STOPPED:
        return SlotState.STOPPED
    return SlotState.BROKEN


@record(slots=True)
class NeededSlot:
    need: Need
    at: int
    state: SlotState
    answer: Instance | None  # None: not generated yet, or its job was stopped
    in_one_stretch: bool = False  # if it was given up, a slot of a later date can make it good


def unmet(slots: Sequence[NeededSlot]) -> list[NeededSlot]:
    """Return the slots that still hold the instance back."""
    successes = _StandIns(slots, SlotState.SUCCEEDED)

    def holds(slot: NeededSlot) -> bool:
        if slot.state == SlotState.GIVEN_UP and successes.has_one_for(slot):
            return False
        if slot.state in (SlotState.BROKEN, SlotState.GIVEN_UP):
            return slot.need.on_failure != OnUpstreamFailure.CONTINUE
        return slot.state != SlotState.SUCCEEDED

    return [slot for slot in slots if holds(slot)]


def last_awaited(holding: Sequence[NeededSlot]) -> NeededSlot | None:
    """Return the slot likely to succeed last. Until it has, the success of any other changes nothing."""
    indispensable = (slot for slot in holding if slot.state != SlotState.GIVEN_UP)
    return max(indispensable, key=lambda slot: (slot.at, slot.need.upstream_id), default=None)


def beyond_hope(holding: Sequence[NeededSlot]) -> list[NeededSlot]:
    """Return the unmet slots that only a person can make good."""
    pending = _StandIns(holding, SlotState.PENDING)
    return [
        slot for slot in holding if slot.state == SlotState.STOPPED or _has_failed_for_good(slot, pending)
    ]


def cancel_reason(holding: Sequence[NeededSlot]) -> Reason | None:
    """Say why unmet needs cancel a due instance, if they do."""
    if any(slot.state == SlotState.STOPPED for slot in holding):
        return Reason.UPSTREAM_STOPPED
    pending = _StandIns(holding, SlotState.PENDING)
    if any(_has_failed_for_good(slot, pending) for slot in holding if _may_cancel(slot)):
        return Reason.UPSTREAM_FAILED
    return None


def _may_cancel(slot: NeededSlot) -> bool:
    """Say whether this slot's failure cancels the instance that needs it. A backfill's never does."""
    if slot.need.on_failure != OnUpstreamFailure.CANCEL:
        return False
    return slot.answer is not None and slot.answer.kind != Kind.BACKFILL


def _has_failed_for_good(slot: NeededSlot, pending: "_StandIns") -> bool:
    if slot.state == SlotState.GIVEN_UP:
        return not pending.has_one_for(slot)
    return slot.state == SlotState.BROKEN


class _StandIns:
    """The real slots of one state that could make good an earlier one that was given up."""

    def __init__(self, slots: Sequence[NeededSlot], state: SlotState) -> None:
        self._newest: dict[tuple[int, str, int | None], int] = {}  # by job, node and date; None is any date
        for slot in slots:
            is_real = slot.answer is None or not slot.answer.off_day
            if slot.state == state and is_real:
                for day in (slot.need.day, None):
                    key = (slot.need.upstream_id, slot.need.node, day)
                    self._newest[key] = max(self._newest.get(key, 0), slot.at)

    def has_one_for(self, given_up: NeededSlot) -> bool:
        day = None if given_up.in_one_stretch else given_up.need.day
        return self._newest.get((given_up.need.upstream_id, given_up.need.node, day), 0) > given_up.at
