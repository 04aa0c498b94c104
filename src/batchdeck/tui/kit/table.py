"""The one table. It draws only the rows on screen, and knows rows by key, so updates disturb nothing."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from batchdeck.tui.kit.columns import GAP, Column, Layout
from batchdeck.tui.kit.marks import Marks
from batchdeck.tui.kit.spans import Line, Span, clickable, fit, gap, tinted, width_of

_GUTTER = 3  # the mark, the arrow and a space


@dataclass(slots=True)
class Row:
    key: Hashable
    subject: object
    parent: Hashable = None
    open: bool | None = None  # None: there is nothing inside
    prefix: Line = field(default_factory=list)  # the lines of a tree, before the first cell
    line: Callable[[int], Line] | None = None  # drawn across, in place of cells
    gone: bool = False  # it no longer belongs, and stays only while the cursor is on it


class Table:
    def __init__(
        self, layout: Layout, clicked: Callable[[int, bool], None], sort_by: Callable[[Column], None]
    ) -> None:
        self.layout, self._clicked, self._sort_by = layout, clicked, sort_by
        self.rows: list[Row] = []
        self.cursor = self.top = 0
        self.height = 20
        self.marks = Marks()
        self.sorted_by: tuple[str, bool] | None = None  # a column, and whether it descends
        self.is_tree = False  # then rows may stand above their parent
        self.scrolled = 0  # columns hidden behind the first
        self.widths: dict[str, int] = {}
        self._width = 0
        self._wanted: dict[str, int] = {}  # only grows, so columns do not jitter
        self._cells: dict[tuple[int, str], Line] = {}
        self._lines: dict[tuple[int, bool, bool], Line] = {}

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def visible(self) -> list[Row]:
        return self.rows[self.top : self.top + self.height]

    def index_of(self, key: Hashable) -> int | None:
        return next((index for index, row in enumerate(self.rows) if row.key == key), None)

    def family(self, index: int) -> range:
        """The outermost row that holds this one, and all inside it."""
        first, last = index, index + 1
        while first and self.rows[first].parent is not None:
            first -= 1
        while last < len(self.rows) and self.rows[last].parent is not None:
            last += 1
        return range(first, last)

    def start_over(self, rows: list[Row], key: Hashable = None) -> None:
        self._wanted = {}
        self._take(rows)
        self.top = 0
        self.move_to(self.index_of(key) or 0)
        if self.top:
            self.top = self.cursor - self.height // 3

    def update(self, rows: list[Row], *, keep_gone: bool = True) -> None:
        """The cursor stays on its row, and that row where it is on screen unless the top is in view."""
        if not (current := self.current):
            self.start_over(rows)
            return
        keys = {row.key for row in rows}
        family = self.family(self.cursor)
        if keep_gone and self.rows[family.start].key not in keys:
            following = next(
                (row.key for row in self.rows[family.stop :] if row.key in keys and row.parent is None), None
            )
            index = next((index for index, row in enumerate(rows) if row.key == following), len(rows))
            rows = [*rows[:index], *(replace(self.rows[one], gone=True) for one in family), *rows[index:]]
        above, at_top, before = self.cursor - self.top, self.top == 0, self.cursor
        self._take(rows)
        indexes = (self.index_of(key) for key in (current.key, current.parent))
        cursor = next((index for index in indexes if index is not None), before)
        self.top = 0 if at_top and cursor < self.height else cursor - above
        self.move_to(cursor)

    def _take(self, rows: list[Row]) -> None:
        self.rows = rows
        self.marks.freshen(rows)
        self.forget_drawing()

    def forget_drawing(self) -> None:
        self._cells.clear()
        self._lines.clear()

    def move_to(self, index: int) -> None:
        self.cursor = max(min(index, len(self.rows) - 1), 0)
        top = min(max(self.top, self.cursor - self.height + 1), self.cursor)
        self.top = max(min(top, len(self.rows) - self.height), 0)

    def reveal_inside(self) -> None:
        """Scrolls so that as much as possible of the row under the cursor shows."""
        if self.rows and not self.is_tree:
            self.top = max(self.top, min(self.family(self.cursor).stop - self.height, self.cursor))

    def draw(self, width: int, height: int) -> list[Line]:
        self.height = max(height - 1, 1)
        self.move_to(self.cursor)
        if width != self._width:
            self._width, self._wanted = width, {}
            self.forget_drawing()
        first, *others = self.layout.shown(width)
        self.scrolled = max(min(self.scrolled, len(others) - 1), 0)
        columns = [first, *others[self.scrolled :]]
        indexes = range(self.top, min(self.top + self.height, len(self.rows)))
        self._measure(columns, indexes, width)
        lines = [self._titles(columns, width)]
        for index in indexes:
            key = index, index == self.cursor, self.rows[index].key in self.marks
            if key not in self._lines:
                self._lines[key] = self._draw_row(columns, width, *key)
            lines.append(self._lines[key])
        return lines

    def _cell(self, index: int, column: Column, first: bool) -> Line:
        if (index, column.name) not in self._cells:
            row = self.rows[index]
            cell = self._cells[index, column.name] = [
                *(row.prefix if first else ()),
                *column.line(row if column.of_row else row.subject),
            ]
            self._wanted[column.name] = max(self._wanted.get(column.name, 0), width_of(cell))
        return self._cells[index, column.name]

    def _measure(self, columns: Sequence[Column], indexes: range, width: int) -> None:
        for column in columns:
            has_arrow = self.sorted_by and self.sorted_by[0] == column.name
            title = len(column.name) + (2 if has_arrow else 0)
            self._wanted[column.name] = max(self._wanted.get(column.name, 0), title)
            for index in indexes:
                if not self.rows[index].line:
                    self._cell(index, column, column is columns[0])
        sizes = self.layout.widths(columns, self._wanted, width - _GUTTER - 1)
        widths = {column.name: size for column, size in zip(columns, sizes, strict=True)}
        if list(widths.items()) != list(self.widths.items()):
            self.widths = widths
            self._lines.clear()

    def _titles(self, columns: Sequence[Column], width: int) -> Line:
        line = [gap(_GUTTER)]
        for column in columns:
            title = [Span(column.name.upper(), "quiet bold", partial(self._sort_by, column))]
            if self.sorted_by and self.sorted_by[0] == column.name:
                title.append(Span(" ↓" if self.sorted_by[1] else " ↑", "key"))
            between = Span(" ‹", "key") if self.scrolled and column is columns[0] else gap(GAP)
            line += [*fit(title, self.widths[column.name], right=column.right), between]
        return fit(line[:-1], width)

    def _draw_row(
        self, columns: Sequence[Column], width: int, index: int, current: bool, marked: bool
    ) -> Line:
        row = self.rows[index]
        if row.line:
            body = [*row.prefix, *row.line(width - _GUTTER - 1 - width_of(row.prefix))]
        else:
            body = []
            for column in columns:
                cell = self._cell(index, column, column is columns[0])
                body += [*fit(cell, self.widths[column.name], right=column.right), gap(GAP)]
            body.pop()
        arrow = Span(
            {None: "  ", False: "▸ ", True: "▾ "}[row.open], "faint", partial(self._clicked, index, True)
        )
        mark = Span("●", "up") if marked else Span("▌", "busy") if current else gap()
        line = fit([mark, arrow, *(tinted(body, "off") if row.gone else body)], width)
        if current or marked:
            line = tinted(line, "cursor" if current else "marked")
        return clickable(line, partial(self._clicked, index, False))
