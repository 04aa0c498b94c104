"""Showing, ordering and resizing a table's columns."""

from collections.abc import Callable
from functools import partial

from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.dialog import CLOSING_KEYS, Dialog
from batchdeck.tui.kit.fields import tick_box
from batchdeck.tui.kit.figures import hint, rule
from batchdeck.tui.kit.scrolling import STEPS, clamp
from batchdeck.tui.kit.spans import Line, Span, clickable, fit, gap, joined, tinted, wrapped
from batchdeck.tui.kit.table import Table

_KEYS = {"space": "show", "J K": "move", "← →": "width", "0": "reset", "esc": "close"}
_RESIZES = {"right": 2, "+": 2, "left": -2, "-": -2}


class ColumnsDialog(Dialog):
    def __init__(self, table: Table, table_width: int, changed: Callable[[], None]) -> None:
        super().__init__("Columns", "narrow")
        self._table, self._table_width, self._changed = table, table_width, changed
        self._cursor = 0

    def press(self, key: str) -> None:
        layout = self._table.layout
        column = layout.columns[self._cursor]
        if key in (*CLOSING_KEYS, "enter", "C"):
            self.close()
        elif key in STEPS:
            self.scroll_by(STEPS[key])
        elif key == " ":
            layout.show(column, not layout.is_shown(column, self._table_width))
        elif key == "J":
            self._cursor = layout.shift(column, 1)
        elif key == "K":
            self._cursor = layout.shift(column, -1)
        elif key in _RESIZES:
            width = layout.chosen_width(column) or self._table.widths.get(column.name, 10)
            layout.resize(column, width + _RESIZES[key])
        elif key == "0":
            layout.reset()

    def close(self) -> None:
        self._changed()
        super().close()

    def scroll_by(self, lines: int) -> None:
        self._cursor = clamp(self._cursor + lines, 0, len(self._table.layout.columns) - 1)

    def _click(self, index: int) -> None:
        self._cursor = index
        self.press(" ")

    def draw(self, width: int, height: int) -> list[Line]:
        columns = self._table.layout.columns
        lines = [self._draw_column(index, column, width) for index, column in enumerate(columns)]
        return lines[max(self._cursor - height + 1, 0) :]

    def _draw_column(self, index: int, column: Column, width: int) -> Line:
        layout = self._table.layout
        chosen_width = layout.chosen_width(column)
        note = f"{chosen_width} wide" if chosen_width else "fits its text"
        if index == 0:
            note += ", always first"
        box = tick_box(layout.is_shown(column, self._table_width))
        line = fit([gap(), box, Span(f" {column.name.capitalize():<16}"), Span(note, "faint")], width)
        if index == self._cursor:
            line = tinted(line, "cursor")
        return clickable(line, partial(self._click, index))

    def foot(self, width: int) -> list[Line]:
        return [rule(width), *wrapped(joined(hint(*pair) for pair in _KEYS.items()), width)]
