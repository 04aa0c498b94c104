"""A dialog of fields and buttons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.tui.kit.dialog import CLOSING_KEYS, Dialog
from batchdeck.tui.kit.fields import Entry, Field
from batchdeck.tui.kit.figures import hint, rule
from batchdeck.tui.kit.spans import Line, Span, clickable, fit, gap, joined, spread, width_of
from batchdeck.tui.kit.tick_tree import TickTree

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_TWO_COLUMNS_FROM = 70
_STEPS = {"tab": 1, "down": 1, "j": 1, "shift+tab": -1, "up": -1, "k": -1}


@dataclass
class Button:
    key: str
    label: str
    press: Callable[[], object]
    enabled: bool = True
    tone: str = "pill"


class FormDialog(Dialog):
    """It opens with the focus on a button. Each field has a key that changes it or goes into it."""

    def __init__(
        self,
        deck: "Dashboard",
        heading: str,
        fields: Sequence[Field],
        buttons: Sequence[Button],
        *classes: str,
    ) -> None:
        super().__init__(deck, heading, *classes)
        self.fields = list(fields)
        self.buttons = [*buttons, Button("escape", "Cancel", self.close)]
        self.resting: Button = self.buttons[0]  # where the focus goes on leaving a field
        self.spot: Field | Button = self.resting

    def changed(self) -> None:
        """A field now means something else."""

    def below(self, width: int, height: int) -> list[Line]:
        return []

    def press(self, key: str) -> None:
        self._noticing_changes(partial(self._press, key))

    def paste(self, text: str) -> None:
        if isinstance(self.spot, Entry):
            self._noticing_changes(partial(self.spot.buffer.insert, text))

    def _noticing_changes(self, step: Callable[[], object]) -> None:
        before = [field.state for field in self.fields]
        step()
        if before != [field.state for field in self.fields]:
            self.changed()

    def _press(self, key: str) -> None:
        spot = self.spot
        if isinstance(spot, Field) and spot.press(key):
            return
        if isinstance(spot, Entry) and key in ("enter", "escape"):
            self.spot = self.resting
        elif isinstance(spot, Button) and key in ("enter", " "):
            self._push(spot)
        elif isinstance(spot, Button) and key in ("left", "right"):
            index = self.buttons.index(spot) + (1 if key == "right" else -1)
            self.spot = self.buttons[index % len(self.buttons)]
        elif key in _STEPS:
            spots: list[Field | Button] = [*self._shown(), *self.buttons]
            self.spot = spots[((spots.index(spot) if spot in spots else 0) + _STEPS[key]) % len(spots)]
        elif button := next((one for one in self.buttons if one.key == key), None):
            self._push(button)
        elif field := next((one for one in self._shown() if one.key == key), None):
            self._use(field)
        elif key in (*CLOSING_KEYS, "n"):
            self.close()
        elif key in ("pagedown", "ctrl+d", "pageup", "ctrl+u"):
            self.scroll_by(5 if key in ("pagedown", "ctrl+d") else -5)

    def _push(self, button: Button) -> None:
        if button.enabled:
            button.press()

    def _use(self, field: Field) -> None:
        if isinstance(field, (Entry, TickTree)):
            self.spot = field
        else:
            field.press(" ")

    def _click(self, field: Field, key: str = " ") -> None:
        self.spot = field
        if not field.takes_text:
            self._noticing_changes(partial(field.press, key))

    def _shown(self) -> list[Field]:
        return [one for one in self.fields if one.shown and (not isinstance(one, TickTree) or one.roots)]

    def draw(self, width: int, height: int) -> list[Line]:
        shown = self._shown()
        lines = self._grid([field for field in shown if not isinstance(field, TickTree)], width)
        for tree in shown:
            if isinstance(tree, TickTree):
                focused = self.spot is tree
                room = self.room_for_tree(height - len(lines) - 1)
                keys = joined([hint("space", "tick"), hint("←→", "fold")]) if focused else []
                lines.append(rule(width, self._label(tree), keys))
                lines += tree.draw_rows(width, max(room, 2), focused, partial(self._click, tree))
        return lines + self.below(width, height - len(lines))

    def room_for_tree(self, left: int) -> int:
        return (left - 1) // 2

    def _label(self, field: Field) -> Line:
        tone = "title" if field is self.spot else "quiet"
        keyed = any(one.key for one in self.fields)
        return [Span(f"{field.key or ' '} " if keyed else "", "key"), Span(field.label, tone)]

    def _grid(self, fields: Sequence[Field], width: int) -> list[Line]:
        labels = max((width_of(self._label(field)) for field in fields), default=0) + 2
        half = (width - 2) // 2
        lines: list[Line] = []
        beside = False
        for field in fields:
            narrow = not field.wide and width >= _TWO_COLUMNS_FROM and len(fields) > 3
            room = (half if narrow else width) - labels - 1
            mark = Span("▌", "busy") if field is self.spot else gap()
            line = [mark, *fit(self._label(field), labels), *fit(field.draw(room, field is self.spot), room)]
            line = clickable(line, partial(self._click, field))
            if narrow and beside:
                lines[-1] += [gap(width - 2 * half), *line]
            else:
                lines.append(line)
            beside = narrow and not beside
        return lines

    def foot(self, width: int) -> list[Line]:
        typing = isinstance(self.spot, Entry)

        def draw(button: Button) -> Line:
            tone = "field off" if not button.enabled else button.tone if button is self.spot else "field"
            key = "" if typing else f" {'esc' if button.key == 'escape' else button.key}"
            click = partial(self._push, button)
            pointer = "›" if button is self.spot else " "
            return [
                Span(pointer, "key"),
                Span(key, "field key" if tone == "field" else tone, click),
                Span(f" {button.label} ", tone, click),
            ]

        keys = ([hint("enter", "done")] if typing else []) + (
            [hint("tab", "next field")] if self.fields else []
        )
        return [spread(joined(keys), joined(map(draw, self.buttons), " "), width)]
