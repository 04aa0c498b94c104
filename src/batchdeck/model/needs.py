"""What an instance needs of other slots, and how each of those slots stands."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from batchdeck.model.instances import GIVEN_UP, Instance, Kind, Reason, Status
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.model.slots import Slot
from batchdeck.model.words import Word


class Link(Word):
    SAME_CYCLE = "same_cycle"
    CROSS_CYCLE = "cross_cycle"
    PAST = "past"
    ORDER = "order"  # between members of one rerun whose link runs through instances outside it


class Need(NamedTuple):
    """A range of one job's slots. It never spans dates, which keeps the look-up from a slot short."""

    upstream_id: int
    day: int
    first: int
    last: int
    link: Link
    on_failure: OnUpstreamFailure


def ranges(
    upstream_id: int, slots: Iterable[Slot], link: Link, on_failure: OnUpstreamFailure
) -> Iterator[Need]:
    for day, group in groupby(slots, lambda slot: slot.day):
        moments = [slot.at for slot in group]
        yield Need(upstream_id, day.toordinal(), moments[0], moments[-1], link, on_failure)


class SlotState(Word):
    SUCCEEDED = "succeeded"
    PENDING = "pending"
    BROKEN = "broken"
    GIVEN_UP = "given_up"
    STOPPED = "stopped"


def slot_state_of(instance: Instance) -> SlotState:
    if instance.successful:
        return SlotState.SUCCEEDED
    if instance.status not in (Status.FAILED, Status.CANCELED, Status.FROZEN):
        return SlotState.PENDING
    if instance.reason in GIVEN_UP:
        return SlotState.GIVEN_UP
    return SlotState.STOPPED if instance.reason == Reason.JOB_STOPPED else SlotState.BROKEN


@dataclass(frozen=True, slots=True)
class NeededSlot:
    need: Need
    at: int
    state: SlotState
    answer: Instance | None  # None: not generated yet, or its job was stopped
    in_one_stretch: bool = False  # if it was given up, a slot of a later date can make it good


def unmet(slots: Sequence[NeededSlot]) -> list[NeededSlot]:
    """Return those that still hold the instance back."""
    successes = _StandIns(slots, SlotState.SUCCEEDED)

    def holds(slot: NeededSlot) -> bool:
        if slot.state == SlotState.GIVEN_UP and successes.has_one_for(slot):
            return False
        if slot.state in (SlotState.BROKEN, SlotState.GIVEN_UP):
            return slot.need.on_failure != OnUpstreamFailure.CONTINUE
        return slot.state != SlotState.SUCCEEDED

    return [slot for slot in slots if holds(slot)]


def last_awaited(holding: Sequence[NeededSlot]) -> NeededSlot | None:
    """The one likely to succeed last. Until it has, the success of any other changes nothing."""
    indispensable = (slot for slot in holding if slot.state != SlotState.GIVEN_UP)
    return max(indispensable, key=lambda slot: (slot.at, slot.need.upstream_id), default=None)


def cancel_reason(holding: Sequence[NeededSlot]) -> Reason | None:
    """Why unmet needs cancel a due instance, if they do."""
    if any(slot.state == SlotState.STOPPED for slot in holding):
        return Reason.UPSTREAM_STOPPED
    pending = _StandIns(holding, SlotState.PENDING)
    for slot in holding:
        if (
            slot.need.on_failure != OnUpstreamFailure.CANCEL
            or slot.answer is None
            or slot.answer.kind == Kind.BACKFILL
        ):
            continue
        may_be_made_good = pending.has_one_for(slot)
        if slot.state == SlotState.BROKEN or (slot.state == SlotState.GIVEN_UP and not may_be_made_good):
            return Reason.UPSTREAM_FAILED
    return None


class _StandIns:
    """The real slots of one state that could make good an earlier one that was given up."""

    def __init__(self, slots: Sequence[NeededSlot], state: SlotState) -> None:
        self._newest: dict[tuple[int, int | None], int] = {}  # by job and date; None is any date
        for slot in slots:
            is_real = slot.answer is None or not slot.answer.off_day
            if slot.state == state and is_real:
                for day in (slot.need.day, None):
                    key = (slot.need.upstream_id, day)
                    self._newest[key] = max(self._newest.get(key, 0), slot.at)

    def has_one_for(self, given_up: NeededSlot) -> bool:
        day = None if given_up.in_one_stretch else given_up.need.day
        return self._newest.get((given_up.need.upstream_id, day), 0) > given_up.at
