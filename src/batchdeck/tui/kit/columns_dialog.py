"""Showing, ordering and resizing a table's columns."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.tui.kit.dialog import CLOSING_KEYS, Dialog
from batchdeck.tui.kit.fields import tick_box
from batchdeck.tui.kit.figures import hint, rule
from batchdeck.tui.kit.spans import Line, Span, clickable, fit, gap, joined, tinted, wrapped
from batchdeck.tui.kit.table import Table

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_KEYS = {"space": "show", "J K": "move", "← →": "width", "0": "reset", "esc": "close"}


class ColumnsDialog(Dialog):
    def __init__(
        self, deck: "Dashboard", table: Table, table_width: int, changed: Callable[[], None]
    ) -> None:
        super().__init__(deck, "Columns", "narrow")
        self._table, self._table_width, self._changed = table, table_width, changed
        self._cursor = 0

    def press(self, key: str) -> None:
        layout = self._table.layout
        column = layout.columns[self._cursor]
        if key in (*CLOSING_KEYS, "enter", "C"):
            self.close()
        elif step := {"j": 1, "down": 1, "k": -1, "up": -1}.get(key):
            self.scroll_by(step)
        elif key == " ":
            layout.show(column, not layout.is_shown(column, self._table_width))
        elif key in ("J", "K"):
            self._cursor = layout.shift(column, 1 if key == "J" else -1)
        elif step := {"right": 2, "+": 2, "left": -2, "-": -2}.get(key):
            layout.resize(
                column, (layout.chosen_width(column) or self._table.widths.get(column.name, 10)) + step
            )
        elif key == "0":
            layout.reset()

    def close(self) -> None:
        self._changed()
        super().close()

    def scroll_by(self, lines: int) -> None:
        self._cursor = max(min(self._cursor + lines, len(self._table.layout.columns) - 1), 0)

    def _click(self, index: int) -> None:
        self._cursor = index
        self.press(" ")

    def draw(self, width: int, height: int) -> list[Line]:
        layout, lines = self._table.layout, []
        for index, column in enumerate(layout.columns):
            size = f"{chosen} wide" if (chosen := layout.chosen_width(column)) else "fits its text"
            box = tick_box(layout.is_shown(column, self._table_width))
            name = Span(f" {column.name.capitalize():<16}")
            line = fit(
                [gap(), box, name, Span(size + (", always first" if not index else ""), "faint")], width
            )
            lines.append(
                clickable(
                    tinted(line, "cursor") if index == self._cursor else line, partial(self._click, index)
                )
            )
        return lines[max(self._cursor - height + 1, 0) :]

    def foot(self, width: int) -> list[Line]:
        return [rule(width), *wrapped(joined(hint(*pair) for pair in _KEYS.items()), width)]
