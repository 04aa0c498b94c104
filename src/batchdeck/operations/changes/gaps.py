"""Slots that have no instance, which a rerun or a backfill passes over. Its plan names their dates."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import islice

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.instances import MOST_MADE_AT_ONCE
from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import Link, Need
from batchdeck.model.periods import range_of
from batchdeck.model.slots import Slot
from batchdeck.model.text import first_few
from batchdeck.model.times import ONE_DAY, Period, format_duration, stamp
from batchdeck.scheduling.backfills import Member
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def notes_on_period(tx: Tx, job: JobRecord, slots: Iterable[Slot]) -> list[str]:
    """Say which of these slots a rerun leaves out, as they have no instance."""
    absent = _without_instance(tx, job, list(islice(slots, MOST_MADE_AT_ONCE)))
    removed, never_ran = _split(tx, job, absent)
    notes = []
    if removed:
        notes.append(
            f"Clean-up has removed the instances of {job.name} for {_business_dates(removed)}, "
            "so those are not rerun; `backfill start` runs them."
        )
    if never_ran:
        notes.append(
            f"{job.name} never ran for {_business_dates(never_ran)}, "
            "so those are not rerun; `backfill start` runs them."
        )
    return notes


def notes_on_retention(tx: Tx, spec: BackfillSpec) -> list[str]:
    """Say that --missing cannot judge the slots of its period that are older than retention."""
    job, kept = tx.job(spec.job), tx.settings.retention.instances
    if not spec.missing or range_of(job, spec.period or Period(), tx.now).first > tx.now - kept:
        return []
    return [
        f"The period reaches beyond retention ({format_duration(kept)}). --missing leaves out slots before "
        f"{stamp(tx.now - kept, job.zone)} that have no instance, though they may have failed or never run."
    ]


def notes_on_upstream(tx: Tx, members: Sequence[Member]) -> list[str]:
    """Name the upstream slots that never ran. A backfill does not wait for those."""
    own_slots = {(member.job.id, member.slot.at) for member in members}
    real_needs = {need for member in members if not member.slot.off_day for need in member.needs}
    outside: dict[int, set[Slot]] = {}
    for need in real_needs:
        if need.link == Link.PAST or (
            need.first == need.last and (need.upstream_id, need.first) in own_slots
        ):
            continue
        slots = [slot for slot in _slots_of(tx, need) if (need.upstream_id, slot.at) not in own_slots]
        outside.setdefault(need.upstream_id, set()).update(slots)
    notes = []
    for job_id, needed in sorted(outside.items()):
        job = tx.job(job_id)
        _, never_ran = _split(tx, job, _without_instance(tx, job, sorted(needed)))
        if never_ran:
            name = job.name if tx.actor.sees(job.project) else "in another project"
            notes.append(
                f"The upstream job {name} never ran for {_business_dates(never_ran)}, "
                "and this backfill runs without it. Backfill that job first if its data is missing."
            )
    return notes


def _slots_of(tx: Tx, need: Need) -> list[Slot]:
    that_day = tx.job(need.upstream_id).timetable.on(date.fromordinal(need.day))
    return [slot for slot in that_day if need.first <= slot.at <= need.last]


def _without_instance(tx: Tx, job: JobRecord, slots: Sequence[Slot]) -> list[Slot]:
    """Return those of these ordered slots that are real and scheduled, but have no standing instance."""
    schedule = tx.schedule_of(job)
    if not slots or not schedule:
        return []
    standing = instances.answers(tx.db, job.id, slots[0].at, slots[-1].at, None)
    return [
        slot for slot in slots if not slot.off_day and schedule.covers(slot.at) and slot.at not in standing
    ]


def _split(tx: Tx, job: JobRecord, absent: Sequence[Slot]) -> tuple[list[Slot], list[Slot]]:
    """Divide slots with no instance into those that once had one, and those that never did."""
    generated_to = tx.generated_to(job.id)
    removed, never_ran = [], []
    for slot in absent:
        if job.first_slot <= slot.at <= generated_to and not job.was_stopped_at(slot.at):
            removed.append(slot)
        else:
            never_ran.append(slot)
    return removed, never_ran


def _business_dates(slots: Sequence[Slot]) -> str:
    """Name the slots' business dates, with those that follow each other as FROM..TO."""
    dates = sorted({slot.biz_date for slot in slots})
    if len(dates) == 1:
        return f"business date {dates[0]}"
    stretches = [[dates[0]]]
    for day in dates[1:]:
        if day - stretches[-1][-1] == ONE_DAY:
            stretches[-1].append(day)
        else:
            stretches.append([day])
    return f"business dates {first_few([_stretch_in_words(days) for days in stretches], 8)}"


def _stretch_in_words(days: Sequence[date]) -> str:
    if len(days) == 1:
        return str(days[0])
    return f"{days[0]}..{days[-1]}"
