"""Working out what a slot needs, and how each needed slot stands now."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from itertools import groupby

from batchdeck.model.definitions import Dependency
from batchdeck.model.instances import Instance, Kind
from batchdeck.model.jobs import JobRecord
from batchdeck.model.matching import is_one_stretch, needed_by_wall_clock, needed_slots
from batchdeck.model.needs import Link, Need, NeededSlot, SlotState, has_passed, ranges, slot_state_of
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.model.slots import Slot
from batchdeck.model.times import local
from batchdeck.store import instances, needs
from batchdeck.store.transactions import Tx


def needs_of(tx: Tx, job: JobRecord, slot: Slot, kind: Kind = Kind.SCHEDULED) -> list[Need]:
    """Return what an instance of this slot needs, by the job's latest definition."""
    definition = tx.definition(job)
    found: list[Need] = []
    for dependency in definition.depends_on:
        upstream = tx.job(dependency.job)
        link = Link.CROSS_CYCLE if dependency.offset else Link.SAME_CYCLE
        for stretch in stretches_needed(tx, job, dependency, slot, kind):
            found += ranges(upstream.id, stretch, link, dependency.on_failure, dependency.node)
    if definition.depends_on_past and not slot.off_day:
        previous = job.timetable.previous_real(slot.at)
        if previous:
            found += ranges(job.id, [previous], Link.PAST, OnUpstreamFailure.WAIT)
    return found


def stretches_needed(
    tx: Tx, job: JobRecord, dependency: Dependency, slot: Slot, kind: Kind = Kind.SCHEDULED
) -> list[list[Slot]]:
    """Return the upstream slots that one dependency makes an instance need, in unbroken stretches."""
    upstream = tx.job(dependency.job)
    slots = needed_slots(dependency, slot, job.timetable, upstream.timetable)
    if not tx.state.upgraded_at or kind != Kind.SCHEDULED:
        return [slots]
    needed_before = needed_by_wall_clock(dependency, slot, job.timetable, upstream.timetable)
    newly_needed = set(slots) - set(needed_before)
    return _split_at(slots, _ended_before_upgrade(tx, upstream, newly_needed))


def _split_at(slots: Sequence[Slot], left_out: set[int]) -> list[list[Slot]]:
    """Return the unbroken stretches that remain once these moments are left out."""
    groups = groupby(slots, lambda slot: slot.at in left_out)
    return [list(group) for is_left_out, group in groups if not is_left_out]


def _ended_before_upgrade(tx: Tx, upstream: JobRecord, slots: Collection[Slot]) -> set[int]:
    """Return which of these slots were over when the home left format 0001, whose rules needed fewer.

    People had seen how they ended and moved on, so they must not start to block now.
    """
    if not slots or not tx.state.upgraded_at:
        return set()
    answers = instances.answers(tx.db, upstream.id, min(slots).at, max(slots).at, None)
    ended = set()
    for slot in slots:
        ended_at = None
        if slot.at in answers:
            ended_at = answers[slot.at].run.ended_at
        elif upstream.was_stopped_at(slot.at):
            ended_at = slot.at
        if ended_at is not None and ended_at <= tx.state.upgraded_at:
            ended.add(slot.at)
    return ended


def slot_of(job: JobRecord, instance: Instance) -> Slot:
    """Return the timetable's slot at the instance's time, or one made up from the instance if it has none."""
    for slot in job.timetable.on(instance.slot_date):
        if slot.at == instance.slot:
            return slot
    clock = local(instance.slot, job.zone_at(instance.slot))
    return Slot(instance.slot, instance.slot_date, clock.hour * 60 + clock.minute, instance.off_day)


def work_out_again(tx: Tx, unstarted: Sequence[Instance], *, keeping: Sequence[Link] = ()) -> None:
    """Replace the instances' stored needs with those of the latest definitions and timetables."""
    needs.remove(tx.db, [instance.id for instance in unstarted], keeping=keeping)
    fresh = []
    for instance in unstarted:
        job = tx.job(instance.job_id)
        fresh += [(instance.id, need) for need in needs_of(tx, job, slot_of(job, instance), instance.kind)]
    needs.add(tx.db, fresh)


def resolve(tx: Tx, instance: Instance, need: Need) -> Iterator[NeededSlot]:
    """Yield the slots of the range that this instance does need, each with whatever answers for it."""
    upstream = tx.job(need.upstream_id)
    # The members of a rerun all stand, so their order holds even against a backfill's own instances.
    answers = tx.answers(need, None if need.link == Link.ORDER else instance.backfill_id)
    moments = _moments_in(need, upstream, answers.keys())
    generated_to = 0
    if len(answers) < len(moments):  # only a slot with no instance makes the query worthwhile
        generated_to = tx.generated_to(upstream.id)
    for at in moments:
        answer = answers.get(at)
        if is_waived(instance, need, at, answer):
            continue
        if answer:
            yield answered_slot(tx, instance, need, answer)
        elif instance.kind not in (Kind.BACKFILL, Kind.TRIGGERED):
            empty_state = _state_without_instance(tx, upstream, at, generated_to)
            if empty_state:
                yield NeededSlot(need, at, empty_state, None)


