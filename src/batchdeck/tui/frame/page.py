"""A full screen: the header, a panel of tabs with a strip below it, and the footer."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult

from batchdeck.tui.actions.action import Offer, by_key, key_name, offers
from batchdeck.tui.frame import bars
from batchdeck.tui.frame.pane import Pane
from batchdeck.tui.kit.canvas import Canvas
from batchdeck.tui.kit.figures import hint, rule
from batchdeck.tui.kit.layer import Layer
from batchdeck.tui.kit.spans import Line, Span, fit, gap, joined, spread, styled, width_of

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_EDGE = Span("│", "edge")
_THUMB = Span("┃", "quiet")
_STRIP_HEIGHTS = (40, 6), (27, 4), (12, 2)  # from this height of the panel, so many lines


class Tabs:
    """Each pane is made when it is first shown, and keeps its state from then on."""

    def __init__(self, makers: dict[str, Callable[[], Pane[Any]]], first: str | None = None) -> None:
        self._makers = makers
        self._panes: dict[str, Pane[Any]] = {}
        self.names = list(makers)
        self.current = first or self.names[0]

    @property
    def pane(self) -> Pane[Any]:
        if self.current not in self._panes:
            self._panes[self.current] = self._makers[self.current]()
        return self._panes[self.current]


class Page(Layer):
    def __init__(self, deck: "Dashboard", tabs: Tabs, trail: Sequence[str] = ()) -> None:
        super().__init__(deck)
        self.tabs, self.trail = tabs, trail
        self.canvases = [
            Canvas(lambda width, _: [bars.header(deck, width)], id="header"),
            Canvas(lambda width, _: [self.navigation(width), *bars.notices(deck, width)], id="navigation"),
            Canvas(self._panel, id="panel", wheel=lambda lines: self.pane.move(lines)),
            Canvas(lambda width, _: [bars.footer(self._hints(), width)], id="footer"),
        ]

    def compose(self) -> ComposeResult:
        yield from self.canvases

    def on_mount(self) -> None:
        self.pane.height = max(self.deck.size.height - 8, 1)
        self.pane.reload()

    @property
    def pane(self) -> Pane[Any]:
        return self.tabs.pane

    def show_tab(self, name: str) -> None:
        self.tabs.current = name
        self.pane.reload()

    def turn_tab(self, step: int) -> None:
        names = self.tabs.names
        self.show_tab(names[(names.index(self.tabs.current) + step) % len(names)])

    def offers(self) -> list[Offer]:
        return offers(self.deck, self.pane, self.deck.actions)

    def perform(self, name: str) -> None:
        for offer in self.offers():
            if offer.action.name == name:
                offer.perform()

    def press(self, key: str) -> None:
        pane = self.pane
        if pane.takes(key):
            return
        bound = [action for action in self.deck.actions if key in action.keys]

        def act() -> None:
            if self.deck.screen is not self or self.pane is not pane:
                return
            if offer := by_key(offers(self.deck, pane, bound)).get(key):
                offer.perform()
            elif any(action.listed for action in bound):
                self.deck.say(f'"{key_name(key)}" does nothing here; "a" lists what does.')

        if any(action.needs_rows for action in bound):
            pane.when_ready(act)
        else:
            act()

    def paste(self, text: str) -> None:
        self.pane.paste(text)

    def _hints(self) -> list[Offer]:
        """What applies here. What only the role forbids stays, dimmed."""
        if not self.deck.has_opened:
            return []
        ranked = (
            one for one in self.deck.actions if one.rank is not None and one.name not in self.pane.not_hinted
        )
        chosen = by_key(offers(self.deck, self.pane, ranked))
        return [offer for key, offer in chosen.items() if key == offer.keys[0] and not offer.objection]

    def navigation(self, width: int) -> Line:
        *before, last = self.trail
        steps = [styled(step, "quiet") for step in (self.deck.home_page.view, *before)]
        trail = joined([*steps, styled(last, "bold")], " › ")
        return spread([gap(), *trail], hint("esc", "back ", self.close), width)

    def _tab_names(self, width: int) -> Line:
        def one(name: str) -> Line:
            tone = "title" if name == self.tabs.current else "quiet"
            return [
                Span(
                    name,
                    tone + (" underline" if tone == "title" and several else ""),
                    partial(self.show_tab, name),
                )
            ]

        names, several = self.tabs.names, len(self.tabs.names) > 1
        while width_of(joined(map(one, names))) > width and names[0] != self.tabs.current:
            names = names[1:]
        return joined(map(one, names))

    def _panel(self, width: int, height: int) -> list[Line]:
        pane, inner = self.pane, max(width - 2, 1)
        strip_height = _strip_height(height) if pane.has_aside else 0
        body_height = max(height - 2 - strip_height - bool(strip_height), 1)
        body = _filled(pane.draw(inner, body_height), inner, body_height)
        first, last = pane.extent()
        thumb = range(min(int(first * body_height), body_height - 1), ceil(last * body_height))
        names = self._tab_names(width - 6)
        lines = [rule(width, names, pane.summary(width - width_of(names) - 9), "╭╮")]
        lines += [
            [_EDGE, *line, _THUMB if y in thumb and last - first < 1 else _EDGE]
            for y, line in enumerate(body)
        ]
        if strip_height:
            aside = pane.aside(inner - 2, strip_height)
            lines.append(rule(width, aside.title, ends="├┤"))
            lines += [
                [_EDGE, gap(), *line, gap(), _EDGE] for line in _filled(aside.lines, inner - 2, strip_height)
            ]
        return [*lines, rule(width, ends="╰╯")]


def _strip_height(panel_height: int) -> int:
    return next((lines for least, lines in _STRIP_HEIGHTS if panel_height >= least), 0)


def _filled(lines: list[Line], width: int, height: int) -> list[Line]:
    return [fit(line, width) for line in (lines + [[]] * height)[:height]]
