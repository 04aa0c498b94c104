"""Reads dates and times in the spellings that have one reading, or in the job's `date_format`."""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

from batchdeck.model.errors import InvalidInput
from batchdeck.model.records import record
from batchdeck.nodes.database.values.notation import Misfit
from batchdeck.nodes.database.values.numbers import NULL_ADVICE
from batchdeck.nodes.database.values.zones import SessionTime, place_in_zone, zone_named

ISO_MOMENT = re.compile(
    r"\d{4}-?\d\d-?\d\d([T ]\d\d(:?\d\d(:?\d\d(\.\d+)?)?)?(Z|[+-]\d\d(:?\d\d){0,2})?)?", re.ASCII
)
DAY_AND_CLOCK = re.compile(r"(?P<day>.+?)(?:(?:T|,?\s+)(?P<clock>\d{1,2}:\d\d.*))?", re.DOTALL)
CLOCK = re.compile(
    r"(?P<sign>-?)(?P<hours>\d{1,3}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s*(?P<half>AM|PM)?\s*(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d){0,2})?",
    re.IGNORECASE,
)
COMPACT_CLOCK = re.compile(r"\A(\d\d)(\d\d)(\d\d)(?!\d)")
NAMED_ZONE = re.compile(r"(?P<moment>.+\S)\s+(?P<zone>[A-Za-z]+/[A-Za-z][\w/+-]*)")
ZONE_ABBREVIATION = re.compile(r":\d\d.*\b[A-Z]{3,5}")
JOINED_CODES = re.compile(r"(?:%[YymdjHIMS]){2,}")
YEAR_LAST = re.compile(r"\d\d?([-/. ])\d\d?\1(\d\d|\d{4})")
FINER_THAN_MICROSECONDS = re.compile(r"\.\d{6}0*[1-9]")

# A day's parts in these orders cannot be mistaken for each other.
CLEAR_ORDERS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%Y %B %d")
WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
DAY_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d_年月日]+)")

# The words of date expressions, which `date_format` takes as well as strptime's codes.
FORMAT_WORDS = {
    "yyyy": "%Y",
    "yy": "%y",
    ":mm": ":%M",
    "mm": "%m",
    "dd": "%d",
    "hh24": "%H",
    "hh": "%H",
    "mi": "%M",
    "ss": "%S",
}


@record
class Clock:
    """A time of day, or a span of hours such as MariaDB's TIME holds."""

    whole_seconds: str  # "08:30:00"
    fraction: str  # the digits after the point
    zone: str  # "+09:00", or empty

    def __str__(self) -> str:
        if self.fraction:
            return f"{self.whole_seconds}.{self.fraction}{self.zone}"
        return self.whole_seconds + self.zone


def parse_date_format(text: str) -> str:
    """Return a `date_format` in strptime's codes, after checking that it names a whole day."""
    pattern = str(text)
    if "%" not in pattern:
        pattern = re.sub("|".join(FORMAT_WORDS), lambda word: FORMAT_WORDS[word[0]], pattern.lower())
    if "%Z" in pattern:  # strptime reads a zone's name and then drops it
        raise InvalidInput("leave out %Z: UTC or a zone such as Europe/Berlin is read without it.")
    if ("%I" in pattern) != ("%p" in pattern):
        raise InvalidInput("write %I with %p for hours with AM or PM, and %H alone for hours up to 23.")
    sample = date(2001, 11, 23)
    with suppress(ValueError, re.error):
        written = datetime.fromisoformat(f"{sample}T00:00Z").strftime(pattern)
        if datetime.strptime(written, pattern).date() == sample:
            return pattern
    raise InvalidInput('name the year, month and day once each, like "%d/%m/%Y" or dd/mm/yyyy.')


