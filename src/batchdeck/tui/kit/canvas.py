"""The widget that puts lines on the screen, and notices which of them changed."""

from collections.abc import Callable, Collection
from functools import partial
from itertools import zip_longest
from operator import attrgetter
from typing import Protocol, cast

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.cache import LRUCache
from textual.color import Color
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from batchdeck.tui.kit.spans import Line, span_at
from batchdeck.tui.kit.themes import Tones

_WHEEL_LINES = 3
_Look = tuple[tuple[str, str], ...]  # a line's texts and tones
_LOOK_OF_SPAN = attrgetter("text", "tone")


class CanvasApp(Protocol):
    """What a canvas needs of the app that it is in."""

    tones: Tones

    def attempt(self, step: Callable[[], object]) -> None: ...

    def show_lines(self, canvas: "Canvas", changed: Collection[int]) -> None: ...


class Canvas(Widget):
    """Shows the lines that `draw` returns for a width and a height.

    With `height: auto`, `draw` is given the screen's height, and may use less.
    """

    ALLOW_SELECT = False

    def __init__(
        self, draw: Callable[[int, int], list[Line]], *, id: str, wheel: Callable[[int], None] | None = None
    ) -> None:
        super().__init__(id=id)
        self._draw, self._wheel = draw, wheel
        self._room = Size(0, 0)
        self.lines: list[Line] = []
        self._looks: list[_Look] = []
        self._strips: LRUCache[_Look, Strip] = LRUCache(256)
        self._ground: tuple[Style, Color] | None = None  # Textual works these out from all its ancestors

    @property
    def _canvas_app(self) -> CanvasApp:
        return cast(CanvasApp, self.app)

    @property
    def _fits_content(self) -> bool:
        return self.styles.is_auto_height

    def repaint(self) -> None:
        """Draw the lines again, and refresh the parts of the screen where they differ."""
        if not self._room.width:
            return
        before = self._looks
        self._draw_lines()
        if self._fits_content and len(before) != len(self._looks):
            self.refresh(layout=True)
            return
        pairs = enumerate(zip_longest(before, self._looks, fillvalue=()))
        changed = [y for y, (old, new) in pairs if old != new]
        if changed:
            self._canvas_app.show_lines(self, changed)

    def fills(self, region: Region) -> bool:
        """Say whether its lines, as they were last drawn, are all that there is in this region."""
        height = len(self._looks) if self._fits_content else self._room.height
        return region.size == (self._room.width, height)

    def refresh_lines(self, changed: Collection[int]) -> None:
        """Have Textual put these lines into its next frame."""
        self.refresh(Region(0, min(changed), self._room.width, max(changed) - min(changed) + 1))

    def _draw_lines(self) -> None:
        self.lines = self._draw(*self._room) if self._room.width else []
        self._looks = [tuple(map(_LOOK_OF_SPAN, line)) for line in self.lines]

    def _lay_out(self, room: Size) -> None:
        if room != self._room:
            self._room = room
            self._draw_lines()
            self._forget_strips()
            self._styles_cache.clear()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._forget_strips()

    def _forget_strips(self) -> None:
        self._strips.clear()
        self._ground = None

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._lay_out(Size(width, max(viewport.height - self.styles.gutter.height, 1)))
        return len(self.lines)

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._fits_content:
            self._lay_out(self.size)
        if self.styles.gutter.width:
            return super().render_lines(crop)
        # With no border to add, a line that only moved needs no work at all.
        return [self.render_line(y).crop(crop.x, crop.right) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        look = self._looks[y] if y < len(self._looks) else ()
        strip = self._strips.get(look)
        if strip is None:
            strip = self._strips[look] = self._strip_of(look)
        return strip

    def _strip_of(self, look: _Look) -> Strip:
        if self._ground is None:
            self._ground = self.rich_style, self.background_colors[1]
        base, background = self._ground
        tones = self._canvas_app.tones
        segments = [Segment(text, base + tones[tone]) for text, tone in look if text]
        segments = Segment.adjust_line_length(list(Segment.simplify(segments)), self._room.width, base)
        for line_filter in self.get_line_filters():
            segments = line_filter.apply(segments, background)
        return Strip(segments, self._room.width)

    def on_click(self, event: events.Click) -> None:
        event.stop()
        point = event.get_content_offset(self)
        if point is None or point.y >= len(self.lines):
            return
        span = span_at(self.lines[point.y], point.x)
        if span and span.click:
            self._canvas_app.attempt(span.click)

    def on_mouse_scroll_down(self) -> None:
        self._turn_wheel(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self._turn_wheel(-_WHEEL_LINES)

    def _turn_wheel(self, lines: int) -> None:
        if self._wheel:
            self._canvas_app.attempt(partial(self._wheel, lines))
