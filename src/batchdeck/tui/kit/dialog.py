"""A box over the page."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.content import Content

from batchdeck.model.text import one_line
from batchdeck.tui.kit.canvas import Canvas
from batchdeck.tui.kit.layer import Layer
from batchdeck.tui.kit.spans import Line

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

CLOSING_KEYS = ("escape", "q", "ctrl+c")


class Dialog(Layer):
    def __init__(self, deck: "Dashboard", heading: str, *classes: str) -> None:
        super().__init__(deck)
        self.add_class(*classes)
        self.box = Canvas(self._steadied, id="dialog", wheel=self.scroll_by)
        self.box.border_title = Content(one_line(heading))
        self.canvases = [self.box]
        self._highest = 0

    def compose(self) -> ComposeResult:
        yield self.box

    def draw(self, width: int, height: int) -> list[Line]:
        """At most `height` lines."""
        raise NotImplementedError

    def foot(self, width: int) -> list[Line]:
        """What stays at the bottom."""
        return []

    def scroll_by(self, lines: int) -> None:
        """The mouse's wheel."""

    def _steadied(self, width: int, height: int) -> list[Line]:
        """It grows with what it says but never shrinks, so it does not jump about."""
        foot = self.foot(width)
        room = max(height - len(foot) - (4 if height > 32 else 0), 1)
        lines = self.draw(width, room)[:room]
        self._highest = min(max(self._highest, len(lines)), room)
        return [*lines, *[[]] * (self._highest - len(lines)), *foot]