def read_clock(text: str) -> Clock:
    """Return the time that is written like 8:30, 08:30:00.5, 8:30 PM or 08:30+09:00."""
    text = COMPACT_CLOCK.sub(r"\1:\2:\3", text.strip().replace("\u202f", " "))
    found = CLOCK.fullmatch(text)
    if not found and ZONE_ABBREVIATION.search(text):
        raise Misfit("whose zone is an abbreviation, which may mean several. Write an offset such as +01:00.")
    if not found:
        raise Misfit(f"not a time such as 08:30:00. {NULL_ADVICE}")
    hours = int(found["hours"])
    if found["half"]:
        if not 1 <= hours <= 12:
            raise Misfit("but AM and PM go with the hours 1 to 12. Correct it.")
        hours %= 12
        if found["half"].upper() == "PM":
            hours += 12
    zone = found["zone"] or ""
    if zone.isalpha():
        zone = "+00:00"
    whole_seconds = f"{found['sign']}{hours:02}:{found['minutes']}:{found['seconds'] or '00'}"
    return Clock(whole_seconds, found["fraction"] or "", zone)


def read_moment(value: object, date_format: str | None) -> datetime:
    """Return the date and time that a value stands for. A bare date stands for its midnight."""
    match value:
        case datetime():
            return value
        case date():
            return datetime(value.year, value.month, value.day)
        case SessionTime():
            return _read_text(value, date_format=None)
        case str() | int():
            return _read_text(str(value).strip(), date_format)
    raise Misfit(_why_unreadable(str(value), date_format))


def _read_text(text: str, date_format: str | None) -> datetime:
    if date_format:
        with suppress(ValueError):
            return _read_formatted(text, date_format)
    if text[-1:].isalpha():
        named = NAMED_ZONE.fullmatch(text)
        if named:
            return _read_in_zone(named["moment"], named["zone"], date_format)
    try:
        iso = _to_iso(text, date_format)
        moment = datetime.fromisoformat(iso)
    except ValueError:
        raise Misfit(_why_unreadable(text, date_format)) from None
    if FINER_THAN_MICROSECONDS.search(iso):
        raise Misfit("which is finer than a microsecond. Round it, or load it into a text column.")
    return moment


def _read_formatted(text: str, date_format: str) -> datetime:
    moment = datetime.strptime(text, date_format)
    # With nothing between them, numbers need all their digits: 1112026 is in January or in November.
    if any(moment.strftime(codes) not in text for codes in JOINED_CODES.findall(date_format)):
        raise ValueError(text)
    return moment


def _read_in_zone(text: str, name: str, date_format: str | None) -> datetime:
    moment = _read_text(text, date_format)
    zone = zone_named(name)
    if zone is None:
        raise Misfit("whose time zone is unknown. Write one like Europe/Berlin or +01:00.")
    if moment.tzinfo:
        raise Misfit("which has two time zones. Remove one.")
    return place_in_zone(moment, zone)


def _to_iso(text: str, date_format: str | None) -> str:
    if not date_format and ISO_MOMENT.fullmatch(text):
        return text
    found = DAY_AND_CLOCK.fullmatch(text)
    if not found:
        raise ValueError(text)
    day = _read_day(found["day"], date_format)
    if found["clock"]:
        return f"{day} {read_clock(found['clock'])}"
    return str(day)


@lru_cache(maxsize=4096)
def _read_day(text: str, date_format: str | None) -> date:
    if date_format:
        with suppress(ValueError):
            return _read_formatted(text, date_format).date()
    parts = [number or word for number, word in DAY_PART.findall(WEEKDAY.sub("", text))]
    spaced = re.sub(r"(?i)\bsept\b", "Sep", " ".join(parts))
    for order in CLEAR_ORDERS:
        with suppress(ValueError):
            return datetime.strptime(spaced, order).date()
    raise ValueError(text)


def _why_unreadable(text: str, date_format: str | None) -> str:
    if not re.search(r"\d", text):
        return f"not a date such as 2026-03-01. {NULL_ADVICE}"
    if date_format:
        return f'not a date in from.date_format, which is "{date_format}". Correct one of the two.'
    found = YEAR_LAST.match(text)
    if not found:
        return "not a date such as 2026-03-01. Correct it, or set from.date_format or from.null_as."
    gap = found[1]
    year = "%Y" if re.match(r"\d+\D\d+\D\d{4}", text) else "%y"
    return (
        "and the source does not say whether the day or the month comes first. "
        f'Set from.date_format to "%d{gap}%m{gap}{year}" or "%m{gap}%d{gap}{year}".'
    )
