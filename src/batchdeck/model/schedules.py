"""A job's schedule: its cron, zone and calendar, and the stretch of time that it covers."""

from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

from batchdeck.model.calendars import Calendar, OnHoliday
from batchdeck.model.cron import Cycle, parse_cron
from batchdeck.model.json_fields import lists_as_tuples
from batchdeck.model.policies import Catchup
from batchdeck.model.records import record


@record
class Rhythm:
    """The part of a schedule that decides where slots fall and which are real."""

    cron: str
    zone: str
    calendar: Calendar | None = None
    on_holiday: OnHoliday = OnHoliday.SKIP

    @cached_property
    def cycle(self) -> Cycle:
        return parse_cron(self.cron).cycle

    @property
    def moves_firings(self) -> bool:
        return self.on_holiday != OnHoliday.SKIP

    def is_real(self, day: date) -> bool:
        """Say whether the slots of this date run their nodes. If they do not, it is an off day."""
        return self.firing_run_on(day) is not None

    def firing_run_on(self, day: date) -> date | None:
        """Return the date of the cron's firing that runs on this one: its own, or else the nearest moved."""
        cron = parse_cron(self.cron)
        if self.calendar and not self.calendar.allows(day):
            return None
        if cron.fires_on(day):
            return day
        if not self.calendar:
            return None
        return next(filter(cron.fires_on, self.calendar.holidays_moved_to(day, self.on_holiday)), None)

    def day_of_firing(self, firing: date) -> date | None:
        """Return the date on which the cron's firing of this date runs, if it has one and that is kept."""
        if not parse_cron(self.cron).fires_on(firing):
            return None
        if not self.calendar or self.calendar.allows(firing):
            return firing
        return self.calendar.in_place_of(firing, self.on_holiday)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Rhythm":
        calendar = None
        if data["calendar"]:
            calendar = Calendar(**lists_as_tuples(data["calendar"]))
        return cls(data["cron"], data["zone"], calendar, OnHoliday(data.get("on_holiday", OnHoliday.SKIP)))


@record
class Schedule:
    rhythm: Rhythm
    start: int | None = None
    end: int | None = None
    catchup: Catchup = Catchup.ALL

    def covers(self, slot: int) -> bool:
        if self.start is not None and slot < self.start:
            return False
        return self.end is None or slot <= self.end

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Schedule":
        return cls(Rhythm.from_json(data["rhythm"]), data["start"], data["end"], Catchup(data["catchup"]))
