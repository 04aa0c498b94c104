"""The rules of the grid: what its columns are, what a cell shows, and in which order its rows come."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from batchdeck.model.records import record
from batchdeck.model.times import DAY, HOUR, MINUTE, ONE_DAY, at_wall_clock, local

# A result is a status, or a word that says more of a success or of a wait. Each tuple has the worst first.
UNSETTLED = (
    *("failed", "abnormal", "stale", "retrying", "running", "paused"),
    *("frozen", "waiting", "canceled", "upstream_failed"),
)
_PASSED = ("failure_ignored", "forced_success", "retried", "slow", "success")
_NO_WORK_YET = ("not_due", "dry")
RESULTS = (*UNSETTLED, *_PASSED, "skipped", *_NO_WORK_YET)
REAL_SUCCESSES = ("stale", "retried", "slow", "success")
_WELL_AT_ONCE = ("stale", "slow", "success")
_NOT_WELL_AT_ONCE = ("failed", "abnormal", "canceled", "failure_ignored", "forced_success", "retried")


@record
class Scale:
    """What the columns are: all dates by their ordinals, or the hours of a date or the minutes of an hour."""

    unit: int = DAY
    origin: int = 0  # when the first hour or minute begins
    zone: str = "UTC"

    @staticmethod
    def hours_of(day: date, zone: str) -> "Scale":
        return Scale(HOUR, at_wall_clock(day, 0, zone), zone)

    @property
    def day(self) -> date:
        """Return the date that the hours or minutes are of."""
        return local(self.origin, self.zone).date()

    @property
    def length(self) -> int:
        """Return how many hours or minutes there are. A date on which the clocks change has not 24."""
        if self.unit == MINUTE:
            return 60
        return -((self.origin - self.turned(1).origin) // HOUR)

    def date_of(self, column: int) -> date:
        return date.fromordinal(column) if self.unit == DAY else self.day

    def time_of(self, column: int) -> datetime:
        return local(self.origin + column * self.unit, self.zone)

    def period_of(self, first: int, last: int) -> str:
        """Return the slots of these columns as FROM..TO."""
        if self.unit == DAY:
            return f"{self.date_of(first)}..{self.date_of(last)}"
        moments = (local(moment, self.zone) for moment in self.slots_around(first, last))
        return "..".join(moment.isoformat(timespec="minutes") for moment in moments)

    def column_of(self, moment: int) -> int:
        """Return the hour or the minute that holds a moment."""
        return (moment - self.origin) // self.unit

    def slots_around(self, first: int, last: int) -> tuple[int, int]:
        """Return two moments between which the slots of these columns lie, in whatever zone."""
        if self.unit != DAY:
            return self.origin + first * self.unit, self.origin + (last + 1) * self.unit - 1
        start, end = (at_wall_clock(date.fromordinal(day), 0, "UTC") for day in (first, last))
        return start - DAY, end + 2 * DAY

    def inside(self, column: int, zone: str) -> "Scale":
        """Return the hours of a date in this zone, or the minutes of an hour."""
        if self.unit == DAY:
            return Scale.hours_of(date.fromordinal(column), zone)
        return Scale(MINUTE, self.origin + column * HOUR, self.zone)

    def outside(self) -> tuple["Scale", int]:
        """Return the scale that these hours or minutes are one column of, and that column."""
        if self.unit == HOUR:
            return Scale(), self.day.toordinal()
        hours = Scale.hours_of(self.day, self.zone)
        return hours, hours.column_of(self.origin)

    def turned(self, step: int) -> "Scale":
        """Return the hours of another date, or the minutes of another hour."""
        if self.unit == HOUR:
            return Scale.hours_of(self.day + step * ONE_DAY, self.zone)
        return replace(self, origin=self.origin + step * HOUR)


@dataclass
class Cell:
    """The results of one job or node in one column."""

    counts: Counter[str] = field(default_factory=Counter)
    time_of_successes: int = 0
    timed_successes: int = 0

    def add(self, other: "Cell") -> None:
        self.counts.update(other.counts)
        self.time_of_successes += other.time_of_successes
        self.timed_successes += other.timed_successes

    @property
    def worst(self) -> str:
        return min(self.counts, key=RESULTS.index)

    @property
    def took(self) -> int | None:
        """Return how long its real successes took, on average."""
        if not self.timed_successes:
            return None
        return self.time_of_successes // self.timed_successes


def results_of_work(counts: Mapping[str, int]) -> list[str]:
    """Return what a mark on a cell takes: all but dry runs and what is not due, unless it has only those."""
    return [result for result in counts if result not in _NO_WORK_YET] or list(counts)


def results_in_question(counts: Mapping[str, int]) -> list[str]:
    """Return what a key on an unmarked cell takes: the trouble that it shows, or else all work."""
    worst = min(counts, key=RESULTS.index)
    if worst in UNSETTLED:
        return [worst]
    return results_of_work(counts)


def percent_ok(cells: Iterable[Cell]) -> int | None:
    """Return how many in a hundred succeeded the first time. It is 100 only if all that ended did."""
    counts: Counter[str] = Counter()
    for cell in cells:
        counts.update(cell.counts)
    passed = sum(counts[result] for result in _WELL_AT_ONCE)
    failed = sum(counts[result] for result in _NOT_WELL_AT_ONCE)
    if not failed:
        return 100 if passed else None
    return min(round(100 * passed / (passed + failed)), 99)


def upstream_first(upstream: Mapping[str, Iterable[str]]) -> list[str]:
    """Return the keys, each after all that it depends on and otherwise as given. A circle is cut anywhere."""
    order = []
    seen = set()
    path = [("", iter(upstream))]
    while path:
        name, others = path[-1]
        unseen = next((other for other in others if other in upstream and other not in seen), None)
        if unseen is None:
            order.append(name)
            path.pop()
        else:
            seen.add(unseen)
            path.append((unseen, iter(upstream[unseen])))
    return order[:-1]  # the last is where the walk began


def next_round(places: Iterable[tuple[int, int]], here: tuple[int, int], step: int) -> tuple[int, int] | None:
    """Return the row and column after this one in reading order, or before it, going round at the ends."""
    if step > 0:
        return min(places, key=lambda place: (place <= here, place), default=None)
    return max(places, key=lambda place: (place < here, place), default=None)
