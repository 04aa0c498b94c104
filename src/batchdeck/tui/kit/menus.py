"""A list to choose from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from batchdeck.tui.kit.dialog import CLOSING_KEYS, Dialog
from batchdeck.tui.kit.figures import hint, key_name, rule
from batchdeck.tui.kit.scrolling import STEPS, clamp, top_showing
from batchdeck.tui.kit.spans import (
    Line,
    Span,
    clickable,
    fit,
    gap,
    joined,
    padded,
    styled,
    tinted,
    width_of,
    wrapped,
)
from batchdeck.tui.kit.text_buffer import TextBuffer

_MOST_LINES = 26
_WIDEST_LABEL = 30  # a longer one pushes its own note aside, and no other
_STEPS = STEPS | {"tab": 1, "ctrl+n": 1, "shift+tab": -1, "ctrl+p": -1, "pagedown": 10, "pageup": -10}


@dataclass(frozen=True)
class Item:
    label: str
    choose: Callable[[], object]
    key: str = ""
    note: str = ""
    reason: str | None = None  # why it is dimmed

    def matches(self, words: Iterable[str]) -> bool:
        """Say whether each of the words starts a word of the label."""
        return all(f" {word}" in f" {self.label.lower()}" for word in words)


class Menu(Dialog):
    def __init__(
        self, heading: str, items: Sequence[Item], *, searching: bool = False, start: int = 0
    ) -> None:
        super().__init__(heading, "narrow")
        self._items = items
        self._cursor = start
        self._top = 0
        self._search = TextBuffer() if searching else None

    def _found(self) -> Sequence[Item]:
        """Return the items that match the search: usable ones first, then those that start with it."""
        if not self._search or not self._search.text.strip():
            return self._items
        words = self._search.text.lower().split()
        found = [item for item in self._items if item.matches(words)]
        return sorted(
            found, key=lambda item: (bool(item.reason), not item.label.lower().startswith(words[0]))
        )

    @property
    def is_typing(self) -> bool:
        return self._search is not None

    def press(self, key: str) -> None:
        found = self._found()
        steps = _STEPS | {"G": len(found), "g": -len(found)}
        keyed = [item for item in found if item.key == key]
        if self._search and self._search.press(key):
            self._cursor = 0
        elif key in steps:
            self.scroll_by(steps[key])
        elif key == "enter" and found:
            self._choose(found[self._cursor])
        elif key in CLOSING_KEYS:
            self.close()
        elif key == "/":
            self._search = TextBuffer()
        elif keyed:
            self._choose(keyed[0])

    def paste(self, text: str) -> None:
        if self._search:
            self._search.insert(text)
            self._cursor = 0

    def scroll_by(self, lines: int) -> None:
        self._cursor = clamp(self._cursor + lines, 0, len(self._found()) - 1)

    def _choose(self, item: Item) -> None:
        if item.reason:
            self.refuse_key()
        else:
            self.close()
            item.choose()

    def draw(self, width: int, height: int) -> list[Line]:
        lines = []
        if self._search:
            lines += [[Span("› ", "key"), *self._search.draw(width - 2)], rule(width)]
        found = self._found()
        room = max(min(height, _MOST_LINES) - len(lines), 1)
        self._top = top_showing(self._cursor, self._top, room)
        label_width = min(max((Span(item.label).width for item in self._items), default=0), _WIDEST_LABEL)
        key_width = max((len(key_name(item.key)) + 2 for item in self._items if item.key), default=0)
        for index, item in enumerate(found[self._top : self._top + room], self._top):
            line = fit([gap(), *_draw_item(item, key_width, label_width)], width)
            if index == self._cursor:
                line = tinted(line, "cursor")
            lines.append(clickable(line, partial(self._choose, item)))
        if not found:
            lines.append(styled(" Nothing to choose from.", "quiet"))
        return lines

    def foot(self, width: int) -> list[Line]:
        found = self._found()
        position = []
        if len(found) > 9:
            position = styled(f"{self._cursor + 1} of {len(found)}", "faint")
        edge = rule(width, right=position)
        if not any(item.reason for item in self._items):
            return [edge, self._key_hints()]
        # Any item's reason may need two lines, so the foot always has them.
        if found and found[self._cursor].reason:
            reason = styled(f"Not now: {found[self._cursor].reason}.", "warn")
            return [edge, *padded(wrapped(reason, width), 2)]
        return [edge, [], self._key_hints()]

    def _key_hints(self) -> Line:
        keys = [hint("enter", "choose")]
        if not self._search:
            keys.append(hint("/", "search"))
        return joined([*keys, hint("esc", "close")])


def _draw_item(item: Item, key_width: int, label_width: int) -> Line:
    label = styled(item.label)
    line = [
        *fit(styled(key_name(item.key), "key"), key_width),
        *fit(label, max(label_width, width_of(label))),
        gap(2),
        Span(item.reason or item.note, "quiet"),
    ]
    return tinted(line, "off") if item.reason else line
