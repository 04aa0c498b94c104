"""Schedules and dependencies that are allowed, but probably not what was meant."""

from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache
from itertools import islice

from batchdeck.jobfiles.checks.holidays import holiday_warnings
from batchdeck.model.cron import Cycle, parse_cron
from batchdeck.model.definitions import Dependency
from batchdeck.model.matching import needed_slots
from batchdeck.model.policies import Match
from batchdeck.model.schedules import Rhythm
from batchdeck.model.slots import Slot, Timetable
from batchdeck.model.times import local, stamp
from batchdeck.nodes.base.subject import Subject
from batchdeck.parsing.problems import Problem

_SAMPLED_DAYS = 400
_SAMPLED_SLOTS = 14


def schedule_warnings(subject: Subject, now: int) -> Iterator[Problem]:
    schedule = subject.job.schedule
    if not schedule:
        return
    if parse_cron(schedule.rhythm.cron).either_day:
        message = (
            "warning: both day of month and day of week are restricted, so it fires when either one matches. "
            "For a first Monday, write MON#1."
        )
        yield subject.document.problem(["schedule", "cron"], message)
    yield from holiday_warnings(subject, schedule, now)
    yield from _dependency_warnings(subject, schedule.rhythm, now)


def _dependency_warnings(subject: Subject, rhythm: Rhythm, now: int) -> Iterator[Problem]:
    for index, dependency in enumerate(subject.job.depends_on):
        upstream = subject.surroundings.jobs[dependency.job]
        if not upstream.schedule:
            continue
        rule = Dependency("", dependency.match, dependency.offset)  # without a name, many jobs share it
        advice = _advice_on(rule, rhythm, upstream.schedule.rhythm, now)
        if advice:
            yield subject.document.problem(["depends_on", index], "warning: " + advice.format(upstream.name))


@lru_cache(maxsize=1024)
def _advice_on(rule: Dependency, own: Rhythm, upstream: Rhythm, now: int) -> str | None:
    """Return what is doubtful about a dependency, with {} for the name of the upstream job."""
    goes_by_one_date = rule.match == Match.AUTO and rule.offset > 0
    if goes_by_one_date and own.cycle in (Cycle.WEEK, Cycle.MONTH) and upstream.cycle == Cycle.DAY:
        return "this waits for one day of {}; write `match: window` to wait for every day since its last run."
    timetable = Timetable.of(own)
    upstream_timetable = Timetable.of(upstream)
    for slot in islice(_first_slots_of_real_days(own, timetable, now), _SAMPLED_SLOTS):
        needed = needed_slots(rule, slot, timetable, upstream_timetable)
        if needed and all(upstream_slot.off_day for upstream_slot in needed):
            return (
                f"the slot {stamp(slot.at, own.zone)} needs only dry runs of {{}}, so it waits for no real "
                "work; write `match: latest` to wait for the last real run."
            )
    return None


def _first_slots_of_real_days(rhythm: Rhythm, timetable: Timetable, now: int) -> Iterator[Slot]:
    today = local(now, rhythm.zone).date()
    for days_ahead in range(_SAMPLED_DAYS):
        day = today + timedelta(days_ahead)
        if rhythm.is_real(day):
            yield from timetable.on(day)[:1]
