"""Which of a job's slots a typed date, time or period means. Each date keeps the zone that it had."""

from collections.abc import Iterator
from datetime import date

from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.model.slots import Slot
from batchdeck.model.times import Period, earliest, iso, latest, local, parse_point

Point = date | int


@record
class SlotRange:
    """The slots between two moments, both included.

    Where a zone has changed, two dates can overlap in time. So a range that was given by dates has those too.
    """

    first: int
    last: int
    first_day: date = date.min
    last_day: date = date.max

    def includes_date(self, day: date) -> bool:
        return self.first_day <= day <= self.last_day

    def slots_of(self, job: JobRecord) -> Iterator[Slot]:
        between = job.timetable.between(self.first, self.last)
        return (slot for slot in between if self.includes_date(slot.day))


def point_of(job: JobRecord, text: str, now: int) -> Point:
    """Return a typed date or time. A time without an offset is in the zone that the job had on that date."""
    point = parse_point(text, job.zone, now)
    if isinstance(point, date):
        return point
    return parse_point(text, job.zone_on(local(point, job.zone).date()), now)


def range_between(job: JobRecord, start: Point, end: Point) -> SlotRange:
    """Return the job's slots from one date or moment to another."""
    first_day = start if isinstance(start, date) else date.min
    last_day = end if isinstance(end, date) else date.max
    return SlotRange(_first_moment(job, start), _last_moment(job, end), first_day, last_day)


def range_of(job: JobRecord, period: Period, now: int) -> SlotRange:
    return range_between(job, *_ends_of(job, period, now))


def pinned_for(job: JobRecord, period: Period, now: int) -> Period:
    """Return the same slots of the job, in words that will still mean them tomorrow."""
    start, end = _ends_of(job, period, now)
    if isinstance(start, date) and isinstance(end, date):
        return period.pinned(job.zone, now)
    slots = range_between(job, start, end)
    zone = job.zone_at(slots.first)
    return Period(slots=f"{iso(slots.first, zone)}..{iso(slots.last, zone)}").pinned(zone, now)


def _ends_of(job: JobRecord, period: Period, now: int) -> tuple[Point, Point]:
    start, end = period.points(job.zone, now)
    if period.slots is None:
        return start, end
    texts = period.slots.split("..")
    return point_of(job, texts[0], now), point_of(job, texts[-1], now)


def _first_moment(job: JobRecord, point: Point) -> int:
    if not isinstance(point, date):
        return point
    moments = [slot.at for slot in job.timetable.on(point)]
    return min([earliest(point, job.zone_on(point)), *moments])


def _last_moment(job: JobRecord, point: Point) -> int:
    if not isinstance(point, date):
        return point
    moments = [slot.at for slot in job.timetable.on(point)]
    return max([latest(point, job.zone_on(point)), *moments])
