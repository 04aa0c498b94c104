"""Where a job's slots fall, through clock changes and changes of schedule."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date, datetime, time
from functools import cached_property, lru_cache
from itertools import islice, pairwise, takewhile, zip_longest
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from batchdeck.model.cron import parse_cron
from batchdeck.model.holidays import USUAL_REACH_DAYS, splits_a_firing
from batchdeck.model.records import record
from batchdeck.model.schedules import Rhythm
from batchdeck.model.times import DAY, MINUTE, ONE_DAY, at_wall_clock, local, moment_of

_SEARCH_DAYS = 9 * 366  # two 29ths of February can be eight years apart
_NOON = 12 * 60


class Slot(NamedTuple):
    at: int
    day: date  # its nominal date, which a clock change does not move
    wall: int  # its nominal time, in minutes past midnight
    off_day: bool  # its cron or calendar leaves this date out, so its instance is a dry run

    @property
    def biz_date(self) -> date:
        return self.day - ONE_DAY


def moments_at(rhythm: Rhythm, day: date, wall: int, *, once: bool = False) -> list[int]:
    """Return the moments at which one wall-clock time of the cron fires on a date.

    That is one moment, unless a clock change repeats or skips the time. Then a cron with a fixed time
    still fires once, as does any with `once`. Other crons follow the clock, and fire twice or not at all.
    """
    naive = datetime.combine(day, time(*divmod(wall, 60)))
    zone = ZoneInfo(rhythm.zone)
    by_old_offset = moment_of(naive.replace(tzinfo=zone, fold=0))
    by_new_offset = moment_of(naive.replace(tzinfo=zone, fold=1))
    if by_old_offset == by_new_offset:
        return [by_old_offset]
    fires_once = once or parse_cron(rhythm.cron).fixed_time
    is_repeated = by_old_offset < by_new_offset
    if is_repeated and fires_once:
        return [by_old_offset]
    if is_repeated:
        return [by_old_offset, by_new_offset]
    if not fires_once:
        return []
    # The time was skipped, so it fires in the first minute after the jump.
    around_the_jump = range(by_new_offset, by_old_offset + MINUTE, MINUTE)
    return [next(at for at in around_the_jump if local(at, rhythm.zone).replace(tzinfo=None) > naive)]


@lru_cache(maxsize=2048)
def slots_of_day(rhythm: Rhythm, day: date) -> tuple[Slot, ...]:
    """Return the slots whose nominal date this is, oldest first."""
    slots = _candidate_slots(rhythm, day)
    if not _is_near_clock_change(day, rhythm.zone):
        return tuple(slots)
    # A slot that is shifted past midnight can land on the same moment as one of the next date.
    neighbours = _candidate_slots(rhythm, day - ONE_DAY) + _candidate_slots(rhythm, day + ONE_DAY)
    rivals = {slot.at: slot for slot in neighbours}
    return tuple(slot for slot in slots if slot.at not in rivals or _wins_over(slot, rivals[slot.at]))


def _wins_over(slot: Slot, rival: Slot) -> bool:
    """Say whether a slot keeps a moment that it shares. A real one wins, else the later date."""
    if slot.off_day != rival.off_day:
        return rival.off_day
    return slot.day > rival.day


def _candidate_slots(rhythm: Rhythm, day: date) -> list[Slot]:
    """Return a date's slots, without regard to those of the dates beside it."""
    cron = parse_cron(rhythm.cron)
    off_day = not rhythm.is_real(day)
    if off_day and not cron.fires_on(day):
        [at] = moments_at(rhythm, day, cron.times[0], once=True)
        return [Slot(at, day, cron.times[0], off_day)]
    if not _is_near_clock_change(day, rhythm.zone):
        midnight = at_wall_clock(day, 0, rhythm.zone)
        return [Slot(midnight + wall * MINUTE, day, wall, off_day) for wall in cron.times]
    slots = {at: Slot(at, day, wall, off_day) for wall in cron.times for at in moments_at(rhythm, day, wall)}
    return sorted(slots.values())


