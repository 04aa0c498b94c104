"""Working out what a slot needs, and how each needed slot stands now."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import groupby

from batchdeck.model.instances import Instance, Kind
from batchdeck.model.jobs import JobRecord
from batchdeck.model.matching import is_one_stretch, needed_by_wall_clock, needed_slots
from batchdeck.model.needs import Link, Need, NeededSlot, SlotState, ranges, slot_state_of
from batchdeck.model.policies import OnUpstreamFailure
from batchdeck.model.slots import Slot
from batchdeck.model.times import local
from batchdeck.store import instances, jobs, needs
from batchdeck.store.transactions import Tx


def needs_of(tx: Tx, job: JobRecord, slot: Slot, kind: Kind = Kind.SCHEDULED) -> list[Need]:
    definition = tx.definition(job)
    found: list[Need] = []
    for dependency in definition.depends_on:
        upstream = tx.job(dependency.job)
        slots = needed_slots(dependency, slot, job.timetable, upstream.timetable)
        link = Link.CROSS_CYCLE if dependency.offset else Link.SAME_CYCLE
        stretches = [slots]
        if tx.state.upgraded_at and kind == Kind.SCHEDULED:
            needed_before = needed_by_wall_clock(dependency, slot, job.timetable, upstream.timetable)
            stretches = _split_at(slots, _ended_before_upgrade(tx, upstream, set(slots) - set(needed_before)))
        for stretch in stretches:
            found += ranges(upstream.id, stretch, link, dependency.on_failure)
    if definition.depends_on_past and not slot.off_day and (previous := job.timetable.previous_real(slot.at)):
        found += ranges(job.id, [previous], Link.PAST, OnUpstreamFailure.WAIT)
    return found


def _split_at(slots: Sequence[Slot], left_out: set[int]) -> list[list[Slot]]:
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
        if answer := answers.get(slot.at):
            ended_at = answer.run.ended_at
        else:
            ended_at = slot.at if upstream.was_stopped_at(slot.at) else None
        if ended_at is not None and ended_at <= tx.state.upgraded_at:
            ended.add(slot.at)
    return ended


def slot_of(job: JobRecord, instance: Instance) -> Slot:
    clock = local(instance.slot, job.zone)
    as_stored = Slot(instance.slot, instance.slot_date, clock.hour * 60 + clock.minute, instance.off_day)
    return next(
        (slot for slot in job.timetable.on(instance.slot_date) if slot.at == instance.slot), as_stored
    )


def work_out_again(tx: Tx, answering: Sequence[Instance], *, keeping: Sequence[Link] = ()) -> None:
    """From the latest definitions and timetables."""
    needs.remove(tx.db, [one.id for one in answering], keeping=keeping)
    fresh = []
    for instance in answering:
        job = tx.job(instance.job_id)
        fresh += [(instance.id, need) for need in needs_of(tx, job, slot_of(job, instance), instance.kind)]
    needs.add(tx.db, fresh)


def resolve(tx: Tx, instance: Instance, need: Need) -> Iterator[NeededSlot]:
    """The slots of the range that this instance does need, each with whatever answers for it."""
    upstream = tx.job(need.upstream_id)
    answers = instances.answers(tx.db, upstream.id, need.first, need.last, instance.backfill_id)
    moments = [need.first]
    if need.last != need.first:
        that_day = upstream.timetable.on(date.fromordinal(need.day))
        moments = sorted(
            {slot.at for slot in that_day if need.first <= slot.at <= need.last} | answers.keys()
        )
    generated_to = jobs.generated_to(tx.db, upstream.id) if len(answers) < len(moments) else 0
    for at in moments:
        answer = answers.get(at)
        if is_waived(instance, need, at, answer):
            continue
        if answer:
            yield answered_slot(tx, instance, need, answer)
        elif instance.kind != Kind.BACKFILL and (prospect := _prospect(tx, upstream, at, generated_to)):
            yield NeededSlot(need, at, prospect, None)


def is_waived(instance: Instance, need: Need, at: int, answer: Instance | None) -> bool:
    """Say whether an operator has let the instance go on without this slot."""
    if instance.run.released.covers(need.upstream_id, at) and need.link != Link.ORDER:
        return True
    return instance.run.ignore_upstream and not (answer and _in_same_batch(instance, answer))


def answered_slot(tx: Tx, instance: Instance, need: Need, answer: Instance) -> NeededSlot:
    """Return how a needed slot stands, given the instance that answers for it."""
    state = slot_state_of(answer)
    if state == SlotState.STOPPED and instance.kind == Kind.BACKFILL and need.link != Link.PAST:
        state = SlotState.BROKEN
    in_one_stretch = state == SlotState.GIVEN_UP and _needs_one_stretch(tx, instance, tx.job(answer.job_id))
    return NeededSlot(need, answer.slot, state, answer, in_one_stretch)


def _needs_one_stretch(tx: Tx, instance: Instance, upstream: JobRecord) -> bool:
    for dependency in tx.definition(instance).depends_on:
        if dependency.job == upstream.name:
            sides = (tx.job(instance.job_id), upstream)
            own, theirs = (job.timetable.rhythm_on(instance.slot_date).cycle for job in sides)
            if is_one_stretch(dependency, own, theirs):
                return True
    return False


def _in_same_batch(one: Instance, other: Instance) -> bool:
    return bool({one.run.batch_id, one.backfill_id} & {other.run.batch_id, other.backfill_id} - {None})


def _prospect(tx: Tx, job: JobRecord, at: int, generated_to: int) -> SlotState | None:
    """For a slot with no instance. None means that it is not needed."""
    schedule = tx.definition(job).schedule
    if at < job.first_slot or not schedule or not schedule.covers(at):
        return None
    if job.was_stopped_at(at):
        return SlotState.STOPPED if at > tx.now - tx.settings.retention.instances else None
    return SlotState.PENDING if at > generated_to else None


def resolve_past(tx: Tx, instance: Instance, need: Need) -> list[NeededSlot]:
    """Passes over slots that were given up, and over the time that the job was stopped."""
    found = list(resolve(tx, instance, need))
    if found:
        is_passed_over = found[0].state in (SlotState.GIVEN_UP, SlotState.STOPPED)
    else:  # a stop that lies beyond retention does not make the failure before it go away
        is_passed_over = instance.kind != Kind.BACKFILL and tx.job(instance.job_id).was_stopped_at(need.first)
    if not is_passed_over:
        return found
    earlier = instances.last_not_given_up(tx.db, instance.job_id, need.first)
    if earlier is None:
        return []
    return list(resolve(tx, instance, need._replace(day=earlier.day, first=earlier.slot, last=earlier.slot)))
