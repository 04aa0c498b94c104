"""A table of a list of any length. It holds a window of rows around the cursor, and pages by key."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from batchdeck.tui.frame.table_pane import Answer, TablePane, TableState
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.spans import Line, styled
from batchdeck.tui.services import PaneServices

T = TypeVar("T")

Position = tuple[Any, ...]  # where an item stands in the order


class Placed(NamedTuple, Generic[T]):
    id: int
    position: Position
    item: T


class Anchor(NamedTuple):
    """The item that a window is fetched around."""

    id: int
    position: Position | None = None  # where it last stood, in case it has gone since


class End(Enum):
    TOP = auto()
    BOTTOM = auto()


@dataclass(frozen=True)
class Window:
    """The part of the whole list that is at hand."""

    positions: dict[Hashable, Position] = field(default_factory=dict)  # by id
    more_before: bool = False
    more_after: bool = False
    departed: frozenset[int] = frozenset()  # items that were asked after, and no longer match


class PagedPane(TablePane[Window], Generic[T]):
    """The `order` of each of its columns is the store's name for it. What takes a state runs in a thread."""

    most_counted: ClassVar[int]
    most_marked: ClassVar[int]

    def __init__(self, services: PaneServices) -> None:
        super().__init__(services)
        self._marking = Lane(services.background)
        self._start: int | End = End.TOP  # where to start over: an item's id, or an end

    @abstractmethod
    def beyond(
        self, state: TableState, position: Position | None, most: int, *, backwards: bool = False
    ) -> list[Placed[T]]:
        """Return the matching items after a position, or from the first one on, the nearest first."""

    @abstractmethod
    def anchored(self, state: TableState, anchor: Anchor) -> Placed[T] | None:
        """Return the anchor's own item, if it is to be among the rows."""

    @abstractmethod
    def rows_of(self, state: TableState, found: Sequence[Placed[T]]) -> list[Row]: ...

    @abstractmethod
    def all_matching(self, state: TableState) -> dict[Hashable, object]:
        """Return what to mark, by id, up to `most_marked`."""

    @abstractmethod
    def numbers(self) -> tuple[int | None, int | None]:
        """Return how many match and, under a filter, how many there are, as far as that is known."""

    @property
    def window(self) -> Window:
        return self.answer.extra or Window()

    def start_over(self, delay: float = 0, at: int | End = End.TOP) -> None:
        self._start = at
        super().start_over(delay)

    def question(self) -> Callable[[], Answer[Window]]:
        state = self.state()
        if state.held and isinstance(state.held.key, int):
            anchor = Anchor(state.held.key, self._position_near_cursor())
            return self.question_around(state, anchor, self.table.cursor - self.table.top)
        return partial(self._fetch_start, state, self._start)

    def question_around(self, state: TableState, anchor: Anchor, above: int) -> Callable[[], Answer[Window]]:
        """Ask for the screen and as much on each side. The cursor has so many lines above it."""
        return partial(self.fetch_around, state, anchor, above + state.height, 2 * state.height - above)

    def _position_near_cursor(self) -> Position | None:
        """Return the position of the cursor's item or, if that is gone, of a neighbour."""
        rows, held = self.table.rows, self.table.family(self.table.cursor).start
        positions = (self.window.positions.get(row.key) for row in [*rows[held:], *reversed(rows[:held])])
        return next(filter(None, positions), None)

    def fetch(self, state: TableState) -> Answer[Window]:
        return self.fetch_around(state, None, 0, state.height + 2)

    def _fetch_start(self, state: TableState, start: int | End) -> Answer[Window]:
        anchor = None
        if start is End.BOTTOM:
            last = self.beyond(state, None, 1, backwards=True)
            anchor = next((Anchor(placed.id, placed.position) for placed in last), None)
        elif start is not End.TOP:
            anchor = Anchor(start)
        if anchor is None:
            return self.fetch(state)
        return replace(self.fetch_around(state, anchor, state.height, state.height), start_on=anchor.id)

    def fetch_around(
        self, state: TableState, anchor: Anchor | None, before: int, after: int
    ) -> Answer[Window]:
        """Return so many items before and after the anchor, or with no anchor the first ones."""
        own, earlier, position = [], [], None
        if anchor:
            position = anchor.position
            placed = self.anchored(state, anchor)
            if placed:
                own, position = [placed], placed.position
        if position:
            earlier = self.beyond(state, position, before + 1, backwards=True)
        later = self.beyond(state, position, after + 1)
        # One that moves between these queries may be found twice.
        found = {placed.id: placed for placed in [*reversed(earlier[:before]), *own, *later[:after]]}
        positions: dict[Hashable, Position] = {placed.id: placed.position for placed in found.values()}
        window = Window(positions, len(earlier) > before, len(later) > after)
        return Answer(self.rows_of(state, list(found.values())), extra=window)

    def count(self) -> Line:
        numbers = (self._spelled(number) for number in self.numbers() if number is not None)
        return styled(" of ".join(numbers), "quiet")

    def _spelled(self, number: int) -> str:
        if number < self.most_counted:
            return f"{number:,}"
        return f"{self.most_counted:,}+"

    def extent(self) -> tuple[float, float]:
        """Return the part on screen, roughly: the rows outside the window are shared between its sides."""
        table, window = self.table, self.window
        matching, _ = self.numbers()
        sides = window.more_before + window.more_after
        side = max((matching or 0) - len(window.positions), table.height) // max(sides, 1)
        return table.extent(side * window.more_before, side * window.more_after)

    def keep_up(self) -> None:
        super().keep_up()
        self._look_ahead()

    def move(self, lines: int) -> None:
        super().move(lines)
        self._look_ahead()

    def _look_ahead(self) -> None:
        """Fetch another window before the screen reaches an edge of this one."""
        table, margin = self.table, self.height * 2 // 3
        short_above = self.window.more_before and table.top < margin
        short_below = self.window.more_after and table.rows_below < margin
        if (short_above or short_below) and not self.lane.waiting and not self.error:
            self.reload()

    def do_top(self) -> None:
        if self.window.more_before and not self.table.marks.ranging:
            self.start_over()
        else:
            super().do_top()

    def do_bottom(self) -> None:
        if self.window.more_after and not self.table.marks.ranging:
            self.start_over(at=End.BOTTOM)
        else:
            super().do_bottom()

    @property
    def ready(self) -> bool:
        return super().ready and not self._marking.waiting

    def do_mark_all(self) -> None:
        def mark(every: dict[Hashable, object]) -> None:
            known = {row.key: row.subject for row in self.markable() if row.key in every}
            self.table.marks.toggle_all({**known, **every, **known})  # those on screen come first
            if len(every) == self.most_marked:
                self.services.say(
                    f"At most {self.most_marked:,} can be marked; narrow the filter.", warning=True
                )

        self._marking.ask(partial(self.all_matching, self.state()), mark, self.failed)
