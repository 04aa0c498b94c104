"""A pane that is a filter bar over a table: moving, opening rows, marking, sorting."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from batchdeck.model.filters import Vocabulary
from batchdeck.tui.dialogs.filters import FilterForm, saved_filters_menu
from batchdeck.tui.frame.explaining import Explainer
from batchdeck.tui.frame.pane import Aside, Pane, notice
from batchdeck.tui.kit.columns import Column, Layout
from batchdeck.tui.kit.columns_dialog import ColumnsDialog
from batchdeck.tui.kit.figures import hint
from batchdeck.tui.kit.filter_bar import FilterBar
from batchdeck.tui.kit.menus import Item, Menu
from batchdeck.tui.kit.spans import Line, clip, joined, styled, wrapped
from batchdeck.tui.kit.table import Row, Table
from batchdeck.tui.subjects import Selection

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_PAUSE_IN_TYPING = 0.03


@dataclass(frozen=True)
class TableState:
    """The pane's state as a thread may see it."""

    filter: str
    opened: Mapping[Hashable, bool]
    order: Column | None
    descending: bool
    held: Row | None  # the outermost row around the cursor; None when the table starts over
    height: int


@dataclass
class Answer:
    rows: list[Row]
    matching: int | None = None
    total: int | None = None
    start_on: Hashable = None
    values: dict[str, list[str]] = field(default_factory=dict)  # for completion
    extra: Any = None


