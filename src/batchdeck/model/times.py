"""Moments, durations and dates. A moment is an integer: milliseconds since 1970, UTC."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from batchdeck.model.errors import InvalidInput
from batchdeck.model.records import record

Clock = Callable[[], int]

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
ONE_DAY = timedelta(days=1)

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}
_AMOUNT = r"([0-9]{1,12}(?:\.[0-9]+)?)\s*(ms|[dhms])\s*"
LONGEST_DURATION = 100 * 366 * DAY
YEARS = range(1971, 3000)
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_DAY_WORDS = {days: word for word, days in _DAYS_FROM_TODAY.items()}


def moment_of(aware: datetime) -> int:
    return round(aware.timestamp() * SECOND)


def soonest(*moments: int | None) -> int | None:
    return min((moment for moment in moments if moment is not None), default=None)


def has_come(moment: int | None, now: int) -> bool:
    return moment is not None and moment <= now


def local(moment: int, zone: str) -> datetime:
    return datetime.fromtimestamp(moment // SECOND, ZoneInfo(zone))


def at_wall_clock(day: date, minutes: int, zone: str) -> int:
    """Return the moment when the zone's clocks show so many minutes past that date's midnight."""
    return moment_of(datetime.combine(day, time(), ZoneInfo(zone)) + timedelta(minutes=minutes))


def iso(moment: int, zone: str) -> str:
    return local(moment, zone).isoformat()


def iso_or_none(moment: int | None, zone: str) -> str | None:
    if moment is None:
        return None
    return datetime.fromtimestamp(moment / SECOND, ZoneInfo(zone)).isoformat(timespec="milliseconds")


def stamp(moment: int, zone: str) -> str:
    return f"{local(moment, zone):%Y-%m-%d %H:%M}"


def near(moment: int, now: int, zone: str) -> str:
    """Return a moment as someone would say it today: "today 02:00", or with its date when further off."""
    then = local(moment, zone)
    days_ahead = (then.date() - local(now, zone).date()).days
    day = _DAY_WORDS.get(days_ahead, then.date())
    return f"{day} {then:%H:%M}"


def format_duration(length: int) -> str:
    """Return a length of time in its two largest units: 41s, 1m04s, 2h05m, 3d04h."""
    if length < SECOND:
        return f"{max(length, 0)}ms"
    for large, small in (("d", "h"), ("h", "m"), ("m", "s")):
        whole, rest = divmod(length, _UNITS[large])
        if whole:
            part = rest // _UNITS[small]
            return f"{whole}{large}{part:02}{small}" if part else f"{whole}{large}"
    return f"{length // SECOND}s"


def parse_duration(text: str) -> int:
    spelled = text.strip().lower()
    if spelled[-1:].isdigit() and not re.search("[a-z]", spelled):
        spelled += "s"  # a bare number means seconds
    if not re.fullmatch(f"(?:{_AMOUNT})+", spelled):
        raise InvalidInput(f'"{text}" is not a duration; write it like 500ms, 30s, 5m, 1h30m or 7d.')
    length = round(sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, spelled)))
    if length > LONGEST_DURATION:
        raise InvalidInput(f'"{text}" is longer than 100 years; write a shorter duration.')
    return length


def parse_time_of_day(text: str, *, last_hour: int = 23) -> int:
    """Return the minutes past midnight that HH:MM stands for."""
    found = re.fullmatch(r"([0-9]{1,2}):([0-5][0-9])", text.strip())
    if not found or int(found[1]) > last_hour:
        raise InvalidInput(f'"{text}" is not a time of day; write HH:MM, from 00:00 to {last_hour}:59.')
    return int(found[1]) * 60 + int(found[2])


def format_time_of_day(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def parse_date(text: str, today: date | None = None) -> date:
    """Return the date that someone typed. Without `today`, as in a file, only absolute dates are allowed."""
    word = text.strip().lower()
    if today and word in _DAYS_FROM_TODAY:
        return today + timedelta(days=_DAYS_FROM_TODAY[word])
    if today and re.fullmatch(r"[-+][0-9]{1,4}d", word):
        return today + timedelta(days=int(word[:-1]))
    if re.fullmatch(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}", word):
        raise InvalidInput(f'"{text}" is ambiguous; write the year first, like 2026-03-01.')
    found = re.fullmatch(r"([0-9]{4})(?:[-/]([0-9]{1,2})[-/]([0-9]{1,2})|([0-9]{2})([0-9]{2}))", word)
    if not found:
        others = ", today, yesterday or -3d" if today else ""
        raise InvalidInput(f'"{text}" is not a date; write it like 2026-03-01{others}.')
    year, month, day = (int(part) for part in found.groups() if part)
    if year not in YEARS:
        raise InvalidInput(f'"{text}" is out of range; use a year from {YEARS[0]} to {YEARS[-1]}.')
    try:
        return date(year, month, day)
    except ValueError as error:
        raise InvalidInput(f'"{text}" is not a date: {error}.') from None


def parse_point(text: str, zone: str, now: int | None = None) -> date | int:
    """Return a whole date, or a moment: a date with a time and perhaps an offset, "now", or "-12h"."""
    word = text.strip()
    if now is not None and word.lower() == "now":
        return now
    if now is not None and re.fullmatch(r"[-+][0-9].*[hms]", word, re.IGNORECASE):
        distance = parse_duration(word[1:])
        return now - distance if word.startswith("-") else now + distance
    today = None if now is None else local(now, zone).date()
    found = re.fullmatch(r"(.+?)[Tt ]([0-9]{1,2}):(.+)", word)
    if not found:
        return parse_date(word, today)
    try:
        clock = time.fromisoformat(f"{found[2]:0>2}:{found[3].upper()}")
    except ValueError:
        raise InvalidInput(f'"{text}" is not a time; write it like 2026-03-01T02:00.') from None
    day = parse_date(found[1], today)
    return moment_of(datetime.combine(day, clock, clock.tzinfo or ZoneInfo(zone)))


def earliest(point: date | int, zone: str) -> int:
    """Return the first moment of a date, or the moment itself."""
    if isinstance(point, date):
        return at_wall_clock(point, 0, zone)
    return point


def latest(point: date | int, zone: str) -> int:
    """Return the last moment of a date, or the moment itself."""
    if isinstance(point, date):
        return at_wall_clock(point + ONE_DAY, 0, zone) - 1
    return point


@record
class Period:
    """`--biz FROM[..TO]` or `--slots FROM[..TO]`, as typed. Exactly one of the two is given."""

    biz: str | None = None
    slots: str | None = None

    def __post_init__(self) -> None:
        if (self.biz is None) == (self.slots is None):
            raise InvalidInput(
                "Give a period as either --biz FROM[..TO] (business dates) or --slots FROM[..TO] "
                "(scheduled dates or times). The two differ by a day."
            )

    @property
    def text(self) -> str:
        return self.biz or self.slots or ""

    def words(self) -> list[str]:
        """Return its flag and value on the command line."""
        flag = "--slots" if self.biz is None else "--biz"
        return [flag, self.text]

    def pinned(self, zone: str, now: int) -> "Period":
        """Return the same period, in words that will still mean it tomorrow.

        Whole days become business dates, and any other period becomes exact times.
        """
        first, last = self.bounds(zone, now)
        first_day, last_day = local(first, zone).date(), local(last, zone).date()
        if first != earliest(first_day, zone) or last != latest(last_day, zone):
            return Period(slots=f"{iso(first, zone)}..{iso(last, zone)}")
        if first_day == last_day:
            return Period(biz=str(first_day - ONE_DAY))
        return Period(biz=f"{first_day - ONE_DAY}..{last_day - ONE_DAY}")

    def bounds(self, zone: str, now: int) -> tuple[int, int]:
        """Return the first and last moment of the slots that it covers."""
        start, end = self.points(zone, now)
        return earliest(start, zone), latest(end, zone)

    def points(self, zone: str, now: int) -> tuple[date | int, date | int]:
        """Return its two ends, each a slots' date or a moment."""
        ends = self.text.split("..")
        if len(ends) > 2 or not all(end.strip() for end in ends):
            raise InvalidInput(f'"{self.text}" is not a period; write FROM or FROM..TO.')
        points = [self._parse_end(end, zone, now) for end in ends]
        if earliest(points[0], zone) > latest(points[-1], zone):
            raise InvalidInput(
                f'The period "{self.text}" ends before it starts; write the earlier end first.'
            )
        return points[0], points[-1]

    def _parse_end(self, text: str, zone: str, now: int) -> date | int:
        if self.biz is None:
            return parse_point(text, zone, now)
        biz_date = parse_date(text, local(now, zone).date())
        return biz_date + ONE_DAY
