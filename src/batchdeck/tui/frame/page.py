"""A full screen: the header, a panel of tabs with a strip below it, and the footer."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from math import ceil
from typing import Any, Protocol

from batchdeck.tui.frame.bars import FooterHint, StatusBars, footer
from batchdeck.tui.frame.pane import Pane
from batchdeck.tui.kit.canvas import Canvas
from batchdeck.tui.kit.figures import hint, rule
from batchdeck.tui.kit.layer import Layer
from batchdeck.tui.kit.spans import Line, Span, fit, gap, joined, padded, spread, styled, width_of
from batchdeck.tui.services import PaneServices

_EDGE = Span("│", "edge")
_THUMB = Span("┃", "quiet")
_STRIP_HEIGHTS = (40, 6), (27, 4), (12, 2)  # from this height of the panel, so many lines


class PageServices(PaneServices, Protocol):
    """What a page needs beyond what its panes do: its bars, and somewhere to send keys."""

    bars: StatusBars

    @property
    def view_name(self) -> str:
        """Return the name of the view at the bottom, which the other pages open over."""

    def needs_rows(self, key: str) -> bool:
        """Say whether the key acts on rows, and so must wait for those that are coming."""

    def use_key(self, key: str) -> None:
        """Do the action that the key stands for here."""

    def footer_hints(self) -> list[FooterHint]: ...


class Tabs:
    """Each pane is made when it is first shown, and keeps its state from then on."""

    def __init__(self, makers: Mapping[str, Callable[[], Pane[Any]]]) -> None:
        self._makers = makers
        self._panes: dict[str, Pane[Any]] = {}
        self.names = list(makers)
        self.current = self.names[0]

    @property
    def pane(self) -> Pane[Any]:
        if self.current not in self._panes:
            self._panes[self.current] = self._makers[self.current]()
        return self._panes[self.current]


class Page(Layer):
    def __init__(self, services: PageServices, tabs: Tabs, subject_name: str = "") -> None:
        super().__init__()
        self.services = services
        self.tabs = tabs
        self.subject_name = subject_name  # of what it was opened on
        bars = services.bars
        footer_line = lru_cache(16)(partial(footer, use_key=services.use_key))  # few keys change it
        self.canvases = [
            Canvas(lambda width, _: [bars.header(width)], id="header"),
            Canvas(lambda width, _: [self.navigation(width), *bars.notices(width)], id="navigation"),
            Canvas(self._draw_panel, id="panel", wheel=lambda lines: self.pane.move(lines)),
            Canvas(lambda width, _: [footer_line(tuple(services.footer_hints()), width)], id="footer"),
        ]

    def on_mount(self) -> None:
        self.pane.height = max(self.services.size.height - 8, 1)
        self.pane.reload()

    @property
    def pane(self) -> Pane[Any]:
        return self.tabs.pane

    def repaint_header(self) -> None:
        self.canvases[0].repaint()

    def repaint_bars(self) -> None:
        """Draw the header and the notices again."""
        for canvas in self.canvases[:2]:
            canvas.repaint()

    def show_tab(self, name: str) -> None:
        self.tabs.current = name
        self.pane.come_back()

    def step_back(self) -> bool:
        """Take something back for Esc, and say whether there was anything."""
        return self.pane.step_back()

    def turn_tab(self, step: int) -> None:
        names = self.tabs.names
        self.show_tab(names[(names.index(self.tabs.current) + step) % len(names)])

    @property
    def is_typing(self) -> bool:
        return self.pane.is_typing

    def is_ready_for(self, key: str) -> bool:
        return self.pane.is_ready_for(key) or self.is_typing or not self.services.needs_rows(key)

    def press(self, key: str) -> None:
        if not self.pane.takes(key):
            self.services.use_key(key)

    def paste(self, text: str) -> None:
        self.pane.paste(text)

    def navigation(self, width: int) -> Line:
        """Return the line under the header, which says where one is."""
        trail = joined([styled(self.services.view_name, "quiet"), styled(self.subject_name, "bold")], " › ")
        return spread([gap(), *trail], hint("esc", "back ", self.close), width)

    def _tab_names(self, width: int) -> Line:
        """Return the names of the tabs. The first ones give way, so that the current one shows."""
        names = self.tabs.names
        while width_of(joined(map(self._tab_name, names))) > width and names[0] != self.tabs.current:
            names = names[1:]
        return joined(map(self._tab_name, names))

    def _tab_name(self, name: str) -> Line:
        if name != self.tabs.current:
            tone = "quiet"
        elif len(self.tabs.names) > 1:
            tone = "title underline"
        else:
            tone = "title"
        return [Span(name, tone, partial(self.show_tab, name))]

    def _draw_panel(self, width: int, height: int) -> list[Line]:
        inner = max(width - 2, 1)
        strip_height = _strip_height(height) if self.pane.has_aside else 0
        edges = 3 if strip_height else 2
        body = self._draw_body(inner, max(height - edges - strip_height, 1))
        names = self._tab_names(width - 6)
        lines = [rule(width, names, self.pane.summary(width - width_of(names) - 9), "╭╮"), *body]
        if strip_height:
            aside = self.pane.aside(inner - 2, strip_height)
            lines.append(rule(width, aside.title, ends="├┤"))
            for line in padded(aside.lines, strip_height):
                lines.append([_EDGE, gap(), *fit(line, inner - 2), gap(), _EDGE])
        return [*lines, rule(width, ends="╰╯")]

    def _draw_body(self, width: int, height: int) -> list[Line]:
        """Return the pane between its edges, of which the right one is also a scroll bar."""
        lines = padded(self.pane.draw(width, height), height)
        first, last = self.pane.extent()
        thumb = range(0)
        if last - first < 1:
            thumb = range(min(int(first * height), height - 1), ceil(last * height))
        return [[_EDGE, *fit(line, width), _THUMB if y in thumb else _EDGE] for y, line in enumerate(lines)]


def _strip_height(panel_height: int) -> int:
    return next((lines for least, lines in _STRIP_HEIGHTS if panel_height >= least), 0)
