"""Every key, from the declared actions."""

from typing import TYPE_CHECKING

from batchdeck.model.text import LOOKS
from batchdeck.tui.actions.action import Action, key_name
from batchdeck.tui.dialogs.dialog import CLOSING_KEYS, Dialog
from batchdeck.tui.drawing.figures import badge, hint, rule
from batchdeck.tui.drawing.spans import Line, Span, fit, gap, joined, said, tinted

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_COLUMN = 38
_STEPS = {
    "j": 1,
    "down": 1,
    "k": -1,
    "up": -1,
    " ": 15,
    "pagedown": 15,
    "pageup": -15,
    "ctrl+d": 8,
    "ctrl+u": -8,
}


class HelpDialog(Dialog):
    def __init__(self, deck: "Dashboard") -> None:
        super().__init__(deck, "Keys", "wide")
        self._here = {offer.action.name for offer in deck.page.offers()}
        self._top = self._more = 0

    def press(self, key: str) -> None:
        if key in (*CLOSING_KEYS, "?", "enter"):
            self.close()
        else:
            self.scroll_by((_STEPS | {"g": -999, "G": 999}).get(key, 0))

    def scroll_by(self, lines: int) -> None:
        self._top += lines

    def _line(self, action: Action) -> Line:
        keys = " ".join(map(key_name, action.keys))
        keys = keys if len(keys) < 7 else key_name(action.keys[0])
        line = [*fit(said(keys, "key"), 7), Span(action.title)]
        return tinted(line, "off") if self.deck.pulse.actor.lacks(action.role) else line

    def _blocks(self) -> list[list[Line]]:
        """What works here comes first."""
        groups = sorted(
            self.deck.action_groups.items(),
            key=lambda group: not any(one.name in self._here for one in group[1]),
        )
        blocks = [
            [said(title, "bold"), *(self._line(one) for one in actions if one.keys), []]
            for title, actions in groups
        ]
        return [
            *blocks,
            [said("Statuses", "bold"), *map(badge, LOOKS), said("▲ alerted in the last day", "warn")],
        ]

    def draw(self, width: int, height: int) -> list[Line]:
        columns: list[list[Line]] = [[] for _ in range(max(min(width // _COLUMN, 3), 1))]
        for block in self._blocks():
            min(columns, key=len).extend(block)
        each, total = width // len(columns), max(map(len, columns))
        self._top = max(min(self._top, total - height), 0)
        self._more = total - self._top - height
        return [
            [
                span
                for column in columns
                for span in (*fit(column[y] if y < len(column) else [], each - 1), gap())
            ]
            for y in range(self._top, min(self._top + height, total))
        ]

    def foot(self, width: int) -> list[Line]:
        return [
            rule(width),
            joined(
                [
                    hint("j k", "scroll"),
                    hint("esc", "close"),
                    said("Actions with no key are under a and :", "faint"),
                ]
            ),
        ]
