"""What a timeline shows: a window of time, its ticks, the use of a group, and the phases of a run."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import span
from batchdeck.model.instances import Status
from batchdeck.model.records import record
from batchdeck.model.times import DAY, HOUR, MINUTE, SECOND, YEARS, earliest, latest, local, moment_of
from batchdeck.model.words import Word

LONGEST_STRETCH = DAY  # of work that never rests
_REST = 2 * HOUR  # a pause of this length ends a stretch of work
_QUIET = 0.1  # an hour with less than this share of the busiest hour's work is a quiet one
_HANDOVER = 2 * SECOND  # a place that is free for no longer was only changing hands
_SHORTEST_WINDOW = 10 * SECOND
_MOST_DAYS = 32  # in a window, all of whose tries are read
_ROUND_LENGTHS = (
    *(number * SECOND for number in (1, 2, 5, 10, 15, 30)),
    *(number * MINUTE for number in (1, 2, 5, 10, 15, 30)),
    *(number * HOUR for number in (1, 2, 3, 6, 12)),
    *(number * DAY for number in (1, 2, 7, 28)),
)


class Order(Word):
    START = "start"
    LENGTH = "length"  # those that ran for longest first
    LATENESS = "lateness"  # those furthest over their usual length first


class Window(NamedTuple):
    """The time between two moments."""

    first: int
    last: int

    @property
    def length(self) -> int:
        return max(self.last - self.first, 1)

    def holds(self, moment: int) -> bool:
        return self.first <= moment <= self.last

    def overlaps(self, start: int, end: int) -> bool:
        return start <= self.last and end >= self.first

    def cell_of(self, moment: int, width: int) -> int:
        """Return the cell that a moment falls into, or the nearest if it is outside."""
        return min(max((moment - self.first) * width // self.length, 0), width - 1)

    def cells_of(self, start: int, end: int, width: int) -> range:
        """Return the cells that a stretch touches. However short, it has one."""
        if not self.overlaps(start, end):
            return range(0)
        return range(self.cell_of(start, width), self.cell_of(max(end - 1, start), width) + 1)

    def middle_of(self, cell: int, width: int) -> int:
        return self.first + self.length * (2 * cell + 1) // (2 * width)

    def shifted(self, length: int) -> "Window":
        return Window(self.first + length, self.last + length)

    def within(self, bounds: "Window") -> "Window":
        """Return the window, moved as little as puts it inside the bounds."""
        return self.shifted(max(bounds.first - self.first, 0) + min(bounds.last - self.last, 0))

    def centred_on(self, moment: int) -> "Window":
        return self.shifted(moment - self.first - self.length // 2)

    def zoomed(self, factor: float, around: int) -> "Window":
        """Return a window so many times as long, in which that moment keeps its place."""
        length = min(max(round(self.length * factor), _SHORTEST_WINDOW), _MOST_DAYS * DAY)
        first = around - (around - self.first) * length // self.length
        return Window(first, first + length)


ALL_TIME = Window(
    moment_of(datetime(YEARS.start, 1, 1, tzinfo=UTC)), moment_of(datetime(YEARS.stop, 1, 1, tzinfo=UTC)) - 1
)


def window_named(text: str, zone: str, now: int) -> Window:
    """Return a typed period, which is written as the value of `ran:` is. An open end is now."""
    window = _ends_of(text, zone, now)
    if window.length > _MOST_DAYS * DAY:
        raise InvalidInput(f'The period "{text}" is longer than {_MOST_DAYS} days; choose a part of it.')
    return window


def _ends_of(text: str, zone: str, now: int) -> Window:
    ends = text.split("..")
    if len(ends) > 2 or not ends[0]:
        raise InvalidInput(f'"{text}" is not a period; write it like 22:00..06:00, -6h or yesterday.')
    start, end = span("ran", text, zone, now)
    window = Window(earliest(start or now, zone), latest(end or now, zone))
    if window.first > window.last:
        raise InvalidInput(f'The period "{text}" ends before it starts; write the earlier end first.')
    return window


def moment_named(text: str, zone: str, now: int) -> int:
    """Return a typed moment. A bare time of day is the last time that the clocks showed it."""
    if ".." in text:
        raise InvalidInput(f'"{text}" is a period; write one time, like 02:10 or 2026-03-01T02:10.')
    window = _ends_of(text, zone, now)
    return window.last if text.startswith("+") else window.first


def round_length(at_least: int) -> int:
    """Return the next length that people count in, such as 15 minutes or 3 hours."""
    return next((length for length in _ROUND_LENGTHS if length >= at_least), at_least)


def _on_the_clock(moment: int, zone: str) -> int:
    offset = local(moment, zone).utcoffset()
    return moment + round(offset.total_seconds() * SECOND) if offset else moment


def rounded_down(moment: int, step: int, zone: str) -> int:
    """Return the last moment up to this one that is round on the zone's clocks."""
    return moment - _on_the_clock(moment, zone) % step


def ticks(window: Window, step: int, zone: str) -> list[int]:
    """Return the moments at which the zone's clocks show a multiple of the step.

    When the clocks change, an hour is missing or comes twice, so each moment is read off them by itself.
    """
    probe = min(step, 15 * MINUTE)  # every zone is a whole number of these from UTC
    moments = range(window.first + -window.first % probe, window.last + 1, probe)
    return [moment for moment in moments if _on_the_clock(moment, zone) % step == 0]


