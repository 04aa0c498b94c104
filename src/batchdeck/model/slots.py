"""Where a job's slots fall, through clock changes and changes of schedule."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from batchdeck.model.cron import parse_cron
from batchdeck.model.definitions import Rhythm
from batchdeck.model.times import DAY, MINUTE, ONE_DAY, at_wall_clock, local, moment_of

_SEARCH_DAYS = 9 * 366  # two 29ths of February can be eight years apart


class Slot(NamedTuple):
    at: int
    day: date  # its nominal date, which a clock change does not move
    wall: int  # its nominal time, in minutes past midnight
    off_day: bool  # its cron or calendar leaves this date out, so its instance is a dry run

    @property
    def biz_date(self) -> date:
        return self.day - ONE_DAY


def moments_at(rhythm: Rhythm, day: date, wall: int, *, once: bool = False) -> list[int]:
    """When one wall-clock time of the cron fires: once on most days, else as the clock change has it."""
    zone = ZoneInfo(rhythm.zone)
    naive = datetime.combine(day, time(*divmod(wall, 60)))
    first, second = (moment_of(naive.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
    once = once or parse_cron(rhythm.cron).fixed_time
    if first == second or (first < second and once):
        return [first]
    if first < second:
        return [first, second]
    if not once:
        return []
    gap = range(second, first + MINUTE, MINUTE)
    return [next(at for at in gap if local(at, rhythm.zone).replace(tzinfo=None) > naive)]


def _unmerged(rhythm: Rhythm, day: date) -> list[Slot]:
    cron = parse_cron(rhythm.cron)
    off_day = not rhythm.is_real(day)
    if not cron.fires_on(day):
        [at] = moments_at(rhythm, day, cron.times[0], once=True)
        return [Slot(at, day, cron.times[0], off_day)]
    if _is_ordinary(day, rhythm.zone):
        midnight = at_wall_clock(day, 0, rhythm.zone)
        return [Slot(midnight + wall * MINUTE, day, wall, off_day) for wall in cron.times]
    slots = {at: Slot(at, day, wall, off_day) for wall in cron.times for at in moments_at(rhythm, day, wall)}
    return sorted(slots.values())


def _is_ordinary(day: date, zone: str) -> bool:
    """No clock change from the noon before to the noon after."""
    return at_wall_clock(day + ONE_DAY, 720, zone) - at_wall_clock(day - ONE_DAY, 720, zone) == 2 * DAY


@lru_cache(maxsize=2048)
def slots_of_day(rhythm: Rhythm, day: date) -> tuple[Slot, ...]:
    slots = _unmerged(rhythm, day)
    if _is_ordinary(day, rhythm.zone):
        return tuple(slots)
    # A slot shifted past midnight can land on the next date's. A real one wins, else the later date.
    rivals = [slot for other in (day - ONE_DAY, day + ONE_DAY) for slot in _unmerged(rhythm, other)]
    standing = {slot.at: (not slot.off_day, slot.day) for slot in rivals}
    return tuple(s for s in slots if s.at not in standing or (not s.off_day, s.day) > standing[s.at])


@dataclass(frozen=True)
class Era:
    """A rhythm, in force from a date, or from a moment within that date, until the next era."""

    rhythm: Rhythm | None
    day: int = 0  # an ordinal
    moment: int = 0

    def has_begun(self, slot: Slot) -> bool:
        return (slot.day.toordinal(), slot.at) >= (self.day, self.moment)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Era":
        return cls(data["rhythm"] and Rhythm.from_json(data["rhythm"]), data["day"], data["moment"])


@dataclass(frozen=True)
class Timetable:
    """All slots of a job, past and future. It knows nothing of `start`, `end` or the job's state."""

    eras: tuple[Era, ...] = ()

    @classmethod
    def of(cls, rhythm: Rhythm) -> "Timetable":
        return cls((Era(rhythm),))

    def rhythm_on(self, day: date) -> Rhythm:
        rhythms = [(era.day, era.rhythm) for era in self.eras if era.rhythm]
        return next((r for begins, r in reversed(rhythms) if begins <= day.toordinal()), rhythms[0][1])

    def on(self, day: date) -> tuple[Slot, ...]:
        found: list[Slot] = []
        for era, following in zip(self.eras, (*self.eras[1:], None), strict=False):
            if not era.rhythm or not era.day <= day.toordinal() <= (following.day if following else 1 << 30):
                continue
            slots = slots_of_day(era.rhythm, day)
            if not following and era.day < day.toordinal():
                return slots
            found += (s for s in slots if era.has_begun(s) and not (following and following.has_begun(s)))
        return tuple(found)

    def after(self, moment: int) -> Iterator[Slot]:
        """The slots later than a moment, oldest first. Endless, while the job has a schedule."""
        day = local(moment, "UTC").date() - 2 * ONE_DAY
        while self.eras and (self.eras[-1].rhythm or day.toordinal() <= self.eras[-1].day):
            slots = self.on(day)
            if slots and slots[-1].at > moment:
                yield from (slot for slot in slots if slot.at > moment)
            day += ONE_DAY

    def between(self, first: int, last: int) -> Iterator[Slot]:
        for slot in self.after(first - 1):
            if slot.at > last:
                return
            yield slot

    def real_before(self, moment: int) -> Iterator[Slot]:
        """The real slots earlier than a moment, newest first."""
        day = local(moment, "UTC").date() + ONE_DAY
        barren_days = 0
        while self.eras and barren_days < _SEARCH_DAYS and day.year > 1970:
            barren_days += 1
            if any(era.rhythm and era.rhythm.is_real(day) for era in self.eras):
                for slot in reversed(self.on(day)):
                    if slot.at < moment and not slot.off_day:
                        barren_days = 0
                        yield slot
            day -= ONE_DAY

    def previous_real(self, moment: int, nth: int = 1) -> Slot | None:
        return next(islice(self.real_before(moment), nth - 1, None), None)

    def previous_real_date(self, day: date) -> date | None:
        """Return the last date before this one that has a real slot."""
        for _ in range(_SEARCH_DAYS):
            day -= ONE_DAY
            may_be_real = any(era.rhythm and era.rhythm.is_real(day) for era in self.eras)
            if may_be_real and any(not slot.off_day for slot in self.on(day)):
                return day
        return None

    def next_real(self, moment: int) -> Slot | None:
        ahead = self.between(moment + 1, moment + _SEARCH_DAYS * DAY)
        return next((slot for slot in ahead if not slot.off_day), None)

    def changed_to(self, rhythm: Rhythm | None, now: int, spent: Collection[date] = ()) -> "Timetable":
        """Adds an era so that no day is doubled or lost. `spent` dates were dealt with early."""
        if not self.eras:
            return Timetable.of(rhythm) if rhythm else self
        if rhythm == self.eras[-1].rhythm:
            return self
        day = local(now, (rhythm or self.rhythm_on(date.max)).zone).date()
        if rhythm and rhythm.cycle.by_date:
            while day in spent or any(slot.at <= now for slot in (*self.on(day), *slots_of_day(rhythm, day))):
                day += ONE_DAY
            era = Era(rhythm, day.toordinal())
        else:
            era = Era(rhythm, day.toordinal(), now + 1)
        earlier = tuple(old for old in self.eras if (old.day, old.moment) < (era.day, era.moment))
        return Timetable(earlier if earlier[-1].rhythm == rhythm else (*earlier, era))
