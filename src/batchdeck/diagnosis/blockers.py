"""Blockers in words, for `why`, the tables and alerts alike."""

from collections.abc import Sequence

from batchdeck.diagnosis.causes import ahead_in_batch
from batchdeck.diagnosis.locks import contested, locks_in_words
from batchdeck.diagnosis.memos import memo_on_group, memo_on_job, with_note
from batchdeck.diagnosis.names import listed_with_hidden, names_of
from batchdeck.diagnosis.waits import describe_waits, describe_waits_briefly
from batchdeck.model.blockers import Blocker, OverlapRule, blockers
from batchdeck.model.fairness import places_for_reruns
from batchdeck.model.holds import Hold
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.model.needs import NeededSlot, SlotState
from batchdeck.model.parts import is_part
from batchdeck.model.refs import slot_ref
from batchdeck.model.text import first_few, non_empty
from batchdeck.model.times import format_duration, local, near
from batchdeck.model.waits import ITS_FILE, finding_in
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.holds import is_through_parent
from batchdeck.scheduling.part_needs import why_not_passed
from batchdeck.scheduling.places import groups_awaited
from batchdeck.scheduling.turns import room_within_share
from batchdeck.store import backfills, instances, nodes
from batchdeck.store.transactions import Tx

_OVERLAP_RULES: dict[OverlapRule | None, str] = {
    OverlapRule.SAME_SLOT: "its slot is held by",
    OverlapRule.MAX_ACTIVE: "max_active is {max_active}, taken by",
    OverlapRule.LANE_ALONE: "its job is rerun one slot at a time, now",
    OverlapRule.OLDER_RERUN_FIRST: "it goes after",
    OverlapRule.FIRST_RUN_ALONE: "it may not run beside",
    OverlapRule.FIRST_RUN_FIRST: "it goes after",
    OverlapRule.TAKING_TURNS: "it goes after",
}


def cannot_start_before(moment: int, seen_from: int, zone: str) -> str:
    """Return "cannot start before 23:05", with the date if that is another than the reader's."""
    then = local(moment, zone)
    if then.date() == local(seen_from, zone).date():
        return f"cannot start before {then:%H:%M}"
    return f"cannot start before {then:%H:%M} on {then.date()}"


def holders_of_places(tx: Tx, group: str) -> list[Instance]:
    with_places = (attempt for attempt in nodes.open_tries(tx.db) if not attempt.gave_up_place)
    holding = (attempt.instance_id for attempt in with_places if attempt.resource_group == group)
    return instances.by_ids(tx.db, dict.fromkeys(holding))


def describe(tx: Tx, instance: Instance, blocker: Blocker) -> str:
    """Return in full how the blocker holds the instance back."""
    match blocker.kind:
        case BlockerKind.ENGINE_PAUSED:
            return _paused_engine_in_words(tx, instance.resource_group)
        case BlockerKind.JOB_PAUSED:
            return with_note("its job is paused", memo_on_job(tx, tx.job(instance.job_id)))
        case BlockerKind.TIME:
            due = near(instance.slot, tx.now, tx.zone_of(instance))
            return f"due {due}, in {format_duration(instance.slot - tx.now)}"
        case BlockerKind.HOLD:
            return holds_in_words(tx, instance, blocker.holds)
        case BlockerKind.UPSTREAM:
            return f"needs {_slots(tx, blocker.slots)}"
        case BlockerKind.PAST:
            return f"needs its own past, {_slots(tx, blocker.slots)}"
        case BlockerKind.TURN if blocker.others:
            return f"waits its turn, behind {names_of(tx, blocker.others)}"
        case BlockerKind.TURN:
            return _turn_in_words(tx, instance)
        case BlockerKind.CONFIRM:
            return "waits for an operator to confirm it"
        case BlockerKind.WAIT_FOR:
            return describe_waits(tx, instance)
        case BlockerKind.SETTLE:
            return f"its file {finding_in(instance.run.wait_findings, ITS_FILE)}"
        case BlockerKind.OVERLAP:
            rule = _OVERLAP_RULES[blocker.rule].format(max_active=tx.definition(instance).max_active)
            return f"{rule} {names_of(tx, blocker.others)}"
        case BlockerKind.LOCK:
            return _lock_in_words(tx, instance, blocker.others)
        case BlockerKind.RESOURCES:
            return "; ".join(
                _no_place_in_words(tx, instance, group) for group in groups_awaited(tx, instance)
            )