def last_stretch(work: Sequence[Window], now: int, zone: str) -> Window:
    """Return a window around the latest work. If that is recent, it also has now and some time ahead."""
    if not work:
        first, last = now - HOUR, now + 3 * HOUR
    else:
        first, last = _start_of_stretch(work), max(end for _, end in work)
        if now - last <= max(last - first, MINUTE):
            last = now + (now - first) // 3
    # Round ends stay where they are for a while, as the clock goes on.
    step = round_length(max(last - first, _SHORTEST_WINDOW) // 40)
    first = rounded_down(first, step, zone)
    return Window(first, max(rounded_down(last, step, zone) + step, first + _SHORTEST_WINDOW))


def _start_of_stretch(work: Sequence[Window]) -> int:
    latest_first = sorted(work, key=lambda piece: piece.last, reverse=True)
    start, end = latest_first[0]
    for piece in latest_first:
        if start - piece.last > _REST:
            return start
        start = min(start, piece.first)
    if end - start < LONGEST_STRETCH - _REST:
        return start
    return max(start, _start_of_busy_hours(work, end))


def _start_of_busy_hours(work: Sequence[Window], end: int) -> int:
    """Frequent jobs leave no rest, so take the hours in which only they run for one."""
    load: Counter[int] = Counter()
    for first, last in work:
        for hour in range(max(first, end - LONGEST_STRETCH) // HOUR * HOUR, last + 1, HOUR):
            load[hour] += min(last, hour + HOUR) - max(first, hour)
    least = _QUIET * max(load.values())
    start, *earlier = sorted((hour for hour in load if load[hour] >= least), reverse=True)
    for hour in earlier:
        if start - hour > _REST + HOUR:
            break
        start = hour
    return start


class Level(NamedTuple):
    """How a group stood for a while."""

    start: int
    end: int
    used: int
    places: int

    @property
    def is_full(self) -> bool:
        return self.used >= self.places


@dataclass
class Load:
    mean: float = 0  # the share of the places that were in use
    full: float = 0  # the share of the time in which all were


@record
class GroupUse:
    name: str
    levels: Sequence[Level]  # in order; none while it was idle

    @property
    def peak(self) -> Level:
        return max(self.levels, key=lambda level: level.used)

    @property
    def full(self) -> list[Window]:
        """Return the stretches in which it had no free place."""
        stretches = [Window(level.start, level.end) for level in self.levels if level.is_full]
        return _joined_up(stretches, _HANDOVER)

    @property
    def time_full(self) -> int:
        return sum(stretch.length for stretch in self.full)

    def by_cell(self, window: Window, width: int) -> dict[int, Load]:
        """Return its load in each cell in which it was used."""
        loads: dict[int, Load] = defaultdict(Load)
        cell_length = window.length / width
        for level in self.levels:
            for x in window.cells_of(level.start, level.end, width):
                cell_start = window.first + x * cell_length
                overlap = min(level.end, cell_start + cell_length) - max(level.start, cell_start)
                share = max(overlap, 1) / cell_length
                loads[x].mean += share * level.used / max(level.places, 1)
                loads[x].full += share * level.is_full
        return loads


def _joined_up(stretches: Iterable[Window], gap: int) -> list[Window]:
    """Return the stretches, which are in order, with those made one that are at most so far apart."""
    whole: list[Window] = []
    for start, end in stretches:
        if whole and start - whole[-1].last <= gap:
            whole[-1] = Window(whole[-1].first, end)
        else:
            whole.append(Window(start, end))
    return whole


def levels_of(held: Iterable[Window], sizes: Sequence[tuple[int, int]], window: Window) -> list[Level]:
    """Return a group's use within the window. `sizes` has, in order, a moment and its places from then on."""
    changes: Counter[int] = Counter({since: 0 for since, _ in sizes if window.holds(since)})
    for start, end in held:
        changes[max(start, window.first)] += 1
        changes[min(max(end, start + 1), window.last + 1)] -= 1
    resized_at = [since for since, _ in sizes[1:]]
    moments = sorted(changes)
    levels, used = [], 0
    for start, end in pairwise(moments):
        used += changes[start]
        if used:
            _, places = sizes[bisect_right(resized_at, start)]
            levels.append(Level(start, end, used, places))
    return levels


class Doing(Word):
    WAITING = "waiting"
    QUEUED = "queued"  # waiting only for a place or a lock
    RUNNING = "running"


class Phase(NamedTuple):
    doing: Doing
    start: int
    end: int


@record
class RunBar:
    """One run of an instance, from when it was due."""

    number: int
    status: Status
    started_at: int | None
    ended_at: int | None
    phases: Sequence[Phase]


class Effort(NamedTuple):
    """How a run that has started spent its time."""

    ran: int
    waited: int  # between tries, and since the last
    reach: int  # from its start to the end of its latest try, which is what a usual length measures

    def over(self, usual: int | None) -> int:
        return 0 if usual is None else self.reach - usual


def effort_of(run: Window, phases: Iterable[Phase]) -> Effort:
    ran = waited = reach = 0
    for doing, start, end in phases:
        if doing == Doing.RUNNING:
            ran += end - start
            reach = end - run.first
        elif start >= run.first:
            waited += end - start
    return Effort(ran, waited, reach)


def phases_under_way(run: Window, tries: Iterable[Window]) -> list[Phase]:
    """Return a run as its tries and the waits between them, such as a retry delay or a pause.

    Tries outside the run are those of other runs, and are passed over.
    """
    phases: list[Phase] = []
    reached = run.first
    for start, end in sorted(tries):
        only_touches = start < end and (end == run.first or start == run.last)
        if only_touches or not run.overlaps(start, end):
            continue
        if start - reached > _HANDOVER:
            phases.append(Phase(Doing.WAITING, reached, start))
        elif phases:
            start = phases.pop().start
        else:
            start = reached
        reached = max(reached, min(end, run.last))
        phases.append(Phase(Doing.RUNNING, start, reached))
    if run.last - reached > _HANDOVER:
        phases.append(Phase(Doing.WAITING, reached, run.last))
    return phases or [Phase(Doing.RUNNING, *run)]