def _moments_in(need: Need, upstream: JobRecord, with_instance: Iterable[int]) -> list[int]:
    """Return the range's slots: those of the timetable, and any others that have an instance."""
    if need.first == need.last:
        return [need.first]
    that_day = upstream.timetable.on(date.fromordinal(need.day))
    scheduled = {slot.at for slot in that_day if need.first <= slot.at <= need.last}
    return sorted(scheduled.union(with_instance))


def is_waived(instance: Instance, need: Need, at: int, answer: Instance | None) -> bool:
    """Say whether an operator has let the instance go on without this slot.

    Nothing waives the order within a rerun, and ignoring upstream never waives its own batch.
    """
    if need.link == Link.ORDER:
        return False
    if instance.run.released.covers(need.upstream_id, at):
        return True
    return instance.run.ignore_upstream and not (answer and _in_same_batch(instance, answer))


def sources_read(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the instances that made it fire, or those that have since done their work again."""
    if not instance.has_sources:
        return []
    links = [need for need in tx.needs_of(instance) if need.link == Link.TRIGGER]
    return [source for need in links for source in tx.answers(need, None).values()]


def answered_slot(tx: Tx, instance: Instance, need: Need, answer: Instance) -> NeededSlot:
    """Return how a needed slot stands, given the instance that answers for it."""
    state = slot_state_of(answer)
    if need.node and state != SlotState.SUCCEEDED and has_passed(tx.node_state(answer, need.node)):
        state = SlotState.SUCCEEDED
    if state == SlotState.STOPPED and instance.kind == Kind.BACKFILL and need.link != Link.PAST:
        state = SlotState.BROKEN  # a backfill waits for the repair, where another would be canceled
    if state in (SlotState.GIVEN_UP, SlotState.STOPPED) and instance.kind == Kind.TRIGGERED:
        state = SlotState.BROKEN  # no later slot makes up for it, and an event is never dropped
    in_one_stretch = state == SlotState.GIVEN_UP and _needs_one_stretch(tx, instance, tx.job(answer.job_id))
    return NeededSlot(need, answer.slot, state, answer, in_one_stretch)


def _needs_one_stretch(tx: Tx, instance: Instance, upstream: JobRecord) -> bool:
    for dependency in tx.definition(instance).depends_on:
        if dependency.job == upstream.name:
            own = tx.job(instance.job_id).timetable.rhythm_on(instance.slot_date)
            theirs = upstream.timetable.rhythm_on(instance.slot_date)
            if is_one_stretch(dependency, own.cycle, theirs.cycle):
                return True
    return False


def _in_same_batch(instance: Instance, other: Instance) -> bool:
    return not instance.batch_ids.isdisjoint(other.batch_ids)


def _state_without_instance(tx: Tx, job: JobRecord, at: int, generated_to: int) -> SlotState | None:
    """Return how a slot that has no instance stands, or None if it is not needed."""
    schedule = tx.schedule_of(job)
    if at < job.first_slot or not schedule or not schedule.covers(at):
        return None
    if job.was_stopped_at(at):
        is_within_retention = at > tx.now - tx.settings.retention.instances
        still_exists = any(job.timetable.between(at, at))  # a canceled instance keeps an old schedule's needs
        return SlotState.STOPPED if is_within_retention and still_exists else None
    if at > generated_to:
        return SlotState.PENDING
    return None  # it had an instance, which retention has deleted


def resolve_past(tx: Tx, instance: Instance, need: Need) -> list[NeededSlot]:
    """Resolve a need of `depends_on_past`, passing over given-up slots and the time of a stop."""
    found = list(resolve(tx, instance, need))
    if found:
        is_passed_over = found[0].state in (SlotState.GIVEN_UP, SlotState.STOPPED)
    else:  # a stop that lies beyond retention does not make the failure before it go away
        is_passed_over = instance.kind != Kind.BACKFILL and tx.job(instance.job_id).was_stopped_at(need.first)
    if not is_passed_over:
        return found
    earlier = tx.last_not_given_up(instance.job_id, need.first)
    if earlier is None:
        return []
    return list(resolve(tx, instance, need._replace(day=earlier.day, first=earlier.slot, last=earlier.slot)))
