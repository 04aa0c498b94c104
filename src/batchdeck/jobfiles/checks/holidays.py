"""Warnings of what a calendar does to a job that fires only now and then."""

from collections.abc import Iterator, Sequence
from datetime import date

from batchdeck.model.expressions import evaluate
from batchdeck.model.holidays import HolidayFiring, coming_holiday_firings
from batchdeck.model.schedules import Rhythm, Schedule
from batchdeck.model.text import count, first_few
from batchdeck.model.times import at_wall_clock
from batchdeck.nodes.base.subject import Subject
from batchdeck.parsing.problems import Problem

_NOON = 12 * 60


def holiday_warnings(subject: Subject, schedule: Schedule, now: int) -> Iterator[Problem]:
    firings = coming_holiday_firings(schedule, now)
    if not firings:
        return
    document = subject.document
    if schedule.rhythm.moves_firings:
        yield from _months_that_move(subject, firings)
        yield from _upstream_left_behind(subject, schedule.rhythm, firings)
    elif "on_holiday" not in document.data.get("schedule", {}):
        dates = first_few([str(firing.day) for firing in firings], 12)
        message = (
            f"warning: the calendar drops {count(len(firings), 'firing')} in the next 12 months: {dates}. "
            "Write `on_holiday: after` or `before` in the schedule to move them, or `skip` if that is meant."
        )
        yield document.problem(["schedule", "calendar"], message)


def _months_that_move(subject: Subject, firings: Sequence[HolidayFiring]) -> Iterator[Problem]:
    """Warn of a parameter that names a month, if a moved slot would work on another month for it."""
    for name, expression in subject.job.params.items():
        for day, moved_to in firings:
            if moved_to is None or not _names_a_month(expression, day):
                continue
            meant, given = _value_on(day, expression), _value_on(moved_to, expression)
            if meant != given:
                message = (
                    f"warning: the firing of {day} moves to {moved_to}, where {name} is {given}, not "
                    f"{meant}. Count from mid-month: $[yyyy-mm-15] is the month 15 days before the slot, "
                    "and $[month_end(yyyy-mm-dd-15)] is its last day."
                )
                yield subject.document.problem(["params", name], message)
                break


def _names_a_month(expression: str, month: date) -> bool:
    """Say whether it keeps its value for ten days, unlike an expression that names a day or a week."""
    return _value_on(month.replace(day=3), expression) == _value_on(month.replace(day=13), expression)


def _value_on(day: date, expression: str) -> str:
    return evaluate(expression, at_wall_clock(day, _NOON, "UTC"), day, "UTC")


def _upstream_left_behind(
    subject: Subject, rhythm: Rhythm, firings: Sequence[HolidayFiring]
) -> Iterator[Problem]:
    """Warn of a slot that moves ahead of the upstream firing that it would have needed."""
    for index, dependency in enumerate(subject.job.depends_on):
        schedule = subject.surroundings.jobs[dependency.job].schedule
        if dependency.offset or not schedule or schedule.rhythm.cycle != rhythm.cycle:
            continue
        for day, moved_to in firings:
            theirs = schedule.rhythm.day_of_firing(day)
            if not moved_to or not theirs or schedule.rhythm.is_real(moved_to):
                continue
            if moved_to < day <= theirs:
                message = (
                    f"warning: the firing of {day} moves to {moved_to}, and so does not wait for "
                    f"{dependency.job} on {theirs}; give both jobs the same calendar and `on_holiday`."
                )
                yield subject.document.problem(["depends_on", index], message)
                break
