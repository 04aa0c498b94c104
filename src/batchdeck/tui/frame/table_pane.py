"""A pane that is a filter bar over a table: moving, opening rows, marking, sorting."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from batchdeck.tui.frame.explaining import Explainer
from batchdeck.tui.frame.filtered_pane import PAUSE_IN_TYPING, FilteredPane
from batchdeck.tui.frame.pane import LOADING, Aside
from batchdeck.tui.kit.columns import WIDE, Column, Layout, Sort
from batchdeck.tui.kit.figures import dotted, notice
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.spans import Line, styled
from batchdeck.tui.kit.table import Table
from batchdeck.tui.services import PaneServices
from batchdeck.tui.subjects import Selection

Extra = TypeVar("Extra")


@dataclass(frozen=True)
class TableState:
    """The pane's state as a thread may see it."""

    filter: str
    opened: Mapping[Hashable, bool]
    order: Column | None
    descending: bool
    held: Row | None  # the outermost row around the cursor; None when the table starts over
    height: int
    coming_back: bool  # then the held row stays only if it still belongs


@dataclass
class Answer(Generic[Extra]):
    """What a table's thread fetched."""

    rows: list[Row]
    matching: int | None = None
    total: int | None = None
    start_on: Hashable = None  # the key of the row for the cursor, when the table starts over
    values: dict[str, list[str]] = field(default_factory=dict)  # for completion
    extra: Extra | None = None  # whatever else this kind of pane fetches with its rows


