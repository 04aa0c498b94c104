"""A DataArts schedule: Quartz cron, Java zones and dependencies."""

import re
from datetime import datetime
from typing import Any

from batchdeck.jobfiles.fields import parse_zone
from batchdeck.jobfiles.importers.dataarts.export import Record
from batchdeck.model.cron import parse_cron
from batchdeck.model.errors import InvalidInput

FIELD_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (1, 7))
WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# The Etc/ zones have whole hours only. These keep their offset all year.
FRACTIONAL_ZONES = {"+3:30": "Asia/Tehran", "+5:30": "Asia/Kolkata", "+5:45": "Asia/Kathmandu"}


def schedule_of(cron: Record, notes: list[str]) -> dict[str, Any]:
    schedule = {
        "cron": five_fields(cron.text("expression"), notes),
        "timezone": zone_of(cron.text("expressionTimeZone").strip()),
        "start": _moment(cron, "startTime"),
        "end": _moment(cron, "endTime"),
    }
    if not schedule["timezone"]:
        notes.append("its schedule names no time zone, so it takes that of the settings.")
    return schedule


def dependencies_of(cron: Record) -> list[dict[str, Any]]:
    depend = cron.record("dependJobs")
    offset = depend.choice("dependPeriod", {"SAME_PERIOD": None, "PRE_PERIOD": 1})
    policy = depend.choice("dependFailPolicy", {"FAIL": "cancel", "SUSPEND": "wait", "IGNORE": "continue"})
    return [{"job": job, "offset": offset, "on_failure": policy} for job in depend.texts("jobs")]


def five_fields(quartz: str, notes: list[str]) -> str:
    fields = quartz.upper().replace("?", "*").split()
    if fields[6:] == ["*"]:
        del fields[6]
    if len(fields) != 6 or not re.fullmatch("[0-9]+", fields[0]):
        raise InvalidInput(
            f'"{quartz}" is not a cron expression of six fields that fires once a minute at most.'
        )
    if fields[0].strip("0"):
        notes.append(f'"{quartz}" fires at second {fields[0]}; the job starts on the minute.')
    fields = [_close_steps(field, *bounds) for field, bounds in zip(fields[1:], FIELD_RANGES, strict=True)]
    # Quartz counts weekdays from Sunday as 1, and a lone L is the last of them.
    fields[4] = re.sub(r"(?<![/#0-9])[0-9]+", _weekday, "7" if fields[4] == "L" else fields[4])
    cron = " ".join(fields)
    parse_cron(cron)
    return cron


def zone_of(java: str) -> str | None:
    if not (found := re.fullmatch(r"(?:GMT|UTC)?([-+])0?([0-9]{1,2}?)(?::?([0-9]{2}))?", java)):
        return parse_zone(java) if java else None
    sign, hours, minutes = found[1], int(found[2]), int(found[3] or 0)
    if minutes:
        return parse_zone(FRACTIONAL_ZONES.get(f"{sign}{hours}:{minutes}", java))
    posix_sign = "-" if sign == "+" else "+"  # the Etc zones count westward
    return parse_zone(f"Etc/GMT{posix_sign}{hours}") if hours else "UTC"


def _close_steps(field: str, lowest: int, highest: int) -> str:
    """Quartz's 5/15 is cron's 5-59/15."""

    def closed(found: re.Match[str]) -> str:
        return "*/" if found[1] == str(lowest) else f"{found[1]}-{highest}/"

    return re.sub(r"(?<![-\w])(\w+)/", closed, field)


def _weekday(found: re.Match[str]) -> str:
    if found[0] not in set("1234567"):
        raise InvalidInput(f"{found[0]} is not a weekday from 1 (Sunday) to 7.")
    return WEEKDAYS[int(found[0]) - 1]


def _moment(cron: Record, key: str) -> str | None:
    if not (text := cron.text(key).strip()):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidInput(f'{key} is "{text}", not a time like 2025-01-01T00:00:00+08.') from None
    if not 1970 < moment.year < 3000:  # a stand-in for "always"
        return None
    return moment.date().isoformat() if len(text) <= len("2025-01-01") else moment.isoformat()
