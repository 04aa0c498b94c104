"""The one table. It draws only the rows on screen, and knows rows by key, so updates disturb nothing."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

from batchdeck.tui.kit.columns import GAP, Column, Layout, Sort
from batchdeck.tui.kit.marks import Marks
from batchdeck.tui.kit.rows import Row, find_row
from batchdeck.tui.kit.scrolling import clamp, top_showing
from batchdeck.tui.kit.spans import Line, Span, clickable, fit, gap, tinted, width_of

GUTTER = 3  # the mark, the arrow and a space
_ARROWS = {None: "  ", False: "▸ ", True: "▾ "}  # by `Row.open`


class Table:
    def __init__(
        self, layout: Layout, clicked: Callable[[int, bool], None], sort_by: Callable[[Column], None]
    ) -> None:
        self.layout, self._clicked, self._sort_by = layout, clicked, sort_by
        self.rows: list[Row] = []
        self.cursor = self.top = 0
        self.height = 20
        self.marks = Marks()
        self.sorted_by: Sort | None = None
        self.is_tree = False  # then rows may stand above their parent
        self.scrolled = 0  # columns hidden behind the first
        self.widths: dict[str, int] = {}
        self._width = 0
        self._wanted: dict[str, int] = {}  # only grows, so columns do not jitter
        self._cells: dict[tuple[int, str], Line] = {}
        self._measured: set[int] = set()  # the rows whose cells count in `_wanted`
        self._columns: Sequence[Column] = ()  # as last drawn
        self._lines: dict[tuple[int, bool, bool], Line] = {}

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def visible(self) -> list[Row]:
        return self.rows[self.top : self.top + self.height]

    @property
    def rows_below(self) -> int:
        """Return how many rows follow the last on screen."""
        return len(self.rows) - self.top - self.height

    def extent(self, before: int = 0, after: int = 0) -> tuple[float, float]:
        """Return where the screen starts and ends in a list that has so many more rows on each side."""
        total = max(before + len(self.rows) + after, self.height)
        top = before + self.top
        return top / total, (top + self.height) / total

    def index_of(self, key: Hashable) -> int | None:
        return find_row(self.rows, key)

    def family(self, index: int) -> range:
        """Return the indexes of the outermost row that holds this one, and of all inside it."""
        first, last = index, index + 1
        while first and self.rows[first].parent is not None:
            first -= 1
        while last < len(self.rows) and self.rows[last].parent is not None:
            last += 1
        return range(first, last)

    def keys_within(self, is_chosen: Callable[[Hashable], bool]) -> set[Hashable]:
        """Return the keys of the outermost rows that are chosen by key, and of all the rows inside them."""
        keys = set()
        for row in self.rows:
            if row.parent in keys or (row.parent is None and is_chosen(row.key)):
                keys.add(row.key)
        return keys

    def start_over(self, rows: list[Row], key: Hashable = None) -> None:
        """Show other rows, with the cursor on the one with this key or else on the first."""
        self._wanted = {}
        self._take(rows)
        self.top = 0
        self.move_to(self.index_of(key) or 0)
        if self.top:
            self.top = self.cursor - self.height // 3

    def update(self, rows: list[Row], *, keep_gone: bool = True) -> None:
        """Show newer rows.

        The cursor stays on its row, and that row where it is on screen unless the top is in view.
        """
        current = self.current
        if current is None:
            self.start_over(rows)
            return
        if keep_gone:
            rows = self._with_current_family(rows)
        lines_above = self.cursor - self.top
        self._take(rows)
        cursor = self._index_near(current)
        if self.top != 0 or cursor >= self.height:
            self.top = cursor - lines_above
        self.move_to(cursor)

    def _with_current_family(self, rows: list[Row]) -> list[Row]:
        """Return the new rows, with those around the cursor put back as gone if they have left."""
        keys = {row.key for row in rows}
        family = self.family(self.cursor)
        if self.rows[family.start].key in keys:
            return rows
        following = (row.key for row in self.rows[family.stop :] if row.key in keys and row.parent is None)
        position = find_row(rows, next(following, None))
        if position is None:
            position = len(rows)
        gone = [replace(self.rows[index], gone=True) for index in family]
        return [*rows[:position], *gone, *rows[position:]]

    def _index_near(self, row: Row) -> int:
        """Return where this row is now, or else its parent, or else the cursor."""
        for key in (row.key, row.parent):
            index = self.index_of(key)
            if index is not None:
                return index
        return self.cursor

    def _take(self, rows: list[Row]) -> None:
        self.rows = rows
        self.marks.freshen(rows)
        self.forget_drawing()

    def forget_drawing(self) -> None:
        self._cells.clear()
        self._measured.clear()
        self._lines.clear()

    def move_to(self, index: int) -> None:
        self.cursor = clamp(index, 0, len(self.rows) - 1)
        self.top = clamp(top_showing(self.cursor, self.top, self.height), 0, len(self.rows) - self.height)

    def reveal_inside(self) -> None:
        """Scroll so that as much as possible of the row under the cursor shows."""
        if self.rows and not self.is_tree:
            self.top = max(self.top, min(self.family(self.cursor).stop - self.height, self.cursor))

    def draw(self, width: int, height: int) -> list[Line]:
        self.height = max(height - 1, 1)
        self.move_to(self.cursor)
        if width != self._width:
            self._width, self._wanted = width, {}
            self.forget_drawing()
        first, *others = self.layout.shown(width)
        self.scrolled = clamp(self.scrolled, 0, len(others) - 1)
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

    def _measure(self, columns: Sequence[Column], indexes: range, width: int) -> None:
        """Give each column a width that suits its title and the rows on screen."""
        if columns != self._columns:
            self._columns, self._measured = columns, set()
        unmeasured = [index for index in indexes if index not in self._measured and not self.rows[index].line]
        self._measured.update(unmeasured)
        for column in columns:
            self._want(column, len(column.heading) + len(self._sort_arrow(column)))
            for index in unmeasured:
                self._cell(index, column, column is columns[0])
        sizes = self.layout.widths(columns, self._wanted, width - GUTTER - 1)
        widths = {column.name: size for column, size in zip(columns, sizes, strict=True)}
        if list(widths.items()) != list(self.widths.items()):
            self.widths = widths
            self._lines.clear()

    def _cell(self, index: int, column: Column, first: bool) -> Line:
        key = index, column.name
        if key not in self._cells:
            row = self.rows[index]
            cell = column.line(row if column.of_row else row.subject)
            if first:
                cell = row.prefix + cell
            self._cells[key] = cell
            self._want(column, width_of(cell))
        return self._cells[key]

    def _want(self, column: Column, width: int) -> None:
        self._wanted[column.name] = max(self._wanted.get(column.name, 0), width)

    def _titles(self, columns: Sequence[Column], width: int) -> Line:
        line = [gap(GUTTER)]
        for column in columns:
            title = [
                Span(column.heading, "quiet bold", partial(self._sort_by, column)),
                Span(self._sort_arrow(column), "key"),
            ]
            line += fit(title, self.widths[column.name], right=column.right)
            if self.scrolled and column is columns[0]:
                line.append(Span(" ‹", "key"))
            else:
                line.append(gap(GAP))
        return fit(line[:-1], width)

    def _sort_arrow(self, column: Column) -> str:
        if not self.sorted_by or self.sorted_by.column != column.name:
            return ""
        return " ↓" if self.sorted_by.descending else " ↑"

    def _draw_row(
        self, columns: Sequence[Column], width: int, index: int, current: bool, marked: bool
    ) -> Line:
        row = self.rows[index]
        body = self._draw_body(columns, width, index)
        if row.gone:
            body = tinted(body, "off")
        arrow = fold_arrow(row.open, partial(self._clicked, index, True))
        line = fit([_mark(current, marked), arrow, *body], width)
        if current:
            line = tinted(line, "cursor")
        elif marked:
            line = tinted(line, "marked")
        return clickable(line, partial(self._clicked, index, False))

    def _draw_body(self, columns: Sequence[Column], width: int, index: int) -> Line:
        row = self.rows[index]
        if row.line:
            return [*row.prefix, *row.line(width - GUTTER - 1 - width_of(row.prefix))]
        body = []
        for column in columns:
            cell = self._cell(index, column, column is columns[0])
            body += [*fit(cell, self.widths[column.name], right=column.right), gap(GAP)]
        return body[:-1]


def fold_arrow(is_open: bool | None, click: Callable[[], None]) -> Span:
    """Return the arrow before a row, which is blank if the row has nothing inside."""
    return Span(_ARROWS[is_open], "faint", click)


def _mark(current: bool, marked: bool) -> Span:
    if marked:
        return Span("●", "up")
    if current:
        return Span("▌", "busy")
    return gap()
