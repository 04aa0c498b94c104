"""Calendars, and where a firing goes when its calendar leaves its date out."""

from collections.abc import Iterator
from datetime import date, timedelta

from batchdeck.model.records import record
from batchdeck.model.words import Word

_FURTHEST_MOVE_DAYS = 366


class OnHoliday(Word):
    """What becomes of a firing on a holiday, which is any date that the calendar leaves out."""

    SKIP = "skip"
    BEFORE = "before"  # it moves to the last date before that the calendar allows
    AFTER = "after"  # it moves to the next one


@record
class Calendar:
    name: str
    weekdays: tuple[int, ...] = tuple(range(7))  # Monday is 0
    excluded: tuple[str, ...] = ()
    included: tuple[str, ...] = ()

    def allows(self, day: date) -> bool:
        if day.isoformat() in self.included:
            return True
        return day.weekday() in self.weekdays and day.isoformat() not in self.excluded

    def in_place_of(self, holiday: date, policy: OnHoliday) -> date | None:
        """Return the date to which a holiday's firing moves, or None if it is dropped."""
        if policy == OnHoliday.SKIP:
            return None
        days = _days_from(holiday, forwards=policy == OnHoliday.AFTER)
        return next(filter(self.allows, days), None)

    def holidays_moved_to(self, day: date, policy: OnHoliday) -> Iterator[date]:
        """Yield the holidays whose firings would move to this allowed date, nearest first."""
        if policy == OnHoliday.SKIP:
            return
        for other in _days_from(day, forwards=policy == OnHoliday.BEFORE):
            if self.allows(other):
                return
            yield other


def _days_from(day: date, *, forwards: bool) -> Iterator[date]:
    step = 1 if forwards else -1
    for distance in range(1, _FURTHEST_MOVE_DAYS + 1):
        yield day + timedelta(distance * step)
