"""The Java world's cron expressions, zones and times."""

import re
from datetime import datetime

from batchdeck.model.cron import parse_cron
from batchdeck.model.errors import InvalidInput
from batchdeck.parsing.fields import parse_zone

FIELD_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (1, 7))
WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
OFFSET = re.compile(r"(?:GMT|UTC)?(?P<sign>[-+])0?(?P<hours>[0-9]{1,2}?)(?::?(?P<minutes>[0-9]{2}))?")
# The Etc/ zones have whole hours only. These keep their offset all year.
FRACTIONAL_ZONES = {"+3:30": "Asia/Tehran", "+5:30": "Asia/Kolkata", "+5:45": "Asia/Kathmandu"}


def five_fields(quartz: str, notes: list[str]) -> str:
    """Return a Quartz expression, which starts with seconds, as one of five fields."""
    fields = quartz.upper().replace("?", "*").split()
    if fields[6:] == ["*"]:
        del fields[6]
    if len(fields) != 6 or not re.fullmatch("[0-9]+", fields[0]):
        raise InvalidInput(
            f'"{quartz}" is not a cron expression of six fields that fires once a minute at most.'
        )
    second, *fields = fields
    if second.strip("0"):
        notes.append(f'"{quartz}" fires at second {second}; the job starts on the minute.')
    for number, name in enumerate(WEEKDAYS, 1):
        fields[4] = fields[4].replace(name, str(number))
    fields = [_close_steps(field, *bounds) for field, bounds in zip(fields, FIELD_RANGES, strict=True)]
    fields = [_unwrap_ranges(field, *bounds) for field, bounds in zip(fields, FIELD_RANGES, strict=True)]
    if fields[4] == "L":  # the last day of the week
        fields[4] = "7"
    fields[4] = re.sub(r"(?<![/#0-9])[0-9]+", _weekday, fields[4])
    cron = " ".join(fields)
    parse_cron(cron)
    return cron


def zone_of(java: str) -> str:
    """Return the zone for a name such as Asia/Shanghai, or for an offset such as GMT+8."""
    offset = OFFSET.fullmatch(java)
    if not offset:
        return parse_zone(java)
    hours = int(offset["hours"])
    minutes = int(offset["minutes"] or 0)
    if minutes:
        return parse_zone(FRACTIONAL_ZONES.get(f"{offset['sign']}{hours}:{minutes}", java))
    if not hours:
        return "UTC"
    east = int(offset["sign"] + str(hours))
    return parse_zone(f"Etc/GMT{-east:+}")  # these zones count westward


def moment_of(text: str) -> str | None:
    """Return a date or a time as a job file spells it, or None if it sets no bound."""
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidInput(f'"{text}" is not a time like 2025-01-01T00:00:00+08.') from None
    if not 1970 < moment.year < 3000:  # a stand-in for "always"
        return None
    if len(text) <= len("2025-01-01"):
        return moment.date().isoformat()
    return moment.isoformat()


def _close_steps(field: str, lowest: int, highest: int) -> str:
    """Give each step its end: Quartz's 5/15 is cron's 5-59/15."""

    def close(start: re.Match[str]) -> str:
        if start[1] == str(lowest):
            return "*/"
        return f"{start[1]}-{highest}/"

    return re.sub(r"(?<![-\w])(\w+)/", close, field)


def _unwrap_ranges(field: str, lowest: int, highest: int) -> str:
    """List the values of each range that wraps around: Quartz's hours 22-1 are 22,23,0,1."""

    def unwrap(span: re.Match[str]) -> str:
        first = int(span["first"])
        last = int(span["last"])
        if not lowest <= last < first <= highest:
            return span[0]
        values = [*range(first, highest + 1), *range(lowest, last + 1)]
        return ",".join(map(str, values[:: int(span["step"] or 1)]))

    return re.sub(r"(?P<first>[0-9]+)-(?P<last>[0-9]+)(?:/(?P<step>[1-9][0-9]*))?", unwrap, field)


def _weekday(number: re.Match[str]) -> str:
    if number[0] not in set("1234567"):
        raise InvalidInput(f"{number[0]} is not a weekday from 1 (Sunday) to 7.")
    return WEEKDAYS[int(number[0]) - 1]