class TablePane(FilteredPane[Answer[Extra]]):
    default_sort: Sort | None = None
    keeps_gone_rows = True

    def __init__(self, services: PaneServices) -> None:
        super().__init__(services)
        layout = Layout(self.columns(), services.preferences.get(f"table:{self.name}", {}))
        self.table = Table(layout, self._clicked, self.sort_by)
        self.table.sorted_by = layout.chosen_sort or self.default_sort
        self.explainer = Explainer(services)
        self.answer: Answer[Extra] = Answer([])
        self.opened: dict[Hashable, bool] = {}  # the rows that someone opened or closed
        self.starting_over = True
        self.coming_back = False  # whether the rows are those from before the person left
        self.width = 78
        self._revealing = False  # whether a row was opened, and what is inside has yet to come

    @abstractmethod
    def columns(self) -> Sequence[Column]: ...

    @abstractmethod
    def fetch(self, state: TableState) -> Answer[Extra]:
        """Return the rows. This runs in a thread."""

    @property
    def is_wide(self) -> bool:
        """Say whether there is room for longer bars."""
        return self.width >= WIDE

    def values_of(self, key: str) -> Sequence[str]:
        return self.answer.values.get(key, ())

    def filter_changed(self) -> None:
        self.start_over(PAUSE_IN_TYPING)

    def state(self) -> TableState:
        table = self.table
        sort = table.sorted_by or Sort("")
        sorted_columns = (column for column in table.layout.columns if column.name == sort.column)
        order = next((column for column in sorted_columns if column.order), None)
        held = None
        if table.rows and not self.starting_over:
            held = table.rows[table.family(table.cursor).start]
        return TableState(
            self.bar.text, dict(self.opened), order, sort.descending, held, self.height, self.coming_back
        )

    def question(self) -> Callable[[], Answer[Extra]]:
        return partial(self.fetch, self.state())

    def start_over(self, delay: float = 0) -> None:
        """Fetch rows that have nothing to do with those shown, as after a new filter or order."""
        self.starting_over = True
        self.table.marks.drop_range()
        self.reload(delay)

    def come_back(self) -> None:
        self.coming_back = True
        self.reload()

    def accept(self, answer: Answer[Extra]) -> None:
        self.answer = answer
        departed: Collection[Hashable] = ()
        if not self.starting_over:
            departed = self.departed(answer)
        self.table.marks.drop(departed)
        current = self.table.current
        lost_its_row = self.coming_back and current is not None and current.key in departed
        if self.starting_over or lost_its_row:
            self.table.start_over(answer.rows, answer.start_on)
        else:
            self.table.update(answer.rows, keep_gone=self.keeps_gone_rows)
        if self._revealing:
            self.table.reveal_inside()
        self.starting_over = self.coming_back = self._revealing = False
        self.moved()

    def failed(self, error: Exception) -> None:
        super().failed(error)
        if self.starting_over:  # the rows at hand answer another question
            self.table.start_over([])
            self.moved()

    def departed(self, answer: Answer[Extra]) -> Collection[Hashable]:
        """Return the keys of the rows at hand that no longer belong in the list, with those inside them."""
        staying = {row.key for row in answer.rows if not row.gone}
        return self.table.keys_within(lambda key: key not in staying)

    @property
    def ready(self) -> bool:
        expects_other_rows = self.starting_over or self.coming_back or self._revealing
        return not (self.lane.waiting and expects_other_rows)

    def moved(self) -> None:
        """React to a change of the cursor or of the rows."""
        self.table.marks.follow(self.table.rows, self.table.cursor)
        self.explainer.follow(self.selection().looked_at)

    def selection(self) -> Selection:
        if self.error and self.starting_over:  # the error stands where the marks are counted
            return Selection()
        row = self.table.current
        return Selection(row.subject if row else None, self.table.marks.subjects())

    def count(self) -> Line:
        """Return how many rows match and, under a filter, how many there are."""
        matching, total = self.answer.matching, self.answer.total
        if matching is None:
            return []
        if self.bar.text and total:
            return styled(f"{matching:,} of {total:,}", "quiet")
        return styled(f"{matching:,}", "quiet")

    def draw(self, width: int, height: int) -> list[Line]:
        self.width, self.height = width, max(height - 2, 1)
        lines = [self.draw_bar(width)]
        lines += self.table.draw(width, height - 1)
        if not self.table.rows:
            lines += notice(self.why_empty(), width, height - 2)
        return lines

    def counts(self) -> Line:
        if self.coming_back:
            return styled(LOADING, "warn")
        marked = len(self.table.marks.subjects())
        if not marked:
            return self.count()
        words = "in the range; V ends it" if self.table.marks.ranging else "marked"
        return dotted(styled(f"● {marked:,} {words}", "up"), self.count())

    def about_cursor(self, width: int, height: int) -> Aside:
        row = self.table.current
        if row is None:
            return Aside([], [])
        return self.describe(row.subject, width, height)

    def describe(self, subject: Any, width: int, height: int) -> Aside:
        """Return what the strip says of the row under the cursor."""
        return self.explainer.describe(subject, height)

    def extent(self) -> tuple[float, float]:
        return self.table.extent()

    def step_back(self) -> bool:
        if self.table.marks.subjects():
            self.clear_marks()
        elif self.bar.text:
            self.bar.set("")
        else:
            return False
        return True

    def move(self, lines: int) -> None:
        self.table.move_to(self.table.cursor + lines)
        self.moved()

    def move_to(self, index: int) -> None:
        self.move(index - self.table.cursor)

    def _clicked(self, index: int, on_arrow: bool) -> None:
        again = index == self.table.cursor
        self.bar.end()
        self.move_to(index)
        if again or on_arrow:
            self.do_toggle()

    def _set_open(self, row: Row, wanted: bool) -> None:
        self.opened[row.key] = row.open = wanted
        self._revealing = wanted
        self.table.forget_drawing()
        self.reload()

    def do_toggle(self) -> None:
        row = self.table.current
        if row is None:
            return
        if row.open is None:
            self.enter(row.subject)
        else:
            self._set_open(row, not row.open)

    def enter(self, subject: Any) -> None:
        """Answer Enter on a row with nothing inside."""
        self.services.perform("logs")

    def do_expand(self) -> None:
        row = self.table.current
        if row and row.open is False:
            self._set_open(row, True)

    def do_collapse(self) -> None:
        row = self.table.current
        if row is None:
            return
        parent_index = self.table.index_of(row.parent)
        if row.open:
            self._set_open(row, False)
        elif parent_index is not None:
            self.move_to(parent_index)

    def do_scroll_left(self) -> None:
        self.table.scrolled -= 1

    def do_scroll_right(self) -> None:
        self.table.scrolled += 1

    def clear_marks(self) -> None:
        self.table.marks.clear()

    def do_mark(self) -> None:
        if self.table.marks.ranging:
            self.table.marks.keep_range()
        elif self.table.current:
            self.table.marks.toggle(self.table.current)
            self.move(1)

    def do_mark_range(self) -> None:
        if self.table.marks.ranging:
            self.table.marks.keep_range()
        elif self.table.current:
            self.table.marks.begin_range(self.table.current)

    def markable(self) -> list[Row]:
        return [row for row in self.table.rows if row.parent is None and not row.gone]

    def do_mark_all(self) -> None:
        self.table.marks.toggle_all({row.key: row.subject for row in self.markable()})

    def do_columns(self) -> None:
        from batchdeck.tui.kit.columns_dialog import ColumnsDialog  # the first frame does without dialogs

        self.services.open(ColumnsDialog(self.table, self.width, self._save_layout))

    def do_sort(self) -> None:
        from batchdeck.tui.kit.menus import Item, Menu

        items = []
        if not self.default_sort:
            items.append(Item("Its own order", partial(self._sort, None)))
        for column in self.table.layout.columns:
            if column.order:
                choose = partial(self.sort_by, column)
                items.append(Item(column.name.capitalize(), choose, note=self._sort_note(column)))
        self.services.open(Menu("Sort by", items))

    def _sort_note(self, column: Column) -> str:
        sort = self.table.sorted_by
        if not sort or sort.column != column.name:
            return ""
        direction = "descending" if sort.descending else "ascending"
        return f"{direction}; choose again to reverse"

    def sort_by(self, column: Column) -> None:
        """Sort by a column, or reverse the order if it ascends by that column already."""
        if column.order:
            ascends_already = self.table.sorted_by == Sort(column.name)
            self._sort(Sort(column.name, descending=ascends_already))

    def _sort(self, sort: Sort | None) -> None:
        self.table.sorted_by = sort
        self.table.layout.choose_sort(sort)
        self._save_layout()
        self.start_over()

    def _save_layout(self) -> None:
        self.services.preferences.set(f"table:{self.name}", self.table.layout.choices)
