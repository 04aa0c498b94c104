"""Which slots of an upstream job a slot needs."""

from datetime import timedelta
from itertools import islice

from batchdeck.model.cron import Cycle, parse_cron
from batchdeck.model.definitions import Dependency
from batchdeck.model.slots import Slot, Timetable, moments_at
from batchdeck.model.times import DAY


def needed_slots(dependency: Dependency, slot: Slot, own: Timetable, upstream: Timetable) -> list[Slot]:
    """Oldest first."""
    cycles = own.rhythm_on(slot.day).cycle, upstream.rhythm_on(slot.day).cycle
    if dependency.match == "day" or (dependency.match == "auto" and any(c.by_date for c in cycles)):
        if dependency.offset and cycles in ((Cycle.WEEK, Cycle.WEEK), (Cycle.MONTH, Cycle.MONTH)):
            earlier = (s for s in upstream.real_before(slot.at + 2 * DAY) if s.day < slot.day)
            return list(islice(earlier, dependency.offset - 1, dependency.offset))
        return list(upstream.on(slot.day - timedelta(days=dependency.offset)))
    anchor = own.previous_real(slot.at, dependency.offset) if dependency.offset else slot
    if anchor is None:
        return []
    if dependency.match == "latest":
        return list(islice(upstream.real_before(anchor.at + 1), 1))
    if dependency.match == "window":
        return _window(anchor, own, upstream)
    paired = _paired(anchor, own, upstream)
    return paired if paired is not None else _window(anchor, own, upstream) or _nearest(anchor, upstream)


def _window(slot: Slot, own: Timetable, upstream: Timetable) -> list[Slot]:
    previous = own.previous_real(slot.at)
    first = previous.at + 1 if previous else slot.at
    return [needed for needed in upstream.between(first, slot.at) if not needed.dry]


def _nearest(slot: Slot, upstream: Timetable) -> list[Slot]:
    that_day = upstream.on(slot.day)
    return [needed for needed in that_day if needed.at <= slot.at][-1:] or list(that_day[:1])


def _paired(slot: Slot, own: Timetable, upstream: Timetable) -> list[Slot] | None:
    """First with first, second with second; None when the two do not pair on that date."""
    own_rhythm, their_rhythm = own.rhythm_on(slot.day), upstream.rhythm_on(slot.day)
    own_times, their_cron = parse_cron(own_rhythm.cron).times, parse_cron(their_rhythm.cron)
    if len(own_times) != len(their_cron.times) or slot.wall not in own_times:
        return None
    if not their_cron.fires_on(slot.day):
        return None
    mine = moments_at(own_rhythm, slot.day, slot.wall)
    theirs = moments_at(their_rhythm, slot.day, their_cron.times[own_times.index(slot.wall)])
    if len(mine) == len(theirs) == 2:
        theirs = [theirs[mine.index(slot.at)]]
    return [needed for needed in upstream.on(slot.day) if needed.at in theirs] or None