class TablePane(Pane[Answer]):
    name: ClassVar[str]  # under which its choices are kept
    vocabulary: ClassVar[Vocabulary] = {}
    default_sort: tuple[str, bool] | None = None
    placeholder = "filter"
    empty = "There is nothing here."
    has_aside = True
    keeps_gone_rows = True

    def __init__(self, deck: "Dashboard") -> None:
        super().__init__(deck)
        layout = Layout(self.columns(), deck.preferences.get(f"table:{self.name}", {}))
        self.table = Table(layout, self._clicked, self.sort_by)
        self.table.sorted_by = tuple(layout.choices.get("sort", ())) or self.default_sort
        self.bar = FilterBar(self.vocabulary, self.values_of, partial(self.start_over, _PAUSE_IN_TYPING))
        self.explainer = Explainer(deck)
        self.answer = Answer([])
        self.opened: dict[Hashable, bool] = {}
        self.starting_over = True
        self.width = 78
        self._revealing = False

    @abstractmethod
    def columns(self) -> Sequence[Column]: ...

    @abstractmethod
    def fetch(self, state: TableState) -> Answer:
        """Runs in a thread."""

    def values_of(self, key: str) -> Sequence[str]:
        return self.answer.values.get(key, ())

    def state(self) -> TableState:
        table = self.table
        name, descending = table.sorted_by or ("", False)
        order = next((one for one in table.layout.columns if one.name == name and one.order), None)
        held = None if self.starting_over or not table.rows else table.rows[table.family(table.cursor).start]
        return TableState(self.bar.text, dict(self.opened), order, descending, held, self.height)

    def question(self) -> Callable[[], Answer]:
        return partial(self.fetch, self.state())

    def start_over(self, delay: float = 0) -> None:
        self.starting_over = True
        self.table.marks.drop_range()
        self.reload(delay)

    def accept(self, answer: Answer) -> None:
        self.answer = answer
        if self.starting_over:
            self.table.start_over(answer.rows, answer.start_on)
        else:
            self.table.update(answer.rows, keep_gone=self.keeps_gone_rows)
        if self._revealing:
            self.table.reveal_inside()
        self.starting_over = self._revealing = False
        self.moved()

    @property
    def ready(self) -> bool:
        return not (self.lane.waiting and (self.starting_over or self._revealing))

    def moved(self) -> None:
        """The cursor or the rows have changed."""
        self.table.marks.follow(self.table.rows, self.table.cursor)
        self.explainer.follow(self.selection().current)

    def selection(self) -> Selection:
        row = self.table.current
        return Selection(row.subject if row else None, self.table.marks.subjects())

    def count(self) -> Line:
        matching, total = self.answer.matching, self.answer.total
        if matching is None:
            return []
        return styled(f"{matching:,}" + (f" of {total or 0:,}" if self.bar.text and total else ""), "quiet")

    def draw(self, width: int, height: int) -> list[Line]:
        self.width, self.height = width, max(height - 2, 1)
        marked = len(self.table.marks.subjects())
        words = "in the range; V ends it" if self.table.marks.ranging else "marked"
        right = joined([styled(f"● {marked:,} {words}", "up") if marked else [], self.count()], " · ")
        if self.error:
            right = clip(styled(f"✗ {self.error}", "bad"), max(width - len(self.bar.text) - 8, width // 3))
        lines = [
            self.bar.draw(width, self.placeholder, right),
            *self.table.draw(width, height - 1),
        ]
        if not self.table.rows:
            empty = "Nothing matches this filter. Esc clears it." if self.bar.text else self.empty
            lines += notice(self.error or (empty if self.loaded else "Loading…"), width, height - 2)
        return lines

    def aside(self, width: int, height: int) -> Aside:
        if self.error:
            return Aside([], wrapped(styled(self.error, "bad"), width))
        if self.bar.editing:
            keys = hint("tab", "complete"), hint("↑↓", "choose"), hint("enter", "keep"), hint("esc", "undo")
            return Aside(joined(keys), self.bar.draw_completions(width, height))
        row = self.table.current
        return self.describe(row.subject, width, height) if row else Aside([], [])

    def describe(self, subject: Any, width: int, height: int) -> Aside:
        return self.explainer.describe(subject, height)

    def extent(self) -> tuple[float, float]:
        table = self.table
        total = max(len(table.rows), table.height)
        return table.top / total, (table.top + table.height) / total

    def takes(self, key: str) -> bool:
        if editing := self.bar.editing:
            self.bar.press(key)
        return editing

    def paste(self, text: str) -> None:
        self.bar.paste(text)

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

    def _clicked(self, index: int, on_arrow: bool) -> None:
        again = index == self.table.cursor
        self.bar.end()
        self.move(index - self.table.cursor)
        if again or on_arrow:
            self.do_toggle()

    def _set_open(self, row: Row, wanted: bool) -> None:
        self.opened[row.key] = row.open = self._revealing = wanted
        self.table.forget_drawing()
        self.reload()

    def do_toggle(self) -> None:
        if (row := self.table.current) and row.open is not None:
            self._set_open(row, not row.open)
        elif row:
            self.enter(row.subject)

    def enter(self, subject: Any) -> None:
        """Enter on a row with nothing inside."""
        self.deck.page.perform("logs")

    def do_expand(self) -> None:
        if (row := self.table.current) and row.open is False:
            self._set_open(row, True)

    def do_collapse(self) -> None:
        if (row := self.table.current) and row.open:
            self._set_open(row, False)
        elif row and (index := self.table.index_of(row.parent)) is not None:
            self.move(index - self.table.cursor)

    def do_scroll_left(self) -> None:
        self.table.scrolled -= 1

    def do_scroll_right(self) -> None:
        self.table.scrolled += 1

    def clear_marks(self) -> None:
        self.table.marks.clear()

    def do_mark(self) -> None:
        if self.table.marks.ranging:
            self.table.marks.keep_range()
        elif row := self.table.current:
            self.table.marks.toggle(row)
            self.move(1)

    def do_mark_range(self) -> None:
        if self.table.marks.ranging:
            self.table.marks.keep_range()
        elif row := self.table.current:
            self.table.marks.begin_range(row)

    def markable(self) -> list[Row]:
        return [row for row in self.table.rows if row.parent is None and not row.gone]

    def do_mark_all(self) -> None:
        self.table.marks.toggle_all({row.key: row.subject for row in self.markable()})

    def do_filter(self) -> None:
        self.bar.begin()

    def do_filter_form(self) -> None:
        self.deck.open(FilterForm(self.deck, self.name, self.vocabulary, self.bar, self.values_of))

    def do_saved_filters(self) -> None:
        self.deck.open(saved_filters_menu(self.deck, self.name, self.bar))

    def do_columns(self) -> None:
        self.deck.open(ColumnsDialog(self.deck, self.table, self.width, self.remember))

    def do_sort(self) -> None:
        name, descending = self.table.sorted_by or ("", False)
        note = "descending; choose again to reverse" if descending else "ascending; choose again to reverse"
        items = [
            Item(
                column.name.capitalize(),
                partial(self.sort_by, column),
                note=note if column.name == name else "",
            )
            for column in self.table.layout.columns
            if column.order
        ]
        if not self.default_sort:
            items.insert(0, Item("Its own order", partial(self._sort, None)))
        self.deck.open(Menu(self.deck, "Sort by", items))

    def sort_by(self, column: Column) -> None:
        if column.order:
            self._sort((column.name, self.table.sorted_by == (column.name, False)))

    def _sort(self, order: tuple[str, bool] | None) -> None:
        self.table.sorted_by = order
        self.table.layout.choices["sort"] = list(order or ())
        self.remember()
        self.start_over()

    def remember(self) -> None:
        self.deck.preferences.set(f"table:{self.name}", self.table.layout.choices)
