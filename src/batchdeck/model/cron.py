"""Five-field cron, as Debian's cron reads it, plus `L` and `MON#1`. Knows wall clocks, not zones."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

from batchdeck.model.errors import InvalidInput
from batchdeck.model.words import Word


class Cycle(Word):
    MINUTE = "minute"
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"

    @property
    def by_date(self) -> bool:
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
_FIELDS = (
    ("minute", range(60)),
    ("hour", range(24)),
    ("day of month", range(1, 32)),
    ("month", range(1, 13)),
    ("day of week", range(7)),
)
_LAST = -1
_CALENDAR_REPEATS_AFTER_DAYS = 28 * 366


@dataclass(frozen=True)
class Cron:
    times: tuple[int, ...]  # minutes past midnight
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]  # Sunday is 0
    nth_weekdays: frozenset[tuple[int, int]]
    either_day: bool  # neither day field starts with *, so cron ORs them
    fixed_time: bool

    def fires_on(self, day: date) -> bool:
        if day.month not in self.months:
            return False
        weekday = day.isoweekday() % 7
        by_day = day.day in self.days or (_LAST in self.days and _days_left(day) == 0)
        by_weekday = (
            weekday in self.weekdays
            or (weekday, (day.day + 6) // 7) in self.nth_weekdays
            or ((weekday, _LAST) in self.nth_weekdays and _days_left(day) < 7)
        )
        return (by_day or by_weekday) if self.either_day else (by_day and by_weekday)

    @property
    def cycle(self) -> Cycle:
        if len({time % 60 for time in self.times}) > 1:
            return Cycle.MINUTE
        if len(self.times) > 1:
            return Cycle.HOUR
        all_days, all_weekdays = self.days.issuperset(range(1, 32)), len(self.weekdays) == 7
        if len(self.months) < 12:
            return Cycle.MONTH
        if (all_days or all_weekdays) if self.either_day else (all_days and all_weekdays):
            return Cycle.DAY
        return Cycle.WEEK if all_days else Cycle.MONTH


def _days_left(day: date) -> int:
    return monthrange(day.year, day.month)[1] - day.day


@lru_cache(maxsize=8192)
def parse_cron(text: str) -> Cron:
    fields = _five_fields(text)
    minutes, hours, months = (_expand_list(fields[place], place) for place in (0, 1, 3))
    weekdays: set[int] = set()
    nth_weekdays: set[tuple[int, int]] = set()
    for item in fields[4].split(","):
        if nth := re.fullmatch(r"(\w+)#([1-5])|(\w+)l|l(\w+)", item):
            [weekday] = _expand(nth[1] or nth[3] or nth[4], 4)
            nth_weekdays.add((weekday, int(nth[2] or _LAST)))
        else:
            weekdays |= _expand(item, 4)
    days = [{_LAST} if item == "l" else _expand(item, 2) for item in fields[2].split(",")]
    cron = Cron(
        times=tuple(sorted(hour * 60 + minute for hour in hours for minute in minutes)),
        days=frozenset().union(*days),
        months=months,
        weekdays=frozenset(weekdays),
        nth_weekdays=frozenset(nth_weekdays),
        either_day=fields[2][0] != "*" and fields[4][0] != "*",
        fixed_time=fields[0][0] != "*" and fields[1][0] != "*",
    )
    if not any(cron.fires_on(date(2000, 1, 1) + timedelta(n)) for n in range(_CALENDAR_REPEATS_AFTER_DAYS)):
        raise InvalidInput(f'the cron expression "{text}" never fires; name a day that exists.')
    return cron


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


def _expand_list(field: str, place: int) -> frozenset[int]:
    return frozenset().union(*(_expand(item, place) for item in field.split(",")))


@lru_cache(maxsize=4096)
def _expand(item: str, place: int) -> frozenset[int]:
    """One list item, through croniter, after ruling out what it reads otherwise than cron does."""
    from croniter import CroniterError, croniter

    name, every = _FIELDS[place]
    wrong = InvalidInput(
        f'"{item}" is not a cron {name}; write *, a value from {every[0]} to {every[-1]}, '
        "a rising range like 1-5, or a step like */2."
    )
    value = r"([0-9]{1,2}|[a-z]{3})"
    shape = re.fullmatch(rf"(?:\*|{value}(?:-{value})?)(?:/[0-9]{{1,3}})?", item)
    if not shape:
        raise wrong
    if shape[2]:
        [low], [high] = _expand(shape[1], place), _expand(shape[2], place)
        if place == 4:
            low, high = 7 if shape[1] == "7" else low, 7 if high == 0 and (low or "7" in item) else high
        if low > high:
            raise wrong
        if low == high:
            return _expand(shape[1], place)
    try:
        values = croniter.expand(" ".join(item if n == place else "*" for n in range(5)))[0][place]
    except CroniterError:
        raise wrong from None
    return frozenset(every if values == ["*"] else map(int, values))


def cron_in_words(text: str) -> str:
    from cron_descriptor import FormatError, Options, get_description

    cron = parse_cron(text)
    if cron.cycle == Cycle.DAY:
        return f"daily at {cron.times[0] // 60:02}:{cron.times[0] % 60:02}"
    options = Options(use_24hour_time_format=True, locale_code="en_US")
    try:
        words: str = get_description(" ".join(_five_fields(text)).upper(), options)
    except FormatError:
        return text
    return words[0].lower() + words[1:]
