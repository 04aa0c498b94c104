"""What pages and dialogs have in common."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.screen import Screen

from batchdeck.tui.kit.canvas import Canvas


class Layer(Screen[None]):
    """A screen of canvases that takes keys by name."""

    AUTO_FOCUS = ""

    def __init__(self) -> None:
        super().__init__()
        self.canvases: list[Canvas] = []

    def compose(self) -> ComposeResult:
        yield from self.canvases

    @property
    def is_on_top(self) -> bool:
        return self.app.screen is self

    @property
    def is_typing(self) -> bool:
        """Say whether a text field has the keys."""
        return False

    def is_ready_for(self, key: str) -> bool:
        """Say whether it can take this key now. If not, the key waits."""
        return True

    def displayed(self) -> Callable[[], None] | None:
        """Note that a frame went out. Return what to call once the person has it, if that matters."""
        return None

    def press(self, key: str) -> None:
        raise NotImplementedError

    def paste(self, text: str) -> None:
        """Take pasted text, which is never taken as keys."""

    def repaint(self) -> None:
        for canvas in self.canvases:
            canvas.repaint()

    def close(self) -> None:
        if self.is_on_top and len(self.app.screen_stack) > 1:
            self.app.pop_screen()
