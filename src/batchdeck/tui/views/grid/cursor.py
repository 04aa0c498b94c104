"""Which part of the grid is on screen, where its cursor is, and which cells are marked."""

from collections.abc import Hashable, Iterable, Sequence
from datetime import date

from batchdeck.model.grid import Scale
from batchdeck.model.times import DAY
from batchdeck.operations.queries.grid import Topic
from batchdeck.tui.kit.scrolling import clamp

_FIRST_DATE = date(1971, 1, 1).toordinal()
_WEEK = 7


class Axis:
    """A cursor within a window. The window jumps by half its size, so that few keys redraw every cell."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.first = self.cursor = 0

    def move_to(self, cursor: int, limits: range) -> None:
        self.cursor = clamp(cursor, limits.start, limits.stop - 1)
        if not self.first <= self.cursor < self.first + self.size:
            self.first = self.cursor - self.size // 2
        self.first = clamp(self.first, limits.start, limits.stop - self.size)

    def shown(self, limits: range) -> range:
        return range(self.first, min(self.first + self.size, limits.stop))


class Columns:
    """The dates, hours or minutes across the screen."""

    def __init__(self, today: date) -> None:
        self.scale = Scale()
        self.today = today.toordinal()
        self._dates = Axis(1)
        self._dates.first = self._dates.cursor = self.today
        self._times = Axis(1)

    @property
    def _axis(self) -> Axis:
        return self._dates if self.scale.unit == DAY else self._times

    @property
    def _limits(self) -> range:
        if self.scale.unit == DAY:
            return range(_FIRST_DATE, self.today + 1)
        return range(self.scale.length)

    @property
    def cursor(self) -> int:
        return self._axis.cursor

    @property
    def shown(self) -> range:
        return self._axis.shown(self._limits)

    def move_to(self, column: int) -> None:
        self._axis.move_to(column, self._limits)

    def resize(self, size: int) -> None:
        """Show so many columns, and keep the last where it is."""
        self._axis.first += self._axis.size - size
        self._axis.size = size
        self.move_to(self.cursor)

    def keep_up_with(self, today: date) -> None:
        """Bring a new date into view, if the one before was and the cursor can stay."""
        dates, days = self._dates, today.toordinal() - self.today
        if days <= 0:
            return
        if self.today < dates.first + dates.size:
            dates.first = min(dates.first + days, dates.cursor)
        self.today += days

    def turn(self, step: int) -> None:
        """Go a week on or back, or to the hours of the next date or the minutes of the next hour."""
        if self.scale.unit == DAY:
            self._dates.first += step * _WEEK
            self.move_to(self.cursor + step * _WEEK)
        elif self.scale.turned(step).day.toordinal() <= self.today:
            self.show(self.scale.turned(step), self.cursor)

    def show(self, scale: Scale, column: int) -> None:
        self.scale = scale
        self.move_to(column)


class CellMarks:
    """The marked cells, and a block that is being marked."""

    def __init__(self) -> None:
        self._marked: dict[Topic, frozenset[int]] = {}
        self.anchor: tuple[Hashable, int] | None = None  # the row and column where the block began
        self.cells: dict[Topic, frozenset[int]] = {}  # with those of the block

    def __len__(self) -> int:
        return sum(map(len, self.cells.values()))

    def clear(self) -> None:
        self._marked, self.cells, self.anchor = {}, {}, None

    def columns_of(self, topics: Sequence[Topic]) -> frozenset[int]:
        """Return the columns in which all of these are marked."""
        return frozenset.intersection(*(self.cells.get(topic, frozenset()) for topic in topics))

    def toggle(self, topics: Sequence[Topic], column: int) -> None:
        was_marked = column in self.columns_of(topics)
        for topic in topics:
            columns = self._marked.pop(topic, frozenset()) | {column}
            if was_marked:
                columns -= {column}
            if columns:
                self._marked[topic] = columns
        self.cells = dict(self._marked)

    def stretch(self, topics: Iterable[Topic], columns: Sequence[int]) -> None:
        """Make these the cells of the block."""
        block = frozenset(columns)
        self.cells = self._marked | {topic: block | self._marked.get(topic, block) for topic in topics}

    def keep_block(self) -> None:
        self._marked, self.anchor = dict(self.cells), None
