"""Five-field cron, as Debian's cron reads it, plus `L`, `W` and `MON#1`. Knows wall clocks, not zones."""

import re
from calendar import SATURDAY, SUNDAY, monthrange
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from batchdeck.model.errors import InvalidInput
from batchdeck.model.records import record
from batchdeck.model.times import format_time_of_day
from batchdeck.model.words import Word


class Cycle(Word):
    """How often a cron fires."""

    MINUTE = "minute"
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"

    @property
    def by_date(self) -> bool:
        """Say whether it has at most one slot a date."""
        return self in (Cycle.DAY, Cycle.WEEK, Cycle.MONTH)


NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class _Field(NamedTuple):
    position: int
    name: str
    values: range


_MINUTE = _Field(0, "minute", range(60))
_HOUR = _Field(1, "hour", range(24))
_DAY = _Field(2, "day of month", range(1, 32))
_MONTH = _Field(3, "month", range(1, 13))
_WEEKDAY = _Field(4, "day of week", range(7))

_VALUE = r"[0-9]{1,2}|[a-z]{3}"
_ITEM = re.compile(rf"(?:\*|(?P<low>{_VALUE})(?:-(?P<high>{_VALUE}))?)(?:/[0-9]{{1,3}})?")
_NTH_WEEKDAY = re.compile(r"(?P<weekday>\w+)#(?P<nth>[1-5])")
_LAST_WEEKDAY = re.compile(r"(\w+)l|l(\w+)")
_NEAREST_WEEKDAY = re.compile(r"(0?[1-9]|[12][0-9]|3[01])w")
_LAST = -1  # `L`, in place of a day of the month or of the N in `MON#N`
_CALENDAR_REPEATS_AFTER_DAYS = 28 * 366


@record
class Cron:
    times: tuple[int, ...]  # minutes past midnight
    days: frozenset[int]
    days_off_weekends: frozenset[int]  # written `15W` or `LW`
    months: frozenset[int]
    weekdays: frozenset[int]  # Sunday is 0
    nth_weekdays: frozenset[tuple[int, int]]
    either_day: bool  # neither day field starts with *, so cron ORs them
    fixed_time: bool  # neither the minute nor the hour starts with *

    def fires_on(self, day: date) -> bool:
        if day.month not in self.months:
            return False
        return self._combine(by_day=self._has_day(day), by_weekday=self._has_weekday(day))

    @property
    def cycle(self) -> Cycle:
        if len({time % 60 for time in self.times}) > 1:
            return Cycle.MINUTE
        if len(self.times) > 1:
            return Cycle.HOUR
        if len(self.months) < 12:
            return Cycle.MONTH
        all_days = self.days.issuperset(_DAY.values)
        if self._combine(by_day=all_days, by_weekday=len(self.weekdays) == 7):
            return Cycle.DAY
        return Cycle.WEEK if all_days else Cycle.MONTH

    def _has_day(self, day: date) -> bool:
        if day.day in self.days or (_LAST in self.days and _days_left(day) == 0):
            return True
        return any(_nearest_weekday(day, number) == day.day for number in self.days_off_weekends)

    def _has_weekday(self, day: date) -> bool:
        weekday = day.isoweekday() % 7
        nth = (day.day + 6) // 7
        if weekday in self.weekdays or (weekday, nth) in self.nth_weekdays:
            return True
        return (weekday, _LAST) in self.nth_weekdays and _days_left(day) < 7

    def _combine(self, *, by_day: bool, by_weekday: bool) -> bool:
        if self.either_day:
            return by_day or by_weekday
        return by_day and by_weekday


def _days_left(day: date) -> int:
    return monthrange(day.year, day.month)[1] - day.day


def _nearest_weekday(month: date, number: int) -> int | None:
    """Return the day from Monday to Friday that is nearest to this day of the month, within the month."""
    last = monthrange(month.year, month.month)[1]
    if number == _LAST:
        number = last
    if number > last:
        return None
    weekday = month.replace(day=number).weekday()
    if weekday == SATURDAY:
        return number - 1 if number > 1 else number + 2
    if weekday == SUNDAY:
        return number + 1 if number < last else number - 2
    return number


@lru_cache(maxsize=8192)
def parse_cron(text: str) -> Cron:
    minute_text, hour_text, day_text, month_text, weekday_text = _five_fields(text)
    minutes = _parse_list(minute_text, _MINUTE)
    hours = _parse_list(hour_text, _HOUR)
    months = _parse_list(month_text, _MONTH)
    days, days_off_weekends = _parse_days(day_text)
    weekdays, nth_weekdays = _parse_weekdays(weekday_text)
    cron = Cron(
        times=tuple(sorted(hour * 60 + minute for hour in hours for minute in minutes)),
        days=days,
        days_off_weekends=days_off_weekends,
        months=months,
        weekdays=weekdays,
        nth_weekdays=nth_weekdays,
        either_day=not day_text.startswith("*") and not weekday_text.startswith("*"),
        fixed_time=not minute_text.startswith("*") and not hour_text.startswith("*"),
    )
    if not _ever_fires(cron):
        raise InvalidInput(f'the cron expression "{text}" never fires; name a day that exists.')
    return cron


