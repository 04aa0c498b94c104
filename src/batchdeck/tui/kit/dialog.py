"""A box over the page."""

from textual.content import Content

from batchdeck.model.text import one_line
from batchdeck.tui.kit.canvas import Canvas
from batchdeck.tui.kit.layer import Layer
from batchdeck.tui.kit.spans import Line, padded

CLOSING_KEYS = ("escape", "q", "ctrl+c")
_MARGIN = 4  # lines that a dialog leaves free on a tall screen
_TALL_SCREEN = 32


class Dialog(Layer):
    def __init__(self, heading: str, *classes: str) -> None:
        super().__init__()
        self.add_class(*classes)
        box = Canvas(self._draw_box, id="dialog", wheel=self.scroll_by)
        box.border_title = Content(one_line(heading))
        self.canvases = [box]
        self._highest = 0

    def draw(self, width: int, height: int) -> list[Line]:
        """Return the body, in at most `height` lines."""
        raise NotImplementedError

    def foot(self, width: int) -> list[Line]:
        """Return the lines that stay at the bottom."""
        return []

    def scroll_by(self, lines: int) -> None:
        """Follow the mouse's wheel."""

    def _draw_box(self, width: int, height: int) -> list[Line]:
        """Return the body and the foot. The box grows but never shrinks, so it does not jump about."""
        foot = self.foot(width)
        if height > _TALL_SCREEN:
            height -= _MARGIN
        room = max(height - len(foot), 1)
        lines = self.draw(width, room)[:room]
        self._highest = min(max(self._highest, len(lines)), room)
        return padded(lines, self._highest) + foot