def _lock_in_words(tx: Tx, instance: Instance, rivals: Sequence[Instance]) -> str:
    text = f"needs {locks_in_words(contested(tx, instance, rivals))}"
    first = rivals[0]
    if first.status == Status.WAITING:
        return f"{text}, in line after {names_of(tx, rivals)}"
    text += f", held by {names_of(tx, rivals)}"
    if len(rivals) == 1 and first.status != Status.RUNNING and tx.actor.sees(tx.job(first.job_id).project):
        text += f" ({first.status})"
    return text


def _no_place_in_words(tx: Tx, instance: Instance, group: str) -> str:
    is_another_blocker = instance.status == Status.WAITING and tx.state.is_paused(instance.resource_group)
    if tx.state.is_paused(group) and not is_another_blocker:
        return _paused_engine_in_words(tx, group)
    return _full_group_in_words(tx, instance, group)


def holds_in_words(tx: Tx, instance: Instance, holds: Sequence[Hold]) -> str:
    each = [
        f"{hold_name_for(tx, instance, hold)} {hold.period_in_words(tx.now, tx.settings.timezone)}"
        for hold in holds
    ]
    return f"on hold: {first_few(each)}"


def hold_name_for(tx: Tx, instance: Instance, hold: Hold) -> str:
    if is_through_parent(tx, hold, instance):
        return f"{hold.name} (on its parent)"
    return hold.name


def _paused_engine_in_words(tx: Tx, group: str) -> str:
    text = "the engine is paused"
    if tx.state.paused_alone(group):
        text += f" for group {group}"
    return with_note(text, memo_on_group(tx, group))


def _turn_in_words(tx: Tx, instance: Instance) -> str:
    batch = backfills.batch(tx.db, instance.run.batch_id or 0)
    where = f"backfill {batch.name}" if batch.name else "a rerun"
    text = f"waits its turn in {where}"
    ahead = ahead_in_batch(tx, instance)
    if ahead:
        text += f", after {names_of(tx, ahead)}"
    return text


def _full_group_in_words(tx: Tx, instance: Instance, group: str) -> str:
    if tx.home.disk_is_full():
        text = "the disk is full, so nothing new starts"
    elif not room_within_share(tx, instance, group, 1):
        places = tx.group(group).places
        text = f"reruns have their share of group {group} ({places_for_reruns(places)} of {places})"
    else:
        text = f"no free place in group {group} ({tx.group(group).places})"
    holders = names_of(tx, holders_of_places(tx, group))
    if holders:
        text += f", held by {holders}"
    return text


def _state_of(tx: Tx, slot: NeededSlot) -> str:
    if slot.answer is None:
        return "job stopped" if slot.state == SlotState.STOPPED else "not due yet"
    if slot.state == SlotState.GIVEN_UP and slot.answer.reason:
        return slot.answer.reason.value
    if slot.need.node:
        return f"{slot.answer.status}; {_awaited_node(tx, slot.answer, slot.need.node)}"
    return slot.answer.status.value


def _awaited_node(tx: Tx, upstream: Instance, name: str) -> str:
    cause = why_not_passed(tx, upstream, name) if is_part(name) else ""
    return ": ".join(non_empty(f"awaits node {name}", cause))


def _worst_first(slots: Sequence[NeededSlot]) -> list[NeededSlot]:
    return sorted(slots, key=lambda slot: (slot.state == SlotState.PENDING, slot.at))


def _slots(tx: Tx, slots: Sequence[NeededSlot]) -> str:
    seen = [slot for slot in _worst_first(slots) if tx.actor.sees(tx.job(slot.need.upstream_id).project)]
    first = [
        f"{slot_ref(tx.job(slot.need.upstream_id), slot.at)} ({_state_of(tx, slot)})" for slot in seen[:3]
    ]
    return listed_with_hidden(first, seen=len(seen), hidden=len(slots) - len(seen))


def describe_briefly(tx: Tx, instance: Instance, blocker: Blocker) -> str:
    """Return what `describe` says, short enough for a table's cell."""
    if blocker.kind == BlockerKind.WAIT_FOR:
        return describe_waits_briefly(tx, instance)
    if blocker.kind == BlockerKind.LOCK and blocker.others[0].status != Status.WAITING:
        return f"locked by {names_of(tx, blocker.others)}"
    if not blocker.slots:
        return describe(tx, instance, blocker)
    worst, *others = _worst_first(blocker.slots)
    upstream = tx.job(worst.need.upstream_id)
    if not tx.actor.sees(upstream.project):
        return "needs another project"
    name = "its previous slot" if blocker.kind == BlockerKind.PAST else upstream.name
    text = f"needs {name} ({_state_of(tx, worst)})"
    if others:
        text += f" +{len(others)}"
    return text


def first_blocker(tx: Tx, instance: Instance) -> Blocker | None:
    return next(blockers(StoredFacts(tx, instance)), None)