def _ever_fires(cron: Cron) -> bool:
    start = date(2000, 1, 1)
    return any(cron.fires_on(start + timedelta(days)) for days in range(_CALENDAR_REPEATS_AFTER_DAYS))


def _five_fields(text: str) -> list[str]:
    spelled = text.strip().lower()
    fields = NICKNAMES.get(spelled, spelled).split()
    if len(fields) in (6, 7):
        five = " ".join(text.split()[1:6]).replace("?", "*")
        raise InvalidInput(f'cron has five fields here, with no seconds or year; write "{five}".')
    if len(fields) != 5:
        raise InvalidInput(
            f'"{text}" is not a cron expression; write minute, hour, day, month and weekday, '
            'like "30 2 * * *", or @hourly, @daily, @weekly, @monthly or @yearly.'
        )
    return fields


def _parse_list(text: str, field: _Field) -> frozenset[int]:
    values: set[int] = set()
    for item in text.split(","):
        values |= _expand(item, field)
    return frozenset(values)


def _parse_days(text: str) -> tuple[frozenset[int], frozenset[int]]:
    """Return the plain days of the month, and those that are written with a `W`."""
    days: set[int] = set()
    days_off_weekends: set[int] = set()
    for item in text.split(","):
        if item == "l":
            days.add(_LAST)
        elif item == "lw":
            days_off_weekends.add(_LAST)
        elif found := _NEAREST_WEEKDAY.fullmatch(item):
            days_off_weekends.add(int(found[1]))
        else:
            days |= _expand(item, _DAY)
    return frozenset(days), frozenset(days_off_weekends)


def _parse_weekdays(text: str) -> tuple[frozenset[int], frozenset[tuple[int, int]]]:
    """Return the plain weekdays, and as (weekday, N) those that are written `MON#1`, `5L` or `L5`."""
    weekdays: set[int] = set()
    nth_weekdays: set[tuple[int, int]] = set()
    for item in text.split(","):
        if found := _NTH_WEEKDAY.fullmatch(item):
            [weekday] = _expand(found["weekday"], _WEEKDAY)
            nth_weekdays.add((weekday, int(found["nth"])))
        elif found := _LAST_WEEKDAY.fullmatch(item):
            [weekday] = _expand(found[1] or found[2], _WEEKDAY)
            nth_weekdays.add((weekday, _LAST))
        else:
            weekdays |= _expand(item, _WEEKDAY)
    return frozenset(weekdays), frozenset(nth_weekdays)


@lru_cache(maxsize=4096)
def _expand(item: str, field: _Field) -> frozenset[int]:
    """Return the values of one list item.

    croniter expands names, steps and ranges, once those that it reads otherwise than cron does are ruled out.
    """
    if item == "*":
        return frozenset(field.values)
    shape = _ITEM.fullmatch(item)
    if not shape:
        raise _bad_item(item, field)
    if item.isdigit() and int(item) in field.values:
        return frozenset([int(item)])
    if shape["high"]:
        low, high = _ends_of_range(shape, field)
        if low > high:
            raise _bad_item(item, field)
        if low == high:
            return _expand(shape["low"], field)
    return _expand_with_croniter(item, field)


def _expand_with_croniter(item: str, field: _Field) -> frozenset[int]:
    from croniter import CroniterError, croniter  # slow to import, and most crons do without

    expression = ["*"] * 5
    expression[field.position] = item
    try:
        values = croniter.expand(" ".join(expression))[0][field.position]
    except CroniterError:
        raise _bad_item(item, field) from None
    if values == ["*"]:
        return frozenset(field.values)
    return frozenset(map(int, values))


def _ends_of_range(shape: re.Match[str], field: _Field) -> tuple[int, int]:
    [low] = _expand(shape["low"], field)
    [high] = _expand(shape["high"], field)
    if field is _WEEKDAY:  # Sunday is both 0 and 7, and expands to 0
        if high == 0 and (low > 0 or "7" in shape.string):
            high = 7
        if shape["low"] == "7":
            low = 7
    return low, high


def _bad_item(item: str, field: _Field) -> InvalidInput:
    return InvalidInput(
        f'"{item}" is not a cron {field.name}; write *, a value from {field.values[0]} to '
        f"{field.values[-1]}, a rising range like 1-5, or a step like */2."
    )


def cron_in_words(text: str) -> str:
    from cron_descriptor import FormatError, Options, get_description

    cron = parse_cron(text)
    if cron.cycle == Cycle.DAY:
        return f"daily at {format_time_of_day(cron.times[0])}"
    if cron.days_off_weekends and len(cron.days) + len(cron.days_off_weekends) > 1:
        return text  # cron_descriptor would name only one of the days
    options = Options(use_24hour_time_format=True, locale_code="en_US")
    try:
        words: str = get_description(" ".join(_five_fields(text)).upper(), options)
    except FormatError:
        return text
    return words[0].lower() + words[1:]
