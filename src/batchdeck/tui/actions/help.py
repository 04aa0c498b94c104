"""Every key, from the declared actions."""

from typing import TYPE_CHECKING

from batchdeck.model.text import LOOKS
from batchdeck.tui.actions.action import Action, key_name
from batchdeck.tui.kit.dialog import CLOSING_KEYS, Dialog
from batchdeck.tui.kit.figures import badge, hint, rule
from batchdeck.tui.kit.spans import Line, Span, fit, gap, joined, styled, tinted, wrapped

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_COLUMN = 38
_KEYS = 7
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
        self._top = 0
        self._groups: dict[str, list[Action]] = {}
        for action in deck.actions:
            self._groups.setdefault(action.group, []).append(action)

    def press(self, key: str) -> None:
        if key in (*CLOSING_KEYS, "?", "enter"):
            self.close()
        else:
            self.scroll_by((_STEPS | {"g": -999, "G": 999}).get(key, 0))

    def scroll_by(self, lines: int) -> None:
        self._top += lines

    def _lines(self, action: Action, width: int) -> list[Line]:
        keys = " ".join(map(key_name, action.keys))
        keys = keys if len(keys) < _KEYS else key_name(action.keys[0])
        line = [*fit(styled(keys, "key"), _KEYS), Span(action.title)]
        return wrapped(
            tinted(line, "off") if self.deck.pulse.actor.lacks(action.role) else line, width, _KEYS
        )

    def _blocks(self, width: int) -> list[list[Line]]:
        """What works here comes first."""

        def elsewhere(title: str) -> bool:
            return not any(action.name in self._here for action in self._groups[title])

        blocks = [
            [
                styled(title, "bold"),
                *(line for one in self._groups[title] if one.keys for line in self._lines(one, width)),
                [],
            ]
            for title in sorted(self._groups, key=elsewhere)
        ]
        return [
            *blocks,
            [styled("Statuses", "bold"), *map(badge, LOOKS), styled("▲ alerted in the last day", "warn")],
        ]

    def draw(self, width: int, height: int) -> list[Line]:
        columns: list[list[Line]] = [[] for _ in range(max(min(width // _COLUMN, 3), 1))]
        each = width // len(columns)
        for block in self._blocks(each - 1):
            min(columns, key=len).extend(block)
        total = max(map(len, columns))
        self._top = max(min(self._top, total - height), 0)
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
                    styled("Actions with no key are under a and :", "faint"),
                ]
            ),
        ]