def _is_near_clock_change(day: date, zone: str) -> bool:
    noon_before = at_wall_clock(day - ONE_DAY, _NOON, zone)
    noon_after = at_wall_clock(day + ONE_DAY, _NOON, zone)
    return noon_after - noon_before != 2 * DAY


@record
class Era:
    """A rhythm, in force from a date, or from a moment within that date, until the next era."""

    rhythm: Rhythm | None
    day: int = 0  # an ordinal
    moment: int = 0

    def has_begun(self, slot: Slot) -> bool:
        return (slot.day.toordinal(), slot.at) >= (self.day, self.moment)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Era":
        rhythm = Rhythm.from_json(data["rhythm"]) if data["rhythm"] else None
        return cls(rhythm, data["day"], data["moment"])


def _era_from(rhythm: Rhythm | None, moment: int, zone: str, *, old_zone: str) -> Era:
    """Begin an era as soon as both zones show one date, so that the slots' dates never go back."""
    day = max(local(moment - 1, side).date() for side in (zone, old_zone))
    midnights = [at_wall_clock(day, 0, side) for side in (zone, old_zone)]
    return Era(rhythm, day.toordinal(), max(moment, *midnights))


@record
class Timetable:
    """All slots of a job, past and future. It knows nothing of `start`, `end` or the job's state."""

    eras: tuple[Era, ...] = ()

    @classmethod
    def of(cls, rhythm: Rhythm) -> "Timetable":
        return cls((Era(rhythm),))

    def rhythm_on(self, day: date) -> Rhythm:
        """Return the last rhythm that had begun by this date, or else the job's first."""
        ordinal = day.toordinal()
        for era in reversed(self.eras):
            if era.rhythm and era.day <= ordinal:
                return era.rhythm
        rhythms = [era.rhythm for era in self.eras if era.rhythm]
        return rhythms[0]

    @cached_property
    def moves_firings(self) -> bool:
        return any(era.rhythm and era.rhythm.moves_firings for era in self.eras)

    def firing_date(self, slot: Slot) -> date:
        """Return the date that the cron names for a slot, which is not its own if a holiday moved it."""
        if not self.moves_firings:
            return slot.day
        return self.rhythm_on(slot.day).firing_run_on(slot.day) or slot.day

    def slots_of_firing(self, firing: date) -> list[Slot]:
        """Return the real slots that the cron names for a date, wherever a holiday has moved them."""
        day = self.rhythm_on(firing).day_of_firing(firing)
        if day is None:
            return []
        return [slot for slot in self.on(day) if not slot.off_day]

    @cached_property
    def zone_changes(self) -> frozenset[date]:
        """Return the dates on which an era begins in another zone than the one before."""
        zones = [(era.day, era.rhythm.zone) for era in self.eras if era.rhythm]
        return frozenset(date.fromordinal(day) for (_, old), (day, new) in pairwise(zones) if old != new)

    def zone_at(self, moment: int) -> str | None:
        """Return the zone of the era that a slot or any other moment lies in, if that has a schedule."""
        for era in reversed(self.eras):
            if self._has_begun_at(era, moment):
                return era.rhythm.zone if era.rhythm else None
        return None

    def _has_begun_at(self, era: Era, moment: int) -> bool:
        if era.moment or not era.day or not era.rhythm:
            return moment >= era.moment
        first_day = date.fromordinal(era.day)
        midnight = at_wall_clock(first_day, 0, era.rhythm.zone)
        if not midnight <= moment < midnight + 2 * DAY:
            return moment >= midnight
        # In a zone further west, the date before is not over yet.
        return all(slot.at != moment for slot in self.on(first_day - ONE_DAY))

    def on(self, day: date) -> tuple[Slot, ...]:
        """Return the slots of one date, each from the era that was in force at its moment."""
        ordinal = day.toordinal()
        found: list[Slot] = []
        for era, following in zip_longest(self.eras, self.eras[1:]):
            has_ended = following is not None and following.day < ordinal
            if not era.rhythm or ordinal < era.day or has_ended:
                continue
            slots = slots_of_day(era.rhythm, day)
            if following is None and era.day < ordinal:  # the usual case: the present era has the whole date
                return slots
            for slot in slots:
                if era.has_begun(slot) and not (following and following.has_begun(slot)):
                    found.append(slot)
        return tuple(found)

    def after(self, moment: int) -> Iterator[Slot]:
        """Yield the slots later than a moment, oldest first, without end while the job has a schedule."""
        day = local(moment, "UTC").date() - 2 * ONE_DAY  # early enough for any zone
        while self.eras and (self.eras[-1].rhythm or day.toordinal() <= self.eras[-1].day):
            slots = self.on(day)
            while day + ONE_DAY in self.zone_changes:  # the two dates may overlap in time
                day += ONE_DAY
                slots = tuple(sorted(slots + self.on(day)))
            if slots and slots[-1].at > moment:
                yield from (slot for slot in slots if slot.at > moment)
            day += ONE_DAY

    def between(self, first: int, last: int) -> Iterator[Slot]:
        """Yield the slots from `first` to `last`, both included."""
        for slot in self.after(first - 1):
            if slot.at > last:
                return
            yield slot

    def real_before(self, moment: int) -> Iterator[Slot]:
        """Yield the real slots earlier than a moment, newest first."""
        day = local(moment, "UTC").date() + ONE_DAY
        days_without_slot = 0
        while self.eras and days_without_slot < _SEARCH_DAYS and day.year > 1970:
            days_without_slot += 1
            slots = self.on(day) if self._may_be_real(day) else ()
            while day in self.zone_changes:  # it may overlap in time with the date before
                day -= ONE_DAY
                slots = tuple(sorted(slots + self.on(day)))
            for slot in reversed(slots):
                if slot.at < moment and not slot.off_day:
                    days_without_slot = 0
                    yield slot
            day -= ONE_DAY

    def previous_real(self, moment: int, nth: int = 1) -> Slot | None:
        return next(islice(self.real_before(moment), nth - 1, None), None)

    def previous_real_date(self, day: date) -> date | None:
        """Return the last date before this one that has a real slot."""
        for _ in range(_SEARCH_DAYS):
            day -= ONE_DAY
            if self._may_be_real(day) and any(not slot.off_day for slot in self.on(day)):
                return day
        return None

    def next_real(self, moment: int) -> Slot | None:
        ahead = self.between(moment + 1, moment + _SEARCH_DAYS * DAY)
        return next((slot for slot in ahead if not slot.off_day), None)

    def left_of_earlier_eras(self, now: int) -> list[Slot]:
        """Return the real slots that are still to come before the last era begins."""
        if len(self.eras) < 2 or self.eras[-1].day < local(now - DAY, "UTC").toordinal():
            return []
        left = takewhile(lambda slot: not self.eras[-1].has_begun(slot), self.after(now))
        return [slot for slot in left if not slot.off_day]

    def changed_to(self, rhythm: Rhythm | None, now: int, handled: Collection[date] = ()) -> "Timetable":
        """Return the timetable with a new era, which begins so that no day is doubled or lost.

        `handled` holds the dates whose instance was run or ended ahead of its time.
        """
        if not self.eras:
            return Timetable.of(rhythm) if rhythm else self
        if rhythm == self.eras[-1].rhythm:
            return self
        interrupted = self._interrupted_today(rhythm, now)
        if interrupted and interrupted != rhythm:
            return self.changed_to(interrupted, now).changed_to(rhythm, now, handled)
        era = self._new_era(rhythm, now, handled)
        earlier = tuple(old for old in self.eras if (old.day, old.moment) < (era.day, era.moment))
        if earlier[-1].rhythm == rhythm:  # it undoes a change that had not begun
            return Timetable(earlier)
        return Timetable((*earlier, era))

    def _interrupted_today(self, rhythm: Rhythm | None, now: int) -> Rhythm | None:
        """Return the rhythm by dates that today's change to many slots replaced, if it can finish the day.

        That change has wiped out any later one that had not begun, so a revert may well be to another time.
        """
        if not rhythm or not rhythm.cycle.by_date:
            return None
        today = local(now, rhythm.zone).date()
        for era, following in reversed(list(pairwise(self.eras))):
            if following.day != today.toordinal() or not following.rhythm or following.rhythm.cycle.by_date:
                return None
            if era.rhythm and era.rhythm.cycle.by_date:
                is_possible = era.rhythm.zone == rhythm.zone and self._can_return_at_once(
                    era.rhythm, today, now
                )
                return era.rhythm if is_possible else None
        return None

    def _new_era(self, rhythm: Rhythm | None, now: int, handled: Collection[date]) -> Era:
        """Begin a rhythm that goes by dates with the first untouched date, and any other within the day."""
        zone = (rhythm or self.rhythm_on(date.max)).zone
        day = local(now, zone).date()
        if not rhythm or not rhythm.cycle.by_date:
            return self._era_within_the_day(rhythm, now, zone)
        if self._can_return_at_once(rhythm, day, now):
            return Era(rhythm, day.toordinal(), now + 1)
        while day in handled or any(slot.at <= now for slot in (*self.on(day), *slots_of_day(rhythm, day))):
            day += ONE_DAY
        return Era(rhythm, self._once_moved_firings_have_run(rhythm, day).toordinal())

    def _can_return_at_once(self, rhythm: Rhythm, today: date, now: int) -> bool:
        """Say whether it takes back a change to many slots a day, and today still gets its run."""
        begun = [era.rhythm for era in self.eras if (era.day, era.moment) <= (today.toordinal(), now + 1)]
        present = begun[-1]
        if not present or present.cycle.by_date or present.zone != rhythm.zone or self.moves_firings:
            return False
        by_dates = [earlier for earlier in begun if earlier and earlier.cycle.by_date]
        if rhythm not in by_dates[-1:]:
            return False
        has_missed_its_time = any(slot.at <= now and not slot.off_day for slot in slots_of_day(rhythm, today))
        has_had_a_slot = any(slot.at <= now and not slot.off_day for slot in self.on(today))
        return has_had_a_slot or not has_missed_its_time

    def _era_within_the_day(self, rhythm: Rhythm | None, now: int, zone: str) -> Era:
        """Begin at once, unless that would double or lose a moved firing, of which a part may have run."""
        old_zone = self.zone_at(now) or zone
        today = local(now, zone).date()
        tomorrow = today + ONE_DAY
        days = (today, tomorrow)
        if not rhythm or all(self._once_moved_firings_have_run(rhythm, day) == day for day in days):
            return _era_from(rhythm, now + 1, zone, old_zone=old_zone)
        first_day = self._once_moved_firings_have_run(rhythm, tomorrow)
        midnight = max(at_wall_clock(first_day, 0, side) for side in (zone, old_zone))
        return Era(rhythm, first_day.toordinal(), midnight)

    def _once_moved_firings_have_run(self, rhythm: Rhythm, earliest: date) -> date:
        """Return the first date on which the rhythm can take over without doubling or losing a firing."""
        if not self.eras[-1].rhythm:
            return earliest
        old = self.rhythm_on(earliest - ONE_DAY)
        days = (earliest + number * ONE_DAY for number in range(USUAL_REACH_DAYS))
        return next((day for day in days if not splits_a_firing(old, rhythm, day)), earliest)

    def _may_be_real(self, day: date) -> bool:
        """Rule out most dates without working out their slots."""
        return any(era.rhythm and era.rhythm.is_real(day) for era in self.eras)
