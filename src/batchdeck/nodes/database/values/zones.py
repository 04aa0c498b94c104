"""The time zones in which databases show and read a time that names none."""

from datetime import date, datetime, timedelta, tzinfo
from functools import cached_property
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from batchdeck.model.records import record
from batchdeck.nodes.database.values.notation import Misfit
from batchdeck.nodes.database.values.spelling import Spelled

# One zone has many names, such as SYSTEM, so zones are compared by their noons on these days.
SAMPLE_NOONS = tuple(f"{date(2000, 1, 1) + timedelta(days)} 12:00:00" for days in range(0, 13_500, 30))


@record
class SessionZone:
    name: str
    noons: tuple[int, ...]  # the Unix time of each of SAMPLE_NOONS

    @cached_property
    def changing_rules(self) -> tzinfo | None:
        """Return the zone's rules, if it has a known name and its clocks may change."""
        if self.name in ("UTC", "Etc/UTC", "GMT"):
            return None
        return zone_named(self.name)


class SessionTime(Spelled):
    """A moment that its database shows in the session's zone without saying so: MariaDB's TIMESTAMP."""

    zone: SessionZone


def zone_named(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def place_in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """Return the moment at which the zone's clocks show this time, if they show it exactly once."""
    placed = moment.replace(tzinfo=zone)
    if placed.utcoffset() != placed.replace(fold=1).utcoffset():
        raise Misfit(f"which the clocks of {zone} skip or show twice. Add its offset, such as +01:00.")
    return placed
