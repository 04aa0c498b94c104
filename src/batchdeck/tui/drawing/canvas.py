"""The widget that puts lines on the screen, and sends the terminal only the cells that changed."""

from collections.abc import Callable
from itertools import takewhile, zip_longest
from typing import TYPE_CHECKING, cast

from rich.segment import Segment
from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from batchdeck.tui.drawing.spans import Line

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_WHEEL_LINES = 3
_BLANK: Line = []


class Canvas(Widget):
    """`draw` is given a width and a height. With `height: auto` it gets the screen's, and may use less."""

    ALLOW_SELECT = False

    def __init__(
        self, draw: Callable[[int, int], list[Line]], *, id: str, wheel: Callable[[int], None] | None = None
    ) -> None:
        super().__init__(id=id)
        self._draw, self._wheel = draw, wheel
        self._room = Size(0, 0)
        self.lines: list[Line] = []

    @property
    def _deck(self) -> "Dashboard":
        return cast("Dashboard", self.app)

    @property
    def _fits_content(self) -> bool:
        return self.styles.is_auto_height

    def repaint(self) -> None:
        if not self._room.width:
            return
        before, self.lines = self.lines, self._draw(*self._room)
        if self._fits_content and len(before) != len(self.lines):
            self.refresh(layout=True)
            return
        for y, (old, new) in enumerate(zip_longest(before, self.lines, fillvalue=_BLANK)):
            if old != new:
                same = takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))
                x = sum(span.width for span, _ in same)
                self.refresh(Region(x, y, self._room.width - x, 1))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._lay_out(Size(width, max(viewport.height - self.styles.gutter.height, 1)))
        return len(self.lines)

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._fits_content:
            self._lay_out(self.size)
        return super().render_lines(crop)

    def _lay_out(self, room: Size) -> None:
        if room != self._room:
            self._room = room
            self.lines = self._draw(*room) if room.width else []
            self._styles_cache.clear()

    def render_line(self, y: int) -> Strip:
        base, tones = self.rich_style, self._deck.tones
        line = self.lines[y] if y < len(self.lines) else []
        segments = [Segment(span.text, base + tones[span.tone]) for span in line if span.text]
        return Strip(segments).adjust_cell_length(self.size.width, base).simplify()

    def on_click(self, event: events.Click) -> None:
        event.stop()
        if (spot := event.get_content_offset(self)) is None or spot.y >= len(self.lines):
            return
        x = spot.x
        for span in self.lines[spot.y]:
            if x < span.width:
                if span.click:
                    self._deck.attempt(span.click)
                return
            x -= span.width

    def on_mouse_scroll_down(self) -> None:
        self._turn_wheel(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self._turn_wheel(-_WHEEL_LINES)

    def _turn_wheel(self, lines: int) -> None:
        if wheel := self._wheel:
            self._deck.attempt(lambda: wheel(lines))
