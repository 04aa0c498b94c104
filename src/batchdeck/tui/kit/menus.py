"""A list to choose from: the action menu, the palette, themes and the like."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.tui.actions.action import Action, by_key, key_name
from batchdeck.tui.kit.dialog import CLOSING_KEYS, Dialog
from batchdeck.tui.kit.figures import hint, rule
from batchdeck.tui.kit.spans import (
    Line,
    Span,
    clickable,
    fit,
    gap,
    joined,
    styled,
    tinted,
    width_of,
    wrapped,
)
from batchdeck.tui.kit.text_buffer import TextBuffer

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_MOST_LINES = 26
_WIDEST_LABEL = 30  # a longer one pushes its own note aside, and no other


@dataclass(frozen=True)
class Item:
    label: str
    choose: Callable[[], object]
    key: str = ""
    note: str = ""
    reason: str | None = None  # why it is dimmed


class Menu(Dialog):
    def __init__(
        self,
        deck: "Dashboard",
        heading: str,
        items: Sequence[Item],
        *,
        searching: bool = False,
        start: int = 0,
    ) -> None:
        super().__init__(deck, heading, "narrow")
        self._items, self._cursor, self._top = items, start, 0
        self._search = TextBuffer() if searching else None

    def _found(self) -> Sequence[Item]:
        words = self._search.text.lower().split() if self._search else []
        found = [
            item for item in self._items if all(f" {word}" in f" {item.label.lower()}" for word in words)
        ]
        return (
            sorted(found, key=lambda item: (bool(item.reason), not item.label.lower().startswith(words[0])))
            if words
            else found
        )

    def press(self, key: str) -> None:
        found = self._found()
        steps = {
            "down": 1,
            "tab": 1,
            "ctrl+n": 1,
            "up": -1,
            "shift+tab": -1,
            "ctrl+p": -1,
            "pagedown": 10,
            "pageup": -10,
        }
        if self._search and self._search.press(key):
            self._cursor = 0
        elif step := (steps | {"j": 1, "k": -1, "G": len(found), "g": -len(found)}).get(key):
            self.scroll_by(step)
        elif key == "enter" and found:
            self._choose(found[self._cursor])
        elif key in CLOSING_KEYS:
            self.close()
        elif key == "/":
            self._search = TextBuffer()
        elif item := next((item for item in found if item.key == key), None):
            self._choose(item)

    def paste(self, text: str) -> None:
        if self._search:
            self._search.insert(text)
            self._cursor = 0

    def scroll_by(self, lines: int) -> None:
        self._cursor = max(min(self._cursor + lines, len(self._found()) - 1), 0)

    def _choose(self, item: Item) -> None:
        if not item.reason:
            self.close()
            item.choose()

    def draw(self, width: int, height: int) -> list[Line]:
        lines = [[Span("› ", "key"), *self._search.draw(width - 2)], rule(width)] if self._search else []
        found, room = self._found(), max(min(height, _MOST_LINES) - len(lines), 1)
        self._top = max(min(max(self._top, self._cursor - room + 1), self._cursor), 0)
        labels = min(max((width_of(styled(item.label)) for item in self._items), default=0), _WIDEST_LABEL)
        keys = max((len(key_name(item.key)) for item in self._items if item.key), default=0)
        for index, item in enumerate(found[self._top : self._top + room], self._top):
            key = fit(styled(key_name(item.key), "key"), keys + 2 if keys else 0)
            line = [
                *key,
                *fit(styled(item.label), max(labels, Span(item.label).width)),
                gap(2),
                Span(item.reason or item.note, "quiet"),
            ]
            line = fit([gap(), *(tinted(line, "off") if item.reason else line)], width)
            line = tinted(line, "cursor") if index == self._cursor else line
            lines.append(clickable(line, partial(self._choose, item)))
        return lines + ([styled(" Nothing to choose from.", "quiet")] if not found else [])

    def foot(self, width: int) -> list[Line]:
        found = self._found()
        index = styled(f"{self._cursor + 1} of {len(found)}", "faint") if len(found) > 9 else []
        keys = [
            hint("enter", "choose"),
            *([hint("/", "search")] if not self._search else []),
            hint("esc", "close"),
        ]
        if not any(item.reason for item in self._items):
            return [rule(width, right=index), joined(keys)]
        reason = found[self._cursor].reason if found else None
        lines = wrapped(styled(f"Not now: {reason}.", "warn"), width) if reason else [[], joined(keys)]
        return [rule(width, right=index), *[*lines, []][:2]]


def _items(deck: "Dashboard", wanted: Callable[[Action], object]) -> list[Item]:
    """Changes to the row come first, and what does not apply comes last."""
    available = deck.page.offers()
    keys = {offer.action.name: key for key, offer in reversed(by_key(available).items())}
    return [
        Item(offer.action.title, offer.perform, keys.get(offer.action.name, ""), reason=offer.reason)
        for offer in sorted(
            available, key=lambda offer: (bool(offer.reason), not offer.action.objection, not offer.keys)
        )
        if wanted(offer.action)
    ]


def open_actions(deck: "Dashboard") -> None:
    marked = len(deck.page.pane.selection().marked)
    items = _items(deck, lambda action: action.target_of or (action.rank and action.listed))
    deck.open(Menu(deck, f"Actions on {marked:,} marked" if marked else "Actions", items))


def open_palette(deck: "Dashboard") -> None:
    deck.open(Menu(deck, "Commands", _items(deck, lambda action: action.listed), searching=True))


def open_themes(deck: "Dashboard") -> None:
    def choose(name: str) -> None:
        deck.set_theme(name)
        deck.preferences.set("theme", name)

    names = deck.theme_names
    items = [
        Item(name, partial(choose, name), note=("in use" if name == deck.theme else "")) for name in names
    ]
    deck.open(Menu(deck, "Theme", items, start=names.index(deck.theme)))
