"""Every key, from the declared actions."""

from collections.abc import Iterator, Mapping, Sequence

from batchdeck.model.text import LOOKS
from batchdeck.tui.actions.action import Action, ActionServices
from batchdeck.tui.actions.offers import offers_among
from batchdeck.tui.kit.dialog import CLOSING_KEYS, Dialog
from batchdeck.tui.kit.figures import hint, key_name, rule
from batchdeck.tui.kit.scrolling import STEPS, clamp
from batchdeck.tui.kit.spans import Line, Span, fit, gap, joined, padded, styled, tinted, wrapped
from batchdeck.tui.services import QueryServices
from batchdeck.tui.statuses import badge

_COLUMN_WIDTH = 38
_KEYS_WIDTH = 7
_STEPS = STEPS | {" ": 15, "pagedown": 15, "pageup": -15, "ctrl+d": 8, "ctrl+u": -8, "G": 999, "g": -999}


def open_help(services: ActionServices) -> None:
    groups: dict[str, list[Action]] = {}
    for action in services.actions:
        groups.setdefault(action.group, []).append(action)
    working_here = {offer.action.group for offer in offers_among(services, services.actions)}
    titles = sorted(groups, key=lambda title: title not in working_here)
    services.open(HelpDialog(services, {title: groups[title] for title in titles}))


class HelpDialog(Dialog):
    def __init__(self, services: QueryServices, groups: Mapping[str, Sequence[Action]]) -> None:
        super().__init__("Keys", "wide")
        self._services = services
        self._groups = groups
        self._top = 0

    def press(self, key: str) -> None:
        if key in (*CLOSING_KEYS, "?", "enter"):
            self.close()
        else:
            self.scroll_by(_STEPS.get(key, 0))

    def scroll_by(self, lines: int) -> None:
        self._top += lines

    def _action_lines(self, action: Action, width: int) -> list[Line]:
        if not action.keys:
            return []
        keys = " ".join(map(key_name, action.keys))
        if len(keys) >= _KEYS_WIDTH:
            keys = key_name(action.keys[0])
        line = [*fit(styled(keys, "key"), _KEYS_WIDTH), Span(action.title)]
        if self._services.pulse.actor.lacks(action.role):
            line = tinted(line, "off")
        return wrapped(line, width, _KEYS_WIDTH)

    def _blocks(self, width: int) -> Iterator[list[Line]]:
        for title, actions in self._groups.items():
            lines = [line for action in actions for line in self._action_lines(action, width)]
            yield [styled(title, "bold"), *lines, []]
        yield [styled("Statuses", "bold"), *map(badge, LOOKS), styled("▲ alerted in the last day", "warn")]

    def draw(self, width: int, height: int) -> list[Line]:
        columns: list[list[Line]] = [[] for _ in range(clamp(width // _COLUMN_WIDTH, 1, 3))]
        column_width = width // len(columns) - 1
        for block in self._blocks(column_width):
            shortest = min(columns, key=len)
            shortest.extend(block)
        total = max(map(len, columns))
        self._top = clamp(self._top, 0, total - height)
        side_by_side = list(zip(*(padded(column, total) for column in columns), strict=True))
        return [
            [span for part in parts for span in (*fit(part, column_width), gap())]
            for parts in side_by_side[self._top : self._top + height]
        ]

    def foot(self, width: int) -> list[Line]:
        note = styled("Actions with no key are under a and :", "faint")
        return [rule(width), joined([hint("j k", "scroll"), hint("esc", "close"), note])]
